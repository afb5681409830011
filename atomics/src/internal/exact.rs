//! Exact sums of floats, in a fixed-point accumulator that spans their whole range.
//!
//! The accumulator's unit is the least positive `f64`. It is cut into digits of 32 bits, each stored in an `i64`
//! *word*, so adding a term takes up to three integer additions and no carry. Integer additions commute, so the order
//! of the terms cannot matter.

use einkorn_primitives::Mode;

use crate::AtomicRef;
use crate::reducers::Extremes;
use crate::sealed::Sealed;

/// The magnitude at which a word's excess is carried into the next word. Millions of threads may add to the word before
/// the carry is done, and it still stays below 2^56.
const CARRY_THRESHOLD: u64 = 1 << 55;

const DIGIT: i64 = u32::MAX as i64;

/// Whether a word has passed the threshold. In this form a GPU tests only its upper half.
#[inline(always)]
fn is_full(word: i64) -> bool {
    ((word >> 32) as u32).wrapping_add((CARRY_THRESHOLD >> 32) as u32) >= (CARRY_THRESHOLD >> 31) as u32
}

/// `f32` or `f64`.
#[diagnostic::on_unimplemented(message = "`ExactSum` adds `f32` and `f64`, not `{Self}`")]
pub trait Float: Sealed + Extremes + Into<f64> {
    /// The number of words in a sum: its digits, with room for 2^64 terms, followed by the counts of +∞ and of −∞.
    #[doc(hidden)]
    const WORDS: usize;
    /// The position, in the accumulator, of the bit that stands for the least positive value of this type.
    #[doc(hidden)]
    const LEAST: u32;
    /// The number of bits in the fraction.
    #[doc(hidden)]
    const FRACTION: u32;

    /// Returns the float with this magnitude and sign. Bits above those of infinity give infinity.
    #[doc(hidden)]
    fn compose(bits: u64, is_negative: bool) -> Self;

    #[doc(hidden)]
    const NAN: Self;
}

macro_rules! floats {
    ($($T:ident $Bits:ident)*) => {$(
        impl Sealed for $T {}

        impl Float for $T {
            const WORDS: usize = ((1074 + $T::MAX_EXP + 64) / 32 - Self::LEAST as i32 / 32 + 3) as usize;
            const LEAST: u32 = (1074 + $T::MIN_EXP - $T::MANTISSA_DIGITS as i32) as u32;
            const FRACTION: u32 = $T::MANTISSA_DIGITS - 1;
            const NAN: Self = $T::NAN;

            #[inline(always)]
            fn compose(bits: u64, is_negative: bool) -> Self {
                let magnitude = $T::from_bits(bits.min($T::INFINITY.to_bits().into()) as $Bits);
                if is_negative { -magnitude } else { magnitude }
            }
        }
    )*};
}

floats!(f32 u32 f64 u64);

/// Splits a term into three digits, and returns them with the index of the word to which the first is added. Only the last
/// has a sign. A digit is zero if a sum of `T`s has no word for it.
#[inline(always)]
fn split<T: Float>(term: f64) -> (usize, [i64; 3]) {
    if !term.is_finite() {
        // A NaN counts as both infinities.
        return (T::WORDS - 2, [(term != f64::NEG_INFINITY).into(), (term != f64::INFINITY).into(), 0]);
    }
    let (exponent, fraction) = ((term.to_bits() >> 52) as u32 & 0x7FF, term.to_bits() & ((1 << 52) - 1));
    let place = exponent.saturating_sub(1);
    let magnitude = (fraction | u64::from(exponent > 0) << 52) as i64;
    let wide = i128::from(if term < 0.0 { magnitude.wrapping_neg() } else { magnitude }) << (place % 32);
    let digits = [wide as i64 & DIGIT, wide as i64 >> 32 & DIGIT, (wide >> 64) as i64];
    (((place / 32) as usize).wrapping_sub(T::LEAST as usize / 32), digits)
}

/// The words of a sum, which many threads may add to.
#[derive(Clone, Copy, Debug)]
pub struct Words {
    /// The first word.
    pub start: *mut i64,
    /// The distance between consecutive words, in words.
    pub stride: usize,
    /// Which other threads may add to the words.
    pub mode: Mode,
}

impl Words {
    /// Returns the words that follow the first `count`.
    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        Self { start: self.start.wrapping_add(count.wrapping_mul(self.stride)), ..self }
    }

    /// Adds a term.
    ///
    /// # Safety
    ///
    /// [`Float::WORDS`] words are valid and began as zeros, and other threads access them only through this method. The
    /// term is a sum of up to 2^64 `T`s.
    #[inline(always)]
    pub unsafe fn add<T: Float>(self, term: f64) {
        let (first, digits) = split::<T>(term);
        let add = |k: usize| {
            let word = self.skip(first.wrapping_add(k));
            // SAFETY: the term is a sum of `T`s, so a digit that is not zero falls in one of the valid words.
            digits[k] != 0 && is_full(unsafe { word.first() }.fetch_add(digits[k]))
        };
        // With `|` in place of `||`, a GPU issues all three additions before it waits for one.
        if (add(0) | add(1) | add(2)) && term.is_finite() {
            // SAFETY: the digits are the first `WORDS - 2` words, which are valid and only ever accessed atomically.
            unsafe { carry(self.start, self.stride, self.mode, T::WORDS - 2) }
        }
    }

    /// Adds the word `k` of another sum.
    ///
    /// # Safety
    ///
    /// As for [`add`](Self::add), and `k` is below [`Float::WORDS`].
    #[inline(always)]
    pub unsafe fn add_word<T: Float>(self, k: usize, word: i64) {
        // SAFETY: the words are valid, and are only accessed atomically.
        unsafe {
            let add = |k, value| is_full(self.skip(k).first().fetch_add(value));
            // The last digit and the counts have no word to carry into.
            if k.wrapping_add(3) >= T::WORDS {
                add(k, word);
            } else if add(k, word & DIGIT) | add(k.wrapping_add(1), word >> 32) {
                carry(self.start, self.stride, self.mode, T::WORDS - 2);
            }
        }
    }

    /// # Safety
    ///
    /// The first word is valid for `'a`, and is only accessed atomically.
    #[inline(always)]
    unsafe fn first<'a>(self) -> AtomicRef<'a, i64> {
        // SAFETY: the word is valid, and every access to it is atomic with this mode.
        unsafe { AtomicRef::from_raw(self.start, self.mode) }
    }
}

/// Propagates carries: moves the bits of each word above the low 32 into the next word.
///
/// # Safety
///
/// The first `digits` words are valid, and are only accessed atomically.
#[cold]
#[inline(never)]
unsafe fn carry(start: *mut i64, stride: usize, mode: Mode, digits: usize) {
    for k in 1..digits {
        let words = Words { start, stride, mode }.skip(k - 1);
        // SAFETY: words `k - 1` and `k` are among the first `digits`.
        let (word, next) = unsafe { (words.first(), words.skip(1).first()) };
        let held = word.swap(0);
        word.fetch_add(held & DIGIT);
        next.fetch_add(held >> 32);
    }
}

/// Returns the sum that the words hold plus the terms `more`, rounded to the nearest `T`, with ties to even.
///
/// `word(k)` returns word `k`, which must be within ±2^62.
#[inline(always)]
pub fn round<T: Float, const K: usize>(word: impl Fn(usize) -> i64, more: [f64; K]) -> T {
    let (more, digits) = (more.map(split::<T>), T::WORDS - 2);
    let word = |k: usize| {
        more.iter().fold(word(k), |word, &(first, [low, middle, high])| {
            word.wrapping_add(match k.wrapping_sub(first) {
                0 => low,
                1 => middle,
                2 => high,
                _ => 0,
            })
        })
    };
    match (word(digits) != 0, word(digits + 1) != 0) {
        (true, true) => return T::NAN,
        (false, false) => {}
        (_, is_negative) => return T::compose(u64::MAX, is_negative),
    }
    let is_negative = (0..digits).fold(0, |carry: i64, k| carry.wrapping_add(word(k)) >> 32) < 0;

    // Find the magnitude's highest nonzero digit. `top` holds the three digits that end with it, whether any lower bit
    // is set (the sticky bit), and the digit's index.
    let (mut carry, mut window, mut is_above, mut top) = (0_i64, 0_u128, false, (0, false, 0));
    for k in 0..digits {
        let sum = carry.wrapping_add(if is_negative { word(k).wrapping_neg() } else { word(k) });
        is_above |= window as u32 != 0;
        (carry, window) = (sum >> 32, window >> 32 | u128::from(sum as u32) << 64);
        if sum as u32 != 0 {
            top = (window, is_above, k as i32);
        }
    }
    let (window @ 1.., is_above, k) = top else { return T::compose(0, false) };
    let lowest = 32 * (k - 2 + T::LEAST as i32 / 32);
    let last_place = (lowest + window.ilog2() as i32 - T::FRACTION as i32).max(T::LEAST as i32);
    let dropped = (last_place - lowest) as u32;
    let (kept, rest) = ((window >> dropped) as u64, window << (128 - dropped) | u128::from(is_above));
    let rounds_up = rest > 1 << 127 || rest == 1 << 127 && kept & 1 == 1;
    // The leading bit of a normal number adds one to the exponent, and so does a fraction that rounds up to two.
    T::compose(
        (u64::from(last_place as u32 - T::LEAST) << T::FRACTION) + kept + u64::from(rounds_up),
        is_negative,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_word_is_carried_and_the_sum_stays() {
        for sign in [1, -1] {
            // Bit 1074 stands for one, so word 33 counts in units of 2^-18.
            let mut words = [0; f64::WORDS];
            words[33] = sign * 2 * CARRY_THRESHOLD as i64;
            let all = Words { start: words.as_mut_ptr(), stride: 1, mode: Mode::Serial };
            // SAFETY: the words are this thread's.
            unsafe { all.add::<f64>(0.5) };
            assert!(words.iter().all(|word| word.unsigned_abs() < 1 << 33));
            assert_eq!(round::<f64, 0>(|k| words[k], []), (sign << 38) as f64 + 0.5);
        }
    }
}
