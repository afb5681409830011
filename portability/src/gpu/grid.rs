//! Maps GPU threads to loop indices.
//!
//! A domain is cut into *items*, numbered with 32 bits. An item is the work of one thread: one column of a few
//! consecutive rows. Consecutive items are neighbours along the last axis, so a warp's accesses coalesce. A range of
//! rank one is folded into rows of [`FOLD`] columns, so that it can have such items too.

use std::array::from_fn;

use einkorn_primitives::kernel::BLOCK;
use einkorn_primitives::tuning::gpu::{DEEP_BLOCK_SHAPE, FLAT_BLOCK_SHAPE, ITEM_ROWS};
use einkorn_primitives::{MAX_RANK, each_axis, simt};
use einkorn_runtime::Result;
use einkorn_views::Point;

use crate::launch::domain::{COLUMNS, Domain, ROWS};
use crate::launch::index_map::trailing;

/// The most items in one launch. Up to it, division by multiplication is exact, an item's number can step past the end
/// without wrapping, and a grid can have a block for each item.
pub(crate) const MAX_ITEMS: usize = (1 << 31) - 1;

/// Long rows are padded so that a warp starts at a multiple of this, and touches no extra sector.
const ALIGNMENT: usize = 32;

/// The distance between the iterations of an item, in a domain of rank one.
pub(crate) const FOLD: u32 = 32;

/// The axis before the rows.
const PLANES: usize = ROWS - 1;

/// The axes of a block's shape.
const BLOCK_AXES: [usize; 3] = [COLUMNS, ROWS, PLANES];

/// A number to divide by, with one multiplication.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Divisor {
    pub value: u32,
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    pub(crate) const ONE: Self = Self { value: 1, multiplier: 1 << 31, shift: 0 };

    /// `value` is from one to [`MAX_ITEMS`].
    #[inline]
    pub(crate) fn new(value: u32) -> Self {
        if value == 1 {
            return Self::ONE;
        }
        // The multiplier is too large by less than `value` in 2^(31 + shift), and `value` is at most
        // 2^shift, so the error in the quotient of a 31-bit number is below 1 / `value`.
        let shift = value.next_power_of_two().ilog2();
        Self { value, multiplier: (1_u64 << (31 + shift)).div_ceil(value.into()) as u32, shift }
    }

    /// The quotient and the remainder of a number below [`MAX_ITEMS`].
    #[inline(always)]
    pub(crate) fn divide(self, number: u32) -> (u32, u32) {
        let high = u64::from(number << 1).wrapping_mul(self.multiplier.into()) >> 32;
        let quotient = (high as u32).wrapping_shr(self.shift);
        (quotient, number.wrapping_sub(quotient.wrapping_mul(self.value)))
    }
}

/// The items of one launch of rank `N`. Every 100 bytes of parameters cost a launch about 50 ns.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Grid<const N: usize> {
    start: [usize; N],
    /// The items along each axis.
    counts: [Divisor; N],
    items: u32,
    /// The padding before each row, and the row's length.
    lead: u32,
    columns: u32,
    /// The extent of the second-last axis, and how much of it an item covers.
    rows: u32,
    item_rows: u32,
    planes: u32,
    /// Neighbouring items form boxes of about a block's size, whose width, height and depth are two to these powers.
    /// `counts` counts those boxes.
    block_bits: [u32; 3],
}

/// A way to number the items of a launch.
pub trait ThreadMap: Copy + 'static {
    /// The block size that suits a `parallel_for` over these items.
    const BLOCK_SIZE: u32 = BLOCK;

    /// Numbers the items of a domain that is not empty, or returns `None` if they are too many for one launch. Items
    /// cover several rows only if `enough_items` of them remain, and so never if that is `usize::MAX`.
    fn new(domain: &Domain, enough_items: usize) -> Option<Self>;

    /// The number of items.
    fn items(&self) -> u32;

    /// The first loop indices of an item, and its number of rows. `None` if the item is padding.
    fn locate<I: Point>(&self, item: u32) -> Option<(I, usize)>;

    /// Like [`locate`](Self::locate), if the items of a range of rank one may have several rows.
    #[inline(always)]
    fn locate_rows<I: Point>(&self, item: u32) -> Option<(I, usize)> {
        self.locate(item)
    }

    /// Whether its items have several rows.
    #[inline(always)]
    fn has_rows(&self) -> bool {
        false
    }

    /// Calls `launch` with grids that cover a domain that is not empty, in row-major order.
    fn cover(
        domain: &Domain,
        enough_items: usize,
        launch: &mut dyn FnMut(&Self) -> Result<()>,
    ) -> Result<()> {
        match Self::new(domain, enough_items) {
            Some(grid) => launch(&grid),
            None => domain.halves().iter().try_for_each(|half| Self::cover(half, enough_items, launch)),
        }
    }

    /// Calls `visit` on every `step`-th item from `item` on. They have one row each.
    #[inline(always)]
    fn stride<I: Point>(&self, [mut item, step]: [u32; 2], mut visit: impl FnMut(I)) {
        while item < self.items() {
            if let Some((counters, _)) = self.locate(item) {
                visit(counters);
            }
            item = item.wrapping_add(step);
        }
    }
}

/// The index of this thread in the grid.
#[inline(always)]
pub(crate) fn first_item() -> u32 {
    simt::block_index().wrapping_mul(simt::block_size()).wrapping_add(simt::thread_index())
}

/// The start and the step of a grid-stride loop.
#[inline(always)]
pub(crate) fn own_items() -> [u32; 2] {
    [first_item(), simt::block_count().wrapping_mul(simt::block_size())]
}

/// Whether rows are long enough to be padded to whole warps. A short row must nearly fill its warps. A warp that is all
/// padding exits at once, and costs little.
#[inline]
fn is_wide(first: usize, columns: usize) -> bool {
    let padded = || (first % ALIGNMENT + columns).next_multiple_of(ALIGNMENT);
    columns >= 8 * ALIGNMENT || columns >= 3 * ALIGNMENT && padded() <= columns + columns / 8
}

impl<const N: usize> ThreadMap for Grid<N> {
    /// A stencil's threads need many registers, and smaller blocks leave fewer of a multiprocessor's registers unused.
    const BLOCK_SIZE: u32 =
        if N > 2 { 1 << (DEEP_BLOCK_SHAPE[0] + DEEP_BLOCK_SHAPE[1] + DEEP_BLOCK_SHAPE[2]) } else { BLOCK };

    #[inline]
    fn new(domain: &Domain, enough_items: usize) -> Option<Self> {
        let Domain { start, mut extents, .. } = *domain;
        let [columns, rows, planes] = BLOCK_AXES.map(|axis| extents[axis]);
        let mut lead = 0;
        let is_wide = N > 1 && is_wide(start[COLUMNS], columns);
        if is_wide {
            lead = start[COLUMNS] % ALIGNMENT;
            extents[COLUMNS] = columns.checked_add(lead)?.checked_next_multiple_of(ALIGNMENT)?;
        }
        let points =
            extents.iter().try_fold(1_usize, |n, &e| n.checked_mul(e)).filter(|&n| n <= MAX_ITEMS)?;

        // In rows shorter than half a warp, items of several rows would break the coalescing.
        let mut item_rows = 1;
        if N > 1 && columns >= ALIGNMENT / 2 && points / ITEM_ROWS >= enough_items {
            item_rows = ITEM_ROWS.min(rows);
            extents[ROWS] = rows.div_ceil(item_rows);
        }
        if N == 1 && points / ITEM_ROWS >= enough_items {
            item_rows = ITEM_ROWS;
            extents[COLUMNS] = columns.div_ceil(ITEM_ROWS * FOLD as usize) * FOLD as usize;
        }
        let mut block_bits = [0; 3];
        if is_wide {
            if item_rows > 1 && planes >= 8 << DEEP_BLOCK_SHAPE[2] {
                block_bits = DEEP_BLOCK_SHAPE;
            } else if extents[ROWS] >= 8 << FLAT_BLOCK_SHAPE[1] {
                block_bits = FLAT_BLOCK_SHAPE;
            }
            for (axis, bits) in BLOCK_AXES.into_iter().zip(block_bits) {
                extents[axis] = extents[axis].div_ceil(1 << bits);
            }
        }
        let items = Some(extents.iter().product::<usize>() << block_bits.iter().sum::<u32>())
            .filter(|&n| n <= MAX_ITEMS)?;
        // The outermost axis takes what is left of an item's number, without a division.
        let counts =
            from_fn(
                |axis| {
                    if axis == 0 { Divisor::ONE } else { Divisor::new(extents[MAX_RANK - N + axis] as u32) }
                },
            );
        let start = from_fn(|axis| start[MAX_RANK - N + axis]);
        let [items, lead, columns, rows, item_rows, planes] =
            [items, lead, columns, rows, item_rows, planes].map(|n| n as u32);
        Some(Self { start, counts, items, lead, columns, rows, item_rows, planes, block_bits })
    }

    #[inline(always)]
    fn items(&self) -> u32 {
        self.items
    }

    #[inline(always)]
    fn locate<I: Point>(&self, item: u32) -> Option<(I, usize)> {
        let mut offsets = [0; MAX_RANK];
        let [wide, tall, _] = if I::RANK > 1 { self.block_bits } else { [0; 3] };
        let deep = if I::RANK > 2 { self.block_bits[2] } else { 0 };
        let layer = item.wrapping_shr(wide).wrapping_shr(tall);
        offsets[COLUMNS] = layer.wrapping_shr(deep);
        each_axis!(depth < I::RANK, {
            let axis = COLUMNS - depth;
            if depth + 1 < I::RANK {
                (offsets[axis.saturating_sub(1)], offsets[axis]) =
                    self.counts[N.wrapping_sub(depth + 1)].divide(offsets[axis]);
            }
        });
        let mut rows = 1;
        if I::RANK > 1 {
            let join = |block: u32, within: u32, bits| {
                block.wrapping_shl(bits) | within & !u32::MAX.wrapping_shl(bits)
            };
            offsets[COLUMNS] = join(offsets[COLUMNS], item, wide).wrapping_sub(self.lead);
            offsets[ROWS] = join(offsets[ROWS], item.wrapping_shr(wide), tall).wrapping_mul(self.item_rows);
            offsets[PLANES] = join(offsets[PLANES], layer, deep);
            let is_below = I::RANK > 2 && offsets[PLANES] >= self.planes;
            if (offsets[COLUMNS] >= self.columns) | (offsets[ROWS] >= self.rows) | is_below {
                return None;
            }
            rows = self.item_rows.min(self.rows.wrapping_sub(offsets[ROWS]));
        }
        let mut index = [0; MAX_RANK];
        each_axis!(depth < I::RANK, {
            let axis = COLUMNS - depth;
            index[axis] = self.start[N.wrapping_sub(depth + 1)].wrapping_add(offsets[axis] as usize);
        });
        Some((trailing(&index), rows as usize))
    }

    #[inline(always)]
    fn has_rows(&self) -> bool {
        self.item_rows > 1
    }

    #[inline(always)]
    fn locate_rows<I: Point>(&self, item: u32) -> Option<(I, usize)> {
        if const { I::RANK != 1 } {
            return self.locate(item);
        }
        let column = (item & !(FOLD - 1)).wrapping_mul(self.item_rows) | item & (FOLD - 1);
        let rows = (self.columns.wrapping_sub(column).wrapping_add(FOLD - 1) / FOLD).min(self.item_rows);
        let first = self.start.first()?.wrapping_add(column as usize);
        (column < self.columns).then(|| (I::from_fn(|_| first), rows as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_by_multiplication_is_exact() {
        let mut random = fastrand::Rng::with_seed(1);
        let top = MAX_ITEMS as u32;
        for _ in 0..100_000 {
            let value = (random.u32(..=top) >> random.u32(..32)).max(1);
            let multiple = (top - 1) / value * value;
            for number in [0, value - 1, multiple.saturating_sub(1), multiple, top - 1, random.u32(..top)] {
                assert_eq!(Divisor::new(value).divide(number), (number / value, number % value));
            }
        }
    }

    #[test]
    fn the_items_of_a_folded_line_cover_it_once() {
        for len in [4, 31, 33, 127, 128, 129, 161, 1000] {
            let mut domain = Domain::POINT;
            (domain.start[COLUMNS], domain.extents[COLUMNS]) = (7, len);
            let grid = Grid::<1>::new(&domain, 1).unwrap();
            let items = (0..grid.items()).filter_map(|item| grid.locate_rows::<usize>(item));
            let mut all: Vec<_> =
                items.flat_map(|(first, rows)| (first..).step_by(FOLD as usize).take(rows)).collect();
            all.sort_unstable();
            assert!(grid.item_rows > 1 && all.into_iter().eq(7..7 + len), "{len}");
        }
    }

    #[test]
    fn blocks_cover_a_box_once() {
        for (extents, enough_items, block) in [
            ([2, 17, 9, 257], 1, DEEP_BLOCK_SHAPE),
            ([2, 3, 33, 257], usize::MAX, FLAT_BLOCK_SHAPE),
            ([2, 17, 9, 150], 1, DEEP_BLOCK_SHAPE),
            ([2, 17, 9, 130], 1, [0; 3]),
        ] {
            let mut domain = Domain::POINT;
            domain.extents[PLANES - 1..].copy_from_slice(&extents);
            domain.start[COLUMNS] = 3;
            let grid = Grid::<4>::new(&domain, enough_items).unwrap();
            let mut counts = vec![0; extents.iter().product()];
            for ([h, i, first, k], rows) in
                (0..grid.items()).filter_map(|item| grid.locate::<[usize; 4]>(item))
            {
                for j in first..first + rows {
                    counts[((h * extents[1] + i) * extents[2] + j) * extents[3] + k - 3] += 1;
                }
            }
            assert!(grid.block_bits == block && counts.iter().all(|&count| count == 1), "{extents:?}");
        }
    }

    #[test]
    fn a_huge_domain_is_covered_by_launches_that_fit() {
        let mut domain = Domain::POINT;
        domain.start[ROWS..].copy_from_slice(&[5, 1]);
        domain.extents[ROWS..].copy_from_slice(&[3, (1 << 33) + 1]);
        let mut next = [5, 1];
        let mut follow = |grid: &Grid<2>| {
            assert!(grid.items as usize <= MAX_ITEMS);
            assert_eq!(grid.locate(grid.lead), Some((next, 1)));
            next[1] += grid.columns as usize;
            if next[1] == (1 << 33) + 2 {
                next = [next[0] + 1, 1];
            }
            Ok(())
        };
        Grid::cover(&domain, 1, &mut follow).unwrap();
        assert_eq!(next, [8, 1]);
    }
}
