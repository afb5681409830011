//! A stencil on which several optional passes fire.

use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let (u, mut v) = (View::<f64, 2>::zeros(&space, [9, 9])?, View::<f64, 2>::zeros(&space, [9, 9])?);
    space.parallel_for("stencil", [1..8, 1..8], (&u, &mut v), |[i, j], (u, v)| {
        *v = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
    })
}
