//! What compiling one kernel gives.

use serde::{Deserialize, Serialize};

use super::Architecture;

pub enum Outcome {
    /// The code for each of AMD's architectures, for NVIDIA's oldest, and for each newer one on which it differs.
    Compiled(Vec<Code>),
    Refused(Vec<Violation>),
}

/// An object that is still to be linked, or PTX that still lacks its name, its [places](super::split::Place) and its
/// source lines.
#[derive(Serialize, Deserialize)]
pub struct Code {
    pub architecture: Architecture,
    pub bytes: Vec<u8>,
    /// What line `n + 1` in the assembly stands for: a chain of calls, as ordinals.
    pub lines: Vec<Vec<u32>>,
    /// The stack that a lane needs beyond the kernel's own frame, if the driver cannot work it out.
    pub stack_bytes: u64,
    /// Whether an iteration [loops](super::loops), or is large.
    pub is_long: bool,
    /// Whether its teams are proven to [keep their variables to themselves](super::team_variables).
    pub is_uniform: bool,
}

/// Something that a kernel does and a GPU cannot.
pub struct Violation {
    pub cause: Cause,
    /// The calls from the kernel down to it, as ordinals.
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
    Assembly,
    HostIntrinsic(String),
    Foreign(String),
    /// An operation of LLVM's that is not known to compile.
    Unsupported(String),
    CyclicStatic,
    /// The bytes of a lane's local variables, and the target's limit.
    LargeFrame {
        bytes: u64,
        most: u64,
    },
    LargeCaptures,
}
