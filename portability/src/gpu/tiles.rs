//! Items that are numbered tile by tile, so that a block works on a box and not on a strip.

use einkorn_primitives::{MAX_RANK, each_axis};
use einkorn_views::Point;

use super::grid::{Divisor, MAX_ITEMS, ThreadMap};
use crate::launch::domain::{COLUMNS, Domain};
use crate::launch::index_map::trailing;

/// The items of a launch with tiles. Each is one iteration, or padding where a tile crosses the edge.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TiledGrid {
    start: [usize; MAX_RANK],
    extents: [u32; MAX_RANK],
    /// The tiles along each axis, the extents of one, and its items.
    counts: [Divisor; MAX_RANK],
    tile: [Divisor; MAX_RANK],
    volume: Divisor,
    items: u32,
}

impl ThreadMap for TiledGrid {
    fn new(domain: &Domain, _: usize) -> Option<Self> {
        let asked = domain.tile.unwrap_or([1; MAX_RANK]);
        let tile: [usize; MAX_RANK] = std::array::from_fn(|axis| asked[axis].min(domain.extents[axis]));
        let counts = domain.unit_counts();
        let items = counts
            .iter()
            .chain(&tile)
            .try_fold(1_usize, |n, &each| n.checked_mul(each))
            .filter(|&n| n <= MAX_ITEMS)?;
        let divisor = |value: usize| Divisor::new(value as u32);
        Some(Self {
            start: domain.start,
            extents: domain.extents.map(|extent| extent as u32),
            counts: counts.map(divisor),
            tile: tile.map(divisor),
            volume: divisor(tile.iter().product()),
            items: items as u32,
        })
    }

    #[inline(always)]
    fn items(&self) -> u32 {
        self.items
    }

    #[inline(always)]
    fn locate<I: Point>(&self, item: u32) -> Option<(I, usize)> {
        // For each axis: the tile's number along it, and the item's within that.
        let (mut digits, mut counters, mut is_inside) = ([(0, 0); MAX_RANK], [0; MAX_RANK], true);
        digits[COLUMNS] = self.volume.divide(item);
        each_axis!(depth < I::RANK, {
            let axis = COLUMNS - depth;
            let (mut corner, mut within) = digits[axis];
            if depth + 1 < I::RANK {
                let slower = &mut digits[axis.saturating_sub(1)];
                (slower.0, corner) = self.counts[axis].divide(corner);
                (slower.1, within) = self.tile[axis].divide(within);
            }
            let offset = corner.wrapping_mul(self.tile[axis].value).wrapping_add(within);
            is_inside &= offset < self.extents[axis];
            counters[axis] = self.start[axis].wrapping_add(offset as usize);
        });
        is_inside.then_some((trailing(&counters), 1))
    }
}
