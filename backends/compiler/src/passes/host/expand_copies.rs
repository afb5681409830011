//! `expand-copies` turns each `memcpy` and `memset` of an iteration's local array into a loop over its elements.
//!
//! rustc calls those wherever an array is passed by value. The vectoriser interleaves the arrays of its lanes, and may copy
//! for only some lanes, so it needs single elements. In a loop that stays scalar, LLVM restores the call.
//!
//! Requires: the loops are in canonical form. It leaves them so.

use anyhow::Result;

use super::multiversion::with_independent_loops;
use crate::analysis::copies::{element_bytes, pointers};
use crate::analysis::nest::{CANONICAL, Nest};
use crate::llvm::{Emitter, Function, Instruction, Module, Operation, Predicate, Type};

pub fn run(module: &mut Module<'_>) -> Result<()> {
    for name in with_independent_loops(module) {
        if module.function(&name).is_some_and(expand_all) {
            module.sweep();
            module.run_passes_on(&name, CANONICAL)?;
        }
    }
    Ok(())
}

/// Returns whether it has changed anything.
fn expand_all(function: Function<'_>) -> bool {
    let Some(nest) = Nest::new(function) else { return false };
    let is_inside =
        |call: &Instruction<'_>| nest.loops.iter().any(|each| each.defines(**call) && each.is_independent());
    let calls = function.instructions().into_iter().filter(|&each| pointers(each) > 0).filter(is_inside);
    let all = Vec::from_iter(calls.filter_map(|call| Some((call, element_bytes(call)?))));
    all.iter().for_each(|&(call, bytes)| expand(call, bytes));
    !all.is_empty()
}

fn expand(call: Instruction<'_>, bytes: u64) {
    let (after, long) = (call.block(), call.operand(2).ty());
    let element = Type::integer(call.module(), 8 * bytes as u32);
    let before = after.split_before(call);
    let (emit, start) = Emitter::new(call.function());
    let (round, counter) = (emit.block(), emit.variable(long));
    emit.locate(call);
    emit.store(long.null(), counter);
    emit.jump(round);
    emit.enter(round);
    let done = emit.load(long, counter);
    let value = match pointers(call) {
        1 => emit.binary(
            Operation::Mul,
            emit.resize(call.operand(1), element),
            element.wrapped(0x0101_0101_0101_0101),
        ),
        _ => emit.aligned(emit.load(element, emit.offset(call.operand(1), done)), bytes),
    };
    emit.aligned(emit.store(value, emit.offset(call.operand(0), done)), bytes);
    let next = emit.binary(Operation::Add, done, long.constant(bytes));
    emit.store(next, counter);
    emit.branch(emit.compare(Predicate::Equal, next, call.operand(2)), after, round);
    before.redirect(after, start);
    call.remove();
}
