//! Undoes the copying of barriers.
//!
//! The lanes of a warp must all reach a barrier by the same instruction. rustc's optimisers do not know what a barrier is,
//! and may give each outcome of a branch its own copy of one that lies behind it. Copies still have the same place in the
//! source. They are marked while that is known, and merged before the kernel is optimised.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::markers;
use crate::llvm::{Function, Instruction, Module, Type, merge_calls};

/// The primitives at which a block's lanes meet.
pub const PRIMITIVES: [&str; 2] = ["einkorn.simt.barrier", "einkorn.simt.barrier_count"];

/// Stands before each copy of a call, with a number that those copies alone have in their function.
const COPY: &str = "einkorn.marker.copy";

/// Marks the copies among `calls`, which are those in one function that may lead to a barrier.
pub fn mark_copies<'m>(calls: impl Iterator<Item = Instruction<'m>>) {
    let (mut numbers, mut sets) = (HashMap::new(), Vec::new());
    for call in calls {
        let Some(location) = call.location() else { continue };
        let number = *numbers.entry((call.callee(), location.key())).or_insert(sets.len());
        sets.resize_with(numbers.len(), Vec::new);
        sets[number].push(call);
    }
    for (number, copies) in (0..).zip(sets) {
        // Those of an unrolled loop follow each other.
        let are_alternatives = |a, b| a != b && can_avoid(a, b) && can_avoid(b, a);
        if copies.iter().any(|&a| copies.iter().any(|&b| are_alternatives(a, b))) {
            for copy in copies {
                let module = copy.module();
                copy.call_before(COPY, Type::void(module), &[Type::word(module).constant(number)]);
            }
        }
    }
}

/// Whether a lane can get to `goal` without passing through the block of `obstacle`.
fn can_avoid(obstacle: Instruction<'_>, goal: Instruction<'_>) -> bool {
    goal.function().blocks()[0].reach(|block| block != obstacle.block()).contains(&goal.block())
}

/// Merges the copies that are marked. Every lane still does just what it did.
pub fn merge_copies(module: &mut Module<'_>) -> Result<()> {
    if module.function(COPY).is_none() {
        return Ok(());
    }
    module.run_passes("function(lower-invoke)", None)?;
    if !markers::calls(module, COPY).is_empty() {
        module.definitions().into_iter().for_each(merge_in);
    }
    module.run_passes("function(reg2mem,sroa)", None)
}

fn merge_in(function: Function<'_>) {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for pair in function.instructions().windows(2) {
        if pair[0].called_function().is_some_and(|callee| callee.name() == COPY) {
            sets.entry(pair[0].operand(0).as_integer()).or_default().push(pair[1]);
            pair[0].remove();
        }
    }
    sets.values().for_each(|copies| merge_calls(copies));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the calls of `@meet` in `body` are left, and the argument of one if it is a constant. They have one place in the source.
    fn merged(body: &str) -> (usize, Option<i64>) {
        let context = crate::llvm::test_context();
        let text = format!(
            "declare i32 @meet(i32) convergent
            define i32 @f(i1 %c) !dbg !3 {{ {body} }}
            !llvm.module.flags = !{{!0}}
            !llvm.dbg.cu = !{{!1}}
            !0 = !{{i32 2, !\"Debug Info Version\", i32 3}}
            !1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2)
            !2 = !DIFile(filename: \"f.rs\", directory: \"\")
            !3 = distinct !DISubprogram(name: \"f\", unit: !1, spFlags: DISPFlagDefinition)
            !4 = !DILocation(line: 1, scope: !3)"
        );
        let mut module = context.parse(&text).unwrap();
        mark_copies(markers::calls(&module, "meet").into_iter());
        merge_copies(&mut module).unwrap();
        module.verify().unwrap();
        let calls = markers::calls(&module, "meet");
        (calls.len(), calls[0].operand(0).as_integer())
    }

    #[test]
    fn copies_on_the_sides_of_a_branch_become_one_call_with_either_argument() {
        let body = "br i1 %c, label %a, label %b
            a: %x = call i32 @meet(i32 1), !dbg !4
               ret i32 %x
            b: %y = call i32 @meet(i32 2), !dbg !4
               %z = add i32 %y, 1
               ret i32 %z";
        assert_eq!(merged(body), (1, None));
    }

    #[test]
    fn copies_that_follow_each_other_stay() {
        let body = "%x = call i32 @meet(i32 1), !dbg !4
               br label %b
            b: %y = call i32 @meet(i32 1), !dbg !4
               ret i32 %y";
        assert_eq!(merged(body), (2, Some(1)));
    }
}
