//! `unsupported` finds the operations in the kernel that a GPU cannot do, such as allocation or a call of a C library.
//!
//! Extraction has left undefined whatever cannot run on a GPU, so most of these are references to declarations.
//!
//! Requires: `llvm-O3` has run, so that dead code causes no error.

use anyhow::Result;

use crate::analysis::call_chains::{CallChains, uses};
use crate::analysis::has_cycle;
use crate::interface::{Cause, PassContext, Target, Violation};
use crate::ir::symbols::{ATOMIC, LOCATION, SHARED, marker, path_of, refused};
use crate::llvm::{Global, Instruction, Module, Opcode};

/// The families of intrinsics for which LLVM can make code for any GPU without a library. It aborts on others.
const INTRINSICS: &str = "abs assume bitreverse bswap canonicalize ceil copysign ctlz ctpop cttz donothing \
    expect experimental fabs floor fma fmuladd fptosi fptoui fshl fshr invariant is lifetime masked maximum \
    maximumnum maxnum memcpy memmove memset minimum minimumnum minnum nearbyint objectsize prefetch ptrmask rint \
    round roundeven sadd scmp sideeffect smax smin smul sqrt sshl ssub threadlocal trunc uadd ucmp umax umin umul \
    ushl usub vector";

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let chains = CallChains::new(module);
    let mut refuse = |cause, chain| context.violations.push(Violation { cause, chain });
    for global in module.globals().into_iter().filter(|&global| chains.to_global(global).is_some()) {
        for (user, other) in uses(global).into_iter().filter(|(_, other)| !other.is_defined()) {
            missing(other, context.target)
                .into_iter()
                .for_each(|cause| refuse(cause, chains.to_use(global, user)));
        }
        for instruction in global.as_function().map(|function| function.instructions()).unwrap_or_default() {
            unsupported(instruction)
                .inspect(|&what| refuse(Cause::Unsupported(what.to_owned()), chains.to(instruction)));
        }
    }

    // In PTX a variable must be defined after all that it points to, which a cycle makes impossible.
    let variables = module.variables().into_iter();
    let mut edges = Vec::from_iter(
        variables.flat_map(|each| each.references().into_iter().map(move |other| (*each, other))),
    );
    edges.retain(|(_, other)| other.as_variable().is_some());
    if has_cycle(edges.iter().map(|&(variable, other)| (*variable, *other))) {
        let chain = edges.iter().filter_map(|&(variable, _)| chains.to_global(variable)).min();
        refuse(Cause::CyclicStatic, chain.cloned().unwrap_or_default());
    }
    Ok(())
}

/// Why a declaration will never be defined, or `None` if a later step defines it.
fn missing(declaration: Global<'_>, target: &dyn Target) -> Option<Cause> {
    let symbol = declaration.name();
    let path = path_of(&symbol);
    if let Some(variable) = declaration.as_variable() {
        return match () {
            () if symbol.starts_with(LOCATION) || symbol.starts_with(SHARED) => None,
            () if variable.is_thread_local() => Some(Cause::ThreadLocal(path)),
            () => Some(Cause::MutableStatic(path)),
        };
    }
    match symbol.split('.').collect::<Vec<_>>()[..] {
        _ if symbol.starts_with(marker::PREFIX) || symbol.starts_with(ATOMIC) => None,
        ["llvm", "x86" | "aarch64" | "ppc" | "riscv", ..] => Some(Cause::HostIntrinsic(symbol)),
        ["llvm", family, ..] if INTRINSICS.split_whitespace().any(|known| known == family) => None,
        ["llvm", family, ..] if target.has_intrinsics(family) => None,
        ["llvm", ..] => Some(Cause::Unsupported(format!("`{symbol}`"))),
        _ if symbol == refused::ASSEMBLY => Some(Cause::Assembly),
        _ if symbol == refused::SHARED_VARIABLE => Some(Cause::SharedVariable),
        _ if symbol == refused::CATCH => Some(Cause::Catch),
        _ if path.starts_with("__rustc::") && path.contains("alloc")
            || path.starts_with("alloc::alloc::") =>
        {
            Some(Cause::Allocation)
        }
        _ => Some(Cause::Foreign(path)),
    }
}

/// Describes an instruction that the code generator would miscompile or abort on.
fn unsupported(instruction: Instruction<'_>) -> Option<&'static str> {
    let mut types = instruction.operands().map(|operand| operand.ty()).chain([instruction.ty()]);
    match instruction.opcode() {
        Opcode::FloatRemainder => Some("`%` on this type"),
        Opcode::Alloca if instruction.allocated_bytes().is_none() => Some("a local of unknown size"),
        _ => types.any(|ty| ty.is_wide_float()).then_some("a float of more than 64 bits"),
    }
}
