//! The work of a line that nothing has waited for yet.

use std::ops::Range;
use std::sync::Arc;

use einkorn_primitives::fault::REPLAYED;

use crate::poison::Poison;
use crate::{Access, Buffers, Error};

/// How far back a log looks for a buffer that is written again. A loop over no more buffers clones no [`Poison`].
const RECENT: usize = 8;

/// Work that a fault before it spoils.
pub(super) enum Entry {
    /// Where its label is among the log's.
    Kernel(Range<usize>),
    /// Or other work that cannot fault.
    Copy,
    /// It watches the line with this number.
    Gate(usize),
    /// The labels of its kernels, and what the status counts it as.
    Replay(Arc<[String]>, u32),
}

/// What a fault came from.
pub(super) enum Culprit<'a> {
    Kernel(&'a str),
    Line(usize),
}

/// That work, and the buffers that it writes.
#[derive(Default)]
pub(super) struct Log {
    labels: String,
    /// Each with the place of an entry that writes it. The last such entry is among them.
    written: Vec<(Poison, usize)>,
    entries: Vec<Entry>,
    can_fault: bool,
    /// The replays since the last fault. Clearing the log leaves it.
    pub replays: u32,
}

impl Log {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether it holds more than copies.
    pub(super) fn can_fault(&self) -> bool {
        self.can_fault
    }

    #[inline]
    pub(super) fn kernel(&mut self, label: &str) -> Entry {
        self.labels.push_str(label);
        Entry::Kernel(self.labels.len() - label.len()..self.labels.len())
    }

    /// Adds an entry, and returns its sequence number.
    #[inline]
    pub(super) fn push(&mut self, entry: Entry, buffers: &dyn Buffers) -> u32 {
        self.can_fault |= !matches!(entry, Entry::Copy);
        let (place, mut is_fill) = (self.entries.len(), true);
        self.entries.push(entry);
        buffers.each(&mut |touch| {
            touch.renew();
            is_fill &= touch.access == Access::Overwrite;
        });
        // A fill runs behind a fault too, and has no input that could be spoilt.
        if !is_fill {
            buffers.each(&mut |touch| {
                let Some(buffer) = touch.written() else { return };
                let poison = &buffer.history().poison;
                match self.written.iter_mut().rev().take(RECENT).find(|(known, _)| known.is(poison)) {
                    Some((_, last)) => *last = place,
                    None => self.written.push((poison.clone(), place)),
                }
            });
        }
        self.entries.len() as u32
    }

    /// The place of the launch that faulted, given the replays that the status had counted.
    pub(super) fn find(&self, sequence: u32, replays: u32) -> (usize, Culprit<'_>) {
        let is_replay = |entry: &_| matches!(entry, Entry::Replay(_, number) if *number == replays);
        let place = match sequence & REPLAYED {
            0 => sequence as usize - 1,
            _ => self.entries.iter().position(is_replay).expect("each replay is logged"),
        };
        match &self.entries[place] {
            Entry::Kernel(label) => (place, Culprit::Kernel(&self.labels[label.clone()])),
            Entry::Replay(labels, _) => (place, Culprit::Kernel(&labels[(sequence & !REPLAYED) as usize])),
            Entry::Gate(line) => (place, Culprit::Line(*line)),
            Entry::Copy => unreachable!("a copy has no lanes"),
        }
    }

    /// Poisons what the entry at `place` and its successors would have written.
    pub(super) fn poison_from(&self, place: usize, cause: &Error) {
        self.written.iter().filter(|(_, last)| *last >= place).for_each(|(poison, _)| poison.set(cause));
    }

    pub(super) fn clear(&mut self) {
        self.labels.clear();
        self.written.clear();
        self.entries.clear();
        self.can_fault = false;
    }
}
