//! Random numbers that are the same on every back end.
//!
//! Give each iteration a stream of its own. The distributions of `rand` and `rand_distr` then work in the kernel:
//!
//! ```
//! use einkorn::{prelude::*, random::Philox};
//! use rand::RngExt;
//!
//! # let space = ExecutionSpace::from_env()?;
//! let (seed, darts) = (42, 10_000);
//! let hits = space.parallel_reduce("darts", 0..darts, (), Sum, move |i, ()| {
//!     let [x, y]: [f64; 2] = Philox::new(seed, i as u64).random();
//!     usize::from(x * x + y * y < 1.0)
//! })?;
//! assert!((4.0 * hits as f64 / darts as f64 - std::f64::consts::PI).abs() < 0.1);
//! # Ok::<(), einkorn::Error>(())
//! ```

use bytemuck::{Pod, Zeroable};
use rand_core::{Infallible, SeedableRng, TryRng, utils};

const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];

/// What each round adds to the key: the fractions of the golden ratio and of √3.
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];

/// The counter-based generator Philox4x32-10. It is not for cryptography.
///
/// A seed has 2⁶⁴ streams of 2⁶⁴ words of 32 bits, and [`seek`](Self::seek) reaches any position in constant time. A
/// `u64` is two words, the low one first. A view can hold generators, and a copy repeats the numbers of its original.
/// The [module](self) shows the use in a kernel.
///
/// ```
/// # use einkorn::random::Philox;
/// let (seed, stream) = (42, 7);
/// let mut random = Philox::new(seed, stream);
/// let first = random.next_u64();
/// assert_eq!(random.position(), 2);
///
/// random.seek(0);
/// assert_eq!(random.next_u64(), first);
/// assert_ne!(Philox::new(seed, stream + 1).next_u64(), first);
/// ```
#[doc(alias("curand", "curandStatePhilox4_32_10_t", "Random_XorShift64_Pool", "rng"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Philox {
    seed: u64,
    stream: u64,
    position: u64,
    /// The remaining words of the current block, then zeros. Each draw shifts them to the front, since a variable index
    /// would force a GPU to keep the array in local memory.
    unused: [u32; 4],
}

impl Philox {
    /// The start of one stream. The seed is the key, and the stream is the upper half of the counter.
    #[inline(always)]
    pub const fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, position: 0, unused: [0; 4] }
    }

    /// The next word.
    #[inline(always)]
    pub fn next_u32(&mut self) -> u32 {
        let [word, b, c, d] =
            if self.position.is_multiple_of(4) { self.current_block() } else { self.unused };
        (self.position, self.unused) = (self.position.wrapping_add(1), [b, c, d, 0]);
        word
    }

    /// The next two words, the low one first.
    #[inline(always)]
    pub fn next_u64(&mut self) -> u64 {
        let (low, high) = (self.next_u32(), self.next_u32());
        u64::from(high) << 32 | u64::from(low)
    }

    /// The number of words of the stream that come before the next one.
    #[inline(always)]
    pub const fn position(&self) -> u64 {
        self.position
    }

    /// Jumps, forwards or back, to where `position` words of the stream have been drawn.
    #[doc(alias = "skipahead")]
    #[inline(always)]
    pub fn seek(&mut self, position: u64) {
        *self = Self { position, unused: [0; 4], ..*self };
        if !position.is_multiple_of(4) {
            let [_, b, c, d] = self.current_block();
            self.unused = match position % 4 {
                1 => [b, c, d, 0],
                2 => [c, d, 0, 0],
                _ => [d, 0, 0, 0],
            };
        }
    }

    /// The Philox function itself: the four words for a counter and a key, as in Random123.
    ///
    /// Words `4n` to `4n + 3` of a stream have the counter `[n, stream]` and the key `seed`, each with its low
    /// half first.
    ///
    /// ```
    /// # use einkorn::random::Philox;
    /// assert_eq!(Philox::block([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    /// ```
    #[inline(always)]
    pub fn block(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
        let ([mut a, mut b, mut c, mut d], [mut left, mut right]) = (counter, key);
        for _ in 0..10 {
            let [a_low, a_high] = halves(MULTIPLIERS[0].wrapping_mul(a as u64));
            let [c_low, c_high] = halves(MULTIPLIERS[1].wrapping_mul(c as u64));
            (a, b, c, d) = (c_high ^ b ^ left, c_low, a_high ^ d ^ right, a_low);
            (left, right) = (left.wrapping_add(KEY_STEPS[0]), right.wrapping_add(KEY_STEPS[1]));
        }
        [a, b, c, d]
    }

    #[inline(always)]
    fn current_block(&self) -> [u32; 4] {
        let ([a, b], [c, d]) = (halves(self.position / 4), halves(self.stream));
        Self::block([a, b, c, d], halves(self.seed))
    }
}

#[inline(always)]
fn halves(number: u64) -> [u32; 2] {
    [number as u32, (number >> 32) as u32]
}

impl TryRng for Philox {
    type Error = Infallible;

    #[inline(always)]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.next_u32())
    }

    #[inline(always)]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.next_u64())
    }

    /// Takes whole words, in little-endian order, and drops what is left of the last.
    #[inline]
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

impl SeedableRng for Philox {
    /// The seed and then the stream, in little-endian order.
    type Seed = [u8; 16];

    #[inline]
    fn from_seed(seed: [u8; 16]) -> Self {
        let both = u128::from_le_bytes(seed);
        Self::new(both as u64, (both >> 64) as u64)
    }

    /// Stream 0 of this seed. Similar seeds need no scrambling.
    #[inline]
    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed, 0)
    }
}
