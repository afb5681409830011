//! The parallel patterns: what users call.

use einkorn_runtime::{Backend, ExecutionSpace, Result, backend};
use einkorn_views::{Arg, Bind, Item, Point, Uses};

use crate::domain::Domain;
use crate::sealed::Sealed;
use crate::{Policy, Reduction, cpu, gpu};

/// The ways to run a kernel on an [`ExecutionSpace`].
///
/// A kernel is a closure that captures plain values only, by `move`. Views reach it as [arguments](Arg),
/// and the borrow checker then rejects what could race. One view cannot be both written and read:
///
/// ```compile_fail,E0502
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
/// space.parallel_for("shift", 1..8, (&mut v, &v), |i, (to, from)| *to = from[i - 1])
/// # }
/// ```
///
/// Nor can it be written in two ways:
///
/// ```compile_fail,E0499
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
/// space.parallel_for("mix", 0..8, (v.atomic(), &mut v), |_, (all, own)| *own = all.at(0).load())
/// # }
/// ```
///
/// A view that is shared cannot be written:
///
/// ```compile_fail,E0594
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
/// space.parallel_for("first", 0..8, &v, |_, mut v| v[0] = 1.0)
/// # }
/// ```
///
/// The target of a scatter cannot be read:
///
/// ```compile_fail,E0608
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
/// space.parallel_for("double", 0..8, v.scatter_add(), |i, v| v.add(i, v[0]))
/// # }
/// ```
///
/// An accessor cannot outlive its iteration:
///
/// ```compile_fail,E0521
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
/// thread_local!(static KEPT: std::cell::Cell<Option<&'static mut f64>> = None.into());
/// space.parallel_for("keep", 0..8, &mut v, |_, v| KEPT.set(Some(v)))
/// # }
/// ```
///
/// An atomic accessor cannot reach another thread, because on `serial` its operations are plain ones:
///
/// ```compile_fail,E0277
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
/// space.parallel_for("spawn", (0..8).host_only(), v.atomic(), |_, v| {
///     std::thread::scope(|scope| _ = scope.spawn(move || v.at(0).store(1.0)));
/// })
/// # }
/// ```
///
/// A kernel cannot borrow a local, since it may run after the call returns:
///
/// ```compile_fail,E0373
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
/// let a = 2.0;
/// space.parallel_for("scale", 0..8, &mut v, |_, v| *v *= a)
/// # }
/// ```
///
/// An element cannot hide a shared cell:
///
/// ```compile_fail,E0277
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace, v: View<std::sync::atomic::AtomicU32, 1>) -> einkorn::Result<()> {
/// space.parallel_for("hide", 0..8, &v, |_, _| ())
/// # }
/// ```
///
/// Iterations cannot share a variable:
///
/// ```compile_fail,E0594
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace) -> einkorn::Result<()> {
/// let mut total = 0;
/// space.parallel_for("count", 0..8, (), move |i, ()| total += i)
/// # }
/// ```
///
/// A view cannot be captured, since the launch would not know of it:
///
/// ```compile_fail,E0277
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace, v: View<f64, 1>) -> einkorn::Result<usize> {
/// space.parallel_reduce("peek", 0..8, (), Sum, move |_, ()| v.len())
/// # }
/// ```
///
/// An iteration owns a lane only if the range has one axis less than the view:
///
/// ```compile_fail,E0277
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace, mut v: View<f64, 2>) -> einkorn::Result<()> {
/// space.parallel_for("clash", [0..8, 0..8], v.lanes_mut(1), |_, mut row| row[0] += 1.0)
/// # }
/// ```
///
/// And it owns an element only if the range has the view's rank:
///
/// ```compile_fail,E0277
/// # use einkorn::prelude::*;
/// # fn f(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
/// space.parallel_for("clash", [0..8, 0..8], &mut v, |_, v| *v += 1.0)
/// # }
/// ```
pub trait Patterns: Sealed {
    /// Calls `body` once for each index of `policy`, with that iteration's access to `args`.
    ///
    /// On a GPU this returns as soon as the kernel is queued. Later work on the space sees its results.
    /// `label` names the launch in errors.
    ///
    /// # Errors
    ///
    /// Before anything runs: if the range exceeds a view whose elements or lanes it owns, or a view lives
    /// on another device, or an earlier panic left one incomplete.
    ///
    /// If the kernel panics: on the CPU from this call, and on a GPU from the next call that waits.
    fn parallel_for<P, A, F>(&self, label: &str, policy: P, args: A, body: F) -> Result<()>
    where
        P: Policy,
        A: Arg<Raw: Bind<P::Index>>,
        F: for<'k> Fn(P::Index, Item<'k, A>) + Copy + Send + Sync + 'static;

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
    /// As for `parallel_for`, and if this kernel or one queued before it panics.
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
        F: for<'k> Fn(P::Index, Item<'k, A>) -> T + Copy + Send + Sync + 'static;
}

impl Sealed for ExecutionSpace {}

impl Patterns for ExecutionSpace {
    fn parallel_for<P, A, F>(&self, label: &str, policy: P, args: A, body: F) -> Result<()>
    where
        P: Policy,
        A: Arg<Raw: Bind<P::Index>>,
        F: for<'k> Fn(P::Index, Item<'k, A>) + Copy + Send + Sync + 'static,
    {
        let (uses, raw) = (Uses(&args), args.raw()?);
        let job = Job::new(label, &policy, &uses, &raw)?;
        // SAFETY: the job was checked against `raw`, whose views `args` borrows until the launch is queued.
        unsafe {
            match backend(self) {
                Backend::Host(host) => cpu::for_each::<P::Index, _, _>(host, &job, raw, body),
                Backend::Device(queue) => gpu::for_each::<P, _, _>(queue, &job, raw, body),
            }
        }
    }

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
        F: for<'k> Fn(P::Index, Item<'k, A>) -> T + Copy + Send + Sync + 'static,
    {
        let (uses, raw) = (Uses(&args), args.raw()?);
        let job = Job::new(label, &policy, &uses, &raw)?;
        // SAFETY: as in `parallel_for`.
        unsafe {
            match backend(self) {
                Backend::Host(host) => cpu::reduce::<P::Index, _, _, _, _, _>(host, &job, raw, reducer, body),
                Backend::Device(queue) => gpu::reduce::<P, _, _, _, _, _>(queue, &job, raw, reducer, body),
            }
        }
    }
}

/// The part of a launch that does not depend on its types. Its domain fits its arguments.
pub(crate) struct Job<'a> {
    pub label: &'a str,
    pub buffers: &'a dyn einkorn_runtime::Buffers,
    pub domain: Domain,
    /// The number of iterations.
    pub count: usize,
}

impl<'a> Job<'a> {
    #[inline]
    fn new<P: Policy>(
        label: &'a str,
        policy: &P,
        buffers: &'a dyn einkorn_runtime::Buffers,
        raw: &impl Bind<P::Index>,
    ) -> Result<Self> {
        let domain = policy.domain();
        let count = domain.count(label)?;
        if count > 0 {
            raw.check(label, P::Index::from_trailing(&domain.end()))?;
        }
        Ok(Self { label, buffers, domain, count })
    }
}
