//! The types that the methods of [`Policy`] return, for a struct that keeps a policy or a trait that chooses one.
//!
//! ```
//! # use einkorn::{policies::{Fused, Tiled}, prelude::*};
//! # let space = ExecutionSpace::from_env()?;
//! struct Mesh {
//!     cells: Tiled<Fused<[std::ops::Range<usize>; 2]>>,
//! }
//!
//! let mesh = Mesh { cells: [2..66, 2..66].fused().tiles([8, 32]) };
//! assert_eq!(space.parallel_reduce("count", mesh.cells.clone(), (), Sum, |_, ()| 1)?, 64 * 64);
//! # Ok::<(), einkorn::Error>(())
//! ```

#[cfg(doc)]
use super::Policy;
use super::Schedule;
use super::changes::{self, With};

/// From [`Policy::fused`].
pub type Fused<P> = With<P, changes::Fused>;
/// From [`Policy::regrouped`].
pub type Regrouped<P> = With<P, changes::Regrouped>;
/// From [`Policy::host_only`].
pub type HostOnly<P> = With<P, changes::HostOnly>;
/// From [`Policy::order`].
pub type Ordered<P, L> = With<P, changes::Ordered<L>>;
/// From [`Policy::tiles`].
pub type Tiled<P> = With<P, changes::Tiles>;
/// From [`Policy::dynamic`] and [`Policy::grain`].
pub type Scheduled<P> = With<P, Schedule>;
/// From [`Policy::block_size`] and [`Policy::launch_bounds`].
pub type Bounded<P, const THREADS: u32, const BLOCKS: u32 = 0> = With<P, changes::Bounds<THREADS, BLOCKS>>;
/// The league of [`Teams::fixed_vector_length`](crate::Teams::fixed_vector_length).
pub type FixedVectors<P, const LANES: u32> = With<P, changes::VectorLanes<LANES>>;
