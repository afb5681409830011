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

/// Counts the iterations in which `x * x - 1` is rounded once, for an `x` at which that shows: of a plain range, and of
/// a fused one.
#[inline(never)]
pub fn fused_of_101(space: &ExecutionSpace) -> Result<[usize; 2]> {
    let x = View::from_slice(space, [101], &[1.0 + 0.5_f64.powi(30); 101])?;
    let is_fused = |x: f64| usize::from(x * x - 1.0 != 0.5_f64.powi(29));
    let range = || (0..101).host_only();
    Ok([
        space.parallel_reduce("plain", range(), &x, Sum, move |i, x| is_fused(x[i]))?,
        space.parallel_reduce("fused", range().fused(), &x, Sum, move |i, x| is_fused(x[i]))?,
    ])
}

/// Whether a loop over 2⁵³ and 99 ones loses all the ones: under a plain range, and under a regrouped one.
#[inline(never)]
pub fn adds_in_order(space: &ExecutionSpace) -> Result<[bool; 2]> {
    const LARGE: f64 = (1_u64 << 53) as f64;
    let x = View::from_slice(space, [100], &[vec![LARGE], vec![1.0; 99]].concat())?;
    let range = || (0..1).host_only();
    Ok([
        space.parallel_reduce("plain", range(), &x, Sum, |_, x| (0..x.len()).map(|j| x[j]).sum::<f64>())?,
        space.parallel_reduce("any", range().regrouped(), &x, Sum, |_, x| (0..x.len()).map(|j| x[j]).sum::<f64>())?,
    ]
    .map(|sum| sum == LARGE))
}

/// Whether a sum of gathered products, which is `x * x - 1`, rounds them once: under a plain range, and under a fused one.
#[inline(never)]
pub fn fuses_gathers(space: &ExecutionSpace) -> Result<[bool; 2]> {
    let x = 1.0 + 0.5_f64.powi(30);
    let (a, b) = (View::from_slice(space, [2], &[-1.0, x])?, View::from_slice(space, [2], &[x, 1.0])?);
    let (at, range) = (View::from_slice(space, [2], &[1_u32, 0])?, || (0..1).host_only());
    Ok([
        space.parallel_reduce("plain", range(), (&a, &b, &at), Sum, |_, (a, b, at)| {
            (0..a.len()).map(|k| a[k] * b[at[k] as usize]).sum::<f64>()
        })?,
        space.parallel_reduce("fused", range().fused(), (&a, &b, &at), Sum, |_, (a, b, at)| {
            (0..a.len()).map(|k| a[k] * b[at[k] as usize]).sum::<f64>()
        })?,
    ]
    .map(|sum| sum != 0.5_f64.powi(29)))
}

/// Adds 200,000 to each number of an element that needs a lock.
pub fn count(cell: einkorn::AtomicSlice<'_, [u64; 3]>) {
    (0..200_000).for_each(|_| _ = cell.at(0).fetch_add([1; 3]));
}
