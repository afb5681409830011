//! Scatter arguments within any pattern. Before a launch, each gets a strategy and the memory for it. Afterwards, the
//! threads' private copies are merged into the view.

pub(crate) mod cpu;
pub(crate) mod gpu;
