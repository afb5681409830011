//! The driver of NVIDIA GPUs: streams and a memory pool in the device's primary context, which other
//! CUDA code in the process shares.

mod api;
mod calls;
mod modules;
mod probe;
mod ptx;

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;

use cudarc::driver::sys::{self, CUdeviceptr};
use einkorn_primitives::bundle::{Bundle, Field};
use einkorn_primitives::kernel::{Descriptor, KernelId};

use super::driver::{
    Call, Driver, Event, Function, GraphExec, Limits, Memory, OwnedCall, Resources, Stream, Variant,
};
use super::vendor::{self, ALIGNMENT, FunctionCache, RESERVED_SHARED_BYTES, call, get};
use crate::{Result, locked};
use api::{check, status};
use probe::Device;
pub use probe::{Survey, survey};

/// Pooled allocations of at least this size are aligned to it. A GPU spreads each aligned block of this size evenly
/// over the slices of its L2 cache, but an unaligned one up to twice as unevenly, and atomics run at the pace of the
/// busiest slice.
const L2_BLOCK: usize = 32 << 10;

/// The shared memory that a kernel may use without opting in to more.
const DEFAULT_SHARED_BYTES: usize = 48 << 10;

pub(crate) struct Cuda {
    name: String,
    device: Device,
    bundle: Bundle<'static>,
    context: sys::CUcontext,
    pool: sys::CUmemoryPool,
    streams: Mutex<Vec<sys::CUstream>>,
    events: Mutex<Vec<sys::CUevent>>,
    modules: Mutex<Vec<sys::CUmodule>>,
    functions: FunctionCache,
    /// The fast copies that have been loaded, by their kernel and their constants.
    fast_copies: Mutex<BTreeMap<KernelId, BTreeMap<Variant, Function>>>,
    /// For each allocation that was aligned to an [`L2_BLOCK`]: the address that CUDA returned, by the aligned address.
    bases: Mutex<BTreeMap<CUdeviceptr, CUdeviceptr>>,
}

// SAFETY: the handles belong to a context, not to a thread, and the CUDA driver is thread-safe.
unsafe impl Send for Cuda {}
// SAFETY: the vendor's library is thread-safe, and the mutable fields are behind locks.
unsafe impl Sync for Cuda {}

impl Cuda {
    /// Whether this machine seems to have a GPU, even one that cannot be used.
    pub(crate) fn is_present() -> bool {
        probe::has_gpu()
    }

    /// The number of GPUs, or zero if the driver fails. [`open`](Self::open) then says why.
    pub(crate) fn count() -> usize {
        probe::count().unwrap_or(0)
    }

    pub(crate) fn open(id: usize) -> Result<Self> {
        let bundle = vendor::bundle()?;
        let device = Device::open(id)?;
        if bundle.sample().next().is_some() {
            device.choose(bundle.sample())?;
        }
        // SAFETY: `Device::open` loaded the driver and gave the handle. Dropping `cuda` releases the context.
        let context = unsafe { get!(cuDevicePrimaryCtxRetain(_, device.handle)) }?;
        let (name, pool) = (format!("cuda:{id}"), null_mut());
        let (streams, events, modules, functions, fast_copies, bases) = Default::default();
        let mut cuda = Self {
            name,
            device,
            bundle,
            context,
            pool,
            streams,
            events,
            modules,
            functions,
            fast_copies,
            bases,
        };
        let _current = cuda.enter()?;
        if cuda.device.has_pools {
            // SAFETY: the context is current, and the properties outlive the call.
            cuda.pool = unsafe { get!(cuMemPoolCreate(_, &api::pool_properties(cuda.device.handle))) }?;
            // Freed memory stays in the pool across waits, so temporaries cost no system call.
            let mut keep = u64::MAX;
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            // SAFETY: the pool was just created, and this attribute is a `u64`.
            unsafe { call!(cuMemPoolSetAttribute(cuda.pool, threshold, (&raw mut keep).cast())) }?;
        }
        Ok(cuda)
    }

    /// Makes the context current on this thread. Dropping the guard restores the context that other code had set, if
    /// any.
    #[inline]
    fn enter(&self) -> Result<impl Drop + use<>> {
        // SAFETY: the call writes to a local.
        let previous = Some(unsafe { get!(cuCtxGetCurrent(_)) }?).filter(|&current| current != self.context);
        if previous.is_some() {
            // SAFETY: the context is retained for as long as `self` lives.
            unsafe { call!(cuCtxSetCurrent(self.context)) }?;
        }
        Ok(scopeguard::guard(previous.filter(|context| !context.is_null()), |previous| {
            // SAFETY: the previous context was current when the guard was made.
            previous.inspect(|&context| _ = unsafe { status!(cuCtxSetCurrent(context)) });
        }))
    }
}

fn address(pointer: *const u8) -> CUdeviceptr {
    pointer.addr() as CUdeviceptr
}

impl Driver for Cuda {
    fn name(&self) -> &str {
        &self.name
    }

    fn model(&self) -> Option<&str> {
        Some(&self.device.model)
    }

    fn limits(&self) -> Limits {
        Limits {
            warp: 32,
            shared_bytes: self.device.shared_bytes.max(DEFAULT_SHARED_BYTES) - RESERVED_SHARED_BYTES,
            has_progress: true,
        }
    }

    fn create_stream(&self) -> Result<Stream> {
        let _current = self.enter()?;
        // SAFETY: the context is current.
        let stream = unsafe { get!(cuStreamCreate(_, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
        locked(&self.streams).push(stream);
        Ok(Stream(stream.cast()))
    }

    fn create_event(&self, is_timed: bool) -> Result<Event> {
        let _current = self.enter()?;
        let flags = if is_timed { 0 } else { sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32 };
        // SAFETY: the context is current.
        let event = unsafe { get!(cuEventCreate(_, flags)) }?;
        locked(&self.events).push(event);
        Ok(Event(event.cast()))
    }

    unsafe fn elapsed_seconds(&self, from: Event, to: Event) -> Result<f64> {
        let _current = self.enter()?;
        // SAFETY: both events are this driver's, are timed, and have completed.
        Ok(1e-3 * f64::from(unsafe { get!(cuEventElapsedTime(_, from.0.cast(), to.0.cast())) }?))
    }

    fn within(&self, work: &mut dyn FnMut()) -> Result<()> {
        self.enter().map(|_current| work())
    }

    fn may_own(&self, start: NonNull<u8>) -> bool {
        use sys::CUpointer_attribute::{CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
        let Ok(_current) = self.enter() else { return false };
        let (at, mut device, mut context): (_, _, sys::CUcontext) = (address(start.as_ptr()), -1, null_mut());
        // SAFETY: each local has the type of its attribute. A call that fails leaves its local unchanged.
        unsafe {
            status!(cuPointerGetAttribute((&raw mut device).cast(), CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, at));
            status!(cuPointerGetAttribute((&raw mut context).cast(), CU_POINTER_ATTRIBUTE_CONTEXT, at));
        }
        device == self.device.handle && (context.is_null() || context == self.context)
    }

    unsafe fn allocate(&self, stream: Stream, kind: Memory, layout: Layout) -> Result<Option<NonNull<u8>>> {
        if !vendor::may_allocate("CUDA", kind, layout, self.device.memory_bytes)? {
            return Ok(None);
        }
        let _current = self.enter()?;
        let is_padded = kind == Memory::Pooled && layout.size() >= L2_BLOCK;
        let size = layout.size() + if is_padded { L2_BLOCK - ALIGNMENT } else { 0 };
        let mut base: CUdeviceptr = 0;
        let (out, stream) = (&raw mut base, stream.0.cast());
        // SAFETY: the pool and the stream are this driver's, and `base` has room for an address. With unified
        // addressing, the device uses the host's address for pinned memory.
        let status = unsafe {
            match kind {
                Memory::Pinned => status!(cuMemHostAlloc(out.cast(), size, sys::CU_MEMHOSTALLOC_DEVICEMAP)),
                Memory::Pooled if self.device.has_pools => {
                    status!(cuMemAllocFromPoolAsync(out, size, self.pool, stream))
                }
                _ => status!(cuMemAlloc_v2(out, size)),
            }
        };
        if status == api::OUT_OF_MEMORY {
            return Ok(None);
        }
        check("an allocation", status)?;
        let mut start = base;
        if is_padded {
            start = base.next_multiple_of(L2_BLOCK as CUdeviceptr);
            locked(&self.bases).insert(start, base);
        }
        Ok(NonNull::new(std::ptr::with_exposed_provenance_mut(start as usize)))
    }

    unsafe fn free(&self, stream: Stream, kind: Memory, start: NonNull<u8>, _: Layout) {
        let base = address(start.as_ptr());
        let base = locked(&self.bases).remove(&base).unwrap_or(base);
        // A failure means that the context is lost or the process is ending. Either frees the memory.
        let Ok(_current) = self.enter() else { return };
        // SAFETY: each arm undoes the matching arm of `allocate`. No queued work uses pinned memory, and outside the
        // pool the wait keeps queued work from losing its memory.
        unsafe {
            match kind {
                Memory::Pinned => status!(cuMemFreeHost(start.as_ptr().cast())),
                Memory::Pooled if self.device.has_pools => status!(cuMemFreeAsync(base, stream.0.cast())),
                _ => {
                    _ = self.sync_stream(stream);
                    status!(cuMemFree_v2(base))
                }
            }
        };
    }

    fn trim(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the pool is valid.
        if self.pool.is_null() { Ok(()) } else { unsafe { call!(cuMemPoolTrimTo(self.pool, 0)) } }
    }

    unsafe fn memset(&self, stream: Stream, target: *mut u8, byte: u8, len: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the stream is this driver's, and `target` is valid for `len` bytes until the work is done.
        unsafe { call!(cuMemsetD8Async(address(target), byte, len, stream.0.cast())) }
    }

    unsafe fn memcpy(&self, stream: Stream, target: *mut u8, source: *const u8, len: usize) -> Result<()> {
        let _current = self.enter()?;
        let [to, from] = [target.cast_const(), source].map(|side| side.expose_provenance() as CUdeviceptr);
        // SAFETY: the stream is this driver's, and both addresses are valid for `len` bytes until the work is done.
        // With unified addressing, the addresses determine the direction.
        unsafe { call!(cuMemcpyAsync(to, from, len, stream.0.cast())) }
    }

    fn load(&self, kernel: &'static Descriptor) -> Result<Function> {
        self.functions.get(kernel, || self.load_function(kernel))
    }

    fn overlaps_launches(&self) -> bool {
        self.device.capability >= ptx::OVERLAPS_FROM
    }

    fn fast_fields(&self, kernel: &'static Descriptor, threads: u32) -> &'static [Field] {
        let image = self.device.choose(self.bundle.images(kernel.key()));
        image.ok().and_then(|image| image.fast_copy(threads)).map_or(&[], |copy| copy.fields)
    }

    fn load_fast_copy(&self, kernel: &'static Descriptor, variant: Variant) -> Result<Option<Function>> {
        self.load_copy(kernel, variant)
    }

    unsafe fn resident_blocks(&self, function: Function, threads: u32, shared_bytes: usize) -> Result<u32> {
        let (_current, function) = (self.enter()?, function.code.0.cast());
        if shared_bytes > DEFAULT_SHARED_BYTES - RESERVED_SHARED_BYTES {
            // The limit is always raised to the maximum, since other queues launch the same function.
            let most = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: this driver loaded the function.
            unsafe { call!(cuFuncSetAttribute(function, most, self.limits().shared_bytes as i32)) }?;
        }
        // SAFETY: this driver loaded the function.
        let each = unsafe {
            get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(_, function, threads as i32, shared_bytes))
        }?;
        Ok(each as u32 * self.device.multiprocessors)
    }

    unsafe fn resources(&self, call: &Call) -> Option<Resources> {
        // SAFETY: this driver loaded the call's function.
        unsafe { self.resources_of(call) }.ok()
    }

    unsafe fn launch(&self, stream: Stream, call: &Call) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the context is current, the stream is this driver's, and the call has its kernel's parameters.
        unsafe { calls::launch(stream.0.cast(), call) }
    }

    unsafe fn instantiate_graph(
        &self,
        calls: &[OwnedCall],
        predecessors: &[Vec<usize>],
    ) -> Result<Option<GraphExec>> {
        let _current = self.enter()?;
        // SAFETY: the context is current, and each call has its kernel's parameters.
        Ok(Some(GraphExec(unsafe { calls::graph(calls, predecessors) }?.cast())))
    }

    unsafe fn launch_graph(&self, stream: Stream, graph: GraphExec) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the graph and the stream are this driver's, and the addresses in the graph are valid until it has
        // run.
        unsafe { call!(cuGraphLaunch(graph.0.cast(), stream.0.cast())) }
    }

    unsafe fn destroy_graph(&self, graph: GraphExec) {
        let Ok(_current) = self.enter() else { return };
        // SAFETY: the graph is this driver's, and is not launched again. If it is running, CUDA frees it when it ends.
        unsafe { status!(cuGraphExecDestroy(graph.0.cast())) };
    }

    unsafe fn record_event(&self, stream: Stream, event: Event) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the event and the stream are on this device.
        unsafe { call!(cuEventRecord(event.0.cast(), stream.0.cast())) }
    }

    unsafe fn stream_wait_event(&self, stream: Stream, event: Event) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the event and the stream are on this device.
        unsafe { call!(cuStreamWaitEvent(stream.0.cast(), event.0.cast(), 0)) }
    }

    unsafe fn sync_event(&self, event: Event) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: this driver created the event.
        unsafe { call!(cuEventSynchronize(event.0.cast())) }
    }

    fn sync_device(&self) {
        // SAFETY: the context is current.
        _ = self.enter().map(|_current| unsafe { status!(cuCtxSynchronize()) });
    }

    unsafe fn sync_stream(&self, stream: Stream) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: this driver created the stream.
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
