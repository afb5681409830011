//! `link-entry` adds the function that HIP launches and the definitions of the atomic instructions, and inlines the
//! kernel.
//!
//! Requires: `lockstep`, `guard-stack` and `pass-parameters` have run, since those must not touch what this pass adds.

use anyhow::Result;

use super::{atomic, entry};
use crate::interface::PassContext;
use crate::ir::symbols;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let (job, facts) = (context.job, &context.facts);
    let definitions = entry::frame(job, &facts.stack, context.target.warp_size())
        + &facts.late_definitions
        + &atomic::define(module);
    module.link(module.context().parse(&definitions)?)?;
    module.definitions().iter().filter(|each| each.name() != job.symbol).for_each(|each| each.internalise());
    symbols::kernel(module).add_attribute("alwaysinline");
    module.run_passes("globaldce,always-inline", &context.machine)?;
    if facts.stack.limit().is_none() {
        // Otherwise the runtime would be asked for a dynamic stack.
        module.definitions().iter().for_each(|each| each.add_attribute("norecurse"));
    }
    Ok(())
}
