//! A GPU block's cache of contributions, for a view that is too large to copy into shared memory.
//!
//! Each slot of the table belongs to the first element that is hashed to it, and nothing is evicted. An element that gets a
//! share *p* of the contributions loses its slot with a probability below 1 / (*p* × slots). So on average, no element gets
//! more than one in `SLOTS` of all contributions as atomic updates of global memory, however skewed they are.

use einkorn_atomics::AtomicRef;
use einkorn_atomics::scope::Team;
use einkorn_primitives::tuning::gpu::SCATTER_CACHE_BITS;
use einkorn_primitives::{Mode, simt};

/// The size of the largest element that a block caches.
pub const MAX_CACHED_BYTES: usize = 16;

/// A table in shared memory.
pub struct BlockCache<T> {
    /// The joined contributions of each slot.
    pub values: *mut T,
    /// One more than the number of each slot's element, or zero while it has none.
    pub owners: *mut u32,
}

impl<T> BlockCache<T> {
    /// The number of slots.
    pub const SLOTS: u32 = 1 << SCATTER_CACHE_BITS;
    /// The shared memory that it takes.
    pub const BYTES: usize = Self::SLOTS as usize * (size_of::<T>() + size_of::<u32>());

    /// The table at this offset in the block's shared memory.
    #[inline(always)]
    pub fn at(offset: u32) -> Self {
        let values = simt::shared_memory().wrapping_add(offset as usize).cast::<T>();
        Self { values, owners: values.wrapping_add(Self::SLOTS as usize).cast() }
    }

    /// Returns the place for the contributions to the element with this number, unless another has its slot.
    ///
    /// # Safety
    ///
    /// The caller is a GPU thread, whose block has cleared the table. The number is below `u32::MAX`.
    #[inline(always)]
    pub(super) unsafe fn claim(self, number: u32) -> Option<*mut T> {
        // Fibonacci hashing: 2^32 over the golden ratio spreads any constant stride over the table.
        let (key, slot) = (
            number.wrapping_add(1),
            (number.wrapping_mul(0x9E37_79B9) >> (32 - SCATTER_CACHE_BITS)) as usize,
        );
        // SAFETY: the slot is in the table, whose owners only this block accesses, and only atomically.
        let owner = unsafe { AtomicRef::from_raw(self.owners.add(slot), Mode::Device).scoped(Team) };
        let held = match owner.load() {
            0 => owner.compare_exchange(0, key).err().unwrap_or(key),
            held => held,
        };
        (held == key).then_some(self.values.wrapping_add(slot))
    }
}
