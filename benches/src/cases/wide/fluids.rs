//! Two parts of a hydrodynamics code: WENO5 values on both faces of each cell along the middle axis, and an equation
//! of state with cut-offs. The size is the grid's extents, or the number of zones.

use einkorn::Result;
use einkorn::prelude::*;

use super::random;
use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;

pub const WENO: Case = wide_case!("wide_weno5", weno, "fluids.cu", gpu: [256; 3], cpu: [128; 3]);
pub const STATE: Case =
    wide_case!("wide_equation_of_state", state, "fluids.cu", gpu: [1 << 24], cpu: [1 << 21]);

/// Jiang and Shu's value on the face between the cells `c` and `d`.
fn face(a: f64, b: f64, c: f64, d: f64, e: f64) -> f64 {
    let weight = |ideal: f64, curvature: f64, slope: f64| {
        let roughness = 1e-6 + 13.0 / 12.0 * curvature * curvature + 0.25 * slope * slope;
        ideal / (roughness * roughness)
    };
    let w0 = weight(0.1, a - 2.0 * b + c, a - 4.0 * b + 3.0 * c);
    let w1 = weight(0.6, b - 2.0 * c + d, b - d);
    let w2 = weight(0.3, c - 2.0 * d + e, 3.0 * c - 4.0 * d + e);
    let sum =
        w0 * (2.0 * a - 7.0 * b + 11.0 * c) + w1 * (5.0 * c - b + 2.0 * d) + w2 * (2.0 * c + 5.0 * d - e);
    sum / (6.0 * (w0 + w1 + w2))
}

fn weno(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [nx, ny, nz] = [size[0], size[1], size[2]];
    let u = random(space, extents, 0, 0.0..1.0)?;
    let faces = || View::<f64, 3>::zeros(space, extents);
    Ok(Workload::new((faces()?, faces()?), move |space, (low, high)| {
        let cells = [0..nx, 2..ny - 2, 0..nz];
        space.parallel_for("weno", cells.fused(), (low, high, &u), |[i, j, k], (low, high, u)| {
            let (a, b, c) = (u[[i, j - 2, k]], u[[i, j - 1, k]], u[[i, j, k]]);
            let (d, e) = (u[[i, j + 1, k]], u[[i, j + 2, k]]);
            *low = face(e, d, c, b, a);
            *high = face(a, b, c, d, e);
        })
    }))
}

/// The pressure and the speed of sound. Each branch either tests an input or is continuous, so rounding cannot matter.
fn state(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    const LEAST_PRESSURE: f64 = -0.125;
    const GREATEST_VOLUME: f64 = 1.4375;
    let n = size[0];
    let (volume, energy) = (random(space, [n], 0, 0.5..1.5)?, random(space, [n], 1, 0.0..1.0)?);
    let change = random(space, [n], 2, -0.125..0.125)?;
    let zones = || View::<f64, 1>::zeros(space, [n]);
    Ok(Workload::new((zones()?, zones()?), move |space, (pressure, sound)| {
        let args = (pressure, sound, &volume, &energy, &change);
        space.parallel_for("state", (0..n).fused(), args, |i, (pressure, sound, volume, energy, change)| {
            let (v, e, dv) = (volume[i], energy[i], change[i]);
            let mu = 1.0 / v - 1.0;
            let (mut p, slope) = if v < 1.0 {
                (
                    mu * (2.0 + mu * (3.0 + 1.5 * mu)) + (0.4 + 0.6 * mu) * e,
                    2.0 + mu * (6.0 + 4.5 * mu) + 0.6 * e,
                )
            } else {
                (mu * (2.0 + 3.5 * mu) + 0.4 * e, 2.0 + 7.0 * mu)
            };
            if p < LEAST_PRESSURE {
                p = LEAST_PRESSURE;
            }
            if v >= GREATEST_VOLUME {
                p = 0.0;
            }
            let square = slope + 0.4 * p * v * v;
            let c = if square <= 0.0625 { 0.25 } else { square.sqrt() };
            let viscosity = if dv > 0.0 { 0.0 } else { dv * (2.0 * dv - 0.5 * c) };
            *pressure = p + viscosity;
            *sound = c;
        })
    }))
}
