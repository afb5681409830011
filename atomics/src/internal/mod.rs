//! What einkorn's other crates need of this one. It may change in any release.

pub mod exact;

pub use crate::lowering::same_bits;
pub use crate::number::{greatest, is_number, rank};
pub use crate::reducer::{Scatters, never_panics};
