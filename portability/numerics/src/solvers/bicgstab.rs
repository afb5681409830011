//! Van der Vorst's BiCGStab, preconditioned from the right.

use einkorn::prelude::*;
use einkorn::{Real, Result};
use num_traits::Float;

use super::system::{Stop, Sums, System};
use crate::Number;

pub(super) fn run<T: Number>(
    system: &mut System<'_, T>,
    r: &mut View<T, 1>,
    step: &mut View<T, 1>,
    goal: f64,
) -> Result<Stop> {
    let (space, all, goal) = (system.space, (0..system.n).fused(), T::Real::of(goal * goal));
    let copy = || View::<T, 1>::uninit(space, r.extents())?.copy_from(r);
    let (shadow, mut p, mut v, mut t, mut room) =
        (copy()?, copy()?, system.vector()?, system.vector()?, system.room()?);
    // Moves along `direction`, whose image is `image`. Returns `shadow · r` and `r · r`. Without a direction, it is `r` itself.
    let mut advance = |system: &System<'_, T>,
                       r: &mut Span<T, 1>,
                       length: T,
                       direction: Option<&Span<T, 1>>,
                       image: &Span<T, 1>| {
        let args = (r, &mut *step, direction, image, &shadow);
        let own = space.parallel_reduce(
            "advance",
            all.clone(),
            args,
            Sums,
            move |i, (r, step, direction, image, shadow)| {
                *step += length * direction.map_or(*r, |direction| direction[i]);
                *r -= length * image[i];
                [shadow[i].conjugate() * *r, T::from_real(r.square())]
            },
        )?;
        let [rho, square] = system.ranks.add(own, Sums)?;
        system.check_finite([rho.size(), square.size()]).map(|()| (rho, square.parts()[0]))
    };
    // The method breaks down if it divides by a dot product that is only a rounding error. The shadow has norm one.
    let vanishes = |dot: T, square: T::Real| dot.size() <= T::Real::epsilon() * square.sqrt();
    let mut rho = T::one();
    while system.iterations < system.max_iterations {
        system.iterations += 1;
        let direction = system.precondition(&p, &mut room)?;
        system.a.apply(space, direction, &mut v)?;
        let [along, square] = system.dots(&v, &shadow)?;
        system.check_finite([along.size(), square.size()])?;
        if vanishes(along, square.size()) {
            return Ok(Stop::Restart);
        }
        let alpha = rho.divided_by(along.conjugate());
        if advance(system, r, alpha, Some(direction), &v)?.1 <= goal {
            return Ok(Stop::Converged);
        }

        let direction = system.precondition(r, &mut room)?;
        system.a.apply(space, direction, &mut t)?;
        let [along, square] = system.dots(&t, r)?;
        if along.is_zero() {
            return Ok(Stop::Restart);
        }
        let omega = along.divided_by(square);
        let (next, square) = advance(system, r, omega, system.preconditioner.is_some().then_some(&room), &t)?;
        if square <= goal {
            return Ok(Stop::Converged);
        } else if vanishes(next, square) {
            return Ok(Stop::Restart);
        }
        let beta = next.divided_by(rho) * alpha.divided_by(omega);
        space.parallel_for("direction", all.clone(), (&mut p, &*r, &v), move |i, (p, r, v)| {
            *p = r[i] + beta * (*p - omega * v[i])
        })?;
        rho = next;
    }
    Ok(Stop::Restart)
}
