//! The device memory through which kernels report faults, print, and take locks.

use crate::fault::Report;
use crate::instruction::{Opcode, relaxed};
use crate::print::Output;
use crate::{atomic, memory, simt};

/// The base-2 logarithm of the number of a device's locks.
pub const LOCK_BITS: u32 = 18;

/// The most statuses that a process can have at once.
pub const LOCK_OWNERS: usize = 1 << 14;

/// The locks of elements that no instruction can update. A device has one table, which starts as zeros.
///
/// A lock that is taken holds the [tag](Links::tag) of its holder's status. A thread that panics never releases its lock, so
/// a fault revokes the tag, and the kernels of other streams may then break such a lock.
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
    /// Where the first thread to fault describes it, in memory that the host can read.
    pub report: *mut Report,
    /// The table of the device.
    pub table: *mut LockTable,
    /// What the threads write into a lock. It is the number of an owner plus a multiple of [`LOCK_OWNERS`], which grows
    /// after each fault.
    pub tag: u32,
}

impl Links {
    /// Those of the running launch.
    #[inline(always)]
    pub fn get() -> Self {
        // SAFETY: the status outlives the launch, and only the host writes its links, between launches.
        let links = unsafe { *memory::read_only(simt::status().cast()).cast::<Self>() };
        // SAFETY: the table is in global memory.
        Self { table: unsafe { memory::global(links.table.cast()) }.cast(), ..links }
    }

    /// The word that says whether `tag` is revoked: it is, unless the word is less.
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

/// What the launches that one host thread makes on one stream share. All between `links` and `output` is zeroed after a
/// fault, and but for `replays` is zero between launches.
#[repr(C)]
pub struct Status {
    /// It comes first.
    pub links: Links,
    /// The sequence number of the launch that faulted, or zero.
    pub faulted: u32,
    /// Not zero once a thread in lockstep is on its way to a fault, which it may record only after its warp's other threads.
    pub doomed: u32,
    /// Keeps the words that are written often out of the cache line that every thread reads.
    _gap: [u32; 24],
    /// The blocks of the running reduction that have delivered their part.
    pub ticket: u32,
    /// The replays of recordings that have begun without a fault before them.
    pub replays: u32,
    /// What the threads have printed.
    pub output: Output,
}
