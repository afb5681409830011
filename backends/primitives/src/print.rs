//! `print!` and `eprint!` on a GPU. Threads format into a bounded buffer, which the host prints when it next waits for
//! the queue.
//!
//! A message is a linked list of chunks, each of which names the one before it. So threads need no lock, and the host
//! prints only whole messages.

use std::fmt::{self, Arguments, Write};

use bytemuck::{Pod, Zeroable};

use crate::instruction::{Opcode, relaxed};
use crate::{atomic, simt};

/// The capacity of the buffer. The host empties the buffer at each wait.
pub const CHUNKS: usize = 1 << 15;

const FIRST: u32 = u32::MAX;

/// Where a message goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out = 1,
    /// Standard error.
    Err = 2,
}

/// Part of a message.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Chunk {
    /// The index of the previous chunk of the message, or [`FIRST`].
    previous: u32,
    /// The [`Stream`] if this chunk is the last of its message, else zero.
    ends: u8,
    len: u8,
    bytes: [u8; 58],
}

/// The counters of the buffer.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tally {
    /// The number of chunks that threads have asked for, which may exceed [`CHUNKS`].
    pub taken: u64,
    /// The number of messages that did not fit.
    pub dropped: u64,
    /// The total length of the messages that did not fit.
    pub dropped_bytes: u64,
}

/// The buffer of one queue. Its tally is zero after each wait.
#[repr(C)]
pub struct Output {
    /// How full the buffer is.
    pub tally: Tally,
    /// The first `tally.taken` chunks are initialised.
    pub chunks: [Chunk; CHUNKS],
}

/// The complete messages in `chunks`, in the order in which they ended.
pub fn messages(chunks: &[Chunk]) -> impl Iterator<Item = (Stream, String)> {
    chunks.iter().filter(|last| last.ends != 0).map(|last| {
        let chain: Vec<_> =
            std::iter::successors(Some(last), |chunk| chunks.get(chunk.previous as usize)).collect();
        let bytes: Vec<_> =
            chain.iter().rev().flat_map(|chunk| &chunk.bytes[..chunk.len.into()]).copied().collect();
        let stream = if last.ends == Stream::Out as u8 { Stream::Out } else { Stream::Err };
        (stream, String::from_utf8_lossy(&bytes).into_owned())
    })
}

/// A message that a thread is printing.
struct Writer {
    chunk: Chunk,
    bytes: u64,
    is_dropped: bool,
}

impl Writer {
    fn flush(&mut self) {
        let status = simt::status();
        // SAFETY: the status outlives the launch, and threads change the tally only atomically.
        let number =
            unsafe { atomic!(relaxed::<u64>(Opcode::Add), &raw mut (*status).output.tally.taken, 1, 0) }
                as usize;
        if number == 0 {
            // SAFETY: the report outlives the launch, and only one thread gets the number zero.
            unsafe { (*(*status).links.report).has_output = true };
        }
        if number < CHUNKS {
            // SAFETY: no other thread gets this number, so the chunk is this thread's own.
            unsafe { (*status).output.chunks[number] = self.chunk };
        }
        (self.chunk.previous, self.chunk.len, self.is_dropped) = (number as u32, 0, number >= CHUNKS);
    }
}

impl Write for Writer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.bytes += text.len() as u64;
        for byte in text.bytes() {
            if usize::from(self.chunk.len) == self.chunk.bytes.len() {
                self.flush();
            }
            if self.is_dropped {
                break;
            }
            self.chunk.bytes[usize::from(self.chunk.len)] = byte;
            self.chunk.len += 1;
        }
        Ok(())
    }
}

fn print(stream: Stream, message: Arguments<'_>) {
    let mut writer =
        Writer { chunk: Chunk { previous: FIRST, ..Chunk::zeroed() }, bytes: 0, is_dropped: false };
    assert!(writer.write_fmt(message).is_ok(), "a formatting trait implementation returned an error");
    writer.chunk.ends = stream as u8;
    writer.flush();
    if writer.is_dropped {
        // SAFETY: the status outlives the launch, and threads change the tally only atomically.
        unsafe {
            let tally = &raw mut (*simt::status()).output.tally;
            atomic!(relaxed::<u64>(Opcode::Add), &raw mut (*tally).dropped, 1, 0);
            atomic!(relaxed::<u64>(Opcode::Add), &raw mut (*tally).dropped_bytes, writer.bytes.into(), 0);
        }
    }
}

/// Replaces the function that `print!` calls.
#[inline(never)]
pub fn on_print(message: Arguments<'_>) {
    print(Stream::Out, message);
}

/// Replaces the function that `eprint!` calls.
#[inline(never)]
pub fn on_eprint(message: Arguments<'_>) {
    print(Stream::Err, message);
}
