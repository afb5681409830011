//! `size-limits` refuses a kernel whose local variables or parameters are larger than a GPU allows.
//!
//! Requires: `measure` has run.

use anyhow::Result;
use einkorn_primitives::kernel::MAX_PARAMETER_BYTES;

use crate::interface::{Cause, PassContext, Violation};
use crate::llvm::Module;

pub fn run(_: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let (bytes, most, kernel) =
        (context.facts.stack.bytes(), context.target.max_local_bytes(), context.job.kernel);
    let mut refuse = |cause| context.violations.push(Violation { cause, chain: Vec::new() });
    if bytes > most {
        refuse(Cause::LargeFrame { bytes, most });
    }
    if kernel.args.size + kernel.captures.size > MAX_PARAMETER_BYTES {
        refuse(Cause::LargeCaptures);
    }
    Ok(())
}
