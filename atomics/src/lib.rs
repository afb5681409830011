//! Atomic operations on elements of any size, with one meaning on CPUs and GPUs.
//!
//! An [`AtomicRef`] uses a hardware instruction where there is one, a compare-and-swap loop where the element fits a
//! machine word, and a hashed table of locks otherwise; see [`Lowering`]. An einkorn kernel gets an `AtomicRef` from a
//! view, and other threads get one from an [`AtomicSlice`].
//!
//! The operations are also values. [`Sum`], [`Min`] and the other [`Reducer`]s serve atomics, reductions and scatters.
//! The operations in [`op`] serve only atomics.
//!
//! # Stability
//!
//! These may change in any release:
//!
//! - items that are hidden from the documentation, and types that cannot be named through this crate;
//! - the text of messages and of `Debug`;
//! - the automatic choices, such as the [`Lowering`] of an operation.

mod atomic_ref;
mod components;
mod hints;
#[doc(hidden)]
pub mod internal;
mod lowering;
mod named;
mod number;
pub mod op;
pub mod order;
mod reducer;
mod reducers;
pub mod scope;
mod slice;

pub use atomic_ref::AtomicRef;
pub use components::ByComponent;
pub use hints::{fence, prefetch_for_load, prefetch_for_store};
pub use lowering::Lowering;
pub use op::Operation;
pub use reducer::{Each, Reducer, Shape};
pub use reducers::{And, LogicalAnd, LogicalOr, Max, Min, MinMax, Or, Prod, Sum, Xor};
pub use slice::AtomicSlice;

mod sealed {
    /// Public in a private module, so other crates can neither name nor implement it.
    pub trait Sealed {}

    /// Other crates cannot name this type, so they can neither override nor call a method that takes it.
    pub struct Token;
}

/// What a view can hold, and a reducer can combine: any type that is `Copy`, `Send`, `Sync` and `'static`.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// #[derive(Clone, Copy)]
/// enum Material { Ideal { gamma: f64 }, Stiff { gamma: f64, p0: f32 } }
///
/// let cells = [(1, Some(Material::Ideal { gamma: 1.5 })), (2, None), (3, Some(Material::Stiff { gamma: 4.0, p0: 6e8 }))];
/// let cells = View::<(u8, Option<Material>), 1>::from_slice(&space, [3], &cells)?;
/// let stiffest = space.parallel_reduce("gamma", 0..3, &cells, Max, |i, cells| match cells[i].1 {
///     Some(Material::Ideal { gamma } | Material::Stiff { gamma, .. }) => gamma,
///     None => 0.0,
/// })?;
/// assert_eq!(stiffest, 4.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// An address means nothing in another memory, so `cargo einkorn` refuses a kernel that follows a reference from a view, or
/// puts one there. Atomics and scatters compare bytes, and so need an [`Element`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the element of a view or of a reduction",
    note = "derive `Clone` and `Copy` for it; for a list of views, use a `Pack`"
)]
pub trait Data: Copy + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Copy + Send + Sync + 'static> Data for T {}

/// [`Data`] that is plain bytes, with no pointers or padding. Atomics, scatters and array reductions need it.
///
/// Numbers and arrays of them qualify. For a struct, use `#[repr(C)]` and derive `bytemuck::Pod`
/// and `bytemuck::Zeroable`.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(C)]
/// struct Particle { mass: f64, velocity: [f64; 3] }
///
/// let particles = View::from_slice(&space, [10], &[Particle { mass: 0.5, velocity: [0.0; 3] }; 10])?;
/// assert_eq!(space.parallel_reduce("mass", 0..10, &particles, Sum, |i, p| p[i].mass)?, 5.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` may have padding, and so cannot be updated atomically",
    note = "give a struct `#[repr(C)]` and derive `bytemuck::Pod` for it"
)]
pub trait Element: Data + bytemuck::NoUninit {}

impl<T: bytemuck::NoUninit + Send + Sync> Element for T {}
