//! Transforms of real numbers.
//!
//! A line of even length is transformed as half as many complex numbers, whose parts are its even and its odd elements. One of odd length
//! is transformed as complex numbers without imaginary parts.

use einkorn::prelude::*;
use einkorn::{Layout, LayoutRight, Ranges, Result};
use num_complex::Complex;

use super::line::{Spare, root, table};
use super::{Fft, Precision, check_axes};
use crate::vendor::cufft::{MOST_AXES, Plans};
use crate::{check_extents, from_fn};

/// A plan for transforms of real numbers, as NumPy's `rfftn` and `irfftn`. [The module](super) has an example.
///
/// Along the last of its listed axes, of length `n`, the spectrum has only the `n / 2 + 1` frequencies that are not negative.
#[doc(alias("rfftn", "irfftn", "r2c", "c2r"))]
pub struct RealFft<R, const N: usize> {
    /// cuFFT's plans and the number of the axes, if those are the last ones. Its inverse would change the spectrum, and is not used.
    by_vendor: Option<(Plans, usize)>,
    extents: [usize; N],
    axis: usize,
    /// The transform of the packed lines along `axis`, and that of the spectrum along the other axes.
    packed: Fft<R, N>,
    others: Fft<R, N>,
    /// `exp(−2πi k / n)` for each frequency along `axis`.
    roots: View<Complex<R>, 1>,
    spares: [Spare<R>; 2],
}

impl<R, const N: usize> std::fmt::Debug for RealFft<R, N> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RealFft").field("extents", &self.extents).finish_non_exhaustive()
    }
}

/// One coordinate of an index, and the index with others in its place. Neither takes it out of registers.
#[inline(always)]
fn along<const N: usize>(at: [usize; N], axis: usize) -> (usize, impl Fn(usize) -> [usize; N]) {
    let own = (0..N).fold(0, |found, each| if each == axis { at[each] } else { found });
    (own, move |other| from_fn(|each| if each == axis { other } else { at[each] }))
}

impl<R: Precision, const N: usize> RealFft<R, N> {
    /// Plans the transforms of real views with these extents along these axes, on `space`.
    ///
    /// # Errors
    ///
    /// As for [`Fft::new`], and if there is no axis.
    pub fn new(space: &ExecutionSpace, extents: [usize; N], axes: &[usize]) -> Result<Self> {
        check_axes(extents, axes)?;
        let Some((&axis, others)) = axes.split_last() else {
            return fail!(ShapeMismatch, "a real transform needs an axis");
        };
        let (n, with) = along(extents, axis);
        let packed = Fft::new(space, with(if n.is_multiple_of(2) { n / 2 } else { n }), &[axis])?;
        let (others, roots) =
            (Fft::new(space, with(n / 2 + 1), others)?, table(space, n / 2 + 1, |k| root(k, n))?);
        let are_last = axis == N - 1 && axes.iter().all(|&axis| axis >= N - axes.len() && extents[axis] > 1);
        let by_vendor =
            Plans::new(space).filter(|_| are_last && axes.len() <= MOST_AXES).zip(Some(axes.len()));
        Ok(Self { by_vendor, extents, axis, packed, others, roots, spares: Default::default() })
    }

    /// The extents of a spectrum.
    pub fn spectrum_extents(&self) -> [usize; N] {
        self.others.extents
    }

    fn check(&self, real: [usize; N], spectrum: [usize; N]) -> Result<()> {
        check_extents("RealFft", "x", real, self.extents)?;
        check_extents("RealFft", "spectrum", spectrum, self.spectrum_extents())
    }

    /// Sets `spectrum` to the transform of `x`.
    pub fn forward(
        &mut self,
        x: &Span<R, N, impl Layout>,
        spectrum: &mut Span<Complex<R>, N, impl Layout>,
    ) -> Result<()> {
        self.check(x.extents(), spectrum.extents())?;
        let (space, axis, extents) = (self.packed.space.clone(), self.axis, self.packed.extents);
        let (lens, flat) = ([x.len(), spectrum.len()], x.view().into_layout::<LayoutRight>());
        if let Some((plans, count)) = self.by_vendor.as_mut().filter(|_| !x.is_empty())
            && let Ok(x) = flat.and_then(|x| x.reshape([lens[0]]))
            && let Ok(mut y) =
                spectrum.view_mut().into_layout::<LayoutRight>().and_then(|y| y.reshape([lens[1]]))
            && plans.real(&space, &self.extents[N - *count..], &x, &mut y)?
        {
            return Ok(());
        }
        let (len, is_even) = (extents[axis], self.extents[axis].is_multiple_of(2));
        let mut work = self.spares[0].take(&space, extents.iter().product())?.reshape(extents)?;
        space.parallel_for("fft pack", Ranges(work.indices()), (x, &mut work), move |at, (x, z)| {
            let (j, with) = along(at, axis);
            *z = if is_even {
                Complex::new(x[with(2 * j)], x[with(2 * j + 1)])
            } else {
                Complex::new(x[at], R::zero())
            };
        })?;
        self.packed.forward_in_place(&mut work)?;
        space.parallel_for(
            "fft unpack",
            Ranges(spectrum.indices()).fused(),
            (&work, &self.roots, &mut *spectrum),
            move |at, (z, roots, y)| {
                let (k, with) = along(at, axis);
                let (own, other) =
                    (z[with(if k == len { 0 } else { k })], z[with(if k == 0 { 0 } else { len - k })].conj());
                *y = if is_even {
                    (own + other - Complex::<R>::i() * roots[k] * (own - other)).scale(R::of(0.5))
                } else {
                    own
                };
            },
        )?;
        self.others.forward_in_place(spectrum)
    }

    /// Sets `x` to the inverse transform of `spectrum`. As in NumPy, the imaginary parts that no real signal has are ignored.
    pub fn inverse(
        &mut self,
        spectrum: &Span<Complex<R>, N, impl Layout>,
        x: &mut Span<R, N, impl Layout>,
    ) -> Result<()> {
        self.check(x.extents(), spectrum.extents())?;
        let (space, axis, extents, [first, second]) =
            (self.packed.space.clone(), self.axis, self.packed.extents, &mut self.spares);
        let (n, len) = (self.extents[axis], extents[axis]);
        let mut lines = second.take(&space, spectrum.len())?.reshape(spectrum.extents())?;
        self.others.inverse(spectrum, &mut lines)?;
        let mut work = first.take(&space, extents.iter().product())?.reshape(extents)?;
        space.parallel_for(
            "fft pack",
            Ranges(work.indices()).fused(),
            (&lines, &self.roots, &mut work),
            move |at, (y, roots, z)| {
                let (k, with) = along(at, axis);
                let get = |k: usize| {
                    Complex::new(y[with(k)].re, if k == 0 || 2 * k == n { R::zero() } else { y[with(k)].im })
                };
                *z = if len < n {
                    let (own, other) = (get(k), get(len - k).conj());
                    (own + other + Complex::<R>::i() * roots[k].conj() * (own - other)).scale(R::of(0.5))
                } else if 2 * k < n {
                    get(k)
                } else {
                    get(n - k).conj()
                };
            },
        )?;
        self.packed.inverse_in_place(&mut work)?;
        space.parallel_for("fft unpack", Ranges(x.indices()), (&work, x), move |at, (z, x)| {
            let (j, with) = along(at, axis);
            let z = z[with(if len < n { j / 2 } else { j })];
            *x = if len < n && j % 2 == 1 { z.im } else { z.re };
        })
    }
}
