//! What the queues of one device know of each other.
//!
//! Work is ordered and noted under the lock of the device's state, and a wait that finds no fault happens outside it. A
//! stream outlives its queue and serves the next, so its events and its fault domains are valid as long as the device.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use einkorn_primitives::emulator;

use super::domain::FaultDomain;
use super::driver::{Driver, Event, Function, Stream};
use super::exit;
use super::faults::Failure;
use super::locks::Locks;
use super::timers::Timers;
use crate::{ErrorKind, Result, error, locked};

/// How many of a stream's latest operations can be waited for exactly. For an older one, a later one is.
const EVENTS: usize = 64;

/// A GPU, or the emulator.
pub(crate) struct Device {
    pub(super) driver: Box<dyn Driver>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub streams: Vec<StreamState>,
    pub domains: Vec<FaultDomain>,
    /// The device's lock table, once it has a stream.
    pub locks: Option<Locks>,
    /// The kernel that [passes faults on](super::order::PropagateFault), once it has been needed.
    pub propagate: Option<Function>,
}

// SAFETY: the state owns what its pointers address, and a driver works from any thread.
unsafe impl Send for State {}

pub(super) struct StreamState {
    pub handle: Stream,
    /// Whether a queue has it.
    pub is_open: bool,
    /// The numbers of its fault domains.
    pub domains: Vec<usize>,
    /// The faults that have been found, and that their threads have not yet been told of.
    pub failures: Vec<Failure>,
    pub timers: Timers,
    /// For the meetings with a stream of other code.
    pub handshake: Option<Event>,
    /// The serial number of the latest operation. They count from one, and never start again.
    pub issued: u64,
    /// That of the latest that is known to have ended, and whose faults are known.
    pub done: u64,
    /// By serial number, modulo their count: an event, and the operation that it lies behind.
    events: [Option<(Event, u64)>; EVENTS],
    /// For each other stream, the serial number of its last operation that this stream waits for.
    pub waited_until: Vec<u64>,
}

impl StreamState {
    /// An event at or behind the operation with this serial number.
    pub(super) fn event(&mut self, driver: &dyn Driver, serial: u64) -> Result<Event> {
        let slot = &mut self.events[serial as usize % EVENTS];
        let (event, behind) = match slot {
            Some(slot) => slot,
            None => slot.insert((driver.event(false)?, 0)),
        };
        if *behind < serial {
            // SAFETY: the handles are this driver's.
            unsafe { driver.mark(self.handle, *event) }?;
            *behind = self.issued;
        }
        Ok(*event)
    }
}

impl Device {
    pub(super) fn new(driver: Box<dyn Driver>) -> Arc<Self> {
        let device = Arc::new(Self { driver, state: Mutex::default() });
        exit::watch(&device);
        device
    }

    #[inline]
    pub(super) fn state(&self) -> Result<MutexGuard<'_, State>> {
        refuse_in_lane()?;
        Ok(locked(&self.state))
    }

    /// Takes a stream for a new queue, and returns its number.
    pub(super) fn open_stream(&self, state: &mut State) -> Result<usize> {
        let number = state.streams.iter().position(|stream| !stream.is_open).unwrap_or(state.streams.len());
        if number == state.streams.len() {
            state.streams.push(StreamState {
                handle: self.driver.stream()?,
                is_open: false,
                domains: Vec::new(),
                failures: Vec::new(),
                timers: Timers::default(),
                handshake: None,
                issued: 0,
                done: 0,
                events: [None; EVENTS],
                waited_until: Vec::new(),
            });
            state.streams.iter_mut().for_each(|stream| stream.waited_until.resize(number + 1, 0));
        }
        if state.locks.is_none() {
            // SAFETY: the stream is this driver's.
            state.locks = Some(unsafe { Locks::open(&*self.driver, state.streams[number].handle) }?);
        }
        // Most streams need just one, and a first launch should not have to allocate.
        self.domain(state, number)?;
        state.streams[number].is_open = true;
        Ok(number)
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
        let (driver, state) = (&*self.driver, self.state.get_mut().unwrap_or_else(PoisonError::into_inner));
        for domain in &mut state.domains {
            // SAFETY: each queue waited for its work when it was dropped.
            unsafe { domain.release(driver, state.streams[domain.stream].handle) };
        }
        if let Some(locks) = state.locks.take() {
            // SAFETY: as above, and the table came with the first stream.
            unsafe { locks.close(driver, state.streams[0].handle) };
        }
    }
}
