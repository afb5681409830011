//! Point-to-point messages.
//!
//! A non-blocking request works on a staging buffer that it owns, never on a view. So forgetting a [`Sending`] or a
//! [`Receiving`] only leaks memory.

use std::ffi::c_int;
use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;
use einkorn_atomics::Element;
use einkorn_runtime::{Access, Result};
use einkorn_views::{LayoutRight, Mapping, Span};
use mpi::ffi;

use super::api::{byte, bytes_of, call, check_running, get, mismatch};
use super::communicator::{Channel, Communicator, Peer};
use super::staging::{Pool, Staging};

/// A non-blocking MPI request, and the buffer that it uses.
pub(super) struct Transfer {
    request: ffi::MPI_Request,
    /// The buffer is leaked unless the request is known to have completed.
    staging: std::mem::ManuallyDrop<Staging>,
}

impl Transfer {
    pub(super) fn send(staging: Staging, Peer { channel, rank, tag }: Peer) -> Result<Self> {
        let start = staging.ready(Access::Read)?.cast_const().cast();
        // SAFETY: a `Peer` shows that this thread may call MPI, and the transfer keeps the buffer until it completes.
        let request = staging
            .with_its_gpu(|| unsafe { get!(MPI_Isend(start, staging.bytes, byte(), rank, tag, channel)) })?;
        Ok(Self { request, staging: std::mem::ManuallyDrop::new(staging) })
    }

    pub(super) fn receive(staging: Staging, Peer { channel, rank, tag }: Peer) -> Result<Self> {
        let start = staging.ready(Access::Overwrite)?.cast();
        // SAFETY: a `Peer` shows that this thread may call MPI, and the transfer keeps the buffer until it completes.
        let request = staging
            .with_its_gpu(|| unsafe { get!(MPI_Irecv(start, staging.bytes, byte(), rank, tag, channel)) })?;
        Ok(Self { request, staging: std::mem::ManuallyDrop::new(staging) })
    }

    /// Waits for the request.
    pub(super) fn complete(mut self) -> Result<(Staging, ffi::MPI_Status)> {
        check_running()?;
        // SAFETY: MPI is running, and the request is valid.
        let status = self.staging.with_its_gpu(|| unsafe { get!(MPI_Wait(&raw mut self.request)) })?;
        Ok((std::mem::ManuallyDrop::into_inner(self.staging), status))
    }

    /// Waits for the request, and returns its buffer to the pool.
    pub(super) fn retire(self, pool: &Pool) -> Result<()> {
        self.complete().map(|(staging, _)| pool.put(staging))
    }

    /// Waits for a receive, and checks that the message filled its buffer.
    pub(super) fn arrive(self) -> Result<Staging> {
        let (staging, status) = self.complete()?;
        check_size(&status, staging.bytes).map(|()| staging)
    }

    /// Cancels a receive.
    pub(super) fn cancel(mut self, ranks: &Communicator) {
        // SAFETY: MPI is running, and the request is valid.
        if check_running().and_then(|()| unsafe { call!(MPI_Cancel(&raw mut self.request)) }).is_ok() {
            _ = self.retire(&ranks.pool);
        }
    }

    fn has_ended(&self) -> bool {
        let mut is_done = 0;
        // SAFETY: the caller has checked that this thread may call MPI, and the request is valid.
        unsafe { ffi::MPI_Request_get_status(self.request, &raw mut is_done, ffi::RSMPI_STATUS_IGNORE) };
        is_done != 0
    }
}

fn check_size(status: &ffi::MPI_Status, expected: c_int) -> Result<()> {
    let rank = status.MPI_SOURCE;
    // SAFETY: MPI has just filled the status.
    match unsafe { get!(MPI_Get_count(status, byte())) }? {
        bytes if bytes == expected => Ok(()),
        bytes => {
            Err(mismatch!("rank {rank} sent {bytes} bytes, and the view that receives them has {expected}"))
        }
    }
}

impl Communicator {
    /// Sends the elements of `view`, once the work that writes them has ended. The call may wait for the other rank to
    /// receive. [`Communicator`] has an example.
    ///
    /// # Errors
    ///
    /// If the rank does not exist, the tag exceeds 32767, the view has 2 GiB or more, or a panic has poisoned the view.
    #[doc(alias = "MPI_Send")]
    pub fn send<T: Pod + Element, const N: usize, L: Mapping>(
        &self,
        view: &Span<T, N, L>,
        to: usize,
        tag: u32,
    ) -> Result<()> {
        self.send_to(view, self.peer(Channel::User, to, tag)?)
    }

    /// Waits for a message, and copies it into `view`.
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send), or if the message has another size. The message can then still be received, and the
    /// view is unchanged.
    #[doc(alias = "MPI_Recv")]
    pub fn receive<T: Pod + Element, const N: usize, L: Mapping>(
        &self,
        view: &mut Span<T, N, L>,
        from: usize,
        tag: u32,
    ) -> Result<()> {
        self.receive_from(view, self.peer(Channel::User, from, tag)?)
    }

    /// Like [`send`](Self::send), but never waits for the other rank. The elements are copied before the call returns.
    #[doc(alias = "MPI_Isend")]
    pub fn start_send<'a, T: Pod + Element, const N: usize, L: Mapping>(
        &'a self,
        view: &'a Span<T, N, L>,
        to: usize,
        tag: u32,
    ) -> Result<Sending<'a>> {
        let peer = self.peer(Channel::User, to, tag)?;
        let transfer = Some(Transfer::send(self.pack(view, false)?, peer)?);
        Ok(Sending { ranks: self, transfer, view: PhantomData })
    }

    /// Like [`receive`](Self::receive), without waiting. The view changes in [`Receiving::wait`].
    #[doc(alias = "MPI_Irecv")]
    pub fn start_receive<'a, T: Pod + Element, const N: usize, L: Mapping>(
        &'a self,
        view: &'a mut Span<T, N, L>,
        from: usize,
        tag: u32,
    ) -> Result<Receiving<'a, T, N, L>> {
        let peer = self.peer(Channel::User, from, tag)?;
        let transfer = Some(Transfer::receive(self.pool.take(view, false)?, peer)?);
        Ok(Receiving { ranks: self, transfer, view })
    }

    /// Queues the copy of `view` into a staging buffer, after freeing the buffers of parked requests that have
    /// completed. The caller has checked that this thread may call MPI.
    pub(super) fn pack<T: Pod + Element, const N: usize, L: Mapping>(
        &self,
        view: &Span<T, N, L>,
        is_for_host: bool,
    ) -> Result<Staging> {
        for ended in self.parked.borrow_mut().extract_if(.., |transfer| transfer.has_ended()) {
            ended.retire(&self.pool)?;
        }
        let mut staging = self.pool.take(view, is_for_host)?;
        staging.pack(view).map(|()| staging)
    }

    pub(super) fn send_to<T: Pod + Element, const N: usize, L: Mapping>(
        &self,
        view: &Span<T, N, L>,
        peer: Peer,
    ) -> Result<()> {
        let (Peer { channel, rank, tag }, bytes) = (peer, bytes_of::<T>(view.len())?);
        self.flush()?;
        match view.host().ok().and_then(|elements| elements.as_slice()) {
            // SAFETY: a `Peer` shows that this thread may call MPI, and the slice has `bytes` bytes.
            Some(slice) => unsafe {
                call!(MPI_Send(slice.as_ptr().cast(), bytes, byte(), rank, tag, channel))
            },
            None => Transfer::send(self.pack(view, false)?, peer)?.retire(&self.pool),
        }
    }

    pub(super) fn receive_from<T: Pod + Element, const N: usize, L: Mapping>(
        &self,
        view: &mut Span<T, N, L>,
        peer: Peer,
    ) -> Result<()> {
        let (Peer { channel, rank, tag }, bytes) = (peer, bytes_of::<T>(view.len())?);
        self.flush()?;
        // SAFETY: a `Peer` shows that this thread may call MPI.
        check_size(&unsafe { get!(MPI_Probe(rank, tag, channel)) }?, bytes)?;
        if let Ok(mut elements) = view.host_mut()
            && let Some(slice) = elements.as_mut_slice()
        {
            // SAFETY: this thread may call MPI, the slice has `bytes` bytes, and any bytes are a valid `T`.
            return unsafe { get!(MPI_Recv(slice.as_mut_ptr().cast(), bytes, byte(), rank, tag, channel)) }
                .map(|_| ());
        }
        self.deliver(Transfer::receive(self.pool.take(view, false)?, peer)?, view)
    }

    /// Sends any number of bytes on einkorn's own channel.
    #[cfg(feature = "hdf5")]
    pub(crate) fn send_bytes(&self, bytes: &[u8], to: usize) -> Result<()> {
        bytes
            .chunks(1 << 30)
            .try_for_each(|chunk| self.send_to(&crate::ViewRef::from(chunk), self.peer(Channel::Own, to, 0)?))
    }

    /// Receives as many bytes from [`send_bytes`](Self::send_bytes).
    #[cfg(feature = "hdf5")]
    pub(crate) fn receive_bytes(&self, bytes: &mut [u8], from: usize) -> Result<()> {
        bytes.chunks_mut(1 << 30).try_for_each(|chunk| {
            self.receive_from(&mut crate::ViewMut::from(chunk), self.peer(Channel::Own, from, 0)?)
        })
    }

    /// Waits for a message of any size, and drops it.
    pub(super) fn discard(&self, Peer { channel, rank, tag }: Peer) -> Result<()> {
        // SAFETY: a `Peer` shows that this thread may call MPI, and `MPI_Probe` fills the status.
        let bytes = unsafe { get!(MPI_Get_count(&get!(MPI_Probe(rank, tag, channel))?, byte())) }?;
        let mut room = einkorn_runtime::try_vec(bytes as usize, 0_u8, "a message")?;
        // SAFETY: there is room for the message.
        unsafe { get!(MPI_Recv(room.as_mut_ptr().cast(), bytes, byte(), rank, tag, channel)) }.map(drop)
    }

    /// Waits for a receive, and queues the copy into its view.
    pub(super) fn deliver<T: Pod + Element, const N: usize, L: Mapping>(
        &self,
        transfer: Transfer,
        view: &mut Span<T, N, L>,
    ) -> Result<()> {
        let mut staging = self.flush().and_then(|()| transfer.arrive())?;
        // SAFETY: the message filled the buffer.
        unsafe { staging.unpack(view) }.map(|()| self.pool.put(staging))
    }
}

/// A send that is under way, from [`Communicator::start_send`]. If it is dropped, the send continues. [`Receiving`] has
/// an example.
#[must_use = "`wait` says whether the send succeeded"]
pub struct Sending<'a> {
    ranks: &'a Communicator,
    transfer: Option<Transfer>,
    view: PhantomData<&'a [u8]>,
}

impl Sending<'_> {
    /// Waits until MPI is done with the message.
    ///
    /// # Errors
    ///
    /// If MPI fails.
    pub fn wait(mut self) -> Result<()> {
        self.ranks.flush()?;
        let transfer = self.transfer.take().expect("only this call and the drop take it");
        transfer.retire(&self.ranks.pool)
    }
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        self.ranks.parked.borrow_mut().extend(self.transfer.take());
    }
}

/// A receive that is under way, from [`Communicator::start_receive`]. If it is dropped, the view is unchanged, and a
/// message that has already arrived is lost.
///
/// ```no_run
/// # use einkorn::prelude::*;
/// # einkorn::mpi::run(|world| -> einkorn::Result<()> {
/// # let space = ExecutionSpace::from_env()?;
/// // Each rank passes its number to the next one on a ring.
/// let next = (world.rank() + 1) % world.size();
/// let previous = (world.rank() + world.size() - 1) % world.size();
/// let own = View::from_slice(&space, [1], &[world.rank()])?;
/// let mut theirs = View::<usize, 1>::zeros(&space, [1])?;
///
/// let receiving = world.start_receive(&mut theirs, previous, 0)?;
/// let sending = world.start_send(&own, next, 0)?;
/// receiving.wait()?;
/// sending.wait()?;
/// assert_eq!(theirs.to_vec()?, [previous]);
/// # Ok(()) });
/// ```
#[must_use = "the view gets the message in `wait`"]
pub struct Receiving<'a, T, const N: usize, L: Mapping = LayoutRight> {
    ranks: &'a Communicator,
    transfer: Option<Transfer>,
    view: &'a mut Span<T, N, L>,
}

impl<T: Pod + Element, const N: usize, L: Mapping> Receiving<'_, T, N, L> {
    /// Waits for the message. Later work on the view sees it.
    ///
    /// # Errors
    ///
    /// If the message has another size. The view is then untouched.
    pub fn wait(mut self) -> Result<()> {
        self.ranks.deliver(self.transfer.take().expect("only this call and the drop take it"), self.view)
    }
}

impl<T, const N: usize, L: Mapping> Drop for Receiving<'_, T, N, L> {
    fn drop(&mut self) {
        self.transfer.take().into_iter().for_each(|transfer| transfer.cancel(self.ranks));
    }
}

impl fmt::Debug for Sending<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sending").finish_non_exhaustive()
    }
}

impl<T: Element, const N: usize, L: Mapping> fmt::Debug for Receiving<'_, T, N, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiving").field("view", &self.view).finish_non_exhaustive()
    }
}
