//! The part of HIP's interface that the driver uses. With the feature `hip-headers`, a test compares it with hip-runtime-sys.

#![expect(non_snake_case, non_upper_case_globals, reason = "these are HIP's names")]

use std::ffi::{c_char, c_void};

use super::api::{Status, Symbol};

/// A stream, an event, a module or a function.
pub(super) type Handle = *mut c_void;

/// The start of `hipDeviceProp_t`, with room for the rest. ROCm 6 gave that a new layout, under the symbol
/// `hipGetDevicePropertiesR0600`, and kept this one for the old symbol.
#[repr(C)]
pub(super) struct Properties {
    pub name: [u8; 256],
    pub totalGlobalMem: usize,
    pub sharedMemPerBlock: usize,
    _before: [i32; 16],
    pub multiProcessorCount: i32,
    _after: [i32; 14],
    pub gcnArchName: [u8; 256],
    _rest: [u8; 4096],
}

/// `hipPointerAttribute_t`.
#[repr(C)]
pub(super) struct PointerAttributes {
    /// This field is not used, because its values changed in ROCm 6.
    _memory_type: u32,
    pub device: i32,
    _device_pointer: *mut c_void,
    pub hostPointer: *mut c_void,
    pub isManaged: i32,
    /// The flags of `hipExtMallocWithFlags`, with which a GPU's own memory can be made fine-grained.
    pub allocationFlags: u32,
}

macro_rules! constants {
    ($($($Enum:ident::)?{ $name:ident = $value:expr })*) => {
        $(pub(super) const $name: u32 = $value;)*

        #[cfg(feature = "hip-headers")]
        #[test]
        fn the_constants_are_those_of_the_headers() {
            $(assert_eq!($name, hip_runtime_sys::$($Enum::)?$name as u32, stringify!($name));)*
        }
    };
}

constants! {
    hipError_t::{ hipErrorOutOfMemory = 2 }
    hipError_t::{ hipErrorNoDevice = 100 }
    hipError_t::{ hipErrorNotFound = 500 }
    hipFunction_attribute::{ HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0 }
    hipFunction_attribute::{ HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3 }
    hipLimit_t::{ hipLimitStackSize = 0 }
    hipMemcpyKind::{ hipMemcpyDefault = 4 }
    { hipEventDefault = 0 }
    { hipEventDisableTiming = 2 }
    { hipHostMallocMapped = 2 }
    { hipHostMallocCoherent = 0x4000_0000 }
    { hipStreamNonBlocking = 1 }
}

/// Defines functions that call those of the library, or else fail as not found. A status is a plain number, since a later library has
/// more codes.
macro_rules! functions {
    (@hole $ty:ty) => { _ };
    ($($name:ident($($parameter:ident: $ty:ty),*);)*) => {
        $(
            #[allow(clippy::too_many_arguments, reason = "they are HIP's")]
            pub(super) unsafe fn $name($($parameter: $ty),*) -> Status {
                static SYMBOL: Symbol<unsafe extern "C" fn($($ty),*) -> Status> = Symbol::new();
                // SAFETY: that is the function's type, and the caller keeps its rules.
                unsafe { SYMBOL.get(stringify!($name)).map_or(hipErrorNotFound, |function| function($($parameter),*)) }
            }
        )*

        #[cfg(feature = "hip-headers")]
        #[test]
        fn the_parameters_are_those_of_the_headers() {
            $({
                #[allow(non_camel_case_types, reason = "each parameter gives its name to its type")]
                fn check<$($parameter,)*>(_: Option<unsafe extern "C" fn($($parameter),*) -> hip_runtime_sys::hipError_t>) {
                    let (ours, theirs): (&[_], &[_]) = (&[$(kind::<$ty>()),*], &[$(kind::<$parameter>()),*]);
                    assert_eq!(ours as &[(usize, usize)], theirs, stringify!($name));
                }
                // Only the type is used, so the test also links with a library that lacks the function.
                check(const { if false { Some(hip_runtime_sys::$name as unsafe extern "C" fn($(functions!(@hole $ty)),*) -> _) } else { None } });
            })*
        }
    };
}

functions! {
    hipRuntimeGetVersion(version: *mut i32);
    hipGetLastError();
    hipGetDeviceCount(count: *mut i32);
    hipGetDevice(id: *mut i32);
    hipSetDevice(id: i32);
    hipGetDeviceProperties(properties: *mut Properties, id: i32);
    hipDeviceGetLimit(value: *mut usize, limit: u32);
    hipDeviceSetLimit(limit: u32, value: usize);
    hipDeviceSynchronize();
    hipStreamCreateWithFlags(stream: *mut Handle, flags: u32);
    hipStreamDestroy(stream: Handle);
    hipStreamSynchronize(stream: Handle);
    hipStreamWaitEvent(stream: Handle, event: Handle, flags: u32);
    hipEventCreateWithFlags(event: *mut Handle, flags: u32);
    hipEventDestroy(event: Handle);
    hipEventRecord(event: Handle, stream: Handle);
    hipEventSynchronize(event: Handle);
    hipEventElapsedTime(milliseconds: *mut f32, from: Handle, to: Handle);
    hipMalloc(start: *mut *mut c_void, size: usize);
    hipFree(start: *mut c_void);
    hipHostMalloc(start: *mut *mut c_void, size: usize, flags: u32);
    hipHostFree(start: *mut c_void);
    hipPointerGetAttributes(attributes: *mut PointerAttributes, address: *const c_void);
    hipMemsetAsync(target: *mut c_void, byte: i32, len: usize, stream: Handle);
    hipMemcpyAsync(target: *mut c_void, source: *const c_void, len: usize, direction: u32, stream: Handle);
    hipModuleLoadData(module: *mut Handle, code: *const c_void);
    hipModuleUnload(module: Handle);
    hipModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    hipFuncGetAttribute(value: *mut i32, attribute: u32, function: Handle);
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut i32, function: Handle, threads: i32, shared: usize);
    hipModuleLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32, z: u32, shared: u32, stream: Handle,
        parameters: *mut *mut c_void, extra: *mut *mut c_void
    );
}

/// The size of a parameter, and how many pointers deep it is.
#[cfg(all(test, feature = "hip-headers"))]
fn kind<T>() -> (usize, usize) {
    (size_of::<T>(), std::any::type_name::<T>().matches('*').count())
}

#[cfg(feature = "hip-headers")]
#[test]
fn the_fields_are_those_of_the_headers() {
    use std::mem::offset_of;

    macro_rules! check {
        ($Ours:ident, $Theirs:ident: $($field:ident)*) => {
            $(assert_eq!(offset_of!($Ours, $field), offset_of!(hip_runtime_sys::$Theirs, $field), stringify!($field));)*
            assert!(size_of::<$Ours>() >= size_of::<hip_runtime_sys::$Theirs>());
        };
    }
    check!(Properties, hipDeviceProp_t: name totalGlobalMem sharedMemPerBlock multiProcessorCount gcnArchName);
    check!(PointerAttributes, hipPointerAttribute_t: device hostPointer isManaged allocationFlags);
}
