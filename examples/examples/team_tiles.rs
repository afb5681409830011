//! Teams and scratch memory, with the tiled matrix product C = A·B.
//!
//! On a GPU a team is a block, and its scratch is shared memory. Each team computes one tile of C. It loads a tile of A
//! and a tile of B into scratch, multiplies them, and goes on to the next pair. There is no barrier to write, because
//! each nested call is complete when it returns.

use einkorn::prelude::*;
use einkorn::{Result, Scratch};

const TILE: usize = 8;

/// Adds A·B to C. The matrices are square, and their size is a multiple of `TILE`.
fn multiply(space: &ExecutionSpace, a: &View<f64, 2>, b: &View<f64, 2>, c: &mut View<f64, 2>) -> Result<()> {
    let tiles = c.extents()[0] / TILE;
    let tile = || Scratch::<f64, 2>::new([TILE, TILE]);
    let teams = Teams::new([0..tiles, 0..tiles]).scratch((tile(), tile()));
    let args = (a, b, c.chunks_mut([TILE, TILE]));

    space.team_for("multiply", teams, args, move |team, [row, column], (a, b, mut c), scratch| {
        let (mut a_tile, mut b_tile) = scratch;
        for step in 0..tiles {
            let a = a.window([TILE * row, TILE * step], [TILE, TILE]);
            let b = b.window([TILE * step, TILE * column], [TILE, TILE]);
            team.for_each([0..TILE, 0..TILE], &mut a_tile, |at, element| *element = a[at]);
            team.for_each([0..TILE, 0..TILE], &mut b_tile, |at, element| *element = b[at]);
            team.for_each([0..TILE, 0..TILE], &mut c, |[i, j], c| {
                *c += (0..TILE).map(|k| a_tile[[i, k]] * b_tile[[k, j]]).sum::<f64>();
            });
        }
    })
}

fn main() -> Result<()> {
    let space = ExecutionSpace::from_env()?;
    let n = 3 * TILE;
    let matrix = || View::<f64, 2>::zeros(&space, [n, n]);
    let (mut a, mut b, mut c) = (matrix()?, matrix()?, matrix()?);
    space.parallel_for("fill", [0..n, 0..n], (&mut a, &mut b), |[i, j], (a, b)| {
        *a = (i + 2 * j) as f64;
        *b = (i * j) as f64;
    })?;

    multiply(&space, &a, &b, &mut c)?;

    let exact = |i: usize, j: usize| (0..n).map(|k| (i + 2 * k) * (k * j)).sum::<usize>() as f64;
    let expected: Vec<f64> = (0..n).flat_map(|i| (0..n).map(move |j| exact(i, j))).collect();
    assert_eq!(c.to_vec()?, expected);
    println!("multiplied two {n} × {n} matrices on {space}");
    Ok(())
}
