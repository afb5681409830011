//! The driver of NVIDIA GPUs: streams and a memory pool in the device's primary context, which other
//! CUDA code in the process shares.

mod api;
mod calls;
mod modules;
mod probe;

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;

use cudarc::driver::sys::{self, CUdeviceptr};
use einkorn_primitives::bundle::Bundle;
use einkorn_primitives::kernel::Descriptor;

use super::driver::{Call, Chain, Driver, Event, Function, KeptCall, Limits, Stream};
use super::vendor::{self, ALIGNMENT, Functions, OWN_SHARED_BYTES, check_alignment};
use crate::{Result, locked};
use api::{Status, call, check, get, status};
use probe::Device;
pub use probe::{Survey, survey};

/// A GPU spreads each aligned block of this size evenly over the slices of its cache, and a block that
/// straddles two up to twice as unevenly. Atomics run at the pace of the busiest slice.
const EVEN_BLOCK: usize = 32 << 10;

/// The shared memory that a kernel has without asking for more.
const PLAIN_SHARED_BYTES: usize = 48 << 10;

pub(crate) struct Cuda {
    name: String,
    device: Device,
    bundle: Bundle<'static>,
    context: sys::CUcontext,
    pool: sys::CUmemoryPool,
    streams: Mutex<Vec<sys::CUstream>>,
    events: Mutex<Vec<sys::CUevent>>,
    modules: Mutex<Vec<sys::CUmodule>>,
    functions: Functions,
    /// Where each allocation that was moved up to an [`EVEN_BLOCK`] really starts.
    bases: Mutex<BTreeMap<CUdeviceptr, CUdeviceptr>>,
}

// SAFETY: the handles belong to a context, not to a thread, and the CUDA driver is thread-safe.
unsafe impl Send for Cuda {}
// SAFETY: as above.
unsafe impl Sync for Cuda {}

/// Keeps the context current on this thread, and then restores the one that other code had set.
struct Current {
    displaced: sys::CUcontext,
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if !self.displaced.is_null() {
            // SAFETY: it was current a moment ago.
            unsafe { status!(cuCtxSetCurrent(self.displaced)) };
        }
    }
}

impl Cuda {
    /// Whether this machine seems to have a GPU, even one that cannot be used.
    pub(crate) fn is_present() -> bool {
        probe::has_gpu()
    }

    /// The GPUs that the driver sees. If it fails, [`open`](Self::open) says why.
    pub(crate) fn count() -> usize {
        probe::count().unwrap_or(0)
    }

    pub(crate) fn open(id: usize) -> Result<Self> {
        let bundle = vendor::bundle()?;
        let device = Device::open(id)?;
        if bundle.sample().next().is_some() {
            device.choose(bundle.sample())?;
        }
        // SAFETY: the driver is loaded, and each call gets valid handles and addresses. From the moment
        // that `cuda` exists, dropping it releases the handles that are set.
        unsafe {
            let context = get!(cuDevicePrimaryCtxRetain(_, device.handle))?;
            let (name, pool) = (format!("cuda:{id}"), null_mut());
            let (streams, events, modules, functions, bases) = Default::default();
            let mut cuda =
                Self { name, device, bundle, context, pool, streams, events, modules, functions, bases };
            let _current = cuda.enter()?;
            if cuda.device.has_pools {
                let properties = api::pool_properties(cuda.device.handle);
                cuda.pool = get!(cuMemPoolCreate(_, &properties))?;
                // Freed memory stays in the pool across waits, so temporaries cost no system call.
                let mut keep = u64::MAX;
                let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
                call!(cuMemPoolSetAttribute(cuda.pool, threshold, (&raw mut keep).cast()))?;
            }
            Ok(cuda)
        }
    }

    #[inline]
    fn enter(&self) -> Result<Current> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe {
            let current = get!(cuCtxGetCurrent(_))?;
            if current == self.context {
                return Ok(Current { displaced: null_mut() });
            }
            call!(cuCtxSetCurrent(self.context))?;
            Ok(Current { displaced: current })
        }
    }
}

fn address(pointer: *const u8) -> CUdeviceptr {
    pointer.addr() as CUdeviceptr
}

/// Runs one of CUDA's allocators; none if there is not enough.
fn allocation<A: Default>(allocate: impl FnOnce(*mut A) -> Status) -> Result<Option<A>> {
    let mut start = A::default();
    let status = allocate(&raw mut start);
    if status == api::OUT_OF_MEMORY {
        return Ok(None);
    }
    check("an allocation", status).map(|()| Some(start))
}

fn pointer(address: CUdeviceptr) -> Option<NonNull<u8>> {
    NonNull::new(std::ptr::without_provenance_mut(address as usize))
}

impl Driver for Cuda {
    fn name(&self) -> &str {
        &self.name
    }

    fn model(&self) -> Option<&str> {
        Some(&self.device.model)
    }

    fn limits(&self) -> Limits {
        Limits { warp: 32, shared_bytes: self.device.shared_bytes.max(PLAIN_SHARED_BYTES) - OWN_SHARED_BYTES }
    }

    fn stream(&self) -> Result<Stream> {
        let _current = self.enter()?;
        // SAFETY: the context is current.
        let stream = unsafe { get!(cuStreamCreate(_, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
        locked(&self.streams).push(stream);
        Ok(Stream(stream.cast()))
    }

    fn event(&self, is_timed: bool) -> Result<Event> {
        let _current = self.enter()?;
        let flags = if is_timed { 0 } else { sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32 };
        // SAFETY: the context is current.
        let event = unsafe { get!(cuEventCreate(_, flags)) }?;
        locked(&self.events).push(event);
        Ok(Event(event.cast()))
    }

    unsafe fn seconds(&self, from: Event, to: Event) -> Result<f64> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        Ok(1e-3 * f64::from(unsafe { get!(cuEventElapsedTime(_, from.0.cast(), to.0.cast())) }?))
    }

    fn within(&self, work: &mut dyn FnMut()) -> Result<()> {
        self.enter().map(|_current| work())
    }

    fn may_hold(&self, start: NonNull<u8>) -> bool {
        use sys::CUpointer_attribute::{CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
        let Ok(_current) = self.enter() else { return false };
        let (at, mut device, mut context): (_, _, sys::CUcontext) = (address(start.as_ptr()), -1, null_mut());
        // SAFETY: each local has its attribute's type. A call that fails leaves it, and a pool has no context.
        unsafe {
            status!(cuPointerGetAttribute((&raw mut device).cast(), CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, at));
            status!(cuPointerGetAttribute((&raw mut context).cast(), CU_POINTER_ATTRIBUTE_CONTEXT, at));
        }
        device == self.device.handle && (context.is_null() || context == self.context)
    }

    unsafe fn allocate_exportable(&self, _: Stream, layout: Layout) -> Result<Option<NonNull<u8>>> {
        let _current = self.enter()?;
        // SAFETY: a plain allocation.
        Ok(allocation(|start| unsafe { status!(cuMemAlloc_v2(start, layout.size())) })?.and_then(pointer))
    }

    unsafe fn free_exportable(&self, stream: Stream, start: NonNull<u8>, _: Layout) {
        let Ok(_current) = self.enter() else { return };
        // SAFETY: the caller's promise. The wait keeps queued work from losing its memory.
        unsafe {
            _ = self.wait(stream);
            status!(cuMemFree_v2(address(start.as_ptr())));
        }
    }

    unsafe fn allocate(&self, stream: Stream, layout: Layout) -> Result<Option<NonNull<u8>>> {
        check_alignment("CUDA", layout)?;
        if layout.size() > self.device.memory_bytes {
            return Ok(None);
        }
        let _current = self.enter()?;
        let slack = if layout.size() >= EVEN_BLOCK { EVEN_BLOCK - ALIGNMENT } else { 0 };
        let size = layout.size() + slack;
        // SAFETY: the handles are valid, and `start` receives the address.
        let start = allocation(|start| unsafe {
            match self.pool.is_null() {
                true => status!(cuMemAlloc_v2(start, size)),
                false => status!(cuMemAllocFromPoolAsync(start, size, self.pool, stream.0.cast())),
            }
        });
        let Some(mut start) = start? else { return Ok(None) };
        if slack > 0 {
            let base = start;
            start = base.next_multiple_of(EVEN_BLOCK as CUdeviceptr);
            locked(&self.bases).insert(start, base);
        }
        Ok(pointer(start))
    }

    unsafe fn free(&self, stream: Stream, start: NonNull<u8>, _: Layout) {
        let start = address(start.as_ptr());
        let base = locked(&self.bases).remove(&start).unwrap_or(start);
        // A failure means that the context is lost or the process is ending; either frees the memory.
        let Ok(_current) = self.enter() else { return };
        // SAFETY: the caller's promise. Without a pool, the wait keeps queued work from losing its memory.
        unsafe {
            if self.pool.is_null() {
                _ = self.wait(stream);
                status!(cuMemFree_v2(base));
            } else {
                status!(cuMemFreeAsync(base, stream.0.cast()));
            }
        }
    }

    fn trim(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the pool is valid.
        if self.pool.is_null() { Ok(()) } else { unsafe { call!(cuMemPoolTrimTo(self.pool, 0)) } }
    }

    fn allocate_mapped(&self, layout: Layout) -> Result<Option<NonNull<u8>>> {
        check_alignment("CUDA", layout)?;
        let _current = self.enter()?;
        // SAFETY: a plain allocation. With unified addressing, the device uses the host's address.
        let start = allocation(|start| unsafe {
            status!(cuMemHostAlloc(start, layout.size(), sys::CU_MEMHOSTALLOC_DEVICEMAP))
        })?;
        Ok(start.and_then(|start| NonNull::new(start.cast())))
    }

    unsafe fn free_mapped(&self, start: NonNull<u8>, _: Layout) {
        let Ok(_current) = self.enter() else { return };
        // SAFETY: the caller's promise.
        unsafe { status!(cuMemFreeHost(start.as_ptr().cast())) };
    }

    unsafe fn set(&self, stream: Stream, target: *mut u8, byte: u8, len: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { call!(cuMemsetD8Async(address(target), byte, len, stream.0.cast())) }
    }

    unsafe fn copy(&self, stream: Stream, target: *mut u8, source: *const u8, len: usize) -> Result<()> {
        let _current = self.enter()?;
        let [to, from] = [target.cast_const(), source].map(|side| side.expose_provenance() as CUdeviceptr);
        // SAFETY: the caller's promise. With unified addressing, an address tells its side.
        unsafe { call!(cuMemcpyAsync(to, from, len, stream.0.cast())) }
    }

    fn load(&self, kernel: &'static Descriptor) -> Result<Function> {
        self.functions.get(kernel, || self.load_function(kernel))
    }

    unsafe fn resident_blocks(&self, function: Function, threads: u32, shared_bytes: usize) -> Result<u32> {
        let (_current, function) = (self.enter()?, function.code.0.cast());
        // SAFETY: the caller's promise.
        let each = unsafe {
            if shared_bytes > PLAIN_SHARED_BYTES - OWN_SHARED_BYTES {
                // Always the most, since other queues launch the same function.
                let most = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                call!(cuFuncSetAttribute(function, most, self.limits().shared_bytes as i32))?;
            }
            get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(_, function, threads as i32, shared_bytes))
        }?;
        Ok(each as u32 * self.device.multiprocessors)
    }

    unsafe fn launch(&self, stream: Stream, call: &Call) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { calls::launch(stream.0.cast(), call) }
    }

    unsafe fn chain(&self, calls: &[KeptCall]) -> Result<Option<Chain>> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        Ok(Some(Chain(unsafe { calls::graph(calls) }?.cast())))
    }

    unsafe fn launch_chain(&self, stream: Stream, chain: Chain) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { call!(cuGraphLaunch(chain.0.cast(), stream.0.cast())) }
    }

    unsafe fn free_chain(&self, chain: Chain) {
        let Ok(_current) = self.enter() else { return };
        // SAFETY: the caller's promise. CUDA frees a graph that is in flight when that ends.
        unsafe { status!(cuGraphExecDestroy(chain.0.cast())) };
    }

    unsafe fn mark(&self, stream: Stream, event: Event) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { call!(cuEventRecord(event.0.cast(), stream.0.cast())) }
    }

    unsafe fn follow(&self, stream: Stream, event: Event) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { call!(cuStreamWaitEvent(stream.0.cast(), event.0.cast(), 0)) }
    }

    unsafe fn reach(&self, event: Event) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { call!(cuEventSynchronize(event.0.cast())) }
    }

    fn wait_for_all(&self) {
        // SAFETY: the context is current.
        _ = self.enter().map(|_current| unsafe { status!(cuCtxSynchronize()) });
    }

    unsafe fn wait(&self, stream: Stream) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { call!(cuStreamSynchronize(stream.0.cast())) }
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handles after this. Failures are ignored as in `free`.
        unsafe {
            if let Ok(_current) = self.enter() {
                for &stream in locked(&self.streams).iter() {
                    status!(cuStreamSynchronize(stream));
                    status!(cuStreamDestroy_v2(stream));
                }
                locked(&self.events).iter().for_each(|&event| _ = status!(cuEventDestroy_v2(event)));
                locked(&self.modules).iter().for_each(|&module| _ = status!(cuModuleUnload(module)));
                if !self.pool.is_null() {
                    status!(cuMemPoolDestroy(self.pool));
                }
            }
            status!(cuDevicePrimaryCtxRelease_v2(self.device.handle));
        }
    }
}
