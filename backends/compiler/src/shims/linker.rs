//! The linker shim. It compiles the kernels and the host's bitcode, and passes both to the real linker as object files.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::{host, wait_for};
use crate::interface::report::{self, Diagnostic};
use crate::interface::settings::Settings;
use crate::ir::inputs::Input;
use crate::{driver, llvm};

/// Holds the [`LinkOptions`] as JSON.
pub const VARIABLE: &str = "EINKORN_BUILD_LINK";

/// What rustc's flags say of this link.
#[derive(Serialize, Deserialize)]
pub struct LinkOptions {
    /// The linker that rustc would have run.
    pub linker: PathBuf,
    /// False for build scripts and macros.
    pub has_kernels: bool,
    /// Whether the profile asks for debug information.
    pub line_tables: bool,
    /// Whether the whole program may use more instructions than its target's baseline.
    pub raises_isa: bool,
}

pub fn link(settings: &Settings, arguments: Vec<OsString>) -> Result<ExitCode> {
    let link_options: LinkOptions = serde_json::from_str(&std::env::var(VARIABLE)?)?;
    let (arguments, from_file) = expand(arguments)?;
    let output =
        arguments.iter().skip_while(|each| *each != "-o").nth(1).map(PathBuf::from).unwrap_or_default();
    let inputs = arguments.iter().map(|argument| Input::open(argument.as_ref()));
    let inputs: Vec<_> = inputs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let (options, mut arguments) = host::take_options(arguments);

    let scratch = tempfile::tempdir_in(&settings.cache)?;
    let host = host::PartialLink::new(&inputs, options, link_options.has_kernels);
    if !host.is_empty() {
        let objects =
            match compile(settings, &link_options, &inputs, &host, &program_name(&output), scratch.path())? {
                Ok(objects) => objects,
                Err(errors) => {
                    report::fail(&errors);
                    return Ok(ExitCode::FAILURE);
                }
            };
        let is_input = |argument: &String| inputs.iter().any(|input| input.path == *argument);
        let first = arguments.iter().position(is_input).unwrap_or(0);
        arguments.splice(first..first, objects.map(|path| path.display().to_string()));
        arguments.retain(|argument| !host.replaces(argument.as_ref()));
    }

    let mut linker = Command::new(&link_options.linker);
    if from_file {
        let file = scratch.path().join("arguments");
        fs::write(&file, arguments.iter().map(|argument| escape(argument) + "\n").collect::<String>())?;
        linker.arg(format!("@{}", file.display()));
    } else {
        linker.args(arguments);
    }
    wait_for(&mut linker)
}

/// Returns the object of the host's code and that of the GPU's, both in `scratch`, or else why kernels are refused.
pub fn compile(
    settings: &Settings,
    link_options: &LinkOptions,
    inputs: &[Input],
    host: &host::PartialLink<'_>,
    program: &str,
    scratch: &Path,
) -> Result<Result<[PathBuf; 2], Vec<Diagnostic>>> {
    llvm::on_fatal_error(|message| {
        report::fail(&[Diagnostic::plain(message.to_owned())]);
        std::process::exit(1)
    });
    if link_options.has_kernels {
        driver::start_llvm(&settings.toolchain.llvm)?;
    }
    let (compilation, units) = (
        host.start(settings, link_options.has_kernels && link_options.raises_isa, scratch)?,
        Vec::from_iter(inputs.iter().flat_map(Input::units)),
    );
    let (images, errors) = match link_options.has_kernels {
        true => driver::compile(program, &units, settings, link_options.line_tables)?,
        false => Default::default(),
    };
    if !errors.is_empty() {
        return Ok(Err(errors));
    }
    if let Some(directory) = &settings.emit_device {
        images.emit(&directory.join(program))?;
        compilation.emit(&directory.join(program))?;
    }
    compilation.finish(&images.bundle()).map(Ok)
}

/// Reads the arguments that come in files, and says whether any did.
fn expand(arguments: Vec<OsString>) -> Result<(Vec<String>, bool)> {
    let (mut words, mut from_file) = (Vec::new(), false);
    for argument in arguments {
        let argument =
            argument.into_string().map_err(|raw| anyhow!("einkorn needs paths in UTF-8, not {raw:?}"))?;
        match argument.strip_prefix('@').filter(|path| Path::new(path).is_file()) {
            Some(path) => {
                let inner =
                    shell_words::split(&fs::read_to_string(path)?).with_context(|| format!("in {path}"))?;
                words.extend(expand(inner.into_iter().map(OsString::from).collect())?.0);
                from_file = true;
            }
            None => words.push(argument),
        }
    }
    Ok((words, from_file))
}

/// An argument as linkers read it from a file.
fn escape(argument: &str) -> String {
    let escaped = |c: char| (c.is_whitespace() || "\\'\"".contains(c)).then_some('\\').into_iter().chain([c]);
    argument.chars().flat_map(escaped).collect()
}

/// The output's name, without the hash that cargo adds.
pub fn program_name(output: &Path) -> String {
    let stem = output.file_stem().unwrap_or_default().to_string_lossy();
    stem.split('-').next().unwrap_or_default().to_owned()
}
