//! LLVM's C interface, with an owner for every object. No raw handle leaves this module.
//!
//! A [`Value`] borrows its [`Module`], and whatever deletes values takes the module exclusively, so no
//! handle can dangle. Each typed handle is made by a checked cast.

mod address;
mod api;
mod block;
mod check;
mod debug;
mod emit;
mod global;
mod instruction;
mod integer;
mod machine;
mod merge;
mod module;
mod rounding;
mod spaces;
mod syntax;
mod value;

use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::path::Path;
use std::ptr::null;
use std::sync::OnceLock;

use anyhow::Result;
use api::{c_string, call};
pub use block::Block;
pub use check::Check;
pub use debug::{Location, Scope};
pub use emit::Emitter;
pub use global::{Function, Global, Variable};
pub use instruction::{Atomic, Instruction, Opcode, Ordering};
pub use integer::{Operation, Predicate};
pub use machine::Machine;
pub use merge::merge_calls;
pub use module::{Context, Module};
pub use value::{Piece, Type, Value};

/// An option for every LLVM that sees a kernel, rustc's included. LLVM 22 applies an inlined function's `noalias`
/// scopes across loop iterations, although they hold only within one call. So it miscompiles `list[k..].reverse()` in a
/// loop, for any target.
pub const NO_ALIAS_SCOPES: &str = "-enable-scoped-noalias=false";

/// An option for rustc and the host's link. LLVM would run a short loop, or a loop's last iterations, as one vector under a mask.
/// LLVM 22 can move such a load behind a store, as the pass `avoid-masked-loads` describes.
pub const NO_MASKED_TAILS: &str = "-force-tail-folding-style=none";

/// An option for rustc and the device compiler. LLVM would duplicate a loop with two bounds checks, once for each order
/// of their extents. On a GPU, that keeps the loop's loads from being issued together. The host's loops are still
/// duplicated at link time.
pub const NO_INJECTED_CONDITIONS: &str = "-simple-loop-unswitch-inject-invariant-conditions=false";

/// Loads libLLVM and returns its version.
pub fn load(path: &Path) -> Result<[u32; 3]> {
    api::open(path)?;
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: it writes three numbers.
    unsafe { call!(LLVMGetVersion(&mut major, &mut minor, &mut patch)) };
    Ok([major, minor, patch])
}

/// One of LLVM's code generators.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Backend {
    /// As in `LLVMInitializeNVPTXTarget`.
    pub name: &'static str,
    /// Whether it parses inline assembly. One that emits text does not.
    pub has_parser: bool,
    /// The process-wide options that it needs.
    pub options: &'static [&'static str],
}

/// Registers code generators, and sets LLVM's process-wide options. It is called once, before any other thread uses
/// LLVM.
pub fn initialise(path: &Path, backends: &[Backend], options: &[&str]) -> Result<()> {
    let library = api::open(path)?;
    let options = ["einkorn"].iter().chain(options).chain(backends.iter().flat_map(|each| each.options));
    let options: Vec<_> = options.map(|option| c_string(option)).collect();
    let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    for Backend { name, has_parser, .. } in backends {
        let parser = has_parser.then_some("AsmParser");
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"].into_iter().chain(parser) {
            // SAFETY: each of these initialisers takes no arguments.
            unsafe {
                library.get::<unsafe extern "C" fn()>(format!("LLVMInitialize{name}{part}").as_bytes())?()
            };
        }
    }
    // SAFETY: LLVM copies the options, and the handler lives as long as the process.
    unsafe {
        call!(LLVMParseCommandLineOptions(options.len() as i32, options.as_ptr(), null()));
        call!(LLVMInstallFatalErrorHandler(Some(fatal_error)));
    }
    Ok(())
}

thread_local! {
    static TASK: RefCell<String> = const { RefCell::new(String::new()) };
}

static ON_FATAL: OnceLock<fn(&str) -> !> = OnceLock::new();

/// Sets what ends the process if LLVM gives up, in place of its abort.
pub fn on_fatal_error(exit: fn(&str) -> !) {
    ON_FATAL.get_or_init(|| exit);
}

/// Names what this thread is doing, for the message of a fatal error.
pub fn describe_task(task: String) {
    TASK.set(task);
}

extern "C" fn fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    if let Some(exit) = ON_FATAL.get() {
        exit(&format!("LLVM failed while {}: {reason}", TASK.take()));
    }
}
