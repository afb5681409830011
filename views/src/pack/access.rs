//! What a kernel gets for all blocks of a pack.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Index;

use einkorn_atomics::{Data, Element};
use einkorn_primitives::Mode;

use super::Entry;
use crate::map::{Map, check};
use crate::{Atomic, Read, Relaxed, Scalar, Subscript};

/// Read access to every block of a [`Pack`](crate::Pack), which has an example: `pack[b][[j, i]]`.
#[derive(Clone, Copy, Debug)]
pub struct ReadPack<'k, T, const N: usize> {
    table: *const Entry<N>,
    blocks: usize,
    /// The size of the pack's memory, which starts with the table.
    bytes: usize,
    elements: PhantomData<&'k [T]>,
}

// SAFETY: it is a shared borrow of elements, and all `Data` are `Sync`.
unsafe impl<T: Data, const N: usize> Send for ReadPack<'_, T, N> {}
// SAFETY: it cannot write its elements.
unsafe impl<T: Data, const N: usize> Sync for ReadPack<'_, T, N> {}

/// A block of a [`ReadPack`]. It is indexed like a [`Read`].
#[repr(C)]
pub struct Block<T, const N: usize> {
    entry: Entry<N>,
    elements: PhantomData<T>,
    /// The pack's memory behind the entry, so that a reference to the block covers its elements.
    _rest: [MaybeUninit<u8>],
}

impl<'k, T: Data, const N: usize> ReadPack<'k, T, N> {
    /// # Safety
    ///
    /// These describe all memory of a pack, which is unchanged for `'k`.
    #[inline(always)]
    pub(super) unsafe fn new(table: *const Entry<N>, blocks: usize, bytes: usize) -> Self {
        Self { table, blocks, bytes, elements: PhantomData }
    }

    /// The number of blocks.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.blocks
    }

    /// Whether there is no block.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.blocks == 0
    }

    /// Returns a block as a view's accessor, as for a function that takes one. Panics if there is no such block.
    #[inline(always)]
    #[track_caller]
    pub fn block(&self, number: impl Subscript<1>) -> Read<'k, T, N> {
        self.find(number).as_read()
    }

    #[inline(always)]
    #[track_caller]
    fn find(&self, number: impl Subscript<1>) -> &'k Block<T, N> {
        let [number] = number.bits();
        check(number, self.blocks);
        let rest = self.bytes.wrapping_sub(number.wrapping_add(1).wrapping_mul(size_of::<Entry<N>>()));
        // SAFETY: the table has this entry, and `rest` bytes follow it.
        unsafe {
            &*(std::ptr::slice_from_raw_parts(self.table.add(number).cast::<u8>(), rest)
                as *const Block<T, N>)
        }
    }
}

impl<T: Data, const N: usize, I: Subscript<1>> Index<I> for ReadPack<'_, T, N> {
    type Output = Block<T, N>;

    #[inline(always)]
    #[track_caller]
    fn index(&self, number: I) -> &Block<T, N> {
        self.find(number)
    }
}

impl<T: Data, const N: usize> Block<T, N> {
    /// The length of each axis.
    #[inline(always)]
    pub fn extents(&self) -> [usize; N] {
        self.as_read().extents()
    }

    #[inline(always)]
    fn as_read(&self) -> Read<'_, T, N> {
        // SAFETY: the block's elements are at that distance, within the memory that `self` covers.
        unsafe {
            Read::new(
                self.entry.map(std::ptr::from_ref(self).cast::<T>().byte_add(self.entry.distance).cast_mut()),
            )
        }
    }
}

impl<T: Data, const N: usize, I: Subscript<N>> Index<I> for Block<T, N> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: I) -> &T {
        // SAFETY: `checked` returns the address of an element, which cannot change while `self` is borrowed.
        unsafe { &*self.as_read().map.checked(index.bits()) }
    }
}

impl<T, const N: usize> std::fmt::Debug for Block<T, N> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Block").field("extents", &self.entry.extents).finish_non_exhaustive()
    }
}

/// The table and the elements of a pack that a launch writes.
#[derive(Debug)]
pub(super) struct Written<T, const N: usize> {
    pub table: Map<Entry<N>, 1>,
    pub start: *mut T,
}

crate::always_copy!([T, const N: usize] Written<T, N>);

impl<T, const N: usize> Written<T, N> {
    /// The map of a block. Panics if there is no such block.
    #[inline(always)]
    #[track_caller]
    pub(super) fn block(&self, number: usize) -> Map<T, N> {
        // SAFETY: `checked` returns the address of an entry, whose block lies among the elements.
        unsafe {
            let entry = &*self.table.checked([number]);
            entry.map(self.start.add(entry.first))
        }
    }
}

macro_rules! shared_packs {
    ($($(#[$doc:meta])* $Pack:ident, $Accessor:ident, $Bound:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $Pack<'k, T, const N: usize>(pub(super) Written<T, N>, pub(super) Mode, pub(super) PhantomData<$Accessor<'k, T, N>>);

        impl<'k, T: $Bound, const N: usize> $Pack<'k, T, N> {
            /// The accessor of a block. Panics if there is no such block.
            #[inline(always)]
            #[track_caller]
            pub fn block(&self, number: impl Subscript<1>) -> $Accessor<'k, T, N> {
                $Accessor::new(self.0.block(number.bits()[0]), self.1)
            }
        }
    )*};
}

shared_packs! {
    /// Atomic access to every block of a pack. [`Pack::atomic`](crate::Pack::atomic) has an example.
    AtomicPack, Atomic, Element;
    /// Loads and stores in every block of a pack. [`Pack::relaxed`](crate::Pack::relaxed) has an example.
    RelaxedPack, Relaxed, Scalar;
}
