//! The trait of operations that combine values in any order.

use std::marker::PhantomData;

use crate::{AtomicRef, Element};

/// A commutative and associative operation on `T`, with its identity.
///
/// einkorn chooses the order and the grouping. Leave `S` at its default when you implement it.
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
    note = "`Sum` needs `num_traits::Zero`, `Prod` needs `One`, and `Min` and `Max` need a primitive number; \
            arrays of these work too"
)]
pub trait Reducer<T: Element, S: Shape = ()>: Copy + Send + Sync + 'static {
    /// The value that changes nothing when it is joined: the result for an empty range.
    fn identity(&self) -> T;

    /// Combines two values.
    fn join(&self, a: T, b: T) -> T;

    /// Joins `value` into `target` in one indivisible step, and returns what it held.
    #[doc(hidden)]
    #[inline(always)]
    fn fetch_join(&self, target: AtomicRef<'_, T>, value: T) -> T {
        target.update(|old| self.join(old, value))
    }

    /// Joins `value` into `target`, perhaps one component at a time.
    ///
    /// # Safety
    ///
    /// Every concurrent access to the element is a call of this method, for this type of reducer.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn scatter(&self, target: AtomicRef<'_, T>, value: T) {
        self.fetch_join(target, value);
    }
}

/// Tells a [`Reducer`] of whole values, `()`, from one that works on arrays component by component,
/// [`Each`]. It is always inferred.
///
/// It exists because Rust would otherwise see an overlap between "every number" and "every array".
/// It is sealed so that a built-in reducer has one implementation per element, and so one lowering.
pub trait Shape: sealed::Sealed + 'static {}

/// The [`Shape`] of a reducer that is applied to each component of an array.
#[derive(Debug)]
pub struct Each<S>(PhantomData<S>);

impl Shape for () {}
impl<S: Shape> Shape for Each<S> {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for () {}
    impl<S> Sealed for super::Each<S> {}
}
