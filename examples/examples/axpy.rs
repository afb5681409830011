//! `parallel_for`, with y ← a·x + y.
//!
//! A kernel captures plain values, such as `a`, and gets its views as arguments. An iteration may read any element of
//! `&x`. Of `&mut y` it gets only the element at its own index, so no two iterations can race.

use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let (n, a) = (1000, 2.0);
    let mut x = View::<f64, 1>::zeros(&space, [n])?;
    let mut y = View::from_slice(&space, [n], &vec![1.0; n])?;

    space.parallel_for("ramp", 0..n, &mut x, |i, x| *x = i as f64)?;
    space.parallel_for("axpy", 0..n, (&x, &mut y), move |i, (x, y)| *y += a * x[i])?;

    // The copy to the host waits for both kernels.
    let y = y.to_vec()?;
    assert_eq!(y, (0..n).map(|i| a * i as f64 + 1.0).collect::<Vec<_>>());
    println!("y starts with {:?}, on {space}", &y[..4]);
    Ok(())
}
