//! Makes the process fail at exit if a kernel has panicked and no call has returned the error.
//!
//! A queue that is dropped passes the errors that nothing has waited for to [`abandon`]. Queues that are still open at
//! exit, in a static or under `process::exit`, are waited for by an exit handler.

use std::ffi::c_int;
use std::sync::{Arc, Mutex, Weak};

use super::output;
use super::state::Device;
use crate::{Error, family, locked};

/// The exit status of a Rust program whose `main` panics.
const FAILURE: c_int = 101;

struct ExitState {
    devices: Vec<Weak<Device>>,
    /// The kinds of device that have been opened.
    families: Vec<String>,
    abandoned: Vec<Error>,
    /// The process that opened the devices. A child of `fork` inherits the exit handler, but cannot use the GPU.
    process: u32,
}

static EXIT: Mutex<ExitState> =
    Mutex::new(ExitState { devices: Vec::new(), families: Vec::new(), abandoned: Vec::new(), process: 0 });

/// Registers a new device, so that the exit handler waits for it.
pub(super) fn watch(device: &Arc<Device>) {
    let (mut watch, kind) = (locked(&EXIT), family(device.driver.name()).0);
    watch.process = std::process::id();
    watch.devices.retain(|device| device.strong_count() > 0);
    watch.devices.push(Arc::downgrade(device));
    // Exit handlers run in reverse order, so one registered now runs before the handler that shuts this driver down.
    if !watch.families.iter().any(|known| known == kind) {
        watch.families.push(kind.to_owned());
        system::register();
    }
}

/// Waits for all work on all devices. Any errors are left for each thread's next wait to return.
#[cfg(feature = "profile")]
pub(crate) fn drain_all() {
    let devices = locked(&EXIT).devices.clone();
    for device in devices.iter().filter_map(Weak::upgrade) {
        let streams =
            device.state().map(|state| Vec::from_iter(state.streams.iter().map(|stream| stream.handle)));
        // SAFETY: the streams are this driver's.
        streams.into_iter().flatten().for_each(|stream| _ = unsafe { device.driver.sync_stream(stream) });
    }
}

/// Prints and keeps an error that no wait can return any more. The use of a poisoned view may still return it.
pub(super) fn abandon(cause: Error) {
    if !cause.was_returned() {
        let mut watch = locked(&EXIT);
        watch.abandoned.retain(|known| !known.was_returned());
        if !watch.abandoned.iter().any(|known| known.is(&cause)) {
            watch.abandoned.push(cause.clone());
            drop(watch);
            eprintln!("einkorn: nothing waited for this error: {cause}");
        }
    }
}

/// Waits for every device, and returns whether some error was never returned.
fn has_lost_errors() -> bool {
    if locked(&EXIT).process != std::process::id() {
        return false;
    }
    let devices = std::mem::take(&mut locked(&EXIT).devices);
    for device in devices.iter().filter_map(Weak::upgrade) {
        let streams = device.state().map_or(0, |state| state.streams.len());
        (0..streams).for_each(|stream| device.close(stream));
    }
    std::mem::take(&mut locked(&EXIT).abandoned).iter().any(|cause| !cause.was_returned())
}

impl Device {
    /// Waits for a stream for the last time, prints what its kernels have printed, and abandons its errors.
    pub(super) fn close(&self, stream: usize) {
        let Ok(mut state) = self.state() else { return };
        let has_launches =
            state.streams[stream].domains.iter().any(|&each| !state.tracker.logs[each].is_empty());
        let printed =
            self.sync_and_retire(&mut state, stream).and_then(|()| output::fetch(self, &state, stream));
        let failures = std::mem::take(&mut state.streams[stream].failures);
        drop(state);
        failures.into_iter().for_each(|failure| abandon(failure.cause));
        match printed {
            Ok(printed) => printed.print(),
            Err(cause) if has_launches => abandon(cause),
            Err(_) => {}
        }
    }
}

/// Like [`has_lost_errors`], but survives a panic from printing to a closed file, which must not hide an error.
fn must_fail() -> bool {
    std::panic::catch_unwind(has_lost_errors).unwrap_or_else(|_| !locked(&EXIT).abandoned.is_empty())
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod system {
    use std::ffi::{c_int, c_void};

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    /// The exit handler. A process that is failing anyway keeps its status, and does not wait for the devices.
    extern "C" fn handler(status: c_int, _: *mut c_void) {
        if status == 0 && super::must_fail() {
            // SAFETY: glibc lets a handler call `exit`. It then runs the remaining handlers, and ends with the new
            // status.
            unsafe { libc::exit(super::FAILURE) }
        }
    }

    pub(super) fn register() {
        // SAFETY: all zeros are a valid `Dl_info`, and `dladdr` leaves a path or null in it. Reopening the handler's
        // own library with `RTLD_NODELETE` keeps the handler loaded until the process ends.
        unsafe {
            let mut library: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(handler as *const c_void, &mut library);
            libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
            on_exit(handler, std::ptr::null_mut());
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    extern "C" fn handler() {
        if super::must_fail() {
            // SAFETY: `fflush` takes null to mean all open files, and the process is ending.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(super::FAILURE)
            }
        }
    }

    pub(super) fn register() {
        // SAFETY: the C library calls the handler before it unloads this code.
        unsafe { libc::atexit(handler) };
    }
}
