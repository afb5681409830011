//! Electrons in a periodic line of fixed ions, with linear weights and leapfrog steps.
//!
//! The plasma frequency is one, and the line is 2π long.

use std::f64::consts::TAU;

use einkorn::prelude::*;
use einkorn::{Arguments, LayoutStride, Result, ViewMut, particles};

#[derive(Arguments)]
pub struct Electrons {
    pub x: View<f64, 1>,
    pub v: View<f64, 1>,
}

/// The nodes on both sides of a position, and the weight of the second.
#[inline(always)]
fn between(x: f64, cells: usize) -> (usize, usize, f64) {
    let place = x * (cells as f64 / TAU);
    let node = (place as usize).min(cells - 1);
    (node, if node + 1 == cells { 0 } else { node + 1 }, place - node as f64)
}

pub struct Plasma {
    space: ExecutionSpace,
    pub particles: Electrons,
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
        let zeros = |len, label| View::zeros(space, [len]).map(|view| view.labelled(label));
        let mut particles = Electrons { x: zeros(count, "positions")?, v: zeros(count, "velocities")? };
        space.parallel_for("load", 0..count, &mut particles, move |i, particle| {
            let x = TAU * ((i / 2) as f64 + 0.5) / beam as f64;
            (*particle.x, *particle.v) =
                (x + ripple * x.sin(), if i % 2 == 0 { velocity } else { -velocity });
        })?;
        Ok(Self {
            space: space.clone(),
            particles,
            density: zeros(cells, "density")?,
            field: zeros(cells, "field")?,
            mean_field: View::zeros(space, [])?,
        })
    }

    /// Deposits the charge, and integrates Gauss's law.
    pub fn solve(&mut self) -> Result<()> {
        let Self { space, particles, density, field, mean_field } = self;
        let (cells, count) = (density.len(), particles.x.len());
        let (weight, width) = (cells as f64 / count as f64, TAU / cells as f64);
        density.fill(0.0)?;
        space.parallel_for(
            "deposit",
            0..count,
            (&*particles, density.scatter_add()),
            move |i, (particles, density)| {
                let (node, next, share) = between(particles.x[i], cells);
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
        let (count, args) = (self.particles.x.len(), (&mut self.particles, &self.field, &self.mean_field));
        self.space.parallel_for("push", 0..count, args, move |_, (particle, field, mean)| {
            let (node, next, share) = between(*particle.x, field.len());
            *particle.v -= step * ((1.0 - share) * field[node] + share * field[next] - *mean);
            let x = *particle.x + step * *particle.v;
            *particle.x = x - TAU * (x * TAU.recip()).floor();
        })
    }

    /// Orders the particles by cell, so that neighbours in memory meet the same nodes.
    pub fn sort(&mut self) -> Result<()> {
        let cells = self.field.len();
        particles::sort_by_key(&self.space, &mut self.particles, move |i, all| {
            between(all.x[i], cells).0 as u16
        })
    }
}
