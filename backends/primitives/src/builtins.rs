//! GPU versions of operations that the host gets from its C library or from compiler-rt. Each gives the same bits as
//! the host's version.

macro_rules! per_float {
    ($float:ident: $powi:ident $ldexp:ident = $scale:path;
     $from_u:ident $from_i:ident $to_u:ident $to_i:ident) => {
        /// `x.powi(n)`, with the multiplications in the host's order.
        #[inline(never)]
        pub extern "C" fn $powi(mut x: $float, n: i32) -> $float {
            let (mut bits, mut product) = (n.unsigned_abs(), 1.0);
            loop {
                if bits & 1 == 1 {
                    product *= x;
                }
                bits >>= 1;
                if bits == 0 {
                    return if n < 0 { 1.0 / product } else { product };
                }
                x *= x;
            }
        }

        /// `x` times two to the `n`.
        #[inline(never)]
        pub extern "C" fn $ldexp(x: $float, n: i32) -> $float {
            $scale(x, n)
        }

        /// The cast from `u128`.
        #[inline(never)]
        pub extern "C" fn $from_u(n: u128) -> $float {
            // The top 64 bits round like the whole number, if their lowest bit is set when any dropped bit is.
            let shift = 64_u32.saturating_sub(n.leading_zeros());
            let top = (n >> shift) as u64 | u64::from(n.trailing_zeros() < shift);
            top as $float * f64::from_bits(u64::from(1023 + shift) << 52) as $float
        }

        /// The cast from `i128`.
        #[inline(never)]
        pub extern "C" fn $from_i(n: i128) -> $float {
            let magnitude = $from_u(n.unsigned_abs());
            if n < 0 { -magnitude } else { magnitude }
        }

        /// The cast to `u128`, which saturates.
        #[inline(never)]
        pub extern "C" fn $to_u(x: $float) -> u128 {
            const WORD: f64 = 18_446_744_073_709_551_616.0;
            // Both steps are exact, and each cast saturates.
            let high = (f64::from(x) / WORD) as u64;
            let low = if f64::from(x) >= WORD * WORD {
                u64::MAX
            } else {
                (f64::from(x) - high as f64 * WORD) as u64
            };
            u128::from(high) << 64 | u128::from(low)
        }

        /// The cast to `i128`, which saturates.
        #[inline(never)]
        pub extern "C" fn $to_i(x: $float) -> i128 {
            let magnitude = $to_u(x.abs());
            if x < 0.0 {
                0_i128.saturating_sub_unsigned(magnitude)
            } else {
                0_i128.saturating_add_unsigned(magnitude)
            }
        }
    };
}

per_float!(f64: powi_f64 ldexp_f64 = libm::ldexp; u128_to_f64 i128_to_f64 f64_to_u128 f64_to_i128);
per_float!(f32: powi_f32 ldexp_f32 = libm::ldexpf; u128_to_f32 i128_to_f32 f32_to_u128 f32_to_i128);

/// C's `memcmp`, and its `bcmp`.
///
/// # Safety
///
/// Both addresses are valid for `len` bytes.
#[inline(never)]
pub unsafe extern "C" fn memcmp(a: *const u8, b: *const u8, len: usize) -> i32 {
    // SAFETY: `k` is below `len`, and both addresses are valid for `len` bytes.
    let difference = |k| unsafe { i32::from(*a.add(k)) - i32::from(*b.add(k)) };
    (0..len).map(difference).find(|&difference| difference != 0).unwrap_or(0)
}

/// Replaces the run-time test for a CPU feature that GPUs have too.
#[inline(never)]
pub fn has_feature() -> bool {
    true
}

/// Replaces std's detection of all other CPU features, and reports none.
#[inline(never)]
pub fn no_features() -> u128 {
    0
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn casts_of_128_bits_agree_with_the_hosts() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200_000 {
            // Few set bits make ties, which a sticky bit far below must break.
            let sparse = (0..3).fold(0, |n, _| n | 1_u128 << random.u32(..128));
            for n in [random.u128(..) >> random.u32(..128), sparse, !sparse] {
                assert_eq!((u128_to_f64(n), u128_to_f32(n)), (n as f64, n as f32));
                let n = n as i128;
                assert_eq!((i128_to_f64(n), i128_to_f32(n)), (n as f64, n as f32));
            }
            let near = (random.f64() - 0.5) * 2_f64.powi(random.i32(-2..132));
            for x in
                [near, f64::from_bits(random.u64(..)), sparse as f64, f64::NAN, -f64::INFINITY, 1.0 / 0.0]
            {
                assert_eq!((f64_to_u128(x), f64_to_i128(x)), (x as u128, x as i128), "{x}");
                let x = x as f32;
                assert_eq!((f32_to_u128(x), f32_to_i128(x)), (x as u128, x as i128), "{x}");
            }
        }
    }

    #[test]
    fn integer_powers_agree_with_the_hosts() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..10_000 {
            let (x, n) = (random.f64() * 4.0 - 2.0, black_box(random.i32(-70..70)));
            assert_eq!((powi_f64(x, n), powi_f32(x as f32, n)), (x.powi(n), (x as f32).powi(n)));
        }
    }
}
