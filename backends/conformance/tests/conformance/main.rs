//! Ordinary Rust as kernels. Each is also called in a plain loop on the host, and the two must agree.
//!
//! Only `cuda` tests the compiler's output, so run them there in both profiles, with and without
//! libdevice. Elsewhere they show that each kernel compiles for a GPU. The filters and variables are those
//! of einkorn's own suite, and `EINKORN_GENERATED=N` at build time sets the number of generated kernels.

#[macro_use]
extern crate einkorn_testing;

/// Makes a test on every back end of each closure, which must return the same bits as on the host.
macro_rules! agree {
    ($($name:ident = $kernel:expr),* $(,)?) => {
        on_every_space!($(
            fn $name(space: &einkorn::ExecutionSpace) -> einkorn::Result<()> {
                crate::compare::same_bits(space, stringify!($name), $kernel)
            }
        )*);
    };
}

mod compare;
mod crates;
mod errata;
mod floats;
mod input;
mod integers;
mod intrinsics;
mod language;
mod printing;
mod slices;
mod std_atomics;
mod words;

use einkorn_testing::main;

#[allow(warnings, clippy::all, reason = "generated")]
mod generated {
    use crate::input::Input;

    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}
