//! Questions about IR. Nothing here changes a module.

pub mod call_chains;
pub mod copies;
pub mod failing;
pub mod load_bound;
pub mod loops;
pub mod nest;
pub mod parameters;
pub mod pressure;
pub mod provenance;
pub mod repeatable;
pub mod stack;

use std::collections::HashSet;
use std::hash::Hash;

use petgraph::graphmap::DiGraphMap;

use crate::llvm::{Function, Instruction, Module, Opcode, Value};

/// Whether the graph with these edges has a cycle.
pub fn has_cycle<T: Copy + Ord + Hash>(edges: impl IntoIterator<Item = (T, T)>) -> bool {
    petgraph::algo::is_cyclic_directed(&DiGraphMap::<T, ()>::from_edges(edges))
}

/// The functions from which an instruction that passes `test` can be reached.
pub fn callers<'m>(module: &'m Module<'_>, test: impl Fn(Instruction<'m>) -> bool) -> HashSet<Function<'m>> {
    let (mut found, mut grew) = (HashSet::new(), true);
    while std::mem::take(&mut grew) {
        for function in module.definitions() {
            let leads_there = |each| test(each) || may_call(each, &found);
            if !found.contains(&function) && function.instructions().into_iter().any(leads_there) {
                grew = found.insert(function);
            }
        }
    }
    found
}

/// Whether an instruction may call one of these functions.
pub fn may_call<'m>(instruction: Instruction<'m>, functions: &HashSet<Function<'m>>) -> bool {
    match instruction.called_function() {
        Some(callee) => functions.contains(&callee),
        None => instruction.indirect_type().is_some() && functions.iter().any(|each| each.is_address_taken()),
    }
}

/// The parameters and the results of other instructions that may be used after this one, before they are defined again.
pub fn live_after(instruction: Instruction<'_>) -> Vec<Value<'_>> {
    let (function, start) = (instruction.function(), instruction.block());
    let rest =
        Vec::from_iter(start.instructions().into_iter().skip_while(|&each| each != instruction).skip(1));
    let is_live = |value: &Value<'_>| {
        let home = value.as_instruction().map(Instruction::block);
        if *value == *instruction || rest.iter().any(|each| **each == *value) {
            return false;
        }
        let later: HashSet<_> =
            start.successors().into_iter().flat_map(|next| next.reach(|block| Some(block) != home)).collect();
        value.users().into_iter().filter_map(Value::as_instruction).any(|user| match user.opcode() {
            Opcode::Phi => (later.iter().chain([&start]))
                .any(|&from| from.successors().contains(&user.block()) && user.incoming(from) == *value),
            _ => rest.contains(&user) || later.contains(&user.block()),
        })
    };
    function
        .parameters()
        .into_iter()
        .chain(function.instructions().into_iter().map(|each| *each))
        .filter(is_live)
        .collect()
}

/// The instructions from which a value is computed.
pub fn inputs(value: Value<'_>) -> HashSet<Instruction<'_>> {
    let (mut pending, mut seen) = (vec![value], HashSet::new());
    while let Some(value) = pending.pop() {
        if let Some(each) = value.as_instruction().filter(|&each| seen.insert(each)) {
            pending.extend(each.operands());
        }
    }
    seen
}
