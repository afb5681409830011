//! The driver of the emulator.
//!
//! Work is done as late as it may be: when something waits for it, or its stream grows long. So a missing
//! dependency between two streams gives a wrong result here every time, and not only now and then.

use std::alloc::Layout;
use std::collections::VecDeque;
use std::ptr::{NonNull, without_provenance_mut};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use einkorn_primitives::bundle;
use einkorn_primitives::emulator::{self, Grid};
use einkorn_primitives::fault::Report;
use einkorn_primitives::kernel::Descriptor;

use super::driver::{Call, Code, Driver, Event, Function, KeptCall, Limits, Stream};
use crate::host::memory;
use crate::{Error, ErrorKind, Result, error, locked};

/// Not a power of two, and more than the emulator keeps resident, to catch code that assumes either.
const RESIDENT_BLOCKS: u32 = 5;

/// The most lanes of a kernel that leaves them to the launch, as if it had no registers for more.
const MOST_OPEN_LANES: u32 = 128;

/// The most of a new allocation that is filled with garbage, so that a huge one stays untouched.
const GARBAGE_BYTES: usize = 1 << 20;

/// The most work that a stream puts off, which bounds the memory that waits to be freed.
const BACKLOG: usize = 32;

pub(crate) struct Emulator {
    name: String,
    warp: u32,
    machine: Mutex<Machine>,
}

struct Machine {
    warp: u32,
    schedule: fastrand::Rng,
    /// For each stream: how much work it has done, and what is left.
    streams: Vec<(usize, VecDeque<Work>)>,
    events: Vec<Point>,
    /// For each event that keeps its time, when it was last reached.
    times: Vec<Option<Instant>>,
    /// Once a launch could not run, nothing does: callers that saw the error have ended their borrows.
    lost: Option<Error>,
}

// SAFETY: the addresses in queued work are valid from any thread, until it is done.
unsafe impl Send for Machine {}

/// A stream, and an amount of its work.
type Point = (usize, usize);

enum Work {
    Launch(KeptCall),
    Set {
        target: *mut u8,
        byte: u8,
        len: usize,
    },
    Copy {
        target: *mut u8,
        source: *const u8,
        len: usize,
    },
    Free(NonNull<u8>, Layout),
    Follow(Point),
    /// Notes the time of this event.
    Stamp(usize),
}

impl Machine {
    fn end(&self, stream: Stream) -> Point {
        let (done, left) = &self.streams[stream.0.addr()];
        (stream.0.addr(), done + left.len())
    }

    fn run_to(&mut self, (stream, amount): Point) -> Result<()> {
        self.lost.clone().map_or(Ok(()), Err)?;
        while self.streams[stream].0 < amount {
            self.streams[stream].0 += 1;
            // SAFETY: whoever queued the work promised that it is valid until it is done.
            unsafe {
                match self.streams[stream].1.pop_front().expect("a point is within its stream") {
                    Work::Launch(kept) => {
                        self.launch(&kept.call).inspect_err(|cause| self.lost = Some(cause.clone()))?
                    }
                    Work::Set { target, byte, len } => target.write_bytes(byte, len),
                    Work::Copy { target, source, len } => target.copy_from(source, len),
                    Work::Free(start, layout) => memory::free(start, layout),
                    Work::Follow(point) => self.run_to(point)?,
                    Work::Stamp(event) => self.times[event] = Some(Instant::now()),
                }
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Driver::launch`].
    unsafe fn launch(&mut self, call: &Call) -> Result<()> {
        let Call { kernel, blocks, threads, shared_bytes, status, sequence, args, captures, .. } = *call;
        let is_uniform =
            bundle::linked().is_some_and(|all| all.images(kernel.key()).any(|image| image.is_uniform));
        let grid = Grid { blocks, threads, shared_bytes, warp: self.warp, status, sequence, is_uniform };
        // SAFETY: the caller vouches for the parameters, and a queue refuses calls from a lane.
        let outcome = unsafe { emulator::run(grid, &mut self.schedule, &|| (kernel.entry)(args, captures)) };
        outcome.map_err(|cause| {
            error(
                ErrorKind::OutOfMemory,
                format_args!("the emulator cannot map stacks for its lanes: {cause}"),
            )
        })
    }
}

impl Emulator {
    pub(crate) fn new(warp: u32, seed: u64) -> Self {
        let schedule = fastrand::Rng::with_seed(seed);
        let (streams, events, times) = Default::default();
        let machine = Machine { warp, schedule, streams, events, times, lost: None };
        Self { name: format!("emulator:{warp}"), warp, machine: Mutex::new(machine) }
    }

    fn machine(&self) -> MutexGuard<'_, Machine> {
        locked(&self.machine)
    }

    fn queue(&self, stream: Stream, work: Work) -> Result<()> {
        let mut machine = self.machine();
        let (number, end) = machine.end(stream);
        machine.run_to((number, end.saturating_sub(BACKLOG)))?;
        machine.streams[number].1.push_back(work);
        Ok(())
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        let streams = self.machine().streams.len();
        // SAFETY: the streams are this driver's. What they have left is the freeing of memory.
        (0..streams).for_each(|number| _ = unsafe { self.wait(Stream(without_provenance_mut(number))) });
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
        // Those of a V100, and of AMD's GPUs.
        Limits { warp: self.warp, shared_bytes: if self.warp == 32 { 95 << 10 } else { 63 << 10 } }
    }

    fn stream(&self) -> Result<Stream> {
        let streams = &mut self.machine().streams;
        streams.push(Default::default());
        Ok(Stream(without_provenance_mut(streams.len() - 1)))
    }

    fn event(&self, is_timed: bool) -> Result<Event> {
        let mut machine = self.machine();
        machine.events.push((0, 0));
        machine.times.push(is_timed.then(Instant::now));
        Ok(Event(without_provenance_mut(machine.events.len() - 1)))
    }

    unsafe fn seconds(&self, from: Event, to: Event) -> Result<f64> {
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

    /// In warps of 64 it stands for an MI250, and all foreign memory for managed memory.
    fn loses_float_additions(&self, _: NonNull<u8>) -> bool {
        self.warp == 64
    }

    unsafe fn allocate(&self, _: Stream, layout: Layout) -> Result<Option<NonNull<u8>>> {
        self.allocate_mapped(layout)
    }

    unsafe fn free(&self, stream: Stream, start: NonNull<u8>, layout: Layout) {
        _ = self.queue(stream, Work::Free(start, layout));
    }

    fn trim(&self) -> Result<()> {
        Ok(())
    }

    fn allocate_mapped(&self, layout: Layout) -> Result<Option<NonNull<u8>>> {
        // SAFETY: the bytes were just allocated.
        let spoil =
            |start: &NonNull<u8>| unsafe { start.write_bytes(0xA5, layout.size().min(GARBAGE_BYTES)) };
        Ok(memory::allocate(layout).inspect(spoil))
    }

    unsafe fn free_mapped(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { memory::free(start, layout) }
    }

    unsafe fn set(&self, stream: Stream, target: *mut u8, byte: u8, len: usize) -> Result<()> {
        self.queue(stream, Work::Set { target, byte, len })
    }

    unsafe fn copy(&self, stream: Stream, target: *mut u8, source: *const u8, len: usize) -> Result<()> {
        self.queue(stream, Work::Copy { target, source, len })
    }

    fn load(&self, kernel: &'static Descriptor) -> Result<Function> {
        Ok(Function { code: Code(std::ptr::from_ref(kernel).cast_mut().cast()), is_long: false })
    }

    unsafe fn resident_blocks(&self, function: Function, threads: u32, _: usize) -> Result<u32> {
        // SAFETY: the caller's promise, and `load` made the function of a descriptor.
        let is_open = unsafe { &*function.code.0.cast::<Descriptor>() }.tuning.block == 0;
        Ok(if is_open && threads > MOST_OPEN_LANES { 0 } else { RESIDENT_BLOCKS })
    }

    unsafe fn launch(&self, stream: Stream, call: &Call) -> Result<()> {
        // SAFETY: the caller's promise.
        self.queue(stream, Work::Launch(unsafe { call.keep() }))
    }

    unsafe fn mark(&self, stream: Stream, event: Event) -> Result<()> {
        let mut machine = self.machine();
        if machine.times[event.0.addr()].is_some() {
            machine.streams[stream.0.addr()].1.push_back(Work::Stamp(event.0.addr()));
        }
        machine.events[event.0.addr()] = machine.end(stream);
        Ok(())
    }

    unsafe fn follow(&self, stream: Stream, event: Event) -> Result<()> {
        let point = self.machine().events[event.0.addr()];
        self.queue(stream, Work::Follow(point))
    }

    unsafe fn reach(&self, event: Event) -> Result<()> {
        let mut machine = self.machine();
        let point = machine.events[event.0.addr()];
        machine.run_to(point)
    }

    unsafe fn has_fault(&self, report: *const Report) -> bool {
        let _no_lane_runs = self.machine();
        // SAFETY: the caller's promise.
        unsafe { Report::has_fault(report) }
    }

    unsafe fn wait(&self, stream: Stream) -> Result<()> {
        let mut machine = self.machine();
        let end = machine.end(stream);
        machine.run_to(end)
    }
}
