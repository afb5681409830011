//! Orderings, scopes and fences, by the classic tests of memory models.

use einkorn::order::{AcqRel, Acquire, Release, SeqCst};
use einkorn::prelude::*;
use einkorn::scope::{Device, Subgroup, System, Team};
use einkorn::{Element, Result, fence, prefetch_for_load, prefetch_for_store};

use crate::support::scaled;

/// Pairs each iteration with one of another warp, block or thread that runs at about the same time. Returns
/// the number of the pair, and whether this is its first member.
fn pair(i: usize, distance: usize) -> (usize, bool) {
    (i / (2 * distance) * distance + i % distance, (i / distance).is_multiple_of(2))
}

/// The iterations, and the distance for [`pair`].
fn sizes(space: &ExecutionSpace) -> (usize, usize) {
    scaled(space, (1 << 18, 256), (30_000, 15_000), (1024, 256))
}

/// A reader that sees a writer's flag must see the data that was written before it.
fn message_passing<T: Element + PartialEq>(space: &ExecutionSpace, down: T, up: T) -> Result<()> {
    let (n, distance) = sizes(space);
    let mut seen = [0; 2];
    for way in 0..4 {
        let mut data = View::<u64, 1>::zeros(space, [n / 2])?;
        let mut flags = View::from_slice(space, [n / 2], &vec![down; n / 2])?;
        let args = (data.atomic(), flags.atomic());
        let counts = space.parallel_reduce("message", 0..n, args, Sum, move |i, (data, flags)| {
            let (number, writes) = pair(i, distance);
            // Far apart, so that the data and the flag take different ways through the memory system.
            let (data, flag) = (data.at(number * 7919 % (n / 2)), flags.at(number));
            if writes {
                data.store(1);
                match way {
                    0 => flag.ordered(Release).store(up),
                    1 => _ = flag.ordered(AcqRel).system().swap(up),
                    2 => flag.ordered(SeqCst).store(up),
                    _ => {
                        fence(Release, Device);
                        flag.store(up);
                    }
                }
                return [0, 0];
            }
            // A reader may not wait for good: its writer may have to wait for its place.
            let is_up = (0..8).any(|_| match way {
                0 => flag.ordered(Acquire).load() == up,
                1 => flag.ordered(Acquire).compare_exchange(up, up).is_ok(),
                2 => flag.ordered(SeqCst).load() == up,
                _ => flag.load() == up && (fence(Acquire, System), true).1,
            });
            [is_up, is_up && data.load() == 0].map(u32::from)
        })?;
        seen = [seen[0] + counts[0], seen[1] + counts[1]];
    }
    assert!(seen[0] > 0 && seen[1] == 0, "{} of {} messages were stale", seen[1], seen[0]);
    Ok(())
}

on_every_space!(
    fn a_flag_publishes_what_came_before_it(space: &ExecutionSpace) -> Result<()> {
        message_passing(space, false, true)?;
        message_passing(space, 0_u32, 1)?;
        message_passing(space, 0_u128, !0)?;
        message_passing(space, [0_u64; 3], [1; 3])
    }

    fn the_last_to_arrive_sees_all_the_others(space: &ExecutionSpace) -> Result<()> {
        let (n, groups) = (sizes(space).0, sizes(space).0 / 8);
        let (mut parts, mut arrived) =
            (View::<usize, 1>::zeros(space, [n])?, View::<u32, 1>::zeros(space, [groups])?);
        let args = (parts.atomic(), arrived.atomic());
        let total = space.parallel_reduce("last", 0..n, args, Sum, move |i, (parts, arrived)| {
            parts.at(i).store(i);
            let is_last = arrived.at(i % groups).ordered(AcqRel).fetch_inc() == 7;
            if is_last { (0..8).map(|k| parts.at(k * groups + i % groups).load()).sum() } else { 0 }
        })?;
        assert_eq!(total, n * (n - 1) / 2);
        Ok(())
    }

    fn in_one_total_order_two_writers_cannot_miss_each_other(space: &ExecutionSpace) -> Result<()> {
        let (n, distance) = sizes(space);
        let (mut flags, mut misses) =
            (View::<u32, 2>::zeros(space, [2, n / 2])?, View::<u32, 1>::zeros(space, [n / 2])?);
        space.parallel_for(
            "dekker",
            0..n,
            (flags.atomic(), misses.scatter_add()),
            move |i, (flags, misses)| {
                let (number, is_first) = pair(i, distance);
                let [own, other] = [is_first, !is_first].map(|side| flags.at([side.into(), number]));
                let seen = if number / 32 % 2 == 0 {
                    own.ordered(SeqCst).store(1);
                    other.ordered(SeqCst).load()
                } else {
                    own.store(1);
                    fence(SeqCst, Device);
                    other.load()
                };
                misses.add(number, 1 - seen);
            },
        )?;
        assert!(misses.to_vec()?.into_iter().all(|misses| misses <= 1));
        Ok(())
    }

    fn scopes_and_prefetches_change_no_result(space: &ExecutionSpace) -> Result<()> {
        let (steps, mut cells) =
            (View::from_slice(space, [1], &[1.0])?, View::<f64, 1>::zeros(space, [100])?);
        let mut copies = View::<f64, 1>::zeros(space, [100])?;
        space.parallel_for(
            "scopes",
            0..100,
            (&steps, cells.atomic(), &mut copies),
            |i, (steps, cells, copy)| {
                let cell = cells.at(i);
                prefetch_for_load(&steps[0]);
                prefetch_for_store(copy);
                cell.prefetch();
                // SAFETY: no other iteration has this cell.
                unsafe {
                    cell.scoped(Subgroup).add(steps[0]);
                    cell.scoped(Team).ordered(AcqRel).mul(3.0);
                }
                cell.system().ordered(Release).sub(1.0);
                *copy = cell.volatile_load();
            },
        )?;
        assert_eq!([cells.to_vec()?, copies.to_vec()?], [[2.0; 100]; 2]);
        Ok(())
    }
);
