//! What the patterns' GPU code shares. All of it runs on the hardware and in the emulator.

pub(crate) mod grid;
pub(crate) mod group;
pub(crate) mod look_back;
mod tiles;
mod unroll;

pub use grid::{Grid, ThreadMap};
pub(crate) use group::{BLOCK, RESERVED_BYTES, ThreadGroup, place, warp_number};
pub use tiles::TiledGrid;
pub(crate) use unroll::{MAX_UNROLLED, Unrolled};
