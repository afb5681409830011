//! Atomic operations on elements of any size, with one meaning on CPUs and GPUs.
//!
//! An [`AtomicRef`] uses a hardware instruction where there is one, a compare-and-swap loop where
//! the element fits a machine word, and a hashed table of locks otherwise. [`Sum`], [`Prod`], [`Min`]
//! and [`Max`] are the operations as values, which reductions and scatters share.

mod atomic_ref;
mod locks;
mod lowering;
mod operations;
mod reducer;

pub use atomic_ref::AtomicRef;
pub use operations::{Max, Min, Prod, Sum};
pub use reducer::{Each, Reducer, Shape};

/// A type that a view can hold: plain bytes, with no pointers, padding or interior mutability.
///
/// Numbers and arrays of them qualify. For a struct, use `#[repr(C)]` and derive `bytemuck::Pod`
/// and `bytemuck::Zeroable`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the element of a view or of a reduction",
    note = "an element is plain bytes: give a struct `#[repr(C)]` and derive `bytemuck::Pod` for it"
)]
pub trait Element: bytemuck::NoUninit + Send + Sync {}

impl<T: bytemuck::NoUninit + Send + Sync> Element for T {}
