//! `lockstep` makes faults safe where the lanes of a wave run in lockstep, and no instruction ends only one of them.
//!
//! A wave runs the sides of a branch in turn, and may put off a side that never comes back until all else is done. So a
//! lane that panics is masked off at once, but reports late. It then ends its whole wave. These rules keep that from
//! hanging a launch, or from letting a lane use a value that never came:
//!
//! 1. Before a branch to a panic, the lanes that will take it mark the status as doomed. That is a branch that comes
//!    back at once, so the wave runs it at once.
//! 2. Every spin gives way to that mark, as it does to a fault. So nobody waits for ever for a lock, a slot or a tile of
//!    such a lane, and its own wave gets to the report.
//! 3. Every vote, shuffle and barrier first checks that all its lanes are there. Otherwise those that are leave.
//! 4. Lanes leave by a return from the kernel, which lets the rest of their wave go on. If no fault or mark explains
//!    why, they report a fault themselves, so that no work is lost in silence.
//! 5. A barrier does not wait for a wave that has ended. Such a wave first sets a word in shared memory, by which `barrier_count`
//!    knows that the block is short. The word is never cleared: a stale one only costs a look at the status.
//!
//! Without a fault, no lane spins for one of its own wave that is masked off. The lanes that came to a lock or a slot
//! together try, work and release within one round, and vote on the next. A scan waits only for other blocks.
//!
//! Requires: the shared passes have run, so no branch moves any more.

use std::collections::HashSet;
use std::mem::offset_of;

use anyhow::Result;
use einkorn_primitives::status::Status;

use crate::interface::PassContext;
use crate::ir::symbols::marker::{EXIT, STATUS};
use crate::ir::symbols::{self, hook};
use crate::llvm::{Block, Function, Instruction, Module, Opcode, Type, Value};

/// Returns the lanes that are here. Each meeting calls it.
const ACTIVE: &str = "einkorn.marker.active";
const IS_SHORT: &str = "einkorn.marker.is_short";

/// Takes whether the lane has left, and the status. The entry calls it last.
pub const LEAVE: &str = "einkorn.lockstep.leave";

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let (machine, wave) = (&context.machine, context.target.warp_size());
    let is_used = |marker| !symbols::calls(module, marker).is_empty();
    let (meets, counts) = (is_used(ACTIVE), is_used(IS_SHORT));

    // Only the kernel's own function can return from it.
    let (kernel, waiting) = (symbols::kernel(module), waiting(module));
    waiting.iter().filter(|&&each| each != kernel).for_each(|each| each.add_attribute("alwaysinline"));
    if meets {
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
    // A function that was found never to return may now.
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
            if meets { "call void @einkorn.lockstep.part(i1 %has_left, ptr %status)" } else { "" },
        )
        .replace("{MARK_SHORT}", if counts { "call void @einkorn.lockstep.mark_short()" } else { "" })
        .replace("{DIVERGENCE_HOOK}", hook::DIVERGENCE);
    Ok(())
}

/// The functions from which a meeting or an exit can be reached.
fn waiting<'m>(module: &'m Module<'_>) -> HashSet<Function<'m>> {
    let (mut found, mut grew) = (HashSet::new(), true);
    while std::mem::take(&mut grew) {
        for function in module.definitions() {
            if !found.contains(&function)
                && function.instructions().into_iter().any(|each| waits(each, &found))
            {
                grew = found.insert(function);
            }
        }
    }
    found
}

fn waits<'m>(instruction: Instruction<'m>, waiting: &HashSet<Function<'m>>) -> bool {
    match instruction.called_function() {
        Some(callee) => waiting.contains(&callee) || [ACTIVE, EXIT].contains(&callee.name().as_str()),
        None => instruction.indirect_type().is_some() && waiting.iter().any(|each| each.is_address_taken()),
    }
}

/// Applies the first rule to each branch to blocks that neither return nor wait.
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
