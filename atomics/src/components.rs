//! Reducers that take an element apart: an array, or a struct of numbers.

use std::marker::PhantomData;

use bytemuck::{Pod, must_cast_slice, must_cast_slice_mut};

use crate::order::Relaxed;
use crate::scope::Scope;
use crate::sealed::Token;
use crate::{
    And, AtomicRef, Each, Element, LogicalAnd, LogicalOr, Max, Min, Or, Prod, Reducer, Shape, Sum, Xor,
};

/// Scatters each of `parts` into its place in `target`.
///
/// # Safety
///
/// A `T` is laid out as that many `P`s, any of which make a valid `T`. Every concurrent access to the element
/// takes it apart in the same way.
#[inline(always)]
pub(crate) unsafe fn scatter_each<T: Element, P: Element, S: Shape, C: Scope>(
    reducer: impl Reducer<P, S>,
    target: AtomicRef<'_, T, Relaxed, C>,
    parts: &[P],
) {
    for (k, &part) in parts.iter().enumerate() {
        // SAFETY: the caller's promise.
        unsafe {
            let place = AtomicRef::from_raw(target.target.cast::<P>().add(k), target.mode);
            reducer.sealed_scatter(Token, place.with::<Relaxed, C>(), part);
        }
    }
}

#[inline(always)]
fn join_each<P: Element, S: Shape>(reducer: impl Reducer<P, S>, into: &mut [P], parts: &[P]) {
    for (into, &part) in into.iter_mut().zip(parts) {
        *into = reducer.join(*into, part);
    }
}

/// The reducer that [`Sum::by_component`] and its kind make.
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
        // SAFETY: the cast checks the layout, any bits are a `Pod`, and the caller promises the rest.
        unsafe { scatter_each(self.0, target, must_cast_slice(&[value])) }
    }
}

macro_rules! by_component {
    ($($reducer:ident)*) => {$(
        impl $reducer {
            /// The same for a `Pod` struct whose fields are all `P`s, field by field. A scatter then takes
            /// no lock. It is a build error if the struct's size or alignment does not suit `P`.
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
                // SAFETY: an array is its components, and the caller promises the rest.
                unsafe { scatter_each::<_, T, S, C>(Self, target, &value) }
            }
        }
    )*};
}

by_component!(Sum Prod Min Max And Or Xor LogicalAnd LogicalOr);
