//! Compiles the module of one kernel for each architecture of the build.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context as _, Result};

use crate::analysis::provenance;
use crate::cache::Cache;
use crate::interface::settings::Settings;
use crate::interface::{Code, Facts, Job, PassContext, Target, Violation};
use crate::ir::lines;
use crate::ir::symbols::{self, marker};
use crate::llvm::{Context, Module};
use crate::pipeline::{EARLY_PASSES, FAST_COPY_PASSES, LATE_PASSES, Runner};
use crate::targets;

/// What the files of the fast copies have in their names.
pub const FAST_SUFFIXES: [&str; 2] = ["fast", "fast-256"];

pub enum Outcome {
    /// The code for each architecture, except those that an earlier one's code serves.
    Compiled(Vec<Code>),
    Refused(Vec<Violation>),
}

/// The options of a [`PassContext`] that differ between the attempts at one kernel.
#[derive(Clone, Copy)]
struct Attempt {
    tracks_lines: bool,
    formats_arguments: bool,
    loops: bool,
    has_lone_teams: bool,
}

pub struct Compiler<'a> {
    program: &'a str,
    settings: &'a Settings,
    cache: &'a Cache,
    targets: Vec<&'static dyn Target>,
    /// The bitcode of each vendor's maths library.
    maths: BTreeMap<&'a str, Vec<Vec<u8>>>,
    line_tables: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(
        program: &'a str,
        settings: &'a Settings,
        cache: &'a Cache,
        line_tables: bool,
    ) -> Result<Self> {
        let targets = settings.architectures.iter().map(|name| targets::find(name)).collect::<Result<_>>()?;
        let mut maths = BTreeMap::new();
        for (vendor, files) in &settings.maths {
            let read =
                files.iter().map(|(path, _)| fs::read(path).with_context(|| format!("cannot read {path:?}")));
            maths.insert(vendor.as_str(), read.collect::<Result<_>>()?);
        }
        Ok(Self { program, settings, cache, targets, maths, line_tables })
    }

    /// Whether every target has its vendor's maths library.
    pub fn has_vendor_maths(&self) -> bool {
        self.maths.values().all(|files| !files.is_empty())
    }

    pub fn compile(&self, job: Job<'_>) -> Result<Outcome> {
        let mut all = Vec::new();
        for targets in targets::by_vendor(&self.targets) {
            let identity = targets[0].cache_identity(job);
            let key = self.cache.key(job.kernel, &[targets[0].vendor().as_bytes(), &identity, job.bitcode]);
            all.extend(match self.cache.get(key) {
                Some(codes) => codes,
                None => match self.compile_for_vendor(job, targets)? {
                    Outcome::Compiled(codes) => self.cache.put(key, &codes).map(|()| codes)?,
                    refused => return Ok(refused),
                },
            });
        }
        Ok(Outcome::Compiled(all))
    }

    fn compile_for_vendor(&self, job: Job<'_>, targets: &[&'static dyn Target]) -> Result<Outcome> {
        let tracks_lines = self.line_tables && targets[0].has_line_tables();
        let mut all = Vec::new();
        for variant in targets.chunk_by(|a, b| a.variant() == b.variant()) {
            let first =
                Attempt { tracks_lines, formats_arguments: true, loops: false, has_lone_teams: false };
            match self.attempt(job, variant, first)? {
                Outcome::Compiled(codes) => all.extend(codes),
                // Tracking lines slows the optimiser, so only a kernel that is refused is compiled again for its
                // message.
                refused if !tracks_lines => {
                    let again = self.attempt(
                        job,
                        variant,
                        Attempt { tracks_lines: true, formats_arguments: false, ..first },
                    )?;
                    return Ok(if matches!(again, Outcome::Refused(_)) { again } else { refused });
                }
                refused => return Ok(refused),
            }
            if variant[0].serves_later_architectures(job)? {
                break;
            }
        }
        Ok(Outcome::Compiled(all))
    }

    /// Runs the shared passes once, and then each target's own.
    fn attempt(&self, job: Job<'_>, targets: &[&'static dyn Target], attempt: Attempt) -> Result<Outcome> {
        let llvm = Context::new();
        let mut context = self.context(
            job,
            targets[0],
            attempt,
            Facts { loops: attempt.loops, has_lone_teams: attempt.has_lone_teams, ..Facts::default() },
        )?;
        let mut module = targets[0].read(&llvm, &context.machine, job)?;
        let mut runner = Runner::new(&self.settings.disabled_passes);
        self.emit_ir(&mut runner, &mut module, &context, "")?;
        runner.run(EARLY_PASSES, &mut module, &mut context)?;
        let has_fast_copy = job.kernel.tuning.has_fast_copy != 0 && targets[0].intrinsics().is_some()
            // Only a kernel that exits after an earlier fault can rely on an earlier launch.
            && !symbols::calls(&module, marker::SKIPS).is_empty();
        let fast = has_fast_copy.then(|| (module.duplicate(), runner.clone(), context.facts.clone()));
        runner.run(LATE_PASSES, &mut module, &mut context)?;
        if !context.violations.is_empty() {
            // The unsupported operation may only be needed to format a panic's arguments, so try again without those.
            return match context.facts.has_messages && attempt.formats_arguments {
                true => self.attempt(job, targets, Attempt { formats_arguments: false, ..attempt }),
                false => Ok(Outcome::Refused(context.violations)),
            };
        }

        let may_tell_threads_apart = context.facts.has_teams && !targets[0].has_one_stack_address();
        if may_tell_threads_apart && !attempt.has_lone_teams && provenance::shows_addresses(&module) {
            return self.attempt(job, targets, Attempt { has_lone_teams: true, ..attempt });
        }

        let mut copies = Vec::new();
        if let Some((mut module, runner, facts)) = fast {
            // A team has a block size of its launch's choice, which is mostly the default.
            let count = if job.kernel.tuning.block == 0 { 2 } else { 1 };
            for (suffix, has_default_block) in FAST_SUFFIXES.into_iter().zip([false, true]).take(count) {
                let (mut module, mut runner, suffix) =
                    (module.duplicate(), runner.clone(), format!(".{suffix}"));
                let facts = Facts { is_fast_copy: true, has_default_block, ..facts.clone() };
                let mut context = self.context(job, targets[0], attempt, facts)?;
                self.emit_ir(&mut runner, &mut module, &context, &suffix)?;
                runner.run(FAST_COPY_PASSES, &mut module, &mut context)?;
                runner.run(LATE_PASSES, &mut module, &mut context)?;
                if !context.violations.is_empty() {
                    break;
                }
                copies.push((module, runner, context, suffix));
            }
        }
        let loops = context.facts.loops || copies.iter().any(|(_, _, copy, _)| copy.facts.loops);
        if loops && context.facts.is_unrolled {
            return self.attempt(job, targets, Attempt { loops, ..attempt });
        }

        let mut codes = self.generate(module, &runner, &context, targets, attempt, "")?;
        // A kernel that may recurse needs a stack of a size that the runtime sets for its first copy.
        if codes.iter().all(|code| code.stack_bytes == 0) {
            for (module, runner, context, suffix) in copies {
                for (code, copy) in
                    codes.iter_mut().zip(self.generate(module, &runner, &context, targets, attempt, &suffix)?)
                {
                    code.is_long |= copy.is_long;
                    code.fast.push(copy);
                }
            }
        }
        Ok(Outcome::Compiled(codes))
    }

    /// Runs each target's own passes on a module that the shared ones have left, and generates its code.
    fn generate(
        &self,
        mut module: Module<'_>,
        runner: &Runner<'_>,
        shared: &PassContext<'_>,
        targets: &[&'static dyn Target],
        attempt: Attempt,
        suffix: &str,
    ) -> Result<Vec<Code>> {
        let mut modules: Vec<_> = targets[1..].iter().map(|_| module.duplicate()).collect();
        modules.push(module);
        let mut codes = Vec::new();
        for (&target, mut module) in targets.iter().zip(modules) {
            let (mut runner, mut context) =
                (runner.clone(), self.context(shared.job, target, attempt, shared.facts.clone())?);
            if !codes.is_empty() {
                self.emit_ir(&mut runner, &mut module, &context, suffix)?;
            }
            runner.run(target.passes(), &mut module, &mut context)?;
            let lines = if attempt.tracks_lines { lines::flatten(&module) } else { Vec::new() };
            module.verify()?;
            let (bytes, stack_bytes) = target.emit(module, &context)?;
            let Facts { is_long, busy_threads, may_diverge, fields, .. } = context.facts;
            let (architecture, fields) = (target.name(), bytemuck::cast_slice(&fields).to_vec());
            codes.push(Code {
                architecture,
                bytes,
                lines,
                stack_bytes,
                is_long,
                busy_threads,
                // Code for lone teams no longer shows what could tell their threads apart.
                is_uniform: !may_diverge && !attempt.has_lone_teams,
                fields,
                fast: Vec::new(),
            });
        }
        Ok(codes)
    }

    fn context<'c>(
        &'c self,
        job: Job<'c>,
        target: &'static dyn Target,
        attempt: Attempt,
        facts: Facts,
    ) -> Result<PassContext<'c>> {
        Ok(PassContext {
            target,
            machine: target.machine()?,
            job,
            maths: &self.maths[target.vendor()],
            recursion_bytes: self.settings.recursion_bytes,
            tracks_lines: attempt.tracks_lines,
            formats_arguments: attempt.formats_arguments,
            facts,
            violations: Vec::new(),
        })
    }

    fn emit_ir(
        &self,
        runner: &mut Runner<'_>,
        module: &mut Module<'_>,
        context: &PassContext<'_>,
        suffix: &str,
    ) -> Result<()> {
        let Some(root) = &self.settings.emit_ir else { return Ok(()) };
        runner.emit_ir(
            root.join(self.program).join(format!("{}.{}{suffix}", context.job.symbol, context.target.name())),
            module,
        )
    }
}
