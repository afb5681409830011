//! `lockstep` makes faults safe on AMD's GPUs, where the threads of a wave (a warp) run in lockstep, and no instruction
//! ends a single thread.
//!
//! A wave runs the sides of a divergent branch in turn, and may postpone a side that never rejoins until all else is
//! done. So a thread that panics is masked off at once, but reports its fault late, and then ends its whole wave. These
//! rules keep that from hanging a launch, or from letting a thread use a value that was never sent:
//!
//! 1. Before a branch to a panic, the threads that will take it set `doomed` in the launch's status. That store is in a
//!    branch that rejoins at once, so the wave does not postpone it.
//! 2. Every spin loop exits when it sees `doomed`, as it does on a fault. So no thread waits forever for a lock, a slot
//!    or a tile that a panicking thread holds, and that thread's wave reaches the report.
//! 3. Every collective (a vote, a shuffle or a barrier) first checks that all its threads are active. If some are
//!    missing, the active ones exit.
//! 4. A thread exits by returning from the kernel, which lets the rest of its wave go on. If neither a fault nor
//!    `doomed` explains the exit, the thread reports a fault itself, so that no work is silently lost.
//! 5. A barrier does not wait for a wave that has ended. That wave first sets a word in shared memory, which tells
//!    `barrier_count` that threads are missing. The word is never cleared: a stale value only costs a load of the
//!    status.
//!
//! Without a fault, no thread spins on a masked-off thread of its own wave. Threads that reach a lock or a slot
//! together try it, do their work and release it in one loop iteration, and then vote on another. A scan waits only for
//! other blocks.
//!
//! Requires: the shared passes have run, so no branch moves any more.

use std::collections::HashSet;
use std::mem::offset_of;

use anyhow::Result;
use einkorn_primitives::status::Status;

use crate::analysis::{callers, may_call};
use crate::interface::PassContext;
use crate::ir::symbols::marker::{EXIT, STATUS};
use crate::ir::symbols::{self, hook};
use crate::llvm::{Block, Function, Instruction, Module, Opcode, Type, Value};

/// Returns the mask of active lanes. Each collective calls it.
const ACTIVE: &str = "einkorn.marker.active";
const IS_SHORT: &str = "einkorn.marker.is_short";

/// Takes whether the thread has exited early, and the status. The entry calls it last.
pub const LEAVE: &str = "einkorn.lockstep.leave";

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let (machine, wave) = (&context.machine, context.target.warp_size());
    let is_used = |marker| !symbols::calls(module, marker).is_empty();
    let (has_collectives, counts) = (is_used(ACTIVE), is_used(IS_SHORT));

    // Only the kernel's own function can return from it.
    let (kernel, waiting) = (symbols::kernel(module), waiting(module));
    waiting.iter().filter(|&&each| each != kernel).for_each(|each| each.add_attribute("alwaysinline"));
    if has_collectives {
        module.run_passes("always-inline,function(lower-switch)", machine)?;
        let waiting = self::waiting(module);
        waiting.iter().for_each(|&function| warn(function, &waiting));
    } else {
        module.run_passes("always-inline", machine)?;
    }

    let kernel = symbols::kernel(module);
    for call in symbols::calls(module, EXIT) {
        if call.function() == kernel {
            call.block().return_instead(kernel.return_type().constant(1));
            call.remove();
        } else {
            call.redirect(hook::DIVERGENCE);
        }
    }
    // LLVM may have inferred that the kernel never returns, which no longer holds.
    kernel.remove_attribute("noreturn");
    module.sweep();

    let status = |field| format!("getelementptr i8, ptr %status, i64 {field}");
    context.facts.late_definitions = include_str!("lockstep.ll")
        .replace("{WAVE}", &wave.to_string())
        .replace("{WIDEN}", if wave == 64 { "bitcast" } else { "zext" })
        .replace("{FAULTED}", &status(offset_of!(Status, faulted)))
        .replace("{DOOMED}", &status(offset_of!(Status, doomed)))
        .replace(
            "{LEAVE_BODY}",
            if has_collectives {
                "call void @einkorn.lockstep.explain_exit(i1 %has_left, ptr %status)"
            } else {
                ""
            },
        )
        .replace("{MARK_SHORT}", if counts { "call void @einkorn.lockstep.mark_short()" } else { "" })
        .replace("{DIVERGENCE_HOOK}", hook::DIVERGENCE);
    Ok(())
}

/// The functions from which a collective or an exit can be reached.
fn waiting<'m>(module: &'m Module<'_>) -> HashSet<Function<'m>> {
    callers(module, |each| waits(each, &HashSet::new()))
}

fn waits<'m>(instruction: Instruction<'m>, waiting: &HashSet<Function<'m>>) -> bool {
    may_call(instruction, waiting)
        || instruction
            .called_function()
            .is_some_and(|callee| [ACTIVE, EXIT].contains(&callee.name().as_str()))
}

/// Applies rule 1 to each branch whose one side can reach neither a return, a collective nor an exit.
fn warn<'m>(function: Function<'m>, waiting: &HashSet<Function<'m>>) {
    let blocks = function.blocks();
    let goes_on = |block: &Block<'m>| {
        block.terminator().opcode() == Opcode::Return
            || block.body().into_iter().any(|each| waits(each, waiting))
    };
    let (mut live, mut grew): (HashSet<_>, _) = (blocks.iter().copied().filter(goes_on).collect(), true);
    while std::mem::take(&mut grew) {
        for &block in blocks.iter().rev() {
            grew |= block.successors().iter().any(|next| live.contains(next)) && live.insert(block);
        }
    }

    let (module, pointer) = (function.module(), symbols::kernel(function.module()).parameters()[0].ty());
    for block in blocks.into_iter().filter(|block| live.contains(block)) {
        if let [if_set, if_clear] = block.successors()[..]
            && live.contains(&if_set) != live.contains(&if_clear)
        {
            let branch = block.terminator();
            let condition: Value<'m> = branch.operand(0);
            let fatal = condition.ty().constant(live.contains(&if_clear).into());
            let status = branch.call_before(STATUS, pointer, &[]);
            branch.call_before("einkorn.lockstep.warn", Type::void(module), &[condition, fatal, status]);
        }
    }
}
