//! The state that all queues of one device share: its streams, its fault domains, and their dependencies.
//!
//! Work is queued and tracked under the lock of this state. A wait that finds no fault blocks without holding the lock.
//! A stream outlives its queue and is reused by the next, so its events and fault domains live as long as the device.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use einkorn_primitives::emulator;

use super::dependencies::{Point, Tracker};
use super::domain::FaultDomain;
use super::driver::{Driver, Event, Function, Stream};
use super::exit;
use super::faults::Failure;
use super::locks::Locks;
use super::timers::Timers;
use crate::{Result, locked};

/// The size of a stream's ring of events. A wait for an operation older than this many waits for a later one instead.
const EVENTS: usize = 64;

/// A GPU, or the emulator.
pub(crate) struct Device {
    pub(super) driver: Box<dyn Driver>,
    state: Mutex<DeviceState>,
    /// How often the device has recovered from faults. It changes only while the state is locked.
    pub(super) recoveries: AtomicU64,
}

/// The tracker numbers the streams and the domains as these vectors do.
#[derive(Default)]
pub(super) struct DeviceState {
    pub streams: Vec<StreamState>,
    pub domains: Vec<FaultDomain>,
    pub tracker: Tracker,
    /// The device's lock table, which is opened with its first stream.
    pub locks: Option<Locks>,
    /// The kernel [`PropagateFault`](super::order::PropagateFault), once it is loaded.
    pub propagate: Option<Function>,
}

// SAFETY: the state owns what its pointers address, and a driver works from any thread.
unsafe impl Send for DeviceState {}

pub(super) struct StreamState {
    pub handle: Stream,
    /// Whether a queue is using the stream.
    pub is_open: bool,
    /// The indices of the stream's fault domains.
    pub domains: Vec<usize>,
    /// The faults that the host has found, but not yet returned to the threads that launched the kernels.
    pub failures: Vec<Failure>,
    pub timers: Timers,
    /// The event with which [`Queue::join`](super::Queue::join) orders this stream and another library's.
    pub join_event: Option<Event>,
    /// A ring indexed by serial number. Each entry is an event, and the operation after which it was last recorded.
    events: [Option<(Event, u64)>; EVENTS],
}

impl Device {
    pub(crate) fn new(driver: Box<dyn Driver>) -> Arc<Self> {
        let device = Arc::new(Self { driver, state: Mutex::default(), recoveries: AtomicU64::new(0) });
        exit::watch(&device);
        device
    }

    #[inline]
    pub(super) fn state(&self) -> Result<MutexGuard<'_, DeviceState>> {
        refuse_in_kernel()?;
        Ok(locked(&self.state))
    }

    /// Finds or creates a stream for a new queue, and returns its index.
    pub(super) fn open_stream(&self, state: &mut DeviceState) -> Result<usize> {
        let number = state.streams.iter().position(|stream| !stream.is_open).unwrap_or(state.streams.len());
        if number == state.streams.len() {
            state.streams.push(StreamState {
                handle: self.driver.create_stream()?,
                is_open: false,
                domains: Vec::new(),
                failures: Vec::new(),
                timers: Timers::default(),
                join_event: None,
                events: [None; EVENTS],
            });
            state.tracker.add_stream();
        }
        if state.locks.is_none() {
            // SAFETY: this driver created the stream.
            state.locks = Some(unsafe { Locks::open(&*self.driver, state.streams[number].handle) }?);
        }
        // Most streams need only one fault domain. Creating it now keeps the first launch from allocating.
        self.domain(state, number)?;
        state.streams[number].is_open = true;
        Ok(number)
    }

    /// Returns an event that completes no earlier than the operation at `point`, recording one if necessary.
    pub(super) fn event_after(&self, state: &mut DeviceState, point: Point) -> Result<Event> {
        let stream = &mut state.streams[point.stream];
        let (event, recorded_after) = match &mut stream.events[point.serial as usize % EVENTS] {
            Some(entry) => entry,
            empty => empty.insert((self.driver.create_event(false)?, 0)),
        };
        if *recorded_after < point.serial {
            // SAFETY: this driver created the stream and the event.
            unsafe { self.driver.record_event(stream.handle, *event) }?;
            *recorded_after = state.tracker.latest(point.stream).serial;
        }
        Ok(*event)
    }

    /// Blocks the host until all of einkorn's streams on the device are idle.
    pub(super) fn sync_streams(&self, state: &DeviceState) -> Result<()> {
        // SAFETY: this driver created the streams.
        state.streams.iter().try_for_each(|stream| unsafe { self.driver.sync_stream(stream.handle) })
    }
}

/// Fails within an emulated kernel. The emulator runs kernels while the locks of the queue and the device are held, so
/// a call into the runtime from there would deadlock.
#[inline]
pub(super) fn refuse_in_kernel() -> Result<()> {
    if emulator::in_kernel() {
        return Err(err!(WrongSpace, "a kernel on a GPU cannot use an execution space"));
    }
    Ok(())
}

impl Drop for Device {
    fn drop(&mut self) {
        let (driver, state) = (&*self.driver, self.state.get_mut().unwrap_or_else(PoisonError::into_inner));
        // SAFETY: no work is left, since each queue waited for its own when it was dropped.
        state.domains.iter_mut().for_each(|domain| unsafe { domain.release(driver) });
        if let Some(locks) = state.locks.take() {
            // SAFETY: no work is left, and the table was opened on the first stream.
            unsafe { locks.close(driver, state.streams[0].handle) };
        }
    }
}
