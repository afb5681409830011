//! Execution spaces: their memory, their queues and their launches.
//!
//! This crate is internal to einkorn and has no stable interface, apart from the types that `einkorn` re-exports. It
//! deals in bytes and kernel descriptors, and knows nothing of element types or patterns.
//!
//! A space is either a [`Host`], whose launches finish before they return, or a [`Queue`], which is a stream on a
//! device. CUDA, HIP and the emulator share all of the queue's code, and differ only in a small driver interface.

#[macro_use]
mod error;

mod binding;
mod buffer;
mod device;
mod finite;
mod foreign;
mod host;
mod launcher;
mod poison;
mod precedence;
pub mod profile;
mod recording;
mod select;
mod space;
mod usage;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use binding::{Form, Relocation};
pub use buffer::{Buffer, Place};
pub use device::{Launch, Limits, OpenClDevice, Queue, Survey, opencl_devices, survey};
pub use error::{Error, ErrorKind, KernelPanic, OutOfBounds, Result, error, overflow};
pub use finite::{FloatArray, FloatCheck, Floats, checks_finite};
pub use foreign::{RawStream, call_foreign};
pub use host::{Host, Workspace, is_large, partition, try_vec, with_stack_for};
pub use launcher::switch;
pub use recording::{Recording, is_recording, recording_space, refuse_while_recording, run_or_record};
pub use select::with_own_gpu;
pub use space::{Backend, ExecutionSpace, backend, family, queue, wait};
pub use usage::{Access, BufferUse, UseList};

/// Locks a mutex, even if a thread has panicked while holding it.
#[inline]
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
