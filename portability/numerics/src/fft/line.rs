//! The transforms along one axis.
//!
//! Each takes a flat view as `[outer, n, inner]` in row-major order, and transforms the middle axis. Without a source, it works in place.

use std::f64::consts::FRAC_PI_2;

use einkorn::prelude::*;
use einkorn::{Result, ViewMut};
use num_complex::Complex;

use super::Precision;
use super::chirp::Chirp;
use super::on_cpu::OnCpu;
use super::passes::Passes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Inverse,
}

impl Direction {
    /// What the result of a transform of length `n` is multiplied by.
    pub fn scale<R: Precision>(self, n: usize) -> R {
        R::of(if self == Self::Forward { 1.0 } else { 1.0 / n as f64 })
    }

    /// Conjugates in the inverse direction. Doing so before and after a forward transform gives the inverse one.
    #[inline(always)]
    pub fn mirror<R: Precision>(self, z: Complex<R>) -> Complex<R> {
        if self == Self::Forward { z } else { z.conj() }
    }
}

/// `exp(−2πi k / n)`, which is exact on the axes.
pub(super) fn root<R: Precision>(k: usize, n: usize) -> Complex<R> {
    let quarter = (4 * k + n / 2) / n;
    let (sin, cos) = (FRAC_PI_2 * ((4 * k) as f64 - (quarter * n) as f64) / n as f64).sin_cos();
    let (cos, sin) = [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][quarter % 4];
    Complex::new(R::of(cos), R::of(-sin))
}

/// A table on the device.
pub(super) fn table<T: einkorn::Data>(
    space: &ExecutionSpace,
    len: usize,
    entry: impl Fn(usize) -> T,
) -> Result<View<T, 1>> {
    View::from_slice(space, [len], &Vec::from_iter((0..len).map(entry)))
}

/// A temporary that is kept from call to call.
pub(super) struct Spare<R>(Option<View<Complex<R>, 1>>);

impl<R> Default for Spare<R> {
    fn default() -> Self {
        Self(None)
    }
}

impl<R: Precision> Spare<R> {
    pub fn take(&mut self, space: &ExecutionSpace, len: usize) -> Result<ViewMut<'_, Complex<R>, 1>> {
        let view = match self.0.take().filter(|view| view.len() == len) {
            Some(mut view) => crate::revive(space, &mut view).map(|()| view)?,
            None => View::zeros(space, [len])?.labelled("temporary of an FFT"),
        };
        Ok(self.0.insert(view).view_mut())
    }
}

pub(super) enum Line<R> {
    OnCpu(OnCpu<R>),
    Passes(Passes<R>),
    Chirp(Chirp<R>),
}

impl<R: Precision> Line<R> {
    pub fn new(space: &ExecutionSpace, n: usize) -> Result<Self> {
        Ok(if !space.is_gpu() {
            Self::OnCpu(OnCpu::new(n))
        } else if Passes::<R>::takes(n) {
            Self::Passes(Passes::new(space, n)?)
        } else {
            Self::Chirp(Chirp::new(space, n)?)
        })
    }

    pub fn run(
        &mut self,
        space: &ExecutionSpace,
        direction: Direction,
        inner: usize,
        source: Option<&Span<Complex<R>, 1>>,
        target: &mut Span<Complex<R>, 1>,
    ) -> Result<()> {
        match self {
            Self::OnCpu(line) => line.run(space, direction, inner, source, target),
            Self::Passes(line) => line.run(space, direction, inner, source, target),
            Self::Chirp(line) => line.run(space, direction, inner, source, target),
        }
    }
}
