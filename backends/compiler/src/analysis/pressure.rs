//! Estimates the registers that a kernel cannot do without.

use std::collections::HashMap;

use super::provenance::users;
use crate::llvm::{Function, Opcode};

/// The most 32-bit registers that hold computed floats at one time. The code generator can load other values later, or compute them again.
pub fn float_registers(kernel: Function<'_>) -> usize {
    let all = kernel.instructions();
    let positions: HashMap<_, _> = all.iter().map(|each| **each).zip(0..).collect();
    let mut changes = vec![0; all.len()];
    for (born, each) in all
        .iter()
        .enumerate()
        .filter(|(_, each)| each.ty().float_bits().is_some() && each.opcode() != Opcode::Load)
    {
        let last = users(**each).filter_map(|user| positions.get(&*user).copied()).fold(born, usize::max);
        let words = each.ty().size().div_ceil(4) as isize;
        changes[born] += words;
        changes[last] -= words;
    }
    let add = |alive: &mut isize, change: isize| {
        *alive += change;
        Some(*alive as usize)
    };
    changes.into_iter().scan(0, add).max().unwrap_or(0)
}
