//! All that the queues need of a kind of device.

use std::alloc::Layout;
use std::ptr::NonNull;

use einkorn_primitives::fault::Report;
use einkorn_primitives::kernel::Descriptor;
use einkorn_primitives::status::Status;

use crate::Result;
use crate::host::Allocation;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) struct $name(pub *mut ());

        // SAFETY: it means something only to its driver, which works from any thread.
        unsafe impl Send for $name {}
    )*};
}

handles! {
    /// A kernel's code.
    Code,
    /// Work that is done in order.
    Stream,
    /// A point in a stream.
    Event,
    /// Launches that are queued with one call.
    GraphExec,
}

/// A kernel that is ready to launch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Function {
    pub code: Code,
    /// As in its [`Image`](einkorn_primitives::bundle::Image).
    pub is_long: bool,
}

/// One launch of a kernel.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub kernel: &'static Descriptor,
    pub function: Function,
    /// At least one.
    pub blocks: u32,
    /// The lanes of each.
    pub threads: u32,
    /// The shared memory of each, for which [`Driver::resident_blocks`] was asked.
    pub shared_bytes: usize,
    pub status: *mut Status,
    pub sequence: u32,
    pub args: *const u8,
    pub captures: *const u8,
}

/// A call that owns its arguments and captures.
pub(crate) struct OwnedCall {
    pub call: Call,
    _parameters: [Allocation; 2],
}

impl Call {
    /// One block of a kernel without captures, which has no status yet.
    #[inline]
    pub(crate) fn new<A>(kernel: &'static Descriptor, function: Function, args: *const A) -> Self {
        Self {
            kernel,
            function,
            blocks: 1,
            threads: kernel.tuning.block,
            shared_bytes: 0,
            status: std::ptr::null_mut(),
            sequence: 0,
            args: args.cast(),
            captures: std::ptr::dangling(),
        }
    }

    /// # Safety
    ///
    /// The arguments and the captures are the kernel's.
    pub(crate) unsafe fn copy_parameters(&self) -> OwnedCall {
        let parameters = [(self.args, self.kernel.args), (self.captures, self.kernel.captures)];
        // SAFETY: the caller's promise.
        let kept =
            parameters.map(|(start, shape)| unsafe { Allocation::copy_of(start, shape.size, shape.align) });
        OwnedCall {
            call: Self { args: kept[0].start(), captures: kept[1].start(), ..*self },
            _parameters: kept,
        }
    }
}

/// The kinds of memory that a driver allocates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Memory {
    /// Device memory from the driver's pool, allocated and freed in stream order.
    Pooled,
    /// Device memory outside the pool. Other processes can map it, and another driver of the same device can free it.
    Exportable,
    /// Page-locked host memory, which kernels can write at the same address.
    Pinned,
}

/// What a device offers a block.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The lanes of a warp.
    pub warp: u32,
    /// The most shared memory that a launch may ask for.
    pub shared_bytes: usize,
}

/// One device.
///
/// The `unsafe` methods need handles of this driver's, addresses that are valid for the lengths given until
/// the work is done, and lengths above zero. Unless a method says that it waits, it only queues its work.
/// Streams, events and functions stay valid as long as the driver.
pub(crate) trait Driver: Send + Sync {
    /// The name that opens this device.
    fn name(&self) -> &str;

    /// The maker's name for the hardware.
    fn model(&self) -> Option<&str>;

    fn limits(&self) -> Limits;

    fn create_stream(&self) -> Result<Stream>;

    /// An event that [keeps its time](Self::elapsed_seconds) is slower.
    fn create_event(&self, is_timed: bool) -> Result<Event>;

    /// The time between two timed events that have been reached.
    unsafe fn elapsed_seconds(&self, from: Event, to: Event) -> Result<f64>;

    /// Whether other code can use the streams. If not, the host can access the device's memory.
    fn has_raw_streams(&self) -> bool {
        true
    }

    /// Calls `work` with the device current on this thread.
    fn within(&self, work: &mut dyn FnMut()) -> Result<()>;

    /// Whether an address may be in the device's memory, as far as the driver can tell.
    fn may_own(&self, _start: NonNull<u8>) -> bool {
        true
    }

    /// Whether the device's atomic float additions may do nothing on the memory at this address.
    fn loses_float_additions(&self, _start: NonNull<u8>) -> bool {
        false
    }

    /// Allocates memory for the later work of `stream`. Returns `None` if there is not enough.
    unsafe fn allocate(&self, stream: Stream, kind: Memory, layout: Layout) -> Result<Option<NonNull<u8>>>;

    /// Frees memory that was allocated with this kind and layout. Device memory is freed after the work that is queued on
    /// `stream`. Pinned memory is freed at once, so no queued work may use it.
    unsafe fn free(&self, stream: Stream, kind: Memory, start: NonNull<u8>, layout: Layout);

    /// Gives the pool's free memory back to the system.
    fn trim(&self) -> Result<()>;

    unsafe fn memset(&self, stream: Stream, target: *mut u8, byte: u8, len: usize) -> Result<()>;

    /// Copies within the device, or between it and the host.
    unsafe fn memcpy(&self, stream: Stream, target: *mut u8, source: *const u8, len: usize) -> Result<()>;

    /// Like [`memcpy`](Self::memcpy), and then waits for the stream.
    unsafe fn memcpy_sync(&self, stream: Stream, to: *mut u8, from: *const u8, len: usize) -> Result<()> {
        // SAFETY: the stream is this driver's, and the addresses are valid until the wait returns.
        unsafe { self.memcpy(stream, to, from, len).and_then(|()| self.sync_stream(stream)) }
    }

    fn load(&self, kernel: &'static Descriptor) -> Result<Function>;

    /// The blocks of a kernel that the whole device can hold at once; zero if one is too large. It also readies the
    /// kernel for that much shared memory, which is within the [`limits`](Self::limits).
    unsafe fn resident_blocks(&self, function: Function, threads: u32, shared_bytes: usize) -> Result<u32>;

    /// Also needs parameters that are what the kernel expects. It has read them when it returns.
    unsafe fn launch(&self, stream: Stream, call: &Call) -> Result<()>;

    /// Joins calls as for [`launch`](Self::launch), in order; none if that gains nothing.
    unsafe fn instantiate_graph(&self, _calls: &[OwnedCall]) -> Result<Option<GraphExec>> {
        Ok(None)
    }

    unsafe fn launch_graph(&self, _: Stream, _: GraphExec) -> Result<()> {
        unreachable!("this driver makes no chain")
    }

    /// Launches of it that are queued still run.
    unsafe fn destroy_graph(&self, _: GraphExec) {}

    /// Moves `event` to the present end of `stream`.
    unsafe fn record_event(&self, stream: Stream, event: Event) -> Result<()>;

    /// Makes the later work of `stream` wait for where `event` is now.
    unsafe fn stream_wait_event(&self, stream: Stream, event: Event) -> Result<()>;

    /// Waits for the work before `event`.
    unsafe fn sync_event(&self, event: Event) -> Result<()>;

    /// Reads a report that lanes may be writing.
    unsafe fn has_fault(&self, report: *const Report) -> bool {
        // SAFETY: the caller's promise.
        unsafe { Report::has_fault(report) }
    }

    /// Waits for the streams of other code, and may wait for its own.
    fn sync_device(&self) {}

    /// Waits for all work of `stream`.
    unsafe fn sync_stream(&self, stream: Stream) -> Result<()>;
}
