//! `parallel_scan`.

use std::fmt::Debug;

use einkorn::prelude::*;
use einkorn::{Element, ErrorKind, MinLoc, Plain, Result, Shape};

use crate::support::{Affine, Below, Compose, Pair, Total, assert_same, fails, rough_terms, scaled};

/// Scans `n` terms from `start`, and checks every prefix and the total against a loop.
fn against_a_loop<T: Element + PartialEq + Debug, S: Shape>(
    space: &ExecutionSpace,
    n: usize,
    reducer: impl Reducer<T, S>,
    start: T,
    term: impl Fn(usize) -> T + Plain + 'static,
) -> Result<()> {
    over_a_range(space, (n, 0..n), reducer, start, term)
}

fn over_a_range<T: Element + PartialEq + Debug, S: Shape>(
    space: &ExecutionSpace,
    (n, range): (usize, impl Policy<Index = usize>),
    reducer: impl Reducer<T, S>,
    start: T,
    term: impl Fn(usize) -> T + Plain + 'static,
) -> Result<()> {
    let mut expected = vec![start];
    (0..n).for_each(|i| expected.push(reducer.join(expected[i], term(i))));
    let blank = || View::<T, 1>::uninit(space, [n])?.fill(reducer.identity());
    let (mut before, mut through) = (blank()?, blank()?);
    let total = space.parallel_scan(
        "scan",
        range,
        (&mut before, &mut through),
        reducer,
        start,
        move |i, _| term(i),
        |_, prefix, (before, through)| (*before, *through) = (prefix.exclusive, prefix.inclusive),
    )?;
    assert_same(&before.to_vec()?, &expected[..n], ("exclusive", n));
    assert_same(&through.to_vec()?, &expected[1..], ("inclusive", n));
    assert_eq!(total, expected[n], "the total of {n}");
    Ok(())
}

/// Replaces each element by the sum before it.
fn offsets(
    space: &ExecutionSpace,
    x: &mut View<u32, 1>,
    total: &mut View<u32, 0>,
    bad: [usize; 2],
) -> Result<()> {
    let term = move |i, x: &mut u32| {
        assert!(i != bad[0], "a bad term");
        *x
    };
    space.parallel_scan_into("offsets", 0..x.len(), x, Sum, 0, total, term, move |i, sum, x| {
        assert!(i != bad[1], "a bad place");
        *x = sum.exclusive;
    })
}

on_every_space!(
    /// The operation is not commutative. The lengths lie around a GPU's tile, and a group of tiles.
    fn scans_agree_with_a_loop(space: &ExecutionSpace) -> Result<()> {
        let (mut random, tile) = (fastrand::Rng::with_seed(1), 15 * 256);
        let far = [random.usize(..tile), random.usize(..9 * tile), scaled(space, 2100, 70, 34) * tile + 1];
        for n in [0, 1, 2, 255, tile - 1, tile, tile + 1].into_iter().chain(far) {
            against_a_loop(space, n, Compose, Affine(3, 5), Affine::of)?;
        }
        Ok(())
    }

    /// Where a warp has one lane, a group has as many tiles as a block has threads. This has over two.
    fn a_huge_scan_in_small_blocks_agrees_with_a_loop(space: &ExecutionSpace) -> Result<()> {
        let n = 130 * 31 * 64 + 1;
        over_a_range(space, (n, (0..n).block_size::<64>()), Compose, Affine(3, 5), Affine::of)
    }

    fn a_scan_has_a_start_and_a_total(space: &ExecutionSpace) -> Result<()> {
        let ones = |range, start| {
            space.parallel_scan("ones", range, (), Sum, start, |_: usize, ()| 1, |_, _, ()| ())
        };
        assert_eq!([ones(0..513, 1)?, ones(0..0, 0)?, ones(usize::MAX - 10..usize::MAX, 0)?], [514, 0, 10]);

        let zero = space.parallel_scan("zero", 0..0, (), Sum, -0.0_f64, |_: usize, ()| 1.0, |_, _, ()| ())?;
        assert_eq!(zero.to_bits(), 0, "the start is joined with the identity");

        let mut lowest = View::<isize, 1>::zeros(space, [8])?;
        let total = space.parallel_scan(
            "signed",
            Signed(-4..4),
            lowest.relaxed(),
            (Sum, MinLoc),
            (0_u8, (9, 99)),
            |i, _| (1, ((i * i) as i16 / 2, i)),
            |i, prefix, lowest| lowest.set((i + 4) as usize, prefix.inclusive.1.1),
        )?;
        assert_eq!((total, lowest.to_vec()?), ((8, (0, -1)), vec![-4, -3, -2, -1, -1, -1, -1, -1]));
        Ok(())
    }

    /// The last does not fit a GPU's shared memory.
    fn scans_of_odd_sizes(space: &ExecutionSpace) -> Result<()> {
        let n = scaled(space, 300_007, 20_011, 9001);
        against_a_loop(space, n, Sum, 1_u8, |i| (i / 3) as u8)?;
        against_a_loop(space, n, Max, 1_u16, |i| (i * i / 1000) as u16)?;
        against_a_loop(space, n, Sum, [1_u8; 7], |i| std::array::from_fn(|k| (i * k / 3) as u8))?;
        against_a_loop(space, n / 9, Sum, [1_u64; 17], |i| std::array::from_fn(|k| (i * k) as u64))
    }

    fn huge_scans_of_pairs_never_lose_a_tile(space: &ExecutionSpace) -> Result<()> {
        let n = scaled(space, 4_409_601, 100_003, 10_007);
        for _ in 0..scaled(space, 20, 2, 2) {
            against_a_loop(space, n, Total, Pair(0, 0), |_| Pair(1, 2))?;
        }
        Ok(())
    }

    fn a_float_scan_has_the_same_bits_on_every_run(space: &ExecutionSpace) -> Result<()> {
        let terms = rough_terms(scaled(space, 1_000_003, 70_001, 20_011));
        let scan = |space: &ExecutionSpace| {
            let (n, x) = (terms.len(), View::from_slice(space, [terms.len()], &terms)?);
            let mut sums = View::<[u64; 2], 1>::zeros(space, [n])?;
            let emit = |_, sum: einkorn::Prefix<f64>, (_, out): (einkorn::Lane<'_, f64>, &mut [u64; 2])| {
                *out = [sum.exclusive, sum.inclusive].map(f64::to_bits);
            };
            let total =
                space.parallel_scan("sums", 0..n, (&x, &mut sums), Sum, 0.0, |i, (x, _)| x[i], emit)?;
            sums.to_vec().map(|sums| (sums, total))
        };
        let (first, total) = scan(space)?;
        let (mut plain, mut scale, mut last) = (0.0, 0.0, 0);
        for (&[exclusive, inclusive], term) in first.iter().zip(&terms) {
            (plain, scale) = (plain + term, scale + term.abs());
            assert!(exclusive == last && (f64::from_bits(inclusive) - plain).abs() <= 1e-13 * scale);
            last = inclusive;
        }
        assert_eq!(total.to_bits(), last);
        let other = ExecutionSpace::open(if space.is_gpu() { space.name() } else { "threads:5" })?;
        for space in [space, &other] {
            assert_same(&scan(space)?.0, &first, space.name());
        }
        Ok(())
    }

    fn a_scan_in_place_can_be_replayed(space: &ExecutionSpace) -> Result<()> {
        let (mut x, mut total) = (View::zeros(space, [9000])?, View::zeros(space, [])?);
        let mut graph = space.record(|| offsets(space, &mut x, &mut total, [usize::MAX; 2]))?;
        for step in 1..4 {
            x.fill(step)?;
            graph.replay((&mut x, &mut total))?;
            assert_same(&x.to_vec()?, &(0..9000).map(|i| i * step).collect::<Vec<_>>(), step);
            assert_eq!(total.value()?, 9000 * step);
        }
        Ok(())
    }

    fn a_panic_in_a_scan_hangs_no_later_tile(space: &ExecutionSpace) -> Result<()> {
        let n = scaled(space, 3_000_000, 30_000, 30_000);
        let run = |bad| {
            let (mut x, mut total) = (View::uninit(space, [n])?.fill(1)?, View::zeros(space, [])?);
            offsets(space, &mut x, &mut total, bad).and_then(|()| total.value())
        };
        for i in [0, 8000, n - 1] {
            fails(run([i, n]), ErrorKind::Panic, &["a bad term"]);
            fails(run([n, i]), ErrorKind::Panic, &["a bad place"]);
        }
        for limit in [5, 100, 5000, n] {
            let scan = space.parallel_scan("limited", 0..n, (), Below(limit), 0, |_, ()| 1, |_, _, ()| ());
            fails(scan, ErrorKind::Panic, &["over the limit"]);
        }
        assert_eq!(run([n, n])?, n as u32);
        Ok(())
    }
);
