//! Starts loads ahead of the check of an index that is itself loaded.
//!
//! In a loop over `a[k] * x[column[k]]`, the check of `x`'s index waits for `column[k]`, and no later load starts
//! meanwhile. So such a check moves down, behind the checks and loads that do not need it.
//!
//! Nothing else compares that index, so all that the check can tell them is that an extent is not zero. That can have removed
//! the check of `y[0]`, so only a load from another read-only view whose index is still checked may pass. If it and a later check both fail, the later is reported.

use std::collections::{HashMap, HashSet};

use super::checks::{failing_blocks, is_pure};
use super::markers::{self, GLOBAL, READ_ONLY};
use super::target::Target;
use crate::llvm::{Block, Instruction, Module, Opcode, Value};

pub fn delay(module: &Module<'_>, target: &dyn Target) {
    let mut views = HashMap::new();
    for call in [GLOBAL, READ_ONLY].into_iter().flat_map(|marker| markers::calls(module, marker)) {
        views.extend(markers::derived_from(vec![*call]).into_iter().map(|pointer| (pointer, *call)));
    }
    for function in module.definitions() {
        let (checks, mut done) =
            (Checks { failing: failing_blocks(function), views: &views }, HashSet::new());
        let mut moved = Vec::new();
        for block in function.blocks() {
            if !done.contains(&block) {
                checks.delay(block, &mut done, &mut moved);
            }
        }
        moved.into_iter().filter(|each| each.opcode() == Opcode::Load).for_each(|load| target.pin(load));
    }
}

struct Checks<'a, 'm> {
    failing: HashSet<Block<'m>>,
    /// The marker that each pointer into a view comes from.
    views: &'a HashMap<Value<'m>, Value<'m>>,
}

impl<'m> Checks<'_, 'm> {
    /// If the block ends in a check, the block behind that, provided that it has no other way in.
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

    /// If the block ends in the one check of a loaded index: all that is computed from that, and the views it indexes.
    fn indirect(&self, block: Block<'m>) -> Option<Vec<Value<'m>>> {
        self.behind(block)?;
        let condition = block
            .terminator()
            .operand(0)
            .as_instruction()
            .filter(|each| each.opcode() == Opcode::Arithmetic)?;
        let loaded = |mut value: Value<'m>| loop {
            match value.as_instruction()? {
                load if load.opcode() == Opcode::Load => {
                    return (load.is_invariant() && self.views.contains_key(&load.operand(0)))
                        .then_some(value);
                }
                cast if cast.opcode() == Opcode::Arithmetic && cast.operands().count() == 1 => {
                    value = cast.operand(0)
                }
                _ => return None,
            }
        };
        let [index] = condition.operands().filter_map(loaded).collect::<Vec<_>>()[..] else { return None };
        let (mut found, mut pending, mut has_view) = (vec![index], vec![index], false);
        while let Some(value) = pending.pop() {
            let users = value.users().into_iter().filter_map(Value::as_instruction);
            for user in users.filter(|user| *user != condition && !self.failing.contains(&user.block())) {
                match user.opcode() {
                    Opcode::Load | Opcode::Store if user.pointer() == Some(value) => {
                        found.push(*self.views.get(&value)?);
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
        has_view.then_some(found)
    }

    /// If `first` ends in such a check, moves that down as far as it goes, with those that it meets.
    fn delay(&self, first: Block<'m>, done: &mut HashSet<Block<'m>>, moved: &mut Vec<Instruction<'m>>) {
        let Some(guarded) = self.indirect(first) else { return };
        let mut guarded: HashSet<_> = guarded.into_iter().collect();
        // The delayed checks are the blocks from `first` to `last`, and what has passed them is in `front`.
        let (mut front, mut last) = (first.split_off_body(), first);
        while let Some(next) = self.behind(last) {
            let (free, is_all) = self.free(next, &guarded);
            let (behind, more) = (self.behind(next).filter(|_| is_all), self.indirect(next));
            let loads =
                free.iter().rposition(|each| each.opcode() == Opcode::Load).map_or(0, |last| last + 1);
            let count = if behind.is_some() { free.len() } else { loads };
            free[..count].iter().for_each(|each| each.move_before(front.terminator()));
            moved.extend(&free[..count]);
            let Some(behind) = behind else { return };
            done.insert(next);
            if let Some(more) = more {
                guarded.extend(more);
                last = next;
            } else {
                last.redirect(next, behind);
                front.redirect(first, next);
                next.redirect(behind, first);
                front = first.split_off_body();
            }
        }
    }

    /// Whether an address has an offset that a check compares, or that times a stride.
    fn is_checked(&self, value: Value<'m>) -> bool {
        let users = |value: Value<'m>| value.users().into_iter().filter_map(Value::as_instruction);
        let fails = |user: Instruction<'m>| {
            user.opcode() == Opcode::Branch
                && user.block().successors().iter().any(|next| self.failing.contains(next))
        };
        let is_stride = |value: Value<'m>| {
            value.as_instruction().is_none_or(|each| each.opcode() == Opcode::Load)
                && value.as_integer().is_none_or(|constant| constant >= 0)
        };
        let Some(instruction) = value.as_instruction() else { return false };
        !is_stride(value) && users(value).any(|comparison| users(*comparison).any(fails))
            || match (instruction.opcode(), &instruction.operands().collect::<Vec<_>>()[..]) {
                (Opcode::Offset, operands) => operands.iter().any(|&each| self.is_checked(each)),
                (Opcode::Arithmetic, &[a, b]) => {
                    is_stride(b) && self.is_checked(a) || is_stride(a) && self.is_checked(b)
                }
                _ => false,
            }
    }

    /// The instructions of a block that may pass the checks, and whether those are all.
    fn free(&self, block: Block<'m>, guarded: &HashSet<Value<'m>>) -> (Vec<Instruction<'m>>, bool) {
        let (mut free, mut stuck, body) = (Vec::new(), HashSet::new(), block.body());
        for &each in body.iter().take_while(|&&each| is_pure(each)) {
            let may_pass = match each.opcode() {
                Opcode::Load => {
                    let view = self.views.get(&each.operand(0));
                    view.is_some_and(|view| !guarded.contains(view))
                        && !guarded.contains(&each.operand(0))
                        && self.is_checked(each.operand(0))
                }
                _ => true,
            };
            if may_pass && !each.operands().any(|operand| stuck.contains(&operand)) {
                free.push(each);
            } else {
                stuck.insert(*each);
            }
        }
        let is_all = free.len() == body.len();
        (free, is_all)
    }
}
