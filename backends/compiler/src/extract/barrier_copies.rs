//! Marks the copies that rustc has made of a barrier, for [`merge_barriers`](crate::passes::legalize::merge_barriers).
//!
//! Copies of one call have the same place in the source. That is known only until the debug information is stripped.

use std::collections::HashMap;

use crate::ir::symbols::marker::BARRIER_COPY;
use crate::llvm::{Instruction, Type};

/// The primitives that are barriers.
pub const PRIMITIVES: [&str; 2] = ["einkorn.simt.barrier", "einkorn.simt.barrier_count"];

/// Marks the copies among `calls`, which are those in one function that may lead to a barrier.
pub fn mark<'m>(calls: impl Iterator<Item = Instruction<'m>>) {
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
                copy.call_before(BARRIER_COPY, Type::void(module), &[Type::word(module).constant(number)]);
            }
        }
    }
}

/// Whether a thread can get to `goal` without passing through the block of `obstacle`.
fn can_avoid(obstacle: Instruction<'_>, goal: Instruction<'_>) -> bool {
    goal.function().blocks()[0].reach(|block| block != obstacle.block()).contains(&goal.block())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::symbols::calls;

    /// How many of the calls of `@meet` in `body` are marked. They have one place in the source.
    fn marked(body: &str) -> usize {
        let context = crate::tests::context();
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
        let module = context.parse(&text).unwrap();
        mark(calls(&module, "meet").into_iter());
        calls(&module, BARRIER_COPY).len()
    }

    #[test]
    fn copies_on_the_sides_of_a_branch_are_marked() {
        let body = "br i1 %c, label %a, label %b
            a: %x = call i32 @meet(i32 1), !dbg !4
               ret i32 %x
            b: %y = call i32 @meet(i32 2), !dbg !4
               %z = add i32 %y, 1
               ret i32 %z";
        assert_eq!(marked(body), 2);
    }

    #[test]
    fn copies_that_follow_each_other_are_not() {
        let body = "%x = call i32 @meet(i32 1), !dbg !4
               br label %b
            b: %y = call i32 @meet(i32 1), !dbg !4
               ret i32 %y";
        assert_eq!(marked(body), 0);
    }
}
