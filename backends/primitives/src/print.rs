//! `print!` and `eprint!` on a device: lanes format into a bounded buffer, and the host prints it at the
//! next wait.
//!
//! A message is a chain of chunks, each of which names the one before it. So lanes need no lock, and the
//! host prints whole messages only.

use std::fmt::{self, Arguments, Write};

use bytemuck::{Pod, Zeroable};

use crate::instruction::{Opcode, relaxed};
use crate::{atomic, lane};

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

/// The chunk that a lane is filling.
struct Writer(Chunk);

impl Writer {
    /// Fails if the buffer is full.
    fn flush(&mut self) -> fmt::Result {
        let status = lane::status();
        // SAFETY: the status and its report outlive the launch. The ticket gives this lane a chunk of its
        // own, and one lane gets the first.
        unsafe {
            let number =
                atomic!(relaxed::<u64>(Opcode::Add), &raw mut (*status).output.tally.taken, 1, 0) as usize;
            if number >= CHUNKS {
                return Err(fmt::Error);
            }
            if number == 0 {
                (*(*status).report).has_output = true;
            }
            (*status).output.chunks[number] = self.0;
            (self.0.previous, self.0.len) = (number as u32, 0);
        }
        Ok(())
    }
}

impl Write for Writer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            if usize::from(self.0.len) == self.0.bytes.len() {
                self.flush()?;
            }
            self.0.bytes[usize::from(self.0.len)] = byte;
            self.0.len += 1;
        }
        Ok(())
    }
}

fn print(stream: Stream, message: Arguments<'_>) {
    let mut writer = Writer(Chunk { previous: FIRST, ..Chunk::zeroed() });
    let outcome = writer.write_fmt(message).and_then(|()| {
        writer.0.ends = stream as u8;
        writer.flush()
    });
    if outcome.is_err() {
        // SAFETY: the status outlives the launch, and lanes change the tally only atomically.
        unsafe {
            atomic!(relaxed::<u64>(Opcode::Add), &raw mut (*lane::status()).output.tally.dropped, 1, 0)
        };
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
