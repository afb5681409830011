//! Tells profilers what the program does. While no profiler is on, each hook costs one load and a branch.

#![cfg_attr(not(feature = "profile"), allow(dead_code, reason = "the listeners read the events"))]

#[cfg(feature = "profile")]
mod kokkos;
#[cfg(feature = "nvtx")]
mod nvtx;
#[cfg(feature = "profile")]
mod table;
mod task;
#[cfg(feature = "profile")]
mod trace;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::device::driver::Resources;
use crate::{Buffer, Result};
pub use task::{Kind, Region, Scope, enter, region};
pub(crate) use task::{Task, device_time, expect_device_time, timed_task};

/// What happens to an allocation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    /// The allocation is new, or has just got a new label.
    Allocated,
    /// The allocation is about to get a new label.
    Unlabelled,
    Freed,
}

/// A profiler. Any thread may call it.
trait Listener: Send + Sync {
    /// Whether the listener wants [`time`](Self::time) to be called with the device's own times.
    fn takes_device_times(&self) -> bool {
        false
    }

    /// Reports the start of a task. The result is passed to [`end`](Self::end).
    fn begin(&self, _: &Task) -> u64 {
        0
    }

    fn end(&self, _: &Task, _handle: u64) {}

    /// Reports an interval that the host spent on a task, or that the task's device did.
    fn time(&self, _: &Task, _is_device: bool, _start: Instant, _: Duration) {}

    /// Reports a kernel that a task launches, and which of its checks that still has.
    fn kernel(&self, _: &Task, _checks: &'static str, _: &dyn Fn() -> Option<Resources>) {}

    fn memory(&self, _: &Buffer, _: Change) {}

    /// Reports that profiling has ended.
    fn finish(&self) {}
}

static IS_ON: AtomicBool = AtomicBool::new(false);
static LISTENERS: OnceLock<Result<Vec<Box<dyn Listener>>>> = OnceLock::new();

/// Whether any profiler listens.
#[inline]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

fn listeners() -> &'static [Box<dyn Listener>] {
    LISTENERS.get().and_then(|started| started.as_deref().ok()).unwrap_or_default()
}

/// Ends profiling now, and not when the process exits: prints the table, completes the trace, and finalises a Kokkos
/// tool.
///
/// A tool may use MPI as it ends, so this call must precede `MPI_Finalize`. In a program that has made an
/// `mpi::Communicator`, einkorn sees to that. Later calls do nothing.
#[doc(alias = "finalize")]
pub fn finish() {
    if IS_ON.swap(false, Relaxed) {
        listeners().iter().for_each(|each| each.finish());
    }
}

/// Starts the profilers that the environment asks for, once.
pub(crate) fn start() -> Result<()> {
    extern "C" fn at_exit() {
        finish();
    }

    let start = || {
        let asked: [Option<Box<dyn Listener>>; _] = [
            #[cfg(feature = "profile")]
            table::start()?,
            #[cfg(feature = "profile")]
            trace::start()?,
            #[cfg(feature = "profile")]
            kokkos::start()?,
            #[cfg(feature = "nvtx")]
            nvtx::start(),
        ];
        let asked: Vec<_> = asked.into_iter().flatten().collect();
        if !asked.is_empty() {
            IS_ON.store(true, Relaxed);
            // SAFETY: the function lives as long as this code is loaded, and the C library calls it before that ends.
            unsafe { libc::atexit(at_exit) };
        }
        Ok(asked)
    };
    LISTENERS.get_or_init(start).as_ref().map(|_| ()).map_err(Clone::clone)
}

/// Reports that this thread launches a kernel.
#[inline]
pub(crate) fn kernel(checks: &'static str, resources: impl Fn() -> Option<Resources>) {
    if let Some(task) = timed_task() {
        listeners().iter().for_each(|each| each.kernel(&task, checks, &resources));
    }
}

#[inline]
pub(crate) fn memory(buffer: &Buffer, change: Change) {
    if is_on() && buffer.size() > 0 {
        listeners().iter().for_each(|each| each.memory(buffer, change));
    }
}

/// A label as a C string, which is never empty.
#[cfg(any(feature = "profile", feature = "nvtx"))]
fn c_label(label: &str) -> std::ffi::CString {
    let label = if label.is_empty() { "(unlabelled)" } else { label };
    std::ffi::CString::new(label.replace('\0', "\\0")).expect("it has no zero left")
}
