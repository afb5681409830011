//! A range of two dimensions, with the five-point Laplacian.
//!
//! An array of ranges is a box of indices. The kernel reads the neighbours of its point in one view, and writes that
//! point of another view.

use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let (n, m) = (30, 40);
    let mut u = View::<f64, 2>::zeros(&space, [n, m])?;
    let mut laplacian = View::<f64, 2>::zeros(&space, [n, m])?;
    space.parallel_for("paraboloid", [0..n, 0..m], &mut u, |[i, j], u| *u = (i * i + j * j) as f64)?;

    let interior = [1..n - 1, 1..m - 1];
    space.parallel_for("laplacian", interior.clone(), (&u, &mut laplacian), |[i, j], (u, laplacian)| {
        *laplacian = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]] - 4.0 * u[[i, j]];
    })?;

    // The stencil is exact for a quadratic, and ∇²(x² + y²) = 4.
    assert_eq!(laplacian.slice(interior)?.to_vec()?, vec![4.0; (n - 2) * (m - 2)]);
    println!("the Laplacian is 4 at every interior point, on {space}");
    Ok(())
}
