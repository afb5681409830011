//! Kernels compute the bits that the host computes, unless they ask for fusion.

use einkorn::Result;
use einkorn::prelude::*;
use num_traits::Float;

use crate::support::assert_same;

fn operations<T: Float>([a, b, c]: [T; 3]) -> [T; 8] {
    [a + b, a - b, a * b, a / b, a % b, a.sqrt(), a * b + c, a.mul_add(b, c)]
}

fn same_bits_as_the_host<T>(space: &ExecutionSpace, any_bits: fn(u64) -> T) -> Result<()>
where
    T: Float + bytemuck::Pod + Send + Sync + std::fmt::Debug,
{
    let number = |x: f64| T::from(x).unwrap();
    let mut edges = [0.0, -0.0, 1.0, -7.0, 0.1, 1e18, f64::INFINITY, f64::NAN].map(number).to_vec();
    edges.extend([T::max_value(), T::min_positive_value(), any_bits(1), -any_bits(12345)]);
    let mut inputs: Vec<[T; 3]> = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b, a])).collect();
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..500 {
        inputs.push([(); 3].map(|()| any_bits(random.u64(..))));
        inputs.push([(); 3].map(|()| number(random.f64() * 20.0 - 10.0)));
    }

    let x = View::from_slice(space, [inputs.len()], &inputs)?;
    let mut y = View::<[T; 8], 1>::zeros(space, x.extents())?;
    space.parallel_for("operations", 0..x.len(), (&x, &mut y), |i, (x, y)| *y = operations(x[i]))?;
    // The sign and the payload of a NaN are not specified.
    let bits = |results: [T; 8]| results.map(|x| (!x.is_nan()).then(|| x.integer_decode()));
    for (input, found) in inputs.into_iter().zip(y.to_vec()?) {
        assert_same(&bits(found), &bits(operations(input)), input);
    }
    Ok(())
}

on_every_space!(
    fn f64_has_the_bits_of_the_host(space: &ExecutionSpace) -> Result<()> {
        same_bits_as_the_host(space, f64::from_bits)
    }

    fn f32_has_the_bits_of_the_host(space: &ExecutionSpace) -> Result<()> {
        same_bits_as_the_host(space, |bits| f32::from_bits(bits as u32))
    }

    fn integers_and_casts_agree_with_the_host(space: &ExecutionSpace) -> Result<()> {
        fn results([a, b]: [i64; 2]) -> [i64; 8] {
            let float = f64::from_bits(a as u64);
            let high = ((i128::from(a) * i128::from(b)) >> 64) as i64;
            let (quotient, remainder) = (a.checked_div(b).unwrap_or(-1), a.checked_rem(b).unwrap_or(-1));
            let narrow = i64::from((a as i8).wrapping_mul(b as i8));
            let casts = [float as i64, i64::from(float as u8), (a as f32).to_bits().into()];
            [quotient, remainder, high, narrow, a.wrapping_shr(b as u32), casts[0], casts[1], casts[2]]
        }
        let edges = [0, 1, -1, 64, i64::MIN, i64::MAX, f64::NAN.to_bits() as i64, 300_f64.to_bits() as i64];
        let mut inputs: Vec<_> = edges.iter().flat_map(|&a| edges.map(|b| [a, b])).collect();
        let mut random = fastrand::Rng::with_seed(6);
        inputs.extend((0..400).map(|_| [(); 2].map(|()| random.i64(..) >> random.u32(..64))));

        let x = View::from_slice(space, [inputs.len()], &inputs)?;
        let mut y = View::zeros(space, x.extents())?;
        space.parallel_for("integers", 0..x.len(), (&x, &mut y), |i, (x, y)| *y = results(x[i]))?;
        assert_same(&y.to_vec()?, &inputs.into_iter().map(results).collect::<Vec<_>>(), ());
        Ok(())
    }

    /// One closure under both policies: each must get its own device code.
    fn a_regrouped_range_keeps_a_compensated_sum_in_order(space: &ExecutionSpace) -> Result<()> {
        let large = 2_f64.powi(53);
        let x = View::from_slice(space, [101], &[vec![large], vec![1.0; 100]].concat())?;
        let found = space.parallel_reduce("sums", (0..1).regrouped(), &x, Sum, |_, x| {
            let (mut sum, mut lost, mut small) = (0.0, 0.0, 0.0);
            for j in 0..x.len() {
                let (before, term) = (sum, x[j] - lost);
                sum += term;
                lost = (sum - before) - term;
            }
            for j in 1..x.len() {
                small -= x[j];
            }
            [sum, small]
        })?;
        assert_eq!(found, [large + 100.0, -100.0]);
        Ok(())
    }

    fn only_a_fused_range_may_round_once(space: &ExecutionSpace) -> Result<()> {
        let [a, b, c] = [1.0 + 2_f64.powi(-30), 1.0 - 2_f64.powi(-30), -1.0];
        let (twice, once) = (0.0, -(2_f64.powi(-60)));
        let x = View::from_slice(space, [3], &[a, b, c])?;
        fn body(_: usize, x: einkorn::Read<'_, f64, 1>) -> f64 {
            x[0] * x[1] + x[2]
        }
        let fused = space.parallel_reduce("fused", (0..1).fused(), &x, Sum, body)?;
        assert!(fused == once || fused == twice, "{fused:e}");
        assert_eq!(space.parallel_reduce("exact", 0..1, &x, Sum, body)?, twice);

        let mut y = View::<f64, 2>::zeros(space, [2, 2])?;
        space.parallel_for("fused", [0..2, 1..2].fused(), (&x, &mut y), |_, (x, y)| *y = body(0, x) + 0.5)?;
        assert_eq!(y.to_vec()?, [0.0, 0.5, 0.0, 0.5]);
        Ok(())
    }
);
