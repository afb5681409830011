//! `print!` and `eprint!` on a device: lanes format into a bounded buffer, and the host prints it at the
//! next wait.
//!
//! A message is a chain of chunks, each of which names the one before it. So lanes need no lock, and the
//! host prints whole messages only.

use std::fmt::{self, Arguments, Write};

use bytemuck::{Pod, Zeroable};

use crate::instruction::{Opcode, relaxed};
use crate::{atomic, simt};

/// The chunks that fit between two waits.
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
    /// The number of the chunk before it, or [`FIRST`].
    previous: u32,
    /// The stream if this ends its message, else zero.
    ends: u8,
    len: u8,
    bytes: [u8; 58],
}

/// How full the buffer is.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tally {
    /// The chunks that were asked for, which may be more than there are.
    pub taken: u64,
    /// The messages that did not fit.
    pub dropped: u64,
    /// Their bytes.
    pub dropped_bytes: u64,
}

/// The buffer of one queue. Its tally is zero after each wait.
#[repr(C)]
pub struct Output {
    /// How full it is.
    pub tally: Tally,
    /// Initialised as far as they are taken.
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
        // SAFETY: the status and its report outlive the launch. The ticket gives this thread a chunk of its own.
        unsafe {
            let number =
                atomic!(relaxed::<u64>(Opcode::Add), &raw mut (*status).output.tally.taken, 1, 0) as usize;
            if number == 0 {
                (*(*status).links.report).has_output = true;
            }
            if number < CHUNKS {
                (*status).output.chunks[number] = self.chunk;
            }
            (self.chunk.previous, self.chunk.len, self.is_dropped) = (number as u32, 0, number >= CHUNKS);
        }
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

/// Stands in for what `print!` calls.
#[inline(never)]
pub fn on_print(message: Arguments<'_>) {
    print(Stream::Out, message);
}

/// Stands in for what `eprint!` calls.
#[inline(never)]
pub fn on_eprint(message: Arguments<'_>) {
    print(Stream::Err, message);
}
