//! Downloads and prints the output of `println!` in kernels.

use std::mem::offset_of;

use bytemuck::{Zeroable, bytes_of_mut, cast_slice_mut};
use einkorn_primitives::print::{self, CHUNKS, Chunk, Output, Stream, Tally};
use einkorn_primitives::status::Status;

use super::state::{Device, DeviceState};
use crate::Result;
use crate::host::try_vec;

/// The downloaded output of a stream's fault domains. It is printed only after einkorn's locks are released, since
/// another thread may hold the lock of standard output while it launches.
#[must_use]
pub(super) struct Printed<'a> {
    space: &'a str,
    uses: Vec<(Vec<Chunk>, Tally)>,
}

/// Downloads and empties the output buffers of a stream, which must have no kernel queued.
#[inline]
pub(super) fn fetch<'a>(device: &'a Device, state: &DeviceState, stream: usize) -> Result<Printed<'a>> {
    let (driver, stream, mut uses) = (&*device.driver, &state.streams[stream], Vec::new());
    for domain in stream.domains.iter().map(|&number| &state.domains[number]) {
        // SAFETY: the report is valid, and no kernel is using it.
        let has_output = unsafe { &mut (*domain.report()).has_output };
        if !*has_output {
            continue;
        }
        let field =
            |offset: usize| domain.status().cast::<u8>().wrapping_add(offset_of!(Status, output) + offset);
        // SAFETY: each copy reads a part of the output buffer that GPU threads have written, into a slice of its
        // length.
        let download = |bytes: &mut [u8], offset| unsafe {
            driver.memcpy_sync(stream.handle, bytes.as_mut_ptr(), field(offset), bytes.len())
        };
        let mut tally = Tally::zeroed();
        download(bytes_of_mut(&mut tally), offset_of!(Output, tally))?;
        let mut chunks =
            try_vec(CHUNKS.min(tally.taken as usize), Chunk::zeroed(), "what kernels have printed")?;
        download(cast_slice_mut(&mut chunks), offset_of!(Output, chunks))?;
        // SAFETY: the tally is part of the status.
        unsafe { driver.memset(stream.handle, field(offset_of!(Output, tally)), 0, size_of::<Tally>()) }?;
        *has_output = false;
        uses.push((chunks, tally));
    }
    Ok(Printed { space: driver.name(), uses })
}

impl Printed<'_> {
    #[inline]
    pub(super) fn print(self) {
        for (chunks, Tally { dropped, dropped_bytes, .. }) in self.uses {
            for (stream, message) in print::messages(&chunks) {
                match stream {
                    Stream::Out => print!("{message}"),
                    Stream::Err => eprint!("{message}"),
                }
            }
            if dropped > 0 {
                eprintln!(
                    "einkorn: {dropped} more messages of kernels on {} were dropped, with {dropped_bytes} bytes; \
                     {CHUNKS} short ones fit between two waits",
                    self.space
                );
            }
        }
    }
}
