//! A Cartesian grid that is divided among the ranks, and the exchange of its ghost cells.

use std::array::from_fn;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;
use einkorn_atomics::Element;
use einkorn_runtime::{Error, ErrorKind, Result, error, share};
use einkorn_views::{Int, Mapping, Span, ViewMut};

use super::communicator::{Channel, Communicator, MAX_TAG};
use super::messages::Transfer;

/// The ghost cells that an exchange fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Halo {
    /// Those across a face, which is all that a star-shaped stencil reads.
    Faces,
    /// Those across edges and corners too.
    Full,
}

/// A box of cells of rank one to four, of which each rank owns a box.
///
/// A rank keeps its cells in views that are larger by some ghost cells on both sides of each axis.
#[derive(Debug)]
pub struct Grid<'a, const N: usize> {
    ranks: &'a Communicator,
    extents: [usize; N],
    is_periodic: [bool; N],
    /// The ranks along each axis. They are numbered in row-major order.
    parts: [usize; N],
}

fn mismatch(message: fmt::Arguments<'_>) -> Error {
    error(ErrorKind::ShapeMismatch, message)
}

/// The digits of `number` in these bases, the last the fastest.
fn digits<const N: usize>(number: usize, bases: [usize; N]) -> [usize; N] {
    from_fn(|axis| number / bases[axis + 1..].iter().product::<usize>() % bases[axis])
}

/// The division among `ranks` of the axes from `axis` on that cuts the fewest faces, and their number for each cell.
fn divide<const N: usize>(extents: [usize; N], axis: usize, ranks: usize) -> Option<(f64, [usize; N])> {
    if axis == N {
        return (ranks == 1).then_some((0.0, [1; N]));
    }
    let with = |count: usize| {
        let (cuts, mut parts) = divide(extents, axis + 1, ranks / count)?;
        parts[axis] = count;
        Some((cuts + (count - 1) as f64 / extents[axis] as f64, parts))
    };
    // Among equals, a slow axis is cut, whose faces are contiguous.
    let counts = (1..=ranks.min(extents[axis])).rev().filter(|&count| ranks.is_multiple_of(count));
    counts.filter_map(with).min_by(|a, b| a.0.total_cmp(&b.0))
}

/// A box of positions, as indices of `view`.
fn at<T: Element, const N: usize, L: Mapping>(
    view: &Span<T, N, L>,
    positions: &[Range<usize>; N],
) -> [Range<L::Int>; N] {
    let index = |axis: usize, position: usize| {
        Int::from_bits((view.origin()[axis].wide() + position as i128) as usize)
    };
    from_fn(|axis| index(axis, positions[axis].start)..index(axis, positions[axis].end))
}

impl<'a, const N: usize> Grid<'a, N> {
    /// Divides `extents` among the ranks so that the least is cut. Along a periodic axis, the last cell is next to the
    /// first. All ranks pass the same.
    ///
    /// # Errors
    ///
    /// If no division gives each rank a cell.
    pub fn new(ranks: &'a Communicator, extents: [usize; N], is_periodic: [bool; N]) -> Result<Self> {
        const { assert!(1 <= N && N <= 4, "a grid has rank 1 to 4") };
        let (_, parts) = divide(extents, 0, ranks.size()).ok_or_else(|| {
            mismatch(format_args!(
                "a grid of {extents:?} cells cannot be divided among {} ranks",
                ranks.size()
            ))
        })?;
        Ok(Self { ranks, extents, is_periodic, parts })
    }

    /// The cells of this rank, within the whole grid.
    pub fn own(&self) -> [Range<usize>; N] {
        self.cells_of(self.ranks.rank())
    }

    fn cells_of(&self, rank: usize) -> [Range<usize>; N] {
        let place = digits(rank, self.parts);
        from_fn(|axis| share(self.extents[axis], self.parts[axis], place[axis]))
    }

    /// The rank that is this step away, where 0 is down an axis, 1 is no step and 2 is up.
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
            return Err(mismatch(format_args!(
                "a view with extents {extents:?} is not this rank's {own:?} cells with as many ghost cells on both sides"
            )));
        }
        Ok(widths)
    }

    /// Starts to fill the ghost cells of `view` from the neighbours' own cells. All ranks call it, with the same `halo`
    /// and the same number of ghost cells along each axis. A rank that differs may leave its neighbours waiting for ever.
    ///
    /// The cells are sent as they are now. Launch the work that needs no ghost cells before [`Exchange::finish`], and the
    /// two overlap. Ghost cells beyond an edge that is not periodic are left alone.
    ///
    /// For a view on a GPU, this only queues the packing. The messages leave in the next call on this communicator that
    /// may wait for another rank, such as `finish`. Until then, do not wait for a neighbour by other means, since that may
    /// be waiting for them.
    ///
    /// # Errors
    ///
    /// If the view does not fit this rank's cells, or has more ghost cells along an axis than some rank has cells.
    pub fn start_exchange<T: Pod + Element, L: Mapping>(
        &self,
        view: &Span<T, N, L>,
        halo: Halo,
    ) -> Result<Exchange<'a, T, N>> {
        let (ranks, widths, own) =
            (self.ranks, self.widths(view.extents())?, self.own().map(|cells| cells.len()));
        for (axis, width) in widths.into_iter().enumerate() {
            let least = self.extents[axis] / self.parts[axis];
            if width > least && (self.is_periodic[axis] || self.parts[axis] > 1) {
                return Err(mismatch(format_args!(
                    "a rank has {least} cells along axis {axis}, and cannot fill {width} ghost cells"
                )));
            }
        }
        // Each exchange has tags of its own, so that several may finish in any order.
        let directions = 3_u32.pow(N as u32);
        let number = ranks.exchanges.replace(ranks.exchanges.get().wrapping_add(1));
        let first_tag = 1 + number % (MAX_TAG / MAX_DIRECTIONS) * MAX_DIRECTIONS;
        let mut exchange =
            Exchange { ranks, number, extents: view.extents(), receives: Vec::new(), element: PhantomData };
        for direction in 0..directions {
            let step = digits(direction as usize, [3; N]);
            let moves = || (0..N).filter(|&axis| step[axis] != 1);
            let is_wanted = (moves().count() == 1 || moves().count() > 1 && halo == Halo::Full)
                && moves().all(|axis| widths[axis] > 0);
            let Some(rank) = self.neighbour(step).filter(|_| is_wanted) else { continue };
            let (mut edge, mut ghosts) = (from_fn(|_| 0..0), from_fn(|_| 0..0));
            for (axis, (width, len)) in widths.into_iter().zip(own).enumerate() {
                (edge[axis], ghosts[axis]) = match step[axis] {
                    0 => (width..2 * width, 0..width),
                    1 => (width..width + len, width..width + len),
                    _ => (len..len + width, len + width..len + 2 * width),
                };
            }
            // A message's tag is the direction that it travels in.
            let [out, back] = [direction, directions - 1 - direction]
                .map(|tag| ranks.peer(Channel::Own, rank, first_tag + tag));
            let room = ranks.pool.take(&*view.slice(at(view, &ghosts))?, false)?;
            exchange.receives.push((Transfer::receive(room, back?)?, ghosts));
            let packed = ranks.pack(&*view.slice(at(view, &edge))?, false)?;
            ranks.unsent.borrow_mut().push_back((number, out?, packed));
        }
        // To wait for a GPU's copies now would leave it idle.
        if !ranks.unsent.borrow().iter().any(|(.., staging)| staging.is_on_a_gpu()) {
            ranks.flush()?;
        }
        Ok(exchange)
    }

    /// The cells of all ranks without their ghost cells, in row-major order, on rank 0. All ranks call it, and the others
    /// get none.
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
        let (mut all, len) =
            (Vec::new(), self.extents.iter().fold(1, |len: usize, &extent| len.saturating_mul(extent)));
        all.try_reserve_exact(len).map_err(|_| {
            error(
                ErrorKind::OutOfMemory,
                format_args!("rank 0 has no memory for all {:?} cells", self.extents),
            )
        })?;
        all.resize(len, T::zeroed());
        let mut whole = ViewMut::from(&mut all[..]).reshape(self.extents)?;
        einkorn_views::deep_copy(&mut *whole.slice_mut(self.own())?, &own)?;
        for rank in 1..ranks.size() {
            ranks.receive_from(
                &mut *whole.slice_mut(self.cells_of(rank))?,
                ranks.peer(Channel::Own, rank, 0)?,
            )?;
        }
        Ok(Some(all))
    }
}

/// Those of a grid of rank four.
const MAX_DIRECTIONS: u32 = 81;

/// An exchange of ghost cells that is under way. At most 400 may be at once.
#[must_use = "the ghost cells are filled by `finish`"]
pub struct Exchange<'a, T, const N: usize> {
    ranks: &'a Communicator,
    extents: [usize; N],
    /// Each with the positions that it fills.
    receives: Vec<(Transfer, [Range<usize>; N])>,
    number: u32,
    element: PhantomData<T>,
}

impl<T: Pod + Element, const N: usize> Exchange<'_, T, N> {
    /// Waits for the neighbours, and writes the ghost cells of `view`. Later work on it sees them.
    ///
    /// # Errors
    ///
    /// If the view has other extents than the one that started the exchange, a panic left that incomplete, or a
    /// neighbour's has other widths.
    pub fn finish<L: Mapping>(mut self, view: &mut Span<T, N, L>) -> Result<()> {
        if view.extents() != self.extents {
            return Err(mismatch(format_args!(
                "the exchange began on extents {:?}, and so cannot end on {view:?}",
                self.extents
            )));
        }
        self.ranks.flush()?;
        while let Some((receive, ghosts)) = self.receives.pop() {
            let ghosts = at(view, &ghosts);
            self.ranks.deliver(receive, &mut *view.slice_mut(ghosts)?)?;
        }
        // Some libraries move a message only within a call, so a neighbour must not be left waiting for one.
        self.ranks.take_sent(self.number).into_iter().try_for_each(|send| send.retire(&self.ranks.pool))
    }
}

impl<T, const N: usize> Drop for Exchange<'_, T, N> {
    fn drop(&mut self) {
        // Its messages still go and come, or a later exchange with the same tags would get them.
        if self.ranks.unsent.borrow().iter().any(|unsent| unsent.0 == self.number) {
            _ = self.ranks.flush();
        }
        let receives = self.receives.drain(..).map(|(receive, _)| receive);
        self.ranks.parked.borrow_mut().extend(receives.chain(self.ranks.take_sent(self.number)));
    }
}

impl<T, const N: usize> fmt::Debug for Exchange<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").field("extents", &self.extents).finish_non_exhaustive()
    }
}
