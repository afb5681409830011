//! Writes the kernel's form of a struct, and the implementations that lead to it.
//!
//! For `struct State { rho: View<f64, 2>, gamma: f64 }`, that form is
//! `struct Item<'k, Rho: Access = Reading> { rho: Form<'k, View<f64, 2>, Rho>, gamma: f64 }`. Each field that is not a value has
//! an `Access` of its own, so that one type serves `&state`, `&mut state`, a team's body, and a struct that lacks one field.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{GenericParam, Ident};

use crate::parse::{Field, Struct};

/// What the parts of the expansion share.
struct Expansion<'a> {
    input: &'a Struct,
    item: Ident,
    /// The struct's type and const parameters, as they are declared without defaults, and as they are used.
    declared: Vec<TokenStream>,
    used: Vec<Ident>,
    /// The fields that are not values, and the parameter for the `Access` of each.
    members: Vec<&'a Field>,
    accesses: Vec<Ident>,
    /// The first parameter of the kernel's struct, which one that has only values lacks.
    lifetime: Option<TokenStream>,
}

pub fn expand(input: &Struct) -> TokenStream {
    let (mut declared, mut used) = (Vec::new(), Vec::new());
    for parameter in &input.generics.params {
        let (name, declaration) = match parameter {
            GenericParam::Lifetime(_) => continue,
            GenericParam::Type(syn::TypeParam { ident, bounds, .. }) => {
                let bounds = bounds.iter();
                (ident, quote!(#ident: #(#bounds +)* 'static))
            }
            GenericParam::Const(syn::ConstParam { ident, ty, .. }) => (ident, quote!(const #ident: #ty)),
        };
        used.push(name.clone());
        declared.push(declaration);
    }
    let members = Vec::from_iter(input.fields.iter().filter(|field| !field.is_value));
    let accesses = Vec::from_iter((0..members.len()).map(|number| format_ident!("__Access{number}")));
    let item = input.item.clone().unwrap_or_else(|| format_ident!("__{}InKernel", input.name));
    let lifetime = (!members.is_empty()).then(|| quote!('k,));
    let expansion = Expansion { input, item, declared, used, members, accesses, lifetime };

    let names = expansion.names();
    let passing = if input.is_passed_whole() { expansion.passed_whole() } else { expansion.borrowed() };
    // A form that the user has not named stays out of their module.
    let (outside, inside) = if input.item.is_some() {
        (expansion.form(), quote!())
    } else {
        (quote!(), expansion.unnamed_form())
    };
    quote! {
        #outside

        #[allow(dead_code, missing_docs, clippy::type_complexity)]
        const _: () = { #inside #names #passing };
    }
}

/// Builds `(a, (b, ()))`, as a type, a pattern or an expression. Unlike a tuple, it may have any length.
fn nested(parts: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    parts.rfold(quote!(()), |rest, part| quote!((#part, #rest)))
}

impl Expansion<'_> {
    /// The type that implements `Forms` for a field.
    fn forms(&self, field: &Field) -> TokenStream {
        let (library, ty) = (&self.input.library, field.static_type());
        if self.input.is_passed_whole() { quote!(#library::Whole<#ty>) } else { quote!(#ty) }
    }

    /// One piece for each field, given its access, or `None` for a value.
    fn each(
        &self,
        accesses: &[TokenStream],
        piece: impl Fn(&Field, Option<&TokenStream>) -> TokenStream,
    ) -> Vec<TokenStream> {
        let mut accesses = accesses.iter();
        self.input
            .fields
            .iter()
            .map(|field| piece(field, if field.is_value { None } else { accesses.next() }))
            .collect()
    }

    fn generic_accesses(&self) -> Vec<TokenStream> {
        self.accesses.iter().map(|access| quote!(#access)).collect()
    }

    fn all(&self, access: &str) -> Vec<TokenStream> {
        let (library, access) = (&self.input.library, format_ident!("{access}"));
        vec![quote!(#library::#access); self.members.len()]
    }

    /// The raw forms of the fields.
    fn raws(&self, accesses: &[TokenStream]) -> TokenStream {
        let library = &self.input.library;
        let raws = self.each(accesses, |field, access| match (access, &field.ty, self.forms(field)) {
            (Some(access), _, forms) => quote!(<#access as #library::Access>::Raw<#forms>),
            (None, ty, _) => quote!(#library::Value<#ty>),
        });
        nested(raws.into_iter())
    }

    /// The type that implements `Names` for these accesses.
    fn namer(&self, accesses: &[TokenStream]) -> TokenStream {
        let used = &self.used;
        quote!(__FieldNames<#(#used,)* #(#accesses,)*>)
    }

    /// The raw form of the struct.
    fn raw(&self, accesses: &[TokenStream]) -> TokenStream {
        let (library, raws, namer) = (&self.input.library, self.raws(accesses), self.namer(accesses));
        quote!(#library::Named<#raws, #namer>)
    }

    /// The types of the fields of the kernel's struct.
    fn types(&self, accesses: &[TokenStream]) -> Vec<TokenStream> {
        let library = &self.input.library;
        self.each(accesses, |field, access| match (access, &field.ty, self.forms(field)) {
            (Some(access), _, forms) => quote!(#library::Form<'k, #forms, #access>),
            (None, ty, _) => quote!(#ty),
        })
    }

    /// The type of the kernel's struct.
    fn item_type(&self, accesses: &[TokenStream]) -> TokenStream {
        let (Self { item, lifetime, used, .. }, types) = (self, self.types(accesses));
        match self.input.item {
            Some(_) => quote!(#item<#lifetime #(#used,)* #(#accesses,)*>),
            None => quote!(#item<#(#types,)*>),
        }
    }

    /// The struct that a kernel gets, if it needs no name. With a parameter for each field, its lifetime can shrink.
    fn unnamed_form(&self) -> TokenStream {
        let Self { input: Struct { visibility, fields, .. }, item, .. } = self;
        let types = Vec::from_iter((0..fields.len()).map(|number| format_ident!("Field{number}")));
        let fields = fields.iter().map(|Field { visibility, name, .. }| quote!(#visibility #name));
        quote! {
            #[derive(Clone, Copy, Debug)]
            #visibility struct #item<#(#types,)*> { #(#fields: #types,)* }
        }
    }

    /// The struct that a kernel gets, with the parameters of the user's, so that it can have methods.
    fn form(&self) -> TokenStream {
        let Self {
            input: input @ Struct { name, visibility, library, .. },
            item,
            declared,
            used,
            accesses,
            lifetime,
            ..
        } = self;
        let clauses =
            Vec::from_iter(input.generics.where_clause.iter().flat_map(|clause| &clause.predicates));
        let types = self.types(&self.generic_accesses());
        let fields = Vec::from_iter(input.fields.iter().map(|field| &field.name));
        let visibilities = input.fields.iter().map(|field| &field.visibility);
        let labels = Vec::from_iter(fields.iter().map(|field| field.unraw().to_string()));
        let default =
            if input.is_passed_whole() { quote!(#library::Owning) } else { quote!(#library::Reading) };
        let generics = quote!(<#lifetime #(#declared,)* #(#accesses: #library::Access,)*>);
        let (whole, label) = (quote!(#item<#lifetime #(#used,)* #(#accesses,)*>), item.to_string());
        let summary = format!("What a kernel gets for a [`{name}`].");
        let alias = input.item_mut.as_ref().map(|alias| {
            let (owning, summary) =
                (self.all("Owning"), format!("An iteration's own elements of a [`{name}`]."));
            quote! {
                #[doc = #summary]
                #[allow(type_alias_bounds)]
                #visibility type #alias<#lifetime #(#declared,)*> = #item<#lifetime #(#used,)* #(#owning,)*>;
            }
        });
        quote! {
            #[doc = #summary]
            #[allow(dead_code)]
            #visibility struct #item<#lifetime #(#declared,)* #(#accesses: #library::Access = #default,)*> where #(#clauses,)* {
                #(#[doc = #labels] #visibilities #fields: #types,)*
            }

            #alias

            impl #generics ::core::marker::Copy for #whole where #(#clauses,)* #(for<'any> #types: ::core::marker::Copy,)* {}

            impl #generics ::core::clone::Clone for #whole where #(#clauses,)* #(for<'any> #types: ::core::marker::Copy,)* {
                #[inline(always)]
                fn clone(&self) -> Self {
                    *self
                }
            }

            // With `for`, a type that is not `Debug` leaves the implementation out, instead of being an error.
            impl #generics ::core::fmt::Debug for #whole where #(#clauses,)* #(for<'any> #types: ::core::fmt::Debug,)* {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    f.debug_struct(#label)#(.field(#labels, &self.#fields))*.finish()
                }
            }
        }
    }

    /// The type that moves the accessors of the fields into that struct.
    fn names(&self) -> TokenStream {
        let Self { input: input @ Struct { library, visibility, .. }, item, declared, accesses, .. } = self;
        let (clause, generic) = (&input.generics.where_clause, self.generic_accesses());
        let (raws, namer) = (self.raws(&generic), self.namer(&generic));
        let in_team = Vec::from_iter(accesses.iter().map(|access| quote!(#access::InTeam)));
        let [alone, in_team] = [&generic, &in_team].map(|accesses| self.item_type(accesses));
        let types = input.generics.type_params().map(|parameter| &parameter.ident);
        let fields = Vec::from_iter(input.fields.iter().map(|field| &field.name));
        let pattern = nested(fields.iter().map(|field| quote!(#field)));
        let joints =
            self.each(&generic, |field @ Field { name, .. }, access| match (access, self.forms(field)) {
                (Some(access), forms) => quote!(<#access as #library::Access>::joint::<#forms>(item.#name)),
                (None, _) => quote!(item.#name),
            });
        quote! {
            #visibility struct __FieldNames<#(#declared,)* #(#accesses,)*>(::core::marker::PhantomData<(#(#types,)* #(#accesses,)*)>) #clause;

            // SAFETY: `joint` converts each field with its own access, and a value is only a copy.
            unsafe impl<#(#declared,)* #(#accesses: #library::Access,)*> #library::Names<#raws> for #namer #clause {
                type Item<'k> = #alone;
                type Joint<'k> = #in_team;

                #[inline(always)]
                fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k> {
                    #item { #(#fields: #joints,)* }
                }

                #[inline(always)]
                fn name<'k>(#pattern: <#raws as #library::Raw>::Item<'k>) -> Self::Item<'k> {
                    #item { #(#fields,)* }
                }
            }
        }
    }

    /// `Arg` for a struct of arguments.
    fn passed_whole(&self) -> TokenStream {
        let Self { input: input @ Struct { name, library, .. }, declared, used, .. } = self;
        let (clause, lifetimes) = (&input.generics.where_clause, Vec::from_iter(input.generics.lifetimes()));
        let names = lifetimes.iter().map(|each| &each.lifetime);
        let (generics, whole) =
            (quote!(<#(#lifetimes,)* #(#declared,)*>), quote!(#name<#(#names,)* #(#used,)*>));
        let (owning, namer) = (self.all("Owning"), self.namer(&self.all("Owning")));
        let borrows = self.each(&owning, |Field { name, .. }, access| match access {
            Some(_) => quote!(#library::Arg::borrow_views(self.#name)?),
            None => quote!(#library::Value::new(self.#name)?),
        });
        let (raw, borrows) = (self.raw(&owning), nested(borrows.into_iter()));
        quote! {
            impl #generics #library::SealedArg for #whole #clause {}

            impl #generics #library::Arg for #whole #clause {
                type Raw = #raw;

                #[inline(always)]
                fn borrow_views(self) -> #library::Result<impl #library::Borrowed<Raw = Self::Raw>> {
                    ::core::result::Result::Ok(#library::Named::<_, #namer>::new(#borrows))
                }
            }
        }
    }

    /// `Fields` or `FieldsMut`, for every visitor that takes all fields.
    fn walk(&self, is_mut: bool) -> TokenStream {
        let Self { input: input @ Struct { name, library, .. }, declared, used, .. } = self;
        let clauses = input.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let (fields, walk, visits, visit, slice, borrow) = match is_mut {
            true => (
                quote!(FieldsMut),
                quote!(walk_mut),
                quote!(VisitsMut),
                quote!(visit_mut),
                quote!(from_mut),
                quote!(&mut),
            ),
            false => {
                (quote!(Fields), quote!(walk), quote!(Visits), quote!(visit), quote!(from_ref), quote!(&))
            }
        };
        let (bounds, calls): (Vec<_>, Vec<_>) = (input.fields.iter())
            .map(|Field { name, ty, is_value, .. }| {
                let label = name.unraw().to_string();
                let path = quote!(&::std::format!("{}/{}", path, #label));
                match is_value {
                    true => (
                        quote!(__Visitor: #library::#visits<[#ty]>),
                        quote!(#library::#visits::<[#ty]>::#visit(visitor, #path, ::core::slice::#slice(#borrow self.#name))),
                    ),
                    false => (quote!(#ty: #library::#fields<__Visitor>), quote!(#library::#fields::#walk(#borrow self.#name, #path, visitor))),
                }
            })
            .unzip();
        quote! {
            impl<#(#declared,)* __Visitor> #library::#fields<__Visitor> for #name<#(#used,)*> where #(#clauses,)* #(#bounds,)* {
                #[allow(unused_variables)]
                fn #walk(#borrow self, path: &str, visitor: &mut __Visitor) -> #library::Result<()> {
                    #(#calls?;)*
                    ::core::result::Result::Ok(())
                }
            }
        }
    }

    /// `Arguments` for a struct of views, and its methods that split off a field.
    fn borrowed(&self) -> TokenStream {
        let Self { input: input @ Struct { name, library, .. }, declared, used, .. } = self;
        let (clause, whole) = (&input.generics.where_clause, quote!(#name<#(#used,)*>));
        let (reading, owning) = (self.all("Reading"), self.all("Owning"));
        let [reader, owner] = [&reading, &owning].map(|accesses| self.namer(accesses));
        let [shared, owned] = [&reading, &owning].map(|accesses| self.raw(accesses));
        let borrows = |borrow: &dyn Fn(&Ident) -> TokenStream| {
            nested(input.fields.iter().map(|Field { name, is_value, .. }| match is_value {
                true => quote!(#library::Value::new(self.#name)?),
                false => borrow(name),
            }))
        };
        let read = borrows(&|name| quote!(#library::Reading::borrow(&self.#name)?));
        let own = borrows(&|name| quote!(#library::Member::borrow_own(&mut self.#name)?));
        let splits = self.members.iter().enumerate().map(|(number, Field { name: split, visibility, ty, .. })| {
            let mut accesses = reading.clone();
            accesses[number] = quote!(#library::Absent);
            let (namer, raw, method) = (self.namer(&accesses), self.raw(&accesses), format_ident!("split_{}", split.unraw()));
            let others = Vec::from_iter(input.fields.iter().map(|field| &field.name).filter(|&name| name != split));
            let rest = nested(input.fields.iter().map(|Field { name, is_value, .. }| match (name == split, is_value) {
                (true, _) => quote!(()),
                (_, true) => quote!(#library::Value::new(*#name)?),
                _ => quote!(#library::Reading::borrow(#name)?),
            }));
            let summary = format!("Returns an argument that reads all fields but `{split}`, and that field.");
            quote! {
                #[doc = #summary]
                #[inline(always)]
                #visibility fn #method(&mut self) -> (impl #library::Arg<Raw = #raw>, &mut #ty) {
                    #(let #others = &self.#others;)*
                    (#library::Later::new(move || ::core::result::Result::Ok(#library::Named::<_, #namer>::new(#rest))), &mut self.#split)
                }
            }
        });
        let walks = [self.walk(false), self.walk(true)];
        quote! {
            #(#walks)*

            impl<#(#declared,)*> #library::Forms for #whole #clause {
                type Shared = #shared;
                type Own = #owned;
            }

            // SAFETY: `Shared` reads each field, and `Own` borrows each mutably, or copies it.
            unsafe impl<#(#declared,)*> #library::Member for #whole #clause {
                #[inline(always)]
                fn borrow_shared(&self) -> #library::Result<impl #library::Borrowed<Raw = Self::Shared>> {
                    ::core::result::Result::Ok(#library::Named::<_, #reader>::new(#read))
                }

                #[inline(always)]
                fn borrow_own(&mut self) -> #library::Result<impl #library::Borrowed<Raw = Self::Own>> {
                    ::core::result::Result::Ok(#library::Named::<_, #owner>::new(#own))
                }
            }

            impl<#(#declared,)*> #library::Arguments for #whole #clause {}

            impl<#(#declared,)*> #whole #clause {
                #(#splits)*
            }
        }
    }
}
