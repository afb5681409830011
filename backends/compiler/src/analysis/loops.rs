//! Finds loops that need not be in canonical form, and answers whether an iteration of a kernel has one of its own.

use std::collections::{HashMap, HashSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::failing::failing_blocks;
use super::load_bound::LoadBound;
use crate::llvm::{Block, Function, Instruction};

/// Whether an iteration is long because it loops. In a kernel with barriers, each thread already runs its iterations in
/// a loop, so only an inner loop counts, or a call that may hide one. In other kernels, only a load-bound loop counts.
///
/// In a fast copy, the loops of a constant length have been unrolled, so any inner loop counts that accesses memory.
pub fn is_looping(kernel: Function<'_>, load_bound: Option<LoadBound>, is_fast_copy: bool) -> bool {
    let calls = |block: &Block<'_>, is_wanted: fn(Function<'_>) -> bool| {
        block.instructions().into_iter().any(|each| each.called_function().is_some_and(is_wanted))
    };
    let (with_barriers, rest): (Vec<_>, Vec<_>) = kernel
        .blocks()
        .into_iter()
        .partition(|block| calls(block, |callee| callee.name().contains("barrier")));
    if with_barriers.is_empty() {
        return if is_fast_copy { has_inner_loop(kernel) } else { load_bound == Some(LoadBound::Loop) };
    }
    let rest = &HashSet::from_iter(rest) - &failing_blocks(kernel);
    let headers: Vec<_> = headers(kernel)
        .into_iter()
        .map(|header| (header, header.reach(|block| rest.contains(&block))))
        .collect();
    rest.iter().any(|block| calls(block, |callee| callee.is_defined()))
        || headers.iter().any(|(a, from_a)| {
            headers.iter().any(|(b, from_b)| a != b && from_a.contains(b) && from_b.contains(a))
        })
}

/// Whether a loop that loads or stores lies within another. In a small kernel, the outer one is the library's own, over the
/// iterations of a thread.
fn has_inner_loop(function: Function<'_>) -> bool {
    let inner = cycles(function).into_iter().filter(|each| each.is_inner);
    inner.flat_map(|each| each.blocks).flat_map(Block::instructions).any(Instruction::is_plain_access)
}

/// A loop in any form. It may have several entries.
pub struct Cycle<'m> {
    pub blocks: Vec<Block<'m>>,
    pub entries: Vec<Block<'m>>,
    is_inner: bool,
}

impl<'m> Cycle<'m> {
    /// Whether a round of this loop, or of one within it, can leave out a block.
    pub fn can_skip(&self, block: Block<'m>) -> bool {
        !outermost(&without(&self.blocks, &[block])).is_empty()
    }
}

/// All loops of a function.
pub fn cycles(function: Function<'_>) -> Vec<Cycle<'_>> {
    let (mut all, mut pending) = (Vec::new(), vec![(function.blocks(), false)]);
    while let Some((region, is_inner)) = pending.pop() {
        for blocks in outermost(&region) {
            let inside = HashSet::<_>::from_iter(blocks.iter().copied());
            let outside = function.blocks().into_iter().filter(|block| !inside.contains(block));
            let entries =
                Vec::from_iter(outside.flat_map(Block::successors).filter(|next| inside.contains(next)));
            if !entries.is_empty() {
                pending.push((without(&blocks, &entries), true));
                all.push(Cycle { blocks, entries, is_inner });
            }
        }
    }
    all
}

fn without<'m>(blocks: &[Block<'m>], removed: &[Block<'m>]) -> Vec<Block<'m>> {
    blocks.iter().copied().filter(|each| !removed.contains(each)).collect()
}

/// The blocks of each outermost loop among these.
fn outermost<'m>(blocks: &[Block<'m>]) -> Vec<Vec<Block<'m>>> {
    let numbers: &HashMap<_, _> = &blocks.iter().copied().zip(0_usize..).collect();
    let edges = blocks.iter().flat_map(|from| {
        from.successors().into_iter().filter_map(move |to| Some((numbers[from], *numbers.get(&to)?)))
    });
    let graph = DiGraphMap::<usize, ()>::from_edges(edges);
    let all = kosaraju_scc(&graph)
        .into_iter()
        .filter(|each| each.len() > 1 || graph.contains_edge(each[0], each[0]));
    all.map(|each| each.into_iter().map(|number| blocks[number]).collect()).collect()
}

/// The blocks at which loops start.
fn headers(function: Function<'_>) -> HashSet<Block<'_>> {
    let entry = function.blocks()[0];
    let (mut path, mut seen, mut found) = (vec![entry], HashSet::from([entry]), HashSet::new());
    while let Some(successors) = path.last().map(|block| block.successors()) {
        found.extend(successors.iter().filter(|next| path.contains(next)));
        match successors.into_iter().find(|&next| seen.insert(next)) {
            Some(next) => path.push(next),
            None => _ = path.pop(),
        }
    }
    found
}
