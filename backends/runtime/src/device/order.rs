//! Carries out what the [dependency tracker](super::dependencies) answers.
//!
//! A dependency between two streams becomes an event wait. An inherited fault becomes a launch of [`PropagateFault`].

use einkorn_primitives::fault::{Watched, sequence_number};
use einkorn_primitives::kernel::{Descriptor, Kernel, Tuning};
use einkorn_primitives::{fault, simt};

use super::dependencies::{Entry, Launches, Point, conflicts};
use super::driver::Call;
use super::state::{Device, DeviceState};
use crate::usage::try_each;
use crate::{BufferUse, Result, UseList};

/// The kernel that makes its own fault domain fault if the watched launches of another domain have.
pub(super) struct PropagateFault;

impl Kernel for PropagateFault {
    type Args = Watched;
    type Captures = ();
    type Body = Self;

    const TUNING: Tuning = Tuning { block: 64, ..Tuning::DEFAULT };

    #[inline(always)]
    unsafe fn run_thread(other: &Self::Args, (): &()) {
        if simt::thread_index() == 0 {
            // SAFETY: the launch has one block, watches a status on the same device, and is skipped after a fault.
            unsafe { fault::inherit(*other) }
        }
    }
}

impl Device {
    /// Makes `stream` wait for the conflicting accesses of other streams to the buffers.
    #[inline]
    pub(super) fn wait_for_conflicts(
        &self,
        state: &mut DeviceState,
        stream: usize,
        uses: &dyn UseList,
    ) -> Result<()> {
        if state.streams.len() == 1 {
            return Ok(());
        }
        try_each(uses, |usage| {
            let Some(buffer) = usage.buffer else { return Ok(()) };
            let waits = state.tracker.waits(stream, &buffer.history().accesses, (usage.access, &usage.bytes));
            waits.into_iter().try_for_each(|earlier| self.stream_wait(state, stream, earlier))
        })
    }

    /// Makes the later work of `stream` wait for `earlier`, unless it already does.
    pub(super) fn stream_wait(&self, state: &mut DeviceState, stream: usize, earlier: Point) -> Result<()> {
        if state.tracker.must_wait(stream, earlier) {
            let event = self.event_after(state, earlier)?;
            // SAFETY: this driver created the stream and the event.
            unsafe { self.driver.stream_wait_event(state.streams[stream].handle, event) }?;
            state.tracker.note_wait(stream, earlier);
        }
        Ok(())
    }

    /// Makes `domain` inherit the faults that would invalidate the inputs among `uses`, and returns the launches that
    /// those faults would be in. The domain's stream must already [wait for](Self::wait_for_conflicts) the inputs.
    pub(super) fn inherit_faults(
        &self,
        state: &mut DeviceState,
        domain: usize,
        uses: &dyn UseList,
    ) -> Result<Vec<Launches>> {
        let mut all = Vec::new();
        uses.each(&mut |usage| {
            let Some(buffer) = usage.buffer else { return };
            state.tracker.fault_sources(&buffer.history().accesses, (usage.access, &usage.bytes), &mut all);
        });
        all.iter().try_for_each(|&source| self.propagate(state, domain, source)).map(|()| all)
    }

    /// Makes `domain` fault if one of the launches in `source` does, unless it already would.
    fn propagate(&self, state: &mut DeviceState, domain: usize, source: Launches) -> Result<()> {
        if state.tracker.must_propagate(domain, source) {
            let kernel = Descriptor::of::<PropagateFault>();
            let function = state.propagate.map_or_else(|| self.driver.load(kernel), Ok)?;
            state.propagate = Some(function);
            let (own, other) = (&state.domains[domain], state.domains[source.domain].status());
            let args =
                Watched { status: other, sequence: sequence_number(source.until), replays: source.replays };
            let sequence =
                sequence_number(state.tracker.logs[domain].push(Entry::Propagation(source.domain)));
            let call =
                Call { status: own.status(), sequence, ..Call::new(kernel, function, &raw const args) };
            // SAFETY: `args` has the kernel's argument type, and both statuses live as long as the device.
            unsafe { self.driver.launch(own.handle, &call) }?;
            state.tracker.note_propagation(domain, source);
        }
        Ok(())
    }

    /// Notes that `stream` has just queued an operation on the buffers, whose writes a fault in `sources` would
    /// invalidate.
    #[inline]
    pub(super) fn record_accesses(
        &self,
        state: &mut DeviceState,
        stream: usize,
        uses: &dyn UseList,
        sources: &[Launches],
    ) -> Result<()> {
        let at = state.tracker.issue(stream);
        uses.each(&mut |usage| {
            let Some(buffer) = usage.buffer else { return };
            state.tracker.record(&mut buffer.history().accesses, at, (usage.access, &usage.bytes), sources);
        });
        // Recording an event costs a microsecond, so a device's only queue records none until one is needed.
        if state.streams.iter().filter(|each| each.is_open).count() > 1 {
            self.event_after(state, at)?;
        }
        Ok(())
    }

    /// Blocks the host until `earlier` has ended. A fault is not returned here: it poisons the buffers, and the next
    /// wait of the thread that launched the kernel reports it.
    pub(super) fn host_wait(&self, earlier: Point) -> Result<()> {
        let event = match &mut *self.state()? {
            state if state.tracker.is_done(earlier) => return Ok(()),
            state => self.event_after(state, earlier)?,
        };
        // SAFETY: this driver created the event.
        unsafe { self.driver.sync_event(event) }?;
        self.check_faults(&mut *self.state()?, earlier)
    }
}

impl BufferUse<'_> {
    /// Blocks the host until no device work conflicts with this use.
    #[inline]
    pub(crate) fn await_device(&self) -> Result<()> {
        let Some(buffer) = self.buffer else { return Ok(()) };
        let Some(device) = buffer.device() else { return Ok(()) };
        let request = (self.access, &self.bytes);
        let waits: Vec<_> = conflicts(&buffer.history().accesses, request).map(|old| old.at).collect();
        waits.into_iter().try_for_each(|earlier| device.host_wait(earlier))
    }
}
