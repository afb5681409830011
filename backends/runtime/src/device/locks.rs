//! The table of locks behind a device's lock-based atomics, and the tags that identify the holders of the locks.
//!
//! All spaces on one GPU share its table, even those of different shared libraries. Each emulator has a table of its
//! own.

use std::alloc::Layout;
use std::mem::offset_of;
use std::ptr::NonNull;

use einkorn_primitives::process::{OpenTable, Process};
use einkorn_primitives::status::{LOCK_OWNERS, LockTable};

use super::driver::{Driver, Memory, Stream};
use crate::buffer::out_of_memory;
use crate::{ErrorKind, Result, error};

const LAYOUT: Layout = Layout::new::<LockTable>();

/// A counted reference to a device's lock table.
pub(super) struct Locks {
    table: NonNull<u8>,
    /// The table's index among those of the process, or `None` for an emulator.
    entry: Option<usize>,
}

impl Locks {
    /// Finds the table of the driver's GPU, or allocates and zeroes it.
    ///
    /// # Safety
    ///
    /// `driver` created the stream.
    pub(super) unsafe fn open(driver: &dyn Driver, stream: Stream) -> Result<Self> {
        // SAFETY: `driver` created the stream. The table is zeroed within its size, and unused after a failure.
        let allocate = || unsafe {
            let table = driver.allocate(stream, Memory::Exportable, LAYOUT)?;
            let table = table.ok_or_else(|| out_of_memory(driver.name(), LAYOUT.size()))?;
            let zeroed = driver.memset(stream, table.as_ptr(), 0, LAYOUT.size());
            let zeroed = zeroed.and_then(|()| driver.sync_stream(stream));
            zeroed.map(|()| table).inspect_err(|_| driver.free(stream, Memory::Exportable, table, LAYOUT))
        };
        if !driver.has_raw_streams() {
            return Ok(Self { table: allocate()?, entry: None });
        }
        let identity = driver.identity();
        let gpu = std::array::from_fn(|k| identity.as_bytes().get(k).copied().unwrap_or(0));
        Process::get().with_gpus(|gpus| {
            let find = |test: &dyn Fn(&OpenTable) -> bool| gpus.tables.iter().position(test);
            let entry =
                find(&|open| open.users > 0 && open.gpu == gpu).or_else(|| find(&|open| open.users == 0));
            let open = &mut gpus.tables[entry.ok_or_else(|| err!(System, "too many GPUs are open"))?];
            if open.users == 0 {
                (open.gpu, open.address) = (gpu, allocate()?.as_ptr().expose_provenance());
            }
            open.users += 1;
            let table =
                NonNull::new(std::ptr::with_exposed_provenance_mut(open.address)).expect("it was allocated");
            Ok(Self { table, entry })
        })
    }

    pub(super) fn table(&self) -> *mut LockTable {
        self.table.as_ptr().cast()
    }

    /// The address of the flag that makes kernels add floats with a compare-and-swap loop, not the hardware's atomic.
    pub(super) fn fine_grained_flag(&self) -> *mut u8 {
        self.table.as_ptr().wrapping_add(offset_of!(LockTable, has_fine_grained_memory))
    }

    /// Drops this reference, and frees the table if it was the last.
    ///
    /// # Safety
    ///
    /// `driver` and `stream` are those that were passed to [`open`](Self::open), and have no kernel left to run.
    pub(super) unsafe fn close(self, driver: &dyn Driver, stream: Stream) {
        let leave = |entry: usize| {
            Process::get().with_gpus(|gpus| {
                gpus.tables[entry].users -= 1;
                gpus.tables[entry].users == 0
            })
        };
        if self.entry.is_none_or(leave) {
            // SAFETY: `open` allocated the table on this device with this kind and layout, and it has no user left.
            unsafe { driver.free(stream, Memory::Exportable, self.table, LAYOUT) };
        }
    }
}

/// The value that the GPU threads of one fault domain write into a lock that they take. It is never zero, and is unique
/// within the process. It encodes an owner slot and a generation, so the successive tags of one slot grow.
pub(super) struct LockTag(pub u32);

impl LockTag {
    pub(super) fn new() -> Result<Self> {
        const MOST_TAGS: u32 = u32::MAX / LOCK_OWNERS as u32;
        Process::get().with_gpus(|gpus| {
            let free = gpus.owners.iter().position(|&state| state % 2 == 0 && state / 2 < MOST_TAGS);
            let too_many = format_args!("a process can have at most {LOCK_OWNERS} streams on its GPUs");
            let owner = free.ok_or_else(|| error(ErrorKind::TooLarge, too_many))?;
            gpus.owners[owner] += 3;
            Ok(Self(gpus.owners[owner] / 2 * LOCK_OWNERS as u32 + owner as u32))
        })
    }
}

impl Drop for LockTag {
    fn drop(&mut self) {
        Process::get().with_gpus(|gpus| gpus.owners[self.0 as usize % LOCK_OWNERS] -= 1);
    }
}
