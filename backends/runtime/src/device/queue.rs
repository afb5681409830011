//! The ordered work of one space on its device.

use std::collections::BTreeMap;
use std::mem::offset_of;
use std::sync::{Arc, Mutex, MutexGuard};

use einkorn_primitives::kernel::Descriptor;
use einkorn_primitives::status::Status;

use super::driver::{Driver, Function, Stream};
use super::ledger::{Device, Line, refuse_in_lane};
use super::log::{Entry, Log};
use super::output;
use super::region::Region;
use crate::touch::poison;
use crate::{Buffers, ErrorKind, Place, Result, error, locked};

/// The log is settled when it reaches this many entries. That bounds its memory, and idles the
/// device for a few microseconds in tens of milliseconds.
const MAX_LOGGED: usize = 1 << 14;

/// One instance of a GPU, or of the emulator.
pub struct Queue {
    pub(crate) device: Arc<Device>,
    /// Its number in the device's ledger.
    pub(super) line: usize,
    pub(super) stream: Stream,
    turn: Mutex<Turn>,
}

// SAFETY: the stream is only handed to the driver, which works from any thread.
unsafe impl Sync for Queue {}

/// What a host thread has to itself while it queues or waits. It is locked before the ledger.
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

impl Queue {
    pub(crate) fn new(driver: Box<dyn Driver>) -> Result<Self> {
        Self::on(Arc::new(Device::new(driver)), None)
    }

    /// Another queue on the same device. `gate` is the descriptor of [`Gate`](super::Gate).
    pub(crate) fn sibling(&self, gate: &'static Descriptor) -> Result<Self> {
        refuse_in_lane()?;
        Self::on(self.device.clone(), Some((gate, self.driver().load(gate)?)))
    }

    fn on(device: Arc<Device>, gate: Option<(&'static Descriptor, Function)>) -> Result<Self> {
        let mut ledger = device.ledger()?;
        ledger.gate = gate;
        let line = device.open_line(&mut ledger)?;
        let stream = ledger.lines[line].stream;
        drop(ledger);
        let (workspace, mailbox) = (Region::new(Place::Device), Region::new(Place::Pinned));
        let turn = Turn { functions: BTreeMap::new(), resident_blocks: BTreeMap::new(), workspace, mailbox };
        Ok(Self { device, line, stream, turn: Mutex::new(turn) })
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

    /// Has `work` queue something that touches `buffers`, behind all that it depends on. It gets the
    /// line and the sequence number of the log's new entry.
    #[inline]
    pub(super) fn submit(
        &self,
        turn: &mut Turn,
        label: &str,
        buffers: &dyn Buffers,
        entry: impl FnOnce(&mut Log) -> Entry,
        work: impl FnOnce(&mut Line, u32) -> Result<()>,
    ) -> Result<()> {
        let mut ledger = self.device.ledger()?;
        self.device.order(&mut ledger, self.line, buffers)?;
        let line = &mut ledger.lines[self.line];
        let entry = entry(&mut line.log);
        let sequence = line.log.push(entry, buffers);
        let begun = line.timers.begin(self.driver(), self.stream);
        let outcome = work(line, sequence).map_err(|cause| {
            let cause = error(cause.kind(), format_args!("cannot launch kernel {label:?}: {cause}"));
            poison(buffers, &cause);
            cause
        });
        line.timers.end(self.driver(), self.stream, begun);
        let is_full = line.log.len() >= MAX_LOGGED;
        outcome.and(self.device.stamp(&mut ledger, self.line, buffers))?;
        drop(ledger);
        if is_full { self.settle(turn) } else { Ok(()) }
    }

    /// Waits for all that is queued, and reports how it went.
    pub fn wait(&self) -> Result<()> {
        self.settle(&mut *self.turn()?)
    }

    /// Waits for all that is queued, and leaves its errors to the next [`wait`](Self::wait).
    pub(crate) fn drain(&self) -> Result<()> {
        refuse_in_lane()?;
        // SAFETY: the stream is this driver's.
        unsafe { self.driver().wait(self.stream) }
    }

    /// The number of this instance on its device.
    pub(crate) fn instance(&self) -> usize {
        self.line
    }

    pub(super) fn settle(&self, _: &mut Turn) -> Result<()> {
        // An allocation needs no turn, and may be queued during the wait.
        let issued = self.device.ledger()?.lines[self.line].issued;
        // SAFETY: the stream is this driver's.
        let waited = unsafe { self.driver().wait(self.stream) };
        let mut ledger = self.device.ledger()?;
        let waited = waited.and_then(|()| self.device.review(&mut ledger, self.line, issued));
        let line = &mut ledger.lines[self.line];
        let waited = waited.inspect_err(|cause| line.log.poison_from(0, cause));
        line.log.clear();
        line.timers.read(self.driver(), self.stream);
        waited?;
        let outcome = line.failure.take().map_or(Ok(()), Err);
        // SAFETY: the report is valid, and with the turn held none of the line's lanes runs.
        if unsafe { std::mem::take(&mut (*line.report()).has_output) } {
            let buffer = line.status().cast::<u8>().wrapping_add(offset_of!(Status, output));
            drop(ledger);
            // SAFETY: the status holds the buffer, a lane has written to it, and the wait succeeded.
            return outcome.and(unsafe { output::drain(self.driver(), self.stream, buffer) });
        }
        outcome
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let Ok(mut turn) = self.turn() else { return };
        if let Err(cause) = self.settle(&mut turn)
            && cause.kind() == ErrorKind::Panic
        {
            eprintln!("einkorn: nothing waited for this error: {cause}");
        }
        // SAFETY: all launches have ended.
        unsafe {
            turn.workspace.release(self.driver(), self.stream);
            turn.mailbox.release(self.driver(), self.stream);
        }
        if let Ok(mut ledger) = self.device.ledger() {
            ledger.lines[self.line].is_open = false;
        }
    }
}
