//! The command line.

mod cargo;
mod doctor;
mod new;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use pico_args::Arguments;

use crate::interface::Target;
use crate::passes::host;
use crate::{pipeline, targets};

const USAGE: &str = "\
Builds a program that uses einkorn, with its kernels also compiled for GPUs.

Usage: cargo einkorn <build|run|test|bench|install> [OPTIONS] [CARGO'S ARGUMENTS]
       cargo einkorn new <FOLDER> [--library <DIR>] [ARGUMENTS OF `cargo new`]
       cargo einkorn doctor

As in cargo, b, r and t are short for build, run and test.

Options:
      --gpu <LIST>           Architectures, such as sm_80,gfx90a. NVIDIA's code runs on all later ones too,
                             and AMD's only on its own [default: sm_70,sm_90]
      --emit-device <DIR>    Write each kernel's code under DIR
      --emit-ir <DIR>        Write each kernel's LLVM IR under DIR, after each pass that changes it
      --disable-pass <LIST>  Leave out these optimisations, or `all`
      --recursion-bytes <N>  The stack that each GPU thread has for recursion [default: 8192]
      --library <DIR>        For `new`, the folder of the crate einkorn [default: beside this tool's source]
  -h, --help                 Print this
  -V, --version              Print the version

Environment:
  EINKORN_LIBDEVICE          NVIDIA's maths library, or `none` for the portable one
                             [default: that of the CUDA toolkit, if there is one]
  EINKORN_OCML               The same for AMD's ocml.bc [default: that of ROCm, if there is one]
";

/// What a build takes besides cargo's own arguments.
struct Options {
    /// In the order of [`targets::all`].
    targets: Vec<&'static dyn Target>,
    emit_device: Option<PathBuf>,
    emit_ir: Option<PathBuf>,
    disabled_passes: Vec<String>,
    recursion_bytes: u64,
}

pub fn run(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    // Cargo passes the name of the subcommand first.
    if arguments.first().is_some_and(|first| first == "einkorn") {
        arguments.remove(0);
    }
    let for_program =
        arguments.split_off(arguments.iter().position(|each| each == "--").unwrap_or(arguments.len()));
    let mut arguments = Arguments::from_vec(arguments);
    let subcommand = arguments.subcommand()?;
    if arguments.contains(["-h", "--help"]) {
        print!("{USAGE}");
        return Ok(ExitCode::SUCCESS);
    }
    match subcommand.as_deref() {
        Some(name @ ("build" | "run" | "test" | "bench" | "install" | "b" | "r" | "t")) => {
            let options = options(&mut arguments)?;
            cargo::run(name, options, arguments, for_program)
        }
        Some("new") => new::run(arguments),
        Some("doctor") => match arguments.finish().iter().chain(&for_program).next() {
            Some(extra) => bail!("`cargo einkorn doctor` takes no arguments, but got `{}`", extra.display()),
            None => Ok(doctor::run()),
        },
        Some(other) => bail!("`cargo einkorn {other}` is not a command; see `cargo einkorn --help`"),
        None if arguments.contains(["-V", "--version"]) => {
            println!("cargo-einkorn {}", env!("CARGO_PKG_VERSION"));
            Ok(ExitCode::SUCCESS)
        }
        None => {
            eprint!("{USAGE}");
            Ok(ExitCode::FAILURE)
        }
    }
}

fn options(arguments: &mut Arguments) -> Result<Options> {
    let mut gpus = list(arguments, "--gpu")?;
    if gpus.is_empty() {
        gpus = targets::DEFAULTS.map(String::from).into();
    }
    gpus.iter().try_for_each(|name| targets::find(name).map(drop))?;
    let mut folder = |option| -> Result<_> {
        Ok(arguments.opt_value_from_str::<_, PathBuf>(option)?.map(std::path::absolute).transpose()?)
    };
    Ok(Options {
        targets: targets::all().filter(|target| gpus.contains(&target.name())).collect(),
        emit_device: folder("--emit-device")?,
        emit_ir: folder("--emit-ir")?,
        disabled_passes: disabled_passes(&list(arguments, "--disable-pass")?)?,
        recursion_bytes: arguments.opt_value_from_str::<_, u32>("--recursion-bytes")?.unwrap_or(8192).into(),
    })
}

/// The values of an option that may be repeated, and that takes a list with commas.
fn list(arguments: &mut Arguments, option: &'static str) -> Result<Vec<String>> {
    let lists: Vec<String> = arguments.values_from_str(option)?;
    Ok(lists.iter().flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()).collect())
}

/// The optional passes that `names` select, sorted so that their order does not reach the cache's keys.
fn disabled_passes(names: &[String]) -> Result<Vec<String>> {
    let on_device = targets::all().flat_map(pipeline::passes_for).map(|pass| (pass.name, pass.is_optional));
    let passes =
        Vec::from_iter(on_device.chain(host::PASSES.iter().map(|pass| (pass.name, pass.is_optional))));
    let optional = BTreeSet::from_iter(passes.iter().filter(|pass| pass.1).map(|pass| pass.0));
    if let Some(name) = names.iter().find(|&name| name != "all" && !optional.contains(name.as_str())) {
        let choices = format!("`--disable-pass` takes {}, or all", Vec::from_iter(optional).join(", "));
        ensure!(passes.iter().any(|pass| pass.0 == name), "there is no pass `{name}`; {choices}");
        bail!("the pass `{name}` is required; {choices}");
    }
    let is_named = |pass: &&str| names.iter().any(|name| name == pass || name == "all");
    Ok(optional.into_iter().filter(is_named).map(String::from).collect())
}
