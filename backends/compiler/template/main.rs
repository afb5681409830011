use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?; // a GPU if there is one, else all cores
    let (n, a) = (1 << 20, 2.0);
    let x = View::from_slice(&space, [n], &vec![1.0; n])?;
    let mut y = View::<f64, 1>::zeros(&space, [n])?;

    space.parallel_for("axpy", 0..n, (&x, &mut y), move |i, (x, y)| *y += a * x[i])?;
    let total = space.parallel_reduce("sum", 0..n, &y, Sum, |i, y| y[i])?;
    println!("{total} on {space}");
    Ok(())
}
