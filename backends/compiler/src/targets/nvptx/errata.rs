//! Valid PTX that NVIDIA's assembler, in CUDA 13.0 and its driver, turns into wrong or wasteful code.

use std::fmt::Write;

/// The assembler negates 16 bits in 32, and does not wrap the result: `-i16::MIN` then compares as 32768.
/// It also takes a difference from zero for a negation. Narrowing in so many words is safe.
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

/// The assembler unrolls a loop that ends on `==` into one that ends on a signed `>`, which runs on, or stops
/// early, if the counter passes the sign bit. LLVM has already unrolled where that pays.
pub fn forbid_unrolling(assembly: &str) -> String {
    let header = "\n.address_size 64\n";
    assembly.replacen(header, &format!("{header}.pragma \"nounroll\";\n"), 1)
}

/// The assembler drops the `exit` behind a call of a `.noreturn` function, and then takes the call to fall into the next
/// block. What one failed check would report then keeps its registers throughout the loops of the checks before it.
pub fn keep_exits(assembly: &str) -> String {
    assembly.replace("\n.noreturn\n", "\n").replace("\n.noreturn;\n", ";\n")
}
