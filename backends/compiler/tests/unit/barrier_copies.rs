//! Which calls of a barrier count as copies that rustc has made.

use crate::extract::barrier_copies::mark;
use crate::ir::symbols::calls;
use crate::ir::symbols::marker::BARRIER_COPY;

/// How many of the calls of `@barrier` in `body` are marked. All have the same source location.
fn marked(body: &str) -> usize {
    let context = super::context();
    let text = format!(
        "declare i32 @barrier(i32) convergent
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
    mark(calls(&module, "barrier").into_iter());
    calls(&module, BARRIER_COPY).len()
}

#[test]
fn copies_on_the_sides_of_a_branch_are_marked() {
    let body = "br i1 %c, label %a, label %b
        a: %x = call i32 @barrier(i32 1), !dbg !4
           ret i32 %x
        b: %y = call i32 @barrier(i32 2), !dbg !4
           %z = add i32 %y, 1
           ret i32 %z";
    assert_eq!(marked(body), 2);
}

#[test]
fn copies_that_follow_each_other_are_not() {
    let body = "%x = call i32 @barrier(i32 1), !dbg !4
           br label %b
        b: %y = call i32 @barrier(i32 1), !dbg !4
           ret i32 %y";
    assert_eq!(marked(body), 0);
}
