//! All that is particular to AMD's GPUs.
//!
//! The optimiser sees a kernel as a plain function on generic pointers, as for any target. Only then does it get the
//! [`entry`] that HIP launches, its address spaces, and what lanes in [`lockstep`] need.

mod atomic;
mod entry;
mod lockstep;
mod spaces;

use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context as _, Result, ensure};
use einkorn_primitives::instruction::feature;
use serde::{Deserialize, Serialize};

use super::code::Code;
use super::descriptor::Kernel;
use super::markers;
use super::target::{Architecture, Findings, Job, Target};
use crate::llvm::{Context, Instruction, Machine, Module};
use crate::settings::Settings;

/// LLVM's name for the code generator.
pub const BACKEND: &str = "AMDGPU";

pub const OPTIONS: &[&str] = &[
    // ROCm 6.0 loads no later one.
    "-amdhsa-code-object-version=5",
    // It would describe what each function needs before the markers are lowered.
    "-amdgpu-attributor-enable=false",
    // Shared memory is the launch's to size.
    "-disable-promote-alloca-to-lds",
];

/// Gives each access its address space, and then finds which registers and hidden arguments each function needs.
const FINISH: &str = "function(infer-address-spaces,early-cse,dce),globaldce,amdgpu-attributor<closed-world>";

/// Such as `gfx90a`, whose digits are this number in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Processor(u32);

impl Processor {
    pub fn all() -> impl Iterator<Item = Self> {
        [0x908, 0x90a, 0x942, 0x950, 0x1030, 0x1100, 0x1101, 0x1102, 0x1151, 0x1200, 0x1201]
            .into_iter()
            .map(Self)
    }

    /// The lanes of a wave.
    pub fn wave(self) -> u32 {
        if self.0 < 0x1000 { 64 } else { 32 }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gfx{:x}", self.0)
    }
}

impl Target for Processor {
    fn machine(&self) -> Result<Machine> {
        Machine::new("amdgcn-amd-amdhsa", &self.to_string(), &format!("+wavefrontsize{}", self.wave()))
    }

    fn read<'c>(&self, context: &'c Context, machine: &Machine, job: Job<'_>) -> Result<Module<'c>> {
        let mut module = machine.adopt(context, job.bitcode)?;
        module.link(context.parse(&(entry::kernel(job.kernel) + &spaces::places(job.places)))?)?;
        spaces::settle(&mut module);
        Ok(module)
    }

    fn primitives(&self, _: &Kernel) -> String {
        let wave = self.wave();
        include_str!("primitives.ll")
            .replace("{WAVE}", &wave.to_string())
            .replace("{FEATURES}", &feature::COARSE_FLOAT_ADD.to_string())
            .replace("{EVERYONE}", &(u64::MAX >> (64 - wave)).cast_signed().to_string())
            .replace("{WIDEN}", if wave == 64 { "bitcast" } else { "zext" })
    }

    fn maths_name(&self, name: &str) -> String {
        match name.strip_suffix('f').filter(|_| name != "erf") {
            Some(name) => format!("__ocml_{name}_f32"),
            None => format!("__ocml_{name}_f64"),
        }
    }

    /// As hipcc does by default: subnormals, infinities and NaNs are kept, and square roots are correctly rounded.
    fn configure_maths(&self, module: &mut Module<'_>) -> Result<()> {
        let generation = (self.0 >> 12) * 10 + (self.0 >> 8 & 15);
        let answers = [
            ("finite_only_opt", "i8", 0),
            ("unsafe_math_opt", "i8", 0),
            ("daz_opt", "i8", 0),
            ("correctly_rounded_sqrt32", "i8", 1),
            ("wavefrontsize64", "i8", u32::from(self.wave() == 64)),
            ("ISA_version", "i32", generation * 1000 + (self.0 >> 4 & 15) * 100 + (self.0 & 15)),
            ("ABI_version", "i32", 500),
        ];
        let text =
            answers.map(|(name, ty, value)| format!("@__oclc_{name} = addrspace(4) constant {ty} {value}\n"));
        module.link_needed(module.context().parse(&text.concat())?)
    }

    fn local_test(&self) -> &'static str {
        "llvm.amdgcn.is.private"
    }

    /// The limit of 128 KiB on the ninth generation, less room for spilled registers.
    fn max_local_bytes(&self) -> u64 {
        120 << 10
    }

    /// No assembler comes after LLVM.
    fn pin(&self, _: Instruction<'_>) {}

    fn generate(&self, mut module: Module<'_>, job: Job<'_>, findings: &Findings) -> Result<Code> {
        let (machine, stack) = (self.machine()?, &findings.stack);
        let lockstep = lockstep::lower(&mut module, &machine, self.wave())?;
        stack.guard(&mut module, &machine)?;
        markers::pass_parameters(&module);
        let supplied = entry::frame(job, stack, self.wave()) + &lockstep + &atomic::define(&module);
        module.link(module.context().parse(&supplied)?)?;
        module
            .definitions()
            .iter()
            .filter(|each| each.name() != job.symbol)
            .for_each(|each| each.internalise());
        markers::kernel(&module).add_attribute("alwaysinline");
        module.run_passes("globaldce,always-inline", &machine)?;

        if stack.limit().is_none() {
            // Otherwise the runtime would be asked for a dynamic stack.
            module.definitions().iter().for_each(|each| each.add_attribute("norecurse"));
        }
        markers::cast_to_global(&mut module);
        module.run_passes(FINISH, &machine)?;
        atomic::keep_float_sums_apart(&module);
        module.verify()?;
        Ok(Code {
            architecture: Architecture::Amd(*self),
            bytes: machine.object(module)?,
            lines: Vec::new(),
            stack_bytes: entry::stack_bytes(stack),
            is_long: findings.is_long,
            is_uniform: findings.is_uniform,
        })
    }
}

/// Links the objects of a program's kernels into one code object. ROCm joins the lists of kernels in their notes.
pub fn link<'o>(objects: impl Iterator<Item = &'o [u8]>, settings: &Settings) -> Result<Vec<u8>> {
    let (folder, mut names) = (tempfile::tempdir_in(&settings.cache)?, String::new());
    for (number, object) in objects.enumerate() {
        fs::write(folder.path().join(format!("{number}.o")), object)?;
        names += &format!("{number}.o\n");
    }
    fs::write(folder.path().join("objects"), names)?;
    let mut lld = Command::new(&settings.toolchain.lld);
    lld.args(["-flavor", "gnu", "-shared", "--no-undefined", "@objects", "-o", "linked"]);
    let output = lld.current_dir(folder.path()).output().context("cannot run rust-lld")?;
    ensure!(output.status.success(), "cannot link AMD's code: {}", String::from_utf8_lossy(&output.stderr));
    Ok(fs::read(folder.path().join("linked"))?)
}
