//! Prints what the kernels have printed.

use std::mem::offset_of;

use bytemuck::{Zeroable, bytes_of_mut, cast_slice_mut};
use einkorn_primitives::print::{self, CHUNKS, Chunk, Output, Stream, Tally};

use super::driver::{self, Driver};
use crate::Result;

/// Empties a queue's buffer onto the standard streams.
///
/// # Safety
///
/// `output` is the device's address of an [`Output`] that holds something, and no lane is running.
pub(super) unsafe fn drain(driver: &dyn Driver, queue: driver::Stream, output: *mut u8) -> Result<()> {
    // SAFETY: the caller's promise; each copy is of a part of the buffer that lanes have written.
    let fetch = |bytes: &mut [u8], offset| unsafe {
        driver.copy(queue, bytes.as_mut_ptr(), output.wrapping_add(offset), bytes.len())?;
        driver.wait(queue)
    };
    let mut tally = Tally::zeroed();
    fetch(bytes_of_mut(&mut tally), offset_of!(Output, tally))?;
    let mut chunks = vec![Chunk::zeroed(); CHUNKS.min(tally.taken as usize)];
    fetch(cast_slice_mut(&mut chunks), offset_of!(Output, chunks))?;
    // SAFETY: the caller's promise.
    unsafe { driver.set(queue, output.wrapping_add(offset_of!(Output, tally)), 0, size_of::<Tally>()) }?;

    for (stream, message) in print::messages(&chunks) {
        match stream {
            Stream::Out => print!("{message}"),
            Stream::Err => eprint!("{message}"),
        }
    }
    if tally.dropped > 0 {
        eprintln!(
            "einkorn: {} more messages of kernels on {} were dropped; {CHUNKS} short ones fit between two waits",
            tally.dropped,
            driver.name()
        );
    }
    Ok(())
}
