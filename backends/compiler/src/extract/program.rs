//! The whole program's bitcode. A module is opened when a symbol in it is first needed.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;

use anyhow::{Context as _, Result};
use einkorn_primitives::abi;
use memchr::memmem;

use crate::ir::inputs::CodegenUnit;
use crate::ir::symbols::path_of;
use crate::llvm::{Context, Global, Module};

pub struct Program<'c> {
    context: &'c Context,
    pub units: &'c [CodegenUnit<'c>],
    modules: Vec<OnceCell<Module<'c>>>,
    /// The unit that exports each symbol.
    homes: HashMap<Cow<'c, str>, usize>,
    /// The symbol of each path in the primitives, whose functions the compiler looks up by path.
    support: HashMap<String, String>,
}

impl<'c> Program<'c> {
    pub fn new(context: &'c Context, units: &'c [CodegenUnit<'c>]) -> Result<Self> {
        let modules = units.iter().map(|_| OnceCell::new()).collect();
        let mut program = Self { context, units, modules, homes: HashMap::new(), support: HashMap::new() };
        let mut homes = HashMap::new();
        // Backwards, so that the first definition wins, as in a linker.
        for (number, unit) in units.iter().enumerate().rev() {
            match unit.native_exports() {
                Some(symbols) => homes.extend(symbols.into_iter().map(|symbol| (symbol.into(), number))),
                None => {
                    let exports =
                        program.module(number)?.globals().into_iter().filter(|each| each.is_exported());
                    homes.extend(exports.map(|global| (global.name().into(), number)));
                }
            }
        }
        program.homes = homes;
        let support = program.homes.keys().filter(|symbol| symbol.contains(abi::CRATE));
        program.support = support.map(|symbol| (path_of(symbol), symbol.to_string())).collect();
        Ok(program)
    }

    pub fn module(&self, unit: usize) -> Result<&Module<'c>> {
        if let Some(module) = self.modules[unit].get() {
            return Ok(module);
        }
        let CodegenUnit { bitcode, path, .. } = self.units[unit];
        let module = self.context.open(bitcode).with_context(|| format!("in {}", path.display()))?;
        Ok(self.modules[unit].get_or_init(|| module))
    }

    /// The definition of a symbol that the unit `from` declares, and the unit that holds it.
    pub fn find(&self, symbol: &str, from: usize) -> Result<Option<(usize, Global<'_>)>> {
        let symbol = self.support.get(symbol).map_or(symbol, String::as_str);
        // rustc optimises a library's native code across units after it has saved their bitcode. So the native symbol
        // tables can lack a symbol that one unit's bitcode needs from another's.
        let siblings = self.units.iter().enumerate().filter(|(number, unit)| {
            *number != from
                && unit.path == self.units[from].path
                && memmem::rfind(unit.bitcode, symbol.as_bytes()).is_some()
        });
        for unit in self.homes.get(symbol).copied().into_iter().chain(siblings.map(|(number, _)| number)) {
            if let Some(global) = self.module(unit)?.global(symbol).filter(|global| global.is_exported()) {
                return Ok(Some((unit, global)));
            }
        }
        Ok(None)
    }

    /// The modules that were opened, with their units.
    pub fn into_modules(self) -> impl Iterator<Item = (usize, Module<'c>)> {
        self.modules.into_iter().enumerate().filter_map(|(unit, module)| Some((unit, module.into_inner()?)))
    }
}
