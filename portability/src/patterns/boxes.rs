//! One launch over many boxes of different sizes.
//!
//! The boxes are cut into tiles of one shape, and the launch is an ordinary one over the tiles and the indices of that shape. Its
//! argument looks each tile up, and clips the runs of iterations that reach beyond it.

use std::borrow::Borrow;
use std::ops::Range;

use einkorn_atomics::Data;
use einkorn_primitives::tuning::TILE_ITERATIONS;
use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error, try_vec};
use einkorn_views::{
    Arg, Bind, Borrowed, Item, Pack, Point, SealedArg, Store, Tile, View, hash_of_table, part_of, tiled,
};

use crate::sealed::Sealed;
use crate::{Patterns, Plain, Policy, Reduction};

/// A list of boxes of indices, such as the cells of each block of a [`Pack`]: the range of the [`PackPatterns`].
///
/// ```
/// # use einkorn::{Boxes, Pack, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let (old, mut new) = (Pack::<f64, 1>::zeros(&space, [[6], [10]])?, Pack::<f64, 1>::zeros(&space, [[6], [10]])?);
/// // The cells without one ghost cell at each end.
/// let inner = Boxes::new(&space, old.extents().map(|[n]| [1..n - 1]))?;
/// space.pack_for("heat", inner.fused(), (&old, &mut new), |[b, i], (old, new)| *new = 0.5 * (old[b][i - 1] + old[b][i + 1]) + 1.0)?;
/// assert_eq!(new.block(0)?.to_vec()?, [0.0, 1.0, 1.0, 1.0, 1.0, 0.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// The list lies in the memory of its space, so make it once and keep it. A graph's replay is passed `&boxes` beside the views.
#[doc(alias("BoxArray", "MFIter"))]
#[derive(Debug)]
pub struct Boxes<const N: usize> {
    tiles: View<Tile<N>, 1>,
    hash: u64,
    /// The extents that enclose any tile.
    shape: [usize; N],
    /// A tile that encloses all, with the greatest number.
    all: Tile<N>,
}

/// The tiles of this shape that cover boxes of these extents.
fn tile_count<const N: usize>(boxes: &[Tile<N>], shape: [u32; N]) -> f64 {
    boxes
        .iter()
        .map(|each| (0..N).map(|axis| f64::from(each.extents[axis].div_ceil(shape[axis]))).product::<f64>())
        .sum()
}

/// Starts from a shape that encloses every box, and halves one axis at a time. Returns the shape with the least work.
fn choose_shape<const N: usize>(boxes: &[Tile<N>]) -> [u32; N] {
    let work = |shape: [u32; N]| {
        tile_count(boxes, shape) * (shape.map(f64::from).iter().product::<f64>() + TILE_ITERATIONS)
    };
    let least = |a: &(f64, _), b: &(f64, _)| a.0.total_cmp(&b.0);
    let first = std::array::from_fn(|axis| boxes.iter().map(|each| each.extents[axis]).fold(1, u32::max));
    let halve = |&(_, shape): &(f64, [u32; N])| {
        let along = |axis| {
            std::array::from_fn(|each| if each == axis { shape[each].div_ceil(2) } else { shape[each] })
        };
        (0..N).filter(|&axis| shape[axis] > 1).map(along).map(|half| (work(half), half)).min_by(least)
    };
    std::iter::successors(Some((work(first), first)), halve).min_by(least).map_or(first, |best| best.1)
}

impl<const N: usize> Boxes<N> {
    /// Makes a list of these boxes, which are numbered from zero. A box may be empty.
    ///
    /// # Errors
    ///
    /// If an index or the number of boxes does not fit a `u32`, or there is too little memory.
    pub fn new(space: &ExecutionSpace, boxes: impl IntoIterator<Item = [Range<usize>; N]>) -> Result<Self> {
        let mut whole = Vec::new();
        for (number, ranges) in
            boxes.into_iter().enumerate().filter(|(_, ranges)| !ranges.iter().any(Range::is_empty))
        {
            if ranges.iter().map(|range| range.end).chain([number]).any(|end| u32::try_from(end).is_err()) {
                return Err(error(
                    ErrorKind::TooLarge,
                    format_args!("box {number} is {ranges:?}, and boxes end below 2^32"),
                ));
            }
            let (corner, extents) =
                (ranges.clone().map(|range| range.start as u32), ranges.map(|range| range.len() as u32));
            whole.push(Tile { number: number as u32, corner, extents });
        }
        let shape = choose_shape(&whole);
        let corner: [u32; N] =
            std::array::from_fn(|axis| whole.iter().map(|each| each.corner[axis]).min().unwrap_or(0));
        let end =
            |axis: usize| whole.iter().map(|each| each.corner[axis] + each.extents[axis]).max().unwrap_or(1);
        let extents = std::array::from_fn(|axis| end(axis) - corner[axis]);
        let all = Tile { number: whole.last().map_or(0, |last| last.number), corner, extents };

        let mut tiles = try_vec(tile_count(&whole, shape) as usize, all, "the tiles of some boxes")?;
        let parts = whole.iter().flat_map(|&each| {
            (0..tile_count(&[each], shape) as usize).map(move |mut rest| {
                let mut tile = each;
                for axis in (0..N).rev() {
                    let count = each.extents[axis].div_ceil(shape[axis]) as usize;
                    let before = (rest % count) as u32 * shape[axis];
                    (tile.corner[axis], tile.extents[axis]) =
                        (each.corner[axis] + before, shape[axis].min(each.extents[axis] - before));
                    rest /= count;
                }
                tile
            })
        });
        tiles.iter_mut().zip(parts).for_each(|(place, tile)| *place = tile);
        // A graph has checked its views against these very boxes, so only equal ones may take their place.
        let hash = hash_of_table(&tiles);
        let tiles = part_of::<Self, _>(View::from_slice(space, [tiles.len()], &tiles)?, [hash as usize, 0]);
        Ok(Self { tiles: tiles.labelled("boxes"), hash, shape: shape.map(|n| n as usize), all })
    }

    /// All indices of each block of a pack. [`Pack`] has an example.
    ///
    /// # Errors
    ///
    /// If there is too little memory.
    pub fn of<T: Data>(pack: &Pack<T, N>) -> Result<Self> {
        Self::new(pack.space(), pack.extents().map(|extents| extents.map(|n| 0..n)))
    }

    /// The same range, with the rounding of [`Policy::fused`].
    #[must_use = "pass it to a pattern"]
    pub fn fused(&self) -> FusedBoxes<'_, N> {
        FusedBoxes(self)
    }

    /// # Safety
    ///
    /// The result is the only argument of a `parallel_for` or a reduction, over [`PackRange::policy`] of these boxes.
    unsafe fn pass<I: Point, A: Arg>(
        &self,
        args: A,
    ) -> impl Arg<Raw = einkorn_views::RawTiled<I, N, A::Raw>> {
        let Tile { number, corner, extents } = self.all;
        let first = I::from_fn(|axis| if axis == 0 { 0 } else { corner[axis - 1] as usize });
        let last = I::from_fn(
            |axis| if axis == 0 { number } else { corner[axis - 1] + extents[axis - 1] - 1 } as usize,
        );
        // SAFETY: the tiles of a box do not overlap, each box has a number of its own, and the policy is as `tiled` needs it.
        unsafe { tiled((&self.tiles, self.hash), [first, last], args) }
    }
}

impl<const N: usize> SealedArg for &Boxes<N> {}

#[diagnostic::do_not_recommend]
impl<'a, const N: usize> Arg for &'a Boxes<N> {
    type Raw = <&'a View<Tile<N>, 1> as Arg>::Raw;

    fn borrow_views(self) -> Result<impl Borrowed<Raw = Self::Raw>> {
        (&self.tiles).borrow_views()
    }
}

/// The range that [`Boxes::fused`] makes. [`Boxes`] has an example.
#[derive(Clone, Copy, Debug)]
pub struct FusedBoxes<'a, const N: usize>(&'a Boxes<N>);

/// `&`[`Boxes`] of rank 1 to 7, or their [`fused`](Boxes::fused) form. [`Boxes`] has an example.
pub trait PackRange<const N: usize>: Sealed {
    /// What the kernel receives: an array of the box's number and `N` indices.
    type Index: Point<Int = usize>;

    #[doc(hidden)]
    fn boxes(&self) -> &Boxes<N>;

    /// The range over the tiles, and over the indices of their shape.
    #[doc(hidden)]
    fn policy(&self) -> impl Policy<Index = Self::Index> + use<Self, N>;
}

impl<const N: usize> Sealed for &Boxes<N> {}
impl<const N: usize> Sealed for FusedBoxes<'_, N> {}

macro_rules! ranks {
    ($($N:literal $(.$tiles:ident($extents:expr))?;)*) => {$(
        impl<'a> PackRange<$N> for &'a Boxes<$N> {
            type Index = [usize; $N + 1];

            fn boxes(&self) -> &Boxes<$N> {
                self
            }

            fn policy(&self) -> impl Policy<Index = Self::Index> + use<'a> {
                std::array::from_fn::<_, { $N + 1 }, _>(|axis| 0..if axis == 0 { self.tiles.len() } else { self.shape[axis - 1] })
                    $(.$tiles($extents))?
            }
        }
    )*};
}

// At rank 1, the rows of a run would be those of different tiles.
ranks!(1.tiles([1, 1024]); 2; 3; 4; 5; 6; 7;);

impl<'a, const N: usize> PackRange<N> for FusedBoxes<'a, N>
where
    &'a Boxes<N>: PackRange<N>,
{
    type Index = <&'a Boxes<N> as PackRange<N>>::Index;

    fn boxes(&self) -> &Boxes<N> {
        self.0
    }

    fn policy(&self) -> impl Policy<Index = Self::Index> + use<'a, N> {
        self.0.policy().fused()
    }
}

/// The patterns over [`Boxes`], which has an example. Each is one launch, and takes the arguments that [`Patterns`] take. A view that
/// an iteration owns a part of has the box's number as its first index.
pub trait PackPatterns: Sealed + Borrow<ExecutionSpace> {
    /// Like [`Patterns::parallel_for`].
    ///
    /// # Errors
    ///
    /// As for [`Patterns::parallel_for`].
    #[doc(alias = "ParallelFor")]
    fn pack_for<const N: usize, B, A, F>(&self, label: &str, range: B, args: A, body: F) -> Result<()>
    where
        B: PackRange<N>,
        A: Arg<Raw: Bind<B::Index>>,
        F: for<'k> Fn(B::Index, Item<'k, A>) + Plain + 'static,
    {
        // SAFETY: the policy is that of the boxes.
        self.borrow().parallel_for(label, range.policy(), unsafe { range.boxes().pass(args) }, body)
    }

    /// Like [`Patterns::parallel_reduce`].
    ///
    /// # Errors
    ///
    /// As for [`Patterns::parallel_reduce`].
    fn pack_reduce<const N: usize, B, A, R, T, S, F>(
        &self,
        label: &str,
        range: B,
        args: A,
        reducer: R,
        body: F,
    ) -> Result<T>
    where
        B: PackRange<N>,
        A: Arg<Raw: Bind<B::Index>>,
        R: Reduction<T, S>,
        T: Copy + Send + 'static,
        S: 'static,
        F: for<'k> Fn(B::Index, Item<'k, A>) -> T + Plain + 'static,
    {
        // SAFETY: the policy is that of the boxes.
        self.borrow().parallel_reduce(
            label,
            range.policy(),
            unsafe { range.boxes().pass(args) },
            reducer,
            body,
        )
    }

    /// Like [`Patterns::parallel_reduce_into`].
    ///
    /// # Errors
    ///
    /// As for [`Patterns::parallel_reduce_into`].
    fn pack_reduce_into<const N: usize, B, A, R, T, S, O, F>(
        &self,
        label: &str,
        range: B,
        args: A,
        reducer: R,
        result: O,
        body: F,
    ) -> Result<()>
    where
        B: PackRange<N>,
        A: Arg<Raw: Bind<B::Index>>,
        R: Reduction<T, S>,
        T: Copy + Send + 'static,
        S: 'static,
        O: Arg<Raw: Store<T>>,
        F: for<'k> Fn(B::Index, Item<'k, A>) -> T + Plain + 'static,
    {
        // SAFETY: the policy is that of the boxes.
        self.borrow().parallel_reduce_into(
            label,
            range.policy(),
            unsafe { range.boxes().pass(args) },
            reducer,
            result,
            body,
        )
    }
}

impl PackPatterns for ExecutionSpace {}
