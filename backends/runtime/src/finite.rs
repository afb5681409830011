//! `EINKORN_CHECK_FINITE`: finds the first launch that writes a NaN or an infinity.
//!
//! The host copies what a launch may write, before it and after it. A float is reported if it has changed and is not finite, so
//! the infinities that a minimum starts from are not. That needs no kernel, and so no other build.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Access, Buffer, BufferUse, Form, Place, Result, UseList, is_recording, queue, switch, try_vec};

/// The floats of a buffer.
pub struct Floats {
    /// The bytes of one: 4 or 8.
    pub width: usize,
    /// The bytes of an element, which has nothing but floats.
    pub element: usize,
    /// The rank of the arrays.
    pub rank: usize,
    /// Whether the arrays are the blocks of a pack.
    pub is_pack: bool,
    /// The views that hold the floats.
    pub arrays: Vec<FloatArray>,
}

/// A view within a buffer.
pub struct FloatArray {
    /// The addresses that enclose its elements.
    pub bytes: Range<usize>,
    /// Its shape.
    pub form: Form,
}

/// Whether the check is on.
#[inline]
pub fn checks_finite() -> Result<bool> {
    static IS_ON: LazyLock<Result<bool>> =
        LazyLock::new(|| Ok(switch("EINKORN_CHECK_FINITE")? == Some(true)));
    IS_ON.clone()
}

/// What the floats that a launch may write were before it.
pub struct FloatCheck(Vec<Vec<u8>>);

/// Calls `visit` for each use that may write floats.
fn each_written(uses: &dyn UseList, mut visit: impl FnMut(&Buffer, &Floats, &Range<usize>)) {
    uses.each(&mut |usage| {
        if let Some(buffer @ Buffer { floats: Some(floats), .. }) = usage.written() {
            visit(buffer, floats, &usage.bytes);
        }
    });
}

impl FloatCheck {
    /// Returns `None` if the check is off, or the thread is recording.
    #[inline]
    pub fn start(uses: &dyn UseList) -> Result<Option<Self>> {
        if checks_finite()? && !is_recording() { Self::copy(uses).map(Some) } else { Ok(None) }
    }

    #[cold]
    fn copy(uses: &dyn UseList) -> Result<Self> {
        let mut copies = Vec::new();
        each_written(uses, |buffer, _, bytes| copies.push(download(buffer, bytes)));
        copies.into_iter().collect::<Result<_>>().map(Self)
    }

    /// Waits for the launch, and fails if it has left a new NaN or infinity.
    #[cold]
    pub fn finish(self, label: &str, uses: &dyn UseList) -> Result<()> {
        let (mut pairs, mut first) = (self.0.into_iter().zip(Self::copy(uses)?.0), None);
        each_written(uses, |buffer, floats, bytes| {
            let (before, after) = pairs.next().expect("there is a copy for each such use");
            if let (None, Some((value, place))) = (&first, floats.first_new(bytes.start, &before, &after)) {
                first = Some(err!(NotFinite, "kernel {label:?} wrote {value} to {buffer}, at {place}"));
            }
        });
        first.map_or(Ok(()), Err)
    }
}

fn download(buffer: &Buffer, bytes: &Range<usize>) -> Result<Vec<u8>> {
    let mut copy = try_vec(bytes.len(), 0_u8, "a copy of a view, to check its floats")?;
    let (source, target) = (buffer.start().with_addr(bytes.start), copy.as_mut_ptr());
    let usage = |buffer, access| BufferUse {
        buffer,
        bytes: bytes.clone(),
        access,
        is_whole: false,
        is_recast: false,
    };
    let from = usage(Some(buffer), Access::Read);
    match queue(buffer.space()).filter(|_| buffer.place() == Place::Device) {
        Some(queue) => {
            // SAFETY: the launch borrows these bytes of the device, and the copy has room for them.
            unsafe { queue.exchange([from, usage(None, Access::Overwrite)], target, source, copy.len()) }?
        }
        None => {
            from.await_device()?;
            for (offset, byte) in copy.iter_mut().enumerate() {
                // SAFETY: the buffer has this byte, and was zeroed when it was allocated. It may lie in a gap of a slice, and belong to
                // another thread, so it is only read atomically.
                *byte = unsafe { AtomicU8::from_ptr(source.add(offset)) }.load(Relaxed);
            }
        }
    }
    Ok(copy)
}

impl Floats {
    /// The first float from `start` on that has changed and is not finite, and where it is.
    fn first_new(&self, start: usize, before: &[u8], after: &[u8]) -> Option<(f64, String)> {
        let floats = before.chunks_exact(self.width).zip(after.chunks_exact(self.width));
        (start..).step_by(self.width).zip(floats).filter(|(_, (old, new))| old != new).find_map(
            |(address, (_, new))| {
                let value = match self.width {
                    4 => bytemuck::pod_read_unaligned::<f32>(new).into(),
                    _ => bytemuck::pod_read_unaligned::<f64>(new),
                };
                if value.is_finite() { None } else { Some((value, self.place(address)?)) }
            },
        )
    }

    /// Names the element at an address.
    fn place(&self, address: usize) -> Option<String> {
        let number = self.arrays.iter().position(|array| array.bytes.contains(&address))?;
        let FloatArray { bytes, form: Form { extents, strides, origin, .. } } = &self.arrays[number];
        let (mut rest, mut index) = ((address - bytes.start) / self.element, vec![0; self.rank]);
        let mut axes = Vec::from_iter(0..self.rank);
        axes.sort_by_key(|&axis| std::cmp::Reverse(strides[axis].unsigned_abs()));
        for axis in axes {
            let stride = strides[axis].unsigned_abs().max(1);
            let steps = (rest / stride).min(extents[axis] - 1);
            rest -= steps * stride;
            index[axis] =
                origin[axis].wrapping_add(if strides[axis] < 0 { extents[axis] - 1 - steps } else { steps })
                    as isize;
        }
        Some(if self.is_pack {
            format!("index {index:?} of block {number}")
        } else {
            format!("index {index:?}")
        })
    }
}
