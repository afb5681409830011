//! All that is particular to OpenCL. Each kernel becomes [OpenCL C](source), which the driver compiles at its first launch.
//!
//! LLVM has no code generator for that, so the shared passes optimise the kernel as for NVIDIA's oldest GPU, with its intrinsics
//! for indices and barriers. A warp has one lane, since OpenCL promises neither sub-groups nor their size.

mod inline_barriers;
mod source;

use std::path::PathBuf;

use anyhow::Result;
use einkorn_primitives::opencl::TARGET;

use super::nvptx::{self, Capability};
use crate::interface::{Backend, Intrinsics, Job, Pass, PassContext, Target};
use crate::llvm::{Context, Machine, Module};

pub struct OpenCl;

const MODEL: &Capability = &nvptx::ALL[0];

/// The assembly that marks a kernel whose threads take locks.
const CONTENDS: &str = "/* contends */";

const PASSES: &[Pass] = &[Pass::required("inline-barriers", inline_barriers::run)];

impl Target for OpenCl {
    fn name(&self) -> String {
        TARGET.to_owned()
    }

    fn vendor(&self) -> &'static str {
        "OpenCL"
    }

    fn warp_size(&self) -> u32 {
        1
    }

    fn backend(&self) -> Backend {
        MODEL.backend()
    }

    fn machine(&self) -> Result<Machine> {
        MODEL.machine()
    }

    fn read<'c>(&self, context: &'c Context, machine: &Machine, job: Job<'_>) -> Result<Module<'c>> {
        MODEL.read(context, machine, job)
    }

    fn variant(&self) -> u32 {
        0
    }

    fn primitives(&self) -> String {
        [nvptx::BLOCK_PRIMITIVES, include_str!("primitives.ll")].concat().replace("{CONTENDS}", CONTENDS)
    }

    /// OpenCL allows its own functions errors of up to 16 ULPs, so kernels get the portable library.
    fn find_maths(&self) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    fn maths_name(&self, name: &str) -> String {
        name.to_owned()
    }

    fn configure_maths(&self, _: &mut Module<'_>) -> Result<()> {
        Ok(())
    }

    fn has_intrinsics(&self, family: &str) -> bool {
        MODEL.has_intrinsics(family)
    }

    fn is_local_intrinsic(&self) -> &'static str {
        MODEL.is_local_intrinsic()
    }

    fn has_one_stack_address(&self) -> bool {
        false
    }

    fn intrinsics(&self) -> Option<&'static Intrinsics> {
        Some(&nvptx::INTRINSICS)
    }

    /// The limit of each device is known only at run time.
    fn max_local_bytes(&self) -> u64 {
        MODEL.max_local_bytes()
    }

    fn passes(&self) -> &'static [Pass] {
        PASSES
    }

    fn emit(&self, module: Module<'_>, context: &PassContext<'_>) -> Result<(Vec<u8>, u64)> {
        Ok((source::write(&module, context)?.into_bytes(), 0))
    }

    fn extension(&self) -> &'static str {
        "cl"
    }
}
