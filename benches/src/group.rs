//! The three comparisons, and what each needs from the machine.

use anyhow::Result;
use einkorn::ExecutionSpace;

use crate::native::Compiler;

/// A back end of einkorn, with the native code that it competes against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// `cuda` against CUDA and CUB.
    Cuda,
    /// `threads` against OpenMP and rayon.
    Cpu,
    /// `opencl` against OpenCL C.
    OpenCl,
}

impl Group {
    pub const ALL: [Self; 3] = [Self::Cuda, Self::Cpu, Self::OpenCl];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Cpu => "cpu",
            Self::OpenCl => "opencl",
        }
    }

    /// Whether `EINKORN_REQUIRE` forbids skipping the group.
    pub fn is_required(self) -> bool {
        let required = std::env::var("EINKORN_REQUIRE").unwrap_or_default();
        required.split(',').any(|name| name.trim() == self.name())
    }
}

/// What a group runs on.
pub struct Machine {
    pub group: Group,
    pub space: ExecutionSpace,
    pub compiler: Compiler,
}

impl Machine {
    /// The error says what is missing.
    pub fn find(group: Group, threads: usize) -> Result<Self> {
        let (space, compiler) = match group {
            Group::Cuda => (ExecutionSpace::open("cuda")?, Compiler::cuda()?),
            Group::Cpu => (ExecutionSpace::open(&format!("threads:{threads}"))?, Compiler::openmp()?),
            Group::OpenCl => (ExecutionSpace::open("opencl:0")?, Compiler::opencl()?),
        };
        Ok(Self { group, space, compiler })
    }
}
