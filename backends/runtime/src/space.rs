//! [`ExecutionSpace`], the handle through which users reach a back end.

use std::fmt;
use std::sync::Arc;

use crate::{Host, Queue, Result, profile, refuse_while_recording, select};

/// Where views live and kernels run: one core, many cores, or a GPU.
///
/// A clone is a second handle to the same space. Views keep their space alive, so spaces and views
/// may be dropped in any order.
///
/// ```
/// use einkorn::prelude::*;
///
/// let space = ExecutionSpace::open("threads:2")?;
/// let sum = space.parallel_reduce("sum", 0..100, (), Sum, |i, ()| i as u64)?;
/// assert_eq!((space.name(), sum), ("threads:2", 4950));
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("DefaultExecutionSpace", "MemorySpace", "device"))]
#[derive(Clone)]
pub struct ExecutionSpace(Arc<Backend>);

/// The two ways in which a space runs kernels.
pub enum Backend {
    /// On the CPU, in host memory.
    Host(Host),
    /// On a GPU or the emulator, in that device's memory.
    Device(Queue),
}

/// The back end of `space`.
#[inline]
pub fn backend(space: &ExecutionSpace) -> &Backend {
    &space.0
}

/// The queue of `space`, or `None` for a CPU space.
#[inline]
pub fn queue(space: &ExecutionSpace) -> Option<&Queue> {
    match backend(space) {
        Backend::Host(_) => None,
        Backend::Device(queue) => Some(queue),
    }
}

/// Like [`ExecutionSpace::fence`], but never returns the error of another thread's kernel.
pub fn wait(space: &ExecutionSpace) -> Result<()> {
    space.wait_by(Queue::wait)
}

/// Splits a space's [name](ExecutionSpace::name) into its parts, such as `("cuda", 1)`. A missing number counts as
/// zero.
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
    #[doc(alias("initialize", "DefaultExecutionSpace"))]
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
    /// Under `mpirun` or `srun`, a name without a number depends on the rank: the ranks of a node take its GPUs
    /// round-robin, and divide its CPU threads among them.
    ///
    /// The CPU spaces share host memory, so their views can be mixed. A view of any other space works
    /// with that space, its clones and its [instances](Self::instance).
    ///
    /// # Errors
    ///
    /// If the name is none of these. For `cuda` and `hip`, also if the program was built without GPU code,
    /// or the driver or the device is missing; the message gives the remedy. Also if a profiler that the
    /// environment asks for cannot start.
    #[doc(alias("Serial", "OpenMP", "Threads", "Cuda", "HIP", "cudaSetDevice"))]
    pub fn open(name: &str) -> Result<Self> {
        profile::start().and_then(|()| select::by_name(name)).map(Self::new)
    }

    fn new(backend: Backend) -> Self {
        Self(Arc::new(backend))
    }

    /// Opens another stream on the same device, as a space of its own. Independent work on two instances overlaps,
    /// copies included.
    ///
    /// Instances share their views. A launch waits for the conflicting work of other instances on its arguments, so the
    /// results are the same as with one stream. On a CPU, launches end before they return, and an instance is a clone.
    ///
    /// # Errors
    ///
    /// If the driver fails.
    #[doc(alias("partition_space", "stream", "cudaStreamCreate"))]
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

    /// Whether kernels run on a GPU, real or emulated. Memory is then fastest when neighbouring iterations access
    /// neighbouring elements.
    pub fn is_gpu(&self) -> bool {
        matches!(*self.0, Backend::Device(_))
    }

    /// Waits for all work on this space, but not on its other instances. A fence is needed for timing, never for
    /// correctness.
    ///
    /// # Errors
    ///
    /// If a kernel that this thread launched has panicked since the thread last waited. Also if a kernel has panicked
    /// whose thread has ended without waiting.
    #[doc(alias("synchronize", "cudaStreamSynchronize", "cudaDeviceSynchronize"))]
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
