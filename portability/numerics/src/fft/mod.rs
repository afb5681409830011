//! Fourier transforms of any length, with NumPy's conventions.
//!
//! ```
//! # use einkorn::prelude::*;
//! use einkorn_numerics::{Complex, fft::RealFft};
//!
//! # let space = ExecutionSpace::from_env()?;
//! // Two signals of four samples.
//! let mut x = View::from_slice(&space, [2, 4], &[1.0, 1.0, 1.0, 1.0, 0.0, 1.0, 0.0, -1.0])?;
//! let mut fft = RealFft::new(&space, x.extents(), &[1])?;
//! let mut spectrum = View::<Complex<f64>, 2>::zeros(&space, fft.spectrum_extents())?;
//! fft.forward(&x, &mut spectrum)?;
//! assert_eq!(spectrum.to_vec()?[0], Complex::new(4.0, 0.0));
//! assert_eq!(spectrum.to_vec()?[4], Complex::new(0.0, -2.0));
//! fft.inverse(&spectrum, &mut x)?;
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! A plan transforms the axes that it lists, for every index of the others. The forward transform is `Σ x[j] exp(−2πi jk / n)`, and the
//! inverse divides by `n`. No input changes. Lengths whose prime factors are at most 7 are the fastest.
//!
//! A plan keeps its tables and its temporaries, so make it once. Dropping it may wait for a GPU. A graph cannot record a transform.

mod butterflies;
mod by_vendor;
mod chirp;
mod line;
mod on_cpu;
mod passes;
mod real;

use std::cmp::Reverse;

use einkorn::prelude::*;
use einkorn::{Layout, LayoutRight, LayoutStride, Real, Result, ViewMut, ViewRef, deep_copy_on};
use num_complex::Complex;

pub use real::RealFft;

use crate::vendor::cufft::Plans;
use crate::{Number, check_extents, from_fn};
use line::{Direction, Line, Spare};

/// `f32` or `f64`, as the precision of a transform. [`Fft`] has an example.
pub trait Precision: Real + Number<Real = Self> + rustfft::FftNum {}

impl Precision for f32 {}
impl Precision for f64 {}

/// The signed number of waves that index `k` of a transform of length `n` stands for: NumPy's `fftfreq(n)[k] * n`. A kernel can call it.
///
/// ```
/// assert_eq!([0, 1, 2, 3].map(|k| einkorn_numerics::fft::wavenumber(k, 4)), [0, 1, -2, -1]);
/// ```
#[doc(alias = "fftfreq")]
#[inline]
pub fn wavenumber(k: usize, n: usize) -> isize {
    if k < n.div_ceil(2) { k as isize } else { k as isize - n as isize }
}

/// A plan for complex transforms, as NumPy's `fftn` and `ifftn`.
///
/// ```
/// # use einkorn::prelude::*;
/// use einkorn_numerics::{Complex, fft::Fft};
///
/// # let space = ExecutionSpace::from_env()?;
/// let mut u = View::<Complex<f32>, 2>::uninit(&space, [3, 5])?.fill(Complex::I)?;
/// Fft::new(&space, [3, 5], &[0, 1])?.forward_in_place(&mut u)?;
/// assert!((u.to_vec()?[0] - Complex::new(0.0, 15.0)).norm() < 1e-5);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("fftn", "cufftPlanMany", "fftw_plan"))]
pub struct Fft<R, const N: usize> {
    /// These use the stream of the space, and so are dropped before it.
    by_vendor: Option<Plans>,
    space: ExecutionSpace,
    extents: [usize; N],
    /// The axes. With cuFFT, one gets its own tables only when it needs them.
    lines: Vec<(usize, Option<Line<R>>)>,
    /// Room for a view that has gaps.
    dense: Spare<R>,
}

impl<R, const N: usize> std::fmt::Debug for Fft<R, N> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Fft").field("extents", &self.extents).finish_non_exhaustive()
    }
}

fn check_axes<const N: usize>(extents: [usize; N], axes: &[usize]) -> Result<()> {
    for (k, &axis) in axes.iter().enumerate() {
        if axis >= N || axes[..k].contains(&axis) {
            return fail!(
                ShapeMismatch,
                "a transform's axes are {axes:?}, and must be distinct and below the rank {N}"
            );
        } else if !(1..=1 << 30).contains(&extents[axis]) {
            return fail!(
                ShapeMismatch,
                "axis {axis} has {} elements, and a transform takes 1 to 2^30",
                extents[axis]
            );
        }
    }
    Ok(())
}

impl<R: Precision, const N: usize> Fft<R, N> {
    /// Plans the transforms of views with these extents along these axes, on `space`.
    ///
    /// # Errors
    ///
    /// If an axis does not exist, is listed twice, or has no element or more than 2³⁰.
    pub fn new(space: &ExecutionSpace, extents: [usize; N], axes: &[usize]) -> Result<Self> {
        check_axes(extents, axes)?;
        let by_vendor = Plans::new(space);
        let line = |axis: usize| by_vendor.is_none().then(|| Line::new(space, extents[axis])).transpose();
        let lines = axes.iter().map(|&axis| Ok((axis, line(axis)?))).collect::<Result<_>>()?;
        Ok(Self { by_vendor, space: space.clone(), extents, lines, dense: Spare::default() })
    }

    /// Sets `y` to the transform of `x`.
    pub fn forward(
        &mut self,
        x: &Span<Complex<R>, N, impl Layout>,
        y: &mut Span<Complex<R>, N, impl Layout>,
    ) -> Result<()> {
        self.run(Direction::Forward, Some(x.view().into_layout()?), y.view_mut().into_layout()?)
    }

    /// Sets `y` to the inverse transform of `x`.
    pub fn inverse(
        &mut self,
        x: &Span<Complex<R>, N, impl Layout>,
        y: &mut Span<Complex<R>, N, impl Layout>,
    ) -> Result<()> {
        self.run(Direction::Inverse, Some(x.view().into_layout()?), y.view_mut().into_layout()?)
    }

    /// Replaces `x` by its transform.
    pub fn forward_in_place(&mut self, x: &mut Span<Complex<R>, N, impl Layout>) -> Result<()> {
        self.run(Direction::Forward, None, x.view_mut().into_layout()?)
    }

    /// Replaces `x` by its inverse transform.
    pub fn inverse_in_place(&mut self, x: &mut Span<Complex<R>, N, impl Layout>) -> Result<()> {
        self.run(Direction::Inverse, None, x.view_mut().into_layout()?)
    }

    fn run(
        &mut self,
        direction: Direction,
        source: Option<ViewRef<'_, Complex<R>, N, LayoutStride>>,
        target: ViewMut<'_, Complex<R>, N, LayoutStride>,
    ) -> Result<()> {
        source.iter().try_for_each(|source| check_extents("Fft", "x", source.extents(), self.extents))?;
        check_extents("Fft", if source.is_some() { "y" } else { "x" }, target.extents(), self.extents)?;
        // With its axes in the order of its strides, a view without gaps is row-major.
        let (Self { by_vendor, space, lines, dense, .. }, mut order, len) =
            (self, from_fn(|axis| axis), target.len());
        order.sort_by_key(|&axis| Reverse(target.strides()[axis]));
        let (source, mut target) =
            (source.map(|source| source.permute(order)).transpose()?, target.permute(order)?);
        let extents = target.extents();
        if len == 0 {
            return Ok(());
        }
        let mut transform =
            |mut target: ViewMut<'_, Complex<R>, N>,
             source: Option<ViewRef<'_, Complex<R>, N, LayoutStride>>| {
                let mut flat = source
                    .and_then(|source| source.into_layout::<LayoutRight>().ok()?.reshape([len]).ok())
                    .filter(|_| !lines.is_empty());
                if let (Some(source), None) = (source, &flat) {
                    deep_copy_on(space, &mut target, &source)?;
                }
                let mut target = target.reshape([len])?;
                let mut is_due = order.map(|axis| lines.iter().any(|line| line.0 == axis));
                if let Some(plans) = by_vendor
                    && by_vendor::transform(
                        space,
                        plans,
                        direction,
                        extents,
                        &mut is_due,
                        flat.as_deref(),
                        &mut target,
                    )?
                {
                    flat = None;
                }
                for (axis, line) in lines.iter_mut() {
                    let place = order.iter().position(|each| each == axis).expect("the order has each axis");
                    if is_due[place] {
                        let line = match line {
                            Some(line) => line,
                            None => line.insert(Line::new(space, extents[place])?),
                        };
                        let inner = extents[place + 1..].iter().product();
                        line.run(space, direction, inner, flat.take().as_deref(), &mut target)?;
                    }
                }
                Ok(())
            };
        if target.view().into_layout::<LayoutRight>().and_then(|view| view.reshape([len])).is_ok() {
            return transform(target.into_layout()?, source);
        }
        let mut dense = dense.take(space, len)?.reshape(extents)?;
        transform(dense.view_mut(), Some(source.unwrap_or(target.view())))?;
        deep_copy_on(space, &mut target, &dense)
    }
}
