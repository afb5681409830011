//! A box of indices, of any rank, in one type.

use std::ops::Range;

use einkorn_primitives::MAX_RANK;
use einkorn_runtime::{ErrorKind, Result, error};

/// The last axis: consecutive iterations differ in it.
pub(crate) const COLUMNS: usize = MAX_RANK - 1;
/// The second-last axis.
pub(crate) const ROWS: usize = MAX_RANK - 2;

/// The indices of a launch. A lower rank has leading axes of `0..1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain {
    pub(crate) start: [usize; MAX_RANK],
    pub(crate) extents: [usize; MAX_RANK],
}

/// `rows` runs of `columns` consecutive indices, from `start`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Patch {
    pub start: [usize; MAX_RANK],
    pub rows: usize,
    pub columns: usize,
}

impl Domain {
    /// A reversed range is empty.
    #[inline]
    pub(crate) fn new<const N: usize>(ranges: &[Range<usize>; N]) -> Self {
        const { assert!(N <= MAX_RANK, "einkorn supports ranks 0 to 8") };
        let mut domain = Self { start: [0; MAX_RANK], extents: [1; MAX_RANK] };
        for (axis, range) in (MAX_RANK - N..).zip(ranges) {
            (domain.start[axis], domain.extents[axis]) = (range.start, range.len());
        }
        domain
    }

    #[inline]
    pub(crate) fn end(&self) -> [usize; MAX_RANK] {
        std::array::from_fn(|axis| self.start[axis] + self.extents[axis])
    }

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

    /// Cuts the outermost axis that is longer than one, which must exist.
    pub(crate) fn halves(&self) -> [Self; 2] {
        let axis = self.extents.iter().position(|&extent| extent > 1).expect("one index cannot be halved");
        let (mut first, mut second) = (*self, *self);
        first.extents[axis] /= 2;
        second.start[axis] += first.extents[axis];
        second.extents[axis] -= first.extents[axis];
        [first, second]
    }

    /// Covers the iterations whose row-major numbers are `span`, in order, with patches.
    #[inline]
    pub(crate) fn walk(&self, span: Range<usize>) -> Walk<'_> {
        let (mut offsets, mut number) = ([0; MAX_RANK], span.start);
        for axis in (0..MAX_RANK).rev() {
            if number < self.extents[axis] {
                offsets[axis] = number;
                break;
            }
            let extent = self.extents[axis].max(1);
            (number, offsets[axis]) = (number / extent, number % extent);
        }
        Walk { domain: self, offsets, left: span.len() }
    }
}

/// A position in a domain, and how many iterations are left from there.
pub(crate) struct Walk<'a> {
    domain: &'a Domain,
    offsets: [usize; MAX_RANK],
    left: usize,
}

impl Walk<'_> {
    /// The next patch, of at most `limit` iterations, which is not zero.
    pub(crate) fn next_patch(&mut self, limit: usize) -> Option<Patch> {
        let wanted = self.left.min(limit);
        if wanted == 0 {
            return None;
        }
        let Domain { start, extents } = self.domain;
        let start = std::array::from_fn(|axis| start[axis] + self.offsets[axis]);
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
        Some(Patch { start, rows, columns })
    }
}
