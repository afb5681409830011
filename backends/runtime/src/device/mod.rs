//! The GPU back ends: one queue, above a driver for each kind of device.

mod cuda;
mod driver;
mod emulator;
mod launch;
mod queue;

pub(crate) use cuda::Cuda;
pub use driver::Shape;
pub(crate) use emulator::Emulator;
pub use launch::Launch;
pub use queue::Queue;
