//! Pulls what the kernels reach out of the program, into one module without debug information.
//!
//! Each definition is renamed to a number, so that names from different units cannot clash. The source map uses the
//! same numbers.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};
use einkorn_primitives::abi;
use einkorn_primitives::kernel::KernelId;

use super::libcalls::rewrite;
use super::program::Program;
use super::substitutes::{Substitute, substitute};
use super::{NewMachine, barrier_copies, descriptor};
use crate::interface::Kernel;
use crate::ir::inputs::CodegenUnit;
use crate::ir::source_map::{Recorder, SourceMap};
use crate::ir::symbols::{hook, path_of};
use crate::llvm::{self, Context, Function, Global, Type};

const PREFIX: &str = "reached.";

/// The number of a definition in the gathered module.
pub fn number_of(global: Global<'_>) -> Option<usize> {
    number_in(&global.name())
}

fn number_in(name: &str) -> Option<usize> {
    name.strip_prefix(PREFIX)?.parse().ok()
}

pub struct Gathered {
    pub bitcode: Vec<u8>,
    /// Each kernel, and the name of its entry.
    pub kernels: Vec<(Kernel, String)>,
    /// The name of each of the [hooks](hook).
    pub hooks: Vec<String>,
    /// The path of each definition, by its number.
    pub paths: Vec<String>,
    pub sources: SourceMap,
    /// For each kernel, the units that hold its descriptor and all that it reaches.
    pub origins: HashMap<KernelId, BTreeSet<usize>>,
}

/// Gathers the kernels for which `is_wanted` holds, which is called once for each. Returns `None` if there are none.
///
/// `has_vendor_maths` says that every target has its vendor's maths library, so that none needs the portable one.
pub fn gather(
    units: &[CodegenUnit<'_>],
    machine: NewMachine,
    has_vendor_maths: bool,
    is_wanted: &mut dyn FnMut(&Kernel) -> bool,
) -> Result<Option<Gathered>> {
    llvm::describe_task("reading the program's bitcode".to_owned());
    let context = Context::new();
    let program = Program::new(&context, units)?;
    let mut walk = Walk {
        program: &program,
        has_vendor_maths,
        names: HashMap::new(),
        reached: Vec::new(),
        edges: Vec::new(),
    };

    let (mut kernels, mut homes, mut seen) = (BTreeMap::new(), HashMap::new(), HashSet::new());
    for unit in (0..units.len()).filter(|&unit| descriptor::may_hold_kernels(&units[unit])) {
        for (kernel, entry) in descriptor::kernels(&program, unit)? {
            if seen.insert(kernel.id) && is_wanted(&kernel) {
                homes.insert(kernel.id, unit);
                kernels.insert(kernel.id, (kernel, walk.resolve(unit, entry)?));
            }
        }
    }
    if kernels.is_empty() {
        return Ok(None);
    }
    let hooks = hook::ALL.iter().map(|(_, path)| walk.look_up(0, path, None)).collect::<Result<Vec<_>>>()?;
    walk.follow()?;
    walk.mark_copied_barriers();
    let paths = walk.reached.iter().map(|(_, global)| path_of(&global.name())).collect();
    let origins = kernels
        .iter()
        .map(|(id, (_, entry))| (*id, walk.units_behind(hooks.iter().chain([entry]), homes[id])));
    let origins = origins.collect();
    let used_units = walk.rename();

    let mut whole = machine()?.module(&context)?;
    let mut recorder = Recorder::default();
    for (_, mut module) in program.into_modules().filter(|(unit, _)| used_units.contains(unit)) {
        module.sweep();
        module.drop_linker_lists();
        for global in module.globals().into_iter().filter(|global| global.is_defined()) {
            match (number_of(global), global.as_function()) {
                (Some(number), Some(function)) => recorder.record(number, function),
                (Some(_), None) => {}
                (None, _) => global.internalise(),
            }
        }
        module.strip_debug_info();
        whole.link(module)?;
    }
    let kernels = kernels.into_values().collect();
    Ok(Some(Gathered {
        bitcode: whole.bitcode(),
        kernels,
        hooks,
        paths,
        sources: recorder.finish(),
        origins,
    }))
}

struct Walk<'p, 'c> {
    program: &'p Program<'c>,
    has_vendor_maths: bool,
    /// The name in the gathered module of each global that has been resolved.
    names: HashMap<Global<'p>, String>,
    /// The definitions to take, with their units.
    reached: Vec<(usize, Global<'p>)>,
    /// For each visited definition, the numbers of the definitions that it refers to.
    edges: Vec<BTreeSet<usize>>,
}

impl<'p> Walk<'p, '_> {
    /// Visits every definition that was reached, and those that it reaches in turn.
    fn follow(&mut self) -> Result<()> {
        while let Some(&(unit, global)) = self.reached.get(self.edges.len()) {
            if let Some(function) = global.as_function() {
                function.load();
                rewrite(function);
            }
            let mut edges = BTreeSet::new();
            for other in global.references() {
                edges.extend(number_in(&self.resolve(unit, other)?));
            }
            self.edges.push(edges);
        }
        Ok(())
    }

    /// Finds the calls that may lead to a barrier, and has [`barrier_copies`] mark the copies among them.
    fn mark_copied_barriers(&self) {
        let mut with_barrier: HashSet<_> = barrier_copies::PRIMITIVES.map(String::from).into();
        let functions = self.reached.iter().filter_map(|(_, global)| global.as_function());
        let callees = |function: Function<'p>| {
            let calls = function.instructions().into_iter();
            calls.filter_map(|call| Some((call, self.names.get(&*call.called_function()?)?))).collect()
        };
        let calls: Vec<(_, Vec<_>)> = functions.map(|each| (&self.names[&*each], callees(each))).collect();
        let mut known = 0;
        while std::mem::replace(&mut known, with_barrier.len()) < with_barrier.len() {
            for (caller, calls) in calls.iter().rev() {
                if calls.iter().any(|(_, callee)| with_barrier.contains(*callee)) {
                    with_barrier.insert(caller.to_string());
                }
            }
        }
        for (_, calls) in calls {
            barrier_copies::mark(
                calls.into_iter().filter(|call| with_barrier.contains(call.1)).map(|call| call.0),
            );
        }
    }

    /// Returns the unit `home`, and the units of all that the definitions `roots` reach.
    fn units_behind<'r>(&self, roots: impl Iterator<Item = &'r String>, home: usize) -> BTreeSet<usize> {
        let (mut pending, mut seen) =
            (Vec::from_iter(roots.filter_map(|root| number_in(root))), HashSet::new());
        while let Some(number) = pending.pop() {
            if seen.insert(number) {
                pending.extend(&self.edges[number]);
            }
        }
        seen.into_iter().map(|number| self.reached[number].0).chain([home]).collect()
    }

    /// Decides what stands for `global` on the device, and returns its name there.
    fn resolve(&mut self, unit: usize, global: Global<'p>) -> Result<String> {
        if let Some(name) = self.names.get(&global) {
            return Ok(name.clone());
        }
        let symbol = global.name();
        let substitute = substitute(&symbol, self.has_vendor_maths);
        if let (Some(kind @ (Substitute::Freeze | Substitute::Zero)), Some(variable)) =
            (&substitute, global.as_variable())
        {
            variable.make_constant();
            if matches!(kind, Substitute::Zero) && variable.is_defined() {
                variable.zero();
            }
        }
        let name = match (substitute, global.as_function()) {
            (Some(Substitute::Leave), _) => symbol,
            (Some(Substitute::Rename(other)), _) if global.value_type().is_function() => {
                self.look_up(unit, &other, Some(global.value_type()))?
            }
            (Some(Substitute::Exit { hook, leading, located }), Some(_)) => {
                self.take(unit, exit(global, hook, leading, located)?)
            }
            _ => match (global.aliasee(), global.as_variable()) {
                (Some(aliasee), _) => self.resolve(unit, aliasee)?,
                _ if symbol.starts_with("llvm.") => symbol,
                _ if !global.is_defined() => self.look_up(unit, &symbol, Some(global.value_type()))?,
                // The GPU would get a copy of the static's initial value, and silently miss the host's writes.
                (_, Some(variable)) if !variable.is_constant() || variable.is_thread_local() => {
                    variable.undefine();
                    symbol
                }
                _ => self.take(unit, global),
            },
        };
        self.names.insert(global, name.clone());
        Ok(name)
    }

    fn look_up(&mut self, from: usize, symbol: &str, expected: Option<Type<'p>>) -> Result<String> {
        let found = self.program.find(symbol, from)?;
        let fits = found.is_some_and(|(_, global)| expected.is_none_or(|ty| ty == global.value_type()));
        ensure!(
            fits || !symbol.starts_with(abi::CRATE),
            "`{symbol}` is missing or does not fit this toolchain's standard library; \
             use the versions of cargo-einkorn and Rust that the program's einkorn supports"
        );
        found.map_or_else(|| Ok(symbol.to_owned()), |(unit, global)| self.resolve(unit, global))
    }

    fn take(&mut self, unit: usize, definition: Global<'p>) -> String {
        let name = format!("{PREFIX}{}", self.reached.len());
        self.reached.push((unit, definition));
        self.names.insert(definition, name.clone());
        name
    }

    /// Renames each global as `resolve` has decided. Returns the units that hold a gathered definition.
    fn rename(self) -> BTreeSet<usize> {
        let taken: HashSet<_> = self.reached.iter().map(|(_, global)| *global).collect();
        for global in &taken {
            global.set_name(&self.names[global]);
            global.export();
        }
        for (global, name) in self.names.iter().filter(|(global, _)| !taken.contains(global)) {
            if global.is_defined() || global.name() != *name {
                global.set_name("");
                global.replace_uses(*global.module().declare(name, global.value_type()));
            }
        }
        self.reached.iter().map(|(unit, _)| *unit).collect()
    }
}

/// A new function with the signature of `panic`, which passes some of its parameters to `hook`.
fn exit<'p>(panic: Global<'p>, hook: &str, leading: usize, located: bool) -> Result<Global<'p>> {
    let module = panic.module();
    let function = |name: &str, ty| module.declare(name, ty).as_function().expect("the type is a function's");
    let stub = function(&format!("exit.{}", panic.name()), panic.value_type());
    let all = stub.parameters();
    let last = all.last().filter(|last| located && last.ty().is_pointer());
    ensure!(
        all.len() >= leading + usize::from(located) && last.is_some() == located,
        "this toolchain's `{}` has an unknown signature",
        path_of(&panic.name())
    );
    let arguments: Vec<_> = all[..leading].iter().chain(last).copied().collect();
    let ty = Type::void(module).function(arguments.iter().map(|argument| argument.ty()));
    stub.define_as_exit(function(hook, ty), &arguments);
    stub.add_attribute("noreturn");
    Ok(*stub)
}
