//! Blocks, and the branches between them.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};

use super::gates::Fault;
use super::meeting::Exit;
use super::memory::Place;
use super::values::Leaf;
use super::{Writer, emit};
use crate::ir::symbols::KERNEL;
use crate::llvm::{Block, Function, Instruction, Opcode};

/// A block. One that is doomed has a copy for each way in which a thread ends there.
type Label<'m> = (Block<'m>, Exit<'m>);

impl<'m> Writer<'_, 'm> {
    pub(super) fn label(&self, (block, exit): Label<'m>) -> String {
        let number = self.program.labels[&block];
        match exit {
            Exit::Return => format!("b{number}"),
            Exit::Gate(gate) => format!("b{number}_{}", self.program.labels[&gate]),
            Exit::Meeting => format!("b{number}_"),
        }
    }

    /// The statement that ends a thread of the kernel.
    fn leave(&self, exit: Exit<'m>) -> String {
        match exit {
            Exit::Return => "return;".to_owned(),
            Exit::Gate(gate) => format!("LEAVE(gate{})", self.program.labels[&gate]),
            Exit::Meeting => "LEAVE(meeting)".to_owned(),
        }
    }

    /// Writes the body of a function, whose variables are declared.
    pub(super) fn blocks(&mut self, function: Function<'m>) -> Result<()> {
        let blocks = function.blocks();
        if !self.meeting.stops.is_empty() {
            self.meeting(blocks[0]);
        } else if !self.meeting.gates.is_empty() {
            emit!(self, "DECLARE_FLAGS;\nCLEAR_FLAGS;\nBARRIER;");
        }
        let mut labels = Vec::from_iter(blocks.iter().map(|&block| (block, Exit::Return)));
        labels.retain(|label| label.0 == blocks[0] || !self.meeting.doomed.contains(&label.0));
        let mut done = 0;
        while let Some(&(block, copy)) = labels.get(done) {
            let [within, behind] = [Fault::Within(block), Fault::Behind(block)]
                .map(|fault| if copy == Exit::Return { self.meeting.exit(fault) } else { copy });
            if function.name() == KERNEL {
                self.exit = self.leave(within);
            }
            emit!(self, "{}: {{", self.label((block, copy)));
            for each in block.body() {
                self.instruction(each)
                    .with_context(|| format!("cannot write `{}` in OpenCL C", each.text().trim()))?;
            }
            if self.meeting.is_gate(block) {
                emit!(self, "gate{}: AWAIT_ALL;", self.program.labels[&block]);
            }
            for next in self.terminator(block, behind)? {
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
        let (first, start) = (self.program.labels[&entry], self.label((entry, Exit::Return)));
        emit!(
            self,
            "DECLARE_FLAGS;\nuint next = 0;\nMEET(CLEAR_FLAGS; next = {first}, BARRIER; goto {start};)"
        );
        emit!(self, "meeting: AWAIT_ALL;\nswitch (next) {{");
        let cases = self
            .meeting
            .stops
            .iter()
            .map(|&(_, to)| (self.program.labels[&to], self.label((to, Exit::Return))));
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
    fn terminator(&mut self, block: Block<'m>, exit: Exit<'m>) -> Result<Vec<Label<'m>>> {
        let last = block.terminator();
        match (last.mnemonic(), &block.successors()[..]) {
            (Some("br"), &[to]) => return Ok(vec![self.jump(block, to, exit)?]),
            (Some("br"), &[if_set, if_clear]) => {
                let mut condition = self.leaf(last.operand(0))?.text;
                if [if_set, if_clear].contains(&block) && block.phis().iter().any(|phi| phi.ty().is_vector())
                {
                    emit!(self, "HIDDEN uint again = {condition};");
                    condition = "again".to_owned();
                }
                emit!(self, "if ({condition}) {{");
                let first = self.jump(block, if_set, exit)?;
                emit!(self, "}}");
                return Ok(vec![first, self.jump(block, if_clear, exit)?]);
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

    fn jump(&mut self, from: Block<'m>, to: Block<'m>, exit: Exit<'m>) -> Result<Label<'m>> {
        for phi in to.phis() {
            let leaves = self.leaves(phi.incoming(from))?;
            self.assign(*phi, &leaves, "_next")?;
        }
        let is_barrier = self.meeting.barriers.contains(&from) && !self.meeting.is_gate(from);
        let label = (to, if self.meeting.doomed.contains(&to) { exit } else { Exit::Return });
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
