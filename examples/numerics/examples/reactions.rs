//! A batch of stiff reactions, with a small linear solve inside the kernel.
//!
//! Each cell has Robertson's three reactions, whose rates differ by nine orders of magnitude. A thread takes its cell through implicit
//! steps, and solves each by Newton's method.

use std::array::from_fn;

use einkorn::prelude::*;
use einkorn_numerics::small;

/// The rates of change of the three species, and their Jacobian. `slow` is the rate constant of the first reaction.
fn kinetics([a, b, c]: [f64; 3], slow: f64) -> ([f64; 3], [[f64; 3]; 3]) {
    let (back, fast) = (1e4, 3e7);
    let rates = [back * b * c - slow * a, slow * a - back * b * c - fast * b * b, fast * b * b];
    (
        rates,
        [
            [-slow, back * c, back * b],
            [slow, -back * c - 2.0 * fast * b, -back * b],
            [0.0, 2.0 * fast * b, 0.0],
        ],
    )
}

/// A step of the backward Euler method, which finds y = old + dt f(y).
fn step(old: [f64; 3], slow: f64, dt: f64) -> [f64; 3] {
    let mut y = old;
    for _ in 0..20 {
        let (rates, jacobian) = kinetics(y, slow);
        let mut matrix: [[f64; 3]; 3] = from_fn(|i| from_fn(|j| f64::from(i == j) - dt * jacobian[i][j]));
        let mut change: [f64; 3] = from_fn(|i| old[i] + dt * rates[i] - y[i]);
        small::solve(&mut matrix, &mut change).expect("the step is too long");
        y = from_fn(|i| y[i] + change[i]);
        if change.iter().all(|change| change.abs() < 1e-12) {
            return y;
        }
    }
    panic!("Newton's method does not converge");
}

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let (cells, steps, first, end) = (64, 400, 1e-5, 40.0_f64);
    let mut species = View::<[f64; 3], 1>::uninit(&space, [cells])?.fill([1.0, 0.0, 0.0])?;
    space.parallel_for("react", 0..cells, &mut species, move |cell, y| {
        // The cells differ in temperature, and the steps grow geometrically.
        let (slow, mut now) = (0.04 * (1.0 + cell as f64 / cells as f64), 0.0);
        for k in 0..=steps {
            let next = first * (end / first).powf(f64::from(k) / f64::from(steps));
            (*y, now) = (step(*y, slow, next - now), next);
        }
    })?;

    // The first cell is Robertson's own problem, which has 0.7158 of the first species left.
    let all = species.to_vec()?;
    assert!(
        (all[0][0] - 0.7158).abs() < 2e-3 && all.is_sorted_by(|cooler, hotter| cooler[0] > hotter[0]),
        "{all:?}"
    );
    assert!(all.iter().all(|y| (y.iter().sum::<f64>() - 1.0).abs() < 1e-12));
    println!("the first of {cells} cells ends with {:.4?}, on {space}", all[0]);
    Ok(())
}
