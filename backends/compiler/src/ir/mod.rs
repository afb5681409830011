//! The symbols in a kernel's module, and where its instructions come from.

pub mod inputs;
pub mod lines;
pub mod source_map;
pub mod symbols;
