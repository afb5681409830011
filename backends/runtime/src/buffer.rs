//! An allocation in a space, and the record of whether its contents can be trusted.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use crate::{Backend, Error, ErrorKind, ExecutionSpace, Queue, Result, backend, error};

/// What a launch does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads.
    Read,
    /// It may write, and read.
    Write,
}

/// The arguments of a launch, as the runtime sees them.
pub trait Buffers {
    /// Calls `visit` on each buffer.
    fn each(&self, visit: &mut dyn FnMut(&Buffer, Access));
}

/// Set when a launch that writes a buffer has failed. A queue holds on to it until that is known.
pub(crate) type Poison = Arc<OnceLock<Error>>;

/// Memory in a space.
pub struct Buffer {
    space: ExecutionSpace,
    start: NonNull<u8>,
    layout: Layout,
    pub(crate) poison: Poison,
}

// SAFETY: a buffer owns its bytes, as a `Box<[u8]>` does, and its space works from any thread.
unsafe impl Send for Buffer {}
// SAFETY: safe methods that take `&self` only read the bytes.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// Allocates uninitialised memory.
    pub fn allocate(space: &ExecutionSpace, layout: Layout) -> Result<Self> {
        let start = match backend(space) {
            _ if layout.size() == 0 => NonNull::new(std::ptr::without_provenance_mut(layout.align())),
            Backend::Host(_) => crate::host::memory::allocate(layout),
            Backend::Device(queue) => queue.allocate(layout)?,
        };
        let start = start.ok_or_else(|| out_of_memory(space.name(), layout.size()))?;
        Ok(Self { space: space.clone(), start, layout, poison: Poison::default() })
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

    /// Repeats `element` over the whole buffer.
    ///
    /// # Panics
    ///
    /// Unless the buffer holds a whole number of elements.
    pub fn fill(&mut self, element: &[u8]) -> Result<()> {
        let size = self.layout.size();
        assert!(size.is_multiple_of(element.len()), "a buffer holds whole elements");
        // SAFETY: `size` bytes are this buffer's, and `&mut self` excludes every other user.
        self.overwrite(|space, start| unsafe {
            match space {
                Backend::Host(host) => host.fill(start, size, element),
                Backend::Device(queue) => queue.fill(start, size, element),
            }
        })
    }

    /// Copies `bytes` over the whole buffer.
    ///
    /// # Panics
    ///
    /// Unless the sizes agree.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), self.layout.size());
        // SAFETY: as in `fill`.
        self.overwrite(|space, start| unsafe {
            match space {
                Backend::Host(host) => host.copy(start, bytes.as_ptr(), bytes.len()),
                Backend::Device(queue) => queue.upload(start, bytes),
            }
        })
    }

    fn overwrite(&mut self, write: impl FnOnce(&Backend, *mut u8) -> Result<()>) -> Result<()> {
        if self.layout.size() > 0 {
            write(backend(&self.space), self.start())?;
        }
        // A new record, because a launch that is still queued may yet poison the old one.
        self.poison = Poison::default();
        Ok(())
    }

    /// Waits for the space's work, then copies the whole buffer to the host.
    ///
    /// # Safety
    ///
    /// `target` has room for it, and the buffer is initialised.
    pub unsafe fn read(&self, target: *mut u8) -> Result<()> {
        let size = self.layout.size();
        // SAFETY: the caller's promise. Nothing writes the buffer while it is shared.
        unsafe {
            match backend(&self.space) {
                Backend::Host(host) => self.check().and_then(|()| host.copy(target, self.start(), size)),
                Backend::Device(queue) => queue.download(target, self.start(), size, || self.check()),
            }
        }
    }

    #[inline]
    fn check(&self) -> Result<()> {
        self.poison.get().map_or(Ok(()), |poison| Err(poison.clone()))
    }

    /// The queue whose memory this is, or none for host memory.
    #[inline]
    fn queue(&self) -> Option<&Queue> {
        match backend(&self.space) {
            Backend::Host(_) => None,
            Backend::Device(queue) => Some(queue),
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: this is the allocation that `allocate` made. A queue frees it behind the launches
        // that still use it.
        unsafe {
            match backend(&self.space) {
                _ if self.layout.size() == 0 => {}
                Backend::Host(_) => crate::host::memory::free(self.start, self.layout),
                Backend::Device(queue) => queue.free(self.start, self.layout),
            }
        }
    }
}

/// Checks that every buffer is sound and lies in the memory of `queue`, or of the host if none.
pub(crate) fn admit(label: &str, space: &str, queue: Option<&Queue>, buffers: &dyn Buffers) -> Result<()> {
    let mut verdict = Ok(());
    let mut position = 0;
    buffers.each(&mut |buffer, _| {
        position += 1;
        if buffer.queue().map(std::ptr::from_ref) != queue.map(std::ptr::from_ref) {
            let home = buffer.space.name();
            let other = if home == space { "another space opened as " } else { "" };
            verdict = Err(error(
                ErrorKind::WrongSpace,
                format_args!(
                    "kernel {label:?} runs on {space}, but view {position} of its arguments lives on \
                     {other}{home}; make the view on the space that launches the kernel"
                ),
            ));
        } else if verdict.is_ok() {
            verdict = buffer.check();
        }
    });
    verdict
}

pub(crate) fn out_of_memory(space: &str, bytes: usize) -> Error {
    let gib = bytes as f64 / f64::from(1 << 30);
    error(
        ErrorKind::OutOfMemory,
        format_args!("{space} is out of memory: {bytes} bytes ({gib:.2} GiB) requested"),
    )
}
