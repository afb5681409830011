//! Scatters on a CPU: the choice of a strategy, and the threads' copies.
//!
//! The first share updates the view itself. Each other share has one block of the space's workspace, with a
//! copy of every view that takes [`Strategy::ThreadCopies`].

use std::alloc::Layout;

use einkorn_atomics::{Element, Reducer, Shape};
use einkorn_runtime::{Host, Result, Workspace, share};
use einkorn_views::{Raw, Strategy, Target, Visit};

use super::Shared;
use crate::patterns::Job;

/// The most bytes of copies for one thread.
const BUDGET: usize = 128 << 20;

/// Clearing and merging this many bytes of a copy costs about as much as one atomic update.
const BYTES_PER_ATOMIC: usize = 256;

/// Copies start at multiples of this, so that no two threads share a cache line, or a pair of them.
const ALIGNMENT: usize = 128;

/// Below this many bytes of copies, one thread merges them sooner than all could be told to.
const PARALLEL_MERGE_BYTES: usize = 32 << 10;

/// A thread merges all copies of this many bytes of the view, which stay in its cache, before the next.
const MERGE_CHUNK_BYTES: usize = 8 << 10;

/// The arguments of a launch, with their scatters routed.
pub(super) struct Routed<'a, A> {
    args: Shared<A>,
    shares: usize,
    blocks: Shared<Blocks>,
    _workspace: Shared<Option<Workspace<'a>>>,
}

/// The blocks of all shares but the first.
#[derive(Clone, Copy)]
struct Blocks {
    start: *mut u8,
    /// The size of each. It is zero if nothing is copied.
    bytes: usize,
}

impl Blocks {
    /// The elements that share `part` updates.
    fn copy<T, R>(self, target: &Target<'_, T, R>, part: usize) -> Option<*mut T> {
        let offset = |other: usize| other * self.bytes + target.route.offset as usize;
        let other = part.checked_sub(1).filter(|_| target.route.strategy == Strategy::ThreadCopies)?;
        Some(self.start.wrapping_add(offset(other)).cast())
    }
}

impl<'a, A: Raw> Routed<'a, A> {
    #[inline]
    pub(super) fn new(host: &'a Host, job: &Job<'_>, shares: usize, asked: A) -> Self {
        let choose = |budget| {
            let (mut args, mut step) = (asked, Choose { shares, iterations: job.count, budget, bytes: 0 });
            // SAFETY: choosing touches no element.
            unsafe { args.each_scatter(&mut step) };
            (args, step.bytes)
        };
        let ((mut args, mut bytes), mut workspace) = (choose(BUDGET), None);
        if A::SCATTERS && bytes > 0 {
            workspace = Layout::from_size_align(bytes * (shares - 1), ALIGNMENT)
                .ok()
                .and_then(|all| host.workspace(all));
            if workspace.is_none() {
                (args, bytes) = choose(0);
            }
        }
        let start = workspace.as_ref().map_or(std::ptr::null_mut(), Workspace::start);
        Self {
            args: Shared(args),
            shares,
            blocks: Shared(Blocks { start, bytes }),
            _workspace: Shared(workspace),
        }
    }

    /// # Safety
    ///
    /// As for [`Visit::visit`].
    #[inline(always)]
    unsafe fn step(&self, mut step: impl Visit) -> A {
        let mut args = *self.args.get();
        // SAFETY: the caller's promise.
        unsafe { args.each_scatter(&mut step) };
        args
    }

    /// Clears the copies of a share.
    ///
    /// # Safety
    ///
    /// The share's thread calls it, before its first iteration.
    #[inline]
    pub(super) unsafe fn open(&self, part: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.step(Clear(*self.blocks.get(), part)) };
    }

    /// The arguments for the iterations of a share.
    #[inline(always)]
    pub(super) fn of_share(&self, part: usize) -> A {
        // SAFETY: this step touches no element.
        unsafe { self.step(Redirect(*self.blocks.get(), part)) }
    }

    /// Joins the copies into their views.
    ///
    /// # Safety
    ///
    /// Every share was opened and has ended, and the views are still valid.
    #[inline]
    pub(super) unsafe fn merge(&self, host: &Host, job: &Job<'_>) -> Result<()> {
        let bytes = self.blocks.get().bytes;
        if !A::SCATTERS || bytes == 0 {
            return Ok(());
        }
        let parts = if bytes * self.shares < PARALLEL_MERGE_BYTES { 1 } else { self.shares };
        // SAFETY: the caller's promise, and each part is merged once.
        let work = |part| unsafe {
            self.step(Merge { blocks: *self.blocks.get(), shares: self.shares, parts, part });
        };
        host.launch(job.label, job.buffers, parts, &work, &|| ())
    }
}

struct Choose {
    shares: usize,
    iterations: usize,
    budget: usize,
    /// What the scatters so far take of the budget.
    bytes: usize,
}

impl Visit for Choose {
    #[inline]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        let bytes = (target.len * size_of::<T>()).next_multiple_of(ALIGNMENT);
        let fits = (1..=self.budget - self.bytes).contains(&bytes) && align_of::<T>() <= ALIGNMENT;
        // An iteration is taken to make one contribution, with an atomic update for each piece.
        let pieces = size_of::<T>() / target.reducer.piece_bytes().max(1);
        let pays = || bytes / BYTES_PER_ATOMIC <= (self.iterations / self.shares).saturating_mul(pieces);
        target.route.strategy = match target.route.strategy {
            _ if self.shares <= 1 => Strategy::Direct,
            Strategy::Atomic => Strategy::Atomic,
            asked if fits && (asked == Strategy::ThreadCopies || pays()) && target.reducer.has_blank() => {
                target.route.offset = self.bytes as u32;
                self.bytes += bytes;
                Strategy::ThreadCopies
            }
            _ => Strategy::Atomic,
        };
    }
}

struct Clear(Blocks, usize);

impl Visit for Clear {
    #[inline]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        if let Some(copy) = self.0.copy(&target, self.1) {
            let blank = target.reducer.blank();
            // SAFETY: the copy is this share's, and has room for the view.
            (0..target.len).for_each(|k| unsafe { copy.add(k).write(blank) });
        }
    }
}

struct Redirect(Blocks, usize);

impl Visit for Redirect {
    #[inline(always)]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        *target.start = self.0.copy(&target, self.1).unwrap_or(*target.start);
    }
}

struct Merge {
    blocks: Blocks,
    shares: usize,
    parts: usize,
    part: usize,
}

impl Visit for Merge {
    #[inline]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        if target.route.strategy != Strategy::ThreadCopies {
            return;
        }
        let (mine, chunk) =
            (share(target.len, self.parts, self.part), (MERGE_CHUNK_BYTES / size_of::<T>().max(1)).max(1));
        for first in mine.clone().step_by(chunk) {
            let len = chunk.min(mine.end - first);
            for copy in (1..self.shares).filter_map(|part| self.blocks.copy(&target, part)) {
                // SAFETY: this range of the view is this thread's, and the copies are complete.
                let (into, from) = unsafe {
                    (
                        std::slice::from_raw_parts_mut(target.start.add(first), len),
                        std::slice::from_raw_parts(copy.add(first), len),
                    )
                };
                into.iter_mut().zip(from).for_each(|(into, &from)| *into = target.reducer.join(*into, from));
            }
        }
    }
}
