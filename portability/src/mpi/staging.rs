//! Staging buffers, which MPI accesses in place of a view's memory, and the copies to and from them.

use std::alloc::Layout;
use std::cell::RefCell;
use std::ffi::{CStr, c_int};

use bytemuck::Pod;
use einkorn_atomics::Element;
use einkorn_runtime::{Access, Buffer, ExecutionSpace, Place, Result, family, queue, switch, wait};
use einkorn_views::foreign::over;
use einkorn_views::{Mapping, Span, are_beside, buffer_of, deep_copy_on};

use super::api::bytes_of;

/// The most buffers that the pool keeps for reuse: enough for several exchanges in three dimensions.
const MAX_SPARE: usize = 512;

/// The alignment of every buffer, which is the most that a GPU's allocator guarantees.
const ALIGN: usize = 256;

/// A buffer that holds one message.
pub(super) struct Staging {
    buffer: Buffer,
    /// The space that runs the copies to and from the buffer.
    worker: ExecutionSpace,
    pub bytes: c_int,
}

/// The staging buffers of one communicator.
pub(super) struct Pool {
    /// Whether MPI accepts device pointers of NVIDIA's GPUs, and of AMD's.
    is_gpu_aware: [bool; 2],
    /// An instance of each GPU, so that a copy waits for its own view and for no other work.
    instances: RefCell<Vec<ExecutionSpace>>,
    spare: RefCell<Vec<Buffer>>,
}

/// Whether the MPI library with this version string can be trusted when it claims to be GPU-aware.
///
/// Open MPI 4 only reports how it was built. It and later versions may still choose a transport, such as a UCX without
/// CUDA, that reads the buffer on the host.
fn reports_support_reliably(version: &str) -> bool {
    ["MPICH", "MVAPICH"].iter().any(|name| version.starts_with(name))
}

/// Calls the MPI extension named `query`, such as `MPIX_Query_cuda_support`. False if the library lacks it.
fn supports(query: &CStr) -> bool {
    // SAFETY: the symbol is missing or has this type.
    unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, query.as_ptr());
        std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn() -> c_int>>(symbol)
            .is_some_and(|ask| ask() == 1)
    }
}

impl Pool {
    pub(super) fn new() -> Result<Self> {
        let is_gpu_aware = match switch("EINKORN_MPI_GPU_AWARE")? {
            Some(is_aware) => [is_aware; 2],
            None if !mpi::environment::library_version()
                .is_ok_and(|text| reports_support_reliably(&text)) =>
            {
                [false; 2]
            }
            None => [
                supports(c"MPIX_Query_cuda_support"),
                supports(c"MPIX_Query_rocm_support") || supports(c"MPIX_Query_hip_support"),
            ],
        };
        Ok(Self { is_gpu_aware, instances: RefCell::default(), spare: RefCell::default() })
    }

    /// A buffer for the elements of `view`. With `is_for_host`, the buffer is one that the host can access.
    pub(super) fn take<T: Element, const N: usize, L: Mapping>(
        &self,
        view: &Span<T, N, L>,
        is_for_host: bool,
    ) -> Result<Staging> {
        const { assert!(align_of::<T>() <= ALIGN, "a message's elements are aligned to at most 256 bytes") };
        let bytes = bytes_of::<T>(view.len())?;
        let (worker, place) = match buffer_of(view).map(|buffer| (buffer.space(), buffer.place())) {
            Some((space, Place::Device)) => {
                let known = self.instances.borrow().iter().find(|known| are_beside(known, space)).cloned();
                let new = || space.instance().inspect(|new| self.instances.borrow_mut().push(new.clone()));
                // No MPI knows OpenCL's memory.
                let kind = family(space.name()).0;
                let is_direct =
                    !is_for_host && kind != "opencl" && self.is_gpu_aware[usize::from(kind == "hip")];
                (known.map_or_else(new, Ok)?, if is_direct { Place::Device } else { Place::Pinned })
            }
            Some((space, Place::Host)) => (space.clone(), Place::Host),
            _ => (ExecutionSpace::open("serial")?, Place::Host),
        };
        Ok(Staging { buffer: self.buffer(&worker, place, bytes as usize)?, worker, bytes })
    }

    fn buffer(&self, space: &ExecutionSpace, place: Place, bytes: usize) -> Result<Buffer> {
        let (mut spare, size) = (self.spare.borrow_mut(), bytes.max(ALIGN).next_power_of_two());
        let fits = |buffer: &Buffer| {
            (buffer.size(), buffer.place()) == (size, place) && are_beside(buffer.space(), space)
        };
        // The oldest is the likeliest to be idle.
        if let Some(found) = spare.iter().position(fits) {
            return Ok(spare.remove(found));
        }
        let layout = Layout::from_size_align(size, ALIGN).expect("a message is small");
        let allocate = if place == Place::Device { Buffer::exportable } else { Buffer::pinned };
        let mut buffer = allocate(space, layout)?;
        buffer.relabel("MPI staging".to_owned());
        Ok(buffer)
    }

    /// Takes back a buffer that MPI is done with.
    pub(super) fn put(&self, staging: Staging) {
        let mut spare = self.spare.borrow_mut();
        if spare.len() == MAX_SPARE {
            spare.remove(0);
        }
        spare.push(staging.buffer);
    }
}

impl Staging {
    pub(super) fn is_on_a_gpu(&self) -> bool {
        self.worker.is_gpu()
    }

    /// Makes an MPI call on the message. If the buffer is in device memory, its GPU is current during the call.
    pub(super) fn with_its_gpu<R>(&self, mut call: impl FnMut() -> Result<R>) -> Result<R> {
        let Some(queue) = queue(&self.worker).filter(|_| self.buffer.place() == Place::Device) else {
            return call();
        };
        let mut outcome = None;
        queue.within(&mut || outcome = Some(call()))?;
        outcome.expect("the call was made")
    }

    /// Waits until MPI may access the message in this way, and returns its address.
    pub(super) fn ready(&self, access: Access) -> Result<*mut u8> {
        // If a panic has poisoned the message, the worker has inherited the fault. Waiting for the worker consumes the
        // fault, which would otherwise be reported again much later.
        self.buffer.acquire(access).inspect_err(|_| _ = wait(&self.worker)).map(|()| self.buffer.start())
    }

    /// Queues the copy of `view` into the buffer, which was taken for that view.
    pub(super) fn pack<T: Pod + Element, const N: usize, L: Mapping>(
        &mut self,
        view: &Span<T, N, L>,
    ) -> Result<()> {
        assert_eq!(bytes_of::<T>(view.len())?, self.bytes);
        // SAFETY: the buffer holds as many bytes, it is borrowed mutably, and a copy does not read its target.
        deep_copy_on(&self.worker, &mut *unsafe { over(&self.buffer, view.extents()) }, view)
    }

    /// Queues the copy of the buffer into `view`, for which it was taken.
    ///
    /// # Safety
    ///
    /// The message has been written.
    pub(super) unsafe fn unpack<T: Pod + Element, const N: usize, L: Mapping>(
        &mut self,
        view: &mut Span<T, N, L>,
    ) -> Result<()> {
        assert_eq!(bytes_of::<T>(view.len())?, self.bytes);
        // SAFETY: the buffer holds as many bytes, any of which are a `T`, and it is borrowed mutably.
        let message = unsafe { over(&self.buffer, view.extents()) };
        deep_copy_on(&self.worker, view, &message)
    }
}
