//! The GPU back ends.
//!
//! A [`Queue`] is one space's stream. The queues of a [`Device`] share its memory and its [dependency
//! tracker](dependencies). Below them is one [`Driver`](driver::Driver) for each kind of device: CUDA, HIP, OpenCL
//! and the emulator. A launch goes from [`Queue::prepare`] through [`Launch::enqueue`] to [`Queue::submit`].

mod cache;
mod cuda;
mod dependencies;
mod domain;
pub(crate) mod driver;
mod emulator;
mod exit;
mod fast_copies;
mod faults;
mod foreign;
mod graph;
mod growable;
#[cfg(feature = "hip")]
mod hip;
mod launch;
mod locks;
mod memory;
mod opencl;
mod order;
mod output;
mod queue;
mod state;
mod timers;
mod vendor;

pub(crate) use cuda::Cuda;
pub use cuda::{Survey, survey};
pub(crate) use dependencies::PendingAccess;
pub use driver::Limits;
pub(crate) use driver::Memory;
pub(crate) use emulator::Emulator;
#[cfg(feature = "profile")]
pub(crate) use exit::drain_all;
pub(crate) use graph::{Graph, Prologue};
#[cfg(feature = "hip")]
pub(crate) use hip::Hip;
pub use launch::Launch;
pub(crate) use opencl::OpenCl;
pub use opencl::{OpenClDevice, opencl_devices};
pub use queue::Queue;
pub(crate) use state::Device;
