//! Scatters on a CPU: the choice of a strategy, and the threads' copies and caches.
//!
//! The copies and caches lie in the space's workspace, in one block for each partition. The first partition needs no
//! copy, since it updates the view itself.

use std::alloc::Layout;

use einkorn_atomics::internal::{Scatters, same_bits};
use einkorn_atomics::{Element, Reducer, Shape};
use einkorn_primitives::tuning::cpu::{
    ALL_COPIES_BYTES, MERGE_BYTES_PER_ATOMIC, MERGE_CHUNK_BYTES, PARALLEL_MERGE_BYTES, PRIVATE_COPY_BYTES,
    SCATTER_BYTES_PER_THREAD, SCATTER_CACHE_ITERATIONS,
};
use einkorn_runtime::{Host, Result, Workspace, partition};
use einkorn_views::{Cache, MAX_MOVED_BYTES, Raw, Strategy, Target, Visit};

use crate::cpu::Shared;

/// Copies start at multiples of this, so that no two threads share a cache line, or a pair of them.
const ALIGNMENT: usize = 128;

/// The arguments of a launch, with a strategy and memory for each scatter.
pub(crate) struct Routed<'a, A> {
    args: Shared<A>,
    partitions: usize,
    has_copies: bool,
    blocks: Shared<Blocks>,
    _workspace: Shared<Option<Workspace<'a>>>,
}

/// The memory of all partitions.
#[derive(Clone, Copy)]
struct Blocks {
    start: *mut u8,
    /// The size of each. It is zero if no scatter needs memory.
    bytes: usize,
}

impl Blocks {
    /// A scatter's memory in partition `part`, if the scatter has this strategy.
    fn memory<T, R>(self, target: &Target<'_, T, R>, strategy: Strategy, part: usize) -> Option<*mut u8> {
        let offset = part * self.bytes + target.route.offset as usize;
        (target.route.strategy == strategy).then(|| self.start.wrapping_add(offset))
    }

    fn copy<T, R>(self, target: &Target<'_, T, R>, part: usize) -> Option<*mut T> {
        Some(self.memory(target, Strategy::ThreadCopies, part).filter(|_| part > 0)?.cast())
    }

    fn cache<T: Copy, R>(self, target: &Target<'_, T, R>, part: usize) -> Option<*mut Cache<T>> {
        Some(self.memory(target, Strategy::ThreadCache, part)?.cast())
    }
}

impl<'a, A: Raw> Routed<'a, A> {
    #[inline]
    pub(crate) fn new(host: &'a Host, iterations: usize, partitions: usize, asked: A) -> Self {
        let choose = |budget| {
            let mut args = asked;
            let mut step = Choose { partitions, iterations, budget, bytes: 0, has_copies: false };
            // SAFETY: choosing touches no element.
            unsafe { args.each_scatter(&mut step) };
            (args, step)
        };
        let ((mut args, mut choice), mut workspace) = (choose(SCATTER_BYTES_PER_THREAD), None);
        if A::SCATTERS && choice.bytes > 0 {
            let all = Layout::from_size_align(choice.bytes * partitions, ALIGNMENT);
            workspace = all.ok().and_then(|all| host.workspace(all));
            if workspace.is_none() {
                (args, choice) = choose(0);
            }
        }
        let start = workspace.as_ref().map_or(std::ptr::null_mut(), Workspace::start);
        let (blocks, has_copies) = (Shared(Blocks { start, bytes: choice.bytes }), choice.has_copies);
        Self { args: Shared(args), partitions, has_copies, blocks, _workspace: Shared(workspace) }
    }

    /// # Safety
    ///
    /// As for [`Visit::visit`].
    #[inline(always)]
    unsafe fn step(&self, mut step: impl Visit) -> A {
        let mut args = *self.args.get();
        // SAFETY: the caller meets the conditions of the step.
        unsafe { args.each_scatter(&mut step) };
        args
    }

    /// Clears a partition's copies and caches, calls `iterations`, and flushes the caches.
    ///
    /// # Safety
    ///
    /// It is called once for each partition, while the views are borrowed.
    #[inline]
    pub(crate) unsafe fn run(&self, part: usize, iterations: &dyn Fn()) {
        // SAFETY: the partition's memory is this thread's, and the views are borrowed.
        unsafe {
            self.step(Clear(*self.blocks.get(), part));
            iterations();
            self.step(Flush(*self.blocks.get(), part));
        }
    }

    /// The arguments for a partition's iterations, which scatter into its copies and caches.
    #[inline(always)]
    pub(crate) fn of_partition(&self, part: usize) -> A {
        // SAFETY: this step touches no element.
        unsafe { self.step(Redirect(*self.blocks.get(), part)) }
    }

    /// Joins the copies into their views.
    ///
    /// # Safety
    ///
    /// Every partition has run, and the views are still borrowed.
    #[inline]
    pub(crate) unsafe fn merge(&self, host: &Host, label: &str) -> Result<()> {
        let bytes = self.blocks.get().bytes;
        if !A::SCATTERS || !self.has_copies {
            return Ok(());
        }
        let parts = if bytes * self.partitions < PARALLEL_MERGE_BYTES { 1 } else { self.partitions };
        // SAFETY: the copies are complete, and each part of the views is merged by one thread.
        let work = |part| unsafe {
            self.step(Merge { blocks: *self.blocks.get(), partitions: self.partitions, parts, part });
        };
        host.launch(label, parts, &work, &|| ())
    }
}

struct Choose {
    partitions: usize,
    iterations: usize,
    budget: usize,
    /// What the scatters so far take of the budget.
    bytes: usize,
    has_copies: bool,
}

impl Visit for Choose {
    #[inline]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        let Target { len, has_gaps, reducer, route, .. } = target;
        let [copy, cache] = [len * size_of::<T>(), cache_bytes::<T>()].map(|n| n.next_multiple_of(ALIGNMENT));
        let fits = |bytes| (1..=self.budget - self.bytes).contains(&bytes) && align_of::<T>() <= ALIGNMENT;
        let can_copy = fits(copy) && !has_gaps && reducer.has_blank();
        // An iteration is taken to make one contribution, with an atomic update for each piece.
        let (iterations, pieces) =
            (self.iterations / self.partitions.max(1), size_of::<T>() / reducer.piece_bytes().max(1));
        let most = PRIVATE_COPY_BYTES.max(ALL_COPIES_BYTES / self.partitions.max(1));
        let copy_pays = copy <= most.saturating_mul(pieces)
            && copy / MERGE_BYTES_PER_ATOMIC <= iterations.saturating_mul(pieces);
        let bytes;
        (route.strategy, bytes) = match route.strategy {
            _ if self.partitions <= 1 => (Strategy::Direct, 0),
            Strategy::Atomic => (Strategy::Atomic, 0),
            Strategy::ThreadCopies if can_copy => (Strategy::ThreadCopies, copy),
            Strategy::ThreadCache if fits(cache) => (Strategy::ThreadCache, cache),
            _ if can_copy && copy_pays => (Strategy::ThreadCopies, copy),
            _ if fits(cache) && iterations >= SCATTER_CACHE_ITERATIONS => (Strategy::ThreadCache, cache),
            _ => (Strategy::Atomic, 0),
        };
        route.offset = self.bytes as u32;
        self.bytes += bytes;
        self.has_copies |= route.strategy == Strategy::ThreadCopies;
    }
}

/// Zero if the elements are too large for a cache.
const fn cache_bytes<T: Copy>() -> usize {
    if size_of::<T>() <= MAX_MOVED_BYTES { size_of::<Cache<T>>() } else { 0 }
}

struct Clear(Blocks, usize);

impl Visit for Clear {
    #[inline]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        if let Some(copy) = self.0.copy(&target, self.1) {
            let blank = target.reducer.blank();
            // SAFETY: the copy is this partition's, and has room for the view.
            (0..target.len).for_each(|k| unsafe { copy.add(k).write(blank) });
        } else if let Some(cache) = self.0.cache(&target, self.1) {
            // SAFETY: the memory is this partition's.
            unsafe { Cache::clear(cache) }
        }
    }
}

struct Flush(Blocks, usize);

impl Visit for Flush {
    #[inline]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        if let Some(cache) = self.0.cache(&target, self.1) {
            // SAFETY: this partition cleared the cache and filled it, and the launch has not ended.
            unsafe { (*cache).flush(target.reducer) }
        }
    }
}

struct Redirect(Blocks, usize);

impl Visit for Redirect {
    #[inline(always)]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        *target.start = self.0.copy(&target, self.1).unwrap_or(*target.start);
        *target.cache = self.0.cache(&target, self.1).unwrap_or_default().cast();
    }
}

struct Merge {
    blocks: Blocks,
    partitions: usize,
    parts: usize,
    part: usize,
}

impl Visit for Merge {
    #[inline]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        if target.route.strategy != Strategy::ThreadCopies {
            return;
        }
        let (mine, chunk) = (
            partition(target.len, self.parts, self.part),
            (MERGE_CHUNK_BYTES / size_of::<T>().max(1)).max(1),
        );
        let blank = target.reducer.blank();
        for first in mine.clone().step_by(chunk) {
            let len = chunk.min(mine.end - first);
            for copy in (1..self.partitions).filter_map(|part| self.blocks.copy(&target, part)) {
                // SAFETY: this range of the view is this thread's, and the copies are complete.
                let (into, from) = unsafe {
                    (
                        std::slice::from_raw_parts_mut(target.start.add(first), len),
                        std::slice::from_raw_parts(copy.add(first), len),
                    )
                };
                for (into, from) in into.iter_mut().zip(from) {
                    // Untouched elements are skipped, since multiplying an infinite complex number by one gives a NaN.
                    *into = if same_bits(from, &blank) { *into } else { target.reducer.join(*into, *from) };
                }
            }
        }
    }
}
