//! Takes the bitcode among a linker's inputs to the code of each kernel, or to error messages.
//!
//! It [extracts](crate::extract) a module for each kernel that the cache lacks, and [compiles](kernel) those in
//! parallel.

mod explain;
mod images;
mod kernel;

use std::path::Path;

use anyhow::{Context as _, Result};
use einkorn_primitives::kernel::KernelId;
use einkorn_primitives::tuning::gpu;
use images::Image;
pub use images::Images;
use kernel::{Compiler, Outcome};
use serde::{Deserialize, Serialize};

use crate::cache::{ByInputs, Cache};
use crate::extract::split::{self, Extract};
use crate::extract::{descriptor, reachable};
use crate::interface::report::Diagnostic;
use crate::interface::settings::Settings;
use crate::interface::{Code, Job, Kernel};
use crate::ir::inputs::CodegenUnit;
use crate::ir::source_map::SourceMap;
use crate::ir::symbols::identifier;
use crate::{llvm, targets};

/// LLVM's options, which hold for the whole process.
const OPTIONS: [&str; 6] = [
    // In LLVM 22 this pass takes `sext(!c)` for a constant distance from `sext(c)`, which breaks sorting.
    "-opt-disable=slsr",
    llvm::NO_ALIAS_SCOPES,
    llvm::NO_INJECTED_CONDITIONS,
    // Every bounds check is an exit of its loop, and would otherwise keep the loop from being unrolled.
    "-unroll-runtime-multi-exit",
    // A longer fill or copy of a known size becomes a loop over bytes.
    "-mem-intrinsic-expand-size=127",
    // Upgrading debug information would verify each module that is read, which doubles the time to read it.
    "-disable-auto-upgrade-debug-info",
];

/// Loads the LLVM at `path`, once in a process.
pub fn start_llvm(path: &Path) -> Result<()> {
    let mut backends: Vec<_> = targets::all().map(|target| target.backend()).collect();
    backends.dedup();
    // To write a unit of the host, LLVM parses what `global_asm!` has put into it.
    backends.extend(["X86", "AArch64"].map(|name| llvm::Backend { name, has_parser: true, options: &[] }));
    let unrolling = format!("-unroll-partial-threshold={}", gpu::UNROLLED_LOOP_INSTRUCTIONS);
    llvm::initialise(path, &backends, &[&OPTIONS[..], &[&unrolling]].concat())
}

/// Compiles every kernel in the `units` of `program`. LLVM has been [started](start_llvm).
///
/// Returns the code, and an error for each unsupported operation. If there is any error, there is no code.
pub fn compile(
    program: &str,
    units: &[CodegenUnit<'_>],
    settings: &Settings,
    line_tables: bool,
) -> Result<(Images, Vec<Diagnostic>)> {
    if !units.iter().any(descriptor::may_hold_kernels) {
        return Ok(Default::default());
    }
    let cache = Cache::open(settings, line_tables)?;
    let compiler = Compiler::new(program, settings, &cache, line_tables)?;
    let by_inputs = ByInputs::new(&cache, units);
    let mut results: Vec<Finished> = Vec::new();
    let mut is_new = |kernel: &Kernel| by_inputs.get(kernel).map(|known| results.push(known)).is_none();
    let machine = targets::extraction_machine;
    if let Some(gathered) = reachable::gather(units, machine, compiler.has_vendor_maths(), &mut is_new)? {
        results.extend(split::each_kernel(&gathered, machine, &|kernel, extract| {
            let finished = finish(kernel, &extract, &gathered.sources, &compiler)?;
            // Errors are not cached, since adding a unit to the program could fix them.
            if finished.errors.is_empty() {
                by_inputs.put(kernel, &gathered.origins[&kernel.id], &finished)?;
            }
            Ok(finished)
        })?);
    }

    results.sort_by(|a, b| a.order.cmp(&b.order));
    let (mut images, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        images.extend(result.images);
        // All instances of a generic kernel give the same errors.
        for error in result.errors {
            if !errors.contains(&error) {
                errors.push(error);
            }
        }
    }
    Ok((if errors.is_empty() { Images::link(images, settings)? } else { Images::default() }, errors))
}

#[derive(Serialize, Deserialize)]
struct Finished {
    /// The kernel's file, line and id.
    order: (String, u32, KernelId),
    images: Vec<Image>,
    #[serde(skip)]
    errors: Vec<Diagnostic>,
}

/// Compiles one kernel for all architectures.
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
    let mut finished = Finished { order: (file, line, kernel.id), images: Vec::new(), errors: Vec::new() };

    let name = format!("{}_L{line}", identifier(&kernel.name.replace("::{{closure}}", "")));
    let symbol = format!("{name}_{:016x}", u128::from_le_bytes(kernel.id) as u64);
    let job = Job {
        kernel,
        bitcode: &extract.bitcode,
        name: &name,
        symbol: &symbol,
        locations: &extract.locations,
    };
    match compiler.compile(job).with_context(|| format!("while {task}"))? {
        Outcome::Refused(violations) => finished.errors = explain::explain(kernel, &violations, &sources),
        Outcome::Compiled(codes) => {
            for mut code in codes {
                let target = targets::find(&code.architecture)?;
                let finalize = |code: &mut Code| {
                    let (symbol, bytes) = target.finalize(code, job, &sources);
                    (code.bytes, code.lines) = (bytes, Vec::new());
                    symbol
                };
                code.fast.iter_mut().for_each(|copy| _ = finalize(copy));
                let symbol = finalize(&mut code);
                finished.images.push(Image { kernel: kernel.id, symbol, code });
            }
        }
    }
    Ok(finished)
}
