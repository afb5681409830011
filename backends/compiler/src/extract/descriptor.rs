//! Finds the kernels of a program, and reads their descriptors.

use std::mem::offset_of;

use anyhow::{Context as _, Result, ensure};
use einkorn_primitives::abi::VERSION_MARK;
use einkorn_primitives::kernel::{Descriptor, Parameter, Tuning};
use memchr::memmem;

use super::program::Program;
use crate::interface::Kernel;
use crate::ir::inputs::CodegenUnit;
use crate::ir::symbols::{mangled, path_of};
use crate::llvm::{Global, Piece, Value};

/// The path of the mark that every descriptor points to, without its version.
fn any_version() -> &'static str {
    VERSION_MARK.trim_end_matches(|c: char| c.is_ascii_digit())
}

/// Whether a unit may hold a descriptor. This is a quick search of its bytes, with no false negatives.
pub fn may_hold_kernels(unit: &CodegenUnit<'_>) -> bool {
    let symbol = mangled(VERSION_MARK);
    memmem::find(unit.bitcode, symbol.trim_end_matches(|c: char| c.is_ascii_digit()).as_bytes()).is_some()
}

/// The kernels that a unit describes, each with its entry.
pub fn kernels<'p>(program: &'p Program<'_>, unit: usize) -> Result<Vec<(Kernel, Global<'p>)>> {
    let mut found = Vec::new();
    for mark in program.module(unit)?.variables() {
        let symbol = mark.name();
        let path = if symbol.contains("ABI_") { path_of(&symbol) } else { continue };
        if !path.starts_with(any_version()) {
            continue;
        }
        ensure!(
            path == VERSION_MARK,
            "this cargo-einkorn ({}) does not match the program's version of einkorn; install the same version of both",
            env!("CARGO_PKG_VERSION")
        );
        for constant in mark.users() {
            if constant
                .users()
                .iter()
                .any(|user| user.as_variable().is_some_and(|variable| variable.is_constant()))
            {
                found.push(
                    read(program, unit, constant).context("a kernel's descriptor has an unknown form")?,
                );
            }
        }
    }
    Ok(found)
}

fn read<'p>(program: &'p Program<'_>, unit: usize, constant: Value<'p>) -> Option<(Kernel, Global<'p>)> {
    let (mut bytes, mut addresses) = (Vec::new(), Vec::new());
    for piece in constant.pieces()? {
        match piece {
            Piece::Bytes(more) => bytes.extend(more),
            Piece::Address(global) => {
                addresses.push(global);
                bytes.extend([0; size_of::<usize>()]);
            }
        }
    }
    let [_mark, entry, name] = addresses[..] else { return None };
    let word = |offset: usize| Some(usize::from_le_bytes(*bytes.get(offset..)?.first_chunk()?));
    let parameter = |offset| {
        Some(Parameter {
            size: word(offset + offset_of!(Parameter, size))?,
            align: word(offset + offset_of!(Parameter, align))?,
        })
    };
    let tuning = |field: usize| {
        Some(u32::from_le_bytes(*bytes.get(offset_of!(Descriptor, tuning) + field..)?.first_chunk()?))
    };
    let kernel = Kernel {
        id: *bytes.get(offset_of!(Descriptor, id)..)?.first_chunk()?,
        name: returned_text(program, unit, name).unwrap_or_else(|| "kernel".to_owned()),
        args: parameter(offset_of!(Descriptor, args))?,
        captures: parameter(offset_of!(Descriptor, captures))?,
        tuning: Tuning {
            fused: tuning(offset_of!(Tuning, fused))?,
            has_fast_copy: tuning(offset_of!(Tuning, has_fast_copy))?,
            block: tuning(offset_of!(Tuning, block))?,
            min_blocks: tuning(offset_of!(Tuning, min_blocks))?,
        },
    };
    Some((kernel, entry))
}

/// The string constant that `function` returns.
fn returned_text<'p>(program: &'p Program<'_>, unit: usize, function: Global<'p>) -> Option<String> {
    let function =
        if function.is_defined() { function } else { program.find(&function.name(), unit).ok()??.1 };
    let function = function.aliasee().unwrap_or(function).as_function()?;
    function.load();
    let text = function.references().into_iter().find_map(|global| global.as_variable()?.initial_value())?;
    match text.pieces()?.pop()? {
        Piece::Bytes(bytes) => String::from_utf8(bytes).ok(),
        Piece::Address(_) => None,
    }
}
