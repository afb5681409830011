//! The GPU back ends: queues that share a device, above a driver for each kind of device.

mod cuda;
mod domain;
mod driver;
mod emulator;
mod exit;
mod faults;
mod foreign;
mod graph;
#[cfg(feature = "hip")]
mod hip;
mod launch;
mod locks;
mod log;
mod memory;
mod order;
mod output;
mod queue;
mod region;
mod state;
mod timers;
mod vendor;

pub(crate) use cuda::Cuda;
pub use cuda::{Survey, survey};
pub use driver::Limits;
pub(crate) use emulator::Emulator;
#[cfg(feature = "profile")]
pub(crate) use exit::drain_all;
pub(crate) use graph::{Graph, Prologue};
#[cfg(feature = "hip")]
pub(crate) use hip::Hip;
pub use launch::Launch;
pub(crate) use order::PendingAccess;
pub use queue::Queue;
pub(crate) use state::Device;
