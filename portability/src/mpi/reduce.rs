//! Reductions over all ranks. They use einkorn's own reducers, so NaNs and overflows behave as they do in a kernel.

use std::ffi::{c_int, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;
use einkorn_atomics::{Element, MinMax, Reducer, Shape};
use einkorn_runtime::{Access, Result, try_vec};
use einkorn_views::{Mapping, Span};
use mpi::ffi;

use super::api::{byte, bytes_of, call, get, mismatch};
use super::communicator::Communicator;

/// The reducers of the running calls, keyed by the MPI datatype that each call created. An MPI operation gets no other
/// context, and may run on one of MPI's threads. A zero-sized reducer needs no entry.
struct Reducers(Vec<(ffi::MPI_Datatype, *const ())>);

// SAFETY: the handles are only compared, and a reducer is `Sync`.
unsafe impl Send for Reducers {}

/// Locks the table of reducers. The lock must not be held during an MPI call: two ranks whose threads took it in
/// opposite orders would deadlock.
fn reducers() -> MutexGuard<'static, Reducers> {
    static REDUCERS: Mutex<Reducers> = Mutex::new(Reducers(Vec::new()));
    REDUCERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The `MPI_User_function` that applies an `R`.
///
/// # Safety
///
/// An `R` exists. Unless it is zero-sized, it is in [`reducers`] under `element`. Both buffers have `len` elements.
unsafe extern "C" fn join<T: Pod + Element, S: Shape, R: Reducer<T, S>>(
    earlier: *mut c_void,
    later: *mut c_void,
    len: *mut c_int,
    element: *mut ffi::MPI_Datatype,
) {
    // SAFETY: MPI passes the addresses of the length and of the datatype.
    let (len, element) = unsafe { (*len as usize, *element) };
    let find =
        || reducers().0.iter().find(|entry| entry.0 == element).expect("MPI passes the call's datatype").1;
    let reducer = if size_of::<R>() == 0 { std::ptr::dangling() } else { find().cast::<R>() };
    // SAFETY: an `R` exists. It is zero-sized, or lives at this address until its call ends.
    let reducer = unsafe { reducer.read() };
    for k in 0..len {
        let [earlier, later] = [earlier, later].map(|side| side.cast::<T>().wrapping_add(k));
        // SAFETY: both buffers have `len` elements. MPI's own buffers have no particular alignment.
        unsafe { later.write_unaligned(reducer.join(earlier.read_unaligned(), later.read_unaligned())) };
    }
}

impl Communicator {
    /// Reduces each element of `view` over all ranks, in the order of the ranks, and leaves the result on every rank.
    /// All ranks make the call, with views of the same size. The [module](crate::mpi) has an example.
    ///
    /// The reducer runs on the host. The grouping of a float sum depends on the number of ranks.
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send), or if the sizes differ.
    #[doc(alias = "MPI_Allreduce")]
    pub fn all_reduce<T: Pod + Element, const N: usize, L: Mapping, S: Shape>(
        &self,
        view: &mut Span<T, N, L>,
        reducer: impl Reducer<T, S>,
    ) -> Result<()> {
        let bytes = (view.len() as u64).saturating_mul(size_of::<T>() as u64);
        let [least, most] = self.all_reduce_value([bytes; 2], MinMax)?;
        if least != most {
            return Err(mismatch!("the ranks reduce views of different sizes, from {least} to {most} bytes"));
        }
        let mut staging = self.pack(view, true)?;
        // SAFETY: MPI is running, and the buffer holds the view's elements on the host.
        unsafe { self.reduce_in_place(staging.ready(Access::Write)?.cast(), view.len(), reducer) }?;
        // SAFETY: the reduction has written the buffer.
        unsafe { staging.unpack(view) }.map(|()| self.pool.put(staging))
    }

    /// Like [`all_reduce`](Self::all_reduce), for one value, such as the result of a `parallel_reduce`.
    ///
    /// ```no_run
    /// # use einkorn::prelude::*;
    /// # einkorn::mpi::run(|world| -> einkorn::Result<()> {
    /// # let space = ExecutionSpace::from_env()?;
    /// let own = space.parallel_reduce("count", 0..10, (), Sum, |_, ()| 1_usize)?;
    /// assert_eq!(world.all_reduce_value(own, Sum)?, 10 * world.size());
    /// # Ok(()) });
    /// ```
    ///
    /// # Errors
    ///
    /// If MPI fails.
    pub fn all_reduce_value<T: Pod + Element, S: Shape>(
        &self,
        mut value: T,
        reducer: impl Reducer<T, S>,
    ) -> Result<T> {
        self.flush()?;
        // SAFETY: `flush` has checked that MPI is running, and `value` is one element on the host.
        unsafe { self.reduce_in_place(&raw mut value, 1, reducer) }.map(|()| value)
    }

    /// # Safety
    ///
    /// MPI is running, and the host may read and write `len` elements at `start`.
    unsafe fn reduce_in_place<T: Pod + Element, S: Shape, R: Reducer<T, S>>(
        &self,
        start: *mut T,
        len: usize,
        reducer: R,
    ) -> Result<()> {
        if bytes_of::<T>(len)? == 0 {
            return Ok(());
        }
        // The input is a copy, since the value of `MPI_IN_PLACE` differs between libraries, and the bindings lack it.
        let mut own = try_vec(len, T::zeroed(), "a reduction over the ranks")?;
        // SAFETY: the host may read `len` elements at `start`.
        own.copy_from_slice(unsafe { std::slice::from_raw_parts(start, len) });
        // SAFETY: MPI is running, and `join` has the signature of an MPI operation.
        let (mut element, mut operation) = unsafe {
            let mut element = get!(MPI_Type_contiguous(size_of::<T>() as c_int, byte()))?;
            call!(MPI_Type_commit(&raw mut element))?;
            (element, get!(MPI_Op_create(Some(join::<T, S, R>), 0))?)
        };
        if size_of::<R>() > 0 {
            reducers().0.push((element, (&raw const reducer).cast()));
        }
        let (from, to) = (own.as_ptr().cast(), start.cast());
        // SAFETY: both buffers have `len` elements of this datatype, and the reducer is registered during the call.
        let outcome =
            unsafe { call!(MPI_Allreduce(from, to, len as c_int, element, operation, self.channels[0])) };
        if size_of::<R>() > 0 {
            reducers().0.retain(|entry| entry.0 != element);
        }
        // SAFETY: this call created both handles, and no longer uses them.
        _ = unsafe { (ffi::MPI_Op_free(&raw mut operation), ffi::MPI_Type_free(&raw mut element)) };
        outcome
    }
}
