//! What the queues of one device know of each other.
//!
//! Each queue has a *line* in the device's ledger. Work is ordered and noted under the ledger's lock, and a wait
//! that finds no fault happens outside it. A line outlives its queue and serves the next, so its stream, its events
//! and its status are valid as long as the device.

use std::alloc::Layout;
use std::mem::offset_of;
use std::sync::{Mutex, MutexGuard, PoisonError};

use einkorn_primitives::emulator;
use einkorn_primitives::fault::Report;
use einkorn_primitives::kernel::Descriptor;
use einkorn_primitives::status::Status;

use super::driver::{Driver, Event, Function, Stream};
use super::log::Log;
use super::region::Region;
use super::timers::Timers;
use crate::{Error, ErrorKind, Place, Result, error, locked};

/// How many of a line's latest pieces of work can be waited for exactly. For an older one, a later one is.
const EVENTS: usize = 64;

/// A GPU, or the emulator.
pub(crate) struct Device {
    pub(super) driver: Box<dyn Driver>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub lines: Vec<Line>,
    /// The [`Gate`](super::Gate), once there are two lines.
    pub gate: Option<(&'static Descriptor, Function)>,
}

// SAFETY: the ledger owns what its pointers address, and a driver works from any thread.
unsafe impl Send for Ledger {}

pub(super) struct Line {
    pub stream: Stream,
    /// Whether a queue has it.
    pub is_open: bool,
    /// A [`Status`], on the device.
    status: Region,
    /// A [`Report`], pinned.
    report: Region,
    pub log: Log,
    pub timers: Timers,
    /// For the meetings with a stream of other code.
    pub handshake: Option<Event>,
    /// What the queue's next wait returns.
    pub failure: Option<Error>,
    /// The serial number of the latest piece of work. They count from one, and never start again.
    pub issued: u64,
    /// That of the latest that is known to have ended, and whose faults are known.
    pub done: u64,
    /// By serial number, modulo their count: an event, and the work that it lies behind.
    events: [Option<(Event, u64)>; EVENTS],
    /// By line: up to where this one waits for its work, and up to where it inherits its faults.
    pub follows: Vec<[u64; 2]>,
}

impl Line {
    pub(super) fn status(&self) -> *mut Status {
        self.status.start().cast()
    }

    pub(super) fn report(&self) -> *mut Report {
        self.report.start().cast()
    }

    /// An event at or behind the work with this serial number.
    pub(super) fn event(&mut self, driver: &dyn Driver, serial: u64) -> Result<Event> {
        let slot = &mut self.events[serial as usize % EVENTS];
        let (event, behind) = match slot {
            Some(slot) => slot,
            None => slot.insert((driver.event(false)?, 0)),
        };
        if *behind < serial {
            // SAFETY: the handles are this driver's.
            unsafe { driver.mark(self.stream, *event) }?;
            *behind = self.issued;
        }
        Ok(*event)
    }

    fn prepare(&mut self, driver: &dyn Driver) -> Result<()> {
        // SAFETY: nothing uses the regions yet, they are as large as what is written, and the wait keeps
        // `address` alive for the copy.
        unsafe {
            let report = self.report.reserve(driver, self.stream, Layout::new::<Report>())?;
            report.write_bytes(0, size_of::<Report>());
            let status = self.status.reserve(driver, self.stream, Layout::new::<Status>())?;
            driver.set(self.stream, status, 0, size_of::<Status>())?;
            let address = report.expose_provenance().to_ne_bytes();
            let field = status.wrapping_add(offset_of!(Status, report));
            driver.copy(self.stream, field, address.as_ptr(), address.len())?;
            driver.wait(self.stream)
        }
    }

    /// # Safety
    ///
    /// No work uses the line any more.
    unsafe fn release(&mut self, driver: &dyn Driver) {
        // SAFETY: the caller's promise.
        unsafe {
            self.status.release(driver, self.stream);
            self.report.release(driver, self.stream);
        }
    }
}

impl Device {
    pub(super) fn new(driver: Box<dyn Driver>) -> Self {
        Self { driver, ledger: Mutex::default() }
    }

    #[inline]
    pub(super) fn ledger(&self) -> Result<MutexGuard<'_, Ledger>> {
        refuse_in_lane()?;
        Ok(locked(&self.ledger))
    }

    /// Takes a line for a new queue, and returns its number.
    pub(super) fn open_line(&self, ledger: &mut Ledger) -> Result<usize> {
        if let Some(number) = ledger.lines.iter().position(|line| !line.is_open) {
            ledger.lines[number].is_open = true;
            return Ok(number);
        }
        let mut line = Line {
            stream: self.driver.stream()?,
            is_open: true,
            status: Region::new(Place::Device),
            report: Region::new(Place::Pinned),
            log: Log::default(),
            timers: Timers::default(),
            handshake: None,
            failure: None,
            issued: 0,
            done: 0,
            events: [None; EVENTS],
            follows: Vec::new(),
        };
        // SAFETY: a line that is not ready has had no launch.
        line.prepare(&*self.driver).inspect_err(|_| unsafe { line.release(&*self.driver) })?;
        ledger.lines.push(line);
        let count = ledger.lines.len();
        ledger.lines.iter_mut().for_each(|line| line.follows.resize(count, [0; 2]));
        Ok(count - 1)
    }
}

/// The emulator runs its lanes under the locks that a call from one would need.
#[inline]
pub(super) fn refuse_in_lane() -> Result<()> {
    if emulator::in_lane() {
        return Err(error(ErrorKind::WrongSpace, "a kernel on a GPU cannot use an execution space"));
    }
    Ok(())
}

impl Drop for Device {
    fn drop(&mut self) {
        for line in &mut self.ledger.get_mut().unwrap_or_else(PoisonError::into_inner).lines {
            // SAFETY: each queue waited for its work when it was dropped.
            unsafe { line.release(&*self.driver) };
        }
    }
}
