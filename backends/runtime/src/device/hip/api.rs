//! Loads HIP's library, and turns its status codes into Rust results.

use std::ffi::{CStr, c_char};
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use libloading::Library;

use super::sys;
use crate::{Error, ErrorKind, Result, error};

/// From the newest. ROCm 5 is among them so that it gets an error about its version.
const LIBRARY_NAMES: [&str; 4] =
    ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so", "libamdhip64.so.5"];

/// A library that the process already has comes first, so that einkorn shares it with other HIP code.
static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
    let mut loaded = [None].into_iter().chain(LIBRARY_NAMES.map(Some)).filter_map(already_loaded);
    let roots =
        ["ROCM_PATH", "HIP_PATH"].into_iter().filter_map(std::env::var_os).chain(["/opt/rocm".into()]);
    let folders = [PathBuf::new()].into_iter().chain(roots.map(|root| PathBuf::from(root).join("lib")));
    let mut paths = folders.flat_map(|folder| LIBRARY_NAMES.map(|name| folder.join(name)));
    // SAFETY: the symbol is only looked for, and loading HIP runs only its own initialisers.
    unsafe {
        loaded
            .find(|library| library.get::<*const ()>(b"hipGetDeviceCount").is_ok())
            .or_else(|| paths.find_map(|path| Library::new(path).ok()))
    }
});

/// The library of this name if it is loaded, or without a name the program and its dependencies.
#[cfg(unix)]
fn already_loaded(name: Option<&str>) -> Option<Library> {
    // SAFETY: nothing is loaded, so no initialiser runs.
    unsafe { libloading::os::unix::Library::open(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD) }
        .ok()
        .map(Library::from)
}

#[cfg(not(unix))]
fn already_loaded(_: Option<&str>) -> Option<Library> {
    None
}

pub(super) fn is_loaded() -> bool {
    LIBRARY.is_some()
}

/// A `hipError_t` of any version.
pub(super) type Status = u32;

/// A function of the library, which is looked up at its first call.
pub(super) struct Symbol<F>(OnceLock<Option<F>>);

impl<F: Copy> Symbol<F> {
    pub(super) const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// # Safety
    ///
    /// `F` is the type of the function with this name.
    pub(super) unsafe fn get(&self, name: &str) -> Option<F> {
        // SAFETY: the caller has promised the type, and the library is never closed.
        *self.0.get_or_init(|| Some(*unsafe { LIBRARY.as_ref()?.get(name.as_bytes()) }.ok()?))
    }
}

/// Calls a function of HIP, and gives its [`Status`].
macro_rules! status {
    ($function:ident($($arg:expr),*)) => { $crate::device::hip::sys::$function($($arg),*) };
}

pub(super) use status;

#[inline]
pub(super) fn check(what: &str, status: Status) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(failure(what, status)) }
}

#[cold]
fn failure(what: &str, status: Status) -> Error {
    static DESCRIBE: Symbol<unsafe extern "C" fn(Status) -> *const c_char> = Symbol::new();
    // SAFETY: the function takes any number, and returns a static string.
    let words = unsafe {
        DESCRIBE
            .get("hipGetErrorString")
            .map_or(c"unknown error", |describe| CStr::from_ptr(describe(status)))
    };
    let kind = if status == sys::hipErrorOutOfMemory { ErrorKind::OutOfMemory } else { ErrorKind::System };
    error(kind, format_args!("HIP error {status} in {what}: {}", words.to_string_lossy()))
}
