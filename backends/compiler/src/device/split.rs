//! Cuts the gathered module into one for each kernel, in a form that depends on that kernel's code alone.

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use super::descriptor::Kernel;
use super::gather::{Gathered, machine, number_of};
use super::{identifier, messages};
use crate::llvm::{Context, Machine, Module, Piece, Variable};

/// The kernel's entry, in its module.
pub const ENTRY: &str = "einkorn.entry";
/// The function that reports a stack overflow.
pub const OVERFLOW_HOOK: &str = "einkorn.overflow";
/// The function that reports lanes in lockstep that failed to meet.
pub const DIVERGENCE_HOOK: &str = "einkorn.divergence";
/// The function that checks where a nested closure updates an atomic.
pub const NESTED_UPDATE_HOOK: &str = "einkorn.nested_update";
/// The functions that write a piece of a panic's message, a number in it, and its end if the rest cannot be formatted.
pub const PIECE_HOOK: &str = "einkorn.piece";
pub const NUMBER_HOOK: &str = "einkorn.number";
pub const UNKNOWN_HOOK: &str = "einkorn.unknown";
/// Each function that only the compiler calls, and its path in the primitives.
pub const HOOKS: [(&str, &str); 6] = [
    (OVERFLOW_HOOK, "fault::on_stack_overflow"),
    (DIVERGENCE_HOOK, "fault::on_divergence"),
    (NESTED_UPDATE_HOOK, "fault::on_nested_update"),
    (PIECE_HOOK, "template::write_piece"),
    (NUMBER_HOOK, "message::record_number"),
    (UNKNOWN_HOOK, "message::record_unknown"),
];
/// Followed by a number: a [`Place`], which the module only declares.
pub const PLACE: &str = "einkorn_place_";

/// Opening a module costs time for each of its symbols. So the whole is cut into groups of this many kernels
/// first, and only a group is opened for each kernel.
const GROUP: usize = 12;

pub struct Extract {
    pub bitcode: Vec<u8>,
    /// The numbers of the functions that it defines, in order.
    pub bodies: Vec<usize>,
    pub places: Vec<Place>,
}

/// A constant with the layout of `core::panic::Location`: a pointer to `file`, then `rest`.
///
/// It is defined after the kernel is compiled, so that moving a line does not compile the kernel again. Any
/// other constant of this layout is treated alike, and loses only the chance to be folded.
pub struct Place {
    pub file: Vec<u8>,
    pub rest: Vec<u8>,
}

/// The name that a function with this path has in a kernel's module, unless another has taken it.
pub fn function_name(path: &str) -> String {
    // A long path is cut short, but passes tell some functions by their last name.
    let path = path.split_once("::<").filter(|_| path.ends_with('>')).map_or(path, |(plain, _)| plain);
    let (outer, last) = path.rsplit_once("::").unwrap_or(("", path));
    format!("fn_{}_{}", identifier(outer), identifier(last))
}

/// Calls `job` on each kernel, in parallel.
pub fn each_kernel<T: Send>(
    gathered: &Gathered,
    job: &(dyn Fn(&Kernel, Extract) -> Result<T> + Sync),
) -> Result<Vec<T>> {
    let hooks = || gathered.hooks.iter().map(String::as_str);
    let groups = gathered.kernels.par_chunks(GROUP).map(|group| {
        let roots = group.iter().map(|(_, entry)| entry.as_str()).chain(hooks());
        let bitcode = extract(&Context::new(), &machine()?, &gathered.bitcode, roots)?.bitcode();
        let results = group.par_iter().map(|(kernel, entry)| {
            let context = Context::new();
            let module = extract(&context, &machine()?, &bitcode, hooks().chain([entry.as_str()]))?;
            job(kernel, normalise(module, gathered, entry))
        });
        results.collect::<Result<Vec<_>>>()
    });
    Ok(groups.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// The functions `roots`, and all that they reach.
fn extract<'c, 'r>(
    context: &'c Context,
    machine: &Machine,
    bitcode: &'c [u8],
    roots: impl IntoIterator<Item = &'r str>,
) -> Result<Module<'c>> {
    let mut module = machine.module(context)?;
    let source = context.open(bitcode)?;
    for global in source.globals().into_iter().filter(|global| global.is_defined()) {
        global.internalise();
    }
    for root in roots {
        source.global(root).with_context(|| format!("the program has no bitcode for `{root}`"))?.export();
    }
    module.link(source)?;
    Ok(module)
}

/// Takes out of a module what depends on the rest of the program: the numbers in its names, and its places.
fn normalise(mut module: Module<'_>, gathered: &Gathered, entry: &str) -> Extract {
    let mut places = Vec::new();
    for variable in module.variables().into_iter().filter(|variable| variable.is_defined()) {
        match place(variable) {
            Some(place) => {
                variable.undefine();
                variable.set_name(&format!("{PLACE}{}", places.len()));
                places.push(place);
            }
            None => variable.set_name(""),
        }
    }
    let (mut bodies, mut counts) = (Vec::new(), HashMap::new());
    let mut unique = |name: String| match *counts.entry(name.clone()).and_modify(|n| *n += 1).or_insert(0) {
        0 => name,
        repeat => name.replacen("_", &format!("{repeat}_"), 1),
    };
    for function in module.definitions() {
        let number = number_of(*function).expect("every definition was gathered");
        function.set_name(&match function.name() {
            name if name == entry => ENTRY.to_owned(),
            name if let Some(k) = gathered.hooks.iter().position(|hook| *hook == name) => {
                HOOKS[k].0.to_owned()
            }
            _ => {
                let path = &gathered.paths[number];
                unique(messages::number_formatter(path).unwrap_or_else(|| function_name(path)))
            }
        });
        bodies.push(number);
    }
    Extract { bitcode: module.bitcode(), bodies, places }
}

fn place(variable: Variable<'_>) -> Option<Place> {
    let contents = (variable.value_type().size() == 24).then(|| variable.initial_value())??;
    let Ok([Piece::Address(file), Piece::Bytes(rest)]) = <[_; 2]>::try_from(contents.pieces()?) else {
        return None;
    };
    let Ok([Piece::Bytes(file)]) = <[_; 1]>::try_from(file.as_variable()?.initial_value()?.pieces()?) else {
        return None;
    };
    (file.ends_with(b".rs\0") && rest.starts_with(&(file.len() - 1).to_le_bytes()))
        .then_some(Place { file, rest })
}
