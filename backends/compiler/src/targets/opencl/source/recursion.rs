//! Functions that call each other become one function, with a stack in an array.
//!
//! A call saves the caller's live values in its frame, and jumps to the callee. A frame holds the number of the call that made it, then the
//! arguments or the result, then the function's local memory, and then the saved values.

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use super::calls::callees;
use super::memory::{Place, slots};
use super::values::{Leaf, Scalar};
use super::{Program, Writer, emit};
use crate::analysis::live_after;
use crate::ir::symbols::hook;
use crate::llvm::{Function, Instruction, Module};

/// Where the arguments and the result lie in a frame.
const VALUES: u64 = 8;

#[derive(Default)]
struct Frame {
    /// Where the saved values start.
    saved: u64,
    bytes: u64,
    /// The calls that the function returns to.
    calls: Vec<usize>,
}

pub struct Cycle<'m> {
    frames: HashMap<Function<'m>, Frame>,
    /// The number of calls so far. Zero stands for a call from outside.
    calls: usize,
}

impl<'m> Cycle<'m> {
    pub fn has(&self, function: Function<'m>) -> bool {
        self.frames.contains_key(&function)
    }
}

/// The sets of functions that may call each other.
pub fn cycles<'m>(module: &'m Module<'_>) -> Vec<Vec<Function<'m>>> {
    let (functions, mut graph) = (module.definitions(), DiGraphMap::<usize, ()>::new());
    for (from, function) in functions.iter().enumerate() {
        for callee in function.instructions().into_iter().flat_map(callees) {
            functions.iter().position(|&other| other == callee).map(|to| graph.add_edge(from, to, ()));
        }
    }
    let cycles =
        tarjan_scc(&graph).into_iter().filter(|all| all.len() > 1 || graph.contains_edge(all[0], all[0]));
    cycles.map(|all| all.into_iter().map(|number| functions[number]).collect()).collect()
}

/// Returns the function of a cycle with an entry for each member.
pub(super) fn write<'m>(
    program: &Program<'m>,
    members: Vec<Function<'m>>,
    recursion_bytes: u64,
) -> Result<String> {
    let cycle =
        Cycle { frames: members.iter().map(|&function| (function, Frame::default())).collect(), calls: 0 };
    let mut writer = Writer { cycle: Some(cycle), ..Writer::new(program) };
    let number = |function: Function<'m>| program.numbers[&**function];
    let (first, mut align) = (number(members[0]), 8);
    emit!(
        writer,
        "static UNOPTIMISED __attribute__((noinline)) uint cycle{first}(LAUNCH_PARAMETERS, __private uchar* stack, uint member) {{"
    );
    emit!(writer, "__private uchar* frame = stack;");
    members.iter().try_for_each(|&function| writer.declare(function))?;
    members.iter().for_each(|&function| emit!(writer, "if (member == {0}) goto enter{0};", number(function)));
    for &function in &members {
        emit!(writer, "enter{}:;", number(function));
        let given = writer.given(function)?;
        let types = Vec::from_iter(given.iter().map(|leaf| leaf.ty));
        for (variable, leaf) in given.iter().zip(writer.restore(&values("frame"), types.clone())) {
            emit!(writer, "{} = {};", variable.text.trim_end_matches("_given"), leaf.text);
        }
        let mut end = VALUES + slots(types).1.max(result_bytes(function)?);
        for local in function.instructions() {
            if let Some(bytes) = local.allocated_bytes() {
                let (name, start) = (writer.leaf(*local)?.text, end.next_multiple_of(local.alignment()));
                emit!(writer, "{name} = frame + {start};");
                (end, align) = (start + bytes, align.max(local.alignment()));
            }
        }
        let frame = writer.frame(function);
        (frame.saved, frame.bytes) = (end.next_multiple_of(8), end);
        writer.blocks(function)?;
    }

    let (mut sizes, mut stack_bytes) = (String::new(), recursion_bytes.next_multiple_of(8));
    for &function in &members {
        let Frame { bytes, calls, .. } = std::mem::take(writer.frame(function));
        emit!(writer, "leave{}:;", number(function));
        calls.iter().for_each(|call| emit!(writer, "if (*(__private u32*)frame == {call}) goto back{call};"));
        emit!(writer, "return 0;");
        sizes += &format!("#define FRAME{} {}\n", number(function), bytes.next_multiple_of(align));
        stack_bytes += bytes.next_multiple_of(align);
    }
    emit!(writer, "}}");
    for &function in &members {
        let (signature, given) = (writer.signature(function)?, writer.given(function)?);
        emit!(
            writer,
            "{signature} {{\nuchar stack[STACK] __attribute__((aligned({align})));\n*(__private u32*)stack = 0;"
        );
        writer.save(&values("stack"), &given);
        emit!(writer, "if (cycle{first}(LAUNCH, stack, {})) return 1;", number(function));
        emit!(
            writer,
            "for (uint k = 0; k < {}; k++) result[k] = stack[{VALUES} + k];\nreturn 0;\n}}",
            result_bytes(function)?
        );
    }
    Ok(sizes + &writer.body.replace("STACK", &stack_bytes.to_string()))
}

fn values(frame: &str) -> Place {
    Place::private(frame).offset(VALUES)
}

fn result_bytes(function: Function<'_>) -> Result<u64> {
    Ok(slots(Scalar::all(function.return_type())?.into_iter().map(|leaf| leaf.1)).1)
}

impl<'m> Writer<'_, 'm> {
    fn frame(&mut self, function: Function<'m>) -> &mut Frame {
        self.cycle.as_mut().and_then(|cycle| cycle.frames.get_mut(&function)).expect("it is a member")
    }

    pub(super) fn call_in_cycle(
        &mut self,
        call: Instruction<'m>,
        callee: Function<'m>,
        arguments: &[Leaf],
    ) -> Result<()> {
        let overflow =
            call.module().function(hook::OVERFLOW).context("the kernel cannot report a stack overflow")?;
        let [own, theirs, overflow] =
            [call.function(), callee, overflow].map(|function| self.program.numbers[&**function]);
        let live = live_after(call)
            .into_iter()
            .map(|value| self.leaves(value))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let types = Vec::from_iter(live.iter().map(|leaf| leaf.ty));
        let frame = self.frame(call.function());
        let saved = Place::private("frame").offset(frame.saved);
        frame.bytes = frame.bytes.max(frame.saved + slots(types.clone()).1);
        let cycle = self.cycle.as_mut().expect("this is one");
        cycle.calls += 1;
        let number = cycle.calls;
        self.frame(callee).calls.push(number);

        emit!(
            self,
            "if (frame - stack + FRAME{own} + FRAME{theirs} > STACK) {{ f{overflow}(LAUNCH, 0); return 1; }}"
        );
        self.save(&saved, &live);
        emit!(self, "frame += FRAME{own};\n*(__private u32*)frame = {number};");
        self.save(&values("frame"), arguments);
        emit!(self, "goto enter{theirs};\nback{number}:;");
        let result = self.restore(&values("frame"), self.types(*call)?);
        self.assign(*call, &result, "")?;
        emit!(self, "frame -= FRAME{own};");
        for (variable, leaf) in live.iter().zip(self.restore(&saved, types)) {
            emit!(self, "{} = {};", variable.text, leaf.text);
        }
        Ok(())
    }

    pub(super) fn return_in_cycle(&mut self, function: Function<'m>, result: &[Leaf]) {
        self.save(&values("frame"), result);
        emit!(self, "goto leave{};", self.program.numbers[&**function]);
    }
}
