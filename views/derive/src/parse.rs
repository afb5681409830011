//! Reads a struct and its `#[arguments(..)]` attributes.

use syn::visit_mut::VisitMut;
use syn::{
    Data, DeriveInput, Error, Fields, Generics, Ident, Lifetime, Path, Result, Type, TypeParam,
    TypeParamBound, Visibility, WherePredicate, parse_quote,
};

const PRIMITIVES: &str = "bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize";

pub struct Struct {
    pub name: Ident,
    pub visibility: Visibility,
    /// As the user wrote them, except that a type without any bound is `Data`, or among arguments an `Element`.
    pub generics: Generics,
    pub fields: Vec<Field>,
    /// The names for what a kernel gets for `&self` or `self`, and for `&mut self`.
    pub item: Option<Ident>,
    pub item_mut: Option<Ident>,
    /// The module with the traits.
    pub library: Path,
}

pub struct Field {
    pub name: Ident,
    pub visibility: Visibility,
    pub ty: Type,
    /// Whether the kernel gets a copy of it.
    pub is_value: bool,
}

impl Struct {
    pub fn new(input: DeriveInput) -> Result<Self> {
        let (mut item, mut item_mut, mut root): (_, Option<Ident>, Path) =
            (None, None, parse_quote!(::einkorn));
        for attribute in input.attrs.iter().filter(|each| each.path().is_ident("arguments")) {
            attribute.parse_nested_meta(|option| {
                match option.path.require_ident()?.to_string().as_str() {
                    "item" => item = Some(option.value()?.parse()?),
                    "item_mut" => item_mut = Some(option.value()?.parse()?),
                    "crate" => root = option.value()?.parse()?,
                    _ => {
                        return Err(
                            option.error("expected `item = NAME`, `item_mut = NAME` or `crate = PATH`")
                        );
                    }
                }
                Ok(())
            })?;
        }
        let refuse = |message| Err(Error::new_spanned(&input.ident, message));
        let Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
            return refuse("`Arguments` can be derived only for a struct with named fields");
        };
        let fields: Vec<_> =
            fields.named.iter().map(|field| Field::new(field, &input.generics)).collect::<Result<_>>()?;
        if item_mut.is_some() && (item.is_none() || input.generics.lifetimes().next().is_some()) {
            return refuse("`item_mut` needs `item` beside it, and a struct without a lifetime");
        }

        let (library, mut generics): (Path, _) = (parse_quote!(#root::derived), input.generics.clone());
        for parameter in generics.type_params_mut().filter(|each| bounds(each, &input.generics).is_empty()) {
            let is_whole = input.generics.lifetimes().next().is_some();
            parameter.bounds.push(if is_whole {
                parse_quote!(#library::Element)
            } else {
                parse_quote!(#library::Data)
            });
        }
        Ok(Self { name: input.ident, visibility: input.vis, generics, fields, item, item_mut, library })
    }

    /// Whether it holds arguments, and is itself passed by value. Otherwise it holds views, and is borrowed.
    pub fn is_passed_whole(&self) -> bool {
        self.generics.lifetimes().next().is_some()
    }
}

impl Field {
    fn new(field: &syn::Field, generics: &Generics) -> Result<Self> {
        let mut is_value = is_plain(&field.ty, generics);
        for attribute in field.attrs.iter().filter(|each| each.path().is_ident("arguments")) {
            attribute.parse_nested_meta(|option| {
                is_value = true;
                if option.path.is_ident("value") { Ok(()) } else { Err(option.error("expected `value`")) }
            })?;
        }
        let name = field.ident.clone().expect("the fields have names");
        Ok(Self { name, visibility: field.vis.clone(), ty: field.ty.clone(), is_value })
    }

    /// Its type with `'static` for each lifetime. What a kernel gets for an argument does not depend on those.
    pub fn static_type(&self) -> Type {
        struct Erase;

        impl VisitMut for Erase {
            fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
                *lifetime = parse_quote!('static);
            }
        }

        let mut ty = self.ty.clone();
        Erase.visit_type_mut(&mut ty);
        ty
    }
}

/// The traits that bound a parameter, there or in the `where` clause.
fn bounds(parameter: &TypeParam, generics: &Generics) -> Vec<Ident> {
    let clauses = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let more = clauses.filter_map(|clause| match clause {
        WherePredicate::Type(clause) if name_of(&clause.bounded_ty) == Some(&parameter.ident) => {
            Some(&clause.bounds)
        }
        _ => None,
    });
    let name = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last().map(|last| last.ident.clone()),
        _ => None,
    };
    parameter.bounds.iter().chain(more.flatten()).filter_map(name).collect()
}

fn name_of(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Path(ty) => ty.path.get_ident(),
        // A declarative macro wraps the types that it passes on.
        Type::Group(group) => name_of(&group.elem),
        _ => None,
    }
}

/// Whether a type is a primitive, a parameter that can only be an element, or an array of those.
fn is_plain(ty: &Type, generics: &Generics) -> bool {
    match (ty, name_of(ty)) {
        (Type::Array(array), _) => is_plain(&array.elem, generics),
        (Type::Group(group), _) => is_plain(&group.elem, generics),
        (_, Some(name)) => match generics.type_params().find(|each| each.ident == *name) {
            Some(parameter) => {
                let bounds = bounds(parameter, generics);
                bounds.is_empty()
                    || bounds.iter().any(|bound| ["Real", "Element", "Data"].iter().any(|name| bound == name))
            }
            None => PRIMITIVES.split(' ').any(|primitive| name == primitive),
        },
        _ => false,
    }
}
