//! `parallel_reduce` in one launch, with the same grouping on every run.
//!
//! Each lane folds the items that lie a whole grid apart. Each block joins its lanes' values as a tree
//! and stores the result. The block that does so last joins all those results, in the order of the
//! blocks, and writes the total straight to host memory or to the views of the result.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_atomics::AtomicRef;
use einkorn_atomics::order::AcqRel;
use einkorn_primitives::kernel::{Kernel, Tuning};
use einkorn_primitives::{Mode, lane, memory};
use einkorn_runtime::{Buffers, ErrorKind, Launch, Queue, Result, error};
use einkorn_views::{Bind, Point, Store};

use super::grid::{Items, Plan};
use super::scatter::{self, Clear, Merge};
use crate::domain::Domain;
use crate::indexer::Indexer;
use crate::job::Job;
use crate::reduction::Combine;
use crate::{Policy, body};

/// The most global memory for the trees of values that are too large for shared memory. It limits the
/// number of blocks.
const SPILL_BYTES: usize = 256 << 20;

/// A block's shared memory starts with whether it is the last. Its tree follows, if that fits.
const TREE_OFFSET: usize = lane::SHARED_ALIGN;

#[inline(always)]
const fn tree_is_shared<T>(lanes: u32) -> bool {
    size_of::<T>() <= (32 << 10) / lanes as usize && align_of::<T>() <= lane::SHARED_ALIGN
}

/// Where the total goes.
trait Sink<T>: Copy + 'static {
    /// # Safety
    ///
    /// The caller is the one lane of the launch that does so.
    unsafe fn deliver(self, total: T);
}

impl<T: 'static> Sink<T> for *mut T {
    #[inline(always)]
    unsafe fn deliver(self, total: T) {
        // SAFETY: the caller's promise, and it is the queue's mailbox.
        unsafe { memory::global(self.cast()).cast::<T>().write(total) }
    }
}

#[derive(Clone, Copy)]
struct Views<O>(O);

impl<T, O: Store<T>> Sink<T> for Views<O> {
    #[inline(always)]
    unsafe fn deliver(self, total: T) {
        // SAFETY: the caller's promise.
        unsafe { self.0.on_device().store(total) }
    }
}

struct Args<P: Policy, A, T, O> {
    grid: P::Items,
    indexer: Indexer<P, A>,
    args: A,
    /// The total so far; then one value for each block; then a tree for each, unless they are in shared memory.
    workspace: *mut T,
    sink: O,
    /// Whether an earlier launch has left a total, because the range is too large for one.
    continues: bool,
    /// Whether the grid stands for a range that is empty.
    is_empty: bool,
}

impl<P: Policy, A: Copy, T, O: Copy> Clone for Args<P, A, T, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: Policy, A: Copy, T, O: Copy> Copy for Args<P, A, T, O> {}

struct Reduce<P, A, R, T, S, F, O>(PhantomData<(P, A, R, T, S, F, O)>);

impl<P: Policy, A: Bind<P::Index>, R: Combine<T, S>, T: Copy + 'static, S: 'static, F, O: Sink<T>> Kernel
    for Reduce<P, A, R, T, S, F, O>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy + 'static,
{
    type Args = Args<P, A, T, O>;
    type Captures = (R, F);
    type Body = F;

    const TUNING: Tuning = P::TUNING;

    #[inline(always)]
    unsafe fn lane(all: &Self::Args, (reducer, body): &Self::Captures) {
        // SAFETY: the grid lies in a domain that was checked, and each of its one-row items goes to one
        // lane. `enqueue` sized the workspace and the shared memory.
        unsafe {
            let (mut args, so_far) =
                ((all.indexer, all.args.on_device()), memory::global(all.workspace.cast()).cast::<T>());
            let tree = Tree::new(so_far.add(1), const { tree_is_shared::<T>(P::TUNING.block) });
            let mut mine = tree.open(*reducer);
            args.1.each_scatter(&mut Clear);
            if !all.is_empty {
                all.grid.stride(|at| {
                    let mut value = MaybeUninit::uninit();
                    body::run(
                        &args,
                        body,
                        Mode::Device,
                        all.indexer.index(true, at),
                        1,
                        1,
                        value.as_mut_ptr(),
                    );
                    mine = reducer.combine(mine, value.assume_init());
                });
            }
            args.1.each_scatter(&mut Merge);
            tree.join_grid(*reducer, mine, so_far.add(1), |total| {
                let total = if all.continues { reducer.combine(so_far.read(), total) } else { total };
                so_far.write(total);
                all.sink.deliver(total);
            });
        }
    }
}

/// Where a block joins its lanes' values.
///
/// Each test of a lane's number reads it anew. The host's optimiser does not know what a barrier is, and
/// would give each outcome of one test its own copy of the barriers behind it.
struct Tree<T> {
    /// One for each lane.
    places: *mut T,
    is_last: *mut bool,
}

impl<T: Copy> Tree<T> {
    #[inline(always)]
    fn new(workspace: *mut T, is_shared: bool) -> Self {
        let places = match is_shared {
            true => lane::shared().wrapping_add(TREE_OFFSET).cast(),
            false => workspace
                .wrapping_add(lane::blocks() as usize + lane::block() as usize * lane::threads() as usize),
        };
        Self { places, is_last: lane::shared().cast() }
    }

    /// Initialises this lane's part, so that the others read valid values even if it faults. Returns the
    /// identity.
    ///
    /// # Safety
    ///
    /// Every lane calls it first, with the memory that [`enqueue`] provides.
    #[inline(always)]
    unsafe fn open<R: Combine<T, S>, S>(&self, reducer: R) -> T {
        // SAFETY: the caller's promise; no lane reads before a barrier.
        unsafe {
            if lane::thread() == 0 {
                self.is_last.write(false);
            }
            let identity = reducer.neutral();
            self.places.add(lane::thread() as usize).write(identity);
            identity
        }
    }

    /// Joins the values of all lanes and has one lane `deliver` the total.
    ///
    /// # Safety
    ///
    /// Every lane calls it once, after [`open`](Self::open).
    #[inline(always)]
    unsafe fn join_grid<R: Combine<T, S>, S>(
        &self,
        reducer: R,
        mut mine: T,
        results: *mut T,
        deliver: impl FnOnce(T),
    ) {
        // SAFETY: the caller's promise. A barrier separates each write of shared memory from other lanes'
        // reads. The ticket orders the blocks' results before the last block's reads.
        unsafe {
            let ticket = &raw mut (*lane::status()).ticket;
            // The last block goes round twice, so that the code of the tree is there once.
            let mut is_final = lane::blocks() == 1;
            loop {
                self.join_block(reducer, mine);
                if is_final {
                    break;
                }
                if lane::thread() == 0 {
                    results.add(lane::block() as usize).write(self.places.read());
                    let delivered = AtomicRef::from_raw(ticket, Mode::Device).ordered(AcqRel).fetch_inc();
                    self.is_last.write(delivered == lane::blocks() - 1);
                }
                lane::barrier();
                if !self.is_last.read() {
                    return;
                }
                is_final = true;
                mine = reducer.neutral();
                let mut other = lane::thread();
                while other < lane::blocks() {
                    mine = reducer.combine(mine, results.add(other as usize).read());
                    other = other.wrapping_add(lane::threads());
                }
            }
            if lane::thread() == 0 {
                deliver(self.places.read());
                ticket.write(0);
            }
        }
    }

    /// Joins the values of a block's lanes into the first place, where lane 0 may read it.
    ///
    /// # Safety
    ///
    /// Every lane of the block calls it, and none is still reading a place.
    #[inline(always)]
    unsafe fn join_block<R: Combine<T, S>, S>(&self, reducer: R, mut mine: T) {
        let mut width = lane::threads() as usize;
        // SAFETY: in each round the upper half is only read, and each lane of the lower writes its own place.
        unsafe {
            self.places.add(lane::thread() as usize).write(mine);
            while width > 1 {
                width /= 2;
                lane::barrier();
                let thread = lane::thread() as usize;
                if thread < width {
                    mine = reducer.combine(mine, self.places.add(thread + width).read());
                    self.places.add(thread).write(mine);
                }
            }
        }
    }
}

/// Reduces, and waits for the total.
///
/// # Safety
///
/// `buffers` describes the job's arguments, which stay valid during the call. The thread is not recording.
pub(crate) unsafe fn reduce<
    P: Policy,
    A: Bind<P::Index>,
    R: Combine<T, S>,
    T: Copy + 'static,
    S: 'static,
    F,
>(
    queue: &Queue,
    label: &str,
    buffers: &dyn Buffers,
    job: Job<P, A>,
    captures: (R, F),
) -> Result<T>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy + 'static,
{
    let mut launch = queue.prepare(label, buffers, P::descriptor::<Reduce<P, A, R, T, S, F, *mut T>>())?;
    // SAFETY: the caller's promise. The turn waits, and launches that end without a fault have written the total.
    unsafe {
        let total = launch.mailbox(Layout::new::<T>())?.cast::<T>();
        let queued = enqueue(&mut launch, label, job, total, &captures);
        launch.wait().and(queued).map(|()| total.read())
    }
}

/// Queues a reduction into `result`.
///
/// # Safety
///
/// `buffers` describes the job's arguments and the result, which are valid for a launch that is queued now.
pub(crate) unsafe fn reduce_into<
    P: Policy,
    A: Bind<P::Index>,
    R: Combine<T, S>,
    T: Copy + 'static,
    S: 'static,
    F,
    O: Store<T>,
>(
    queue: &Queue,
    label: &str,
    buffers: &dyn Buffers,
    job: Job<P, A>,
    result: O,
    captures: (R, F),
) -> Result<()>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy + 'static,
{
    let mut launch = queue.prepare(label, buffers, P::descriptor::<Reduce<P, A, R, T, S, F, Views<O>>>())?;
    // SAFETY: the caller's promise.
    unsafe { enqueue::<P, A, T, _, _>(&mut launch, label, job, Views(result), &captures) }
}

/// # Safety
///
/// The launch is of [`Reduce`] for these types, and the job and the sink are valid for it.
unsafe fn enqueue<P: Policy, A: Bind<P::Index>, T, O: Sink<T>, C>(
    launch: &mut Launch<'_>,
    label: &str,
    Job { extent, indexer, mut args }: Job<P, A>,
    sink: O,
    captures: &C,
) -> Result<()> {
    let (block, is_shared) = (P::TUNING.block, tree_is_shared::<T>(P::TUNING.block));
    let tree_bytes = block as usize * size_of::<T>();
    let shared_bytes = TREE_OFFSET + if is_shared { tree_bytes } else { 0 };
    let resident_blocks =
        scatter::route(launch, &mut args, extent.count, block, shared_bytes)?.resident_blocks;
    let (max_blocks, values_per_block) = match is_shared {
        true => (resident_blocks, 1),
        false => (resident_blocks.min((SPILL_BYTES / tree_bytes.max(1)).max(1) as u32), 1 + block),
    };
    let layout = Layout::array::<T>((1 + max_blocks * values_per_block) as usize).map_err(|_| {
        error(ErrorKind::TooLarge, format_args!("the value that kernel {label:?} reduces is too large"))
    })?;
    let (workspace, is_empty, mut continues) =
        (launch.workspace(layout)?.cast::<T>(), extent.count == 0, false);
    let domain = if is_empty { &Domain::POINT } else { &extent.domain };
    P::Items::cover(domain, Plan { rank: P::Index::RANK, enough_items: usize::MAX }, &mut |grid| {
        let args = Args::<P, A, T, O> { grid: *grid, indexer, args, workspace, sink, continues, is_empty };
        continues = true;
        let blocks = grid.items().div_ceil(block).min(max_blocks);
        // SAFETY: the caller's promise, and these are the kernel's parameter types.
        unsafe { launch.enqueue(blocks, (&raw const args).cast(), std::ptr::from_ref(captures).cast()) }
    })
}
