//! Fault domains: the launches that one host thread makes on one stream.
//!
//! A panic skips the later launches of its domain, and is reported to that domain's thread. Other threads that launch on
//! the same stream have domains of their own, and notice only if they use the results.

use std::alloc::Layout;
use std::mem::offset_of;
use std::sync::{Arc, Weak};

use einkorn_primitives::fault::Report;
use einkorn_primitives::status::{Links, LockTable, Status};

use super::driver::{Driver, Stream};
use super::locks::Tag;
use super::log::Log;
use super::region::Region;
use super::state::{Device, State};
use crate::{Place, Result};

/// Each domain takes 2 MiB of the device. Before a stream gets more than these, it waits until they are free again.
const MAX_DOMAINS: usize = 16;

/// A thread of the host. All threads that are ending count as one.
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
    /// The source from which the status gets its links.
    links: Links,
}

pub(super) struct FaultDomain {
    /// The number of its stream.
    pub stream: usize,
    /// The thread whose launches the log holds. While that is empty, any thread may take the domain over.
    pub thread: HostThread,
    pub log: Log,
    /// For each other domain: the number of its last launch whose fault this one inherits.
    pub inherits: Vec<u64>,
    /// A [`Status`], on the device.
    status: Region,
    pinned: Region,
    tag: Tag,
}

impl FaultDomain {
    pub(super) fn status(&self) -> *mut Status {
        self.status.start().cast()
    }

    pub(super) fn report(&self) -> *mut Report {
        self.pinned.start().cast()
    }

    /// Queues what makes the first `len` bytes of the status like new.
    ///
    /// # Safety
    ///
    /// The regions are reserved, and no queued work uses them.
    unsafe fn write_status(
        &self,
        driver: &dyn Driver,
        stream: Stream,
        table: *mut LockTable,
        len: usize,
    ) -> Result<()> {
        let links = self.pinned.start().wrapping_add(offset_of!(Pinned, links));
        // SAFETY: the caller's promise. The links stay as they are until the copy has been waited for.
        unsafe {
            links.cast::<Links>().write(Links { report: self.report(), table, tag: self.tag.get() });
            driver.set(stream, self.status.start(), 0, len)?;
            driver.copy(stream, self.status.start(), links, size_of::<Links>())
        }
    }

    /// Clears a fault from the status, with the ticket that its threads left behind. The locks that they left stay with
    /// the old tag.
    ///
    /// # Safety
    ///
    /// All streams of the device are idle, and `stream` is this domain's.
    pub(super) unsafe fn reset(
        &mut self,
        driver: &dyn Driver,
        stream: Stream,
        table: *mut LockTable,
    ) -> Result<()> {
        (self.tag, self.log.replays) = (Tag::new()?, 0);
        // SAFETY: the caller's promise. The wait keeps other streams from seeing the old flag.
        unsafe {
            self.write_status(driver, stream, table, offset_of!(Status, output))
                .and_then(|()| driver.wait(stream))
        }
    }

    /// # Safety
    ///
    /// No work uses the domain any more, and `stream` is its own.
    pub(super) unsafe fn release(&mut self, driver: &dyn Driver, stream: Stream) {
        // SAFETY: the caller's promise.
        unsafe {
            self.status.release(driver, stream);
            self.pinned.release(driver, stream);
        }
    }
}

impl State {
    pub(super) fn lock_table(&self) -> *mut LockTable {
        self.locks.as_ref().expect("the table came with the first stream").table()
    }

    fn find_domain(&self, stream: usize, test: impl Fn(&FaultDomain) -> bool) -> Option<usize> {
        self.streams[stream].domains.iter().copied().find(|&number| test(&self.domains[number]))
    }
}

impl Device {
    /// The number of the calling thread's domain on a stream.
    #[inline]
    pub(super) fn domain(&self, state: &mut State, stream: usize) -> Result<usize> {
        state
            .find_domain(stream, |domain| domain.thread.is_current())
            .map_or_else(|| self.take_domain(state, stream), Ok)
    }

    #[cold]
    fn take_domain(&self, state: &mut State, stream: usize) -> Result<usize> {
        let is_free = |domain: &FaultDomain| domain.log.is_empty();
        if state.streams[stream].domains.len() >= MAX_DOMAINS && state.find_domain(stream, is_free).is_none()
        {
            self.finish(state, stream)?;
        }
        let number = state.find_domain(stream, is_free).map_or_else(|| self.add_domain(state, stream), Ok)?;
        state.domains[number].thread = HostThread::current();
        Ok(number)
    }

    fn add_domain(&self, state: &mut State, stream: usize) -> Result<usize> {
        let (driver, handle, number) = (&*self.driver, state.streams[stream].handle, state.domains.len());
        let mut domain = FaultDomain {
            stream,
            thread: HostThread::current(),
            log: Log::default(),
            inherits: Vec::new(),
            status: Region::new(Place::Device),
            pinned: Region::new(Place::Pinned),
            tag: Tag::new()?,
        };
        // SAFETY: nothing uses the regions yet, and they are as large as what is written.
        let mut prepare = || unsafe {
            domain
                .pinned
                .reserve(driver, handle, Layout::new::<Pinned>())?
                .write_bytes(0, size_of::<Pinned>());
            domain.status.reserve(driver, handle, Layout::new::<Status>())?;
            domain.write_status(driver, handle, state.lock_table(), size_of::<Status>())
        };
        // SAFETY: the copy is the last step, so after a failure nothing is queued that reads the pinned region.
        prepare().inspect_err(|_| unsafe { domain.release(driver, handle) })?;
        state.domains.push(domain);
        state.domains.iter_mut().for_each(|domain| domain.inherits.resize(number + 1, 0));
        state.streams[stream].domains.push(number);
        Ok(number)
    }
}
