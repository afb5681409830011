//! Finds what an optimised kernel still needs and a GPU lacks.
//!
//! Whatever cannot run there has been left undefined, so it shows as a reference to a declaration. Code that
//! the optimiser proved dead is not held against the kernel.

use std::collections::{HashMap, VecDeque};

use super::code::{Cause, Violation};
use super::lines;
use super::program::path_of;
use super::split::PLACE;
use super::stack::has_cycle;
use super::target::{KERNEL, SHARED};
use crate::llvm::{Global, Instruction, Module, Opcode};

/// Called in place of the host's inline assembly.
pub const ASSEMBLY: &str = "einkorn.refused.assembly";
/// Called before each call whose panic would be caught.
pub const CATCH: &str = "einkorn.refused.catch";
/// Called before each write of a nested closure to a variable of its team's body.
pub const SHARED_VARIABLE: &str = "einkorn.refused.shared_variable";

/// The families of intrinsics for which LLVM can make GPU code without a library. It aborts on others.
const INTRINSICS: &str = "nvvm abs assume bitreverse bswap canonicalize ceil copysign ctlz ctpop cttz donothing \
    expect experimental fabs floor fma fmuladd fptosi fptoui fshl fshr invariant is lifetime masked maximum \
    maximumnum maxnum memcpy memmove memset minimum minimumnum minnum nearbyint objectsize prefetch ptrmask rint \
    round roundeven sadd scmp sideeffect smax smin smul sqrt sshl ssub threadlocal trunc uadd ucmp umax umin umul \
    ushl usub vector";

/// Those that AMD's code generator has besides, and its maths library uses. The program's own have been substituted.
const AMD_INTRINSICS: [&str; 9] =
    ["amdgcn", "exp", "exp10", "exp2", "frexp", "ldexp", "log", "log10", "log2"];

/// For each global that the kernel reaches, the calls on a shortest way to it.
pub struct Routes<'m>(HashMap<Global<'m>, Vec<u32>>);

impl<'m> Routes<'m> {
    pub fn new(module: &'m Module<'_>) -> Self {
        let kernel = module.global(KERNEL).expect("the kernel is exported");
        let (mut routes, mut pending) =
            (Self(HashMap::from([(kernel, Vec::new())])), VecDeque::from([kernel]));
        while let Some(global) = pending.pop_front() {
            for (user, other) in uses(global) {
                if !routes.0.contains_key(&other) {
                    let route = user.map_or_else(|| routes.0[&global].clone(), |user| routes.to(user));
                    routes.0.insert(other, route);
                    pending.push_back(other);
                }
            }
        }
        routes
    }

    /// The calls from the kernel down to an instruction.
    pub fn to(&self, instruction: Instruction<'m>) -> Vec<u32> {
        let outer = self.0.get(&*instruction.function()).cloned().unwrap_or_default();
        [outer, lines::chain(instruction)].concat()
    }
}

/// The globals that a global names, each with the instruction that does, if any.
fn uses(global: Global<'_>) -> Vec<(Option<Instruction<'_>>, Global<'_>)> {
    let Some(function) = global.as_function() else {
        return global.references().into_iter().map(|other| (None, other)).collect();
    };
    let mut found = Vec::new();
    for instruction in function.instructions() {
        let mut globals = Vec::new();
        instruction.operands().for_each(|operand| operand.collect_globals(&mut globals));
        found.extend(globals.into_iter().map(|other| (Some(instruction), other)));
    }
    found
}

pub fn find(module: &Module<'_>, is_amd: bool) -> Vec<Violation> {
    let routes = Routes::new(module);
    let mut violations = Vec::new();
    for global in module.globals().into_iter().filter(|global| routes.0.contains_key(global)) {
        for (user, other) in uses(global).into_iter().filter(|(_, other)| !other.is_defined()) {
            let chain = || user.map_or_else(|| routes.0[&global].clone(), |user| routes.to(user));
            violations.extend(missing(other, is_amd).map(|cause| Violation { cause, chain: chain() }));
        }
        for instruction in global.as_function().map(|function| function.instructions()).unwrap_or_default() {
            let cause = unsupported(instruction).map(|what| Cause::Unsupported(what.to_owned()));
            violations.extend(cause.map(|cause| Violation { cause, chain: routes.to(instruction) }));
        }
    }

    // PTX defines a variable after all that it points to.
    let variables = module.variables().into_iter().map(|variable| (*variable, variable.references()));
    let variables: HashMap<_, _> = variables.collect();
    if has_cycle(variables.clone()) {
        let pointing =
            variables.iter().filter(|(_, targets)| targets.iter().any(|each| each.as_variable().is_some()));
        let chain =
            pointing.filter_map(|(variable, _)| routes.0.get(variable)).min().cloned().unwrap_or_default();
        violations.push(Violation { cause: Cause::CyclicStatic, chain });
    }
    violations
}

/// Why a declaration will never be defined; none if it will.
fn missing(declaration: Global<'_>, is_amd: bool) -> Option<Cause> {
    let symbol = declaration.name();
    let path = path_of(&symbol);
    if let Some(variable) = declaration.as_variable() {
        return match () {
            () if symbol.starts_with(PLACE) || symbol.starts_with(SHARED) => None,
            () if variable.is_thread_local() => Some(Cause::ThreadLocal(path)),
            () => Some(Cause::MutableStatic(path)),
        };
    }
    match symbol.split('.').collect::<Vec<_>>()[..] {
        ["einkorn", "marker" | "instruction", _] => None,
        ["llvm", "x86" | "aarch64" | "ppc" | "riscv", ..] => Some(Cause::HostIntrinsic(symbol)),
        ["llvm", family, ..] if INTRINSICS.split_whitespace().any(|known| known == family) => None,
        ["llvm", family, ..] if is_amd && AMD_INTRINSICS.contains(&family) => None,
        ["llvm", ..] => Some(Cause::Unsupported(format!("`{symbol}`"))),
        _ if symbol == ASSEMBLY => Some(Cause::Assembly),
        _ if symbol == SHARED_VARIABLE => Some(Cause::SharedVariable),
        _ if symbol == CATCH => Some(Cause::Catch),
        _ if path.starts_with("__rustc::") && path.contains("alloc")
            || path.starts_with("alloc::alloc::") =>
        {
            Some(Cause::Allocation)
        }
        _ => Some(Cause::Foreign(path)),
    }
}

/// What an instruction does that the code generator would get wrong or abort on.
fn unsupported(instruction: Instruction<'_>) -> Option<&'static str> {
    let mut types = instruction.operands().map(|operand| operand.ty()).chain([instruction.ty()]);
    match instruction.opcode() {
        Opcode::FloatRemainder => Some("`%` on this type"),
        Opcode::Alloca if instruction.allocated_bytes().is_none() => Some("a local of unknown size"),
        _ => types.any(|ty| ty.is_wide_float()).then_some("a float of more than 64 bits"),
    }
}
