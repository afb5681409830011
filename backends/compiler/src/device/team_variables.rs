//! Keeps a team's nested closures from writing the variables of its body.
//!
//! A body runs once, logically, but every thread of the block runs it, with variables of its own. Safe code can tell only if
//! a nested closure writes one of them. A closure that is `Fn` and `Sync` can do that only through a cell that is made of
//! atomics, such as an `AtomicU32`, a `Mutex` or an `AtomicSlice`. einkorn's own atomics are primitives here, so the atomic
//! instructions of LLVM that a nested closure reaches are all the suspects.
//!
//! Each is marked while the closures are still functions of their own. Once those are inlined, its address tells:
//!
//! | The address is in | The write |
//! |---|---|
//! | a view, scratch, or a variable of the closure itself | stays |
//! | any other variable | is refused |
//! | a place that is not known | panics at run time if that is on the thread's stack |

use std::collections::HashSet;

use super::markers::{self, GLOBAL};
use super::refusals::SHARED_VARIABLE;
use super::split::NESTED_UPDATE_HOOK;
use super::target::Target;
use crate::llvm::{Function, Global, Module, Opcode, Type, Value};

/// The end of the name of the function through which the library calls each nested closure.
pub const NESTED: &str = "_einkorn_body_nested";

/// Stands before each suspect, and takes its address.
const WRITE: &str = "einkorn.marker.nested_write";

/// The metadata of a variable whose function has ended before any further nested call starts.
const PRIVATE: &str = "einkorn.private";

/// `roots`, and all that they name. A call through a pointer may reach any function whose address is taken.
fn reached<'m>(module: &'m Module<'_>, roots: impl IntoIterator<Item = Global<'m>>) -> HashSet<Global<'m>> {
    let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(roots));
    let mut address_taken = module.definitions();
    address_taken.retain(|each| each.is_address_taken());
    while let Some(global) = pending.pop() {
        if found.insert(global) {
            pending.extend(global.references());
            let instructions = global.as_function().map(Function::instructions).unwrap_or_default();
            if instructions.iter().any(|each| each.indirect_type().is_some()) {
                pending.extend(address_taken.drain(..).map(|function| *function));
            }
        }
    }
    found
}

/// Marks the suspects, and the variables that are a closure's own. Nothing has been inlined yet.
pub fn mark(module: &Module<'_>) {
    let is_nested = |global: &Global<'_>| global.name().ends_with(NESTED);
    let inside = reached(module, module.globals().into_iter().filter(is_nested));
    let mut functions = module.definitions();
    functions.retain(|function| inside.contains(&**function));

    let mut has_suspects = false;
    for write in functions.iter().flat_map(|function| function.instructions()) {
        if matches!(write.opcode(), Opcode::Store | Opcode::Update | Opcode::Exchange)
            && write.atomic().is_some()
        {
            let address = write.operand(usize::from(write.opcode() == Opcode::Store));
            write.call_before(WRITE, Type::void(module), &[address]);
            has_suspects = true;
        }
    }
    if !has_suspects {
        return;
    }
    for function in functions {
        let mut variables = function.instructions();
        variables.retain(|each| each.opcode() == Opcode::Alloca);
        // The body of a vector is a nested closure too.
        let is_body =
            || reached(module, [*function]).iter().any(|other| *other != *function && is_nested(other));
        if !variables.is_empty() && !is_body() {
            variables.into_iter().for_each(|variable| variable.mark(PRIVATE));
        }
    }
}

/// Decides each suspect, once the closures are inlined. Returns whether none is left to a check at run time.
pub fn decide(module: &Module<'_>, target: &dyn Target) -> bool {
    let mut is_proven = true;
    for suspect in markers::calls(module, WRITE) {
        let (address, void) = (suspect.operand(0), Type::void(module));
        let sources = sources(address);
        let is_harmless = |source: &Value<'_>| match source.as_instruction() {
            Some(each) => {
                each.has_metadata(PRIVATE)
                    || each.called_function().is_some_and(|callee| callee.name() == GLOBAL)
            }
            None => source.is_constant(),
        };
        if sources.iter().any(|source| is_variable(source) && !is_harmless(source)) {
            suspect.call_before(SHARED_VARIABLE, void, &[]);
        } else if !sources.iter().all(is_harmless) {
            let is_local = suspect.call_before(target.local_test(), Type::integer(module, 1), &[address]);
            suspect
                .call_before(NESTED_UPDATE_HOOK, void, &[is_local])
                .as_instruction()
                .inspect(|it| it.force_inlining());
            is_proven = false;
        }
        suspect.remove();
    }
    module.global(NESTED_UPDATE_HOOK).inspect(|hook| hook.internalise());
    is_proven
}

/// Whether the optimised kernel makes a number of a variable's address. That is the same in all threads of a GPU, but not in
/// those of the emulator.
pub fn shows_addresses(module: &Module<'_>) -> bool {
    let mut casts = module.definitions().into_iter().flat_map(Function::instructions);
    casts.any(|cast| {
        cast.opcode() == Opcode::SameBits
            && cast.ty().integer_bits().is_some()
            && cast.operand(0).ty().is_pointer()
            && sources(cast.operand(0)).iter().any(is_variable)
    })
}

fn is_variable(pointer: &Value<'_>) -> bool {
    pointer.as_instruction().is_some_and(|each| each.opcode() == Opcode::Alloca)
}

/// The pointers that `address` is an offset from.
fn sources(address: Value<'_>) -> Vec<Value<'_>> {
    let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![address]);
    while let Some(pointer) = pending.pop() {
        let earlier = pointer.as_instruction().and_then(|each| match each.opcode() {
            Opcode::SameBits if each.operand(0).ty().is_pointer() => Some(vec![each.operand(0)]),
            _ => markers::origins(each),
        });
        match earlier {
            Some(earlier) => pending.extend(earlier.into_iter().filter(|&each| seen.insert(each))),
            None => found.push(pointer),
        }
    }
    found
}
