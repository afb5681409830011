//! Sorts, filters, resizes and joins all views of a struct at once.
//!
//! The first axis of each view counts the particles. Plain values and views of rank 0 are left alone.
//!
//! ```
//! # use einkorn::{Arguments, particles, prelude::*};
//! # let space = ExecutionSpace::from_env()?;
//! #[derive(Arguments)]
//! struct Ions { x: View<f64, 1>, id: View<u32, 1>, charge: f64 }
//!
//! let x = View::from_slice(&space, [4], &[0.7, -0.1, 0.2, 0.5])?;
//! let mut ions = Ions { x, id: View::from_slice(&space, [4], &[0, 1, 2, 3])?, charge: 1.0 };
//! particles::retain(&space, &mut ions, |i, ions| ions.x[i] >= 0.0)?;
//! particles::sort_by_key(&space, &mut ions, |i, ions| ions.x[i])?;
//! assert_eq!(ions.id.to_vec()?, [2, 3, 0]);
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! Each function allocates new views, waits for them, and only then replaces the old ones. So after an error the struct is
//! unchanged. Besides the errors that it lists, each fails as a launch does, and if the views differ in their numbers of particles.
//!
//! In a kernel, [`UniqueIndices::select`](crate::UniqueIndices::select) picks some particles, and [`slots`](crate::slots) adds new
//! ones. With the feature `mpi`, `Communicator::migrate` sends them to other ranks.

pub(crate) mod rebuild;

#[cfg(doc)]
use bytemuck::Zeroable;
use einkorn_atomics::Data;
use einkorn_runtime::{ExecutionSpace, Result};
use einkorn_views::derived::{Fields, FieldsMut};
use einkorn_views::{Arguments, Item, Span, View};

use crate::algorithms::{self, Bins};
use crate::{Offsets, Patterns, Plain, Sum};
use rebuild::{Count, Gather, Head, Padded, Rebuild, Replace, Tail};

/// A struct that derives [`Arguments`](trait@Arguments), and whose views have no origin. The [module](self) has an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a struct of particles",
    note = "it derives `Arguments`, and has neither a pack nor a view with an origin"
)]
pub trait Particles:
    Arguments
    + Fields<Count>
    + for<'a> Fields<Rebuild<Gather<'a>>>
    + Fields<Rebuild<Head>>
    + Fields<Tail>
    + FieldsMut<Replace>
{
}

impl<P> Particles for P where
    P: Arguments
        + Fields<Count>
        + for<'a> Fields<Rebuild<Gather<'a>>>
        + Fields<Rebuild<Head>>
        + Fields<Tail>
        + FieldsMut<Replace>
{
}

/// [`Particles`] whose elements are all [`Zeroable`]. [`resize`] has an example.
pub trait Resizable: Particles + Fields<Rebuild<Padded>> {}

impl<P: Particles + Fields<Rebuild<Padded>>> Resizable for P {}

/// The number of particles. [`resize`] has an example.
///
/// # Errors
///
/// If two views differ in it.
pub fn len(particles: &impl Particles) -> Result<usize> {
    Count::of(particles)
}

/// Keeps the first `len` particles, or adds particles of zeros up to that number.
///
/// ```
/// # use einkorn::{particles, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// # #[derive(einkorn::Arguments)]
/// struct Ions { x: View<f64, 2>, id: View<u32, 1> }
///
/// let mut ions = Ions { x: View::zeros(&space, [1, 3])?, id: View::from_slice(&space, [1], &[7])? };
/// particles::resize(&mut ions, 2)?;
/// assert_eq!((particles::len(&ions)?, ions.x.extents(), ions.id.to_vec()?), (2, [2, 3], vec![7, 0]));
/// # Ok::<(), einkorn::Error>(())
/// ```
pub fn resize(particles: &mut impl Resizable, len: usize) -> Result<()> {
    Count::of(particles)?;
    Rebuild::all(particles, Padded(len))?.replace(particles)
}

/// Adds a copy of `others` at the end.
///
/// ```
/// # use einkorn::{particles, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// # #[derive(einkorn::Arguments)]
/// struct Ions { id: View<u32, 1> }
///
/// let mut ions = Ions { id: View::from_slice(&space, [1], &[7])? };
/// particles::append(&mut ions, &Ions { id: View::from_slice(&space, [2], &[8, 9])? })?;
/// assert_eq!(ions.id.to_vec()?, [7, 8, 9]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If the two differ in the later extents of a view, or in which optional views they have.
pub fn append<P: Particles>(particles: &mut P, others: &P) -> Result<()> {
    let len = Count::of(particles)?.saturating_add(Count::of(others)?);
    Tail::fill(Rebuild::all(particles, Head(len))?, others)?.replace(particles)
}

/// Replaces the particles by those at `indices`, in that order. An index may occur any number of times.
///
/// ```
/// # use einkorn::{particles, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// # #[derive(einkorn::Arguments)]
/// struct Ions { id: View<u32, 1> }
///
/// let mut ions = Ions { id: View::from_slice(&space, [3], &[7, 8, 9])? };
/// particles::gather(&space, &mut ions, &View::from_slice(&space, [3], &[2, 0, 2])?)?;
/// assert_eq!(ions.id.to_vec()?, [9, 7, 9]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// An index out of bounds is a panic of a kernel.
#[doc(alias = "permute")]
pub fn gather(
    space: &ExecutionSpace,
    particles: &mut impl Particles,
    indices: &Span<usize, 1>,
) -> Result<()> {
    Count::of(particles)?;
    let new = Rebuild::all(particles, Gather(space, indices))?;
    einkorn_runtime::wait(space).and_then(|()| new.replace(particles))
}

/// Keeps the particles that the kernel `keep` accepts, in order, and returns their number. The [module](self) has an example.
#[doc(alias("compact", "remove_if"))]
pub fn retain<P: Particles>(
    space: &ExecutionSpace,
    particles: &mut P,
    keep: impl for<'k> Fn(usize, Item<'k, &P>) -> bool + Plain + 'static,
) -> Result<usize> {
    let kept = accepted(space, &for_each(space, "retain", particles, keep)?)?;
    gather(space, particles, &kept).map(|()| kept.len())
}

/// Sorts the particles stably by what the kernel `key` returns, in the order of [`algorithms::sort`]. The [module](self) has an
/// example.
pub fn sort_by_key<P: Particles, K: Data + PartialOrd>(
    space: &ExecutionSpace,
    particles: &mut P,
    key: impl for<'k> Fn(usize, Item<'k, &P>) -> K + Plain + 'static,
) -> Result<()> {
    let mut keys = for_each(space, "sort", particles, key)?;
    let mut order = numbers(space, keys.len())?;
    algorithms::sort_by_key(space, &mut keys, &mut order)?;
    gather(space, particles, &order)
}

/// Sorts the particles stably by the bin that the kernel `bin_of` returns, and returns the bounds of the bins.
///
/// ```
/// # use einkorn::{particles, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// # #[derive(einkorn::Arguments)]
/// struct Ions { x: View<f64, 1> }
///
/// let mut ions = Ions { x: View::from_slice(&space, [3], &[2.5, 0.5, 2.0])? };
/// let cells = particles::bin(&space, &mut ions, 3, |i, ions| ions.x[i] as usize)?;
/// assert_eq!((cells.to_vec()?, ions.x.to_vec()?), (vec![0, 1, 1, 3], vec![0.5, 2.5, 2.0]));
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// As for [`algorithms::bin`].
pub fn bin<P: Particles>(
    space: &ExecutionSpace,
    particles: &mut P,
    bins: usize,
    bin_of: impl for<'k> Fn(usize, Item<'k, &P>) -> usize + Plain + 'static,
) -> Result<Offsets> {
    let Bins { offsets, order } = algorithms::bin(space, Count::of(particles)?, &*particles, bins, bin_of)?;
    gather(space, particles, &order).map(|()| offsets)
}

/// What a kernel returns for each particle.
fn for_each<P: Particles, T: Data>(
    space: &ExecutionSpace,
    label: &str,
    particles: &P,
    kernel: impl for<'k> Fn(usize, Item<'k, &P>) -> T + Plain + 'static,
) -> Result<View<T, 1>> {
    let len = Count::of(particles)?;
    space.parallel_init(label, 0..len, View::uninit(space, [len])?, particles, kernel)
}

// These two are inline so that only the programs that call them get their kernels.
#[inline]
fn numbers(space: &ExecutionSpace, len: usize) -> Result<View<usize, 1>> {
    space.parallel_init("sort", 0..len, View::uninit(space, [len])?, (), |i, ()| i)
}

/// The indices of the flags that are set.
#[inline]
fn accepted(space: &ExecutionSpace, flags: &View<bool, 1>) -> Result<View<usize, 1>> {
    let mut indices = View::zeros(space, [algorithms::count(space, flags, |&flag| flag)?])?;
    space.parallel_scan(
        "retain",
        0..flags.len(),
        (flags, indices.relaxed()),
        Sum,
        0,
        |i, (flags, _)| usize::from(flags[i]),
        |i, before, (flags, indices)| {
            if flags[i] {
                indices.set(before.exclusive, i);
            }
        },
    )?;
    Ok(indices)
}
