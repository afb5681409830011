//! The trait of operations that combine values in any order.

use std::marker::PhantomData;

use einkorn_primitives::instruction::Number;

use crate::number::{is_number, number};
use crate::op::{Joins, Kind};
use crate::order::{Relaxed, Unobserved};
use crate::scope::Scope;
use crate::sealed::{Sealed, Token};
use crate::{AtomicRef, Data, Element, lowering};

/// A commutative and associative operation on `T`, with its identity.
///
/// einkorn chooses the order and the grouping of the joins. Only a scan keeps the order, so a scan also accepts an
/// operation that is not commutative. Leave `S` at its default when you implement the trait.
///
/// ```
/// use einkorn_atomics::Reducer;
///
/// /// The interval that holds both.
/// #[derive(Clone, Copy)]
/// struct Hull;
///
/// impl Reducer<[f64; 2]> for Hull {
///     fn identity(&self) -> [f64; 2] {
///         [f64::INFINITY, f64::NEG_INFINITY]
///     }
///
///     fn join(&self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
///         [a[0].min(b[0]), a[1].max(b[1])]
///     }
/// }
///
/// assert_eq!(Hull.join([0.0, 1.0], [3.0, 4.0]), [0.0, 4.0]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot combine values of type `{T}`",
    note = "`Sum` needs `num_traits::Zero`, `Prod` needs `One`, and the other built-in ones a primitive number; \
            arrays of these work too"
)]
pub trait Reducer<T: Data, S: Shape = ()>: Copy + Send + Sync + 'static {
    /// Returns the value that changes nothing when it is joined, which is the result for an empty range.
    fn identity(&self) -> T;

    /// Combines two values.
    fn join(&self, a: T, b: T) -> T;

    /// The atomic instruction that computes `join`, if `T` is a primitive number.
    #[doc(hidden)]
    const KIND: Kind = Kind::Other;

    /// See [`extend`].
    #[doc(hidden)]
    #[inline(always)]
    fn sealed_extend(&self, _: Token, partial: T, term: T) -> T {
        self.join(partial, term)
    }

    /// Returns the *blank*: the initial value of a scatter's private copies, which must leave every element's bits
    /// unchanged when it is joined. The identity may not, since `-0.0 + 0.0` is `0.0`.
    #[doc(hidden)]
    #[inline(always)]
    fn sealed_blank(&self, _: Token) -> T {
        self.identity()
    }

    /// Whether the reducer has a true blank, so that a copy's element that still equals it need not be merged.
    #[doc(hidden)]
    #[inline(always)]
    fn sealed_has_blank(&self, _: Token) -> bool {
        true
    }

    /// The number of bytes that [`sealed_scatter`](Self::sealed_scatter) updates in one atomic step.
    #[doc(hidden)]
    #[inline(always)]
    fn sealed_piece_bytes(&self, _: Token) -> usize {
        size_of::<T>()
    }

    /// Joins `value` into `target`, perhaps one component at a time.
    ///
    /// # Safety
    ///
    /// Every concurrent access to the element is a call of this method, for this type of reducer and this shape.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn sealed_scatter<C: Scope>(&self, _: Token, target: AtomicRef<'_, T, Relaxed, C>, value: T)
    where
        T: Element,
    {
        join_whole(*self, target, value);
    }
}

/// Lets einkorn's other crates call the sealed methods of a [`Reducer`], for which they cannot make a token.
pub trait Scatters<T: Element, S: Shape>: Reducer<T, S> {
    /// [`Reducer::sealed_blank`].
    #[inline(always)]
    fn blank(&self) -> T {
        self.sealed_blank(Token)
    }

    /// [`Reducer::sealed_has_blank`].
    #[inline(always)]
    fn has_blank(&self) -> bool {
        self.sealed_has_blank(Token)
    }

    /// [`Reducer::sealed_piece_bytes`].
    #[inline(always)]
    fn piece_bytes(&self) -> usize {
        self.sealed_piece_bytes(Token)
    }

    /// [`Reducer::sealed_scatter`].
    ///
    /// # Safety
    ///
    /// Every concurrent access to the element is a call of this method, for this type of reducer and this shape.
    #[inline(always)]
    unsafe fn scatter<C: Scope>(&self, target: AtomicRef<'_, T, Relaxed, C>, value: T) {
        // SAFETY: every concurrent access is a scatter with this reducer and shape, as `sealed_scatter` requires.
        unsafe { self.sealed_scatter(Token, target, value) }
    }
}

impl<T: Element, S: Shape, R: Reducer<T, S>> Scatters<T, S> for R {}

/// Joins a term to a result that began as the identity. That can be cheaper than [`join`](Reducer::join), since such a minimum or maximum
/// is never NaN.
#[inline(always)]
pub fn extend<T: Data, S: Shape, R: Reducer<T, S>>(reducer: &R, partial: T, term: T) -> T {
    reducer.sealed_extend(Token, partial, term)
}

/// Whether `R` is built in and `T` is a primitive number, so that a join cannot panic.
#[inline(always)]
pub fn never_panics<T: Data, S: Shape, R: Reducer<T, S>>() -> bool {
    (const { !matches!(R::KIND, Kind::Other) }) && is_number::<T>()
}

/// Whether the grouping of the joins may change their result. It cannot for integers, or for a minimum.
#[inline(always)]
pub fn may_round<T: Data, S: Shape, R: Reducer<T, S>>() -> bool {
    (const { matches!(R::KIND, Kind::Add | Kind::Other) })
        && !matches!(number::<T>(), Some(Number::Unsigned | Number::Signed))
}

/// Joins `value` into `target` in one atomic step.
#[inline(always)]
pub(crate) fn join_whole<T: Element, S: Shape, C: Scope>(
    reducer: impl Reducer<T, S>,
    target: AtomicRef<'_, T, Relaxed, C>,
    value: T,
) {
    lowering::apply::<_, _, _, _, Joins<S>, false>(target.ordered(Unobserved), reducer, value);
}

/// Says whether a [`Reducer`] works on whole values, `()`, or on arrays component by component, [`Each`]. The shape is
/// always inferred. See [`Sum`](crate::Sum) for an example of each.
///
/// The parameter exists because Rust would otherwise see an overlap between the impls for "every number" and "every
/// array". The trait is sealed. If you implement a reducer with two shapes for one element type, the two may divide the
/// element differently. So all contributions to a scatter must have the shape that the view was passed with.
pub trait Shape: Sealed + 'static {
    /// The number of nested [`Each`]s, which identifies the shape.
    #[doc(hidden)]
    const DEPTH: u8;
}

/// The [`Shape`] of a reducer that is applied to each component of an array. See [`Sum`](crate::Sum) for an example.
#[derive(Debug)]
pub struct Each<S>(PhantomData<S>);

impl Shape for () {
    const DEPTH: u8 = 0;
}

impl<S: Shape> Shape for Each<S> {
    const DEPTH: u8 = S::DEPTH + 1;
}

impl Sealed for () {}
impl<S> Sealed for Each<S> {}
