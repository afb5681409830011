//! What einkorn's other crates need of this one. It may change in any release.

pub mod exact;

pub use crate::lowering::same_bits;
pub use crate::number::{greatest, is_number, rank, sort_rank};
pub use crate::reducer::{Scatters, may_round, never_panics};
