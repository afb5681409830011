//! A panic on a device: the first lane to fault describes it, and each faulting lane ends.
//!
//! The compiler redirects the entry points of `core::panicking` to the `on_*` functions here, which
//! take the same parameters, or some of them, once `#[track_caller]` is written out. None may be
//! inlined, or it would be missing from this crate's bitcode.

use std::fmt::{self, Arguments};
use std::panic::Location;

use crate::instruction::{Opcode, relaxed};
use crate::message::{Message, Recorder, Text};
use crate::panics::{Bounds, Panic};
use crate::status::Status;
use crate::{atomic, simt};

/// What went wrong, besides the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Cause {
    Nothing = 0,
    Message,
    SliceIndex,
    ViewIndex,
    /// The same, on a view with an origin.
    OriginIndex,
    /// The launch was to use the results of another queue, which has faulted.
    Inherited,
}

/// What the lanes tell the host, above all the description of a fault. Zeroed memory is a report of nothing.
#[repr(C)]
pub struct Report {
    /// Whether a lane has [printed](crate::print).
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
    /// Whether a lane has begun to describe a fault.
    ///
    /// # Safety
    ///
    /// `report` is valid. Only the lanes of a GPU may be writing it.
    pub unsafe fn has_fault(report: *const Self) -> bool {
        // SAFETY: the caller's promise; a GPU writes the word at once.
        unsafe { (&raw const (*report).cause).cast::<u32>().read_volatile() != 0 }
    }

    /// Clears the report, and returns the sequence number that it held, with the panic unless the fault was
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
/// `status` and what it links to are valid, and no lane is running.
pub(crate) unsafe fn record(status: *mut Status, sequence: u32, panic: &Panic) {
    let (cause, check) = match panic.bounds {
        None => (Cause::Message, [0; 3]),
        Some(Bounds { position, extent, origin: None }) => (Cause::ViewIndex, [position, extent, 0]),
        Some(Bounds { position, extent, origin: Some(origin) }) => {
            (Cause::OriginIndex, [position, extent, origin as usize])
        }
    };
    // SAFETY: the caller's promise.
    unsafe {
        if (*status).faulted == 0 {
            let links = (*status).links;
            (*status).faulted = sequence;
            *links.revocation(links.tag) = links.tag;
            (*links.report).set(sequence, cause, check, &panic.file, panic.line, &panic.message);
        }
    }
}

/// Marks the sequence number of a launch in a replay. The rest is its place in the recording.
pub const REPLAYED: u32 = 1 << 31;

/// The sequence numbers of other launches count modulo this, from this on, so none is zero.
pub const SEQUENCE_PERIOD: u32 = 1 << 30;

/// The sequence number of the launch that has this number among all those of its status.
#[inline]
pub fn sequence_number(launch: u64) -> u32 {
    SEQUENCE_PERIOD | (launch as u32 % SEQUENCE_PERIOD)
}

/// The launches of another status, up to one whose results are needed.
#[derive(Clone, Copy)]
pub struct Watched {
    /// That status.
    pub status: *mut Status,
    /// The sequence number of that launch.
    pub sequence: u32,
    /// The replays up to and including that launch, as the status counts them.
    pub replays: u32,
}

/// Makes this lane's launch fault if one of the watched launches has. A fault in a later launch does not count.
///
/// # Safety
///
/// The status is that of a queue of the same device. The caller is the only lane that does anything, and
/// its own queue has not faulted.
#[inline(always)]
pub unsafe fn inherit(other: Watched) {
    // SAFETY: the caller's promise. Lanes change the other flag only atomically, and the count not once that is set.
    unsafe {
        let is_watched =
            match atomic!(relaxed::<u32>(Opcode::Load), &raw mut (*other.status).faulted, 0, 0) as u32 {
                0 => false,
                sequence @ ..REPLAYED => {
                    other.sequence.wrapping_sub(sequence) % SEQUENCE_PERIOD < SEQUENCE_PERIOD / 2
                }
                _ => {
                    other.replays.wrapping_sub(atomic!(
                        relaxed::<u32>(Opcode::Load),
                        &raw mut (*other.status).replays,
                        0,
                        0
                    ) as u32) as i32
                        >= 0
                }
            };
        if is_watched {
            let status = simt::status();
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

/// Counts a replay. Its launches have the same sequence numbers each time, so after a fault in a replay the flag
/// gets a number that none has.
///
/// # Safety
///
/// The caller is the only lane that does anything, in the first launch of the replay.
#[inline(always)]
pub unsafe fn begin_replay() {
    let status = simt::status();
    // SAFETY: the caller's promise; other queues read the flag atomically.
    unsafe {
        match atomic!(relaxed::<u32>(Opcode::Load), &raw mut (*status).faulted, 0, 0) as u32 {
            0 => (*status).replays = (*status).replays.wrapping_add(1),
            REPLAYED.. => {
                _ = atomic!(relaxed::<u32>(Opcode::Store), &raw mut (*status).faulted, u32::MAX.into(), 0)
            }
            _ => {}
        }
    }
}

/// Marks the launch as faulted. The first thread to do so describes the fault, and gets true.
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
    // SAFETY: the exchange succeeds for one thread, which alone writes the report; the host reads it after the launch.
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

/// The one copy of the fault path in a kernel. It is handed the status and the sequence number
/// because only the kernel's own function has them for free.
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
        // SAFETY: the caller's promise.
        Cause::Message => unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(data, len)) },
        _ => "",
    };
    // SAFETY: the caller's promise, and the thread ends here.
    unsafe { claim(status, sequence, cause, [data.addr(), len, origin as usize], message, at) };
    simt::halt()
}

/// Like [`raise`], for a message that is still to be formatted. Returns whether this thread is to do that.
///
/// # Safety
///
/// As for [`claim`].
#[cold]
#[inline(never)]
pub(crate) unsafe extern "C" fn begin_message(status: *mut Status, sequence: u32, at: &Location<'_>) -> bool {
    // SAFETY: the caller's promise.
    unsafe { claim(status, sequence, Cause::Message, [0; 3], "", at) }
}

#[inline(always)]
fn raise_index(cause: Cause, position: usize, extent: usize, origin: isize, at: &Location<'_>) -> ! {
    let position = std::ptr::without_provenance(position);
    // SAFETY: the status is this lane's, and the cause is not a message.
    unsafe { raise(simt::status(), simt::sequence(), cause, position, extent, origin, at) }
}

/// Stands in for a panic whose message is a string.
#[inline(never)]
pub fn on_message(message: &str, at: &Location<'_>) -> ! {
    // SAFETY: the status is this lane's, and the message is a `str`.
    unsafe { raise(simt::status(), simt::sequence(), Cause::Message, message.as_ptr(), message.len(), 0, at) }
}

/// Stands in for `panic_fmt`. The device compiler turns the formatting into calls that [record](crate::message) its parts.
#[inline(never)]
pub fn on_format(message: Arguments<'_>, at: &Location<'_>) -> ! {
    if let Some(text) = message.as_str() {
        on_message(text, at)
    }
    // SAFETY: the status is this lane's, and the lane ends here.
    if unsafe { begin_message(simt::status(), simt::sequence(), at) } {
        _ = fmt::write(&mut Recorder, message);
    }
    simt::halt()
}

/// Stands in for `panic_any`.
#[inline(never)]
pub fn on_payload(at: &Location<'_>) -> ! {
    on_message("(the payload of the panic is not text)", at)
}

/// Stands in for `panic_bounds_check`.
#[inline(never)]
pub fn on_slice_index(index: usize, len: usize, at: &Location<'_>) -> ! {
    raise_index(Cause::SliceIndex, index, len, 0, at)
}

/// Stands in for [`out_of_bounds`](crate::panics::out_of_bounds).
#[inline(never)]
pub fn on_view_index(index: usize, extent: usize, at: &Location<'_>) -> ! {
    raise_index(Cause::ViewIndex, index, extent, 0, at)
}

/// Stands in for [`out_of_range`](crate::panics::out_of_range).
#[inline(never)]
pub fn on_origin_index(position: usize, extent: usize, origin: isize, at: &Location<'_>) -> ! {
    raise_index(Cause::OriginIndex, position, extent, origin, at)
}

/// Stands in for an abort.
#[inline(never)]
pub fn on_abort() -> ! {
    on_message("the kernel aborted", Location::caller())
}

/// Stands in for [`simt::on_host`].
#[inline(never)]
pub fn on_host_code() -> ! {
    on_message("the kernel reached code of einkorn that runs on the host only", Location::caller())
}

/// Called by the check that the compiler puts into recursive functions.
#[inline(never)]
pub fn on_stack_overflow() -> ! {
    on_message("the kernel overflowed its stack; build with a larger `--recursion-bytes`", Location::caller())
}

/// Called before a nested closure of a team updates a `std` atomic, if the compiler cannot tell where that is.
#[inline(never)]
pub fn on_nested_update(is_on_stack: bool) {
    if is_on_stack {
        let message = "a nested closure of a team updates a local variable through an atomic, which a GPU's threads cannot \
                       share; return the value from `reduce`, or use atomics on scratch";
        on_message(message, Location::caller())
    }
}

/// What [`on_divergence`] says.
pub(crate) const PARTING: &str = "some lanes of a warp did not come to a barrier or a vote";

/// Called where lanes in lockstep lack one that they should meet, and no fault explains it.
#[inline(never)]
pub fn on_divergence() -> ! {
    on_message(PARTING, Location::caller())
}

/// Ends this lane if any lane has faulted, or is about to. Every spin calls it, since what it waits for may never come.
#[inline]
pub fn give_way() {
    // SAFETY: the status outlives the launch, and lanes change the flags only atomically.
    let flags = unsafe {
        let load = |flag: *mut u32| atomic!(relaxed::<u32>(Opcode::Load), flag, 0, 0);
        load(&raw mut (*simt::status()).faulted) | load(&raw mut (*simt::status()).doomed)
    };
    if flags != 0 {
        simt::exit()
    }
}

/// Counts the rounds of a spin, and [gives way](give_way) in some. In all, every waiting lane would read that one word.
#[inline(always)]
pub fn spin(rounds: &mut u32) {
    *rounds = rounds.wrapping_add(1);
    if rounds.is_multiple_of(64) {
        give_way();
    }
}
