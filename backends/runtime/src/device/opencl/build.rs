//! Has the driver compile OpenCL C.

use std::ffi::CString;
use std::ptr::null_mut;

use opencl_sys::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG, cl_program};

use super::api::{self, create, info, status};
use super::context::Context;
use crate::device::vendor::{self, call};
use crate::{Result, error, try_vec};

/// A program for the one device of a context.
pub(super) struct Built(pub cl_program);

impl Built {
    pub(super) fn new(context: &Context, source: &str) -> Result<Self> {
        let binaries = context.device.binaries.as_ref();
        let kept = binaries.and_then(|all| all.get(source));
        if let Some(Ok(program)) = kept.map(|binary| Self::from_binary(context, &binary)) {
            return Ok(program);
        }
        // SAFETY: the source has the stated length.
        let handle = unsafe {
            create!(clCreateProgramWithSource(context.handle, 1, &mut source.as_ptr().cast(), &source.len()))
        };
        let program = Self(handle?).build(context)?;
        if let Some(binaries) = binaries
            && let Ok(binary) = program.binary()
        {
            binaries.put(source, &binary);
        }
        Ok(program)
    }

    fn from_binary(context @ Context { handle, device, .. }: &Context, binary: &[u8]) -> Result<Self> {
        // SAFETY: the driver has made this binary for the device, and it has the stated length.
        let handle = unsafe {
            create!(clCreateProgramWithBinary(
                *handle,
                1,
                &device.handle,
                &binary.len(),
                &mut binary.as_ptr(),
                null_mut()
            ))
        };
        Self(handle?).build(context)
    }

    fn build(self, Context { device, .. }: &Context) -> Result<Self> {
        let options = CString::new(&*device.options).expect("they are plain text");
        // SAFETY: the program is of this device.
        unsafe {
            call!(clBuildProgram(self.0, 1, &device.handle, options.as_ptr(), None, null_mut())).map_err(
                |cause| {
                    let log = info!(clGetProgramBuildInfo(self.0, device.handle, CL_PROGRAM_BUILD_LOG));
                    error(cause.kind(), format_args!("{cause}\n{}", vendor::text(&log.unwrap_or_default())))
                },
            )
        }?;
        Ok(self)
    }

    fn binary(&self) -> Result<Vec<u8>> {
        // SAFETY: the program has one binary, and gets the address of room for it.
        unsafe {
            let len = api::number(&info!(clGetProgramInfo(self.0, CL_PROGRAM_BINARY_SIZES))?) as usize;
            let mut binary = try_vec(len, 0, "the binary of a kernel")?;
            let mut start: *mut u8 = binary.as_mut_ptr();
            call!(clGetProgramInfo(
                self.0,
                CL_PROGRAM_BINARIES,
                size_of_val(&start),
                (&raw mut start).cast(),
                null_mut()
            ))?;
            Ok(binary)
        }
    }
}

impl Drop for Built {
    fn drop(&mut self) {
        // SAFETY: this is the value's own reference.
        unsafe { status!(clReleaseProgram(self.0)) };
    }
}
