//! Answers whether an iteration of a kernel has a loop of its own.

use std::collections::HashSet;

use super::checks::failing_blocks;
use super::markers;
use super::streams::{self, Stream};
use crate::llvm::{Block, Function, Module};

/// The lanes of a kernel with barriers take their iterations in a loop, so only one within that counts, or a call that may hide
/// one. In other kernels, only a loop over memory does.
pub fn is_looping(module: &Module<'_>) -> bool {
    let kernel = markers::kernel(module);
    let calls = |block: &Block<'_>, is_wanted: fn(Function<'_>) -> bool| {
        block.instructions().into_iter().any(|each| each.called_function().is_some_and(is_wanted))
    };
    let (meeting, rest): (Vec<_>, Vec<_>) = kernel
        .blocks()
        .into_iter()
        .partition(|block| calls(block, |callee| callee.name().contains("barrier")));
    if meeting.is_empty() {
        return streams::find(module) == Some(Stream::Loop);
    }
    let rest = &HashSet::from_iter(rest) - &failing_blocks(kernel);
    let headers: Vec<_> = headers(kernel).into_iter().map(|header| (header, reach(header, &rest))).collect();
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

/// The blocks that a lane can get to from `start` without leaving `within`.
fn reach<'m>(start: Block<'m>, within: &HashSet<Block<'m>>) -> HashSet<Block<'m>> {
    let (mut pending, mut seen) = (vec![start], HashSet::new());
    while let Some(block) = pending.pop() {
        if within.contains(&block) && seen.insert(block) {
            pending.extend(block.successors());
        }
    }
    seen
}
