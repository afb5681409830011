//! What the patterns' GPU code shares. All of it runs on the hardware and in the emulator.

pub(crate) mod grid;
pub(crate) mod group;
pub(crate) mod look_back;
mod rake;
mod tiles;
mod unroll;

use einkorn_primitives::kernel::Kernel;
use einkorn_runtime::{Launch, Result};

pub use grid::{Grid, ThreadMap};
pub(crate) use group::{BLOCK, RESERVED_BYTES, ThreadGroup, lane, warp_number};
pub use tiles::TiledGrid;
pub(crate) use unroll::{MAX_UNROLLED, Unrolled, unrolled};

/// Queues `blocks` blocks of the kernel `K`.
///
/// # Safety
///
/// `launch` was prepared for `K`, with all memory that the parameters point to, and has the shared memory that `K` needs.
#[inline]
pub(crate) unsafe fn enqueue<K: Kernel>(
    launch: &mut Launch<'_>,
    blocks: u32,
    args: &K::Args,
    captures: &K::Captures,
) -> Result<()> {
    // SAFETY: these are the parameter types of the kernel that the launch was prepared for.
    unsafe { launch.enqueue(blocks, std::ptr::from_ref(args).cast(), std::ptr::from_ref(captures).cast()) }
}
