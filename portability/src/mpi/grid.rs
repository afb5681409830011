//! A Cartesian grid that is divided among the ranks.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::Pod;
use einkorn_atomics::Element;
use einkorn_runtime::{Result, partition, try_vec};
use einkorn_views::{Int, Mapping, Span, ViewMut};

use super::api::mismatch;
use super::communicator::{Channel, Communicator};
use super::exchange::{Exchange, Halo, Link, Terms};

/// A Cartesian grid of one to four dimensions, divided into one box of cells for each rank.
///
/// A rank keeps its cells in views that also have ghost cells, equally many on both sides of an axis. [`Exchange`]
/// shows how to fill those.
///
/// ```no_run
/// # use einkorn::prelude::*;
/// # use einkorn::mpi::Grid;
/// # einkorn::mpi::run(|world| -> einkorn::Result<()> {
/// # let space = ExecutionSpace::from_env()?;
/// let grid = Grid::new(world, [64, 48], [false; 2])?;
/// let own = View::<u32, 2>::uninit(&space, grid.own().map(|cells| cells.len()))?.fill(1)?;
/// if let Some(all) = grid.gather(&own)? {
///     assert_eq!(all, vec![1; 64 * 48]);
/// }
/// # Ok(()) });
/// ```
#[doc(alias = "MPI_Cart_create")]
#[derive(Debug)]
pub struct Grid<'a, const N: usize> {
    ranks: &'a Communicator,
    extents: [usize; N],
    is_periodic: [bool; N],
    /// The number of ranks along each axis. Ranks are numbered in row-major order.
    parts: [usize; N],
}

/// The digits of `number` in a mixed radix with these bases. The last digit varies fastest.
fn digits<const N: usize>(number: usize, bases: [usize; N]) -> [usize; N] {
    from_fn(|axis| number / bases[axis + 1..].iter().product::<usize>() % bases[axis])
}

/// Divides the axes from `axis` on among `ranks` ranks, cutting the fewest cell faces. Returns the number of cut faces
/// per cell, and the ranks along each axis.
fn divide<const N: usize>(extents: [usize; N], axis: usize, ranks: usize) -> Option<(f64, [usize; N])> {
    if axis == N {
        return (ranks == 1).then_some((0.0, [1; N]));
    }
    let with = |count: usize| {
        let (cuts, mut parts) = divide(extents, axis + 1, ranks / count)?;
        parts[axis] = count;
        Some((cuts + (count - 1) as f64 / extents[axis] as f64, parts))
    };
    // A tie is broken by cutting a slow axis, whose faces are contiguous in memory.
    let counts = (1..=ranks.min(extents[axis])).rev().filter(|&count| ranks.is_multiple_of(count));
    counts.filter_map(with).min_by(|a, b| a.0.total_cmp(&b.0))
}

/// Converts a box of zero-based positions to indices of `view`, which may have an origin.
pub(super) fn at<T: Element, const N: usize, L: Mapping>(
    view: &Span<T, N, L>,
    positions: &[Range<usize>; N],
) -> [Range<L::Int>; N] {
    let index = |axis: usize, position: usize| {
        Int::from_bits((view.origin()[axis].wide() + position as i128) as usize)
    };
    from_fn(|axis| index(axis, positions[axis].start)..index(axis, positions[axis].end))
}

impl<'a, const N: usize> Grid<'a, N> {
    /// Divides `extents` among the ranks so that their boundaries are smallest. Along a periodic axis, the last cell is
    /// next to the first. All ranks make the call, with the same arguments.
    ///
    /// # Errors
    ///
    /// If the ranks' arguments differ, or no division gives each rank a cell.
    pub fn new(ranks: &'a Communicator, extents: [usize; N], is_periodic: [bool; N]) -> Result<Self> {
        const { assert!(1 <= N && N <= 4, "a grid has rank 1 to 4") };
        let mut own = [0; 9];
        own[0] = N as u64;
        (0..N).for_each(|axis| {
            (own[1 + axis], own[5 + axis]) = (extents[axis] as u64, is_periodic[axis].into())
        });
        ranks.check_same(&own, |all| {
            let (extents, flags) = (&all[1..][..all[0] as usize], &all[5..][..all[0] as usize]);
            let flags: Vec<_> = flags.iter().map(|&flag| flag != 0).collect();
            format!("a grid of {extents:?} cells that is periodic along {flags:?}")
        })?;
        let size = ranks.size();
        let (_, parts) = divide(extents, 0, size)
            .ok_or_else(|| mismatch!("a grid of {extents:?} cells cannot be divided among {size} ranks"))?;
        Ok(Self { ranks, extents, is_periodic, parts })
    }

    /// The cells of this rank, within the whole grid.
    pub fn own(&self) -> [Range<usize>; N] {
        self.cells_of(self.ranks.rank())
    }

    fn cells_of(&self, rank: usize) -> [Range<usize>; N] {
        let place = digits(rank, self.parts);
        from_fn(|axis| partition(self.extents[axis], self.parts[axis], place[axis]))
    }

    /// The rank that is `step` away. Along each axis, 0 is down, 1 is no step and 2 is up.
    fn neighbour(&self, step: [usize; N]) -> Option<usize> {
        let place = digits(self.ranks.rank(), self.parts);
        (0..N).try_fold(0, |rank, axis| {
            let (parts, next) = (self.parts[axis], place[axis] + step[axis]);
            (self.is_periodic[axis] || (1..=parts).contains(&next))
                .then(|| rank * parts + (next + parts - 1) % parts)
        })
    }

    /// The ghost cells on each side of each axis, for a view of these extents.
    fn widths(&self, extents: [usize; N]) -> Result<[usize; N]> {
        let own = self.own().map(|cells| cells.len());
        let widths: [_; N] = from_fn(|axis| extents[axis].saturating_sub(own[axis]) / 2);
        if (0..N).any(|axis| extents[axis] != own[axis] + 2 * widths[axis]) {
            return Err(mismatch!(
                "a view with extents {extents:?} is not this rank's {own:?} cells with as many ghost cells on both sides"
            ));
        }
        Ok(widths)
    }

    /// Like [`widths`](Self::widths), and checks that every rank has enough cells to fill its neighbours' ghost cells.
    fn halo_widths(&self, extents: [usize; N]) -> Result<[usize; N]> {
        let widths = self.widths(extents)?;
        for (axis, width) in widths.into_iter().enumerate() {
            let least = self.extents[axis] / self.parts[axis];
            if width > least && self.parts[axis] > 1 {
                return Err(mismatch!(
                    "a rank has {least} cells along axis {axis}, and cannot fill {width} ghost cells"
                ));
            }
        }
        Ok(widths)
    }

    /// Starts to fill the ghost cells of `view` from the neighbours' own cells. All ranks call it, with the same `halo`
    /// and the same number of ghost cells along each axis. [`Exchange::finish`] checks that.
    ///
    /// The cells are sent as they are now. Launch the work that needs no ghost cells before [`Exchange::finish`], and
    /// the two overlap. Ghost cells beyond an edge that is not periodic are left alone.
    ///
    /// For a view on a GPU, this call only queues the packing. The messages leave in the next call on the communicator
    /// that may wait for another rank, such as `finish`. Until then, do not wait for a neighbour by other means: the
    /// neighbour may be waiting for these messages.
    ///
    /// # Errors
    ///
    /// If the view does not fit this rank's cells, or has more ghost cells along a divided axis than some rank has cells.
    pub fn start_exchange<T: Pod + Element, L: Mapping>(
        &self,
        view: &Span<T, N, L>,
        halo: Halo,
    ) -> Result<Exchange<'a, T, N>> {
        let (ranks, own, widths) =
            (self.ranks, self.own().map(|cells| cells.len()), self.halo_widths(view.extents()));
        let terms = Terms::new::<T>(halo, widths.as_ref().ok().copied());
        let steps = (0..3_u32.pow(N as u32)).map(|direction| (direction, digits(direction as usize, [3; N])));
        let links =
            steps.filter_map(|(direction, step)| Some(Link { direction, step, rank: self.neighbour(step)? }));
        let mut exchange = Exchange::begin(ranks, view.extents(), terms, links.collect())?;
        // The neighbours must not be left waiting for a rank that cannot take part.
        let widths = widths.inspect_err(|_| _ = exchange.check_terms())?;
        for link @ Link { step, .. } in
            exchange.links.clone().into_iter().filter(|link| terms.sends(link.step))
        {
            let (mut edge, mut ghosts) = (from_fn(|_| 0..0), from_fn(|_| 0..0));
            for (axis, (width, len)) in widths.into_iter().zip(own).enumerate() {
                let depth = width.min(len);
                (edge[axis], ghosts[axis]) = match step[axis] {
                    0 => (width..width + depth, width - depth..width),
                    1 => (width..width + len, width..width + len),
                    _ => (len + width - depth..len + width, len + width..len + width + depth),
                };
            }
            let (room, packed) = (view.slice(at(view, &ghosts))?, view.slice(at(view, &edge))?);
            exchange.post(link, ranks.pool.take(&room, false)?, ghosts, ranks.pack(&packed, false)?)?;
        }
        // Sending now would wait for the GPU to finish packing, and leave it idle afterwards.
        if !ranks.outbox.unsent.borrow().iter().any(|(.., staging)| staging.is_on_a_gpu()) {
            ranks.flush()?;
        }
        Ok(exchange)
    }

    /// Collects the cells of all ranks on rank 0, in row-major order and without ghost cells. All ranks make the call,
    /// and the others get `None`.
    ///
    /// # Errors
    ///
    /// If the view does not fit this rank's cells, or as for [`Communicator::send`].
    pub fn gather<T: Pod + Element, L: Mapping>(&self, view: &Span<T, N, L>) -> Result<Option<Vec<T>>> {
        let (ranks, widths) = (self.ranks, self.widths(view.extents())?);
        let own = view.slice(at(view, &from_fn(|axis| widths[axis]..view.extents()[axis] - widths[axis])))?;
        if ranks.rank() != 0 {
            return ranks.send_to(&own, ranks.peer(Channel::Own, 0, 0)?).map(|()| None);
        }
        let len = self.extents.into_iter().fold(1, usize::saturating_mul);
        let mut all = try_vec(len, T::zeroed(), "the cells of all ranks")?;
        let mut whole = ViewMut::from(&mut all[..]).reshape(self.extents)?;
        einkorn_views::deep_copy(&mut *whole.slice_mut(self.own())?, &own)?;
        for rank in 1..ranks.size() {
            let mut cells = whole.slice_mut(self.cells_of(rank))?;
            ranks.receive_from(&mut cells, ranks.peer(Channel::Own, rank, 0)?)?;
        }
        Ok(Some(all))
    }
}
