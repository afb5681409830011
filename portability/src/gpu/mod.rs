//! The patterns on a GPU. This is the code that the lanes run, on the hardware and in the emulator.

mod for_each;
mod grid;
mod reduce;
mod scatter;
mod tiles;

pub(crate) use for_each::for_each;
pub use grid::{Grid, Items};
pub(crate) use reduce::{reduce, reduce_into};
pub use tiles::TiledGrid;
