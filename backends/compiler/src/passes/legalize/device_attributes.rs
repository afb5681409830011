//! `device-attributes` turns the host's functions into functions for a GPU.
//!
//! It removes the attributes of the host and of its profile, decides what is always and never inlined, and allows fused
//! multiply-adds if the kernel's range is `fused()`.
//!
//! Requires: nothing has been inlined, and the maths library is not linked yet.

use anyhow::Result;
use einkorn_primitives::abi::{self, library};

use crate::interface::PassContext;
use crate::ir::symbols::{self, KERNEL};
use crate::llvm::{Function, Module, Opcode};

/// The functions that are always inlined. The library's get constant arguments that remove their loops, and pointers
/// whose origin later passes must see. Inlining `as_str` shows whether a panic's message needs formatting.
const INLINED: [&str; 5] =
    [library::RUN, library::EMIT, library::ON_GPU_THREADS, library::NESTED, "core::fmt::Arguments::as_str"];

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

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let is_fused = context.job.kernel.tuning.fused != 0;
    module.definitions().into_iter().for_each(|function| adapt(function, is_fused));
    Ok(())
}

fn adapt(function: Function<'_>, is_fused: bool) {
    let name = function.name();
    HOST_ATTRIBUTES.iter().for_each(|attribute| function.remove_attribute(attribute));
    // LLVM drops `convergent` again wherever no barrier or vote is reached.
    ["nounwind", "convergent"].iter().for_each(|attribute| function.add_attribute(attribute));
    if symbols::is_reporting(function) {
        ["noinline", "optsize", "minsize"].iter().for_each(|attribute| function.add_attribute(attribute));
    } else if function.has_attribute("noreturn")
        || INLINED.iter().any(|path| symbols::is_instance(function, path))
    {
        // LLVM does not inline what never returns, but only inlining lets a panic's formatting be expanded.
        function.add_attribute("alwaysinline");
    }
    if name != KERNEL {
        function.reset_convention();
    }
    // The accuracy of a maths library depends on each of its roundings, so its code is never fused.
    let path = name.split_once('_').map_or("", |(_, path)| path);
    let is_fused = is_fused && !path.starts_with("libm_") && !path.starts_with(abi::CRATE);
    for instruction in function.instructions() {
        match instruction.opcode() {
            Opcode::Call => instruction.reset_call(&["noinline"]),
            Opcode::Fusable if is_fused => instruction.allow_fusion(),
            _ => {}
        }
    }
}
