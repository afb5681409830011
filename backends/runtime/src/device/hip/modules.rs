//! Loads a kernel from a code object in the program's bundle.

use std::sync::Mutex;

use super::sys;
use einkorn_primitives::bundle::Image;

use super::probe::Version;
use super::{Hip, api};
use crate::device::driver::{Code, Function};
use crate::device::vendor::{call, get};
use crate::host::Allocation;
use crate::{Result, locked};

/// The largest stack that works on every release. Some accept a larger one, and then launch with only this much.
const RELIABLE_STACK_BYTES: usize = 16 << 10;

/// The release from which on a GPU thread is known to get all the stack that HIP accepts.
const LARGE_STACKS_SINCE: Version = [6, 4];

/// A code object, which holds many kernels.
pub(super) struct Module {
    pub handle: sys::Handle,
    source: &'static [u8],
    /// An aligned copy of `source`. HIP reads the ELF headers in place, so they must be aligned, and it keeps their
    /// address.
    _code: Allocation,
}

impl Hip {
    /// Loads a kernel, and its code object if that is not loaded yet. `image` must be for this device, and a NUL must
    /// follow its symbol.
    pub(super) fn load_image(&self, image: Image<'static>) -> Result<Function> {
        let _current = self.enter()?;
        let mut modules = locked(&self.modules);
        let handle = match modules.iter().find(|module| std::ptr::eq(module.source, image.code)) {
            Some(module) => module.handle,
            None => {
                // SAFETY: the address and the length are those of a slice.
                let code =
                    unsafe { Allocation::copy_of(image.code.as_ptr(), image.code.len(), align_of::<u64>()) };
                // SAFETY: the code is a whole ELF file, which states its own length, and the copy outlives the module.
                let handle = unsafe { get!(hipModuleLoadData(_, code.start().cast_const().cast())) }?;
                modules.push(Module { handle, source: image.code, _code: code });
                handle
            }
        };
        // SAFETY: the module is loaded, and a NUL follows the symbol.
        let function = unsafe { get!(hipModuleGetFunction(_, handle, image.symbol.as_ptr().cast())) }?;
        if image.stack_bytes > 0 {
            let local = sys::HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
            // SAFETY: the function was just looked up.
            let own_frame = unsafe { get!(hipFuncGetAttribute(_, local, function)) }?;
            self.reserve_stack(own_frame as usize + image.stack_bytes as usize)?;
        }
        Ok(Function {
            code: Code(function.cast()),
            is_long: image.is_long,
            busy_threads: image.busy_threads,
            has_fast_copy: false,
            overlaps: false,
            can_fault: true,
        })
    }

    /// Raises the stack size of each GPU thread to at least `bytes`, which includes the kernel's own frame. The limit
    /// applies to kernels with a dynamic stack. The device must be current.
    fn reserve_stack(&self, bytes: usize) -> Result<()> {
        if bytes > RELIABLE_STACK_BYTES && self.device.version < LARGE_STACKS_SINCE {
            let [major, minor] = LARGE_STACKS_SINCE;
            return Err(err!(
                TooLarge,
                "it needs {bytes} bytes of stack, and more than {RELIABLE_STACK_BYTES} \
                 need ROCm {major}.{minor} or later"
            ));
        }
        // All spaces share the device's limit. Without the lock, two that raise it at once could leave the lower value.
        static RAISING: Mutex<()> = Mutex::new(());
        let _raising = locked(&RAISING);
        // SAFETY: the call writes to a local.
        if unsafe { get!(hipDeviceGetLimit(_, sys::hipLimitStackSize)) }? >= bytes {
            return Ok(());
        }
        // SAFETY: the call takes no address.
        unsafe { call!(hipDeviceSetLimit(sys::hipLimitStackSize, bytes)) }
            .map_err(|cause| cause.context(format_args!("it needs {bytes} bytes of stack")))
    }
}
