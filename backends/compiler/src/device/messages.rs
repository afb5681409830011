//! Turns the formatting of each panic's message into straight-line code.
//!
//! `core::fmt` calls its formatters through pointers, and takes the address of every argument. Left in a kernel, it would cost
//! registers and kilobytes of stack for each thread, and would force the arguments into memory, even if nothing ever panics.
//!
//! So, on the path behind a fault only, this pass expands `core::fmt::write` for its constant template and inlines the
//! formatters, until just two kinds of call are left: one appends text to the message, and one appends a number for the
//! [host to format](einkorn_primitives::message). A call that it cannot resolve ends the message with an ellipsis.
//!
//! It runs once the panics have been inlined into their callers, and before the kernel's size is taken.

use std::collections::HashSet;

use anyhow::Result;
use einkorn_primitives::{message, template};

use super::faults::{self, BEGIN_MESSAGE};
use super::split::{NUMBER_HOOK, PIECE_HOOK, UNKNOWN_HOOK, function_name};
use crate::llvm::{Block, Function, Instruction, Machine, Module, Opcode, Piece, Type, Value};

/// In the name of each formatter of a number, before its [`kind`](message::kind).
const NUMBER: &str = "_einkorn_number_";

/// The depth of calls that is inlined, and the instructions of all messages beyond which inlining stops.
const MAX_ROUNDS: usize = 24;
const MAX_INSTRUCTIONS: usize = 20_000;

const TIDY: &str =
    "always-inline,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg),globaldce";

/// The name that the function with this path gets in a kernel's module, if it formats a number.
pub fn number_formatter(path: &str) -> Option<String> {
    let (type_name, trait_name) =
        path.strip_prefix('<')?.strip_suffix(">::fmt")?.split_once(" as core::fmt::")?;
    Some(format!("fn{NUMBER}{}", message::kind(type_name, trait_name)?))
}

fn kind_of(function: Function<'_>) -> Option<u64> {
    function.name().rsplit_once(NUMBER)?.1.parse().ok()
}

fn is_write(function: Function<'_>) -> bool {
    function.name() == function_name("core::fmt::write")
}

/// Keeps the functions that [`expand`] looks for from being inlined before it runs.
pub fn protect(module: &Module<'_>) {
    let sought = module.definitions().into_iter().filter(|&each| is_write(each) || kind_of(each).is_some());
    sought.for_each(|function| function.add_attribute("noinline"));
}

/// The blocks of a function that run only once a message has begun.
pub fn blocks<'m>(function: Function<'m>) -> HashSet<Block<'m>> {
    let begins =
        function.module().function(&faults::name(BEGIN_MESSAGE)).map(Function::calls).unwrap_or_default();
    let firsts = begins
        .into_iter()
        .filter(|call| call.function() == function)
        .flat_map(|call| call.block().successors());
    firsts.flat_map(|first| first.reach(|_| true)).collect()
}

/// Expands every message, and returns whether there was one. Without `with_arguments`, each argument becomes an ellipsis.
pub fn expand(module: &mut Module<'_>, machine: &Machine, with_arguments: bool) -> Result<bool> {
    let has_messages = !instructions(module).is_empty();
    for _ in 0..MAX_ROUNDS {
        let all = instructions(module);
        if all.len() > MAX_INSTRUCTIONS
            || all.into_iter().filter(|&each| resolve(each, with_arguments)).count() == 0
        {
            break;
        }
        module.run_passes(TIDY, machine)?;
    }
    let mut is_cut = false;
    for call in instructions(module).into_iter().filter(|&each| is_unresolved(each)) {
        call.call_before(UNKNOWN_HOOK, Type::void(module), &[])
            .as_instruction()
            .inspect(|cut| cut.force_inlining());
        is_cut = true;
    }
    for hook in [PIECE_HOOK, NUMBER_HOOK, UNKNOWN_HOOK] {
        module.global(hook).inspect(|hook| hook.internalise());
    }
    module.run_passes(if is_cut { TIDY } else { "globaldce" }, machine)?;
    Ok(has_messages)
}

fn instructions<'m>(module: &'m Module<'_>) -> Vec<Instruction<'m>> {
    let in_order = |function: Function<'m>| {
        let wanted = blocks(function);
        function.blocks().into_iter().filter(move |block| wanted.contains(block))
    };
    module.definitions().into_iter().flat_map(in_order).flat_map(Block::instructions).collect()
}

/// Whether an instruction of a message is a call that must not stay.
fn is_unresolved(call: Instruction<'_>) -> bool {
    let may_stay = |callee: Function<'_>| {
        faults::is_reporting(callee)
            || ["llvm.", "einkorn.marker."].iter().any(|start| callee.name().starts_with(start))
    };
    call.opcode() == Opcode::Call
        && call.callee().and_then(Value::as_assembly).is_none()
        && !call.called_function().is_some_and(may_stay)
}

/// Takes a call of a message one step towards the calls that may stay, and says whether it could.
fn resolve(call: Instruction<'_>, with_arguments: bool) -> bool {
    let Some(callee) = call.called_function().filter(|callee| callee.is_defined()) else { return false };
    let module = call.module();
    let call_inline = |hook, arguments: &[_]| {
        let result = call.call_before(hook, call.ty(), arguments);
        result.as_instruction().inspect(|call| call.force_inlining());
        result
    };
    if callee.name() == faults::name(BEGIN_MESSAGE) {
        // A formatter has panicked, and the first message stands.
        call.replace(call.ty().constant(0));
    } else if let Some(kind) = kind_of(callee) {
        call.replace(call_inline(
            NUMBER_HOOK,
            &[call.operand(0), call.operand(1), Type::word(module).constant(kind)],
        ));
    } else if is_write(callee) {
        let [out, vtable, template, arguments] = call.arguments()[..] else { return false };
        let Some(pieces) = pieces(template, arguments) else {
            // Text alone takes no loop, so the function itself will do. Its length stands in place of the arguments.
            let is_text = arguments.as_instruction().is_none() && global_of(arguments).is_none();
            return is_text.then(|| call.force_inlining()).is_some();
        };
        let arguments = if with_arguments { arguments } else { arguments.ty().null() };
        for piece in pieces {
            let [start, argument] = piece.map(|number| Type::integer(module, 64).constant(number as u64));
            call_inline(PIECE_HOOK, &[out, vtable, template, arguments, start, argument]);
        }
        call.replace(call.ty().constant(0));
    } else if is_unresolved(call) {
        call.force_inlining();
    } else {
        return false;
    }
    true
}

/// The global that a constant address is in.
fn global_of(pointer: Value<'_>) -> Option<crate::llvm::Global<'_>> {
    let mut globals = Vec::new();
    pointer.as_instruction().is_none().then(|| pointer.collect_globals(&mut globals))?;
    globals.pop()
}

/// The pieces of a template, if it is a constant one.
fn pieces(template: Value<'_>, arguments: Value<'_>) -> Option<Vec<[usize; 2]>> {
    arguments.as_instruction().map(drop).or(global_of(arguments).map(drop))?;
    match &global_of(template)?.as_variable()?.initial_value()?.pieces()?[..] {
        [Piece::Bytes(bytes)] => template::pieces(bytes),
        _ => None,
    }
}
