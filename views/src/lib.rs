//! Multidimensional views, and the ways in which kernels access them.
//!
//! This crate is internal to einkorn and has no stable interface, apart from the types that
//! `einkorn` re-exports.
//!
//! An argument passes through three types. An [`Arg`], such as `&mut view`, holds the borrow on the
//! host. Its [`Raw`] form is plain bytes that travel to the device. [`Bind`] turns those into the
//! accessor of one iteration, such as `&mut T`.

mod arg;
mod atomic;
mod index;
mod lane;
mod map;
mod own;
mod read;
mod scatter;
mod view;

pub use arg::{Arg, Bind, Item, Raw, Uses};
pub use atomic::{Atomic, AtomicArg};
pub use index::{Coordinates, Drops, Point};
pub use lane::{Lane, LaneMut, LanesArg};
pub use read::Read;
pub use scatter::{Cache, MAX_MOVED_BYTES, Route, Scatter, ScatterArg, Strategy, Target, Visit};
pub use view::View;

mod sealed {
    /// Public in a private module, so other crates can neither name nor implement it.
    pub trait Sealed {}
}
