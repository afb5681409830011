//! The path from a call such as `parallel_for` to running code. Every pattern takes it, through [`run`].
//!
//! 1. [`Arg::borrow_views`](einkorn_views::Arg::borrow_views) borrows the arguments. That gives their raw form, which is pointers and extents,
//!    and the list of the memory that the launch reads and writes.
//! 2. [`CheckedLaunch::new`] checks the range against the views, and decides the order of the loops.
//! 3. The [`Sink`] starts the launch at once, or adds it to the graph that this thread records.
//! 4. The [`Pattern`] runs loops on the CPU's threads, or queues a kernel on a GPU. First, the runtime checks that the views
//!    are in this space and not poisoned, and on a GPU orders the launch behind the work that it depends on.
//! 5. On both, [`body::run`] turns the raw arguments into the accessors of each iteration, and calls the user's closure.

pub(crate) mod body;
pub(crate) mod checked;
pub(crate) mod domain;
pub(crate) mod graph;
pub(crate) mod index_map;
pub(crate) mod plain;
mod sink;

use einkorn_primitives::kernel::Kernel;
use einkorn_runtime::profile::{self, Kind};
use einkorn_runtime::{Backend, ExecutionSpace, FloatCheck, Host, Launch, Result, UseList, with_stack_for};
use einkorn_views::{Bind, Borrowed, Raw, UsesOf};

use crate::Policy;
use crate::reduction::{MAX_VALUE_BYTES, too_large};
use checked::CheckedLaunch;
pub(crate) use sink::{HostResult, Sink, ViewResult};

/// The closures of a launch over the range `P` and the raw arguments `A`, and the ways to run them. Their total is a `T`, and
/// goes to an `O`. `S` is the [shape](einkorn_atomics::Shape) of a reducer's value.
pub(crate) trait Pattern<P: Policy, A, T, O: Sink<T>, S = ()>: Copy + 'static {
    /// What profilers call the launch.
    const KIND: Kind;

    /// What each thread of a GPU runs.
    type Kernel: Kernel;

    /// Runs all iterations, and returns their total.
    ///
    /// # Safety
    ///
    /// The launch's arguments stay borrowed during the call.
    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<T>;

    /// Chooses the grid, and queues the kernel, which delivers the total to `sink`.
    ///
    /// # Safety
    ///
    /// `launch` was prepared for [`Self::Kernel`], with the memory of the arguments and the sink. A sink that waits is not
    /// used while recording.
    unsafe fn on_gpu(
        &self,
        launch: Launch<'_>,
        label: &str,
        checked: CheckedLaunch<P, A>,
        sink: O,
    ) -> Result<O::Output>;
}

/// Launches `pattern`. `borrowed` has the kernel's arguments, and the result views that `sink` makes the destination of.
///
/// A caller whose sink is [`HostResult`] has made sure that the thread is not recording.
#[inline]
pub(crate) fn run<P: Policy, A: Bind<P::Index>, R: Raw, T, O: Sink<T>, S, K: Pattern<P, A, T, O, S>>(
    space: &ExecutionSpace,
    label: &str,
    policy: &P,
    mut borrowed: impl Borrowed<Raw = (A, R)>,
    sink: impl FnOnce(R) -> O,
    pattern: &K,
) -> Result<O::Output> {
    let (args, result) = borrowed.raw();
    let CheckedLaunch { extent, index_map, .. } = CheckedLaunch::new(label, policy, args, space.is_gpu())?;
    let _scope = profile::enter(space, K::KIND, label, &UsesOf(&borrowed));
    with_stack_for::<T, _>(|| {
        let pattern = *pattern;
        let start = move |backend: &Backend, label: &str, uses: &dyn UseList, args: A, sink: O| {
            let checked = CheckedLaunch { extent, index_map, args };
            with_stack_for::<T, _>(|| match backend {
                // SAFETY: `borrowed` keeps the views borrowed, and a replay has the same borrows.
                Backend::Host(host) => on_host(host, label, uses, || unsafe {
                    Ok(sink.take(pattern.on_cpu(host, label, &checked)?))
                }),
                Backend::Device(queue) if const { size_of::<T>() <= MAX_VALUE_BYTES } => {
                    let launch = queue.prepare(label, uses, P::descriptor::<K::Kernel>())?;
                    // SAFETY: `uses` lists the memory of the arguments and of the sink.
                    unsafe { pattern.on_gpu(launch, label, checked, sink) }
                }
                Backend::Device(_) => Err(too_large(label, size_of::<T>())),
            })
        };
        let before = FloatCheck::start(&UsesOf(&borrowed))?;
        // SAFETY: `start` uses no address but those of the arguments and the sink, and waits only if the sink does.
        let output = unsafe { sink(result).submit(space, label, &UsesOf(&borrowed), args, start) }?;
        borrowed.finish(label)?;
        before.map_or(Ok(()), |before| before.finish(label, &UsesOf(&borrowed))).map(|()| output)
    })
}

/// Like [`Host::guard`], for work that has a result.
pub(crate) fn on_host<T>(
    host: &Host,
    label: &str,
    uses: &dyn UseList,
    work: impl Fn() -> Result<T>,
) -> Result<T> {
    let mut result = None;
    host.guard(label, uses, &mut || work().map(|value| result = Some(value)))?;
    Ok(result.expect("work that succeeds has a result"))
}
