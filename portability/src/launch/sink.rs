//! Where the total of a launch goes: back to the caller, who waits for it, or into views.

use std::alloc::Layout;

use einkorn_primitives::memory;
use einkorn_runtime::{Backend, ExecutionSpace, Launch, Result, UseList, backend, run_or_record};
use einkorn_views::{Raw, Store};

/// The destination of a total of type `T`.
pub(crate) trait Sink<T>: Copy + 'static {
    /// What the caller of the pattern gets.
    type Output;

    /// Calls `start` now, or leaves it to each replay if the thread is recording.
    ///
    /// # Safety
    ///
    /// As for [`run_or_record`], with `args` and the sink as its addresses. A sink that waits is not used while recording.
    unsafe fn submit<A: Raw>(
        self,
        space: &ExecutionSpace,
        label: &str,
        uses: &dyn UseList,
        args: A,
        start: impl Fn(&Backend, &str, &dyn UseList, A, Self) -> Result<Self::Output> + 'static,
    ) -> Result<Self::Output>;

    /// Takes the total of a launch on a CPU.
    ///
    /// # Safety
    ///
    /// The launch still borrows the sink's views.
    unsafe fn take(self, total: T) -> Self::Output;

    /// Calls `enqueue` to queue the GPU kernels, and waits for their total if the caller wants it.
    ///
    /// # Safety
    ///
    /// Those kernels call [`deliver`](Self::deliver), unless they fault. A sink that waits is not used while recording.
    unsafe fn collect(
        self,
        launch: &mut Launch<'_>,
        enqueue: impl FnOnce(&mut Launch<'_>, Self) -> Result<()>,
    ) -> Result<Self::Output>;

    /// Writes the total, from a GPU thread.
    ///
    /// # Safety
    ///
    /// One thread of the launch calls it, on the sink that `collect` gave to `enqueue`.
    unsafe fn deliver(self, total: T);
}

/// The caller waits for the total. A GPU writes it to this address in pinned host memory.
#[derive(Clone, Copy)]
pub(crate) struct HostResult(*mut u8);

impl HostResult {
    /// The sink of a launch that has no result views.
    #[inline]
    pub(crate) fn new((): ()) -> Self {
        Self(std::ptr::null_mut())
    }
}

impl<T> Sink<T> for HostResult {
    type Output = T;

    #[inline]
    unsafe fn submit<A: Raw>(
        self,
        space: &ExecutionSpace,
        label: &str,
        uses: &dyn UseList,
        args: A,
        start: impl Fn(&Backend, &str, &dyn UseList, A, Self) -> Result<T> + 'static,
    ) -> Result<T> {
        start(backend(space), label, uses, args, self)
    }

    #[inline]
    unsafe fn take(self, total: T) -> T {
        total
    }

    #[inline]
    unsafe fn collect(
        self,
        launch: &mut Launch<'_>,
        enqueue: impl FnOnce(&mut Launch<'_>, Self) -> Result<()>,
    ) -> Result<T> {
        // SAFETY: the launch is waited for below, so no kernel writes this memory after it is reused.
        let total = unsafe { launch.host_result(Layout::new::<T>()) }?;
        let queued = enqueue(launch, Self(total));
        // SAFETY: kernels that have ended without a fault have delivered the total.
        launch.wait().and(queued).map(|()| unsafe { total.cast::<T>().read() })
    }

    #[inline(always)]
    unsafe fn deliver(self, total: T) {
        // SAFETY: `collect` made this room for a `T`, and only this thread writes it.
        unsafe { memory::global(self.0).cast::<T>().write(total) }
    }
}

/// The total goes into these views of rank zero, or for `()` nowhere. The caller does not wait.
#[derive(Clone, Copy)]
pub(crate) struct ViewResult<O>(pub O);

impl<T, O: Store<T>> Sink<T> for ViewResult<O> {
    type Output = ();

    #[inline]
    unsafe fn submit<A: Raw>(
        self,
        space: &ExecutionSpace,
        label: &str,
        uses: &dyn UseList,
        args: A,
        start: impl Fn(&Backend, &str, &dyn UseList, A, Self) -> Result<()> + 'static,
    ) -> Result<()> {
        let launch = move |backend: &Backend, label: &str, uses: &dyn UseList, (args, views)| {
            start(backend, label, uses, args, Self(views))
        };
        // SAFETY: the caller has promised what `run_or_record` needs, and `map_views` moves every address of an argument.
        unsafe { run_or_record(space, label, uses, ((args, self.0), |all, to| all.map_views(to)), launch) }
    }

    #[inline]
    unsafe fn take(self, total: T) {
        // SAFETY: the launch borrows these views for writing, and its iterations have ended.
        unsafe { self.0.store(total) }
    }

    #[inline]
    unsafe fn collect(
        self,
        launch: &mut Launch<'_>,
        enqueue: impl FnOnce(&mut Launch<'_>, Self) -> Result<()>,
    ) -> Result<()> {
        enqueue(launch, self)
    }

    #[inline(always)]
    unsafe fn deliver(self, total: T) {
        // SAFETY: the launch borrows these views for writing, and only this thread writes them.
        unsafe { self.0.on_device().store(total) }
    }
}
