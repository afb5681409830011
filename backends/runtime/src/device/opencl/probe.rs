//! Finds the machine's OpenCL devices, and what each lacks.

use std::ptr::null_mut;
use std::sync::LazyLock;

use einkorn_primitives::opencl::need;
use einkorn_primitives::simt::SHARED_ALIGN;
use opencl_sys::*;

use super::api::{self, info, status};
use super::binaries::Binaries;
use crate::Result;
use crate::device::vendor;

/// How a device's memory is allocated. Kernels need addresses that stay valid, and some memory that the host can access too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Allocator {
    /// The extension `cl_intel_unified_shared_memory`.
    Unified,
    /// The shared virtual memory of OpenCL 2.0, with fine-grained buffers for the host.
    Shared,
    /// The same with coarse-grained buffers only, on NVIDIA's GPUs. There a mapped buffer is pinned memory, which kernels reach at the
    /// host's address, as in CUDA.
    Mapped,
}

/// An OpenCL device, as `cargo einkorn doctor` shows it.
#[cfg_attr(test, derive(Default))]
pub struct OpenClDevice {
    pub(super) handle: cl_device_id,
    pub(super) platform: cl_platform_id,
    /// The vendor's name for it.
    pub model: String,
    /// Whether it is the host's own processor.
    pub is_cpu: bool,
    /// The size of its global memory.
    pub memory_bytes: usize,
    pub(super) max_allocation: usize,
    pub(super) shared_bytes: usize,
    pub(super) compute_units: u32,
    pub(super) allocator: Option<Allocator>,
    pub(super) is_old_pocl: bool,
    /// The bits of [`need`] that it does not have.
    pub(super) lacks: u32,
    /// Whether it promises that a block which has started goes on while another waits for it.
    pub has_progress: bool,
    /// The options for its compiler.
    pub(super) options: String,
    /// Where its binaries are kept, unless its driver does that. PoCL and the drivers of GPUs do.
    pub(super) binaries: Option<Binaries>,
}

// SAFETY: the handles of devices and platforms work from any thread.
unsafe impl Send for OpenClDevice {}
// SAFETY: as above.
unsafe impl Sync for OpenClDevice {}

/// The devices of all platforms, with the CPUs last.
///
/// # Errors
///
/// If the ICD loader is not installed.
pub fn opencl_devices() -> Result<&'static [OpenClDevice]> {
    static ALL: LazyLock<Vec<OpenClDevice>> = LazyLock::new(|| {
        // SAFETY: each call gets a list of the length that it is told. A platform that fails has no devices.
        let mut all = unsafe {
            let platforms = list(|len, all, count| status!(clGetPlatformIDs(len, all, count)));
            let devices = |platform| {
                list(|len, all, count| status!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, len, all, count)))
            };
            Vec::from_iter(platforms.into_iter().flat_map(devices).map(|handle| OpenClDevice::new(handle)))
        };
        all.sort_by_key(|device| device.is_cpu);
        all
    });
    api::CORE.as_ref().map(|_| &ALL[..]).ok_or_else(|| {
        let remedy = "install the package `ocl-icd-libopencl1` and your device's driver, or use the back end `threads`";
        err!(NoDriver, "OpenCL's {} is missing, or older than version 2.0; {remedy}", api::LIBRARY_NAME)
    })
}

fn list<T>(get: impl Fn(u32, *mut *mut T, *mut u32) -> cl_int) -> Vec<*mut T> {
    let mut count = 0;
    get(0, null_mut(), &raw mut count);
    let mut all = vec![null_mut(); count as usize];
    if count > 0 && get(count, all.as_mut_ptr(), null_mut()) == CL_SUCCESS { all } else { Vec::new() }
}

impl OpenClDevice {
    /// # Safety
    ///
    /// A platform has listed the handle.
    unsafe fn new(handle: cl_device_id) -> Self {
        // SAFETY: the handle is valid. A device that does not know a question lacks what that asks for.
        let ask = |question| unsafe { info!(clGetDeviceInfo(handle, question)) }.unwrap_or_default();
        let (number, text) =
            (|question| api::number(&ask(question)), |question| vendor::text(&ask(question)));
        let all_of = |question, bits| number(question) & bits == bits;
        let extensions = text(CL_DEVICE_EXTENSIONS);
        let has = |extension: &str| extensions.split(' ').any(|each| each == extension);

        let major = |question| {
            text(question).split([' ', '.']).find_map(|word| word.parse::<u32>().ok()).unwrap_or(0)
        };
        let version = major(CL_DEVICE_VERSION);
        let fences =
            CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_ORDER_SEQ_CST | CL_DEVICE_ATOMIC_SCOPE_DEVICE;
        let has_c11_atomics = version == 2
            || all_of(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, fences)
                && all_of(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, CL_DEVICE_ATOMIC_SCOPE_DEVICE);
        // NVIDIA's GPUs have their own fence, and from Volta on the guarantees of CUDA.
        let nvidia = if has("cl_nv_device_attribute_query") {
            number(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)
        } else {
            0
        };
        let (has_double, rounds) =
            (has("cl_khr_fp64"), all_of(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT));
        let meets = [
            (need::DOUBLE, has_double),
            (need::LONG_ATOMICS, has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics")),
            (need::FENCES, has_c11_atomics || nvidia > 0),
            (need::SUBNORMALS, all_of(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_DENORM)),
            (need::DIVISION, rounds || has_double),
        ];
        let options = [
            (true, "-w"),
            (
                has_c11_atomics,
                if version == 2 {
                    "-cl-std=CL2.0 -DHAS_C11_ATOMICS"
                } else {
                    "-cl-std=CL3.0 -DHAS_C11_ATOMICS"
                },
            ),
            (rounds, "-cl-fp32-correctly-rounded-divide-sqrt -DROUNDS_DIVISION"),
        ];
        let is_unified = has("cl_intel_unified_shared_memory")
            && [CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL]
                .map(number)
                .iter()
                .all(|&bits| bits != 0);
        let allocators = [
            (is_unified, Allocator::Unified),
            (all_of(CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_SVM_FINE_GRAIN_BUFFER), Allocator::Shared),
            (
                nvidia > 0 && all_of(CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
                Allocator::Mapped,
            ),
        ];
        let (is_cpu, is_pocl) =
            (all_of(CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU), text(CL_DEVICE_VERSION).contains("PoCL"));
        let options = Vec::from_iter(options.iter().filter(|each| each.0).map(|each| each.1)).join(" ");
        let compiler = [&*text(CL_DEVICE_NAME), &text(CL_DRIVER_VERSION), &extensions, &options].join("\n");
        Self {
            handle,
            platform: std::ptr::with_exposed_provenance_mut(number(CL_DEVICE_PLATFORM) as usize),
            model: text(CL_DEVICE_NAME).trim().to_owned(),
            is_cpu,
            memory_bytes: number(CL_DEVICE_GLOBAL_MEM_SIZE) as usize,
            max_allocation: number(CL_DEVICE_MAX_MEM_ALLOC_SIZE) as usize,
            // A kernel has a few bytes of its own for its meeting, and a driver may add some.
            shared_bytes: (number(CL_DEVICE_LOCAL_MEM_SIZE) as usize).saturating_sub(2 * SHARED_ALIGN),
            compute_units: number(CL_DEVICE_MAX_COMPUTE_UNITS) as u32,
            allocator: allocators
                .iter()
                .find(|each| each.0 && number(CL_DEVICE_ADDRESS_BITS) == 64)
                .map(|each| each.1),
            is_old_pocl: is_pocl && major(CL_DRIVER_VERSION) < 7,
            lacks: meets.iter().filter(|each| !each.1).fold(0, |all, each| all | each.0),
            // On a CPU, a block runs on a thread of the operating system.
            has_progress: is_cpu
                || nvidia >= 7
                || number(CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS) != 0,
            options,
            binaries: Binaries::new(compiler).filter(|_| is_cpu && !is_pocl),
        }
    }

    /// What it lacks for any kernel to run, if anything.
    pub fn obstacle(&self) -> Option<&'static str> {
        let memory = "unified shared memory or fine-grained shared virtual memory, with 64-bit addresses";
        self.allocator.map_or(Some(memory), |_| {
            self.is_old_pocl.then_some("the compiler of PoCL 7 or later, for barriers")
        })
    }

    /// Names what it lacks of these bits of [`need`].
    pub fn lacking(&self, needs: u32) -> Vec<&'static str> {
        need::ALL.iter().filter(|need| need.0 & needs & self.lacks != 0).map(|need| need.1).collect()
    }
}
