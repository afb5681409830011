//! Multidimensional views, and the ways in which kernels access them.
//!
//! This crate is internal to einkorn and has no stable interface, apart from the types that
//! `einkorn` re-exports.
//!
//! The module `args` explains how an [`Arg`], such as `&mut view`, becomes the accessor of one iteration.

mod access;
mod args;
mod borrowed;
mod copy;
mod extents;
mod floats;
pub mod foreign;
mod index;
mod layout;
mod map;
mod mirror;
mod pack;
mod reshape;
mod scatter;
mod scratch;
mod slice;
mod span;
mod view;

pub use access::{Lane, LaneMut, Read, Write};
pub use args::*;
pub use borrowed::{ViewMut, ViewRef, positions, positions_mut};
pub use copy::{are_beside, deep_copy, deep_copy_on};
/// Implements [`Arguments`](trait@Arguments), which has the rules and an example.
pub use einkorn_derive::Arguments;
pub use extents::Extents;
pub use index::{Coordinates, Drops, Int, Point, Subscript};
pub use layout::{Layout, LayoutLeft, LayoutRight, LayoutStride, Mapping, Native, Order, WithOrigin};
pub use mirror::{DualView, Mirror};
pub use pack::{AtomicPack, Block, Pack, ReadPack, RelaxedPack};
pub use scatter::{
    BlockCache, Cache, ExactArg, ExactScatter, MAX_CACHED_BYTES, MAX_MOVED_BYTES, Route, Scatter, ScatterArg,
    ScatterOp, SealedOp, Strategy, Target, Visit,
};
pub use scratch::{SCRATCH_GRAIN, Scratch, Scratches};
pub use slice::{Progression, Slice, Sliced};
pub use span::{Span, buffer_of};
pub use view::{NewView, Uninit, View, part_of, temporary, uninit_like};

mod sealed {
    /// Public in a private module, so other crates can neither name nor implement it.
    pub trait Sealed {}
}

/// Makes an error of the given `ErrorKind`, with a formatted message.
macro_rules! failure {
    ($kind:ident, $($message:tt)*) => {
        einkorn_runtime::error(einkorn_runtime::ErrorKind::$kind, format_args!($($message)*))
    };
}

/// Makes an error of kind `ShapeMismatch`.
macro_rules! mismatch {
    ($($message:tt)*) => { $crate::failure!(ShapeMismatch, $($message)*) };
}

/// Makes an error of kind `InvalidArgument`.
macro_rules! invalid {
    ($($message:tt)*) => { $crate::failure!(InvalidArgument, $($message)*) };
}

/// Implements `Copy` and `Clone` with the given bounds. A derive would require every type parameter to be `Copy`.
macro_rules! always_copy {
    ([$($generics:tt)*] $Type:ty) => {
        impl<$($generics)*> Copy for $Type {}

        impl<$($generics)*> Clone for $Type {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }
    };
}

use {always_copy, failure, invalid, mismatch};
