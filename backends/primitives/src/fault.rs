//! Panics on a GPU, called faults. The first thread to fault writes a report for the host, and each faulting thread
//! exits.
//!
//! The device compiler redirects the entry points of `core::panicking` to the `on_*` functions here. Those take the
//! same parameters or some of them, with the location of `#[track_caller]` as an explicit one. None may be inlined, or
//! it would be missing from this crate's bitcode.

use std::fmt::{self, Arguments};
use std::panic::Location;

use crate::instruction::{Opcode, relaxed};
use crate::message::{Message, Recorder, Text};
use crate::panics::{Bounds, Panic};
use crate::status::Status;
use crate::{atomic, simt};

/// Applies a relaxed atomic instruction with one operand to a `u32` in device memory, and returns the old value.
macro_rules! word {
    ($opcode:ident, $word:expr, $operand:expr) => {
        atomic!(relaxed::<u32>(Opcode::$opcode), &raw mut $word, $operand, 0) as u32
    };
}

/// The kind of a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Cause {
    Nothing = 0,
    Message,
    SliceIndex,
    ViewIndex,
    /// An index out of bounds of a view with an origin.
    OriginIndex,
    /// The launch depends on work of another queue, and that work has faulted.
    Inherited,
}

/// The memory in which GPU threads describe a fault to the host. All zeros mean that there is nothing to report.
#[repr(C)]
pub struct Report {
    /// Whether a thread has [printed](crate::print).
    pub has_output: bool,
    cause: Cause,
    sequence: u32,
    line: u32,
    /// The position, the extent and the origin of a bounds check.
    check: [usize; 3],
    file: Text<1024>,
    pub(crate) message: Message,
}

impl Report {
    /// Whether a thread has begun to describe a fault.
    ///
    /// # Safety
    ///
    /// `report` is valid. Only the threads of a GPU may be writing it.
    pub unsafe fn has_fault(report: *const Self) -> bool {
        // SAFETY: `report` is valid, and a GPU writes the word with a single store.
        unsafe { (&raw const (*report).cause).cast::<u32>().read_volatile() != 0 }
    }

    /// Clears the report. Returns the sequence number of the launch that faulted, and its panic unless the fault was
    /// [inherited](inherit).
    pub fn take(&mut self) -> Option<(u32, Option<Panic>)> {
        let [position, extent, origin] = self.check;
        let of_view = |origin| {
            let bounds = Bounds { position, extent, origin };
            (bounds.to_string(), Some(bounds))
        };
        let (message, bounds) = match std::mem::replace(&mut self.cause, Cause::Nothing) {
            Cause::Nothing => return None,
            Cause::Inherited => return Some((self.sequence, None)),
            Cause::Message => (self.message.get(), None),
            Cause::SliceIndex => {
                (format!("index out of bounds: the len is {extent} but the index is {position}"), None)
            }
            Cause::ViewIndex => of_view(None),
            Cause::OriginIndex => of_view(Some(origin as isize)),
        };
        Some((self.sequence, Some(Panic { file: self.file.get(), line: self.line, message, bounds })))
    }

    #[inline(always)]
    fn set(&mut self, sequence: u32, cause: Cause, check: [usize; 3], file: &str, line: u32, message: &str) {
        (self.cause, self.sequence, self.line, self.check) = (cause, sequence, line, check);
        self.file.set(file);
        self.message.set(message);
    }
}

/// Records a panic that the emulator caught, unless the status has a fault already.
///
/// # Safety
///
/// `status` and what it links to are valid, and no emulated thread is running.
pub(crate) unsafe fn record(status: *mut Status, sequence: u32, panic: &Panic) {
    let (cause, check) = match panic.bounds {
        None => (Cause::Message, [0; 3]),
        Some(Bounds { position, extent, origin: None }) => (Cause::ViewIndex, [position, extent, 0]),
        Some(Bounds { position, extent, origin: Some(origin) }) => {
            (Cause::OriginIndex, [position, extent, origin as usize])
        }
    };
    // SAFETY: the status, its lock table and its report are valid, and no thread is running that could access them.
    unsafe {
        if (*status).faulted == 0 {
            let links = (*status).links;
            (*status).faulted = sequence;
            *links.revocation(links.tag) = links.tag;
            (*links.report).set(sequence, cause, check, &panic.file, panic.line, &panic.message);
        }
    }
}

/// The bit that is set in the sequence numbers of a graph's launches. The other bits are the launch's position in the
/// graph.
pub const REPLAYED: u32 = 1 << 31;

/// The sequence numbers of launches outside a graph run from `SEQUENCE_PERIOD` up to twice that, and wrap. So none is
/// zero.
pub const SEQUENCE_PERIOD: u32 = 1 << 30;

/// The sequence number of the `launch`-th launch that uses a status.
#[inline]
pub fn sequence_number(launch: u64) -> u32 {
    SEQUENCE_PERIOD | (launch as u32 % SEQUENCE_PERIOD)
}

/// A dependency on another queue: all of its launches up to and including one whose results are needed.
#[derive(Clone, Copy)]
pub struct Watched {
    /// The status of the other queue.
    pub status: *mut Status,
    /// The sequence number of the needed launch.
    pub sequence: u32,
    /// The value of [`Status::replays`] once the needed launch has begun.
    pub replays: u32,
}

/// Makes the running launch fault if one of the watched launches has. A fault in a later launch does not count.
///
/// # Safety
///
/// `other.status` belongs to a queue of the same device. No other thread of this launch does anything, and the caller's
/// own queue has not faulted.
#[inline(always)]
pub unsafe fn inherit(other: Watched) {
    // SAFETY: the other queue's status is on this device, and threads change its fault flag only atomically.
    let is_watched = match unsafe { word!(Load, (*other.status).faulted, 0) } {
        0 => false,
        sequence @ ..REPLAYED => {
            other.sequence.wrapping_sub(sequence) % SEQUENCE_PERIOD < SEQUENCE_PERIOD / 2
        }
        // SAFETY: the other queue's count of replays does not change once its fault flag is set.
        _ => other.replays.wrapping_sub(unsafe { word!(Load, (*other.status).replays, 0) }) as i32 >= 0,
    };
    if is_watched {
        let status = simt::status();
        // SAFETY: the status and its report outlive the launch, and no other thread is writing either.
        unsafe {
            atomic!(
                relaxed::<u32>(Opcode::CompareSwap),
                &raw mut (*status).faulted,
                0,
                simt::sequence().into()
            );
            let report = (*status).links.report;
            ((*report).sequence, (*report).cause) = (simt::sequence(), Cause::Inherited);
        }
    }
}

/// Counts the replay of a graph. If an earlier replay has faulted, it instead sets the fault flag to a number that no
/// launch has. A graph's launches have the same sequence numbers in each replay, so one of them would take the old
/// fault for its own.
///
/// # Safety
///
/// The running launch is the first of the replay, and none of its other threads does anything.
#[inline(always)]
pub unsafe fn begin_replay() {
    let status = simt::status();
    // SAFETY: only this thread writes the status now. Other queues read the fault flag atomically.
    unsafe {
        match word!(Load, (*status).faulted, 0) {
            0 => (*status).replays = (*status).replays.wrapping_add(1),
            REPLAYED.. => _ = word!(Store, (*status).faulted, u32::MAX.into()),
            _ => {}
        }
    }
}

/// Marks the launch as faulted. The first thread to do so also writes the report, and gets true.
///
/// # Safety
///
/// `status` is [`simt::status`], and the caller ends its thread.
#[inline(always)]
unsafe fn claim(
    status: *mut Status,
    sequence: u32,
    cause: Cause,
    check: [usize; 3],
    message: &str,
    at: &Location<'_>,
) -> bool {
    // SAFETY: the status and its links outlive the launch. The compare-and-swap succeeds for one thread, which alone
    // writes the report. The host reads the report after the launch.
    unsafe {
        let is_first =
            atomic!(relaxed::<u32>(Opcode::CompareSwap), &raw mut (*status).faulted, 0, sequence.into()) == 0;
        if is_first {
            let links = (*status).links;
            atomic!(relaxed::<u32>(Opcode::Store), links.revocation(links.tag), links.tag.into(), 0);
            (*links.report).set(sequence, cause, check, at.file(), at.line(), message);
        }
        is_first
    }
}

/// Reports a fault and ends the thread. All checks of a kernel share this one copy of the code. The status and the
/// sequence number are parameters, because only the kernel's entry function has them at no cost.
///
/// # Safety
///
/// `status` is [`simt::status`]. With [`Cause::Message`], `data` and `len` are those of a `str`.
#[cold]
#[inline(never)]
pub(crate) unsafe extern "C-unwind" fn raise(
    status: *mut Status,
    sequence: u32,
    cause: Cause,
    data: *const u8,
    len: usize,
    origin: isize,
    at: &Location<'_>,
) -> ! {
    let message = match cause {
        // SAFETY: with this cause, `data` and `len` are those of a `str`.
        Cause::Message => unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(data, len)) },
        _ => "",
    };
    // SAFETY: `status` is this launch's, and the thread ends below.
    unsafe { claim(status, sequence, cause, [data.addr(), len, origin as usize], message, at) };
    simt::halt()
}

/// Like [`raise`], for a message that is still to be formatted. Returns whether this thread is the first to fault, and
/// so must format the message.
///
/// # Safety
///
/// As for [`claim`].
#[cold]
#[inline(never)]
pub(crate) unsafe extern "C" fn begin_message(status: *mut Status, sequence: u32, at: &Location<'_>) -> bool {
    // SAFETY: `status` is this launch's, and the caller ends the thread.
    unsafe { claim(status, sequence, Cause::Message, [0; 3], "", at) }
}

#[inline(always)]
fn raise_index(cause: Cause, position: usize, extent: usize, origin: isize, at: &Location<'_>) -> ! {
    let position = std::ptr::without_provenance(position);
    // SAFETY: the status is this launch's, and the cause is not a message.
    unsafe { raise(simt::status(), simt::sequence(), cause, position, extent, origin, at) }
}

/// Replaces a panic whose message is a string.
#[inline(never)]
pub fn on_message(message: &str, at: &Location<'_>) -> ! {
    // SAFETY: the status is this launch's, and the message is a `str`.
    unsafe { raise(simt::status(), simt::sequence(), Cause::Message, message.as_ptr(), message.len(), 0, at) }
}

/// Replaces `panic_fmt`. The device compiler turns the formatting into calls that [record](crate::message) its parts.
#[inline(never)]
pub fn on_format(message: Arguments<'_>, at: &Location<'_>) -> ! {
    if let Some(text) = message.as_str() {
        on_message(text, at)
    }
    // SAFETY: the status is this launch's, and the thread ends below.
    if unsafe { begin_message(simt::status(), simt::sequence(), at) } {
        _ = fmt::write(&mut Recorder, message);
    }
    simt::halt()
}

/// Replaces `panic_any`.
#[inline(never)]
pub fn on_payload(at: &Location<'_>) -> ! {
    on_message("(the payload of the panic is not text)", at)
}

/// Replaces `panic_bounds_check`.
#[inline(never)]
pub fn on_slice_index(index: usize, len: usize, at: &Location<'_>) -> ! {
    raise_index(Cause::SliceIndex, index, len, 0, at)
}

/// Replaces [`out_of_bounds`](crate::panics::out_of_bounds).
#[inline(never)]
pub fn on_view_index(index: usize, extent: usize, at: &Location<'_>) -> ! {
    raise_index(Cause::ViewIndex, index, extent, 0, at)
}

/// Replaces [`out_of_range`](crate::panics::out_of_range).
#[inline(never)]
pub fn on_origin_index(position: usize, extent: usize, origin: isize, at: &Location<'_>) -> ! {
    raise_index(Cause::OriginIndex, position, extent, origin, at)
}

/// Replaces an abort.
#[inline(never)]
pub fn on_abort() -> ! {
    on_message("the kernel aborted", Location::caller())
}

/// Replaces [`simt::on_host`].
#[inline(never)]
pub fn on_host_code() -> ! {
    on_message("the kernel reached code of einkorn that runs on the host only", Location::caller())
}

/// Called by the check that the compiler puts into recursive functions.
#[inline(never)]
pub fn on_stack_overflow() -> ! {
    on_message("the kernel overflowed its stack; build with a larger `--recursion-bytes`", Location::caller())
}

/// Faults if a team's nested closure updates a `std` atomic on the stack. The compiler calls it before each update
/// whose address it cannot trace.
#[inline(never)]
pub fn on_nested_update(is_on_stack: bool) {
    if is_on_stack {
        let message = "a nested closure of a team updates a local variable through an atomic, which a GPU's threads cannot \
                       share; return the value from `reduce`, or use atomics on scratch";
        on_message(message, Location::caller())
    }
}

/// The message of [`on_divergence`].
pub(crate) const DIVERGENCE: &str = "some lanes of a warp did not come to a barrier or a vote";

/// Reports barrier divergence: a lane of a warp in lockstep has missed a barrier or a vote, and no fault explains it.
#[inline(never)]
pub fn on_divergence() -> ! {
    on_message(DIVERGENCE, Location::caller())
}

/// Ends this thread if any thread has faulted, or is about to. Every spin loop calls it, since a faulted thread never
/// does what the loop waits for.
#[inline]
pub fn exit_if_faulted() {
    // SAFETY: the status outlives the launch, and threads change the flags only atomically.
    let flags = unsafe {
        let load = |flag: *mut u32| atomic!(relaxed::<u32>(Opcode::Load), flag, 0, 0);
        load(&raw mut (*simt::status()).faulted) | load(&raw mut (*simt::status()).doomed)
    };
    if flags != 0 {
        simt::exit()
    }
}

/// Counts one round of a spin loop, and calls [`exit_if_faulted`] in every 64th. Checking in each round would have all waiting
/// threads contend for the fault flag.
#[inline(always)]
pub fn spin(rounds: &mut u32) {
    *rounds = rounds.wrapping_add(1);
    if rounds.is_multiple_of(64) {
        exit_if_faulted();
    }
}
