//! Loads OpenCL's ICD loader, and turns its status codes into Rust results. The functions' types come from opencl-sys.

#![expect(non_snake_case, reason = "the fields have the names of OpenCL's functions")]

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::Library;
use opencl_sys::cl_function_types::*;
use opencl_sys::*;

use crate::{ErrorKind, Result, error};

pub(super) const LIBRARY_NAME: &str = "libOpenCL.so.1";

macro_rules! table {
    ($(#[$doc:meta])* $Table:ident { $($function:ident: $Type:ident)* }) => {
        $(#[$doc])*
        pub(super) struct $Table { $(pub $function: $Type),* }

        impl $Table {
            /// Returns `None` unless `find` has every function.
            ///
            /// # Safety
            ///
            /// `find` returns null, or the address of the function with a name.
            unsafe fn new(find: impl Fn(&str) -> *mut c_void) -> Option<Self> {
                // SAFETY: each type is an optional pointer to the function of that name.
                Some(Self { $($function: Some(unsafe { std::mem::transmute::<*mut c_void, $Type>(find(stringify!($function))) }?)),* })
            }
        }
    };
}

table! {
    /// The functions of OpenCL 2.0 that the driver calls.
    Core {
        clGetPlatformIDs: clGetPlatformIDs_t
        clGetDeviceIDs: clGetDeviceIDs_t
        clGetDeviceInfo: clGetDeviceInfo_t
        clGetExtensionFunctionAddressForPlatform: clGetExtensionFunctionAddressForPlatform_t
        clCreateContext: clCreateContext_t
        clCreateCommandQueueWithProperties: clCreateCommandQueueWithProperties_t
        clReleaseCommandQueue: clReleaseCommandQueue_t
        clFlush: clFlush_t
        clFinish: clFinish_t
        clEnqueueMarkerWithWaitList: clEnqueueMarkerWithWaitList_t
        clEnqueueBarrierWithWaitList: clEnqueueBarrierWithWaitList_t
        clWaitForEvents: clWaitForEvents_t
        clGetEventProfilingInfo: clGetEventProfilingInfo_t
        clReleaseEvent: clReleaseEvent_t
        clCreateBuffer: clCreateBuffer_t
        clEnqueueMapBuffer: clEnqueueMapBuffer_t
        clEnqueueUnmapMemObject: clEnqueueUnmapMemObject_t
        clReleaseMemObject: clReleaseMemObject_t
        clSVMAlloc: clSVMAlloc_t
        clSVMFree: clSVMFree_t
        clEnqueueSVMMemcpy: clEnqueueSVMMemcpy_t
        clCreateProgramWithSource: clCreateProgramWithSource_t
        clCreateProgramWithBinary: clCreateProgramWithBinary_t
        clGetProgramInfo: clGetProgramInfo_t
        clBuildProgram: clBuildProgram_t
        clGetProgramBuildInfo: clGetProgramBuildInfo_t
        clReleaseProgram: clReleaseProgram_t
        clCreateKernel: clCreateKernel_t
        clGetKernelWorkGroupInfo: clGetKernelWorkGroupInfo_t
        clSetKernelArg: clSetKernelArg_t
        clSetKernelExecInfo: clSetKernelExecInfo_t
        clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t
    }
}

table! {
    /// Those of the extension for unified shared memory, which each platform has for itself.
    Unified {
        clDeviceMemAllocINTEL: clDeviceMemAllocINTEL_t
        clHostMemAllocINTEL: clHostMemAllocINTEL_t
        clMemFreeINTEL: clMemFreeINTEL_t
        clEnqueueMemcpyINTEL: clEnqueueMemcpyINTEL_t
        clEnqueueMemFillINTEL: clEnqueueMemFillINTEL_t
    }
}

// SAFETY: loading the ICD loader runs only its own initialisers. It is never closed, so its functions stay valid.
pub(super) static CORE: LazyLock<Option<Core>> = LazyLock::new(|| unsafe {
    let library = std::mem::ManuallyDrop::new(Library::new(LIBRARY_NAME).ok()?);
    Core::new(|name| library.get(name.as_bytes()).map_or(null_mut(), |address| *address))
});

/// Calls a function of the loader, which has been loaded, or of a [`Unified`] table.
macro_rules! status {
    ($function:ident($($arg:expr),*)) => {
        $crate::device::opencl::api::status!($crate::device::opencl::api::CORE.as_ref().expect("a device has been found"), $function($($arg),*))
    };
    ($table:expr, $function:ident($($arg:expr),*)) => { $table.$function.expect("a table is complete")($($arg),*) };
}

/// Calls a function that returns an object, and its status through a last parameter.
macro_rules! create {
    ($function:ident($($arg:expr),*)) => {{
        let mut status = 0;
        let object = api::status!($function($($arg,)* &raw mut status));
        api::check(stringify!($function), status).map(|()| object)
    }};
}

/// Calls a function such as `clGetDeviceInfo`, and gives the bytes of its answer.
macro_rules! info {
    ($function:ident($($arg:expr),*)) => {{
        let mut len = 0;
        $crate::device::vendor::call!($function($($arg,)* 0, std::ptr::null_mut(), &raw mut len)).and_then(|()| {
            let mut bytes = vec![0_u8; len];
            $crate::device::vendor::call!($function($($arg,)* len, bytes.as_mut_ptr().cast(), std::ptr::null_mut())).map(|()| bytes)
        })
    }};
}

pub(super) use {create, info, status};

/// An answer that is a number of up to eight bytes.
pub(super) fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

impl Unified {
    /// # Safety
    ///
    /// The loader has listed the platform.
    pub(super) unsafe fn of(platform: cl_platform_id) -> Option<Self> {
        let name = |name: &str| CString::new(name).expect("it is an identifier");
        // SAFETY: the platform returns null, or the function of that name.
        unsafe {
            Self::new(|function| {
                status!(clGetExtensionFunctionAddressForPlatform(platform, name(function).as_ptr()))
            })
        }
    }
}

#[inline]
pub(super) fn check(what: &str, status: cl_int) -> Result<()> {
    let (kind, words) = match status {
        CL_SUCCESS => return Ok(()),
        CL_OUT_OF_HOST_MEMORY | CL_MEM_OBJECT_ALLOCATION_FAILURE => {
            (ErrorKind::OutOfMemory, ": out of memory")
        }
        CL_OUT_OF_RESOURCES => (ErrorKind::System, ": out of resources"),
        CL_INVALID_ARG_SIZE => {
            (ErrorKind::TooLarge, ": the captures and arguments are too large for this device")
        }
        _ => (ErrorKind::System, ""),
    };
    Err(error(kind, format_args!("OpenCL error {status} in {what}{words}")))
}
