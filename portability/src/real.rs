//! One bound for code that is generic over its precision.

use std::fmt::{Debug, Display, LowerExp};
use std::iter::{Product, Sum};

use bytemuck::Pod;
use einkorn_atomics::internal::exact;
use einkorn_views::Scalar;
use num_traits::{Float, FloatConst, NumAssign};

use crate::reduction::Floats;

/// `f32` or `f64`. The bound is enough for views, arithmetic, reductions, scans, sorting, atomics and scatter.
///
/// ```
/// # use einkorn::{Real, Result, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// fn energy_and_top_speed<T: Real>(space: &ExecutionSpace, v: &View<T, 1>) -> Result<(T, T)> {
///     space.parallel_reduce("energy", 0..v.len(), v, (Sum, Max), |i, v| (T::of(0.5) * v[i] * v[i], v[i].abs()))
/// }
///
/// let v = View::from_slice(&space, [2], &[3.0_f32, -4.0])?;
/// assert_eq!(energy_and_top_speed(&space, &v)?, (12.5, 4.0));
/// # Ok::<(), einkorn::Error>(())
/// ```
pub trait Real:
    Float
    + FloatConst
    + NumAssign
    + Sum
    + Product
    + Default
    + Debug
    + Display
    + LowerExp
    + Pod
    + Scalar
    + exact::Float
    + Floats
{
    /// The nearest number to a constant. `into()` converts the other way.
    fn of(number: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn of(number: f64) -> Self {
        number as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn of(number: f64) -> Self {
        number
    }
}
