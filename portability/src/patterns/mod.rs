//! The parallel patterns, which users call. Each has a folder, with its code for CPUs and for GPUs.

pub(crate) mod boxes;
pub(crate) mod for_each;
pub(crate) mod reduce;
pub(crate) mod reduce_array;
pub(crate) mod scan;
pub(crate) mod scatter;
pub(crate) mod teams;

use std::borrow::Borrow;

use einkorn_atomics::{Data, Element, Reducer, Shape};
use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error, refuse_while_recording};
use einkorn_views::{Arg, Bind, Coordinates, Int, Item, Layout, Span, Store, Uninit, View, init_arg};

use crate::launch::{self, HostResult, ViewResult};
use crate::reduction::with_values_of;
use crate::sealed::Sealed;
use crate::{Associative, Graph, Plain, Policy, Prefix, Reduction, Totals};
use reduce::Reduce;
use scan::ScanOps;

/// The ways to run a kernel on an [`ExecutionSpace`].
///
/// A kernel is a closure that captures [plain](Plain) values only, by `move`. Views reach it as [arguments](Arg),
/// and the borrow checker then rejects what could race.
pub trait Patterns: Sealed + Borrow<ExecutionSpace> {
    /// Calls `body` once for each index of `policy`, with that iteration's access to `args`.
    ///
    /// On a GPU this returns as soon as the kernel is queued. Later work on the space sees its results.
    /// `label` names the launch in errors and in profilers.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let x = View::from_slice(&space, [3], &[1.0, 2.0, 3.0])?;
    /// let mut y = View::<f64, 1>::zeros(&space, [3])?;
    /// space.parallel_for("square", 0..3, (&x, &mut y), |i, (x, y)| *y = x[i] * x[i])?;
    /// assert_eq!(y.to_vec()?, [1.0, 4.0, 9.0]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Before anything runs: if the range exceeds a view whose elements or lanes it owns, or a view lives
    /// on another device, or an earlier panic left one incomplete.
    ///
    /// If the kernel panics: on the CPU from this call, and on a GPU from the next call that waits.
    #[doc(alias = "__global__", alias = "forall", alias = "for_each")]
    fn parallel_for<P, A, F>(&self, label: &str, policy: P, args: A, body: F) -> Result<()>
    where
        P: Policy,
        A: Arg<Raw: Bind<P::Index>>,
        F: for<'k> Fn(P::Index, Item<'k, A>) + Plain + 'static,
    {
        for_each::launch::<P, A, F, F>(self.borrow(), label, &policy, args, body)
    }

    /// Like [`parallel_for`](Self::parallel_for), and combines what `body` returns. It waits for the result.
    ///
    /// The grouping is fixed, so a float sum has the same bits on every run of one back end, and on
    /// `serial` and `threads` at any thread count.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let x = View::from_slice(&space, [3], &[2.0, -5.0, 4.0])?;
    /// let (sum, low) = space.parallel_reduce("stats", 0..3, &x, (Sum, Min), |i, x| (x[i], x[i]))?;
    /// assert_eq!((sum, low), (1.0, -5.0));
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `parallel_for`, and if this kernel or one that this thread queued before it panics. On a GPU, also if the value
    /// has more than 64 KiB; [`parallel_reduce_array`](Self::parallel_reduce_array) takes any length.
    #[doc(alias = "DeviceReduce", alias = "transform_reduce")]
    fn parallel_reduce<P, A, R, T, S, F>(
        &self,
        label: &str,
        policy: P,
        args: A,
        reducer: R,
        body: F,
    ) -> Result<T>
    where
        P: Policy,
        A: Arg<Raw: Bind<P::Index>>,
        R: Reduction<T, S>,
        T: Copy + Send + 'static,
        S: 'static,
        F: for<'k> Fn(P::Index, Item<'k, A>) -> T + Plain + 'static,
    {
        refuse_while_recording("`parallel_reduce`")?;
        launch::run(
            self.borrow(),
            label,
            &policy,
            (args, ()).borrow_views()?,
            HostResult::new,
            &Reduce(reducer, body),
        )
    }

    /// Like [`parallel_reduce`](Self::parallel_reduce), and leaves the total in a view of rank 0 without waiting. A
    /// tuple of reducers takes a tuple of views.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut x = View::from_slice(&space, [2], &[3.0, 4.0])?;
    /// let mut square = View::<f64, 0>::zeros(&space, [])?;
    /// space.parallel_reduce_into("norm", 0..2, &x, Sum, &mut square, |i, x| x[i] * x[i])?;
    /// space.parallel_for("scale", 0..2, (&mut x, &square), |_, (x, square)| *x /= square.sqrt())?;
    /// assert_eq!(x.to_vec()?, [0.6, 0.8]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`parallel_for`](Self::parallel_for).
    fn parallel_reduce_into<P, A, R, T, S, O, F>(
        &self,
        label: &str,
        policy: P,
        args: A,
        reducer: R,
        result: O,
        body: F,
    ) -> Result<()>
    where
        P: Policy,
        A: Arg<Raw: Bind<P::Index>>,
        R: Reduction<T, S>,
        T: Copy + Send + 'static,
        S: 'static,
        O: Arg<Raw: Store<T>>,
        F: for<'k> Fn(P::Index, Item<'k, A>) -> T + Plain + 'static,
    {
        launch::run(
            self.borrow(),
            label,
            &policy,
            (args, result).borrow_views()?,
            ViewResult,
            &Reduce(reducer, body),
        )
    }

    /// Reduces to an array as long as `result`, without waiting. Each iteration [adds](Totals::add) to any of its totals.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let a = View::from_slice(&space, [2, 3], &[1, 5, 2, 4, 3, 0])?;
    /// let mut maxima = View::<i32, 1>::zeros(&space, [3])?;
    /// space.parallel_reduce_array("columns", 0..2, &a, Max, &mut maxima, |i, a, maxima| {
    ///     (0..maxima.len()).for_each(|j| maxima.add(j, a[[i, j]]));
    /// })?;
    /// assert_eq!(maxima.to_vec()?, [4, 5, 2]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// Unlike a scatter, it has a fixed grouping, as [`parallel_reduce`](Self::parallel_reduce) has. For that, each
    /// thread needs a copy of the array, so it is slower than a scatter if the array is long and an iteration adds to
    /// little of it. Its schedule is static, even under [`dynamic`](Policy::dynamic).
    ///
    /// # Errors
    ///
    /// As for [`parallel_for`](Self::parallel_for). It allocates, and so cannot be recorded.
    fn parallel_reduce_array<P, A, R, T, S, L, F>(
        &self,
        label: &str,
        policy: P,
        args: A,
        reducer: R,
        result: &mut Span<T, 1, L>,
        body: F,
    ) -> Result<()>
    where
        P: Policy,
        A: Arg<Raw: Bind<P::Index>>,
        R: Reducer<T, S>,
        T: Element,
        S: Shape,
        L: Layout,
        F: for<'k> Fn(P::Index, Item<'k, A>, Totals<'k, T, R>) + Plain + 'static,
    {
        with_values_of::<T>(self.borrow(), label, || {
            reduce_array::reduce(self.borrow(), label, policy, args, reducer, result, body)
        })
    }

    /// Gives each index of a range of rank one the [`Prefix`] of the terms up to it, and waits for their total.
    ///
    /// `term` is called once for each index, and later `emit`. The operation need not be commutative. The grouping is fixed,
    /// as for [`parallel_reduce`](Self::parallel_reduce), and each exclusive result has the bits of the inclusive one before.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut x = View::from_slice(&space, [3], &[3, 1, 2])?;
    /// let total = space.parallel_scan("offsets", 0..3, &mut x, Sum, 0, |_, x| *x, |_, sum, x| *x = sum.exclusive)?;
    /// assert_eq!((x.to_vec()?, total), (vec![0, 3, 4], 6));
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `parallel_reduce`.
    #[expect(clippy::too_many_arguments, reason = "each is a part of every scan")]
    #[doc(alias = "DeviceScan", alias = "inclusive_scan", alias = "exclusive_scan", alias = "prefix_sum")]
    fn parallel_scan<P, A, R, T, S, F, G>(
        &self,
        label: &str,
        policy: P,
        args: A,
        reducer: R,
        start: T,
        term: F,
        emit: G,
    ) -> Result<T>
    where
        P: Policy<Index: Int>,
        A: Arg<Raw: Bind<P::Index>>,
        R: Associative<T, S>,
        T: Copy + Send + 'static,
        S: 'static,
        F: for<'k> Fn(P::Index, Item<'k, A>) -> T + Plain + 'static,
        G: for<'k> Fn(P::Index, Prefix<T>, Item<'k, A>) + Plain + 'static,
    {
        refuse_while_recording("`parallel_scan`")?;
        let scan = ScanOps { reducer, start, term, emit };
        launch::run(self.borrow(), label, &policy, (args, ()).borrow_views()?, HostResult::new, &scan)
    }

    /// Like [`parallel_scan`](Self::parallel_scan), without waiting. The total goes where that of
    /// [`parallel_reduce_into`](Self::parallel_reduce_into) does, or for `()` nowhere.
    ///
    /// # Errors
    ///
    /// As for [`parallel_for`](Self::parallel_for).
    #[expect(clippy::too_many_arguments, reason = "each is a part of every scan")]
    fn parallel_scan_into<P, A, R, T, S, O, F, G>(
        &self,
        label: &str,
        policy: P,
        args: A,
        reducer: R,
        start: T,
        total: O,
        term: F,
        emit: G,
    ) -> Result<()>
    where
        P: Policy<Index: Int>,
        A: Arg<Raw: Bind<P::Index>>,
        R: Associative<T, S>,
        T: Copy + Send + 'static,
        S: 'static,
        O: Arg<Raw: Store<T>>,
        F: for<'k> Fn(P::Index, Item<'k, A>) -> T + Plain + 'static,
        G: for<'k> Fn(P::Index, Prefix<T>, Item<'k, A>) + Plain + 'static,
    {
        let scan = ScanOps { reducer, start, term, emit };
        launch::run(self.borrow(), label, &policy, (args, total).borrow_views()?, ViewResult, &scan)
    }

    /// Makes a view of what `body` returns for each index, without clearing its memory first.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let squares = space.parallel_init("squares", 0..4, View::<usize, 1>::uninit(&space, [4])?, (), |i, ()| i * i)?;
    /// assert_eq!(squares.to_vec()?, [0, 1, 4, 9]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the range is not all of the view, or as for [`parallel_for`](Self::parallel_for).
    fn parallel_init<P, A, T, const N: usize, L, F>(
        &self,
        label: &str,
        policy: P,
        view: Uninit<T, N, L>,
        args: A,
        body: F,
    ) -> Result<View<T, N, L>>
    where
        P: Policy,
        A: Arg<Raw: Bind<P::Index>>,
        P::Index: Coordinates<N>,
        T: Data,
        L: Layout,
        F: for<'k> Fn(P::Index, Item<'k, A>) -> T + Plain + 'static,
    {
        refuse_while_recording("`parallel_init`")?;
        // SAFETY: the view is returned only if the kernel writes every element. If that fails later, it is poisoned.
        let mut view = unsafe { view.assume_init() };
        let lengths = policy.request().axes.map(|axis| axis.len);
        if lengths[..N] != view.extents() {
            let message = format_args!(
                "the range of kernel {label:?} has extents {:?}, and so is not all of {view:?}",
                &lengths[..N]
            );
            return Err(error(ErrorKind::ShapeMismatch, message));
        }
        // SAFETY: the closure writes each place.
        let args = (unsafe { init_arg(&mut view) }, args);
        for_each::launch::<P, _, _, F>(self.borrow(), label, &policy, args, move |index, (place, args)| {
            _ = place.write(body(index, args))
        })?;
        Ok(view)
    }

    /// Records the launches that `launches` makes on this space, and runs none of them. The [`Graph`] replays them.
    ///
    /// It records `parallel_for`, `team_for`, the patterns that end in `_into`, and fills and copies within the space's
    /// memory. Captured values are those of the moment of recording; put what changes between replays into a view.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut x = View::from_slice(&space, [2], &[1, 3])?;
    /// let mut twice = space.record(|| space.parallel_for("double", 0..2, &mut x, |_, x| *x *= 2))?;
    /// for _ in 0..3 {
    ///     twice.replay(&mut x)?;
    /// }
    /// assert_eq!(x.to_vec()?, [8, 24]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `launches`. Within it, waiting, allocating and launching on another space are errors. So are a
    /// `copy_within` between slices that overlap and a fill with elements of more than 128 bytes, which need a temporary.
    #[doc(alias = "cudaStreamBeginCapture", alias = "create_graph")]
    fn record(&self, launches: impl FnOnce() -> Result<()>) -> Result<Graph> {
        Graph::record(self.borrow(), launches)
    }
}

impl Sealed for ExecutionSpace {}

impl Patterns for ExecutionSpace {}
