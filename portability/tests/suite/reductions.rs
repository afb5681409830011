//! `parallel_reduce`: the built-in reducers, tuples, a user's own, and the promise of the same bits.

use bytemuck::{Pod, Zeroable};
use einkorn::Result;
use einkorn::prelude::*;
use num_complex::Complex;

use crate::support::{Pair, Total, assert_same, rough_terms, scaled};

/// The greatest value and where it is, as `[value, place]`; the first place wins a tie.
#[derive(Clone, Copy)]
struct ArgMax;

impl Reducer<[u32; 2]> for ArgMax {
    fn identity(&self) -> [u32; 2] {
        [0, u32::MAX]
    }

    fn join(&self, a: [u32; 2], b: [u32; 2]) -> [u32; 2] {
        if a[0] > b[0] || (a[0] == b[0] && a[1] < b[1]) { a } else { b }
    }
}

/// A reducer that carries a value to the device.
#[derive(Clone, Copy)]
struct ProductModulo(u64);

impl Reducer<u64> for ProductModulo {
    fn identity(&self) -> u64 {
        1
    }

    fn join(&self, a: u64, b: u64) -> u64 {
        a * b % self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(256))]
struct Page([u64; 32]);

impl Reducer<Page> for Total {
    fn identity(&self) -> Page {
        Page([0; 32])
    }

    fn join(&self, a: Page, b: Page) -> Page {
        Page(std::array::from_fn(|k| a.0[k] + b.0[k]))
    }
}

/// Sums values of `K` bytes, wrapping.
fn sum_bytes<const K: usize>(space: &ExecutionSpace, n: usize) -> Result<()> {
    let value = |i: usize| -> [u8; K] { std::array::from_fn(|k| (i * i / 3 + i * k + k) as u8) };
    let found = space.parallel_reduce("bytes", 0..n, (), Sum, move |i, ()| value(i))?;
    let mut expected = [0_u8; K];
    for value in (0..n).map(value) {
        for (sum, byte) in expected.iter_mut().zip(value) {
            *sum = sum.wrapping_add(byte);
        }
    }
    assert_eq!(found, expected);
    Ok(())
}

/// The sum of `terms` as a vector, and as a matrix of seven rows with a wider value.
fn rough_sums(space: &ExecutionSpace, terms: &[f64]) -> Result<[f64; 2]> {
    let x = View::from_slice(space, [terms.len()], terms)?;
    let flat = space.parallel_reduce("flat", 0..x.len(), &x, Sum, |i, x| x[i])?;
    let rows = [0..7, 0..x.len() / 7];
    let [wide, _] = space.parallel_reduce("rows", rows, &x, Sum, |[i, j], x| [x[7 * j + i], 0.0])?;
    Ok([flat, wide])
}

on_every_space!(
    fn built_in_reducers_agree_with_loops(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..6 {
            let n = random.usize(1..4000) >> random.u32(..6) | 1;
            // Odd, so that the wrapped product does not collapse to zero.
            let host: Vec<i64> = (0..n).map(|_| random.i64(..) | 1).collect();
            let x = View::from_slice(space, [n], &host)?;
            let found = [
                space.parallel_reduce("sum", 0..n, &x, Sum, |i, x| x[i])?,
                space.parallel_reduce("prod", 0..n, &x, Prod, |i, x| x[i])?,
                space.parallel_reduce("min", 0..n, &x, Min, |i, x| x[i])?,
                space.parallel_reduce("max", 0..n, &x, Max, |i, x| x[i])?,
            ];
            let joins = [i64::wrapping_add, i64::wrapping_mul, i64::min, i64::max];
            assert_eq!(found, joins.map(|join| host.iter().copied().reduce(join).unwrap()), "{n} values");
        }
        Ok(())
    }

    fn nothing_reduces_to_the_identity_and_the_identity_never_wins(space: &ExecutionSpace) -> Result<()> {
        let all = |range| {
            space.parallel_reduce("all", range, (), (Sum, Prod, Min, Max, Max, Min), |i: usize, ()| {
                let x = i as f64 - 3.0;
                (x, x, -x, x, i as i32 - 3, i as u32 + (1 << 31))
            })
        };
        assert_eq!(all(0..0)?, (0.0, 1.0, f64::INFINITY, f64::NEG_INFINITY, i32::MIN, u32::MAX));
        assert_eq!(all(0..2)?, (-5.0, 6.0, 2.0, -2.0, -2, 1 << 31));
        Ok(())
    }

    fn min_and_max_ignore_nan_and_order_the_zeros(space: &ExecutionSpace) -> Result<()> {
        let check = |values: [f64; 3], low: f64, high: f64| {
            for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
                let x = View::from_slice(space, [3], &order.map(|k| values[k]))?;
                let (a, b, c, d) =
                    space.parallel_reduce("ends", 0..3, &x, (Min, Max, Min, Max), |i, x| {
                        (x[i], x[i], x[i] as f32, x[i] as f32)
                    })?;
                let found = [a, b, c.into(), d.into()].map(f64::to_bits);
                assert_eq!(found, [low, high, low, high].map(f64::to_bits), "{values:?} in order {order:?}");
            }
            Ok(())
        };
        check([1.0, f64::NAN, 2.0], 1.0, 2.0)?;
        check([0.0, f64::NAN, -0.0], -0.0, 0.0)
    }

    fn tuples_nest_and_mix_sizes(space: &ExecutionSpace) -> Result<()> {
        let reducers = (Sum, (Max, Sum), Min, Prod);
        let found = space.parallel_reduce("mixed", [0..30, 0..50], (), reducers, |[i, j], ()| {
            let turn = if i == 0 && j < 3 { Complex::new(0.0, 2.0) } else { Complex::new(1.0, 0.0) };
            (1_u8, ([i as u16, j as u16], 0.5_f64), -((i * j) as i128), turn)
        })?;
        assert_eq!(found, ((1500 % 256) as u8, ([29, 49], 750.0), -29 * 49, Complex::new(0.0_f32, -8.0)));
        Ok(())
    }

    fn a_users_reducer_breaks_ties_its_own_way(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(8);
        for host in [vec![1; 20], vec![0; 3], (0..3000).map(|_| random.u32(..500)).collect()] {
            let x = View::from_slice(space, [host.len()], &host)?;
            let found = space.parallel_reduce("argmax", 0..x.len(), &x, ArgMax, |i, x| [x[i], i as u32])?;
            let top = *host.iter().max().unwrap();
            assert_eq!(found, [top, host.iter().position(|&x| x == top).unwrap() as u32]);
        }
        Ok(())
    }

    /// Wilson's theorem: (p − 1)! is −1 modulo a prime.
    fn a_users_reducer_keeps_its_state(space: &ExecutionSpace) -> Result<()> {
        for prime in [7, 2003] {
            let reducer = ProductModulo(prime as u64);
            assert_eq!(
                space.parallel_reduce("wilson", 1..prime, (), reducer, |i, ()| i as u64)?,
                reducer.0 - 1
            );
        }
        Ok(())
    }

    /// The CPU changes its method above 8 and 64 bytes, and the GPU above 128.
    fn values_of_odd_sizes(space: &ExecutionSpace) -> Result<()> {
        sum_bytes::<0>(space, 300)?;
        sum_bytes::<1>(space, 1501)?;
        sum_bytes::<7>(space, 1501)?;
        sum_bytes::<9>(space, 1501)?;
        sum_bytes::<128>(space, 601)?;
        sum_bytes::<129>(space, 601)?;
        let halves = space.parallel_reduce("u16", 0..1501, (), Sum, |i, ()| i as u16)?;
        assert_eq!(halves, (1500 * 1501 / 2 % 65536) as u16);
        Ok(())
    }

    fn values_of_large_alignment(space: &ExecutionSpace) -> Result<()> {
        let pair = space.parallel_reduce("pair", 0..700, (), Total, |i, ()| Pair(1, i as u64))?;
        assert_eq!(pair, Pair(700, 699 * 700 / 2));
        let page = space.parallel_reduce("page", 0..700, (), Total, |i, ()| Page([i as u64; 32]))?;
        assert_eq!(page, Page([699 * 700 / 2; 32]));
        Ok(())
    }

    fn huge_value_of_2374_column_maxima(space: &ExecutionSpace) -> Result<()> {
        const COLUMNS: usize = 2374;
        let found = space.parallel_reduce("columns", 0..4, (), Max, |i, ()| {
            std::array::from_fn::<u16, COLUMNS, _>(|j| (i + j) as u16)
        });
        if einkorn_testing::is_opencl_on_cpu(space) {
            crate::support::fails(found, einkorn::ErrorKind::TooLarge, &["bytes of local variables"]);
            einkorn_testing::skip("the variables of a block do not fit the stack of OpenCL's thread");
        }
        assert_same(&found?, &(3..COLUMNS as u16 + 3).collect::<Vec<_>>(), ());
        Ok(())
    }

    fn huge_sums_give_each_lane_many_items(space: &ExecutionSpace) -> Result<()> {
        let n: usize = scaled(space, 4_409_601, 100_003, 10_007);
        for _ in 0..scaled(space, 20, 2, 2) {
            let found = space.parallel_reduce("pairs", 0..n, (), Total, |i, ()| Pair(1, i as u64))?;
            assert_eq!(found, Pair(n as u64, (n * (n - 1) / 2) as u64));
        }
        Ok(())
    }

    fn a_float_sum_has_the_same_bits_on_every_run(space: &ExecutionSpace) -> Result<()> {
        let terms = rough_terms(7 * scaled(space, 50_001, 3001, 601));
        let first = rough_sums(space, &terms)?;
        let (plain, scale) = (terms.iter().sum::<f64>(), terms.iter().map(|x| x.abs()).sum::<f64>());
        assert!(first.iter().all(|sum| (sum - plain).abs() < 1e-13 * scale), "{first:?} against {plain}");
        for space in [space, space, &ExecutionSpace::open(space.name())?] {
            assert_eq!(rough_sums(space, &terms)?.map(f64::to_bits), first.map(f64::to_bits));
        }
        Ok(())
    }
);

#[test]
fn a_float_sum_has_the_same_bits_at_any_thread_count() -> Result<()> {
    let serial = ExecutionSpace::open("serial")?;
    let teams = [1, 2, 3, 5, 8, 33].map(|count| ExecutionSpace::open(&format!("threads:{count}")).unwrap());
    for n in [1, 2, 7, 31, 33, 100, 4099, 70_001] {
        let terms = rough_terms(n);
        let expected = rough_sums(&serial, &terms)?.map(f64::to_bits);
        for team in &teams {
            assert_eq!(rough_sums(team, &terms)?.map(f64::to_bits), expected, "{n} terms on {team}");
        }
    }
    Ok(())
}
