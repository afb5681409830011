//! The passes that a kernel goes through, in order, and the loop that runs them.
//!
//! To add a pass, write its file in [`passes`](crate::passes), add its row here, and put IR files into
//! `tests/passes/NAME`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use crate::interface::{Pass, PassContext, Target};
use crate::llvm::Module;
use crate::passes::legalize::*;
use crate::passes::optimize::*;
use crate::passes::validate::*;

/// The passes that every kernel starts with.
pub const EARLY_PASSES: &[Pass] = &[
    // Turn the host's IR into a whole program for a GPU.
    Pass::required("number-lines", number_lines::run),
    Pass::required("merge-barriers", merge_barriers::run),
    Pass::required("device-attributes", device_attributes::run),
    Pass::required("protect-formatters", protect_formatters::run),
    Pass::required("mark-team-writes", mark_team_writes::run),
    Pass::required("declare-atomics", declare_atomics::run),
    Pass::required("link-primitives", link_primitives::run),
    Pass::required("translate-host-intrinsics", translate_host_intrinsics::run),
    Pass::required("link-maths", link_maths::run),
    // Inline, and decide what needs the callers in sight.
    Pass::required("simplify", simplify::run),
    Pass::required("inline-lone-calls", inline_lone_calls::run),
    Pass::required("measure-teams", measure_teams::run),
    Pass::optional("separate-views", separate_views::run),
    Pass::required("lower-exclusive", lower_exclusive::run),
    Pass::required("check-team-writes", check_team_writes::run),
    Pass::required("expand-messages", expand_messages::run),
    Pass::optional("unroll-small-kernels", unroll_small_kernels::run),
    Pass::required("assume-large", assume_large::run),
    Pass::required("inline-lone-calls", inline_lone_calls::run),
    Pass::optional("mark-read-only", mark_read_only::run),
    Pass::required("lower-std-atomics", lower_std_atomics::run),
    // Optimise.
    Pass::optional("unroll-local-loops", unroll_local_loops::run),
    Pass::optional("choose-values", choose_values::run),
    Pass::required("llvm-O3", llvm_o3::run),
    Pass::required("fuse", fuse::run),
];

/// The passes that make a [fast copy](einkorn_primitives::bundle::FastCopy) of what the early ones have left.
pub const FAST_COPY_PASSES: &[Pass] = &[
    Pass::optional("fix-block-size", fix_block_size::run),
    Pass::optional("drop-proven-checks", drop_proven_checks::run),
    Pass::optional("assume-aligned", assume_aligned::run),
    Pass::required("reoptimise", reoptimise::run),
    // An index that came from a local array may now come from a register.
    Pass::optional("drop-proven-checks", drop_proven_checks::run),
    Pass::required("reoptimise", reoptimise::run),
    Pass::optional("plain-barriers", plain_barriers::run),
];

/// The passes that each copy then goes through. Unless they refuse it, the [target's own](Target::passes) follow.
pub const LATE_PASSES: &[Pass] = &[
    Pass::optional("mark-read-only", mark_read_only::run),
    Pass::optional("restore-alignment", restore_alignment::run),
    Pass::optional("sink-past-checks", sink_past_checks::run),
    Pass::optional("delay-index-checks", delay_index_checks::run),
    Pass::optional("drop-implied-checks", drop_implied_checks::run),
    Pass::optional("share-addresses", share_addresses::run),
    Pass::optional("narrow-indices", narrow_indices::run),
    Pass::optional("drop-fault-check", drop_fault_check::run),
    Pass::required("lower-markers", lower_markers::run),
    // Refuse what a GPU cannot do.
    Pass::required("measure", measure::run),
    Pass::required("unsupported", unsupported::run),
    Pass::required("host-pointers", host_pointers::run),
    Pass::required("size-limits", size_limits::run),
];

/// The passes that all targets share.
pub fn shared_passes() -> impl Iterator<Item = &'static Pass> {
    [EARLY_PASSES, FAST_COPY_PASSES, LATE_PASSES].into_iter().flatten()
}

/// All passes that a kernel for `target` goes through.
pub fn passes_for(target: &dyn Target) -> impl Iterator<Item = &'static Pass> + use<> {
    shared_passes().chain(target.passes())
}

/// Runs the passes on one module.
#[derive(Clone)]
pub struct Runner<'a> {
    disabled: &'a [String],
    /// The folder for the IR that each pass leaves.
    folder: Option<PathBuf>,
    /// The rows that it has gone through.
    step: usize,
    last_text: String,
}

impl<'a> Runner<'a> {
    pub fn new(disabled: &'a [String]) -> Self {
        Self { disabled, folder: None, step: 0, last_text: String::new() }
    }

    /// Has the module written to `folder` now, and after each later pass that changes it.
    pub fn emit_ir(&mut self, folder: PathBuf, module: &mut Module<'_>) -> Result<()> {
        // An earlier attempt at the kernel may have left files.
        _ = fs::remove_dir_all(&folder);
        (self.folder, self.last_text) = (Some(folder), String::new());
        self.write("input", module)
    }

    pub fn run<'c>(
        &mut self,
        passes: &[Pass],
        module: &mut Module<'c>,
        context: &mut PassContext<'c>,
    ) -> Result<()> {
        for pass in passes {
            self.step += 1;
            if pass.is_optional && self.disabled.iter().any(|name| name == pass.name) {
                continue;
            }
            let mut run = || {
                (pass.run)(module, context)?;
                module.sweep();
                self.write(pass.name, module)?;
                // The tool is built with debug assertions for its tests.
                if cfg!(debug_assertions) || self.folder.is_some() { module.verify() } else { Ok(()) }
            };
            run().with_context(|| format!("in the pass `{}`", pass.name))?;
        }
        Ok(())
    }

    fn write(&mut self, name: &str, module: &mut Module<'_>) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let text = module.text();
        if text != self.last_text {
            let path = folder.join(format!("{:02}-{name}.ll", self.step));
            let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, &text));
            written.with_context(|| format!("cannot write {}", path.display()))?;
            self.last_text = text;
        }
        Ok(())
    }
}
