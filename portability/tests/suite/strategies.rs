//! Which strategy a scatter takes, and how each copes with large views, divergence and panics.

use bytemuck::Zeroable;
use einkorn::Strategy::{self, *};
use einkorn::prelude::*;
use einkorn::{Element, ErrorKind, Result, Shape};

use crate::support::{STRATEGIES, Triple, assert_same, fails, is_hardware, scaled};

/// The strategy of `iterations` over a view of `len` elements.
fn taken<T: Element + Zeroable, S: Shape>(
    space: &ExecutionSpace,
    asked: Strategy,
    len: usize,
    iterations: usize,
) -> Result<Strategy>
where
    Sum: Reducer<T, S>,
{
    let (mut view, mut found) =
        (View::<T, 1>::zeros(space, [len])?, View::from_slice(space, [], &[Automatic])?);
    let args = (view.scatter_add().using(asked), found.atomic());
    space.parallel_for("ask", 0..iterations, args, |i, (view, found)| {
        if i == 0 {
            found.at([]).store(view.strategy());
        }
    })?;
    Ok(found.to_vec()?[0])
}

on_every_space!(
    fn the_choice_follows_the_sizes_and_the_request(space: &ExecutionSpace) -> Result<()> {
        let found = [
            taken::<f64, _>(space, Automatic, 8, 1000)?,
            taken::<f64, _>(space, Automatic, 5000, 9)?,
            taken::<[f64; 3], _>(space, Automatic, 8, 1000)?,
            taken::<Triple, _>(space, Automatic, 8, 1000)?,
            taken::<f64, _>(space, Atomic, 8, 1000)?,
            taken::<f64, _>(space, ThreadCopies, 5000, 9)?,
            taken::<f64, _>(space, BlockCopies, 6000, 9)?,
            taken::<f64, _>(space, BlockCopies, 6100, 9)?,
            taken::<f64, _>(space, WarpCombine, 8, 1000)?,
            taken::<f64, _>(space, Direct, 8, 1000)?,
            taken::<f64, _>(space, Automatic, 600_000, 6200)?,
            taken::<f64, _>(space, BlockCache, 5000, 9)?,
            taken::<Triple, _>(space, BlockCache, 5000, 9)?,
        ];
        let (a, t, b, w) = (Atomic, ThreadCopies, BlockCopies, WarpCombine);
        // The emulator has so few blocks that each gets enough iterations for a cache.
        let large = if is_hardware(space) { a } else { BlockCache };
        let roomy = if space.team_limits().scratch_bytes >= 48_000 { b } else { a };
        let expected = match space.name() {
            "serial" => [Direct; 13],
            _ if space.is_gpu() => [b, a, b, w, a, a, roomy, a, w, b, large, BlockCache, w],
            _ => [t, a, t, t, a, t, a, a, t, t, ThreadCache, a, a],
        };
        assert_eq!(found, expected);
        Ok(())
    }

    fn views_of_any_length_get_every_contribution(space: &ExecutionSpace) -> Result<()> {
        let n = scaled(space, 1 << 18, 30_000, 1500);
        for len in [1, 2, 33, 257, 1999, 12_000, 40_001] {
            // Crowded at the start, and a different number of contributions from each iteration.
            let places = move |i: usize| (0..i % 3).map(move |k| ((i * 7919 + k) % len) >> (i % 11));
            let mut expected = vec![0; len];
            (0..n).flat_map(places).for_each(|place| expected[place] += 1);
            for strategy in [Automatic, ThreadCopies, ThreadCache, BlockCopies, BlockCache, WarpCombine] {
                let mut counts = View::<u32, 1>::zeros(space, [len])?;
                space.parallel_for(
                    "count",
                    0..n,
                    counts.scatter_add().using(strategy),
                    move |i, counts| {
                        places(i).for_each(|place| counts.add(place, 1));
                    },
                )?;
                assert_same(&counts.to_vec()?, &expected, (len, strategy));
            }
        }
        Ok(())
    }

    fn a_panic_ends_every_strategy_and_leaves_nothing_behind(space: &ExecutionSpace) -> Result<()> {
        for strategy in STRATEGIES {
            for (in_join, words) in [(true, "a forbidden triple"), (false, "index 9 is out of bounds")] {
                let (mut cells, mut sums) =
                    (View::<Triple, 1>::zeros(space, [2])?, View::<u64, 1>::zeros(space, [2])?);
                for spoiler in [40, usize::MAX] {
                    cells.fill(Triple(0, 0, 0))?;
                    sums.fill(0)?;
                    let args = (cells.scatter_add().using(strategy), sums.scatter_add().using(strategy));
                    let launch = space.parallel_for("spoil", 0..70, args, move |i, (cells, sums)| {
                        sums.add(if i == spoiler && !in_join { 9 } else { i % 2 }, 1);
                        cells.add(i % 2, if i == spoiler { Triple::FORBIDDEN } else { Triple(1, 2, 3) });
                    });
                    match launch.and_then(|()| space.fence()) {
                        outcome if spoiler == 40 => _ = fails(outcome, ErrorKind::Panic, &[words]),
                        outcome => outcome?,
                    }
                }
                assert_eq!((cells.to_vec()?, sums.to_vec()?), (vec![Triple(35, 70, 105); 2], vec![35; 2]));
            }
        }
        Ok(())
    }

    fn an_empty_view_or_range_is_no_obstacle(space: &ExecutionSpace) -> Result<()> {
        for strategy in STRATEGIES {
            let (mut none, mut some) =
                (View::<f64, 1>::zeros(space, [0])?, View::from_slice(space, [1], &[4.0])?);
            for n in [0, 9] {
                let args = (none.scatter_add().using(strategy), some.scatter_add().using(strategy));
                space.parallel_for("add", 0..n, args, |_, (_, some)| some.add(0, 1.0))?;
            }
            assert_eq!(some.to_vec()?, [13.0]);
        }
        Ok(())
    }
);

#[test]
fn a_few_threads_may_have_large_copies() -> Result<()> {
    let space = ExecutionSpace::open("threads:3")?;
    // Three copies of 8 MB have less than 64 MiB together, and three of 24 MB have more.
    for (len, expected) in [(1_000_000, ThreadCopies), (3_000_000, ThreadCache)] {
        assert_eq!(taken::<f64, _>(&space, Automatic, len, len / 10)?, expected);
    }
    Ok(())
}
