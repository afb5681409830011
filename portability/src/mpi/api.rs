//! Calls of MPI's C functions, with their error codes turned into results.

use std::ffi::c_int;
use std::fmt::Display;

use einkorn_runtime::{Error, ErrorKind, Result, error};
use mpi::ffi;

/// Calls an MPI function, and checks its error code.
macro_rules! call {
    ($function:ident($($arg:expr),*)) => {
        $crate::mpi::api::check(stringify!($function), mpi::ffi::$function($($arg),*))
    };
}

/// Like `call!`, for a function whose last parameter is an output. Leave that parameter out; it becomes the result.
macro_rules! get {
    ($function:ident($($arg:expr),*)) => {{
        let mut value = std::mem::MaybeUninit::zeroed();
        $crate::mpi::api::call!($function($($arg,)* value.as_mut_ptr())).map(|()| value.assume_init())
    }};
}

/// An error of kind `ShapeMismatch`, with a formatted message.
macro_rules! mismatch {
    ($($message:tt)*) => {
        einkorn_runtime::error(einkorn_runtime::ErrorKind::ShapeMismatch, format_args!($($message)*))
    };
}

pub(super) use {call, get, mismatch};

pub(super) fn failure(message: impl Display) -> Error {
    error(ErrorKind::Mpi, message)
}

pub(super) fn check(what: &str, code: c_int) -> Result<()> {
    if code == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let (mut words, mut len) = ([0_u8; ffi::MPI_MAX_ERROR_STRING as usize], 0);
    // SAFETY: the buffer is as long as MPI asks.
    unsafe { ffi::MPI_Error_string(code, words.as_mut_ptr().cast(), &raw mut len) };
    Err(failure(format_args!("{what} failed: {}", String::from_utf8_lossy(&words[..len as usize]))))
}

/// Fails unless this thread may call MPI now.
pub(super) fn check_running() -> Result<()> {
    if !mpi::environment::is_initialized() || mpi::environment::is_finalized() {
        return Err(failure("MPI is not running"));
    }
    // SAFETY: MPI is running, and any thread may call `MPI_Is_thread_main`.
    if unsafe { get!(MPI_Is_thread_main()) }? == 0
        && mpi::environment::threading_support() != mpi::Threading::Multiple
    {
        return Err(failure("only the thread that started MPI may use it, at this level of threading"));
    }
    Ok(())
}

/// The MPI datatype of every message.
pub(super) fn byte() -> ffi::MPI_Datatype {
    // SAFETY: the static is never written.
    unsafe { ffi::RSMPI_UINT8_T }
}

/// The bytes of a message of `len` elements, as an MPI count.
pub(super) fn bytes_of<T>(len: usize) -> Result<c_int> {
    len.checked_mul(size_of::<T>()).and_then(|bytes| bytes.try_into().ok()).ok_or_else(|| {
        let size = size_of::<T>();
        let message =
            format_args!("{len} elements of {size} bytes do not fit a message, which holds less than 2 GiB");
        error(ErrorKind::TooLarge, message)
    })
}
