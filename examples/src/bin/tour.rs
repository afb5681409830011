//! The commonest patterns and kinds of argument.

use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?; // EINKORN_BACKEND, else the best device there is
    let n = 1 << 16;
    let mut x = View::<f64, 1>::zeros(&space, [n])?;
    let mut y = View::from_slice(&space, [n], &vec![1.0; n])?;

    space.parallel_for("init", 0..n, &mut x, |i, x| *x = i as f64)?;
    let a = 2.0;
    space.parallel_for("axpy", 0..n, (&x, &mut y), move |i, (x, y)| *y += a * x[i])?;
    let total: f64 = space.parallel_reduce("sum", 0..n, &y, Sum, |i, y| y[i])?;

    let u = View::<f64, 2>::zeros(&space, [512, 512])?;
    let mut v = View::<f64, 2>::zeros(&space, [512, 512])?;
    space.parallel_for("smooth", [1..511, 1..511], (&u, &mut v), |[i, j], (u, v)| {
        *v = 0.25 * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]);
    })?;

    let mut counts = View::<u32, 1>::zeros(&space, [64])?;
    let mut forces = View::<[f64; 3], 1>::zeros(&space, [64])?;
    space.parallel_for("deposit", 0..n, (counts.atomic(), forces.scatter_add()), |i, (counts, forces)| {
        let _ticket = counts.at(i % 64).fetch_add(1);
        forces.add(i % 64, [1.0, 2.0, 3.0]);
    })?;
    println!("{total} {:?}", counts.to_vec()?); // waits for the kernels that wrote `counts`
    Ok(())
}
