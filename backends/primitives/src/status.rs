//! The device memory through which kernels report faults, print, and take locks.

use crate::fault::Report;
use crate::instruction::{Opcode, relaxed};
use crate::print::Output;
use crate::{atomic, memory, simt};

/// The base-2 logarithm of the number of a device's locks.
pub const LOCK_BITS: u32 = 18;

/// The most [`Status`]es that a process can have at once. Each has an owner number below this limit.
pub const LOCK_OWNERS: usize = 1 << 14;

/// The locks for atomic updates of elements that no instruction can update. A device has one table, which starts as
/// zeros.
///
/// A lock that is held contains the [tag](Links::tag) of its holder's status. A thread that panics never releases its
/// lock. So a fault revokes the tag, and the kernels of other streams may break any lock that contains a revoked tag.
#[repr(C)]
pub struct LockTable {
    /// Zero, or a tag.
    pub locks: [u32; 1 << LOCK_BITS],
    /// For each owner, the latest of its tags that was revoked.
    pub revoked: [u32; LOCK_OWNERS],
    /// Not zero once the device was given memory on which its atomic float additions do not work.
    pub has_fine_grained_memory: u32,
}

/// The part of a [`Status`] that the host writes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Links {
    /// The report, in memory that the host can read. The first thread to fault writes it.
    pub report: *mut Report,
    /// The lock table of the device.
    pub table: *mut LockTable,
    /// The value that threads write into a lock: the status's owner number, plus a multiple of [`LOCK_OWNERS`] that
    /// grows after each fault.
    pub tag: u32,
}

impl Links {
    /// The links of the running launch.
    #[inline(always)]
    pub fn get() -> Self {
        // SAFETY: the status outlives the launch, and only the host writes its links, between launches.
        let links = unsafe { *memory::read_only(simt::status().cast()).cast::<Self>() };
        // SAFETY: the table is in global memory.
        Self { table: unsafe { memory::global(links.table.cast()) }.cast(), ..links }
    }

    /// The address of the latest revoked tag of `tag`'s owner. `tag` is revoked unless the word there is less than
    /// `tag`.
    #[inline(always)]
    pub(crate) fn revocation(self, tag: u32) -> *mut u32 {
        let offset = std::mem::offset_of!(LockTable, revoked);
        self.table.wrapping_byte_add(offset).cast::<u32>().wrapping_add(tag as usize % LOCK_OWNERS)
    }

    /// Releases `lock` if its holder's launch has faulted.
    ///
    /// # Safety
    ///
    /// The caller is a thread of a launch with these links, and the lock is in their table.
    #[inline(always)]
    pub unsafe fn break_if_revoked(self, lock: *mut u32) {
        // SAFETY: all three words are in the table, where all accesses are atomic.
        unsafe {
            let holder = atomic!(relaxed::<u32>(Opcode::Load), lock, 0, 0);
            if holder <= atomic!(relaxed::<u32>(Opcode::Load), self.revocation(holder as u32), 0, 0) {
                atomic!(relaxed::<u32>(Opcode::CompareSwap), lock, holder, 0);
            }
        }
    }
}

/// The device memory shared by the launches that one host thread makes on one stream.
///
/// The fields between `links` and `output` are zeroed after a fault. Except for `replays`, they are zero between
/// launches.
#[repr(C)]
pub struct Status {
    /// The first field, so that [`Links::get`] finds it at the status's address.
    pub links: Links,
    /// The sequence number of the launch that faulted, or zero.
    pub faulted: u32,
    /// Not zero once a thread is about to fault. Where warps run in lockstep, the thread may have to wait for the rest
    /// of its warp before it can set `faulted`.
    pub doomed: u32,
    /// Keeps the words that are written often out of the cache line that every thread reads.
    _gap: [u32; 24],
    /// The number of blocks of the running reduction that have stored their partial result.
    pub ticket: u32,
    /// The number of graph replays that have begun with no fault before them.
    pub replays: u32,
    /// What the threads have printed.
    pub output: Output,
}
