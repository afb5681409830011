//! What happens when a launch faults.
//!
//! A line numbers its launches from one since its last wait, and logs them. A faulting lane leaves its launch's
//! number in the line's status, which makes later launches end at once, and gates pass that to other lines.
//! Whoever first sees a report stops the whole device, turns each report into an error, poisons what the logs
//! say was left unwritten, and clears the statuses.

use std::mem::offset_of;

use einkorn_primitives::fault::{REPLAYED, Report};
use einkorn_primitives::status::Status;

use super::ledger::{Device, Ledger, Line};
use super::log::Culprit;
use crate::{Error, ErrorKind, Result, error};

impl Device {
    /// Looks at how `line` has fared, whose work up to `serial` has ended.
    pub(super) fn review(&self, ledger: &mut Ledger, line: usize, serial: u64) -> Result<()> {
        let line = &mut ledger.lines[line];
        // SAFETY: the report lives as long as the device.
        if unsafe { self.driver.has_fault(line.report()) } {
            return self.recover(ledger);
        }
        line.done = line.done.max(serial);
        Ok(())
    }

    #[cold]
    fn recover(&self, ledger: &mut Ledger) -> Result<()> {
        // SAFETY: the streams are this driver's.
        ledger.lines.iter().try_for_each(|line| unsafe { self.driver.wait(line.stream) })?;
        let faults = ledger.lines.iter().map(|line| self.take_fault(line)).collect::<Result<Vec<_>>>()?;
        for (line, fault) in ledger.lines.iter_mut().zip(&faults) {
            if let Some((launch, _)) = fault {
                let cause = origin(&faults, fault);
                line.log.poison_from(*launch, &cause);
                line.failure.get_or_insert(cause);
                line.log.replays = 0;
                // This also clears the tickets and locks that the lanes left behind.
                let (from, to) = (offset_of!(Status, faulted), offset_of!(Status, output));
                // SAFETY: the range is within the status. The wait keeps later gates from seeing the old flag.
                unsafe {
                    self.driver.set(
                        line.stream,
                        line.status().cast::<u8>().wrapping_add(from),
                        0,
                        to - from,
                    )?;
                    self.driver.wait(line.stream)?;
                }
            }
            line.log.clear();
            line.done = line.issued;
        }
        Ok(())
    }

    /// Clears the report of a line that is idle.
    fn take_fault(&self, line: &Line) -> Result<Option<Fault>> {
        // SAFETY: the report is valid, and no lane is running.
        let Some((sequence, panic)) = (unsafe { Report::take(&mut *line.report()) }) else { return Ok(None) };
        let mut replays = 0_u32;
        if sequence & REPLAYED != 0 {
            let field = line.status().cast::<u8>().wrapping_add(offset_of!(Status, replays));
            // SAFETY: both are a `u32`, and the copy is waited for.
            unsafe {
                self.driver.copy(line.stream, (&raw mut replays).cast(), field, size_of::<u32>())?;
                self.driver.wait(line.stream)?;
            }
        }
        let (launch, culprit) = line.log.find(sequence, replays);
        Ok(Some(match (culprit, panic) {
            (Culprit::Kernel(label), Some(panic)) => (launch, Ok(Error::panicked(label, panic))),
            (Culprit::Line(other), _) => (launch, Err(other)),
            (Culprit::Kernel(_), None) => unreachable!("only a gate inherits a fault"),
        }))
    }
}

/// The place in its line's log, and the error or the line that it was inherited from.
type Fault = (usize, std::result::Result<Error, usize>);

/// The error of the kernel that `fault` goes back to. A line faults after the one that it inherits from.
fn origin(faults: &[Option<Fault>], fault: &Option<Fault>) -> Error {
    match fault {
        Some((_, Ok(cause))) => cause.clone(),
        Some((_, Err(other))) => origin(faults, &faults[*other]),
        None => error(ErrorKind::System, "a launch gave way to a fault that no kernel reported"),
    }
}
