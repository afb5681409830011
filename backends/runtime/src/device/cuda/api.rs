//! Loads the CUDA driver's library, and turns its status codes into Rust results.
//!
//! Only the types come from cudarc. Its loader is not used, because it tries `libcuda.so` first, which may be the
//! toolkit's stub. Its functions are not used, because they return a Rust enum that lacks the codes of newer drivers.
//! Each call goes through a function pointer that returns a plain number.

use std::ffi::{CStr, c_void};
use std::sync::{LazyLock, OnceLock};

use cudarc::driver::sys::{self, CUresult};
use libloading::Library;

use crate::{Error, ErrorKind, Result, error};

/// The name under which the driver is installed. The toolkit's stub has no version in its name.
pub(super) const LIBRARY_NAME: &str = "libcuda.so.1";

// SAFETY: loading the driver runs only its own initialisers.
static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new(LIBRARY_NAME) }.ok());

/// A `CUresult` of any version.
pub(super) type Status = u32;

pub(super) const OUT_OF_MEMORY: Status = CUresult::CUDA_ERROR_OUT_OF_MEMORY as Status;
pub(super) const STUB_LIBRARY: Status = CUresult::CUDA_ERROR_STUB_LIBRARY as Status;
pub(super) const NO_DEVICE: Status = CUresult::CUDA_ERROR_NO_DEVICE as Status;
const UNSUPPORTED_PTX: Status = CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION as Status;
/// A call also returns this code if the driver lacks the function.
pub(super) const NOT_FOUND: Status = CUresult::CUDA_ERROR_NOT_FOUND as Status;

pub(super) fn is_loaded() -> bool {
    LIBRARY.is_some()
}

/// The type of one of cudarc's functions.
pub(super) trait Binding {
    /// The type of the driver's function with the same parameters.
    type Driver: Copy;
}

macro_rules! bindings {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first, $($rest),*)?> Binding for unsafe fn($($first, $($rest),*)?) -> CUresult {
            type Driver = unsafe extern "C" fn($($first, $($rest),*)?) -> Status;
        }
        $(bindings!($($rest)*);)?
    };
}

bindings!(A B C D E F G H I J K);

/// Looks up the driver's function with this name, and caches its address in `known`. `_binding` only supplies the
/// function's type, and is never called.
///
/// # Safety
///
/// `_binding` returns cudarc's function with the same name.
#[inline]
pub(super) unsafe fn function<B: Binding>(
    known: &OnceLock<Option<unsafe extern "C" fn()>>,
    name: &str,
    _binding: impl FnOnce() -> B,
) -> Option<B::Driver> {
    // SAFETY: the address is only stored, and the library is never closed.
    let address = known.get_or_init(|| Some(*unsafe { LIBRARY.as_ref()?.get(name.as_bytes()) }.ok()?));
    // SAFETY: both types are function pointers, and `B` has the parameters of the function with this name.
    address.map(|address| unsafe { std::mem::transmute_copy(&(address as *const c_void)) })
}

/// Calls a function of the driver, and gives its [`Status`].
macro_rules! status {
    (@type_of $arg:expr) => { _ };
    ($function:ident($($arg:expr),*)) => {{
        use $crate::device::cuda::api;
        static KNOWN: std::sync::OnceLock<Option<unsafe extern "C" fn()>> = std::sync::OnceLock::new();
        let binding = || -> unsafe fn($(api::status!(@type_of $arg)),*) -> _ { cudarc::driver::sys::$function };
        match api::function(&KNOWN, stringify!($function), binding) {
            Some(function) => function($($arg),*),
            None => api::NOT_FOUND,
        }
    }};
}

pub(super) use status;

#[inline]
pub(super) fn check(what: &str, status: Status) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(failure(what, status)) }
}

/// The error for a status. The driver supplies the text, since it may be newer than the bindings and know more codes.
#[cold]
fn failure(what: &str, status: Status) -> Error {
    type Describe = unsafe extern "C" fn(Status, *mut *const std::ffi::c_char) -> Status;
    let mut words = std::ptr::null();
    // SAFETY: `Describe` is the type of `cuGetErrorString`, with a number for the enum. It stores null or a static
    // string.
    let words = unsafe {
        let describe = LIBRARY.as_ref().and_then(|library| library.get::<Describe>(b"cuGetErrorString").ok());
        describe.inspect(|describe| _ = describe(status, &mut words));
        if words.is_null() { c"unknown error" } else { CStr::from_ptr(words) }
    };
    let kind = match status {
        OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        UNSUPPORTED_PTX => ErrorKind::NoDriver,
        _ => ErrorKind::System,
    };
    error(kind, format_args!("CUDA error {status} in {what}: {}", words.to_string_lossy()))
}

/// Lets the kernel of the node `to` start once all blocks of `from` have exited. Returns false if the driver cannot, as before CUDA 12.3.
///
/// # Safety
///
/// Both are kernel nodes of `graph`, and the later kernel waits for the earlier by itself.
pub(super) unsafe fn add_programmatic_edge(
    graph: sys::CUgraph,
    from: sys::CUgraphNode,
    to: sys::CUgraphNode,
) -> bool {
    type Nodes<'a> = &'a sys::CUgraphNode;
    type Add = unsafe extern "C" fn(sys::CUgraph, Nodes<'_>, Nodes<'_>, &[u8; 8], usize) -> Status;
    // A `CUgraphEdgeData` with the programmatic port of `from`, the default port of `to`, and the programmatic type.
    const EDGE: [u8; 8] = [1, 0, 1, 0, 0, 0, 0, 0];
    // SAFETY: `Add` is the type of this function, which the bindings for CUDA 11.8 lack. It gets one edge.
    unsafe {
        let add = LIBRARY.as_ref().and_then(|library| library.get::<Add>(b"cuGraphAddDependencies_v2").ok());
        add.is_some_and(|add| add(graph, &from, &to, &EDGE, 1) == 0)
    }
}

/// The properties for a pool of ordinary device memory on `device`.
pub(super) fn pool_properties(device: sys::CUdevice) -> sys::CUmemPoolProps {
    // SAFETY: zero is valid for every field, and CUDA requires it in the fields that are not set below.
    let mut properties: sys::CUmemPoolProps = unsafe { std::mem::zeroed() };
    properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device;
    properties
}
