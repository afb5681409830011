//! `parallel_reduce` in one launch, with the same grouping on every run.
//!
//! Each lane folds the items that lie a whole grid apart. Each block joins its lanes' values as a tree
//! and stores the result. The block that does so last joins all those results, in the order of the
//! blocks, and writes the total straight to host memory.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_atomics::AtomicRef;
use einkorn_atomics::order::AcqRel;
use einkorn_primitives::kernel::{BLOCK, Kernel};
use einkorn_primitives::{Mode, lane, memory};
use einkorn_runtime::{ErrorKind, Queue, Result, error};
use einkorn_views::{Bind, Point};

use super::grid::{Grid, Plan};
use super::scatter::{self, Clear, Merge};
use crate::patterns::Job;
use crate::reduction::Combine;
use crate::{Policy, body};

/// The most global memory for the trees of values that are too large for shared memory. It limits the
/// number of blocks.
const SPILL_BYTES: usize = 256 << 20;

/// A block's shared memory starts with whether it is the last. Its tree follows, if that fits.
const TREE_OFFSET: usize = lane::SHARED_ALIGN;

const fn tree_is_shared<T>() -> bool {
    size_of::<T>() <= 128 && align_of::<T>() <= lane::SHARED_ALIGN
}

#[derive(Clone, Copy)]
struct Args<A, T> {
    grid: Grid,
    args: A,
    /// One value for each block; then a tree for each, unless they are in shared memory.
    workspace: *mut T,
    total: *mut T,
}

struct Reduce<I, A, R, T, S, F>(PhantomData<(I, A, R, T, S, F)>);

impl<I: Point, A: Bind<I>, R: Combine<T, S>, T: Copy + 'static, S: 'static, F> Kernel
    for Reduce<I, A, R, T, S, F>
where
    F: for<'k> Fn(I, A::Item<'k>) -> T + Copy + 'static,
{
    type Args = Args<A, T>;
    type Captures = (R, F);
    type Body = F;

    #[inline(always)]
    unsafe fn lane(Args { grid, args, workspace, total }: &Self::Args, (reducer, body): &Self::Captures) {
        // SAFETY: the grid lies in a domain that was checked, and each of its one-row items goes to one
        // lane. `reduce` sized the workspace and the shared memory.
        unsafe {
            let (mut args, workspace) = (args.on_device(), memory::global(workspace.cast()).cast::<T>());
            let tree = Tree::new(workspace);
            let mut mine = tree.open(*reducer);
            args.each_scatter(&mut Clear);
            grid.stride(|index| {
                let mut value = MaybeUninit::uninit();
                body::run(&args, body, Mode::Device, index, 1, 1, value.as_mut_ptr());
                mine = reducer.combine(mine, value.assume_init());
            });
            args.each_scatter(&mut Merge);
            tree.join_grid(*reducer, mine, workspace, memory::global(total.cast()).cast());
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
    fn new(workspace: *mut T) -> Self {
        let places = match const { tree_is_shared::<T>() } {
            true => lane::shared().wrapping_add(TREE_OFFSET).cast(),
            false => {
                workspace.wrapping_add(lane::blocks() as usize + lane::block() as usize * BLOCK as usize)
            }
        };
        Self { places, is_last: lane::shared().cast() }
    }

    /// Initialises this lane's part, so that the others read valid values even if it faults. Returns the
    /// identity.
    ///
    /// # Safety
    ///
    /// Every lane calls it first, with the memory that [`reduce`] provides.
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

    /// Joins the values of all lanes into `*total`.
    ///
    /// # Safety
    ///
    /// Every lane calls it once, after [`open`](Self::open).
    #[inline(always)]
    unsafe fn join_grid<R: Combine<T, S>, S>(&self, reducer: R, mut mine: T, results: *mut T, total: *mut T) {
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
                    other = other.wrapping_add(BLOCK);
                }
            }
            if lane::thread() == 0 {
                total.write(self.places.read());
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
        let mut width = BLOCK as usize;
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

/// # Safety
///
/// `job` was checked against `args`, which stay valid during the call.
pub(crate) unsafe fn reduce<
    P: Policy,
    A: Bind<P::Index>,
    R: Combine<T, S>,
    T: Copy + 'static,
    S: 'static,
    F,
>(
    queue: &Queue,
    job: &Job<'_>,
    mut args: A,
    reducer: R,
    body: F,
) -> Result<T>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy + 'static,
{
    let tree_bytes = BLOCK as usize * size_of::<T>();
    let shared_bytes = TREE_OFFSET + if tree_is_shared::<T>() { tree_bytes } else { 0 };
    let kernel = P::descriptor::<Reduce<P::Index, A, R, T, S, F>, false>();
    let mut launch = queue.prepare(job.label, job.buffers, kernel)?;
    if job.count == 0 {
        launch.wait()?;
        drop(launch);
        return Ok(reducer.neutral());
    }

    let resident_blocks = scatter::route(&mut launch, &mut args, job.count, shared_bytes)?.resident_blocks;
    let (max_blocks, values_per_block) = match tree_is_shared::<T>() {
        true => (resident_blocks, 1),
        false => (resident_blocks.min((SPILL_BYTES / tree_bytes.max(1)).max(1) as u32), 1 + BLOCK),
    };
    let layout = Layout::array::<T>((max_blocks * values_per_block) as usize).map_err(|_| {
        error(ErrorKind::TooLarge, format_args!("the value that kernel {:?} reduces is too large", job.label))
    })?;
    let workspace = launch.workspace(layout)?.cast::<T>();
    // SAFETY: each launch below is waited for.
    let total = unsafe { launch.mailbox(Layout::new::<T>()) }?.cast::<T>();

    let (captures, mut parts) = ((reducer, body), Vec::new());
    Grid::cover(&job.domain, Plan { rank: P::Index::RANK, enough_items: usize::MAX }, &mut |grid| {
        let args = Args { grid: *grid, args, workspace, total };
        // SAFETY: the caller's promise, and these are the kernel's parameter types. A launch that ends
        // without a fault has written the total.
        unsafe {
            launch.enqueue(
                grid.blocks().min(max_blocks),
                (&raw const args).cast(),
                (&raw const captures).cast(),
            )?;
            launch.wait()?;
            parts.push(total.read());
        }
        Ok(())
    })?;
    // The reducer is the user's code, so it does not run while the queue is held.
    drop(launch);
    Ok(parts.into_iter().reduce(|a, b| reducer.combine(a, b)).unwrap_or_else(|| reducer.neutral()))
}
