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
//! - An [`ExecutionSpace`] is where things happen, and a [`View`] is an array in its memory.
//! - The [`Patterns`] run a closure once for each index of a [`Policy`].
//! - Views reach the closure as [arguments](Arg). How each is passed says what the kernel may do with
//!   it, so the borrow checker rejects data races.

mod body;
mod cpu;
mod domain;
mod gpu;
mod patterns;
mod policy;
mod reduction;

pub use einkorn_atomics::{
    And, AtomicRef, AtomicSlice, ByComponent, Each, Element, LogicalAnd, LogicalOr, Lowering, Max, Min,
    Operation, Or, Prod, Reducer, Shape, Sum, Xor, fence, op, order, prefetch_for_load, prefetch_for_store,
    scope,
};
pub use einkorn_runtime::{Error, ErrorKind, ExecutionSpace, KernelPanic, Result};
pub use einkorn_views::{
    Arg, Atomic, AtomicArg, Coordinates, Drops, Item, Lane, LaneMut, LanesArg, Read, Scatter, ScatterArg,
    Strategy, View,
};
pub use patterns::Patterns;
pub use policy::{Fused, HostOnly, Policy};
pub use reduction::Reduction;

/// What nearly every program needs: `use einkorn::prelude::*`.
pub mod prelude {
    pub use crate::{ExecutionSpace, Max, Min, Patterns, Policy, Prod, Reducer, Sum, View};
}

mod sealed {
    /// Public in a private module, so other crates can neither name nor implement it.
    pub trait Sealed {}
}
