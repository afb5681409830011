//! Calls of `memcpy` and `memset`, which rustc makes wherever an array or a struct is passed by value.

use super::provenance::{derived_from, is_variable, sources, users};
use crate::llvm::Instruction;

/// The number of pointers that a `memcpy` or a `memset` takes, and 0 for anything else or a volatile one.
pub fn pointers(call: Instruction<'_>) -> usize {
    let name = call.called_function().map(|callee| callee.name()).unwrap_or_default();
    let count = ["llvm.memset.p", "llvm.memcpy.p"].iter().position(|start| name.starts_with(start));
    count.filter(|_| call.operand(3).as_integer() == Some(0)).map_or(0, |count| count + 1)
}

/// The size of the elements in which the function otherwise accesses the call's arrays. Returns `None` if it has no array.
pub fn element_bytes(call: Instruction<'_>) -> Option<u64> {
    let sides = 0..pointers(call);
    let arrays =
        Vec::from_iter(sides.clone().flat_map(|side| sources(call.operand(side))).filter(is_variable));
    let len = call.operand(2).as_integer().filter(|&len| len > 0 && !arrays.is_empty())? as u64;
    let accesses = derived_from(arrays).into_iter().flat_map(users).filter(|user| user.is_plain_access());
    let sizes = accesses.map(|each| each.accessed_type().size());
    // Each of these is a multiple of the result, which is a power of two.
    let multiples = sizes.chain(sides.map(|side| call.argument_alignment(side))).chain([len, 8]);
    Some(1 << multiples.map(u64::trailing_zeros).min()?)
}
