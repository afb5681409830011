//! Steps, signs, orders, tiles, schedules and block sizes.

use einkorn::ErrorKind::ShapeMismatch;
use einkorn::prelude::*;
use einkorn::{Extents, LayoutLeft, LayoutRight, LayoutStride, Mapping, Native, Result};

use crate::support::{assert_same, fails, indices, scaled, tag, with_large_blocks};

/// Checks that `policy` visits exactly the indices within `extents` that `expected` accepts, once each.
fn covers(
    space: &ExecutionSpace,
    policy: impl Policy<Index = [usize; 3]>,
    extents: [usize; 3],
    expected: impl Fn([usize; 3]) -> bool,
) -> Result<()> {
    let mut visits = View::<u64, 3>::zeros(space, extents)?;
    space.parallel_for("visit", policy.clone(), &mut visits, |at, visits| *visits += tag(at))?;
    let expected: Vec<_> =
        indices(extents).into_iter().map(|at| if expected(at) { tag(at) } else { 0 }).collect();
    assert_same(&visits.to_vec()?, &expected, extents);
    let total = space.parallel_reduce("total", policy, (), Sum, |at, ()| tag(at))?;
    assert_eq!(total, expected.iter().fold(0, |sum: u64, &tag| sum.wrapping_add(tag)));
    Ok(())
}

/// For each index of a 2×3 view, in row-major order, how many iterations one thread ran before it.
fn turns<L: Mapping<Int = usize>>(
    policy: impl Policy<Index = [usize; 2]>,
    shape: Extents<2>,
) -> Result<Vec<u32>> {
    let serial = &ExecutionSpace::open("serial")?;
    let (mut turns, mut clock) =
        (View::<u32, 2, L>::zeros(serial, shape)?, View::<u32, 0>::zeros(serial, [])?);
    serial.parallel_for("turns", policy.host_only(), (clock.atomic(), &mut turns), |_, (clock, turn)| {
        *turn = clock.at([]).fetch_inc()
    })?;
    turns.to_vec()
}

#[test]
fn iterations_follow_the_written_view_unless_the_policy_says() -> Result<()> {
    let (all, plain, rows, columns) = ([0..2, 0..3], [2, 3].into(), [0, 1, 2, 3, 4, 5], [0, 2, 4, 1, 3, 5]);
    assert_eq!(turns::<LayoutRight>(all.clone(), plain)?, rows);
    assert_eq!(turns::<Native>(all.clone(), plain)?, rows);
    assert_eq!(turns::<LayoutLeft>(all.clone(), plain)?, columns);
    assert_eq!(turns::<LayoutStride>(all.clone(), Extents::strided([2, 3], [2, 5]))?, columns);
    assert_eq!(turns::<LayoutLeft>(all.clone().order(LayoutRight), plain)?, rows);
    assert_eq!(turns::<LayoutRight>(all.clone().order(LayoutLeft), plain)?, columns);
    assert_eq!(turns::<LayoutRight>(all.tiles([2, 2]), plain)?, [0, 1, 4, 2, 3, 5]);
    Ok(())
}

#[test]
fn a_free_thread_takes_the_work_of_a_busy_one() -> Result<()> {
    // Iteration 0 waits for all others, which under equal shares would include those behind it.
    let space = ExecutionSpace::open("threads:2")?;
    let mut done = View::<usize, 0>::zeros(&space, [])?;
    space.parallel_for("wait", (0..8).dynamic().grain(1).host_only(), done.atomic(), |i, done| {
        let start = std::time::Instant::now();
        while i == 0 && done.at([]).load() < 7 {
            assert!(start.elapsed().as_secs() < 60, "no other thread took the rest");
            std::thread::yield_now();
        }
        done.at([]).inc();
    })?;
    assert_eq!(done.value()?, 8);
    Ok(())
}

#[test]
fn a_range_within_its_grain_stays_on_the_calling_thread() -> Result<()> {
    let (space, caller) = (ExecutionSpace::open("threads:3")?, std::thread::current().id());
    let policy = (0..100_000).grain(50_001).host_only();
    assert_eq!(
        space.parallel_reduce("others", policy, (), Sum, move |_, ()| u32::from(
            std::thread::current().id() != caller
        ))?,
        0
    );
    Ok(())
}

on_every_space!(
    fn random_steps_and_tiles_visit_each_index_once(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(2);
        for round in 0..8 {
            let extents =
                [random.usize(1..6), random.usize(1..12), random.usize(1..scaled(space, 700, 90, 50))];
            let (starts, steps) =
                (extents.map(|extent| random.usize(..=extent / 2)), [(); 3].map(|()| random.usize(1..4)));
            let (tile, grain) = ([(); 3].map(|()| random.usize(..9)), random.usize(..20));
            let plain: [_; 3] = std::array::from_fn(|axis| starts[axis]..extents[axis] - round % 2);
            let stepped: [_; 3] = std::array::from_fn(|axis| plain[axis].clone().step_by(steps[axis]));
            let inside = |at: [usize; 3]| (0..3).all(|axis| plain[axis].contains(&at[axis]));
            let on_step = |at: [usize; 3]| {
                inside(at) && (0..3).all(|axis| (at[axis] - starts[axis]).is_multiple_of(steps[axis]))
            };
            covers(space, stepped.clone().grain(grain), extents, on_step)?;
            covers(space, stepped.clone().order(LayoutLeft).tiles(tile).dynamic(), extents, on_step)?;
            covers(space, plain.clone().tiles(tile).block_size::<64>(), extents, inside)?;
            let large = plain.clone().order(Native).dynamic().grain(grain).launch_bounds::<1024, 1>();
            with_large_blocks(space, covers(space, large, extents, inside))?;
        }
        Ok(())
    }

    fn a_wide_range_is_covered_up_to_its_edges(space: &ExecutionSpace) -> Result<()> {
        for rows in [33, scaled(space, 20_002, 130, 130)] {
            covers(space, [0..1, 1..rows, 3..330], [1, rows + 1, 333], |[_, j, k]| {
                (1..rows).contains(&j) && (3..330).contains(&k)
            })?;
        }
        Ok(())
    }

    fn a_step_is_checked_at_its_last_index(space: &ExecutionSpace) -> Result<()> {
        let mut line = View::<usize, 1>::zeros(space, [5])?;
        let mut mark =
            |end, step| space.parallel_for("mark", (1..end).step_by(step), &mut line, |i, x| *x += i);
        mark(7, 3)?;
        mark(usize::MAX, usize::MAX)?;
        fails(mark(8, 3), ShapeMismatch, &["[8]", "[5]"]);
        assert_eq!(line.to_vec()?, [0, 2, 0, 0, 4]);
        Ok(())
    }

    fn signed_ranges_reach_both_ends_of_their_type(space: &ExecutionSpace) -> Result<()> {
        for range in
            [-300..400, isize::MIN..isize::MIN + 9, isize::MAX - 9..isize::MAX, isize::MIN..isize::MAX]
        {
            let step = (range.len() / 100).max(1);
            let found =
                space.parallel_reduce("stepped", Signed(range.clone().step_by(step)), (), Sum, |i, ()| {
                    i as i128
                })?;
            assert_eq!(found, range.step_by(step).map(|i| i as i128).sum());
        }
        let found = space.parallel_reduce(
            "plain",
            Signed([-3..2, -400..5]).tiles([2, 64]),
            (),
            (Min, Sum),
            |[i, j], ()| (j, i * j),
        )?;
        assert_eq!(found, (-400, (-3..2).sum::<isize>() * (-400..5).sum::<isize>()));
        Ok(())
    }

    fn a_schedule_leaves_the_bits_of_a_sum_alone(space: &ExecutionSpace) -> Result<()> {
        let (n, term) = (scaled(space, 1_000_000, 100_000, 3000), |i: usize, (): ()| 1.0 / (i + 1) as f64);
        let plain = space.parallel_reduce("plain", 0..n, (), Sum, term)?;
        assert_eq!(
            space.parallel_reduce("dynamic", (0..n).dynamic().grain(700), (), Sum, term)?.to_bits(),
            plain.to_bits()
        );
        Ok(())
    }

    fn a_dynamic_reduction_takes_tiles_that_it_must_cut(space: &ExecutionSpace) -> Result<()> {
        for grain in [1, 2, usize::MAX] {
            let range = [0..4096, 0..2].tiles([2048, 1]).dynamic().grain(grain);
            assert_eq!(space.parallel_reduce("tiles", range, (), Sum, |[i, j], ()| 2 * i + j)?, 8191 * 4096);
        }
        Ok(())
    }

    fn other_block_sizes_reduce_large_values_and_scatter(space: &ExecutionSpace) -> Result<()> {
        let mut bins = View::<u32, 1>::zeros(space, [3])?;
        let total = space.parallel_reduce(
            "wide",
            (0..3000).block_size::<1024>(),
            bins.scatter_add(),
            Sum,
            |i, bins| {
                bins.add(i % 3, 1);
                [i as u64; 5]
            },
        );
        assert_eq!((with_large_blocks(space, total)?, bins.to_vec()?), ([4_498_500; 5], vec![1000; 3]));
        Ok(())
    }
);
