//! The patterns on a GPU. This is the code that the lanes run, on the hardware and in the emulator.

mod for_each;
mod grid;
mod reduce;
mod scatter;

pub(crate) use for_each::for_each;
pub(crate) use reduce::reduce;
