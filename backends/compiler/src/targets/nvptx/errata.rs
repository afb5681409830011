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

/// Truncates each register that is wider than the store of it. PTX says that the store drops the upper bits. If a float
/// instruction wrote the register, ptxas instead converts the float to an integer, and stores 100 for `100.0`.
pub fn truncate_before_stores(assembly: &str) -> String {
    let mut text = String::with_capacity(assembly.len());
    for line in assembly.lines() {
        _ = writeln!(text, "{}", truncated_store(line).as_deref().unwrap_or(line));
    }
    text
}

/// The replacement of a line that is such a store.
fn truncated_store(line: &str) -> Option<String> {
    let (head, values) = line.trim().strip_suffix(';')?.split_once("],")?;
    let name = head.split_whitespace().next().filter(|name| name.starts_with("st."))?;
    let stored: u32 = name.rsplit('.').next()?.get(1..)?.parse().ok()?;
    let (mut steps, mut operands) = (String::new(), Vec::new());
    for (k, value) in values.split([' ', '{', '}', ',']).filter(|value| !value.is_empty()).enumerate() {
        let held = match value.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "%rs" => 16,
            "%r" => 32,
            "%rd" => 64,
            _ => stored,
        };
        if held > stored {
            // A register has at least 16 bits, and ptxas needs no mask for a conversion to its full width.
            let (room, kept) = (stored.max(16), if held == 16 { stored } else { stored.max(16) });
            _ = write!(steps, ".reg .b{room} t{k}; cvt.u{kept}.u{held} t{k}, {value}; ");
            operands.push(format!("t{k}"));
        } else {
            operands.push(value.to_owned());
        }
    }
    let values =
        if let [only] = &operands[..] { only.clone() } else { format!("{{{}}}", operands.join(", ")) };
    (!steps.is_empty()).then(|| format!("\t{{ {steps}{head}], {values}; }}"))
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
