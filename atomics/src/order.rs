//! How an atomic operation orders other accesses. The meanings are those of [`std::sync::atomic::Ordering`].
//!
//! Each ordering is a type, so an ordering that an operation cannot have, such as [`Release`] for a load, does not
//! compile. See [`AtomicRef`](crate::AtomicRef) and [`fence`](crate::fence) for examples.

use std::marker::PhantomData;
use std::sync::atomic::Ordering as Std;

use einkorn_primitives::instruction::Order;

use crate::sealed::Sealed;

/// One of the five orderings.
pub trait Ordering: Sealed + Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const ORDER: Order;

    /// Whether an update that leaves the value unchanged may skip its write.
    #[doc(hidden)]
    const MAY_SKIP: bool = false;
}

/// The orderings of a load, and of a compare-and-exchange that fails.
#[diagnostic::on_unimplemented(
    message = "a load cannot be `{Self}`",
    note = "a load, or a compare-and-exchange that fails, is `Relaxed`, `Acquire` or `SeqCst`"
)]
pub trait LoadOrdering: Ordering {}

/// The orderings of a store.
#[diagnostic::on_unimplemented(
    message = "a store cannot be `{Self}`",
    note = "a store is `Relaxed`, `Release` or `SeqCst`"
)]
pub trait StoreOrdering: Ordering {}

/// The orderings of a fence.
#[diagnostic::on_unimplemented(message = "a fence cannot be `{Self}`, since it would order nothing")]
pub trait FenceOrdering: Ordering {}

macro_rules! orderings {
    ($($(#[$doc:meta])* $name:ident: $($legal:ident)*;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name;

        impl Sealed for $name {}
        $(impl $legal for $name {})*

        impl Ordering for $name {
            const ORDER: Order = Order::$name;
        }
    )*};
}

orderings! {
    /// Orders nothing else. It is the default.
    Relaxed: LoadOrdering StoreOrdering;
    /// Sees all that came before the release whose value it reads.
    Acquire: LoadOrdering FenceOrdering;
    /// Publishes all that came before it.
    Release: StoreOrdering FenceOrdering;
    /// Acquires and releases.
    AcqRel: FenceOrdering;
    /// Acquires and releases, and all such operations of one scope have one order.
    SeqCst: LoadOrdering StoreOrdering FenceOrdering;
}

/// Relaxed ordering for a scatter, which may skip writes that change nothing. No thread reads a scatter's elements
/// during the launch, so no fence can synchronise through a write to one.
#[derive(Clone, Copy)]
pub(crate) struct Unobserved;

impl Sealed for Unobserved {}

impl Ordering for Unobserved {
    const ORDER: Order = Order::Relaxed;
    const MAY_SKIP: bool = true;
}

/// The ordering of a failed compare-and-swap: `O` without its release part.
#[derive(Clone, Copy)]
pub(crate) struct Failure<O>(PhantomData<O>);

impl<O> Sealed for Failure<O> {}
impl<O: Ordering> LoadOrdering for Failure<O> {}

impl<O: Ordering> Ordering for Failure<O> {
    const ORDER: Order = match O::ORDER {
        Order::Release => Order::Relaxed,
        Order::AcqRel => Order::Acquire,
        same => same,
    };
}

/// The weakest ordering that is as strong as both `A` and `B`. A GPU's compare-and-swap takes one ordering for success
/// and failure.
#[derive(Clone, Copy)]
pub(crate) struct Both<A, B>(PhantomData<(A, B)>);

impl<A, B> Sealed for Both<A, B> {}

impl<A: Ordering, B: LoadOrdering> Ordering for Both<A, B> {
    const ORDER: Order = match (A::ORDER, B::ORDER) {
        (Order::Release, Order::Acquire) => Order::AcqRel,
        (Order::Relaxed, stronger) | (_, stronger @ Order::SeqCst) => stronger,
        (stronger, _) => stronger,
    };
}

#[inline(always)]
pub(crate) const fn on_host<O: Ordering>() -> Std {
    match O::ORDER {
        Order::Relaxed => Std::Relaxed,
        Order::Acquire => Std::Acquire,
        Order::Release => Std::Release,
        Order::AcqRel => Std::AcqRel,
        Order::SeqCst => Std::SeqCst,
    }
}
