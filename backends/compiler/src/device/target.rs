//! The GPUs that there are, and what the compiler asks of each vendor's part.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::code::Code;
use super::descriptor::Kernel;
use super::split::Place;
use super::stack::Stack;
use super::streams::Stream;
use super::{amdgcn, nvptx};
use crate::llvm::{Context, Instruction, Machine, Module};

/// The function that calls a kernel's entry. It takes the status, the sequence number, and the addresses of the arguments
/// and of the captures, unless those are empty.
pub const KERNEL: &str = "einkorn_kernel";

/// The variable that stands for a block's shared memory, on NVIDIA's GPUs.
pub const SHARED: &str = "einkorn_shared";

/// Both vendors give these address spaces the same numbers.
pub const GLOBAL_SPACE: u32 = 1;
pub const SHARED_SPACE: u32 = 3;

/// A value of `--gpu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Architecture {
    Nvidia(nvptx::Capability),
    Amd(amdgcn::Processor),
}

/// What is known of a kernel once it is optimised.
pub struct Findings {
    pub stack: Stack,
    pub stream: Option<Stream>,
    /// See [`Code::is_long`].
    pub is_long: bool,
    /// See [`Code::is_uniform`].
    pub is_uniform: bool,
    /// Whether its instructions know their [lines](super::lines).
    pub is_tracked: bool,
}

/// One kernel on its way through the compiler.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub kernel: &'a Kernel,
    pub bitcode: &'a [u8],
    pub symbol: &'a str,
    pub places: &'a [Place],
}

pub trait Target {
    fn machine(&self) -> Result<Machine>;

    /// The job's module for this target, with [`KERNEL`].
    fn read<'c>(&self, context: &'c Context, machine: &Machine, job: Job<'_>) -> Result<Module<'c>>;

    /// Defines the primitives that differ between vendors.
    fn primitives(&self, kernel: &Kernel) -> String;

    /// What the vendor's library calls a function of C's maths library.
    fn maths_name(&self, name: &str) -> String;

    /// Answers the questions of that library, once it is linked.
    fn configure_maths(&self, module: &mut Module<'_>) -> Result<()>;

    /// The intrinsic that says whether a pointer is into a lane's own stack.
    fn local_test(&self) -> &'static str;

    /// The most bytes of local variables that a lane may have.
    fn max_local_bytes(&self) -> u64;

    /// Keeps a load in front of the branches that it has been moved past.
    fn pin(&self, load: Instruction<'_>);

    /// Generates the code of an optimised module, in which nothing is refused.
    fn generate(&self, module: Module<'_>, job: Job<'_>, findings: &Findings) -> Result<Code>;
}

impl Architecture {
    pub const DEFAULTS: [Self; 2] = [Self::Nvidia(nvptx::OLDEST), Self::Nvidia(nvptx::WIDE)];

    pub fn target(&self) -> &dyn Target {
        match self {
            Self::Nvidia(capability) => capability,
            Self::Amd(processor) => processor,
        }
    }

    pub fn is_amd(self) -> bool {
        matches!(self, Self::Amd(_))
    }

    /// Whether one optimised module serves both.
    pub fn resembles(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Amd(one), Self::Amd(other)) if one.wave() == other.wave())
    }
}

impl FromStr for Architecture {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let known =
            || nvptx::Capability::all().map(Self::Nvidia).chain(amdgcn::Processor::all().map(Self::Amd));
        known().find(|each| each.to_string() == name).with_context(|| {
            let names: Vec<_> = known().map(|each| each.to_string()).collect();
            format!("`{name}` is not a GPU that einkorn knows; choose from {}", names.join(", "))
        })
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nvidia(capability) => capability.fmt(f),
            Self::Amd(processor) => processor.fmt(f),
        }
    }
}
