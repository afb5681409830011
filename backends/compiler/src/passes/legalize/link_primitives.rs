//! `link-primitives` defines the functions of `einkorn_primitives::simt` and `::memory` for the target.
//!
//! The bodies that all GPUs share are in `primitives.ll`, and the target supplies the rest.
//!
//! Requires: extraction has renamed those functions, and left them undefined.

use anyhow::Result;
use einkorn_primitives::kernel::MAX_BLOCK;
use einkorn_primitives::simt::SHARED_ALIGN;

use crate::interface::PassContext;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    context.facts.has_teams = module.function("einkorn.simt.is_uniform").is_some();
    let block = context.job.kernel.tuning.block;
    let primitives = (include_str!("primitives.ll").to_owned() + &context.target.primitives())
        .replace("{BLOCK}", &block.to_string())
        .replace("{MAX_THREADS}", &if block == 0 { MAX_BLOCK } else { block }.to_string())
        .replace("{IS_UNIFORM}", &(!context.facts.has_lone_teams).to_string())
        .replace("{SHARED_ALIGN}", &SHARED_ALIGN.to_string());
    module.link_needed(module.context().parse(&primitives)?)
}
