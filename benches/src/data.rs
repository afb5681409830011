//! Inputs that both sides compute for themselves, and outputs that they compare where they lie.
//!
//! `native/bench.h` has the same functions.

use einkorn::prelude::*;
use einkorn::{Element, Layout, Pack, Result};

/// The largest accepted distance between two outputs, relative to their Euclidean norm.
///
/// Reordering a sum of 2^27 terms moves it by about 1e-12. Dropping one term moves it by about 1e-8.
pub const TOLERANCE: f64 = 1e-10;

/// Scrambles the low 32 bits of an index.
///
/// With one round fewer, the sequences correlate with a digest's weights. Its projection then outgrows the
/// norm, and so does the rounding.
#[inline]
pub fn hash(index: usize) -> u32 {
    let x = (index as u32).wrapping_add(1).wrapping_mul(0x9e37_79b1);
    let x = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b);
    let x = (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35);
    x ^ (x >> 16)
}

/// Number `index` of the sequence `seed`, which is below 16. It is uniform in [0, 1).
#[inline]
pub fn uniform(seed: usize, index: usize) -> f64 {
    f64::from(hash(index + (seed << 28))) / 4_294_967_296.0
}

/// One of `2^bits` cells, at most 2^24. If `skewed`, each power of two is about as likely as any other, so
/// the first cells are crowded.
#[inline]
pub fn cell(index: usize, bits: u32, skewed: bool) -> usize {
    let hash = hash(index);
    let shift = if skewed { ((hash >> 24) * (bits + 1)) >> 8 } else { 0 };
    ((hash & ((1 << bits) - 1)) >> shift) as usize
}

/// The first `n` numbers of the sequence `seed`.
pub fn noise(space: &ExecutionSpace, n: usize, seed: usize) -> Result<View<f64, 1>> {
    let mut view = View::zeros(space, [n])?;
    space.parallel_for("noise", 0..n, &mut view, move |i, x| *x = uniform(seed, i))?;
    Ok(view)
}

/// A view whose element with the row-major number `i` is `value(i)`, which the host computes.
pub fn filled<T: Element, const N: usize>(
    space: &ExecutionSpace,
    extents: [usize; N],
    value: impl Fn(usize) -> T,
) -> Result<View<T, N>> {
    View::from_slice(space, extents, &Vec::from_iter((0..extents.iter().product()).map(value)))
}

/// A checksum of an output: a random projection, and the sum of squares.
///
/// Each value enters the projection with a pseudo-random weight between 1 and 2, of either sign. So two
/// projections differ by about the Euclidean distance of their outputs, even if values only swap places.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Digest {
    projection: f64,
    squares: f64,
}

impl Digest {
    /// NaN agrees with nothing. Nor does an output of zeros, which is one that nobody wrote.
    pub fn agrees_with(self, reference: Self, tolerance: f64) -> bool {
        let norm = reference.squares.sqrt();
        let close = |a: f64, b: f64| (a - b).abs() < tolerance * norm;
        close(self.projection, reference.projection) && close(self.squares.sqrt(), norm)
    }
}

#[inline]
fn weight(index: usize) -> f64 {
    let centred = 2.0 * uniform(15, index) - 1.0;
    if centred < 0.0 { centred - 1.0 } else { centred + 1.0 }
}

/// An element that is a fixed number of scalars.
pub trait Scalars: Element {
    /// What the element at `index` adds to the two sums of a [`Digest`].
    fn terms(self, index: usize) -> (f64, f64);
}

impl Scalars for f64 {
    #[inline]
    fn terms(self, index: usize) -> (f64, f64) {
        (weight(index) * self, self * self)
    }
}

macro_rules! as_f64 {
    ($($number:ty)*) => {$(
        impl Scalars for $number {
            #[inline]
            fn terms(self, index: usize) -> (f64, f64) {
                (self as f64).terms(index)
            }
        }
    )*};
}

as_f64!(f32 u8 i32 u32 u64);

impl<T: Scalars, const K: usize> Scalars for [T; K]
where
    Self: Element,
{
    #[inline]
    fn terms(self, index: usize) -> (f64, f64) {
        (0..K).map(|k| self[k].terms(index * K + k)).fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1))
    }
}

impl Scalars for einkorn_numerics::Complex<f64> {
    #[inline]
    fn terms(self, index: usize) -> (f64, f64) {
        [self.re, self.im].terms(index)
    }
}

/// What a case computes: a view, or a number on the host.
pub trait Output {
    fn digest(&self) -> Result<Digest>;
}

impl Output for f64 {
    fn digest(&self) -> Result<Digest> {
        let (projection, squares) = self.terms(0);
        Ok(Digest { projection, squares })
    }
}

impl<A: Output, B: Output> Output for (A, B) {
    fn digest(&self) -> Result<Digest> {
        let (a, b) = (self.0.digest()?, self.1.digest()?);
        Ok(Digest { projection: a.projection + 2.0 * b.projection, squares: a.squares + b.squares })
    }
}

impl<T: Scalars, const N: usize> Output for Pack<T, N> {
    fn digest(&self) -> Result<Digest> {
        View::<T, 1>::uninit(self.space(), self.flat().extents())?.copy_from(&self.flat())?.digest()
    }
}

impl<T: Scalars, const N: usize, L: Layout> Output for View<T, N, L> {
    fn digest(&self) -> Result<Digest> {
        let packed = View::<T, N>::uninit(self.space(), self.extents())?.copy_from(self)?;
        let flat = packed.view().reshape([self.len()])?;
        let (projection, squares) =
            self.space().parallel_reduce("digest", 0..self.len(), flat, (Sum, Sum), |i, x| x[i].terms(i))?;
        Ok(Digest { projection, squares })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_sees_errors_but_not_rounding() -> Result<()> {
        let space = ExecutionSpace::open("serial")?;
        let values = noise(&space, 100_000, 0)?.to_vec()?;
        let digest = |change: fn(&mut [f64])| {
            let mut values = values.clone();
            change(&mut values);
            View::from_slice(&space, [values.len()], &values)?.digest()
        };
        let reference = digest(|_| ())?;
        assert!(digest(|x| x.iter_mut().for_each(|x| *x = x.next_up()))?.agrees_with(reference, TOLERANCE));
        assert!(!digest(|x| x[77_777] += 1e-6)?.agrees_with(reference, TOLERANCE));
        assert!(!digest(|x| x.swap(5, 6))?.agrees_with(reference, TOLERANCE));
        assert!(!digest(|x| x[0] = f64::NAN)?.agrees_with(reference, TOLERANCE));
        let zeros = digest(|x| x.fill(0.0))?;
        assert!(!zeros.agrees_with(zeros, TOLERANCE));
        Ok(())
    }
}
