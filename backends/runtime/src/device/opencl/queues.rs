//! The command queues of a space, and the markers in them.

use std::ptr::{null, null_mut};
use std::sync::Mutex;

use opencl_sys::{cl_command_queue, cl_event};

use super::api::{self, status};
use crate::device::vendor::call;
use crate::{Result, locked};

/// The host runs at most two such batches of commands ahead of a queue. OpenCL itself sets no limit, and a command that waits takes about a
/// kilobyte, so a loop of launches would otherwise fill the host's memory.
const BATCH: u32 = 128;

/// A point in a queue.
pub(super) struct Marker(cl_event);

// SAFETY: OpenCL's objects work from any thread.
unsafe impl Send for Marker {}
// SAFETY: as above.
unsafe impl Sync for Marker {}

impl Marker {
    /// # Safety
    ///
    /// The queue is live.
    pub(super) unsafe fn behind(queue: cl_command_queue) -> Result<Self> {
        let mut event = null_mut();
        // SAFETY: the queue is live, and the marker owns the one reference to its event.
        unsafe { call!(clEnqueueMarkerWithWaitList(queue, 0, null(), &raw mut event)) }.map(|()| Self(event))
    }

    pub(super) fn event(&self) -> &cl_event {
        &self.0
    }

    pub(super) fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { call!(clWaitForEvents(1, &self.0)) }
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: this is the marker's own reference.
        unsafe { status!(clReleaseEvent(self.0)) };
    }
}

struct Queue {
    handle: cl_command_queue,
    /// The commands of the current batch.
    commands: u32,
    /// The end of the batch before it.
    earlier: Option<Marker>,
}

// SAFETY: OpenCL's objects work from any thread.
unsafe impl Send for Queue {}

#[derive(Default)]
pub(super) struct Queues(Mutex<Vec<Queue>>);

impl Queues {
    /// # Safety
    ///
    /// The caller gives up its reference to a live queue.
    pub(super) unsafe fn adopt(&self, handle: cl_command_queue) {
        locked(&self.0).push(Queue { handle, commands: 0, earlier: None });
    }

    /// Starts the command that has just been queued, which OpenCL may otherwise hold back. It may wait for much earlier ones.
    pub(super) fn submit(&self, handle: cl_command_queue) -> Result<()> {
        let mut all = locked(&self.0);
        let queue = all.iter_mut().find(|queue| queue.handle == handle).expect("the space has created it");
        queue.commands = (queue.commands + 1) % BATCH;
        let due = match queue.commands {
            // SAFETY: the queue lives as long as `self`.
            0 => queue.earlier.replace(unsafe { Marker::behind(handle) }?),
            _ => None,
        };
        drop(all);
        // SAFETY: as above.
        unsafe { call!(clFlush(handle)) }?;
        due.map_or(Ok(()), |marker| marker.wait())
    }

    /// Waits for all of them.
    pub(super) fn finish(&self) -> Result<()> {
        let handles = Vec::from_iter(locked(&self.0).iter().map(|queue| queue.handle));
        // SAFETY: the queues live as long as `self`.
        handles.into_iter().try_for_each(|handle| unsafe { call!(clFinish(handle)) })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: this is the only reference, and OpenCL keeps the queue until its work has ended.
        unsafe { status!(clReleaseCommandQueue(self.handle)) };
    }
}
