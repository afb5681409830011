//! Linear algebra, Fourier transforms and SIMD types for [`einkorn`]'s views. Each call runs on every back end.
//!
//! ```
//! use einkorn::prelude::*;
//! use einkorn_numerics::{solvers::Solver, sparse::Csr};
//!
//! let space = ExecutionSpace::from_env()?;
//! let entries = View::from_slice(&space, [4], &[(0_u32, 0, 2.0), (0, 1, -1.0), (1, 0, -1.0), (1, 1, 2.0)])?;
//! let a = Csr::from_triplets(&space, [2, 2], &entries)?;
//! let (b, mut x) = (View::from_slice(&space, [2], &[1.0, 1.0])?, View::<f64, 1>::zeros(&space, [2])?);
//! Solver::cg().solve(&space, &a, &b, &mut x)?;
//! assert!(x.to_vec()?.iter().all(|x| (x - 1.0).abs() < 1e-12));
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! | Module | Has | Is called by |
//! |---|---|---|
//! | [`dense`] | Vector operations, norms and matrix products | The host |
//! | [`small`] | Products and direct solvers for one small system | A thread of a kernel |
//! | [`team`] | The same | A team or a vector |
//! | [`batched`] | The same for many systems | The host |
//! | [`sparse`] | Matrices in compressed rows | The host |
//! | [`solvers`] | Krylov methods and preconditioners | The host |
//! | `fft` | Fourier transforms | The host |
//! | [`simd`] | Short vectors of numbers | A thread of a kernel |
//!
//! The elements are [`Number`]s, and views may have any layout and strides. Besides the errors that it lists, a call from the host fails
//! as a launch does, and with `ShapeMismatch` if the extents of its views do not agree.

/// Makes an `Err` of the named [`ErrorKind`](einkorn::ErrorKind), with a message as for `format!`.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => { Err(einkorn::Error::new(einkorn::ErrorKind::$kind, format_args!($($message)+))) };
}

pub mod batched;
pub mod dense;
#[cfg(feature = "fft")]
pub mod fft;
mod number;
pub mod simd;
pub mod small;
pub mod solvers;
pub mod sparse;
pub mod team;
mod vendor;

#[doc(no_inline)]
pub use num_complex::Complex;
pub use number::Number;
pub use vendor::without_vendor_libraries;

#[cfg(all(doctest, feature = "faer", feature = "fft"))]
#[doc = include_str!("../../../docs/guide/numerics.md")]
struct Manual;

/// Fails unless the argument `name` of the function `call` has the extents that the others need.
fn check_extents<const N: usize>(
    call: &str,
    name: &str,
    found: [usize; N],
    needed: [usize; N],
) -> einkorn::Result<()> {
    if found == needed {
        return Ok(());
    }
    fail!(ShapeMismatch, "`{call}` needs `{name}` to have the extents {needed:?}, but it has {found:?}")
}

/// Like [`std::array::from_fn`], whose closure rustc leaves in another unit of code. A kernel's arrays would then stay in memory until
/// it is too late to compile them for wide vectors.
#[inline(always)]
fn from_fn<T: Copy, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    if const { N == 0 } {
        return std::array::from_fn(element);
    }
    let (mut all, mut k) = ([element(0); N], 1);
    while k < N {
        (all[k], k) = (element(k), k + 1);
    }
    all
}

/// A loop to `N` that is too large for the compiler to unroll.
#[inline(always)]
fn unrolled<const N: usize>(mut step: impl FnMut(usize)) {
    macro_rules! steps {
        ($($k:literal)*) => {{
            const { assert!(N <= [$($k),*].len()) };
            $(if const { $k < N } { step($k) })*
        }};
    }
    steps!(0 1 2 3 4 5 6 7 8 9 10 11)
}

/// Readies a temporary that is kept from call to call. A launch that was skipped behind a panic may have poisoned it.
fn revive<T: einkorn::Data + bytemuck::Zeroable>(
    space: &einkorn::ExecutionSpace,
    view: &mut einkorn::Span<T, 1>,
) -> einkorn::Result<()> {
    match einkorn::interop::call(space, "check a temporary", &*view, |_| ()) {
        Err(error) if error.kind() == einkorn::ErrorKind::Poisoned => view.fill(T::zeroed()),
        outcome => outcome,
    }
}
