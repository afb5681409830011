//! Recording launches, and replaying them.

use einkorn::ErrorKind::{Panic, Poisoned, Recording};
use einkorn::containers::HashMap;
use einkorn::prelude::*;
use einkorn::{Result, ViewRef, algorithms};

use crate::support::{Triple, fails, in_child, is_child};

einkorn::arguments! {
    struct State {
        x: View<f64, 1>,
        previous: View<f64, 1>,
        total: View<f64, 0>,
    }
}

impl State {
    fn new(space: &ExecutionSpace) -> Result<Self> {
        let x = View::from_slice(space, [700], &(0..700).map(f64::from).collect::<Vec<_>>())?;
        Ok(Self { x, previous: View::zeros(space, [700])?, total: View::zeros(space, [])? })
    }

    /// One of each thing that can be recorded.
    fn step(&mut self, space: &ExecutionSpace) -> Result<()> {
        let Self { x, previous, total } = self;
        deep_copy(previous, x)?;
        previous.slice_mut(..5)?.fill(0.0)?;
        previous.copy_within((10..20).rev(), 30..40)?;
        space
            .parallel_reduce_into("total", 0..700, &previous, Sum, &mut *total, |i, previous| previous[i])?;
        space.parallel_for("next", 0..700, (x, &previous, &total), |i, (x, previous, total)| {
            *x += previous[699 - i] / *total
        })
    }
}

/// Counts up, and panics at `limit`.
fn count(space: &ExecutionSpace, label: &str, counter: &mut View<u32, 1>, limit: u32) -> Result<()> {
    space.parallel_for(label, 0..1, counter, move |_, counter| {
        *counter += 1;
        assert!(*counter != limit);
    })
}

on_every_space!(
    fn replays_give_what_launches_give(space: &ExecutionSpace) -> Result<()> {
        let (mut replayed, mut launched, other) = (State::new(space)?, State::new(space)?, space.instance()?);
        let mut graph = space.record(|| replayed.step(space))?;
        assert_eq!(replayed.total.value()?, 0.0, "recording runs nothing");
        for _ in 0..4 {
            graph.replay(&mut replayed)?;
            replayed.step(&other)?;
            launched.step(space)?;
            launched.step(space)?;
        }
        graph.replay((&mut replayed.total, [&mut replayed.previous, &mut replayed.x]))?;
        drop(graph);
        launched.step(space)?;
        assert!(launched.total.value()? > 0.0);
        assert_eq!(replayed.x.to_vec()?, launched.x.to_vec()?);
        space.record(|| Ok(()))?.replay(())
    }

    fn a_replay_works_on_the_views_that_are_passed(space: &ExecutionSpace) -> Result<()> {
        let [mut a, mut b, mut fresh] = [(); 3].map(|()| State::new(space).unwrap());
        b.x.fill(3.0)?;
        let [mut expected_a, mut expected_b] = [(); 2].map(|()| State::new(space).unwrap());
        expected_b.x.fill(3.0)?;
        let mut graph = space.record(|| a.step(space))?;
        // More sets of views than a graph keeps ready.
        for round in 0..24 {
            graph.replay(&mut a)?;
            expected_a.step(space)?;
            match round % 3 {
                0 => {
                    std::mem::swap(&mut a.x, &mut a.previous);
                    std::mem::swap(&mut expected_a.x, &mut expected_a.previous);
                }
                1 => graph.replay(&mut b).and(expected_b.step(space))?,
                _ => {
                    deep_copy(&mut fresh.x, &a.x)?;
                    a = std::mem::replace(&mut fresh, State::new(space)?);
                }
            }
        }
        assert_eq!((a.x.to_vec()?, b.x.to_vec()?), (expected_a.x.to_vec()?, expected_b.x.to_vec()?));
        Ok(())
    }

    fn views_may_be_swapped_before_or_after_each_replay(space: &ExecutionSpace) -> Result<()> {
        for swaps_first in [false, true] {
            let (mut old, mut new) = (View::<u32, 1>::zeros(space, [4])?, View::<u32, 1>::zeros(space, [4])?);
            let mut graph = space.record(|| {
                space.parallel_for("step", 0..4, (&old, &mut new), |i, (old, new)| *new = old[i] + 1)
            })?;
            if swaps_first {
                std::mem::swap(&mut old, &mut new);
            }
            for _ in 0..3 {
                graph.replay((&mut old, &mut new))?;
                std::mem::swap(&mut old, &mut new);
            }
            assert_eq!((old.to_vec()?, new.to_vec()?), (vec![3; 4], vec![2; 4]));
            let mut longer = View::<u32, 1>::zeros(space, [5])?;
            fails(graph.replay((&old, &mut longer)), Recording, &["same type and shape"]);
        }
        Ok(())
    }

    fn views_may_be_moved_and_swapped_before_the_first_replay(space: &ExecutionSpace) -> Result<()> {
        let step = |[old, new]: &mut [View<u32, 1>; 2]| {
            space.parallel_for("step", 0..1, (&*old, new), |i, (old, new)| *new = old[i] + 1)
        };
        let mut views = [View::zeros(space, [1])?, View::zeros(space, [1])?];
        let (mut graph, mut moved) = (space.record(|| step(&mut views))?, Box::new(views));
        step(&mut moved)?;
        for _ in 0..3 {
            moved.swap(0, 1);
            graph.replay(moved.each_mut())?;
        }
        assert_eq!(moved[1].to_vec()?, [4]);
        Ok(())
    }

    fn a_view_that_the_launches_would_misread_cannot_stand_in(space: &ExecutionSpace) -> Result<()> {
        let new = |origin| View::<u32, 1>::zeros(space, [3]).map(|view| view.with_origin([origin]));
        let (x, y, mut z, shifted) = (new(0)?, new(0)?, new(0)?, new(-1)?);
        let mut graph = space.record(|| {
            space.parallel_for("square", Signed(0..3), (&x, &x, &mut z), |i, (a, b, z)| *z = a[i] * b[i])
        })?;
        graph.replay((&x, &x, &mut z))?;
        fails(graph.replay((&x, &y, &mut z)), Recording, &["two views", "\"square\""]);
        graph.replay((&y, &y, &mut z))?;
        fails(graph.replay((&shifted, &mut z)), Recording, &["same type and shape"]);
        fails(graph.replay((&y.slice((0..3).rev())?, &mut z)), Recording, &["same type and shape"]);
        Ok(())
    }

    fn maps_stand_in_for_each_other_as_wholes(space: &ExecutionSpace) -> Result<()> {
        let pair = || [4, 100].map(|capacity| HashMap::<u32, u32>::with_capacity(space, capacity).unwrap());
        let ([mut small, mut big], [mut other_small, mut other_big]) = (pair(), pair());
        let mut graph = space.record(|| {
            space.parallel_for("insert", 0..50, (small.atomic(), big.atomic()), |i, (small, big)| {
                _ = (small.insert(i as u32, 1), big.insert(i as u32, 1));
            })
        })?;
        graph.replay((other_big.atomic(), other_small.atomic()))?;
        assert_eq!([other_small.len()?, other_big.len()?, small.len()?, big.len()?], [4, 50, 0, 0]);
        Ok(())
    }

    fn sorts_and_selections_are_replayed_on_new_contents_and_other_views(
        space: &ExecutionSpace,
    ) -> Result<()> {
        let (n, mut random) = (3000, fastrand::Rng::with_seed(5));
        let new = || {
            Ok((
                View::<u16, 1>::zeros(space, [n])?,
                View::<[u64; 3], 1>::zeros(space, [n])?,
                View::<u16, 1>::zeros(space, [n])?,
            ))
        };
        let ((mut keys, mut values, mut even), mut len) = (new()?, View::zeros(space, [])?);
        let mut graph = space.record(|| {
            algorithms::sort_by_key(space, &mut keys, &mut values)?;
            algorithms::copy_if_into(space, &mut even, &mut len, &keys, |key| key % 2 == 0)?;
            algorithms::sort_by(space, &mut *keys.slice_mut((0..n).step_by(2))?, |a, b| b.cmp(a))
        })?;
        for round in 0..3 {
            if round == 2 {
                (keys, values, even) = new()?;
            }
            let mut pairs = Vec::from_iter((0..n as u64).map(|k| (random.u16(..900), [k; 3])));
            keys.copy_from_slice(&Vec::from_iter(pairs.iter().map(|pair| pair.0)))?;
            values.copy_from_slice(&Vec::from_iter(pairs.iter().map(|pair| pair.1)))?;
            graph.replay((&mut keys, &mut values, &mut even, &mut len))?;
            pairs.sort_by_key(|pair| pair.0);
            assert_eq!(values.to_vec()?, Vec::from_iter(pairs.iter().map(|pair| pair.1)));
            assert_eq!(
                even.slice(..len.value()?)?.to_vec()?,
                Vec::from_iter(pairs.iter().map(|pair| pair.0).filter(|key| key % 2 == 0))
            );
            assert_eq!(
                keys.to_vec()?,
                Vec::from_iter((0..n).map(|k| pairs[if k % 2 == 0 { n - 2 - k } else { k }].0))
            );
        }
        let full = algorithms::copy_if_into(space, &mut *even.slice_mut(..9)?, &mut len, &keys, |_| true);
        fails(full.and_then(|()| space.fence()), Panic, &["more elements than its target holds"]);
        Ok(())
    }

    /// A GPU runs the independent launches side by side.
    fn random_launches_keep_their_dependencies(space: &ExecutionSpace) -> Result<()> {
        let (n, mut random) = (crate::support::scaled(space, 100_000, 100, 10), fastrand::Rng::with_seed(2));
        let (mut views, mut expected) =
            ([(); 6].map(|()| View::<u64, 1>::zeros(space, [2 * n]).unwrap()), [[0_u64; 2]; 6]);
        let steps = Vec::from_iter(
            (0..60).map(|_| (random.usize(..6), random.usize(1..6), random.usize(..2), random.u8(..4))),
        );
        let mut graph = space.record(|| {
            steps.iter().try_for_each(|&(to, by, half, kind)| {
                let [to, from] = views.get_disjoint_mut([to, (to + by) % 6]).unwrap();
                let (mut to, from) = (to.slice_mut(half * n..(half + 1) * n)?, from.slice(..n)?);
                match kind {
                    0 => deep_copy(&mut to, &from),
                    1 => space.team_for(
                        "teams",
                        Teams::new(0..1),
                        (to.chunks_mut(n), from),
                        move |team, _, (mut to, from), ()| {
                            team.for_each(0..n, &mut to, |i, to| *to ^= from[n - 1 - i]);
                        },
                    ),
                    _ => space.parallel_for("mix", 0..n, (to, from), move |i, (to, from)| {
                        *to = to.wrapping_mul(3).wrapping_add(from[n - 1 - i]) ^ 1
                    }),
                }
            })
        })?;
        for _ in 0..3 {
            graph.replay(&mut views)?;
            for &(to, by, half, kind) in &steps {
                let (from, to) = (expected[(to + by) % 6][0], &mut expected[to][half]);
                *to = [from, *to ^ from, to.wrapping_mul(3).wrapping_add(from) ^ 1][usize::from(kind.min(2))];
            }
        }
        for (view, halves) in views.iter().zip(expected) {
            assert!(
                view.to_vec()?
                    .chunks(n)
                    .zip(halves)
                    .all(|(found, expected)| found.iter().all(|&each| each == expected))
            );
        }
        Ok(())
    }

    fn a_panic_beside_running_teams_is_reported_with_its_label(space: &ExecutionSpace) -> Result<()> {
        let n = crate::support::scaled(space, 100_000, 10, 4);
        let (mut x, mut rows) = (View::<u32, 1>::zeros(space, [1])?, View::<u32, 2>::zeros(space, [n, 300])?);
        let mut graph = space.record(|| {
            let teams = Teams::new(0..n).scratch(einkorn::Scratch::<u32, 1>::new([300]));
            space.team_for("bystander", teams, rows.lanes_mut(1), |team, _, mut row, mut scratch| {
                team.scan(0..300, &mut scratch, Sum, 0, |_, _| 1, |_, count, own| *own = count.exclusive);
                team.for_each(0..300, &mut row, |i, own| *own = scratch[scratch[i]]);
            })?;
            space.parallel_for("culprit", 0..1, &mut x, |_, x| assert!(*x > 0))
        })?;
        fails(graph.replay((&mut x, &mut rows)).and_then(|()| space.fence()), Panic, &["\"culprit\""]);
        fails(rows.to_vec(), Poisoned, &[]);
        x.fill(1).and(rows.fill(0))?;
        graph.replay((&mut x, &mut rows))?;
        assert!(rows.to_vec()?.into_iter().eq((0..n).flat_map(|_| 0..300)));
        Ok(())
    }

    fn a_replay_needs_the_borrows_of_its_views(space: &ExecutionSpace) -> Result<()> {
        let mut counter = View::<u32, 1>::zeros(space, [2])?.labelled("counter");
        let mut graph = space.record(|| count(space, "tick", &mut counter, 0))?;
        let words = &["\"counter\"", "\"tick\"", "`&mut view`"];
        fails(graph.replay(()), Recording, words);
        fails(graph.replay(&counter), Recording, words);
        fails(graph.replay(counter.slice_mut(..1)?), Recording, words);
        graph.replay(&mut counter)?;
        counter.resize([3])?;
        fails(graph.replay(&mut counter), Recording, &["record again"]);
        assert_eq!(counter.to_vec()?, [1, 0, 0]);
        Ok(())
    }

    fn what_would_run_too_early_is_refused(space: &ExecutionSpace) -> Result<()> {
        let (mut counter, elsewhere) = (View::<u32, 1>::zeros(space, [1])?, ExecutionSpace::open("serial")?);
        let mut on_host = View::<u32, 1>::zeros(&elsewhere, [1])?;
        let refused = |outcome| _ = fails(outcome, Recording, &["cannot be recorded"]);
        refused(space.record(|| space.fence()));
        refused(space.record(|| counter.to_vec().map(drop)));
        refused(space.record(|| counter.copy_from_slice(&[1])));
        refused(space.record(|| deep_copy(&mut counter, &ViewRef::from(&[1][..]))));
        refused(space.record(|| View::<u32, 1>::zeros(space, [1]).map(drop)));
        refused(space.record(|| space.parallel_reduce("sum", 0..1, (), Sum, |i, ()| i).map(drop)));
        refused(
            space.record(|| space.parallel_for("push", 0..1, counter.append(&mut 0), |_, list| list.push(1))),
        );
        refused(space.record(|| count(&elsewhere, "away", &mut on_host, 0)));
        let memory = View::<char, 1>::uninit(space, [4])?;
        refused(space.record(|| memory.fill('x').map(drop)));
        refused(space.record(|| counter.copy_within(.., ..)));
        refused(space.record(|| space.record(|| Ok(())).map(drop)));
        count(space, "after", &mut counter, 0)?;
        assert_eq!((counter.to_vec()?, on_host.to_vec()?), (vec![1], vec![0]));
        Ok(())
    }

    fn a_panic_names_its_kernel_and_spares_the_work_before_its_replay(space: &ExecutionSpace) -> Result<()> {
        let [mut a, mut b, mut before, mut behind] =
            [(); 4].map(|()| View::<u32, 1>::zeros(space, [1]).unwrap());
        let mut graph = space
            .record(|| count(space, "first", &mut a, 0).and_then(|()| count(space, "second", &mut b, 3)))?;
        for _ in 0..2 {
            let mut all = || {
                graph.replay((&mut a, &mut b))?;
                graph.replay((&mut a, &mut b))?;
                count(space, "before", &mut before, 0)?;
                graph.replay((&mut a, &mut b))?;
                count(space, "behind", &mut behind, 0)?;
                graph.replay((&mut a, &mut b))?;
                space.fence()
            };
            fails(all(), Panic, &["\"second\"", "graphs.rs"]);
            assert_eq!((before.to_vec()?, behind.to_vec().is_err()), (vec![1], space.is_gpu()));
            fails(graph.replay((&mut a, &mut b)), Poisoned, &["second"]);
            [&mut a, &mut b, &mut before, &mut behind].into_iter().try_for_each(|view| view.fill(0))?;
        }
        Ok(())
    }

    fn the_first_launch_of_a_process_may_take_locks_in_a_graph(space: &ExecutionSpace) -> Result<()> {
        if !is_child() {
            in_child(&[]);
            return Ok(());
        }
        let mut cell = View::<Triple, 0>::zeros(space, [])?;
        let mut graph = space.record(|| {
            space.parallel_for("add", 0..64, cell.atomic(), |_, cell| cell.at([]).add(Triple(1, 2, 3)))
        })?;
        graph.replay(&mut cell)?;
        assert_eq!(cell.value()?, Triple(64, 128, 192));
        Ok(())
    }
);
