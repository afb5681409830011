//! Fault domains. A fault domain is the set of launches that one host thread makes on one stream.
//!
//! After a kernel panics, the later launches of its domain are skipped, and the domain's thread gets the error. Other
//! threads that launch on the same stream have domains of their own, and notice the panic only if they use the results.

use std::alloc::Layout;
use std::mem::offset_of;
use std::sync::{Arc, Weak};

use einkorn_primitives::fault::Report;
use einkorn_primitives::status::{Links, LockTable, Status};

use super::dependencies::Log;
use super::driver::{Driver, Memory, Stream};
use super::growable::GrowableBuffer;
use super::locks::LockTag;
use super::state::{Device, DeviceState};
use crate::Result;

/// The most fault domains of one stream, since each takes 2 MiB of device memory. When all are in use, a further thread
/// waits for the stream, which frees them.
const MAX_DOMAINS: usize = 16;

/// The identity of a host thread. All threads whose thread-locals are being destroyed count as one.
#[derive(Clone)]
pub(super) struct HostThread(Weak<()>);

impl PartialEq for HostThread {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

thread_local!(static ALIVE: Arc<()> = Arc::new(()));

impl HostThread {
    fn current() -> Self {
        Self(ALIVE.try_with(Arc::downgrade).unwrap_or_default())
    }

    #[inline]
    pub(super) fn is_current(&self) -> bool {
        self.0.as_ptr() == ALIVE.try_with(Arc::as_ptr).unwrap_or(Weak::new().as_ptr())
    }

    pub(super) fn has_ended(&self) -> bool {
        self.0.strong_count() == 0
    }
}

/// What a domain keeps in pinned memory.
#[repr(C)]
struct Pinned {
    report: Report,
    /// The source of the copy that writes the links into the status.
    links: Links,
}

/// The memory of one fault domain. The tracker has its [`Log`].
pub(super) struct FaultDomain {
    /// The index of the domain's stream.
    pub stream: usize,
    pub handle: Stream,
    /// The thread whose launches are in the domain's log. While the log is empty, any thread may take the domain over.
    pub thread: HostThread,
    /// A [`Status`], in device memory.
    status: GrowableBuffer,
    /// A [`Pinned`].
    pinned: GrowableBuffer,
    table: *mut LockTable,
    tag: LockTag,
}

impl FaultDomain {
    pub(super) fn status(&self) -> *mut Status {
        self.status.start().cast()
    }

    pub(super) fn report(&self) -> *mut Report {
        self.pinned.start().cast()
    }

    /// Queues the work that initialises the first `len` bytes of the status.
    ///
    /// # Safety
    ///
    /// `driver` has allocated both buffers, no queued work uses them, and `len` is within a [`Status`].
    unsafe fn write_status(&self, driver: &dyn Driver, len: usize) -> Result<()> {
        let source = self.pinned.start().wrapping_add(offset_of!(Pinned, links));
        let links = Links { report: self.report(), table: self.table, tag: self.tag.0 };
        // SAFETY: the pinned buffer holds a `Pinned` that no work uses, and `len` bytes of the status are allocated.
        // The source stays unchanged until the copy has been waited for.
        unsafe {
            source.cast::<Links>().write(links);
            driver.memset(self.handle, self.status.start(), 0, len)?;
            driver.memcpy(self.handle, self.status.start(), source, size_of::<Links>())
        }
    }

    /// Clears a fault from the status, and with it the ticket counter that the aborted kernel left behind. The domain
    /// gets a new tag, so the locks that the kernel still held stay with the old one.
    ///
    /// # Safety
    ///
    /// `driver` is the domain's, and all streams of the device are idle.
    pub(super) unsafe fn reset(&mut self, driver: &dyn Driver, log: &mut Log) -> Result<()> {
        self.tag = LockTag::new()?;
        log.replays = 0;
        // SAFETY: the streams are idle, so no work uses the buffers.
        unsafe { self.write_status(driver, offset_of!(Status, output)) }?;
        // SAFETY: `driver` created the stream. The wait keeps other streams from seeing the old fault flag.
        unsafe { driver.sync_stream(self.handle) }
    }

    /// Frees the domain's memory.
    ///
    /// # Safety
    ///
    /// `driver` is the domain's, and no queued work uses the domain.
    pub(super) unsafe fn release(&mut self, driver: &dyn Driver) {
        // SAFETY: `driver` allocated the buffers, and no work uses them.
        [&mut self.status, &mut self.pinned].into_iter().for_each(|buffer| unsafe { buffer.release(driver) });
    }
}

impl Device {
    /// Returns the index of the calling thread's fault domain on a stream, giving the thread one if it has none.
    #[inline]
    pub(super) fn domain(&self, state: &mut DeviceState, stream: usize) -> Result<usize> {
        let own = state.streams[stream].domains.iter().find(|&&each| state.domains[each].thread.is_current());
        own.copied().map_or_else(|| self.take_domain(state, stream), Ok)
    }

    #[cold]
    fn take_domain(&self, state: &mut DeviceState, stream: usize) -> Result<usize> {
        let free = |state: &DeviceState| {
            state.streams[stream].domains.iter().copied().find(|&each| state.tracker.logs[each].is_empty())
        };
        if state.streams[stream].domains.len() >= MAX_DOMAINS && free(state).is_none() {
            self.sync_and_retire(state, stream)?;
        }
        let number = free(state).map_or_else(|| self.add_domain(state, stream), Ok)?;
        state.domains[number].thread = HostThread::current();
        Ok(number)
    }

    fn add_domain(&self, state: &mut DeviceState, stream: usize) -> Result<usize> {
        let (driver, handle, number) = (&*self.driver, state.streams[stream].handle, state.domains.len());
        let mut domain = FaultDomain {
            stream,
            handle,
            thread: HostThread::current(),
            status: GrowableBuffer::new(handle, Memory::Pooled),
            pinned: GrowableBuffer::new(handle, Memory::Pinned),
            table: state.locks.as_ref().expect("the table came with the first stream").table(),
            tag: LockTag::new()?,
        };
        // SAFETY: no work uses the new buffers, and each is reserved for the type that is written to it.
        let mut prepare = || unsafe {
            domain.pinned.reserve(driver, Layout::new::<Pinned>())?.write_bytes(0, size_of::<Pinned>());
            domain.status.reserve(driver, Layout::new::<Status>())?;
            domain.write_status(driver, size_of::<Status>())
        };
        // SAFETY: the copy is the last step, so after a failure nothing is queued that reads the pinned buffer.
        prepare().inspect_err(|_| unsafe { domain.release(driver) })?;
        state.domains.push(domain);
        state.tracker.add_domain();
        state.streams[stream].domains.push(number);
        Ok(number)
    }
}
