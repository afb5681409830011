//! Workarounds for valid PTX that ptxas, in CUDA 13.0 and its driver, turns into wrong or wasteful code.

use std::fmt::Write;

/// Has some 16-bit results computed in 32 bits and then truncated. ptxas keeps a 16-bit value in a 32-bit register, and
/// after these instructions it wrongly assumes that the upper half extends the value:
///
/// - It negates in 32 bits and does not wrap the result, so `-i16::MIN` compares as 32768. It treats a subtraction from
///   zero the same way.
/// - It may move a narrowed float into the lower half of a register that holds something else, and then compare the whole
///   register.
pub fn widen_short_results(assembly: &str) -> String {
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
            [name, result, a] if narrows_a_float(name) => {
                // ptxas sees through a plain extension, but not through `prmt`.
                (
                    result,
                    format!(".reg .b16 h; {name} h, {a}; mov.b32 a, {{h, 0}}; prmt.b32 a, a, 0, 0x4410;"),
                )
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

/// Whether the instruction converts a float to 16 bits or fewer.
fn narrows_a_float(name: &str) -> bool {
    matches!(
        name.split('.').collect::<Vec<_>>()[..],
        ["cvt", .., "u8" | "s8" | "u16" | "s16" | "f16" | "bf16", "f32" | "f64"]
    )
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
