//! The driver of OpenCL devices. A stream is a command queue that runs in order.

mod api;
mod binaries;
mod build;
mod context;
mod fill;
mod probe;
mod programs;
mod queues;

use std::alloc::Layout;
use std::ptr::{NonNull, null_mut, without_provenance_mut};
use std::sync::{Arc, Mutex};

use einkorn_primitives::bundle::{Field, Image};
use einkorn_primitives::kernel::{Descriptor, MAX_BLOCK};
use einkorn_primitives::opencl::TARGET;
use opencl_sys::CL_PROFILING_COMMAND_END;

use super::cache::{Cache, block_size};
use super::driver::{Call, Driver, Event, Function, Limits, Memory, Stream, Variant};
use super::vendor::{self, RESERVED_SHARED_BYTES, call};
use crate::launcher::{own_gpu, switch};
use crate::{Result, locked, profile};
use api::info;
use context::Context;
pub use probe::{OpenClDevice, opencl_devices};
use programs::{Program, shared_bytes};
use queues::{Marker, Queues};

/// OpenCL does not tell the occupancy of a kernel. A compute unit of a GPU holds about this many threads.
const UNIT_THREADS: u32 = 1024;

pub(crate) struct OpenCl {
    name: String,
    context: &'static Context,
    /// As the device says, unless the user knows better.
    has_progress: bool,
    cache: Mutex<Cache>,
    queues: Queues,
    /// The latest marker of each [`Event`].
    events: Mutex<Vec<Option<Arc<Marker>>>>,
}

// SAFETY: the cache has addresses of the device, which work from any thread.
unsafe impl Send for OpenCl {}
// SAFETY: as above, and it is behind a lock.
unsafe impl Sync for OpenCl {}

fn gpus() -> usize {
    opencl_devices().map_or(0, |all| all.iter().filter(|device| !device.is_cpu).count())
}

fn choose(images: impl Iterator<Item = Image<'static>>) -> Result<Image<'static>> {
    vendor::at_least_one(images)?.find(|image| image.target == TARGET).ok_or_else(|| {
        err!(
            NoDeviceCode,
            "this program has no code for OpenCL; build it with `cargo einkorn build --gpu {TARGET}`"
        )
    })
}

impl OpenCl {
    /// Whether the program has code for OpenCL, and the machine a device other than its CPU.
    pub(crate) fn is_present() -> bool {
        vendor::bundle().is_ok_and(|bundle| choose(bundle.sample()).is_ok()) && gpus() > 0
    }

    /// Without a number, it opens this rank's GPU, or else the first CPU.
    pub(crate) fn open(id: Option<usize>) -> Result<Self> {
        let bundle = vendor::bundle()?;
        if bundle.sample().next().is_some() {
            choose(bundle.sample())?;
        }
        let (all, id) = (opencl_devices()?, id.unwrap_or_else(|| own_gpu(gpus())));
        let device = all.get(id).ok_or_else(|| match all.len() {
            0 => err!(
                NoDevice,
                "OpenCL sees no device; install its driver and check `clinfo`, or use the back end `threads`"
            ),
            count => err!(NoDevice, "there is no device {id}; OpenCL sees opencl:0 to opencl:{}", count - 1),
        })?;
        if let Some(obstacle) = device.obstacle() {
            return Err(err!(
                Unsupported,
                "{} lacks {obstacle}; use another device, or the back end `threads`",
                device.model
            ));
        }
        let (cache, (queues, events)) = (Mutex::new(Cache::new(device.memory_bytes / 4)), Default::default());
        let has_progress = switch("EINKORN_OPENCL_PROGRESS")?.unwrap_or(device.has_progress);
        Ok(Self {
            name: format!("opencl:{id}"),
            context: Context::of(device)?,
            has_progress,
            cache,
            queues,
            events,
        })
    }

    /// Waits for all streams, and frees blocks of memory.
    fn release(&self, blocks: Vec<NonNull<u8>>) -> Result<()> {
        if !blocks.is_empty() {
            self.queues.finish()?;
        }
        // SAFETY: after the wait, no work uses the blocks.
        blocks.into_iter().for_each(|start| unsafe { self.context.free(start) });
        Ok(())
    }

    /// Calls `work` with the latest marker of an event, if it has been recorded.
    fn with_marker<T: Default>(&self, event: Event, work: impl FnOnce(&Marker) -> Result<T>) -> Result<T> {
        let marker = locked(&self.events)[event.0.addr()].clone();
        marker.map_or_else(|| Ok(T::default()), |marker| work(&marker))
    }
}

impl Driver for OpenCl {
    fn name(&self) -> &str {
        &self.name
    }

    fn model(&self) -> Option<&str> {
        Some(&self.context.device.model)
    }

    fn identity(&self) -> String {
        format!("{:p}", self.context.handle)
    }

    fn limits(&self) -> Limits {
        let (all, has_progress) = (self.context.device.shared_bytes, self.has_progress);
        Limits {
            warp: 1,
            shared_bytes: all.saturating_sub(shared_bytes(MAX_BLOCK, RESERVED_SHARED_BYTES)),
            has_progress,
        }
    }

    fn create_stream(&self) -> Result<Stream> {
        let queue = self.context.create_queue(profile::is_on())?;
        // SAFETY: the queue is new.
        unsafe { self.queues.adopt(queue) };
        Ok(Stream(queue.cast()))
    }

    fn create_event(&self, _: bool) -> Result<Event> {
        let mut events = locked(&self.events);
        events.push(None);
        Ok(Event(without_provenance_mut(events.len() - 1)))
    }

    unsafe fn elapsed_seconds(&self, from: Event, to: Event) -> Result<f64> {
        // SAFETY: the marker is valid.
        let end = |marker: &Marker| unsafe {
            info!(clGetEventProfilingInfo(*marker.event(), CL_PROFILING_COMMAND_END))
        };
        let [from, to] =
            [from, to].map(|event| self.with_marker(event, end).map(|bytes| api::number(&bytes)));
        Ok(1e-9 * to?.saturating_sub(from?) as f64)
    }

    fn within(&self, work: &mut dyn FnMut()) -> Result<()> {
        work();
        Ok(())
    }

    /// A kernel may use shared virtual memory only if it is told of the allocation, so no memory of other libraries will do.
    fn may_own(&self, start: NonNull<u8>) -> bool {
        self.context.owns(start.addr().get())
    }

    unsafe fn allocate(&self, stream: Stream, kind: Memory, layout: Layout) -> Result<Option<NonNull<u8>>> {
        if !vendor::may_allocate("OpenCL", kind, layout, self.context.device.memory_bytes)? {
            return Ok(None);
        } else if kind != Memory::Pooled {
            return Ok(self.context.allocate(kind == Memory::Pinned, layout.size()));
        }
        let size = block_size(layout.size());
        let cached = locked(&self.cache).take(stream, size);
        Ok(cached.or_else(|| self.context.allocate(false, size)))
    }

    unsafe fn free(&self, stream: Stream, kind: Memory, start: NonNull<u8>, layout: Layout) {
        let blocks = match kind {
            // SAFETY: no work uses pinned memory when it is freed.
            Memory::Pinned => return unsafe { self.context.free(start) },
            Memory::Pooled => locked(&self.cache).put(stream, block_size(layout.size()), start),
            Memory::Exportable => vec![start],
        };
        // A failure means that the device is lost.
        _ = self.release(blocks);
    }

    fn trim(&self) -> Result<()> {
        let blocks = locked(&self.cache).drain();
        self.release(blocks)
    }

    unsafe fn memset(&self, stream: Stream, target: *mut u8, byte: u8, len: usize) -> Result<()> {
        // SAFETY: the stream is this driver's, and `target` is valid for `len` bytes until the work is done.
        unsafe { self.context.fill(stream.0.cast(), target, byte, len) }?;
        self.queues.submit(stream.0.cast())
    }

    unsafe fn memcpy(&self, stream: Stream, target: *mut u8, source: *const u8, len: usize) -> Result<()> {
        // SAFETY: the stream is this driver's, and both addresses are valid for `len` bytes until the work is done.
        unsafe { self.context.copy(stream.0.cast(), target, source, len) }?;
        self.queues.submit(stream.0.cast())
    }

    fn load(&self, kernel: &'static Descriptor) -> Result<Function> {
        let image = choose(vendor::bundle()?.images(kernel.key()))?;
        self.context.load(&image, image.code)
    }

    fn fast_fields(&self, kernel: &'static Descriptor, threads: u32) -> &'static [Field] {
        let image = vendor::bundle().and_then(|bundle| choose(bundle.images(kernel.key())));
        image.ok().and_then(|image| image.fast_copy(threads)).map_or(&[], |copy| copy.fields)
    }

    /// No copy is specialised, since the driver takes many times as long to compile one as NVIDIA's does.
    fn load_fast_copy(&self, kernel: &'static Descriptor, variant: Variant) -> Result<Option<Function>> {
        let image = choose(vendor::bundle()?.images(kernel.key()))?;
        let copy = image.fast_copy(variant.threads).filter(|_| variant.constants.is_none());
        copy.map(|copy| self.context.load(&image, copy.code)).transpose()
    }

    unsafe fn resident_blocks(&self, function: Function, threads: u32, bytes: usize) -> Result<u32> {
        // SAFETY: this driver loaded the function.
        let (device, fits) = (self.context.device, threads <= unsafe { Program::of(function) }.max_threads);
        let each = (UNIT_THREADS / threads).min((device.shared_bytes / shared_bytes(threads, bytes)) as u32);
        Ok(if fits { each * device.compute_units } else { 0 })
    }

    unsafe fn launch(&self, stream: Stream, call: &Call) -> Result<()> {
        // SAFETY: this driver loaded the function.
        let (takes_locks, blocks) = (unsafe { Program::of(call.function) }.takes_locks, call.blocks as usize);
        // Without progress, a block could wait for ever for a lock that another holds. Blocks that do not overlap cannot.
        let together = if takes_locks && !self.has_progress { 1 } else { blocks.max(1) };
        (0..blocks).step_by(together).try_for_each(|first| {
            // SAFETY: the stream and the function are this driver's, and the call points to its parameters.
            unsafe { self.context.launch(stream.0.cast(), call, first..first + together) }?;
            self.queues.submit(stream.0.cast())
        })
    }

    unsafe fn record_event(&self, stream: Stream, event: Event) -> Result<()> {
        // SAFETY: the stream is this driver's.
        let marker = unsafe { Marker::behind(stream.0.cast()) }?;
        locked(&self.events)[event.0.addr()] = Some(Arc::new(marker));
        self.queues.submit(stream.0.cast())
    }

    unsafe fn stream_wait_event(&self, stream: Stream, event: Event) -> Result<()> {
        // SAFETY: the stream and the marker are of one context.
        self.with_marker(event, |marker| unsafe {
            call!(clEnqueueBarrierWithWaitList(stream.0.cast(), 1, marker.event(), null_mut()))
        })
    }

    unsafe fn sync_event(&self, event: Event) -> Result<()> {
        self.with_marker(event, Marker::wait)
    }

    unsafe fn sync_stream(&self, stream: Stream) -> Result<()> {
        // SAFETY: this driver created the stream.
        unsafe { call!(clFinish(stream.0.cast())) }
    }
}

impl Drop for OpenCl {
    fn drop(&mut self) {
        _ = self.trim();
    }
}
