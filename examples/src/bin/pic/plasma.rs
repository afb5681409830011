//! Electrons in a periodic line of fixed ions, with linear weights and leapfrog steps.
//!
//! The plasma frequency is one, and the line is 2π long.

use std::f64::consts::TAU;

use bytemuck::{Pod, Zeroable};
use einkorn::algorithms::sort_by_key;
use einkorn::prelude::*;
use einkorn::{LayoutStride, Result, ViewMut};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Particle {
    x: f64,
    v: f64,
}

impl Particle {
    /// The nodes on both sides, and the weight of the second.
    #[inline(always)]
    fn between(self, cells: usize) -> (usize, usize, f64) {
        let place = self.x * (cells as f64 / TAU);
        let node = (place as usize).min(cells - 1);
        (node, if node + 1 == cells { 0 } else { node + 1 }, place - node as f64)
    }
}

pub struct Plasma {
    space: ExecutionSpace,
    particles: View<Particle, 1>,
    /// At the nodes: the electrons' density, and the electric field up to a constant.
    density: View<f64, 1>,
    field: View<f64, 1>,
    mean_field: View<f64, 0>,
}

impl Plasma {
    /// Two cold beams at `±velocity`, each with `per_cell` evenly spaced particles in a cell, displaced by
    /// `ripple · sin x`.
    pub fn new(
        space: &ExecutionSpace,
        cells: usize,
        per_cell: usize,
        velocity: f64,
        ripple: f64,
    ) -> Result<Self> {
        let (beam, count) = (cells * per_cell, 2 * cells * per_cell);
        let particles =
            space.parallel_init("load", 0..count, View::uninit(space, [count])?, (), move |i, ()| {
                let x = TAU * ((i / 2) as f64 + 0.5) / beam as f64;
                Particle { x: x + ripple * x.sin(), v: if i % 2 == 0 { velocity } else { -velocity } }
            })?;
        let nodes = |label| View::zeros(space, [cells]).map(|view| view.labelled(label));
        let (particles, mean_field) = (particles.labelled("particles"), View::zeros(space, [])?);
        Ok(Self {
            space: space.clone(),
            particles,
            density: nodes("density")?,
            field: nodes("field")?,
            mean_field,
        })
    }

    /// Deposits the charge, and integrates Gauss's law.
    pub fn solve(&mut self) -> Result<()> {
        let Self { space, particles, density, field, mean_field } = self;
        let (cells, count) = (density.len(), particles.len());
        let (weight, width) = (cells as f64 / count as f64, TAU / cells as f64);
        density.fill(0.0)?;
        space.parallel_for(
            "deposit",
            0..count,
            (&*particles, density.scatter_add()),
            move |i, (particles, density)| {
                let (node, next, share) = particles[i].between(cells);
                density.add(node, weight * (1.0 - share));
                density.add(next, weight * share);
            },
        )?;
        space.parallel_scan_into(
            "field",
            0..cells,
            (&*density, &mut *field),
            Sum,
            0.0,
            (),
            move |j, (density, _)| (1.0 - density[j]) * width,
            |_, charge, (_, field)| *field = 0.5 * (charge.exclusive + charge.inclusive),
        )?;
        space.parallel_reduce_into("mean field", 0..cells, &*field, Sum, mean_field, move |j, field| {
            field[j] / cells as f64
        })
    }

    /// Sets `mode` to the two Fourier coefficients of the field's longest wave.
    pub fn measure(&self, mode: ViewMut<'_, [f64; 2], 0, LayoutStride>) -> Result<()> {
        let cells = self.field.len();
        self.space.parallel_reduce_into("mode", 0..cells, &self.field, Sum, mode, move |j, field| {
            let (sin, cos) = (TAU * j as f64 / cells as f64).sin_cos();
            [cos, sin].map(|wave| 2.0 * wave * field[j] / cells as f64)
        })
    }

    pub fn push(&mut self, step: f64) -> Result<()> {
        let (count, args) = (self.particles.len(), (&mut self.particles, &self.field, &self.mean_field));
        self.space.parallel_for("push", 0..count, args, move |_, (particle, field, mean)| {
            let (node, next, share) = particle.between(field.len());
            particle.v -= step * ((1.0 - share) * field[node] + share * field[next] - *mean);
            let x = particle.x + step * particle.v;
            particle.x = x - TAU * (x * TAU.recip()).floor();
        })
    }

    /// Orders the particles by cell, so that neighbours in memory meet the same nodes.
    pub fn sort(&mut self) -> Result<()> {
        let (space, cells, count) = (&self.space, self.field.len(), self.particles.len());
        let keys = View::uninit(space, [count])?;
        let mut keys =
            space.parallel_init("cells", 0..count, keys, &self.particles, move |i, particles| {
                particles[i].between(cells).0 as u16
            })?;
        sort_by_key(space, &mut keys, &mut self.particles)
    }
}
