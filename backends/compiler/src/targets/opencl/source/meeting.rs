//! Lets a thread end while the rest of its block goes on to a barrier.
//!
//! In OpenCL, all threads of a block must come to the same barrier. A thread that faults cannot know which one the others will reach,
//! so all barriers of the kernel become one, the *meeting*:
//!
//! ```text
//! if (fails) exit;                     if (fails) { has_left = 1; goto meeting; }
//! if (more) { barrier(); A }           next = more ? A : B;
//! else { barrier(); B }                meeting: barrier(); if (has_left) return; goto next;
//! ```
//!
//! A kernel starts at the meeting, which is therefore in one loop only. PoCL adds barriers to each loop that has one, and a thread
//! that ends would bypass those of an outer loop. If no thread can end before a barrier, the barriers stay as they are.

use std::collections::HashSet;

use super::Program;
use crate::ir::symbols;
use crate::llvm::{Block, Function, Opcode};
use crate::targets::nvptx::INTRINSICS;

#[derive(Default)]
pub struct Meeting<'m> {
    /// The blocks that end in a barrier.
    pub barriers: HashSet<Block<'m>>,
    /// The blocks from which a thread reaches neither a barrier nor a return.
    pub doomed: HashSet<Block<'m>>,
    /// The edges that lead through the meeting: those behind a barrier, and those after which a thread returns without another.
    pub stops: Vec<(Block<'m>, Block<'m>)>,
    /// A thread goes to the meeting if it ends in one of these blocks, or in the doomed blocks behind them.
    pub before: HashSet<Block<'m>>,
}

impl<'m> Meeting<'m> {
    pub(super) fn new(program: &Program<'m>, kernel: Function<'m>) -> Self {
        let barriers: HashSet<_> =
            symbols::calls(kernel.module(), INTRINSICS.barrier).iter().map(|call| call.block()).collect();
        let blocks = kernel.blocks();
        let leading_to = |is_goal: &dyn Fn(Block<'m>) -> bool| {
            let (mut found, mut grew) = (HashSet::new(), true);
            while std::mem::take(&mut grew) {
                for &block in blocks.iter().rev() {
                    grew |= (is_goal(block) || block.successors().iter().any(|next| found.contains(next)))
                        && found.insert(block);
                }
            }
            found
        };
        let waiting = leading_to(&|block| barriers.contains(&block));
        let live =
            leading_to(&|block| barriers.contains(&block) || block.terminator().opcode() == Opcode::Return);
        let doomed = blocks.iter().copied().filter(|block| !live.contains(block)).collect();
        let (stops, others): (Vec<_>, Vec<_>) = blocks
            .iter()
            .filter(|block| waiting.contains(block))
            .flat_map(|&from| from.successors().into_iter().map(move |to| (from, to)))
            .partition(|(from, to)| barriers.contains(from) || live.contains(to) && !waiting.contains(to));
        let may_exit = others.iter().any(|(_, to)| !live.contains(to))
            || waiting.iter().flat_map(|block| block.body()).any(|each| program.may_exit(each));
        if may_exit {
            Self { barriers, doomed, stops, before: waiting }
        } else {
            Self { barriers, doomed, ..Self::default() }
        }
    }
}
