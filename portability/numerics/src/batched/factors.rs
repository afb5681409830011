//! LU and Cholesky factors of many matrices.

use einkorn::prelude::*;
use einkorn::{Layout, Read, Result};

use super::failures::{Failures, Verdict, verdict};
use super::{check_systems, nan};
use crate::{Number, check_extents, from_fn, small, team};

/// The greatest order that one thread takes. Beyond it, even an `f32` matrix overflows a GPU thread's registers.
const MOST_FOR_A_THREAD: usize = 12;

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

/// The matrix of system `s`, extended by an identity matrix to order `N`.
#[inline(always)]
fn padded<T: Number, const N: usize>(a: Read<'_, T, 3>, s: usize) -> [[T; N]; N] {
    let n = a.extents()[1];
    from_fn(|i| {
        from_fn(|j| {
            if i < n && j < n {
                a[[s, i, j]]
            } else if i == j {
                T::one()
            } else {
                T::zero()
            }
        })
    })
}

/// Calls `store` with the indices of a matrix of order `n`, in loops of a constant length.
#[inline(always)]
fn each_index<const N: usize>(n: usize, mut store: impl FnMut(usize, usize)) {
    for i in 0..N {
        for j in 0..N {
            if i < n && j < n {
                store(i, j);
            }
        }
    }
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
            let outcome = small::solve(&mut padded::<T, N>(a, s), &mut own);
            for (i, own) in own.into_iter().enumerate() {
                if i < n {
                    x[i] = if outcome.is_ok() { own } else { nan() };
                }
            }
            verdict(s, outcome)
        }),
        _ => {
            let mut a = View::<T, 3>::uninit(space, a.extents())?.copy_from(a)?;
            let args = (a.blocks_mut::<2>(), b, x.lanes_mut(1));
            space.team_reduce(call, Teams::new((0..systems).fused()), args, Failures, move |team, s, (mut a, b, mut x), ()| {
                team.for_each(0..n, &mut x, |i, x| *x = b[[s, i]]);
                let outcome = team::solve(team, &mut a, &mut x);
                verdict(s, outcome.inspect_err(|_| team.for_each(0..n, &mut x, |_, x| *x = nan())))
            })
        }
    )?;
    failures.into_result(call, systems)
}

/// Room for the factors of `a`. For a team, which works in place, it starts as a copy.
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
        let (all, outputs) = ((0..systems).fused(), (factors.blocks_mut::<2>(), pivots.lanes_mut(1)));
        let failures: Verdict = by_order!(n,
            N => space.parallel_reduce(call, all, (a, outputs), Failures, move |s, (a, (mut factors, mut pivots))| {
                let (mut own, mut rows) = (padded::<T, N>(a, s), [0; N]);
                let outcome = small::lu(&mut own, &mut rows);
                each_index::<N>(n, #[inline(always)] |i, j| (factors[[i, j]], pivots[i]) = (own[i][j], rows[i]));
                verdict(s, outcome)
            }),
            _ => space.team_reduce(call, Teams::new(all), outputs, Failures, |team, s, (mut factors, mut pivots), ()| {
                verdict(s, team::lu(team, &mut factors, &mut pivots))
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
        if n <= MOST_FOR_A_THREAD {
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
        let (all, output) = ((0..systems).fused(), factors.blocks_mut::<2>());
        let failures: Verdict = by_order!(n,
            N => space.parallel_reduce(call, all, (a, output), Failures, move |s, (a, mut factor)| {
                let mut own = padded::<T, N>(a, s);
                let outcome = small::cholesky(&mut own);
                each_index::<N>(n, #[inline(always)] |i, j| factor[[i, j]] = if j <= i { own[i][j] } else { T::zero() });
                verdict(s, outcome)
            }),
            _ => space.team_reduce(call, Teams::new(all), output, Failures, move |team, s, mut factor, ()| {
                team.for_each([0..n, 0..n], &mut factor, |[i, j], x| *x = if j <= i { *x } else { T::zero() });
                verdict(s, team::cholesky(team, &mut factor))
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
        if n <= MOST_FOR_A_THREAD {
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
