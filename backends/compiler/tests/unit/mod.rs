//! Tests that need the compiler's own modules. They are part of its unit tests.

mod barrier_copies;
mod passes;
mod source_map;
mod store;
mod structure;

use std::sync::Once;

use crate::interface::toolchain::Toolchain;
use crate::llvm::Context;

/// A context in the active toolchain's LLVM, with the options of a real build.
pub fn context() -> Context {
    static START: Once = Once::new();
    START.call_once(|| {
        let toolchain = Toolchain::find(&cargo_config2::Config::load().unwrap()).unwrap();
        crate::driver::start_llvm(&toolchain.llvm).unwrap();
    });
    Context::new()
}
