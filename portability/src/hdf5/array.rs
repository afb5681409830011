//! Elements on the host without their Rust type, and their way into and out of a dataset.

use std::mem::MaybeUninit;
use std::ops::Range;

use einkorn_primitives::memory::freeze_bytes;
use einkorn_runtime::{Result, try_vec};
use hdf5_metno::types::TypeDescriptor;
use hdf5_metno::{Dataset, Dataspace, Datatype, Hyperslab, SliceOrIndex, h5check};
use hdf5_metno_sys::h5d::{H5Dread, H5Dwrite};
use hdf5_metno_sys::h5p::H5P_DEFAULT;

use super::Stored;

/// A row-major array.
pub(super) struct Array {
    /// Never an array, since those count as axes.
    pub scalar: TypeDescriptor,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

/// What a `T` is an array of, and the axes of that array.
pub(super) fn unfold<T: Stored>() -> (TypeDescriptor, Vec<usize>) {
    let (mut scalar, mut axes) = (T::type_descriptor(), Vec::new());
    while let TypeDescriptor::FixedArray(inner, len) = scalar {
        scalar = *inner;
        axes.push(len);
    }
    (scalar, axes)
}

impl Array {
    pub(super) fn zeros(scalar: TypeDescriptor, shape: Vec<usize>) -> Result<Self> {
        let len = shape.iter().fold(scalar.size(), |len, &extent| len.saturating_mul(extent));
        Ok(Self { bytes: try_vec(len, 0, "the contents of a file")?, scalar, shape })
    }

    /// `elements` has as many as `extents` say.
    pub(super) fn of<T: Stored>(elements: &[T], extents: &[usize]) -> Result<Self> {
        let (scalar, axes) = unfold::<T>();
        let mut array = Self::zeros(scalar, [extents, &axes].concat())?;
        for (place, &element) in array.bytes.chunks_exact_mut(size_of::<T>().max(1)).zip(elements) {
            place.copy_from_slice(freeze_bytes(&mut MaybeUninit::new(element)));
        }
        Ok(array)
    }

    /// The elements, or `None` if the bytes of one are not a valid `T`.
    pub(super) fn elements<T: Stored>(&self) -> Option<Vec<T>> {
        self.bytes
            .chunks_exact(size_of::<T>().max(1))
            .map(|bytes| bytemuck::checked::try_pod_read_unaligned(bytes).ok())
            .collect()
    }

    /// The type and the shape of this array, and the box of its size at `corner` of a dataset. `None` if it is empty.
    fn spaces(
        &self,
        dataset: &Dataset,
        corner: &[usize],
    ) -> hdf5_metno::Result<Option<(Datatype, Dataspace, Dataspace)>> {
        assert_eq!(self.bytes.len(), self.scalar.size() * self.shape.iter().product::<usize>());
        if self.bytes.is_empty() {
            return Ok(None);
        }
        let ranges = self.box_at(corner).into_iter().map(SliceOrIndex::from);
        let within = if self.shape.is_empty() {
            dataset.space()?
        } else {
            dataset.space()?.select(Hyperslab::from(Vec::from_iter(ranges)))?
        };
        Ok(Some((Datatype::from_descriptor(&self.scalar)?, Dataspace::try_new(&self.shape)?, within)))
    }

    /// The indices that the array has if it starts at `corner`. That may lack the last axes, along which it starts at zero.
    pub(super) fn box_at(&self, corner: &[usize]) -> Vec<Range<usize>> {
        self.shape
            .iter()
            .zip(corner.iter().chain(std::iter::repeat(&0)))
            .map(|(len, &first)| first..first + len)
            .collect()
    }

    pub(super) fn write(&self, dataset: &Dataset, corner: &[usize]) -> hdf5_metno::Result<()> {
        let Some((kind, own, within)) = self.spaces(dataset, corner)? else { return Ok(()) };
        // SAFETY: the library's lock is held, and the bytes have the size that the type and the shape give.
        let write = || unsafe {
            H5Dwrite(dataset.id(), kind.id(), own.id(), within.id(), H5P_DEFAULT, self.bytes.as_ptr().cast())
        };
        hdf5_metno::sync::sync(|| h5check(write()).map(drop))
    }

    pub(super) fn read(&mut self, dataset: &Dataset, corner: &[usize]) -> hdf5_metno::Result<()> {
        let Some((kind, own, within)) = self.spaces(dataset, corner)? else { return Ok(()) };
        let start = self.bytes.as_mut_ptr().cast();
        // SAFETY: as in `write`.
        let read = || unsafe { H5Dread(dataset.id(), kind.id(), own.id(), within.id(), H5P_DEFAULT, start) };
        hdf5_metno::sync::sync(|| h5check(read()).map(drop))
    }
}
