//! The interface between the queues and CUDA, HIP, OpenCL or the emulator.

use std::alloc::Layout;
use std::ptr::NonNull;

use einkorn_primitives::bundle::Field;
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

        // SAFETY: only the driver interprets a handle, and the driver works from any thread.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}
    )*};
}

handles! {
    /// A loaded kernel, like `CUfunction`.
    Code,
    /// A sequence of work that runs in order, like `CUstream`.
    Stream,
    /// A point in a stream, like `CUevent`.
    Event,
    /// A sequence of launches that is queued with one call, like `CUgraphExec`.
    GraphExec,
}

/// A kernel that is ready to launch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Function {
    pub code: Code,
    /// Whether an iteration loops or is large, according to the kernel's [`Image`](einkorn_primitives::bundle::Image).
    pub is_long: bool,
    /// See [`Image::busy_threads`](einkorn_primitives::bundle::Image::busy_threads).
    pub busy_threads: u32,
    /// Whether [`Driver::load_fast_copy`] has something to load.
    pub has_fast_copy: bool,
    /// Whether it waits for the kernel before it by itself, and so may be launched before that has ended.
    pub overlaps: bool,
    /// Whether it has a check that can fail, as far as the driver can tell.
    pub can_fault: bool,
}

/// What a launch takes of a GPU, for the profile's table.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "profile"), allow(dead_code, reason = "the table reads it"))]
pub(crate) struct Resources {
    pub registers: u32,
    /// The local memory of a thread, which holds its spills and its arrays.
    pub local_bytes: u32,
    /// The share of a multiprocessor's threads that it can keep resident.
    pub occupancy: f64,
    /// The bytes a second that the device's memory can move.
    pub peak_bandwidth: f64,
}

/// Which fast copy of a kernel is wanted.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Variant {
    /// The threads per block.
    pub threads: u32,
    /// For a specialised copy, the value of each [`Field::CONSTANT`], unless that stays a parameter.
    pub constants: Option<Vec<Option<u64>>>,
}

/// One launch of a kernel.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub kernel: &'static Descriptor,
    pub function: Function,
    /// The size of the grid, which is at least one block.
    pub blocks: u32,
    /// The threads per block.
    pub threads: u32,
    /// The dynamic shared memory per block. [`Driver::resident_blocks`] must have been asked for this much.
    pub shared_bytes: usize,
    /// The status of the launch's fault domain.
    pub status: *mut Status,
    /// The number under which the kernel reports a fault.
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
    /// A call of one block, with no captures, and no status yet.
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

    /// Copies the call with its arguments and captures, so that it can be launched later.
    ///
    /// # Safety
    ///
    /// `args` and `captures` point to values of the kernel's types.
    pub(crate) unsafe fn copy_parameters(&self) -> OwnedCall {
        let parameters = [(self.args, self.kernel.args), (self.captures, self.kernel.captures)];
        // SAFETY: each address points to a value of the size and alignment that the descriptor gives.
        let copies =
            parameters.map(|(start, shape)| unsafe { Allocation::copy_of(start, shape.size, shape.align) });
        OwnedCall {
            call: Self { args: copies[0].start(), captures: copies[1].start(), ..*self },
            _parameters: copies,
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

/// A device's limits for a block.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The number of threads in a warp.
    pub warp: u32,
    /// The most shared memory that a launch may ask for.
    pub shared_bytes: usize,
    /// Whether a block that has started is sure to go on while another waits for it.
    pub has_progress: bool,
}

/// The driver of one device. Its methods are named after those of CUDA's driver API.
///
/// Unless a method says that it waits, it only queues its work. Streams, events and functions stay valid as long as the
/// driver.
///
/// For the `unsafe` methods, each handle must come from this driver, each length must be above zero, and each address
/// must be valid for its length until the work is done.
pub(crate) trait Driver: Send + Sync {
    /// The name that opens this device.
    fn name(&self) -> &str;

    /// The vendor's name for the hardware.
    fn model(&self) -> Option<&str>;

    /// A short text that is the same for all drivers in this process that can use each other's memory.
    fn identity(&self) -> String {
        self.name().to_owned()
    }

    fn limits(&self) -> Limits;

    fn create_stream(&self) -> Result<Stream>;

    /// Creates an event. A timed one, as [`elapsed_seconds`](Self::elapsed_seconds) needs, is slower.
    fn create_event(&self, is_timed: bool) -> Result<Event>;

    /// The time between two timed events that have completed.
    unsafe fn elapsed_seconds(&self, from: Event, to: Event) -> Result<f64>;

    /// Whether other libraries can use the streams. If they cannot, as with the emulator, the host can access device
    /// memory.
    fn has_raw_streams(&self) -> bool {
        true
    }

    /// Calls `work` with the device current on this thread.
    fn within(&self, work: &mut dyn FnMut()) -> Result<()>;

    /// Whether an address may be in the device's memory, as far as the driver can tell.
    fn may_own(&self, _start: NonNull<u8>) -> bool {
        true
    }

    /// Whether the device's atomic float additions may silently have no effect on the memory at this address.
    fn loses_float_additions(&self, _start: NonNull<u8>) -> bool {
        false
    }

    /// Allocates memory for the later work of `stream`. Returns `None` if there is not enough.
    unsafe fn allocate(&self, stream: Stream, kind: Memory, layout: Layout) -> Result<Option<NonNull<u8>>>;

    /// Frees memory that was allocated with this kind and layout. Device memory is freed after the work that is queued
    /// on `stream`. Pinned memory is freed at once, so no queued work may use it.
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

    /// Loads a kernel's code, unless it is loaded already.
    fn load(&self, kernel: &'static Descriptor) -> Result<Function>;

    /// Whether a fast copy can start while the kernel before it is ending.
    fn overlaps_launches(&self) -> bool {
        false
    }

    /// The fields of the kernel's fast copy for blocks of this size.
    fn fast_fields(&self, _: &'static Descriptor, _threads: u32) -> &'static [Field] {
        &[]
    }

    /// Loads a kernel's fast copy, with or without constants. Returns `None` if it has none, or too many specialised ones.
    fn load_fast_copy(&self, _: &'static Descriptor, _: Variant) -> Result<Option<Function>> {
        Ok(None)
    }

    /// The number of a kernel's blocks that can be resident on the whole device at once, or zero if a block is too
    /// large. The call also allows the kernel `shared_bytes` of shared memory, which must be within the
    /// [`limits`](Self::limits).
    unsafe fn resident_blocks(&self, function: Function, threads: u32, shared_bytes: usize) -> Result<u32>;

    /// What a call takes of the GPU, if the driver can tell.
    unsafe fn resources(&self, _: &Call) -> Option<Resources> {
        None
    }

    /// Launches a kernel. The call's parameters must have the kernel's types. They are copied before this method
    /// returns.
    unsafe fn launch(&self, stream: Stream, call: &Call) -> Result<()>;

    /// Builds a graph that runs each call after its predecessors, which are earlier calls. Each call must be valid for [`launch`](Self::launch). Returns
    /// `None` if the driver has no graphs.
    unsafe fn instantiate_graph(
        &self,
        _calls: &[OwnedCall],
        _predecessors: &[Vec<usize>],
    ) -> Result<Option<GraphExec>> {
        Ok(None)
    }

    unsafe fn launch_graph(&self, _: Stream, _: GraphExec) -> Result<()> {
        unreachable!("this driver has no graphs")
    }

    /// Destroys a graph. Launches of the graph that are already queued still run.
    unsafe fn destroy_graph(&self, _: GraphExec) {}

    /// Records `event` at the present end of `stream`.
    unsafe fn record_event(&self, stream: Stream, event: Event) -> Result<()>;

    /// Makes the later work of `stream` wait for the most recent record of `event`.
    unsafe fn stream_wait_event(&self, stream: Stream, event: Event) -> Result<()>;

    /// Waits for the work before `event`.
    unsafe fn sync_event(&self, event: Event) -> Result<()>;

    /// Whether a report holds a fault. GPU threads may be writing the report meanwhile.
    unsafe fn has_fault(&self, report: *const Report) -> bool {
        // SAFETY: the report's address is valid, and GPU threads set its flag atomically.
        unsafe { Report::has_fault(report) }
    }

    /// Waits for the streams of other libraries on the device. It may also wait for this driver's streams.
    fn sync_device(&self) {}

    /// Waits for all work of `stream`.
    unsafe fn sync_stream(&self, stream: Stream) -> Result<()>;
}
