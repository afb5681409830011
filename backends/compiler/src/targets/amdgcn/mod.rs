//! All that is particular to AMD's GPUs. Each kernel becomes an object file, and those of a program are linked into
//! one.
//!
//! The shared passes see a kernel as a plain function on generic pointers. Only afterwards does it get the [`entry`]
//! that HIP launches, its address spaces, and what threads in [`lockstep`] need.

mod atomic;
mod entry;
mod infer_address_spaces;
mod link_entry;
mod lockstep;
mod spaces;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use einkorn_primitives::instruction::feature;

use super::maths::Search;
use crate::interface::settings::Settings;
use crate::interface::{Backend, Job, Pass, PassContext, Target};
use crate::llvm::{Context, Machine, Module};
use crate::passes::legalize::{cast_to_global, guard_stack, pass_parameters};

/// A processor such as `gfx90a`, whose digits are this number in hexadecimal.
pub struct Processor(u32);

pub const ALL: [Processor; 11] = {
    use Processor as P;
    [
        P(0x908),
        P(0x90a),
        P(0x942),
        P(0x950),
        P(0x1030),
        P(0x1100),
        P(0x1101),
        P(0x1102),
        P(0x1151),
        P(0x1200),
        P(0x1201),
    ]
};

const PASSES: &[Pass] = &[
    Pass::required("lockstep", lockstep::run),
    Pass::required("guard-stack", guard_stack::run),
    Pass::required("pass-parameters", pass_parameters::run),
    Pass::required("link-entry", link_entry::run),
    Pass::required("cast-to-global", cast_to_global::run),
    Pass::required("infer-address-spaces", infer_address_spaces::run),
];

const OPTIONS: &[&str] = &[
    // ROCm 6.0 loads no later version.
    "-amdhsa-code-object-version=5",
    // The attributor would run too early, before the markers are lowered. `infer-address-spaces` runs it.
    "-amdgpu-attributor-enable=false",
    // The launch sets the size of shared memory, so LLVM must not put locals there.
    "-disable-promote-alloca-to-lds",
];

const OCML: Search = Search {
    variable: "EINKORN_OCML",
    toolkit_variables: &["ROCM_PATH", "HIP_PATH"],
    compiler: "hipcc",
    usual_folders: &["/opt/rocm"],
    file: "amdgcn/bitcode/ocml.bc",
};

impl Target for Processor {
    fn name(&self) -> String {
        format!("gfx{:x}", self.0)
    }

    fn vendor(&self) -> &'static str {
        "AMD"
    }

    fn warp_size(&self) -> u32 {
        if self.0 < 0x1000 { 64 } else { 32 }
    }

    fn backend(&self) -> Backend {
        Backend { name: "AMDGPU", has_parser: true, options: OPTIONS }
    }

    fn machine(&self) -> Result<Machine> {
        Machine::new("amdgcn-amd-amdhsa", &self.name(), &format!("+wavefrontsize{}", self.warp_size()))
    }

    fn read<'c>(&self, context: &'c Context, machine: &Machine, job: Job<'_>) -> Result<Module<'c>> {
        let mut module = machine.adopt(context, job.bitcode)?;
        module.link(context.parse(&(entry::kernel(job.kernel) + &spaces::locations(job.locations)))?)?;
        spaces::settle(&mut module);
        Ok(module)
    }

    fn variant(&self) -> u32 {
        self.warp_size()
    }

    fn primitives(&self) -> String {
        let wave = self.warp_size();
        include_str!("primitives.ll")
            .replace("{WAVE}", &wave.to_string())
            .replace("{FEATURES}", &feature::COARSE_FLOAT_ADD.to_string())
            .replace("{EVERYONE}", &(u64::MAX >> (64 - wave)).cast_signed().to_string())
            .replace("{WIDEN}", if wave == 64 { "bitcast" } else { "zext" })
    }

    fn find_maths(&self) -> Result<Vec<PathBuf>> {
        let ocml = OCML.find()?;
        // Some releases of OCML call into the library beside it.
        let ockl = ocml.as_ref().map(|ocml| ocml.with_file_name("ockl.bc")).filter(|ockl| ockl.exists());
        Ok(ocml.into_iter().chain(ockl).collect())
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
            ("wavefrontsize64", "i8", u32::from(self.warp_size() == 64)),
            ("ISA_version", "i32", generation * 1000 + (self.0 >> 4 & 15) * 100 + (self.0 & 15)),
            ("ABI_version", "i32", 500),
        ];
        let text =
            answers.map(|(name, ty, value)| format!("@__oclc_{name} = addrspace(4) constant {ty} {value}\n"));
        module.link_needed(module.context().parse(&text.concat())?)
    }

    /// OCML uses the maths intrinsics. The program's own calls of them have been substituted.
    fn has_intrinsics(&self, family: &str) -> bool {
        ["amdgcn", "exp", "exp10", "exp2", "frexp", "ldexp", "log", "log10", "log2"].contains(&family)
    }

    fn is_local_intrinsic(&self) -> &'static str {
        "llvm.amdgcn.is.private"
    }

    /// The limit of 128 KiB on the ninth generation, less room for spilled registers.
    fn max_local_bytes(&self) -> u64 {
        120 << 10
    }

    fn passes(&self) -> &'static [Pass] {
        PASSES
    }

    fn emit(&self, module: Module<'_>, context: &PassContext<'_>) -> Result<(Vec<u8>, u64)> {
        Ok((context.machine.object(module)?, entry::stack_bytes(&context.facts.stack)))
    }

    /// Each object lists its kernels in an ELF note, and ROCm reads all those notes from the linked file.
    fn link(&self, kernels: &[&[u8]], settings: &Settings) -> Result<Option<Vec<u8>>> {
        let (folder, mut names) = (tempfile::tempdir_in(&settings.cache)?, String::new());
        for (number, object) in kernels.iter().enumerate() {
            fs::write(folder.path().join(format!("{number}.o")), object)?;
            names += &format!("{number}.o\n");
        }
        fs::write(folder.path().join("objects"), names)?;
        let mut lld = Command::new(&settings.toolchain.lld);
        lld.args(["-flavor", "gnu", "-shared", "--no-undefined", "@objects", "-o", "linked"]);
        let output = lld.current_dir(folder.path()).output().context("cannot run rust-lld")?;
        ensure!(
            output.status.success(),
            "cannot link AMD's code: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(Some(fs::read(folder.path().join("linked"))?))
    }

    fn extension(&self) -> &'static str {
        "hsaco"
    }
}
