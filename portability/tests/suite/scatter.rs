//! `view.scatter_add()` and `view.scatter(op)`, whose results are the same under every strategy.

use std::fmt::Debug;

use einkorn::prelude::*;
use einkorn::{And, ByComponent, Each, Element, ErrorKind, LogicalAnd, LogicalOr, Or, Result, Shape};
use half::f16;
use num_complex::Complex;

use crate::support::{STRATEGIES, Triple, assert_same, fails, scaled};

/// Joins each value into the cell that goes with it, under each strategy, and returns the cells.
fn scatter<T: Element + Debug, R: Reducer<T, S>, S: Shape>(
    space: &ExecutionSpace,
    reducer: R,
    start: &[T],
    contributions: &[(usize, T)],
) -> Result<Vec<T>> {
    let (places, values): (Vec<usize>, Vec<T>) = contributions.iter().copied().unzip();
    let n = places.len();
    let (places, values) = (View::from_slice(space, [n], &places)?, View::from_slice(space, [n], &values)?);
    let mut outcomes = Vec::new();
    for strategy in STRATEGIES {
        let mut cells = View::from_slice(space, [start.len()], start)?;
        let args = (&places, &values, cells.scatter(reducer).using(strategy));
        space.parallel_for("scatter", 0..n, args, |i, (places, values, cells)| {
            cells.add(places[i], values[i])
        })?;
        outcomes.push(cells.to_vec()?);
        // As text, in which all NaNs are alike and the two zeros are not.
        assert_eq!(format!("{:?}", outcomes.last()), format!("{:?}", outcomes.first()), "{strategy:?}");
    }
    Ok(outcomes.swap_remove(0))
}

/// Compares random contributions with a loop over `join`, which must be exact in any order.
fn against_a_loop<T: Element + PartialEq + Debug, R: Reducer<T, S>, S: Shape>(
    space: &ExecutionSpace,
    reducer: R,
    value: fn(u8) -> T,
    join: fn(T, T) -> T,
) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(9);
    let mut cells: Vec<T> = (0..37).map(|_| value(random.u8(..))).collect();
    let n = scaled(space, 5000, 5000, 400);
    let contributions: Vec<_> = (0..n).map(|_| (random.usize(..35), value(random.u8(..)))).collect();
    let found = scatter(space, reducer, &cells, &contributions)?;
    for (place, value) in contributions {
        cells[place] = join(cells[place], value);
    }
    assert_same(&found, &cells, std::any::type_name::<(R, T)>());
    Ok(())
}

#[derive(Clone, Copy)]
struct Xor;

impl Reducer<u64> for Xor {
    fn identity(&self) -> u64 {
        0
    }

    fn join(&self, a: u64, b: u64) -> u64 {
        a ^ b
    }
}

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Fluid {
    mass: f64,
    momentum: [f64; 2],
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Force([f32; 3]);

/// A second shape. It would update a `Force` under a lock, while the built-in one adds to its components.
impl Reducer<Force, Each<()>> for ByComponent<Sum, f32> {
    fn identity(&self) -> Force {
        Force([0.0; 3])
    }

    fn join(&self, a: Force, b: Force) -> Force {
        Force(std::array::from_fn(|k| a.0[k] + b.0[k]))
    }
}

on_every_space!(
    fn sums_of_numbers(space: &ExecutionSpace) -> Result<()> {
        against_a_loop(space, Sum, |k| k, u8::wrapping_add)?;
        against_a_loop(space, Sum, |k| i32::from(k) << 23, i32::wrapping_add)?;
        against_a_loop(space, Sum, |k| u128::from(k) << 60, |a, b| a + b)?;
        against_a_loop(space, Sum, |k| f16::from(k % 4), |a, b| a + b)?;
        against_a_loop(space, Sum, f32::from, |a, b| a + b)?;
        against_a_loop(space, Sum, |k| f64::from(k) / 8.0, |a, b| a + b)
    }

    fn sums_of_arrays_and_structs(space: &ExecutionSpace) -> Result<()> {
        let vector = |k| [f64::from(k), 1.0, -f64::from(k)];
        against_a_loop(space, Sum, vector, |a, b| [a[0] + b[0], a[1] + b[1], a[2] + b[2]])?;
        let nested = |k| [[u32::from(k)], [1]];
        against_a_loop(space, Sum, nested, |a, b| [[a[0][0] + b[0][0]], [a[1][0] + b[1][0]]])?;
        against_a_loop(space, Sum, |k| Complex::new(f32::from(k), -1.0), |a, b| a + b)?;
        against_a_loop(space, Sum, |k| Complex::new(0.5, f64::from(k)), |a, b| a + b)?;
        let wrapping = |a: Complex<u64>, b: Complex<u64>| Complex::new(a.re.wrapping_add(b.re), a.im + b.im);
        against_a_loop(space, Sum, |k| Complex::new(u64::from(k) << 56, 1), wrapping)?;
        let fluid = |k| Fluid { mass: 1.0, momentum: [f64::from(k), -2.0] };
        against_a_loop(space, Sum.by_component::<f64>(), fluid, |a, b| Fluid {
            mass: a.mass + b.mass,
            momentum: [a.momentum[0] + b.momentum[0], a.momentum[1] + b.momentum[1]],
        })?;
        against_a_loop(space, Sum, |k| Triple(k.into(), 1, 2), |a, b| a + b)
    }

    fn a_contribution_must_have_the_shape_of_the_launch(space: &ExecutionSpace) -> Result<()> {
        let mut forces = View::<Force, 1>::zeros(space, [1])?;
        let args = forces.scatter::<_, ()>(Sum.by_component::<f32>());
        let launch = space.parallel_for("mixed", 0..2, args, |i, forces| match i {
            0 => forces.add::<()>(0, Force([1.0; 3])),
            _ => forces.add::<Each<()>>(0, Force([1.0; 3])),
        });
        fails(launch.and_then(|()| space.fence()), ErrorKind::Panic, &["another `Shape`"]);
        Ok(())
    }

    fn other_reducers(space: &ExecutionSpace) -> Result<()> {
        against_a_loop(space, Prod, |k| u32::from(k | 1), u32::wrapping_mul)?;
        against_a_loop(space, Min, |k| i16::from(k) - 100, i16::min)?;
        against_a_loop(space, And, |k| [!k.leading_zeros() as u8; 3], |a, b| [a[0] & b[0]; 3])?;
        against_a_loop(space, Or, |k| k == 0, |a, b| a || b)?;
        against_a_loop(space, LogicalAnd, u32::from, |a, b| u32::from(a * b != 0))?;
        against_a_loop(space, Xor, |k| u64::from(k) * 0x0100_0001_0001, |a, b| a ^ b)
    }

    fn min_and_max_respect_signs(space: &ExecutionSpace) -> Result<()> {
        assert_eq!(scatter(space, Min, &[5_i32], &[(0, -3)])?, [-3]);
        assert_eq!(scatter(space, Min, &[5_i64], &[(0, -3)])?, [-3]);
        assert_eq!(scatter(space, Max, &[1_u32], &[(0, 1 << 31)])?, [1 << 31]);
        assert_eq!(scatter(space, Max, &[-1.0_f32], &[(0, 511.0)])?, [511.0]);
        assert_eq!(scatter(space, Min, &[-1.0_f64], &[(0, -2.0)])?, [-2.0]);
        assert_eq!(scatter(space, Min, &[2.0_f64], &[(0, f64::NAN), (0, 1.0), (0, f64::NAN)])?, [1.0]);
        let zeros = scatter(space, Min, &[0.0_f64, -0.0], &[(0, -0.0), (1, 0.0)])?;
        assert!(zeros.iter().all(|zero| zero.to_bits() == (-0.0_f64).to_bits()), "{zeros:?}");
        Ok(())
    }

    fn a_nan_is_ignored_in_any_order(space: &ExecutionSpace) -> Result<()> {
        for nan in [f32::NAN, -f32::NAN] {
            for [a, b, c] in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
                let values = [1.0, nan, 2.0];
                assert_eq!(scatter(space, Min, &[values[a]], &[(0, values[b]), (0, values[c])])?, [1.0]);
            }
        }
        Ok(())
    }

    fn an_element_without_contributions_keeps_its_bits(space: &ExecutionSpace) -> Result<()> {
        assert!(scatter(space, Sum, &[0.0, -0.0_f64], &[(0, 1.0); 64])?[1].is_sign_negative());
        assert!(scatter(space, Min, &[0.0, f64::NAN], &[(0, 1.0); 64])?[1].is_nan());
        assert!(scatter(space, Max, &[0.0, f32::NAN], &[(0, 1.0); 64])?[1].is_nan());
        assert_eq!(scatter(space, LogicalOr, &[1, 5_u8], &[(0, 2); 64])?, [1, 5]);
        let (one, far) = (Complex::new(1.0, 0.0), Complex::new(f32::INFINITY, 0.0));
        assert_eq!(scatter(space, Prod, &[one, far], &[(0, one); 64])?, [one, far]);
        Ok(())
    }

    fn a_cell_of_nan_ends_every_loop(space: &ExecutionSpace) -> Result<()> {
        assert!(scatter(space, Sum, &[f64::NAN], &[(0, 2.0); 64])?[0].is_nan());
        assert!(scatter(space, Prod, &[f64::NAN], &[(0, 2.0); 64])?[0].is_nan());
        assert_eq!(scatter(space, Min, &[f64::NAN], &[(0, 2.0); 64])?, [2.0]);
        assert_eq!(scatter(space, Max, &[f32::NAN], &[(0, 2.0); 64])?, [2.0]);
        Ok(())
    }

    fn subnormal_sums_are_not_flushed_to_zero(space: &ExecutionSpace) -> Result<()> {
        let (least, normal) = (f32::from_bits(1), f32::MIN_POSITIVE);
        let contributions = [vec![(0, least); 64], vec![(1, 0.0), (2, -normal), (3, 0.0)]].concat();
        let cells = scatter(space, Sum, &[0.0, least, 1.5 * normal, -0.0], &contributions)?;
        let expected = [64.0 * least, least, 0.5 * normal, 0.0];
        assert_eq!(cells.into_iter().map(f32::to_bits).collect::<Vec<_>>(), expected.map(f32::to_bits));
        Ok(())
    }

    fn launches_add_to_what_is_there(space: &ExecutionSpace) -> Result<()> {
        for strategy in STRATEGIES {
            let mut target = View::from_slice(space, [3], &[10; 3])?;
            for _ in 0..2 {
                let args = target.scatter_add().using(strategy);
                space.parallel_for("add", [0..3, 0..3], args, |[_, j], target| target.add(j, 1))?;
            }
            assert_eq!(target.to_vec()?, [16; 3], "{strategy:?}");
        }
        Ok(())
    }

    fn a_reduction_may_scatter_into_two_views(space: &ExecutionSpace) -> Result<()> {
        for strategy in STRATEGIES {
            let (mut matrix, mut bytes) =
                (View::<u32, 2>::zeros(space, [4, 4])?, View::<u8, 1>::zeros(space, [5])?);
            let args = (bytes.scatter(Max).using(strategy), matrix.scatter_add().using(strategy));
            let count = space.parallel_reduce("inner", 0..400, args, Sum, |i, (bytes, matrix)| {
                matrix.add([1 + i % 2, 1 + i / 2 % 2], 1);
                bytes.add(i % 5, (i % 250) as u8);
                1
            })?;
            assert_eq!((count, bytes.to_vec()?), (400, vec![245, 246, 247, 248, 249]), "{strategy:?}");
            assert_eq!(matrix.to_vec()?, [[0; 4], [0, 100, 100, 0], [0, 100, 100, 0], [0; 4]].concat());
        }
        Ok(())
    }

    fn huge_histogram_loses_no_add(space: &ExecutionSpace) -> Result<()> {
        let n = scaled(space, 1 << 22, 1 << 17, 1 << 13);
        let bin = |i: usize| i.trailing_ones() as usize % 8;
        let mut bins = View::<f64, 1>::zeros(space, [8])?;
        space.parallel_for("histogram", 0..n, bins.scatter_add(), move |i, bins| bins.add(bin(i), 0.5))?;
        let mut expected = [0.0; 8];
        (0..n).for_each(|i| expected[bin(i)] += 0.5);
        assert_eq!(bins.to_vec()?, expected);
        Ok(())
    }
);
