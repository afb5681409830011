//! Work that is not waited for: several queues, several host threads, and results that stay on the device.

use einkorn::ErrorKind::{Panic, Poisoned};
use einkorn::prelude::*;
use einkorn::{Result, deep_copy_on};

use crate::support::{assert_same, fails, in_child, is_child, is_hardware, scaled};

fn step(x: u64, y: u64) -> u64 {
    x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(y ^ 4)
}

/// Mixes `from` into `to`, `rounds` times over so that a GPU is busy for a while. It panics at `u64::MAX`.
fn mix(space: &ExecutionSpace, to: &mut Span<u64, 1>, from: &Span<u64, 1>, rounds: usize) -> Result<()> {
    space.parallel_for("mix", (0..to.len()).block_size::<64>(), (to, from), move |i, (to, from)| {
        assert!(from[i] != u64::MAX);
        *to = (0..rounds).fold(*to, |x, _| step(x, from[i]));
    })
}

fn mixed(to: u64, from: u64, rounds: usize) -> u64 {
    (0..rounds).fold(to, |x, _| step(x, from))
}

fn resident_bytes() -> usize {
    let counts = std::fs::read_to_string("/proc/self/statm").unwrap();
    counts.split(' ').nth(1).unwrap().parse::<usize>().unwrap() * 4096
}

on_every_space!(
    fn random_work_on_three_instances_is_that_of_one(space: &ExecutionSpace) -> Result<()> {
        let (spaces, mut random) =
            ([space.clone(), space.instance()?, space.instance()?], fastrand::Rng::with_seed(9));
        let mut views = (0..4)
            .map(|k| View::from_slice(&spaces[k % 3], [40], &[k as u64; 40]))
            .collect::<Result<Vec<_>>>()?;
        let (mut pinned, mut expected) =
            (View::<u64, 1>::pinned(space, [40])?, [0, 1, 2, 3].map(|k| vec![k; 40]));
        for round in 0..scaled(space, 1500, 300, 400) {
            let (on, a, len) = (&spaces[random.usize(..3)], random.usize(..4), random.usize(1..=40));
            let (b, [to, from]) = ((a + random.usize(1..4)) % 4, [(); 2].map(|()| random.usize(..=40 - len)));
            let (to, from, rounds) =
                (to..to + len, from..from + len, 1 << random.usize(..scaled(space, 14, 2, 2)));
            let ([target, source], known) =
                (views.get_disjoint_mut([a, b]).unwrap(), expected[b][from.clone()].to_vec());
            let (mut part, other, own) =
                (target.slice_mut(to.clone())?, source.slice(from)?, &mut expected[a][to]);
            match random.u8(..20) {
                0..10 => {
                    mix(on, &mut part, &other, rounds)?;
                    own.iter_mut().zip(known).for_each(|(to, from)| *to = mixed(*to, from, rounds));
                }
                10..13 => {
                    deep_copy_on(on, &mut part, &other)?;
                    own.copy_from_slice(&known);
                }
                13..15 => {
                    deep_copy_on(on, &mut pinned.slice_mut(..len)?, &other)?;
                    deep_copy(&mut part, &pinned.slice(..len)?)?;
                    own.copy_from_slice(&known);
                }
                15 | 16 => {
                    part.fill(round as u64 % 2 * 9)?;
                    own.fill(round as u64 % 2 * 9);
                }
                17 | 18 => {
                    let mut new = View::zeros(on, [40])?;
                    deep_copy_on(&spaces[random.usize(..3)], &mut new, target)?;
                    *target = new;
                }
                _ => assert_same(&other.to_vec()?, &known, round),
            }
        }
        for (view, expected) in views.iter().zip(expected) {
            assert_same(&view.to_vec()?, &expected, ());
        }
        Ok(())
    }

    fn a_panic_spoils_what_depends_on_it_and_no_more(space: &ExecutionSpace) -> Result<()> {
        let (second, third, apart) = (space.instance()?, space.instance()?, space.instance()?);
        let make = |space, value| View::from_slice(space, [3], &[value; 3]);
        let (bad, one) = (make(space, u64::MAX)?, make(&apart, 1)?);
        let (mut a, mut b, mut c, mut d) =
            (make(space, 0)?, make(&second, 0)?, make(&third, 0)?, make(&apart, 0)?);
        let queued = mix(space, &mut a, &bad, 1)
            .and_then(|()| deep_copy(&mut b, &a))
            .and_then(|()| mix(&third, &mut c, &b, 1));
        mix(&apart, &mut d, &one, 5)?;
        assert_eq!(d.to_vec()?, [mixed(0, 1, 5); 3]);
        fails(queued.and_then(|()| third.fence()), Panic, &["mix", "instances.rs"]);
        if space.is_gpu() {
            for (space, view) in [(space, &a), (&second, &b)] {
                fails(space.fence(), Panic, &["mix"]);
                fails(view.to_vec(), Poisoned, &["mix"]);
            }
            fails(c.to_vec(), Poisoned, &["mix"]);
        }
        deep_copy(&mut a, &d)?;
        c.fill(0)?;
        mix(&third, &mut c, &a, 1)?;
        assert_eq!(c.to_vec()?, [mixed(0, mixed(0, 1, 5), 1); 3]);
        Ok(())
    }

    fn a_later_panic_spares_what_used_earlier_results(space: &ExecutionSpace) -> Result<()> {
        let (other, make) = (space.instance()?, |value| View::from_slice(space, [3], &[value; 3]));
        let (one, bad, mut x, mut y, mut z) = (make(1)?, make(u64::MAX)?, make(0)?, make(0)?, make(0)?);
        mix(space, &mut x, &one, 1)?;
        mix(&other, &mut y, &x, 1)?;
        fails(mix(space, &mut z, &bad, 1).and_then(|()| space.fence()), Panic, &["mix"]);
        other.fence()?;
        assert_eq!(y.to_vec()?, [mixed(0, mixed(0, 1, 1), 1); 3]);
        Ok(())
    }

    fn host_threads_launch_on_parts_of_one_view(space: &ExecutionSpace) -> Result<()> {
        let (mut whole, ones) =
            (View::<u64, 1>::zeros(space, [90])?, View::from_slice(space, [30], &[1; 30])?);
        let (first, rest) = whole.split_at_mut(0, 30)?;
        let (second, third) = rest.into_split_at(0, 30)?;
        std::thread::scope(|scope| {
            let workers = [(first, false), (second, false), (third, true)].map(|(mut part, is_apart)| {
                let ones = &ones;
                scope.spawn(move || {
                    for round in 1..=40 {
                        let space = if is_apart { space.instance()? } else { space.clone() };
                        mix(&space, &mut part, ones, 1)?;
                        let highest = space.parallel_reduce("max", 0..30, &part, Max, |i, part| part[i])?;
                        assert_eq!(highest, mixed(0, 1, round));
                    }
                    Ok(())
                })
            });
            workers.into_iter().try_for_each(|worker| -> Result<()> { worker.join().unwrap() })
        })?;
        assert_eq!(whole.to_vec()?, [mixed(0, 1, 40); 90]);
        Ok(())
    }

    fn a_view_outlives_the_instances_that_use_it(space: &ExecutionSpace) -> Result<()> {
        let (mut view, source) =
            (View::<u64, 1>::zeros(&space.instance()?, [3])?, View::from_slice(space, [3], &[2; 3])?);
        let busy = space.instance()?;
        mix(&busy, &mut view, &source, 100)?;
        drop(source);
        let _reuses_the_memory = View::from_slice(space, [3], &[u64::MAX; 3])?;
        assert_eq!(view.to_vec()?, [mixed(0, 2, 100); 3]);
        Ok(())
    }

    fn a_reduction_into_a_view_has_the_same_bits(space: &ExecutionSpace) -> Result<()> {
        let (mut sums, mut top) =
            (View::from_slice(space, [2], &[7.0; 2])?, View::<usize, 0>::zeros(space, [])?);
        let term = |i: usize, (): ()| (1.0 / (i + 1) as f64, i);
        for n in [scaled(space, 1_000_000, 50_000, 2000), 0] {
            space.parallel_reduce_into("into", 0..n, (), (Sum, Max), (sums.slice_mut(1)?, &mut top), term)?;
            let (sum, highest) = space.parallel_reduce("plain", 0..n, (), (Sum, Max), term)?;
            assert_eq!((sums.to_vec()?, top.value()?), (vec![7.0, sum], highest));
            assert_eq!(highest, n.saturating_sub(1));
        }
        Ok(())
    }

    fn threads_allocate_fill_and_free_at_once(space: &ExecutionSpace) -> Result<()> {
        let name = if is_hardware(space) { space.name() } else { "serial" };
        let work = |byte: u8| {
            (0..10).try_for_each(|round| {
                let (own, len) = (ExecutionSpace::open(name)?, 41 + 5003 * round);
                let mut x = View::<u8, 1>::zeros(&own, [len])?;
                x.slice_mut(round..len - 7)?.fill(byte)?;
                let expected = (0..len).map(|i| if (round..len - 7).contains(&i) { byte } else { 0 });
                assert_same(&x.to_vec()?, &Vec::from_iter(expected), (byte, round));
                Ok(())
            })
        };
        std::thread::scope(|scope| {
            let threads = [1, 2, 3, 255].map(|byte| scope.spawn(move || work(byte)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    }

    fn a_huge_number_of_temporaries_does_not_grow_memory(space: &ExecutionSpace) -> Result<()> {
        if !is_child() {
            in_child(&[]);
            return Ok(());
        }
        let (rounds, len) = (scaled(space, 100_000, 100_000, 2000), scaled(space, 1 << 17, 64, 1 << 12));
        let mut reach = View::from_slice(space, [2], &[usize::MAX, 0])?;
        let mut churn = |rounds: usize| {
            for _ in 0..rounds {
                let args = (&mut View::<u64, 1>::zeros(space, [len])?, reach.atomic());
                space.parallel_for("touch", (0..1).block_size::<64>(), args, |_, (first, reach)| {
                    reach.at(0).min(std::ptr::from_mut(first).addr());
                    reach.at(1).max(std::ptr::from_mut(first).addr());
                })?;
            }
            Ok::<_, einkorn::Error>((resident_bytes(), reach.to_vec()?))
        };
        let (before, after) = (churn(rounds / 4)?, churn(rounds)?);
        assert!(after.0 < before.0 + (2 << 20), "the host's memory grew from {} to {}", before.0, after.0);
        assert!(
            !is_hardware(space) || before.1 == after.1,
            "the GPU's addresses spread from {before:x?} to {after:x?}"
        );
        Ok(())
    }
);
