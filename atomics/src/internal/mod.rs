//! Items for einkorn's other crates. They may change in any release.

pub mod exact;

pub use crate::lowering::same_bits;
pub use crate::number::{greatest, is_number, sort_rank};
pub use crate::reducer::{Scatters, extend, may_round, never_panics};
