//! The shims for rustc and rustdoc. They add the flags that keep bitcode, and that make einkorn the linker.

use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use annotate_snippets::Renderer;
use anyhow::{Context as _, Result};

use super::flags::Flags;
use super::linker::{self, LinkOptions};
use super::{Role, exit_code, hints, wait_for};
use crate::interface::settings::{self, Settings};
use crate::interface::{report, toolchain};
use crate::llvm::{NO_ALIAS_SCOPES, NO_INJECTED_CONDITIONS};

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
    if is_compiling && is(&["staticlib"]) && std::env::var_os("CARGO_PRIMARY_PACKAGE").is_some() {
        eprintln!("warning: a staticlib is not linked, so it gets no GPU code; build a cdylib");
    }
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
        if is_linked {
            link_through_einkorn(settings, &mut flags, link_options, &mut command)?;
        }
    }
    let _file = flags.pass(&mut command)?;
    let may_launch = flags.values("--extern").any(|name| name.starts_with("einkorn="));
    let code = match flags.values("--error-format").any(|format| format == "json") {
        true if is_linked || may_launch => {
            relay(&mut command, &flags, tempfile::NamedTempFile::new()?.path())?
        }
        _ => wait_for(&mut command)?,
    };
    if is_compiling && is_linked && !is_tool {
        depend_on_settings(&flags)?;
    }
    Ok(code)
}

pub fn rustdoc(settings: &Settings, arguments: Vec<OsString>) -> Result<ExitCode> {
    let mut flags = Flags::new(arguments)?;
    let mut command = Command::new(settings.rustdoc.as_deref().unwrap_or("rustdoc".as_ref()));
    if flags.has("--test") {
        let link_options = keep_bitcode(&mut flags, true);
        link_through_einkorn(settings, &mut flags, link_options, &mut command)?;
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
        flags.add(&format!("-Cllvm-args={NO_ALIAS_SCOPES}"));
        flags.add(&format!("-Cllvm-args={NO_INJECTED_CONDITIONS}"));
        if !line_tables {
            flags.add("-Cdebuginfo=line-tables-only");
        }
    }
    LinkOptions { linker: flags.codegen("linker").unwrap_or("cc").into(), has_kernels, line_tables }
}

fn link_through_einkorn(
    settings: &Settings,
    flags: &mut Flags,
    link_options: LinkOptions,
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
    command.env(linker::VARIABLE, serde_json::to_string(&link_options)?);
    Ok(())
}

/// Runs rustc, replaces its message about a failed link by the linker's own errors, and adds [`hints`].
fn relay(command: &mut Command, flags: &Flags, report: &Path) -> Result<ExitCode> {
    let child = command.env(report::VARIABLE, report).stderr(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot run {:?}", command.get_program()))?;
    let is_coloured = flags.values("--json").any(|list| list.contains("diagnostic-rendered-ansi"));
    let renderer = if is_coloured { Renderer::styled() } else { Renderer::plain() };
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
        for error in errors {
            writeln!(stderr, "{}", error.json(&renderer))?;
        }
    }
    Ok(exit_code(command, child.wait()?))
}

/// Tells cargo, through rustc's list of dependencies, to build this crate again when the settings change.
fn depend_on_settings(flags: &Flags) -> Result<()> {
    let (Some(directory), Some(name)) =
        (flags.values("--out-dir").next(), flags.values("--crate-name").next())
    else {
        return Ok(());
    };
    let path =
        Path::new(directory).join(format!("{name}{}.d", flags.codegen("extra-filename").unwrap_or_default()));
    if let Ok(mut list) = OpenOptions::new().append(true).open(path) {
        let value = std::env::var(settings::VARIABLE)?.replace('\\', r"\\");
        writeln!(list, "# env-dep:{}={value}", settings::VARIABLE)?;
    }
    Ok(())
}
