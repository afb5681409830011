//! Prefetches the part of a launch's inputs that a later block will read.

use std::ops::Range;

use einkorn_primitives::{memory, simt};

use super::{MapView, Raw};
use crate::Mapping;
use crate::map::LayoutMap;

/// What one prefetch loads.
const LINE_BYTES: u32 = 128;

/// Has the threads of a block prefetch the elements at these indices, of each contiguous view of rank one that `args` only
/// reads. That is a guess at what the iterations with those indices will load.
#[inline(always)]
pub fn prefetch_inputs<A: Raw>(args: A, indices: Range<usize>) {
    args.map_views(&Prefetch(indices));
}

/// Has the threads of a block prefetch `len` elements.
#[inline(always)]
fn prefetch<T>(start: *const T, len: u32) {
    let mut offset = simt::thread_index().wrapping_mul(LINE_BYTES);
    while offset < len.wrapping_mul(size_of::<T>() as u32) {
        memory::prefetch(start.cast::<u8>().wrapping_add(offset as usize));
        offset = offset.wrapping_add(simt::block_size().wrapping_mul(LINE_BYTES));
    }
}

struct Prefetch(Range<usize>);

impl MapView for Prefetch {
    #[inline(always)]
    fn written<T, const N: usize, L: Mapping>(&self, view: LayoutMap<T, N, L>) -> LayoutMap<T, N, L> {
        view
    }

    #[inline(always)]
    fn read<T, const N: usize, L: Mapping>(&self, view: LayoutMap<T, N, L>) -> LayoutMap<T, N, L> {
        let map = view.with_unit_stride();
        if let (&[extent], &[1], true) =
            (&map.extents[..], &map.strides[..], size_of::<T>() <= LINE_BYTES as usize)
        {
            let first = map.position([self.0.start; N])[0];
            let len = extent.saturating_sub(first).min(self.0.end.wrapping_sub(self.0.start));
            prefetch(map.start.wrapping_add(first), len as u32);
        }
        view
    }
}
