//! Ranges for Nsight Systems, Nsight Compute and any other tool that attaches to NVTX.

use super::{Listener, Task, c_label};
use crate::launcher::variable;

struct Nvtx;

/// Starts the listener if a tool is attached. NVTX finds its tool through this variable, and does nothing without one.
pub(super) fn start() -> Option<Box<dyn Listener>> {
    variable("NVTX_INJECTION64_PATH").map(|_| Box::new(Nvtx) as _)
}

impl Listener for Nvtx {
    fn begin(&self, task: &Task) -> u64 {
        nvtx_sys::range_push_ascii(&c_label(&task.label));
        0
    }

    fn end(&self, _: &Task, _: u64) {
        nvtx_sys::range_pop();
    }
}
