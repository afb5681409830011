//! The handle that users hold.

use std::fmt;
use std::sync::Arc;

use crate::{Host, Queue, Result, profile, refuse_while_recording, select};

/// Where views live and kernels run: one core, many cores, or a GPU.
///
/// A clone is a second handle to the same space. Views keep their space alive, so spaces and views
/// may be dropped in any order.
#[derive(Clone)]
pub struct ExecutionSpace(Arc<Backend>);

/// The two ways in which a space runs kernels.
pub enum Backend {
    /// On the CPU, in host memory.
    Host(Host),
    /// On a GPU or the emulator, in that device's memory.
    Device(Queue),
}

/// What is behind `space`.
#[inline]
pub fn backend(space: &ExecutionSpace) -> &Backend {
    &space.0
}

/// Its queue, unless it is a CPU space.
#[inline]
pub fn queue(space: &ExecutionSpace) -> Option<&Queue> {
    match backend(space) {
        Backend::Host(_) => None,
        Backend::Device(queue) => Some(queue),
    }
}

/// Like [`ExecutionSpace::fence`], and never returns the error of another thread.
pub fn wait(space: &ExecutionSpace) -> Result<()> {
    space.wait_by(Queue::wait)
}

/// The parts of a space's [name](ExecutionSpace::name), such as `("cuda", 1)`. The number is zero if it has none.
pub fn family(name: &str) -> (&str, u32) {
    name.split_once(':').map_or((name, 0), |(family, number)| (family, number.parse().unwrap_or(0)))
}

impl ExecutionSpace {
    /// Opens the back end that `EINKORN_BACKEND` names, or else the best one that works: an NVIDIA GPU,
    /// an AMD GPU if the feature `hip` is on, or all CPU threads.
    ///
    /// If a GPU is present but cannot be used, one line on standard error says why.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open). A back end that the variable names never falls back.
    pub fn from_env() -> Result<Self> {
        profile::start().and_then(|()| select::from_env()).map(Self::new)
    }

    /// Opens a back end by name.
    ///
    /// | Name | Runs on |
    /// |---|---|
    /// | `serial` | the calling thread |
    /// | `threads`, `threads:N` | all CPU threads, or `N` of them, at most 4096 |
    /// | `cuda`, `cuda:ID` | NVIDIA GPU 0, or `ID` |
    /// | `hip`, `hip:ID` | AMD GPU 0, or `ID`; it needs the feature `hip` |
    /// | `emulator`, `emulator:32`, `emulator:64` | the GPU algorithms, on the calling thread, in warps of 32 or 64 |
    ///
    /// Under `mpirun` or `srun`, the ranks of a node take its GPUs in turn, in place of GPU 0, and share its threads.
    ///
    /// The CPU spaces share host memory, so their views can be mixed. A view of any other space works
    /// with that space, its clones and its [instances](Self::instance).
    ///
    /// # Errors
    ///
    /// If the name is none of these. For `cuda` and `hip`, also if the program was built without GPU code,
    /// or the driver or the device is missing; the message gives the remedy. Also if a profiler that the
    /// environment asks for cannot start.
    pub fn open(name: &str) -> Result<Self> {
        profile::start().and_then(|()| select::by_name(name)).map(Self::new)
    }

    fn new(backend: Backend) -> Self {
        Self(Arc::new(backend))
    }

    /// Another queue on the same device, like a CUDA stream. Independent work on two instances overlaps,
    /// copies included.
    ///
    /// Instances share their views. A launch waits for what other instances do to its arguments, so the results
    /// are those of one queue. On a CPU, launches end before they return, and an instance is a clone.
    ///
    /// # Errors
    ///
    /// If the driver fails.
    pub fn instance(&self) -> Result<Self> {
        match &*self.0 {
            Backend::Host(_) => Ok(self.clone()),
            Backend::Device(queue) => Ok(Self::new(Backend::Device(Queue::new(queue.device.clone())?))),
        }
    }

    /// The name that [`open`](Self::open) takes for this back end, such as `threads:16` or `cuda:0`.
    pub fn name(&self) -> &str {
        match &*self.0 {
            Backend::Host(host) => host.name(),
            Backend::Device(queue) => queue.name(),
        }
    }

    /// Whether kernels run as the lanes of a GPU, real or emulated. Memory is then fastest when
    /// neighbouring iterations touch neighbouring elements.
    pub fn is_gpu(&self) -> bool {
        matches!(*self.0, Backend::Device(_))
    }

    /// Waits for all work on this space, but not on its other instances. It is needed for timing, never for correctness.
    ///
    /// # Errors
    ///
    /// If a kernel that this thread launched has panicked since its last call that waited. Also for the kernel of a thread
    /// that has ended without waiting.
    pub fn fence(&self) -> Result<()> {
        self.wait_by(Queue::fence)
    }

    fn wait_by(&self, wait: fn(&Queue) -> Result<()>) -> Result<()> {
        refuse_while_recording("a fence")?;
        let _scope = profile::enter(self, profile::Kind::Fence, "fence", &[]);
        queue(self).map_or(Ok(()), wait)
    }
}

/// The name, and for a GPU its model.
impl fmt::Display for ExecutionSpace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        queue(self).and_then(|queue| queue.driver().model()).map_or(Ok(()), |model| write!(f, " ({model})"))
    }
}

impl fmt::Debug for ExecutionSpace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ExecutionSpace").field(&self.name()).finish()
    }
}
