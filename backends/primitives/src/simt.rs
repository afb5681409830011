//! The primitives that give a GPU thread its indices, and synchronise it with its block and its warp.
//!
//! None may be inlined, or the device compiler would not find the call. Outside a launch they panic.
//!
//! A lane may miss a collective operation of its warp only after a fault. The other lanes may then exit in that
//! operation.

use crate::emulator::{Request, WarpOp, context, suspend};
use crate::instruction::feature;
use crate::status::Status;

/// The alignment of [`shared_memory`].
pub const SHARED_ALIGN: usize = 128;

/// Where a warp has one lane, each thread has a slot of these bytes for the collectives of its block. The slots lie before any
/// [`shared_memory`] that the launch has asked for.
pub const THREAD_SLOT_BYTES: usize = 16;

/// Defines primitives that only return a property of the running thread or launch, each with the emulator's value.
macro_rules! properties {
    ($($(#[$doc:meta])* $name:ident: $Type:ty = $emulated:expr;)*) => {$(
        $(#[$doc])*
        #[inline(never)]
        pub extern "C-unwind" fn $name() -> $Type {
            $emulated
        }
    )*};
}

properties! {
    /// The index of this thread in its block: `threadIdx.x`.
    thread_index: u32 = context().thread;
    /// The number of threads in a block: `blockDim.x`. It is a constant in a kernel that fixes its block size.
    block_size: u32 = context().grid.threads;
    /// The number of lanes in a warp. It is a constant in GPU code.
    warp_size: u32 = context().grid.warp;
    /// The index of this thread in its warp.
    lane_index: u32 = context().thread % context().grid.warp;
    /// The [`feature`]s of this GPU, as a constant. The emulator has those of an H100 with warps of 32, and those of an
    /// MI250 with warps of 64, and those of OpenCL with warps of one, so that tests cover all.
    features: u32 =
        match context().grid.warp { 32 => feature::WIDE | feature::BRAIN_FLOAT, 64 => feature::COARSE_FLOAT_ADD, _ => 0 };
    /// The index of this thread's block: `blockIdx.x`.
    block_index: u32 = context().block;
    /// Like [`block_index`], but every other launch counts from the last block. Such a launch starts on the data that the
    /// launch before it has left in the L2 cache.
    block_index_in_any_order: u32 = if sequence() & 1 == 0 { block_index() } else { block_count() - 1 - block_index() };
    /// The number of blocks in the launch: `gridDim.x`.
    block_count: u32 = context().grid.blocks;
    /// The block's dynamic shared memory: as many bytes as the launch asked for, uninitialised.
    shared_memory: *mut u8 = context().shared;
    /// The status of this launch.
    status: *mut Status = context().grid.status;
    /// The [sequence number](crate::fault::sequence_number) of this launch.
    sequence: u32 = context().grid.sequence;
}

/// Waits for every live thread of the block, and orders their memory accesses, as `__syncthreads` does.
///
/// The barrier does not wait for a thread that has faulted. The other threads may then exit here, or continue without
/// the data that the faulted thread was to write.
#[inline(never)]
pub extern "C-unwind" fn barrier() {
    if suspend(Request::Barrier) != u64::from(block_size()) {
        crate::fault::exit_if_faulted();
    }
}

/// Like [`barrier`], and returns [`block_size`] unless a thread has faulted. It may also return less for another
/// reason.
#[inline(never)]
pub extern "C-unwind" fn barrier_count() -> u32 {
    suspend(Request::Barrier) as u32
}

/// Waits for the live lanes of `mask`, and orders their memory accesses.
///
/// # Safety
///
/// As for [`ballot`].
#[inline(never)]
pub unsafe extern "C-unwind" fn sync_warp(mask: u64) {
    suspend(Request::Collective { mask, op: WarpOp::Sync, value: 0 });
}

/// The mask of the lanes that execute this call together, as `__activemask` gives it. The emulator tells calls apart by
/// their `site`.
#[inline(never)]
pub extern "C-unwind" fn active_mask(site: usize) -> u64 {
    suspend(Request::Active { site })
}

/// Waits for the live lanes of `mask`, and returns the mask of those whose `vote` is not zero.
///
/// # Safety
///
/// `mask` includes the caller, and every live lane in it makes this call with the same mask.
#[inline(never)]
pub unsafe extern "C-unwind" fn ballot(mask: u64, vote: u32) -> u64 {
    suspend(Request::Collective { mask, op: WarpOp::Ballot, value: vote.into() })
}

/// Waits for the live lanes of `mask`, and returns the mask of those that pass the same `key`.
///
/// # Safety
///
/// As for [`ballot`].
#[inline(never)]
pub unsafe extern "C-unwind" fn match_any(mask: u64, key: u64) -> u64 {
    suspend(Request::Collective { mask, op: WarpOp::MatchAny, value: key })
}

/// Like [`match_any`], over the whole warp and for the low byte of `key`. It is faster if there are many distinct keys.
///
/// # Safety
///
/// Every live lane of the warp makes this call.
#[inline(never)]
pub unsafe extern "C-unwind" fn match_any_byte(key: u32) -> u64 {
    // SAFETY: the mask is the whole warp, and every live lane of the warp makes this call.
    unsafe { match_any(crate::warp::everyone(), (key & 0xFF).into()) }
}

/// Waits for the live lanes of `mask`, and returns the `value` of lane `from`. The result is arbitrary if lane `from`
/// does not take part.
///
/// # Safety
///
/// As for [`ballot`].
#[inline(never)]
pub unsafe extern "C-unwind" fn shuffle(mask: u64, value: u32, from: u32) -> u32 {
    suspend(Request::Collective { mask, op: WarpOp::Shuffle { from }, value: value.into() }) as u32
}

/// Says that this thread may have to wait for one that holds a lock. A device that promises no forward progress between blocks runs
/// those of such a kernel one after another.
#[inline(never)]
pub extern "C" fn contend() {
    std::hint::black_box("contend");
}

/// Lets this thread sleep for about so long, as `__nanosleep` does, on a GPU that can.
#[inline(never)]
pub extern "C" fn pause(nanoseconds: u32) {
    std::hint::black_box((nanoseconds, "pause"));
}

/// Ends this thread. A fault must have been recorded, or the thread's work would be lost without an error.
#[inline(never)]
pub extern "C-unwind" fn exit() -> ! {
    std::panic::resume_unwind(Box::new("the thread exits after a fault"))
}

/// Ends this thread, which has just recorded a fault or found one. It may end the rest of the warp too.
#[inline(never)]
pub extern "C-unwind" fn halt() -> ! {
    std::panic::resume_unwind(Box::new("the thread has faulted"))
}

/// Calls `work`, which is meant for the host only. In GPU code this call becomes a fault, so `work` is not compiled for
/// GPUs.
#[inline(never)]
pub fn on_host<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Returns `value`, and hides it from the host's optimiser. The device compiler's optimiser still sees the value.
#[inline(never)]
pub extern "C" fn opaque(value: u32) -> u32 {
    std::hint::black_box(value)
}

/// Returns `word`, with some value for each byte that is not initialised.
#[inline(never)]
pub extern "C" fn freeze(word: std::mem::MaybeUninit<u32>) -> u32 {
    // SAFETY: `freeze_bytes` has given each byte a value.
    unsafe { crate::memory::freeze_bytes(&mut { word }).as_ptr().cast::<u32>().read() }
}

/// Whether the kernel has at most `instructions` instructions before it is optimised. The argument must be a constant.
/// A kernel that has more counts as [long](crate::bundle::Image::is_long). On the host, every kernel is small.
#[inline(never)]
pub extern "C" fn is_small(instructions: u32) -> bool {
    std::hint::black_box((true, instructions, "is_small")).0
}

/// Whether the thread should exit at once, given whether an earlier launch of its queue has faulted. The device
/// compiler makes the answer false in a kernel that is harmless on garbage input.
#[inline(never)]
pub extern "C" fn skips(is_behind_fault: bool) -> bool {
    std::hint::black_box((is_behind_fault, "skips")).0
}

/// Whether every thread of a block may run a team's body redundantly, because no program could tell that from a single
/// thread running the body.
///
/// On a GPU, the device compiler refuses a kernel that could tell, or adds a run-time check. For OpenCL it returns false
/// if the kernel looks at the address of a variable. The emulator returns the
/// compiler's [finding](crate::bundle::Image::is_uniform), or false if there is no device code.
#[inline(never)]
pub extern "C-unwind" fn is_uniform() -> bool {
    context().grid.is_uniform
}

/// Checks that the threads of a team, or of a vector of `2^bits` lanes, make the same nested calls. Each thread passes
/// a hash of its next call, and none waits for the others.
///
/// It does nothing on a GPU. Only on the emulator do threads have different stack addresses for a body to branch on. The
/// device compiler notes how many `threads` of the block the call can keep busy.
#[inline(never)]
pub extern "C-unwind" fn agree(is_vector: bool, bits: u32, call: u64, threads: u32) {
    std::hint::black_box(threads);
    crate::emulator::agree(is_vector.then_some(bits), call);
}
