//! What a case consists of.

use einkorn::{ExecutionSpace, Result};

use crate::data::{Digest, Output, TOLERANCE};
use crate::group::Group;

/// The numbers that set a case's size, or any other parameter. Both sides receive them.
pub type Size = &'static [usize];

/// One piece of work, written with einkorn and natively.
pub struct Case {
    /// The name that the native sources pass to `BENCH_CASE`.
    pub name: &'static str,
    /// Sets up einkorn's side.
    pub prepare: fn(&ExecutionSpace, Size) -> Result<Workload>,
    /// The fewest bytes that one call reads and writes, if memory is what limits it.
    pub bytes: Option<fn(Size) -> usize>,
    pub baselines: &'static [Baseline],
}

/// The native side of a case in one group.
pub struct Baseline {
    pub group: Group,
    pub source: Source,
    /// The sizes to measure. Each is one row of the report.
    pub sizes: &'static [Size],
}

impl Baseline {
    /// A baseline for the GPU, from the text of a `.cu` file.
    pub const fn cuda(source: &'static str, sizes: &'static [Size]) -> Self {
        Self { group: Group::Cuda, source: Source::Native(source), sizes }
    }

    /// A baseline for the CPU, from the text of a `.cpp` file.
    pub const fn openmp(source: &'static str, sizes: &'static [Size]) -> Self {
        Self { group: Group::Cpu, source: Source::Native(source), sizes }
    }

    /// A baseline in `opencl.cpp`.
    pub const fn opencl(sizes: &'static [Size]) -> Self {
        Self { group: Group::OpenCl, source: Source::Native(include_str!("cases/opencl.cpp")), sizes }
    }
}

/// The code that einkorn competes against.
#[derive(Clone, Copy)]
pub enum Source {
    /// A translation unit. Cases may share one.
    Native(&'static str),
    /// Other Rust: rayon on its global pool, or a plainer form of the same work in einkorn.
    Rust(fn(&ExecutionSpace, Size) -> Result<Workload>),
}

/// One case, in one group, at one size.
#[derive(Clone, Copy)]
pub struct Trial {
    pub case: &'static Case,
    pub group: Group,
    pub source: Source,
    pub size: Size,
}

impl Trial {
    /// What filters are matched against, such as `cuda/histogram/2^24x2^20`.
    pub fn id(&self) -> String {
        format!("{}/{}/{}", self.group.name(), self.case.name, size_label(self.size))
    }
}

pub fn size_label(size: &[usize]) -> String {
    let label = |&n: &usize| {
        if n >= 1 << 16 && n.is_power_of_two() { format!("2^{}", n.ilog2()) } else { n.to_string() }
    };
    size.iter().map(label).collect::<Vec<_>>().join("x")
}

/// einkorn's side of a trial: an output, and a call that writes it.
pub struct Workload {
    call: Box<dyn Repeat>,
    /// How far the two sides' outputs may differ, relative to their norm.
    pub tolerance: f64,
}

impl Workload {
    /// `call` is what is timed. It owns the inputs.
    pub fn new<O: Output + 'static>(
        output: O,
        call: impl FnMut(&ExecutionSpace, &mut O) -> Result<()> + 'static,
    ) -> Self {
        Self { call: Box::new((output, call)), tolerance: TOLERANCE }
    }

    /// For a kernel that computes in `f32`, where two compilers that fuse differently agree to about seven digits.
    pub fn in_single_precision(self) -> Self {
        Self { tolerance: 1e-5, ..self }
    }

    /// Makes `calls` calls, and then waits once.
    pub fn run(&mut self, space: &ExecutionSpace, calls: usize) -> Result<()> {
        self.call.repeat(space, calls)?;
        space.fence()
    }

    pub fn digest(&self) -> Result<Digest> {
        self.call.digest()
    }
}

/// Repeats a call. The loop is inside the dynamically dispatched method, as it is on the native side.
trait Repeat {
    fn repeat(&mut self, space: &ExecutionSpace, calls: usize) -> Result<()>;
    fn digest(&self) -> Result<Digest>;
}

impl<O: Output, F: FnMut(&ExecutionSpace, &mut O) -> Result<()>> Repeat for (O, F) {
    fn repeat(&mut self, space: &ExecutionSpace, calls: usize) -> Result<()> {
        let (output, call) = self;
        (0..calls).try_for_each(|_| call(space, output))
    }

    fn digest(&self) -> Result<Digest> {
        self.0.digest()
    }
}
