//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use pico_args::Arguments;

use crate::device::Architecture;
use crate::{cargo, doctor, new};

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
      --recursion-bytes <N>  The stack that each GPU lane has for recursion [default: 8192]
      --library <DIR>        For `new`, the folder of the crate einkorn [default: beside this tool's source]
  -h, --help                 Print this
  -V, --version              Print the version

Environment:
  EINKORN_LIBDEVICE          NVIDIA's maths library, or `none` for the portable one
                             [default: that of the CUDA toolkit, if there is one]
  EINKORN_OCML               The same for AMD's ocml.bc [default: that of ROCm, if there is one]
";

/// What a build takes besides cargo's own arguments.
pub struct Options {
    pub architectures: Vec<Architecture>,
    pub emit: Option<PathBuf>,
    pub recursion_bytes: u64,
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
    let lists: Vec<String> = arguments.values_from_str("--gpu")?;
    let names = lists.iter().flat_map(|list| list.split(','));
    let mut architectures = names.map(|name| name.trim().parse()).collect::<Result<Vec<Architecture>>>()?;
    if architectures.is_empty() {
        architectures = Architecture::DEFAULTS.to_vec();
    }
    architectures.sort();
    architectures.dedup();
    let emit: Option<PathBuf> = arguments.opt_value_from_str("--emit-device")?;
    let recursion_bytes: Option<u32> = arguments.opt_value_from_str("--recursion-bytes")?;
    Ok(Options {
        architectures,
        emit: emit.map(std::path::absolute).transpose()?,
        recursion_bytes: recursion_bytes.unwrap_or(8192).into(),
    })
}
