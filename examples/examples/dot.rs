//! `parallel_reduce`, with the dot product x·y.
//!
//! The kernel returns one term for each index, and a reducer combines the terms. A tuple of reducers computes several
//! results in one pass over memory.

use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let n = 1000;
    let x = View::from_slice(&space, [n], &(0..n).map(|i| i as f64).collect::<Vec<_>>())?;
    let y = View::from_slice(&space, [n], &vec![2.0; n])?;

    let dot = space.parallel_reduce("dot", 0..n, (&x, &y), Sum, |i, (x, y)| x[i] * y[i])?;
    assert_eq!(dot, (n * (n - 1)) as f64);

    // The 1-norm and the maximum norm.
    let norms = space.parallel_reduce("norms", 0..n, &x, (Sum, Max), |i, x| (x[i].abs(), x[i].abs()))?;
    assert_eq!(norms, ((n * (n - 1) / 2) as f64, (n - 1) as f64));

    println!("x·y = {dot}, and the norms of x are {norms:?}, on {space}");
    Ok(())
}
