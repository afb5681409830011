//! Tridiagonal and block-tridiagonal systems.

use einkorn::{LogicalAnd, MaxLoc, Relaxed, Team};
use num_traits::{Float, Zero};

use super::factors::rank;
use super::{Part, extents, index, update};
use crate::Number;
use crate::small::{BandRow, Breakdown, band_extents, eliminated};

/// Like [`small::solve_tridiagonal`](crate::small::solve_tridiagonal).
///
/// A scalar system in which each diagonal element is greater than the rest of its row takes about 2 log₂ n steps, by cyclic reduction.
/// Any other needs pivoting, and takes a step for each row.
#[inline(always)]
#[track_caller]
pub fn solve_tridiagonal<T: Number, const M: usize, const N: usize, const IS_VECTOR: bool>(
    team: &mut Team<IS_VECTOR>,
    (lower, diagonal, upper): (&mut Part<'_, T, M>, &mut Part<'_, T, M>, &mut Part<'_, T, M>),
    b: &mut Part<'_, T, N>,
) -> Result<(), Breakdown> {
    let [rows, m] = band_extents([extents(lower), extents(diagonal), extents(upper)], extents(b));
    let (blocks, sides) = (rows.checked_div(m).unwrap_or(0), extents(b)[1]);
    team.for_each([0..m.min(rows), 0..m], (lower.relaxed(), upper.relaxed()), |[i, j], (lower, upper)| {
        lower.set(index::<M>([i, j]), T::zero());
        upper.set(index::<M>([rows - 1 - i, j]), T::zero());
    });
    let is_dominant = m == 1
        && team.reduce(0..rows, (), LogicalAnd, |i, ()| {
            let at = index::<M>([i, 0]);
            let (own, rest) = (diagonal[at].modulus(), lower[at].modulus() + upper[at].modulus());
            own.is_finite() && !eliminated(own, rest).is_zero() && own > rest
        });
    // Calls a closure for each index of a range, with the whole system.
    macro_rules! each {
        ($range:expr, |$at:pat_param, $system:ident| $body:expr) => {
            team.for_each(
                $range,
                (lower.relaxed(), diagonal.relaxed(), upper.relaxed(), b.relaxed()),
                |$at, all| {
                    let $system = System { diagonals: [all.0, all.1, all.2], b: all.3, rows, m, sides };
                    $body
                },
            )
        };
    }

    if is_dominant {
        let levels = if rows == 0 { 0 } else { rows.ilog2() + 1 };
        for step in (0..levels).map(|level| 1 << level) {
            each!(0..rows / (2 * step), |k, system| system.absorb_neighbours(2 * step * (k + 1) - 1, step));
        }
        for step in (0..levels).rev().map(|level| 1 << level) {
            each!(0..(rows / step).div_ceil(2), |k, system| system
                .solve_between(step * (2 * k + 1) - 1, step));
        }
        return Ok(());
    }

    for block in 0..blocks {
        let (first, end) = (block * m, rows.min((block + 2) * m));
        let row = |i| BandRow(i, i >= first + m);
        for k in 0..m {
            let pivot = first + k;
            let (size, best) = team.reduce(pivot..end, (), MaxLoc, |i, ()| {
                (rank(if row(i).1 { lower[index::<M>([i, k])] } else { diagonal[index::<M>([i, k])] }), i)
            });
            Breakdown::check(Breakdown::Singular, pivot, size, (0, Zero::zero()))?;
            if best != pivot {
                each!(0..3 * m + sides, |j, system| {
                    let old = system.get(row(pivot), j);
                    system.set(row(pivot), j, system.get(row(best), j));
                    system.set(row(best), j, old);
                });
            }
            each!([pivot + 1..end, k + 1..3 * m + sides], |[i, j], system| {
                let factor = system.get(row(i), k).divided_by(system.get(row(pivot), k));
                system.set(row(i), j, eliminated(system.get(row(i), j), factor * system.get(row(pivot), j)));
            });
            each!(pivot + 1..end, |i, system| system.set(row(i), k, T::zero()));
        }
    }
    for solved in (0..rows).rev() {
        // The unknown appears in its own row of blocks, and in the two above.
        let (block, k) = (solved / m, solved % m);
        each!(0..sides, |side, system| {
            update(&system.b, [solved, side], |x| x.divided_by(system.get(BandRow(solved, false), k)))
        });
        each!([block.saturating_sub(2) * m..solved, 0..sides], |[i, side], system| {
            let term = system.get(BandRow(i, false), (block - i / m) * m + k)
                * system.b.get(index::<N>([solved, side]));
            update(&system.b, [i, side], |x| x - term);
        });
    }
    Ok(())
}

/// One thread's access to a whole system.
struct System<'k, T, const M: usize, const N: usize> {
    diagonals: [Relaxed<'k, T, M>; 3],
    b: Relaxed<'k, T, N>,
    rows: usize,
    m: usize,
    sides: usize,
}

impl<T: Number, const M: usize, const N: usize> System<'_, T, M, N> {
    /// The diagonal that has element `j` of a row. An index that varies would put the accessors into memory.
    #[inline(always)]
    fn diagonal(&self, row: BandRow, j: usize) -> Relaxed<'_, T, M> {
        let [lower, middle, upper] = self.diagonals;
        match row.diagonal(j / self.m) {
            0 => lower,
            1 => middle,
            _ => upper,
        }
    }

    /// Element `j` of a row in a step of the elimination. Its three parts come first, and then its right-hand sides.
    #[inline(always)]
    fn get(&self, row: BandRow, j: usize) -> T {
        match j.checked_sub(3 * self.m) {
            Some(side) => self.b.get(index::<N>([row.0, side])),
            None => self.diagonal(row, j).get(index::<M>([row.0, j % self.m])),
        }
    }

    #[inline(always)]
    fn set(&self, row: BandRow, j: usize, value: T) {
        match j.checked_sub(3 * self.m) {
            Some(side) => self.b.set(index::<N>([row.0, side]), value),
            None => self.diagonal(row, j).set(index::<M>([row.0, j % self.m]), value),
        }
    }

    /// The three elements of a row of a scalar system.
    #[inline(always)]
    fn row(&self, i: usize) -> [T; 3] {
        crate::from_fn(|k| self.diagonals[k].get(index::<M>([i, 0])))
    }

    /// Subtracts multiples of the rows `step` away from the right-hand sides of row `i`, and passes each result through `then`.
    #[inline(always)]
    fn subtract(&self, i: usize, step: usize, [before, after]: [T; 2], then: impl Fn(T) -> T) {
        for side in 0..self.sides {
            let term = |factor: T, row: usize| {
                if row < self.rows { factor * self.b.get(index::<N>([row, side])) } else { T::zero() }
            };
            update(&self.b, [i, side], |x| {
                then(x - term(before, i.wrapping_sub(step)) - term(after, i + step))
            });
        }
    }

    /// Removes the unknowns `step` away from row `i`, which then has those twice as far away.
    #[inline(always)]
    fn absorb_neighbours(&self, i: usize, step: usize) {
        let (own, before) = (self.row(i), self.row(i - step));
        let after = if i + step < self.rows { self.row(i + step) } else { [T::zero(), T::one(), T::zero()] };
        let factors @ [f, g] = [own[0].divided_by(before[1]), own[2].divided_by(after[1])];
        let new = [-f * before[0], own[1] - f * before[2] - g * after[0], -g * after[2]];
        (0..3).for_each(|k| self.diagonals[k].set(index::<M>([i, 0]), new[k]));
        self.subtract(i, step, factors, |x| x);
    }

    /// Finds unknown `i` from those `step` away.
    #[inline(always)]
    fn solve_between(&self, i: usize, step: usize) {
        let [lower, diagonal, upper] = self.row(i);
        self.subtract(i, step, [lower, upper], |x| x.divided_by(diagonal));
    }
}
