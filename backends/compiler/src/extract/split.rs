//! Cuts the gathered module into one for each kernel, in a form that depends on that kernel's code alone.

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use einkorn_primitives::message;
use rayon::prelude::*;

use super::NewMachine;
use super::reachable::{Gathered, number_of};
use crate::interface::{Kernel, PanicLocation};
use crate::ir::symbols::{ENTRY, LOCATION, NUMBER_FORMATTER, function_name, hook};
use crate::llvm::{Context, Machine, Module, Piece, Variable};

/// Opening a module costs time for each of its symbols. So the whole is cut into groups of this many kernels
/// first, and only a group is opened for each kernel.
const GROUP: usize = 12;

pub struct Extract {
    pub bitcode: Vec<u8>,
    /// The numbers of the functions that it defines, in order.
    pub bodies: Vec<usize>,
    pub locations: Vec<PanicLocation>,
}

/// Calls `job` on each kernel, in parallel.
pub fn each_kernel<T: Send>(
    gathered: &Gathered,
    machine: NewMachine,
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

/// Removes what depends on the rest of the program, for a stable cache key: numbered names and panic locations.
fn normalise(mut module: Module<'_>, gathered: &Gathered, entry: &str) -> Extract {
    let mut locations = Vec::new();
    for variable in module.variables().into_iter().filter(|variable| variable.is_defined()) {
        match location(variable) {
            Some(location) => {
                variable.undefine();
                variable.set_name(&format!("{LOCATION}{}", locations.len()));
                locations.push(location);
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
                hook::ALL[k].0.to_owned()
            }
            _ => {
                let path = &gathered.paths[number];
                unique(number_formatter(path).unwrap_or_else(|| function_name(path)))
            }
        });
        bodies.push(number);
    }
    Extract { bitcode: module.bitcode(), bodies, locations }
}

fn location(variable: Variable<'_>) -> Option<PanicLocation> {
    let contents = (variable.value_type().size() == 24).then(|| variable.initial_value())??;
    let Ok([Piece::Address(file), Piece::Bytes(rest)]) = <[_; 2]>::try_from(contents.pieces()?) else {
        return None;
    };
    let Ok([Piece::Bytes(file)]) = <[_; 1]>::try_from(file.as_variable()?.initial_value()?.pieces()?) else {
        return None;
    };
    (file.ends_with(b".rs\0") && rest.starts_with(&(file.len() - 1).to_le_bytes()))
        .then_some(PanicLocation { file, rest })
}

/// The name that the function with this path gets in a kernel's module, if it formats a number.
fn number_formatter(path: &str) -> Option<String> {
    let (type_name, trait_name) =
        path.strip_prefix('<')?.strip_suffix(">::fmt")?.split_once(" as core::fmt::")?;
    Some(format!("fn{NUMBER_FORMATTER}{}", message::kind(type_name, trait_name)?))
}
