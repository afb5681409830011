//! What the drivers of CUDA, HIP and OpenCL have in common.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::sync::Mutex;

use einkorn_primitives::bundle::{self, Bundle, Image};
use einkorn_primitives::kernel::{Descriptor, KernelId};

use super::driver::{Call, Function, Memory};
use crate::{Result, locked};

/// Calls a function of the vendor, and turns its status into a `Result`. The vendor's module `api` must be in scope.
macro_rules! call {
    ($function:ident($($arg:expr),*)) => { api::check(stringify!($function), api::status!($function($($arg),*))) };
}

/// Like [`call`], for a function that returns a value through its first parameter, which is written `_`.
macro_rules! get {
    ($function:ident(_ $(, $arg:expr)*)) => {{
        let mut value = std::mem::MaybeUninit::uninit();
        $crate::device::vendor::call!($function(value.as_mut_ptr() $(, $arg)*)).map(|()| value.assume_init())
    }};
}

pub(super) use {call, get};

/// The alignment that CUDA and HIP give every allocation.
pub(super) const ALIGNMENT: usize = 256;

/// The part of a block's shared memory that is reserved for the compiler's own use.
pub(super) const RESERVED_SHARED_BYTES: usize = 1 << 10;

/// The kernels that a driver has loaded.
#[derive(Default)]
pub(super) struct FunctionCache(Mutex<BTreeMap<KernelId, Function>>);

impl FunctionCache {
    /// Returns the kernel's function, and calls `load` if it is not cached. Loading is slow, so no lock is held
    /// meanwhile.
    pub(super) fn get(
        &self,
        kernel: &Descriptor,
        load: impl FnOnce() -> Result<Function>,
    ) -> Result<Function> {
        if let Some(known) = locked(&self.0).get(&kernel.key()) {
            return Ok(*known);
        }
        let function = load()?;
        Ok(*locked(&self.0).entry(kernel.key()).or_insert(function))
    }
}

/// Checks a request before it goes to the allocator of `api`. Returns false if pooled memory would exceed the
/// `capacity` of the device.
///
/// The vendors' allocators take no alignment, so memory that needs more than [`ALIGNMENT`] is an error.
pub(super) fn may_allocate(api: &str, kind: Memory, layout: Layout, capacity: usize) -> Result<bool> {
    let align = layout.align();
    if align > ALIGNMENT {
        return Err(err!(
            TooLarge,
            "an element is aligned to {align} bytes; {api} supports up to {ALIGNMENT}"
        ));
    }
    Ok(kind != Memory::Pooled || layout.size() <= capacity)
}

/// The GPU code of this program.
pub(super) fn bundle() -> Result<Bundle<'static>> {
    bundle::linked().ok_or_else(|| {
        err!(
            NoDeviceCode,
            "this program has no GPU code, because plain `cargo` built it; \
             build it with `cargo einkorn build` (or `run`, `test`, `bench`, `install`)"
        )
    })
}

/// Passes on the images of a kernel, or fails if there are none.
pub(super) fn at_least_one<'a>(
    images: impl Iterator<Item = Image<'a>>,
) -> Result<impl Iterator<Item = Image<'a>>> {
    let mut images = images.peekable();
    if images.peek().is_none() {
        let remedy = "build every crate and library that launches kernels with `cargo einkorn`";
        return Err(err!(NoDeviceCode, "it is missing from this program's GPU code; {remedy}"));
    }
    Ok(images)
}

/// The addresses of a call's parameters, in the order in which the compiler declares them. The compiler omits empty
/// captures, and the driver then ignores the last address.
#[inline]
pub(super) fn addresses(call: &Call) -> [*mut c_void; 4] {
    let all = [(&raw const call.status).cast(), (&raw const call.sequence).cast(), call.args, call.captures];
    all.map(|address| address.cast_mut().cast())
}

/// The text that the driver left in a zeroed buffer.
pub(super) fn text(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).map(|text| text.to_string_lossy().into_owned()).unwrap_or_default()
}

/// An image without code, for tests.
#[cfg(test)]
pub(super) fn empty_image(target: &'static str) -> Image<'static> {
    Image {
        kernel: [0; 16],
        target,
        symbol: "",
        code: &[],
        stack_bytes: 0,
        is_long: false,
        busy_threads: 0,
        is_uniform: true,
        fast: [None; 2],
    }
}
