//! Fills shared virtual memory with a kernel. NVIDIA's driver leaks some 700 bytes in each `clEnqueueSVMMemFill`.

use std::ptr::{null, null_mut};
use std::sync::Mutex;

use opencl_sys::{cl_command_queue, cl_kernel};

use super::api::{self, create};
use super::build::Built;
use super::context::Context;
use crate::device::vendor::call;
use crate::{Result, locked};

/// Each thread takes 16 aligned bytes, of which the first and the last may have only some.
const SOURCE: &str = "
__kernel void fill(ulong start, ulong end, ulong byte) {
  ulong at = (start & ~15UL) + 16 * get_global_id(0);
  if (at >= start && at + 16 <= end) *(__global uint4*)at = (uint4)((uint)byte * 0x01010101U);
  else for (ulong i = max(at, start); i < min(at + 16, end); ++i) *(__global uchar*)i = (uchar)byte;
}";

/// The threads are a multiple of this, so that the driver can choose large blocks.
const THREADS: usize = 256;

/// The kernel once it has been compiled, and the state of [`Context::with_access`].
#[derive(Default)]
pub(super) struct Fill(Mutex<(Option<cl_kernel>, Option<u64>)>);

impl Fill {
    /// # Safety
    ///
    /// As for [`Context::fill`], and this is that context's.
    pub(super) unsafe fn run(
        &self,
        context: &Context,
        queue: cl_command_queue,
        target: *mut u8,
        byte: u8,
        len: usize,
    ) -> Result<()> {
        let (kernel, seen) = &mut *locked(&self.0);
        let kernel = match *kernel {
            Some(known) => known,
            None => {
                let program = Built::new(context, SOURCE)?;
                // SAFETY: the program has a kernel of this name, which keeps it.
                *kernel.insert(unsafe { create!(clCreateKernel(program.0, c"fill".as_ptr())) }?)
            }
        };
        let (start, threads) = (target.expose_provenance(), (len / 16 + 2).next_multiple_of(THREADS));
        // SAFETY: the lock keeps other threads from the kernel, whose arguments these are. It writes only the target.
        unsafe {
            for (value, k) in [start, start + len, byte.into()].iter().zip(0..) {
                call!(clSetKernelArg(kernel, k, size_of_val(value), std::ptr::from_ref(value).cast()))?;
            }
            context.with_access(kernel, seen, || {
                call!(clEnqueueNDRangeKernel(
                    queue,
                    kernel,
                    1,
                    null(),
                    &threads,
                    null(),
                    0,
                    null(),
                    null_mut()
                ))
            })
        }
    }
}
