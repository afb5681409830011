//! Finds the machine's NVIDIA GPUs, and tells the user what to do if none can be used.

use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use einkorn_primitives::bundle::Image;

use super::api::{self, status};
use crate::device::vendor::{self, call, get};
use crate::{ErrorKind, Result, error};

/// CUDA 11.8, the first driver that reads the PTX that the compiler writes.
const OLDEST_DRIVER: i32 = 11_080;

/// Whether there seems to be a GPU, usable or not. A driver that is too old or does not start counts as a GPU. If the
/// library is missing or is the toolkit's stub, the presence of the kernel module decides.
pub(super) fn has_gpu() -> bool {
    // SAFETY: the call takes no address.
    if api::is_loaded() && unsafe { status!(cuInit(0)) } != api::STUB_LIBRARY {
        !matches!(count(), Ok(0))
    } else {
        std::path::Path::new("/dev/nvidiactl").exists()
    }
}

/// The number of GPUs. The driver is loaded and initialised if this succeeds.
pub(super) fn count() -> Result<usize> {
    let no_driver = |state: &str| {
        let remedy = "install NVIDIA's driver, version 520 or later, or use the back end `threads`";
        err!(NoDriver, "the NVIDIA driver {state}; {remedy}")
    };
    if !api::is_loaded() {
        return Err(no_driver(&format!("was not found (no {} on the library path)", api::LIBRARY_NAME)));
    }
    // SAFETY: the call takes no address.
    match unsafe { status!(cuInit(0)) } {
        api::NO_DEVICE => return Ok(0),
        api::STUB_LIBRARY => {
            let remedy = "take its folder off LD_LIBRARY_PATH";
            return Err(err!(NoDriver, "the NVIDIA driver is hidden by the toolkit's stub; {remedy}"));
        }
        status => {
            api::check("cuInit", status).map_err(|cause| no_driver(&format!("does not start ({cause})")))?
        }
    }
    // SAFETY: the call writes to a local.
    let version = unsafe { get!(cuDriverGetVersion(_)) }?;
    if version < OLDEST_DRIVER {
        return Err(no_driver(&format!("is too old (CUDA {}.{})", version / 1000, version % 1000 / 10)));
    }
    // SAFETY: the call writes to a local.
    Ok(unsafe { get!(cuDeviceGetCount(_)) }? as usize)
}

/// The NVIDIA driver and its GPUs.
pub struct Survey {
    /// The CUDA version that the driver supports, as major and minor.
    pub version: [i32; 2],
    /// Each GPU's model, its compute capability as in `sm_90`, and the bytes of its memory.
    pub devices: Vec<(String, u32, usize)>,
}

/// Asks the driver for its version and its GPUs, without creating a context.
///
/// # Errors
///
/// If there is no usable driver.
pub fn survey() -> Result<Survey> {
    let describe = |id| Device::open(id).map(|device| (device.model, device.capability, device.memory_bytes));
    let devices = (0..count()?).map(describe).collect::<Result<_>>()?;
    // SAFETY: `count` loaded the driver.
    let version = unsafe { get!(cuDriverGetVersion(_)) }?;
    Ok(Survey { version: [version / 1000, version % 1000 / 10], devices })
}

pub(super) struct Device {
    pub handle: sys::CUdevice,
    pub model: String,
    /// The compute capability, as the 90 in `sm_90`.
    pub capability: u32,
    pub multiprocessors: u32,
    pub memory_bytes: usize,
    /// The most shared memory of a block.
    pub shared_bytes: usize,
    pub has_pools: bool,
    /// The driver takes about a millisecond to tell it.
    peak_bandwidth: OnceLock<Result<f64>>,
}

impl Device {
    pub(super) fn open(id: usize) -> Result<Self> {
        let count = count()?;
        if id >= count {
            let message = match count {
                0 => "the NVIDIA driver sees no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES, \
                      or use the back end `threads`"
                    .to_owned(),
                _ => format!("there is no GPU {id}; the NVIDIA driver sees cuda:0 to cuda:{}", count - 1),
            };
            return Err(error(ErrorKind::NoDevice, message));
        }
        // SAFETY: `count` initialised the driver, and the call writes to a local.
        let handle = unsafe { get!(cuDeviceGet(_, id as i32)) }?;
        // SAFETY: the driver gave the handle, and the call writes to a local.
        let attribute = |which| unsafe { get!(cuDeviceGetAttribute(_, which, handle)) }.map(|n| n as u32);
        let mut model = [0_u8; 256];
        // SAFETY: the buffer is longer than stated.
        unsafe { call!(cuDeviceGetName(model.as_mut_ptr().cast(), 255, handle)) }?;
        Ok(Self {
            handle,
            model: vendor::text(&model),
            capability: 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            // SAFETY: the driver gave the handle, and the call writes to a local.
            memory_bytes: unsafe { get!(cuDeviceTotalMem_v2(_, handle)) }?,
            shared_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                as usize,
            has_pools: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
            peak_bandwidth: OnceLock::new(),
        })
    }

    fn attribute(&self, which: Attribute) -> Result<u32> {
        // SAFETY: the driver gave the handle, and the call writes to a local.
        unsafe { get!(cuDeviceGetAttribute(_, which, self.handle)) }.map(|n| n as u32)
    }

    /// The most threads that it holds at once.
    pub(super) fn resident_threads(&self) -> Result<u32> {
        Ok(self.multiprocessors
            * self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?)
    }

    /// In bytes a second. The memory transfers twice in each cycle of its clock, which is given in kHz.
    pub(super) fn peak_bandwidth(&self) -> Result<f64> {
        self.peak_bandwidth.get_or_init(|| self.ask_peak_bandwidth()).clone()
    }

    fn ask_peak_bandwidth(&self) -> Result<f64> {
        let bytes = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? / 8;
        Ok(2e3
            * f64::from(bytes)
            * f64::from(self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?))
    }

    /// The newest of a kernel's images that this device can run.
    pub(super) fn choose<'a>(&self, images: impl Iterator<Item = Image<'a>>) -> Result<Image<'a>> {
        let images = vendor::at_least_one(images)?;
        let needs = |image: &Image<'_>| image.target.strip_prefix("sm_")?.parse::<u32>().ok();
        let usable = images.filter(|image| needs(image).is_some_and(|needs| needs <= self.capability));
        usable.max_by_key(needs).ok_or_else(|| {
            let (model, capability) = (&self.model, self.capability);
            let remedy = match capability {
                ..70 => "einkorn needs sm_70 or later".to_owned(),
                _ => format!("build it with `cargo einkorn build --gpu sm_{capability}`"),
            };
            err!(NoDeviceCode, "this program has no code for {model} (sm_{capability}); {remedy}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(capability: u32, targets: &[&'static str]) -> std::result::Result<&'static str, String> {
        let model = "a GPU".to_owned();
        let device = Device {
            handle: 0,
            model,
            capability,
            multiprocessors: 1,
            memory_bytes: 0,
            shared_bytes: 0,
            has_pools: true,
            peak_bandwidth: OnceLock::new(),
        };
        device
            .choose(targets.iter().copied().map(vendor::empty_image))
            .map(|image| image.target)
            .map_err(|cause| cause.to_string())
    }

    #[test]
    fn a_device_gets_the_newest_image_that_it_can_run() {
        let targets = ["gfx942", "sm_100", "sm_70", "sm_90"];
        for (capability, target) in [(70, "sm_70"), (89, "sm_70"), (90, "sm_90"), (120, "sm_100")] {
            assert_eq!(choose(capability, &targets), Ok(target));
        }
    }

    #[test]
    fn each_lack_of_an_image_has_its_own_remedy() {
        assert!(choose(80, &["sm_90"]).unwrap_err().contains("--gpu sm_80"));
        assert!(choose(61, &["sm_70"]).unwrap_err().contains("needs sm_70"));
        assert!(choose(90, &[]).unwrap_err().contains("missing from this program"));
    }
}
