//! The algorithms, against those of `std`.

use std::cmp::Ordering;
use std::fmt::Debug;

use einkorn::ErrorKind::{Overflow, Panic, ShapeMismatch};
use einkorn::algorithms::*;
use einkorn::prelude::*;
use einkorn::{Element, Offsets, Result};

use crate::support::{assert_same, fails, needs_a_gpu, scaled};

fn view<T: Element>(space: &ExecutionSpace, host: &[T]) -> Result<View<T, 1>> {
    View::from_slice(space, [host.len()], host)
}

/// Nothing, little, and several of a GPU's tiles.
fn lengths(space: &ExecutionSpace, random: &mut fastrand::Rng) -> [usize; 4] {
    [0, 1, random.usize(2..300), scaled(space, 1_000_000, 30_000, 6500) + random.usize(..1000)]
}

fn sorts_like_std<T: Element + PartialOrd>(
    space: &ExecutionSpace,
    mut host: Vec<T>,
    order: fn(&T, &T) -> Ordering,
) -> Result<()> {
    let mut x = view(space, &host)?;
    sort(space, &mut x)?;
    host.sort_by(order);
    let found = x.to_vec()?;
    let wrong = found.iter().zip(&host).position(|(found, expected)| order(found, expected).is_ne());
    assert_eq!(wrong, None, "{} of {}", host.len(), std::any::type_name::<T>());
    Ok(())
}

/// The values tell equal keys apart.
fn sorts_stably<T: Element + Ord + Debug, V: Element + PartialEq + Debug>(
    space: &ExecutionSpace,
    keys: Vec<T>,
    value: fn(usize) -> V,
) -> Result<()> {
    let values: Vec<_> = (0..keys.len()).map(value).collect();
    let (mut x, mut y) = (view(space, &keys)?, view(space, &values)?);
    sort_by_key(space, &mut x, &mut y)?;
    let mut expected: Vec<_> = keys.into_iter().zip(values).collect();
    expected.sort_by_key(|pair| pair.0);
    assert_same(&x.to_vec()?.into_iter().zip(y.to_vec()?).collect::<Vec<_>>(), &expected, expected.len());
    Ok(())
}

/// Each selection, of elements made from numbers below 4.
fn selects_like_std<T: Element + PartialEq + Debug>(space: &ExecutionSpace, of: fn(u8) -> T) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(size_of::<T>() as u64);
    for n in lengths(space, &mut random) {
        let (host, unwanted): (Vec<_>, _) = ((0..n).map(|_| of(random.u8(..4))).collect(), of(1));
        let (kept, rest): (Vec<T>, Vec<T>) = host.iter().partition(|&&x| x != unwanted);

        let (mut x, mut target) = (view(space, &host)?, view(space, &vec![unwanted; kept.len() + 1])?);
        assert_eq!(copy_if(space, &mut target, &x, move |&x| x != unwanted)?, kept.len());
        assert_same(&target.to_vec()?, &[&kept[..], &[unwanted]].concat(), ("copy_if", n));

        assert_eq!(partition(space, &mut x, move |&x| x != unwanted)?, kept.len());
        assert_same(&x.to_vec()?, &[kept, rest].concat(), ("partition", n));

        let (mut x, mut firsts) = (view(space, &host)?, host.clone());
        firsts.dedup();
        assert_eq!(unique(space, &mut x)?, firsts.len());
        assert_same(&x.to_vec()?, &[&firsts, &host[firsts.len()..]].concat(), ("unique", n));
    }
    Ok(())
}

on_every_space!(
    fn questions_and_rearrangements_agree_with_std(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(20);
        for n in lengths(space, &mut random) {
            let mut host = Vec::from_iter((0..n).map(|_| random.i32(-50..50)));
            let (mut x, mut y) = (view(space, &host)?, view(space, &host)?);
            assert_eq!(any(space, &x, |&x| x == 49)?, host.contains(&49));
            assert_eq!(all(space, &x, |&x| x > -50)?, !host.contains(&-50));
            let numbered = || host.iter().copied().enumerate();
            assert_eq!(min_element(space, &x)?, numbered().min_by_key(|each| each.1));
            assert_eq!(max_element(space, &x)?, numbered().rev().max_by_key(|each| each.1));
            assert_eq!((is_sorted(space, &x)?, mismatch(space, &x, &y)?), (host.is_sorted(), None));

            adjacent_difference(space, &mut y, &x)?;
            let differences =
                Vec::from_iter(host.iter().zip([&0].into_iter().chain(&host)).map(|(a, b)| a - b));
            assert_same(&y.to_vec()?, &differences, n);
            assert_eq!(mismatch(space, &x, &y)?, (0..n).find(|&i| host[i] != differences[i]));

            for count in [0, n / 3, n] {
                rotate_left(space, &mut x, count)?;
                host.rotate_left(count);
                assert_same(&x.to_vec()?, &host, (n, count));
            }
            fails(rotate_left(space, &mut x, n + 1), ShapeMismatch, &["rotate_left"]);
            host.sort();
            assert!(is_sorted(space, &view(space, &host)?)?);
        }
        Ok(())
    }

    fn a_team_sorts_segments_of_any_length(space: &ExecutionSpace) -> Result<()> {
        let (mut random, ends) = (fastrand::Rng::with_seed(21), [0, 0, 1, 3, 6, 70, 135, 700_usize]);
        let mut host = Vec::from_iter((0..700).map(|_| (random.u8(..9), random.f32())));
        let (mut x, offsets) =
            (View::from_slice(space, [700], &host)?, Offsets::new(space, &view(space, &ends)?)?);
        space.team_for("sort", Teams::new(0..7), x.segments_mut(&offsets), |team, _, mut own, ()| {
            sort_in_team(team, &mut own)
        })?;
        ends.windows(2).for_each(|ends| host[ends[0]..ends[1]].sort_by(|a, b| a.partial_cmp(b).unwrap()));
        assert_same(&x.to_vec()?, &host, ());
        Ok(())
    }

    fn numbers_sort_as_in_std(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        let special = [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
        for n in lengths(space, &mut random) {
            sorts_like_std(space, (0..n).map(|_| random.i8(..)).collect(), Ord::cmp)?;
            let floats = (0..n).map(|_| f32::from_bits(random.u32(..)));
            sorts_like_std(space, floats.chain(special).collect(), |a, b| {
                a.partial_cmp(b).unwrap_or(a.total_cmp(b))
            })?;
        }
        let wide = (0..scaled(space, 100_000, 9000, 3000)).map(|_| random.i64(..) >> random.u32(..64));
        sorts_like_std(space, wide.collect(), Ord::cmp)?;
        sorts_like_std(space, vec![i64::MIN, 0, 3, 2, 1], Ord::cmp)
    }

    /// Numbers take the radix sort and arrays the merge sort. The widest values follow an index.
    fn sorts_by_key_are_stable(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(2);
        sorts_stably(space, vec![7_u16; 256], |i| i)?;
        for n in lengths(space, &mut random) {
            sorts_stably(space, (0..n).map(|_| random.u16(..600)).collect(), |i| i)?;
            sorts_stably(space, (0..n / 4).map(|_| random.u16(..9)).collect(), |i| [i; 3])?;
            sorts_stably(space, (0..n / 4).map(|_| [0; 3].map(|_| random.u8(..5))).collect(), |i| i)?;
        }
        let (mut keys, mut values) = (view(space, &[2_u16, 1])?, view(space, &[0_usize])?);
        fails(sort_by_key(space, &mut keys, &mut values), ShapeMismatch, &["2 keys", "1 values"]);
        Ok(())
    }

    fn the_two_zeros_are_equal(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(6);
        for n in lengths(space, &mut random).map(|n| n / 4 + 4) {
            let host: Vec<_> =
                (0..n).map(|_| [0.0, -0.0, 0.0, -0.0, 1e-310, -1e-310][random.usize(..6)]).collect();
            let (mut keys, mut alone, mut tags) =
                (view(space, &host)?, view(space, &host)?, view(space, &Vec::from_iter(0..n))?);
            sort_by_key(space, &mut keys, &mut tags)?;
            sort(space, &mut alone)?;
            let mut order = Vec::from_iter(0..n);
            order.sort_by(|&a, &b| host[a].partial_cmp(&host[b]).unwrap());
            assert_same(&tags.to_vec()?, &order, n);
            for sorted in [&keys, &alone] {
                let bits = Vec::from_iter(sorted.to_vec()?.into_iter().map(f64::to_bits));
                assert_same(&bits, &Vec::from_iter(order.iter().map(|&k| host[k].to_bits())), n);
            }
        }
        let (edges, queries) = (view(space, &[-1.0, 0.0, -0.0, 1.0])?, view(space, &[-0.0, 0.0])?);
        let mut places = View::zeros(space, [2])?;
        lower_bound(space, &mut places, &edges, &queries)?;
        assert_eq!(places.to_vec()?, [1, 1]);
        upper_bound(space, &mut places, &edges, &queries)?;
        assert_eq!(places.to_vec()?, [3, 3]);
        Ok(())
    }

    fn a_comparison_sorts_a_strided_view_and_a_panic_loses_nothing(space: &ExecutionSpace) -> Result<()> {
        let (mut random, n) = (fastrand::Rng::with_seed(3), scaled(space, 100_001, 5001, 601));
        let host: Vec<_> = (0..2 * n).map(|i| [random.u32(..50), i as u32]).collect();
        let mut x = View::from_slice(space, [n, 2], &host)?;
        let mut run = |bad: u32, is_random: bool| {
            let outcome = sort_by(space, &mut x.slice_mut((.., 1))?, move |a: &[u32; 2], b| {
                assert!(a[1] != bad && b[1] != bad, "a bad element");
                if is_random { (a[1].wrapping_mul(b[1] + 7) % 3).cmp(&1) } else { b[0].cmp(&a[0]) }
            });
            x.to_vec().map(|found| (outcome, found))
        };
        let (outcome, found) = run(301, false)?;
        fails(outcome, Panic, &["a bad element"]);
        assert_same(&found, &host, "after a panic");

        let (mut expected, mut column) =
            (host.clone(), host[1..].iter().step_by(2).copied().collect::<Vec<_>>());
        column.sort_by_key(|x| std::cmp::Reverse(x[0]));
        expected[1..].iter_mut().step_by(2).zip(column).for_each(|(place, x)| *place = x);
        let (outcome, found) = run(0, false)?;
        outcome?;
        assert_same(&found, &expected, "sorted");

        let (_, mut found) = run(0, true)?;
        found.sort_by_key(|x| x[1]);
        assert_same(&found, &host, "without an order");
        Ok(())
    }

    /// More keys than one launch of a pass takes, and more than one of a selection.
    fn huge_sorts_and_selections(space: &ExecutionSpace) -> Result<()> {
        needs_a_gpu(space, "it takes a GPU to sort 2^31 keys in a test's time");
        let n = (1 << 31) + 256 * 77;
        let mut x =
            space.parallel_init("keys", 0..n, View::uninit(space, [n])?, (), |i, ()| (i * 77) as i8)?;
        let mut kept = View::zeros(space, [n / 2])?;
        assert_eq!(copy_if(space, &mut kept, &x, |&x| x & 1 == 0)?, n / 2);
        sort(space, &mut x)?;
        let wrong = space.parallel_reduce("check", 0..n, (&x, &kept), Sum, move |i, (x, kept)| {
            usize::from(x[i] != (i / (n / 256)) as i8 ^ i8::MIN || kept[i / 2] != (i / 2 * 154) as i8)
        })?;
        assert_eq!(wrong, 0);
        Ok(())
    }

    /// A GPU takes small elements in registers, and large ones through a scan.
    fn selections_agree_with_std(space: &ExecutionSpace) -> Result<()> {
        selects_like_std(space, |x| [x; 3])?;
        selects_like_std(space, |x| [u64::from(x); 5])
    }

    fn a_selection_that_overflows_or_panics_says_why_and_loses_nothing(space: &ExecutionSpace) -> Result<()> {
        let host: Vec<u32> = (0..scaled(space, 1_000_000, 20_000, 20_000)).collect();
        let (mut x, mut target) = (view(space, &host)?, View::zeros(space, [3])?);
        let error = fails(copy_if(space, &mut target, &x, |x| x % 2 == 1), Overflow, &["copy_if"]);
        assert_eq!((error.needed_capacity(), target.to_vec()?), (Some(host.len() / 2), vec![1, 3, 5]));
        fails(partition(space, &mut x, |&x| 1 / (x ^ 5000) == 0), Panic, &["divide by zero"]);
        assert_same(&x.to_vec()?, &host, ());
        Ok(())
    }

    fn searches_and_reverse_agree_with_std(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(4);
        for n in [0, 1, 2, 777, 70_001] {
            let mut host: Vec<_> = (0..n).map(|_| random.i32(-300..300)).collect();
            host.sort_unstable();
            let (mut x, wanted) = (view(space, &host)?, [-301, -300, -1, 0, 17, 290, 299, 300]);
            let (queries, mut places) = (view(space, &wanted)?, View::zeros(space, [wanted.len()])?);
            lower_bound(space, &mut places, &x, &queries)?;
            assert_eq!(places.to_vec()?, wanted.map(|query| host.partition_point(|&x| x < query)));
            upper_bound(space, &mut places, &x, &queries)?;
            assert_eq!(places.to_vec()?, wanted.map(|query| host.partition_point(|&x| x <= query)));
            for query in [17, 290, 300] {
                assert_eq!(find(space, &x, move |&x| x >= query)?, host.iter().position(|&x| x >= query));
            }
            assert_eq!(count(space, &x, |x| x % 3 == 0)?, host.iter().filter(|&x| x % 3 == 0).count());
            reverse(space, &mut x)?;
            host.reverse();
            assert_same(&x.to_vec()?, &host, n);
        }
        Ok(())
    }

    fn bins_group_indices_in_order(space: &ExecutionSpace) -> Result<()> {
        let run = |len, bins: usize, used: usize| bin(space, len, (), bins, move |i, ()| i * i % used);
        for (len, bins) in [(0, 0), (0, 3), (9, 1), (500, 7), (scaled(space, 500_000, 9000, 3000), 700)] {
            let found = run(len, bins, bins)?;
            let mut order: Vec<_> = (0..len).collect();
            order.sort_by_key(|i| i * i % bins);
            let offsets: Vec<_> =
                (0..=bins).map(|bin| order.partition_point(|i| i * i % bins < bin)).collect();
            assert_same(&found.order.to_vec()?, &order, (len, bins));
            assert_same(&found.offsets.to_vec()?, &offsets, (len, bins));
        }
        fails(run(3, 4, 5).and_then(|bins| bins.order.to_vec()), Panic, &["index 4", "extent 4"]);
        Ok(())
    }

    /// One segment is long enough for a whole team.
    fn segments_of_all_lengths_reduce(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(5);
        for (segments, longest) in [(0, 1), (300, 4), (60, 150)] {
            let mut bounds = vec![2_u32];
            (0..segments)
                .for_each(|k| bounds.push(bounds[k] + if k == 9 { 5000 } else { random.u32(..longest) }));
            let host: Vec<_> = (0..bounds[segments]).map(|_| random.i64(-99..99)).collect();
            let (x, offsets) = (view(space, &host)?, Offsets::new(space, &view(space, &bounds)?)?);
            let mut totals = view(space, &vec![1; segments])?;
            reduce_segments(space, &mut totals, &x, &offsets, Sum)?;
            let sum = |ends: &[u32]| host[ends[0] as usize..ends[1] as usize].iter().sum();
            assert_same(&totals.to_vec()?, &bounds.windows(2).map(sum).collect::<Vec<i64>>(), segments);
            if segments > 0 {
                let short = x.slice(1..)?;
                fails(reduce_segments(space, &mut totals, &short, &offsets, Sum), ShapeMismatch, &["need"]);
            }
        }
        Ok(())
    }
);
