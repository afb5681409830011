//! Linear operators, and the preconditioners among them.

use einkorn::algorithms::find;
use einkorn::prelude::*;
use einkorn::{Layout, Real, Result};
use num_traits::{Float, Zero};

use crate::sparse::Csr;
use crate::{Number, check_extents};

/// A linear map of vectors: `&`[`Csr`], a closure from [`operator`], a preconditioner, or your own type.
#[doc(alias("LinearOperator", "MatShell"))]
pub trait Operator<T: Number> {
    /// Sets all of `y` to the image of `x`.
    fn apply(&mut self, space: &ExecutionSpace, x: &Span<T, 1>, y: &mut Span<T, 1>) -> Result<()>;
}

impl<T: Number> Operator<T> for &Csr<T> {
    fn apply(&mut self, space: &ExecutionSpace, x: &Span<T, 1>, y: &mut Span<T, 1>) -> Result<()> {
        self.multiply(space, T::one(), x, T::zero(), y)
    }
}

impl<T: Number, A: Operator<T> + ?Sized> Operator<T> for &mut A {
    fn apply(&mut self, space: &ExecutionSpace, x: &Span<T, 1>, y: &mut Span<T, 1>) -> Result<()> {
        (**self).apply(space, x, y)
    }
}

/// Makes an operator of a closure that sets `y` to the image of `x`. [The module](super) has an example.
pub fn operator<T: Number>(
    apply: impl FnMut(&ExecutionSpace, &Span<T, 1>, &mut Span<T, 1>) -> Result<()>,
) -> impl Operator<T> {
    struct Closure<F>(F);

    impl<T: Number, F: FnMut(&ExecutionSpace, &Span<T, 1>, &mut Span<T, 1>) -> Result<()>> Operator<T>
        for Closure<F>
    {
        fn apply(&mut self, space: &ExecutionSpace, x: &Span<T, 1>, y: &mut Span<T, 1>) -> Result<()> {
            self.0(space, x, y)
        }
    }

    Closure(apply)
}

/// The preconditioner that divides by a matrix's diagonal.
///
/// ```
/// # use einkorn::prelude::*;
/// use einkorn_numerics::solvers::{Jacobi, Solver};
///
/// # let space = ExecutionSpace::from_env()?;
/// # let entries = View::from_slice(&space, [2], &[(0, 0, 1e-3), (1, 1, 1e3)])?;
/// # let a = einkorn_numerics::sparse::Csr::from_triplets(&space, [2, 2], &entries)?;
/// # let (b, mut x) = (View::from_slice(&space, [2], &[1.0, 1.0])?, View::<f64, 1>::zeros(&space, [2])?);
/// let jacobi = Jacobi::new(&space, &a.diagonal(&space)?)?;
/// assert_eq!(Solver::gmres(30).preconditioner(jacobi).solve(&space, &a, &b, &mut x)?.iterations, 1);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Debug)]
pub struct Jacobi<T: Number>(View<T, 1>);

impl<T: Number> Jacobi<T> {
    /// Keeps the inverse of a diagonal.
    ///
    /// # Errors
    ///
    /// If an element has none.
    pub fn new(space: &ExecutionSpace, diagonal: &Span<T, 1, impl Layout>) -> Result<Self> {
        let inverse = View::uninit(space, diagonal.extents())?;
        let inverse =
            space.parallel_init("invert", 0..diagonal.len(), inverse, diagonal, |i, diagonal| {
                T::one().divided_by(diagonal[i])
            })?;
        match find(space, &inverse, |each| !each.size().is_finite() || each.is_zero())? {
            Some(i) => fail!(
                Singular,
                "the preconditioner divides by the diagonal, which has {} in row {i}",
                diagonal.slice(i)?.value()?
            ),
            None => Ok(Self(inverse)),
        }
    }

    fn check(&self, x: &Span<T, 1>, y: &Span<T, 1>) -> Result<()> {
        [("x", x), ("y", y)].into_iter().try_for_each(|(name, view)| {
            check_extents("the preconditioner", name, view.extents(), self.0.extents())
        })
    }
}

impl<T: Number> Operator<T> for Jacobi<T> {
    fn apply(&mut self, space: &ExecutionSpace, x: &Span<T, 1>, y: &mut Span<T, 1>) -> Result<()> {
        self.check(x, y)?;
        space.parallel_for("jacobi", 0..x.len(), (&self.0, x, y), |i, (inverse, x, y)| *y = inverse[i] * x[i])
    }
}

/// A preconditioner for a Hermitian, positive definite operator `A` with the diagonal `D`. It is the polynomial in `D⁻¹ A` that is nearest
/// to the inverse on an interval of eigenvalues. It needs no dot product, so it trades a solver's waits for products with `A`.
///
/// ```
/// # use einkorn::prelude::*;
/// use einkorn_numerics::solvers::{Chebyshev, Solver};
///
/// # let space = ExecutionSpace::from_env()?;
/// # let entries = View::from_slice(&space, [4], &[(0, 0, 2.0), (0, 1, -1.0), (1, 0, -1.0), (1, 1, 2.0)])?;
/// # let a = einkorn_numerics::sparse::Csr::from_triplets(&space, [2, 2], &entries)?;
/// # let (b, mut x) = (View::from_slice(&space, [2], &[1.0, 0.0])?, View::<f64, 1>::zeros(&space, [2])?);
/// let progress = Solver::cg().preconditioner(Chebyshev::of(&space, &a, 4)?).solve(&space, &a, &b, &mut x)?;
/// assert!(progress.iterations <= 2);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Debug)]
pub struct Chebyshev<T: Number, A> {
    a: A,
    jacobi: Jacobi<T>,
    degree: usize,
    interval: [f64; 2],
    /// The last change of the result, and the result's image.
    change: View<T, 1>,
    image: View<T, 1>,
}

impl<T: Number, A: Operator<T>> Chebyshev<T, A> {
    /// Makes a polynomial that applies `a` as often as its `degree` says. No eigenvalue of `D⁻¹ A` may lie above the interval.
    ///
    /// # Errors
    ///
    /// Unless the interval is positive and not empty, and each element of the diagonal has an inverse.
    pub fn new(
        space: &ExecutionSpace,
        a: A,
        diagonal: &Span<T, 1, impl Layout>,
        degree: usize,
        interval: [f64; 2],
    ) -> Result<Self> {
        if !(0.0 < interval[0] && interval[0] < interval[1] && interval[1].is_finite()) {
            return fail!(
                InvalidArgument,
                "Chebyshev's interval of eigenvalues is {interval:?}, and must be positive and not empty"
            );
        }
        let (jacobi, zeros) = (Jacobi::new(space, diagonal)?, || View::zeros(space, diagonal.extents()));
        Ok(Self { a, jacobi, degree, interval, change: zeros()?, image: zeros()? })
    }
}

impl<'a, T: Number> Chebyshev<T, &'a Csr<T>> {
    /// Like [`new`](Self::new), for a sparse matrix. The interval ends at Gershgorin's bound, and starts at a thirtieth of that.
    pub fn of(space: &ExecutionSpace, a: &'a Csr<T>, degree: usize) -> Result<Self> {
        let diagonal = a.diagonal(space)?;
        let bound = space.parallel_reduce(
            "gershgorin",
            0..diagonal.len(),
            (a.offsets(), a.values(), &diagonal),
            Max,
            |i, (offsets, values, diagonal)| {
                let row =
                    (offsets[i]..offsets[i + 1]).fold(T::Real::zero(), |sum, k| sum + values[k].modulus());
                if diagonal[i].is_zero() { Zero::zero() } else { row / diagonal[i].modulus() }
            },
        )?;
        let bound = Into::<f64>::into(bound).max(1.0);
        Self::new(space, a, &diagonal, degree, [bound / 30.0, bound])
    }
}

impl<T: Number, A: Operator<T>> Operator<T> for Chebyshev<T, A> {
    fn apply(&mut self, space: &ExecutionSpace, x: &Span<T, 1>, y: &mut Span<T, 1>) -> Result<()> {
        self.jacobi.check(x, y)?;
        let &mut Self {
            ref mut a,
            jacobi: Jacobi(ref inverse),
            degree,
            interval: [low, high],
            ref mut change,
            ref mut image,
        } = self;
        [&mut *change, &mut *image].into_iter().try_for_each(|view| crate::revive(space, view))?;
        let (centre, radius) = ((high + low) / 2.0, (high - low) / 2.0);
        let (first, all) = (T::Real::of(centre.recip()), (0..x.len()).fused());
        space.parallel_for(
            "chebyshev",
            all.clone(),
            (inverse, x, &mut *change, &mut *y),
            move |i, (inverse, x, change, y)| {
                *change = (inverse[i] * x[i]).scaled(first);
                *y = *change;
            },
        )?;
        let mut rho = radius / centre;
        for _ in 0..degree {
            a.apply(space, y, image)?;
            let next = (2.0 * centre / radius - rho).recip();
            let [keep, take] = [next * rho, 2.0 * next / radius].map(T::Real::of);
            let args = (inverse, x, &*image, &mut *change, &mut *y);
            space.parallel_for(
                "chebyshev",
                all.clone(),
                args,
                move |i, (inverse, x, image, change, y)| {
                    *change = change.scaled(keep) + (inverse[i] * (x[i] - image[i])).scaled(take);
                    *y += *change;
                },
            )?;
            rho = next;
        }
        Ok(())
    }
}
