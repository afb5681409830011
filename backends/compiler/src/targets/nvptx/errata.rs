//! Workarounds for valid PTX that ptxas, in CUDA 13.0 and its driver, turns into wrong or wasteful code.

use std::fmt::Write;

/// Rewrites 16-bit negations and subtractions as 32-bit ones with an explicit truncation. ptxas negates in 32 bits and
/// does not wrap the result, so `-i16::MIN` compares as 32768. It treats a subtraction from zero the same way.
pub fn widen_negations(assembly: &str) -> String {
    let mut text = String::with_capacity(assembly.len());
    for line in assembly.lines() {
        let words: Vec<_> = line.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty()).collect();
        let (result, steps) = match words[..] {
            [name @ ("neg.s16" | "abs.s16"), result, a] => {
                (result, format!("cvt.s32.s16 a, {a}; {}.s32 a, a;", &name[..3]))
            }
            ["sub.s16", result, a, b] => {
                (result, format!("cvt.s32.s16 a, {a}; cvt.s32.s16 b, {b}; sub.s32 a, a, b;"))
            }
            _ => {
                _ = writeln!(text, "{line}");
                continue;
            }
        };
        _ = writeln!(text, "\t{{ .reg .b32 a, b; {steps} cvt.u16.u32 {result}, a; }}");
    }
    text
}

/// Forbids ptxas to unroll loops. It turns an exit on `==` into one on a signed `>`, which is wrong if the counter
/// crosses the sign bit. LLVM has already unrolled where that pays.
pub fn forbid_unrolling(assembly: &str) -> String {
    let header = "\n.address_size 64\n";
    assembly.replacen(header, &format!("{header}.pragma \"nounroll\";\n"), 1)
}

/// Removes `.noreturn`. ptxas drops the `exit` after a call of such a function, and then assumes that the call falls
/// through to the next block. The values that a failed check would report then occupy registers throughout earlier
/// loops.
pub fn keep_exits(assembly: &str) -> String {
    assembly.replace("\n.noreturn\n", "\n").replace("\n.noreturn;\n", ";\n")
}
