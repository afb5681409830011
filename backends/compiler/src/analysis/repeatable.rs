//! Finds what a kernel does in the same way in every launch that has the same parameters and the same grid.
//!
//! A value is *repeatable* if it is computed only from integer parameters, from the indices of the thread, from
//! constants, and from [tables](einkorn_primitives::memory::table) whose hash is a parameter.
//! A block is repeatable if only such values decide whether and how often a thread runs it. All else *varies*,
//! because it may depend on the contents of views. This is the usual divergence analysis, with loaded data in the role of
//! the thread index.
//!
//! The analysis is of launches that do not fault. So it ignores the *doomed* blocks, from which a thread cannot return.

use std::collections::{BTreeSet, HashMap, HashSet};

use einkorn_primitives::bundle::Field;
use petgraph::algo::dominators;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Walker};

use super::provenance::sources;
use super::{inputs, parameters};
use crate::ir::symbols::marker;
use crate::llvm::{Block, Function, Global, Instruction, Opcode, Value};

/// The families of LLVM's intrinsics whose result is a function of their integer operands.
const INTEGER_INTRINSICS: [&str; 19] = [
    "umin",
    "umax",
    "smin",
    "smax",
    "abs",
    "uadd",
    "sadd",
    "usub",
    "ssub",
    "umul",
    "smul",
    "ctlz",
    "cttz",
    "ctpop",
    "fshl",
    "fshr",
    "bitreverse",
    "ucmp",
    "scmp",
];

/// A branch with several successors that are not doomed.
struct Fork<'m> {
    block: Block<'m>,
    /// The blocks that a thread may run after the branch and before `join`.
    region: HashSet<Block<'m>>,
    /// The first block that all its paths reach, if there is one.
    join: Option<Block<'m>>,
}

pub struct Repeatable<'m> {
    live: HashSet<Block<'m>>,
    forks: Vec<Fork<'m>>,
    varying_values: HashSet<Value<'m>>,
    varying_blocks: HashSet<Block<'m>>,
}

impl<'m> Repeatable<'m> {
    /// `indices` names the intrinsics that give the indices of a thread and the size of the grid.
    pub fn new(kernel: Function<'m>, indices: &[&str]) -> Self {
        let (live, forks) = control_flow(kernel);
        let mut all = Self { live, forks, varying_values: HashSet::new(), varying_blocks: HashSet::new() };
        let mut pending =
            Vec::from_iter(kernel.instructions().into_iter().filter(|&each| reads_data(each, indices)));
        while let Some(varying) = pending.pop() {
            if is_given(varying) || !all.varying_values.insert(*varying) {
                continue;
            }
            pending.extend(varying.users().into_iter().filter_map(Value::as_instruction));
            let fork = all.forks.iter().find(|fork| fork.block.terminator() == varying);
            if let Some(Fork { region, join, .. }) = fork {
                let new = region.iter().filter(|&&block| all.varying_blocks.insert(block));
                pending.extend(new.flat_map(|block| block.instructions()));
                pending.extend(
                    join.iter()
                        .flat_map(|join| join.instructions())
                        .filter(|each| each.opcode() == Opcode::Phi),
                );
            }
        }
        all
    }

    pub fn is_doomed(&self, block: Block<'m>) -> bool {
        !self.live.contains(&block)
    }

    pub fn has_block(&self, block: Block<'m>) -> bool {
        !self.is_doomed(block) && !self.varying_blocks.contains(&block)
    }

    pub fn has_value(&self, value: Value<'m>) -> bool {
        !self.varying_values.contains(&value)
    }

    /// The fields of the parameters that decide these repeatable values, and the runs of these repeatable blocks.
    pub fn inputs(&self, mut values: Vec<Value<'m>>, mut blocks: Vec<Block<'m>>) -> BTreeSet<Field> {
        let (mut fields, mut seen, mut seen_blocks) = (BTreeSet::new(), HashSet::new(), HashSet::new());
        loop {
            let forks: Vec<_> = if let Some(block) = blocks.pop() {
                let is_new = seen_blocks.insert(block);
                self.forks.iter().filter(|fork| is_new && fork.region.contains(&block)).collect()
            } else if let Some(value) = values.pop() {
                let Some(each) = value.as_instruction().filter(|&each| !is_given(each) && seen.insert(value))
                else {
                    continue;
                };
                fields.extend(parameters::field(each, Field::PROOF));
                // The contents of a table do not depend on its address.
                values.extend(each.operands().skip(usize::from(each.calls(marker::TABLE))));
                let is_phi = each.opcode() == Opcode::Phi;
                blocks.extend(is_phi.then(|| each.block()));
                self.forks.iter().filter(|fork| is_phi && fork.join == Some(each.block())).collect()
            } else {
                return fields;
            };
            values.extend(forks.iter().map(|fork| fork.block.terminator().operand(0)));
            blocks.extend(forks.iter().map(|fork| fork.block));
        }
    }
}

/// Returns the blocks that are not doomed, and the forks among them.
fn control_flow<'m>(kernel: Function<'m>) -> (HashSet<Block<'m>>, Vec<Fork<'m>>) {
    let blocks = kernel.blocks();
    let (numbers, exit): (HashMap<_, _>, _) = (blocks.iter().copied().zip(0..).collect(), blocks.len());
    let mut backwards = DiGraphMap::<usize, ()>::new();
    backwards.add_node(exit);
    for (number, block) in blocks.iter().enumerate() {
        let returns = (block.terminator().opcode() == Opcode::Return).then_some(exit);
        for next in block.successors().iter().map(|next| numbers[next]).chain(returns) {
            backwards.add_edge(next, number, ());
        }
    }
    let live: HashSet<_> = Dfs::new(&backwards, exit)
        .iter(&backwards)
        .filter_map(|number| blocks.get(number).copied())
        .collect();
    let post_dominators = dominators::simple_fast(&backwards, exit);
    let ways = |block: Block<'m>| HashSet::<_>::from_iter(block.successors()).intersection(&live).count();
    let forks = blocks.iter().filter(|&&block| ways(block) > 1).map(|&block| {
        let join = post_dominators
            .immediate_dominator(numbers[&block])
            .and_then(|number| blocks.get(number).copied());
        let is_open = |next| live.contains(&next) && Some(next) != join;
        Fork {
            block,
            region: block.successors().into_iter().flat_map(|next| next.reach(is_open)).collect(),
            join,
        }
    });
    let forks = forks.collect();
    (live, forks)
}

/// Whether this is a marker that is repeatable whatever its argument. No launch that matters is skipped, and each has a
/// block for every index in any order.
fn is_given(instruction: Instruction<'_>) -> bool {
    instruction
        .called_function()
        .is_some_and(|callee| [marker::SKIPS, marker::ANY_BLOCK].contains(&callee.name().as_str()))
}

/// Whether a pointer is the start of a table.
fn starts_table(pointer: Value<'_>) -> bool {
    let call = pointer.as_instruction().filter(|&each| each.calls(marker::READ_ONLY));
    call.and_then(|call| call.operand(0).as_instruction()).is_some_and(|inner| inner.calls(marker::TABLE))
}

/// Whether a load is of an entry of a table. The data behind a table are reached through an entry.
fn reads_table<'m>(load: Instruction<'m>) -> bool {
    let [table] = sources(load.operand(0))[..] else { return false };
    let is_entry =
        |each: Instruction<'m>| each.opcode() == Opcode::Load && sources(each.operand(0)).contains(&table);
    starts_table(table)
        && load.is_plain_access()
        && load.ty().element().0.integer_bits().is_some()
        && !inputs(load.operand(0)).into_iter().any(is_entry)
}

/// Whether an instruction may have another result in another launch, even if its operands are repeatable.
fn reads_data(instruction: Instruction<'_>, indices: &[&str]) -> bool {
    let is_call_of = |each: Instruction<'_>, test: &dyn Fn(&str) -> bool| {
        each.called_function().is_some_and(|callee| test(&callee.name()))
    };
    let is_view = |name: &str| [marker::GLOBAL, marker::READ_ONLY].contains(&name);
    // The addresses of variables differ between the two copies of a kernel. Those of views are parameters.
    let shows_address = |operand: Value<'_>| {
        let is_passed = |source: &Value<'_>| {
            source.as_instruction().is_some_and(|each| {
                is_call_of(each, &is_view) && !starts_table(*each) || each.opcode() == Opcode::Load
            })
        };
        if operand.ty().is_pointer() {
            !sources(operand).iter().all(is_passed)
        } else {
            !globals(operand).is_empty()
        }
    };
    let is_table = |source: &Value<'_>| {
        let [global] = globals(*source)[..] else { return false };
        let contents =
            global.as_variable().filter(|table| table.is_constant()).and_then(|table| table.initial_value());
        contents.is_some_and(|contents| globals(contents).is_empty())
    };
    let takes_integers = |name: &str| {
        let family = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next());
        family.is_some_and(|family| INTEGER_INTRINSICS.contains(&family)) || indices.contains(&name)
    };
    let first_parameters = &instruction.function().parameters()[..2];
    match instruction.opcode() {
        _ if instruction.operands().any(|operand| first_parameters.contains(&operand)) => true,
        Opcode::Load if parameters::field(instruction, Field::PROOF).is_some() => false,
        Opcode::Load if reads_table(instruction) => false,
        Opcode::Call if instruction.calls(marker::TABLE) || starts_table(*instruction) => false,
        Opcode::Load => {
            let is_integer = instruction.ty().integer_bits().is_some();
            !(is_integer
                && instruction.is_plain_access()
                && sources(instruction.operand(0)).iter().all(is_table))
        }
        Opcode::Call if is_call_of(instruction, &is_view) => shows_address(instruction.operand(0)),
        Opcode::Call => {
            !is_call_of(instruction, &takes_integers)
                || instruction.arguments().into_iter().any(shows_address)
        }
        Opcode::Alloca | Opcode::Update | Opcode::Exchange => true,
        // A kernel that gets a new time step in each launch keeps its proofs, since no float is among their inputs.
        Opcode::Fusable | Opcode::SignedToFloat | Opcode::UnsignedToFloat | Opcode::FloatRemainder => true,
        // The bits of a NaN also depend on whether the GPU or a compiler has computed it.
        _ if instruction.ty().float_bits().is_some() => true,
        // These only pass an address on.
        Opcode::Offset | Opcode::Phi | Opcode::Select if instruction.ty().is_pointer() => {
            instruction.operands().filter(|each| !each.ty().is_pointer()).any(shows_address)
        }
        _ => instruction.operands().any(shows_address),
    }
}

/// The globals whose addresses a constant has in it.
fn globals(value: Value<'_>) -> Vec<Global<'_>> {
    let mut found = Vec::new();
    value.collect_globals(&mut found);
    found
}
