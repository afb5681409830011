//! The operations of a GPU thread, and the definitions that the runtime and the device compiler share.
//!
//! This crate is internal to einkorn and has no stable interface.
//!
//! The functions of [`simt`] and [`memory`] are the *primitives*. `cargo einkorn` finds them by path and gives them
//! their GPU bodies. The bodies written here run on the host, in the [`emulator`]. All of einkorn's GPU algorithms are
//! Rust code that calls these functions.

pub mod abi;
pub mod builtins;
pub mod bundle;
pub mod emulator;
pub mod fault;
pub mod hook;
pub mod instruction;
pub mod kernel;
pub mod maths;
pub mod memory;
pub mod message;
pub mod opencl;
pub mod panics;
pub mod print;
pub mod process;
pub mod simt;
pub mod status;
pub mod template;
pub mod tuning;
pub mod warp;

/// The kind of back end that runs a launch, which decides how its iterations must synchronise.
///
/// Accessors carry the mode by value. It is loop-invariant on the CPU and a constant in a GPU kernel, so the optimiser
/// keeps only the branch that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// One host thread runs all iterations.
    Serial,
    /// Several host threads run the iterations.
    Threads,
    /// The threads of a GPU or of the emulator run the iterations.
    Device,
}

/// Runs `$body` for each `$axis` below the constant `$rank`, as straight-line code.
///
/// LLVM unrolls a `for` loop over the axes too late for the loop around it to be vectorised.
#[macro_export]
macro_rules! each_axis {
    ($axis:ident < $rank:expr, $body:block) => {
        $crate::each_axis!(@ $axis, $rank, $body, 0 1 2 3 4 5 6 7)
    };
    (@ $axis:ident, $rank:expr, $body:block, $($k:literal)*) => {{
        const { assert!($rank <= $crate::MAX_RANK, "einkorn supports ranks 0 to 8") };
        $(if const { $k < $rank } {
            let $axis: usize = $k;
            $body
        })*
    }};
}

/// The highest rank of a view or a range.
pub const MAX_RANK: usize = 8;
