//! Answers whether a kernel is small. Only a small one gains from several iterations in a lane, and a large one is spared
//! the copies of its body.

use super::checks::failing_blocks;
use super::faults;
use super::markers;
use crate::llvm::{Function, Module};

/// Takes the most instructions that count as small.
const IS_SMALL: &str = "einkorn.marker.is_small";

/// The instructions of a function, without those that only lead to a fault.
pub fn of(function: Function<'_>) -> usize {
    let failing = failing_blocks(function);
    function
        .blocks()
        .iter()
        .filter(|block| !failing.contains(block))
        .map(|block| block.instructions().len())
        .sum()
}

/// Gives each question its answer, and returns whether all were yes.
pub fn answer(module: &Module<'_>) -> bool {
    let size: usize =
        module.definitions().into_iter().filter(|each| !faults::is_reporting(*each)).map(of).sum();
    markers::calls(module, IS_SMALL).into_iter().fold(true, |all, call| {
        let is_small = call.operand(0).as_integer().is_some_and(|most| size as i64 <= most);
        call.replace(call.ty().constant(is_small.into()));
        all & is_small
    })
}
