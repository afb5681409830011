//! Particles that are arrays, updated in place: a leapfrog step in a harmonic well, and tracers that spiral into a
//! sink. The size is the number of particles.

use std::array;

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;
use crate::data::{filled, uniform};

pub const OSCILLATORS: Case =
    wide_case!("wide_particles_f64x6", oscillators, "particles.cu", gpu: [5_000_000], cpu: [1 << 21]);
pub const TRACERS: Case =
    wide_case!("wide_particles_f32x4", tracers, "particles.cu", gpu: [1 << 23], cpu: [1 << 22]);

/// A particle is its position and then its velocity.
fn oscillators(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, dt) = (size[0], 0.01);
    let particles: View<[f64; 6], 1> = filled(space, [n], |i| array::from_fn(|c| uniform(0, 6 * i + c)))?;
    Ok(Workload::new(particles, move |space, particles| {
        space.parallel_for("leapfrog", (0..n).fused(), particles, move |_, p| {
            for c in 0..3 {
                p[3 + c] -= dt * p[c];
                p[c] += dt * p[3 + c];
            }
        })
    }))
}

/// A tracer is its position and its weight, which says where its sink is. The step contracts, so rounding dies out.
fn tracers(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, dt) = (size[0], 0.3);
    let tracers: View<[f32; 4], 1> =
        filled(space, [n], |i| array::from_fn(|c| uniform(0, 4 * i + c) as f32))?;
    let workload = Workload::new(tracers, move |space, tracers| {
        space.parallel_for("drift", (0..n).fused(), tracers, move |_, p| {
            let [x, y, z, w] = *p;
            *p = [x + dt * (w - x + y), y + dt * (2.0 * w - y - x), z + dt * (w - z), w];
        })
    });
    Ok(workload.in_single_precision())
}
