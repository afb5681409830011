//! An allocation in a space, and the record of who uses it and whether its contents can be trusted.

use std::alloc::Layout;
use std::fmt;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::device::{Device, Memory, PendingAccess};
use crate::poison::Poison;
use crate::profile::{self, Change};
use crate::{
    Access, Backend, BufferUse, Error, ExecutionSpace, Form, Result, backend, host, locked, queue,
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
    pub accesses: Vec<PendingAccess>,
}

/// Where a buffer's memory came from.
enum Origin {
    /// The space's allocator. A CPU space ignores the kind.
    Own(Memory),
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
    /// The addresses that enclose its elements.
    pub(crate) bytes: Range<usize>,
    /// None if no other buffer can stand in for it in a replay.
    pub form: Option<Form>,
    /// See [`note_variable`](Self::note_variable).
    variable: AtomicUsize,
    /// The first other address that was noted since the buffer was last recorded, or zero.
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

    /// Allocates uninitialised host memory, which is pinned if `space` is a device.
    pub fn pinned(space: &ExecutionSpace, layout: Layout) -> Result<Self> {
        refuse_while_recording("allocating a view")?;
        Self::new(space, Memory::Pinned, layout)
    }

    /// Like [`allocate`](Self::allocate), outside the device's pool, which other processes cannot map.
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

    /// Memory of `space` that other code allocated, whose elements lie within `bytes`. Dropping the buffer waits for the work on it, and then drops `owner`.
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
            variable: AtomicUsize::new(0),
            next_variable: AtomicUsize::new(0),
            history,
        };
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

    /// Notes where the view that owns it is. A replay can then tell that two variables have swapped their buffers.
    #[inline]
    pub fn note_variable(&self, address: usize) {
        // Threads that share a view would otherwise take the cache line from each other.
        if self.variable.load(Ordering::Relaxed) != address {
            self.variable.store(address, Ordering::Relaxed);
            if self.next_variable.load(Ordering::Relaxed) == 0 {
                self.next_variable.store(address, Ordering::Relaxed);
            }
        }
    }

    /// Where its view was last, and where that went first after [`forget_moves`](Self::forget_moves).
    pub(crate) fn variables(&self) -> [usize; 2] {
        [&self.variable, &self.next_variable].map(|address| address.load(Ordering::Relaxed))
    }

    pub(crate) fn forget_moves(&self) {
        self.next_variable.store(0, Ordering::Relaxed);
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
        let usage =
            BufferUse { buffer: Some(self), bytes: 0..usize::MAX, access, is_whole: true, is_recast: false };
        usage.await_device().and_then(|()| usage.check()).map(|()| usage.clear_poison())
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
        let Origin::Own(kind) = self.origin else {
            if self.acquire(Access::Overwrite).is_err() {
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
