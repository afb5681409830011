//! The dependency tracker: a vector clock over the streams of one device. It makes no driver call; it only answers what
//! new work depends on, and [`order`](super::order) queues the event waits and the kernels that the answers call for.
//!
//! # When new work waits
//!
//! Each stream numbers its operations from one, so a [`Point`] names an operation. Each buffer lists the accesses to it
//! that may not have ended. **A new operation waits for an access on another stream if their bytes overlap and either
//! one writes.** Each stream has a clock with one entry for every other stream: the last operation there that it
//! already waits for. No wait is needed at or below that entry, or for an operation that the host knows to have ended.
//!
//! # When new work inherits a fault
//!
//! A *fault* is a panic in a kernel. It makes the GPU skip the later launches of its [fault domain](super::domain), so
//! what those launches should have written is invalid. Each domain numbers its launches in a [`Log`], and each pending
//! write names the launches whose fault would invalidate it. **A new operation inherits a fault from those launches if
//! it overlaps the write, does not merely overwrite the bytes, and the host does not yet know how the launches ended.**
//! Each domain has a second clock, with one entry for every other domain: the last launch there whose fault it already
//! inherits. Once the host knows of a fault, it [poisons](crate::poison) the buffers instead.
//!
//! The tracker errs only on the safe side: when it merges the entries of a long list, work may wait for more, or
//! inherit from more, than the rules demand.

mod log;
#[cfg(test)]
#[path = "../../../tests/unit/dependencies.rs"]
mod tests;

use std::ops::Range;

use crate::Access;
pub(super) use log::{Entry, FaultSource, Log};

/// When a buffer lists this many accesses, a new one absorbs all those of its stream and kind, wherever their bytes
/// are.
const MAX_ACCESSES: usize = 32;

/// An operation, as its stream's index on the device and its serial number on that stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Point {
    pub stream: usize,
    pub serial: u64,
}

/// The launches of one fault domain, from its first up to and including number `until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Launches {
    pub domain: usize,
    pub until: u64,
    /// The domain's [count of replays](Log::replays) at launch `until`.
    pub replays: u32,
}

/// An operation's access to part of a buffer, which may not have ended.
#[derive(Clone)]
pub(crate) struct PendingAccess {
    pub(super) at: Point,
    writes: bool,
    bytes: Range<usize>,
    /// The launches in which a fault would invalidate the bytes written. For a kernel, they end with the kernel itself.
    /// A copy takes them over from its source.
    invalidated_by: Option<Launches>,
}

impl PendingAccess {
    /// Notes that the bytes written have been overwritten since, so that no fault can invalidate them.
    pub(crate) fn forget_faults(&mut self) {
        self.invalidated_by = None;
    }

    /// Merges an older access of the same stream and kind into this one, and returns whether it could. The older one's
    /// bytes must lie within this one's, unless `may_grow`.
    fn absorb(&mut self, old: &Self, may_grow: bool) -> bool {
        let is_alike = (old.at.stream, old.writes) == (self.at.stream, self.writes)
            && old.invalidated_by.zip(self.invalidated_by).is_none_or(|(old, new)| old.domain == new.domain);
        let hull = self.bytes.start.min(old.bytes.start)..self.bytes.end.max(old.bytes.end);
        let absorbs = is_alike && (may_grow || hull == self.bytes);
        if absorbs {
            (self.bytes, self.invalidated_by) = (hull, self.invalidated_by.max(old.invalidated_by));
        }
        absorbs
    }
}

/// What a new operation does to which bytes of one buffer.
pub(super) type Request<'a> = (Access, &'a Range<usize>);

/// The accesses in a buffer's `list` that overlap a request, where either one writes. The newest comes first.
pub(super) fn conflicts<'a>(
    list: &'a [PendingAccess],
    (access, bytes): Request<'a>,
) -> impl Iterator<Item = &'a PendingAccess> {
    let overlaps = |old: &Range<usize>| !bytes.is_empty() && old.start < bytes.end && bytes.start < old.end;
    list.iter().rev().filter(move |old| (old.writes || access != Access::Read) && overlaps(&old.bytes))
}

#[derive(Default)]
struct StreamClock {
    /// The serial number of the latest operation.
    issued: u64,
    /// The serial number up to which the host knows that the operations have ended, and has checked them for faults.
    done: u64,
    /// For each other stream: the serial number of its last operation that this stream waits for.
    waited_until: Vec<u64>,
}

/// The clocks of one device. Streams and fault domains are numbered from zero, in the order in which they are added.
#[derive(Default)]
pub(super) struct Tracker {
    streams: Vec<StreamClock>,
    /// The log of each fault domain.
    pub logs: Vec<Log>,
    /// `inherited_until[a][b]` is the number of domain `b`'s last launch whose fault domain `a` inherits.
    inherited_until: Vec<Vec<u64>>,
}

impl Tracker {
    pub(super) fn add_stream(&mut self) {
        let count = self.streams.len() + 1;
        self.streams.push(StreamClock::default());
        self.streams.iter_mut().for_each(|clock| clock.waited_until.resize(count, 0));
    }

    pub(super) fn add_domain(&mut self) {
        self.logs.push(Log::default());
        self.inherited_until.push(Vec::new());
        self.inherited_until.iter_mut().for_each(|clock| clock.resize(self.logs.len(), 0));
    }

    /// The latest operation of a stream.
    #[inline]
    pub(super) fn latest(&self, stream: usize) -> Point {
        Point { stream, serial: self.streams[stream].issued }
    }

    /// Gives the next operation of a stream its number.
    #[inline]
    pub(super) fn issue(&mut self, stream: usize) -> Point {
        self.streams[stream].issued += 1;
        self.latest(stream)
    }

    /// Issues an allocation on `stream`. It counts as a write of all bytes, so that other streams wait for it.
    pub(super) fn issue_allocation(&mut self, stream: usize) -> PendingAccess {
        PendingAccess { at: self.issue(stream), writes: true, bytes: 0..usize::MAX, invalidated_by: None }
    }

    /// Notes that a stream's operations up to `point` have ended, and that the host has checked them for faults.
    pub(super) fn note_done(&mut self, Point { stream, serial }: Point) {
        self.streams[stream].done = self.streams[stream].done.max(serial);
    }

    #[inline]
    pub(super) fn is_done(&self, point: Point) -> bool {
        point.serial <= self.streams[point.stream].done
    }

    /// Whether `stream` needs an event wait for its next operation to run after `earlier`.
    pub(super) fn must_wait(&self, stream: usize, earlier: Point) -> bool {
        earlier.stream != stream
            && !self.is_done(earlier)
            && earlier.serial > self.streams[stream].waited_until[earlier.stream]
    }

    /// The operations that `stream` must wait for before a request, newest first. `list` is the buffer's.
    pub(super) fn waits(&self, stream: usize, list: &[PendingAccess], request: Request<'_>) -> Vec<Point> {
        conflicts(list, request).map(|old| old.at).filter(|&at| self.must_wait(stream, at)).collect()
    }

    /// Notes that `stream` has queued a wait that [`must_wait`](Self::must_wait) asked for.
    pub(super) fn note_wait(&mut self, stream: usize, earlier: Point) {
        self.streams[stream].waited_until[earlier.stream] = earlier.serial;
    }

    /// Adds to `all` the launches in which a fault would invalidate a request's input. `all` keeps one entry per
    /// domain.
    pub(super) fn fault_sources(
        &self,
        list: &[PendingAccess],
        request: Request<'_>,
        all: &mut Vec<Launches>,
    ) {
        let inputs = conflicts(list, request).filter(|_| request.0 != Access::Overwrite);
        let sources = inputs.filter_map(|old| old.invalidated_by);
        for source in sources.filter(|source| self.logs[source.domain].is_pending(source.until)) {
            match all.iter_mut().find(|known| known.domain == source.domain) {
                Some(known) => *known = source.max(*known),
                None => all.push(source),
            }
        }
    }

    /// Whether `domain` needs a propagation kernel in order to inherit a fault in `source`.
    pub(super) fn must_propagate(&self, domain: usize, source: Launches) -> bool {
        source.domain != domain && self.inherited_until[domain][source.domain] < source.until
    }

    /// Notes that `domain` has queued a propagation that [`must_propagate`](Self::must_propagate) asked for.
    pub(super) fn note_propagation(&mut self, domain: usize, source: Launches) {
        self.inherited_until[domain][source.domain] = source.until;
    }

    /// Adds the access of operation `at` to a buffer's `list`, and drops the entries that are done or absorbed. A write
    /// gets one entry for each of the `sources` whose fault would invalidate it.
    #[inline]
    pub(super) fn record(
        &self,
        list: &mut Vec<PendingAccess>,
        at: Point,
        request: Request<'_>,
        sources: &[Launches],
    ) {
        let (writes, bytes) = (request.0 != Access::Read, request.1.clone());
        let mut sources = sources.iter().copied().filter(|_| writes);
        let mut new = PendingAccess { at, writes, bytes, invalidated_by: sources.next() };
        let may_grow = list.len() >= MAX_ACCESSES;
        list.retain(|old| !self.is_done(old.at) && !new.absorb(old, may_grow));
        list.extend(sources.map(|source| PendingAccess { invalidated_by: Some(source), ..new.clone() }));
        list.push(new);
    }
}
