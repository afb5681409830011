//! The loop indices of a launch as a box of any rank, and the walk of a CPU thread through its part of the box.

use std::ops::Range;

use einkorn_primitives::MAX_RANK;
use einkorn_runtime::{ErrorKind, Result, error, partition};

/// The last axis: consecutive iterations differ in it.
pub(crate) const COLUMNS: usize = MAX_RANK - 1;
/// The second-last axis.
pub(crate) const ROWS: usize = MAX_RANK - 2;

/// The loop indices of a launch. A lower rank has leading axes of `0..1`. A signed start is stored as its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain {
    pub(crate) start: [usize; MAX_RANK],
    pub(crate) extents: [usize; MAX_RANK],
    /// The extents of a tile, none of which is zero.
    pub(crate) tile: Option<[usize; MAX_RANK]>,
}

/// `rows` runs of `columns` consecutive indices, from `start`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rectangle {
    pub start: [usize; MAX_RANK],
    pub rows: usize,
    pub columns: usize,
}

impl Domain {
    pub(crate) const POINT: Self = Self { start: [0; MAX_RANK], extents: [1; MAX_RANK], tile: None };

    /// The number of indices.
    #[inline]
    pub(crate) fn count(&self, label: &str) -> Result<usize> {
        if self.extents.contains(&0) {
            return Ok(0);
        }
        self.extents.iter().try_fold(1_usize, |count, &extent| count.checked_mul(extent)).ok_or_else(|| {
            error(ErrorKind::TooLarge, format_args!("the number of iterations of kernel {label:?} overflows"))
        })
    }

    /// Halves the domain along its outermost axis with more than one index. There must be such an axis.
    pub(crate) fn halves(&self) -> [Self; 2] {
        let axis = self.extents.iter().position(|&extent| extent > 1).expect("one index cannot be halved");
        let (mut first, mut second) = (*self, *self);
        first.extents[axis] /= 2;
        second.start[axis] = second.start[axis].wrapping_add(first.extents[axis]);
        second.extents[axis] -= first.extents[axis];
        [first, second]
    }

    /// The tiles along each axis; without tiles, the iterations.
    #[inline]
    pub(crate) fn unit_counts(&self) -> [usize; MAX_RANK] {
        self.tile
            .map_or(self.extents, |tile| std::array::from_fn(|axis| self.extents[axis].div_ceil(tile[axis])))
    }

    /// The number of *units* that threads divide among them: tiles, or without tiles iterations. The count must fit.
    #[inline]
    pub(crate) fn units(&self) -> usize {
        self.unit_counts().iter().fold(1, |units, &count| units.wrapping_mul(count))
    }

    /// The most iterations of one [unit](Self::units), in a domain whose count fits.
    #[inline]
    pub(crate) fn unit_volume(&self) -> usize {
        let volume = |tile: [usize; MAX_RANK]| {
            tile.into_iter().zip(self.extents).fold(1, |all: usize, (a, b)| all.wrapping_mul(a.min(b)))
        };
        self.tile.map_or(1, volume)
    }

    /// The length of the longest row of a walk.
    pub(crate) fn row_len(&self) -> usize {
        self.tile.map_or(usize::MAX, |tile| tile[COLUMNS]).min(self.extents[COLUMNS])
    }

    /// Walks the [units](Self::units) whose row-major numbers are `span`, in order.
    #[inline]
    pub(crate) fn walk(&self, span: Range<usize>) -> Walk<'_> {
        let (start, extents) = (self.start, self.extents);
        let mut walk = Walk { domain: self, start, extents, offsets: [0; MAX_RANK], left: 0, tiles: 0..0 };
        walk.restart(span);
        walk
    }
}

/// The point with this row-major number.
#[inline]
fn digits(mut number: usize, extents: &[usize; MAX_RANK]) -> [usize; MAX_RANK] {
    let mut digits = [0; MAX_RANK];
    for axis in (0..MAX_RANK).rev() {
        if number < extents[axis] {
            digits[axis] = number;
            break;
        }
        let extent = extents[axis].max(1);
        (number, digits[axis]) = (number / extent, number % extent);
    }
    digits
}

/// A position in a box, how many iterations are left from there, and the tiles that follow.
pub(crate) struct Walk<'a> {
    domain: &'a Domain,
    start: [usize; MAX_RANK],
    extents: [usize; MAX_RANK],
    offsets: [usize; MAX_RANK],
    left: usize,
    tiles: Range<usize>,
}

impl Walk<'_> {
    /// Turns to other units. That is much cheaper than a new walk.
    #[inline]
    pub(crate) fn restart(&mut self, span: Range<usize>) {
        match self.domain.tile {
            None => (self.offsets, self.left) = (digits(span.start, &self.extents), span.len()),
            Some(_) => (self.tiles, self.left) = (span, 0),
        }
    }

    /// Turns to the piece with this number, if each tile is cut into `pieces`.
    pub(crate) fn restart_in_tile(&mut self, number: usize, pieces: usize) {
        self.restart(number / pieces..number / pieces + 1);
        self.enter_next_tile();
        let span = partition(self.left, pieces, number % pieces);
        (self.offsets, self.left) = (digits(span.start, &self.extents), span.len());
    }

    /// Whether no rectangle is left.
    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.left == 0 && self.tiles.is_empty()
    }

    fn enter_next_tile(&mut self) -> Option<()> {
        let (corner, tile) = (digits(self.tiles.next()?, &self.domain.unit_counts()), self.domain.tile?);
        for axis in 0..MAX_RANK {
            let offset = corner[axis] * tile[axis];
            self.start[axis] = self.domain.start[axis].wrapping_add(offset);
            self.extents[axis] = tile[axis].min(self.domain.extents[axis] - offset);
        }
        (self.offsets, self.left) = ([0; MAX_RANK], self.extents.iter().product());
        Some(())
    }

    /// The largest rectangle of indices that comes next in row-major order.
    ///
    /// Use the result in place. A move would load wide words from these narrow stores, and so wait until all earlier stores of the
    /// kernel have reached the cache.
    pub(crate) fn next_rectangle(&mut self) -> Option<Rectangle> {
        if self.left == 0 {
            self.enter_next_tile()?;
        }
        let (wanted, extents) = (self.left, &self.extents);
        let start = std::array::from_fn(|axis| self.start[axis].wrapping_add(self.offsets[axis]));
        let width = extents[COLUMNS];
        let (rows, columns, mut axis) = if self.offsets[COLUMNS] == 0 && wanted >= width {
            let rows = (wanted / width).min(extents[ROWS] - self.offsets[ROWS]);
            self.offsets[ROWS] += rows;
            (rows, width, ROWS)
        } else {
            let columns = wanted.min(width - self.offsets[COLUMNS]);
            self.offsets[COLUMNS] += columns;
            (1, columns, COLUMNS)
        };
        self.left -= rows * columns;
        while self.left > 0 && self.offsets[axis] == extents[axis] {
            self.offsets[axis] = 0;
            axis -= 1;
            self.offsets[axis] += 1;
        }
        Some(Rectangle { start, rows, columns })
    }
}
