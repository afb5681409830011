//! The queue of one space: a stream, and the steps by which an operation enters it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use einkorn_primitives::fault::sequence_number;
use einkorn_primitives::status::Status;

use super::dependencies::{Entry, Launches};
use super::driver::{Driver, Function, Memory, Stream};
use super::fast_copies::FastCopies;
use super::growable::GrowableBuffer;
use super::output;
use super::state::{Device, DeviceState, refuse_in_kernel};
use crate::usage::{poison, try_each};
use crate::{Result, UseList, locked};

/// How long a fence that finds another thread's panic waits for that thread to collect the error or to end. The wait is
/// needed because `thread::scope` returns a moment before its threads have ended.
const GRACE: Duration = Duration::from_millis(200);

/// When a fault domain's log reaches this many entries, the host waits for its stream, which empties the log. That
/// bounds the log's memory, and idles the device for a few microseconds in tens of milliseconds.
const MAX_LOGGED: usize = 1 << 14;

/// One stream on a GPU, or on the emulator.
pub struct Queue {
    pub(crate) device: Arc<Device>,
    /// The index of the queue's stream on the device.
    pub(crate) number: usize,
    pub(super) stream: Stream,
    state: Mutex<QueueState>,
}

/// The state that a host thread locks while it queues work or waits. It is locked before the device's state.
pub(super) struct QueueState {
    /// The loaded kernels, by key. The key is held as a number, which compares faster than its bytes.
    pub functions: BTreeMap<u128, Function>,
    /// The results of occupancy queries, by function, threads per block, and bytes of shared memory.
    pub resident_blocks: BTreeMap<(Function, u32, usize), u32>,
    pub fast_copies: FastCopies,
    /// Temporary device memory, for one launch at a time.
    pub workspace: GrowableBuffer,
    /// Pinned memory in which a launch leaves its result for the host.
    pub mailbox: GrowableBuffer,
}

/// How an operation relates to faults.
#[derive(Clone, Copy)]
pub(super) enum Operation<'a> {
    /// A kernel, which may fault, and is skipped after a fault in its domain.
    Kernel,
    /// A replay of the kernels with these labels, which faults and is skipped as a kernel is. The flag is set once the
    /// replay's prologue, which counts the replay on the device, has been queued.
    Replay(&'a Arc<[String]>, &'a Cell<bool>),
    /// A copy, a fill or another library's call. It runs even after a fault, and its output is invalid only if its
    /// input is.
    Copy,
}

impl Queue {
    /// Opens a queue with a stream of its own on `device`.
    pub(crate) fn new(device: Arc<Device>) -> Result<Self> {
        let fast_copies = FastCopies::from_env()?;
        let number = device.open_stream(&mut *device.state()?)?;
        let stream = device.state()?.streams[number].handle;
        let [workspace, mailbox] =
            [Memory::Pooled, Memory::Pinned].map(|kind| GrowableBuffer::new(stream, kind));
        let (functions, resident_blocks) = Default::default();
        let state = Mutex::new(QueueState { functions, resident_blocks, fast_copies, workspace, mailbox });
        Ok(Self { device, number, stream, state })
    }

    #[inline]
    pub(crate) fn driver(&self) -> &dyn Driver {
        &*self.device.driver
    }

    pub(crate) fn name(&self) -> &str {
        self.driver().name()
    }

    /// Whether the two queues are on the same device, and so can use each other's memory.
    pub fn shares_device(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.device, &other.device)
    }

    #[inline]
    pub(super) fn lock(&self) -> Result<MutexGuard<'_, QueueState>> {
        refuse_in_kernel()?;
        Ok(locked(&self.state))
    }

    /// Checks that no buffer is poisoned, and makes the calling thread's later work wait for the buffers and inherit
    /// their faults. Returns the launches in which a fault would invalidate the inputs.
    pub(super) fn await_inputs(
        &self,
        _: &mut QueueState,
        state: &mut DeviceState,
        uses: &dyn UseList,
    ) -> Result<Vec<Launches>> {
        let domain = self.device.domain(state, self.number)?;
        try_each(uses, |usage| usage.check())?;
        self.device.wait_for_conflicts(state, self.number, uses)?;
        self.device.inherit_faults(state, domain, uses)
    }

    /// Queues one operation on `uses` after all that it depends on, and tells the tracker. `enqueue` makes the driver's
    /// call, and gets the status and the sequence number to pass to its kernels.
    ///
    /// If the calling thread has a fault that it has not yet been told of, a kernel is skipped, and its outputs are
    /// poisoned.
    #[inline]
    pub(super) fn submit(
        &self,
        lock: &mut QueueState,
        label: &str,
        uses: &dyn UseList,
        operation: Operation<'_>,
        enqueue: impl FnOnce(*mut Status, u32) -> Result<()>,
    ) -> Result<()> {
        let mut guard = self.device.state()?;
        let (state, is_copy) = (&mut *guard, matches!(operation, Operation::Copy));
        let number = self.device.domain(state, self.number)?;
        if let Some(failure) = state.streams[self.number].own_failure().filter(|_| !is_copy) {
            try_each(uses, |usage| usage.check())?;
            poison(uses, &state.streams[self.number].failures[failure].cause);
            return Ok(());
        }
        // A kernel runs after all launches of its own domain, so it has no dependency to look up unless there are other
        // domains.
        let inherited = match is_copy || state.domains.len() > 1 {
            true => self.await_inputs(lock, state, uses)?,
            false => try_each(uses, |usage| usage.check()).map(|()| Vec::new())?,
        };

        let (log, timers) = (&mut state.tracker.logs[number], &mut state.streams[self.number].timers);
        let entry = match operation {
            Operation::Kernel => Some(log.kernel(label)),
            Operation::Replay(labels, _) => Some(Entry::Replay(labels.clone(), log.replays.wrapping_add(1))),
            Operation::Copy => None,
        };
        let begun = timers.begin(self.driver(), self.stream);
        let outcome = enqueue(state.domains[number].status(), sequence_number(log.latest() + 1));
        timers.end(self.driver(), self.stream, begun);
        let own = entry.map(|entry| {
            let is_counted = matches!(operation, Operation::Replay(_, has_begun) if has_begun.get());
            log.replays = log.replays.wrapping_add(is_counted.into());
            Launches { domain: number, until: log.push(entry), replays: log.replays }
        });

        // A kernel's output depends on its own domain, which has inherited from the others. A copy passes its input's
        // on.
        let sources = own.as_ref().map_or(&inherited[..], std::slice::from_ref);
        uses.each(&mut |usage| usage.clear_poison());
        sources.iter().for_each(|source| state.tracker.logs[source.domain].note_writes(uses, source.until));
        let mut recorded = self.device.record_accesses(state, self.number, uses, sources);

        // A full log is emptied by a wait for its stream. The wait for this queue's own comes last, without the lock.
        let full = sources.iter().find(|source| state.tracker.logs[source.domain].len() >= MAX_LOGGED);
        let full = full.map(|source| state.domains[source.domain].stream);
        if let Some(other) = full.filter(|&stream| stream != self.number) {
            recorded = recorded.and(self.device.sync_and_retire(state, other));
        }
        drop(guard);
        let outcome = outcome.map_err(|cause| cause.context(format_args!("cannot launch kernel {label:?}")));
        outcome.inspect_err(|cause| poison(uses, cause))?;
        if full == Some(self.number) { self.synchronize(lock) } else { recorded }
    }

    /// Waits for all queued work, and returns the error of the calling thread's launches, if there is one.
    pub fn wait(&self) -> Result<()> {
        self.synchronize(&mut *self.lock()?)
    }

    /// Like [`wait`](Self::wait), and also reports a panic whose thread has ended without waiting.
    pub(crate) fn fence(&self) -> Result<()> {
        self.wait()?;
        loop {
            let mut state = self.device.state()?;
            let failures = &mut state.streams[self.number].failures;
            failures.retain(|failure| !(failure.thread.has_ended() && failure.cause.was_returned()));
            if let Some(orphan) = failures.iter().position(|failure| failure.thread.has_ended()) {
                return Err(failures.remove(orphan).cause.returned());
            }
            if failures.iter().all(|failure| failure.found.elapsed() >= GRACE) {
                return Ok(());
            }
            drop(state);
            std::thread::sleep(Duration::from_micros(100));
        }
    }

    /// Waits for all queued work, and leaves any fault for the next [`wait`](Self::wait) to find.
    pub(crate) fn drain(&self) -> Result<()> {
        refuse_in_kernel()?;
        // SAFETY: the stream is this driver's.
        unsafe { self.driver().sync_stream(self.stream) }
    }

    /// Does the work of [`wait`](Self::wait), for a caller that has locked the queue.
    pub(super) fn synchronize(&self, _: &mut QueueState) -> Result<()> {
        // Allocations do not lock the queue, so one may be queued during the wait. Only work up to here is known to
        // end.
        let latest = self.device.state()?.tracker.latest(self.number);
        // SAFETY: the stream is this driver's.
        let waited = unsafe { self.driver().sync_stream(self.stream) };
        let mut state = self.device.state()?;
        self.device.retire(&mut state, latest, waited)?;
        let printed = output::fetch(&self.device, &state, self.number);
        let stream = &mut state.streams[self.number];
        let failure = stream.own_failure().map(|place| stream.failures.remove(place).cause.returned());
        drop(state);
        let printed = printed.map(output::Printed::print);
        failure.map_or(printed, Err)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let Ok(mut lock) = self.lock() else { return };
        // `close` waits under the device's lock, which other queues need. Waiting without the lock first keeps that
        // short.
        _ = self.drain();
        self.device.close(self.number);
        let QueueState { workspace, mailbox, .. } = &mut *lock;
        // SAFETY: this driver created the buffers' stream, and all its launches have ended.
        [workspace, mailbox].into_iter().for_each(|buffer| unsafe { buffer.release(self.driver()) });
        if let Ok(mut state) = self.device.state() {
            state.streams[self.number].is_open = false;
        }
    }
}
