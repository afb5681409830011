//! Short transforms in registers.

use num_complex::Complex;

use super::Precision;
use crate::from_fn;

/// `-i z`.
#[inline(always)]
fn quarter_turn<R: Precision>(z: Complex<R>) -> Complex<R> {
    Complex::new(z.im, -z.re)
}

/// `exp(−πi / 4) z`.
#[inline(always)]
fn eighth_turn<R: Precision>(z: Complex<R>) -> Complex<R> {
    (z + quarter_turn(z)).scale(R::FRAC_1_SQRT_2())
}

#[inline(always)]
fn four<R: Precision>([a, b, c, d]: [Complex<R>; 4]) -> [Complex<R>; 4] {
    let (sums, difference, turned) = ([a + c, b + d], a - c, quarter_turn(b - d));
    [sums[0] + sums[1], difference + turned, sums[0] - sums[1], difference - turned]
}

/// The forward transform of 2, 4, 8 or 16 elements, or of an odd number. `root(k)` is `exp(−2πi k / K)`.
#[inline(always)]
pub(super) fn transform<R: Precision, const K: usize>(
    x: [Complex<R>; K],
    root: impl Fn(usize) -> Complex<R>,
) -> [Complex<R>; K] {
    match K {
        2 => from_fn(|k| if k == 0 { x[0] + x[K - 1] } else { x[0] - x[K - 1] }),
        4 => {
            let y = four(from_fn(|k| x[k]));
            from_fn(|k| y[k])
        }
        8 => {
            let (even, [a, b, c, d]) = (four(from_fn(|k| x[2 * k])), four(from_fn(|k| x[2 * k + 1])));
            let odd = [a, eighth_turn(b), quarter_turn(c), quarter_turn(eighth_turn(d))];
            from_fn(|k| if k < 4 { even[k] + odd[k] } else { even[k - 4] - odd[k - 4] })
        }
        16 => {
            // It is a square of 4 × 4, with twiddle factors between the transforms of its columns and of its rows.
            let columns: [_; 4] = from_fn(|j| four(from_fn(|k| x[4 * k + j])));
            let (sin, cos) = (R::of(0.382_683_432_365_089_8), R::of(0.923_879_532_511_286_7));
            let twiddle = |z: Complex<R>, turns: usize| match turns {
                0 => z,
                1 => z * Complex::new(cos, -sin),
                2 => eighth_turn(z),
                3 => z * Complex::new(sin, -cos),
                4 => quarter_turn(z),
                6 => quarter_turn(eighth_turn(z)),
                _ => z * Complex::new(-cos, sin),
            };
            let rows: [_; 4] = from_fn(|k| four(from_fn(|j| twiddle(columns[j][k], j * k))));
            from_fn(|k| rows[k % 4][k / 4])
        }
        // Opposite elements share their cosines and their sines.
        _ => from_fn(|k| {
            (1..K / 2 + 1).fold(x[0], |sum, j| {
                let (turn, sign) =
                    if j * k % K <= K / 2 { (j * k % K, R::one()) } else { (K - j * k % K, -R::one()) };
                let w = if turn == 0 { Complex::new(R::one(), R::zero()) } else { root(turn) };
                sum + (x[j] + x[K - j]).scale(w.re) - quarter_turn(x[j] - x[K - j]).scale(sign * w.im)
            })
        }),
    }
}
