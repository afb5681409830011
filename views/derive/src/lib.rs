//! `#[derive(Arguments)]`, which einkorn re-exports and documents. The module `args::named` of `einkorn-views` has the traits
//! that the generated code implements.

mod expand;
mod parse;

use proc_macro::TokenStream;

#[allow(missing_docs, reason = "einkorn documents it where it re-exports it")]
#[proc_macro_derive(Arguments, attributes(arguments))]
pub fn derive_arguments(input: TokenStream) -> TokenStream {
    let parsed = syn::parse(input).and_then(parse::Struct::new);
    parsed.map_or_else(syn::Error::into_compile_error, |parsed| expand::expand(&parsed)).into()
}
