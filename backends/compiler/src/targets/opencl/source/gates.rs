//! Finds the barrier at which a thread that faults joins the rest of its block.
//!
//! That is possible if only one barrier can be the next. It is then a *gate*: the thread sets a flag and jumps there, and all return behind
//! it. Where several can be the next, a barrier is added before the branch that chooses:
//!
//! ```text
//! if (fails) exit;                     if (fails) { has_left = 1; goto gate; }
//!                                      gate: barrier(); if (has_left) return;
//! if (more) { barrier(); A }           if (more) { barrier(); A }
//! ```
//!
//! The jump goes forwards and enters no loop. So the threads of a warp converge before the gate, and the loops stay as they were.

use std::collections::{HashMap, HashSet};

use crate::analysis::inputs;
use crate::ir::symbols::marker;
use crate::llvm::{Block, Opcode, Value};
use crate::targets::nvptx::INTRINSICS;

type Blocks<'m> = HashSet<Block<'m>>;

/// Where a thread can end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fault<'m> {
    /// In an instruction of this block.
    Within(Block<'m>),
    /// In the doomed blocks to which it branches.
    Behind(Block<'m>),
}

/// The blocks of a kernel that are not doomed.
pub struct Flow<'m> {
    /// Each precedes its successors, except along a loop's back edge.
    order: Vec<Block<'m>>,
    successors: HashMap<Block<'m>, Vec<Block<'m>>>,
    predecessors: HashMap<Block<'m>, Vec<Block<'m>>>,
    /// The header and the blocks of each loop.
    loops: Vec<(Block<'m>, Blocks<'m>)>,
    barriers: Blocks<'m>,
}

/// The blocks that are reached from `starts`, along the edges of those that are open.
fn closure<'m>(
    starts: &[Block<'m>],
    edges: &HashMap<Block<'m>, Vec<Block<'m>>>,
    is_open: impl Fn(Block<'m>) -> bool,
) -> Blocks<'m> {
    let (mut pending, mut seen) = (starts.to_vec(), Blocks::new());
    while let Some(block) = pending.pop() {
        if seen.insert(block) && is_open(block) {
            pending.extend(&edges[&block]);
        }
    }
    seen
}

impl<'m> Flow<'m> {
    /// The entry block is the first of `live`. A barrier ends each of `barriers`.
    pub fn new(live: &[Block<'m>], barriers: Blocks<'m>) -> Self {
        let mut predecessors = HashMap::<_, _>::from_iter(live.iter().map(|&block| (block, Vec::new())));
        let mut successors = HashMap::new();
        for &block in live {
            let mut next = block.successors();
            next.retain(|each| predecessors.get_mut(each).map(|all| all.push(block)).is_some());
            successors.insert(block, next);
        }
        let (mut order, mut path, mut seen) = (Vec::new(), vec![(live[0], 0)], Blocks::from([live[0]]));
        let mut loops = Vec::new();
        while let Some((block, done)) = path.pop() {
            let Some(&next) = successors[&block].get(done) else {
                order.push(block);
                continue;
            };
            path.push((block, done + 1));
            if seen.insert(next) {
                path.push((next, 0));
            } else if path.iter().any(|each| each.0 == next) {
                loops.push((next, closure(&[block, next], &predecessors, |each| each != next)));
            }
        }
        order.reverse();
        Self { order, successors, predecessors, loops, barriers }
    }

    /// Returns the gate of each fault from which a barrier can be reached, or `None` if one has no gate.
    pub fn gates(mut self, faults: &[Fault<'m>]) -> Option<HashMap<Fault<'m>, Block<'m>>> {
        loop {
            let (known, mut gates) = (self.barriers.len(), HashMap::new());
            // The barrier that is added for a later fault often serves the earlier ones.
            for &fault in faults.iter().rev() {
                let ahead = self.ahead(&self.starts(fault), None);
                if !ahead.is_disjoint(&self.barriers) {
                    let gate = self.gate(fault, &ahead)?;
                    self.barriers.insert(gate);
                    gates.insert(fault, gate);
                }
            }
            if self.barriers.len() == known {
                return Some(gates);
            }
        }
    }

    /// Where the thread would have gone on.
    fn starts(&self, fault: Fault<'m>) -> Vec<Block<'m>> {
        match fault {
            Fault::Within(block) => vec![block],
            Fault::Behind(block) => self.successors[&block].clone(),
        }
    }

    /// The blocks that a thread can run up to its next barrier, if `added` ends in one too.
    fn ahead(&self, starts: &[Block<'m>], added: Option<Block<'m>>) -> Blocks<'m> {
        closure(starts, &self.successors, |block| !self.barriers.contains(&block) && Some(block) != added)
    }

    /// The barriers that can be the next, with `None` for a return.
    fn ends(&self, starts: &[Block<'m>], added: Option<Block<'m>>) -> HashSet<Option<Block<'m>>> {
        let end = |block: Block<'m>| match self.barriers.contains(&block) || Some(block) == added {
            true => Some(Some(block)),
            false => (block.terminator().opcode() == Opcode::Return).then_some(None),
        };
        self.ahead(starts, added).into_iter().filter_map(end).collect()
    }

    /// The last block that will do. One that has a barrier already comes first.
    fn gate(&self, fault: Fault<'m>, ahead: &Blocks<'m>) -> Option<Block<'m>> {
        let (Fault::Within(source) | Fault::Behind(source)) = fault;
        let is_forwards = |gate| {
            let entered = self.ahead(&self.successors[&source], Some(gate));
            fault == Fault::Within(gate)
                || self
                    .loops
                    .iter()
                    .all(|(header, blocks)| !blocks.contains(&gate) || !entered.contains(header))
        };
        let is_next = |gate| self.ends(&self.starts(fault), Some(gate)) == HashSet::from([Some(gate)]);
        let (old, new): (Vec<_>, Vec<_>) = (self.order.iter().rev())
            .filter(|block| ahead.contains(block))
            .partition(|block| self.barriers.contains(block));
        old.into_iter().chain(new).find(|&gate| {
            is_next(gate)
                && is_forwards(gate)
                && self.is_next_for_all(source, gate)
                && (self.barriers.contains(&gate) || self.is_passed_by_all(gate))
        })
    }

    /// Whether the threads that do not pass `source` come to the gate too. The optimiser may have learnt from the check that fails where
    /// its threads go on, and have left the choice only to the others.
    fn is_next_for_all(&self, source: Block<'m>, gate: Block<'m>) -> bool {
        self.forks(source).into_iter().all(|(from, to)| {
            let ends = self.ends(&[to], Some(gate));
            match ends.contains(&Some(gate)) {
                true => ends.len() == 1,
                false => !depends_on_the_thread(from.terminator().operand(0)),
            }
        })
    }

    /// The blocks that lead to `block` from the barrier before it.
    fn before(&self, block: Block<'m>) -> Blocks<'m> {
        closure(&self.predecessors[&block], &self.predecessors, |each| !self.barriers.contains(&each))
    }

    /// The edges by which a thread that comes from there misses `block`.
    fn forks(&self, block: Block<'m>) -> Vec<(Block<'m>, Block<'m>)> {
        let before = self.before(block);
        let leads_there = |to: Block<'m>| to == block || before.contains(&to) && !self.barriers.contains(&to);
        let edges = before.iter().flat_map(|&from| self.successors[&from].iter().map(move |&to| (from, to)));
        edges.filter(|edge| !leads_there(edge.1)).collect()
    }

    /// Whether between two barriers, either each thread passes `block` once or none does. All come to the same end, so that holds if those
    /// that miss the block have other ends than those that pass it.
    fn is_passed_by_all(&self, block: Block<'m>) -> bool {
        // All threads of a launch that is skipped return from the entry block.
        let may_diverge =
            |from: Block<'m>| from != self.order[0] || !is_uniform(from.terminator().operand(0));
        let aside = Vec::from_iter(
            self.forks(block).into_iter().filter(|edge| may_diverge(edge.0)).map(|edge| edge.1),
        );
        !self.before(block).contains(&block)
            && self.ends(&aside, None).is_disjoint(&self.ends(&[block], None))
    }
}

fn depends_on_the_thread(value: Value<'_>) -> bool {
    inputs(value).into_iter().any(|each| each.calls(INTRINSICS.thread_index))
}

/// Whether a value of the entry block is computed from nothing but the parameters, and plain loads through them.
fn is_uniform(value: Value<'_>) -> bool {
    inputs(value).into_iter().all(|each| match each.opcode() {
        Opcode::Call => [marker::STATUS, marker::SEQUENCE, marker::GLOBAL, marker::READ_ONLY]
            .into_iter()
            .any(|name| each.calls(name)),
        Opcode::Alloca => false,
        _ => each.atomic().is_none(),
    })
}
