//! Writes a file under another name, and gives it its own only when it is whole.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use einkorn_runtime::{Error, ErrorKind, Result, error};
use einkorn_views::derived::{Fields, Visits};
use einkorn_views::{Mapping, Pack, Span, View, positions};
use hdf5_metno::File;
use tempfile::TempPath;

use super::array::Array;
use super::gather::{Piece, Ranks};
use super::part::Region;
use super::{FORMAT, FORMAT_ATTRIBUTE, Part, Stored, failed, mismatch};

/// What a [`Writer`] can save: a view or a pack of [`Stored`] elements, or a struct, an array or an `Option` of such. The struct derives
/// `Arguments`. The [module](super) has an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be saved",
    note = "save a view, a pack, or a struct that derives `Arguments`, whose elements are all `Stored`; a number takes `save_value`"
)]
pub trait Save: for<'a> Fields<Saving<'a>> {}

impl<F: for<'a> Fields<Saving<'a>> + ?Sized> Save for F {}

/// A file that is being written. The [module](super) has an example.
///
/// The data go to a file beside it, whose name ends in `.partial`, and [`finish`](Self::finish) renames that. So until then, an earlier
/// file of the name stays whole, whatever happens. A program that is killed leaves the partial file behind.
///
/// Each method fails if the file cannot be written, the name is taken, or a panic has poisoned a view. After that, so does `finish`.
#[derive(Debug)]
#[must_use = "the file appears only in `finish`"]
pub struct Writer<'a> {
    path: PathBuf,
    /// Only the first rank has them.
    file: Option<(File, TempPath)>,
    pub(super) ranks: Ranks<'a>,
    first_error: Option<Error>,
}

/// How the arrays of the ranks make up a dataset.
pub(super) enum Place {
    /// All have the same.
    Whole,
    /// Each starts at its corner, in a dataset of this shape.
    Within { shape: Vec<usize>, corner: Vec<usize> },
    /// They follow each other along the first axis, in the order of these numbers, and then of the ranks.
    Stacked(usize),
}

impl<'a> Writer<'a> {
    /// Starts a file.
    ///
    /// # Errors
    ///
    /// If no file can be made in its folder, or the path is that of a folder.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::start(path.as_ref(), Ranks::default())
    }

    /// Starts one file for all ranks. They all make this call, and then the same calls of the writer. An error on one is an error on
    /// all. The first rank does the writing, so the others need no access to the folder.
    ///
    /// # Errors
    ///
    /// As for [`create`](Self::create).
    #[cfg(feature = "mpi")]
    pub fn create_together(world: &'a crate::mpi::Communicator, path: impl AsRef<Path>) -> Result<Self> {
        Self::start(path.as_ref(), Ranks { world: Some(world), ..Ranks::default() })
    }

    fn start(path: &Path, ranks: Ranks<'a>) -> Result<Self> {
        let open = || -> std::result::Result<_, Box<dyn std::error::Error>> {
            let mut prefix = path.file_name().filter(|_| !path.is_dir()).ok_or("it is a folder")?.to_owned();
            prefix.push(".");
            let mut builder = tempfile::Builder::new();
            let builder =
                builder.prefix(&prefix).suffix(".partial").permissions(Permissions::from_mode(0o666));
            let partial = builder.tempfile_in(folder_of(path))?.into_temp_path();
            // The sieve would delay small writes until a dataset is dropped, where their errors are lost.
            let file = File::with_options()
                .with_fapl(|access| access.sieve_buf_size(0).file_locking(false))
                .create(&partial)?;
            file.new_attr::<u32>().create(FORMAT_ATTRIBUTE)?.write_scalar(&FORMAT)?;
            Ok((file, partial))
        };
        let file = ranks.agree(
            (ranks.rank() == 0).then(open).transpose().map_err(|cause| failed("write", path, cause)),
        )?;
        Ok(Self { path: path.to_owned(), file, ranks, first_error: None })
    }

    /// Saves all of `fields`. Among several ranks, it saves those of the first.
    pub fn save(&mut self, name: &str, fields: &(impl Save + ?Sized)) -> Result<()> {
        self.walk(name, fields, Ok(None), false)
    }

    /// Saves a plain value, such as the time. Among several ranks, it saves that of the first.
    pub fn save_value<T: Stored>(&mut self, name: &str, value: T) -> Result<()> {
        self.put(name, Array::of(&[value], &[]).map(|array| (array, Place::Whole)))
    }

    /// Saves `fields` as one [`Part`] of larger arrays, which has an example.
    ///
    /// # Errors
    ///
    /// Also if a view does not suit the part, or the parts of all ranks do not cover the array exactly once.
    pub fn save_part<const N: usize>(
        &mut self,
        name: &str,
        fields: &(impl Save + ?Sized),
        part: &Part<N>,
    ) -> Result<()> {
        self.walk(name, fields, part.erase().map(Some), false)
    }

    /// Saves the particles or the blocks of all ranks, one rank after the other along the first axis. [`Part::share`] divides them
    /// again.
    pub fn save_stacked(&mut self, name: &str, fields: &(impl Save + ?Sized)) -> Result<()> {
        self.walk(name, fields, Ok(None), true)
    }

    fn walk(
        &mut self,
        name: &str,
        fields: &(impl Save + ?Sized),
        region: Result<Option<Region>>,
        is_stacked: bool,
    ) -> Result<()> {
        let region = self.checked(region)?;
        fields
            .walk(name, &mut Saving { region, is_stacked, put: &mut |name, _, array| self.put(name, array) })
    }

    /// Returns `outcome`, unless another rank has an error, and remembers any error for `finish`.
    pub(super) fn checked<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.ranks
            .agree(outcome)
            .inspect_err(|cause| _ = self.first_error.get_or_insert_with(|| cause.clone()))
    }

    /// Lets the first rank change the file.
    pub(super) fn edit(&mut self, change: impl FnOnce(&File) -> hdf5_metno::Result<()>) -> Result<()> {
        let outcome = self.file.as_ref().map_or(Ok(()), |(file, _)| change(file));
        self.checked(outcome.map_err(|cause| failed("write", &self.path, cause)))
    }

    /// Writes one dataset.
    pub(super) fn put(&mut self, name: &str, array: Result<(Array, Place)>) -> Result<()> {
        let (array, place) = self.checked(array)?;
        let outcome = self.collect(name, &array, place);
        self.checked(outcome)
    }

    fn collect(&self, name: &str, array: &Array, place: Place) -> Result<()> {
        let (ranks, scalar) = (self.ranks, &array.scalar);
        let (shape, pieces) = match place {
            Place::Whole => {
                ranks.check_same(&format!("save all of `{name}`"))?;
                (array.shape.clone(), Vec::new())
            }
            Place::Within { shape, corner } => {
                ranks.check_same(&format!(
                    "save `{name}` as {shape:?} of {scalar}, divided along {} axes",
                    corner.len()
                ))?;
                let pieces = ranks.pieces((corner, array.shape.clone()))?;
                check_cover(name, &shape, &pieces).map(|()| (shape, pieces))?
            }
            Place::Stacked(key) => {
                ranks.check_same(&format!(
                    "stack `{name}` from rows of {:?} of {scalar}",
                    &array.shape[1..]
                ))?;
                let (mut pieces, mut shape) =
                    (ranks.pieces((vec![key], array.shape.clone()))?, array.shape.clone());
                let mut order = Vec::from_iter(&mut pieces);
                order.sort_by_key(|piece| piece.0[0]);
                shape[0] = order.into_iter().fold(0, |first, (corner, own)| {
                    corner[0] = first;
                    first + own[0]
                });
                (shape, pieces)
            }
        };
        let describe = |cause| failed(&format!("write `{name}` to"), &self.path, cause);
        let create =
            |(file, _): &(File, _)| file.new_dataset_builder().empty_as(scalar).shape(&shape).create(name);
        let dataset = ranks.agree(self.file.as_ref().map(create).transpose().map_err(describe))?;
        let write = |corner: &[usize], array: &Array| {
            dataset.iter().try_for_each(|dataset| array.write(dataset, corner)).map_err(describe)
        };
        if pieces.is_empty() {
            write(&[], array)
        } else {
            ranks.each(array, &pieces, |rank, array| write(&pieces[rank].0, array))
        }
    }

    /// Waits until the data are on the disk, and then gives the file its name.
    ///
    /// # Errors
    ///
    /// If that or an earlier call has failed. An earlier file of the name is then unchanged.
    pub fn finish(mut self) -> Result<()> {
        let is_sound = self.first_error.take().map_or(Ok(()), Err);
        self.ranks.agree(is_sound).and_then(|()| self.ranks.check_same("finish its file"))?;
        let publish =
            |(file, partial): (File, TempPath)| -> std::result::Result<_, Box<dyn std::error::Error>> {
                file.flush()?;
                file.close()?;
                fs::File::open(&partial)?.sync_all()?;
                partial.persist(&self.path)?;
                Ok(fs::File::open(folder_of(&self.path))?.sync_all()?)
            };
        self.ranks.agree(
            self.file.take().map_or(Ok(()), publish).map_err(|cause| failed("write", &self.path, cause)),
        )
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref())
}

/// Fails unless each element of the array is in exactly one piece. The pieces lie within the array.
fn check_cover(name: &str, shape: &[usize], pieces: &[Piece]) -> Result<()> {
    let volume =
        |shape: &[usize]| shape.iter().fold(1, |volume: usize, &extent| volume.saturating_mul(extent));
    let (covered, all) = (pieces.iter().map(|piece| volume(&piece.1)).sum::<usize>(), volume(shape));
    let overlap = |a: &Piece, b: &Piece| {
        (0..a.0.len()).all(|k| a.0[k].max(b.0[k]) < (a.0[k] + a.1[k]).min(b.0[k] + b.1[k]))
    };
    let shared = (0..pieces.len())
        .find_map(|b| (0..b).find(|&a| all > 0 && overlap(&pieces[a], &pieces[b])).map(|a| (a, b)));
    match shared {
        Some((a, b)) => Err(mismatch(format_args!("the parts of `{name}` on the ranks {a} and {b} overlap"))),
        None if covered != all => {
            Err(mismatch(format_args!("the parts of `{name}` have {covered} of its {all} numbers")))
        }
        None => Ok(()),
    }
}

/// Takes a path, the rank of the view or `None` for a pack, and the array.
type Put<'a> = &'a mut dyn FnMut(&str, Option<usize>, Result<(Array, Place)>) -> Result<()>;

/// Copies each leaf to the host, and passes it on with its place.
pub struct Saving<'a> {
    pub(super) region: Option<Region>,
    pub(super) is_stacked: bool,
    pub(super) put: Put<'a>,
}

impl Saving<'_> {
    fn place(&self, array: Array) -> (Array, Place) {
        let place = match &self.region {
            Some(region) if !region.total.is_empty() => {
                Place::Within { shape: region.whole(&array.shape), corner: region.corner() }
            }
            None if self.is_stacked => Place::Stacked(0),
            _ => Place::Whole,
        };
        (array, place)
    }
}

impl<T: Stored, const N: usize, L: Mapping> Visits<Span<T, N, L>> for Saving<'_> {
    fn visit(&mut self, path: &str, view: &Span<T, N, L>) -> Result<()> {
        let copy = || {
            let inner = positions(view, self.region.clone().unwrap_or_default().inner(path, view.extents())?);
            let array = Array::of(&inner.to_vec()?, &inner.extents())?;
            Ok(if N == 0 { (array, Place::Whole) } else { self.place(array) })
        };
        let array = copy();
        (self.put)(path, Some(N), array)
    }
}

impl<T: Stored, const N: usize, L: Mapping> Visits<View<T, N, L>> for Saving<'_> {
    fn visit(&mut self, path: &str, view: &View<T, N, L>) -> Result<()> {
        self.visit(path, &**view)
    }
}

impl<T: Stored> Visits<[T]> for Saving<'_> {
    fn visit(&mut self, path: &str, value: &[T]) -> Result<()> {
        (self.put)(path, Some(0), Array::of(value, &[]).map(|array| (array, Place::Whole)))
    }
}

impl<T: Stored, const N: usize> Visits<Pack<T, N>> for Saving<'_> {
    fn visit(&mut self, path: &str, pack: &Pack<T, N>) -> Result<()> {
        let extents = Vec::from_iter(pack.extents().flatten().map(|extent| extent as u64));
        let is_suitable = self.region.as_ref().map_or(Ok(()), |region| region.check_pack(path, pack.len()));
        let extents =
            is_suitable.and_then(|()| Array::of(&extents, &[pack.len(), N])).map(|array| self.place(array));
        let place = match &extents {
            Ok((_, Place::Within { corner, .. })) => Place::Stacked(corner[0]),
            Ok((_, Place::Stacked(_))) => Place::Stacked(0),
            _ => Place::Whole,
        };
        (self.put)(&format!("{path}/extents"), None, extents)?;
        let cells = pack.flat().to_vec().and_then(|cells| Array::of(&cells, &[cells.len()]));
        (self.put)(&format!("{path}/cells"), None, cells.map(|array| (array, place)))
    }
}

pub(super) fn invalid(message: std::fmt::Arguments<'_>) -> Error {
    error(ErrorKind::InvalidArgument, message)
}
