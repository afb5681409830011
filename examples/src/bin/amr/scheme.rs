//! The kernels of a time step. Each is one launch over all blocks of a rank, whatever their levels.

use std::array::from_fn;

use einkorn::prelude::*;
use einkorn::{Pack, ReadPack, Real, Result};
use einkorn_examples::gas::{Conserved, Eos, Gas, each, flux};

use crate::mesh::Mesh;
use crate::tree::{COARSER, FINER, GHOSTS, SAME};

/// The fraction of a cell that waves may cross in a step, in all directions together.
const COURANT: f64 = 0.8;

/// A block is refined if the stiffness of neighbouring cells differs by more than the second factor, and may be merged below the first.
const JUMPS: [f64; 2] = [1.1, 1.4];

/// The density, the momenta along z, y and x, and the energy; or their fluxes.
pub type Cell<T> = [T; 5];

/// An ideal gas that is held together by a constant pressure.
#[derive(Clone, Copy)]
pub struct Stiffened<T> {
    pub gamma: T,
    pub cohesion: T,
}

impl<T: Real> Eos<T> for Stiffened<T> {
    #[inline(always)]
    fn pressure(self, _: T, energy: T) -> T {
        (self.gamma - T::one()) * energy - self.gamma * self.cohesion
    }

    #[inline(always)]
    fn energy(self, _: T, pressure: T) -> T {
        (pressure + self.gamma * self.cohesion) / (self.gamma - T::one())
    }

    #[inline(always)]
    fn stiffness(self, _: T, pressure: T) -> T {
        self.gamma * (pressure + self.cohesion)
    }
}

/// Swaps the first component with that along `axis`, which a second call undoes.
#[inline(always)]
fn turned<T>([z, y, x]: [T; 3], axis: usize) -> [T; 3] {
    match axis {
        0 => [z, y, x],
        1 => [y, z, x],
        _ => [x, y, z],
    }
}

/// The gas of a cell, as a face across `axis` sees it.
#[inline(always)]
pub fn gas<T: Real>(eos: impl Eos<T>, [mass, z, y, x, energy]: Cell<T>, axis: usize) -> Gas<T, 2> {
    let [across, along @ ..] = turned([z, y, x], axis);
    Conserved { mass, across, along, energy }.gas(eos)
}

/// The block and the axis of a face, and the two cells on each side of it.
#[inline(always)]
fn stencil<T: Real>(
    eos: impl Eos<T>,
    u: ReadPack<'_, Cell<T>, 3>,
    dimensions: usize,
    [number, at @ ..]: [usize; 4],
) -> (usize, usize, [Gas<T, 2>; 4]) {
    let (block, axis) = (number / dimensions, 3 - dimensions + number % dimensions);
    let cell = |by: usize| {
        from_fn::<_, 3, _>(|each| {
            at[each] + if each == axis { by } else { GHOSTS * usize::from(each + dimensions >= 3) }
        })
    };
    let gas = |by| gas(eos, u[block][cell(by)], axis);
    (block, axis, [gas(0), gas(1), gas(2), gas(3)])
}

/// Computes the fluxes of `u`, whose ghosts are filled.
pub fn fluxes<T: Real>(mesh: &mut Mesh<'_, T>, eos: impl Eos<T>, u: &Pack<Cell<T>, 3>) -> Result<()> {
    let dimensions = mesh.tree.shape.dimensions;
    u.space().pack_for("fluxes", &mesh.faces, (u, &mut mesh.fluxes), move |face, (u, out)| {
        let (_, axis, row) = stencil(eos, u, dimensions, face);
        let Conserved { mass, across, along: [a, b], energy } = flux(eos, row);
        let [z, y, x] = turned([across, a, b], axis);
        *out = [mass, z, y, x, energy];
    })
}

/// Sets `new` to `old` after an Euler step with the mesh's fluxes, or if it `averages`, to the mean of that and itself.
pub fn update<T: Real>(
    mesh: &Mesh<'_, T>,
    old: &Pack<Cell<T>, 3>,
    new: &mut Pack<Cell<T>, 3>,
    step: f64,
    averages: bool,
) -> Result<()> {
    let (dimensions, ghosts) = (mesh.tree.shape.dimensions, mesh.tree.shape.along(GHOSTS, 0));
    let args = (&mesh.geometry, &mesh.fluxes, old, new);
    old.space().pack_for(
        "update",
        &mesh.inner,
        args,
        move |[block, at @ ..], (geometry, fluxes, old, new)| {
            let (ratio, mut gain) = (T::of(step / geometry[block].0), [T::zero(); 5]);
            for number in 0..dimensions {
                let (axis, faces) = (3 - dimensions + number, fluxes.block(block * dimensions + number));
                let face = |by: usize| {
                    faces[from_fn::<_, 3, _>(|each| at[each] - ghosts[each] + by * usize::from(each == axis))]
                };
                let (enters, leaves) = (face(0), face(1));
                gain = each(|k| gain[k] + (enters[k] - leaves[k]));
            }
            let (old, own) = (old[block][at], *new);
            *new = each(|k| {
                if averages {
                    T::of(0.5) * (own[k] + (old[k] + ratio * gain[k]))
                } else {
                    old[k] + ratio * gain[k]
                }
            });
        },
    )
}

/// The longest stable step on this rank; zero if the gas is not physical somewhere.
pub fn stable_step<T: Real>(mesh: &Mesh<'_, T>, eos: impl Eos<T>, u: &Pack<Cell<T>, 3>) -> Result<f64> {
    let dimensions = T::of(mesh.tree.shape.dimensions as f64);
    u.space().pack_reduce(
        "time step",
        &mesh.inner,
        (&mesh.geometry, u),
        Min,
        move |[block, at @ ..], (geometry, u)| {
            let gas = gas(eos, u[block][at], 0);
            let speed = gas.u.abs() + gas.v[0].abs() + gas.v[1].abs() + dimensions * gas.sound_speed(eos);
            if gas.is_physical(eos) { COURANT * geometry[block].0 / speed.into() } else { 0.0 }
        },
    )
}

/// What each block of this rank asks for. It looks at the ghosts too, and so sees a shock before that arrives.
pub fn wishes<T: Real>(mesh: &Mesh<'_, T>, eos: impl Eos<T>, u: &Pack<Cell<T>, 3>) -> Result<Vec<u32>> {
    let (dimensions, mut wishes) = (mesh.tree.shape.dimensions, View::<u32, 1>::zeros(u.space(), [u.len()])?);
    u.space().pack_for("wishes", &mesh.faces, (u, wishes.scatter(Max)), move |face, (u, wishes)| {
        let (block, _, row) = stencil(eos, u, dimensions, face);
        let [a, b, c, d] = row.map(|gas| eos.stiffness(gas.density, gas.pressure));
        let jumps = |factor: f64| {
            [(a, b), (b, c), (c, d)]
                .iter()
                .any(|&(left, right)| left.max(right) > T::of(factor) * left.min(right))
        };
        wishes.add(
            block,
            if jumps(JUMPS[1]) {
                FINER
            } else if jumps(JUMPS[0]) {
                SAME
            } else {
                COARSER
            },
        );
    })?;
    wishes.to_vec()
}
