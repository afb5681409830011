//! `inline-barriers` brings the module into the form that is translated into OpenCL C.
//!
//! Afterwards all barriers are in the kernel's own function, each at the end of a block, and none counts its threads. There are no
//! switches, no masked accesses, and no parameters by value below the kernel.
//!
//! Requires: the shared passes have run, so no branch moves any more.

use anyhow::{Result, ensure};

use crate::analysis::callers;
use crate::interface::PassContext;
use crate::ir::symbols::{self, KERNEL};
use crate::llvm::{Instruction, Module};
use crate::passes::optimize::plain_barriers;
use crate::targets::nvptx::INTRINSICS;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let is_barrier = |call: Instruction<'_>| {
        call.called_function()
            .is_some_and(|callee| [INTRINSICS.barrier, INTRINSICS.barrier_count].contains(&&*callee.name()))
    };
    let waiting =
        Vec::from_iter(callers(module, is_barrier).into_iter().filter(|each| each.name() != KERNEL));
    waiting.iter().for_each(|function| function.add_attribute("alwaysinline"));
    for function in module.definitions().into_iter().filter(|function| function.name() != KERNEL) {
        function.copy_by_value();
    }
    module.instructions().into_iter().for_each(Instruction::drop_by_value);
    module.run_passes("always-inline,globaldce", &context.machine)?;
    // Every thread comes to every barrier, even after a fault.
    plain_barriers::stop_counting(module, context)?;
    module.run_passes(
        "function(scalarize-masked-mem-intrin,lower-switch,unreachableblockelim)",
        &context.machine,
    )?;

    for barrier in symbols::calls(module, INTRINSICS.barrier) {
        ensure!(
            barrier.function().name() == KERNEL,
            "it makes a nested call of a team in a recursive function, or in one that is called through a pointer, which OpenCL cannot"
        );
        let mut rest = barrier.block().instructions().into_iter().skip_while(|&each| each != barrier);
        barrier.block().split_before(rest.nth(1).expect("a terminator follows"));
    }
    Ok(())
}
