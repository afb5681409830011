//! The device's own timestamps around a stream's work, for the profiler.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::driver::{Driver, Event, Stream};
use crate::Result;
use crate::profile::{self, Task};

/// Beyond this many pieces of work, a stream waits to read their times.
const MAX_PENDING: usize = 1 << 10;

#[derive(Default)]
pub(super) struct Timers {
    spare: Vec<Event>,
    pending: Vec<(Arc<Task>, [Event; 2])>,
}

impl Timers {
    fn record_event(&mut self, driver: &dyn Driver, stream: Stream) -> Result<Event> {
        let event = self.spare.pop().map_or_else(|| driver.create_event(true), Ok)?;
        // SAFETY: the stream is the driver's.
        unsafe { driver.record_event(stream, event) }.map(|()| event)
    }

    /// To be called before work is queued. None unless this thread's task is timed.
    #[inline]
    pub(super) fn begin(&mut self, driver: &dyn Driver, stream: Stream) -> Option<(Arc<Task>, Event)> {
        Some((profile::timed_task()?, self.record_event(driver, stream).ok()?))
    }

    /// Takes what [`begin`](Self::begin) gave. A failure of the driver loses the time, and the next wait reports it.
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

    /// Waits for the stream if any time is unread, and reports those.
    #[inline]
    pub(super) fn read(&mut self, driver: &dyn Driver, stream: Stream) {
        if !self.pending.is_empty() {
            _ = self.report(driver, stream);
        }
    }

    #[cold]
    fn report(&mut self, driver: &dyn Driver, stream: Stream) -> Result<()> {
        // A new event ties the device's clock to the host's, so the two never drift apart.
        let (pending, anchor) = (std::mem::take(&mut self.pending), self.record_event(driver, stream)?);
        // SAFETY: the events are this driver's and timed, and the anchor is behind the others.
        unsafe {
            driver.sync_event(anchor)?;
            let now = Instant::now();
            for (task, [start, end]) in pending {
                let between = |to| {
                    driver.elapsed_seconds(start, to).map(|seconds| Duration::from_secs_f64(seconds.max(0.0)))
                };
                profile::device_time(&task, now - between(anchor)?, between(end)?);
                self.spare.extend([start, end]);
            }
        }
        self.spare.push(anchor);
        Ok(())
    }
}
