//! Matrix products: their arguments, and the choice of the code that computes them.

use einkorn::prelude::*;
use einkorn::{Layout, LayoutStride, Result, ViewMut, ViewRef};

use super::{on_cpu, on_gpu};
use crate::vendor::cublas;
use crate::{Number, check_extents};

/// How a product takes a matrix. [`gemm`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// As it is: the `N` of BLAS.
    Plain,
    /// Transposed: `T`.
    Transpose,
    /// Transposed and conjugated: `C`.
    Adjoint,
}

/// A matrix with its axes in the order of the product.
pub(crate) struct Factor<'a, T> {
    pub view: ViewRef<'a, T, 2, LayoutStride>,
    pub is_conjugated: bool,
}

impl<T: Number> Factor<'_, T> {
    pub fn transposed(&self) -> Result<Factor<'_, T>> {
        Ok(Factor { view: self.view.view().permute([1, 0])?, ..*self })
    }
}

impl Op {
    fn of<T: Number>(self, a: &Span<T, 2, impl Layout>) -> Result<Factor<'_, T>> {
        let view = a.view().permute(if self == Self::Plain { [0, 1] } else { [1, 0] })?;
        Ok(Factor { view, is_conjugated: self == Self::Adjoint })
    }
}

/// `c = alpha * op(a) * op(b) + beta * c`. If `beta` is zero, the old elements of `c` are ignored.
///
/// ```
/// # use einkorn::prelude::*;
/// use einkorn_numerics::dense::{Op, gemm};
///
/// # let space = ExecutionSpace::from_env()?;
/// let a = View::from_slice(&space, [3, 2], &[1.0, 0.0, 1.0, 1.0, 1.0, 2.0])?;
/// let mut gram = View::<f64, 2>::zeros(&space, [2, 2])?;
/// gemm(&space, [Op::Transpose, Op::Plain], 1.0, &a, &a, 0.0, &mut gram)?;
/// assert_eq!(gram.to_vec()?, [3.0, 3.0, 3.0, 5.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// While a graph is being recorded, and if a GPU has no memory for copies of the matrices.
#[doc(alias("dgemm", "cublasDgemm", "matmul"))]
pub fn gemm<T: Number>(
    space: &ExecutionSpace,
    [op_a, op_b]: [Op; 2],
    alpha: T,
    a: &Span<T, 2, impl Layout>,
    b: &Span<T, 2, impl Layout>,
    beta: T,
    c: &mut Span<T, 2, impl Layout>,
) -> Result<()> {
    let (a, b) = (op_a.of(a)?, op_b.of(b)?);
    let ([rows, depth], [_, columns]) = (a.view.extents(), b.view.extents());
    check_extents("gemm", "op(b)", b.view.extents(), [depth, columns])?;
    check_extents("gemm", "c", c.extents(), [rows, columns])?;
    let mut c: ViewMut<'_, T, 2, LayoutStride> = c.view_mut().into_layout()?;
    match space.is_gpu() {
        true if cublas::gemm(space, alpha, [&a, &b], beta, &mut c)? => Ok(()),
        true => on_gpu::gemm(space, alpha, &a, &b, beta, &mut c),
        false => on_cpu::multiply(space, "gemm", alpha, &a, (&b.view, b.is_conjugated), beta, &mut c),
    }
}

/// `y = alpha * op(a) * x + beta * y`. If `beta` is zero, the old elements of `y` are ignored.
///
/// ```
/// # use einkorn::prelude::*;
/// use einkorn_numerics::dense::{Op, gemv};
///
/// # let space = ExecutionSpace::from_env()?;
/// let a = View::from_slice(&space, [2, 2], &[1.0, 2.0, 3.0, 4.0])?;
/// let (x, mut y) = (View::from_slice(&space, [2], &[1.0, -1.0])?, View::<f64, 1>::zeros(&space, [2])?);
/// gemv(&space, Op::Transpose, 1.0, &a, &x, 0.0, &mut y)?;
/// assert_eq!(y.to_vec()?, [-2.0, -2.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// On a CPU, while a graph is being recorded.
#[doc(alias("dgemv", "cublasDgemv"))]
pub fn gemv<T: Number>(
    space: &ExecutionSpace,
    op: Op,
    alpha: T,
    a: &Span<T, 2, impl Layout>,
    x: &Span<T, 1, impl Layout>,
    beta: T,
    y: &mut Span<T, 1, impl Layout>,
) -> Result<()> {
    let a = op.of(a)?;
    let [rows, columns] = a.view.extents();
    check_extents("gemv", "x", x.extents(), [columns])?;
    check_extents("gemv", "y", y.extents(), [rows])?;
    let (x, mut y) = (x.view().into_layout()?, y.view_mut().into_layout()?);
    match space.is_gpu() {
        true if cublas::gemv(space, alpha, &a, &x, beta, &mut y)? => Ok(()),
        true => on_gpu::gemv(space, alpha, &a, &x, beta, &mut y),
        false => on_cpu::multiply(space, "gemv", alpha, &a, (&x, false), beta, &mut y),
    }
}
