//! `cargo einkorn`: cargo, with each kernel also compiled for GPUs.
//!
//! One executable has four roles. As the command, it runs cargo with itself in place of rustc's wrapper, rustdoc and
//! the linker. As the linker it sees the bitcode of the whole program, and adds the GPU code.
//!
//! Each module imports only from those below it in this list, which a test checks:
//!
//! | Module | Job |
//! |---|---|
//! | [`cli`] | The command line |
//! | [`shims`] | Stands in for rustc, rustdoc and the linker |
//! | [`driver`] | Takes a program's bitcode to the code of its kernels, or to error messages |
//! | [`pipeline`] | The ordered table of passes, and the loop that runs them on one kernel |
//! | [`cache`] | Keeps compiled kernels between builds |
//! | [`targets`] | All that differs between NVIDIA's GPUs, AMD's and OpenCL |
//! | [`extract`] | Finds the kernels, and makes a module of each |
//! | [`passes`] | One file for each pass that all targets share |
//! | [`interface`] | The traits and the data through which the modules above talk |
//! | [`analysis`] | Questions about IR, which change nothing |
//! | [`ir`] | The symbols in a kernel's module, and where its instructions come from |
//! | [`llvm`] | A safe wrapper of LLVM's C interface |

mod analysis;
mod cache;
mod cli;
mod driver;
mod extract;
mod interface;
mod ir;
mod llvm;
mod passes;
mod pipeline;
mod shims;
mod targets;
#[cfg(test)]
#[path = "../tests/unit/mod.rs"]
mod tests;

use std::process::ExitCode;

use interface::report;

/// It also replaces `malloc`, in which LLVM would spend an eighth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let program = arguments.next().unwrap_or_default();
    let outcome = match shims::Role::of(program.as_ref()) {
        Some(role) => role.play(arguments.collect()),
        None => cli::run(arguments.collect()),
    };
    outcome.unwrap_or_else(|error| {
        report::fail(&[report::Diagnostic::plain(format!("{error:#}"))]);
        ExitCode::FAILURE
    })
}
