//! Finds the machine's AMD GPUs, and tells the user what to do if none can be used.

use std::fs::File;
use std::io;

use super::sys;
use einkorn_primitives::bundle::Image;

use super::api::{self, status};
use crate::device::vendor::{self, call, get};
use crate::{Error, Result};

/// A release of HIP, as major and minor.
pub(super) type Version = [i32; 2];

const OLDEST_VERSION: Version = [6, 0];

/// Whether there seems to be a GPU, usable or not. One that this user may not open counts. HIP is not loaded on a machine that
/// lacks its kernel driver.
pub(super) fn has_gpu() -> bool {
    match kernel_driver() {
        Err(io::ErrorKind::NotFound) => false,
        Err(io::ErrorKind::PermissionDenied) => true,
        _ => !matches!(count(), Ok(0)),
    }
}

/// Tries to open `/dev/kfd`, through which HIP reaches every GPU. If HIP cannot open it, HIP only reports that there is
/// no GPU.
fn kernel_driver() -> std::result::Result<(), io::ErrorKind> {
    File::options().read(true).write(true).open("/dev/kfd").map(drop).map_err(|cause| cause.kind())
}

/// The number of GPUs.
pub(super) fn count() -> Result<usize> {
    if !api::is_loaded() {
        return Err(no_driver("is not installed"));
    }
    let mut count = 0;
    // SAFETY: the call writes to a local. It also initialises HIP. `hipInit` is not used, because it has no single code
    // for a lack of GPUs.
    match unsafe { status!(hipGetDeviceCount(&raw mut count)) } {
        sys::hipErrorNoDevice => Ok(0),
        status => api::check("hipGetDeviceCount", status)
            .map(|()| count as usize)
            .map_err(|cause| no_driver(&format!("does not start ({cause})"))),
    }
}

fn no_driver(state: &str) -> Error {
    let [major, minor] = OLDEST_VERSION;
    let remedy = format!("install ROCm {major}.{minor} or later, or use the back end `threads`");
    err!(NoDriver, "AMD's HIP library {state}; {remedy}")
}

fn no_gpu(kernel_driver: std::result::Result<(), io::ErrorKind>) -> Error {
    let remedy = match kernel_driver {
        Err(io::ErrorKind::NotFound) => {
            "there is no /dev/kfd, so load the driver `amdgpu` (a container needs /dev/kfd and /dev/dri)"
        }
        Err(io::ErrorKind::PermissionDenied) => {
            "this user may not open /dev/kfd, so join the groups `render` and `video`"
        }
        _ => "check `rocminfo`, HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES",
    };
    err!(NoDevice, "HIP sees no AMD GPU; {remedy}, or use the back end `threads`")
}

pub(super) struct Device {
    pub id: i32,
    pub version: Version,
    pub model: String,
    /// The GPU's architecture, such as `gfx90a`.
    pub processor: String,
    /// The number of units that occupancy is counted per: compute units, or from gfx10 on work-group processors, which
    /// are pairs of compute units.
    pub multiprocessors: u32,
    pub memory_bytes: usize,
    /// The most shared memory of a block.
    pub shared_bytes: usize,
}

impl Device {
    pub(super) fn open(id: usize) -> Result<Self> {
        match count()? {
            0 => return Err(no_gpu(kernel_driver())),
            count if id >= count => {
                return Err(err!(NoDevice, "there is no GPU {id}; HIP sees hip:0 to hip:{}", count - 1));
            }
            _ => {}
        }
        // SAFETY: the call writes to a local.
        let number = unsafe { get!(hipRuntimeGetVersion(_)) }?;
        let version @ [major, minor] = [number / 10_000_000, number / 100_000 % 100];
        if version < OLDEST_VERSION {
            return Err(no_driver(&format!("is too old (version {major}.{minor})")));
        }
        // SAFETY: the fields are numbers and raw pointers, so any bytes are a value.
        let properties = unsafe {
            let mut properties: sys::Properties = std::mem::zeroed();
            call!(hipGetDeviceProperties(&raw mut properties, id as i32))?;
            properties
        };
        let [name, target] = [&properties.name, &properties.gcnArchName].map(|text| vendor::text(text));
        let processor = processor(&target).map(str::to_owned).ok_or_else(|| {
            err!(NoDriver, "HIP {major}.{minor} gives GPU {id} the unknown processor {target:?}")
        })?;
        Ok(Self {
            id: id as i32,
            version,
            model: if name.is_empty() { "an AMD GPU".to_owned() } else { name },
            processor,
            multiprocessors: properties.multiProcessorCount as u32,
            memory_bytes: properties.totalGlobalMem,
            shared_bytes: properties.sharedMemPerBlock,
        })
    }

    /// The number of threads in a wavefront, as the compiler chooses it.
    pub(super) fn warp(&self) -> u32 {
        if generation(&self.processor) < Some(10) { 64 } else { 32 }
    }

    /// The image of a kernel for this processor. AMD's machine code runs on no other processor, not even a later one.
    pub(super) fn choose<'a>(&self, images: impl Iterator<Item = Image<'a>>) -> Result<Image<'a>> {
        let Self { model, processor, .. } = self;
        vendor::at_least_one(images)?.find(|image| image.target == processor).ok_or_else(|| {
            let remedy = format!("build it with `cargo einkorn build --gpu {processor}`");
            err!(NoDeviceCode, "this program has no code for {model} ({processor}); {remedy}")
        })
    }
}

/// The `gfx90a` of `gfx90a:sramecc+:xnack-`. An image runs with either setting of each feature.
fn processor(target: &str) -> Option<&str> {
    target.split(':').next().filter(|name| generation(name).is_some())
}

/// The 9 of `gfx90a`, or the 11 of `gfx1100`.
fn generation(processor: &str) -> Option<u32> {
    let digits = processor.strip_prefix("gfx")?;
    digits.get(..digits.len().checked_sub(2)?)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(target: &str) -> Device {
        Device {
            id: 0,
            version: OLDEST_VERSION,
            model: "a GPU".to_owned(),
            processor: processor(target).unwrap().to_owned(),
            multiprocessors: 1,
            memory_bytes: 0,
            shared_bytes: 0,
        }
    }

    fn choose(target: &str, built: &[&'static str]) -> std::result::Result<&'static str, String> {
        let chosen = device(target).choose(built.iter().copied().map(vendor::empty_image));
        chosen.map(|image| image.target).map_err(|cause| format!("{cause:?}"))
    }

    #[test]
    fn a_device_gets_the_image_of_its_own_processor() {
        let built = ["gfx1100", "gfx908", "gfx90a", "gfx942", "sm_90"];
        let cases =
            [("gfx90a:sramecc+:xnack-", "gfx90a"), ("gfx942:xnack+", "gfx942"), ("gfx1100", "gfx1100")];
        for (target, image) in cases {
            assert_eq!(choose(target, &built), Ok(image));
        }
    }

    #[test]
    fn each_lack_of_an_image_has_its_own_remedy() {
        let lacks = |target, built, words| {
            let message = choose(target, built).unwrap_err();
            assert!(message.starts_with("NoDeviceCode") && message.contains(words), "{message}");
        };
        lacks("gfx1101", &["gfx1100", "gfx1102"], "`cargo einkorn build --gpu gfx1101`");
        lacks("gfx90a:sramecc+:xnack-", &["sm_90"], "`cargo einkorn build --gpu gfx90a`");
        lacks("gfx90a", &[], "missing from this program");
    }

    #[test]
    fn waves_narrow_with_the_tenth_generation() {
        let targets = ["gfx906", "gfx90a:xnack-", "gfx950", "gfx1030", "gfx1100", "gfx1201"];
        assert_eq!(targets.map(|target| device(target).warp()), [64, 64, 64, 32, 32, 32]);
    }

    #[test]
    fn other_text_is_not_a_processor() {
        for target in ["", "gfx", "gfx9", "gfx90", "sm_90", ":xnack-", "gfx9\u{fffd}"] {
            assert_eq!(processor(target), None, "{target:?}");
        }
    }

    #[test]
    fn each_lack_of_a_gpu_has_its_own_remedy() {
        let cases = [
            (Err(io::ErrorKind::NotFound), "`amdgpu`"),
            (Err(io::ErrorKind::PermissionDenied), "`render`"),
            (Ok(()), "HIP_VISIBLE_DEVICES"),
        ];
        for (state, remedy) in cases {
            assert!(no_gpu(state).to_string().contains(remedy), "{state:?}");
        }
    }
}
