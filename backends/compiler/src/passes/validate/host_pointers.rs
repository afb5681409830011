//! `host-pointers` finds where the kernel dereferences a host address: a reference or a function pointer that it has captured,
//! or loaded from a view. It also finds where the address of one of the kernel's constants escapes into a view or a reduction.
//!
//! This is a taint analysis. It follows the bytes of the kernel's parameters through registers, local memory and calls.
//! A view's pointer comes from the parameters too, but passes through a marker, which removes the taint.
//!
//! Requires: `llvm-O3` has run, and the markers of global memory are still there.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use einkorn_primitives::abi::fault::RAISE;

use crate::analysis::call_chains::CallChains;
use crate::analysis::provenance::shared_constants;
use crate::interface::{Cause, PassContext, Violation};
use crate::ir::symbols::{self, function_name, marker};
use crate::llvm::{Function, Instruction, Module, Opcode, Operation, Value};

/// What a value may be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact<'m> {
    /// Bytes of the parameters, of unknown type.
    Bytes,
    /// Bytes of the parameters that were loaded as a pointer.
    Address,
    /// Some pointer that the kernel stored. Only memory has this fact.
    Stored,
    /// A pointer into a view, a workspace or shared memory.
    Outside,
    /// A pointer that was loaded from there.
    Loaded,
    /// The address of a constant or a function, or some of its bits.
    Own,
    /// A pointer into a local or a parameter, at an offset if that is known.
    Into(Value<'m>, Option<i64>),
}

/// A range of bytes in an object. `None` means that the range is unknown.
type Span = Option<(i64, i64)>;

/// A value with more facts than this drops its offsets, so that the analysis of a loop terminates.
const MAX_FACTS: usize = 16;
/// An object with more entries than this drops their ranges, for the same reason.
const MAX_ENTRIES: usize = 1024;

#[derive(Default)]
struct Analysis<'m> {
    /// The facts of each value. Those of a function's `ret` describe its result.
    values: HashMap<Value<'m>, HashSet<Fact<'m>>>,
    returns: HashMap<Function<'m>, Value<'m>>,
    memory: HashMap<Value<'m>, HashSet<(Span, Fact<'m>)>>,
    address_taken: Vec<Function<'m>>,
    changed: bool,
}

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let fault = function_name(RAISE);
    // `raise` is left out, because a failed bounds check passes it an index in a pointer parameter.
    let functions: Vec<_> = module.definitions().into_iter().filter(|each| each.name() != fault).collect();
    let instructions: Vec<_> = functions.iter().flat_map(|function| function.instructions()).collect();
    let address_taken =
        functions.iter().copied().filter(|&each| each.is_address_taken() && !is_formatter(each)).collect();
    let mut analysis = Analysis { address_taken, ..Analysis::default() };

    let parameters = symbols::kernel(module).parameters().split_off(2);
    parameters.iter().for_each(|&each| analysis.add(each, [Fact::Into(each, Some(0))]));
    let views = [marker::GLOBAL, marker::READ_ONLY].into_iter().flat_map(|name| symbols::calls(module, name));
    let outside: Vec<_> = views.map(|call| *call).chain(shared_constants(module)).collect();
    outside.iter().for_each(|&each| analysis.add(each, [Fact::Outside]));
    let operands =
        instructions.iter().flat_map(|each| each.operands().filter(|&one| Some(one) != each.callee()));
    for constant in operands.filter(|each| holds_address(*each) && !outside.contains(each)) {
        analysis.add(constant, [Fact::Own]);
    }
    // Where the kernel stores its own pointers must be known before any load is judged.
    analysis.settle(&instructions);
    parameters.iter().for_each(|&each| analysis.write(each, None, Fact::Bytes));
    analysis.settle(&instructions);

    let found: Vec<_> =
        instructions.iter().filter_map(|&each| Some((analysis.judge(each, &fault)?, each))).collect();
    if !found.is_empty() {
        let chains = CallChains::new(module);
        context
            .violations
            .extend(found.into_iter().map(|(cause, at)| Violation { cause, chain: chains.to(at) }));
    }
    Ok(())
}

/// Whether this is a `fmt` method. They all have one type, so matching indirect calls by type would taint them all.
fn is_formatter(function: Function<'_>) -> bool {
    function.name().ends_with("_fmt")
}

/// Whether a value is a constant with the address of a global in it.
fn holds_address(value: Value<'_>) -> bool {
    let mut globals = Vec::new();
    if value.is_constant() {
        value.collect_globals(&mut globals);
    }
    !globals.is_empty()
}

/// Whether an instruction only moves bits, as those do that take a value through a warp.
fn moves_bits(instruction: Instruction<'_>) -> bool {
    let is_shuffle = |name: String| name.contains("shfl") || name.contains("permute");
    instruction.called_function().is_some_and(|callee| is_shuffle(callee.name()))
        || instruction.opcode() == Opcode::Arithmetic
            && (instruction.operands().count() == 1
                || matches!(instruction.operation(), Some(Operation::LShr | Operation::Shl)))
}

fn is_copy(call: Instruction<'_>) -> bool {
    call.called_function()
        .is_some_and(|callee| ["llvm.memcpy", "llvm.memmove"].iter().any(|n| callee.name().starts_with(n)))
}

fn span(offset: Option<i64>, len: Option<i64>) -> Span {
    Some((offset?, offset?.checked_add(len?)?))
}

fn overlap(a: Span, b: Span) -> bool {
    a.zip(b).is_none_or(|(a, b)| a.0 < b.1 && b.0 < a.1)
}

impl<'m> Analysis<'m> {
    fn facts(&self, value: Value<'m>) -> Vec<Fact<'m>> {
        self.values.get(&value).into_iter().flatten().copied().collect()
    }

    fn is(&self, value: Value<'m>, fact: Fact<'m>) -> bool {
        self.values.get(&value).is_some_and(|facts| facts.contains(&fact))
    }

    fn targets(&self, pointer: Value<'m>) -> Vec<(Value<'m>, Option<i64>)> {
        let target = |fact| if let Fact::Into(object, offset) = fact { Some((object, offset)) } else { None };
        self.facts(pointer).into_iter().filter_map(target).collect()
    }

    fn add(&mut self, value: Value<'m>, facts: impl IntoIterator<Item = Fact<'m>>) {
        for fact in facts {
            let known = self.values.entry(value).or_default();
            self.changed |= match fact {
                _ if known.contains(&fact) => false,
                Fact::Into(object, _) if known.len() >= MAX_FACTS => known.insert(Fact::Into(object, None)),
                _ => known.insert(fact),
            };
        }
    }

    fn write(&mut self, object: Value<'m>, span: Span, fact: Fact<'m>) {
        let known = self.memory.entry(object).or_default();
        // A number stored at a computed place is far more likely than a pointer, and would taint the whole object.
        let is_vague = span.is_none() && fact == Fact::Bytes && object.as_instruction().is_some();
        if !is_vague && !known.contains(&(span, fact)) {
            self.changed |= known.insert((span.filter(|_| known.len() < MAX_ENTRIES), fact));
        }
    }

    fn read(&self, object: Value<'m>, span: Span) -> Vec<(Span, Fact<'m>)> {
        self.memory
            .get(&object)
            .into_iter()
            .flatten()
            .filter(|entry| overlap(entry.0, span))
            .copied()
            .collect()
    }

    fn settle(&mut self, instructions: &[Instruction<'m>]) {
        while std::mem::take(&mut self.changed) {
            instructions.iter().for_each(|&instruction| self.step(instruction));
        }
    }

    fn step(&mut self, instruction: Instruction<'m>) {
        let result = *instruction;
        match instruction.opcode() {
            _ if moves_bits(instruction) => {
                let is_own = instruction.operands().any(|operand| self.is(operand, Fact::Own));
                self.add(result, is_own.then_some(Fact::Own));
            }
            Opcode::Alloca => self.add(result, [Fact::Into(result, Some(0))]),
            Opcode::Offset => {
                let by = instruction.constant_offset();
                let moved = |fact| match fact {
                    Fact::Into(object, at) => {
                        Fact::Into(object, at.zip(by).and_then(|(at, by)| at.checked_add(by)))
                    }
                    other => other,
                };
                self.add(result, self.facts(instruction.operand(0)).into_iter().map(moved));
            }
            Opcode::Phi | Opcode::Select | Opcode::SameBits | Opcode::Member => {
                instruction.operands().for_each(|operand| self.add(result, self.facts(operand)));
            }
            Opcode::Load => self.load(instruction),
            Opcode::Store => {
                let value = instruction.operand(0);
                let facts = [
                    self.facts(value),
                    value.ty().is_pointer().then_some(Fact::Stored).into_iter().collect(),
                ]
                .concat();
                for (object, offset) in self.targets(instruction.operand(1)) {
                    let span = span(offset, Some(value.ty().size() as i64));
                    facts.iter().for_each(|&fact| self.write(object, span, fact));
                    let before = self.read(object, span.map(|(start, _)| (start - 8, start)));
                    self.format(value, before.into_iter().map(|entry| entry.1).collect());
                }
            }
            Opcode::Call if is_copy(instruction) => self.copy(instruction),
            Opcode::Call => {
                for pair in instruction.arguments().windows(2) {
                    self.format(pair[1], self.facts(pair[0]));
                }
                let fitting =
                    |ty| self.address_taken.iter().copied().filter(move |each| each.value_type() == ty);
                let indirect = instruction.indirect_type().into_iter().flat_map(fitting);
                for callee in indirect.chain(instruction.called_function()).collect::<Vec<_>>() {
                    for (parameter, argument) in callee.parameters().into_iter().zip(instruction.arguments())
                    {
                        self.add(parameter, self.facts(argument));
                    }
                    self.add(
                        result,
                        self.returns.get(&callee).map(|&ret| self.facts(ret)).unwrap_or_default(),
                    );
                }
            }
            Opcode::Return => {
                let first = *self.returns.entry(instruction.function()).or_insert(result);
                instruction.operands().for_each(|value| self.add(first, self.facts(value)));
            }
            _ => {}
        }
    }

    /// If `method` is a `fmt` method, or a vtable with one, passes it the facts of the `value` that it is paired with.
    fn format(&mut self, method: Value<'m>, mut value: Vec<Fact<'m>>) {
        let Some(global) = method.as_global() else { return };
        value.retain(|fact| matches!(fact, Fact::Into(..) | Fact::Address));
        let table = global.as_variable().map(|table| table.references()).unwrap_or_default();
        for function in table.into_iter().chain([global]).filter_map(|each| each.as_function()) {
            if let Some(&receiver) = function.parameters().first().filter(|_| is_formatter(function)) {
                self.add(receiver, value.iter().copied());
            }
        }
    }

    fn load(&mut self, load: Instruction<'m>) {
        let (is_pointer, size) = (load.ty().is_pointer(), load.ty().size());
        for (memory, fact) in [(Fact::Outside, Fact::Loaded), (Fact::Own, Fact::Own)] {
            if is_pointer && self.is(load.operand(0), memory) {
                self.add(*load, [fact]);
            }
        }
        for (object, offset) in self.targets(load.operand(0)).into_iter().filter(|_| size >= 8) {
            let entries = self.read(object, span(offset, Some(size as i64)));
            // Where the kernel also keeps a pointer of its own, the bytes are those of another field or variant.
            let is_shared = entries.iter().any(|entry| entry.1 == Fact::Stored);
            self.add(
                *load,
                entries.into_iter().filter_map(|(_, fact)| match fact {
                    Fact::Bytes if is_pointer => (!is_shared).then_some(Fact::Address),
                    Fact::Stored => None,
                    other => Some(other),
                }),
            );
        }
    }

    fn copy(&mut self, call: Instruction<'m>) {
        let len = call.operand(2).as_integer();
        for (source, from) in self.targets(call.operand(1)) {
            for (target, to) in self.targets(call.operand(0)) {
                let (read, written) = (span(from, len), span(to, len));
                for (place, fact) in self.read(source, read) {
                    let exact = place.zip(read).zip(to).map(|((place, read), to)| {
                        (place.0.max(read.0) - read.0 + to, place.1.min(read.1) - read.0 + to)
                    });
                    self.write(target, exact.or(written), fact);
                }
            }
        }
    }

    /// Whether an instruction follows an address from a view, or puts one of the kernel's own there.
    fn shares_address(&self, instruction: Instruction<'m>) -> bool {
        let has = |position, fact| self.is(instruction.operand(position), fact);
        match instruction.opcode() {
            Opcode::Load | Opcode::Update | Opcode::Exchange => has(0, Fact::Loaded),
            Opcode::Store => has(1, Fact::Loaded) || has(0, Fact::Own) && has(1, Fact::Outside),
            Opcode::Call if is_copy(instruction) => {
                let source = instruction.operand(1);
                let len = instruction.operand(2).as_integer();
                let mut stored = self
                    .targets(source)
                    .into_iter()
                    .flat_map(|(object, at)| self.read(object, span(at, len)));
                let has_own = stored.any(|entry| entry.1 == Fact::Own)
                    || source.as_variable().is_some_and(|table| !table.references().is_empty());
                has(0, Fact::Loaded) || has(1, Fact::Loaded) || has_own && has(0, Fact::Outside)
            }
            Opcode::Call => instruction.callee().is_some_and(|callee| self.is(callee, Fact::Loaded)),
            _ => false,
        }
    }

    fn judge(&self, instruction: Instruction<'m>, fault: &str) -> Option<Cause> {
        if self.shares_address(instruction) {
            return Some(Cause::ReferenceInView);
        }
        let is = |value, fact| self.is(value, fact);
        let is_foreign = |value| is(value, Fact::Address) || is(value, Fact::Bytes);
        let followed = match instruction.opcode() {
            Opcode::Load | Opcode::Update | Opcode::Exchange => is_foreign(instruction.operand(0)),
            Opcode::Store => is_foreign(instruction.operand(1)),
            Opcode::Call if is_foreign(instruction.callee()?) => return Some(Cause::CapturedFunction),
            Opcode::Call if is_copy(instruction) => instruction.operands().take(2).any(is_foreign),
            Opcode::Call => {
                instruction.called_function()?.name() == fault
                    && instruction.arguments().into_iter().any(|argument| is(argument, Fact::Address))
            }
            _ => false,
        };
        followed.then_some(Cause::CapturedReference)
    }
}
