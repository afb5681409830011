//! The calls by which a kernel gets to an instruction, for error messages.

use std::collections::{HashMap, VecDeque};

use crate::ir::{lines, symbols};
use crate::llvm::{Global, Instruction, Module};

/// For each global that the kernel reaches, the instruction ids of the calls on a shortest path to it.
pub struct CallChains<'m>(HashMap<Global<'m>, Vec<u32>>);

impl<'m> CallChains<'m> {
    pub fn new(module: &'m Module<'_>) -> Self {
        let kernel = *symbols::kernel(module);
        let (mut chains, mut pending) =
            (Self(HashMap::from([(kernel, Vec::new())])), VecDeque::from([kernel]));
        while let Some(global) = pending.pop_front() {
            for (user, other) in uses(global) {
                if !chains.0.contains_key(&other) {
                    chains.0.insert(other, chains.to_use(global, user));
                    pending.push_back(other);
                }
            }
        }
        chains
    }

    /// The calls from the kernel down to a global, if it gets there.
    pub fn to_global(&self, global: Global<'m>) -> Option<&Vec<u32>> {
        self.0.get(&global)
    }

    /// The calls down to one of the [`uses`] in a global that the kernel reaches.
    pub fn to_use(&self, global: Global<'m>, user: Option<Instruction<'m>>) -> Vec<u32> {
        user.map_or_else(|| self.0[&global].clone(), |user| self.to(user))
    }

    /// The calls from the kernel down to an instruction.
    pub fn to(&self, instruction: Instruction<'m>) -> Vec<u32> {
        let outer = self.0.get(&*instruction.function()).cloned().unwrap_or_default();
        [outer, lines::chain(instruction)].concat()
    }
}

/// The globals that `global` refers to. If it is a function, each comes with the instruction that refers to it.
pub fn uses(global: Global<'_>) -> Vec<(Option<Instruction<'_>>, Global<'_>)> {
    let Some(function) = global.as_function() else {
        return global.references().into_iter().map(|other| (None, other)).collect();
    };
    let mut found = Vec::new();
    for instruction in function.instructions() {
        let mut globals = Vec::new();
        instruction.operands().for_each(|operand| operand.collect_globals(&mut globals));
        found.extend(globals.into_iter().map(|other| (Some(instruction), other)));
    }
    found
}
