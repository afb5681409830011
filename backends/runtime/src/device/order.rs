//! Dependencies between the queues of a device, and between them and the host.
//!
//! A buffer lists the work that touches it. New work waits for the entries of other lines that overlap it,
//! unless both only read. If it uses what those wrote, a [`Gate`] before it passes their faults on.

use std::ops::Range;

use einkorn_primitives::fault::Watched;
use einkorn_primitives::kernel::{Kernel, Tuning};
use einkorn_primitives::{fault, lane};

use super::driver::Call;
use super::ledger::{Device, Ledger};
use super::log::Entry;
use crate::touch::try_each;
use crate::{Access, Buffers, Result, Touch};

/// Beyond this many entries, those of one line and kind become one.
const MAX_USES: usize = 32;

/// One piece of work on part of a buffer.
#[derive(Clone)]
pub(crate) struct Use {
    pub(super) line: usize,
    pub(super) serial: u64,
    pub(super) writes: bool,
    pub(super) bytes: Range<usize>,
}

impl Use {
    fn conflicts(&self, touch: &Touch<'_>) -> bool {
        (self.writes || touch.access != Access::Read)
            && !touch.bytes.is_empty()
            && self.bytes.start < touch.bytes.end
            && touch.bytes.start < self.bytes.end
    }
}

/// The kernel that makes its queue fault if another has.
pub(crate) struct Gate;

impl Kernel for Gate {
    type Args = Watched;
    type Captures = ();
    type Body = Self;

    const TUNING: Tuning = Tuning { block: 64, ..Tuning::DEFAULT };

    #[inline(always)]
    unsafe fn lane(other: &Self::Args, (): &()) {
        if lane::thread() == 0 {
            // SAFETY: the launch has one block, gets a line's status, and is skipped behind a fault.
            unsafe { fault::inherit(*other) }
        }
    }
}

/// Those of the entries that `touch` must wait for that `matter`.
fn conflicts(touch: &Touch<'_>, matter: impl Fn(&Use) -> bool) -> Vec<Use> {
    let of_buffer = |buffer: &crate::Buffer| {
        buffer
            .history()
            .uses
            .iter()
            .filter(|earlier| matter(earlier) && earlier.conflicts(touch))
            .cloned()
            .collect()
    };
    touch.buffer.map(of_buffer).unwrap_or_default()
}

impl Device {
    /// Checks that the buffers are sound, and makes `line` wait for what the others do to them.
    #[inline]
    pub(super) fn order(&self, ledger: &mut Ledger, line: usize, buffers: &dyn Buffers) -> Result<()> {
        try_each(buffers, |touch| touch.check())?;
        if ledger.lines.len() == 1 {
            return Ok(());
        }
        try_each(buffers, |touch| {
            let is_pending = |other: &Use| other.line != line && other.serial > ledger.lines[other.line].done;
            conflicts(touch, is_pending).iter().rev().try_for_each(|earlier| {
                self.follow(ledger, line, earlier)?;
                let is_input = earlier.writes && touch.access != Access::Overwrite;
                if is_input { self.inherit(ledger, line, earlier) } else { Ok(()) }
            })
        })
    }

    /// Makes the later work of `line` wait for `earlier`.
    pub(super) fn follow(&self, ledger: &mut Ledger, line: usize, earlier: &Use) -> Result<()> {
        let Use { line: other, serial, .. } = *earlier;
        if other != line && serial > ledger.lines[other].done.max(ledger.lines[line].follows[other][0]) {
            let event = ledger.lines[other].event(&*self.driver, serial)?;
            // SAFETY: the handles are this driver's.
            unsafe { self.driver.follow(ledger.lines[line].stream, event) }?;
            ledger.lines[line].follows[other][0] = serial;
        }
        Ok(())
    }

    /// Makes the later launches of `line`, which follows `earlier`, give way if that has failed.
    fn inherit(&self, ledger: &mut Ledger, line: usize, earlier: &Use) -> Result<()> {
        let Use { line: other, serial, .. } = *earlier;
        let is_known = serial <= ledger.lines[other].done.max(ledger.lines[line].follows[other][1]);
        if other == line || is_known || !ledger.lines[other].log.can_fault() {
            return Ok(());
        }
        let (kernel, function) = ledger.gate.expect("the second line came with the gate");
        let (status, log) = (ledger.lines[other].status(), &ledger.lines[other].log);
        let (watched, own) =
            (Watched { status, sequence: log.len() as u32, replays: log.replays }, &mut ledger.lines[line]);
        let sequence = own.log.push(Entry::Gate(other), &[]);
        let call = Call { status: own.status(), sequence, ..Call::new(kernel, function, &raw const watched) };
        // SAFETY: these are the gate's parameters.
        unsafe { self.driver.launch(own.stream, &call) }?;
        own.follows[other][1] = serial;
        Ok(())
    }

    /// Notes that `line` has just queued work on the buffers.
    #[inline]
    pub(super) fn stamp(&self, ledger: &mut Ledger, line: usize, buffers: &dyn Buffers) -> Result<()> {
        let serial = ledger.lines[line].issued + 1;
        ledger.lines[line].issued = serial;
        buffers.each(&mut |touch| {
            let Some(buffer) = touch.buffer else { return };
            let mut new =
                Use { line, serial, writes: touch.access != Access::Read, bytes: touch.bytes.clone() };
            let uses = &mut buffer.history().uses;
            let is_crowded = uses.len() >= MAX_USES;
            uses.retain(|old| {
                let is_alike = old.line == line && old.writes == new.writes;
                if is_alike && is_crowded {
                    new.bytes = new.bytes.start.min(old.bytes.start)..new.bytes.end.max(old.bytes.end);
                }
                let is_covered = new.bytes.start <= old.bytes.start && old.bytes.end <= new.bytes.end;
                old.serial > ledger.lines[old.line].done && !(is_alike && is_covered)
            });
            uses.push(new);
        });
        // An event costs a microsecond, so a queue that is alone has none until one is asked for.
        if ledger.lines.iter().filter(|each| each.is_open).count() > 1 {
            ledger.lines[line].event(&*self.driver, serial)?;
        }
        Ok(())
    }

    /// Waits for `earlier`. If it failed, its buffers are poisoned, and its queue's next wait says why.
    pub(super) fn reach(&self, earlier: &Use) -> Result<()> {
        let event = match &mut self.ledger()?.lines[earlier.line] {
            line if earlier.serial <= line.done => return Ok(()),
            line => line.event(&*self.driver, earlier.serial)?,
        };
        // SAFETY: the event is this driver's.
        unsafe { self.driver.reach(event) }?;
        self.review(&mut *self.ledger()?, earlier.line, earlier.serial)
    }
}

impl Touch<'_> {
    /// Waits until the host may access the memory as this says.
    #[inline]
    pub(crate) fn await_device(&self) -> Result<()> {
        match self.buffer.and_then(|buffer| buffer.device()) {
            Some(device) => {
                conflicts(self, |_| true).iter().rev().try_for_each(|earlier| device.reach(earlier))
            }
            None => Ok(()),
        }
    }
}
