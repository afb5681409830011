//! Blocks, and the branches between them.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};

use super::memory::Place;
use super::values::Leaf;
use super::{Writer, emit};
use crate::ir::symbols::KERNEL;
use crate::llvm::{Block, Function, Instruction, Opcode};

/// A block, and whether it is the copy of a doomed block that ends at the meeting.
type Label<'m> = (Block<'m>, bool);

impl<'m> Writer<'_, 'm> {
    pub(super) fn label(&self, (block, is_copy): Label<'m>) -> String {
        format!("b{}{}", self.program.labels[&block], if is_copy { "_" } else { "" })
    }

    /// Writes the body of a function, whose variables are declared.
    pub(super) fn blocks(&mut self, function: Function<'m>) -> Result<()> {
        let blocks = function.blocks();
        if !self.meeting.stops.is_empty() {
            self.meeting(blocks[0]);
        }
        let mut labels = Vec::from_iter(blocks.iter().map(|&block| (block, false)));
        labels.retain(|label| label.0 == blocks[0] || !self.meeting.doomed.contains(&label.0));
        let mut done = 0;
        while let Some(&(block, copy)) = labels.get(done) {
            let meets = copy || self.meeting.before.contains(&block);
            if function.name() == KERNEL {
                self.exit = if meets {
                    "MEET(has_left[turn] = 1, mem_fence(CLK_LOCAL_MEM_FENCE); return;)"
                } else {
                    "return;"
                }
                .to_owned();
            }
            emit!(self, "{}: {{", self.label((block, copy)));
            for each in block.body() {
                self.instruction(each)
                    .with_context(|| format!("cannot write `{}` in OpenCL C", each.text().trim()))?;
            }
            for next in self.terminator(block, meets)? {
                if self.meeting.doomed.contains(&next.0) && !labels.contains(&next) {
                    labels.push(next);
                }
            }
            emit!(self, "}}");
            done += 1;
        }
        Ok(())
    }

    /// Writes the meeting, from which the kernel starts. The entry block must follow it.
    fn meeting(&mut self, entry: Block<'m>) {
        let (first, start) = (self.program.labels[&entry], self.label((entry, false)));
        // The flags take turns, or a fast thread could set one before a slow thread has read it.
        emit!(self, "__local uint has_left[2];\nuint turn = 0, next = 0;");
        emit!(
            self,
            "MEET(if (get_local_id(0) < 2) has_left[get_local_id(0)] = 0; next = {first}, BARRIER; goto {start};)"
        );
        emit!(self, "meeting: BARRIER;\nif (has_left[turn]) return;\nturn ^= 1;\nswitch (next) {{");
        let cases =
            self.meeting.stops.iter().map(|&(_, to)| (self.program.labels[&to], self.label((to, false))));
        for (number, label) in BTreeMap::from_iter(cases) {
            emit!(self, "case {number}: goto {label};");
        }
        emit!(self, "}}");
    }

    fn instruction(&mut self, each: Instruction<'m>) -> Result<()> {
        let result = match (each.atomic(), each.opcode()) {
            (Some(atomic), _) => self.std_atomic(each, atomic)?,
            (_, Opcode::Alloca) => Vec::new(),
            (_, Opcode::Load | Opcode::Store) => self.access(each)?,
            (_, Opcode::Call) => self.call(each)?,
            (_, Opcode::Phi) => self
                .leaves(*each)?
                .into_iter()
                .map(|Leaf { ty, text }| Leaf { ty, text: text + "_next" })
                .collect(),
            _ => self.compute(*each)?,
        };
        self.assign(*each, &result, "")
    }

    /// Returns where it may go.
    fn terminator(&mut self, block: Block<'m>, meets: bool) -> Result<Vec<Label<'m>>> {
        let last = block.terminator();
        match (last.mnemonic(), &block.successors()[..]) {
            (Some("br"), &[to]) => return Ok(vec![self.jump(block, to, meets)?]),
            (Some("br"), &[if_set, if_clear]) => {
                let mut condition = self.leaf(last.operand(0))?.text;
                if [if_set, if_clear].contains(&block) && block.phis().iter().any(|phi| phi.ty().is_vector())
                {
                    emit!(self, "HIDDEN uint again = {condition};");
                    condition = "again".to_owned();
                }
                emit!(self, "if ({condition}) {{");
                let first = self.jump(block, if_set, meets)?;
                emit!(self, "}}");
                return Ok(vec![first, self.jump(block, if_clear, meets)?]);
            }
            (Some("unreachable"), _) => emit!(self, "{}", self.exit),
            (Some("ret"), _) if last.function().name() == KERNEL => emit!(self, "return;"),
            (Some("ret"), _) => {
                let result =
                    last.operands().next().map(|value| self.leaves(value)).transpose()?.unwrap_or_default();
                match self.cycle {
                    Some(_) => self.return_in_cycle(last.function(), &result),
                    None => {
                        self.save(&Place::private("result"), &result);
                        emit!(self, "return 0;");
                    }
                }
            }
            _ => anyhow::bail!("cannot write `{}` in OpenCL C", last.text().trim()),
        }
        Ok(Vec::new())
    }

    fn jump(&mut self, from: Block<'m>, to: Block<'m>, meets: bool) -> Result<Label<'m>> {
        for phi in to.phis() {
            let leaves = self.leaves(phi.incoming(from))?;
            self.assign(*phi, &leaves, "_next")?;
        }
        let is_barrier = self.meeting.barriers.contains(&from);
        let label = (to, meets && !is_barrier && self.meeting.doomed.contains(&to));
        let (wait, target) = (if is_barrier { "BARRIER; " } else { "" }, self.label(label));
        if self.meeting.stops.contains(&(from, to)) {
            let check = if is_barrier { "if (has_left[0]) return; " } else { "" };
            emit!(self, "MEET(next = {}, {wait}{check}goto {target};)", self.program.labels[&to]);
        } else {
            emit!(self, "{wait}goto {target};");
        }
        Ok(label)
    }
}
