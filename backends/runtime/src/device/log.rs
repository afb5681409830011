//! The launches that nothing has waited for yet.

use crate::buffer::Poison;
use crate::{Access, Buffers, Error};

/// Their labels, and the buffers that they write.
#[derive(Default)]
pub(super) struct Log {
    labels: String,
    written: Vec<Poison>,
    /// For each launch, where its entries in `labels` and `written` start.
    starts: Vec<(usize, usize)>,
}

impl Log {
    pub(super) fn len(&self) -> usize {
        self.starts.len()
    }

    /// Adds a launch, and returns its sequence number.
    pub(super) fn push(&mut self, label: &str, buffers: &dyn Buffers) -> u32 {
        self.starts.push((self.labels.len(), self.written.len()));
        self.labels.push_str(label);
        buffers.each(&mut |buffer, access| {
            if access == Access::Write {
                self.written.push(buffer.poison.clone());
            }
        });
        self.starts.len() as u32
    }

    pub(super) fn label(&self, launch: usize) -> &str {
        let end = self.starts.get(launch + 1).map_or(self.labels.len(), |next| next.0);
        &self.labels[self.starts[launch].0..end]
    }

    /// Poisons what `launch` and its successors would have written.
    pub(super) fn poison_from(&self, launch: usize, cause: &Error) {
        let poison = cause.poison();
        let first = self.starts.get(launch).map_or(self.written.len(), |start| start.1);
        for buffer in &self.written[first..] {
            buffer.get_or_init(|| poison.clone());
        }
    }

    pub(super) fn clear(&mut self) {
        self.labels.clear();
        self.written.clear();
        self.starts.clear();
    }
}
