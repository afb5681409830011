//! Runs each pass on the IR files in `tests/passes/NAME`, and verifies the module afterwards.
//!
//! A file whose name starts with `keeps_` must come out unchanged, with no violation and no new fact. Any other has
//! [filecheck](https://docs.rs/filecheck) directives such as `; check:` and `; not:`, which the output must match.
//! Violations and facts are appended to the output as comments.
//!
//! - Each file gets those declarations of `tests/passes/prelude.ll` that it uses.
//! - A line `; with: WORD...` changes the context, as the table at [`run`] shows. Unless it names a target, the file is
//!   compiled for the first one that has the pass.
//! - An instruction that ends in `; times N` stands for that many copies.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use einkorn_primitives::bundle::Field;
use einkorn_primitives::kernel::{MAX_PARAMETER_BYTES, Parameter, Tuning};
use filecheck::{CheckerBuilder, NO_VARIABLES};

use crate::analysis::load_bound::LoadBound;
use crate::interface::{Facts, Job, Kernel, Pass, PassContext, Target};
use crate::llvm::Module;
use crate::passes::host::{self, HostContext};
use crate::{pipeline, targets};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes");

/// A pass on the host's code, as one on a kernel. A file that defines `@always` has every loop vectorised that can be.
const fn on_host<const K: usize>() -> Pass {
    Pass::optional(host::PASSES[K].name, |module, _| {
        let context =
            HostContext { units: &[], always_vectorises: module.global("always").is_some(), remarks: None };
        (host::PASSES[K].run)(module, &context)
    })
}

const HOST_PASSES: [Pass; host::PASSES.len()] = [
    on_host::<0>(),
    on_host::<1>(),
    on_host::<2>(),
    on_host::<3>(),
    on_host::<4>(),
    on_host::<5>(),
    on_host::<6>(),
    on_host::<7>(),
    on_host::<8>(),
    on_host::<9>(),
    on_host::<10>(),
    on_host::<11>(),
    on_host::<12>(),
];

/// Applies each `; times N`.
fn repeat_lines(text: &str) -> Result<String> {
    let repeat = |(line, count): (&str, &str)| Ok(format!("{line}\n").repeat(count.parse()?));
    text.lines().map(|line| repeat(line.split_once("; times ").unwrap_or((line, "1")))).collect()
}

/// The prelude, with only the declarations that `text` uses and lacks. A pass might delete any others.
fn prelude_for(text: &str) -> String {
    let is_needed = |name: &str| {
        let mut uses = text.lines().filter(|line| line.contains(&format!("@{name}(")));
        uses.clone().next().is_some()
            && !uses.any(|line| line.starts_with("declare") || line.starts_with("define"))
    };
    let is_used = |line: &&str| line.split(['@', '(']).nth(1).is_none_or(is_needed);
    include_str!("../passes/prelude.ll").split_inclusive('\n').filter(is_used).collect()
}

/// For example `proof args+8:4`, for four bytes at offset 8 of the arguments.
fn describe_field(&Field { parameter, offset, bytes, role }: &Field) -> String {
    let role = match role {
        Field::PROOF => "proof".to_owned(),
        Field::CONSTANT => "constant".to_owned(),
        Field::NARROW => "narrow".to_owned(),
        alignment => format!("align{alignment}"),
    };
    format!("{role} {}+{offset}:{bytes}", ["args", "captures"][usize::from(parameter)])
}

/// The module, and all that passes have noted of it.
fn describe(module: &mut Module<'_>, context: &PassContext<'_>) -> String {
    let (mut text, facts) = (module.text(), &context.facts);
    let flags = [
        (facts.has_messages, "has_messages"),
        (facts.may_diverge, "may_diverge"),
        (facts.is_long, "is_long"),
        (facts.load_bound == Some(LoadBound::Loop), "load_bound_loop"),
        (facts.load_bound == Some(LoadBound::Straight), "load_bound_straight"),
        (facts.stack.limit().is_some(), "unbounded_stack"),
        (facts.needs_optimising, "needs_optimising"),
    ];
    flags.iter().filter(|flag| flag.0).for_each(|(_, name)| _ = writeln!(text, "; fact: {name}"));
    if facts.busy_threads > 0 {
        _ = writeln!(text, "; fact: busy_threads {}", facts.busy_threads);
    }
    if !facts.fields.is_empty() {
        _ = writeln!(
            text,
            "; fields: [{}]",
            Vec::from_iter(facts.fields.iter().map(describe_field)).join(", ")
        );
    }
    context.violations.iter().for_each(|each| _ = writeln!(text, "; violation: {:?}", each.cause));
    text
}

const OPTIONS: [&str; 13] = [
    "default_block",
    "fused",
    "launch_bounds",
    "any_block",
    "large_block",
    "large_captures",
    "most_captures",
    "lines",
    "no_arguments",
    "maths",
    "fast_copy",
    "needs_optimising",
    "loops",
];

/// Returns the descriptions before and after the pass.
///
/// | Word behind `; with:` | Effect |
/// |---|---|
/// | `fused`, `launch_bounds` | The kernel's range has that setting |
/// | `any_block`, `large_block` | The block size is chosen at the launch, or is 512, in place of 256 |
/// | `large_captures`, `most_captures` | The kernel's parameters are one byte over the limit, or just at it |
/// | `lines`, `no_arguments` | Sets `tracks_lines`, or clears `formats_arguments` |
/// | `maths` | The vendor's maths library is `tests/passes/maths.ll` |
/// | `fast_copy`, `default_block`, `needs_optimising`, `loops` | Sets `is_fast_copy`, `has_default_block` or that fact |
/// | The name of a target | The file is compiled for that target |
/// | The name of another pass | That pass runs first |
fn run(pass: &Pass, target: &'static dyn Target, text: &str) -> Result<[String; 2]> {
    let lines = text.lines().filter_map(|line| line.strip_prefix("; with:"));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    let has = |word| words.contains(&word);
    let target = words.iter().find_map(|word| targets::find(word).ok()).unwrap_or(target);
    let choose = |choices: [(&str, usize); 2], default| {
        choices.into_iter().find(|choice| words.contains(&choice.0)).map_or(default, |choice| choice.1)
    };
    let room = MAX_PARAMETER_BYTES - 8;
    let kernel = Kernel {
        id: [0; 16],
        name: "test".to_owned(),
        args: Parameter { size: 8, align: 8 },
        captures: Parameter {
            size: choose([("large_captures", room + 1), ("most_captures", room)], 0),
            align: 8,
        },
        tuning: Tuning {
            fused: has("fused").into(),
            has_fast_copy: has("fast_copy").into(),
            min_blocks: has("launch_bounds").into(),
            block: choose([("any_block", 0), ("large_block", 512)], 256) as u32,
        },
    };
    let (llvm, machine) = (super::context(), target.machine()?);
    let library = [llvm.parse(include_str!("../passes/maths.ll"))?.bitcode()];
    let layout = machine.module(&llvm)?.text();
    let mut module = llvm.parse(&[layout, prelude_for(text), repeat_lines(text)?].concat())?;
    module.verify()?;
    let mut context = PassContext {
        target,
        machine,
        job: Job { kernel: &kernel, bitcode: &[], name: "test", symbol: "test_0", locations: &[] },
        maths: if has("maths") { &library } else { &[] },
        recursion_bytes: 8192,
        tracks_lines: has("lines"),
        formats_arguments: !has("no_arguments"),
        facts: Facts {
            is_fast_copy: has("fast_copy"),
            has_default_block: has("default_block"),
            needs_optimising: has("needs_optimising"),
            loops: has("loops"),
            ..Facts::default()
        },
        violations: Vec::new(),
    };
    for &word in &words {
        match pipeline::passes_for(target).find(|pass| pass.name == word) {
            Some(earlier) => (earlier.run)(&mut module, &mut context)?,
            None => ensure!(OPTIONS.contains(&word) || word == target.name(), "`{word}` means nothing"),
        }
    }
    let before = describe(&mut module, &context);
    (pass.run)(&mut module, &mut context)?;
    module.verify()?;
    Ok([before, describe(&mut module, &context)])
}

fn check(pass: &Pass, target: &'static dyn Target, file: &Path) -> Result<()> {
    let text = fs::read_to_string(file)?;
    let [before, after] = run(pass, target, &text)?;
    if file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("keeps_")) {
        ensure!(before == after, "the pass has changed it to:\n{after}");
        return Ok(());
    }
    let checker = CheckerBuilder::new().text(&text)?.finish();
    ensure!(
        !checker.is_empty() && before != after,
        "it has no directive, or the pass has not changed it:\n{after}"
    );
    match checker.explain(&after, NO_VARIABLES)? {
        (true, _) => Ok(()),
        (false, explanation) => bail!(explanation),
    }
}

/// `PASS=NAME` in the environment selects one pass.
#[test]
fn each_pass_fires_and_holds_back_as_its_files_say() {
    if let Ok(name) = std::env::var("PASS") {
        assert!(Path::new(FOLDER).join(&name).is_dir(), "there is no folder tests/passes/{name}");
    }
    let (mut seen, mut failures) = (Vec::new(), String::new());
    let all = targets::all().flat_map(|target| pipeline::passes_for(target).map(move |pass| (target, pass)));
    for (target, pass) in all.chain(std::iter::repeat(targets::all().next().unwrap()).zip(&HOST_PASSES)) {
        if seen.contains(&pass.name) {
            continue;
        }
        seen.push(pass.name);
        if std::env::var("PASS").is_ok_and(|name| name != pass.name) {
            continue;
        }
        let entries = fs::read_dir(Path::new(FOLDER).join(pass.name)).into_iter().flatten();
        let files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        if files.iter().all(|file| file.file_name().unwrap().to_string_lossy().starts_with("keeps_")) {
            _ = writeln!(failures, "tests/passes/{} has no file on which the pass fires", pass.name);
        }
        for file in files {
            _ = check(pass, target, &file)
                .map_err(|cause| writeln!(failures, "{}: {cause:#}\n", file.display()));
        }
    }
    let folders = fs::read_dir(FOLDER).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    for folder in folders.filter(|folder| !seen.iter().any(|name| folder.file_name() == *name)) {
        _ = writeln!(failures, "{} belongs to no pass", folder.path().display());
    }
    assert!(failures.is_empty(), "{failures}");
}
