//! Sends particles to the ranks that own them.

use bytemuck::Pod;
use einkorn_atomics::Element;
use einkorn_runtime::{ExecutionSpace, Result};
use einkorn_views::derived::{Fields, Visits};
use einkorn_views::{Item, Layout, View, deep_copy, uninit_like};
use mpi::ffi;

use super::api::call;
use super::communicator::{Channel, Communicator};
use super::messages::Transfer;
use crate::particles::Particles;
use crate::particles::rebuild::{Count, Gather, Makes, Rebuild, rows, rows_mut, with_len};
use crate::{Plain, algorithms};

/// [`Particles`] whose elements are all `Pod`. [`Communicator::migrate`] has an example.
pub trait Migrating: Particles + Fields<Signature> + for<'a> Fields<Rebuild<Migration<'a>>> {}

impl<P: Particles + Fields<Signature> + for<'a> Fields<Rebuild<Migration<'a>>>> Migrating for P {}

impl Communicator {
    /// Sends each particle to the rank that the kernel `rank_of` returns. All ranks make the call.
    ///
    /// Afterwards a rank has the particles from rank 0 first, then those from rank 1, and so on, each in their old order.
    ///
    /// ```no_run
    /// # use einkorn::{Arguments, prelude::*};
    /// # einkorn::mpi::run(|world| -> einkorn::Result<()> {
    /// # let space = ExecutionSpace::from_env()?;
    /// #[derive(Arguments)]
    /// struct Ions { x: View<f64, 1>, v: View<[f64; 3], 1> }
    ///
    /// let mut ions = Ions { x: View::from_slice(&space, [2], &[0.1, 0.9])?, v: View::zeros(&space, [2])? };
    /// let slabs = world.size() as f64;
    /// world.migrate(&space, &mut ions, move |i, ions| (ions.x[i] * slabs) as usize)?;
    /// # Ok(()) });
    /// ```
    ///
    /// # Errors
    ///
    /// If on any rank the kernel panics or returns a rank that does not exist, or the ranks' structs differ in their views. All
    /// ranks then fail, and keep their particles. Otherwise as for [`send`](Self::send).
    #[doc(alias("Redistribute", "MPI_Alltoallv"))]
    pub fn migrate<P: Migrating>(
        &self,
        space: &ExecutionSpace,
        particles: &mut P,
        rank_of: impl for<'k> Fn(usize, Item<'k, &P>) -> usize + Plain + 'static,
    ) -> Result<()> {
        let mut signature = Signature([0; 3]);
        let binned = Count::of(particles).and_then(|len| {
            particles.walk("", &mut signature)?;
            let bins = algorithms::bin(space, len, &*particles, self.size(), rank_of)?;
            Ok((bins.offsets.to_vec()?, bins.order))
        });
        let (sent, order) = self.agree(binned)?;
        self.check_same(&signature.0, |all| format!("particles of {} bytes in {} views", all[1], all[0]))?;

        let counts = Vec::from_iter(sent.windows(2).map(|ends| (ends[1] - ends[0]) as u64));
        let mut theirs = vec![0_u64; self.size()];
        // SAFETY: `agree` has found MPI running, and both lists have a number for each rank.
        unsafe {
            let (from, to, number) =
                (counts.as_ptr().cast(), theirs.as_mut_ptr().cast(), ffi::RSMPI_UINT64_T);
            call!(MPI_Alltoall(from, 1, number, to, 1, number, self.channels[Channel::Own as usize]))?;
        }
        let mut received = vec![0];
        theirs.iter().for_each(|&count| received.push(received[received.len() - 1] + count as usize));
        let migration = Migration { ranks: self, sorting: Gather(space, &order), sent, received };
        Rebuild::all(particles, migration)?.replace(particles)
    }
}

/// The views of a struct, the bytes of a particle, and a hash of which bytes are in which view.
pub struct Signature([u64; 3]);

impl<T: Element, const N: usize, L: Layout> Visits<View<T, N, L>> for Signature {
    fn visit(&mut self, path: &str, view: &View<T, N, L>) -> Result<()> {
        let ([views, total, hash], bytes) =
            (self.0, (size_of::<T>() * with_len(view, 1).iter().product::<usize>()) as u64);
        let hash = path
            .bytes()
            .map(u64::from)
            .chain([bytes])
            .fold(hash, |hash, word| hash.wrapping_mul(1_000_003) ^ word);
        self.0 = [views + 1, total + bytes, hash];
        Ok(())
    }
}

impl<T> Visits<[T]> for Signature {
    fn visit(&mut self, _: &str, _: &[T]) -> Result<()> {
        Ok(())
    }
}

/// Sorts each view by rank, and exchanges its parts. `sent` and `received` have the bounds of each rank's part.
pub struct Migration<'a> {
    ranks: &'a Communicator,
    sorting: Gather<'a>,
    sent: Vec<usize>,
    received: Vec<usize>,
}

impl<T: Pod + Element> Makes<T> for Migration<'_> {
    fn make<const N: usize, L: Layout>(&mut self, old: &View<T, N, L>) -> Result<View<T, N, L>> {
        let (Self { ranks, sent, received, .. }, part) =
            (&*self, |ends: &[usize], rank: usize| ends[rank]..ends[rank + 1]);
        let (own, len) = (ranks.rank(), received[ranks.size()]);
        // All that can fail on one rank alone comes first, so that no other is left waiting for a message.
        let prepare = || {
            let sorted = Gather(self.sorting.0, self.sorting.1).make(old)?;
            // SAFETY: the view is returned only after the parts of all ranks have been written.
            let mut new = unsafe { uninit_like(old, with_len(old, len))?.assume_init() };
            deep_copy(&mut *rows_mut(&mut new, part(received, own)), &rows(&sorted, part(sent, own)))?;
            let others =
                |ends| (0..ranks.size()).filter(move |&rank| rank != own && !part(ends, rank).is_empty());
            let packed =
                others(sent).map(|rank| Ok((rank, ranks.pack(&rows(&sorted, part(sent, rank)), false)?)));
            let rooms = others(received)
                .map(|rank| Ok((rank, ranks.pool.take(&rows(&new, part(received, rank)), false)?)));
            Ok((packed.collect::<Result<Vec<_>>>()?, rooms.collect::<Result<Vec<_>>>()?, new))
        };
        let (packed, rooms, mut new) = ranks.agree(prepare())?;
        let peer = |rank| ranks.peer(Channel::Own, rank, 0);
        let receives =
            rooms.into_iter().map(|(rank, room)| Ok((rank, Transfer::receive(room, peer(rank)?)?)));
        let receives = receives.collect::<Result<Vec<_>>>()?;
        let sends = packed
            .into_iter()
            .map(|(rank, packed)| Transfer::send(packed, peer(rank)?))
            .collect::<Result<Vec<_>>>()?;
        for (rank, receive) in receives {
            ranks.deliver(receive, &mut *rows_mut(&mut new, part(received, rank)))?;
        }
        sends.into_iter().try_for_each(|send| send.retire(&ranks.pool)).map(|()| new)
    }
}
