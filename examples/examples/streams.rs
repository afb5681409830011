//! Streams, with an upload that overlaps a kernel.
//!
//! `space.instance()` is a second stream on the same device. Work on the two streams overlaps unless it conflicts.
//! einkorn knows which views each launch reads and writes, so the program needs no event and no fence.

use einkorn::deep_copy_on;
use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let uploads = space.instance()?;
    let n = 1000;
    let mut x = View::<f64, 1>::zeros(&space, [n])?;
    let mut y = View::<f64, 1>::zeros(&space, [n])?;
    // A copy from pinned memory does not hold up the host.
    let mut input = View::<f64, 1>::pinned(&space, [n])?;
    input.copy_from_slice(&vec![3.0; n])?;

    // These two share no view, so a GPU may run them at the same time.
    deep_copy_on(&uploads, &mut x, &input)?;
    space.parallel_for("squares", 0..n, &mut y, |i, y| *y = (i * i) as f64)?;

    // This kernel reads x, so it waits for the upload on the other stream.
    space.parallel_for("scale", 0..n, (&x, &mut y), |i, (x, y)| *y *= x[i])?;

    assert_eq!(y.to_vec()?, (0..n).map(|i| (3 * i * i) as f64).collect::<Vec<_>>());
    println!("the kernel saw the upload, on {space}");
    Ok(())
}
