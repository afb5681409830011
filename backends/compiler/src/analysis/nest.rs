//! The loops of a function, and how they nest.

use std::collections::{HashMap, HashSet};

use einkorn_primitives::cpu_marker;
use petgraph::algo::dominators;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{DfsPostOrder, Walker};

use super::provenance::users;
use crate::ir::symbols::is_marker;
use crate::llvm::{Block, Function, Instruction, Operation, Value};

/// LLVM's passes that simplify a function, and leave its loops in canonical form: rotated, with one preheader and one latch,
/// with phis for the values that leave them, and without switches.
pub const CANONICAL: &str = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm),\
    instcombine<no-verify-fixpoint>,simplifycfg,lower-switch,loop-simplify,lcssa";

/// A loop in the form that LLVM's `loop-simplify` leaves.
pub struct Loop<'m> {
    /// The only block outside that leads to the header.
    pub preheader: Block<'m>,
    pub header: Block<'m>,
    /// The only block inside that leads to the header.
    pub latch: Block<'m>,
    pub blocks: HashSet<Block<'m>>,
}

pub struct Nest<'m> {
    /// Each loop precedes those within it.
    pub loops: Vec<Loop<'m>>,
    /// The reachable blocks. Each precedes its successors, except along a loop's back edge, and a loop's blocks are adjacent.
    pub order: Vec<Block<'m>>,
}

impl<'m> Nest<'m> {
    /// Returns `None` if some cycle is not such a loop.
    pub fn new(function: Function<'m>) -> Option<Self> {
        let blocks = function.blocks();
        let numbers: HashMap<_, _> = blocks.iter().copied().zip(0_usize..).collect();
        let edges = blocks
            .iter()
            .flat_map(|from| from.successors().into_iter().map(|to| (numbers[from], numbers[&to])));
        let mut graph = DiGraphMap::<usize, ()>::from_edges(edges);
        graph.add_node(0);
        let mut order = Vec::from_iter(DfsPostOrder::new(&graph, 0).iter(&graph));
        order.reverse();
        let (rank, tree): (HashMap<_, _>, _) =
            (order.iter().copied().zip(0_usize..).collect(), dominators::simple_fast(&graph, 0));
        let entries = |block| {
            graph.neighbors_directed(block, petgraph::Incoming).filter(|from| rank.contains_key(from))
        };

        let (mut loops, mut keys) = (Vec::new(), vec![Vec::new(); blocks.len()]);
        for &header in &order {
            keys[header].push(rank[&header]);
            let (back, forward): (Vec<_>, Vec<_>) =
                entries(header).partition(|from| rank[from] >= rank[&header]);
            if back.is_empty() {
                continue;
            }
            let (&[latch], &[preheader]) = (&back[..], &forward[..]) else { return None };
            tree.dominators(latch)?.find(|&each| each == header)?;
            let (mut inside, mut pending) = (HashSet::from([blocks[header]]), back);
            while let Some(block) = pending.pop() {
                if inside.insert(blocks[block]) {
                    keys[block].push(rank[&header]);
                    pending.extend(entries(block));
                }
            }
            loops.push(Loop {
                preheader: blocks[preheader],
                header: blocks[header],
                latch: blocks[latch],
                blocks: inside,
            });
        }
        order.sort_by_key(|&block| &keys[block]);
        Some(Self { loops, order: order.into_iter().map(|block| blocks[block]).collect() })
    }
}

impl<'m> Loop<'m> {
    pub fn defines(&self, value: Value<'m>) -> bool {
        value.as_instruction().is_some_and(|each| self.blocks.contains(&each.block()))
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'m>> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

    /// The constant that each iteration adds to a phi of the header. A pointer's is in bytes.
    pub fn step(&self, phi: Instruction<'m>) -> Option<i64> {
        let next =
            phi.incoming(self.latch).as_instruction().filter(|next| next.operands().next() == Some(*phi))?;
        match next.operation() {
            Some(Operation::Add) => next.operand(1).as_integer(),
            _ => next.constant_offset(),
        }
    }

    /// Whether the library has marked its iterations as independent.
    pub fn is_independent(&self) -> bool {
        self.header
            .phis()
            .into_iter()
            .flat_map(|phi| users(*phi))
            .any(|user| is_marker(user, cpu_marker!(independent)))
    }

    /// About how often it runs at most, if each round passes an exit that compares a counter with a constant.
    pub fn rounds(&self) -> Option<u64> {
        let at = |&exit: &Block<'m>| {
            exit.successors().iter().find(|next| !self.blocks.contains(next))?;
            let (_, counter, bound) = self.counter_at(exit)?;
            let distance = bound.as_integer()?.abs_diff(counter.incoming(self.preheader).as_integer()?);
            let around = self.header.reach(|each| each != exit && self.blocks.contains(&each));
            (!around.contains(&self.latch)).then_some((distance / self.step(counter)?.unsigned_abs()).max(1))
        };
        self.blocks.iter().filter_map(at).min()
    }

    /// If the latch compares a counter, returns the comparison, the counter's phi, and its bound.
    pub fn counter(&self) -> Option<(Instruction<'m>, Instruction<'m>, Value<'m>)> {
        self.counter_at(self.latch)
    }

    fn counter_at(&self, block: Block<'m>) -> Option<(Instruction<'m>, Instruction<'m>, Value<'m>)> {
        let test =
            block.terminator().operand(0).as_instruction().filter(|test| test.is_integer_comparison())?;
        let counts = |phi: &Instruction<'m>| {
            self.step(*phi).is_some_and(|step| step != 0)
                && [**phi, phi.incoming(self.latch)].contains(&test.operand(0))
        };
        let phi = self.header.phis().into_iter().find(counts)?;
        Some((test, phi, test.operand(1))).filter(|_| !self.defines(test.operand(1)))
    }
}
