//! The operations that visit each element once. Memory limits them, so einkorn's own kernels serve on every back end.

use einkorn::prelude::*;
use einkorn::{Layout, Ranges, Real, Result};
use num_traits::Float;

use crate::{Number, check_extents};

/// `y += alpha * x`. [The module](super) has an example.
#[doc(alias("daxpy", "cublasDaxpy"))]
pub fn axpy<T: Number, const N: usize>(
    space: &ExecutionSpace,
    alpha: T,
    x: &Span<T, N, impl Layout>,
    y: &mut Span<T, N, impl Layout>,
) -> Result<()> {
    check_extents("axpy", "y", y.extents(), x.extents())?;
    if alpha.is_zero() {
        return Ok(());
    }
    space.parallel_for("axpy", Ranges(x.indices()).fused(), (x, y), move |at, (x, y)| *y += alpha * x[at])
}

/// `x *= alpha`.
#[doc(alias("scal", "dscal"))]
pub fn scale<T: Number, const N: usize>(
    space: &ExecutionSpace,
    alpha: T,
    x: &mut Span<T, N, impl Layout>,
) -> Result<()> {
    space.parallel_for("scale", Ranges(x.indices()), x, move |_, x| *x *= alpha)
}

/// The sum of `x[i].conjugate() * y[i]`, as NumPy's `vdot` gives it.
#[doc(alias("ddot", "zdotc", "vdot"))]
pub fn dot<T: Number, const N: usize>(
    space: &ExecutionSpace,
    x: &Span<T, N, impl Layout>,
    y: &Span<T, N, impl Layout>,
) -> Result<T> {
    check_extents("dot", "y", y.extents(), x.extents())?;
    space.parallel_reduce("dot", Ranges(x.indices()).fused(), (x, y), Sum, |at, (x, y)| {
        x[at].conjugate() * y[at]
    })
}

/// The sum of the absolute values.
#[doc(alias("nrm1", "asum"))]
pub fn norm1<T: Number, const N: usize>(
    space: &ExecutionSpace,
    x: &Span<T, N, impl Layout>,
) -> Result<T::Real> {
    space.parallel_reduce("norm1", Ranges(x.indices()), x, Sum, |at, x| x[at].modulus())
}

/// The Euclidean norm. It neither overflows nor underflows unless the result does.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [2], &[3e30_f32, 4e30])?;
/// assert!((einkorn_numerics::dense::norm2(&space, &x)? / 5e30 - 1.0).abs() < 1e-6);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("nrm2", "dnrm2"))]
pub fn norm2<T: Number, const N: usize>(
    space: &ExecutionSpace,
    x: &Span<T, N, impl Layout>,
) -> Result<T::Real> {
    Squares::of(space, x).map(Squares::root)
}

/// The greatest absolute value, or NaN if an element is one.
#[doc(alias("nrminf", "amax"))]
pub fn norm_max<T: Number, const N: usize>(
    space: &ExecutionSpace,
    x: &Span<T, N, impl Layout>,
) -> Result<T::Real> {
    let (greatest, has_nan) =
        space.parallel_reduce("norm_max", Ranges(x.indices()), x, (Max, Max), |at, x| {
            (x[at].modulus(), u32::from(x[at].size().is_nan()))
        })?;
    Ok(if has_nan == 1 { Float::nan() } else { greatest.max(Real::of(0.0)) })
}

/// Sums of the squares of tiny, ordinary and huge numbers. The first and the last are scaled, as in Blue's method.
#[derive(Clone, Copy)]
pub(crate) struct Squares<R>(pub [R; 3]);

impl<R: Real> Squares<R> {
    /// The least and the greatest ordinary number, and the factors for those beyond. All are powers of two. A scaled square is a normal
    /// number, and the sum of 2⁴⁷ of them is finite.
    #[inline(always)]
    fn limits() -> ([R; 2], [R; 2]) {
        let power = |exponent: i64| R::of(f64::from_bits(((1023 + exponent) as u64) << 52));
        if size_of::<R>() == 4 {
            ([power(-63), power(40)], [power(86), power(-88)])
        } else {
            ([power(-511), power(480)], [power(563), power(-544)])
        }
    }

    #[inline(always)]
    fn of_part(part: R) -> (R, R, R) {
        let (([least, greatest], [up, down]), size, zero) = (Self::limits(), part.abs(), R::zero());
        let (is_tiny, is_huge) = (size < least, size > greatest);
        let scaled = size
            * if is_tiny {
                up
            } else if is_huge {
                down
            } else {
                R::one()
            };
        let only = |flag: bool| if flag { scaled * scaled } else { zero };
        (only(is_tiny), only(!is_tiny && !is_huge), only(is_huge))
    }

    pub fn of<T: Number<Real = R>, const N: usize>(
        space: &ExecutionSpace,
        x: &Span<T, N, impl Layout>,
    ) -> Result<Self> {
        let sums =
            space.parallel_reduce("norm2", Ranges(x.indices()).fused(), x, (Sum, Sum, Sum), |at, x| {
                let [re, im] = x[at].parts();
                let (a, b) = (Self::of_part(re), Self::of_part(im));
                if T::IS_COMPLEX { (a.0 + b.0, a.1 + b.1, a.2 + b.2) } else { a }
            })?;
        Ok(Self(sums.into()))
    }

    pub fn root(self) -> R {
        let (Self([tiny, ordinary, huge]), (_, [up, down])) = (self, Self::limits());
        if ordinary.is_nan() {
            ordinary
        } else {
            (tiny.sqrt() / up).hypot(ordinary.sqrt()).hypot(huge.sqrt() / down)
        }
    }
}
