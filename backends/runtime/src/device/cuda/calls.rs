//! Turns a [`Call`] into a launch, or into a node of a graph. The functions here need the context to be current.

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
    if call.function.overlaps {
        // SAFETY: zeros are a valid attribute.
        let mut attribute: sys::CUlaunchAttribute = unsafe { std::mem::zeroed() };
        attribute.id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        attribute.value.programmaticStreamSerializationAllowed = 1;
        let config = sys::CUlaunchConfig {
            gridDimX: blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: shared,
            hStream: stream,
            attrs: &raw mut attribute,
            numAttrs: 1,
        };
        // SAFETY: as below, and the kernel waits for the one before it.
        return unsafe { call!(cuLaunchKernelEx(&config, function, parameters, null_mut())) };
    }
    // SAFETY: the stream and the function are this context's, and `parameters` points to the kernel's parameters.
    unsafe {
        call!(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, stream, parameters, null_mut()))
    }
}

/// Builds an executable graph in which each call waits for its `predecessors`. It is built node by node, since stream
/// capture would fail if another thread synchronised the device meanwhile.
///
/// # Safety
///
/// Each call has its kernel's parameters.
pub(super) unsafe fn graph(calls: &[OwnedCall], predecessors: &[Vec<usize>]) -> Result<sys::CUgraphExec> {
    // SAFETY: the call writes to a local.
    let graph = unsafe { get!(cuGraphCreate(_, 0)) }?;
    let mut nodes: Vec<sys::CUgraphNode> = Vec::new();
    let added = calls.iter().zip(predecessors).try_for_each(|(OwnedCall { call, .. }, before)| {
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
        // SAFETY: `addresses` points to the kernel's parameters, which the node copies.
        let new = unsafe { get!(cuGraphAddKernelNode(_, graph, std::ptr::null(), 0, &node)) }?;
        let overlaps = call.function.overlaps && before.len() == 1;
        for from in before.iter().map(|&number| nodes[number]) {
            // SAFETY: both are kernel nodes of this graph, and a kernel that overlaps waits for the one before it.
            unsafe {
                if !(overlaps && api::add_programmatic_edge(graph, from, new)) {
                    call!(cuGraphAddDependencies(graph, &from, &new, 1))?;
                }
            }
        }
        nodes.push(new);
        Ok(())
    });
    // SAFETY: the graph was created above.
    let instance = added.and_then(|()| unsafe { get!(cuGraphInstantiateWithFlags(_, graph, 0)) });
    // SAFETY: the graph is not used again, and an executable graph does not need its source.
    unsafe { status!(cuGraphDestroy(graph)) };
    instance
}
