//! What the methods share.

use std::marker::PhantomData;

use bytemuck::Pod;
use einkorn::prelude::*;
use einkorn::{Element, Layout, Mapping, Real, Result};

use super::Operator;
use crate::Number;
use crate::dense::Squares;

/// Why a method has returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// Its own residual has reached the goal.
    Converged,
    /// It needs a fresh start, or has used up the iterations.
    Restart,
}

/// Adds arrays element by element. Unlike `Sum`, it needs no bounds in generic code.
#[derive(Clone, Copy)]
pub(super) struct Sums;

impl<T: Number, const K: usize> Reducer<[T; K]> for Sums {
    #[inline(always)]
    fn identity(&self) -> [T; K] {
        [T::zero(); K]
    }

    #[inline(always)]
    fn join(&self, a: [T; K], b: [T; K]) -> [T; K] {
        crate::from_fn(|k| a[k] + b[k])
    }
}

/// The ranks that share the unknowns.
#[derive(Clone, Copy, Default)]
pub(super) struct Ranks<'a> {
    #[cfg(feature = "mpi")]
    all: Option<&'a einkorn::mpi::Communicator>,
    lifetime: PhantomData<&'a ()>,
}

#[cfg(feature = "mpi")]
impl<'a> Ranks<'a> {
    pub fn of(all: &'a einkorn::mpi::Communicator) -> Self {
        Self { all: Some(all), lifetime: PhantomData }
    }

    pub fn are_several(self) -> bool {
        self.all.is_some()
    }

    pub fn add<V: Pod + Element>(self, value: V, sum: impl Reducer<V>) -> Result<V> {
        self.all.map_or(Ok(value), |all| all.all_reduce_value(value, sum))
    }

    pub fn add_view<V: Pod + Element, const N: usize>(
        self,
        view: &mut Span<V, N, impl Mapping>,
        sum: impl Reducer<V>,
    ) -> Result<()> {
        self.all.map_or(Ok(()), |all| all.all_reduce(view, sum))
    }
}

#[cfg(not(feature = "mpi"))]
impl Ranks<'_> {
    pub fn are_several(self) -> bool {
        false
    }

    pub fn add<V: Pod + Element>(self, value: V, _: impl Reducer<V>) -> Result<V> {
        Ok(value)
    }

    pub fn add_view<V: Pod + Element, const N: usize>(
        self,
        _: &mut Span<V, N, impl Mapping>,
        _: impl Reducer<V>,
    ) -> Result<()> {
        Ok(())
    }
}

/// A system while it is being solved. Each method takes a residual `r` of norm one and a `step` of zeros, and makes `A step` equal to `r`
/// within `goal`. It may overwrite `r`.
pub(super) struct System<'a, T> {
    pub space: &'a ExecutionSpace,
    /// The number of this rank's unknowns.
    pub n: usize,
    pub a: &'a mut dyn Operator<T>,
    pub preconditioner: Option<&'a mut dyn Operator<T>>,
    pub ranks: Ranks<'a>,
    pub iterations: usize,
    pub max_iterations: usize,
}

impl<T: Number> System<'_, T> {
    pub fn vector(&self) -> Result<View<T, 1>> {
        View::zeros(self.space, [self.n])
    }

    /// Room for what [`precondition`](Self::precondition) gives.
    pub fn room(&self) -> Result<View<T, 1>> {
        View::zeros(self.space, [if self.preconditioner.is_some() { self.n } else { 0 }])
    }

    pub fn precondition<'v>(
        &mut self,
        x: &'v Span<T, 1>,
        room: &'v mut Span<T, 1>,
    ) -> Result<&'v Span<T, 1>> {
        match &mut self.preconditioner {
            Some(preconditioner) => preconditioner.apply(self.space, x, room).map(|()| &*room),
            None => Ok(x),
        }
    }

    pub fn norm(&self, x: &Span<T, 1, impl Layout>) -> Result<f64> {
        Ok(Squares(self.ranks.add(Squares::of(self.space, x)?.0, Sums)?).root().into())
    }

    /// `x · y` and `x · x`.
    pub fn dots(&self, x: &Span<T, 1>, y: &Span<T, 1>) -> Result<[T; 2]> {
        let own = self.space.parallel_reduce("dot", (0..self.n).fused(), (x, y), Sums, |i, (x, y)| {
            [x[i].conjugate() * y[i], T::from_real(x[i].square())]
        })?;
        self.ranks.add(own, Sums)
    }

    /// Fails unless these numbers of the current iteration are finite.
    pub fn check_finite<R: Real>(&self, numbers: impl IntoIterator<Item = R>) -> Result<()> {
        if numbers.into_iter().all(R::is_finite) {
            return Ok(());
        }
        fail!(
            NotFinite,
            "iteration {} has met a NaN or has overflowed: the matrix has one, or its entries are too large or too small",
            self.iterations
        )
    }
}
