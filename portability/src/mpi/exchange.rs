//! An exchange of ghost cells that is under way.
//!
//! Besides the cells, each rank sends every neighbour its [`Terms`], across corners too. A rank compares those before it waits
//! for any cells, which a neighbour that disagrees might never send.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;
use einkorn_atomics::Element;
use einkorn_runtime::Result;
use einkorn_views::{Mapping, Span, ViewMut, ViewRef};

use super::communicator::{Channel, Communicator, MAX_TAG, Peer};
use super::grid::{at, mismatch};
use super::messages::Transfer;
use super::staging::Staging;

/// Those of a grid of rank four.
const MAX_DIRECTIONS: u32 = 81;

/// The ghost cells that an exchange fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Halo {
    /// Those across a face, which is all that a star-shaped stencil reads.
    Faces,
    /// Those across edges and corners too.
    Full,
}

/// What the ranks of an exchange must agree on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Terms<const N: usize> {
    halo: Halo,
    element_bytes: usize,
    /// None if the rank's view does not suit the grid. It then sends no cells.
    widths: Option<[usize; N]>,
}

/// [`Terms`], as a message.
type Words = [usize; 7];

impl<const N: usize> Terms<N> {
    pub(super) fn new<T>(halo: Halo, widths: Option<[usize; N]>) -> Self {
        Self { halo, element_bytes: size_of::<T>(), widths }
    }

    fn encode(self) -> Words {
        let mut words = [
            usize::from(self.halo == Halo::Full),
            self.element_bytes,
            self.widths.is_some().into(),
            0,
            0,
            0,
            0,
        ];
        words[3..][..N].copy_from_slice(&self.widths.unwrap_or([0; N]));
        words
    }

    fn decode([is_full, element_bytes, has_widths, widths @ ..]: Words) -> Self {
        let halo = if is_full == 0 { Halo::Faces } else { Halo::Full };
        Self { halo, element_bytes, widths: widths.first_chunk().copied().filter(|_| has_widths != 0) }
    }

    /// Whether cells go to the neighbour that is this step away, and so also in the opposite direction.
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
    /// The number whose digits are the step.
    pub direction: u32,
    /// Along each axis: 0 for down, 1 for no step, and 2 for up.
    pub step: [usize; N],
    pub rank: usize,
}

/// An exchange of ghost cells that is under way.
#[must_use = "the ghost cells are filled by `finish`"]
pub struct Exchange<'a, T, const N: usize> {
    ranks: &'a Communicator,
    extents: [usize; N],
    terms: Terms<N>,
    links: Vec<Link<N>>,
    /// The receive of each other rank's terms.
    their_terms: Vec<(usize, Transfer)>,
    /// Each with its direction, and the positions that it fills.
    receives: Vec<(u32, Transfer, [Range<usize>; N])>,
    number: u32,
    element: PhantomData<T>,
}

impl<'a, T, const N: usize> Exchange<'a, T, N> {
    const DIRECTIONS: u32 = 3_u32.pow(N as u32);

    /// Sends the terms.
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
        let (number, words) =
            (ranks.exchanges.replace(ranks.exchanges.get().wrapping_add(1)), terms.encode());
        let (their_terms, receives, element) = Default::default();
        let (mut exchange, words) = (
            Self { ranks, extents, terms, links, their_terms, receives, number, element },
            ViewRef::from(&words[..]),
        );
        for rank in others {
            // No cells travel in the direction of no step, so its tag is free.
            let peer = exchange.peer(rank, Self::DIRECTIONS / 2)?;
            exchange.their_terms.push((rank, Transfer::receive(ranks.pool.take(&words, true)?, peer)?));
            let send = Transfer::send(ranks.pack(&words, true)?, peer)?;
            ranks.outbox.sent.borrow_mut().push((number, send));
        }
        Ok(exchange)
    }

    pub(super) fn links(&self) -> Vec<Link<N>> {
        self.links.clone()
    }

    /// A message's tag is the direction that it travels in. Each exchange has tags of its own, so that several may finish in
    /// any order.
    fn peer(&self, rank: usize, direction: u32) -> Result<Peer> {
        self.ranks.peer(
            Channel::Own,
            rank,
            1 + self.number % (MAX_TAG / MAX_DIRECTIONS) * MAX_DIRECTIONS + direction,
        )
    }

    fn sender(&self, link: Link<N>) -> Result<Peer> {
        self.peer(link.rank, Self::DIRECTIONS - 1 - link.direction)
    }

    /// Has the neighbour's cells for `ghosts` come into `room`, and `packed` go to it at the next flush.
    pub(super) fn post(
        &mut self,
        link: Link<N>,
        room: Staging,
        ghosts: [Range<usize>; N],
        packed: Staging,
    ) -> Result<()> {
        self.receives.push((link.direction, Transfer::receive(room, self.sender(link)?)?, ghosts));
        self.ranks.outbox.unsent.borrow_mut().push_back((
            self.number,
            self.peer(link.rank, link.direction)?,
            packed,
        ));
        Ok(())
    }

    /// Waits for the neighbours' terms. If any differ, it leaves no message without its partner, and fails.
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
            for link in self.links().into_iter().filter(|link| link.rank == rank) {
                let expected = self.receives.iter().position(|receive| receive.0 == link.direction);
                match (expected, theirs.sends(link.step)) {
                    (Some(place), false) => self.receives.remove(place).1.cancel(self.ranks),
                    (Some(place), true) => _ = self.receives.remove(place).1.retire(&self.ranks.pool),
                    (None, true) => self.ranks.discard(self.sender(link)?)?,
                    (None, false) => {}
                }
            }
            let own_rank = self.ranks.rank();
            verdict = Err(mismatch(format_args!(
                "rank {own_rank} exchanges {own}, but its neighbour {rank} exchanges {theirs}"
            )));
        }
        verdict
    }
}

impl<T: Pod + Element, const N: usize> Exchange<'_, T, N> {
    /// Waits for the neighbours, and writes the ghost cells of `view`. Later work on it sees them.
    ///
    /// # Errors
    ///
    /// If a neighbour has another [`Halo`], other widths or elements of another size, and `view` is untouched. Also if the view
    /// has other extents than the one that started the exchange, or a panic left that incomplete.
    pub fn finish<L: Mapping>(mut self, view: &mut Span<T, N, L>) -> Result<()> {
        self.check_terms()?;
        if view.extents() != self.extents {
            return Err(mismatch(format_args!(
                "the exchange began on extents {:?}, and so cannot end on {view:?}",
                self.extents
            )));
        }
        while let Some((_, receive, ghosts)) = self.receives.pop() {
            let ghosts = at(view, &ghosts);
            self.ranks.deliver(receive, &mut *view.slice_mut(ghosts)?)?;
        }
        // Some libraries move a message only within a call, so a neighbour must not be left waiting for one.
        self.ranks
            .outbox
            .take_sent(self.number)
            .into_iter()
            .try_for_each(|send| send.retire(&self.ranks.pool))
    }
}

impl<T, const N: usize> Drop for Exchange<'_, T, N> {
    fn drop(&mut self) {
        // Its messages still go and come, or a later exchange with the same tags would get them.
        if self.ranks.outbox.unsent.borrow().iter().any(|unsent| unsent.0 == self.number) {
            _ = self.ranks.flush();
        }
        let (terms, cells) =
            (self.their_terms.drain(..).map(|each| each.1), self.receives.drain(..).map(|each| each.1));
        self.ranks
            .parked
            .borrow_mut()
            .extend(terms.chain(cells).chain(self.ranks.outbox.take_sent(self.number)));
    }
}

impl<T, const N: usize> fmt::Debug for Exchange<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").field("extents", &self.extents).finish_non_exhaustive()
    }
}
