//! The functions of the libm crate, except for `exp` and `log`. Those are written for a GPU, with one branch and with
//! fused multiply-adds.
//!
//! Their polynomials are Chebyshev fits, whose relative error is below 2⁻⁵⁶.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

pub(super) use libm::*;

/// The rounding error of [`LN_2`].
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;

/// Horner's rule, with the highest coefficient first.
macro_rules! polynomial {
    ($x:ident: $first:literal $(, $next:literal)*) => {{
        let sum: f64 = $first;
        $(let sum = sum.mul_add($x, $next);)*
        sum
    }};
}

/// Computes `e^x` as `2^k e^r`, where `r` is at most half of ln 2.
#[inline]
pub(super) fn exp(x: f64) -> f64 {
    /// Adding this constant rounds a number to an integer, which lands in the lowest bits of the sum.
    const ROUND: f64 = (3_u64 << 51) as f64;
    let rounded = x.mul_add(LOG2_E, ROUND);
    let (k, bits) = (ROUND - rounded, rounded.to_bits());
    let r = k.mul_add(LN_2_REST, k.mul_add(LN_2, x));
    let e = polynomial!(r:
        2.510_047_250_569_499_6e-8, 2.762_020_159_103_154_7e-7, 2.755_726_827_690_569_6e-6, 2.480_152_105_786_820_4e-5,
        1.984_126_986_317_155_7e-4, 1.388_888_891_736_708_1e-3, 8.333_333_333_330_039e-3, 4.166_666_666_662_382_4e-2,
        0.166_666_666_666_666_69, 0.500_000_000_000_000_1, 1.0, 1.0);
    if x.abs() < 708.0 {
        return f64::from_bits(e.to_bits().wrapping_add(bits << 52));
    }
    // Scaling by two factors rounds a subnormal or infinite result only once.
    let power = |k: i64| f64::from_bits((k.wrapping_add(1023) as u64) << 52);
    let k = i64::from(bits as i32);
    match () {
        () if x.abs() < 1000.0 => e * power(k >> 1) * power(k.wrapping_sub(k >> 1)),
        () if x < 0.0 => 0.0,
        () => x + f64::INFINITY,
    }
}

/// Computes `ln x` as `k ln 2 + ln(1 + f)`, where `1 + f` is within a factor √2 of one, and `ln(1 + f)` is
/// `2 atanh(f / (2 + f))`.
#[inline]
pub(super) fn log(mut x: f64) -> f64 {
    let mut scaled = 0;
    if !(f64::MIN_POSITIVE..f64::INFINITY).contains(&x) {
        match () {
            () if x == 0.0 => return f64::NEG_INFINITY,
            () if x < 0.0 => return f64::NAN,
            () if !x.is_finite() => return x + x,
            () => (x, scaled) = (x * (1_u64 << 54) as f64, 54),
        }
    }
    let k = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()).cast_signed() >> 52;
    let f = f64::from_bits(x.to_bits().wrapping_sub((k << 52).cast_unsigned())) - 1.0;
    let (s, half_square, k) = (f / (2.0 + f), 0.5 * f * f, f64::from((k as i32).wrapping_sub(scaled)));
    let z = s * s;
    let series = polynomial!(z:
        0.146_178_071_534_173_25, 0.153_316_117_220_550_08, 0.181_828_924_325_368_7, 0.222_222_110_893_794_96,
        0.285_714_286_262_538_36, 0.399_999_999_998_988_9, 0.666_666_666_666_667);
    let small = s.mul_add(z.mul_add(series, half_square), k.mul_add(LN_2_REST, -half_square));
    k.mul_add(LN_2, f + small)
}

#[cfg(test)]
mod tests {
    use super::{exp, log};

    #[test]
    fn both_are_within_a_unit_in_the_last_place_of_the_hosts() {
        let mut random = fastrand::Rng::with_seed(4);
        let edges =
            [0.0, 1.0, 708.0, 709.78, 709.79, 745.1, 745.2, 1e3, 1e300, 5e-324, f64::INFINITY, f64::NAN];
        let draw = |_| {
            [
                f64::from_bits(random.u64(..)),
                760.0 * random.f64(),
                2.0 * random.f64(),
                1.0 + 1e-9 * random.f64(),
            ]
        };
        for x in (0..100_000).flat_map(draw).chain(edges).flat_map(|x| [x, -x]) {
            for (found, expected) in [(exp(x), x.exp()), (log(x), x.ln())] {
                let is_close = found.to_bits().abs_diff(expected.to_bits()) <= 1;
                assert!(
                    is_close || found.is_nan() && expected.is_nan(),
                    "{found:e} for {expected:e} at {x:e}"
                );
            }
        }
    }
}
