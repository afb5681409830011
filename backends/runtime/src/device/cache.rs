//! Freed device memory, kept for the next allocation.
//!
//! With HIP and OpenCL, freeing waits for every stream of the device, so a loop over a temporary would drain the GPU in each round.
//! HIP's own pools are no remedy: they are reported to run out of memory where `hipMalloc` does not (ROCm 6.3), and to
//! lose the contents of live allocations (7.2).
//!
//! A block is reused only by the stream that freed it, so stream order puts the new work after the old.

use std::collections::BTreeMap;
use std::ptr::NonNull;

use crate::device::driver::Stream;
use crate::device::vendor::ALIGNMENT;

/// The most blocks in the cache. Having more means that their sizes do not recur.
const MAX_BLOCKS: usize = 1024;

/// The most that an allocation is rounded up by.
const MAX_STEP: usize = 2 << 20;

/// The size of the block for an allocation of `size` bytes, which must fit in a device. Nearby sizes are rounded up to
/// the same block size, by at most an eighth.
pub(super) fn block_size(size: usize) -> usize {
    size.next_multiple_of((size.next_power_of_two() / 16).clamp(ALIGNMENT, MAX_STEP))
}

pub(super) struct Cache {
    /// The free blocks, by the stream that may still be using them, and by size.
    blocks: BTreeMap<(Stream, usize), Vec<NonNull<u8>>>,
    count: usize,
    bytes: usize,
    max_bytes: usize,
}

impl Cache {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { blocks: BTreeMap::new(), count: 0, bytes: 0, max_bytes }
    }

    pub(super) fn take(&mut self, stream: Stream, size: usize) -> Option<NonNull<u8>> {
        let start = self.blocks.get_mut(&(stream, size))?.pop()?;
        (self.count, self.bytes) = (self.count - 1, self.bytes - size);
        Some(start)
    }

    /// Adds a block. If the cache is then too full, returns all blocks for the caller to free, so that one wait covers
    /// them all.
    #[must_use]
    pub(super) fn put(&mut self, stream: Stream, size: usize, start: NonNull<u8>) -> Vec<NonNull<u8>> {
        self.blocks.entry((stream, size)).or_default().push(start);
        (self.count, self.bytes) = (self.count + 1, self.bytes + size);
        if self.count > MAX_BLOCKS || self.bytes > self.max_bytes { self.drain() } else { Vec::new() }
    }

    #[must_use]
    pub(super) fn drain(&mut self) -> Vec<NonNull<u8>> {
        std::mem::replace(self, Self::new(self.max_bytes)).blocks.into_values().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::ptr::without_provenance_mut;

    use super::*;

    fn block(number: usize) -> NonNull<u8> {
        NonNull::new(without_provenance_mut(number)).unwrap()
    }

    #[test]
    fn a_block_holds_its_allocation_and_wastes_little() {
        for size in (0..40).flat_map(|bits| [1 << bits, (1 << bits) + 1, (3 << bits) - 1]) {
            let waste = block_size(size) - size;
            assert!(waste < (size / 8).clamp(ALIGNMENT, MAX_STEP), "{size} wastes {waste}");
        }
    }

    #[test]
    fn a_block_goes_once_to_its_own_stream_and_size() {
        let [own, other] = [1, 2].map(|number| Stream(without_provenance_mut(number)));
        let mut cache = Cache::new(1024);
        assert_eq!(cache.put(own, 512, block(1)), []);
        assert_eq!([cache.take(other, 512), cache.take(own, 256)], [None; 2]);
        assert_eq!([cache.take(own, 512), cache.take(own, 512)], [Some(block(1)), None]);
        assert_eq!(cache.put(own, 1024, block(2)), []);
    }

    #[test]
    fn too_many_bytes_or_blocks_empty_the_cache() {
        let stream = Stream(without_provenance_mut(1));
        for (max_bytes, fit) in [(1024, 4), (usize::MAX, MAX_BLOCKS)] {
            let mut cache = Cache::new(max_bytes);
            assert!((1..=fit).all(|number| cache.put(stream, 256, block(number)).is_empty()));
            assert_eq!(cache.put(stream, 256, block(fit + 1)), Vec::from_iter((1..=fit + 1).map(block)));
            assert_eq!(cache.take(stream, 256), None);
        }
    }
}
