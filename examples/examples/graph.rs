//! A graph, with Pascal's triangle.
//!
//! `record` notes launches without running them, and `replay` runs them, on an NVIDIA GPU as one CUDA graph. A replay
//! is passed its views, so the program can swap them between steps.

use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let n = 20;
    let mut old = View::<u64, 1>::zeros(&space, [n + 1])?;
    let mut new = View::<u64, 1>::zeros(&space, [n + 1])?;
    old.slice_mut(0..1)?.fill(1)?;

    // One step makes the next row of the triangle, in two launches.
    let mut step = space.record(|| {
        space.parallel_for("edge", 0..1, &mut new, |_, new| *new = 1)?;
        space.parallel_for("sums", 1..n + 1, (&old, &mut new), |k, (old, new)| *new = old[k - 1] + old[k])
    })?;
    for _ in 0..n {
        step.replay((&old, &mut new))?;
        std::mem::swap(&mut old, &mut new);
    }

    let choose = |k: u64| (1..=k).fold(1, |product, j| product * (n as u64 + 1 - j) / j);
    assert_eq!(old.to_vec()?, (0..=n as u64).map(choose).collect::<Vec<_>>());
    println!("row {n} starts with {:?}, on {space}", old.slice(0..4)?.to_vec()?);
    Ok(())
}
