//! What happens when a launch faults.
//!
//! A faulting thread leaves its launch's number in the status of its [domain](super::domain), which makes the domain's later
//! launches end at once. Whoever first sees a report waits for the whole device, turns each report into an error, poisons
//! what the logs say was left unwritten, and clears the statuses. From then on the host skips the launches of the thread
//! whose kernel failed, until a wait has given that thread its error. So it makes no difference who finds a fault, or when.

use std::mem::offset_of;
use std::time::Instant;

use einkorn_primitives::fault::{REPLAYED, Report};
use einkorn_primitives::status::Status;

use super::domain::HostThread;
use super::log::Culprit;
use super::state::{Device, State, StreamState};
use crate::{Error, ErrorKind, Result, error};

/// A fault that its thread has not been told of.
pub(super) struct Failure {
    pub thread: HostThread,
    pub cause: Error,
    pub found: Instant,
}

impl StreamState {
    /// The place among the failures of the calling thread's.
    #[inline]
    pub(super) fn own_failure(&self) -> Option<usize> {
        self.failures.iter().position(|failure| failure.thread.is_current())
    }
}

impl Device {
    /// Looks at how `stream` has fared, whose operations up to `serial` have ended.
    pub(super) fn review(&self, state: &mut State, stream: usize, serial: u64) -> Result<()> {
        // SAFETY: a report lives as long as the device.
        let has_fault = |&domain: &usize| unsafe { self.driver.has_fault(state.domains[domain].report()) };
        if state.streams[stream].domains.iter().any(has_fault) {
            return self.recover(state);
        }
        state.streams[stream].done = state.streams[stream].done.max(serial);
        Ok(())
    }

    /// Waits for `stream` without letting go of the state, and [concludes](Self::conclude) it.
    pub(super) fn finish(&self, state: &mut State, stream: usize) -> Result<()> {
        let StreamState { handle, issued, .. } = state.streams[stream];
        // SAFETY: the stream is this driver's.
        self.conclude(state, stream, issued, unsafe { self.driver.wait(handle) })
    }

    /// Empties the logs of a stream. `waited` is the outcome of a wait for its operations up to `serial`, which are all its
    /// launches and copies.
    pub(super) fn conclude(
        &self,
        state: &mut State,
        stream: usize,
        serial: u64,
        waited: Result<()>,
    ) -> Result<()> {
        let outcome = waited.and_then(|()| self.review(state, stream, serial));
        let stream = &mut state.streams[stream];
        for &domain in &stream.domains {
            let log = &mut state.domains[domain].log;
            outcome.as_ref().err().inspect(|cause| log.poison_from(0, cause));
            log.clear();
        }
        stream.timers.read(&*self.driver, stream.handle);
        outcome
    }

    #[cold]
    fn recover(&self, state: &mut State) -> Result<()> {
        // SAFETY: the streams are this driver's.
        state.streams.iter().try_for_each(|stream| unsafe { self.driver.wait(stream.handle) })?;
        let faults = (0..state.domains.len()).map(|domain| self.take_fault(state, domain));
        let (faults, table) = (faults.collect::<Result<Vec<_>>>()?, state.lock_table());
        let mut outcome = Ok(());
        for (domain, fault) in state.domains.iter_mut().zip(&faults) {
            if let Some((launch, _)) = fault {
                let (cause, stream) = (origin(&faults, fault), &mut state.streams[domain.stream]);
                domain.log.poison_from(*launch, &cause);
                if !stream.failures.iter().any(|known| known.thread == domain.thread) {
                    stream.failures.push(Failure {
                        thread: domain.thread.clone(),
                        cause,
                        found: Instant::now(),
                    });
                }
                // SAFETY: all streams are idle.
                outcome = outcome.and(unsafe { domain.reset(&*self.driver, stream.handle, table) });
            }
            domain.log.clear();
        }
        state.streams.iter_mut().for_each(|stream| stream.done = stream.issued);
        outcome
    }

    /// Clears the report of a domain that is idle.
    fn take_fault(&self, state: &State, domain: usize) -> Result<Option<Fault>> {
        let (domain, mut replays) = (&state.domains[domain], 0_u32);
        // SAFETY: the report is valid, and no kernel is running.
        let Some((sequence, panic)) = (unsafe { Report::take(&mut *domain.report()) }) else {
            return Ok(None);
        };
        if sequence & REPLAYED != 0 {
            let field = domain.status().cast::<u8>().wrapping_add(offset_of!(Status, replays));
            let stream = state.streams[domain.stream].handle;
            // SAFETY: both are a `u32`, and the copy is waited for.
            unsafe {
                self.driver.copy(stream, (&raw mut replays).cast(), field, size_of::<u32>())?;
                self.driver.wait(stream)?;
            }
        }
        let (launch, culprit) = domain.log.find(sequence, replays);
        Ok(Some(match (culprit, panic) {
            (Culprit::Kernel(label), Some(panic)) => (launch, Ok(Error::panicked(label, panic))),
            (Culprit::Domain(other), _) => (launch, Err(other)),
            (Culprit::Kernel(_), None) => unreachable!("only a propagation inherits a fault"),
        }))
    }
}

/// The number of the launch, and the error or the domain that it was inherited from.
type Fault = (u64, std::result::Result<Error, usize>);

/// The error of the kernel that `fault` goes back to. A domain faults after the one that it inherits from.
fn origin(faults: &[Option<Fault>], fault: &Option<Fault>) -> Error {
    match fault {
        Some((_, Ok(cause))) => cause.clone(),
        Some((_, Err(other))) => origin(faults, &faults[*other]),
        None => error(ErrorKind::System, "a launch gave way to a fault that no kernel reported"),
    }
}
