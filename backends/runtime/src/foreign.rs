//! Calls of other libraries on a space's memory.

use std::ffi::c_void;

use crate::usage::check_places;
use crate::{Backend, ExecutionSpace, Result, UseList, backend, profile, refuse_while_recording};

/// The handle of a CUDA or HIP stream: a `CUstream`, a `cudaStream_t` or a `hipStream_t`. The handle does not keep the
/// stream alive.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::open("serial")?;
/// use einkorn::interop::{self, RawStream};
///
/// // The handle to give to a library: the space's own stream on a GPU, and else the default stream.
/// let stream = interop::stream(&space).unwrap_or(RawStream::from_ptr(std::ptr::null_mut()));
/// assert_eq!(stream.as_ptr().is_null(), !space.is_gpu());
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("cudaStream_t", "CUstream", "hipStream_t", "cuda_stream"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawStream(*mut c_void);

impl RawStream {
    /// Wraps a library's handle. Null is the default stream.
    pub fn from_ptr(stream: *mut c_void) -> Self {
        Self(stream)
    }

    /// The handle, to be cast to the type that a library takes.
    pub fn as_ptr(self) -> *mut c_void {
        self.0
    }
}

/// Calls `work`, and orders it with other work as if it were a launch on `uses`.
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
