//! Long sums of floats, in blocks.
//!
//! A running sum loses more of each term as it grows: a million times 100 comes to 98.7 million in `f32`. So terms are
//! summed in blocks, the blocks in groups, and only the groups one after another. The error then grows with the length
//! of a block and of a group, and hardly with the number of terms. These blocks are unrelated to a GPU's.

use std::mem::MaybeUninit;

use super::Combine;

/// The terms of a block.
pub(crate) const BLOCK_TERMS: u32 = 256;

/// The blocks of a group.
const GROUP_BLOCKS: u32 = 1024;

/// A running sum of blocks, kept in two parts. It preserves their order, so the operation need not be commutative.
#[derive(Clone, Copy)]
pub(crate) struct Blocks<T: Copy> {
    count: u32,
    /// The sum of the complete groups, if there are any.
    groups: MaybeUninit<T>,
    /// The sum of the blocks of the incomplete last group, if there are any.
    rest: MaybeUninit<T>,
}

impl<T: Copy> Blocks<T> {
    pub(crate) const NONE: Self =
        Self { count: 0, groups: MaybeUninit::uninit(), rest: MaybeUninit::uninit() };

    /// Restores a sum of `count` blocks from memory. `read(0)` gives `groups` and `read(1)` gives `rest`, and each is
    /// called only if that part exists.
    #[inline(always)]
    pub(crate) fn load(count: u32, read: impl Fn(usize) -> T) -> Self {
        let part = |part, exists| if exists { MaybeUninit::new(read(part)) } else { MaybeUninit::uninit() };
        Self {
            count,
            groups: part(0, count >= GROUP_BLOCKS),
            rest: part(1, !count.is_multiple_of(GROUP_BLOCKS)),
        }
    }

    /// Adds the sum of a block. Returns the part that has changed: its number as in [`load`](Self::load), and its
    /// value.
    #[inline(always)]
    pub(crate) fn push<R: Combine<T, S>, S>(&mut self, reducer: R, block: T) -> (usize, T) {
        let (rest, count) = (self.after_rest(reducer, block), self.count.wrapping_add(1));
        let changed = match count % GROUP_BLOCKS {
            0 => (0, *self.groups.write(self.after_groups(reducer, rest))),
            _ => (1, *self.rest.write(rest)),
        };
        self.count = if count == 0 { GROUP_BLOCKS } else { count };
        changed
    }

    #[inline(always)]
    fn after_rest<R: Combine<T, S>, S>(&self, reducer: R, value: T) -> T {
        if self.count.is_multiple_of(GROUP_BLOCKS) {
            value
        } else {
            // SAFETY: `rest` is initialised whenever `count` is not a multiple of a group.
            reducer.combine(unsafe { self.rest.assume_init() }, value)
        }
    }

    #[inline(always)]
    fn after_groups<R: Combine<T, S>, S>(&self, reducer: R, value: T) -> T {
        if self.count < GROUP_BLOCKS {
            value
        } else {
            // SAFETY: `groups` is initialised once `count` has reached a group.
            reducer.combine(unsafe { self.groups.assume_init() }, value)
        }
    }

    /// The sum of all blocks and then `value`. It has the same bits as if `value` had been pushed as a block.
    #[inline(always)]
    pub(crate) fn total<R: Combine<T, S>, S>(&self, reducer: R, value: T) -> T {
        if self.count == 0 { value } else { self.after_groups(reducer, self.after_rest(reducer, value)) }
    }
}
