//! `restore-alignment` gives a load the alignment that a later access of the same address claims.
//!
//! ```text
//! s = load p, align 1; ...; store p, align 8      becomes      s = load p, align 8; ...; store p, align 8
//! ```
//!
//! When LLVM moves a load out of a loop with bounds checks, it forgets the alignment, and a GPU then loads byte by byte.
//! The pass is legal because every path from the load comes to that access, with no call or fault on the way.
//!
//! Requires: `llvm-O3` has run. It finds most in a fast copy, where the checks between the two accesses are gone.

use std::collections::HashSet;

use anyhow::Result;

use crate::interface::PassContext;
use crate::llvm::{Block, Instruction, Module, Opcode, Value};

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    for load in module.instructions() {
        if load.opcode() == Opcode::Load
            && load.is_plain_access()
            && load.alignment() < load.ty().size().min(8)
        {
            let after = load.block().instructions().into_iter().skip_while(|&each| each != load).skip(1);
            let search =
                &mut Search { pointer: load.operand(0), claimed: load.alignment(), seen: HashSet::new() };
            search.from(after.collect()).inspect(|&alignment| load.set_alignment(alignment));
        }
    }
    Ok(())
}

struct Search<'m> {
    pointer: Value<'m>,
    claimed: u64,
    seen: HashSet<Block<'m>>,
}

impl<'m> Search<'m> {
    /// The higher alignment that all paths through these instructions, which end a block, claim for the pointer.
    fn from(&mut self, instructions: Vec<Instruction<'m>>) -> Option<u64> {
        for each in &instructions {
            if each.is_plain_access()
                && each.pointer() == Some(self.pointer)
                && each.alignment() > self.claimed
            {
                return Some(each.alignment());
            }
            let returns = each.called_function().is_some_and(|callee| callee.has_attribute("willreturn"));
            if **each == self.pointer || each.opcode() == Opcode::Call && !returns {
                return None;
            }
        }
        // A block that is met again is on a path that has been searched, or on a loop that may never be left.
        let next = |block: Block<'m>| self.seen.insert(block).then(|| self.from(block.instructions()))?;
        instructions.last()?.block().successors().into_iter().map(next).min()?
    }
}
