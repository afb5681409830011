//! Products of a sparse matrix with vectors.
//!
//! Each row goes to a vector of a team, whose lanes suit the matrix's mean row. A row that would keep those far longer than the others
//! is cut into *pieces*. A first launch sums each piece, and the row's own vector then adds those sums. So no launch needs atomics, and
//! the result is the same on every run. The pieces run in the order of their columns, so that those which run together share their part of
//! the vector in the caches.

use std::ops::Range;

use einkorn::algorithms::sort_by_key;
use einkorn::prelude::*;
use einkorn::{Layout, Read, Result};

use super::Csr;
use crate::number::blend;
use crate::{Number, check_extents};

/// The threads of a team.
const THREADS: u32 = 128;
/// The most entries that a lane takes from one row.
const ENTRIES_PER_LANE: usize = 32;
/// The lanes that sum a piece, and the fewest entries of one that is not the last of its row.
const PIECE_LANES: u32 = 32;
const PIECE_ENTRIES: u32 = 256;

/// How the rows of a matrix are shared out.
#[derive(Debug)]
pub(super) struct Pieces {
    lanes: usize,
    /// The most entries of a row that is not cut.
    longest: usize,
    /// The first entry of each piece, its end, and its number among the pieces in the order of their rows.
    spans: View<[u32; 3], 1>,
    /// The offsets of the rows among the pieces. It is empty if there are none.
    first: View<u32, 1>,
}

impl Pieces {
    pub fn new(space: &ExecutionSpace, offsets: &View<u32, 1>, columns: &View<u32, 1>) -> Result<Self> {
        let rows = offsets.len() - 1;
        let mean = columns.len() / rows.max(1);
        let lanes = match mean {
            ..16 => 1,
            16..48 => 2,
            48..96 => 4,
            _ => 8,
        };
        // A CPU's threads steal rows from each other, and need pieces only to keep a long sum accurate.
        let longest = if space.is_gpu() { lanes * ENTRIES_PER_LANE } else { 16 * PIECE_ENTRIES as usize };
        // With pieces of about the root of a row's length, neither of the two launches has a long sum.
        let size = |len: u32| PIECE_ENTRIES.max(1 << (len.max(1).ilog2() / 2 + 1));
        let count = move |i: usize, offsets: Read<'_, u32, 1>| {
            let len = if i < rows { offsets[i + 1] - offsets[i] } else { 0 };
            if len as usize > longest { len.div_ceil(size(len)) } else { 0 }
        };
        let total = space.parallel_reduce("count pieces", 0..rows, offsets, Sum, count)? as usize;
        let (mut spans, mut first) =
            (View::zeros(space, [total])?, View::zeros(space, [if total > 0 { rows + 1 } else { 0 }])?);
        let mut keys = View::<u32, 1>::zeros(space, [total])?;
        let (all, args) = (0..first.len(), (offsets, columns, &mut first, spans.relaxed(), keys.relaxed()));
        space.parallel_scan(
            "cut rows",
            all,
            args,
            Sum,
            0,
            move |i, (offsets, ..)| count(i, offsets),
            move |i, sum, (offsets, columns, first, spans, keys)| {
                *first = sum.exclusive;
                for (k, piece) in (sum.exclusive..sum.inclusive).enumerate() {
                    let (end, size) = (offsets[i + 1], size(offsets[i + 1] - offsets[i]));
                    let start = offsets[i] + k as u32 * size;
                    spans.set(piece, [start, start + size.min(end - start), piece]);
                    keys.set(piece, columns[start]);
                }
            },
        )?;
        sort_by_key(space, &mut keys, &mut spans)?;
        Ok(Self { lanes, longest, spans, first })
    }
}

/// Entry `k` of a matrix times the element of `x` in its column.
///
/// # Safety
///
/// The matrix has that entry, and `x` has as many elements as the matrix has columns.
#[inline(always)]
unsafe fn term<T: Number>(
    (columns, values): (Read<'_, u32, 1>, Read<'_, T, 1>),
    k: usize,
    x: Read<'_, T, 1>,
) -> T {
    // SAFETY: as the caller has promised, and each column of a matrix is below its width.
    unsafe { *values.get_unchecked(k) * *x.get_unchecked(*columns.get_unchecked(k) as usize) }
}

#[inline(always)]
fn between(offsets: Read<'_, u32, 1>, i: usize) -> Range<usize> {
    offsets[i] as usize..offsets[i + 1] as usize
}

impl<T: Number> Csr<T> {
    /// `y = alpha * self * x + beta * y`. If `beta` is zero, the old elements of `y` are ignored. [The module](super) has an example.
    ///
    /// # Errors
    ///
    /// While a graph is being recorded, if a row is so long that its sum needs a temporary.
    #[doc(alias("spmv", "cusparseSpMV"))]
    pub fn multiply(
        &self,
        space: &ExecutionSpace,
        alpha: T,
        x: &Span<T, 1, impl Layout>,
        beta: T,
        y: &mut Span<T, 1, impl Layout>,
    ) -> Result<()> {
        let [rows, columns] = self.extents();
        check_extents("Csr::multiply", "x", x.extents(), [columns])?;
        check_extents("Csr::multiply", "y", y.extents(), [rows])?;
        let sums = if self.pieces.spans.is_empty() { None } else { Some(self.sum_pieces(space, x)?) };
        let sums = sums.as_deref().unwrap_or(&self.values);
        match if space.is_gpu() { self.pieces.lanes } else { 1 } {
            1 => self.sum_rows::<1>(space, [alpha, beta], x, sums, y),
            2 => self.sum_rows::<2>(space, [alpha, beta], x, sums, y),
            4 => self.sum_rows::<4>(space, [alpha, beta], x, sums, y),
            _ => self.sum_rows::<8>(space, [alpha, beta], x, sums, y),
        }
    }

    /// `x` has one element for each column.
    fn sum_pieces(&self, space: &ExecutionSpace, x: &Span<T, 1, impl Layout>) -> Result<View<T, 1>> {
        let (mut sums, each) =
            (View::zeros(space, self.pieces.spans.extents())?, (THREADS / PIECE_LANES) as usize);
        let teams = Teams::new((0..sums.len().div_ceil(each)).fused().block_size::<THREADS>())
            .fixed_vector_length::<PIECE_LANES>();
        let args = (&self.pieces.spans, (&self.columns, &self.values), x, sums.relaxed());
        space.team_for("spmv pieces", teams, args, move |team, chunk, (spans, a, x, sums), ()| {
            team.vectors().for_each(0..each.min(spans.len() - chunk * each), sums, |vector, i, sums| {
                let [start, end, piece] = spans[chunk * each + i];
                // SAFETY: a piece lies within a row.
                let total =
                    vector.reduce(start as usize..end as usize, (), Sum, |k, ()| unsafe { term(a, k, x) });
                vector.single(sums, |sums| sums.set(piece, total));
            });
        })?;
        Ok(sums)
    }

    /// `x` has one element for each column. `sums` is read only if there are pieces.
    fn sum_rows<const LANES: u32>(
        &self,
        space: &ExecutionSpace,
        [alpha, beta]: [T; 2],
        x: &Span<T, 1, impl Layout>,
        sums: &Span<T, 1>,
        y: &mut Span<T, 1, impl Layout>,
    ) -> Result<()> {
        let (each, longest) =
            (if LANES > 4 { THREADS / LANES } else { THREADS } as usize, self.pieces.longest);
        let league = (0..y.len().div_ceil(each)).fused().dynamic().block_size::<THREADS>();
        let args =
            (&self.offsets, (&self.columns, &self.values), x, (&self.pieces.first, sums), y.chunks_mut(each));
        let teams = Teams::new(league).fixed_vector_length::<LANES>();
        space.team_for("spmv", teams, args, move |team, chunk, (offsets, a, x, (first, sums), mut y), ()| {
            team.vectors().for_each(0..y.len(), &mut y, |vector, i, mut y| {
                let (row, entries) = (chunk * each + i, between(offsets, chunk * each + i));
                let sum = if entries.len() <= longest {
                    // SAFETY: the offsets of a matrix lie among its entries.
                    vector.reduce(entries, (), Sum, |k, ()| unsafe { term(a, k, x) })
                } else {
                    vector.reduce(between(first, row), (), Sum, |piece, ()| sums[piece])
                };
                vector.single(&mut y, |y| *y = blend(alpha, sum, beta, y));
            });
        })
    }

    /// Like [`multiply`](Self::multiply), for each column of `x` and `y`. It is fastest if their rows are contiguous.
    #[doc(alias("spmm", "cusparseSpMM"))]
    pub fn multiply_many(
        &self,
        space: &ExecutionSpace,
        alpha: T,
        x: &Span<T, 2, impl Layout>,
        beta: T,
        y: &mut Span<T, 2, impl Layout>,
    ) -> Result<()> {
        let ([rows, columns], vectors) = (self.extents(), x.extents()[1]);
        check_extents("Csr::multiply_many", "x", x.extents(), [columns, vectors])?;
        check_extents("Csr::multiply_many", "y", y.extents(), [rows, vectors])?;
        let Pieces { longest, ref spans, ref first, .. } = self.pieces;
        let total = |(columns, values): (Read<'_, u32, 1>, Read<'_, T, 1>),
                     entries: Range<usize>,
                     x: Read<'_, T, 2>,
                     j: usize| {
            entries.fold(T::zero(), |sum, k| sum + values[k] * x[[columns[k] as usize, j]])
        };
        let (a, extents) = ((&self.columns, &self.values), [spans.len(), vectors]);
        let mut sums = View::<T, 2>::zeros(space, extents)?;
        let (all, args) = (extents.map(|n| 0..n).fused(), (spans, a, x, sums.relaxed()));
        space.parallel_for("spmm pieces", all, args, move |[k, j], (spans, a, x, sums)| {
            let [start, end, piece] = spans[k].map(|number| number as usize);
            sums.set([piece, j], total(a, start..end, x, j));
        })?;
        let (all, args) = (y.indices().fused().dynamic(), (&self.offsets, a, x, (first, &sums), y));
        space.parallel_for("spmm", all, args, move |[i, j], (offsets, a, x, (first, sums), y)| {
            let sum = match between(offsets, i) {
                entries if entries.len() <= longest => total(a, entries, x, j),
                _ => between(first, i).fold(T::zero(), |sum, piece| sum + sums[[piece, j]]),
            };
            *y = blend(alpha, sum, beta, y);
        })
    }
}
