//! Tasks, which are the intervals that profilers see: a pattern, a copy, a fence or a region.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{is_on, listeners};
use crate::{Access, ExecutionSpace, Place, UseList, is_recording, queue};

/// The class of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is named after its pattern")]
pub enum Kind {
    For,
    Reduce,
    Scan,
    /// A copy or a fill. The task's buffers are the target and, for a copy, the source.
    Copy,
    Fence,
    Region,
}

/// One side of a copy.
#[derive(Clone, Default)]
pub(super) struct Side {
    /// The name of the GPU that holds the memory; empty for the host.
    pub device: String,
    pub label: String,
    pub address: usize,
}

/// The description of a task. It holds no handle to its space, because the space's queue keeps the task until the
/// device's time is known, and the two would keep each other alive.
pub(crate) struct Task {
    pub(super) kind: Kind,
    pub(super) label: String,
    /// The name of the task's space; empty for a region.
    pub(super) space: String,
    /// The index of the space's stream, if the space is a device.
    pub(super) instance: Option<usize>,
    /// The bytes that the task's views span in total. For a copy, those of the smaller side.
    pub(super) bytes: usize,
    pub(super) sides: Vec<Side>,
}

thread_local! {
    /// The innermost running task that queues work. The variable has no destructor, so it works while a thread ends.
    static CURRENT: Cell<*const RunningTask> = const { Cell::new(std::ptr::null()) };
}

/// The number of timed operations on devices whose times have not been read.
pub(super) static UNREAD: AtomicUsize = AtomicUsize::new(0);

struct RunningTask {
    task: Arc<Task>,
    space: Option<ExecutionSpace>,
    /// What each listener returned from `begin`.
    handles: Vec<u64>,
    start: Instant,
}

impl RunningTask {
    fn new(task: Task, space: Option<ExecutionSpace>) -> Rc<Self> {
        let mut open = Self { task: Arc::new(task), space, handles: Vec::new(), start: Instant::now() };
        open.drain_for_tool();
        open.handles = listeners().iter().map(|each| each.begin(&open.task)).collect();
        open.start = Instant::now();
        Rc::new(open)
    }

    /// Waits for the device if a Kokkos tool asks for fences. Such a tool reads the host's clock, so it needs the
    /// device to be idle at both ends of a task.
    fn drain_for_tool(&self) {
        #[cfg(feature = "profile")]
        if super::kokkos::wants_fences()
            && self.task.kind != Kind::Fence
            && let Some(queue) = self.space.as_ref().and_then(queue)
        {
            _ = queue.drain();
        }
    }

    fn close(&self) {
        self.drain_for_tool();
        let (time, all) = (self.start.elapsed(), if is_on() { listeners() } else { &[] });
        for (listener, &handle) in all.iter().zip(&self.handles).rev() {
            listener.end(&self.task, handle);
            listener.time(&self.task, false, self.start, time);
        }
    }
}

/// A guard that ends its task when it is dropped. Scopes must end in the reverse order of their starts.
#[must_use]
pub struct Scope(Option<(Rc<RunningTask>, *const RunningTask)>);

/// Starts a task on this thread. A launch that is only being recorded starts none.
#[inline]
pub fn enter(space: &ExecutionSpace, kind: Kind, label: &str, uses: &dyn UseList) -> Scope {
    Scope(if is_on() { open(space, kind, label, uses) } else { None })
}

#[cold]
fn open(
    space: &ExecutionSpace,
    kind: Kind,
    label: &str,
    uses: &dyn UseList,
) -> Option<(Rc<RunningTask>, *const RunningTask)> {
    if is_recording() {
        return None;
    }
    let (mut sizes, mut sides) = (Vec::new(), Vec::new());
    uses.each(&mut |usage| {
        sizes.push(usage.bytes.len());
        if kind == Kind::Copy {
            let device = usage.buffer.filter(|buffer| buffer.place() == Place::Device);
            let side = Side {
                device: device.map_or("", |buffer| buffer.space().name()).to_owned(),
                label: usage.buffer.map_or("", |buffer| buffer.label()).to_owned(),
                address: usage.bytes.start,
            };
            sides.insert(if usage.access == Access::Read { sides.len() } else { 0 }, side);
        }
    });
    let sizes = sizes.into_iter();
    let bytes =
        if kind == Kind::Copy { sizes.min().unwrap_or(0) } else { sizes.fold(0, usize::saturating_add) };
    let instance = queue(space).map(|queue| queue.number);
    let task = Task { kind, label: label.to_owned(), space: space.name().to_owned(), instance, bytes, sides };
    let open = RunningTask::new(task, Some(space.clone()));
    let outer = CURRENT.replace(Rc::as_ptr(&open));
    Some((open, outer))
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        if let Some((open, outer)) = &self.0 {
            CURRENT.set(*outer);
            open.close();
        }
    }
}

/// The task that this thread is queueing work for, if a listener wants the device's time for it.
#[inline]
pub(crate) fn timed_task() -> Option<Arc<Task>> {
    if !is_on() || !listeners().iter().any(|each| each.takes_device_times()) {
        return None;
    }
    // SAFETY: the pointer is set only while a scope further up this stack keeps the task alive.
    unsafe { CURRENT.get().as_ref() }.map(|open| open.task.clone())
}

/// Notes that a call of [`device_time`] is due.
pub(crate) fn expect_device_time() {
    UNREAD.fetch_add(1, Relaxed);
}

pub(crate) fn device_time(task: &Task, start: Instant, time: Duration) {
    UNREAD.fetch_sub(1, Relaxed);
    if is_on() {
        listeners().iter().for_each(|each| each.time(task, true, start, time));
    }
}

/// A named interval of the program, for profilers. The region ends when this guard is dropped.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::open("serial")?;
/// let step: einkorn::profile::Region = einkorn::profile::region("time step");
/// let count = space.parallel_reduce("count", 0..10, (), Sum, |_, ()| 1_u32)?;
/// drop(step); // A profiler shows "count" within "time step".
/// assert_eq!(count, 10);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("ScopedRegion"))]
#[must_use = "the region ends when this is dropped: bind it to a name such as `_region`"]
pub struct Region {
    /// The `Rc` keeps a region on its thread, since profilers keep a stack of regions for each thread.
    open: Option<Rc<RunningTask>>,
}

/// Starts a region, which profilers show around the launches within it. It does not wait for a GPU.
///
/// Regions nest, and end in the reverse order of their starts.
#[doc(alias("pushRegion", "nvtxRangePush"))]
pub fn region(label: &str) -> Region {
    let task = || {
        let (space, sides) = Default::default();
        Task { kind: Kind::Region, label: label.to_owned(), space, instance: None, bytes: 0, sides }
    };
    // If a profiler cannot start, opening the next space reports why.
    let is_heard = super::start().is_ok() && is_on();
    Region { open: is_heard.then(|| RunningTask::new(task(), None)) }
}

impl Drop for Region {
    fn drop(&mut self) {
        self.open.iter().for_each(|open| open.close());
    }
}

impl std::fmt::Debug for Region {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Region").finish_non_exhaustive()
    }
}
