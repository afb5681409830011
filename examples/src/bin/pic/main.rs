//! The two-stream instability, by electrostatic particle-in-cell. `docs/reference/mini-apps.md` is the manual.

#![forbid(unsafe_code)]

#[cfg(feature = "hdf5")]
mod files;
mod plasma;

use std::io::{self, Write};
use std::ops::Range;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use einkorn::View;
use einkorn_examples::{Backend, conclude, note};

use plasma::Plasma;

const STEP: f64 = 0.1;

/// The amplitude of the field at the start.
const RIPPLE: f64 = 1e-8;

/// The range of amplitudes in which the growing mode dominates the others, and is still linear.
const LINEAR: Range<f64> = 1e-6..1e-4;

/// Measures how fast the two-stream instability grows, and compares that with linear theory. With the feature `hdf5`, it has
/// checkpoints.
#[derive(Parser)]
#[command(name = "pic", version)]
struct Options {
    /// The cells of the line, which is one wavelength long
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = value_parser!(u16).range(16..))]
    cells: u16,

    /// The particles of each beam in a cell
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = value_parser!(u32).range(1..))]
    per_cell: u32,

    /// The speed of the beams, in plasma frequencies over the wave number: from 0.3 to 0.95
    #[arg(long, default_value_t = 0.6124)]
    velocity: f64,

    /// Sorts the particles every N steps, or never if N is 0
    #[arg(long, value_name = "N", default_value_t = 20)]
    sort: usize,

    /// Stops after step N, before the growth is measured
    #[arg(long, value_name = "N")]
    steps: Option<usize>,

    #[cfg(feature = "hdf5")]
    #[command(flatten)]
    files: einkorn_examples::Files,

    #[command(flatten)]
    backend: Backend,
}

fn main() -> ExitCode {
    conclude("pic", run(&Options::parse()))
}

fn run(options @ &Options { cells, per_cell, velocity, sort, ref backend, .. }: &Options) -> Result<()> {
    ensure!((0.3..=0.95).contains(&velocity), "the velocity must be from 0.3 to 0.95, and is {velocity}");
    // The growing root of 2 = 1 / (ω - v)² + 1 / (ω + v)².
    let theory = ((0.25 + 2.0 * velocity.powi(2)).sqrt() - 0.5 - velocity.powi(2)).sqrt();
    let (space, steps) = (&backend.open()?, (14.0 / theory / STEP) as usize);
    let particles = 2 * usize::from(cells) * per_cell as usize;
    note("pic", format_args!("{particles} particles for {steps} steps on {space}"));

    let mut plasma = Plasma::new(space, cells.into(), per_cell as usize, velocity, RIPPLE)?;
    let mut modes = View::zeros(space, [steps])?;
    #[cfg(feature = "hdf5")]
    let first = files::restore(options, &mut plasma, &mut modes)?;
    #[cfg(not(feature = "hdf5"))]
    let first = 0;
    let (end, clock) = (options.steps.map_or(steps, |last| last.min(steps)).max(first), Instant::now());
    for step in first..end {
        let _region = einkorn::profile::region("step");
        plasma.solve()?;
        plasma.measure(modes.slice_mut(step)?)?;
        plasma.push(STEP)?;
        if (step + 1).is_multiple_of(sort) {
            plasma.sort()?;
        }
        #[cfg(feature = "hdf5")]
        options
            .files
            .due(step as u64 + 1)
            .map_or(Ok(()), |path| files::save(path, options, &plasma, &modes, step + 1))?;
    }
    let amplitudes: Vec<_> = modes.to_vec()?.iter().map(|[cos, sin]| cos.hypot(*sin)).collect();
    let (mut out, rate) =
        (io::stdout(), (end - first) as f64 * particles as f64 / clock.elapsed().as_secs_f64());
    #[cfg(feature = "hdf5")]
    {
        options
            .files
            .checkpoint
            .iter()
            .try_for_each(|path| files::save(path, options, &plasma, &modes, end))?;
        options.files.vtk.iter().try_for_each(|path| files::show(path, &plasma))?;
    }
    if end >= steps {
        let measured = growth_rate(&amplitudes)?;
        let deviation = 100.0 * (measured / theory - 1.0);
        writeln!(
            out,
            "Growth rate: {measured:.5}\nLinear theory: {theory:.5}\nDeviation: {deviation:+.2} %"
        )?;
    }
    Ok(writeln!(out, "Particle steps per second: {rate:.4e}")?)
}

/// The slope of the logarithm over the linear phase, by least squares.
fn growth_rate(amplitudes: &[f64]) -> Result<f64> {
    let [first, end] =
        [LINEAR.start, LINEAR.end].map(|level| amplitudes.iter().position(|&each| each >= level));
    let phase = first.zip(end).map_or(&[][..], |(first, end)| &amplitudes[first..end]);
    ensure!(phase.len() >= 10, "the wave has no phase of steady growth; take more cells or particles");
    let times = (0..phase.len()).map(|k| STEP * (k as f64 - 0.5 * (phase.len() - 1) as f64));
    let moment: f64 = times.clone().zip(phase).map(|(t, amplitude)| t * amplitude.ln()).sum();
    Ok(moment / times.map(|t| t * t).sum::<f64>())
}
