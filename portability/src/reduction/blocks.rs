//! Long sums of floats, in blocks.
//!
//! A running sum loses more of each term as it grows: a million times 100 comes to 98.7 million in `f32`. So terms are added
//! up in blocks, the blocks in groups, and only the groups one after another. The error then grows with the length of a block
//! and of a group, and hardly with the number of terms.

use std::mem::MaybeUninit;

use super::Combine;

/// The terms of a block.
pub(crate) const BLOCK_TERMS: u32 = 256;

/// The blocks of a group.
const GROUP_BLOCKS: u32 = 1024;

/// The sum of the blocks so far. It keeps their order, so the operation need not be commutative.
#[derive(Clone, Copy)]
pub(crate) struct Blocks<T: Copy> {
    count: u32,
    /// The sum of the whole groups, if there is one.
    groups: MaybeUninit<T>,
    /// The sum of the blocks behind those, if there is one.
    rest: MaybeUninit<T>,
}

impl<T: Copy> Blocks<T> {
    pub(crate) const NONE: Self =
        Self { count: 0, groups: MaybeUninit::uninit(), rest: MaybeUninit::uninit() };

    /// The sum of so many blocks, whose two parts are kept elsewhere. `read` is asked only for those that exist.
    #[inline(always)]
    pub(crate) fn load(count: u32, read: impl Fn(usize) -> T) -> Self {
        let part = |part, exists| if exists { MaybeUninit::new(read(part)) } else { MaybeUninit::uninit() };
        Self {
            count,
            groups: part(0, count >= GROUP_BLOCKS),
            rest: part(1, !count.is_multiple_of(GROUP_BLOCKS)),
        }
    }

    /// Adds the sum of a block, and returns the part that has changed, with its number.
    #[inline(always)]
    pub(crate) fn push<R: Combine<T, S>, S>(&mut self, reducer: R, block: T) -> (usize, T) {
        let (rest, count) = (self.behind_rest(reducer, block), self.count.wrapping_add(1));
        let changed = match count % GROUP_BLOCKS {
            0 => (0, *self.groups.write(self.behind_groups(reducer, rest))),
            _ => (1, *self.rest.write(rest)),
        };
        self.count = if count == 0 { GROUP_BLOCKS } else { count };
        changed
    }

    #[inline(always)]
    fn behind_rest<R: Combine<T, S>, S>(&self, reducer: R, value: T) -> T {
        if self.count.is_multiple_of(GROUP_BLOCKS) {
            value
        } else {
            // SAFETY: the sum exists for such a count.
            reducer.combine(unsafe { self.rest.assume_init() }, value)
        }
    }

    #[inline(always)]
    fn behind_groups<R: Combine<T, S>, S>(&self, reducer: R, value: T) -> T {
        if self.count < GROUP_BLOCKS {
            value
        } else {
            // SAFETY: the sum exists for such a count.
            reducer.combine(unsafe { self.groups.assume_init() }, value)
        }
    }

    /// The sum of all blocks and then `value`. It has the bits that the sum would have after pushing that.
    #[inline(always)]
    pub(crate) fn total<R: Combine<T, S>, S>(&self, reducer: R, value: T) -> T {
        if self.count == 0 { value } else { self.behind_groups(reducer, self.behind_rest(reducer, value)) }
    }
}
