//! The driver of NVIDIA GPUs: a stream and a memory pool in the device's primary context, which other
//! CUDA code in the process shares.

mod api;
mod probe;

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::{Mutex, PoisonError};

use cudarc::driver::sys::{self, CUdeviceptr, CUresult};
use einkorn_primitives::bundle::{self, Bundle, Image};
use einkorn_primitives::kernel::{BLOCK, Descriptor};

use super::driver::{Driver, Function, Parameters, Shape};
use crate::{ErrorKind, Result, error};
use api::{call, check, get};
use probe::Device;
pub use probe::{Survey, survey};

/// What CUDA guarantees of every allocation.
const ALIGNMENT: usize = 256;

/// A GPU spreads each aligned block of this size evenly over the slices of its cache, and a block that
/// straddles two up to twice as unevenly. Atomics run at the pace of the busiest slice.
const EVEN_BLOCK: usize = 32 << 10;

pub(crate) struct Cuda {
    name: String,
    device: Device,
    bundle: Bundle<'static>,
    context: sys::CUcontext,
    stream: sys::CUstream,
    pool: sys::CUmemoryPool,
    modules: Mutex<Vec<sys::CUmodule>>,
    /// Where each allocation that was moved up to an [`EVEN_BLOCK`] really starts.
    bases: Mutex<BTreeMap<CUdeviceptr, CUdeviceptr>>,
}

// SAFETY: the handles belong to a context, not to a thread, and the CUDA driver is thread-safe.
unsafe impl Send for Cuda {}
// SAFETY: as above.
unsafe impl Sync for Cuda {}

/// Keeps the context current on this thread, and then restores the one that other code had set.
struct Current {
    displaced: sys::CUcontext,
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if !self.displaced.is_null() {
            // SAFETY: it was current a moment ago.
            unsafe { sys::cuCtxSetCurrent(self.displaced) };
        }
    }
}

impl Cuda {
    /// Whether this machine seems to have a GPU, even one that cannot be used.
    pub(crate) fn is_present() -> bool {
        probe::has_gpu()
    }

    pub(crate) fn open(id: usize) -> Result<Self> {
        let bundle = bundle::linked().ok_or_else(|| {
            error(
                ErrorKind::NoDeviceCode,
                "this program has no GPU code, because plain `cargo` built it; \
                 build it with `cargo einkorn build` (or `run`, `test`, `bench`, `install`)",
            )
        })?;
        let device = Device::open(id)?;
        if bundle.sample().next().is_some() {
            device.choose(bundle.sample())?;
        }
        // SAFETY: the driver is loaded, and each call gets valid handles and addresses. From the moment
        // that `cuda` exists, dropping it releases the handles that are set.
        unsafe {
            let context = get!(cuDevicePrimaryCtxRetain(_, device.handle))?;
            let (stream, pool, modules, bases) = (null_mut(), null_mut(), Mutex::default(), Mutex::default());
            let mut cuda =
                Self { name: format!("cuda:{id}"), device, bundle, context, stream, pool, modules, bases };
            let _current = cuda.enter()?;
            cuda.stream = get!(cuStreamCreate(_, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            if cuda.device.has_pools {
                let properties = api::pool_properties(cuda.device.handle);
                cuda.pool = get!(cuMemPoolCreate(_, &properties))?;
                // Freed memory stays in the pool across waits, so temporaries cost no system call.
                let mut keep = u64::MAX;
                let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
                call!(cuMemPoolSetAttribute(cuda.pool, threshold, (&raw mut keep).cast()))?;
            }
            Ok(cuda)
        }
    }

    #[inline]
    fn enter(&self) -> Result<Current> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe {
            let current = get!(cuCtxGetCurrent(_))?;
            if current == self.context {
                return Ok(Current { displaced: null_mut() });
            }
            call!(cuCtxSetCurrent(self.context))?;
            Ok(Current { displaced: current })
        }
    }

    /// Gives each lane at least this much stack.
    fn reserve_stack(&self, bytes: usize) -> Result<()> {
        // Spaces share the context's limit. Two that raised it at once could leave the lower value.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (_current, stack) = (self.enter()?, sys::CUlimit::CU_LIMIT_STACK_SIZE);
        // SAFETY: the context is current, and the first call writes to a local.
        unsafe {
            if get!(cuCtxGetLimit(_, stack))? < bytes { call!(cuCtxSetLimit(stack, bytes)) } else { Ok(()) }
        }
    }

    /// Has the driver compile one kernel's PTX, which it caches on disk between runs.
    fn load_module(&self, image: Image<'static>) -> Result<sys::CUmodule> {
        use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let mut log = [0_u8; 4096];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast::<c_void>(), std::ptr::without_provenance_mut(log.len())];
        // SAFETY: a NUL follows the code in a bundle, and the log is as long as stated.
        let module = unsafe {
            get!(cuModuleLoadDataEx(
                _,
                image.code.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr()
            ))
        };
        let module =
            module.map_err(|cause| error(cause.kind(), format_args!("{cause}\n{}", api::text(&log))))?;
        self.modules.lock().unwrap_or_else(PoisonError::into_inner).push(module);
        Ok(module)
    }
}

/// CUDA takes no alignment, so a stricter one than its own is refused.
fn check_alignment(layout: Layout) -> Result<()> {
    if layout.align() > ALIGNMENT {
        let align = layout.align();
        let message = format_args!("an element is aligned to {align} bytes; CUDA supports up to {ALIGNMENT}");
        return Err(error(ErrorKind::TooLarge, message));
    }
    Ok(())
}

fn address(pointer: *const u8) -> CUdeviceptr {
    pointer.addr() as CUdeviceptr
}

impl Driver for Cuda {
    fn name(&self) -> &str {
        &self.name
    }

    fn model(&self) -> Option<&str> {
        Some(&self.device.model)
    }

    fn allocate(&self, layout: Layout) -> Result<Option<NonNull<u8>>> {
        check_alignment(layout)?;
        if layout.size() > self.device.memory_bytes {
            return Ok(None);
        }
        let _current = self.enter()?;
        let slack = if layout.size() >= EVEN_BLOCK { EVEN_BLOCK - ALIGNMENT } else { 0 };
        let (mut start, size) = (0, layout.size() + slack);
        // SAFETY: the handles are valid, and `start` receives the address.
        unsafe {
            let mut attempt = || match self.pool.is_null() {
                true => sys::cuMemAlloc_v2(&mut start, size),
                false => sys::cuMemAllocFromPoolAsync(&mut start, size, self.pool, self.stream),
            };
            let mut status = attempt();
            if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY && !self.pool.is_null() {
                // The pool may hold enough, in pieces or behind launches that are still running.
                self.wait()?;
                call!(cuMemPoolTrimTo(self.pool, 0))?;
                status = attempt();
            }
            if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                return Ok(None);
            }
            check("an allocation", status)?;
        }
        if slack > 0 {
            let base = start;
            start = base.next_multiple_of(EVEN_BLOCK as CUdeviceptr);
            self.bases.lock().unwrap_or_else(PoisonError::into_inner).insert(start, base);
        }
        Ok(NonNull::new(std::ptr::without_provenance_mut(start as usize)))
    }

    unsafe fn free(&self, start: NonNull<u8>, _: Layout) {
        let start = address(start.as_ptr());
        let base = self.bases.lock().unwrap_or_else(PoisonError::into_inner).remove(&start).unwrap_or(start);
        // A failure means that the context is lost or the process is ending; either frees the memory.
        let Ok(_current) = self.enter() else { return };
        // SAFETY: the caller's promise. Without a pool, the wait keeps queued work from losing its memory.
        unsafe {
            if self.pool.is_null() {
                _ = self.wait();
                sys::cuMemFree_v2(base);
            } else {
                sys::cuMemFreeAsync(base, self.stream);
            }
        }
    }

    fn allocate_mapped(&self, layout: Layout) -> Result<Option<NonNull<u8>>> {
        check_alignment(layout)?;
        let _current = self.enter()?;
        // SAFETY: a plain allocation. With unified addressing, the device uses the host's address.
        let start = unsafe { get!(cuMemHostAlloc(_, layout.size(), sys::CU_MEMHOSTALLOC_DEVICEMAP)) }?;
        Ok(NonNull::new(start.cast()))
    }

    unsafe fn free_mapped(&self, start: NonNull<u8>, _: Layout) {
        let Ok(_current) = self.enter() else { return };
        // SAFETY: the caller's promise.
        unsafe { sys::cuMemFreeHost(start.as_ptr().cast()) };
    }

    unsafe fn set(&self, target: *mut u8, byte: u8, len: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { call!(cuMemsetD8Async(address(target), byte, len, self.stream)) }
    }

    unsafe fn copy(&self, target: *mut u8, source: *const u8, len: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { call!(cuMemcpyDtoDAsync_v2(address(target), address(source), len, self.stream)) }
    }

    unsafe fn upload(&self, target: *mut u8, source: &[u8]) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise, and the source is borrowed until the wait ends.
        unsafe {
            call!(cuMemcpyHtoDAsync_v2(address(target), source.as_ptr().cast(), source.len(), self.stream))
        }?;
        // If other code has pinned the source, the call above returns before it has been read.
        self.wait()
    }

    unsafe fn download(&self, target: *mut u8, source: *const u8, len: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise, and the copy ends before this function does.
        unsafe { call!(cuMemcpyDtoHAsync_v2(target.cast(), address(source), len, self.stream)) }?;
        self.wait()
    }

    fn load(&self, kernel: &'static Descriptor) -> Result<Function> {
        let images = || self.bundle.images(kernel.key());
        let (_current, mut image) = (self.enter()?, self.device.choose(images())?);
        let module = match self.load_module(image) {
            // The newest instructions need a newer driver than the GPU that has them does.
            Err(cause) if cause.kind() == ErrorKind::NoDriver => {
                image = self.device.choose(images().filter(|other| *other != image)).map_err(|_| cause)?;
                self.load_module(image)?
            }
            outcome => outcome?,
        };
        // SAFETY: the handles are valid, and a NUL follows the symbol in a bundle.
        unsafe {
            let function = get!(cuModuleGetFunction(_, module, image.symbol.as_ptr().cast()))?;
            if image.stack_bytes > 0 {
                let local = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
                let own_frame = get!(cuFuncGetAttribute(_, local, function))?;
                self.reserve_stack(own_frame as usize + image.stack_bytes as usize)?;
            }
            Ok(Function(function.cast_const().cast()))
        }
    }

    unsafe fn resident_blocks(&self, function: Function, shared_bytes: usize) -> Result<u32> {
        let (_current, function) = (self.enter()?, function.0.cast_mut().cast());
        // SAFETY: the caller's promise.
        let each = unsafe {
            get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(_, function, BLOCK as i32, shared_bytes))
        }?;
        Ok(each.max(1) as u32 * self.device.multiprocessors)
    }

    unsafe fn launch(&self, function: Function, shape: Shape, parameters: Parameters) -> Result<()> {
        let _current = self.enter()?;
        let Parameters { mut status, mut sequence, args, captures } = parameters;
        // The compiler omits empty captures, and the driver then ignores the last address.
        let mut addresses: [*mut c_void; 4] = [
            (&raw mut status).cast(),
            (&raw mut sequence).cast(),
            args.cast_mut().cast(),
            captures.cast_mut().cast(),
        ];
        let (function, shared) = (function.0.cast_mut().cast(), shape.shared_bytes as u32);
        let (addresses, blocks) = (addresses.as_mut_ptr(), shape.blocks);
        // SAFETY: the caller's promise.
        unsafe {
            call!(cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                BLOCK,
                1,
                1,
                shared,
                self.stream,
                addresses,
                null_mut()
            ))
        }
    }

    fn wait(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the stream is valid.
        unsafe { call!(cuStreamSynchronize(self.stream)) }
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handles after this. Failures are ignored as in `free`.
        unsafe {
            if let Ok(_current) = self.enter() {
                if !self.stream.is_null() {
                    sys::cuStreamSynchronize(self.stream);
                    sys::cuStreamDestroy_v2(self.stream);
                }
                for &module in self.modules.get_mut().unwrap_or_else(PoisonError::into_inner).iter() {
                    sys::cuModuleUnload(module);
                }
                if !self.pool.is_null() {
                    sys::cuMemPoolDestroy(self.pool);
                }
            }
            sys::cuDevicePrimaryCtxRelease_v2(self.device.handle);
        }
    }
}
