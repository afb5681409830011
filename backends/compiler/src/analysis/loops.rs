//! Answers whether an iteration of a kernel has a loop of its own.

use std::collections::HashSet;

use super::failing::failing_blocks;
use super::load_bound::LoadBound;
use crate::llvm::{Block, Function};

/// Whether an iteration is long because it loops. In a kernel with barriers, each thread already runs its iterations in
/// a loop, so only an inner loop counts, or a call that may hide one. In other kernels, only a load-bound loop counts.
pub fn is_looping(kernel: Function<'_>, load_bound: Option<LoadBound>) -> bool {
    let calls = |block: &Block<'_>, is_wanted: fn(Function<'_>) -> bool| {
        block.instructions().into_iter().any(|each| each.called_function().is_some_and(is_wanted))
    };
    let (with_barriers, rest): (Vec<_>, Vec<_>) = kernel
        .blocks()
        .into_iter()
        .partition(|block| calls(block, |callee| callee.name().contains("barrier")));
    if with_barriers.is_empty() {
        return load_bound == Some(LoadBound::Loop);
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
