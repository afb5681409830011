//! Cargo requires a build script of a package that has a `links` key.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
