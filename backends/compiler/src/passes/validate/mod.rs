//! Passes that only look at the optimised kernel, to measure it or to refuse it.

pub mod host_pointers;
pub mod measure;
pub mod size_limits;
pub mod unsupported;
