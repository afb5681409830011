//! The patterns on a GPU. This is the code that the lanes run, on the hardware and in the emulator.

mod array;
mod company;
mod for_each;
mod gather;
mod grid;
mod look_back;
pub(crate) mod radix;
mod reduce;
mod run;
mod scan;
mod scatter;
pub(crate) mod select;
pub(crate) mod teams;
mod tiles;

pub(crate) use array::accumulate;
pub(crate) use company::{BLOCK, Company, RESERVED_BYTES, place, warp_number};
pub(crate) use for_each::for_each;
pub(crate) use gather::{MAX_VALUE_BYTES, Mailbox, Views, too_large};
pub use grid::{Grid, Items};
pub(crate) use reduce::reduce;
use run::{MAX_RUN, Run};
pub(crate) use scan::scan;
pub use tiles::TiledGrid;
