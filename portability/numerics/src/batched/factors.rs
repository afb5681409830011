//! LU and Cholesky factors of many matrices.

use einkorn::prelude::*;
use einkorn::{Layout, Result};

use super::failures::{Failures, Verdict, verdict};
use super::in_registers::{self, each_index, padded};
use super::{check_systems, nan};
use crate::{Number, check_extents, from_fn, small, team};

/// The greatest order that one thread factorises. Beyond it, the lower factor of an `f64` matrix overflows a GPU thread's registers.
const MOST_FOR_A_THREAD: usize = 12;
/// The same for a solve with known factors, which needs no registers for them. A step of a shorter one leaves most of a team idle.
const MOST_SUBSTITUTED_BY_A_THREAD: usize = 64;
/// The threads of a team that takes larger ones.
const THREADS: u32 = 128;

/// Evaluates `$small` with the least constant `$N` that is at least `$n`, or else `$large`.
macro_rules! by_order {
    ($n:expr, $N:ident => $small:expr, _ => $large:expr) => {
        match $n {
            ..=4 => {
                const $N: usize = 4;
                $small
            }
            ..=8 => {
                const $N: usize = 8;
                $small
            }
            ..=MOST_FOR_A_THREAD => {
                const $N: usize = MOST_FOR_A_THREAD;
                $small
            }
            _ => $large,
        }
    };
}

/// Gives each of some systems of order `$n` a vector, and combines the verdicts of `$body`. That can read `$reads`, and gets its system's
/// part of each view that is listed with the axes of that part.
macro_rules! by_vectors {
    ($space:expr, $call:expr, [$systems:expr, $n:expr], $reads:tt, [$($part:ident = $view:expr, ($($axes:expr),*)),*],
     |$vector:ident, $s:ident| $body:expr) => {{
        let (systems, lanes) = ($systems, ($n / 2).next_power_of_two().min(32));
        let each = THREADS as usize / lanes;
        let teams = Teams::new((0..systems.div_ceil(each)).fused().block_size::<THREADS>()).vector_length(lanes);
        // SAFETY: a system belongs to one vector of one team, which gets only that system's parts.
        let args = ($reads, unsafe { ($($view.shared_mut(),)*) });
        $space.team_reduce($call, teams, args, Failures, move |team, chunk, ($reads, ($(mut $part,)*)), ()| {
            let own = chunk * each..systems.min(chunk * each + each);
            // SAFETY: as above.
            let parts = unsafe { ($($part.shared_mut(),)*) };
            team.vectors().reduce(own, parts, Failures, |$vector, $s, ($(mut $part,)*)| {
                $(let mut $part = $part.slice_mut(($s, $($axes),*));)*
                verdict($s, $body)
            })
        })
    }};
}

/// Solves `a[s] x[s] = b[s]` for each system `s`, by LU factors with pivoting. [The module](super) has an example.
///
/// # Errors
///
/// If a matrix is singular. Above order 12, also if there is no memory for a copy of `a`.
#[doc(alias = "gesvBatched")]
pub fn solve<T: Number>(
    space: &ExecutionSpace,
    a: &Span<T, 3, impl Layout>,
    b: &Span<T, 2, impl Layout>,
    x: &mut Span<T, 2, impl Layout>,
) -> Result<()> {
    let call = "batched::solve";
    let [systems, n] = check_systems(call, a.extents(), b.extents(), x.extents())?;
    let failures = by_order!(n,
        N => space.parallel_reduce(call, (0..systems).fused(), (a, b, x.lanes_mut(1)), Failures, move |s, (a, b, mut x)| {
            let mut own: [T; N] = from_fn(|i| if i < n { b[[s, i]] } else { T::zero() });
            let (factors, pivots, outcome) = in_registers::lu::<T, N>(a, s);
            small::lu_solve(&factors, &pivots, &mut own);
            for (i, own) in own.into_iter().enumerate() {
                if i < n {
                    x[i] = if outcome.is_ok() { own } else { nan() };
                }
            }
            verdict(s, outcome)
        }),
        _ => {
            let mut copy = View::<T, 3>::uninit(space, a.extents())?.copy_from(a)?;
            by_vectors!(space, call, [systems, n], b, [a = copy, (.., ..), x = x, (..)], |vector, s| {
                vector.for_each(0..n, &mut x, |i, x| *x = b[[s, i]]);
                team::solve(vector, &mut a, &mut x).inspect_err(|_| vector.for_each(0..n, &mut x, |_, x| *x = nan()))
            })
        }
    )?;
    failures.into_result(call, systems)
}

/// Room for the factors of `a`. For a vector, which works in place, it starts as a copy.
fn room<T: Number>(space: &ExecutionSpace, call: &str, a: &Span<T, 3, impl Layout>) -> Result<View<T, 3>> {
    let [systems, n, _] = a.extents();
    check_extents(call, "a", a.extents(), [systems, n, n])?;
    let room = View::<T, 3>::uninit(space, a.extents())?;
    if n <= MOST_FOR_A_THREAD { room.fill(T::zero()) } else { room.copy_from(a) }
}

/// The LU factors of many matrices, for several solves with each.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let lu = einkorn_numerics::batched::Lu::new(&space, &View::from_slice(&space, [1, 2, 2], &[0.0, 1.0, 4.0, 0.0])?)?;
/// let (b, mut x) = (View::from_slice(&space, [1, 2], &[3.0, 8.0])?, View::<f64, 2>::zeros(&space, [1, 2])?);
/// lu.solve(&space, &b, &mut x)?;
/// assert_eq!(x.to_vec()?, [2.0, 3.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("getrfBatched", "getrsBatched"))]
#[derive(Debug)]
pub struct Lu<T: Number> {
    factors: View<T, 3>,
    pivots: View<u32, 2>,
}

impl<T: Number> Lu<T> {
    /// Factorises each matrix, with pivoting.
    ///
    /// # Errors
    ///
    /// If one is singular, or there is no memory for the factors.
    pub fn new(space: &ExecutionSpace, a: &Span<T, 3, impl Layout>) -> Result<Self> {
        let (call, [systems, n, _]) = ("batched::Lu::new", a.extents());
        let (mut factors, mut pivots) = (room(space, call, a)?, View::zeros(space, [systems, n])?);
        let failures: Verdict = by_order!(n,
            N => space.parallel_reduce(call, (0..systems).fused(), (a, factors.blocks_mut::<2>(), pivots.lanes_mut(1)), Failures, move |s, (a, mut factors, mut pivots)| {
                let (own, rows, outcome) = in_registers::lu::<T, N>(a, s);
                each_index::<N>(n, #[inline(always)] |i, j| (factors[[i, j]], pivots[i]) = (own[i][j], rows[i]));
                verdict(s, outcome)
            }),
            _ => by_vectors!(space, call, [systems, n], (), [factors = factors, (.., ..), pivots = pivots, (..)], |vector, s| {
                team::lu(vector, &mut factors, &mut pivots)
            })
        )?;
        failures.into_result(call, systems).map(|()| Self { factors, pivots })
    }

    /// The factors and the pivots, as [`small::lu`] leaves them.
    pub fn parts(&self) -> (&Span<T, 3>, &Span<u32, 2>) {
        (&self.factors, &self.pivots)
    }

    /// Solves each system for its right-hand side. It does not wait for a GPU.
    pub fn solve(
        &self,
        space: &ExecutionSpace,
        b: &Span<T, 2, impl Layout>,
        x: &mut Span<T, 2, impl Layout>,
    ) -> Result<()> {
        let call = "batched::Lu::solve";
        let [systems, n] = check_systems(call, self.factors.extents(), b.extents(), x.extents())?;
        let (all, args) = ((0..systems).fused(), (&self.factors, &self.pivots, b, x.lanes_mut(1)));
        if n <= MOST_SUBSTITUTED_BY_A_THREAD {
            return space.parallel_for(call, all, args, move |s, (factors, pivots, b, mut x)| {
                (0..n).for_each(|i| x[i] = b[[s, i]]);
                small::lu_solve(&factors.slice((s, .., ..)), &pivots.lane(1, s), &mut x);
            });
        }
        space.team_for(call, Teams::new(all), args, move |team, s, (factors, pivots, b, mut x), ()| {
            team.for_each(0..n, &mut x, |i, x| *x = b[[s, i]]);
            team::lu_solve(team, &factors.slice((s, .., ..)), &pivots.lane(1, s), &mut x);
        })
    }
}

/// The Cholesky factors of many Hermitian matrices. It is used as [`Lu`] is.
#[doc(alias("potrfBatched", "potrsBatched"))]
#[derive(Debug)]
pub struct Cholesky<T: Number>(View<T, 3>);

impl<T: Number> Cholesky<T> {
    /// Factorises each matrix. Only its lower triangle matters.
    ///
    /// # Errors
    ///
    /// If one is not positive definite, or there is no memory for the factors.
    pub fn new(space: &ExecutionSpace, a: &Span<T, 3, impl Layout>) -> Result<Self> {
        let (call, [systems, n, _]) = ("batched::Cholesky::new", a.extents());
        let mut factors = room(space, call, a)?;
        let failures: Verdict = by_order!(n,
            N => space.parallel_reduce(call, (0..systems).fused(), (a, factors.blocks_mut::<2>()), Failures, move |s, (a, mut factor)| {
                let mut own: [[T; N]; N] = from_fn(|i| from_fn(|j| padded(n, [i, j], || a[[s, i, j]])));
                let outcome = small::cholesky(&mut own);
                each_index::<N>(n, #[inline(always)] |i, j| factor[[i, j]] = if j <= i { own[i][j] } else { T::zero() });
                verdict(s, outcome)
            }),
            _ => by_vectors!(space, call, [systems, n], (), [factor = factors, (.., ..)], |vector, s| {
                vector.for_each([0..n, 0..n], &mut factor, |[i, j], x| *x = if j <= i { *x } else { T::zero() });
                team::cholesky(vector, &mut factor)
            })
        )?;
        failures.into_result(call, systems).map(|()| Self(factors))
    }

    /// The lower triangular factors, with zeros above their diagonals.
    pub fn factors(&self) -> &Span<T, 3> {
        &self.0
    }

    /// Solves each system for its right-hand side. It does not wait for a GPU.
    pub fn solve(
        &self,
        space: &ExecutionSpace,
        b: &Span<T, 2, impl Layout>,
        x: &mut Span<T, 2, impl Layout>,
    ) -> Result<()> {
        let call = "batched::Cholesky::solve";
        let [systems, n] = check_systems(call, self.0.extents(), b.extents(), x.extents())?;
        let (all, args) = ((0..systems).fused(), (&self.0, b, x.lanes_mut(1)));
        if n <= MOST_SUBSTITUTED_BY_A_THREAD {
            return space.parallel_for(call, all, args, move |s, (factors, b, mut x)| {
                (0..n).for_each(|i| x[i] = b[[s, i]]);
                small::cholesky_solve(&factors.slice((s, .., ..)), &mut x);
            });
        }
        space.team_for(call, Teams::new(all), args, move |team, s, (factors, b, mut x), ()| {
            team.for_each(0..n, &mut x, |i, x| *x = b[[s, i]]);
            team::cholesky_solve(team, &factors.slice((s, .., ..)), &mut x);
        })
    }
}
