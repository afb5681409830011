//! Reads a file. All of a struct is read and checked before any of it is overwritten.

use std::any::Any;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error};
use einkorn_views::derived::{FieldsMut, VisitsMut};
use einkorn_views::{Mapping, Pack, Span, View, positions_mut};
use hdf5_metno::{Dataset, File};

use super::array::{Array, unfold};
use super::part::Region;
use super::{FORMAT, FORMAT_ATTRIBUTE, Part, Stored, failed, mismatch};

/// What a [`Reader`] can load into: what can be [saved](super::Save), unless it is read-only. The [module](super) has an example.
#[diagnostic::on_unimplemented(
    message = "nothing can be loaded into `{Self}`",
    note = "pass a view, a pack, or a struct that derives `Arguments`, whose elements are all `Stored`; a number takes `value`"
)]
pub trait Load: for<'a> FieldsMut<Loading<'a>> {}

impl<F: for<'a> FieldsMut<Loading<'a>> + ?Sized> Load for F {}

/// An open file. Under MPI, each rank opens it for itself. The [module](super) has an example.
///
/// Each method fails if the file lacks the name, or has another type of element or another shape under it. Nothing is converted.
/// What was to be loaded into is then unchanged.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    file: File,
}

impl Reader {
    /// Opens a file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is not an HDF5 file, is truncated, or is from a later format of einkorn.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let open = || -> std::result::Result<_, Box<dyn std::error::Error>> {
            // The system has the clearer message for a file that is missing.
            std::fs::File::open(path)?;
            let file = File::with_options().with_fapl(|access| access.file_locking(false)).open(path)?;
            match file.attr(FORMAT_ATTRIBUTE).map_or(Ok(FORMAT), |format| format.read_scalar())? {
                ..=FORMAT => Ok(file),
                later => Err(format!(
                    "it has the format {later}, and this version of einkorn reads up to {FORMAT}"
                )
                .into()),
            }
        };
        Ok(Self { file: open().map_err(|cause| failed("read", path, cause))?, path: path.to_owned() })
    }

    /// Whether the file has something under this name.
    pub fn has(&self, name: &str) -> bool {
        self.file.link_exists(name)
    }

    /// The shape of a dataset, as for the number of particles.
    pub fn extents(&self, name: &str) -> Result<Vec<usize>> {
        self.dataset(name)?.get_shape().map_err(|cause| self.failed(name, cause))
    }

    /// A plain value.
    pub fn value<T: Stored>(&self, name: &str) -> Result<T> {
        Ok(self.elements(name, &[], &Region::default())?[0])
    }

    /// A new view, with the extents that the file has.
    pub fn view<T: Stored, const N: usize>(&self, space: &ExecutionSpace, name: &str) -> Result<View<T, N>> {
        let stored = self.extents(name)?;
        let too_few = || {
            mismatch(format_args!(
                "`{name}` in {} has the shape {stored:?}, and not rank {N}",
                self.path.display()
            ))
        };
        let extents = *stored.first_chunk::<N>().ok_or_else(too_few)?;
        View::from_slice(space, extents, &self.elements(name, &extents, &Region::default())?)
    }

    /// Overwrites `fields`, whose views have the extents that the file has.
    pub fn load(&self, name: &str, fields: &mut (impl Load + ?Sized)) -> Result<()> {
        self.load_part(name, fields, &Part::new([], []))
    }

    /// Overwrites `fields` with one [`Part`] of the file's arrays, which has an example.
    pub fn load_part<const N: usize>(
        &self,
        name: &str,
        fields: &mut (impl Load + ?Sized),
        part: &Part<N>,
    ) -> Result<()> {
        let mut loading =
            Loading { reader: self, region: part.erase()?, read: VecDeque::new(), is_committing: false };
        fields.walk_mut(name, &mut loading)?;
        loading.is_committing = true;
        fields.walk_mut(name, &mut loading)
    }

    fn failed(&self, name: &str, cause: impl std::fmt::Display) -> crate::Error {
        failed(&format!("read `{name}` from"), &self.path, cause)
    }

    fn dataset(&self, name: &str) -> Result<Dataset> {
        match self.has(name) {
            true => self.file.dataset(name).map_err(|cause| self.failed(name, cause)),
            false => Err(self.failed(name, "the file has nothing of that name")),
        }
    }

    /// The elements of a region that has these extents.
    fn elements<T: Stored>(&self, name: &str, extents: &[usize], region: &Region) -> Result<Vec<T>> {
        let (dataset, (scalar, axes), path) = (self.dataset(name)?, unfold::<T>(), self.path.display());
        let stored = dataset
            .dtype()
            .and_then(|kind| kind.to_descriptor())
            .map_err(|cause| self.failed(name, cause))?;
        if stored.to_packed_repr() != scalar.to_packed_repr() {
            return Err(error(
                ErrorKind::InvalidArgument,
                format_args!("`{name}` in {path} has the type {stored}, and not {scalar}"),
            ));
        }
        let shape = [extents, &axes].concat();
        if let (stored, whole) = (self.extents(name)?, region.whole(&shape))
            && stored != whole
        {
            return Err(mismatch(format_args!(
                "`{name}` in {path} has the shape {stored:?}, and not {whole:?}"
            )));
        }
        let mut array = Array::zeros(scalar, shape)?;
        array.read(&dataset, &region.corner()).map_err(|cause| self.failed(name, cause))?;
        array.elements().ok_or_else(|| {
            self.failed(name, format_args!("an element is not a valid `{}`", std::any::type_name::<T>()))
        })
    }
}

/// Reads the elements of each leaf in a first walk, and copies them into the leaves in a second.
pub struct Loading<'a> {
    reader: &'a Reader,
    region: Region,
    read: VecDeque<Box<dyn Any>>,
    is_committing: bool,
}

impl Loading<'_> {
    /// Calls `read` in the first walk, and returns its result in the second.
    fn stage<T: Stored>(&mut self, read: impl FnOnce(&Self) -> Result<Vec<T>>) -> Result<Option<Vec<T>>> {
        if self.is_committing {
            return Ok(Some(
                *self
                    .read
                    .pop_front()
                    .and_then(|all| all.downcast().ok())
                    .expect("both walks see the same leaves"),
            ));
        }
        self.read.push_back(Box::new(read(self)?));
        Ok(None)
    }
}

impl<T: Stored, const N: usize, L: Mapping> VisitsMut<Span<T, N, L>> for Loading<'_> {
    fn visit_mut(&mut self, path: &str, view: &mut Span<T, N, L>) -> Result<()> {
        let mut inner = positions_mut(view, self.region.inner(path, view.extents())?);
        let region = if N == 0 { Region::default() } else { self.region.clone() };
        let elements = self.stage(|this| this.reader.elements(path, &inner.extents(), &region))?;
        elements.map_or(Ok(()), |elements| inner.copy_from_slice(&elements))
    }
}

impl<T: Stored, const N: usize, L: Mapping> VisitsMut<View<T, N, L>> for Loading<'_> {
    fn visit_mut(&mut self, path: &str, view: &mut View<T, N, L>) -> Result<()> {
        self.visit_mut(path, &mut **view)
    }
}

impl<T: Stored> VisitsMut<[T]> for Loading<'_> {
    fn visit_mut(&mut self, path: &str, value: &mut [T]) -> Result<()> {
        let read = self.stage(|this| this.reader.elements(path, &[], &Region::default()))?;
        read.inspect(|read| value.copy_from_slice(read));
        Ok(())
    }
}

impl<T: Stored, const N: usize> VisitsMut<Pack<T, N>> for Loading<'_> {
    fn visit_mut(&mut self, path: &str, pack: &mut Pack<T, N>) -> Result<()> {
        let cells = self.stage(|Self { reader, region, .. }| {
            region.check_pack(path, pack.len())?;
            let (blocks, first) =
                (region.whole(&[pack.len()])[0], region.corner().first().copied().unwrap_or(0));
            let stored =
                reader.elements::<u64>(&format!("{path}/extents"), &[blocks, N], &Region::default())?;
            let stored = Vec::from_iter(
                stored.as_chunks::<N>().0.iter().map(|extents| extents.map(|extent| extent as usize)),
            );
            if let Some((number, extents)) =
                (first..).zip(pack.extents()).find(|&(number, extents)| stored[number] != extents)
            {
                let (file, stored) = (reader.path.display(), stored[number]);
                return Err(mismatch(format_args!(
                    "block {number} of `{path}` in {file} has the extents {stored:?}, and not {extents:?}"
                )));
            }
            let volume = |extents: &[usize; N]| {
                extents.iter().fold(1, |volume: usize, &extent| volume.saturating_mul(extent))
            };
            let before = |end: usize| stored[..end].iter().map(volume).fold(0, usize::saturating_add);
            let own = before(first)..before(first + pack.len());
            reader.elements(
                &format!("{path}/cells"),
                &[pack.flat().len()],
                &Part::new([before(blocks)], [own]).erase()?,
            )
        })?;
        cells.map_or(Ok(()), |cells| pack.flat_mut().copy_from_slice(&cells))
    }
}
