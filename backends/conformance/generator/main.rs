//! Writes the seeded, random kernels of the conformance tests.

mod elements;
mod expression;
mod statement;

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use expression::{Scope, TYPES};

/// Few enough for every run of the tests. A check of the compiler on a GPU asks for 1000.
const DEFAULT_COUNT: u64 = 40;

/// A test runs this many, so that they share a space.
const BATCH: usize = 20;

fn main() {
    println!("cargo::rerun-if-changed=generator");
    println!("cargo::rerun-if-env-changed=EINKORN_GENERATED");
    let count = env::var("EINKORN_GENERATED")
        .map_or(DEFAULT_COUNT, |count| count.parse().expect("EINKORN_GENERATED is a number of kernels"));

    let mut source: String = (0..count).map(kernel).collect();
    for seeds in (0..count).collect::<Vec<_>>().chunks(BATCH) {
        let check = |seed| format!("crate::compare::same_bits(space, \"seed_{seed}\", seed_{seed})?;\n");
        _ = writeln!(
            source,
            "on_every_space!(fn seeds_from_{}(space: &einkorn::ExecutionSpace) -> einkorn::Result<()> {{\n{}Ok(()) }});",
            seeds[0],
            seeds.iter().map(check).collect::<String>()
        );
    }
    let write = |name, text| fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join(name), text).unwrap();
    write("kernels.rs", source);
    write("grids.rs", (0..count).map(grid_kernel).chain((0..count / 2).map(elements::kernel)).collect());
}

/// A test of a kernel on a grid. It has branches and loops on which neighbouring iterations agree, and others on which they
/// do not.
fn grid_kernel(seed: u64) -> String {
    let random = fastrand::Rng::with_seed(!seed);
    let mut scope = Scope { element: "", len: 3, random, variables: Vec::new(), loops: 0, is_grid: true };
    let palette = [(); 3].map(|()| scope.ty());
    scope.element = palette[0];
    scope.variables.extend(["i", "j", "n"].map(|name| (name.to_owned(), "usize")));

    let (element, mut body) =
        (scope.element, format!("let mut local = [{} as {}; 5];\n", seed % 2, scope.element));
    body += "let mut other: [_; 5] = std::array::from_fn(|k| a(k % 3, j + k / 3));\n";
    for k in 0..6 {
        let (name, ty) = (format!("v{k}"), palette[k % 3]);
        let start = if scope.random.u8(..3) == 0 {
            format!("{} as {ty}", scope.pick(&["i", "j", "n"]))
        } else {
            scope.neighbour(ty)
        };
        _ = writeln!(body, "let mut {name} = {start};");
        scope.variables.insert(k, (name, ty));
    }
    body += &scope.block(5, 2);
    for k in 0..6 {
        _ = writeln!(body, "list[{}] = v{k} as {element};", 3 + k);
    }
    // Only a fused kernel has a copy for AVX-512, and only one without floats then keeps its bits.
    let options = if body.contains("f32") || body.contains("f64") { "" } else { "fused" };
    format!("grid!(grid_{seed}, {element}, [{options}], |i, j, n, a, list| {{\n{body}}});\n")
}

/// A function that neither panics nor depends on what Rust leaves unspecified, and returns all its state.
fn kernel(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    // Few types, so that most variables meet without a cast.
    let palette = [(); 3].map(|()| TYPES[random.usize(..TYPES.len())]);
    let variables = (0..6).map(|k| (format!("v{k}"), palette[k % 3])).collect();
    let mut scope =
        Scope { element: palette[0], len: random.usize(3..7), random, variables, loops: 0, is_grid: false };

    let mut text = format!("fn seed_{seed}(input: Input) -> impl crate::words::Words {{\n");
    for (name, ty) in scope.variables.clone() {
        _ = writeln!(text, "let mut {name} = {};", scope.input(ty));
    }
    let elements: Vec<_> = (0..scope.len).map(|_| scope.input(scope.element)).collect();
    _ = writeln!(text, "let mut list = [{}];", elements.join(", "));
    text + &scope.block(7, 2) + "(v0, v1, v2, v3, v4, v5, list)\n}\n"
}
