//! Random kernels over views of small arrays, whose fields a CPU loads and stores in groups.

use crate::expression::is_float;

/// A test of a kernel that updates its elements `own` and `other`. The field `k` is known only at run time.
pub fn kernel(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let ty = ["f64", "f32", "u8", "u16", "u32", "u64"][seed as usize % 6];
    let len = [2, 3, 3, 4, 4, 5, 6, 9, 16][random.usize(..9)];
    // Neither form is fused, so the copy for AVX-512 keeps its bits.
    let mix = if is_float(ty) { "a - b" } else { "a.wrapping_mul(3).wrapping_add(b)" };
    let mut body = format!("let mix = |a: {ty}, b: {ty}| {mix};\nlet next = x(i + 1);\n");
    for _ in 0..random.usize(2..10) {
        let mut field = |names: &[&str]| {
            let index = if random.u8(..8) == 0 { "k".to_owned() } else { random.usize(..len).to_string() };
            format!("{}[{index}]", names[random.usize(..names.len())])
        };
        let target = field(&["own", "own", "own", "other"]);
        let [a, b] = [(); 2].map(|()| field(&["own", "own", "other", "next", "x(i)"]));
        body += &match random.u8(..10) {
            0 => format!("if {a} < {b} {{ {target} = {a}; }}\n"),
            1 | 2 => format!("*own = std::array::from_fn(|c| mix(own[(c + 1) % {len}], {a}));\n"),
            3 => format!("for c in 1..{len} {{ own[c] = mix(own[c - 1], next[c]); }}\n"),
            _ => format!("{target} = mix({a}, {b});\n"),
        };
    }
    let options = if seed % 5 < 3 { "fused" } else { "" };
    format!("elements!(elements_{seed}, [{ty}; {len}], [{options}], |i, k, x, own, other| {{\n{body}}});\n")
}
