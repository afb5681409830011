//! All that the queue needs of a kind of device.

use std::alloc::Layout;
use std::ptr::NonNull;

use einkorn_primitives::kernel::Descriptor;
use einkorn_primitives::status::Status;

use crate::Result;

/// The size of a launch. Every block has [`BLOCK`](einkorn_primitives::kernel::BLOCK) lanes.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The number of blocks, at least one.
    pub blocks: u32,
    /// The shared memory of each, at most 48 KiB.
    pub shared_bytes: usize,
}

/// A kernel that is ready to launch. The handle means something to the driver that loaded it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Function(pub *const ());

/// The parameters of a launch, in the order in which the compiler declares them.
pub(crate) struct Parameters {
    pub status: *mut Status,
    pub sequence: u32,
    pub args: *const u8,
    pub captures: *const u8,
}

/// One ordered stream of work on one device.
///
/// The `unsafe` methods need addresses that this driver allocated, valid for the lengths given, and
/// lengths above zero. Unless a method says that it waits, it only queues its work.
pub(crate) trait Driver: Send + Sync {
    /// The name that opens this device.
    fn name(&self) -> &str;

    /// The maker's name for the hardware.
    fn model(&self) -> Option<&str>;

    /// Allocates device memory; none if there is not enough.
    fn allocate(&self, layout: Layout) -> Result<Option<NonNull<u8>>>;

    /// Frees device memory, once the work before it is done.
    unsafe fn free(&self, start: NonNull<u8>, layout: Layout);

    /// Allocates host memory that kernels can write at the same address.
    fn allocate_mapped(&self, layout: Layout) -> Result<Option<NonNull<u8>>>;

    /// Frees mapped memory that no queued work uses.
    unsafe fn free_mapped(&self, start: NonNull<u8>, layout: Layout);

    unsafe fn set(&self, target: *mut u8, byte: u8, len: usize) -> Result<()>;

    /// Copies within the device.
    unsafe fn copy(&self, target: *mut u8, source: *const u8, len: usize) -> Result<()>;

    /// Copies to the device. It has read `source` when it returns.
    unsafe fn upload(&self, target: *mut u8, source: &[u8]) -> Result<()>;

    /// Copies to the host, and waits for it.
    unsafe fn download(&self, target: *mut u8, source: *const u8, len: usize) -> Result<()>;

    /// Prepares a kernel. It stays valid as long as the driver.
    fn load(&self, kernel: &'static Descriptor) -> Result<Function>;

    /// The blocks of a kernel of this driver's that the whole device can hold at once.
    unsafe fn resident_blocks(&self, function: Function, shared_bytes: usize) -> Result<u32>;

    /// Also needs parameters that are what the kernel expects, and no other launch call at the same
    /// time. It has read them when it returns.
    unsafe fn launch(&self, function: Function, shape: Shape, parameters: Parameters) -> Result<()>;

    /// Waits for all queued work.
    fn wait(&self) -> Result<()>;
}
