//! Finding a kernel's closure by its name.

use crate::ir::source_map::outline;

#[test]
fn spellings_of_one_closure_have_one_outline() {
    let expected = ("step".to_owned(), 2);
    assert_eq!(outline("app::System<fn() -> u8>::step<f64>::{{closure}}::{{closure}}"), expected);
    assert_eq!(outline("<app::System<T>>::step::<app::f::{closure#0}>::{closure#1}::{closure#0}"), expected);
    assert_eq!(outline("app::kernel"), ("kernel".to_owned(), 0));
}
