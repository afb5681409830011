//! What a GPU lane can do, and what the runtime and the device compiler agree on.
//!
//! This crate is internal to einkorn and has no stable interface.
//!
//! The functions of [`simt`] and [`memory`] are the *primitives*. `cargo einkorn` finds them by path
//! and gives them their GPU bodies. The bodies written here run on the host, as the [`emulator`].
//! Every GPU algorithm of einkorn is Rust above these functions.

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
pub mod panics;
pub mod print;
pub mod process;
pub mod simt;
pub mod status;
pub mod template;
pub mod tuning;
pub mod warp;

/// Who else may be running the iterations of a launch.
///
/// Accessors carry it by value. On the CPU it is invariant in the loop, and in a device entry it is
/// a literal, so each side keeps only its own branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// One host thread runs them all.
    Serial,
    /// Several host threads do.
    Threads,
    /// The lanes of a GPU do, or those of the emulator.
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
