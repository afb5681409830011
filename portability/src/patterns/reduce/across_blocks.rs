//! Combines the values of all threads of a launch, with the same grouping on every run.
//!
//! Each block combines its threads' values as a tree, and stores the result. The last block to do so combines all those
//! results in block order, and writes the total straight to host memory or to the result's views.

use std::alloc::Layout;
use std::marker::PhantomData;

use einkorn_atomics::AtomicRef;
use einkorn_atomics::internal::exact::Words;
use einkorn_atomics::order::AcqRel;
use einkorn_primitives::kernel::Tuning;
use einkorn_primitives::tuning::gpu::TERMS_PER_THREAD;
use einkorn_primitives::{Mode, memory, simt};
use einkorn_runtime::{ErrorKind, Launch, Result, error};

use crate::gpu::BLOCK;
use crate::launch::Sink;
use crate::reduction::{Fold, SPILL_COPIES};

/// The most global memory for the trees of values that are not in shared memory. It limits the number of blocks.
const TREES_BYTES: usize = 256 << 20;

/// The number of blocks for `terms` terms, of which a block takes `at_once`. It is the number of `resident` blocks, or
/// a multiple of it if a thread's running sum would get long enough to lose accuracy.
#[inline]
pub(crate) fn blocks_for(terms: usize, at_once: u32, resident: u32) -> u32 {
    // A range with more is cut into several launches.
    let terms = terms.min(1 << 31);
    resident * terms.div_ceil(resident as usize * at_once as usize * TERMS_PER_THREAD).max(1) as u32
}

/// A block's shared memory starts with a flag that says whether it is the last block. Its tree may follow.
pub(crate) const TREE_OFFSET: usize = simt::SHARED_ALIGN;

/// The memory in which the threads combine a total of `T` with the reducer `R`.
pub(crate) struct AcrossBlocks<R, T, S, O> {
    /// The total so far; then one value for each block; then a tree for each, unless they are in shared memory.
    values: *mut u8,
    /// For an exact sum: the total of the spilled words, and then the copies that the blocks spill into.
    spill: *mut u8,
    sink: O,
    /// Whether an earlier launch has left a total, because the range is too large for one.
    pub continues: bool,
    reduction: PhantomData<(R, T, S)>,
}

impl<R, T, S, O: Copy> Clone for AcrossBlocks<R, T, S, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R, T, S, O: Copy> Copy for AcrossBlocks<R, T, S, O> {}

/// One thread's running value, and where it goes.
pub(crate) struct ThreadPart<Q> {
    /// The block's tree, with a place for each thread.
    tree: *mut Q,
    pub spill: Words,
    pub mine: Q,
}

impl<R: Fold<T, S>, T, S, O: Sink<T>> AcrossBlocks<R, T, S, O> {
    pub(crate) const fn tuning(wanted: Tuning) -> Tuning {
        Tuning { fused: if R::IS_EXACT { 0 } else { wanted.fused }, ..wanted }
    }

    /// Limits `blocks` so that their trees of `tree_len` places fit the budget of global memory.
    pub(crate) fn limit(blocks: u32, tree_len: u32) -> u32 {
        let tree_bytes = tree_len as usize * size_of::<R::Partial>();
        blocks.min((TREES_BYTES / tree_bytes.max(1)).max(1) as u32)
    }

    /// Takes the launch's workspace, and returns it for the caller's `own` use too.
    pub(crate) fn new(
        launch: &mut Launch<'_>,
        label: &str,
        [blocks, tree_len]: [u32; 2],
        own: Layout,
        sink: O,
    ) -> Result<(Self, *mut u8)> {
        let words = (1 + SPILL_COPIES) * R::SPILL;
        let layouts = Layout::array::<R::Partial>((1 + blocks * (1 + tree_len)) as usize)
            .and_then(|values| own.extend(values))
            .and_then(|(all, values)| Ok((all.extend(Layout::array::<i64>(words)?)?, values)));
        let ((all, spill), values) = layouts.map_err(|_| {
            error(ErrorKind::TooLarge, format_args!("the value that kernel {label:?} reduces is too large"))
        })?;
        let start = launch.workspace(all)?;
        let (values, spill) = (start.wrapping_add(values), start.wrapping_add(spill));
        if const { R::SPILL > 0 } {
            // SAFETY: the words are in the workspace.
            unsafe { launch.clear(spill.cast(), words) }?;
        }
        Ok((Self { values, spill, sink, continues: false, reduction: PhantomData }, start))
    }

    /// Initialises this thread's place in the tree, so that the others read a valid value even if it faults.
    ///
    /// # Safety
    ///
    /// Every thread calls it first. The tree has room in shared memory if it `is_shared`, and else in the workspace.
    #[inline(always)]
    pub(crate) unsafe fn open(&self, reducer: R, is_shared: bool) -> ThreadPart<R::Partial> {
        // SAFETY: the tree has room, and no thread reads it before a barrier.
        unsafe {
            let own =
                simt::block_count() as usize + simt::block_index() as usize * simt::block_size() as usize;
            let tree = match is_shared {
                true => simt::shared_memory().add(TREE_OFFSET).cast(),
                false => self.so_far().add(1).add(own),
            };
            if simt::thread_index() == 0 {
                simt::shared_memory().cast::<bool>().write(false);
            }
            let mine = reducer.empty();
            tree.add(simt::thread_index() as usize).write(mine);
            let words = Words { start: memory::global(self.spill).cast(), stride: 1, mode: Mode::Device };
            ThreadPart {
                tree,
                spill: words.skip((1 + simt::block_index() as usize % SPILL_COPIES) * R::SPILL),
                mine,
            }
        }
    }

    #[inline(always)]
    fn so_far(&self) -> *mut R::Partial {
        // SAFETY: the workspace is in global memory, and only the methods for GPU threads call this.
        unsafe { memory::global(self.values).cast() }
    }

    /// Combines the values of all threads, and has one thread deliver the total.
    ///
    /// Each test of the thread's index reads it anew. The host's optimiser does not know what a barrier is, and would give
    /// each outcome of a single test its own copy of the barriers behind it.
    ///
    /// # Safety
    ///
    /// Every thread calls it once, with what [`open`](Self::open) returned.
    #[inline(always)]
    pub(crate) unsafe fn close(
        &self,
        reducer: R,
        ThreadPart { tree, spill, mut mine }: ThreadPart<R::Partial>,
    ) {
        let (so_far, is_last) = (self.so_far(), simt::shared_memory().cast::<bool>());
        // SAFETY: the workspace has a result for each block after the total, and the status outlives the launch.
        let (results, ticket) = unsafe { (so_far.add(1), &raw mut (*simt::status()).ticket) };
        // The last block goes through this loop twice, so that the kernel has one copy of the tree's code.
        let mut is_final = simt::block_count() == 1;
        loop {
            // SAFETY: all threads of the block are here, and a barrier has followed the last read of the tree.
            unsafe { join_block(reducer, ThreadPart { tree, spill, mine }) };
            if is_final {
                break;
            }
            // SAFETY: the ticket orders each block's result and spills before the reads of the last block. The barrier
            // separates the write of the flag from its reads.
            unsafe {
                if simt::thread_index() == 0 {
                    results.add(simt::block_index() as usize).write(tree.read());
                    let delivered = AtomicRef::from_raw(ticket, Mode::Device).ordered(AcqRel).fetch_inc();
                    is_last.write(delivered == simt::block_count() - 1);
                }
                simt::barrier();
                if !is_last.read() {
                    return;
                }
            }
            (is_final, mine) = (true, reducer.empty());
            let mut other = simt::thread_index();
            while other < simt::block_count() {
                // SAFETY: this is the last block, so all results have been written.
                mine = unsafe { reducer.merge(mine, results.add(other as usize).read(), spill) };
                other = other.wrapping_add(simt::block_size());
            }
        }
        // SAFETY: only the last block gets here, and its first thread has written the root of the tree.
        unsafe {
            if simt::thread_index() == 0 {
                mine = if self.continues {
                    reducer.merge(so_far.read(), tree.read(), spill)
                } else {
                    tree.read()
                };
                so_far.write(mine);
            }
            let words = self.sum_spills();
            if simt::thread_index() == 0 {
                self.sink.deliver(reducer.finish(mine, words));
                ticket.write(0);
            }
        }
    }

    /// Adds up the copies of the spilled words, and returns the address of their sum.
    ///
    /// # Safety
    ///
    /// Every thread of the last block calls it.
    #[inline(always)]
    unsafe fn sum_spills(&self) -> *mut i64 {
        // SAFETY: the words are in the workspace. Each thread sums words of its own, between two barriers.
        unsafe {
            let words = memory::global(self.spill).cast::<i64>();
            if const { R::SPILL > 0 } {
                BLOCK.barrier();
                let mut word = simt::thread_index() as usize;
                while word < R::SPILL {
                    let copy = |copy: usize| words.add((1 + copy) * R::SPILL + word).read();
                    words.add(word).write((0..SPILL_COPIES).map(copy).fold(0, i64::wrapping_add));
                    word += simt::block_size() as usize;
                }
                BLOCK.barrier();
            }
            words
        }
    }
}

/// Combines the values of a block's threads into the first place of its tree, where thread 0 may read it.
///
/// # Safety
///
/// Every thread of the block calls it, and none is still reading the tree.
#[inline(always)]
unsafe fn join_block<R: Fold<T, S>, T, S>(
    reducer: R,
    ThreadPart { tree, spill, mut mine }: ThreadPart<R::Partial>,
) {
    let mut width = simt::block_size() as usize;
    // SAFETY: in each round the upper half is only read, and each thread of the lower half writes its own place.
    unsafe {
        tree.add(simt::thread_index() as usize).write(mine);
        while width > 1 {
            width /= 2;
            simt::barrier();
            let thread = simt::thread_index() as usize;
            if thread < width {
                mine = reducer.merge(mine, tree.add(thread + width).read(), spill);
                tree.add(thread).write(mine);
            }
        }
    }
}
