//! Where a view lies within a larger array.

use std::ops::Range;

use einkorn_runtime::{Result, partition};

use super::mismatch;

/// The place of one rank's cells in the whole array, along the first axes of each view.
///
/// ```
/// # use einkorn::hdf5::{Part, Reader, Writer};
/// # use einkorn::prelude::*;
/// # let (space, folder) = (ExecutionSpace::from_env()?, tempfile::tempdir().unwrap());
/// # let path = folder.path().join("line.h5");
/// // Four cells, with a ghost cell at each end.
/// let u = View::from_slice(&space, [6], &[0, 1, 2, 3, 4, 0])?;
/// let mut file = Writer::create(&path)?;
/// file.save_part("u", &u, &Part::new([4], [0..4]).with_ghosts([1]))?;
/// file.finish()?;
///
/// let mut half = View::<i32, 1>::zeros(&space, [2])?;
/// Reader::open(&path)?.load_part("u", &mut half, &Part::share(4, 1, 2))?;
/// assert_eq!(half.to_vec()?, [3, 4]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// Plain values and views of rank 0 are not divided. A pack is divided by its blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part<const N: usize> {
    total: [usize; N],
    own: [Range<usize>; N],
    ghosts: [usize; N],
}

impl<const N: usize> Part<N> {
    /// The cells `own` of an array with the extents `total`. Those of an MPI `Grid` are `grid.own()`.
    pub fn new(total: [usize; N], own: [Range<usize>; N]) -> Self {
        Self { total, own, ghosts: [0; N] }
    }

    /// The same for views that have this many ghost cells on both sides of each axis. Those are neither saved nor loaded.
    #[must_use = "it returns a new part"]
    pub fn with_ghosts(self, ghosts: [usize; N]) -> Self {
        Self { ghosts, ..self }
    }

    /// The cells within the whole array.
    pub fn own(&self) -> [Range<usize>; N] {
        self.own.clone()
    }

    pub(super) fn erase(&self) -> Result<Region> {
        let Self { total, own, ghosts } = self;
        if own.iter().zip(total).any(|(own, &total)| own.start > own.end || own.end > total) {
            return Err(mismatch(format_args!("the part {own:?} is not within the extents {total:?}")));
        }
        Ok(Region { total: total.to_vec(), own: own.to_vec(), ghosts: ghosts.to_vec() })
    }
}

impl Part<1> {
    /// The even share that this rank among `ranks` gets of `total` particles or blocks.
    ///
    /// # Panics
    ///
    /// If there is no such rank.
    pub fn share(total: usize, rank: usize, ranks: usize) -> Self {
        assert!(rank < ranks, "there is no rank {rank} among {ranks}");
        Self::new([total], [partition(total, ranks, rank)])
    }
}

/// A [`Part`] that lies within its array. Without axes, it stands for all of any array.
#[derive(Clone, Default)]
pub(super) struct Region {
    pub total: Vec<usize>,
    pub own: Vec<Range<usize>>,
    ghosts: Vec<usize>,
}

impl Region {
    /// The positions of the cells that are not ghosts, in a view of these extents.
    pub(super) fn inner<const N: usize>(&self, name: &str, extents: [usize; N]) -> Result<[Range<usize>; N]> {
        let expected = Vec::from_iter(
            self.own
                .iter()
                .zip(&self.ghosts)
                .map(|(own, ghosts)| own.len().saturating_add(ghosts.saturating_mul(2))),
        );
        if N > 0 && !extents.starts_with(&expected) {
            return Err(mismatch(format_args!(
                "`{name}` has the extents {extents:?}, but its part has {expected:?} with any ghost cells"
            )));
        }
        Ok(std::array::from_fn(|axis| {
            self.ghosts.get(axis).map_or(0..extents[axis], |&ghosts| ghosts..extents[axis] - ghosts)
        }))
    }

    /// The first index of the part.
    pub(super) fn corner(&self) -> Vec<usize> {
        self.own.iter().map(|own| own.start).collect()
    }

    /// The shape of the whole array, given that of the part.
    pub(super) fn whole(&self, shape: &[usize]) -> Vec<usize> {
        self.total.iter().chain(&shape[self.total.len()..]).copied().collect()
    }

    /// Fails unless this can divide the blocks of a pack.
    pub(super) fn check_pack(&self, name: &str, blocks: usize) -> Result<()> {
        if self.total.len() > 1 || self.ghosts.iter().any(|&ghosts| ghosts > 0) {
            return Err(mismatch(format_args!(
                "`{name}` is a pack, whose part has one axis and no ghost cells"
            )));
        }
        self.inner(name, [blocks]).map(drop)
    }
}
