//! Operations on vectors and dense matrices, as in BLAS.
//!
//! ```
//! # use einkorn::prelude::*;
//! use einkorn_numerics::dense::{axpy, dot, norm2};
//!
//! # let space = ExecutionSpace::from_env()?;
//! let x = View::from_slice(&space, [2], &[3.0, 4.0])?;
//! let mut y = View::<f64, 1>::zeros(&space, [2])?;
//! axpy(&space, 2.0, &x, &mut y)?;
//! assert_eq!((dot(&space, &x, &y)?, norm2(&space, &y)?), (50.0, 10.0));
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! The vector operations take views of any rank. Those that return a number wait for a GPU.

#[cfg(feature = "faer")]
mod on_cpu;
#[cfg(feature = "faer")]
mod on_gpu;
#[cfg(feature = "faer")]
mod pool;
#[cfg(feature = "faer")]
mod products;
mod vectors;

#[cfg(feature = "faer")]
pub(crate) use on_cpu::FaerProduct;
#[cfg(feature = "faer")]
pub(crate) use products::Factor;
#[cfg(feature = "faer")]
pub use products::{Op, gemm, gemv};
pub(crate) use vectors::Squares;
pub use vectors::{axpy, dot, norm_max, norm1, norm2, scale};
