//! A halo exchange that is under way.
//!
//! Besides the cells, each rank sends its [`Terms`] to every neighbour, including those across corners. A rank compares
//! the terms before it waits for any cells, which a neighbour that disagrees might never send.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;
use einkorn_atomics::Element;
use einkorn_runtime::Result;
use einkorn_views::{Mapping, Span, ViewMut, ViewRef};

use super::api::mismatch;
use super::communicator::{Channel, Communicator, MAX_TAG, Peer};
use super::grid::at;
use super::messages::Transfer;
use super::staging::Staging;

/// The number of directions, including that of no step, in a grid of four dimensions: 3⁴.
const MAX_DIRECTIONS: u32 = 81;

/// Which ghost cells an exchange fills. [`Exchange`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Halo {
    /// The ghost cells across faces, which are all that a star-shaped stencil reads.
    Faces,
    /// The ghost cells across faces, edges and corners.
    Full,
}

/// The parameters of an exchange that all ranks must agree on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Terms<const N: usize> {
    halo: Halo,
    element_bytes: usize,
    /// The ghost cells along each axis. None if the rank's view does not suit the grid; the rank then sends no cells.
    widths: Option<[usize; N]>,
}

/// [`Terms`], as a message.
type Words = [usize; 7];

impl<const N: usize> Terms<N> {
    pub(super) fn new<T>(halo: Halo, widths: Option<[usize; N]>) -> Self {
        Self { halo, element_bytes: size_of::<T>(), widths }
    }

    fn encode(self) -> Words {
        let mut words = Words::default();
        words[0] = usize::from(self.halo == Halo::Full);
        words[1] = self.element_bytes;
        words[2] = usize::from(self.widths.is_some());
        words[3..][..N].copy_from_slice(&self.widths.unwrap_or([0; N]));
        words
    }

    fn decode([is_full, element_bytes, has_widths, widths @ ..]: Words) -> Self {
        let halo = if is_full == 0 { Halo::Faces } else { Halo::Full };
        Self { halo, element_bytes, widths: widths.first_chunk().copied().filter(|_| has_widths != 0) }
    }

    /// Whether cells are exchanged with the neighbour that is `step` away. The answer is the same for the opposite
    /// step.
    pub(super) fn sends(self, step: [usize; N]) -> bool {
        let moves = || (0..N).filter(|&axis| step[axis] != 1);
        (moves().count() == 1 || moves().count() > 1 && self.halo == Halo::Full)
            && self.widths.is_some_and(|widths| moves().all(|axis| widths[axis] > 0))
    }
}

impl<const N: usize> fmt::Display for Terms<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { halo, element_bytes, widths } = self;
        match widths {
            Some(widths) => {
                write!(f, "`Halo::{halo:?}` of {widths:?} ghost cells with elements of {element_bytes} bytes")
            }
            None => write!(f, "`Halo::{halo:?}` on a view that does not suit the grid"),
        }
    }
}

/// The neighbour in one direction.
#[derive(Clone, Copy)]
pub(super) struct Link<const N: usize> {
    /// The step, read as a number in base 3.
    pub direction: u32,
    /// Along each axis: 0 for down, 1 for no step, and 2 for up.
    pub step: [usize; N],
    pub rank: usize,
}

/// A halo exchange that is under way, from [`Grid::start_exchange`](super::Grid::start_exchange).
///
/// ```no_run
/// # use einkorn::prelude::*;
/// # use einkorn::mpi::{Grid, Halo};
/// # einkorn::mpi::run(|world| -> einkorn::Result<()> {
/// # let space = ExecutionSpace::from_env()?;
/// // A ring of cells, with one ghost cell at each end of this rank's part.
/// let grid = Grid::new(world, [100], [true])?;
/// let n = grid.own()[0].len();
/// let mut u = View::<f64, 1>::zeros(&space, [n + 2])?;
/// space.parallel_for("start", 1..n + 1, &mut u, |_, u| *u = 1.0)?;
///
/// let exchange = grid.start_exchange(&u, Halo::Faces)?;
/// // Work that needs no ghost cells can be launched here.
/// exchange.finish(&mut u)?;
/// assert_eq!(u.to_vec()?, vec![1.0; n + 2]);
/// # Ok(()) });
/// ```
#[must_use = "the ghost cells are filled by `finish`"]
pub struct Exchange<'a, T, const N: usize> {
    ranks: &'a Communicator,
    extents: [usize; N],
    terms: Terms<N>,
    pub(super) links: Vec<Link<N>>,
    /// For each neighbouring rank, the request that receives its terms.
    their_terms: Vec<(usize, Transfer)>,
    /// The requests that receive cells, each with its direction and the positions of the ghost cells that it fills.
    receives: Vec<(u32, Transfer, [Range<usize>; N])>,
    number: u32,
    element: PhantomData<T>,
}

impl<'a, T, const N: usize> Exchange<'a, T, N> {
    const DIRECTIONS: u32 = 3_u32.pow(N as u32);

    /// Sends this rank's terms to its neighbours, and starts to receive theirs.
    pub(super) fn begin(
        ranks: &'a Communicator,
        extents: [usize; N],
        terms: Terms<N>,
        links: Vec<Link<N>>,
    ) -> Result<Self> {
        let mut others: Vec<_> =
            links.iter().map(|link| link.rank).filter(|&rank| rank != ranks.rank()).collect();
        others.sort_unstable();
        others.dedup();
        let number = ranks.exchanges.replace(ranks.exchanges.get().wrapping_add(1));
        let (their_terms, receives, element) = Default::default();
        let mut exchange = Self { ranks, extents, terms, links, their_terms, receives, number, element };
        let words = terms.encode();
        let words = ViewRef::from(&words[..]);
        for rank in others {
            // No cells travel in the direction of no step, so its tag is free.
            let peer = exchange.peer(rank, Self::DIRECTIONS / 2)?;
            exchange.their_terms.push((rank, Transfer::receive(ranks.pool.take(&words, true)?, peer)?));
            let send = Transfer::send(ranks.pack(&words, true)?, peer)?;
            ranks.outbox.sent.borrow_mut().push((number, send));
        }
        Ok(exchange)
    }

    /// The peer for a message that travels in `direction`. The tag encodes the direction and the number of the
    /// exchange, so that several exchanges may finish in any order.
    fn peer(&self, rank: usize, direction: u32) -> Result<Peer> {
        let first_tag = 1 + self.number % (MAX_TAG / MAX_DIRECTIONS) * MAX_DIRECTIONS;
        self.ranks.peer(Channel::Own, rank, first_tag + direction)
    }

    fn sender(&self, link: Link<N>) -> Result<Peer> {
        self.peer(link.rank, Self::DIRECTIONS - 1 - link.direction)
    }

    /// Starts to receive the neighbour's cells for `ghosts` into `room`, and puts `packed` into the outbox for it.
    pub(super) fn post(
        &mut self,
        link: Link<N>,
        room: Staging,
        ghosts: [Range<usize>; N],
        packed: Staging,
    ) -> Result<()> {
        self.receives.push((link.direction, Transfer::receive(room, self.sender(link)?)?, ghosts));
        let peer = self.peer(link.rank, link.direction)?;
        self.ranks.outbox.unsent.borrow_mut().push_back((self.number, peer, packed));
        Ok(())
    }

    /// Waits for the neighbours' terms, and fails if any differ. Before it fails, it cancels the receives that will get
    /// no message and drains the messages that have no receive.
    pub(super) fn check_terms(&mut self) -> Result<()> {
        self.ranks.flush()?;
        let mut verdict = Ok(());
        while let Some((rank, receive)) = self.their_terms.pop() {
            let mut words = Words::default();
            self.ranks.deliver(receive, &mut ViewMut::from(&mut words[..]))?;
            let (own, theirs) = (self.terms, Terms::decode(words));
            if theirs == own {
                continue;
            }
            for link in self.links.iter().copied().filter(|link| link.rank == rank) {
                let expected = self.receives.iter().position(|receive| receive.0 == link.direction);
                match (expected, theirs.sends(link.step)) {
                    (Some(place), false) => self.receives.remove(place).1.cancel(self.ranks),
                    (Some(place), true) => _ = self.receives.remove(place).1.retire(&self.ranks.pool),
                    (None, true) => self.ranks.discard(self.sender(link)?)?,
                    (None, false) => {}
                }
            }
            let own_rank = self.ranks.rank();
            verdict = Err(mismatch!(
                "rank {own_rank} exchanges {own}, but its neighbour {rank} exchanges {theirs}"
            ));
        }
        verdict
    }
}

impl<T: Pod + Element, const N: usize> Exchange<'_, T, N> {
    /// Waits for the neighbours, and writes the ghost cells of `view`. Later work on the view sees them.
    ///
    /// # Errors
    ///
    /// If a neighbour has another [`Halo`], other widths or elements of another size; `view` is then unchanged. Also if
    /// `view` has other extents than the view that started the exchange, or if a panic has poisoned that view.
    pub fn finish<L: Mapping>(mut self, view: &mut Span<T, N, L>) -> Result<()> {
        self.check_terms()?;
        if view.extents() != self.extents {
            return Err(mismatch!(
                "the exchange began on extents {:?}, and so cannot end on {view:?}",
                self.extents
            ));
        }
        while let Some((_, receive, ghosts)) = self.receives.pop() {
            let place = at(view, &ghosts);
            self.ranks.deliver(receive, &mut *view.slice_mut(place)?)?;
            repeat_outwards(view, ghosts, self.terms.widths.expect("an exchange with cells has widths"))?;
        }
        // Some MPI libraries make progress only inside a call, so the sends are completed while the neighbours wait.
        let sends = self.ranks.outbox.take_sent(self.number);
        sends.into_iter().try_for_each(|send| send.retire(&self.ranks.pool))
    }
}

/// Where a periodic axis is thinner than its ghost cells, `filled` has one period of them. Repeats it up to the edge of the view.
fn repeat_outwards<T: Element, const N: usize, L: Mapping>(
    view: &mut Span<T, N, L>,
    mut filled: [Range<usize>; N],
    widths: [usize; N],
) -> Result<()> {
    for (axis, (width, extent)) in widths.into_iter().zip(view.extents()).enumerate() {
        let (is_below, is_above) = (filled[axis].start < width, filled[axis].end > extent - width);
        while (is_below || is_above) && filled[axis].len() < width {
            let (Range { start, end }, len) =
                (filled[axis].clone(), filled[axis].len().min(width - filled[axis].len()));
            let (mut from, mut to) = (filled.clone(), filled.clone());
            (from[axis], to[axis], filled[axis]) = match is_below {
                true => (end - len..end, start - len..start, start - len..end),
                false => (start..start + len, end..end + len, start..end + len),
            };
            view.copy_within(at(view, &from), at(view, &to))?;
        }
    }
    Ok(())
}

impl<T, const N: usize> Drop for Exchange<'_, T, N> {
    fn drop(&mut self) {
        // The messages are still sent and received, or a later exchange with the same tags would get them.
        if self.ranks.outbox.unsent.borrow().iter().any(|unsent| unsent.0 == self.number) {
            _ = self.ranks.flush();
        }
        let mut parked = self.ranks.parked.borrow_mut();
        parked.extend(self.their_terms.drain(..).map(|(_, receive)| receive));
        parked.extend(self.receives.drain(..).map(|(_, receive, _)| receive));
        parked.extend(self.ranks.outbox.take_sent(self.number));
    }
}

impl<T, const N: usize> fmt::Debug for Exchange<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").field("extents", &self.extents).finish_non_exhaustive()
    }
}
