//! The GPU back ends: one queue, above a driver for each kind of device.

mod cuda;
mod driver;
mod emulator;
mod launch;
mod log;
mod output;
mod queue;
mod region;

pub(crate) use cuda::Cuda;
pub use cuda::{Survey, survey};
pub use driver::Shape;
pub(crate) use emulator::Emulator;
pub use launch::Launch;
pub use queue::Queue;
