//! The passes that all targets share. Each has one file, and the [pipeline](crate::pipeline) has their order.
//!
//! A file's header says what the pass does and why, and what it requires of the passes before it. Its tests are the IR
//! files in `tests/passes/NAME`.

pub mod host;
pub mod legalize;
pub mod optimize;
pub mod validate;
