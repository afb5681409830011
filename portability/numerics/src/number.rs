//! The four types of element.

use std::fmt::{Debug, Display};
use std::ops::Neg;

use bytemuck::Pod;
use einkorn::{Real, Scalar};
use num_complex::Complex;
use num_traits::{Float, NumAssign, Zero};

/// `f32`, `f64`, or a [`Complex`] of one of them.
///
/// ```
/// # use einkorn_numerics::{Complex, Number};
/// fn phase<T: Number>(z: T) -> T {
///     z.scaled(num_traits::Float::recip(z.modulus()))
/// }
/// assert_eq!((phase(-2.0_f32), phase(Complex::new(0.0, 4.0))), (-1.0, Complex::I));
/// ```
pub trait Number: NumAssign + Neg<Output = Self> + Pod + Scalar + Debug + Display + sealed::Sealed {
    /// The type of its parts.
    type Real: Real + Number<Real = Self::Real>;

    /// Whether it has an imaginary part.
    const IS_COMPLEX: bool;

    /// Makes a number of a real and an imaginary part. A real type drops the second.
    fn from_parts(parts: [Self::Real; 2]) -> Self;

    /// Its real and its imaginary part.
    fn parts(self) -> [Self::Real; 2];

    /// The quotient, without the early overflow of the textbook's formula for complex numbers.
    fn divided_by(self, divisor: Self) -> Self;

    /// A number without an imaginary part.
    #[inline(always)]
    fn from_real(real: Self::Real) -> Self {
        Self::from_parts([real, Zero::zero()])
    }

    /// Its complex conjugate.
    #[inline(always)]
    fn conjugate(self) -> Self {
        let [re, im] = self.parts();
        Self::from_parts([re, -im])
    }

    /// The product with a real number.
    #[inline(always)]
    fn scaled(self, factor: Self::Real) -> Self {
        let [re, im] = self.parts();
        Self::from_parts([re * factor, im * factor])
    }

    /// Its absolute value.
    #[inline(always)]
    fn modulus(self) -> Self::Real {
        let [re, im] = self.parts();
        if Self::IS_COMPLEX { re.hypot(im) } else { re.abs() }
    }

    /// The square of its absolute value.
    #[inline(always)]
    fn square(self) -> Self::Real {
        let [re, im] = self.parts();
        if Self::IS_COMPLEX { re * re + im * im } else { re * re }
    }

    /// The sum of the absolute values of its parts, which is cheaper than the modulus and within √2 of it.
    #[inline(always)]
    fn size(self) -> Self::Real {
        let [re, im] = self.parts();
        if Self::IS_COMPLEX { re.abs() + im.abs() } else { re.abs() }
    }
}

/// `alpha * product + beta * old`. As in BLAS, a factor of zero ignores its term, which may be a NaN.
#[inline(always)]
pub(crate) fn blend<T: Number>(alpha: T, product: T, beta: T, old: &T) -> T {
    let new = if alpha.is_zero() { alpha } else { alpha * product };
    if beta.is_zero() { new } else { new + beta * *old }
}

mod sealed {
    #[cfg(feature = "faer")]
    pub trait Sealed: crate::dense::FaerProduct {}

    #[cfg(not(feature = "faer"))]
    pub trait Sealed {}
}

macro_rules! numbers {
    ($($R:ty),*) => {$(
        impl sealed::Sealed for $R {}
        impl sealed::Sealed for Complex<$R> {}

        impl Number for $R {
            type Real = Self;

            const IS_COMPLEX: bool = false;

            #[inline(always)]
            fn from_parts([re, _]: [Self; 2]) -> Self {
                re
            }

            #[inline(always)]
            fn parts(self) -> [Self; 2] {
                [self, 0.0]
            }

            #[inline(always)]
            fn divided_by(self, divisor: Self) -> Self {
                self / divisor
            }
        }

        impl Number for Complex<$R> {
            type Real = $R;

            const IS_COMPLEX: bool = true;

            #[inline(always)]
            fn from_parts([re, im]: [$R; 2]) -> Self {
                Self { re, im }
            }

            #[inline(always)]
            fn parts(self) -> [$R; 2] {
                [self.re, self.im]
            }

            #[inline(always)]
            fn divided_by(self, divisor: Self) -> Self {
                let largest = divisor.re.abs().max(divisor.im.abs());
                let unit = divisor.unscale(largest);
                (self * unit.conj().unscale(unit.norm_sqr())).unscale(largest)
            }
        }
    )*};
}

numbers!(f32, f64);
