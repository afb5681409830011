//! Random numbers, with a Monte Carlo estimate of π.
//!
//! Each iteration makes a generator of its own from the seed and its index, so there is no state to allocate. The
//! numbers are the same on every back end, and in a plain loop on the host.

use std::f64::consts::PI;

use einkorn::prelude::*;
use einkorn::random::Philox;
use rand::RngExt;

/// Whether point `i`, uniform in the unit square, lies in the unit circle.
fn is_inside(seed: u64, i: usize) -> bool {
    let mut random = Philox::new(seed, i as u64);
    let (x, y): (f64, f64) = (random.random(), random.random());
    x * x + y * y < 1.0
}

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let (n, seed) = (10_000, 42);

    let hits = space.parallel_reduce("hits", 0..n, (), Sum, move |i, ()| usize::from(is_inside(seed, i)))?;
    assert_eq!(hits, (0..n).filter(|&i| is_inside(seed, i)).count());

    // The standard deviation of the estimate is 1.64 / √n.
    let estimate = 4.0 * hits as f64 / n as f64;
    assert!((estimate - PI).abs() < 4.0 * 1.64 / (n as f64).sqrt());
    println!("π ≈ {estimate} on {space}");
    Ok(())
}
