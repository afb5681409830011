//! A call of a kernel, as a launch and as a node of a graph. The context is current throughout.

use std::ptr::null_mut;

use cudarc::driver::sys;

use super::api::{self, status};
use crate::Result;
use crate::device::driver::{Call, OwnedCall};
use crate::device::vendor::{addresses, call, get};

/// # Safety
///
/// As for [`Driver::launch`](crate::device::driver::Driver::launch).
#[inline]
pub(super) unsafe fn launch(stream: sys::CUstream, call: &Call) -> Result<()> {
    let (function, mut addresses) = (call.function.code.0.cast(), addresses(call));
    let (blocks, threads, shared) = (call.blocks, call.threads, call.shared_bytes as u32);
    let parameters = addresses.as_mut_ptr();
    // SAFETY: the caller's promise.
    unsafe {
        call!(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, stream, parameters, null_mut()))
    }
}

/// A graph in which each call follows the one before. It is built node by node, since a capture of a stream
/// would fail if another thread synchronised the device meanwhile.
///
/// # Safety
///
/// Each call has its kernel's parameters.
pub(super) unsafe fn graph(calls: &[OwnedCall]) -> Result<sys::CUgraphExec> {
    // SAFETY: the caller's promise. A node copies its parameters, and an instance does not need its graph.
    unsafe {
        let graph = get!(cuGraphCreate(_, 0))?;
        let last = calls.iter().try_fold(None, |before: Option<sys::CUgraphNode>, OwnedCall { call, .. }| {
            let mut addresses = addresses(call);
            let node = sys::CUDA_KERNEL_NODE_PARAMS {
                func: call.function.code.0.cast(),
                gridDimX: call.blocks,
                gridDimY: 1,
                gridDimZ: 1,
                blockDimX: call.threads,
                blockDimY: 1,
                blockDimZ: 1,
                sharedMemBytes: call.shared_bytes as u32,
                kernelParams: addresses.as_mut_ptr(),
                extra: null_mut(),
            };
            let before = before.as_slice();
            let first = before.first().map_or(std::ptr::null(), std::ptr::from_ref);
            get!(cuGraphAddKernelNode(_, graph, first, before.len(), &node)).map(Some)
        });
        let instance = last.and_then(|_| get!(cuGraphInstantiateWithFlags(_, graph, 0)));
        status!(cuGraphDestroy(graph));
        instance
    }
}
