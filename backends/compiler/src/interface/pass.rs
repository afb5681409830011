//! What a pass is, and what it may use.

use anyhow::Result;
use einkorn_primitives::bundle::Field;

use super::{Job, Target, Violation};
use crate::analysis::load_bound::LoadBound;
use crate::analysis::stack::Stack;
use crate::llvm::{Machine, Module};

/// One step of the [pipeline](crate::pipeline).
pub struct Pass {
    /// The name that `--disable-pass` takes, and that `--emit-ir` gives the pass's file.
    pub name: &'static str,
    /// Whether it only makes the kernel faster, so that a user may turn it off.
    pub is_optional: bool,
    pub run: Run,
}

type Run = for<'c> fn(&mut Module<'c>, &mut PassContext<'c>) -> Result<()>;

impl Pass {
    pub const fn required(name: &'static str, run: Run) -> Self {
        Self { name, is_optional: false, run }
    }

    pub const fn optional(name: &'static str, run: Run) -> Self {
        Self { name, is_optional: true, run }
    }
}

/// All that a pass knows besides the module.
pub struct PassContext<'c> {
    pub target: &'static dyn Target,
    /// The target's code generator, which LLVM's passes ask for costs.
    pub machine: Machine,
    pub job: Job<'c>,
    /// The bitcode of the vendor's maths library. It is empty if the build uses the portable one.
    pub maths: &'c [Vec<u8>],
    /// The value of `--recursion-bytes`.
    pub recursion_bytes: u64,
    /// Whether instructions are followed back to their [source lines](crate::ir::lines).
    pub tracks_lines: bool,
    /// Whether panic messages show their arguments. Otherwise each argument becomes an ellipsis.
    pub formats_arguments: bool,
    pub facts: Facts,
    /// The unsupported operations that passes have found. If there are any, no code is generated.
    pub violations: Vec<Violation>,
}

/// What passes leave for later ones, and for the runtime.
#[derive(Clone, Default)]
pub struct Facts {
    /// Whether a panic of the kernel has a formatted message.
    pub has_messages: bool,
    /// Whether the threads of a team might compute different values in its body, on the emulator.
    pub may_diverge: bool,
    pub has_teams: bool,
    /// Whether one thread runs each team, because the team could [tell its threads apart](Target::has_one_stack_address). That shows
    /// only in optimised code, so the kernel is then compiled again.
    pub has_lone_teams: bool,
    /// See [`Code::is_long`](super::Code::is_long).
    pub is_long: bool,
    /// Whether each thread may run several iterations.
    pub is_unrolled: bool,
    /// Whether an iteration has a loop. That shows only in optimised code, so a kernel that also
    /// [`is_unrolled`](Self::is_unrolled) is compiled again, with this known from the start.
    pub loops: bool,
    /// See [`Image::busy_threads`](einkorn_primitives::bundle::Image::busy_threads).
    pub busy_threads: u32,
    pub is_fast_copy: bool,
    /// Whether this copy of a kernel without a fixed block size is only for the default size.
    pub has_default_block: bool,
    /// Whether a pass has removed checks or assumed alignment since LLVM last optimised the fast copy.
    pub needs_optimising: bool,
    /// The parts of the parameters that matter to a fast copy.
    pub fields: Vec<Field>,
    pub load_bound: Option<LoadBound>,
    pub stack: Stack,
    /// Textual IR that the target links in late, so that its earlier passes do not change it.
    pub late_definitions: String,
}
