//! What the drivers of real GPUs have in common.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::sync::Mutex;

use einkorn_primitives::bundle::{self, Bundle, Image};
use einkorn_primitives::kernel::{Descriptor, KernelId};

use super::driver::{Call, Function};
use crate::{ErrorKind, Result, error, locked};

/// What CUDA and HIP give every allocation.
pub(super) const ALIGNMENT: usize = 256;

/// What the compiler may take of a block's shared memory.
pub(super) const OWN_SHARED_BYTES: usize = 1 << 10;

/// The kernels that a driver has loaded.
#[derive(Default)]
pub(super) struct Functions(Mutex<BTreeMap<KernelId, Function>>);

impl Functions {
    /// Calls `load` unless the kernel is known. That is slow, so no lock is held meanwhile.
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

/// The allocators of `api` take no alignment, so a stricter one than their own is refused.
pub(super) fn check_alignment(api: &str, layout: Layout) -> Result<()> {
    if layout.align() > ALIGNMENT {
        let align = layout.align();
        let message =
            format_args!("an element is aligned to {align} bytes; {api} supports up to {ALIGNMENT}");
        return Err(error(ErrorKind::TooLarge, message));
    }
    Ok(())
}

/// The GPU code of this program.
pub(super) fn bundle() -> Result<Bundle<'static>> {
    bundle::linked().ok_or_else(|| {
        error(
            ErrorKind::NoDeviceCode,
            "this program has no GPU code, because plain `cargo` built it; \
             build it with `cargo einkorn build` (or `run`, `test`, `bench`, `install`)",
        )
    })
}

/// The images of a kernel, if it has any.
pub(super) fn at_least_one<'a>(
    images: impl Iterator<Item = Image<'a>>,
) -> Result<impl Iterator<Item = Image<'a>>> {
    let mut images = images.peekable();
    if images.peek().is_none() {
        let message = "it is missing from this program's GPU code; \
                       build every crate and library that launches kernels with `cargo einkorn`";
        return Err(error(ErrorKind::NoDeviceCode, message));
    }
    Ok(images)
}

/// The parameters, in the order in which the compiler declares them. It omits empty captures, and the driver
/// then ignores the last address.
#[inline]
pub(super) fn addresses(call: &Call) -> [*mut c_void; 4] {
    let all = [(&raw const call.status).cast(), (&raw const call.sequence).cast(), call.args, call.captures];
    all.map(|address| address.cast_mut().cast())
}

/// The text that the driver left in a zeroed buffer.
pub(super) fn text(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).map(|text| text.to_string_lossy().into_owned()).unwrap_or_default()
}
