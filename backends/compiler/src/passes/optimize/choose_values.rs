//! `choose-values` replaces a choice between local variables by a choice between their values.
//!
//! ```text
//! q = if upwind { &left } else { &right }; q.density      becomes      if upwind { left.density } else { right.density }
//! ```
//!
//! A variable whose address is chosen at run time stays in memory, which on a GPU is slow, and on a CPU keeps the loop from
//! being vectorised. Afterwards it can go into registers. A load from a variable that is not alive is harmless, and
//! one that gets a store stays alive throughout.
//!
//! Requires: `unroll-local-loops` has made the indices constant. The same pass runs on a CPU's copy of the loop.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use einkorn_primitives::tuning::{CHOSEN_VARIABLES, UNROLLED_ROUNDS};

use crate::analysis::copies::{element_bytes, pointers};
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
    let copies =
        function.instructions().into_iter().filter(|&each| pointers(each) == 2).filter_map(expand).count();
    let variables = function.instructions().into_iter().map(|each| *each).filter(is_variable);
    let (local, mut numbers) = (derived_from(variables.collect()), HashMap::new());
    let is_local = |each: &Instruction<'_>| {
        each.is_plain_access() && each.pointer().is_some_and(|at| local.contains(&at))
    };
    let accesses = function.instructions().into_iter().filter(is_local);
    let mut written = HashSet::new();
    let changes = copies + accesses.filter_map(|access| split(access, &mut numbers, &mut written)).count();
    written.into_iter().flat_map(users).filter(is_lifetime).for_each(Instruction::remove);
    changes > 0
}

/// The places of a pointer that chooses among several variables. A choice within one array is an index, which costs less than
/// accessing all candidates.
fn choices(pointer: Value<'_>) -> Option<Vec<Place<'_>>> {
    places(pointer, 0).filter(|all| all.iter().any(|each| each.0 != all[0].0))
}

/// Replaces a short `memcpy` from or to a chosen variable by loads and stores.
fn expand(copy: Instruction<'_>) -> Option<()> {
    choices(copy.operand(0)).or_else(|| choices(copy.operand(1)))?;
    let (bytes, len) = (element_bytes(copy)?, copy.operand(2));
    let count = Some(len.as_integer()? as u64 / bytes).filter(|&count| count <= UNROLLED_ROUNDS)?;
    let (emit, element) = (Emitter::before(copy), Type::integer(copy.module(), 8 * bytes as u32));
    for k in 0..count {
        let [to, from] = [0, 1].map(|side| emit.offset(copy.operand(side), len.ty().constant(k * bytes)));
        emit.aligned(emit.store(emit.aligned(emit.load(element, from), bytes), to), bytes);
    }
    copy.remove();
    Some(())
}

/// Replaces a load or a store by one at each place that its pointer can be. Adds the variables that a store has `written`.
fn split<'m>(
    access: Instruction<'m>,
    numbers: &mut HashMap<Value<'m>, Value<'m>>,
    written: &mut HashSet<Value<'m>>,
) -> Option<()> {
    let (address, ty, is_load) = (access.pointer()?, access.accessed_type(), access.opcode() == Opcode::Load);
    let step = address.as_instruction().filter(|step| step.opcode() == Opcode::Offset);
    // A store at a computed index would keep the variables in memory anyway.
    let index = step.filter(|step| is_load && step.constant_offset().is_none());
    let pointer = index.map_or(address, |index| index.operand(0));
    let all = choices(pointer)?;
    let is_inside = |&(variable, offset): &Place<'_>| match index {
        // An index that suits one of these suits the others.
        Some(_) => (variable.allocated_bytes(), offset) == (all[0].0.allocated_bytes(), all[0].1),
        None => {
            u64::try_from(offset).is_ok_and(|offset| Some(offset + ty.size()) <= variable.allocated_bytes())
        }
    };
    all.iter().all(is_inside).then_some(())?;
    let multiples = all.iter().flat_map(|&(variable, offset)| [variable.alignment(), offset as u64]);
    let alignment = 1 << multiples.chain([access.alignment()]).map(u64::trailing_zeros).min()?;

    let (number, emit) = (number(pointer, numbers), Emitter::before(access));
    let mut chosen = None;
    for (&(variable, offset), k) in all.iter().zip(0..) {
        let mut at = emit.offset(*variable, Type::integer(access.module(), 64).wrapped(offset));
        if let Some(index) = index {
            at = emit.like(index, &Vec::from_iter([at].into_iter().chain(index.operands().skip(1))), at.ty());
        }
        let old = emit.aligned(emit.load(ty, at), alignment);
        let is_it = emit.compare(Predicate::Equal, number, number.ty().constant(k));
        if is_load {
            chosen = Some(chosen.map_or(old, |other| emit.select(is_it, old, other)));
        } else {
            emit.aligned(emit.store(emit.select(is_it, access.operand(0), old), at), alignment);
            written.insert(*variable);
        }
    }
    chosen.map_or_else(|| access.remove(), |value| access.replace(value));
    Some(())
}

fn is_lifetime(call: &Instruction<'_>) -> bool {
    call.called_function().is_some_and(|callee| callee.name().starts_with("llvm.lifetime."))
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
        // A pointer that is itself stored would keep the variables in memory anyway.
        Opcode::Phi | Opcode::Select
            if users(pointer).all(|user| user.opcode() != Opcode::Store || user.operand(0) != pointer) =>
        {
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
