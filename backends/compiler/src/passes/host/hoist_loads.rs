//! `hoist-loads` moves a load of an input out of a kernel's loop, if all iterations load from the same address.
//!
//! ```text
//! for i { check(i < n); check(j < m); y[i] = c[j] * x[i] }
//!     becomes
//! check(0 < n); check(j < m); s = c[j]; for i { check(i < n); y[i] = s * x[i] }
//! ```
//!
//! LLVM leaves such a load in the loop if a check precedes it, since it may be valid only behind that check. So the pass copies the
//! start of the first iteration in front of the loop, with all its checks. That start has no effects, so no program can tell that it
//! runs twice. The extents of a pack's blocks are such loads, and so are the coefficients of a row.
//!
//! Requires: `separate-cpu-views` has marked the loads of inputs, and the loops are in canonical form.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use einkorn_primitives::cpu_marker;

use super::multiversion::with_independent_loops;
use crate::analysis::nest::{CANONICAL, Loop, Nest};
use crate::ir::symbols::is_marker;
use crate::llvm::{Emitter, Function, Instruction, Module, Opcode, Value};

/// A load leaves the loop over a row's columns, and then the loop over the rows.
const LEVELS: usize = 2;

pub fn run(module: &mut Module<'_>) -> Result<()> {
    for name in with_independent_loops(module) {
        for _ in 0..LEVELS {
            if module.function(&name).and_then(hoist_one_level).is_none() {
                break;
            }
            module.run_passes_on(&name, CANONICAL)?;
        }
    }
    Ok(())
}

/// Returns `None` if nothing has moved.
fn hoist_one_level(function: Function<'_>) -> Option<()> {
    let nest = Nest::new(function)?;
    let marked = Vec::from_iter(nest.loops.iter().filter(|each| each.is_independent()));
    // An outer loop comes first, because hoisting from an inner one adds blocks to it.
    let around =
        nest.loops.iter().filter(|outer| marked.iter().any(|each| outer.blocks.contains(&each.header)));
    (around.filter_map(hoist).count() > 0).then_some(())
}

/// The instructions that each iteration starts with, up to the first that has an effect. Each branch among them leaves the loop on
/// one side.
fn start_of<'m>(whole: &Loop<'m>) -> Vec<Instruction<'m>> {
    let (mut all, mut block) = (Vec::new(), whole.header);
    loop {
        let is_counter = |each: &Instruction<'m>| each.opcode() == Opcode::Phi && block == whole.header;
        for each in block.body().into_iter().filter(|each| !is_counter(each) && !is_hint(*each)) {
            if !is_pure(each) {
                return all;
            }
            all.push(each);
        }
        let inside =
            Vec::from_iter(block.successors().into_iter().filter(|next| whole.blocks.contains(next)));
        match (block.terminator().opcode(), &inside[..]) {
            (Opcode::Branch, &[next]) if next.has_one_predecessor() => {
                all.extend(Some(block.terminator()).filter(|_| block.successors().len() == 2));
                block = next;
            }
            _ => return all,
        }
    }
}

fn callee_starts_with(each: Instruction<'_>, prefixes: &[&str]) -> bool {
    each.called_function()
        .is_some_and(|callee| prefixes.iter().any(|prefix| callee.name().starts_with(prefix)))
}

fn is_hint(each: Instruction<'_>) -> bool {
    callee_starts_with(each, &["llvm.assume", "llvm.experimental.noalias.scope.decl"])
}

fn is_pure(each: Instruction<'_>) -> bool {
    each.is_elementwise()
        || each.opcode() == Opcode::Load && each.is_plain_access()
        || is_marker(each, cpu_marker!(independent))
        || is_marker(each, cpu_marker!(way))
        || callee_starts_with(
            each,
            &["llvm.umin.", "llvm.umax.", "llvm.smin.", "llvm.smax.", "llvm.usub.sat.", "llvm.fmuladd."],
        )
}

fn hoist(whole: &Loop<'_>) -> Option<()> {
    let start = start_of(whole);
    let mut constant = HashSet::new();
    for &each in start.iter().filter(|each| each.opcode() != Opcode::Branch) {
        let is_constant = |operand| !whole.defines(operand) || constant.contains(&operand);
        if each.operands().all(is_constant) && (each.opcode() != Opcode::Load || each.is_invariant()) {
            constant.insert(*each);
        }
    }
    let last = start.iter().rposition(|each| each.opcode() == Opcode::Load && constant.contains(&**each))?;

    let (emit, entry) = Emitter::new(start[last].function());
    let counters = whole.header.phis().into_iter().map(|phi| (*phi, phi.incoming(whole.preheader)));
    let mut first: HashMap<Value<'_>, Value<'_>> = counters.collect();
    for &each in &start[..=last] {
        let in_first = |value| first.get(&value).copied().unwrap_or(value);
        emit.locate(each);
        if each.opcode() == Opcode::Branch {
            let (block, exits, stays) = (each.block(), emit.block(), emit.block());
            let side = block
                .successors()
                .iter()
                .position(|next| !whole.blocks.contains(next))
                .expect("it leaves the loop");
            let [set, clear] = if side == 0 { [exits, stays] } else { [stays, exits] };
            emit.branch(in_first(each.operand(0)), set, clear);
            emit.enter(exits);
            emit.jump_with(block.successors()[side], |phi| in_first(phi.incoming(block)));
            emit.enter(stays);
        } else if is_marker(each, cpu_marker!(independent)) || is_marker(each, cpu_marker!(way)) {
            first.insert(*each, in_first(each.operand(0)));
        } else {
            first.insert(*each, emit.copy(each, &Vec::from_iter(each.operands().map(in_first))));
        }
    }
    // The preheader moves behind the copy, so that the header's phis keep their edge from it.
    whole.preheader.split_off_body().redirect(whole.preheader, entry);
    emit.jump(whole.preheader);
    start[..=last]
        .iter()
        .filter(|each| constant.contains(&***each))
        .for_each(|each| each.replace(first[&**each]));
    Some(())
}
