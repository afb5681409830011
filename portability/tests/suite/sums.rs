//! Long sums of floats stay accurate, however they are made.

use einkorn::algorithms::reduce_segments;
use einkorn::prelude::*;
use einkorn::{Offsets, Result};

use crate::support::scaled;

/// A running sum of these is off by 0.1% after 100,000 terms, and by 1% after a million.
const TERM: f32 = 100.1;

fn len(space: &ExecutionSpace) -> usize {
    // On a small device, each thread has many terms.
    77 + if einkorn_testing::is_hardware(space) { 3_000_000 } else { scaled(space, 0, 300_000, 100_000) }
}

#[track_caller]
fn assert_close(sum: f32, terms: usize) {
    let exact = f64::from(TERM) * terms as f64;
    assert!((f64::from(sum) - exact).abs() <= 2e-5 * exact, "{terms} terms give {sum}, not {exact}");
}

on_every_space!(
    fn reductions_and_scans(space: &ExecutionSpace) -> Result<()> {
        let n = len(space);
        assert_close(space.parallel_reduce("sum", 0..n, (), Sum, |_, ()| TERM)?, n);
        assert_close(space.parallel_reduce("rows", [0..n, 0..1], (), Sum, |_, ()| TERM)?, n);
        assert_close(
            space.parallel_reduce("pairs", 0..n, (), (Sum, Sum), |_, ()| ([TERM; 2], 1_u32))?.0[1],
            n,
        );
        for tile in [[n, 2], [n - 5, 1]] {
            assert_close(
                space.parallel_reduce("tiles", [0..n, 0..2].tiles(tile), (), Sum, |_, ()| TERM)?,
                2 * n,
            );
        }
        let mut sums = View::<f32, 1>::zeros(space, [n])?;
        let total = space.parallel_scan(
            "scan",
            0..n,
            &mut sums,
            Sum,
            0.0,
            |_, _| TERM,
            |_, prefix, sum| *sum = prefix.exclusive,
        )?;
        sums.to_vec()?
            .into_iter()
            .chain([total])
            .enumerate()
            .for_each(|(terms, sum)| assert_close(sum, terms));
        Ok(())
    }

    fn arrays(space: &ExecutionSpace) -> Result<()> {
        let (n, mut sums) = (len(space), View::<f32, 1>::zeros(space, [2])?);
        space
            .parallel_reduce_array("array", 0..n, (), Sum, &mut sums, |i, (), sums| sums.add(i % 2, TERM))?;
        sums.to_vec()?
            .into_iter()
            .zip([n.div_ceil(2), n / 2])
            .for_each(|(sum, terms)| assert_close(sum, terms));
        Ok(())
    }

    fn segments(space: &ExecutionSpace) -> Result<()> {
        // The long one alone, and among many that are short.
        for short in [0, 3000] {
            let bounds = Vec::from_iter((0..=short).chain([short + len(space)]));
            let values = View::uninit(space, [short + len(space)])?.fill(TERM)?;
            let offsets = Offsets::new(space, &View::from_slice(space, [bounds.len()], &bounds)?)?;
            let mut totals = View::zeros(space, [short + 1])?;
            reduce_segments(space, &mut totals, &values, &offsets, Sum)?;
            totals
                .to_vec()?
                .into_iter()
                .zip(bounds.windows(2))
                .for_each(|(sum, ends)| assert_close(sum, ends[1] - ends[0]));
        }
        Ok(())
    }

    fn teams_and_vectors(space: &ExecutionSpace) -> Result<()> {
        let (n, teams) = (len(space), Teams::new((0..1).block_size::<64>()).vector_length(1));
        let sums = space.team_reduce("teams", teams, (), Sum, move |team, _, (), ()| {
            [
                team.reduce(0..n, (), Sum, |_, ()| TERM),
                team.reduce([0..n / 3, 0..3], (), Sum, |_, ()| TERM),
                team.scan(0..n, (), Sum, 0.0, |_, ()| TERM, |_, _, ()| ()),
                team.vectors().reduce(0..n, (), Sum, |_, _, ()| TERM),
                team.vectors()
                    .reduce(0..1, (), Sum, |vector, _, ()| vector.reduce(0..n, (), Sum, |_, ()| TERM)),
                team.vectors().reduce(0..1, (), Sum, |vector, _, ()| {
                    vector.scan(0..n, (), Sum, 0.0, |_, ()| TERM, |_, _, ()| ())
                }),
            ]
        })?;
        sums.into_iter().zip([n, n / 3 * 3, n, n, n, n]).for_each(|(sum, terms)| assert_close(sum, terms));
        let league = scaled(space, n, n, 2000);
        assert_close(
            space.team_reduce(
                "league",
                Teams::new((0..league).block_size::<64>()),
                (),
                Sum,
                |_, _, (), ()| TERM,
            )?,
            league,
        );
        Ok(())
    }

    /// Whole numbers add up exactly, so a term that is lost or repeated at the end of a block shows.
    fn each_term_of_a_nested_sum_counts_once(space: &ExecutionSpace) -> Result<()> {
        let group = scaled(space, 4 << 18, 1 << 18, 1 << 13);
        for len in [255, 256, 257, 1023, 1024, 1025, 1029, 2048, 16_384, 16_385, group, group + 5] {
            let teams = Teams::new((0..1).block_size::<64>()).fixed_vector_length::<4>();
            let sums = space.team_reduce("count", teams, (), Sum, move |team, _, (), ()| {
                [
                    team.reduce(1..len + 1, (), Sum, |k, ()| k as f64),
                    team.reduce(
                        [0..1, 1..len + 1, 0..3],
                        (),
                        Sum,
                        |[_, k, j], ()| if j == 1 { k as f64 } else { 0.0 },
                    ),
                    team.vectors().reduce(0..1, (), Sum, |vector, _, ()| {
                        vector.reduce(1..len + 1, (), Sum, |k, ()| k as f64)
                    }),
                ]
            })?;
            assert_eq!(sums, [(len * (len + 1) / 2) as f64; 3], "{len} terms");
        }
        Ok(())
    }
);
