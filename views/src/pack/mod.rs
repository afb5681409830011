//! Many views of different sizes as one.
//!
//! A pack is one allocation: a table with an [`Entry`] for each block, and behind it the elements of all blocks. So a launch costs
//! the same for any number of blocks, and the table holds no address that a graph would have to relocate.

mod access;
mod args;

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use bytemuck::Zeroable;
use einkorn_atomics::Data;
use einkorn_runtime::{ExecutionSpace, Result};

use crate::copy::zero;
use crate::extents::count;
use crate::map::Map;
use crate::span::Parts;
use crate::{LayoutRight, Mapping, View, ViewMut, ViewRef, deep_copy, failure, mismatch, part_of};
pub use access::{AtomicPack, Block, ReadPack, RelaxedPack};

/// Any number of row-major views of rank `N` and of different sizes, called blocks, as one kernel argument.
///
/// ```
/// # use einkorn::{Boxes, Pack, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let mut u = Pack::<f64, 2>::zeros(&space, [[2, 3], [4, 1]])?;
/// let cells = Boxes::of(&u)?;
/// space.pack_for("start", &cells, &mut u, |[b, j, i], u| *u = (100 * b + 10 * j + i) as f64)?;
/// assert_eq!(u.block(1)?.to_vec()?, [100.0, 110.0, 120.0, 130.0]);
/// assert_eq!(space.pack_reduce("most", &cells, &u, Max, |[b, j, i], u| u[b][[j, i]])?, 130.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// The first axis of a kernel's range counts the blocks. An iteration that is to write outside its block panics.
///
/// | Passed as | The iteration `[b, j, i]` gets |
/// |---|---|
/// | `&pack` | [`ReadPack`]: every element of every block |
/// | `&mut pack` | `&mut T`: the element `[j, i]` of block `b` |
/// | [`lanes_mut`](Self::lanes_mut) | Its lane of block `b`, such as the components of a cell |
/// | [`blocks_mut`](Self::blocks_mut) | All of block `b`, in a range over the blocks |
/// | [`atomic`](Self::atomic), [`relaxed`](Self::relaxed) | That accessor for every block |
#[doc(alias("MultiFab", "ViewOfViews", "MeshBlockPack"))]
pub struct Pack<T, const N: usize> {
    storage: View<Line, 1>,
    table: Vec<Entry<N>>,
    hash: u64,
    /// The number of elements of all blocks.
    cells: usize,
    elements: PhantomData<T>,
}

/// The unit of a pack's memory. The elements start at one.
#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line(MaybeUninit<[u8; 128]>);

/// Where a block lies.
#[derive(Clone, Copy, Debug, Hash)]
#[repr(C, align(16))]
struct Entry<const N: usize> {
    extents: [u32; N],
    /// The number of elements before the block's first.
    first: usize,
    /// The bytes from this entry to that element.
    distance: usize,
}

impl<const N: usize> Entry<N> {
    /// The map of the block, whose first element is at `start`.
    #[inline(always)]
    fn map<T>(&self, start: *mut T) -> Map<T, N> {
        let mut map = Map::new(start, [0; N], [1; N]);
        einkorn_primitives::each_axis!(depth < N, {
            let axis = N - 1 - depth;
            map.extents[axis] = self.extents[axis] as usize;
            if let Some(slower) = axis.checked_sub(1) {
                map.strides[slower] = (map.strides[axis] as u32).wrapping_mul(self.extents[axis]) as isize;
            }
        });
        map
    }
}

const fn table_bytes<const N: usize>(blocks: usize) -> usize {
    (blocks * size_of::<Entry<N>>()).next_multiple_of(size_of::<Line>())
}

impl<T: Data, const N: usize> Pack<T, N> {
    /// Allocates blocks of zeros with these extents.
    ///
    /// # Errors
    ///
    /// If a block has 2³² elements or more, the size overflows, or the space has too little memory.
    pub fn zeros(space: &ExecutionSpace, extents: impl IntoIterator<Item = [usize; N]>) -> Result<Self>
    where
        T: Zeroable,
    {
        Self::allocate(space, extents.into_iter().collect())
    }

    /// Allocates a pack that holds a copy of each view.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros) and [`deep_copy`].
    pub fn from_views<L: Mapping>(space: &ExecutionSpace, views: &[View<T, N, L>]) -> Result<Self> {
        let mut pack = Self::allocate(space, views.iter().map(|view| view.extents()).collect())?;
        for (number, view) in views.iter().enumerate() {
            deep_copy(&mut *pack.block_mut(number)?, view)?;
        }
        Ok(pack)
    }

    /// The elements are zeros, which the caller overwrites unless they are valid.
    fn allocate(space: &ExecutionSpace, blocks: Vec<[usize; N]>) -> Result<Self> {
        const { assert!(1 <= N && N < einkorn_primitives::MAX_RANK, "the blocks of a pack have rank 1 to 7") };
        const {
            assert!(
                align_of::<T>() <= size_of::<Line>(),
                "a pack's elements are aligned to at most 128 bytes"
            )
        };
        let (before, mut cells, mut table) = (table_bytes::<N>(blocks.len()), 0_usize, Vec::new());
        for (number, extents) in blocks.into_iter().enumerate() {
            let fits = |end: &usize| {
                end.saturating_mul(size_of::<T>().max(1)) < 1 << 62
                    && extents.iter().chain([&(end - cells)]).all(|&n| u32::try_from(n).is_ok())
            };
            let end = count(&extents).and_then(|len| cells.checked_add(len)).filter(fits);
            let end = end.ok_or_else(|| {
                failure!(TooLarge, "block {number} of a pack is too large, with extents {extents:?}")
            })?;
            let distance = before + cells * size_of::<T>() - number * size_of::<Entry<N>>();
            table.push(Entry { extents: extents.map(|n| n as u32), first: cells, distance });
            cells = end;
        }
        let lines = (before + cells * size_of::<T>()).div_ceil(size_of::<Line>());
        // SAFETY: a line needs no initialisation.
        let mut storage = unsafe { View::uninit(space, [lines])?.assume_init() };
        zero(&mut storage)?;
        let hash = crate::hash_of_table(&table);
        let storage = part_of::<Self, _>(storage, [table.len(), hash as usize]);
        let mut pack = Self { storage, table, hash, cells, elements: PhantomData };
        // SAFETY: the storage starts with room for the table, and nothing else has it yet.
        unsafe { ViewMut::new(pack.table_parts()) }.copy_from_slice(&pack.table)?;
        let (start, table) = (pack.flat().map().start, &pack.table);
        let maps = table.iter().map(|entry| entry.map(start.wrapping_add(entry.first)));
        crate::floats::describe(pack.storage.own_buffer_mut(), true, maps);
        Ok(pack)
    }

    /// Describes some bytes of the storage as elements of another type.
    fn part<U, const M: usize>(&self, map: Map<U, M>, is_whole: bool) -> Parts<U, M, LayoutRight> {
        Parts { is_whole, is_recast: true, ..Parts::new(map, self.storage.parts.buffer) }
    }

    fn table_parts(&self) -> Parts<Entry<N>, 1, LayoutRight> {
        self.part(Map::new(self.storage.map().start.cast(), [self.len()], [1]), false)
    }

    /// The table never changes, so these are all the contents that a panic can spoil.
    fn flat_parts(&self) -> Parts<T, 1, LayoutRight> {
        let start = self.storage.map().start.wrapping_byte_add(table_bytes::<N>(self.len()));
        self.part(Map::new(start.cast(), [self.cells], [1]), true)
    }

    fn block_parts(&self, number: usize) -> Result<Parts<T, N, LayoutRight>> {
        let entry = self.table.get(number).ok_or_else(|| mismatch!("{self:?} has no block {number}"))?;
        Ok(self.part(entry.map(self.flat_parts().placed.0.start.wrapping_add(entry.first)), false))
    }

    /// The number of blocks.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there is no block.
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// The extents of each block.
    pub fn extents(&self) -> impl ExactSizeIterator<Item = [usize; N]> + Clone {
        self.table.iter().map(|entry| entry.extents.map(|n| n as usize))
    }

    /// The space that the pack was made on.
    pub fn space(&self) -> &ExecutionSpace {
        self.storage.space()
    }

    /// Returns the same pack with a name, which errors and profilers show.
    #[must_use = "it takes the pack, and returns it"]
    pub fn labelled(self, label: impl Into<String>) -> Self {
        Self { storage: self.storage.labelled(label), ..self }
    }

    /// Borrows one block as a view.
    ///
    /// # Errors
    ///
    /// If there is no such block.
    pub fn block(&self, number: usize) -> Result<ViewRef<'_, T, N>> {
        // SAFETY: the block lies in the storage, which the result borrows.
        self.block_parts(number).map(|parts| unsafe { ViewRef::new(parts) })
    }

    /// Like [`block`](Self::block), for writing.
    ///
    /// # Errors
    ///
    /// If there is no such block.
    pub fn block_mut(&mut self, number: usize) -> Result<ViewMut<'_, T, N>> {
        // SAFETY: the block lies in the storage, which the result borrows exclusively.
        self.block_parts(number).map(|parts| unsafe { ViewMut::new(parts) })
    }

    /// Borrows the elements of all blocks, one block after the other and without gaps, as for a copy or a message.
    pub fn flat(&self) -> ViewRef<'_, T, 1> {
        // SAFETY: the elements lie in the storage, which the result borrows.
        unsafe { ViewRef::new(self.flat_parts()) }
    }

    /// Like [`flat`](Self::flat), for writing.
    pub fn flat_mut(&mut self) -> ViewMut<'_, T, 1> {
        // SAFETY: the elements lie in the storage, which the result borrows exclusively.
        unsafe { ViewMut::new(self.flat_parts()) }
    }
}

impl<T: Data, const N: usize> fmt::Debug for Pack<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pack<{}> ", std::any::type_name::<T>())?;
        if !self.storage.label().is_empty() {
            write!(f, "{:?} ", self.storage.label())?;
        }
        write!(f, "of {} blocks on {}", self.len(), self.space().name())
    }
}
