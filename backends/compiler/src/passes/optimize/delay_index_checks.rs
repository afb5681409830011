//! `delay-index-checks` starts loads ahead of the bounds check of an index that is itself loaded.
//!
//! In `x[column[k]]`, the bounds check of `x` waits for the load of `column[k]`, and no later load starts meanwhile:
//!
//! ```text
//! j = column[k]; check j; v = a[k]; x[j]      becomes      j = column[k]; v = a[k]; check j; x[j]
//! ```
//!
//! The check moves down past other checks and pure instructions, but never past an access that uses the index. Two
//! additions keep that legal:
//!
//! - LLVM may have concluded from the check that the extent is not zero, and removed the check of `x[0]`. So a test of
//!   the extent against zero takes the check's place. LLVM can have concluded nothing more, since the pass skips an
//!   index that is compared anywhere else.
//! - A thread that fails a later check first repeats the delayed ones, so it reports the same failure as a CPU.
//!
//! Requires: `llvm-O3` and `mark-read-only` have run.

use std::collections::HashSet;

use anyhow::Result;

use crate::analysis::failing::{failing_blocks, is_pure};
use crate::analysis::provenance::derived;
use crate::interface::PassContext;
use crate::ir::symbols::marker;
use crate::llvm::{Block, Check, Instruction, Module, Opcode, Value};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let views = &derived(module, marker::GLOBAL) | &derived(module, marker::READ_ONLY);
    for function in module.definitions() {
        let checks = Checks { failing: failing_blocks(function), views: &views };
        let (mut done, mut moved) = (HashSet::new(), Vec::new());
        for block in function.blocks() {
            if !done.contains(&block) {
                checks.delay(block, &mut done, &mut moved);
            }
        }
        moved
            .into_iter()
            .filter(|each| each.opcode() == Opcode::Load)
            .for_each(|load| context.target.pin(load));
    }
    Ok(())
}

struct Checks<'a, 'm> {
    failing: HashSet<Block<'m>>,
    /// The pointers into views.
    views: &'a HashSet<Value<'m>>,
}

impl<'m> Checks<'_, 'm> {
    /// If `block` ends in a check, returns the successor where the check passes, unless that has other predecessors or
    /// phis.
    fn behind(&self, block: Block<'m>) -> Option<Block<'m>> {
        let next =
            match block.successors()[..] {
                [a, b] if self.failing.contains(&a) != self.failing.contains(&b) => {
                    if self.failing.contains(&a) { b } else { a }
                }
                _ => return None,
            };
        let is_plain =
            block.terminator().opcode() == Opcode::Branch && next.instructions()[0].opcode() != Opcode::Phi;
        (is_plain && next.has_one_predecessor()).then_some(next)
    }

    /// If `block` ends in the only check of a loaded index, returns the check and every value computed from the index.
    fn indirect(&self, block: Block<'m>) -> Option<(Check<'m>, Vec<Value<'m>>)> {
        let check = Check::of(block, self.behind(block)?)?;
        let index = *check.index.casts().first()?;
        let is_loaded =
            index.opcode() == Opcode::Load && index.is_invariant() && self.views.contains(&index.operand(0));
        // From the check of a `NonZero` index, LLVM may have concluded that the extent is more than one.
        if !is_loaded || index.has_metadata("range") {
            return None;
        }
        let (mut found, mut pending, mut has_view) = (vec![*index], vec![*index], false);
        while let Some(value) = pending.pop() {
            let users = value.users().into_iter().filter_map(Value::as_instruction);
            for user in users.filter(|user| *user != check.condition && !self.failing.contains(&user.block()))
            {
                match user.opcode() {
                    Opcode::Load | Opcode::Store
                        if user.pointer() == Some(value) && self.views.contains(&value) =>
                    {
                        has_view = true;
                    }
                    Opcode::Arithmetic | Opcode::Offset if user.ty().integer_bits() != Some(1) => {
                        if !found.contains(&*user) {
                            found.push(*user);
                            pending.push(*user);
                        }
                    }
                    _ => return None,
                }
            }
        }
        (has_view && !found.contains(&check.extent)).then_some((check, found))
    }

    /// If `first` ends in the check of a loaded index, moves that check down, with any others of its kind on the way.
    fn delay(&self, first: Block<'m>, done: &mut HashSet<Block<'m>>, moved: &mut Vec<Instruction<'m>>) {
        let Some((check, guarded)) = self.indirect(first) else { return };
        let (mut guarded, mut delayed): (HashSet<_>, _) = (guarded.into_iter().collect(), vec![check]);
        // How many of the delayed checks have had their extents tested against zero.
        let mut passed = 0;
        // The blocks from `first` to `last` hold the delayed checks. Instructions that move ahead of them go to
        // `front`.
        let (mut front, mut last) = (first.split_off_body(), first);
        while let Some(next) = self.behind(last) {
            let (free, is_all) = free(next, &guarded);
            let (behind, more) = (self.behind(next).filter(|_| is_all), self.indirect(next));
            let loads =
                free.iter().rposition(|each| each.opcode() == Opcode::Load).map_or(0, |last| last + 1);
            if (loads > 0 || behind.is_some()) && passed < delayed.len() {
                (passed..delayed.len()).for_each(|k| delayed[k].require_extent(first, &delayed[..k]));
                passed = delayed.len();
                front = first.split_off_body();
            }
            let count = if behind.is_some() { free.len() } else { loads };
            free[..count].iter().for_each(|each| each.move_before(front.terminator()));
            moved.extend(&free[..count]);
            let Some(behind) = behind else { return };
            done.insert(next);
            if let Some((check, more)) = more {
                guarded.extend(more);
                delayed.push(check);
                last = next;
            } else {
                last.redirect(next, behind);
                front.redirect(first, next);
                next.redirect(behind, first);
                Check::repeat_before_failing(&delayed, next, first);
                front = first.split_off_body();
            }
        }
    }
}

/// Returns the instructions of `block` that may move ahead of the delayed checks, and whether that is all of them.
fn free<'m>(block: Block<'m>, guarded: &HashSet<Value<'m>>) -> (Vec<Instruction<'m>>, bool) {
    let (mut free, mut stuck, body) = (Vec::new(), HashSet::new(), block.body());
    for &each in body.iter().take_while(|&&each| is_pure(each)) {
        let is_guarded = each.opcode() == Opcode::Load && guarded.contains(&each.operand(0));
        if is_guarded || each.operands().any(|operand| stuck.contains(&operand)) {
            stuck.insert(*each);
        } else {
            free.push(each);
        }
    }
    let is_all = free.len() == body.len();
    (free, is_all)
}
