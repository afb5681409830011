//! Conjugate gradients. The scalars stay on the device, so the host waits for a GPU only once for each batch of iterations.

use einkorn::prelude::*;
use einkorn::{Layout, Real, Result};
use num_traits::Zero;

use super::system::{Stop, System};
use crate::Number;

/// The most iterations of a batch. A batch is also at most an eighth of those so far, which bounds the work behind the goal.
const BATCH: usize = 16;

/// The numbers of one iteration are a column of these rows. The first two are those before it.
const SQUARE: usize = 0;
/// `r · M r`, which is the square if there is no preconditioner `M`.
const WEIGHT: usize = 1;
/// `p · A p`.
const CURVATURE: usize = 2;

fn dot_into<T: Number>(
    system: &System<'_, T>,
    x: &Span<T, 1>,
    y: &Span<T, 1>,
    result: &mut Span<T::Real, 0, impl Layout>,
) -> Result<()> {
    let all = (0..system.n).fused();
    system.space.parallel_reduce_into("dot", all, (x, y), Sum, &mut *result, |i, (x, y)| {
        (x[i].conjugate() * y[i]).parts()[0]
    })?;
    system.ranks.add_view(result, Sum)
}

pub(super) fn run<T: Number>(
    system: &mut System<'_, T>,
    r: &mut View<T, 1>,
    step: &mut View<T, 1>,
    goal: f64,
) -> Result<Stop> {
    let (space, all, goal) = (system.space, (0..system.n).fused(), T::Real::of(goal * goal));
    let (mut q, mut room, mut numbers) =
        (system.vector()?, system.room()?, View::<T::Real, 2>::zeros(space, [3, BATCH + 1])?);
    let weight = if system.preconditioner.is_some() { WEIGHT } else { SQUARE };
    let z = system.precondition(r, &mut room)?;
    let mut p = View::<T, 1>::uninit(space, [system.n])?.copy_from(z)?;
    dot_into(system, r, r, &mut *numbers.slice_mut((SQUARE, 0))?)?;
    dot_into(system, r, z, &mut *numbers.slice_mut((WEIGHT, 0))?)?;
    // An iteration behind the goal changes nothing.
    let ratio = move |square: T::Real, above: T::Real, below: T::Real| {
        if square > goal { above / below } else { Zero::zero() }
    };
    while system.iterations < system.max_iterations {
        let most = if space.is_gpu() && !system.ranks.are_several() { BATCH } else { 1 };
        let count = (system.iterations / 8).clamp(1, most).min(system.max_iterations - system.iterations);
        for k in 0..count {
            system.a.apply(space, &p, &mut q)?;
            dot_into(system, &p, &q, &mut *numbers.slice_mut((CURVATURE, k))?)?;
            let (before, mut after) = numbers.split_at_mut(1, k + 1)?;
            let (old, mut square) = (before.slice((.., k))?, after.slice_mut((SQUARE, 0))?);
            space.parallel_reduce_into(
                "residual",
                all.clone(),
                (&mut *r, &q, old),
                Sum,
                &mut square,
                move |i, (r, q, old)| {
                    *r -= q[i].scaled(ratio(old[SQUARE], old[weight], old[CURVATURE]));
                    r.square()
                },
            )?;
            system.ranks.add_view(&mut square, Sum)?;
            let z = system.precondition(r, &mut room)?;
            if weight == WEIGHT {
                dot_into(system, r, z, &mut *after.slice_mut((WEIGHT, 0))?)?;
            }
            let args = (&mut *step, &mut p, z, old, after.slice((weight, 0))?);
            space.parallel_for("step", all.clone(), args, move |i, (step, p, z, old, new)| {
                *step += p.scaled(ratio(old[SQUARE], old[weight], old[CURVATURE]));
                *p = z[i] + p.scaled(ratio(old[SQUARE], *new, old[weight]));
            })?;
        }
        let known = numbers.to_vec()?;
        for k in 0..count {
            let of = |row: usize, k: usize| known[row * (BATCH + 1) + k];
            system.iterations += 1;
            for (row, culprit, name) in [(weight, "preconditioner", "r'Mr"), (CURVATURE, "matrix", "p'Ap")] {
                if of(row, k) <= Zero::zero() {
                    return fail!(
                        Indefinite,
                        "the {culprit} is not positive definite: {name} is {:e} in iteration {}",
                        of(row, k),
                        system.iterations
                    );
                }
            }
            system.check_finite([of(weight, k), of(CURVATURE, k), of(SQUARE, k + 1)])?;
            if of(SQUARE, k + 1) <= goal {
                return Ok(Stop::Converged);
            }
        }
        numbers.copy_within((.., count), (.., 0))?;
    }
    Ok(Stop::Restart)
}
