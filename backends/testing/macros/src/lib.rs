//! The `#[test]` attribute of `einkorn-testing`.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Registers a function as a test. It shadows the built-in attribute, which would drop the function in silence.
#[proc_macro_attribute]
pub fn test(_: TokenStream, function: TokenStream) -> TokenStream {
    let mut call: TokenStream = "::einkorn_testing::register!".parse().expect("it is a path");
    call.extend([TokenTree::from(Group::new(Delimiter::Brace, function))]);
    call
}
