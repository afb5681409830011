//! Passes that make a kernel faster. They change neither its results nor whether it is refused.

pub mod delay_index_checks;
pub mod drop_fault_check;
pub mod drop_implied_checks;
pub mod llvm_o3;
pub mod mark_read_only;
pub mod share_addresses;
pub mod sink_past_checks;
pub mod unroll_small_kernels;
