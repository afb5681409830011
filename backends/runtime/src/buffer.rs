//! An allocation in a space, and the record of who uses it and whether its contents can be trusted.

use std::alloc::Layout;
use std::fmt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::device::{Device, Use};
use crate::poison::Poison;
use crate::profile::{self, Change};
use crate::{
    Access, Backend, Error, ErrorKind, ExecutionSpace, Result, Touch, backend, error, host, locked, queue,
    refuse_while_recording,
};

/// The kind of memory that a buffer lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The host's.
    Host,
    /// The host's, which the buffer's device can copy to and from on its own.
    Pinned,
    /// A device's.
    Device,
}

#[derive(Default)]
pub(crate) struct History {
    pub poison: Poison,
    /// The work on the buffer's device that may not have ended, oldest first.
    pub uses: Vec<Use>,
}

/// Where a buffer's memory came from.
enum Origin {
    /// The space's usual allocator.
    Own,
    /// The device's, for memory that other processes can map.
    Exportable,
    /// Other code, which frees it when this is dropped.
    Foreign { _owner: Box<dyn Send> },
}

/// Memory in a space.
pub struct Buffer {
    origin: Origin,
    space: ExecutionSpace,
    place: Place,
    start: NonNull<u8>,
    layout: Layout,
    /// No two buffers of a process have the same.
    pub(crate) id: u64,
    pub(crate) label: String,
    history: Mutex<History>,
}

// SAFETY: a buffer owns its bytes, as a `Box<[u8]>` does, and its space works from any thread.
unsafe impl Send for Buffer {}
// SAFETY: no safe method reaches the bytes, or a foreign owner.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// Allocates uninitialised memory for the kernels of `space`.
    pub fn allocate(space: &ExecutionSpace, layout: Layout) -> Result<Self> {
        refuse_while_recording("allocating a view")?;
        Self::new(space, Place::Device, layout)
    }

    /// Allocates uninitialised host memory, which is pinned if `space` is a device.
    pub fn pinned(space: &ExecutionSpace, layout: Layout) -> Result<Self> {
        refuse_while_recording("allocating a view")?;
        Self::new(space, Place::Pinned, layout)
    }

    /// Like [`allocate`](Self::allocate), outside the device's pool, which other processes cannot map.
    pub fn exportable(space: &ExecutionSpace, layout: Layout) -> Result<Self> {
        refuse_while_recording("allocating a view")?;
        Self::of(Origin::Exportable, space, Place::Device, layout)
    }

    pub(crate) fn new(space: &ExecutionSpace, place: Place, layout: Layout) -> Result<Self> {
        Self::of(Origin::Own, space, place, layout)
    }

    fn of(origin: Origin, space: &ExecutionSpace, place: Place, layout: Layout) -> Result<Self> {
        let (is_exportable, mut uses) = (matches!(origin, Origin::Exportable), Vec::new());
        let start = match backend(space) {
            _ if layout.size() == 0 => NonNull::new(std::ptr::without_provenance_mut(layout.align())),
            Backend::Host(_) => host::memory::allocate(layout),
            Backend::Device(queue) => queue.allocate(place, is_exportable, layout, &mut uses)?,
        };
        let start = start.ok_or_else(|| out_of_memory(space.name(), layout.size()))?;
        Ok(Self::around(origin, space, place, start, layout, uses))
    }

    /// Memory of `space` that other code allocated. Dropping the buffer waits for the work on it, and then drops `owner`.
    ///
    /// # Errors
    ///
    /// If the driver knows that `start` is not on the device.
    ///
    /// # Safety
    ///
    /// Whoever accesses the memory through the buffer knows it to be valid.
    pub unsafe fn foreign(
        space: &ExecutionSpace,
        start: Option<NonNull<u8>>,
        owner: Box<dyn Send>,
    ) -> Result<Self> {
        let uses = match (backend(space), start) {
            (Backend::Device(queue), Some(start)) => vec![queue.adopt(start)?],
            _ => Vec::new(),
        };
        let (origin, start) = (Origin::Foreign { _owner: owner }, start.unwrap_or(NonNull::dangling()));
        Ok(Self::around(origin, space, Place::Device, start, Layout::new::<()>(), uses))
    }

    /// A CPU space has one place only.
    fn around(
        origin: Origin,
        space: &ExecutionSpace,
        place: Place,
        start: NonNull<u8>,
        layout: Layout,
        uses: Vec<Use>,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, place) =
            (NEXT_ID.fetch_add(1, Ordering::Relaxed), if space.is_gpu() { place } else { Place::Host });
        let history = Mutex::new(History { uses, ..History::default() });
        let buffer =
            Self { origin, space: space.clone(), place, start, layout, id, label: String::new(), history };
        profile::memory(&buffer, Change::Allocated);
        buffer
    }

    /// What errors and profilers call it; empty for none.
    #[inline]
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Sets the [`label`](Self::label).
    pub fn relabel(&mut self, label: String) {
        profile::memory(self, Change::Unlabelled);
        self.label = label;
        profile::memory(self, Change::Allocated);
    }

    /// The bytes that einkorn allocated for it.
    pub fn size(&self) -> usize {
        self.layout.size()
    }

    /// Waits until other code may access all of it in this way.
    ///
    /// # Errors
    ///
    /// If that would use incomplete contents.
    pub fn acquire(&self, access: Access) -> Result<()> {
        let touch = Touch { buffer: Some(self), bytes: 0..usize::MAX, access, is_whole: true };
        touch.await_device().and_then(|()| touch.check()).map(|()| touch.renew())
    }

    /// The first byte, as the space's kernels address it.
    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// The space that allocated it.
    #[inline]
    pub fn space(&self) -> &ExecutionSpace {
        &self.space
    }

    /// Where it lies.
    #[inline]
    pub fn place(&self) -> Place {
        self.place
    }

    #[inline]
    pub(crate) fn history(&self) -> MutexGuard<'_, History> {
        locked(&self.history)
    }

    /// The device that works on it, unless it is plain host memory.
    #[inline]
    pub(crate) fn device(&self) -> Option<&Device> {
        queue(&self.space).map(|queue| &*queue.device)
    }

    /// Fails if its contents are incomplete.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        if !Poison::exists() {
            return Ok(());
        }
        self.history().poison.cause().map_or(Ok(()), |cause| Err(cause.poison(self)))
    }
}

/// "a view", or "view" and its label.
impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.label.is_empty() { f.write_str("a view") } else { write!(f, "view {:?}", self.label) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        profile::memory(self, Change::Freed);
        if matches!(self.origin, Origin::Foreign { .. }) {
            if self.acquire(Access::Overwrite).is_err() {
                // Work on the memory may remain, so its owner must not free it.
                std::mem::forget(std::mem::replace(&mut self.origin, Origin::Own));
            }
            return;
        }
        let is_exportable = matches!(self.origin, Origin::Exportable);
        let uses = &self.history.get_mut().unwrap_or_else(PoisonError::into_inner).uses;
        // SAFETY: this is the allocation that `of` made, and `uses` has all the work that is left on it.
        unsafe {
            match backend(&self.space) {
                _ if self.layout.size() == 0 => {}
                Backend::Host(_) => host::memory::free(self.start, self.layout),
                Backend::Device(queue) => {
                    queue.free(self.place, is_exportable, self.start, self.layout, uses)
                }
            }
        }
    }
}

pub(crate) fn out_of_memory(space: &str, bytes: usize) -> Error {
    let gib = bytes as f64 / f64::from(1 << 30);
    error(
        ErrorKind::OutOfMemory,
        format_args!("{space} is out of memory: {bytes} bytes ({gib:.2} GiB) requested"),
    )
}
