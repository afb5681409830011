//! Sends, reduces and exchanges views between the ranks of an MPI job.
//!
//! A message is a view's elements in row-major order, so the two sides may differ in space, layout and strides. It
//! holds less than 2 GiB.
//!
//! ```no_run
//! use einkorn::prelude::*;
//!
//! einkorn::mpi::run(|world| -> einkorn::Result<()> {
//!     let space = ExecutionSpace::from_env()?;
//!     let mut x = View::from_slice(&space, [2], &[1.0, world.rank() as f64])?;
//!     world.all_reduce(&mut x, Sum)?;
//!     assert_eq!(x.to_vec()?[0], world.size() as f64);
//!     Ok(())
//! });
//! ```

mod api;
mod communicator;
mod exchange;
mod grid;
mod messages;
mod migrate;
mod outbox;
mod reduce;
mod staging;

pub use communicator::{Communicator, run};
pub use exchange::{Exchange, Halo};
pub use grid::Grid;
pub use messages::{Receiving, Sending};
pub use migrate::Migrating;
