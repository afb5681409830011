//! A group of ranks, and the start and the end of a job.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::fmt;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Once;

use einkorn_runtime::{Result, profile, with_own_gpu};
use mpi::ffi;
use mpi::traits::Communicator as Group;

use super::api::{byte, call, check_running, failure, get, mismatch};
use super::messages::Transfer;
use super::outbox::Outbox;
use super::staging::Pool;

/// The greatest tag that every MPI library supports.
pub(super) const MAX_TAG: u32 = 32767;

/// The bytes of an error that the other ranks get to see.
const MAX_MESSAGE: usize = 2048;

/// Starts MPI, calls `main` on all ranks of the job, and ends MPI. Without `mpirun`, the job has one rank. The
/// [module](crate::mpi) has an example.
///
/// The GPU that [`from_env`](crate::ExecutionSpace::from_env) would open is made current before MPI starts. MPI needs a
/// current GPU to choose its network card, and to use device memory.
///
/// If `main` fails or panics on any rank, `run` prints the cause and aborts the whole job with status 1, since the
/// other ranks may be waiting for the one that failed.
///
/// # Panics
///
/// If MPI has already been started. A program that starts MPI itself uses [`Communicator::new`].
#[doc(alias("MPI_Init", "MPI_Finalize"))]
pub fn run<T, E: fmt::Display>(main: impl FnOnce(&Communicator) -> std::result::Result<T, E>) -> T {
    let (mut main, mut result) = (Some(main), None);
    with_own_gpu(&mut || result = main.take().map(run_job));
    result.expect("the job has run")
}

fn run_job<T, E: fmt::Display>(main: impl FnOnce(&Communicator) -> std::result::Result<T, E>) -> T {
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts only once");
    let all = universe.world();
    let abort = |cause: &dyn fmt::Display| -> ! {
        _ = std::io::stdout().flush();
        _ = std::io::stderr().write_all(format!("rank {}: {cause:#}\n", all.rank()).as_bytes());
        all.abort(1)
    };
    let world = Communicator::new(&all).unwrap_or_else(|cause| abort(&cause));
    match catch_unwind(AssertUnwindSafe(|| main(&world))) {
        Ok(Ok(result)) => result,
        Ok(Err(cause)) => abort(&cause),
        Err(_) => abort(&"a panic ends the job"),
    }
}

/// Makes `MPI_Finalize` end profiling first, since a Kokkos tool may reduce its figures over the ranks. The hook is the
/// destructor of an attribute of `MPI_COMM_SELF`, which MPI calls while it is still usable.
fn finish_profiling_with_mpi() -> Result<()> {
    type Any = *mut c_void;
    extern "C" fn finish(_: ffi::MPI_Comm, _: c_int, _: Any, _: Any) -> c_int {
        profile::finish();
        ffi::MPI_SUCCESS as c_int
    }
    extern "C" fn copy(_: ffi::MPI_Comm, _: c_int, _: Any, _: Any, _: Any, copies: *mut c_int) -> c_int {
        // SAFETY: MPI passes the address of a flag, which says whether to copy the attribute.
        unsafe { copies.write(0) };
        ffi::MPI_SUCCESS as c_int
    }

    static REGISTERED: Once = Once::new();
    let (mut outcome, mut key, none) = (Ok(()), 0, std::ptr::null_mut());
    // SAFETY: the caller has checked that MPI is running, and the callbacks have the types that it expects.
    REGISTERED.call_once(|| unsafe {
        outcome = call!(MPI_Comm_create_keyval(Some(copy), Some(finish), &raw mut key, none))
            .and_then(|()| call!(MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, none)));
    });
    outcome
}

/// A group of ranks that exchange views. Its messages never match the program's own MPI calls.
///
/// A communicator belongs to one thread. All ranks must make their collective calls in the same order.
///
/// ```no_run
/// # use einkorn::prelude::*;
/// # einkorn::mpi::run(|world| -> einkorn::Result<()> {
/// # let space = ExecutionSpace::from_env()?;
/// // Rank 0 sends a view to rank 1.
/// let mut x = View::<usize, 1>::uninit(&space, [3])?.fill(world.rank())?;
/// match world.rank() {
///     0 => world.send(&x, 1, 0)?,
///     1 => {
///         world.receive(&mut x, 0, 0)?;
///         assert_eq!(x.to_vec()?, [0; 3]);
///     }
///     _ => {}
/// }
/// # Ok(()) });
/// ```
#[doc(alias = "MPI_Comm")]
pub struct Communicator {
    /// Two duplicates of the MPI communicator, indexed by [`Channel`].
    pub(super) channels: [ffi::MPI_Comm; 2],
    rank: usize,
    size: usize,
    pub(super) pool: Pool,
    /// Requests whose owner was dropped before they completed.
    pub(super) parked: RefCell<Vec<Transfer>>,
    /// The `Rc` also makes the communicator `!Send`, which MPI's handles do not where they are plain numbers.
    pub(super) outbox: Rc<Outbox>,
    /// The number of halo exchanges that have been started.
    pub(super) exchanges: Cell<u32>,
}

/// Which duplicate of the MPI communicator carries a message, so that the user's tags and einkorn's cannot collide.
#[derive(Clone, Copy)]
pub(super) enum Channel {
    User,
    Own,
}

/// The other end of a message. Only [`Communicator::peer`] makes one, after checking that this thread may call MPI.
#[derive(Clone, Copy)]
pub(super) struct Peer {
    pub channel: ffi::MPI_Comm,
    pub rank: c_int,
    pub tag: c_int,
}

impl Communicator {
    /// Duplicates a communicator of the crate `mpi`, for a program that starts MPI itself. All of its ranks make the
    /// call.
    ///
    /// Unlike with [`run`], the program itself must abort the job after an error.
    ///
    /// ```no_run
    /// use mpi::traits::Communicator as _;
    ///
    /// let universe = mpi::initialize().expect("MPI starts once");
    /// let world = einkorn::mpi::Communicator::new(&universe.world())?;
    /// assert_eq!(world.size(), universe.world().size() as usize);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If this thread may not call MPI, or `EINKORN_MPI_GPU_AWARE` is neither 0 nor 1.
    pub fn new(ranks: &impl Group) -> Result<Self> {
        check_running()?;
        finish_profiling_with_mpi()?;
        let pool = Pool::new()?;
        // SAFETY: MPI is running, and the communicator is valid.
        let copy = || unsafe {
            let copy = get!(MPI_Comm_dup(ranks.as_raw()))?;
            call!(MPI_Comm_set_errhandler(copy, ffi::RSMPI_ERRORS_RETURN)).map(|()| copy)
        };
        let (rank, size, (parked, exchanges)) =
            (ranks.rank() as usize, ranks.size() as usize, Default::default());
        Ok(Self { channels: [copy()?, copy()?], rank, size, pool, parked, outbox: Outbox::new(), exchanges })
    }

    /// The number of this process, from zero.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Returns once all ranks have called it. It does not wait for a GPU.
    ///
    /// # Errors
    ///
    /// If MPI fails.
    pub fn barrier(&self) -> Result<()> {
        self.flush()?;
        // SAFETY: MPI is running.
        unsafe { call!(MPI_Barrier(self.channels[0])) }
    }

    /// Checks that MPI is running, and sends the halo messages that are still in an outbox. Call it before every wait
    /// for another rank, which may itself be waiting for one of those messages.
    pub(super) fn flush(&self) -> Result<()> {
        check_running()?;
        self.outbox.flush_all()
    }

    /// Fails on all ranks unless all pass the same numbers. `describe` turns a rank's numbers into words, for the
    /// error.
    pub(super) fn check_same(&self, own: &[u64], describe: impl Fn(&[u64]) -> String) -> Result<()> {
        self.flush()?;
        let broadcast = |root: u64| {
            let mut numbers = own.to_vec();
            let (start, len) = (numbers.as_mut_ptr().cast(), own.len() as c_int);
            // SAFETY: MPI is running, and every rank passes as many numbers.
            unsafe { call!(MPI_Bcast(start, len, ffi::RSMPI_UINT64_T, root as c_int, self.channels[1])) }
                .map(|()| numbers)
        };
        let (first, mut other) = (broadcast(0)?, 0_u64);
        let vote = if first == own { 0 } else { self.rank as u64 };
        let (from, to) = ((&raw const vote).cast(), (&raw mut other).cast());
        // SAFETY: MPI is running, and each address is that of one `u64`.
        unsafe { call!(MPI_Allreduce(from, to, 1, ffi::RSMPI_UINT64_T, ffi::RSMPI_MAX, self.channels[1])) }?;
        if other == 0 {
            return Ok(());
        }
        let (first, theirs) = (describe(&first), describe(&broadcast(other)?));
        Err(mismatch!("rank 0 has {first}, but rank {other} has {theirs}"))
    }

    /// Returns `outcome`, unless another rank has an error. All ranks make the call, so that none goes on to wait for one that has failed.
    pub(crate) fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        let failed =
            self.all_reduce_value(if outcome.is_ok() { usize::MAX } else { self.rank }, crate::Min)?;
        if failed == usize::MAX {
            return outcome;
        }
        // Whichever rank ends the job first can then say why.
        let mut text = outcome.as_ref().err().map(ToString::to_string).unwrap_or_default().into_bytes();
        text.resize(MAX_MESSAGE, 0);
        // SAFETY: the reduction has found MPI running, and every rank passes as many bytes.
        unsafe {
            call!(MPI_Bcast(
                text.as_mut_ptr().cast(),
                MAX_MESSAGE as c_int,
                byte(),
                failed as c_int,
                self.channels[1]
            ))
        }?;
        let text = String::from_utf8_lossy(&text);
        outcome.and(Err(failure(format_args!("on rank {failed}, {}", text.trim_end_matches('\0')))))
    }

    /// Checks the rank and the tag of a message, and that this thread may call MPI.
    pub(super) fn peer(&self, channel: Channel, rank: usize, tag: u32) -> Result<Peer> {
        check_running()?;
        if rank >= self.size {
            return Err(failure(format_args!("there is no rank {rank} among {}", self.size)));
        }
        if tag > MAX_TAG {
            return Err(failure(format_args!("the tag {tag} exceeds {MAX_TAG}")));
        }
        Ok(Peer { channel: self.channels[channel as usize], rank: rank as c_int, tag: tag as c_int })
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        // During a panic, waiting could hang: the other ranks may never make the matching calls.
        if check_running().is_err() || std::thread::panicking() {
            return std::mem::forget(self.parked.take());
        }
        self.parked.take().into_iter().for_each(|transfer| _ = transfer.complete());
        // SAFETY: MPI is running, and nothing uses the handles again.
        self.channels.iter_mut().for_each(|channel| _ = unsafe { ffi::MPI_Comm_free(channel) });
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Communicator")
            .field("rank", &self.rank)
            .field("size", &self.size)
            .finish_non_exhaustive()
    }
}
