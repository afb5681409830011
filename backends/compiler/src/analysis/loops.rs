//! Answers whether an iteration of a kernel has a loop of its own.

use std::collections::{HashMap, HashSet};

use petgraph::Direction::Incoming;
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
    let blocks = function.blocks();
    let numbers: HashMap<_, _> = blocks.iter().copied().zip(0_usize..).collect();
    let edges =
        blocks.iter().flat_map(|from| from.successors().into_iter().map(|to| (numbers[from], numbers[&to])));
    let mut graph = DiGraphMap::<usize, ()>::from_edges(edges);
    for outer in loops(&graph) {
        let is_entry =
            |&&block: &&usize| graph.neighbors_directed(block, Incoming).any(|from| !outer.contains(&from));
        let entries = Vec::from_iter(outer.iter().filter(is_entry));
        entries.into_iter().for_each(|&header| _ = graph.remove_node(header));
    }
    loops(&graph)
        .concat()
        .into_iter()
        .flat_map(|block| blocks[block].instructions())
        .any(Instruction::is_plain_access)
}

/// The blocks of each outermost loop.
fn loops(graph: &DiGraphMap<usize, ()>) -> Vec<Vec<usize>> {
    let mut all = kosaraju_scc(graph);
    all.retain(|each| each.len() > 1 || graph.contains_edge(each[0], each[0]));
    all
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
