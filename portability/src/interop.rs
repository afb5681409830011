//! Sharing memory and streams with other libraries, without copies.
//!
//! [`Foreign`] brings their memory into einkorn, and [`call`] lets them work on einkorn's.

use einkorn_runtime::{ErrorKind, ExecutionSpace, Queue, Result, call_foreign, error, queue};
use einkorn_views::{Arg, UsesOf};

pub use einkorn_runtime::RawStream;
pub use einkorn_views::foreign::Foreign;
#[cfg(feature = "cust")]
pub use einkorn_views::foreign::cust;
#[cfg(feature = "dlpack")]
pub use einkorn_views::foreign::dlpack;

/// Calls `work`, which has another library read the `&view`s and write the `&mut view`s among `views`. It counts as a
/// launch on them, so it is ordered with all other work, and does not wait for a GPU.
///
/// On a GPU, `work` gets the [stream] to queue on, and the device is current. Otherwise it gets none, and the host may
/// access the views until it returns.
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
/// As for [`parallel_for`](crate::Patterns::parallel_for), and while recording. A library's work is not skipped behind a
/// kernel that panics, but what it writes is poisoned.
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

/// The stream of a space on a GPU, which is valid while the space is. None for a CPU and for the emulator.
pub fn stream(space: &ExecutionSpace) -> Option<RawStream> {
    with_stream(space).ok().map(|(_, own)| own)
}

/// Makes the later work of `space` wait for all that `other` has queued now. The host does not wait.
///
/// # Errors
///
/// If the space has no [stream], or the driver fails.
///
/// # Safety
///
/// `other` is a live stream of the space's device.
pub unsafe fn follow(space: &ExecutionSpace, other: RawStream) -> Result<()> {
    // SAFETY: the caller's promise.
    with_stream(space).and_then(|(queue, own)| unsafe { queue.join(other, own) })
}

/// Makes the later work of `other` wait for all that `space` has queued now. The host does not wait, so only the space's
/// next wait tells whether a kernel panicked.
///
/// # Errors
///
/// As for [`follow`].
///
/// # Safety
///
/// As for that.
pub unsafe fn precede(space: &ExecutionSpace, other: RawStream) -> Result<()> {
    // SAFETY: the caller's promise.
    with_stream(space).and_then(|(queue, own)| unsafe { queue.join(own, other) })
}

fn with_stream(space: &ExecutionSpace) -> Result<(&Queue, RawStream)> {
    queue(space).and_then(|queue| Some((queue, queue.raw_stream()?))).ok_or_else(|| {
        error(ErrorKind::WrongSpace, format_args!("{space} has no stream that other code can use"))
    })
}
