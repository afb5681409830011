//! Multidimensional views, and the ways in which kernels access them.
//!
//! This crate is internal to einkorn and has no stable interface, apart from the types that
//! `einkorn` re-exports.
//!
//! An argument passes through four types. An [`Arg`], such as `&mut view`, is what the user writes. It becomes
//! [`Borrowed`], which keeps the borrow on the host. Its [`Raw`] form is plain bytes that travel to the device.
//! [`Bind`] turns those into the accessor of one iteration, such as `&mut T`.

mod access;
mod args;
mod borrowed;
mod copy;
mod extents;
pub mod foreign;
mod index;
mod layout;
mod map;
mod mirror;
mod reshape;
mod scatter;
mod scratch;
mod slice;
mod span;
mod view;

pub use access::{Lane, LaneMut, Read, Write};
pub use args::*;
pub use borrowed::{ViewMut, ViewRef};
pub use copy::{are_beside, deep_copy, deep_copy_on};
#[doc(hidden)]
pub use einkorn_runtime::Result;
pub use extents::Extents;
pub use index::{Coordinates, Drops, Int, Point};
pub use layout::{Layout, LayoutLeft, LayoutRight, LayoutStride, Mapping, Native, Order, WithOrigin};
pub use mirror::{DualView, Mirror};
pub use scatter::{
    Cache, ExactArg, ExactScatter, MAX_MOVED_BYTES, Route, Scatter, ScatterArg, ScatterOp, SealedOp,
    Strategy, Target, Visit,
};
pub use scratch::{SCRATCH_GRAIN, Scratch, Scratches};
pub use slice::{Progression, Slice, Sliced};
pub use span::{Span, buffer_of};
pub use view::{NewView, Uninit, View, part_of};

mod sealed {
    /// Public in a private module, so other crates can neither name nor implement it.
    pub trait Sealed {}
}

/// An error of kind `ShapeMismatch`.
macro_rules! mismatch {
    ($($message:tt)*) => {
        einkorn_runtime::error(einkorn_runtime::ErrorKind::ShapeMismatch, format_args!($($message)*))
    };
}

/// An error of kind `InvalidArgument`.
macro_rules! invalid {
    ($($message:tt)*) => {
        einkorn_runtime::error(einkorn_runtime::ErrorKind::InvalidArgument, format_args!($($message)*))
    };
}

use {invalid, mismatch};
