//! Matrices that one thread takes from a view into its registers, extended by an identity matrix to a constant order `N`.

use std::hint::select_unpredictable;

use einkorn::Read;
use num_traits::Zero;

use crate::small::{Breakdown, better_pivot};
use crate::{Number, from_fn, unrolled};

/// An element of a matrix of order `n`.
#[inline(always)]
pub(super) fn padded<T: Number>(n: usize, [i, j]: [usize; 2], load: impl FnOnce() -> T) -> T {
    if i < n && j < n {
        load()
    } else if i == j {
        T::one()
    } else {
        T::zero()
    }
}

/// Calls `store` with the indices of a matrix of order `n`, in loops of a constant length.
#[inline(always)]
pub(super) fn each_index<const N: usize>(n: usize, mut store: impl FnMut(usize, usize)) {
    for i in 0..N {
        for j in 0..N {
            if i < n && j < n {
                store(i, j);
            }
        }
    }
}

/// The factors and the pivots of system `s`, as [`small::lu`](crate::small::lu) computes them, and whether it would succeed.
///
/// It loads each column only when that is due, with its rows already exchanged. So only the lower factor needs to stay in registers.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "the compiler unrolls plain counters")]
pub(super) fn lu<T: Number, const N: usize>(
    a: Read<'_, T, 3>,
    s: usize,
) -> ([[T; N]; N], [u32; N], Result<(), Breakdown>) {
    let (mut factors, mut pivots, mut outcome) = ([[T::zero(); N]; N], [0; N], Ok(()));
    let (n, mut rows): (_, [u32; N]) = (a.extents()[1], from_fn(|i| i as u32));
    unrolled::<N>(
        #[inline(always)]
        |k| {
            // A row of the identity matrix changes its place only after a NaN.
            let mut column: [T; N] =
                from_fn(|i| padded(n, [i, k], || a[[s, (rows[i] as usize).min(n - 1), k]]));
            for j in 0..k {
                for i in j + 1..N {
                    column[i] -= factors[i][j] * column[j];
                }
            }
            let (mut best, mut size) = (k, column[k].size());
            for i in k + 1..N {
                (best, size) = better_pivot((best, size), i, column[i]);
            }
            pivots[k] = best as u32;
            for i in k + 1..N {
                exchange(&mut rows, [k, i], i == best);
                exchange(&mut column, [k, i], i == best);
                for j in 0..k {
                    let mut pair = [factors[k][j], factors[i][j]];
                    exchange(&mut pair, [0, 1], i == best);
                    [factors[k][j], factors[i][j]] = pair;
                }
            }
            let terms = (0..k).fold(T::Real::zero(), |sum, j| sum + factors[k][j].size() * column[j].size());
            outcome = outcome.and(Breakdown::check(Breakdown::Singular, k, size, (n, terms)));
            for i in 0..N {
                factors[i][k] = if i > k { column[i].divided_by(column[k]) } else { column[i] };
            }
        },
    );
    (factors, pivots, outcome)
}

/// A branch would let LLVM compute an index, and so keep the array in memory.
#[inline(always)]
fn exchange<E: Copy, const N: usize>(all: &mut [E; N], [i, j]: [usize; 2], is_due: bool) {
    let (first, second) = (all[i], all[j]);
    (all[i], all[j]) =
        (select_unpredictable(is_due, second, first), select_unpredictable(is_due, first, second));
}
