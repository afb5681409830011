//! Kernels in a library.

use einkorn::prelude::*;
use einkorn::{Element, Result};

/// Is compiled with the library.
///
/// ```
/// use einkorn::prelude::*;
/// let space = ExecutionSpace::from_env().unwrap();
/// let mut x = View::zeros(&space, [4]).unwrap();
/// space.parallel_for("documented", 0..4, &mut x, |i, x| *x = i as f64).unwrap();
/// dependency::norm(&x).unwrap();
/// ```
#[inline(never)]
pub fn norm(x: &View<f64, 1>) -> Result<f64> {
    x.space().parallel_reduce("norm", 0..x.len(), x, Sum, |i, x| x[i] * x[i]).map(f64::sqrt)
}

/// Is compiled with its caller.
pub fn map<T: Element>(x: &mut View<T, 1>, f: impl Fn(T) -> T + Copy + Send + Sync + 'static) -> Result<()> {
    x.space().clone().parallel_for("map", 0..x.len(), x, move |_, x| *x = f(*x))
}
