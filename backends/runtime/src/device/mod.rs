//! The GPU back ends: queues that share a device, above a driver for each kind of device.

mod cuda;
mod driver;
mod emulator;
mod faults;
mod foreign;
mod graph;
#[cfg(feature = "hip")]
mod hip;
mod launch;
mod ledger;
mod log;
mod memory;
mod order;
mod output;
mod queue;
mod region;
mod timers;
mod vendor;

pub(crate) use cuda::Cuda;
pub use cuda::{Survey, survey};
pub(crate) use driver::KeptCall;
pub use driver::Limits;
pub(crate) use emulator::Emulator;
pub(crate) use graph::{Graph, Prologue};
#[cfg(feature = "hip")]
pub(crate) use hip::Hip;
pub use launch::Launch;
pub(crate) use ledger::Device;
pub(crate) use order::{Gate, Use};
pub use queue::Queue;
