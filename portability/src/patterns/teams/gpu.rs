//! Teams on a GPU. Each team is a block, and all its threads run the team's body.
//!
//! That is right only if no program can tell it from one thread running the body, which the device compiler checks. In
//! a build without that check, the emulator runs each team on one thread of the block, as a CPU does.

use std::alloc::Layout;
use std::marker::PhantomData;

use einkorn_primitives::kernel::{self, Kernel, MAX_BLOCK, Tuning};
use einkorn_primitives::{memory, simt, warp};
use einkorn_runtime::{Launch, Result};
use einkorn_views::{Bind, Scratches};

use crate::Policy;
use crate::gpu::grid::ThreadMap;
use crate::gpu::{BLOCK, RESERVED_BYTES};
use crate::launch::Sink;
use crate::launch::body;
use crate::launch::checked::CheckedLaunch;
use crate::launch::domain::Domain;
use crate::launch::index_map::IndexMap;
use crate::patterns::reduce::across_blocks::{AcrossBlocks, blocks_for};
use crate::patterns::scatter::gpu::{self as scatter, Clear, Merge};
use crate::patterns::teams::{ScratchSizes, Team, team_kernel};
use crate::reduction::Fold;

/// The most large scratch of a launch, unless one team needs more. It limits the number of blocks.
const LARGE_BYTES: usize = 1 << 30;

/// The teams of one launch.
pub(crate) struct League<P: Policy, A, C> {
    pub grid: P::ThreadMap,
    /// Whether the grid stands for a league that is empty.
    is_empty: bool,
    index_map: IndexMap<P, A>,
    args: A,
    sizes: ScratchSizes<C>,
    /// The large scratch of the first block.
    large: *mut u8,
}

impl<P: Policy, A: Copy, C: Copy> Clone for League<P, A, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: Policy, A: Copy, C: Copy> Copy for League<P, A, C> {}

impl<P: Policy, A: Bind<P::Index>, C: Scratches> League<P, A, C> {
    const TUNING: Tuning = if P::IS_SIZED { P::TUNING } else { Tuning { block: 0, ..P::TUNING } };

    /// Runs this block's team, or in a grid-stride loop several if it `strides`. Passes each result to `visit`.
    ///
    /// # Safety
    ///
    /// Every thread calls it once, in a launch that [`arrange`] has shaped.
    #[inline(always)]
    unsafe fn run<T, F>(&self, strides: bool, body: &F, mut visit: impl FnMut(T))
    where
        F: for<'k> Fn(&mut Team, P::Index, A::Item<'k>, C::Parts<'k>) -> T + Copy,
    {
        // SAFETY: `arrange` gave each block its scratch, and all its threads make each call of the body.
        let (is_uniform, body) = unsafe {
            let large =
                memory::global(self.large).wrapping_add(simt::block_index() as usize * self.sizes.bytes[1]);
            let is_uniform = cfg!(has_device_compiler) && simt::is_uniform();
            let lanes = P::VECTOR_LANES.map(|lanes| if warp::has_lanes() { lanes } else { 1 });
            let levels = [simt::shared_memory().add(RESERVED_BYTES), large];
            (is_uniform, team_kernel::<P::Index, A, C, T, F>(self.sizes, lanes, is_uniform, levels, *body))
        };
        // SAFETY: this is a thread of the launch of these arguments.
        let (mut args, mut item) = ((self.index_map, unsafe { self.args.on_device() }), simt::block_index());
        // SAFETY: every thread of the block clears, before its first iteration.
        unsafe { args.1.each_scatter(&mut Clear) };
        if strides && self.is_empty {
            return;
        }
        loop {
            if let Some((at, _)) = self.grid.locate(item).filter(|_| is_uniform || simt::thread_index() == 0)
            {
                // SAFETY: the grid lies in the checked range, and each index goes to one block. All its threads bind the
                // index, but they can write only through nested calls.
                visit(unsafe { body::run_one(&args, &body, self.index_map.index(true, at)) });
            }
            item = item.wrapping_add(simt::block_count());
            if !strides || item >= self.grid.items() {
                break;
            }
            if const { C::HAS[0] || C::HAS[1] } {
                // SAFETY: all threads of the block have the same items.
                unsafe { BLOCK.barrier() };
            }
        }
        // SAFETY: every thread of the block has run its last iteration.
        unsafe { args.1.each_scatter(&mut Merge) };
    }
}

/// The shape of a launch.
pub(crate) struct Shape {
    pub threads: u32,
    /// The most blocks that are worth having, if each takes several teams.
    pub blocks: u32,
    /// Their large scratch.
    pub large: Layout,
}

/// Chooses the size of a team, and the strategies of the scatters.
pub(super) fn arrange<P: Policy, A: Bind<P::Index>, C>(
    launch: &mut Launch<'_>,
    checked: &mut CheckedLaunch<P, A>,
    sizes: &ScratchSizes<C>,
    reduces: bool,
) -> Result<Shape> {
    let (teams, shared_bytes) = (checked.extent.count.max(1), RESERVED_BYTES + sizes.bytes[0]);
    let threads = if P::IS_SIZED { P::TUNING.block } else { choose_block_size(launch, teams, shared_bytes)? };
    launch.shape(threads, shared_bytes)?;
    let routed = scatter::route(
        launch,
        &mut checked.args,
        teams.saturating_mul(threads as usize),
        threads,
        shared_bytes,
    )?;
    let wanted = if reduces { blocks_for(teams, 1, routed.resident_blocks) } else { routed.resident_blocks };
    let blocks = teams.min(wanted as usize).min((LARGE_BYTES / sizes.bytes[1].max(1)).max(1));
    let large =
        Layout::from_size_align(blocks * sizes.bytes[1], simt::SHARED_ALIGN).expect("the room was checked");
    Ok(Shape { threads, blocks: blocks as u32, large })
}

/// Starts at the default block size. It halves that while the kernel's registers do not fit, and doubles it while that
/// keeps half as many threads again busy, as it does when the teams are few or their scratch is large. A team gets no more
/// threads than its nested calls can use.
fn choose_block_size(launch: &mut Launch<'_>, teams: usize, shared_bytes: usize) -> Result<u32> {
    let most =
        launch.busy_threads().map_or(MAX_BLOCK, |threads| threads.next_power_of_two().clamp(64, MAX_BLOCK));
    let mut busy =
        |threads: u32| Ok(teams.min(launch.shape(threads, shared_bytes)? as usize) * threads as usize);
    let mut threads = kernel::BLOCK.min(most);
    while threads > 64 && busy(threads)? == 0 {
        threads /= 2;
    }
    while threads < most && 2 * busy(2 * threads)? > 3 * busy(threads)? {
        threads *= 2;
    }
    Ok(threads)
}

/// Calls `launch` with each part of the league that fits one kernel launch.
pub(super) fn cover<P: Policy, A: Copy, C: Copy>(
    &CheckedLaunch { extent, index_map, args }: &CheckedLaunch<P, A>,
    sizes: ScratchSizes<C>,
    large: *mut u8,
    mut launch: impl FnMut(League<P, A, C>) -> Result<()>,
) -> Result<()> {
    let is_empty = extent.count == 0;
    let domain = if is_empty { &Domain::POINT } else { &extent.domain };
    P::ThreadMap::cover(domain, usize::MAX, &mut |&grid| {
        launch(League { grid, is_empty, index_map, args, sizes, large })
    })
}

pub(crate) struct ForEach<P, A, C, F>(PhantomData<(P, A, C, F)>);

impl<P: Policy, A: Bind<P::Index>, C: Scratches, F> ForEach<P, A, C, F> {
    pub(super) const STRIDES: bool = A::SCATTERS || C::HAS[1];
}

impl<P: Policy, A: Bind<P::Index>, C: Scratches, F> Kernel for ForEach<P, A, C, F>
where
    F: for<'k> Fn(&mut Team, P::Index, A::Item<'k>, C::Parts<'k>) + Copy + 'static,
{
    type Args = League<P, A, C>;
    type Captures = F;
    type Body = F;

    const TUNING: Tuning = League::<P, A, C>::TUNING;

    #[inline(always)]
    unsafe fn run_thread(league: &Self::Args, body: &F) {
        // SAFETY: `on_gpu` shaped the launch.
        unsafe { league.run(Self::STRIDES, body, |()| ()) }
    }
}

#[expect(clippy::type_complexity, reason = "it only names the kernel")]
pub(crate) struct Reduce<P, A, C, R, T, S, F, O>(PhantomData<(P, A, C, R, T, S, F, O)>);

impl<P: Policy, A: Bind<P::Index>, C: Scratches, R: Fold<T, S>, T: 'static, S: 'static, F, O: Sink<T>> Kernel
    for Reduce<P, A, C, R, T, S, F, O>
where
    F: for<'k> Fn(&mut Team, P::Index, A::Item<'k>, C::Parts<'k>) -> T + Copy + 'static,
{
    type Args = (League<P, A, C>, AcrossBlocks<R, T, S, O>);
    type Captures = (R, F);
    type Body = F;

    const TUNING: Tuning = AcrossBlocks::<R, T, S, O>::tuning(League::<P, A, C>::TUNING);

    #[inline(always)]
    unsafe fn run_thread((league, across): &Self::Args, (reducer, body): &Self::Captures) {
        // SAFETY: `on_gpu` shaped the launch, and sized the workspace.
        unsafe {
            let mut part = across.open(*reducer, false);
            league.run(true, body, |value| {
                if simt::thread_index() == 0 {
                    part.mine = reducer.absorb(part.mine, value, part.spill);
                }
            });
            across.close(*reducer, part);
        }
    }
}
