//! All that is particular to NVIDIA's GPUs. Each kernel becomes a file of PTX, which the driver compiles at its first
//! launch.

mod avoid_flag_casts;
mod convert_natively;
mod entry;
mod errata;
mod lower_atomics;
mod mark_constants;
mod open_frame;
mod overlap_launches;
mod ptx;
mod register_hints;

use std::path::PathBuf;

use anyhow::Result;
use einkorn_primitives::instruction::feature;

use super::maths::Search;
use crate::analysis::provenance::users;
use crate::interface::{Backend, Code, Intrinsics, Job, Pass, PassContext, Target};
use crate::ir::source_map::Sources;
use crate::ir::symbols::{self, hook};
use crate::llvm::{Context, Instruction, Machine, Module, Operation, Piece};
use crate::passes::legalize::{cast_to_global, guard_stack, pass_parameters};

/// A compute capability, with the oldest version of PTX, from 7.8, that knows it.
pub struct Capability(u32, u32);

pub const ALL: [Capability; 13] = [
    Capability(70, 78),
    Capability(72, 78),
    Capability(75, 78),
    Capability(80, 78),
    Capability(86, 78),
    Capability(87, 78),
    Capability(89, 78),
    Capability(90, 78),
    Capability(100, 86),
    Capability(103, 88),
    Capability(110, 90),
    Capability(120, 87),
    Capability(121, 88),
];

/// The oldest that einkorn supports, as in `sm_70`.
pub const OLDEST_CAPABILITY: u32 = ALL[0].0;

/// The features that came with sm_90. All other answers are the same on every NVIDIA GPU.
const HOPPER_FEATURES: u32 = feature::WIDE | feature::BRAIN_FLOAT;

pub const BLOCK_PRIMITIVES: &str = include_str!("primitives.ll");

pub const INTRINSICS: Intrinsics = Intrinsics {
    thread_index: "llvm.nvvm.read.ptx.sreg.tid.x",
    block_index: "llvm.nvvm.read.ptx.sreg.ctaid.x",
    block_size: "llvm.nvvm.read.ptx.sreg.ntid.x",
    other_indices: &["llvm.nvvm.read.ptx.sreg.nctaid.x", "llvm.nvvm.read.ptx.sreg.laneid"],
    barrier: "llvm.nvvm.barrier.cta.sync.aligned.all",
    barrier_count: "llvm.nvvm.barrier.cta.red.popc.aligned.all",
};

const PASSES: &[Pass] = &[
    Pass::optional("register-hints", register_hints::run),
    Pass::optional("mark-constants", mark_constants::run),
    Pass::optional("overlap-launches", overlap_launches::run),
    Pass::optional("convert-natively", convert_natively::run),
    Pass::required("lower-atomics", lower_atomics::run),
    Pass::required("guard-stack", guard_stack::run),
    Pass::required("pass-parameters", pass_parameters::run),
    Pass::required("open-frame", open_frame::run),
    Pass::required("cast-to-global", cast_to_global::run),
    Pass::required("avoid-flag-casts", avoid_flag_casts::run),
];

const LIBDEVICE: Search = Search {
    variable: "EINKORN_LIBDEVICE",
    toolkit_variables: &["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"],
    compiler: "nvcc",
    usual_folders: &["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"],
    file: "nvvm/libdevice/libdevice.10.bc",
};

impl Target for Capability {
    fn name(&self) -> String {
        format!("sm_{}", self.0)
    }

    fn vendor(&self) -> &'static str {
        "NVIDIA"
    }

    fn warp_size(&self) -> u32 {
        32
    }

    fn backend(&self) -> Backend {
        Backend { name: "NVPTX", has_parser: false, options: &[] }
    }

    fn machine(&self) -> Result<Machine> {
        Machine::new("nvptx64-nvidia-cuda", &self.name(), &format!("+ptx{}", self.1))
    }

    fn read<'c>(&self, context: &'c Context, _: &Machine, job: Job<'_>) -> Result<Module<'c>> {
        let mut module = context.read(job.bitcode)?;
        module.link(context.parse(&entry::kernel(job.kernel))?)?;
        module.release(hook::DIVERGENCE);
        Ok(module)
    }

    fn variant(&self) -> u32 {
        self.0
    }

    /// The driver compiles PTX for the GPU that it has. So only a kernel that asks for a feature of the later GPUs needs more
    /// copies.
    fn serves_later_architectures(&self, job: Job<'_>) -> Result<bool> {
        const QUESTION: &str = "einkorn.simt.features";
        let context = Context::new();
        if context.open(job.bitcode)?.function(QUESTION).is_none() {
            return Ok(true);
        }
        let module = context.read(job.bitcode)?;
        let is_about_others = |test: Instruction<'_>| {
            test.operation() == Some(Operation::And)
                && test.operand(1).as_integer().is_some_and(|mask| mask as u32 & HOPPER_FEATURES == 0)
        };
        Ok(symbols::calls(&module, QUESTION).into_iter().flat_map(|call| users(*call)).all(is_about_others))
    }

    fn primitives(&self) -> String {
        let features = if self.0 >= 90 { HOPPER_FEATURES } else { 0 };
        let vote = |bit: u32| {
            let test = format!("and.b32 t, $1, {}; setp.ne.u32 p, t, 0;", 1 << bit);
            format!("{test} vote.sync.ballot.b32 t, p, -1; @!p not.b32 t, t; and.b32 $0, $0, t; ")
        };
        [BLOCK_PRIMITIVES, include_str!("warps.ll")]
            .concat()
            .replace("{VOTES}", &(0..8).map(vote).collect::<String>())
            .replace("{FEATURES}", &features.to_string())
    }

    fn find_maths(&self) -> Result<Vec<PathBuf>> {
        LIBDEVICE.find().map(Vec::from_iter)
    }

    fn maths_name(&self, name: &str) -> String {
        format!("__nv_{name}")
    }

    /// As nvcc does by default: subnormals are kept, and division and square roots are correctly rounded.
    fn configure_maths(&self, module: &mut Module<'_>) -> Result<()> {
        for call in symbols::calls(module, "__nvvm_reflect") {
            let mut question = Vec::new();
            call.operand(0).collect_globals(&mut question);
            let pieces = question.first().and_then(|global| global.as_variable()?.initial_value()?.pieces());
            let answer = match pieces.as_deref() {
                Some([Piece::Bytes(name)]) if name.starts_with(b"__CUDA_PREC_") => 1,
                Some([Piece::Bytes(name)]) if name == b"__CUDA_ARCH\0" => 10 * self.0,
                _ => 0,
            };
            call.replace(call.ty().constant(answer.into()));
        }
        Ok(())
    }

    fn has_intrinsics(&self, family: &str) -> bool {
        family == "nvvm"
    }

    fn is_local_intrinsic(&self) -> &'static str {
        "llvm.nvvm.isspacep.local"
    }

    fn intrinsics(&self) -> Option<&'static Intrinsics> {
        Some(&INTRINSICS)
    }

    /// CUDA's limit of 512 KiB, less room for spilled registers.
    fn max_local_bytes(&self) -> u64 {
        500 << 10
    }

    /// ptxas does not move an atomic load. At the scope of a block, the load still goes through the first-level cache.
    fn pin(&self, load: Instruction<'_>) {
        load.make_relaxed("block");
    }

    fn passes(&self) -> &'static [Pass] {
        PASSES
    }

    fn emit(&self, module: Module<'_>, context: &PassContext<'_>) -> Result<(Vec<u8>, u64)> {
        let assembly = context.machine.assembly(module)?;
        ptx::check_linked(&assembly)?;
        let assembly = errata::truncate_before_stores(&errata::widen_short_results(&assembly));
        let assembly = errata::forbid_unrolling(&errata::keep_exits(&assembly));
        Ok((lower_atomics::raise_version(assembly).into_bytes(), context.facts.stack.depth()))
    }

    fn has_line_tables(&self) -> bool {
        true
    }

    /// PTX gets its name and its panic locations only when it is finalised.
    fn cache_identity(&self, _: Job<'_>) -> Vec<u8> {
        Vec::new()
    }

    fn finalize(&self, code: &Code, job: Job<'_>, sources: &Sources<'_>) -> (String, Vec<u8>) {
        (job.name.to_owned(), ptx::complete(code, job.name, job.locations, sources).into_bytes())
    }

    fn extension(&self) -> &'static str {
        "ptx"
    }
}
