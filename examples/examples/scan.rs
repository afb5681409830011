//! `parallel_scan`, with the offsets of the rows of a packed triangular matrix.
//!
//! A scan has two closures. The first returns the term of an index. The second gets the sum of the terms before that
//! index, as `exclusive`, and with its own term, as `inclusive`.

use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let n = 1000;
    // Row i has i + 1 entries.
    let lengths = View::from_slice(&space, [n], &(1..=n).collect::<Vec<_>>())?;
    let mut offsets = View::<usize, 1>::zeros(&space, [n])?;

    let total = space.parallel_scan(
        "offsets",
        0..n,
        (&lengths, &mut offsets),
        Sum,
        0,
        |i, (lengths, _)| lengths[i],
        |_, sum, (_, offset)| *offset = sum.exclusive,
    )?;

    let triangular = |i: usize| i * (i + 1) / 2;
    assert_eq!(offsets.to_vec()?, (0..n).map(triangular).collect::<Vec<_>>());
    assert_eq!(total, triangular(n));
    println!("{n} rows hold {total} entries, on {space}");
    Ok(())
}
