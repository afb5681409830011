//! A spectral solver for ∇²u = f in a periodic box of side 2π.
//!
//! The Laplacian multiplies the wave exp(i k·x) by −|k|². So the solver transforms f, divides each wave by that, and transforms back.

use std::f64::consts::TAU;

use einkorn::prelude::*;
use einkorn_numerics::Complex;
use einkorn_numerics::fft::{RealFft, wavenumber};

const POINTS: [usize; 3] = [24, 7, 10];

/// The solution, exp(sin x) cos 2y sin 3z, and its Laplacian.
fn exact(at: [usize; 3]) -> (f64, f64) {
    let [x, y, z] = std::array::from_fn(|axis| TAU * at[axis] as f64 / POINTS[axis] as f64);
    let u = x.sin().exp() * (2.0 * y).cos() * (3.0 * z).sin();
    (u, (x.cos().powi(2) - x.sin() - 13.0) * u)
}

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let mut field = View::<f64, 3>::zeros(&space, POINTS)?;
    space.parallel_for("source", field.indices(), &mut field, |at, f| *f = exact(at).1)?;

    let mut fft = RealFft::new(&space, POINTS, &[0, 1, 2])?;
    let mut waves = View::<Complex<f64>, 3>::zeros(&space, fft.spectrum_extents())?;
    fft.forward(&field, &mut waves)?;
    space.parallel_for("divide", waves.indices(), &mut waves, |at, wave| {
        let square: isize = (0..3).map(|axis| wavenumber(at[axis], POINTS[axis]).pow(2)).sum();
        // The mean of u is free, and is chosen to be zero.
        *wave *= if square == 0 { 0.0 } else { -1.0 / square as f64 };
    })?;
    fft.inverse(&waves, &mut field)?;

    let error = space
        .parallel_reduce("error", field.indices(), &field, Sum, |at, u| (u[at] - exact(at).0).powi(2))?
        .sqrt();
    assert!(error < 1e-10, "the error is {error:e}");
    println!("the error of the solution is {error:.1e}, on {space}");
    Ok(())
}
