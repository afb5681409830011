//! How the host learns of a panic in a kernel, and recovers from it.
//!
//! A GPU thread that panics writes its launch's sequence number to the status of its [fault domain](super::domain),
//! which makes the domain's later launches exit at once. It also writes a report to pinned memory.
//!
//! The first host thread to see a report waits for all streams of the device. It then turns each report into an error,
//! poisons the buffers that the logs show to be incomplete, and clears the statuses. From then on the host skips the
//! launches of the thread whose kernel failed, until a wait has returned the error to that thread. So the outcome does
//! not depend on which thread finds a fault, or when.

use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use einkorn_primitives::fault::{REPLAYED, Report};
use einkorn_primitives::status::Status;

use super::dependencies::{FaultSource, Point};
use super::domain::HostThread;
use super::state::{Device, DeviceState, StreamState};
use crate::{Error, Result};

/// A fault that has not yet been returned to the thread that launched the kernel.
pub(super) struct Failure {
    pub thread: HostThread,
    pub cause: Error,
    pub found: Instant,
}

impl StreamState {
    /// The index in `failures` of the calling thread's failure, if it has one.
    #[inline]
    pub(super) fn own_failure(&self) -> Option<usize> {
        self.failures.iter().position(|failure| failure.thread.is_current())
    }
}

impl Device {
    /// Checks a stream for faults, now that its operations up to `ended` have ended.
    pub(super) fn check_faults(&self, state: &mut DeviceState, ended: Point) -> Result<()> {
        // SAFETY: a report lives as long as the device.
        let has_fault = |&domain: &usize| unsafe { self.driver.has_fault(state.domains[domain].report()) };
        if state.streams[ended.stream].domains.iter().any(has_fault) {
            return self.recover(state);
        }
        state.tracker.note_done(ended);
        Ok(())
    }

    /// Waits for `stream` while holding the device's lock, and [retires](Self::retire) its work.
    pub(super) fn sync_and_retire(&self, state: &mut DeviceState, stream: usize) -> Result<()> {
        // SAFETY: this driver created the stream.
        let waited = unsafe { self.driver.sync_stream(state.streams[stream].handle) };
        self.retire(state, state.tracker.latest(stream), waited)
    }

    /// Checks a stream for faults, empties its logs and reads its timers. `waited` is the outcome of a wait for its
    /// operations up to `ended`, which must include all its launches and copies.
    pub(super) fn retire(&self, state: &mut DeviceState, ended: Point, waited: Result<()>) -> Result<()> {
        let outcome = waited.and_then(|()| self.check_faults(state, ended));
        let stream = &mut state.streams[ended.stream];
        for &domain in &stream.domains {
            let log = &mut state.tracker.logs[domain];
            outcome.as_ref().err().inspect(|cause| log.poison_from(0, cause));
            log.clear();
        }
        stream.timers.read(&*self.driver, stream.handle);
        outcome
    }

    /// Waits for all streams, turns the fault of each domain into a [`Failure`], and makes the domains usable again.
    #[cold]
    fn recover(&self, state: &mut DeviceState) -> Result<()> {
        self.recoveries.fetch_add(1, Relaxed);
        self.sync_streams(state)?;
        let faults = (0..state.domains.len()).map(|domain| self.take_fault(state, domain));
        let faults = faults.collect::<Result<Vec<_>>>()?;
        let mut outcome = Ok(());
        for ((domain, log), fault) in state.domains.iter_mut().zip(&mut state.tracker.logs).zip(&faults) {
            if let Some((launch, _)) = fault {
                let (cause, failures) = (origin(&faults, fault), &mut state.streams[domain.stream].failures);
                log.poison_from(*launch, &cause);
                if !failures.iter().any(|known| known.thread == domain.thread) {
                    failures.push(Failure { thread: domain.thread.clone(), cause, found: Instant::now() });
                }
                // SAFETY: this is the domain's driver, and all streams are idle.
                outcome = outcome.and(unsafe { domain.reset(&*self.driver, log) });
            }
            log.clear();
        }
        (0..state.streams.len()).for_each(|stream| state.tracker.note_done(state.tracker.latest(stream)));
        outcome
    }

    /// Reads and clears the report of an idle domain.
    fn take_fault(&self, state: &DeviceState, number: usize) -> Result<Option<Fault>> {
        let (domain, mut replays) = (&state.domains[number], 0_u32);
        // SAFETY: the report is valid, and no kernel is running.
        let Some((sequence, panic)) = (unsafe { Report::take(&mut *domain.report()) }) else {
            return Ok(None);
        };
        if sequence & REPLAYED != 0 {
            let field = domain.status().cast::<u8>().wrapping_add(offset_of!(Status, replays));
            // SAFETY: the source and the target are each a `u32`.
            unsafe {
                self.driver.memcpy_sync(domain.handle, (&raw mut replays).cast(), field, size_of::<u32>())
            }?;
        }
        let (launch, source) = state.tracker.logs[number].find(sequence, replays);
        Ok(Some(match (source, panic) {
            (FaultSource::Kernel(label), Some(panic)) => (launch, Ok(Error::panicked(label, panic))),
            (FaultSource::Domain(other), _) => (launch, Err(other)),
            (FaultSource::Kernel(_), None) => unreachable!("only a propagation inherits a fault"),
        }))
    }
}

/// The number of the launch that faulted, with its error, or with the domain from which it inherited the fault.
type Fault = (u64, std::result::Result<Error, usize>);

/// Follows an inherited fault back to the kernel that panicked, and returns its error. The chain has no cycle, since a
/// domain faults later than the one from which it inherits.
fn origin(faults: &[Option<Fault>], fault: &Option<Fault>) -> Error {
    match fault {
        Some((_, Ok(cause))) => cause.clone(),
        Some((_, Err(other))) => origin(faults, &faults[*other]),
        None => err!(System, "a launch gave way to a fault that no kernel reported"),
    }
}
