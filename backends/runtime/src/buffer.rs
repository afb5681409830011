//! An allocation in a space, with the device work that is pending on it, and whether a panic has poisoned it.

use std::alloc::Layout;
use std::fmt;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::device::{Device, Memory, PendingAccess};
use crate::poison::Poison;
use crate::profile::{self, Change};
use crate::recording::{keep_for_replays, recording_space};
use crate::{
    Access, Backend, BufferUse, Error, ExecutionSpace, Floats, Form, Result, backend, host, locked, queue,
    refuse_while_recording,
};

/// The kind of memory that a buffer lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Pageable host memory.
    Host,
    /// Page-locked host memory, which the buffer's device can copy to and from asynchronously.
    Pinned,
    /// Device memory.
    Device,
}

/// What past and queued work has done to a buffer.
#[derive(Default)]
pub(crate) struct History {
    pub poison: Poison,
    /// The device's accesses to the buffer that may not have ended, oldest first.
    pub accesses: Vec<PendingAccess>,
}

/// Where a buffer's memory came from.
enum Origin {
    /// The space's allocator. A CPU space ignores the kind.
    Own(Memory),
    /// Another library. Dropping the owner frees the memory.
    Foreign { _owner: Box<dyn Send> },
    /// Another buffer, which a recording keeps.
    Recorded,
}

/// Memory in a space.
pub struct Buffer {
    origin: Origin,
    space: ExecutionSpace,
    place: Place,
    start: NonNull<u8>,
    layout: Layout,
    /// Unique within the process.
    pub(crate) id: u64,
    pub(crate) label: String,
    /// The addresses that enclose the buffer's elements.
    pub(crate) bytes: Range<usize>,
    /// `None` if no other buffer may replace this one in a replay.
    pub form: Option<Form>,
    /// `None` unless launches check its floats.
    pub floats: Option<Floats>,
    /// See [`note_variable`](Self::note_variable).
    variable: AtomicUsize,
    /// The first new address of the owning view since the buffer was last recorded, or zero.
    next_variable: AtomicUsize,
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
        Self::new(space, Memory::Pooled, layout)
    }

    /// Like [`allocate`](Self::allocate), for an algorithm's own use. If the thread is recording, the memory belongs to the recording,
    /// and the buffer must be dropped before that ends.
    pub fn temporary(space: &ExecutionSpace, layout: Layout) -> Result<Self> {
        let Some(space) = recording_space() else { return Self::allocate(space, layout) };
        let owner = Self::new(&space, Memory::Pooled, layout)?;
        let buffer = Self::from_parts(Origin::Recorded, &space, owner.start, layout, Vec::new());
        keep_for_replays(owner);
        Ok(buffer)
    }

    pub(crate) fn is_recorded(&self) -> bool {
        matches!(self.origin, Origin::Recorded)
    }

    /// Allocates uninitialised host memory, which is pinned if `space` is a device.
    pub fn pinned(space: &ExecutionSpace, layout: Layout) -> Result<Self> {
        refuse_while_recording("allocating a view")?;
        Self::new(space, Memory::Pinned, layout)
    }

    /// Like [`allocate`](Self::allocate), but other processes can map the memory, since it lies outside the device's
    /// pool.
    pub fn exportable(space: &ExecutionSpace, layout: Layout) -> Result<Self> {
        refuse_while_recording("allocating a view")?;
        Self::new(space, Memory::Exportable, layout)
    }

    pub(crate) fn new(space: &ExecutionSpace, kind: Memory, layout: Layout) -> Result<Self> {
        let mut accesses = Vec::new();
        let start = match backend(space) {
            _ if layout.size() == 0 => NonNull::new(std::ptr::without_provenance_mut(layout.align())),
            Backend::Host(_) => host::memory::allocate(layout),
            Backend::Device(queue) => queue.allocate(kind, layout, &mut accesses)?,
        };
        let start = start.ok_or_else(|| out_of_memory(space.name(), layout.size()))?;
        Ok(Self::from_parts(Origin::Own(kind), space, start, layout, accesses))
    }

    /// Wraps memory of `space` that another library allocated, and whose elements lie within `bytes`. Dropping the
    /// buffer waits for the work on the memory, and then drops `owner`.
    ///
    /// # Errors
    ///
    /// If the driver knows that `start` is not on the device.
    ///
    /// # Safety
    ///
    /// The memory must be valid whenever it is accessed through the buffer.
    pub unsafe fn foreign(
        space: &ExecutionSpace,
        start: Option<NonNull<u8>>,
        bytes: Range<usize>,
        owner: Box<dyn Send>,
    ) -> Result<Self> {
        let accesses = match (backend(space), start) {
            (Backend::Device(queue), Some(start)) => vec![queue.adopt(start)?],
            _ => Vec::new(),
        };
        let (origin, start) = (Origin::Foreign { _owner: owner }, start.unwrap_or(NonNull::dangling()));
        let mut buffer = Self::from_parts(origin, space, start, Layout::new::<()>(), accesses);
        buffer.bytes = bytes;
        Ok(buffer)
    }

    fn from_parts(
        origin: Origin,
        space: &ExecutionSpace,
        start: NonNull<u8>,
        layout: Layout,
        accesses: Vec<PendingAccess>,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let place = match origin {
            _ if !space.is_gpu() => Place::Host,
            Origin::Own(Memory::Pinned) => Place::Pinned,
            _ => Place::Device,
        };
        let history = Mutex::new(History { accesses, ..History::default() });
        let buffer = Self {
            origin,
            space: space.clone(),
            place,
            start,
            layout,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            label: String::new(),
            bytes: start.addr().get()..start.addr().get() + layout.size(),
            form: None,
            floats: None,
            variable: AtomicUsize::new(0),
            next_variable: AtomicUsize::new(0),
            history,
        };
        profile::memory(&buffer, Change::Allocated);
        buffer
    }

    /// The buffer's name in errors and profiles. It is empty if none was given.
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

    /// Notes the address of the view that owns the buffer, so that a replay can tell when two variables have swapped
    /// buffers.
    #[inline]
    pub fn note_variable(&self, address: usize) {
        // The store is conditional, since threads that share a view would otherwise contend for the cache line.
        if self.variable.load(Ordering::Relaxed) != address {
            self.variable.store(address, Ordering::Relaxed);
            if self.next_variable.load(Ordering::Relaxed) == 0 {
                self.next_variable.store(address, Ordering::Relaxed);
            }
        }
    }

    /// The owning view's last address, and its first new address after [`forget_moves`](Self::forget_moves).
    pub(crate) fn variables(&self) -> [usize; 2] {
        [&self.variable, &self.next_variable].map(|address| address.load(Ordering::Relaxed))
    }

    pub(crate) fn forget_moves(&self) {
        self.next_variable.store(0, Ordering::Relaxed);
    }

    /// The number of bytes that einkorn allocated, which is zero for foreign memory.
    pub fn size(&self) -> usize {
        self.layout.size()
    }

    /// Waits until code outside einkorn may access the whole buffer as `access` says.
    ///
    /// # Errors
    ///
    /// If the access would use poisoned contents.
    pub fn acquire(&self, access: Access) -> Result<()> {
        let usage =
            BufferUse { buffer: Some(self), bytes: 0..usize::MAX, access, is_whole: true, is_recast: false };
        usage.await_device().and_then(|()| usage.check()).map(|()| usage.clear_poison())
    }

    /// The address of the first byte, as the space's kernels see it.
    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// The space that allocated the buffer.
    #[inline]
    pub fn space(&self) -> &ExecutionSpace {
        &self.space
    }

    /// The kind of memory that the buffer lies in.
    #[inline]
    pub fn place(&self) -> Place {
        self.place
    }

    #[inline]
    pub(crate) fn history(&self) -> MutexGuard<'_, History> {
        locked(&self.history)
    }

    /// The buffer's device, or `None` for a buffer of a CPU space.
    #[inline]
    pub(crate) fn device(&self) -> Option<&Device> {
        queue(&self.space).map(|queue| &*queue.device)
    }

    /// Fails if the buffer is poisoned.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        if !Poison::exists() {
            return Ok(());
        }
        self.history().poison.cause().map_or(Ok(()), |cause| Err(cause.poison(self)))
    }
}

/// Names the buffer in a message: `a view`, or `view "label"`.
impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.label.is_empty() { f.write_str("a view") } else { write!(f, "view {:?}", self.label) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        profile::memory(self, Change::Freed);
        let Origin::Own(kind) = self.origin else {
            if !self.is_recorded() && self.acquire(Access::Overwrite).is_err() {
                // Work on the memory may remain, so its foreign owner must not free it.
                std::mem::forget(std::mem::replace(&mut self.origin, Origin::Own(Memory::Pooled)));
            }
            return;
        };
        let accesses = &self.history.get_mut().unwrap_or_else(PoisonError::into_inner).accesses;
        match backend(&self.space) {
            _ if self.layout.size() == 0 => {}
            // SAFETY: `new` allocated the memory with this layout, and CPU launches have ended.
            Backend::Host(_) => unsafe { host::memory::free(self.start, self.layout) },
            // SAFETY: `new` allocated the memory with this kind and layout, and `accesses` lists all work left on it.
            Backend::Device(queue) => unsafe { queue.free(kind, self.start, self.layout, accesses) },
        }
    }
}

pub(crate) fn out_of_memory(space: &str, bytes: usize) -> Error {
    let gib = bytes as f64 / f64::from(1 << 30);
    err!(OutOfMemory, "{space} is out of memory: {bytes} bytes ({gib:.2} GiB) requested")
}
