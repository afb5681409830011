//! The constants that were fitted to hardware: one table for CPUs, and one for GPUs.
//!
//! Results are right with any value within its stated limits. One that is marked *grouping* also decides how floats are rounded in a reduction or a
//! scan, so changing it changes the last bits of users' results.

pub mod cpu;
pub mod gpu;
