//! Krylov methods for `A x = b`, where `A` is a sparse matrix or any other linear [`Operator`].
//!
//! ```
//! # use einkorn::prelude::*;
//! use einkorn_numerics::solvers::{Solver, operator};
//!
//! # let space = ExecutionSpace::from_env()?;
//! let n = 50;
//! let laplacian = operator(move |space, x: &Span<f64, 1>, y| {
//!     space.parallel_for("laplacian", 0..n, (x, y), move |i, (x, y)| {
//!         *y = 2.0 * x[i] - if i > 0 { x[i - 1] } else { 0.0 } - if i + 1 < n { x[i + 1] } else { 0.0 };
//!     })
//! });
//! let (b, mut x) = (View::<f64, 1>::uninit(&space, [n])?.fill(2.0)?, View::<f64, 1>::zeros(&space, [n])?);
//! let progress = Solver::cg().tolerance(1e-10).solve(&space, laplacian, &b, &mut x)?;
//! assert!(progress.iterations <= 26 && (x.to_vec()?[0] - 50.0).abs() < 1e-7);
//! # Ok::<(), einkorn::Error>(())
//! ```

mod bicgstab;
mod cg;
mod gmres;
mod operators;
mod system;

use einkorn::prelude::*;
use einkorn::{Layout, Real, Result, deep_copy_on};
use num_traits::Float;

pub use operators::{Chebyshev, Jacobi, Operator, operator};

use crate::{Number, check_extents};
use system::{Ranks, Stop, System};

#[derive(Clone, Copy, Debug)]
enum Method {
    Cg,
    BiCgStab,
    Gmres(usize),
}

/// How far a [`Solver`] has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of iterations. One of BiCGStab applies the operator twice, and any other once.
    pub iterations: usize,
    /// ‖b − A x‖ / ‖b‖, computed from `x` itself.
    pub residual: f64,
}

/// A method and its settings. [The module](self) has an example.
pub struct Solver<'a, T> {
    method: Method,
    tolerance: f64,
    max_iterations: usize,
    preconditioner: Option<Box<dyn Operator<T> + 'a>>,
    ranks: Ranks<'a>,
    progress: Progress,
}

impl<T> std::fmt::Debug for Solver<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Solver")
            .field("method", &self.method)
            .field("tolerance", &self.tolerance)
            .finish_non_exhaustive()
    }
}

impl<'a, T: Number> Solver<'a, T> {
    fn new(method: Method) -> Self {
        let tolerance = T::Real::epsilon().sqrt().into();
        Self {
            method,
            tolerance,
            max_iterations: 10_000,
            preconditioner: None,
            ranks: Ranks::default(),
            progress: Progress::default(),
        }
    }

    /// Conjugate gradients. The operator and any preconditioner must be Hermitian and positive definite.
    pub fn cg() -> Self {
        Self::new(Method::Cg)
    }

    /// The stabilised biconjugate gradients, for any operator.
    pub fn bicgstab() -> Self {
        Self::new(Method::BiCgStab)
    }

    /// GMRES, for any operator. It restarts after `restart` iterations, and keeps that many vectors.
    pub fn gmres(restart: usize) -> Self {
        Self::new(Method::Gmres(restart))
    }

    /// Sets the [`residual`](Progress::residual) to reach. The default is the root of the machine epsilon, or 1.5 · 10⁻⁸ for `f64`.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets the most iterations. The default is 10,000.
    #[must_use]
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// Uses an operator that is near the inverse of `A`. It does not change what the tolerance means. [`Jacobi`] has an example.
    #[must_use]
    pub fn preconditioner(self, preconditioner: impl Operator<T> + 'a) -> Self {
        Self { preconditioner: Some(Box::new(preconditioner)), ..self }
    }

    /// Solves a system of which each rank has a part of the unknowns. All ranks must make the same calls. The solver adds its dot products
    /// over them, and the operator exchanges whatever it needs.
    #[cfg(feature = "mpi")]
    #[must_use]
    pub fn over(self, ranks: &'a einkorn::mpi::Communicator) -> Self {
        Self { ranks: Ranks::of(ranks), ..self }
    }

    /// How far the last solve has come, even if it failed.
    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// Improves `x`, from the guess that it holds, until the true residual reaches the tolerance.
    ///
    /// # Errors
    ///
    /// | Kind | If |
    /// |---|---|
    /// | `NoConvergence` | The iterations run out, or the residual stops falling. `x` has the last approximation |
    /// | `Indefinite` | CG finds that the operator or the preconditioner is not positive definite |
    /// | `NotFinite` | A NaN or an infinity appears |
    /// | `InvalidArgument` | The tolerance is not positive, or GMRES is to restart after no iteration |
    pub fn solve(
        &mut self,
        space: &ExecutionSpace,
        mut a: impl Operator<T>,
        b: &Span<T, 1, impl Layout>,
        x: &mut Span<T, 1, impl Layout>,
    ) -> Result<Progress> {
        let (Self { method, tolerance, max_iterations, ranks, .. }, n) = (&*self, b.len());
        let (method, tolerance, max_iterations, ranks) = (*method, *tolerance, *max_iterations, *ranks);
        check_extents("Solver::solve", "x", x.extents(), [n])?;
        if tolerance.is_nan() || tolerance <= 0.0 || matches!(method, Method::Gmres(0)) {
            return fail!(
                InvalidArgument,
                "{method:?} with the tolerance {tolerance} cannot be run: each number must be positive"
            );
        }
        let _region = einkorn::profile::region("solve");
        let preconditioner = self.preconditioner.as_deref_mut().map(|each| each as &mut dyn Operator<T>);
        let (mut system, progress) = (
            System { space, n, a: &mut a, preconditioner, ranks, iterations: 0, max_iterations },
            &mut self.progress,
        );
        let (mut r, mut step, scale) = (system.vector()?, system.vector()?, system.norm(b)?);
        *progress = Progress::default();
        if scale == 0.0 {
            return x.fill(T::zero()).map(|()| *progress);
        } else if !scale.is_finite() {
            return fail!(NotFinite, "the norm of the right-hand side is {scale}");
        }
        // Each round solves for the correction, with a residual of norm one. So no dot product overflows, and the next round sees through
        // the drift of the method's own residual.
        let (mut stop, mut before, mut goal) = (Stop::Restart, f64::INFINITY, 1.0);
        loop {
            deep_copy_on(space, &mut step, x)?;
            system.a.apply(space, &step, &mut r)?;
            space.parallel_for("residual", 0..n, (b, &mut r), |i, (b, r)| *r = b[i] - *r)?;
            let norm = system.norm(&r)?;
            *progress = Progress { iterations: system.iterations, residual: norm / scale };
            let Progress { iterations, residual } = *progress;
            let is_stuck = match (stop, method) {
                (Stop::Converged, _) => goal <= 0.25 && residual > 0.5 * before,
                (Stop::Restart, Method::Gmres(_)) => residual >= before,
                (Stop::Restart, _) => residual == before,
            };
            if !residual.is_finite() {
                return fail!(NotFinite, "the residual is {residual} after {iterations} iterations");
            } else if residual <= tolerance {
                return Ok(*progress);
            } else if iterations >= max_iterations {
                return fail!(
                    NoConvergence,
                    "no convergence in {iterations} iterations: the residual is {residual:e}, not {tolerance:e}"
                );
            } else if is_stuck {
                let unsuited = if matches!(method, Method::Cg) {
                    "not positive definite"
                } else {
                    "unsuited to the method"
                };
                return fail!(
                    NoConvergence,
                    "no convergence: after {iterations} iterations the residual stays at {residual:e}, above {tolerance:e}. The matrix is \
                     nearly singular or {unsuited}, or the tolerance is too small for its rounding errors"
                );
            }
            let norm = T::Real::of(norm);
            space.parallel_for("normalise", 0..n, (&mut r, &mut step), move |_, (r, step)| {
                (*r, *step) = (T::from_parts(r.parts().map(|part| part / norm)), T::zero());
            })?;
            // Far below the rounding error, the method's own residual would only underflow. After a near miss, the goal is clear progress.
            goal = (tolerance / residual)
                .clamp(T::Real::epsilon().into() / 16.0, if stop == Stop::Converged { 0.25 } else { 1.0 });
            stop = match method {
                Method::Cg => cg::run(&mut system, &mut r, &mut step, goal),
                Method::BiCgStab => bicgstab::run(&mut system, &mut r, &mut step, goal),
                Method::Gmres(restart) => gmres::run(&mut system, restart, &mut r, &mut step, goal),
            }
            .inspect_err(|_| progress.iterations = system.iterations)?;
            space.parallel_for("correct", (0..n).fused(), (&step, &mut *x), move |i, (step, x)| {
                *x += step[i].scaled(norm)
            })?;
            before = residual;
        }
    }
}
