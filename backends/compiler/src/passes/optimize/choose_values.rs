//! `choose-values` replaces a choice between local variables by a choice between their values.
//!
//! ```text
//! q = if upwind { &left } else { &right }; q.density      becomes      if upwind { left.density } else { right.density }
//! ```
//!
//! A variable whose address is chosen at run time stays in memory, which on a GPU is slow, and on a CPU keeps the loop from
//! being vectorised. Afterwards it can go into registers. A load from a variable that is not alive is harmless.
//!
//! Requires: `unroll-local-loops` has made the indices constant. The same pass runs on a CPU's copy of the loop.

use std::collections::HashMap;

use anyhow::Result;
use einkorn_primitives::tuning::CHOSEN_VARIABLES;

use crate::analysis::nest::CANONICAL;
use crate::analysis::provenance::{derived_from, is_variable, origins, users};
use crate::interface::PassContext;
use crate::llvm::{Emitter, Function, Instruction, Module, Opcode, Operation, Predicate, Type, Value};

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let names = Vec::from_iter(module.definitions().iter().map(|function| function.name()));
    choose(module, names)
}

/// Runs the pass on these functions, and leaves those that it changes in canonical form.
pub fn choose(module: &mut Module<'_>, names: Vec<String>) -> Result<()> {
    for name in names {
        if module.function(&name).is_some_and(rewrite) {
            module.sweep();
            module.run_passes_on(&name, &format!("dce,{CANONICAL}"))?;
        }
    }
    Ok(())
}

/// A variable, and an offset into it.
type Place<'m> = (Instruction<'m>, i64);

/// Returns whether it has changed anything.
fn rewrite(function: Function<'_>) -> bool {
    let variables = function.instructions().into_iter().map(|each| *each).filter(is_variable);
    let local = derived_from(variables.collect());
    let loads = function.instructions().into_iter().filter(|each| each.opcode() == Opcode::Load);
    let (loads, mut numbers) =
        (loads.filter(|each| each.is_plain_access() && local.contains(&each.operand(0))), HashMap::new());
    loads.filter_map(|load| split(load, &mut numbers)).count() > 0
}

/// Replaces a load by one from each place that its pointer can be.
fn split<'m>(load: Instruction<'m>, numbers: &mut HashMap<Value<'m>, Value<'m>>) -> Option<()> {
    let step = load.operand(0).as_instruction().filter(|step| step.opcode() == Opcode::Offset);
    let index = step.filter(|step| step.constant_offset().is_none());
    let pointer = index.map_or(load.operand(0), |index| index.operand(0));
    // A choice within one array is an index, which costs less than loading all candidates.
    let all = places(pointer, 0).filter(|all| all.iter().any(|each| each.0 != all[0].0))?;
    let is_inside = |&(variable, offset): &Place<'_>| match index {
        // An index that suits one of these suits the others.
        Some(_) => (variable.allocated_bytes(), offset) == (all[0].0.allocated_bytes(), all[0].1),
        None => u64::try_from(offset)
            .is_ok_and(|offset| Some(offset + load.ty().size()) <= variable.allocated_bytes()),
    };
    all.iter().all(is_inside).then_some(())?;
    let multiples = all.iter().flat_map(|&(variable, offset)| [variable.alignment(), offset as u64]);
    let alignment = 1 << multiples.chain([load.alignment()]).map(u64::trailing_zeros).min()?;

    let (number, emit) = (number(pointer, numbers), Emitter::before(load));
    let values = all.iter().zip(0..).map(|(&(variable, offset), k)| {
        let mut at = emit.offset(*variable, Type::integer(load.module(), 64).wrapped(offset));
        if let Some(index) = index {
            at = emit.like(index, &Vec::from_iter([at].into_iter().chain(index.operands().skip(1))), at.ty());
        }
        (k, emit.aligned(emit.load(load.ty(), at), alignment))
    });
    let chosen = values.reduce(|(_, other), (k, value)| {
        (k, emit.select(emit.compare(Predicate::Equal, number, number.ty().constant(k)), value, other))
    });
    load.replace(chosen?.1);
    Some(())
}

/// All that a pointer can be, if that is few places. The limit on the depth ends a cycle.
fn places(pointer: Value<'_>, depth: usize) -> Option<Vec<Place<'_>>> {
    let each = pointer.as_instruction().filter(|_| depth <= CHOSEN_VARIABLES)?;
    let mut all = Vec::new();
    match each.opcode() {
        // Only one in the first block exists wherever the pointer does.
        Opcode::Alloca if each.block() == each.function().blocks()[0] && each.allocated_bytes().is_some() => {
            all.push((each, 0))
        }
        Opcode::Offset => {
            for (variable, offset) in places(each.operand(0), depth + 1)? {
                all.push((variable, offset.checked_add(each.constant_offset()?)?));
            }
        }
        // A store through the choice would keep the variables in memory anyway.
        Opcode::Phi | Opcode::Select if users(pointer).all(|user| user.opcode() != Opcode::Store) => {
            for choice in origins(each)? {
                all.extend(places(choice, depth + 1)?);
            }
        }
        _ => return None,
    }
    (all.len() <= CHOSEN_VARIABLES).then_some(all)
}

/// Builds the position, among its [`places`], of the one that a pointer is.
fn number<'m>(pointer: Value<'m>, known: &mut HashMap<Value<'m>, Value<'m>>) -> Value<'m> {
    let (each, word) = (pointer.as_instruction().expect("it has places"), Type::word(pointer.module()));
    match each.opcode() {
        Opcode::Alloca => return word.null(),
        Opcode::Offset => return number(each.operand(0), known),
        _ if known.contains_key(&pointer) => return known[&pointer],
        _ => {}
    }
    // The choices are numbered one after another. A phi may name a block twice, and must then have one value for it.
    let (mut first, mut all) = (0, Vec::new());
    let mut by_choice = HashMap::new();
    for choice in origins(each).expect("it is a phi or a select") {
        let own = number(choice, known);
        all.push(*by_choice.entry(choice).or_insert_with(|| match own.as_instruction() {
            Some(own) => Emitter::after(own).binary(Operation::Add, *own, word.constant(first)),
            None => word.constant(own.as_integer().expect("it is a constant") as u64 + first),
        }));
        first += places(choice, 0).expect("it has places").len() as u64;
    }
    let emit = Emitter::before(each);
    let new = match each.opcode() {
        Opcode::Phi => emit.phi_like(each, &all),
        _ => emit.select(each.operand(0), all[0], all[1]),
    };
    known.insert(pointer, new);
    new
}
