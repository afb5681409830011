//! All that is particular to NVIDIA's GPUs.

mod atomic;
mod errata;
mod ptx;

use std::fmt;

use anyhow::Result;
use einkorn_primitives::instruction::feature;
use einkorn_primitives::kernel::{BLOCK, Parameter, Tuning};
use serde::{Deserialize, Serialize};

use super::code::Code;
use super::descriptor::Kernel;
use super::split::{DIVERGENCE_HOOK, ENTRY};
use super::target::{Architecture, Findings, Job, KERNEL, Target};
use super::{lines, markers, streams};
use crate::llvm::{Context, Instruction, Machine, Module, Opcode, Piece, Type};
pub use ptx::complete;

/// LLVM's name for the code generator.
pub const BACKEND: &str = "NVPTX";

/// A compute capability, such as `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Capability(u32);

/// The oldest that einkorn supports, whose code runs on all, and the next that has instructions it uses.
pub const OLDEST: Capability = Capability(70);
pub const WIDE: Capability = Capability(90);

impl Capability {
    /// Each architecture with the oldest version of PTX, from 7.8, that knows it.
    const KNOWN: [(u32, u32); 13] = [
        (70, 78),
        (72, 78),
        (75, 78),
        (80, 78),
        (86, 78),
        (87, 78),
        (89, 78),
        (90, 78),
        (100, 86),
        (103, 88),
        (110, 90),
        (120, 87),
        (121, 88),
    ];

    pub fn runs_on(self, capability: u32) -> bool {
        self.0 <= capability
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::KNOWN.into_iter().map(|(number, _)| Self(number))
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}

impl Target for Capability {
    fn machine(&self) -> Result<Machine> {
        let version = Self::KNOWN.iter().find(|known| known.0 == self.0).map_or(78, |known| known.1);
        Machine::new("nvptx64-nvidia-cuda", &self.to_string(), &format!("+ptx{version}"))
    }

    fn read<'c>(&self, context: &'c Context, _: &Machine, job: Job<'_>) -> Result<Module<'c>> {
        let mut module = context.read(job.bitcode)?;
        module.link(context.parse(&kernel(job.kernel))?)?;
        module.global(DIVERGENCE_HOOK).into_iter().for_each(|hook| hook.internalise());
        Ok(module)
    }

    fn primitives(&self, _: &Kernel) -> String {
        let features = if *self >= WIDE { feature::WIDE | feature::BRAIN_FLOAT } else { 0 };
        let vote = |bit: u32| {
            let test = format!("and.b32 t, $1, {}; setp.ne.u32 p, t, 0;", 1 << bit);
            format!("{test} vote.sync.ballot.b32 t, p, -1; @!p not.b32 t, t; and.b32 $0, $0, t; ")
        };
        include_str!("primitives.ll")
            .replace("{VOTES}", &(0..8).map(vote).collect::<String>())
            .replace("{FEATURES}", &features.to_string())
    }

    fn maths_name(&self, name: &str) -> String {
        format!("__nv_{name}")
    }

    /// As nvcc does by default: subnormals are kept, and division and square roots are correctly rounded.
    fn configure_maths(&self, module: &mut Module<'_>) -> Result<()> {
        for call in markers::calls(module, "__nvvm_reflect") {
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

    fn local_test(&self) -> &'static str {
        "llvm.nvvm.isspacep.local"
    }

    /// CUDA's limit of 512 KiB, less room for spilled registers.
    fn max_local_bytes(&self) -> u64 {
        500 << 10
    }

    /// The assembler would move it down to its use. It still goes through the first cache.
    fn pin(&self, load: Instruction<'_>) {
        load.make_relaxed("block");
    }

    fn generate(&self, mut module: Module<'_>, job: Job<'_>, findings: &Findings) -> Result<Code> {
        let &Findings { ref stack, stream, is_long, is_uniform, is_tracked } = findings;
        let (machine, tuning) = (self.machine()?, job.kernel.tuning);
        if tuning.block > 0 && tuning.min_blocks == 0 && stream.is_some() {
            // Told that one block on a multiprocessor is enough, the assembler takes the registers to start many loads
            // before it waits for one. It would otherwise save them for more blocks.
            markers::kernel(&module).set_attribute("nvvm.minctasm", "1");
        } else if (1..=BLOCK).contains(&tuning.block) && tuning.min_blocks == 0 && streams::is_wide(&module) {
            // A few registers beyond 128 would cost up to half the lanes that a multiprocessor holds.
            markers::kernel(&module).set_attribute("nvvm.minctasm", &(2 * BLOCK / tuning.block).to_string());
        }
        atomic::lower(&mut module);
        stack.guard(&mut module, &machine)?;
        if markers::pass_parameters(&module) || stack.limit().is_some() {
            open_frame(&mut module, &machine, stack.limit().unwrap_or(0))?;
        }
        markers::cast_to_global(&mut module);
        let lines = if is_tracked { lines::flatten(&module) } else { Vec::new() };

        errata::avoid_converting_flags(&module);
        module.verify()?;
        let assembly = machine.assembly(module)?;
        ptx::check_linked(&assembly)?;
        let assembly = errata::keep_exits(&errata::widen_negations(&assembly));
        let assembly = atomic::raise_version(errata::forbid_unrolling(&assembly));
        Ok(Code {
            architecture: Architecture::Nvidia(*self),
            bytes: assembly.into_bytes(),
            lines,
            stack_bytes: stack.depth(),
            is_long,
            is_uniform,
        })
    }
}

/// The function that the driver launches.
fn kernel(kernel: &Kernel) -> String {
    // As a grid constant, a parameter can be indexed or passed on without a copy in local memory.
    let by_value = |name, Parameter { size, align }| {
        format!(r#", ptr noalias readonly byval([{size} x i8]) align {align} "nvvm.grid_constant" %{name}"#)
    };
    let args = by_value("args", kernel.args);
    let (declared, captures) = match kernel.captures {
        Parameter { size: 0, align } => (String::new(), format!("inttoptr (i64 {align} to ptr)")),
        captures => (by_value("captures", captures), "%captures".to_owned()),
    };
    let bounds = match kernel.tuning {
        Tuning { block: 0, .. } => String::new(),
        Tuning { block, min_blocks: 0, .. } => format!(r#""nvvm.maxntid"="{block}""#),
        Tuning { block, min_blocks, .. } => {
            format!(r#""nvvm.maxntid"="{block}" "nvvm.minctasm"="{min_blocks}""#)
        }
    };
    format!(
        r#"declare void @{ENTRY}(ptr, ptr)
           define ptx_kernel void @{KERNEL}(ptr %status, i32 %sequence{args}{declared}) {bounds} {{
             call void @{ENTRY}(ptr %args, ptr {captures}) alwaysinline
             ret void
           }}"#
    )
}

/// Has the kernel store its first two parameters and the limit of the stack in shared memory, for other functions.
fn open_frame(module: &mut Module<'_>, machine: &Machine, stack_limit: u64) -> Result<()> {
    let kernel = markers::kernel(module);
    let (parameters, instructions) = (kernel.parameters(), kernel.instructions());
    let first =
        instructions.iter().find(|each| each.opcode() != Opcode::Alloca).expect("a block has a terminator");
    let arguments = [parameters[0], parameters[1], parameters[1].ty().constant(stack_limit)];
    first.call_before("einkorn.frame.open", Type::void(module), &arguments);

    module.link_needed(module.context().parse(include_str!("frame.ll"))?)?;
    module.definitions().iter().filter(|each| each.name() != KERNEL).for_each(|each| each.internalise());
    module.run_passes("always-inline,globaldce", machine)
}

/// Whether a kernel's module may compile to other PTX on a newer architecture.
pub fn depends_on_architecture(module: &Module<'_>) -> bool {
    module.function("einkorn.simt.features").is_some()
}
