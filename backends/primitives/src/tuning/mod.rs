//! The constants that were fitted to hardware: one table for CPUs, and one for GPUs.
//!
//! Results are right with any value within its stated limits. One that is marked *grouping* also decides how floats are rounded in a reduction or a
//! scan, so changing it changes the last bits of users' results.

pub mod cpu;
pub mod gpu;

/// The most rounds of a loop that is unrolled to get its array into registers. A longer array would not fit them.
pub const UNROLLED_ROUNDS: u64 = 32;
/// The most local variables among which an access may choose, if it is to access all of them and choose a value.
pub const CHOSEN_VARIABLES: usize = 8;
/// The most instructions that an unrolled loop may grow to, which bounds the time to compile it.
pub const UNROLLED_INSTRUCTIONS: u64 = 3000;

/// What it costs to look up a tile of a launch over boxes, in iterations. It keeps tiles from shrinking to fit odd boxes.
pub const TILE_ITERATIONS: f64 = 64.0;
