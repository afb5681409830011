//! Primitives by which a lane learns its place and meets other lanes.
//!
//! None may be inlined, or the compiler would not find the call. Outside a launch they panic.
//!
//! A lane may miss a meeting of its warp only once there is a fault. The others may then end there.

use crate::emulator::{Question, Request, context, suspend};
use crate::instruction::feature;
use crate::status::Status;

/// The number of this lane in its block.
#[inline(never)]
pub extern "C-unwind" fn thread_index() -> u32 {
    context().thread
}

/// The number of lanes in a block. A GPU's compiler takes it as a constant, if the kernel fixes it.
#[inline(never)]
pub extern "C-unwind" fn block_size() -> u32 {
    context().grid.threads
}

/// The number of lanes in a warp, which a GPU's compiler takes as a constant.
#[inline(never)]
pub extern "C-unwind" fn warp_size() -> u32 {
    context().grid.warp
}

/// The number of this lane in its warp.
#[inline(never)]
pub extern "C-unwind" fn lane_index() -> u32 {
    context().thread % context().grid.warp
}

/// The [`feature`]s of this GPU, which its compiler takes as a constant. The emulator has those of an H100 in
/// warps of 32 and those of an MI250 in warps of 64, so that tests meet both.
#[inline(never)]
pub extern "C-unwind" fn features() -> u32 {
    if context().grid.warp == 32 { feature::WIDE | feature::BRAIN_FLOAT } else { feature::COARSE_FLOAT_ADD }
}

/// The number of this lane's block.
#[inline(never)]
pub extern "C-unwind" fn block_index() -> u32 {
    context().block
}

/// The number of blocks in the launch.
#[inline(never)]
pub extern "C-unwind" fn block_count() -> u32 {
    context().grid.blocks
}

/// The alignment of [`shared_memory`].
pub const SHARED_ALIGN: usize = 128;

/// The memory that this block shares: as many bytes as the launch asked for, uninitialised.
#[inline(never)]
pub extern "C-unwind" fn shared_memory() -> *mut u8 {
    context().shared
}

/// The status of this launch.
#[inline(never)]
pub extern "C-unwind" fn status() -> *mut Status {
    context().grid.status
}

/// The [sequence number](crate::fault::sequence_number) of this launch.
#[inline(never)]
pub extern "C-unwind" fn sequence() -> u32 {
    context().grid.sequence
}

/// Waits for every live lane of the block, and orders their memory accesses.
///
/// A lane that has faulted is not waited for. The others may then end here, or go on without what it owed.
#[inline(never)]
pub extern "C-unwind" fn barrier() {
    if suspend(Request::Barrier) != u64::from(block_size()) {
        crate::fault::give_way();
    }
}

/// Like [`barrier`], and returns the number of lanes that came. It may count too few, but never too many.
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
    suspend(Request::Meet { mask, question: Question::Nothing, value: 0 });
}

/// The lanes of this warp that execute this call together, one bit each. The emulator tells calls apart by their `site`.
#[inline(never)]
pub extern "C-unwind" fn active_mask(site: usize) -> u64 {
    suspend(Request::Active { site })
}

/// Waits for the live lanes of `mask`, and returns those whose `vote` is not zero.
///
/// # Safety
///
/// `mask` includes the caller, and every live lane in it makes this call with the same mask.
#[inline(never)]
pub unsafe extern "C-unwind" fn ballot(mask: u64, vote: u32) -> u64 {
    suspend(Request::Meet { mask, question: Question::Ballot, value: vote.into() })
}

/// Waits for the live lanes of `mask`, and returns those that bring the same `key`.
///
/// # Safety
///
/// As for [`ballot`].
#[inline(never)]
pub unsafe extern "C-unwind" fn match_any(mask: u64, key: u64) -> u64 {
    suspend(Request::Meet { mask, question: Question::Matching, value: key })
}

/// Like [`match_any`], for the low byte of `key`. It is faster if the keys are many.
///
/// # Safety
///
/// Every live lane of the warp makes this call.
#[inline(never)]
pub unsafe extern "C-unwind" fn match_any_byte(key: u32) -> u64 {
    suspend(Request::Meet {
        mask: crate::warp::everyone(),
        question: Question::Matching,
        value: (key & 0xFF).into(),
    })
}

/// Waits for the live lanes of `mask`, and returns the `value` of lane `from`; any number if that is not
/// among them.
///
/// # Safety
///
/// As for [`ballot`].
#[inline(never)]
pub unsafe extern "C-unwind" fn shuffle(mask: u64, value: u32, from: u32) -> u32 {
    suspend(Request::Meet { mask, question: Question::Shuffle { from }, value: value.into() }) as u32
}

/// Ends this lane. A fault must have been recorded, or its work would be lost in silence.
#[inline(never)]
pub extern "C-unwind" fn exit() -> ! {
    std::panic::resume_unwind(Box::new("the lane gave way to a fault"))
}

/// Ends this lane, which has just recorded a fault or found one. It may end the rest of its warp too.
#[inline(never)]
pub extern "C-unwind" fn halt() -> ! {
    std::panic::resume_unwind(Box::new("the lane has faulted"))
}

/// Runs code that is not for a device. There this call is a fault, so the compiler leaves that code out.
#[inline(never)]
pub fn on_host<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Returns `value`, and hides it from the host's optimiser. The device's sees through it.
#[inline(never)]
pub extern "C" fn opaque(value: u32) -> u32 {
    std::hint::black_box(value)
}

/// Whether the kernel has at most this many instructions, a constant, before it is optimised. If not, its image counts as
/// [long](crate::bundle::Image::is_long). On the host, every kernel is small.
#[inline(never)]
pub extern "C" fn is_small(instructions: u32) -> bool {
    std::hint::black_box((true, instructions, "is_small")).0
}

/// Whether the lane should end at once, given whether its launch is behind a fault. The compiler answers no for a
/// kernel that can do no harm there.
#[inline(never)]
pub extern "C" fn skips(is_behind_fault: bool) -> bool {
    std::hint::black_box((is_behind_fault, "skips")).0
}

/// Whether every thread of a block may run a team's body, because no program could tell that from one thread running it.
///
/// On a GPU the compiler refuses, or guards, a kernel for which that does not hold. The emulator goes by the compiler's
/// [verdict](crate::bundle::Image::is_uniform), and says no if it has none.
#[inline(never)]
pub extern "C-unwind" fn is_uniform() -> bool {
    context().grid.is_uniform
}

/// Checks that the threads of a team, or of an aligned run of two to the power `bits`, make the same nested calls. Each
/// passes a hash of its next call, and none waits for the others.
///
/// It does nothing on a GPU. Only on the emulator do threads have different stack addresses for a body to branch on.
#[inline(never)]
pub extern "C-unwind" fn agree(is_vector: bool, bits: u32, call: u64) {
    crate::emulator::agree(is_vector.then_some(bits), call);
}
