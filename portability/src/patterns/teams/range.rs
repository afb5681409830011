//! The ranges of nested calls, and the loop over one.

use einkorn_primitives::{MAX_RANK, each_axis, simt};
use einkorn_views::{Point, TeamArg};

use crate::cpu::vectors::{HAS_MARKERS, independent, opaque, way};
use crate::policy::AxisRange;
use crate::reduction::BLOCK_TERMS;
use crate::sealed::Sealed;
#[cfg(doc)]
use crate::{Ranges, Signed};

/// The most indices of a nested call. A GPU counts them in 32 bits.
pub(crate) const MAX_NESTED: usize = 1 << 31;

/// The indices of a nested call: any range that is a [`Policy`](crate::Policy), such as `a..b`, `(a..b).step_by(2)`, an array or a
/// tuple of those, [`Signed`] or [`Ranges`].
///
/// Neighbours along the last axis go to neighbouring threads. More than 2³¹ indices are a panic, on every back end.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range that a team can run over",
    note = "use a range of `usize`, such as `a..b`, `a..=b` or `[a..b, c..d]`, or `Signed` of the same in `isize`"
)]
pub trait TeamRange: Sealed {
    /// What the closure receives: a number for a range, and an array for an array of them.
    type Index: Point;

    /// The indices along an axis.
    #[doc(hidden)]
    fn axis(&self, axis: usize) -> AxisRange;
}

/// A range that suits the arguments of its call, as rows along its last axis.
#[derive(Clone, Copy)]
pub(super) struct Rows<I> {
    first: I,
    steps: I,
    extents: I,
    rows: u32,
    columns: u32,
}

/// The iterations of one *worker*, which is a GPU's thread or vector: from `first` on, in steps of `1 << bits`.
#[derive(Clone, Copy)]
pub(super) struct Strided {
    pub first: u32,
    pub bits: u32,
    /// Whether the device compiler knows `bits`.
    pub is_fixed: bool,
}

impl<I: Point> Rows<I> {
    /// # Panics
    ///
    /// If an argument lacks one of the indices.
    #[inline(always)]
    #[track_caller]
    pub(super) fn new(range: &impl TeamRange<Index = I>, args: &impl TeamArg<I>) -> Self {
        let (first, extents) =
            (I::from_fn(|axis| range.axis(axis).first), I::from_fn(|axis| range.axis(axis).len));
        let (mut rows, mut columns, mut is_empty, mut overflows) = (1_usize, 1, false, false);
        each_axis!(axis < I::RANK, {
            let (product, wraps) = rows.overflowing_mul(columns);
            (rows, columns) = (product, extents.axis(axis));
            (is_empty, overflows) = (is_empty | (columns == 0), overflows | wraps);
        });
        let fits = !overflows && rows.checked_mul(columns).is_some_and(|count| count <= MAX_NESTED);
        assert!(fits | (is_empty && I::RANK > 1), "a nested range has more than 2^31 indices");
        if !is_empty {
            args.assert(
                I::from_fn(|axis| range.axis(axis).ends()[0]),
                I::from_fn(|axis| range.axis(axis).ends()[1]),
            );
        } else if I::RANK > 1 {
            (rows, columns) = (0, 0);
        }
        Self {
            first,
            steps: I::from_fn(|axis| range.axis(axis).step),
            extents,
            rows: rows as u32,
            columns: columns as u32,
        }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> u32 {
        self.rows.wrapping_mul(self.columns)
    }

    #[inline(always)]
    fn index(&self, row: u32, column: usize) -> I {
        let mut offsets = [row; MAX_RANK];
        each_axis!(depth < I::RANK, {
            if let axis @ 1.. = I::RANK - 1 - depth
                && depth > 0
            {
                (offsets[axis - 1], offsets[axis]) = divide(offsets[axis], self.extents.axis(axis) as u32);
            }
        });
        I::from_fn(|axis| {
            let count = if axis + 1 == I::RANK { column } else { offsets[axis] as usize };
            self.first.axis(axis).wrapping_add(count.wrapping_mul(self.steps.axis(axis)))
        })
    }

    #[inline(always)]
    fn split(&self, number: u32) -> (u32, usize) {
        let (row, column) = if I::RANK < 2 { (0, number) } else { divide(number, self.columns) };
        (row, column as usize)
    }

    /// The index that has this number in row-major order.
    #[inline(always)]
    pub(super) fn nth(&self, number: u32) -> I {
        let (row, column) = self.split(number);
        self.index(row, column)
    }

    /// Visits at most `most` of a worker's indices, or without a worker all in order. Then calls `finish` with the number of
    /// the worker's next.
    ///
    /// Both go through one pair of loops, so that `visit` has one caller and is always inlined. A CPU gets a whole row in
    /// the inner loop, which is vectorised if it [`is_independent`](independent). A GPU gets one iteration, and its compiler removes that loop.
    ///
    /// A GPU waits for the loads of each round before it starts the next, unless the rounds are unrolled. If they are
    /// `FEW`, as in a vector, the remainder after the groups of four would take most of the time, so it runs as a group
    /// of two and a group of one. With a constant step a group runs backwards, so that its first bounds checks imply
    /// the rest.
    #[inline(always)]
    pub(super) fn each<const FEW: bool, R>(
        &self,
        is_independent: bool,
        strided: Option<Strided>,
        most: u32,
        mut visit: impl FnMut(I),
        finish: impl FnOnce(u32) -> R,
    ) -> R {
        let (mut number, step, mut rounds, run) = match strided {
            Some(Strided { first, bits, .. }) => {
                let step = 1_u32.wrapping_shl(bits);
                let behind = step.wrapping_sub(1).wrapping_sub(first);
                (first, step, self.len().wrapping_add(behind).wrapping_shr(bits).min(most), 1)
            }
            None if is_independent => (0, 1, self.rows, opaque(self.columns as usize)),
            None => (0, 1, self.rows, self.columns as usize),
        };
        let is_grouped = FEW && strided.is_some();
        let is_backward = FEW && strided.is_some_and(|strided| strided.is_fixed);
        for level in 0..if is_grouped { simt::opaque(3) } else { 1 } {
            let group = if is_grouped { 4_u32.wrapping_shr(level) } else { rounds };
            while rounds >= group {
                for round in 0..group {
                    let round = if is_backward { group.wrapping_sub(round).wrapping_sub(1) } else { round };
                    // SAFETY: it is the number of an index or of a row, so below 2^31.
                    let own = unsafe { number.unchecked_add(round.unchecked_mul(step)) };
                    let (row, column) = match strided {
                        None => (own, 0),
                        // In 64 bits, the addresses of a group differ by constants.
                        Some(_) if is_grouped && I::RANK < 2 => {
                            (0, (number as usize).wrapping_add(round.wrapping_mul(step) as usize))
                        }
                        Some(_) => self.split(narrow(strided, own)),
                    };
                    for k in 0..run {
                        let k = if is_independent { independent(k) } else { k };
                        visit(self.index(row, column.wrapping_add(k)));
                    }
                }
                (number, rounds) = (
                    narrow(strided, number.wrapping_add(group.wrapping_mul(step))),
                    rounds.wrapping_sub(group),
                );
                if !is_grouped || level > 0 {
                    break;
                }
            }
        }
        finish(number)
    }

    /// Visits the next indices of a row in rounds of `WAYS`, each with its number within its round. `rounds` counts those, up to
    /// [`BLOCK_TERMS`]. Returns whether any index follows. The range is not empty, and `at` starts as `(0, 0)`.
    #[inline(always)]
    pub(super) fn next_run<const WAYS: usize>(
        &self,
        at: &mut (u32, u32),
        rounds: &mut u32,
        is_independent: bool,
        mut visit: impl FnMut(usize, I),
    ) -> bool {
        // einkorn's vectoriser takes many rounds at once. LLVM's needs a loop in which no number comes twice.
        let is_marked = HAS_MARKERS && is_independent;
        let most = if is_marked { BLOCK_TERMS.wrapping_sub(*rounds) } else { 1 }.wrapping_mul(WAYS as u32);
        let ((row, column), run) = (*at, self.columns.wrapping_sub(at.1).min(most));
        *rounds = rounds.wrapping_add(run.div_ceil(WAYS as u32));
        for k in 0..run as usize {
            let k = if is_independent { independent(k) } else { k };
            visit(
                if is_marked { way::<WAYS>(k) } else { k },
                self.index(row, k.wrapping_add(column as usize)),
            );
        }
        let end = column.wrapping_add(run);
        *at = if end == self.columns { (row.wrapping_add(1), 0) } else { (row, end) };
        at.0 < self.rows
    }
}

/// Keeps the host's optimiser from counting a GPU's loop in 64 bits, which takes twice the registers.
#[inline(always)]
fn narrow(strided: Option<Strided>, number: u32) -> u32 {
    if strided.is_some() { simt::opaque(number) } else { number }
}

/// The quotient and the remainder, by an extent of a range that is not empty.
#[inline(always)]
fn divide(number: u32, extent: u32) -> (u32, u32) {
    let extent = extent.max(1);
    (number / extent, number % extent)
}
