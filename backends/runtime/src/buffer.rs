//! An allocation in a space, and the record of who uses it and whether its contents can be trusted.

use std::alloc::Layout;
use std::fmt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::device::{Device, Use};
use crate::{
    Backend, Error, ErrorKind, ExecutionSpace, Result, backend, error, host, refuse_while_recording,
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

/// Set when a launch that writes a buffer has failed. A queue holds on to it until that is known.
pub(crate) type Poison = Arc<OnceLock<Error>>;

#[derive(Default)]
pub(crate) struct History {
    pub poison: Poison,
    /// The work on the buffer's device that may not have ended, oldest first.
    pub uses: Vec<Use>,
}

/// Memory in a space.
pub struct Buffer {
    space: ExecutionSpace,
    place: Place,
    start: NonNull<u8>,
    layout: Layout,
    /// No two buffers of a process have the same.
    pub(crate) id: u64,
    /// What errors call it; empty for none.
    pub label: String,
    history: Mutex<History>,
}

// SAFETY: a buffer owns its bytes, as a `Box<[u8]>` does, and its space works from any thread.
unsafe impl Send for Buffer {}
// SAFETY: no safe method reaches the bytes.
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

    /// A CPU space has one place only.
    pub(crate) fn new(space: &ExecutionSpace, place: Place, layout: Layout) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (place, mut history) = (if space.is_gpu() { place } else { Place::Host }, History::default());
        let start = match backend(space) {
            _ if layout.size() == 0 => NonNull::new(std::ptr::without_provenance_mut(layout.align())),
            Backend::Host(_) => host::memory::allocate(layout),
            Backend::Device(queue) => queue.allocate(place, layout, &mut history.uses)?,
        };
        let start = start.ok_or_else(|| out_of_memory(space.name(), layout.size()))?;
        let (id, history) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), Mutex::new(history));
        Ok(Self { space: space.clone(), place, start, layout, id, label: String::new(), history })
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
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The device that works on it, unless it is plain host memory.
    #[inline]
    pub(crate) fn device(&self) -> Option<&Device> {
        match backend(&self.space) {
            Backend::Host(_) => None,
            Backend::Device(queue) => Some(&queue.device),
        }
    }

    /// Fails if its contents are incomplete.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        self.history().poison.get().map_or(Ok(()), |cause| Err(cause.poison(self)))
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
        let uses = &self.history.get_mut().unwrap_or_else(PoisonError::into_inner).uses;
        // SAFETY: this is the allocation that `new` made, and `uses` has all the work that is left on it.
        unsafe {
            match backend(&self.space) {
                _ if self.layout.size() == 0 => {}
                Backend::Host(_) => host::memory::free(self.start, self.layout),
                Backend::Device(queue) => queue.free(self.place, self.start, self.layout, uses),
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
