//! `cargo einkorn`: cargo, with each kernel also compiled for GPUs.
//!
//! One executable has four roles. As the command, it [runs cargo](cargo) with itself in place of rustc's
//! wrapper, rustdoc and the linker: the [`shims`]. As the linker it sees the whole program's bitcode, and
//! adds the [`device`] code.

mod cargo;
mod command;
mod device;
mod doctor;
mod inputs;
mod llvm;
mod maths;
mod new;
mod report;
mod settings;
mod shims;
mod toolchain;

use std::process::ExitCode;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let program = arguments.next().unwrap_or_default();
    let outcome = match shims::Role::of(program.as_ref()) {
        Some(role) => role.play(arguments.collect()),
        None => command::run(arguments.collect()),
    };
    outcome.unwrap_or_else(|error| {
        report::fail(&[report::Diagnostic::plain(format!("{error:#}"))]);
        ExitCode::FAILURE
    })
}
