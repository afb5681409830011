//! `simplify` removes unwinding, and has LLVM inline and tidy until the pointers of the arguments can be followed to
//! their loads. Whatever the kernel does not reach is deleted, except the hooks that later passes may call.
//!
//! Requires: everything that the kernel calls has been linked in.

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{KERNEL, hook};
use crate::llvm::{Function, Module};

pub(super) const LLVM_PASSES: &str = "globaldce,function(lower-invoke,simplifycfg,sroa,early-cse),globaldce,ipsccp,\
    cgscc(devirt<4>(inline,function-attrs,function(sroa,early-cse<memssa>,simplifycfg,\
    instcombine<no-verify-fixpoint>,simplifycfg,memcpyopt,dse,adce))),globaldce";

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    for global in module.globals().into_iter().filter(|global| global.is_defined()) {
        if global.name() != KERNEL && !hook::is_one(&global.name()) {
            global.internalise();
        }
    }
    module.run_passes(LLVM_PASSES, &context.machine)?;
    module.definitions().into_iter().for_each(Function::drop_personality);
    Ok(())
}
