//! The traits and the data through which the driver, the passes and the targets talk.

mod code;
mod pass;
pub mod report;
pub mod settings;
mod target;
pub mod toolchain;

pub use code::{Cause, Code, Job, Kernel, PanicLocation, Violation};
pub use pass::{Facts, Pass, PassContext};
pub use target::{Backend, Intrinsics, Target};
