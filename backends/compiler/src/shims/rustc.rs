//! The shims for rustc and rustdoc. They add the flags that keep bitcode, and that make einkorn the linker.

use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use annotate_snippets::Renderer;
use anyhow::{Context as _, Result};

use super::flags::Flags;
use super::linker::{self, LinkOptions};
use super::{Role, archive, exit_code, hints, wait_for};
use crate::interface::report::Diagnostic;
use crate::interface::settings::{self, Settings};
use crate::interface::{report, toolchain};
use crate::llvm::{NO_ALIAS_SCOPES, NO_INJECTED_CONDITIONS, NO_MASKED_TAILS};

pub fn wrap(settings: &Settings, arguments: Vec<OsString>) -> Result<ExitCode> {
    let mut arguments = arguments.into_iter();
    let rustc = arguments.next().context("cargo did not name rustc")?;
    let mut flags = Flags::new(arguments)?;
    let mut command = Command::new(settings.wrapper.as_deref().map_or(&*rustc, Path::as_os_str));
    command.args(settings.wrapper.is_some().then_some(rustc));

    let is = |kinds: &[&str]| {
        flags.values("--crate-type").flat_map(|list| list.split(',')).any(|each| kinds.contains(&each))
    };
    let is_compiling = flags.values("--emit").any(|list| list.split(',').any(|each| each == "link"));
    let is_linked = is(&["bin", "cdylib", "dylib", "proc-macro"])
        || flags.has("--test")
        || flags.values("--crate-type").next().is_none();
    let is_tool = is(&["proc-macro"])
        || flags.values("--extern").any(|name| name == "proc_macro")
        || flags.values("--crate-name").any(|name| name.starts_with("build_script_"));
    let (is_archived, mut archive_options) = (is(&["staticlib"]), None);
    if is_compiling {
        flags.values("--target").try_for_each(toolchain::check_target)?;
        // With the checks of a debug build, reporting a fault could fault, and every kernel would recurse.
        if flags.values("--crate-name").any(|name| name == "einkorn_primitives") && !is_linked {
            for (option, value) in
                [("opt-level", "3"), ("debug-assertions", "off"), ("overflow-checks", "off")]
            {
                flags.remove_codegen(option);
                flags.add(&format!("-C{option}={value}"));
            }
        }
        if flags.values("--crate-name").any(|name| name == "einkorn") {
            flags.add("--cfg=has_device_compiler");
        }
        let link_options = keep_bitcode(&mut flags, !is_tool);
        if is_linked || is_archived {
            link_through_einkorn(settings, &mut flags, &link_options, &mut command)?;
        }
        archive_options = is_archived.then_some(link_options);
    }
    let _file = flags.pass(&mut command)?;
    let may_launch = flags.values("--extern").any(|name| name.starts_with("einkorn="));
    let code = match is_json(&flags) {
        true if is_linked || may_launch => {
            relay(&mut command, &flags, tempfile::NamedTempFile::new()?.path())?
        }
        _ => wait_for(&mut command)?,
    };
    if let Some(link_options) = archive_options.filter(|_| code == ExitCode::SUCCESS) {
        let path = output(&flags, "lib", "a").context("cargo did not say where the library goes")?;
        let errors = archive::finish(settings, &path, &link_options, lto_options(&flags))?;
        if !errors.is_empty() {
            report_errors(&errors, &flags);
            return Ok(ExitCode::FAILURE);
        }
    }
    if is_compiling && (is_linked || is_archived) && !is_tool {
        depend_on_settings(&flags)?;
    }
    Ok(code)
}

/// The path of one of rustc's outputs.
fn output(flags: &Flags, prefix: &str, extension: &str) -> Option<PathBuf> {
    let (directory, name) = (flags.values("--out-dir").next()?, flags.values("--crate-name").next()?);
    Some(
        Path::new(directory).join(format!(
            "{prefix}{name}{}.{extension}",
            flags.codegen("extra-filename").unwrap_or_default()
        )),
    )
}

/// The options that rustc would give a linker for its bitcode.
fn lto_options(flags: &Flags) -> Vec<String> {
    let level =
        flags.codegen("opt-level").map_or("0", |level| if matches!(level, "s" | "z") { "2" } else { level });
    vec![format!("-plugin-opt=O{level}")]
}

fn renderer(flags: &Flags) -> Renderer {
    let is_coloured = flags.values("--json").any(|list| list.contains("diagnostic-rendered-ansi"));
    if is_coloured { Renderer::styled() } else { Renderer::plain() }
}

fn is_json(flags: &Flags) -> bool {
    flags.values("--error-format").any(|format| format == "json")
}

/// Prints errors as rustc prints its own.
fn report_errors(errors: &[Diagnostic], flags: &Flags) {
    match is_json(flags) {
        true => errors.iter().for_each(|error| eprintln!("{}", error.json(&renderer(flags)))),
        false => report::fail(errors),
    }
}

pub fn rustdoc(settings: &Settings, arguments: Vec<OsString>) -> Result<ExitCode> {
    let mut flags = Flags::new(arguments)?;
    let mut command = Command::new(settings.rustdoc.as_deref().unwrap_or("rustdoc".as_ref()));
    if flags.has("--test") {
        let link_options = keep_bitcode(&mut flags, true);
        link_through_einkorn(settings, &mut flags, &link_options, &mut command)?;
    }
    let _file = flags.pass(&mut command)?;
    wait_for(&mut command)
}

/// Has rustc embed bitcode, with the line tables that messages need.
fn keep_bitcode(flags: &mut Flags, has_kernels: bool) -> LinkOptions {
    let line_tables =
        flags.has("-g") || flags.codegen("debuginfo").is_some_and(|level| !["0", "none"].contains(&level));
    if has_kernels {
        flags.remove_codegen("embed-bitcode");
        flags.add("-Cembed-bitcode=yes");
        for option in [NO_ALIAS_SCOPES, NO_INJECTED_CONDITIONS, NO_MASKED_TAILS] {
            flags.add(&format!("-Cllvm-args={option}"));
        }
        if !line_tables {
            flags.add("-Cdebuginfo=line-tables-only");
        }
    }
    let raises_isa = ["target-cpu", "target-feature"].iter().any(|name| flags.codegen(name).is_some());
    LinkOptions {
        raises_isa,
        linker: flags.codegen("linker").unwrap_or("cc").into(),
        has_kernels,
        line_tables,
    }
}

fn link_through_einkorn(
    settings: &Settings,
    flags: &mut Flags,
    link_options: &LinkOptions,
    command: &mut Command,
) -> Result<()> {
    if link_options.has_kernels {
        // rustc's own LTO would merge primitives and vectorise for the host before the linker saw anything.
        // Its place is taken by lld's, on the same bitcode.
        flags.remove_codegen("lto");
        flags.remove_codegen("linker-plugin-lto");
        flags.add("-Clinker-plugin-lto");
    }
    // rustc infers the kind of linker from its name, so the shim has the name of the user's. An unknown name gives the
    // default.
    let name = flags
        .codegen("linker")
        .and_then(|linker| Path::new(linker).file_name())
        .unwrap_or("einkorn".as_ref());
    let shim = Role::Linker.install(settings, name)?;
    flags.remove_codegen("linker");
    flags.add(&format!("-Clinker={}", shim.display()));
    command.env(linker::VARIABLE, serde_json::to_string(link_options)?);
    Ok(())
}

/// Runs rustc, replaces its message about a failed link by the linker's own errors, and adds [`hints`].
fn relay(command: &mut Command, flags: &Flags, report: &Path) -> Result<ExitCode> {
    let child = command.env(report::VARIABLE, report).stderr(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot run {:?}", command.get_program()))?;
    let (mut stderr, mut hints) = (std::io::stderr().lock(), hints::Hints::default());
    for line in BufReader::new(child.stderr.take().expect("it is piped")).split(b'\n') {
        let line = line?;
        let is_link_failure = memchr::memmem::find(&line, br#""message":"linking with "#).is_some();
        let errors = if is_link_failure { report::collect(report) } else { Vec::new() };
        if errors.is_empty()
            && let Some(line) = hints.rewrite(line)
        {
            stderr.write_all(&[line, b"\n".to_vec()].concat())?;
        }
        report_errors(&errors, flags);
    }
    Ok(exit_code(command, child.wait()?))
}

/// Tells cargo, through rustc's list of dependencies, to build this crate again when the settings change.
fn depend_on_settings(flags: &Flags) -> Result<()> {
    if let Some(Ok(mut list)) = output(flags, "", "d").map(|path| OpenOptions::new().append(true).open(path))
    {
        let value = std::env::var(settings::VARIABLE)?.replace('\\', r"\\");
        writeln!(list, "# env-dep:{}={value}", settings::VARIABLE)?;
    }
    Ok(())
}
