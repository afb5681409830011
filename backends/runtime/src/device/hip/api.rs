//! Turns HIP's status codes into Rust results.
//!
//! The bindings are those of ROCm 5.4, and return their status as a Rust enum. A later library has more codes than
//! the enum has variants, so every call goes through a pointer that returns a plain number.

use std::ffi::{CStr, c_char};

use hip_runtime_sys::{self as sys, hipError_t};

use crate::{Error, ErrorKind, Result, error};

/// A `hipError_t` of any version.
pub(super) type Status = u32;

pub(super) const OUT_OF_MEMORY: Status = hipError_t::hipErrorOutOfMemory as Status;
pub(super) const NO_DEVICE: Status = hipError_t::hipErrorNoDevice as Status;

/// The type of one of the functions of `hip_runtime_sys`.
pub(super) trait Binding {
    /// The same function, returning a [`Status`].
    type Open;

    fn open(self) -> Self::Open;
}

macro_rules! bindings {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first, $($rest),*)?> Binding for unsafe extern "C" fn($($first, $($rest),*)?) -> hipError_t {
            type Open = unsafe extern "C" fn($($first, $($rest),*)?) -> Status;

            #[inline]
            fn open(self) -> Self::Open {
                // SAFETY: the function is written in C, where the enum is an integer of the size of `Status`.
                unsafe { std::mem::transmute::<Self, Self::Open>(self) }
            }
        }
        $(bindings!($($rest)*);)?
    };
}

bindings!(A B C D E F G H I J K);

/// Calls a function of HIP, and gives its [`Status`].
macro_rules! status {
    (@type_of $arg:expr) => { _ };
    ($function:ident($($arg:expr),*)) => {{
        let function: unsafe extern "C" fn($($crate::device::hip::api::status!(@type_of $arg)),*) -> _ =
            hip_runtime_sys::$function;
        $crate::device::hip::api::Binding::open(function)($($arg),*)
    }};
}

pub(super) use status;

#[inline]
pub(super) fn check(what: &str, status: Status) -> Result<()> {
    if status == hipError_t::hipSuccess as Status { Ok(()) } else { Err(failure(what, status)) }
}

#[cold]
fn failure(what: &str, status: Status) -> Error {
    type Describe<T> = unsafe extern "C" fn(T) -> *const c_char;
    // SAFETY: in C the enum is an integer of the size of `Status`. The function takes any number, and returns a static
    // string.
    let words = unsafe {
        let describe = std::mem::transmute::<Describe<hipError_t>, Describe<Status>>(sys::hipGetErrorString);
        CStr::from_ptr(describe(status))
    };
    let kind = if status == OUT_OF_MEMORY { ErrorKind::OutOfMemory } else { ErrorKind::System };
    error(kind, format_args!("HIP error {status} in {what}: {}", words.to_string_lossy()))
}

/// Calls `hipDeviceSetLimit`. The function is looked up at run time, so that the program also links against libraries
/// before ROCm 5.3, which lack it.
pub(super) fn set_stack_limit(bytes: usize) -> Result<()> {
    type SetLimit = unsafe extern "C" fn(sys::hipLimit_t, usize) -> Status;
    // SAFETY: the symbol is missing or has this type, and the call takes no address.
    unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"hipDeviceSetLimit".as_ptr());
        let set_limit = std::mem::transmute::<*mut libc::c_void, Option<SetLimit>>(symbol)
            .ok_or_else(|| err!(NoDriver, "the HIP library lacks hipDeviceSetLimit"))?;
        check("hipDeviceSetLimit", set_limit(sys::hipLimit_t::hipLimitStackSize, bytes))
    }
}
