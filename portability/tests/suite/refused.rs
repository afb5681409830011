//! The programs in `tests/refused` must fail to compile, with the messages beside them. `TRYBUILD=overwrite` rewrites those.

use std::process::Command;

use einkorn_testing::skip;

#[test]
fn races_and_impossible_orderings_do_not_compile() {
    let release = concat!("rustc ", env!("CARGO_PKG_RUST_VERSION"), ".");
    let version = Command::new("rustc").arg("--version").output();
    if std::env::var_os("CARGO").is_none()
        || !version.is_ok_and(|it| it.stdout.starts_with(release.as_bytes()))
    {
        skip(format_args!("it needs cargo, and the wording of {release}x"));
    }
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}
