//! The reducers beyond sums and extremes: locations, bits, arrays of run-time length, and `ExactSum`.

use einkorn::prelude::*;
use einkorn::{And, ErrorKind, ExactSum, LogicalAnd, LogicalOr, MaxLoc, MinLoc, MinMax, Or, Result, Xor};

use crate::support::{assert_same, fails, rough_terms, scaled};

fn exact(space: &ExecutionSpace, terms: &[f64]) -> Result<f64> {
    let x = View::from_slice(space, [terms.len()], terms)?;
    space.parallel_reduce("exact", 0..x.len(), &x, ExactSum, |i, x| x[i])
}

/// Terms whose sum is that of `whole` over 2⁴⁰, among pairs of every magnitude that cancel.
fn hidden(random: &mut fastrand::Rng, whole: &[i128]) -> Vec<f64> {
    let mut terms: Vec<_> = whole.iter().map(|&k| k as f64 / (1_u64 << 40) as f64).collect();
    for _ in whole {
        let noise = f64::from_bits(random.u64(..f64::INFINITY.to_bits()));
        terms.extend([noise, -noise]);
    }
    random.shuffle(&mut terms);
    terms
}

/// Whole numbers that a float holds exactly.
fn wholes(random: &mut fastrand::Rng, n: usize) -> Vec<i128> {
    (0..n).map(|_| i128::from(random.i64(..) >> 11) << random.u32(..50)).collect()
}

on_every_space!(
    fn locations_agree_with_loops_and_a_tie_goes_to_the_lowest(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(8);
        for host in
            [vec![1; 20], vec![u32::MAX; 3], vec![0; 3], (0..5000).map(|_| random.u32(..300)).collect()]
        {
            let x = View::from_slice(space, [host.len()], &host)?;
            let found = space.parallel_reduce("ends", 0..x.len(), &x, (MinLoc, MaxLoc, MinMax), |i, x| {
                ((x[i], i), (x[i], i), [x[i]; 2])
            })?;
            let ends = [*host.iter().min().unwrap(), *host.iter().max().unwrap()];
            let [low, high] = ends.map(|end| (end, host.iter().position(|&x| x == end).unwrap()));
            assert_eq!(found, (low, high, ends));
        }
        let lowest = |rows| {
            space.parallel_reduce("grid", [0..rows, 0..40], (), MinLoc, |[i, j], ()| {
                (if i == 0 { f64::NAN } else { f64::from((i + j) % 7 != 0) }, [i, j])
            })
        };
        assert_eq!([lowest(30)?, lowest(1)?], [(0.0, [1, 6]), (f64::INFINITY, [usize::MAX; 2])]);
        Ok(())
    }

    /// A running minimum or maximum has code of its own, which takes it never to be NaN.
    fn long_runs_of_extremes_skip_nan_and_order_the_zeros(space: &ExecutionSpace) -> Result<()> {
        let n = scaled(space, 1 << 21, 20_000, 3000);
        let (nan, inf) = (f64::NAN, f64::INFINITY);
        for (usual, rare, expected) in [
            ([0.0, -nan], -0.0, [-0.0, 0.0]),
            ([nan, -0.0], 0.0, [-0.0, 0.0]),
            ([nan, -nan], 2.0, [2.0, 2.0]),
            ([nan, -nan], nan, [inf, -inf]),
        ] {
            let terms = Vec::from_iter((0..n).map(|i| if i == n / 3 { rare } else { usual[i % 7 % 2] }));
            let (x, reducers) = (View::from_slice(space, [n], &terms)?, (Min, Max, MinMax));
            let whole = space.parallel_reduce("whole", 0..n, &x, reducers, |i, x| (x[i], x[i], [x[i]; 2]))?;
            let nested =
                space.team_reduce("nested", Teams::new(0..1), &x, reducers, move |team, _, x, ()| {
                    team.reduce(0..n, (), reducers, |i, ()| (x[i], x[i], [x[i]; 2]))
                })?;
            for (least, greatest, both) in [whole, nested] {
                let bits = |pair: [f64; 2]| pair.map(f64::to_bits);
                assert_eq!([[least, greatest], both].map(bits), [bits(expected); 2], "{usual:?}, {rare}");
            }
        }
        Ok(())
    }

    fn logical_and_bitwise_reducers_agree_with_loops(space: &ExecutionSpace) -> Result<()> {
        let word = |i: usize| (i * i) as u32 & 0xFFF0 | 2;
        for n in [0, 1, 700, 900] {
            let reducers = (And, Or, Xor, LogicalAnd, LogicalOr);
            let found = space.parallel_reduce("bits", 0..n, (), reducers, move |i, ()| {
                (word(i), word(i), word(i), i != 800, 4 * u8::from(i > 600))
            })?;
            let fold = |start, join: fn(u32, u32) -> u32| (0..n).map(word).fold(start, join);
            let (and, or, xor) = (fold(!0, |a, b| a & b), fold(0, |a, b| a | b), fold(0, |a, b| a ^ b));
            assert_eq!(found, (and, or, xor, n <= 800, u8::from(n > 601)), "{n} values");
        }
        Ok(())
    }

    fn arrays_of_run_time_length(space: &ExecutionSpace) -> Result<()> {
        for [rows, len] in [[4, 2374], [scaled(space, 500_000, 5000, 700), 3], [0, 2], [5, 0]] {
            let mut maxima = View::<i32, 1>::zeros(space, [len])?;
            space.parallel_reduce_array("columns", 0..rows, (), Max, &mut maxima, |i, (), maxima| {
                (0..maxima.len()).for_each(|j| maxima.add(j, (i + j) as i32));
            })?;
            let top = |j| (0..rows).map(|i| (i + j) as i32).max().unwrap_or(i32::MIN);
            assert_same(&maxima.to_vec()?, &(0..len).map(top).collect::<Vec<_>>(), [rows, len]);
        }
        Ok(())
    }

    /// The device compiler would refuse this reducer in any kernel.
    fn a_host_only_array_is_joined_on_the_host_only(space: &ExecutionSpace) -> Result<()> {
        #[derive(Clone, Copy)]
        struct Allocating;

        impl Reducer<usize> for Allocating {
            fn identity(&self) -> usize {
                0
            }

            fn join(&self, a: usize, b: usize) -> usize {
                std::hint::black_box(vec![a, b]).iter().sum()
            }
        }

        let (mut sums, policy) = (View::<usize, 1>::zeros(space, [2])?, (0..6).host_only());
        let outcome =
            space.parallel_reduce_array("sums", policy, (), Allocating, &mut sums, |i, (), sums| {
                sums.add(i % 2, i)
            });
        if space.is_gpu() {
            fails(outcome, ErrorKind::WrongSpace, &["host_only"]);
        } else {
            assert_eq!(outcome.and_then(|()| sums.to_vec())?, [6, 9]);
        }
        Ok(())
    }

    fn an_array_of_float_sums_is_reproducible_and_a_bad_index_panics(space: &ExecutionSpace) -> Result<()> {
        let terms = rough_terms(scaled(space, 300_000, 30_000, 600));
        let sums = |space: &ExecutionSpace, len| {
            let (x, mut sums) = (View::from_slice(space, [terms.len()], &terms)?, View::zeros(space, [len])?);
            space.parallel_reduce_array("bins", 0..x.len(), &x, Sum, &mut sums, |i, x, sums| {
                sums.add(i % 3, x[i])
            })?;
            sums.to_vec()
        };
        let (first, scale) = (sums(space, 3)?, terms.iter().map(|x| x.abs()).sum::<f64>());
        assert!((0..3).all(|k| (terms[k..].iter().step_by(3).sum::<f64>() - first[k]).abs() < 1e-13 * scale));
        assert_eq!(
            sums(&ExecutionSpace::open(if space.is_gpu() { space.name() } else { "threads:5" })?, 3)?,
            first
        );
        fails(sums(space, 2), ErrorKind::Panic, &["index 2", "extent 2"]);
        Ok(())
    }

    /// The conversion of an integer rounds once, to the nearest.
    fn an_exact_sum_is_the_rounded_sum_of_integers(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(9);
        for n in [1, 2, 30, 700, scaled(space, 300_000, 10_000, 2000)] {
            let whole = wholes(&mut random, n);
            let expected = whole.iter().sum::<i128>() as f64 / (1_u64 << 40) as f64;
            assert_eq!(exact(space, &hidden(&mut random, &whole))?, expected, "{n} terms");
        }
        Ok(())
    }

    fn an_exact_sum_at_the_edges(space: &ExecutionSpace) -> Result<()> {
        let (max, inf, half, tiny) = (f64::MAX, f64::INFINITY, f64::EPSILON / 2.0, f64::from_bits(1));
        for (terms, expected) in [
            (&[][..], 0.0),
            (&[-0.0, -0.0], 0.0),
            (&[1.0, half], 1.0),
            (&[1.0, half, tiny], 1.0 + f64::EPSILON),
            (&[-1.0, -3.0 * half], -1.0 - 2.0 * f64::EPSILON),
            (&[tiny, tiny, 1.0, -1.0], 2.0 * tiny),
            (&[max, max, -max], max),
            (&[max, max], inf),
            (&[max, max, -inf], -inf),
        ] {
            assert_eq!(exact(space, terms)?.to_bits(), expected.to_bits(), "{terms:?}");
        }
        assert!(exact(space, &[inf, 1.0, -inf])?.is_nan() && exact(space, &[1.0, f64::NAN])?.is_nan());
        Ok(())
    }

    /// Rounding the first to `f64` on the way would make it a tie.
    fn an_exact_sum_of_singles_and_arrays_in_a_fused_tuple(space: &ExecutionSpace) -> Result<()> {
        let x = View::from_slice(space, [3], &[1.0, f32::EPSILON / 2.0, 1e-30])?;
        let y = View::from_slice(space, [3], &[1e100, 1.5, -1e100])?;
        let reducers = (ExactSum, Max, ExactSum);
        let found = space.parallel_reduce("mixed", (0..3).fused(), (&x, &y), reducers, |i, (x, y)| {
            (x[i], i, [y[i], y[i] * 3.0])
        })?;
        assert_eq!(found, (1.0 + f32::EPSILON, 2, [1.5, 4.5]));

        // Each square is rounded before it is added, which leaves it a whole number.
        let root = |i: usize| (i * 7919 + (1 << 40) + 1) as f64;
        let found = space.parallel_reduce("squares", (0..3001).fused(), (), ExactSum, move |i, ()| {
            if i < 3000 { root(i) * root(i) } else { -3000.0 * (1_u128 << 80) as f64 }
        })?;
        assert_eq!(found, (0..3000).map(|i| (root(i) * root(i)) as i128 - (1 << 80)).sum::<i128>() as f64);
        Ok(())
    }

    fn an_exact_scatter_rounds_each_element_once(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(10);
        let whole = [0, 1, 2, 3].map(|_| wholes(&mut random, scaled(space, 50_000, 1000, 200)));
        let terms = whole.each_ref().map(|whole| hidden(&mut random, whole)).concat();
        let (each, x) = (terms.len() / 4, View::from_slice(space, [terms.len()], &terms)?);
        let mut grid = View::<f64, 2>::uninit(space, [3, 3])?.fill(1.0)?;
        let mut inner = grid.slice_mut((1.., 1..))?;
        space.parallel_for("deposit", 0..x.len(), (&x, inner.scatter(ExactSum)), move |i, (x, inner)| {
            inner.add([i / each / 2, i / each % 2], x[i]);
        })?;
        let [a, b, c, d] =
            whole.map(|whole| (whole.iter().sum::<i128>() + (1 << 40)) as f64 / (1_u64 << 40) as f64);
        assert_eq!(grid.to_vec()?, [1.0, 1.0, 1.0, 1.0, a, b, 1.0, c, d]);
        Ok(())
    }
);
