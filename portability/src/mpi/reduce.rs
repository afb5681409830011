//! Reductions over all ranks, with einkorn's own reducers, so that a NaN or an overflow means what it does in a kernel.

use std::ffi::{c_int, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;
use einkorn_atomics::{Element, MinMax, Reducer, Shape};
use einkorn_runtime::{Access, ErrorKind, Result, error, try_vec};
use einkorn_views::{Mapping, Span};
use mpi::ffi;

use super::api::{byte, bytes_of, call, get};
use super::communicator::Communicator;

/// The reducers of the calls that are under way, each with the datatype that its call made. MPI's operations take no
/// other context, and may run on a thread of its own. A reducer without state needs no entry.
struct Reducers(Vec<(ffi::MPI_Datatype, *const ())>);

// SAFETY: the handles are only compared, and a reducer is `Sync`.
unsafe impl Send for Reducers {}

/// It is never held during a call of MPI: two ranks whose threads took it in opposite orders would wait for each other.
fn reducers() -> MutexGuard<'static, Reducers> {
    static REDUCERS: Mutex<Reducers> = Mutex::new(Reducers(Vec::new()));
    REDUCERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// # Safety
///
/// An `R` exists, and is among the [`reducers`] under `element` if it has a size, and both sides have `len` elements.
unsafe extern "C" fn join<T: Pod + Element, S: Shape, R: Reducer<T, S>>(
    earlier: *mut c_void,
    later: *mut c_void,
    len: *mut c_int,
    element: *mut ffi::MPI_Datatype,
) {
    // SAFETY: the caller's promise. MPI's own buffers have no particular alignment.
    unsafe {
        let reducer = if size_of::<R>() == 0 {
            std::ptr::dangling()
        } else {
            reducers()
                .0
                .iter()
                .find(|entry| entry.0 == *element)
                .expect("MPI passes the call's datatype")
                .1
                .cast::<R>()
        }
        .read();
        for k in 0..*len as usize {
            let [earlier, later] = [earlier, later].map(|side| side.cast::<T>().add(k));
            later.write_unaligned(reducer.join(earlier.read_unaligned(), later.read_unaligned()));
        }
    }
}

impl Communicator {
    /// Joins each element of `view` with its like on all other ranks, in the order of the ranks, and leaves the result on
    /// each. All ranks call it, with views of one size.
    ///
    /// The reducer runs on the host. The grouping of a float sum depends on the number of ranks.
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send), or if the sizes differ.
    pub fn all_reduce<T: Pod + Element, const N: usize, L: Mapping, S: Shape>(
        &self,
        view: &mut Span<T, N, L>,
        reducer: impl Reducer<T, S>,
    ) -> Result<()> {
        let bytes = (view.len() as u64).saturating_mul(size_of::<T>() as u64);
        let [least, most] = self.all_reduce_value([bytes; 2], MinMax)?;
        if least != most {
            let message =
                format_args!("the ranks reduce views of different sizes, from {least} to {most} bytes");
            return Err(error(ErrorKind::ShapeMismatch, message));
        }
        let mut staging = self.pack(view, true)?;
        // SAFETY: the buffer holds the view's elements on the host, before and after.
        unsafe {
            self.reduce_in_place(staging.ready(Access::Write)?.cast(), view.len(), reducer)?;
            staging.unpack(view).map(|()| self.pool.put(staging))
        }
    }

    /// Like [`all_reduce`](Self::all_reduce), for one value, such as the result of a `parallel_reduce`.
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
        // SAFETY: it is one element on the host.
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
        // SAFETY: the caller's promise, and the reducer outlives the call. The type has an element's size.
        unsafe {
            // The value of `MPI_IN_PLACE` differs between libraries, and the bindings lack it.
            let mut own = try_vec(len, T::zeroed(), "a reduction over the ranks")?;
            own.copy_from_slice(std::slice::from_raw_parts(start, len));
            let mut element = get!(MPI_Type_contiguous(size_of::<T>() as c_int, byte()))?;
            call!(MPI_Type_commit(&raw mut element))?;
            let mut operation = get!(MPI_Op_create(Some(join::<T, S, R>), 0))?;
            if size_of::<R>() > 0 {
                reducers().0.push((element, (&raw const reducer).cast()));
            }
            let outcome = call!(MPI_Allreduce(
                own.as_ptr().cast(),
                start.cast(),
                len as c_int,
                element,
                operation,
                self.channels[0]
            ));
            if size_of::<R>() > 0 {
                reducers().0.retain(|entry| entry.0 != element);
            }
            ffi::MPI_Op_free(&raw mut operation);
            ffi::MPI_Type_free(&raw mut element);
            outcome
        }
    }
}
