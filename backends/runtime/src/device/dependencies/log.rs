//! The launches of a fault domain that the host has not waited for yet, and the buffers that their faults would
//! invalidate.

use std::ops::Range;
use std::sync::Arc;

use einkorn_primitives::fault::{REPLAYED, sequence_number};

use crate::poison::Poison;
use crate::{Error, UseList};

/// How many recent entries of `written` are searched for a buffer that is written again. A loop over at most this many
/// buffers clones no [`Poison`].
const RECENT: usize = 8;

/// A launch that can fault, and that the GPU skips after a fault in its domain.
pub(crate) enum Entry {
    /// A user's kernel, with the range of its label in the log's `labels`.
    Kernel(Range<usize>),
    /// A kernel that inherits the faults of the domain with this index.
    Propagation(usize),
    /// A replay, with the labels of its kernels and the value that it gives the status's count of replays.
    Replay(Arc<[String]>, u32),
}

/// What a fault came from.
pub(crate) enum FaultSource<'a> {
    Kernel(&'a str),
    Domain(usize),
}

/// The log of one fault domain. Launches are numbered from one, and the numbers continue after the log is cleared.
#[derive(Default)]
pub(crate) struct Log {
    /// The number of launches before the first entry.
    cleared: u64,
    entries: Vec<Entry>,
    labels: String,
    /// The marks of the buffers written, each with the number of the last launch whose fault would invalidate the
    /// buffer.
    written: Vec<(Poison, u64)>,
    /// The number of replays since the last fault. Clearing the log does not reset it.
    pub replays: u32,
}

impl Log {
    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The length of the log's longer list, as a measure of its memory.
    pub(crate) fn len(&self) -> usize {
        self.entries.len().max(self.written.len())
    }

    /// The number of the latest launch.
    pub(crate) fn latest(&self) -> u64 {
        self.cleared + self.entries.len() as u64
    }

    /// Whether the outcome of the launch with this number is still unknown.
    pub(crate) fn is_pending(&self, launch: u64) -> bool {
        launch > self.cleared
    }

    /// Stores a kernel's label, and returns the entry to [`push`](Self::push) for it.
    #[inline]
    pub(crate) fn kernel(&mut self, label: &str) -> Entry {
        self.labels.push_str(label);
        Entry::Kernel(self.labels.len() - label.len()..self.labels.len())
    }

    /// Adds a launch, and returns its number.
    #[inline]
    pub(crate) fn push(&mut self, entry: Entry) -> u64 {
        self.entries.push(entry);
        self.latest()
    }

    /// Notes that a fault in any launch up to number `launch` would invalidate the buffers that `uses` writes.
    #[inline]
    pub(crate) fn note_writes(&mut self, uses: &dyn UseList, launch: u64) {
        uses.each(&mut |usage| {
            let Some(buffer) = usage.written() else { return };
            let poison = &buffer.history().poison;
            match self.written.iter_mut().rev().take(RECENT).find(|(known, _)| known.is(poison)) {
                Some((_, last)) => *last = launch.max(*last),
                None => self.written.push((poison.clone(), launch)),
            }
        });
    }

    /// Finds the launch that reported a fault, from the sequence number in the report and the status's count of
    /// replays.
    pub(crate) fn find(&self, sequence: u32, replays: u32) -> (u64, FaultSource<'_>) {
        let found = (self.cleared + 1..).zip(&self.entries).find(|(launch, entry)| match entry {
            Entry::Replay(_, number) => sequence & REPLAYED != 0 && *number == replays,
            _ => sequence_number(*launch) == sequence,
        });
        let (launch, entry) = found.expect("each launch that can fault is logged");
        match entry {
            Entry::Kernel(label) => (launch, FaultSource::Kernel(&self.labels[label.clone()])),
            Entry::Replay(labels, _) => {
                (launch, FaultSource::Kernel(&labels[(sequence & !REPLAYED) as usize]))
            }
            Entry::Propagation(domain) => (launch, FaultSource::Domain(*domain)),
        }
    }

    /// Poisons the buffers that a fault in the launch with this number invalidates.
    pub(crate) fn poison_from(&self, launch: u64, cause: &Error) {
        self.written.iter().filter(|(_, last)| *last >= launch).for_each(|(poison, _)| poison.set(cause));
    }

    pub(crate) fn clear(&mut self) {
        self.cleared = self.latest();
        self.labels.clear();
        self.written.clear();
        self.entries.clear();
    }
}
