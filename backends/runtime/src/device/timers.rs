//! Times a stream's operations with pairs of events, for the profiler.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::driver::{Driver, Event, Stream};
use crate::Result;
use crate::profile::{self, Task};

/// When this many operations have unread times, the host waits for the stream and reads them.
const MAX_PENDING: usize = 1 << 10;

#[derive(Default)]
pub(super) struct Timers {
    spare: Vec<Event>,
    pending: Vec<(Arc<Task>, [Event; 2])>,
}

impl Timers {
    fn record_event(&mut self, driver: &dyn Driver, stream: Stream) -> Result<Event> {
        let event = self.spare.pop().map_or_else(|| driver.create_event(true), Ok)?;
        // SAFETY: `driver` created the stream and the event.
        unsafe { driver.record_event(stream, event) }.map(|()| event)
    }

    /// Records the event before an operation. Returns `None` unless a profiler wants the time of this thread's task.
    #[inline]
    pub(super) fn begin(&mut self, driver: &dyn Driver, stream: Stream) -> Option<(Arc<Task>, Event)> {
        Some((profile::timed_task()?, self.record_event(driver, stream).ok()?))
    }

    /// Records the event after an operation, given the result of [`begin`](Self::begin). If the driver fails, the time
    /// is lost, and the next wait reports the failure.
    #[inline]
    pub(super) fn end(&mut self, driver: &dyn Driver, stream: Stream, begun: Option<(Arc<Task>, Event)>) {
        if let Some((task, start)) = begun
            && let Ok(end) = self.record_event(driver, stream)
        {
            profile::expect_device_time();
            self.pending.push((task, [start, end]));
            if self.pending.len() >= MAX_PENDING {
                self.read(driver, stream);
            }
        }
    }

    /// If any times are unread, waits for the stream and passes them to the profiler.
    #[inline]
    pub(super) fn read(&mut self, driver: &dyn Driver, stream: Stream) {
        if !self.pending.is_empty() {
            _ = self.report(driver, stream);
        }
    }

    #[cold]
    fn report(&mut self, driver: &dyn Driver, stream: Stream) -> Result<()> {
        // The times are measured back from a new event, so that the device's clock and the host's never drift apart.
        let (pending, anchor) = (std::mem::take(&mut self.pending), self.record_event(driver, stream)?);
        // SAFETY: this driver created the event.
        unsafe { driver.sync_event(anchor) }?;
        let now = Instant::now();
        for (task, [start, end]) in pending {
            // SAFETY: the events are this driver's and timed, and have completed, since they precede the anchor.
            let seconds = |to| unsafe { driver.elapsed_seconds(start, to) };
            let until = |to| seconds(to).map(|seconds| Duration::from_secs_f64(seconds.max(0.0)));
            profile::device_time(&task, now - until(anchor)?, until(end)?);
            self.spare.extend([start, end]);
        }
        self.spare.push(anchor);
        Ok(())
    }
}
