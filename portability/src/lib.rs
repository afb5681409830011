//! Write a numerical kernel once, as an ordinary safe closure. Run it on one core, on all of them, or
//! on a GPU, chosen when the program starts.
//!
//! ```
//! use einkorn::prelude::*;
//!
//! let space = ExecutionSpace::from_env()?;
//! let n = 1000;
//! let x = View::from_slice(&space, [n], &vec![1.0; n])?;
//! let mut y = View::<f64, 1>::zeros(&space, [n])?;
//!
//! let a = 2.0;
//! space.parallel_for("axpy", 0..n, (&x, &mut y), move |i, (x, y)| *y += a * x[i])?;
//! let total = space.parallel_reduce("sum", 0..n, &y, Sum, |i, y| y[i])?;
//! assert_eq!(total, 2000.0);
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! `cargo run` builds this for the CPU. `cargo einkorn run` builds it with GPU code as well.
//!
//! - An [`ExecutionSpace`] is where kernels run, and a [`View`] is an array in its memory.
//! - The [`Patterns`] run a closure once for each index of a [`Policy`].
//! - Views reach the closure as [arguments](Arg). How each is passed says what the kernel may do with it, so the
//!   borrow checker rejects data races.
//! - The [`TeamPatterns`] give each index a [`Team`] of threads, with [`Scratch`] memory.
//! - The [`PackPatterns`] run over all blocks of a [`Pack`] in one launch.
//! - [`algorithms`], [`particles`], [`containers`] and [`random`] build on the patterns.
//! - [`interop`], [`profile`] and, with their features, `mpi` and `hdf5` connect a program to other libraries and tools.
//!
//! A struct of views is one argument, if it derives [`Arguments`](trait@Arguments):
//!
//! ```
//! # use einkorn::{Arguments, Item, prelude::*};
//! #[derive(Arguments)]
//! struct State { rho: View<f64, 1>, p: View<f64, 1> }
//!
//! fn temperature(state: Item<'_, &State>, i: usize) -> f64 {
//!     state.p[i] / state.rho[i]
//! }
//!
//! # let space = ExecutionSpace::from_env()?;
//! let mut state = State { rho: View::zeros(&space, [8])?, p: View::zeros(&space, [8])? };
//! space.parallel_for("set", 0..8, &mut state, |i, cell| (*cell.rho, *cell.p) = (2.0, i as f64))?;
//! assert_eq!(space.parallel_reduce("hottest", 0..8, &state, Max, |i, state| temperature(state, i))?, 3.5);
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! # Stability
//!
//! These may change in any release:
//!
//! - items that are hidden from the documentation, and types that cannot be named through this crate;
//! - the text of messages and of `Debug`;
//! - the automatic choices: a scatter's [`Strategy`], a team's size and a block's shape;
//! - the default `--gpu` list of `cargo einkorn`.
//!
//! The crates whose types and traits appear here, such as `rand_core` and `ndarray`, keep their versions. Support for a
//! newer version is only ever added beside the old one, behind a feature.
//!
//! A release may also add inherent methods that shadow methods reached through `Deref`, such as those that a [`View`]
//! has from [`Span`].

pub mod algorithms;
pub mod containers;
mod cpu;
mod gpu;
#[cfg(feature = "hdf5")]
pub mod hdf5;
pub mod interop;
mod launch;
mod lists;
#[cfg(doctest)]
mod manual;
#[cfg(feature = "mpi")]
pub mod mpi;
pub mod particles;
mod patterns;
mod policy;
pub mod random;
mod real;
mod reduction;

pub use einkorn_atomics::{
    And, AtomicRef, AtomicSlice, ByComponent, Data, Each, Element, LogicalAnd, LogicalOr, Lowering, Max, Min,
    MinMax, Or, Prod, Reducer, Shape, Sum, Xor, fence, op, order, prefetch_for_load, prefetch_for_store,
    scope,
};
pub use einkorn_runtime::{Error, ErrorKind, ExecutionSpace, KernelPanic, OutOfBounds, Result};
#[doc(hidden)]
pub use einkorn_views::derived;
pub use einkorn_views::{
    Append, AppendArg, Arg, ArgFor, Arguments, Atomic, AtomicArg, AtomicPack, Block, BlocksArg, ChunksArg,
    Coordinates, Drops, DualView, ExactArg, ExactScatter, Extents, Int, Item, Joint, Lane, LaneMut, LanesArg,
    Layout, LayoutLeft, LayoutRight, LayoutStride, Mapping, Mirror, Native, Nested, NewView, Once, Pack,
    Part, Passed, Point, Position, Read, ReadPack, Relaxed, RelaxedArg, RelaxedPack, Scalar, Scatter,
    ScatterArg, ScatterOp, Scratch, Scratches, SegmentsArg, SelectArg, SharedArg, Slice, Sliced, Slots, Span,
    Strategy, Subscript, TeamArg, TeamItem, Uninit, View, ViewMut, ViewRef, WithOrigin, Write, arguments,
    deep_copy, deep_copy_on, slots,
};
pub use launch::graph::Graph;
pub use launch::plain::Plain;
pub use lists::{Offsets, UniqueIndices};
pub use patterns::Patterns;
pub use patterns::boxes::{Boxes, FusedBoxes, PackPatterns, PackRange};
pub use patterns::reduce_array::Totals;
pub use patterns::scan::Prefix;
pub use patterns::teams::{Team, TeamLimits, TeamPatterns, TeamRange, Teams, Vector, Vectors};
pub use policy::{Policy, Ranges, Signed, policies};
pub use real::Real;
pub use reduction::{Associative, ExactSum, Location, MaxLoc, MinLoc, Reduction};

/// Named regions for profilers. `EINKORN_PROFILE=1` prints a table at exit, and `EINKORN_TRACE=FILE` writes a timeline.
///
/// ```
/// let _region = einkorn::profile::region("time step");
/// ```
pub mod profile {
    pub use einkorn_runtime::profile::{Region, finish, region};
}

/// What nearly every program needs: `use einkorn::prelude::*`.
pub mod prelude {
    pub use crate::{
        ExecutionSpace, Max, Min, NewView, PackPatterns, Patterns, Policy, Prod, Reducer, Signed, Span, Sum,
        TeamPatterns, Teams, View, deep_copy,
    };
}

mod sealed {
    /// Public in a private module, so other crates can neither name nor implement it.
    pub trait Sealed {}
}
