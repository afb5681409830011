//! The CPU back ends. A launch is cut into equal partitions, one for each thread.

mod copy;
pub(crate) mod memory;
mod pool;
mod stack;
mod workspace;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use einkorn_primitives::hook;
use einkorn_primitives::panics::{self, Panic, catch};

use crate::usage::{check_places, poison, try_each};
use crate::{Error, ErrorKind, Result, UseList, locked};
pub use memory::try_vec;
use pool::ThreadPool;
pub use stack::{is_large, with_stack_for};
pub(crate) use workspace::Allocation;
pub use workspace::Workspace;

/// A CPU space: `serial` or `threads`.
pub struct Host {
    name: Cow<'static, str>,
    pool: Option<ThreadPool>,
    /// The last [`Workspace`], kept for the next launch.
    spare: Mutex<Option<Allocation>>,
}

/// Part `part` of `0..len`, cut into `parts` contiguous pieces whose lengths differ by at most one.
///
/// Launches, fills and copies all cut this way, so a thread keeps working on the same memory.
#[inline]
pub fn partition(len: usize, parts: usize, part: usize) -> Range<usize> {
    let (each, extra) = (len / parts, len % parts);
    let start = part * each + part.min(extra);
    start..start + each + usize::from(part < extra)
}

impl Host {
    /// The space that runs kernels on the calling thread alone.
    pub fn serial() -> Self {
        Self { name: "serial".into(), pool: None, spare: Mutex::default() }
    }

    pub(crate) fn threads(count: usize) -> Result<Self> {
        Ok(Self {
            name: format!("threads:{count}").into(),
            pool: (count > 1).then(|| ThreadPool::new(count)).transpose()?,
            spare: Mutex::default(),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// How many partitions to cut `items` into. A launch from inside a kernel gets one, and stays on its thread.
    #[inline]
    pub fn partitions(&self, items: usize) -> usize {
        match &self.pool {
            Some(pool) if !panics::in_kernel() => pool.size().min(items),
            _ => items.min(1),
        }
    }

    /// Checks the buffers, waits for a device that copies to or from them, and calls `work`.
    ///
    /// # Errors
    ///
    /// If a buffer is on a device or is poisoned; `work` is then not called. Also if `work` fails; the buffers that it
    /// writes are then poisoned. The exception is `OutOfMemory`, which poisons nothing, so `work` may return it only
    /// before it writes.
    pub fn guard(&self, label: &str, uses: &dyn UseList, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        check_places(label, &self.name, None, uses)?;
        try_each(uses, |usage| usage.await_device().and_then(|()| usage.check()))?;
        let outcome = work();
        if outcome.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::OutOfMemory) {
            return outcome;
        }
        uses.each(&mut |usage| usage.clear_poison());
        outcome.inspect_err(|cause| poison(uses, cause))
    }

    /// Calls `work` once for each number below `partitions`, and then `finish`.
    ///
    /// # Errors
    ///
    /// If `work` or `finish` panics; of several panics, that of the lowest partition is returned. Also if there is no
    /// memory for [large stacks](with_stack_for).
    ///
    /// # Panics
    ///
    /// If `partitions` is more than [`partitions`](Self::partitions) gives.
    pub fn launch(
        &self,
        label: &str,
        partitions: usize,
        work: &(dyn Fn(usize) + Sync),
        finish: &dyn Fn(),
    ) -> Result<()> {
        let run = |work: &(dyn Fn(usize) + Sync)| {
            let outcome = hook::guarded(|| self.run(partitions, work).and_then(|()| catch(finish)));
            outcome.map_err(|panic| Error::panicked(label, *panic))
        };
        let bytes @ 1.. = stack::value_bytes() else { return run(work) };
        let stacks = (0..partitions).map(|_| stack::allocate(bytes).map(Mutex::new));
        let stacks = stacks.collect::<Result<Vec<_>>>()?;
        run(&|partition| corosensei::on_stack(&mut *locked(&stacks[partition]), || work(partition)))
    }

    fn run(&self, partitions: usize, work: &(dyn Fn(usize) + Sync)) -> std::result::Result<(), Box<Panic>> {
        if partitions <= 1 {
            return catch(|| (0..partitions).for_each(work));
        }
        let first: Mutex<Option<(usize, Box<Panic>)>> = Mutex::new(None);
        let pool = self.pool.as_ref().expect("only a pool has several partitions");
        let guarded = |partition| {
            if let Err(panic) = catch(|| work(partition)) {
                let mut first = locked(&first);
                if first.as_ref().is_none_or(|(earliest, _)| partition < *earliest) {
                    *first = Some((partition, panic));
                }
            }
        };
        // SAFETY: `guarded` catches every panic.
        unsafe { pool.run(partitions, &guarded) };
        first.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(Ok(()), |(_, panic)| Err(panic))
    }
}
