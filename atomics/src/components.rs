//! Reducers that work on each component of an array, or of a struct of numbers.

use std::marker::PhantomData;

use bytemuck::{Pod, must_cast_slice, must_cast_slice_mut};

use crate::order::Relaxed;
use crate::scope::Scope;
use crate::sealed::Token;
use crate::{
    And, AtomicRef, Each, Element, LogicalAnd, LogicalOr, Max, Min, Or, Prod, Reducer, Shape, Sum, Xor,
};

/// Joins each of `parts` atomically into the matching component of `target`.
///
/// # Safety
///
/// A `T` is laid out as `parts.len()` values of `P`, and any such values make a valid `T`. Every concurrent access to
/// the element divides it into the same components.
#[inline(always)]
pub(crate) unsafe fn scatter_each<T: Element, P: Element, S: Shape, C: Scope>(
    reducer: impl Reducer<P, S>,
    target: AtomicRef<'_, T, Relaxed, C>,
    parts: &[P],
) {
    for (k, &part) in parts.iter().enumerate() {
        // SAFETY: a `T` has `parts.len()` components, and every concurrent access treats component `k` as one `P`.
        let place = unsafe { AtomicRef::from_raw(target.target.cast::<P>().add(k), target.mode) };
        // SAFETY: every concurrent access to the component is a scatter with this reducer and shape.
        unsafe { reducer.sealed_scatter(Token, place.with::<Relaxed, C>(), part) };
    }
}

#[inline(always)]
fn join_each<P: Element, S: Shape>(reducer: impl Reducer<P, S>, into: &mut [P], parts: &[P]) {
    for (into, &part) in into.iter_mut().zip(parts) {
        *into = reducer.join(*into, part);
    }
}

/// Applies the reducer `R` to each field of a struct of `P`s. Methods such as [`Sum::by_component`] make one.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(C)]
/// struct Force { x: f64, y: f64 }
///
/// let pull = |i, ()| Force { x: 1.0, y: i as f64 };
/// let total = space.parallel_reduce("total", 0..4, (), Sum.by_component::<f64>(), pull)?;
/// assert_eq!((total.x, total.y), (4.0, 6.0));
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ByComponent<R, P>(R, PhantomData<P>);

#[inline(always)]
fn repeat<T: Pod, P: Pod>(part: P) -> T {
    let mut whole = [T::zeroed()];
    must_cast_slice_mut(&mut whole).fill(part);
    whole[0]
}

impl<T: Element + Pod, P: Element + Pod, R: Reducer<P>> Reducer<T> for ByComponent<R, P> {
    #[inline(always)]
    fn identity(&self) -> T {
        repeat(self.0.identity())
    }

    #[inline(always)]
    fn join(&self, a: T, b: T) -> T {
        let mut a = [a];
        join_each(self.0, must_cast_slice_mut(&mut a), must_cast_slice(&[b]));
        a[0]
    }

    #[inline(always)]
    fn sealed_blank(&self, _: Token) -> T {
        repeat(self.0.sealed_blank(Token))
    }

    #[inline(always)]
    fn sealed_has_blank(&self, _: Token) -> bool {
        self.0.sealed_has_blank(Token)
    }

    #[inline(always)]
    fn sealed_piece_bytes(&self, _: Token) -> usize {
        self.0.sealed_piece_bytes(Token)
    }

    #[inline(always)]
    unsafe fn sealed_scatter<C: Scope>(&self, _: Token, target: AtomicRef<'_, T, Relaxed, C>, value: T) {
        // SAFETY: `must_cast_slice` checks that a `T` is laid out as `P`s, and any bits are a valid `Pod`. Every
        // concurrent access is a call of this method, and so uses the same components.
        unsafe { scatter_each(self.0, target, must_cast_slice(&[value])) }
    }
}

macro_rules! by_component {
    ($($reducer:ident)*) => {$(
        impl $reducer {
            /// Returns a reducer that applies this one to each field of a `Pod` struct whose fields are all `P`s. A
            /// scatter with the result takes no lock. The build fails if the struct's size or alignment does not suit
            /// `P`. See [`ByComponent`] for an example.
            #[must_use]
            pub const fn by_component<P>(self) -> ByComponent<Self, P> {
                ByComponent(self, PhantomData)
            }
        }

        impl<T: Element, S: Shape, const K: usize> Reducer<[T; K], Each<S>> for $reducer
        where
            Self: Reducer<T, S>,
            [T; K]: Element,
        {
            #[inline(always)]
            fn identity(&self) -> [T; K] {
                [<Self as Reducer<T, S>>::identity(self); K]
            }

            #[inline(always)]
            fn join(&self, mut a: [T; K], b: [T; K]) -> [T; K] {
                join_each::<T, S>(Self, &mut a, &b);
                a
            }

            #[inline(always)]
            fn sealed_blank(&self, _: Token) -> [T; K] {
                [<Self as Reducer<T, S>>::sealed_blank(self, Token); K]
            }

            #[inline(always)]
            fn sealed_has_blank(&self, _: Token) -> bool {
                <Self as Reducer<T, S>>::sealed_has_blank(self, Token)
            }

            #[inline(always)]
            fn sealed_piece_bytes(&self, _: Token) -> usize {
                <Self as Reducer<T, S>>::sealed_piece_bytes(self, Token)
            }

            #[inline(always)]
            unsafe fn sealed_scatter<C: Scope>(
                &self,
                _: Token,
                target: AtomicRef<'_, [T; K], Relaxed, C>,
                value: [T; K],
            ) {
                // SAFETY: an array is laid out as its components. Every concurrent access is a call of this method, and
                // so uses the same components.
                unsafe { scatter_each::<_, T, S, C>(Self, target, &value) }
            }
        }
    )*};
}

by_component!(Sum Prod Min Max And Or Xor LogicalAnd LogicalOr);
