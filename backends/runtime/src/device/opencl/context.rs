//! The context of a device, and its memory. All spaces on a device share one context, which lasts as long as the process.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{NonNull, null, null_mut};
use std::sync::Mutex;

use opencl_sys::*;

use super::api::{self, Unified, create, status};
use super::fill::Fill;
use super::probe::{Allocator, OpenClDevice};
use super::programs::Programs;
use crate::device::vendor::{ALIGNMENT, call};
use crate::{Result, locked};

pub(super) struct Context {
    pub device: &'static OpenClDevice,
    pub handle: cl_context,
    /// For work that belongs to no stream, and is waited for at once.
    pub queue: cl_command_queue,
    /// `None` for shared virtual memory.
    unified: Option<Unified>,
    /// Every call that involves shared virtual memory holds this lock. With NVIDIA's driver, an allocation beside another thread's call
    /// can fail or crash.
    allocations: Mutex<Allocations>,
    fill: Fill,
    pub programs: Programs,
}

// SAFETY: OpenCL's objects work from any thread, and the mutable fields are behind locks.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

struct Allocation {
    /// What the allocator has returned.
    base: *mut c_void,
    /// The bytes from the aligned start.
    len: usize,
    /// The buffer that is mapped there, if any.
    buffer: Option<cl_mem>,
}

#[derive(Default)]
struct Allocations {
    /// By the aligned start.
    live: BTreeMap<usize, Allocation>,
    changes: u64,
}

impl Context {
    pub(super) fn of(device: &'static OpenClDevice) -> Result<&'static Self> {
        static ALL: Mutex<Vec<&Context>> = Mutex::new(Vec::new());
        let mut all = locked(&ALL);
        if let Some(known) = all.iter().find(|context| context.device.handle == device.handle) {
            return Ok(known);
        }
        // SAFETY: the loader has listed the device and its platform.
        let (handle, unified) = unsafe {
            let unified =
                (device.allocator == Some(Allocator::Unified)).then(|| Unified::of(device.platform));
            (create!(clCreateContext(null(), 1, &device.handle, None, null_mut()))?, unified)
        };
        let lacking =
            || err!(NoDriver, "the driver of {} lacks the functions of unified shared memory", device.model);
        let (unified, (allocations, fill, programs)) =
            (unified.map(|table| table.ok_or_else(lacking)).transpose()?, Default::default());
        let mut context = Self { device, handle, queue: null_mut(), unified, allocations, fill, programs };
        context.queue = context.create_queue(false)?;
        Ok(all.push_mut(Box::leak(Box::new(context))))
    }

    pub(super) fn create_queue(&self, is_timed: bool) -> Result<cl_command_queue> {
        let properties =
            [CL_QUEUE_PROPERTIES.into(), if is_timed { CL_QUEUE_PROFILING_ENABLE } else { 0 }, 0];
        // SAFETY: a zero ends the properties.
        unsafe {
            create!(clCreateCommandQueueWithProperties(self.handle, self.device.handle, properties.as_ptr()))
        }
    }

    /// Returns `None` if there is not enough memory. OpenCL's own alignment is less than [`ALIGNMENT`].
    pub(super) fn allocate(&self, is_for_host: bool, len: usize) -> Option<NonNull<u8>> {
        let size = len.checked_add(ALIGNMENT).filter(|&size| size <= self.device.max_allocation)?;
        let (context, grain) = (self.handle, if is_for_host { CL_MEM_SVM_FINE_GRAIN_BUFFER } else { 0 });
        let (mut buffer, mut all) = (None, locked(&self.allocations));
        // SAFETY: the context and the queue are those of the device.
        let base = NonNull::new(unsafe {
            match &self.unified {
                Some(table) if is_for_host => {
                    status!(table, clHostMemAllocINTEL(context, null(), size, 0, null_mut()))
                }
                Some(table) => status!(
                    table,
                    clDeviceMemAllocINTEL(context, self.device.handle, null(), size, 0, null_mut())
                ),
                None if is_for_host && self.device.allocator == Some(Allocator::Mapped) => {
                    self.map(size, &mut buffer).ok()?
                }
                None => status!(clSVMAlloc(context, CL_MEM_READ_WRITE | grain, size, 0)),
            }
        })?;
        let start = base.as_ptr().map_addr(|address| address.next_multiple_of(ALIGNMENT));
        all.live.insert(start.addr(), Allocation { base: base.as_ptr(), len, buffer });
        all.changes += 1;
        NonNull::new(start.cast())
    }

    /// Makes a buffer in pinned memory, and returns its address.
    fn map(&self, size: usize, buffer: &mut Option<cl_mem>) -> Result<*mut c_void> {
        let (flags, access) = (CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the buffer has this size, and the call waits until it is mapped.
        unsafe {
            let new = *buffer.insert(create!(clCreateBuffer(self.handle, flags, size, null_mut()))?);
            create!(clEnqueueMapBuffer(self.queue, new, CL_TRUE, access, 0, size, 0, null(), null_mut()))
                .inspect_err(|_| _ = status!(clReleaseMemObject(new)))
        }
    }

    /// # Safety
    ///
    /// `start` came from [`allocate`](Self::allocate), and no work uses it.
    pub(super) unsafe fn free(&self, start: NonNull<u8>) {
        let mut all = locked(&self.allocations);
        let Allocation { base, buffer, .. } = all.live.remove(&start.addr().get()).expect("it was allocated");
        all.changes += 1;
        // SAFETY: this allocator has returned `base`. A failure means that the device is lost.
        unsafe {
            match (&self.unified, buffer) {
                (Some(table), _) => _ = status!(table, clMemFreeINTEL(self.handle, base)),
                (None, None) => status!(clSVMFree(self.handle, base)),
                (None, Some(buffer)) => {
                    status!(clEnqueueUnmapMemObject(self.queue, buffer, base, 0, null(), null_mut()));
                    status!(clFinish(self.queue));
                    status!(clReleaseMemObject(buffer));
                }
            }
        }
    }

    /// Whether an address lies in an allocation of this context.
    pub(super) fn owns(&self, address: usize) -> bool {
        locked(&self.allocations)
            .live
            .range(..=address)
            .next_back()
            .is_some_and(|(start, each)| address - start <= each.len)
    }

    /// # Safety
    ///
    /// As for [`Driver::memset`](crate::device::driver::Driver::memset).
    pub(super) unsafe fn fill(
        &self,
        queue: cl_command_queue,
        target: *mut u8,
        byte: u8,
        len: usize,
    ) -> Result<()> {
        let Some(table) = &self.unified else {
            // SAFETY: the caller has promised the same.
            return unsafe { self.fill.run(self, queue, target, byte, len) };
        };
        let (target, byte) = (target.cast(), (&raw const byte).cast());
        // SAFETY: the target is valid, and OpenCL copies the pattern.
        let status = unsafe {
            status!(table, clEnqueueMemFillINTEL(queue, target, byte, 1, len, 0, null(), null_mut()))
        };
        api::check("a fill", status)
    }

    /// # Safety
    ///
    /// As for [`Driver::memcpy`](crate::device::driver::Driver::memcpy).
    pub(super) unsafe fn copy(
        &self,
        queue: cl_command_queue,
        target: *mut u8,
        source: *const u8,
        len: usize,
    ) -> Result<()> {
        let (to, from) = (target.cast(), source.cast());
        // SAFETY: both sides are valid until the work is done.
        let status = unsafe {
            match &self.unified {
                Some(table) => status!(
                    table,
                    clEnqueueMemcpyINTEL(queue, CL_FALSE, to, from, len, 0, null(), null_mut())
                ),
                None => {
                    let _alone = locked(&self.allocations);
                    status!(clEnqueueSVMMemcpy(queue, CL_FALSE, to, from, len, 0, null(), null_mut()))
                }
            }
        };
        api::check("a copy", status)
    }

    /// Calls `launch` while a kernel may follow pointers into any allocation. `seen` is what the last call for this kernel has left there.
    ///
    /// # Safety
    ///
    /// The kernel is of this context, and no other thread is using it.
    pub(super) unsafe fn with_access(
        &self,
        kernel: cl_kernel,
        seen: &mut Option<u64>,
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        // SAFETY: each size is that of the value.
        let set = |name, size, value: *const c_void| unsafe {
            call!(clSetKernelExecInfo(kernel, name, size, value))
        };
        if self.unified.is_some() {
            let kinds = [
                CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
                CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
            ];
            for kind in kinds.into_iter().filter(|_| seen.is_none()) {
                set(kind, size_of::<cl_bool>(), std::ptr::from_ref(&CL_TRUE).cast())?;
            }
            *seen = Some(0);
            return launch();
        }
        let all = locked(&self.allocations);
        if *seen != Some(all.changes) {
            let pointers =
                Vec::from_iter(all.live.values().filter(|each| each.buffer.is_none()).map(|each| each.base));
            set(CL_KERNEL_EXEC_INFO_SVM_PTRS, size_of_val(&*pointers), pointers.as_ptr().cast())?;
            *seen = Some(all.changes);
        }
        launch()
    }
}
