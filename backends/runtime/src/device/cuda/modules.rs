//! Loads a kernel from the PTX in the program's bundle.

use std::ffi::c_void;
use std::sync::Mutex;

use cudarc::driver::sys;
use einkorn_primitives::kernel::Descriptor;
use einkorn_primitives::tuning::gpu::SPECIALISED_COPIES;

use super::{Cuda, api, ptx};
use crate::device::driver::{Call, Code, Driver, Function, Resources, Variant};
use crate::device::vendor::{self, call, get};
use crate::{ErrorKind, Result, error, locked};

impl Cuda {
    /// Loads the newest image of a kernel that both the GPU and the driver support.
    pub(super) fn load_function(&self, kernel: &'static Descriptor) -> Result<Function> {
        let images = || self.bundle.images(kernel.key());
        let (_current, mut image) = (self.enter()?, self.device.choose(images())?);
        let mut is_best = true;
        let module = match self.load_module(image.code) {
            // The newest PTX may need a newer driver than the GPU itself does, so fall back to the next image.
            Err(cause) if cause.kind() == ErrorKind::NoDriver => {
                is_best = false;
                image = self.device.choose(images().filter(|other| *other != image)).map_err(|_| cause)?;
                self.load_module(image.code)?
            }
            outcome => outcome?,
        };
        // SAFETY: the module is loaded, and a NUL follows each symbol in a bundle.
        let function = unsafe { get!(cuModuleGetFunction(_, module, image.symbol.as_ptr().cast())) }?;
        if image.stack_bytes > 0 {
            let local = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
            // SAFETY: the function was just looked up.
            let own_frame = unsafe { get!(cuFuncGetAttribute(_, local, function)) }?;
            self.reserve_stack(own_frame as usize + image.stack_bytes as usize)?;
        }
        Ok(Function {
            code: Code(function.cast()),
            is_long: image.is_long,
            busy_threads: image.busy_threads,
            has_fast_copy: image.fast[0].is_some() && is_best,
            overlaps: false,
            can_fault: ptx::can_fault(image.code),
        })
    }

    /// Like [`Driver::load_fast_copy`].
    pub(super) fn load_copy(
        &self,
        kernel: &'static Descriptor,
        variant: Variant,
    ) -> Result<Option<Function>> {
        let image = self.device.choose(self.bundle.images(kernel.key()))?;
        let Some(copy) = image.fast_copy(variant.threads) else { return Ok(None) };
        {
            let mut all = locked(&self.fast_copies);
            let known = all.entry(kernel.key()).or_default();
            if let Some(&function) = known.get(&variant) {
                return Ok(Some(function));
            }
            if variant.constants.is_some() && known.len() > SPECIALISED_COPIES {
                return Ok(None);
            }
        }
        let (source, capability) = (String::from_utf8_lossy(copy.code), self.device.capability);
        let (text, overlaps) =
            (ptx::edit(&source, &variant, capability)?, ptx::overlaps(&source, capability));
        let (_current, module) = (self.enter()?, self.load_module(text.as_bytes())?);
        // SAFETY: the module is loaded, and a NUL follows each symbol in a bundle.
        let code =
            Code(unsafe { get!(cuModuleGetFunction(_, module, image.symbol.as_ptr().cast())) }?.cast());
        let function = Function {
            code,
            is_long: image.is_long,
            busy_threads: image.busy_threads,
            has_fast_copy: false,
            overlaps,
            can_fault: ptx::can_fault(copy.code),
        };
        locked(&self.fast_copies).entry(kernel.key()).or_default().insert(variant, function);
        Ok(Some(function))
    }

    /// Like [`Driver::resources`].
    pub(super) unsafe fn resources_of(&self, call: &Call) -> Result<Resources> {
        use sys::CUfunction_attribute::{CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, CU_FUNC_ATTRIBUTE_NUM_REGS};
        let _current = self.enter()?;
        // SAFETY: this driver loaded the function.
        unsafe {
            let attribute =
                |which| get!(cuFuncGetAttribute(_, which, call.function.code.0.cast())).map(|n| n as u32);
            let threads =
                self.resident_blocks(call.function, call.threads, call.shared_bytes)? * call.threads;
            Ok(Resources {
                registers: attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
                local_bytes: attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
                occupancy: f64::from(threads) / f64::from(self.device.resident_threads()?),
                peak_bandwidth: self.device.peak_bandwidth()?,
            })
        }
    }

    /// Raises the stack size of each GPU thread to at least `bytes`.
    fn reserve_stack(&self, bytes: usize) -> Result<()> {
        // All spaces share the context's limit. Without the lock, two that raise it at once could leave the lower
        // value.
        static RAISING: Mutex<()> = Mutex::new(());
        let _raising = locked(&RAISING);
        let (_current, stack) = (self.enter()?, sys::CUlimit::CU_LIMIT_STACK_SIZE);
        // SAFETY: the context is current, and the first call writes to a local.
        unsafe {
            if get!(cuCtxGetLimit(_, stack))? < bytes { call!(cuCtxSetLimit(stack, bytes)) } else { Ok(()) }
        }
    }

    /// Has the driver compile one kernel's PTX. The driver caches the result on disk between runs. A NUL ends or follows `code`.
    fn load_module(&self, code: &[u8]) -> Result<sys::CUmodule> {
        use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let mut log = [0_u8; 4096];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast::<c_void>(), std::ptr::without_provenance_mut(log.len())];
        let (code, options, values) = (code.as_ptr().cast(), options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: a NUL ends the code, there are two options, and the log is as long as stated.
        let module = unsafe { get!(cuModuleLoadDataEx(_, code, 2, options, values)) };
        let module =
            module.map_err(|cause| error(cause.kind(), format_args!("{cause}\n{}", vendor::text(&log))))?;
        locked(&self.modules).push(module);
        Ok(module)
    }
}
