//! Lets a thread end while the rest of its block goes on to a barrier.
//!
//! In OpenCL, all threads of a block must come to the same barrier. Usually a thread that faults knows which, and jumps to that
//! [gate](super::gates). Otherwise all barriers of the kernel become one, the *meeting*. That is much slower, since every value that
//! lives across any barrier then lives throughout the kernel.
//!
//! ```text
//! if (fails) exit;                     if (fails) { has_left = 1; goto meeting; }
//! if (more) { barrier(); A }           next = more ? A : B;
//! else { barrier(); B }                meeting: barrier(); if (has_left) return; goto next;
//! ```
//!
//! A kernel starts at the meeting, which is therefore in one loop only. PoCL adds barriers to each loop that has one, and a thread
//! that ends would bypass those of an outer loop.

use std::collections::{HashMap, HashSet};

use super::Program;
use super::gates::{Fault, Flow};
use crate::ir::symbols;
use crate::llvm::{Block, Function, Opcode};
use crate::targets::nvptx::INTRINSICS;

#[derive(Default)]
pub struct Meeting<'m> {
    /// The blocks that end in a barrier.
    pub barriers: HashSet<Block<'m>>,
    /// The blocks from which a thread reaches neither a barrier nor a return.
    pub doomed: HashSet<Block<'m>>,
    /// Unless there is a meeting, the block at whose end a thread waits for the others after each fault.
    pub gates: HashMap<Fault<'m>, Block<'m>>,
    /// The edges that lead through the meeting: those behind a barrier, and those after which a thread returns without another.
    pub stops: Vec<(Block<'m>, Block<'m>)>,
    /// A thread goes to the meeting if it ends in one of these blocks, or in the doomed blocks behind them.
    pub before: HashSet<Block<'m>>,
}

/// What a thread does when it ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit<'m> {
    Return,
    Gate(Block<'m>),
    Meeting,
}

impl<'m> Meeting<'m> {
    pub fn exit(&self, fault: Fault<'m>) -> Exit<'m> {
        match fault {
            _ if let Some(&gate) = self.gates.get(&fault) => Exit::Gate(gate),
            Fault::Behind(block) if self.barriers.contains(&block) => Exit::Return,
            Fault::Within(block) | Fault::Behind(block) if self.before.contains(&block) => Exit::Meeting,
            _ => Exit::Return,
        }
    }

    pub fn is_gate(&self, block: Block<'m>) -> bool {
        self.gates.values().any(|&gate| gate == block)
    }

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
        let before = Vec::from_iter(blocks.iter().copied().filter(|block| waiting.contains(block)));
        let faults = Vec::from_iter(before.iter().flat_map(|&block| {
            let within = block.body().into_iter().any(|each| program.may_exit(each));
            let behind = block.successors().iter().any(|next| !live.contains(next));
            within.then_some(Fault::Within(block)).into_iter().chain(behind.then_some(Fault::Behind(block)))
        }));
        if faults.is_empty() {
            return Self { barriers, doomed, ..Self::default() };
        }
        let flow = Flow::new(
            &Vec::from_iter(blocks.into_iter().filter(|each| live.contains(each))),
            barriers.clone(),
        );
        if let Some(gates) = flow.gates(&faults) {
            return Self { barriers, doomed, gates, ..Self::default() };
        }
        let stops = (before.iter())
            .flat_map(|&from| from.successors().into_iter().map(move |to| (from, to)))
            .filter(|(from, to)| barriers.contains(from) || live.contains(to) && !waiting.contains(to))
            .collect();
        Self { barriers, doomed, gates: HashMap::new(), stops, before: waiting }
    }
}
