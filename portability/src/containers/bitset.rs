//! A fixed number of bits.

use einkorn_atomics::AtomicRef;
use einkorn_runtime::{ExecutionSpace, Result, try_vec};
use einkorn_views::{Atomic, AtomicArg, Read, View};

use super::argument;
use crate::{Patterns, Sum};

const WORD_BITS: usize = u32::BITS as usize;

/// A fixed number of bits in the memory of a space. A kernel gets [`ReadBits`] for `&bits`, and [`AtomicBits`] for
/// [`bits.atomic()`](Self::atomic).
///
/// ```
/// # use einkorn::{containers::Bitset, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let mut seen = Bitset::new(&space, 10)?;
/// let repeats = space.parallel_reduce("squares", 0..100, seen.atomic(), Sum, |i, seen| {
///     usize::from(seen.set(i * i % 10))
/// })?;
/// assert_eq!((seen.count()?, repeats), (6, 94));
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Debug)]
pub struct Bitset {
    /// The bits beyond the length are unspecified.
    words: View<u32, 1>,
    /// A view that takes no memory. It gives a kernel the length, and the bounds check.
    bounds: View<(), 1>,
}

// The methods that may launch a kernel are `#[inline]`. Otherwise every program would contain their GPU code.
impl Bitset {
    /// A bitset of `len` bits, all clear.
    ///
    /// # Errors
    ///
    /// As for [`View::zeros`].
    #[inline]
    pub fn new(space: &ExecutionSpace, len: usize) -> Result<Self> {
        let words = View::zeros(space, [len.div_ceil(WORD_BITS)])?.labelled("Bitset");
        Ok(Self { words, bounds: View::zeros(space, [len])?.labelled("Bitset") })
    }

    /// The number of bits, set or not.
    pub fn len(&self) -> usize {
        self.bounds.len()
    }

    /// Whether the length is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// An argument that lets each iteration get, set and reset any bit.
    pub fn atomic(&mut self) -> AtomicBitsArg<'_> {
        AtomicBitsArg(self)
    }

    /// Sets every bit to `value`. This also makes a bitset usable again after a panic has poisoned it.
    ///
    /// # Errors
    ///
    /// If the driver fails.
    #[inline]
    pub fn fill(&mut self, value: bool) -> Result<()> {
        self.words.fill(if value { !0 } else { 0 })
    }

    /// The number of bits that are set. It waits for the result.
    ///
    /// # Errors
    ///
    /// If a kernel that writes the bitset, or one that is still queued, has panicked.
    #[inline]
    pub fn count(&self) -> Result<usize> {
        let (words, len) = (&self.words, self.len());
        words.space().parallel_reduce("count bits", 0..words.len(), words, Sum, move |i, words| {
            let beyond = WORD_BITS.saturating_sub(len - i * WORD_BITS);
            (words[i] << beyond).count_ones() as usize
        })
    }

    /// A copy of the bits on the host.
    ///
    /// # Errors
    ///
    /// As for [`count`](Self::count), or if the host has not enough memory.
    #[inline]
    pub fn to_vec(&self) -> Result<Vec<bool>> {
        let words = self.words.to_vec()?;
        let mut bits = try_vec(self.len(), false, "a copy of a `Bitset`")?;
        bits.iter_mut()
            .enumerate()
            .for_each(|(index, bit)| *bit = words[index / WORD_BITS] & mask(index) != 0);
        Ok(bits)
    }
}

#[inline(always)]
fn mask(index: usize) -> u32 {
    1 << (index % WORD_BITS)
}

/// What a kernel gets for a `&`[`Bitset`].
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::containers::Bitset;
/// # let space = ExecutionSpace::from_env()?;
/// let mut mask = Bitset::new(&space, 10)?;
/// space.parallel_for("mark", (0..10).step_by(3), mask.atomic(), |i, mask| _ = mask.set(i))?;
/// let sum = space.parallel_reduce("sum", 0..10, &mask, Sum, |i, mask| if mask.get(i) { i } else { 0 })?;
/// assert_eq!(sum, 3 + 6 + 9);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "ConstBitset")]
#[derive(Clone, Copy, Debug)]
pub struct ReadBits<'k> {
    words: Read<'k, u32, 1>,
    bounds: Read<'k, (), 1>,
}

impl ReadBits<'_> {
    /// Whether a bit is set.
    ///
    /// # Panics
    ///
    /// If the index is not below the length.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: usize) -> bool {
        let () = self.bounds[index];
        self.words[index / WORD_BITS] & mask(index) != 0
    }
}

/// What a kernel gets for [`Bitset::atomic`]. Its operations are relaxed atomics, and panic unless the index is below
/// the length.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::containers::Bitset;
/// # let space = ExecutionSpace::from_env()?;
/// // The sieve of Eratosthenes.
/// let mut is_prime = Bitset::new(&space, 30)?;
/// is_prime.fill(true)?;
/// space.parallel_for("sieve", 2..6, is_prime.atomic(), |p, is_prime| {
///     (p * p..30).step_by(p).for_each(|n| _ = is_prime.reset(n));
/// })?;
/// assert_eq!(is_prime.count()?, 2 + 10); // 0, 1 and ten primes
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct AtomicBits<'k> {
    words: Atomic<'k, u32, 1>,
    bounds: Read<'k, (), 1>,
}

impl<'k> AtomicBits<'k> {
    /// Whether a bit is set.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: usize) -> bool {
        self.word(index).load() & mask(index) != 0
    }

    /// Sets a bit, and returns its old value.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, index: usize) -> bool {
        self.word(index).fetch_or(mask(index)) & mask(index) != 0
    }

    /// Clears a bit, and returns its old value.
    #[inline(always)]
    #[track_caller]
    pub fn reset(&self, index: usize) -> bool {
        self.word(index).fetch_and(!mask(index)) & mask(index) != 0
    }

    #[inline(always)]
    #[track_caller]
    fn word(&self, index: usize) -> AtomicRef<'k, u32> {
        let () = self.bounds[index];
        self.words.at(index / WORD_BITS)
    }
}

/// The argument that [`Bitset::atomic`] makes. [`AtomicBits`] has an example.
#[derive(Debug)]
#[must_use = "pass it to a pattern"]
pub struct AtomicBitsArg<'a>(&'a mut Bitset);

argument! {
    impl<'a> &'a Bitset as (&'a View<u32, 1>, &'a View<(), 1>) => ReadBits { words, bounds }, unchanged;
    borrow_views: |bits| (&bits.words, &bits.bounds),
}

argument! {
    impl<'a> AtomicBitsArg<'a> as (AtomicArg<'a, u32, 1>, &'a View<(), 1>) => AtomicBits { words, bounds }, joint;
    borrow_views: |Self(bits)| (bits.words.atomic(), &bits.bounds),
}
