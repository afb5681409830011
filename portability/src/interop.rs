//! Sharing memory and streams with other libraries, without copies.
//!
//! [`Foreign`] brings another library's memory into einkorn, and [`call`] lets another library work on einkorn's.

use einkorn_runtime::{
    Backend, ErrorKind, ExecutionSpace, Queue, Result, backend, call_foreign, error, queue,
};
use einkorn_views::{Arg, UsesOf};

pub use einkorn_runtime::RawStream;
pub use einkorn_views::foreign::Foreign;
#[cfg(feature = "cust")]
pub use einkorn_views::foreign::cust;
#[cfg(feature = "dlpack")]
pub use einkorn_views::foreign::dlpack;

/// Calls `work`, in which another library reads the `&view`s and writes the `&mut view`s among `views`. The call counts
/// as a launch on those views: it is ordered with all other work on them, and does not wait for a GPU.
///
/// On a GPU, `work` gets the [stream] to queue on, and the device is current. Otherwise `work` gets none, and may
/// access the views on the host until it returns.
///
/// ```
/// # use einkorn::prelude::*;
/// let space = ExecutionSpace::open("serial")?;
/// let mut x = View::<u8, 1>::zeros(&space, [3])?;
/// let start = x.as_mut_ptr();
/// // SAFETY: the view has three bytes on the host, and the call has it to itself.
/// einkorn::interop::call(&space, "memset", &mut x, |_| unsafe { start.write_bytes(7, 3) })?;
/// assert_eq!(x.to_vec()?, [7; 3]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// As for [`parallel_for`](crate::Patterns::parallel_for), and while a graph is being recorded. The library's work
/// still runs after a kernel has panicked, but the views that it writes are then poisoned.
pub fn call<R>(
    space: &ExecutionSpace,
    label: &str,
    views: impl Arg,
    work: impl FnOnce(Option<RawStream>) -> R,
) -> Result<R> {
    let (borrowed, mut work, mut result) = (views.borrow_views()?, Some(work), None);
    call_foreign(space, label, &UsesOf(&borrowed), &mut || {
        result = work.take().map(|work| work(stream(space)))
    })?;
    Ok(result.expect("a call that succeeds has run"))
}

/// Calls `work(thread, threads)` once on each of up to `most` threads of a CPU space, and waits for all. Unlike a kernel, `work` may
/// borrow anything. Use it within [`call`], to run a serial library on the space's threads.
///
/// ```
/// # use einkorn::{interop, prelude::*};
/// let (space, names) = (ExecutionSpace::open("threads:2")?, std::sync::Mutex::new(Vec::new()));
/// interop::on_threads(&space, "names", 8, |thread, threads| names.lock().unwrap().push(format!("{thread} of {threads}")))?;
/// assert!(names.into_inner().unwrap().contains(&"1 of 2".to_owned()));
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If the space is a GPU, or `work` panics. That poisons no view, since only `work` knows what it has written.
#[doc(alias = "omp parallel")]
pub fn on_threads(
    space: &ExecutionSpace,
    label: &str,
    most: usize,
    work: impl Fn(usize, usize) + Sync,
) -> Result<()> {
    let Backend::Host(host) = backend(space) else {
        return Err(error(
            ErrorKind::WrongSpace,
            format_args!("{label:?} needs the threads of a CPU, but is given {space}"),
        ));
    };
    let threads = host.partitions(most);
    host.launch(label, threads, &|thread| work(thread, threads), &|| ())
}

/// The CUDA or HIP stream of a space, which is valid while the space lives. None for a CPU and for the emulator.
///
/// ```
/// # use einkorn::{interop, prelude::*};
/// assert!(interop::stream(&ExecutionSpace::open("serial")?).is_none());
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("cuda_stream", "hip_stream"))]
pub fn stream(space: &ExecutionSpace) -> Option<RawStream> {
    with_stream(space).ok().map(|(_, own)| own)
}

/// Makes the later work of `space` wait for all work that is now queued on `other`. The host does not wait.
///
/// ```no_run
/// # use einkorn::{interop, prelude::*};
/// let (space, other) = (ExecutionSpace::open("cuda")?, ExecutionSpace::open("cuda")?.instance()?);
/// // Usually this stream comes from another library.
/// let theirs = interop::stream(&other).expect("a GPU has a stream");
///
/// // SAFETY: `other` keeps the stream alive, on the same device.
/// unsafe { interop::follow(&space, theirs) }?;
/// let x = View::<f64, 1>::uninit(&space, [2])?.fill(1.0)?;
/// // SAFETY: the stream is still alive.
/// unsafe { interop::precede(&space, theirs) }?;
/// assert_eq!(x.to_vec()?, [1.0; 2]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If the space has no [stream], or the driver fails.
///
/// # Safety
///
/// `other` is a live stream of the space's device.
#[doc(alias = "cudaStreamWaitEvent")]
pub unsafe fn follow(space: &ExecutionSpace, other: RawStream) -> Result<()> {
    // SAFETY: `other` is a live stream of the space's device, and so is the space's own.
    with_stream(space).and_then(|(queue, own)| unsafe { queue.join(other, own) })
}

/// Makes the later work of `other` wait for all work that `space` has queued so far. [`follow`] has an example.
///
/// The host does not wait, so only the space's next wait reports whether a kernel panicked.
///
/// # Errors
///
/// As for [`follow`].
///
/// # Safety
///
/// `other` is a live stream of the space's device.
pub unsafe fn precede(space: &ExecutionSpace, other: RawStream) -> Result<()> {
    // SAFETY: `other` is a live stream of the space's device, and so is the space's own.
    with_stream(space).and_then(|(queue, own)| unsafe { queue.join(own, other) })
}

fn with_stream(space: &ExecutionSpace) -> Result<(&Queue, RawStream)> {
    queue(space).and_then(|queue| Some((queue, queue.raw_stream()?))).ok_or_else(|| {
        error(ErrorKind::WrongSpace, format_args!("{space} has no stream that other code can use"))
    })
}
