//! Turns a kernel's violations into messages: where, through which calls, why, and what to do.

use std::mem::discriminant;

use einkorn_primitives::kernel::MAX_PARAMETER_BYTES;

use crate::interface::report::{Diagnostic, Span};
use crate::interface::{Cause, Kernel, Violation};
use crate::ir::source_map::{Author, File, Frame, Sources};

const HOST_ONLY: &str = "if this kernel is meant for the CPU only, say so on its range: `(0..n).host_only()`";

/// The parts of std whose work is the operating system's.
const SYSTEM: [&str; 9] = ["io", "fs", "net", "process", "env", "time", "thread", "os", "path"];

/// Crates that use the host's instructions, and how to make them portable.
const PORTABLE: [(&str, &str); 6] = [
    ("glam", "enable glam's feature `scalar-math`"),
    ("libm", "turn off libm's feature `arch`, with `default-features = false`"),
    ("half", "turn off half's feature `std`, with `default-features = false`"),
    ("ppv_lite86", "enable ppv-lite86's feature `no_simd`"),
    ("chacha20", "build with `--cfg chacha20_backend=\"soft\"` in RUSTFLAGS"),
    ("wide", "use arrays in place of wide's types"),
];

pub fn explain(kernel: &Kernel, violations: &[Violation], sources: &Sources<'_>) -> Vec<Diagnostic> {
    let mut cases: Vec<_> =
        violations.iter().map(|each| (steps(sources.frames(&each.chain)), &each.cause)).collect();
    // An instruction that the optimiser moved has no line. Drop its error if another of the same kind has one.
    let has_line = |steps: &[&Frame]| steps.first().is_some_and(|step| step.line > 0);
    let located: Vec<_> =
        cases.iter().filter(|case| has_line(&case.0)).map(|case| discriminant(case.1)).collect();
    cases.retain(|(steps, cause)| has_line(steps) || !located.contains(&discriminant(*cause)));
    let places = |steps: &[&Frame]| {
        let has_own = steps.iter().any(|step| step.file.is_in_workspace);
        let own = steps.iter().filter(|step| step.routine.author() == Author::User);
        let own = own.filter(|step| step.file.is_in_workspace == has_own);
        own.map(|step| (step.line, step.column)).collect::<Vec<_>>()
    };
    // One call into a library can break many rules. Keep the first in the order of `Cause`, which explains most.
    cases.sort_by_key(|(steps, cause)| (places(steps), *cause));
    cases.dedup_by_key(|(steps, cause)| (places(steps), steps.is_empty().then_some(*cause)));
    // A value that is allocated on one line is often dropped on another. One error is enough.
    let is_drop = |steps: &[&Frame]| {
        steps.iter().any(|step| {
            step.routine.path().contains("drop_in_place") || step.routine.path().contains("drop_glue")
        })
    };
    if cases.iter().any(|(steps, _)| !is_drop(steps)) {
        cases.retain(|(steps, _)| !is_drop(steps));
    }

    let closure = sources.closure(&kernel.name);
    let name = kernel.name.replace("{{closure}}", "{closure}");
    let describe = |(steps, cause): (Vec<&Frame>, &Cause)| {
        let (action, remedy) = words(kernel, cause, &steps);
        let home = closure.map(|closure| span(&closure.file, closure.line, 0));
        let first =
            steps.first().filter(|step| step.line > 0).map(|step| span(&step.file, step.line, step.column));
        let mut notes = vec![match &home {
            Some(home) => format!("the kernel is `{name}`, at {}:{}", home.name, home.line),
            None => format!("the kernel is `{name}`"),
        }];
        if steps.len() > 1 {
            notes.push(
                steps
                    .iter()
                    .fold("it gets there through".to_owned(), |text, step| text + "\n  " + &call(step)),
            );
        }
        Diagnostic {
            message: format!("this kernel {action}"),
            span: first.or(home),
            notes,
            helps: remedy.into_iter().chain([HOST_ONLY.to_owned()]).collect(),
        }
    };
    cases.into_iter().map(describe).collect()
}

fn span(file: &File, line: u32, column: u32) -> Span {
    Span { name: file.name.clone(), path: file.path.clone(), line, column }
}

/// The frames to show: those from the user's closure down, with only the first of consecutive frames in std.
fn steps(frames: Vec<&Frame>) -> Vec<&Frame> {
    let mut steps: Vec<_> =
        frames.into_iter().skip_while(|frame| frame.routine.author() != Author::User).collect();
    steps.dedup_by(|next, kept| [next, kept].iter().all(|frame| frame.routine.author() == Author::Std));
    steps
}

fn call(step: &Frame) -> String {
    let path = step.routine.path().replace("{{closure}}", "{closure}");
    match step.routine.author() {
        Author::User if step.line > 0 => format!("`{path}`, at {}:{}", step.file.name, step.line),
        _ => format!("`{path}`"),
    }
}

/// What the kernel does, and the remedy.
fn words(kernel: &Kernel, cause: &Cause, steps: &[&Frame]) -> (String, Option<String>) {
    let last = steps.last().filter(|step| step.routine.author() == Author::Std);
    let module = last.and_then(|step| {
        let inner = step.file.name.rsplit_once("std/src/")?.1;
        Some(inner.split(['/', '.']).next()?).filter(|_| !inner.starts_with("thread/local"))
    });
    let portable =
        PORTABLE.iter().find(|(name, _)| steps.iter().any(|step| *step.routine.crate_name == **name));
    let portable = portable.map(|(_, remedy)| *remedy);
    let (action, remedy) = match cause {
        _ if module.is_some_and(|module| SYSTEM.contains(&module)) => (
            "does I/O or asks the operating system, which a GPU cannot".to_owned(),
            "do that before or after the launch; `println!` and `eprintln!` do work in a kernel",
        ),
        Cause::Allocation => (
            "allocates memory, which a GPU cannot".to_owned(),
            "use an array of a fixed size, or pass a view to work in",
        ),
        Cause::SharedVariable => (
            "updates a variable of a team's body from a nested closure, but each thread of a GPU has its own"
                .to_owned(),
            "return the value from `reduce` or `single`, or use `atomic()` on the team's scratch",
        ),
        Cause::Catch => (
            "catches a panic, which a GPU cannot".to_owned(),
            "use `Option` or `Result` in the kernel; its panic reaches the host as an `Err`",
        ),
        Cause::ThreadLocal(path) => (
            format!(
                "uses the thread-local `{}`, which a GPU does not have",
                path.split("::{").next().unwrap_or(path)
            ),
            "use a local variable, or pass a view",
        ),
        Cause::MutableStatic(path) => (
            format!("uses the mutable static `{path}`, which a GPU does not share with the host"),
            portable.unwrap_or("read it before the launch and capture the value, or pass a view"),
        ),
        Cause::CapturedReference => (
            "follows a captured reference, which holds an address of the host".to_owned(),
            "capture the value itself, name the constant inside the kernel, or pass a view",
        ),
        Cause::CapturedFunction => (
            "calls a captured function pointer, which holds an address of the host".to_owned(),
            "capture a closure or a function item (take it as `impl Fn`), or choose with an enum",
        ),
        Cause::ReferenceInView => (
            "keeps a reference or a function pointer in a view or a reduction, and the host and a GPU have different addresses".to_owned(),
            "store an index or an enum instead",
        ),
        Cause::Assembly => {
            ("contains assembly for the host's CPU".to_owned(), portable.unwrap_or("write that step in Rust"))
        }
        Cause::HostIntrinsic(name) => (
            format!("uses `{name}`, an instruction of the host's CPU with no portable meaning"),
            portable.unwrap_or("write that step without `std::arch`"),
        ),
        Cause::Foreign(path) => (
            format!("calls `{path}`, which is not Rust code that einkorn can see"),
            "use a Rust implementation of it",
        ),
        Cause::Unsupported(what) => {
            return (format!("uses {what}, which einkorn cannot compile for a GPU"), None);
        }
        Cause::CyclicStatic => (
            "uses statics that point to each other in a cycle, which a GPU cannot load".to_owned(),
            "link the entries by their indices in a table",
        ),
        Cause::LargeFrame { bytes, most } => (
            format!("needs {bytes} bytes of stack, and a GPU thread has at most {most}"),
            "keep large arrays in a view",
        ),
        Cause::LargeCaptures => (
            format!(
                "captures {} bytes and has {} of arguments, and a GPU takes {MAX_PARAMETER_BYTES} in all",
                kernel.captures.size, kernel.args.size
            ),
            "pass large data as a view",
        ),
    };
    (action, Some(remedy.to_owned()))
}
