//! From the bitcode among a linker's inputs to the code of each kernel.
//!
//! [`gather`] finds the kernels and pulls what they reach into one module, which [`split`] cuts into one
//! for each kernel. Each of those is [compiled](compile) on its own, in parallel and through a [`cache`].

mod amdgcn;
mod atomics;
mod barriers;
mod cache;
mod captures;
mod checks;
mod code;
mod compile;
mod descriptor;
mod explain;
mod faults;
mod gather;
mod host_intrinsics;
mod images;
mod indirect;
mod instructions;
mod lines;
mod loops;
mod markers;
mod maths;
mod memo;
mod messages;
mod neighbours;
mod nvptx;
mod program;
mod refusals;
mod rewrite;
mod size;
mod skipping;
mod source_map;
mod split;
mod stack;
mod streams;
mod substitutes;
mod target;
mod team_variables;

use anyhow::{Context as _, Result, ensure};
use einkorn_primitives::kernel::KernelId;
use serde::{Deserialize, Serialize};

use crate::inputs::Unit;
use crate::llvm;
use crate::report::Diagnostic;
use crate::settings::Settings;
use code::{Code, Outcome};
use compile::Compiler;
use descriptor::Kernel;
use images::Image;
pub use images::Images;
use memo::Memo;
pub use nvptx::OLDEST as OLDEST_CAPABILITY;
use source_map::SourceMap;
use split::Extract;
pub use target::Architecture;
use target::Job;

/// LLVM's options, which hold for the whole process.
const OPTIONS: [&str; 7] = [
    // In LLVM 22 this pass takes `sext(!c)` for a constant distance from `sext(c)`, which breaks sorting.
    "-opt-disable=slsr",
    llvm::NO_ALIAS_SCOPES,
    llvm::NO_INJECTED_CONDITIONS,
    // Every bounds check is an exit of its loop, and would otherwise keep the loop from being unrolled.
    "-unroll-runtime-multi-exit",
    // Enough for eight rounds of a dot product.
    "-unroll-partial-threshold=128",
    // A longer fill or copy of a known size becomes a loop over bytes.
    "-mem-intrinsic-expand-size=127",
    // The upgrade verifies each module that is read, which doubles the time.
    "-disable-auto-upgrade-debug-info",
];

/// Loads LLVM, once in a process.
pub fn start_llvm(settings: &Settings) -> Result<()> {
    let backends = [nvptx::BACKEND, amdgcn::BACKEND];
    llvm::initialise(&settings.toolchain.llvm, &backends, &[&OPTIONS, amdgcn::OPTIONS].concat())
}

/// Compiles every kernel in `units`, or says why each that cannot run on a GPU cannot. LLVM has been [started](start_llvm).
pub fn compile(
    units: &[Unit<'_>],
    settings: &Settings,
    line_tables: bool,
) -> Result<Result<Images, Vec<Diagnostic>>> {
    if !units.iter().any(descriptor::may_hold_kernels) {
        return Ok(Ok(Images::default()));
    }
    let compiler = Compiler::new(settings, line_tables)?;
    let (memo, mut results) = (Memo::new(&compiler, units), Vec::new());
    let mut is_new = |kernel: &Kernel| memo.recall(kernel).map(|known| results.push(known)).is_none();
    if let Some(gathered) = gather::gather(units, settings, &mut is_new)? {
        results.extend(split::each_kernel(&gathered, &|kernel, extract| {
            let finished = finish(kernel, &extract, &gathered.sources, &compiler)?;
            memo.keep(kernel, &gathered.origins[&kernel.id], &finished)?;
            Ok(finished)
        })?);
    }

    results.sort_by(|a, b| a.order.cmp(&b.order));
    let (mut images, mut refusals) = (Vec::new(), Vec::new());
    for result in results {
        images.extend(result.images);
        // Each instance of a generic kernel has the same faults.
        for refusal in result.refusals {
            if !refusals.contains(&refusal) {
                refusals.push(refusal);
            }
        }
    }
    Ok(if refusals.is_empty() { Ok(Images::link(images, settings)?) } else { Err(refusals) })
}

#[derive(Serialize, Deserialize)]
struct Finished {
    /// The kernel's file, line and id.
    order: (String, u32, KernelId),
    images: Vec<Image>,
    #[serde(skip)]
    refusals: Vec<Diagnostic>,
}

fn finish(
    kernel: &Kernel,
    extract: &Extract,
    sources: &SourceMap,
    compiler: &Compiler<'_>,
) -> Result<Finished> {
    let sources = sources.of_kernel(&extract.bodies);
    let closure = sources.closure(&kernel.name);
    let (file, line) =
        closure.map_or_else(Default::default, |closure| (closure.file.name.clone(), closure.line));
    let task = format!("compiling the kernel `{}` at {file}:{line}", kernel.name);
    llvm::describe_task(task.clone());
    let mut finished = Finished { order: (file, line, kernel.id), images: Vec::new(), refusals: Vec::new() };

    let name = format!("{}_L{line}", identifier(&kernel.name.replace("::{{closure}}", "")));
    // AMD's kernels share one code object, so each instance of a generic one needs a symbol of its own.
    let symbol = format!("{name}_{:016x}", u128::from_le_bytes(kernel.id) as u64);
    let job = Job { kernel, bitcode: &extract.bitcode, symbol: &symbol, places: &extract.places };
    match compiler.compile(job).with_context(|| format!("while {task}"))? {
        Outcome::Refused(violations) => finished.refusals = explain::explain(kernel, &violations, &sources),
        Outcome::Compiled(codes) => finished.images.extend(codes.into_iter().map(|code| {
            let Code { architecture, stack_bytes, is_long, is_uniform, .. } = code;
            let (symbol, code) = match architecture {
                Architecture::Nvidia(_) => {
                    (name.clone(), nvptx::complete(&code, &name, &extract.places, &sources).into_bytes())
                }
                Architecture::Amd(_) => (symbol.clone(), code.bytes),
            };
            Image { kernel: kernel.id, architecture, symbol, code, stack_bytes, is_long, is_uniform }
        })),
    }
    ensure!(!finished.images.is_empty() || !finished.refusals.is_empty(), "no code came of {task}");
    Ok(finished)
}

/// A Rust path as a name that any assembler takes.
fn identifier(path: &str) -> String {
    let words = path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("_");
    name.truncate(100);
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("k{name}") }
}
