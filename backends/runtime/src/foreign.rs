//! Calls of other libraries on a space's memory.

use std::ffi::c_void;

use crate::usage::check_places;
use crate::{Backend, ExecutionSpace, Result, UseList, backend, profile, refuse_while_recording};

/// A stream of CUDA or HIP: a `CUstream`, a `cudaStream_t` or a `hipStream_t`. It does not keep the stream alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawStream(*mut c_void);

impl RawStream {
    /// Null is the default stream.
    pub fn from_ptr(stream: *mut c_void) -> Self {
        Self(stream)
    }

    /// The handle, to be cast to the type that a library takes.
    pub fn as_ptr(self) -> *mut c_void {
        self.0
    }
}

/// Calls `work` in the place of a launch on `uses`.
pub fn call_foreign(
    space: &ExecutionSpace,
    label: &str,
    uses: &dyn UseList,
    work: &mut dyn FnMut(),
) -> Result<()> {
    refuse_while_recording("a call of another library")?;
    let _scope = profile::enter(space, profile::Kind::For, label, uses);
    match backend(space) {
        Backend::Host(host) => host.guard(label, uses, &mut || {
            work();
            Ok(())
        }),
        Backend::Device(queue) => {
            check_places(label, space.name(), Some(&queue.device), uses)?;
            queue.call(label, uses, work)
        }
    }
}
