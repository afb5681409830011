//! From a code object in the bundle to a function that can be launched.

use std::sync::Mutex;

use einkorn_primitives::bundle::Image;
use hip_runtime_sys as sys;

use super::probe::Version;
use super::{Hip, api};
use crate::device::driver::{Code, Function};
use crate::device::vendor::get;
use crate::host::Allocation;
use crate::{Result, locked};

/// Some releases accept a larger stack than this, and then launch with only this much.
const RELIABLE_STACK_BYTES: usize = 16 << 10;

/// A release that gives a lane all the stack that it accepts, as do the later ones.
const LARGE_STACKS_SINCE: Version = [6, 4];

/// A code object, which holds many kernels.
pub(super) struct Module {
    pub handle: sys::hipModule_t,
    source: &'static [u8],
    /// HIP reads the ELF headers in place, so they must be aligned, and it keeps their address.
    _code: Allocation,
}

impl Hip {
    /// `image` is for this device, and a NUL follows its symbol.
    pub(super) fn load_image(&self, image: Image<'static>) -> Result<Function> {
        let _current = self.enter()?;
        // SAFETY: the code is a whole ELF file, which states its own length, and the copy outlives the module.
        unsafe {
            let mut modules = locked(&self.modules);
            let handle = match modules.iter().find(|module| std::ptr::eq(module.source, image.code)) {
                Some(module) => module.handle,
                None => {
                    let code = Allocation::copy_of(image.code.as_ptr(), image.code.len(), align_of::<u64>());
                    let handle = get!(hipModuleLoadData(_, code.start().cast_const().cast()))?;
                    modules.push(Module { handle, source: image.code, _code: code });
                    handle
                }
            };
            let function = get!(hipModuleGetFunction(_, handle, image.symbol.as_ptr().cast()))?;
            if image.stack_bytes > 0 {
                let local = sys::hipFunction_attribute::HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
                let own_frame = get!(hipFuncGetAttribute(_, local, function))?;
                self.reserve_stack(own_frame as usize + image.stack_bytes as usize)?;
            }
            Ok(Function { code: Code(function.cast()), is_long: image.is_long })
        }
    }

    /// Gives each lane of a kernel with a dynamic stack at least this much, its own frame included. The device is current.
    fn reserve_stack(&self, bytes: usize) -> Result<()> {
        if bytes > RELIABLE_STACK_BYTES && self.device.version < LARGE_STACKS_SINCE {
            let [major, minor] = LARGE_STACKS_SINCE;
            return Err(err!(
                TooLarge,
                "it needs {bytes} bytes of stack, and more than {RELIABLE_STACK_BYTES} need ROCm {major}.{minor} or later"
            ));
        }
        // Spaces share the device's limit. Two that raised it at once could leave the lower value.
        static RAISING: Mutex<()> = Mutex::new(());
        let _raising = locked(&RAISING);
        // SAFETY: the call writes to a local.
        if unsafe { get!(hipDeviceGetLimit(_, sys::hipLimit_t::hipLimitStackSize)) }? >= bytes {
            return Ok(());
        }
        api::set_stack_limit(bytes)
            .map_err(|cause| cause.context(format_args!("it needs {bytes} bytes of stack")))
    }
}
