//! The driver of the emulator.
//!
//! The emulator runs queued work as late as it may: when something waits for the work, or its stream grows long. So a
//! missing dependency between two streams gives a wrong result every time, and not only now and then.

use std::alloc::Layout;
use std::collections::VecDeque;
use std::ptr::{NonNull, without_provenance_mut};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use einkorn_primitives::bundle;
use einkorn_primitives::emulator::{self, Grid};
use einkorn_primitives::fault::Report;
use einkorn_primitives::kernel::Descriptor;

use super::driver::{Call, Code, Driver, Event, Function, Limits, Memory, OwnedCall, Stream};
use crate::host::memory;
use crate::{Error, Result, locked};

/// The occupancy that the driver reports. It is not a power of two, and is more than the emulator really keeps
/// resident, to catch code that assumes either.
const RESIDENT_BLOCKS: u32 = 5;

/// The most threads per block for a kernel whose block size is chosen at launch, as if registers allowed no more.
const MAX_DYNAMIC_BLOCK_SIZE: u32 = 128;

/// How many bytes of a new allocation are filled with garbage. The limit keeps the pages of a huge allocation unmapped.
const GARBAGE_BYTES: usize = 1 << 20;

/// The most operations that a stream defers. The limit bounds the memory that waits to be freed.
const BACKLOG: usize = 32;

pub(crate) struct Emulator {
    name: String,
    warp: u32,
    machine: Mutex<Machine>,
}

struct Machine {
    schedule: fastrand::Rng,
    /// For each stream: the number of operations that it has run, and those that are left.
    streams: Vec<(usize, VecDeque<Work>)>,
    events: Vec<Point>,
    /// For each timed event, when it last completed.
    times: Vec<Option<Instant>>,
    /// The error of a launch that could not run. After it nothing runs, since callers that saw the error have ended
    /// their borrows.
    lost: Option<Error>,
}

// SAFETY: the addresses in queued work are valid from any thread, until it is done.
unsafe impl Send for Machine {}

/// A point in a stream: the stream's index, and the number of operations before the point.
type Point = (usize, usize);

/// One operation in a stream.
type Work = Box<dyn FnOnce(&mut Machine) -> Result<()>>;

impl Machine {
    fn end(&self, stream: Stream) -> Point {
        let (done, left) = &self.streams[stream.0.addr()];
        (stream.0.addr(), done + left.len())
    }

    fn run_to(&mut self, (stream, amount): Point) -> Result<()> {
        self.lost.clone().map_or(Ok(()), Err)?;
        while self.streams[stream].0 < amount {
            self.streams[stream].0 += 1;
            self.streams[stream].1.pop_front().expect("a point is within its stream")(self)?;
        }
        Ok(())
    }

    /// Runs a kernel to its end, in warps of `warp` threads.
    ///
    /// # Safety
    ///
    /// As for [`Driver::launch`].
    unsafe fn launch(&mut self, warp: u32, OwnedCall { call, .. }: &OwnedCall) -> Result<()> {
        let Call { kernel, blocks, threads, shared_bytes, status, sequence, args, captures, .. } = *call;
        let is_uniform =
            bundle::linked().is_some_and(|all| all.images(kernel.key()).any(|image| image.is_uniform));
        let grid = Grid { blocks, threads, shared_bytes, warp, status, sequence, is_uniform };
        // SAFETY: the call has its kernel's parameters. Runs do not nest, since a queue refuses calls from a kernel.
        unsafe { emulator::run(grid, &mut self.schedule, &|| (kernel.entry)(args, captures)) }
            .map_err(|cause| err!(OutOfMemory, "the emulator cannot map stacks for its threads: {cause}"))
            .inspect_err(|cause| self.lost = Some(cause.clone()))
    }
}

impl Emulator {
    pub(crate) fn new(warp: u32, seed: u64) -> Self {
        let (streams, events, times) = Default::default();
        let machine =
            Machine { schedule: fastrand::Rng::with_seed(seed), streams, events, times, lost: None };
        Self { name: format!("emulator:{warp}"), warp, machine: Mutex::new(machine) }
    }

    fn machine(&self) -> MutexGuard<'_, Machine> {
        locked(&self.machine)
    }

    /// Appends work to a stream, after running what exceeds the [`BACKLOG`].
    fn queue(&self, stream: Stream, work: impl FnOnce(&mut Machine) -> Result<()> + 'static) -> Result<()> {
        let mut machine = self.machine();
        let (number, end) = machine.end(stream);
        machine.run_to((number, end.saturating_sub(BACKLOG)))?;
        machine.streams[number].1.push_back(Box::new(work));
        Ok(())
    }

    /// Like [`queue`](Self::queue), for work that cannot fail.
    fn defer(&self, stream: Stream, work: impl FnOnce() + 'static) -> Result<()> {
        self.queue(stream, |_| {
            work();
            Ok(())
        })
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        // The only work that is left in the streams frees memory.
        let mut machine = self.machine();
        for number in 0..machine.streams.len() {
            let end = machine.end(Stream(without_provenance_mut(number)));
            _ = machine.run_to(end);
        }
    }
}

impl Driver for Emulator {
    fn name(&self) -> &str {
        &self.name
    }

    fn model(&self) -> Option<&str> {
        None
    }

    fn limits(&self) -> Limits {
        // The shared memory of a V100, or else that of AMD's GPUs. Warps of one stand for the least that OpenCL promises.
        Limits {
            warp: self.warp,
            shared_bytes: if self.warp == 32 { 95 << 10 } else { 63 << 10 },
            has_progress: self.warp > 1,
        }
    }

    fn create_stream(&self) -> Result<Stream> {
        let streams = &mut self.machine().streams;
        streams.push(Default::default());
        Ok(Stream(without_provenance_mut(streams.len() - 1)))
    }

    fn create_event(&self, is_timed: bool) -> Result<Event> {
        let mut machine = self.machine();
        machine.events.push((0, 0));
        machine.times.push(is_timed.then(Instant::now));
        Ok(Event(without_provenance_mut(machine.events.len() - 1)))
    }

    unsafe fn elapsed_seconds(&self, from: Event, to: Event) -> Result<f64> {
        let [from, to] = [from, to].map(|event| self.machine().times[event.0.addr()].expect("it is timed"));
        Ok((to - from).as_secs_f64())
    }

    fn has_raw_streams(&self) -> bool {
        false
    }

    fn within(&self, work: &mut dyn FnMut()) -> Result<()> {
        work();
        Ok(())
    }

    /// With warps of 64 the emulator behaves like an MI250, and treats all foreign memory as managed memory.
    fn loses_float_additions(&self, _: NonNull<u8>) -> bool {
        self.warp == 64
    }

    unsafe fn allocate(&self, _: Stream, _: Memory, layout: Layout) -> Result<Option<NonNull<u8>>> {
        let garbage = layout.size().min(GARBAGE_BYTES);
        // SAFETY: the bytes lie within the new allocation.
        Ok(memory::allocate(layout).inspect(|start| unsafe { start.write_bytes(0xA5, garbage) }))
    }

    unsafe fn free(&self, stream: Stream, kind: Memory, start: NonNull<u8>, layout: Layout) {
        // SAFETY: `allocate` gave the memory this layout. Only earlier work of the stream may use it, and none if
        // pinned.
        let free = move || unsafe { memory::free(start, layout) };
        if kind == Memory::Pinned { free() } else { _ = self.defer(stream, free) }
    }

    fn trim(&self) -> Result<()> {
        Ok(())
    }

    unsafe fn memset(&self, stream: Stream, target: *mut u8, byte: u8, len: usize) -> Result<()> {
        // SAFETY: `target` is valid for `len` bytes until the work is done.
        self.defer(stream, move || unsafe { target.write_bytes(byte, len) })
    }

    unsafe fn memcpy(&self, stream: Stream, target: *mut u8, source: *const u8, len: usize) -> Result<()> {
        // SAFETY: both addresses are valid for `len` bytes until the work is done.
        self.defer(stream, move || unsafe { target.copy_from(source, len) })
    }

    fn load(&self, kernel: &'static Descriptor) -> Result<Function> {
        Ok(Function {
            code: Code(std::ptr::from_ref(kernel).cast_mut().cast()),
            is_long: false,
            busy_threads: 0,
            has_fast_copy: false,
            overlaps: false,
            can_fault: true,
        })
    }

    unsafe fn resident_blocks(&self, function: Function, threads: u32, _: usize) -> Result<u32> {
        // SAFETY: the function came from `load`, which stores the address of a static descriptor in it.
        let is_open = unsafe { &*function.code.0.cast::<Descriptor>() }.tuning.block == 0;
        Ok(if is_open && threads > MAX_DYNAMIC_BLOCK_SIZE { 0 } else { RESIDENT_BLOCKS })
    }

    unsafe fn launch(&self, stream: Stream, call: &Call) -> Result<()> {
        // SAFETY: the call has its kernel's parameters.
        let (owned, warp) = (unsafe { call.copy_parameters() }, self.warp);
        // SAFETY: the closure owns a copy of the parameters, and the addresses in them are valid until the work is
        // done.
        self.queue(stream, move |machine| unsafe { machine.launch(warp, &owned) })
    }

    unsafe fn record_event(&self, stream: Stream, event: Event) -> Result<()> {
        let mut machine = self.machine();
        if machine.times[event.0.addr()].is_some() {
            machine.streams[stream.0.addr()].1.push_back(Box::new(move |machine| {
                machine.times[event.0.addr()] = Some(Instant::now());
                Ok(())
            }));
        }
        machine.events[event.0.addr()] = machine.end(stream);
        Ok(())
    }

    unsafe fn stream_wait_event(&self, stream: Stream, event: Event) -> Result<()> {
        let point = self.machine().events[event.0.addr()];
        self.queue(stream, move |machine| machine.run_to(point))
    }

    unsafe fn sync_event(&self, event: Event) -> Result<()> {
        let mut machine = self.machine();
        let point = machine.events[event.0.addr()];
        machine.run_to(point)
    }

    unsafe fn has_fault(&self, report: *const Report) -> bool {
        let _no_kernel_runs = self.machine();
        // SAFETY: the report's address is valid, and the lock keeps kernels from writing it.
        unsafe { Report::has_fault(report) }
    }

    unsafe fn sync_stream(&self, stream: Stream) -> Result<()> {
        let mut machine = self.machine();
        let end = machine.end(stream);
        machine.run_to(end)
    }
}
