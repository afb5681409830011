//! The driver of AMD GPUs: streams and memory of the HIP runtime, which other HIP code in the process shares.

mod api;
mod modules;
mod probe;
mod sys;
#[cfg(all(test, feature = "hip-headers"))]
mod tests;

use std::alloc::Layout;
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;

use einkorn_primitives::kernel::Descriptor;

use super::cache::{Cache, block_size};
use super::driver::{Call, Driver, Event, Function, Limits, Memory, Stream};
use super::vendor::{self, FunctionCache, RESERVED_SHARED_BYTES, call, get};
use crate::{Result, locked};
use api::{check, status};
use modules::Module;
use probe::Device;
use sys::PointerAttributes;

/// The most threads of a launch. The hardware's dispatch packet counts threads, not blocks, in 32 bits.
const MAX_THREADS: u64 = u32::MAX as u64;

/// The flags for pinned memory. The GPU does not cache it, whatever `HIP_HOST_COHERENT` says, so the host sees the
/// stores of a running kernel.
const MAPPED: u32 = sys::hipHostMallocMapped | sys::hipHostMallocCoherent;

pub(crate) struct Hip {
    name: String,
    device: Device,
    cache: Mutex<Cache>,
    streams: Mutex<Vec<sys::Handle>>,
    events: Mutex<Vec<sys::Handle>>,
    modules: Mutex<Vec<Module>>,
    functions: FunctionCache,
}

// SAFETY: the handles belong to a device, not to a thread, and the HIP runtime is thread-safe.
unsafe impl Send for Hip {}
// SAFETY: the vendor's library is thread-safe, and the mutable fields are behind locks.
unsafe impl Sync for Hip {}

impl PointerAttributes {
    fn is_coarse_grained_on(&self, device: i32) -> bool {
        self.device == device
            && self.hostPointer.is_null()
            && self.isManaged == 0
            && self.allocationFlags == 0
    }
}

impl Hip {
    /// Whether this machine seems to have a GPU, even one that cannot be used.
    pub(crate) fn is_present() -> bool {
        probe::has_gpu()
    }

    /// The number of GPUs, or zero if the driver fails. [`open`](Self::open) then says why.
    pub(crate) fn count() -> usize {
        probe::count().unwrap_or(0)
    }

    pub(crate) fn open(id: usize) -> Result<Self> {
        let (device, bundle) = (Device::open(id)?, vendor::bundle()?);
        if bundle.sample().next().is_some() {
            device.choose(bundle.sample())?;
        }
        Ok(Self::on(device))
    }

    fn on(device: Device) -> Self {
        // Other libraries cannot reclaim what the cache holds.
        let (name, cache) = (format!("hip:{}", device.id), Mutex::new(Cache::new(device.memory_bytes / 4)));
        let (streams, events, modules, functions) = Default::default();
        Self { name, device, cache, streams, events, modules, functions }
    }

    /// Makes the device current on this thread. Dropping the guard restores the device that other code had set.
    #[inline]
    fn enter(&self) -> Result<impl Drop + use<>> {
        // SAFETY: the call writes to a local.
        let previous = Some(unsafe { get!(hipGetDevice(_)) }?).filter(|&current| current != self.device.id);
        if previous.is_some() {
            // SAFETY: the call takes no address.
            unsafe { call!(hipSetDevice(self.device.id)) }?;
        }
        // SAFETY: the call takes no address.
        Ok(scopeguard::guard(previous, |id| _ = id.map(|id| unsafe { status!(hipSetDevice(id)) })))
    }

    /// Allocates from HIP itself, not from the cache. Returns `None` if there is not enough memory.
    fn allocate_new(&self, kind: Memory, size: usize) -> Result<Option<NonNull<u8>>> {
        let (_current, mut start) = (self.enter()?, null_mut());
        let status = match kind {
            // SAFETY: the call writes to a local. The device uses the host's address.
            Memory::Pinned => unsafe { status!(hipHostMalloc(&raw mut start, size, MAPPED)) },
            // SAFETY: the call writes to a local. The memory is coarse-grained, as the kernels' atomics assume.
            _ => unsafe { status!(hipMalloc(&raw mut start, size)) },
        };
        if status == sys::hipErrorOutOfMemory {
            // SAFETY: the call takes no address. It clears the thread's last error, which other code would take for its
            // own.
            unsafe { status!(hipGetLastError()) };
            return Ok(None);
        }
        check("an allocation", status).map(|()| NonNull::new(start.cast()))
    }

    /// Gives blocks of memory back to HIP, which first waits for all work on the device.
    fn release(&self, kind: Memory, blocks: Vec<NonNull<u8>>) -> Result<()> {
        if blocks.is_empty() {
            return Ok(());
        }
        let _current = self.enter()?;
        blocks.into_iter().try_for_each(|start| match kind {
            // SAFETY: the block came from `hipHostMalloc`, and no work uses it.
            Memory::Pinned => unsafe { call!(hipHostFree(start.as_ptr().cast())) },
            // SAFETY: the block came from `hipMalloc`, and no later work uses it.
            _ => unsafe { call!(hipFree(start.as_ptr().cast())) },
        })
    }
}

/// This driver builds no graphs. HIP documents no graph node for a module's function, and whether a graph may be
/// destroyed while it runs depends on the release.
impl Driver for Hip {
    fn name(&self) -> &str {
        &self.name
    }

    fn model(&self) -> Option<&str> {
        Some(&self.device.model)
    }

    fn limits(&self) -> Limits {
        Limits {
            warp: self.device.warp(),
            shared_bytes: self.device.shared_bytes - RESERVED_SHARED_BYTES,
            has_progress: true,
        }
    }

    fn create_stream(&self) -> Result<Stream> {
        let _current = self.enter()?;
        // SAFETY: the call writes to a local.
        let stream = unsafe { get!(hipStreamCreateWithFlags(_, sys::hipStreamNonBlocking)) }?;
        locked(&self.streams).push(stream);
        Ok(Stream(stream.cast()))
    }

    fn create_event(&self, is_timed: bool) -> Result<Event> {
        let _current = self.enter()?;
        let flags = if is_timed { sys::hipEventDefault } else { sys::hipEventDisableTiming };
        // SAFETY: the call writes to a local.
        let event = unsafe { get!(hipEventCreateWithFlags(_, flags)) }?;
        locked(&self.events).push(event);
        Ok(Event(event.cast()))
    }

    unsafe fn elapsed_seconds(&self, from: Event, to: Event) -> Result<f64> {
        let _current = self.enter()?;
        // SAFETY: both events are this driver's, are timed, and have completed.
        Ok(1e-3 * f64::from(unsafe { get!(hipEventElapsedTime(_, from.0.cast(), to.0.cast())) }?))
    }

    fn within(&self, work: &mut dyn FnMut()) -> Result<()> {
        self.enter().map(|_current| work())
    }

    /// Before the MI300, the instructions for atomic float addition work only on the GPU's own coarse-grained memory.
    fn loses_float_additions(&self, start: NonNull<u8>) -> bool {
        let is_coarse = |_current| {
            // SAFETY: zero is valid for every field, and the struct has the layout that HIP writes.
            let (outcome, attributes) = unsafe {
                let mut attributes: PointerAttributes = std::mem::zeroed();
                let address = start.as_ptr().cast_const().cast();
                (call!(hipPointerGetAttributes(&raw mut attributes, address)), attributes)
            };
            outcome.is_ok() && attributes.is_coarse_grained_on(self.device.id)
        };
        !["gfx94", "gfx95"].iter().any(|family| self.device.processor.starts_with(family))
            && !self.enter().is_ok_and(is_coarse)
    }

    unsafe fn allocate(&self, stream: Stream, kind: Memory, layout: Layout) -> Result<Option<NonNull<u8>>> {
        if !vendor::may_allocate("HIP", kind, layout, self.device.memory_bytes)? {
            return Ok(None);
        } else if kind != Memory::Pooled {
            return self.allocate_new(kind, layout.size());
        }
        let size = block_size(layout.size());
        if let Some(start) = locked(&self.cache).take(stream, size) {
            return Ok(Some(start));
        }
        match self.allocate_new(kind, size)? {
            None => self.trim().and_then(|()| self.allocate_new(kind, size)),
            start => Ok(start),
        }
    }

    unsafe fn free(&self, stream: Stream, kind: Memory, start: NonNull<u8>, layout: Layout) {
        let blocks = match kind {
            Memory::Pooled => locked(&self.cache).put(stream, block_size(layout.size()), start),
            _ => vec![start],
        };
        // A failure means that the device is lost or the process is ending. Either frees the memory.
        _ = self.release(kind, blocks);
    }

    fn trim(&self) -> Result<()> {
        let blocks = locked(&self.cache).drain();
        self.release(Memory::Pooled, blocks)
    }

    unsafe fn memset(&self, stream: Stream, target: *mut u8, byte: u8, len: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the stream is this driver's, and `target` is valid for `len` bytes until the work is done.
        unsafe { call!(hipMemsetAsync(target.cast(), byte.into(), len, stream.0.cast())) }
    }

    unsafe fn memcpy(&self, stream: Stream, target: *mut u8, source: *const u8, len: usize) -> Result<()> {
        let (_current, by_address) = (self.enter()?, sys::hipMemcpyDefault);
        // SAFETY: the stream is this driver's, and both addresses are valid for `len` bytes until the work is done.
        // With unified addressing, the addresses determine the direction.
        unsafe { call!(hipMemcpyAsync(target.cast(), source.cast(), len, by_address, stream.0.cast())) }
    }

    fn load(&self, kernel: &'static Descriptor) -> Result<Function> {
        self.functions
            .get(kernel, || self.load_image(self.device.choose(vendor::bundle()?.images(kernel.key()))?))
    }

    unsafe fn resident_blocks(&self, function: Function, threads: u32, shared_bytes: usize) -> Result<u32> {
        let (_current, function, threads) = (self.enter()?, function.code.0.cast(), threads as i32);
        // A block may not exceed the size that the kernel was compiled for, and the occupancy query ignores that size.
        let most = sys::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
        // SAFETY: this driver loaded the function.
        if threads > unsafe { get!(hipFuncGetAttribute(_, most, function)) }? {
            return Ok(0);
        }
        // SAFETY: this driver loaded the function.
        let each = unsafe {
            get!(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(_, function, threads, shared_bytes))
        }?;
        Ok(each as u32 * self.device.multiprocessors)
    }

    unsafe fn launch(&self, stream: Stream, call: &Call) -> Result<()> {
        let (blocks, threads, shared) = (call.blocks, call.threads, call.shared_bytes as u32);
        if u64::from(blocks) * u64::from(threads) > MAX_THREADS {
            return Err(err!(
                TooLarge,
                "it has {blocks} blocks of {threads} threads, and HIP takes {MAX_THREADS} threads in all"
            ));
        }
        let (_current, mut addresses) = (self.enter()?, vendor::addresses(call));
        let (code, stream, all) = (call.function.code.0.cast(), stream.0.cast(), addresses.as_mut_ptr());
        // SAFETY: the stream and the function are this driver's, and `all` points to the kernel's parameters. HIP
        // copies those that the code object's metadata lists.
        unsafe {
            call!(hipModuleLaunchKernel(code, blocks, 1, 1, threads, 1, 1, shared, stream, all, null_mut()))
        }
    }

    unsafe fn record_event(&self, stream: Stream, event: Event) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the event and the stream are on this device.
        unsafe { call!(hipEventRecord(event.0.cast(), stream.0.cast())) }
    }

    unsafe fn stream_wait_event(&self, stream: Stream, event: Event) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the event and the stream are on this device.
        unsafe { call!(hipStreamWaitEvent(stream.0.cast(), event.0.cast(), 0)) }
    }

    unsafe fn sync_event(&self, event: Event) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: this driver created the event.
        unsafe { call!(hipEventSynchronize(event.0.cast())) }
    }

    fn sync_device(&self) {
        // SAFETY: the call takes no address.
        _ = self.enter().map(|_current| unsafe { status!(hipDeviceSynchronize()) });
    }

    unsafe fn sync_stream(&self, stream: Stream) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: this driver created the stream.
        unsafe { call!(hipStreamSynchronize(stream.0.cast())) }
    }
}

impl Drop for Hip {
    fn drop(&mut self) {
        let Ok(_current) = self.enter() else { return };
        // SAFETY: nothing uses the handles after this. Failures are ignored as in `free`.
        unsafe {
            locked(&self.streams).iter().for_each(|&stream| _ = status!(hipStreamSynchronize(stream)));
            _ = self.trim();
            locked(&self.events).iter().for_each(|&event| _ = status!(hipEventDestroy(event)));
            locked(&self.streams).iter().for_each(|&stream| _ = status!(hipStreamDestroy(stream)));
            locked(&self.modules).iter().for_each(|module| _ = status!(hipModuleUnload(module.handle)));
        }
    }
}
