//! One cycle of GMRES, preconditioned from the right.
//!
//! Each new vector is orthogonalised twice by the classical Gram–Schmidt method. That is as accurate as the modified one, and reads
//! the vector once for each group of the basis.

use einkorn::prelude::*;
use einkorn::{Real, Result};
use num_traits::{Float, Zero};

use super::system::{Stop, Sums, System};
use crate::{Number, from_fn};

/// The dot products that one launch computes.
const GROUP: usize = 8;

/// Subtracts from `w` the first `count` vectors of the basis, each times its weight.
fn subtract<T: Number>(
    space: &ExecutionSpace,
    w: &mut Span<T, 1>,
    basis: &View<T, 2>,
    weights: &Span<[T; GROUP], 1>,
    count: usize,
) -> Result<()> {
    space.parallel_for("combine", (0..w.len()).fused(), (w, basis, weights), move |i, (w, basis, weights)| {
        *w = (0..count).fold(*w, |rest, k| rest - weights[k / GROUP][k % GROUP] * basis[[k, i]]);
    })
}

/// Makes `w` orthogonal to the first `count` vectors of the basis, and returns its components along them.
fn orthogonalise<T: Number>(
    system: &System<'_, T>,
    w: &mut Span<T, 1>,
    basis: &View<T, 2>,
    count: usize,
) -> Result<Vec<T>> {
    let (space, groups) = (system.space, count.div_ceil(GROUP));
    let mut dots = View::<[T; GROUP], 2>::zeros(space, [2, groups])?;
    for round in 0..2 {
        let mut dots = dots.slice_mut((round, ..))?;
        for group in 0..groups {
            space.parallel_reduce_into(
                "project",
                (0..w.len()).fused(),
                (&*w, basis),
                Sums,
                dots.slice_mut(group)?,
                move |i, (w, basis)| {
                    from_fn(|k| {
                        if group * GROUP + k < count {
                            basis[[group * GROUP + k, i]].conjugate() * w[i]
                        } else {
                            T::zero()
                        }
                    })
                },
            )?;
        }
        system.ranks.add_view(&mut dots, Sums)?;
        subtract(space, w, basis, &dots, count)?;
    }
    let dots = dots.to_vec()?.into_flattened();
    Ok((0..count).map(|k| dots[k] + dots[groups * GROUP + k]).collect())
}

/// Applies the Givens rotation with this cosine and sine to two neighbouring elements.
fn rotate<T: Number>((cos, sin): (T, T::Real), pair: &mut [T]) {
    (pair[0], pair[1]) =
        (cos.conjugate() * pair[0] + pair[1].scaled(sin), cos * pair[1] - pair[0].scaled(sin));
}

pub(super) fn run<T: Number>(
    system: &mut System<'_, T>,
    restart: usize,
    w: &mut View<T, 1>,
    step: &mut View<T, 1>,
    goal: f64,
) -> Result<Stop> {
    let (space, n, most) = (system.space, system.n, restart.min(system.max_iterations - system.iterations));
    let (mut basis, mut room) = (View::<T, 2>::zeros(space, [most, n])?, system.room()?);
    // The rotations make the Hessenberg matrix triangular, with these columns. The last element of the right-hand side is the residual.
    let (mut columns, mut rotations, mut side) = (Vec::new(), Vec::new(), vec![T::one()]);
    let (mut norm, mut stop) = (T::Real::of(1.0), Stop::Restart);
    for k in 0..most {
        system.iterations += 1;
        space.parallel_for("normalise", 0..n, (&*w, basis.slice_mut((k, ..))?), move |i, (w, v)| {
            *v = w[i].scaled(norm.recip())
        })?;
        let newest = basis.slice((k, ..))?;
        let direction = system.precondition(&newest, &mut room)?;
        system.a.apply(space, direction, w)?;
        let mut column = orthogonalise(system, w, &basis, k + 1)?;
        norm = T::Real::of(system.norm(w)?);
        system.check_finite([norm])?;
        let length = column.iter().fold(norm, |length, each| length.hypot(each.modulus()));
        rotations.iter().enumerate().for_each(|(i, &rotation)| rotate(rotation, &mut column[i..]));
        let pivot = column[k].modulus().hypot(norm);
        // The operator is singular on the vectors so far.
        if pivot <= T::Real::of((k + 1) as f64) * T::Real::epsilon() * length {
            break;
        }
        rotations.push((column[k].divided_by(T::from_real(pivot)), norm / pivot));
        column[k] = T::from_real(pivot);
        columns.push(column);
        side.push(T::zero());
        rotate(rotations[k], &mut side[k..]);
        if side[k + 1].modulus().into() <= goal || norm.is_zero() {
            stop = Stop::Converged;
            break;
        }
    }

    let mut weights = vec![[T::zero(); GROUP]; columns.len().div_ceil(GROUP)];
    for (k, column) in columns.iter().enumerate().rev() {
        let weight = side[k].divided_by(column[k]);
        side.iter_mut().zip(column).for_each(|(side, &entry)| *side -= entry * weight);
        weights[k / GROUP][k % GROUP] = -weight;
    }
    w.fill(T::zero())?;
    subtract(space, w, &basis, &View::from_slice(space, [weights.len()], &weights)?, columns.len())?;
    einkorn::deep_copy_on(space, step, system.precondition(w, &mut room)?).map(|()| stop)
}
