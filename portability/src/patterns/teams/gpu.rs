//! Teams on a GPU: each is a block, all of whose threads run its body.
//!
//! That is right only if no program can tell it from one thread running the body, which the device compiler checks. Without
//! its verdict, the emulator has one thread of the block run the team, as a CPU does.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_primitives::kernel::{self, Kernel, MAX_BLOCK, Tuning};
use einkorn_primitives::{Mode, memory, simt};
use einkorn_runtime::{Launch, Queue, Result, UseList};
use einkorn_views::{Bind, Scratches};

use crate::Policy;
use crate::gpu::grid::{Plan, ThreadMap};
use crate::gpu::{BLOCK, RESERVED_BYTES};
use crate::launch::Sink;
use crate::launch::body;
use crate::launch::checked::CheckedLaunch;
use crate::launch::domain::Domain;
use crate::launch::index_map::IndexMap;
use crate::patterns::reduce::across_blocks::{AcrossBlocks, blocks_for};
use crate::patterns::scatter::gpu::{self as scatter, Clear, Merge};
use crate::patterns::teams::{ScratchSizes, Team, seat};
use crate::reduction::Fold;
use crate::reduction::{MAX_VALUE_BYTES, too_large};

/// The most large scratch of a launch, unless one team needs more. It limits the number of blocks.
const LARGE_BYTES: usize = 1 << 30;

/// The teams of one launch.
struct League<P: Policy, A, C> {
    grid: P::ThreadMap,
    /// Whether the grid stands for a league that is empty.
    is_empty: bool,
    index_map: IndexMap<P, A>,
    args: A,
    room: ScratchSizes<C>,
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

    /// Runs this block's teams, which lie a whole launch apart if it `strides`, and shows each result to `visit`.
    ///
    /// # Safety
    ///
    /// Every lane calls it once, in a launch that [`arrange`] has shaped.
    #[inline(always)]
    unsafe fn run<T, F>(&self, strides: bool, body: &F, mut visit: impl FnMut(T))
    where
        F: for<'k> Fn(&mut Team, P::Index, A::Item<'k>, C::Parts<'k>) -> T + Copy,
    {
        // SAFETY: the caller's promise. The grid lies in a domain that was checked, and each of its one-row items goes
        // to one block. Its lanes all bind it, but can write only through nested calls.
        unsafe {
            let large =
                memory::global(self.large).wrapping_add(simt::block_index() as usize * self.room.bytes[1]);
            let is_uniform = cfg!(has_device_compiler) && simt::is_uniform();
            let body = seat::<P::Index, A, C, T, F>(
                self.room,
                P::VECTOR_LANES,
                is_uniform,
                [simt::shared_memory().add(RESERVED_BYTES), large],
                *body,
            );
            let (mut args, mut item) = ((self.index_map, self.args.on_device()), simt::block_index());
            args.1.each_scatter(&mut Clear);
            if strides && self.is_empty {
                return;
            }
            loop {
                if let Some((at, _)) =
                    self.grid.locate(item).filter(|_| is_uniform || simt::thread_index() == 0)
                {
                    let mut value = MaybeUninit::uninit();
                    body::run(
                        &args,
                        &body,
                        Mode::Device,
                        self.index_map.index(true, at),
                        1,
                        1,
                        value.as_mut_ptr(),
                    );
                    visit(value.assume_init());
                }
                item = item.wrapping_add(simt::block_count());
                if !strides || item >= self.grid.items() {
                    break;
                }
                if const { C::HAS[0] || C::HAS[1] } {
                    BLOCK.wait();
                }
            }
            args.1.each_scatter(&mut Merge);
        }
    }
}

/// The shape of a launch.
struct Shape {
    lanes: u32,
    /// The most blocks that are worth having, if each takes several teams.
    blocks: u32,
    /// Their large scratch.
    large: Layout,
}

/// Chooses the lanes of a team, and routes the scatters.
fn arrange<P: Policy, A: Bind<P::Index>, C>(
    launch: &mut Launch<'_>,
    checked: &mut CheckedLaunch<P, A>,
    room: &ScratchSizes<C>,
    reduces: bool,
) -> Result<Shape> {
    let (teams, shared_bytes) = (checked.extent.count.max(1), RESERVED_BYTES + room.bytes[0]);
    let lanes = if P::IS_SIZED { P::TUNING.block } else { choose_lanes(launch, teams, shared_bytes)? };
    launch.shape(lanes, shared_bytes)?;
    let routed =
        scatter::route(launch, &mut checked.args, teams.saturating_mul(lanes as usize), lanes, shared_bytes)?;
    let wanted = if reduces { blocks_for(teams, 1, routed.resident_blocks) } else { routed.resident_blocks };
    let blocks = teams.min(wanted as usize).min((LARGE_BYTES / room.bytes[1].max(1)).max(1));
    let large =
        Layout::from_size_align(blocks * room.bytes[1], simt::SHARED_ALIGN).expect("the room was checked");
    Ok(Shape { lanes, blocks: blocks as u32, large })
}

/// The usual number, or fewer if the kernel has no registers for those. More, as long as that keeps many more lanes of
/// the device busy, because the teams are few or their scratch is large.
fn choose_lanes(launch: &mut Launch<'_>, teams: usize, shared_bytes: usize) -> Result<u32> {
    let mut busy = |lanes: u32| Ok(teams.min(launch.shape(lanes, shared_bytes)? as usize) * lanes as usize);
    let mut lanes = kernel::BLOCK;
    while lanes > 64 && busy(lanes)? == 0 {
        lanes /= 2;
    }
    while lanes < MAX_BLOCK && 2 * busy(2 * lanes)? > 3 * busy(lanes)? {
        lanes *= 2;
    }
    Ok(lanes)
}

/// Calls `launch` with the leagues that cover the job's.
fn cover<P: Policy, A: Copy, C: Copy>(
    &CheckedLaunch { extent, index_map, args }: &CheckedLaunch<P, A>,
    room: ScratchSizes<C>,
    large: *mut u8,
    mut launch: impl FnMut(League<P, A, C>) -> Result<()>,
) -> Result<()> {
    let is_empty = extent.count == 0;
    let domain = if is_empty { &Domain::POINT } else { &extent.domain };
    P::ThreadMap::cover(domain, Plan { enough_items: usize::MAX }, &mut |&grid| {
        launch(League { grid, is_empty, index_map, args, room, large })
    })
}

struct ForEach<P, A, C, F>(PhantomData<(P, A, C, F)>);

impl<P: Policy, A: Bind<P::Index>, C: Scratches, F> ForEach<P, A, C, F> {
    const STRIDES: bool = A::SCATTERS || C::HAS[1];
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
        // SAFETY: `for_each` shaped the launch.
        unsafe { league.run(Self::STRIDES, body, |()| ()) }
    }
}

/// # Safety
///
/// `uses` describes the job's arguments, which are valid for a launch that is queued now. The room suits the device.
pub(crate) unsafe fn for_each<P: Policy, A: Bind<P::Index>, C: Scratches, F>(
    queue: &Queue,
    label: &str,
    uses: &dyn UseList,
    mut checked: CheckedLaunch<P, A>,
    room: ScratchSizes<C>,
    body: F,
) -> Result<()>
where
    F: for<'k> Fn(&mut Team, P::Index, A::Item<'k>, C::Parts<'k>) + Copy + 'static,
{
    let mut launch = queue.prepare(label, uses, P::descriptor::<ForEach<P, A, C, F>>())?;
    if checked.extent.count == 0 {
        return launch.skip();
    }
    let shape = arrange(&mut launch, &mut checked, &room, false)?;
    let large = if C::HAS[1] { launch.workspace(shape.large)? } else { std::ptr::null_mut() };
    let max_blocks = if ForEach::<P, A, C, F>::STRIDES { shape.blocks } else { u32::MAX };
    cover(&checked, room, large, |league| {
        let blocks = league.grid.items().min(max_blocks);
        // SAFETY: the caller's promise, and these are the kernel's parameter types.
        unsafe { launch.enqueue(blocks, (&raw const league).cast(), (&raw const body).cast()) }
    })
}

#[expect(clippy::type_complexity, reason = "it only names the kernel")]
struct Reduce<P, A, C, R, T, S, F, O>(PhantomData<(P, A, C, R, T, S, F, O)>);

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
    unsafe fn run_thread((league, gather): &Self::Args, (reducer, body): &Self::Captures) {
        // SAFETY: `reduce` shaped the launch, and sized the workspace.
        unsafe {
            let mut seat = gather.open(*reducer, false);
            league.run(true, body, |value| {
                if simt::thread_index() == 0 {
                    seat.mine = reducer.absorb(seat.mine, value, seat.spill);
                }
            });
            gather.close(*reducer, seat);
        }
    }
}

/// Reduces into `sink`.
///
/// # Safety
///
/// As for [`for_each`] and [`reduce`](super::reduce).
pub(crate) unsafe fn reduce<
    P: Policy,
    A: Bind<P::Index>,
    C: Scratches,
    R: Fold<T, S>,
    T: 'static,
    S: 'static,
    F,
    O: Sink<T>,
>(
    queue: &Queue,
    label: &str,
    uses: &dyn UseList,
    mut checked: CheckedLaunch<P, A>,
    room: ScratchSizes<C>,
    sink: O,
    captures: (R, F),
) -> Result<O::Output>
where
    F: for<'k> Fn(&mut Team, P::Index, A::Item<'k>, C::Parts<'k>) -> T + Copy + 'static,
{
    if const { size_of::<T>() > MAX_VALUE_BYTES } {
        return Err(too_large(label, size_of::<T>()));
    }
    let mut launch = queue.prepare(label, uses, P::descriptor::<Reduce<P, A, C, R, T, S, F, O>>())?;
    let Shape { lanes, blocks, large } = arrange(&mut launch, &mut checked, &room, true)?;
    let max_blocks = AcrossBlocks::<R, T, S, O>::limit(blocks, lanes);
    // SAFETY: the caller's promise, and these are the kernel's parameter types.
    unsafe {
        sink.collect(&mut launch, |launch: &mut Launch<'_>, sink| {
            let (mut gather, large) =
                AcrossBlocks::<R, T, S, O>::new(launch, label, [max_blocks, lanes], large, sink)?;
            cover(&checked, room, large, |league| {
                let (args, blocks) = ((league, gather), league.grid.items().min(max_blocks));
                gather.continues = true;
                launch.enqueue(blocks, (&raw const args).cast(), (&raw const captures).cast())
            })
        })
    }
}
