//! Dependencies between the streams of a device, and between them and the host.
//!
//! Each stream numbers its operations, and each buffer lists its accesses that may not have ended. A new operation waits
//! for an access of another stream if their bytes overlap and either writes.
//!
//! A write also says which faults would spoil it. If an operation uses what another [fault domain](super::domain) writes, a
//! one-thread kernel before it passes those faults on to its own domain.

use std::ops::Range;

use einkorn_primitives::fault::{Watched, sequence_number};
use einkorn_primitives::kernel::{Descriptor, Kernel, Tuning};
use einkorn_primitives::{fault, simt};

use super::driver::Call;
use super::log::Entry;
use super::state::{Device, State};
use crate::usage::try_each;
use crate::{Access, BufferUse, Result, UseList};

/// Beyond this many accesses of a buffer, those of one stream and kind become one.
const MAX_ACCESSES: usize = 32;

/// The launches of one fault domain, up to a certain one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Launches {
    pub domain: usize,
    /// The number of the last.
    pub until: u64,
    /// The replays up to there.
    pub replays: u32,
}

/// One operation on part of a buffer.
#[derive(Clone)]
pub(crate) struct PendingAccess {
    pub(super) stream: usize,
    pub(super) serial: u64,
    pub(super) writes: bool,
    pub(super) bytes: Range<usize>,
    /// A fault in any of these spoils what it writes. A kernel is the last of its own, and a copy has those of its source.
    pub(super) spoilt_by: Option<Launches>,
}

impl PendingAccess {
    /// Notes that what it writes has been replaced.
    pub(crate) fn forget_faults(&mut self) {
        self.spoilt_by = None;
    }

    fn conflicts(&self, usage: &BufferUse<'_>) -> bool {
        (self.writes || usage.access != Access::Read)
            && !usage.bytes.is_empty()
            && self.bytes.start < usage.bytes.end
            && usage.bytes.start < self.bytes.end
    }

    /// Makes this access stand for an older one too, if it can, and says whether it does. It grows only if `is_crowded`.
    fn absorb(&mut self, old: &Self, is_crowded: bool) -> bool {
        let is_alike = (old.stream, old.writes) == (self.stream, self.writes)
            && old.spoilt_by.zip(self.spoilt_by).is_none_or(|(old, new)| old.domain == new.domain);
        let hull = self.bytes.start.min(old.bytes.start)..self.bytes.end.max(old.bytes.end);
        let absorbs = is_alike && (is_crowded || hull == self.bytes);
        if absorbs {
            (self.bytes, self.spoilt_by) = (hull, self.spoilt_by.max(old.spoilt_by));
        }
        absorbs
    }
}

/// The kernel that makes its domain fault if another has.
pub(super) struct PropagateFault;

impl Kernel for PropagateFault {
    type Args = Watched;
    type Captures = ();
    type Body = Self;

    const TUNING: Tuning = Tuning { block: 64, ..Tuning::DEFAULT };

    #[inline(always)]
    unsafe fn run_thread(other: &Self::Args, (): &()) {
        if simt::thread_index() == 0 {
            // SAFETY: the launch has one block, gets a status of its device, and is skipped behind a fault.
            unsafe { fault::inherit(*other) }
        }
    }
}

/// The accesses that `usage` conflicts with and that `matter`, newest first.
fn conflicts(usage: &BufferUse<'_>, matter: impl Fn(&PendingAccess) -> bool) -> Vec<PendingAccess> {
    let Some(buffer) = usage.buffer else { return Vec::new() };
    let history = buffer.history();
    history
        .accesses
        .iter()
        .rev()
        .filter(|earlier| matter(earlier) && earlier.conflicts(usage))
        .cloned()
        .collect()
}

impl Device {
    /// Makes `stream` wait for what the other streams do to the buffers.
    #[inline]
    pub(super) fn order(&self, state: &mut State, stream: usize, uses: &dyn UseList) -> Result<()> {
        if state.streams.len() == 1 {
            return Ok(());
        }
        try_each(uses, |usage| {
            let is_pending = |other: &PendingAccess| {
                other.stream != stream && other.serial > state.streams[other.stream].done
            };
            conflicts(usage, is_pending).iter().try_for_each(|earlier| self.follow(state, stream, earlier))
        })
    }

    /// Makes the later work of `stream` wait for `earlier`.
    pub(super) fn follow(&self, state: &mut State, stream: usize, earlier: &PendingAccess) -> Result<()> {
        let PendingAccess { stream: other, serial, .. } = *earlier;
        if other != stream
            && serial > state.streams[other].done.max(state.streams[stream].waited_until[other])
        {
            let event = state.streams[other].event(&*self.driver, serial)?;
            // SAFETY: the handles are this driver's.
            unsafe { self.driver.follow(state.streams[stream].handle, event) }?;
            state.streams[stream].waited_until[other] = serial;
        }
        Ok(())
    }

    /// Has `domain` inherit the faults that would spoil the inputs among `uses`, behind which its stream is
    /// [ordered](Self::order). Returns the launches that those faults would be in, once for each domain.
    pub(super) fn inherit(
        &self,
        state: &mut State,
        domain: usize,
        uses: &dyn UseList,
    ) -> Result<Vec<Launches>> {
        let mut all = Vec::<Launches>::new();
        try_each(uses, |usage| {
            let is_unknown = |writer: Launches| state.domains[writer.domain].log.holds(writer.until);
            let is_input = |earlier: &PendingAccess| {
                usage.access != Access::Overwrite && earlier.spoilt_by.is_some_and(is_unknown)
            };
            for writer in conflicts(usage, is_input).into_iter().filter_map(|earlier| earlier.spoilt_by) {
                match all.iter_mut().find(|known| known.domain == writer.domain) {
                    Some(known) => *known = writer.max(*known),
                    None => all.push(writer),
                }
            }
            Ok(())
        })?;
        let mut others = all.iter().filter(|writer| writer.domain != domain);
        others.try_for_each(|&writer| self.propagate(state, domain, writer)).map(|()| all)
    }

    /// Makes `domain` fault if one of the `watched` launches does.
    fn propagate(&self, state: &mut State, domain: usize, watched: Launches) -> Result<()> {
        if state.domains[domain].inherits[watched.domain] < watched.until {
            let kernel = Descriptor::of::<PropagateFault>();
            let function = state.propagate.map_or_else(|| self.driver.load(kernel), Ok)?;
            state.propagate = Some(function);
            let (status, sequence) = (state.domains[watched.domain].status(), sequence_number(watched.until));
            let (args, own) =
                (Watched { status, sequence, replays: watched.replays }, &mut state.domains[domain]);
            let launch = own.log.push(Entry::Propagation(watched.domain));
            let call = Call::new(kernel, function, &raw const args);
            let call = Call { status: own.status(), sequence: sequence_number(launch), ..call };
            // SAFETY: these are the kernel's parameters.
            unsafe { self.driver.launch(state.streams[own.stream].handle, &call) }?;
            own.inherits[watched.domain] = watched.until;
        }
        Ok(())
    }

    /// Notes that `stream` has just queued an operation on the buffers.
    #[inline]
    pub(super) fn record_accesses(
        &self,
        state: &mut State,
        stream: usize,
        uses: &dyn UseList,
        spoilt_by: &[Launches],
    ) -> Result<()> {
        let serial = state.streams[stream].issued + 1;
        state.streams[stream].issued = serial;
        uses.each(&mut |usage| {
            let Some(buffer) = usage.buffer else { return };
            let (writes, bytes) = (usage.access != Access::Read, usage.bytes.clone());
            let (accesses, mut causes) =
                (&mut buffer.history().accesses, spoilt_by.iter().filter(|_| writes));
            let mut new = PendingAccess { stream, serial, writes, bytes, spoilt_by: causes.next().copied() };
            let is_crowded = accesses.len() >= MAX_ACCESSES;
            accesses
                .retain(|old| old.serial > state.streams[old.stream].done && !new.absorb(old, is_crowded));
            accesses.extend(causes.map(|&cause| PendingAccess { spoilt_by: Some(cause), ..new.clone() }));
            accesses.push(new);
        });
        // An event costs a microsecond, so a queue that is alone has none until one is asked for.
        if state.streams.iter().filter(|each| each.is_open).count() > 1 {
            state.streams[stream].event(&*self.driver, serial)?;
        }
        Ok(())
    }

    /// Waits for `earlier`. If it failed, its buffers are poisoned, and its thread's next wait says why.
    pub(super) fn reach(&self, earlier: &PendingAccess) -> Result<()> {
        let event = match &mut self.state()?.streams[earlier.stream] {
            stream if earlier.serial <= stream.done => return Ok(()),
            stream => stream.event(&*self.driver, earlier.serial)?,
        };
        // SAFETY: the event is this driver's.
        unsafe { self.driver.reach(event) }?;
        self.review(&mut *self.state()?, earlier.stream, earlier.serial)
    }
}

impl BufferUse<'_> {
    /// Waits until the host may access the memory as this says.
    #[inline]
    pub(crate) fn await_device(&self) -> Result<()> {
        match self.buffer.and_then(|buffer| buffer.device()) {
            Some(device) => conflicts(self, |_| true).iter().try_for_each(|earlier| device.reach(earlier)),
            None => Ok(()),
        }
    }
}
