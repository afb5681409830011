//! Compiles the module of one kernel.

use anyhow::Result;
use einkorn_primitives::kernel::{MAX_BLOCK, MAX_PARAMETER_BYTES};
use einkorn_primitives::simt::SHARED_ALIGN;
use xxhash_rust::xxh3::Xxh3;

use super::cache::Cache;
use super::code::{Cause, Code, Outcome, Violation};
use super::descriptor::Kernel;
use super::maths::Libraries;
use super::split::{HOOKS, OVERFLOW_HOOK};
use super::target::{Findings, Job, KERNEL, Target};
use super::{
    Architecture, atomics, barriers, captures, checks, faults, host_intrinsics, indirect, instructions,
    lines, loops, markers, messages, neighbours, nvptx, refusals, size, skipping, stack, streams,
    team_variables,
};
use crate::llvm::{Context, Function, Machine, Module, Opcode};
use crate::settings::Settings;

/// Removes unwinding, and inlines and tidies until the arguments' pointers can be followed to their loads.
const SIMPLIFY: &str = "globaldce,function(lower-invoke,simplifycfg,sroa,early-cse),globaldce,ipsccp,\
    cgscc(devirt<4>(inline,function-attrs,function(sroa,early-cse<memssa>,simplifycfg,\
    instcombine<no-verify-fixpoint>,simplifycfg,memcpyopt,dse,adce))),globaldce";

/// The ends of the names of functions that are always inlined. Those of `body` are given constants that remove their
/// loops, and pointers whose origin must stay in sight. The last finds that a panic has no plain message.
const INLINED: [&str; 5] = [
    "_einkorn_body_run",
    "_einkorn_body_emit",
    "_einkorn_body_on_gpu_threads",
    team_variables::NESTED,
    "_core_fmt_Arguments_as_str",
];

/// The attributes that tie a function to the host, or to the profile that the host's code is built with.
const HOST_ATTRIBUTES: [&str; 13] = [
    "target-cpu",
    "target-features",
    "tune-cpu",
    "probe-stack",
    "frame-pointer",
    "uwtable",
    "nonlazybind",
    "optnone",
    "noinline",
    "optsize",
    "minsize",
    "sspstrong",
    "ssp",
];

/// How a kernel is compiled.
#[derive(Clone, Copy)]
struct Attempt {
    /// Whether instructions know their [lines].
    is_tracked: bool,
    /// Whether the arguments of its panics' [messages] are formatted.
    formats_arguments: bool,
}

pub struct Compiler<'s> {
    settings: &'s Settings,
    libraries: Libraries,
    line_tables: bool,
    pub cache: Cache,
    /// Has hashed what is the same for every kernel.
    hasher: Xxh3,
}

impl<'s> Compiler<'s> {
    pub fn new(settings: &'s Settings, line_tables: bool) -> Result<Self> {
        let Settings { tool, toolchain, architectures, recursion_bytes, maths, .. } = settings;
        let mut hasher = Xxh3::new();
        hasher.update(&serde_json::to_vec(&(
            tool,
            toolchain,
            architectures,
            recursion_bytes,
            maths,
            line_tables,
        ))?);
        Ok(Self {
            settings,
            libraries: Libraries::read(settings)?,
            line_tables,
            cache: Cache::open(&settings.cache.join("kernels"))?,
            hasher,
        })
    }

    /// A key in the cache, from the settings, a kernel's parameters and `more`.
    pub fn key(&self, kernel: &Kernel, more: &[u8]) -> u128 {
        let Kernel { args, captures, tuning, .. } = kernel;
        let mut hasher = self.hasher.clone();
        hasher.update(format!("{args:?} {captures:?} {tuning:?}").as_bytes());
        hasher.update(more);
        hasher.digest128()
    }

    pub fn compile(&self, job: Job<'_>) -> Result<Outcome> {
        let mut all = Vec::new();
        for architectures in self.settings.architectures.chunk_by(|a, b| a.is_amd() == b.is_amd()) {
            // Only PTX gets its name and its places afterwards.
            let places = job.places.iter().flat_map(|place| [&place.file[..], &place.rest]);
            let identity =
                [job.symbol.as_bytes()].into_iter().chain(places).filter(|_| architectures[0].is_amd());
            let key = self.key(job.kernel, &identity.chain([job.bitcode]).collect::<Vec<_>>().concat());
            all.extend(match self.cache.get(key) {
                Some(codes) => codes,
                None => match self.for_vendor(job, architectures)? {
                    Outcome::Compiled(codes) => self.cache.put(key, &codes).map(|()| codes)?,
                    refused => return Ok(refused),
                },
            });
        }
        Ok(Outcome::Compiled(all))
    }

    fn for_vendor(&self, job: Job<'_>, architectures: &[Architecture]) -> Result<Outcome> {
        let (mut all, is_amd) = (Vec::new(), architectures[0].is_amd());
        let line_tables = self.line_tables && !is_amd;
        for alike in architectures.chunk_by(Architecture::resembles) {
            // Tracking lines slows the optimiser, so only a refusal or a line table pays for it.
            let attempt = match self.attempt(
                job,
                alike,
                Attempt { is_tracked: line_tables, formats_arguments: true },
            )? {
                Err(violations) if !line_tables => Err(self
                    .attempt(job, alike, Attempt { is_tracked: true, formats_arguments: false })?
                    .err()
                    .unwrap_or(violations)),
                other => other,
            };
            match attempt {
                Ok(codes) => all.extend(codes),
                Err(violations) => return Ok(Outcome::Refused(violations)),
            }
            // The driver compiles PTX for the device that it has, so a second copy of the same gains nothing.
            if !is_amd && !nvptx::depends_on_architecture(&Context::new().open(job.bitcode)?) {
                break;
            }
        }
        Ok(Outcome::Compiled(all))
    }

    fn attempt(
        &self,
        job: Job<'_>,
        alike: &[Architecture],
        Attempt { is_tracked, formats_arguments }: Attempt,
    ) -> Result<Result<Vec<Code>, Vec<Violation>>> {
        let (kernel, (last, others)) = (job.kernel, alike.split_last().expect("there is an architecture"));
        let target = alike[0].target();
        let (context, machine) = (Context::new(), target.machine()?);
        let mut module = target.read(&context, &machine, job)?;
        if is_tracked {
            lines::number(&module);
        }
        barriers::merge_copies(&mut module)?;
        module.definitions().into_iter().for_each(|function| adapt(function, kernel.tuning.fused != 0));
        messages::protect(&module);
        team_variables::mark(&module);
        self.complete(&mut module, kernel, alike[0])?;
        module.run_passes(SIMPLIFY, &machine)?;
        module.definitions().into_iter().for_each(Function::drop_personality);
        let is_uniform = team_variables::decide(&module, target);
        let has_messages = messages::expand(&mut module, &machine, formats_arguments)?;
        let is_small = optimise(&mut module, &machine, target)?;

        let mut violations = refusals::find(&module, last.is_amd());
        violations.extend(captures::find(&module));
        let stack = stack::measure(&module, self.settings.recursion_bytes);
        violations.extend(stack.violation(target.max_local_bytes()));
        if kernel.args.size + kernel.captures.size > MAX_PARAMETER_BYTES {
            violations.push(Violation { cause: Cause::LargeCaptures, chain: Vec::new() });
        }
        if !violations.is_empty() {
            // What a GPU cannot do may be needed for a message alone, which is no reason to refuse the kernel.
            let without = || self.attempt(job, alike, Attempt { is_tracked, formats_arguments: false });
            return if has_messages && formats_arguments { without() } else { Ok(Err(violations)) };
        }

        let is_uniform = is_uniform && !team_variables::shows_addresses(&module);
        let stream = streams::find(&module);
        let is_long = !is_small || loops::is_looping(&module, stream);
        let findings = Findings { stack, stream, is_long, is_uniform, is_tracked };
        let mut copies: Vec<_> = others.iter().map(|_| module.duplicate()).collect();
        copies.push(module);
        let codes = alike.iter().zip(copies).map(|(each, copy)| each.target().generate(copy, job, &findings));
        codes.collect::<Result<_>>().map(Ok)
    }

    /// Defines what the target supplies, and hides all but the kernel and the hooks.
    fn complete<'c>(
        &'c self,
        module: &mut Module<'c>,
        kernel: &Kernel,
        architecture: Architecture,
    ) -> Result<()> {
        instructions::declare(module)?;
        let block = kernel.tuning.block;
        let primitives = (include_str!("primitives.ll").to_owned()
            + &architecture.target().primitives(kernel))
            .replace("{BLOCK}", &block.to_string())
            .replace("{MAX_THREADS}", &if block == 0 { MAX_BLOCK } else { block }.to_string())
            .replace("{SHARED_ALIGN}", &SHARED_ALIGN.to_string());
        let translations = host_intrinsics::translate(module);
        module.link_needed(module.context().parse(&(primitives + &translations))?)?;
        self.libraries.link(module, architecture)?;
        for global in module.globals().into_iter().filter(|global| global.is_defined()) {
            if global.name() != KERNEL && HOOKS.iter().all(|hook| hook.0 != global.name()) {
                global.internalise();
            }
        }
        Ok(())
    }
}

/// Makes a function of the host's into one of the device's.
fn adapt(function: Function<'_>, fused: bool) {
    let name = function.name();
    HOST_ATTRIBUTES.iter().for_each(|attribute| function.remove_attribute(attribute));
    // LLVM drops `convergent` again wherever no barrier or vote is reached.
    ["nounwind", "convergent"].iter().for_each(|attribute| function.add_attribute(attribute));
    if faults::is_reporting(function) {
        ["noinline", "optsize", "minsize"].iter().for_each(|attribute| function.add_attribute(attribute));
    } else if function.has_attribute("noreturn") || INLINED.iter().any(|end| name.ends_with(end)) {
        // The inliner shuns what does not return, but only inlining frees a panic of its formatting.
        function.add_attribute("alwaysinline");
    }
    if name != KERNEL {
        function.reset_convention();
    }
    // A maths library counts on each of its roundings.
    let fused = fused
        && !name.split_once('_').is_some_and(|(_, path)| {
            ["libm_", "einkorn_primitives_"].iter().any(|home| path.starts_with(home))
        });
    for instruction in function.instructions() {
        match instruction.opcode() {
            Opcode::Call => instruction.reset_call(&["noinline"]),
            Opcode::Fusable if fused => instruction.allow_fusion(),
            _ => {}
        }
    }
}

/// Returns whether the kernel may count on being [small](size).
fn optimise(module: &mut Module<'_>, machine: &Machine, target: &dyn Target) -> Result<bool> {
    let is_small = size::answer(module);
    markers::mark_read_only(module);
    atomics::lower(module, target)?;
    if !stack::is_unbounded(module) {
        module.global(OVERFLOW_HOOK).into_iter().for_each(|hook| hook.internalise());
    }
    module.run_passes("globaldce,default<O3>", machine)?;
    markers::mark_read_only(module);
    checks::gather(module);
    indirect::delay(module, target);
    // In an unrolled loop, some checks imply others.
    module.run_passes("function(constraint-elimination)", machine)?;
    if neighbours::share_addresses(module) {
        module.run_passes("function(early-cse,dce)", machine)?;
    }
    skipping::lower(module);
    Ok(is_small)
}
