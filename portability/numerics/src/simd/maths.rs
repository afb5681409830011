//! The maths functions.
//!
//! `exp`, `ln`, `sin` and `cos` have no branch within a lane, so the optimiser puts each of their steps into one vector instruction. They
//! reduce the argument by a constant whose pieces multiply exactly, and sum a Taylor series. Integers are made and read through the bits
//! of floats, since AVX2 cannot convert those of 64 bits.

use std::hint::select_unpredictable as select;

use bytemuck::cast;
use einkorn::Real;

use super::{Mask, Simd};

/// What differs between `f32` and `f64`.
struct Format {
    /// The bits of the fraction, and the bias of the exponent.
    fraction: u32,
    bias: u64,
    /// Beyond this, `exp` gives zero or infinity.
    exp_limit: f64,
    /// Below this, the multiple of π / 2 has no more bits than each piece of that lacks.
    angle_limit: f64,
    ln_2: [f64; 2],
    half_pi: &'static [f64],
    /// The terms of the series of `exp`, of `ln`, and of `sin` and `cos`.
    terms: [usize; 3],
}

const SINGLE: Format = Format {
    fraction: 23,
    bias: 127,
    exp_limit: 110.0,
    angle_limit: 6e3,
    ln_2: [0.693145751953125, 1.428606765330187e-06],
    half_pi: &[
        1.57080078125,
        -4.453584551811218e-06,
        -8.706138032721356e-10,
        6.222800053024002e-14,
        5.721188916458728e-18,
    ],
    terms: [6, 5, 5],
};

const DOUBLE: Format = Format {
    fraction: 52,
    bias: 1023,
    exp_limit: 760.0,
    angle_limit: 1e6,
    ln_2: [0.6931471803691238, 1.9082149292705877e-10],
    half_pi: &[1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32],
    terms: [12, 10, 8],
};

#[inline(always)]
const fn format<R>() -> Format {
    if size_of::<R>() == 4 { SINGLE } else { DOUBLE }
}

/// `1 / k!`.
const INVERSE_FACTORIALS: [f64; 20] = {
    let (mut all, mut factorial, mut k) = ([1.0; 20], 1.0, 1);
    while k < 20 {
        factorial *= k as f64;
        all[k] = 1.0 / factorial;
        k += 1;
    }
    all
};

/// Changes the bits of a float. Those of an `f32` are the low half.
#[inline(always)]
fn with_bits<R: Real>(x: R, change: impl Fn(u64) -> u64) -> R {
    if const { size_of::<R>() == 4 } {
        cast(change(cast::<R, u32>(x).into()) as u32)
    } else {
        cast(change(cast(x)))
    }
}

/// Adding this rounds a small number to an integer, which is then in the low bits.
#[inline(always)]
fn shifter<R: Real>() -> R {
    R::of((3_u64 << (format::<R>().fraction - 1)) as f64)
}

/// Two to the power of an integer, within the range of normal numbers.
#[inline(always)]
fn power_of_two<R: Real>(exponent: R) -> R {
    let Format { fraction, bias, .. } = format::<R>();
    with_bits(exponent + shifter(), |bits| bits.wrapping_add(bias) << fraction)
}

/// `coefficient(0) + coefficient(1) x + …`, with so many terms.
#[inline(always)]
fn series<R: Real, const N: usize>(
    x: Simd<R, N>,
    terms: usize,
    coefficient: impl Fn(usize) -> f64,
) -> Simd<R, N> {
    // The even and the odd terms are two chains of half the latency.
    let (square, mut sums) = (x * x, [Simd::splat(R::zero()); 2]);
    // Spelt out, because the optimiser must see each coefficient as a constant.
    macro_rules! steps {
        ($($k:literal)*) => {$(
            let k: usize = $k;
            if k + 2 < terms {
                sums[k % 2] = sums[k % 2] * square + R::of(coefficient(k));
            } else if k < terms {
                sums[k % 2] = Simd::splat(R::of(coefficient(k)));
            }
        )*};
    }
    steps!(11 10 9 8 7 6 5 4 3 2 1 0);
    sums[1] * x + sums[0]
}

macro_rules! by_lane {
    ($($name:ident)*; $($pair:ident)*) => {
        $(
            #[doc = concat!("`", stringify!($name), "` of each lane.")]
            #[inline(always)]
            pub fn $name(self) -> Self {
                self.map(R::$name)
            }
        )*
        $(
            #[doc = concat!("`", stringify!($pair), "` of each pair of lanes.")]
            #[inline(always)]
            pub fn $pair(self, other: Self) -> Self {
                self.zip_map(other, R::$pair)
            }
        )*
    };
}

/// These have instructions.
impl<R: Real, const N: usize> Simd<R, N> {
    by_lane!(abs sqrt recip floor ceil trunc round; min max copysign);

    /// `self * factor + term`, rounded once.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self::from_fn(|lane| self[lane].mul_add(factor[lane], term[lane]))
    }

    /// The lanes that are NaN.
    #[inline(always)]
    pub fn is_nan(self) -> Mask<N> {
        Mask(self.map(R::is_nan).0)
    }
}

/// For these, each lane calls the maths library.
impl<R: Real, const N: usize> Simd<R, N> {
    by_lane!(tan asin acos atan sinh cosh tanh asinh acosh atanh cbrt exp2 exp_m1 ln_1p log2 log10; powf atan2 hypot);
}

/// These are computed in vectors.
impl<R: Real, const N: usize> Simd<R, N> {
    /// The nearest integer to each lane, for lanes that are small.
    #[inline(always)]
    fn nearest(self) -> Self {
        self + shifter::<R>() - shifter::<R>()
    }

    /// `exp` of each lane.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let Format { exp_limit, ln_2, terms, .. } = format::<R>();
        let limit = R::of(exp_limit);
        let x = self.map(|x| select(x > limit, limit, x)).map(|x| select(x < -limit, -limit, x));
        let k = (x * R::LOG2_E()).nearest();
        let r = x - k * R::of(ln_2[0]) - k * R::of(ln_2[1]);
        let near_one = r * r * series(r, terms[0], |k| INVERSE_FACTORIALS[k + 2]) + r + R::one();
        // In two steps, the result may also be subnormal or infinite.
        let half = (k * R::of(0.5)).nearest();
        near_one * half.map(power_of_two) * (k - half).map(power_of_two)
    }

    /// `ln` of each lane.
    #[inline(always)]
    pub fn ln(self) -> Self {
        let (Format { fraction, bias, ln_2, terms, .. }, splat) =
            (format::<R>(), |x: f64| Self::splat(R::of(x)));
        let (is_tiny, whole) =
            (self.simd_lt(Self::splat(R::min_positive_value())), (1_u64 << fraction) as f64);
        let x = self * is_tiny.select(splat(whole), splat(1.0));
        let exponent =
            x.map(|x| with_bits(x, |bits| bits >> fraction | (bias + u64::from(fraction)) << fraction));
        let m = x.map(|x| with_bits(x, |bits| bits & ((1 << fraction) - 1) | bias << fraction));
        let is_large = m.simd_gt(Self::splat(R::SQRT_2()));
        let e = exponent - R::of(whole + bias as f64) - is_tiny.select(splat(fraction.into()), splat(0.0))
            + is_large.select(splat(1.0), splat(0.0));
        // ln(1 + f) is 2 atanh(s), and 2 s is f − s f.
        let f = m * is_large.select(splat(0.5), splat(1.0)) - R::one();
        let s = f / (f + R::of(2.0));
        let rest = s * (f - s * s * series(s * s, terms[1], |k| 2.0 / (2 * k + 3) as f64));
        let result = e * R::of(ln_2[0]) + (f - (rest - e * R::of(ln_2[1])));
        self.zip_map(result, |x, result| {
            let special = select(x == R::zero(), R::neg_infinity(), select(x < R::zero(), R::nan(), x));
            select((x > R::zero()) & (x < R::infinity()), result, special)
        })
    }

    /// `sin` and `cos` of each lane. Beyond 10⁶, or 6,000 for `f32`, a lane calls the maths library.
    #[inline(always)]
    pub fn sin_cos(self) -> (Self, Self) {
        let Format { angle_limit, half_pi, terms, .. } = format::<R>();
        let k = (self * R::FRAC_2_PI()).nearest();
        // `low` is what the subtractions have rounded away.
        let (mut high, mut low) = (self - k * R::of(half_pi[0]), Self::splat(R::zero()));
        for &piece in &half_pi[1..half_pi.len() - 1] {
            let (old, term) = (high, k * R::of(piece));
            high = old - term;
            low += old - high - term;
        }
        low -= k * R::of(half_pi[half_pi.len() - 1]);
        let (r, square) = (high + low, (high + low) * (high + low));
        let alternating = |first: usize| {
            move |k: usize| INVERSE_FACTORIALS[first + 2 * k] * if k.is_multiple_of(2) { -1.0 } else { 1.0 }
        };
        let sin = (r + (high - r + low + r * square * series(square, terms[2], alternating(3))))
            .zip_map(self, |sin, x| select(x == R::zero(), x, sin));
        let cos = square * series(square, terms[2], alternating(2)) + R::one();
        let quadrant = k - (k * R::of(0.25) - R::of(0.375)).nearest() * R::of(4.0);
        let is = |number: f64| quadrant.simd_eq(Self::splat(R::of(number)));
        let (sin, cos) = ((is(1.0) | is(3.0)).select(cos, sin), (is(1.0) | is(3.0)).select(sin, cos));
        let (mut sin, mut cos) =
            ((is(2.0) | is(3.0)).select(-sin, sin), (is(1.0) | is(2.0)).select(-cos, cos));
        let is_far = self.abs().simd_gt(Self::splat(R::of(angle_limit)));
        if is_far.any() {
            let [far_sin, far_cos] = self.far_sin_cos();
            (sin, cos) = (is_far.select(far_sin, sin), is_far.select(far_cos, cos));
        }
        (sin, cos)
    }

    #[cold]
    #[inline(never)]
    fn far_sin_cos(self) -> [Self; 2] {
        [self.map(R::sin), self.map(R::cos)]
    }

    /// The first result of [`sin_cos`](Self::sin_cos).
    #[inline(always)]
    pub fn sin(self) -> Self {
        self.sin_cos().0
    }

    /// The second result of [`sin_cos`](Self::sin_cos).
    #[inline(always)]
    pub fn cos(self) -> Self {
        self.sin_cos().1
    }
}
