//! A scatter, with a histogram.
//!
//! With `scatter_add()`, any iteration may add to any element, and none may read one. That leaves einkorn free to
//! choose among atomic instructions, a copy for each CPU thread, and copies in a GPU's shared memory.

use einkorn::prelude::*;

const BINS: usize = 10;

/// The bin of a sample from 0 to 1. A kernel may call any ordinary function.
fn bin(x: f64) -> usize {
    (x * BINS as f64) as usize
}

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let n = 5000;
    let samples: Vec<f64> = (0..n).map(|i| (i as f64 / n as f64).powi(2)).collect();
    let x = View::from_slice(&space, [n], &samples)?;

    let mut counts = View::<u32, 1>::zeros(&space, [BINS])?;
    space.parallel_for("histogram", 0..n, (&x, counts.scatter_add()), |i, (x, counts)| {
        counts.add(bin(x[i]), 1);
    })?;

    let mut expected = [0; BINS];
    for x in samples {
        expected[bin(x)] += 1;
    }
    assert_eq!(counts.to_vec()?, expected);
    println!("the counts are {expected:?} on {space}");
    Ok(())
}
