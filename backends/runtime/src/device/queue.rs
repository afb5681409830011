//! The ordered work of one space on its device.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use einkorn_primitives::fault::sequence_number;
use einkorn_primitives::status::Status;

use super::driver::{Driver, Function, Stream};
use super::log::Entry;
use super::order::Launches;
use super::output;
use super::region::Region;
use super::state::{Device, State, refuse_in_lane};
use crate::usage::{poison, try_each};
use crate::{Place, Result, UseList, error, locked};

/// `thread::scope` returns a moment before its threads have ended. So a fence that finds another thread's panic gives that
/// thread this long to collect it or to end.
const GRACE: Duration = Duration::from_millis(200);

/// The log is settled when it reaches this many entries. That bounds its memory, and idles the
/// device for a few microseconds in tens of milliseconds.
const MAX_LOGGED: usize = 1 << 14;

/// One instance of a GPU, or of the emulator.
pub struct Queue {
    pub(crate) device: Arc<Device>,
    /// The number of its stream on the device.
    pub(super) number: usize,
    pub(super) stream: Stream,
    turn: Mutex<Turn>,
}

// SAFETY: the stream is only handed to the driver, which works from any thread.
unsafe impl Sync for Queue {}

/// What a host thread has to itself while it queues or waits. It is locked before the device's state.
pub(super) struct Turn {
    /// By the kernel's key, as a number, which compares faster than its bytes.
    pub functions: BTreeMap<u128, Function>,
    /// By function, lanes of a block, and bytes of shared memory.
    pub resident_blocks: BTreeMap<(Function, u32, usize), u32>,
    /// For the use of one launch at a time.
    pub workspace: Region,
    /// Where a launch leaves its result.
    pub mailbox: Region,
}

/// How an operation relates to faults.
#[derive(Clone, Copy)]
pub(super) enum Operation<'a> {
    /// It may fault, and is skipped behind a fault.
    Kernel,
    /// The same, for the kernels with these labels. The flag is set once the first, which counts the replay, is queued.
    Replay(&'a Arc<[String]>, &'a Cell<bool>),
    /// A copy, a fill or another library's call. It runs behind a fault too, and is spoilt only if its inputs are.
    Copy,
}

impl Queue {
    pub(crate) fn new(driver: Box<dyn Driver>) -> Result<Self> {
        Self::on(Device::new(driver))
    }

    /// Another queue on the same device.
    pub(crate) fn sibling(&self) -> Result<Self> {
        Self::on(self.device.clone())
    }

    fn on(device: Arc<Device>) -> Result<Self> {
        let mut state = device.state()?;
        let number = device.open_stream(&mut state)?;
        let stream = state.streams[number].handle;
        drop(state);
        let (workspace, mailbox) = (Region::new(Place::Device), Region::new(Place::Pinned));
        let turn = Turn { functions: BTreeMap::new(), resident_blocks: BTreeMap::new(), workspace, mailbox };
        Ok(Self { device, number, stream, turn: Mutex::new(turn) })
    }

    #[inline]
    pub(super) fn driver(&self) -> &dyn Driver {
        &*self.device.driver
    }

    pub(crate) fn name(&self) -> &str {
        self.driver().name()
    }

    pub(crate) fn model(&self) -> Option<&str> {
        self.driver().model()
    }

    /// Whether the two share their memory.
    pub fn is_beside(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.device, &other.device)
    }

    #[inline]
    pub(super) fn turn(&self) -> Result<MutexGuard<'_, Turn>> {
        refuse_in_lane()?;
        Ok(locked(&self.turn))
    }

    /// Checks that the buffers are sound, and puts the calling thread's later work behind all that they depend on. Returns
    /// the launches whose faults would spoil its inputs.
    pub(super) fn await_inputs(
        &self,
        _: &mut Turn,
        state: &mut State,
        uses: &dyn UseList,
    ) -> Result<Vec<Launches>> {
        let domain = self.device.domain(state, self.number)?;
        try_each(uses, |usage| usage.check())?;
        self.device.order(state, self.number, uses)?;
        self.device.inherit(state, domain, uses)
    }

    /// Has `enqueue` queue an operation that touches `uses`, behind all that it depends on. It gets the status and the
    /// sequence number for its kernels.
    #[inline]
    pub(super) fn submit(
        &self,
        turn: &mut Turn,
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
        // A kernel is behind all launches of its own domain, so it has nothing to look up unless there are others.
        let inherited = match is_copy || state.domains.len() > 1 {
            true => self.await_inputs(turn, state, uses)?,
            false => try_each(uses, |usage| usage.check()).map(|()| Vec::new())?,
        };

        let (domain, stream) = (&mut state.domains[number], &mut state.streams[self.number]);
        let entry = match operation {
            Operation::Kernel => Some(domain.log.kernel(label)),
            Operation::Replay(labels, _) => {
                Some(Entry::Replay(labels.clone(), domain.log.replays.wrapping_add(1)))
            }
            Operation::Copy => None,
        };
        let begun = stream.timers.begin(self.driver(), self.stream);
        let outcome = enqueue(domain.status(), sequence_number(domain.log.latest() + 1));
        stream.timers.end(self.driver(), self.stream, begun);
        let own = entry.map(|entry| {
            let is_counted = matches!(operation, Operation::Replay(_, has_begun) if has_begun.get());
            domain.log.replays = domain.log.replays.wrapping_add(is_counted.into());
            Launches { domain: number, until: domain.log.push(entry), replays: domain.log.replays }
        });
        let spoilt_by = own.as_ref().map_or(&inherited[..], std::slice::from_ref);
        uses.each(&mut |usage| usage.renew());
        spoilt_by.iter().for_each(|cause| state.domains[cause.domain].log.note_writes(uses, cause.until));
        let recorded = self.device.record_accesses(state, self.number, uses, spoilt_by);
        let mut grown = spoilt_by.iter().map(|cause| &state.domains[cause.domain]);
        let full = grown.find(|domain| domain.log.len() >= MAX_LOGGED).map(|domain| domain.stream);
        let is_full = full == Some(self.number);
        let recorded =
            recorded.and(full.filter(|_| !is_full).map_or(Ok(()), |other| self.device.finish(state, other)));
        drop(guard);
        outcome.map_err(|cause| {
            let cause = error(cause.kind(), format_args!("cannot launch kernel {label:?}: {cause}"));
            poison(uses, &cause);
            cause
        })?;
        if is_full { self.settle(turn) } else { recorded }
    }

    /// Waits for all that is queued, and reports how the calling thread's launches went.
    pub fn wait(&self) -> Result<()> {
        self.settle(&mut *self.turn()?)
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

    /// Waits for all that is queued, and leaves its errors to the next [`wait`](Self::wait).
    pub(crate) fn drain(&self) -> Result<()> {
        refuse_in_lane()?;
        // SAFETY: the stream is this driver's.
        unsafe { self.driver().wait(self.stream) }
    }

    /// The number of this instance on its device.
    pub(crate) fn instance(&self) -> usize {
        self.number
    }

    pub(super) fn settle(&self, _: &mut Turn) -> Result<()> {
        // An allocation needs no turn, and may be queued during the wait.
        let issued = self.device.state()?.streams[self.number].issued;
        // SAFETY: the stream is this driver's.
        let waited = unsafe { self.driver().wait(self.stream) };
        let mut state = self.device.state()?;
        self.device.conclude(&mut state, self.number, issued, waited)?;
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
        let Ok(mut turn) = self.turn() else { return };
        // This wait lets go of the device's state, which other queues need. The next finds the stream idle.
        _ = self.drain();
        self.device.close(self.number);
        // SAFETY: all launches have ended.
        unsafe {
            turn.workspace.release(self.driver(), self.stream);
            turn.mailbox.release(self.driver(), self.stream);
        }
        if let Ok(mut state) = self.device.state() {
            state.streams[self.number].is_open = false;
        }
    }
}
