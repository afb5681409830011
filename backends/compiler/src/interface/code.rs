//! What goes into the compilation of one kernel, and what comes out.

use einkorn_primitives::kernel::{KernelId, Parameter, Tuning};
use serde::{Deserialize, Serialize};

/// What a kernel's descriptor says.
pub struct Kernel {
    pub id: KernelId,
    /// The path of the user's closure.
    pub name: String,
    pub args: Parameter,
    pub captures: Parameter,
    pub tuning: Tuning,
}

/// A constant with the layout of `core::panic::Location`: a pointer to `file`, then `rest`.
///
/// A kernel's module only declares these, so that a target can define them after compilation. Moving a source line then
/// does not recompile the kernel. Another constant that happens to have this layout is treated the same, which is
/// harmless.
pub struct PanicLocation {
    pub file: Vec<u8>,
    pub rest: Vec<u8>,
}

/// One kernel on its way through the compiler.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub kernel: &'a Kernel,
    pub bitcode: &'a [u8],
    /// The kernel's function and line, as in `heat_relax_L12`. All instances of a generic kernel have the same.
    pub name: &'a str,
    /// The name with a hash, which no other kernel has.
    pub symbol: &'a str,
    pub locations: &'a [PanicLocation],
}

/// A kernel's code for one architecture, as the cache holds it. [`Target::finalize`](super::Target::finalize) completes
/// it.
#[derive(Serialize, Deserialize)]
pub struct Code {
    pub architecture: String,
    pub bytes: Vec<u8>,
    /// For line `n + 1` of the line table, the chain of calls that it stands for, as [instruction
    /// ids](crate::ir::lines).
    pub lines: Vec<Vec<u32>>,
    /// The stack that a thread needs beyond the kernel's own frame, if the driver cannot work it out.
    pub stack_bytes: u64,
    /// Whether an iteration has a [loop](crate::analysis::loops), or is large.
    pub is_long: bool,
    /// See [`Image::busy_threads`](einkorn_primitives::bundle::Image::busy_threads).
    pub busy_threads: u32,
    /// Whether all threads of a team are proven to compute the same values in its body.
    pub is_uniform: bool,
    /// The bytes of the [`Field`](einkorn_primitives::bundle::Field)s, if this is a fast copy.
    pub fields: Vec<u8>,
    /// The kernel's [fast copies](einkorn_primitives::bundle::Image::fast), as far as it has them.
    pub fast: Vec<Code>,
}

/// An operation in a kernel that a GPU cannot do.
#[derive(Debug)]
pub struct Violation {
    pub cause: Cause,
    /// The calls from the kernel down to the operation, as [instruction ids](crate::ir::lines).
    pub chain: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Catch,
    /// A nested closure writes a variable of its team's body.
    SharedVariable,
    Allocation,
    ThreadLocal(String),
    MutableStatic(String),
    CapturedReference,
    CapturedFunction,
    ReferenceInView,
    Assembly,
    HostIntrinsic(String),
    Foreign(String),
    /// An operation of LLVM's that is not known to compile.
    Unsupported(String),
    CyclicStatic,
    /// The bytes of a thread's local variables, and the target's limit.
    LargeFrame {
        bytes: u64,
        most: u64,
    },
    LargeCaptures,
}
