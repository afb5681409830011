//! Passes that make a kernel faster. They change neither its results nor whether it is refused.

pub mod assume_aligned;
pub mod choose_values;
pub mod delay_index_checks;
pub mod drop_fault_check;
pub mod drop_implied_checks;
pub mod drop_proven_checks;
pub mod fix_block_size;
pub mod fuse;
pub mod llvm_o3;
pub mod mark_read_only;
pub mod narrow_indices;
pub mod plain_barriers;
pub mod reoptimise;
pub mod restore_alignment;
pub mod separate_views;
pub mod share_addresses;
pub mod sink_past_checks;
pub mod unroll_local_loops;
pub mod unroll_small_kernels;
