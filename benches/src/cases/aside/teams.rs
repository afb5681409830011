//! A team for each row: Fourier transforms of 1,024 points in scratch (the number of them), and the attenuation of light
//! along rays, which is a scan (the rays, and the cells of each).

use einkorn::prelude::*;
use einkorn::{Result, Scratch};

use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;
use crate::data::{filled, uniform};

pub const FFT: Case = wide_case!("aside_fft", fft, "teams.cu", gpu: [16384], cpu: [2048]);
pub const ATTENUATION: Case =
    wide_case!("aside_attenuation", attenuation, "teams.cu", gpu: [24000, 1000], cpu: [2048, 1000]);

const STAGES: usize = 10;
const POINTS: usize = 1 << STAGES;
const HALF: usize = POINTS / 2;

type Complex = [f32; 2];

fn butterfly(a: Complex, b: Complex, w: Complex) -> (Complex, Complex) {
    let d = [a[0] - b[0], a[1] - b[1]];
    ([a[0] + b[0], a[1] + b[1]], [d[0] * w[0] - d[1] * w[1], d[0] * w[1] + d[1] * w[0]])
}

/// Pease's form, in which every stage moves the data alike. The spectrum is left in bit-reversed order.
fn fft(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let rows = size[0];
    let signal = filled(space, [rows, POINTS], |i| [0, 1].map(|c| (uniform(0, 2 * i + c) - 0.5) as f32))?;
    let roots = filled(space, [HALF], |k| {
        let angle = -std::f64::consts::PI * k as f64 / HALF as f64;
        [angle.cos() as f32, angle.sin() as f32]
    })?;
    let workload =
        Workload::new(View::<Complex, 2>::zeros(space, [rows, POINTS])?, move |space, spectrum| {
            let buffer = || Scratch::<Complex, 1>::new([POINTS]);
            let teams = Teams::new((0..rows).fused()).scratch((buffer(), buffer()));
            let args = (spectrum.lanes_mut(1), &signal, &roots);
            space.team_for("fft", teams, args, |team, row, (mut spectrum, signal, roots), (mut x, mut y)| {
                team.for_each(0..POINTS, &mut x, |i, x| *x = signal[[row, i]]);
                for stage in (0..STAGES).step_by(2) {
                    team.for_each(0..HALF, y.chunks_mut(2), |j, mut pair| {
                        (pair[0], pair[1]) = butterfly(x[j], x[j + HALF], roots[j >> stage << stage]);
                    });
                    let stage = stage + 1;
                    team.for_each(0..HALF, x.chunks_mut(2), |j, mut pair| {
                        (pair[0], pair[1]) = butterfly(y[j], y[j + HALF], roots[j >> stage << stage]);
                    });
                }
                team.for_each(0..POINTS, &mut spectrum, |i, spectrum| *spectrum = x[i]);
            })
        });
    Ok(workload.in_single_precision())
}

fn attenuation(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [rays, cells] = [size[0], size[1]];
    let opacity = filled(space, extents, |i| 0.01 * uniform(0, i))?;
    let density = filled(space, extents, |i| uniform(1, i))?;
    Ok(Workload::new(View::<f64, 2>::zeros(space, extents)?, move |space, light| {
        let (teams, args) = (Teams::new((0..rays).fused()), (light.lanes_mut(1), &opacity, &density));
        space.team_for("attenuation", teams, args, move |team, ray, (mut light, opacity, density), ()| {
            team.scan(
                0..cells,
                &mut light,
                Sum,
                0.0_f64,
                |i, _| opacity[[ray, i]] * density[[ray, i]],
                |_, depth, light| *light = (-depth.inclusive).exp(),
            );
        })
    }))
}
