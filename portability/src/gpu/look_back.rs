//! Decoupled look-back: how a tile of a single-pass scan learns the total of the tiles before it. Unlike CUB's, it
//! groups floats the same way on every run.
//!
//! Tiles form groups, with as many tiles as a warp has lanes. A tile publishes its own total, and scans those of the
//! earlier tiles of its group. The last tile of a group publishes the group's own total, and later the inclusive total
//! up to it. To learn what lies before its group, a tile takes the nearest inclusive total and adds the groups after it
//! one by one. Whichever it finds, the sum runs from left to right, and so has the same bits.
//!
//! It cannot hang. A tile waits only for earlier tiles, and publishes its own total first. A counter hands the tiles
//! out, so the earlier ones belong to blocks that are running. A whole warp polls in one loop and leaves it together,
//! so no lane waits for a lane of its own warp.
//!
//! Where a warp has one lane, a group has as many tiles as a block has threads, and the block scans each group behind the nearest inclusive
//! total. Such a device may not promise that a running block goes on while another waits. The kernel is then launched twice: the first [`Sweep`] only publishes each tile's own total, so that the second
//! never waits.

use std::alloc::Layout;
use std::mem::MaybeUninit;

use einkorn_primitives::fault::spin;
use einkorn_primitives::instruction::{Opcode, relaxed};
use einkorn_primitives::tuning::gpu::LOOK_BACK_PAUSE_NANOSECONDS;
use einkorn_primitives::{atomic, memory, simt, warp};
use einkorn_runtime::{Error, ErrorKind, Launch, Result, error};

use super::group::{BLOCK, Warp, lane, warp_number};
use crate::reduction::Combine;

/// Each four bytes of a value share an atomic word with one of these tags, so publishing a value needs no fence.
const OWN: u64 = 1 << 32;
const THROUGH: u64 = 2 << 32;

/// The fewest tiles of a group, on any device.
const LEAST_GROUP: usize = 32;

/// The words of a cache line. The tile counter and the groups' records each start a line.
const LINE_WORDS: usize = 16;

/// The tiles of a launch, and what they have published.
///
/// # Safety
///
/// All threads of a block with the reserved shared memory call the unsafe methods, on a tile that the block has taken.
#[derive(Clone, Copy)]
pub(crate) struct LookBack {
    /// A tile counter for each sweep, then a record for each tile, then a record for each group.
    words: *mut u64,
    /// The index of the first group's record.
    groups: usize,
    pub tiles: u32,
    sweep: Sweep,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sweep {
    Only,
    First,
    Second,
}

#[inline(always)]
unsafe fn publish<R: Combine<T, S>, T, S>(records: *mut u64, number: u32, tag: u64, mut value: T) {
    // SAFETY: the caller has a record of this number, and all accesses to it are atomic.
    unsafe {
        let mut at = records.add(number as usize * R::WORDS);
        R::each_word(&raw mut value, &mut |word| {
            atomic!(relaxed::<u64>(Opcode::Store), at, (tag | u64::from(word)).into(), 0);
            at = at.add(1);
            word
        });
    }
}

/// Reads a record into `value`, and returns the tag that all its words have. Without one, the value is not valid.
#[inline(always)]
unsafe fn poll<R: Combine<T, S>, T, S>(records: *mut u64, number: u32, value: &mut MaybeUninit<T>) -> u64 {
    // SAFETY: as in `publish`, and the bytes of `value` are initialised.
    unsafe {
        let (mut at, mut tag) = (records.add(number as usize * R::WORDS), OWN | THROUGH);
        R::each_word(value.as_mut_ptr(), &mut |_| {
            let word = atomic!(relaxed::<u64>(Opcode::Load), at, 0, 0) as u64;
            (at, tag) = (at.add(1), tag & word);
            word as u32
        });
        tag
    }
}

/// The tile whose input a block should prefetch while it works on `tile`. Memory would otherwise idle while blocks look back.
#[inline(always)]
pub(crate) fn tile_ahead(tile: u32, share: u32) -> usize {
    tile as usize + simt::block_count().div_ceil(share) as usize
}

/// Waits before a tile's first poll. A block's first tile does not, since a short launch is bound by its latency.
#[inline(always)]
fn linger(tile: u32) {
    if tile >= simt::block_count() {
        simt::pause(LOOK_BACK_PAUSE_NANOSECONDS);
    }
}

/// The group of a tile, and its place there.
#[inline(always)]
fn locate(tile: u32) -> (u32, u32) {
    (tile.wrapping_shr(simt::warp_size().trailing_zeros()), tile & simt::warp_size().wrapping_sub(1))
}

#[cold]
pub(crate) fn too_large(label: &str) -> Error {
    error(ErrorKind::TooLarge, format_args!("the scan of kernel {label:?} is too large for a GPU"))
}

impl LookBack {
    /// Takes the launch's workspace and queues its clearing, for values of `words` words. Also returns memory for the
    /// caller's `own` use.
    #[inline]
    pub(crate) fn new(
        launch: &mut Launch<'_>,
        label: &str,
        [tiles, words]: [usize; 2],
        own: Layout,
    ) -> Result<(Self, *mut u8)> {
        let count = i32::try_from(tiles).map_err(|_| too_large(label))? as u32;
        let groups = LINE_WORDS + (tiles * words).next_multiple_of(LINE_WORDS);
        let len = groups + tiles.div_ceil(LEAST_GROUP) * words;
        let (all, offset) =
            Layout::array::<u64>(len).and_then(|board| board.extend(own)).map_err(|_| too_large(label))?;
        let start = launch.workspace(all)?;
        // SAFETY: the words are in the workspace.
        unsafe { launch.clear(start.cast(), len) }?;
        Ok((
            Self { words: start.cast(), groups, tiles: count, sweep: Sweep::Only },
            start.wrapping_add(offset),
        ))
    }

    /// What to pass to each launch of the kernel, in order.
    #[inline]
    pub(crate) fn sweeps(self, launch: &Launch<'_>) -> impl Iterator<Item = Self> + use<> {
        let all: &[_] =
            if launch.limits().has_progress { &[Sweep::Only] } else { &[Sweep::First, Sweep::Second] };
        all.iter().map(move |&sweep| Self { sweep, ..self })
    }

    /// Whether this launch is that one of two sweeps.
    #[inline(always)]
    pub(crate) fn is(self, sweep: Sweep) -> bool {
        !warp::has_lanes() && self.sweep == sweep
    }

    /// Does the work of the first sweep, in place of [`look_back`](Self::look_back).
    #[inline(always)]
    pub(crate) unsafe fn publish_own<R: Combine<T, S>, T, S>(self, tile: u32, own: T) {
        if simt::thread_index() == 0 {
            // SAFETY: the tile has a record.
            unsafe { publish::<R, T, S>(self.word(LINE_WORDS), tile, OWN, own) };
        }
    }

    #[inline(always)]
    unsafe fn word(self, number: usize) -> *mut u64 {
        // SAFETY: the caller is a GPU thread, and asks for a word of the workspace.
        unsafe { memory::global(self.words.cast()).cast::<u64>().add(number) }
    }

    /// Has thread 0 take a tile for the block, which must then [`announce`](Self::announce) it.
    ///
    /// A block takes its next tile only after it has looked back. Otherwise that tile's successors would wait as long
    /// as it does.
    #[inline(always)]
    pub(crate) unsafe fn take(self) -> u32 {
        if simt::thread_index() == 0 {
            // SAFETY: the counter is in the workspace, and all accesses to it are atomic.
            unsafe {
                atomic!(relaxed::<u32>(Opcode::Add), self.word(self.is(Sweep::Second).into()), 1, 0) as u32
            }
        } else {
            0
        }
    }

    /// Broadcasts what thread 0 has taken, and returns `None` if no tile was left. A barrier must lie between two
    /// calls.
    #[inline(always)]
    pub(crate) unsafe fn announce(self, taken: u32) -> Option<u32> {
        let flag = simt::shared_memory().cast::<u32>();
        // SAFETY: the whole block is here, and the barrier separates the write of the flag from its reads.
        unsafe {
            if simt::thread_index() == 0 {
                flag.write(taken);
            }
            BLOCK.barrier();
            Some(flag.read()).filter(|&tile| tile < self.tiles)
        }
    }

    /// Publishes a tile's total, and returns the totals from `start` before the tile and through it. The second has the
    /// same bits as the next tile's first. It includes a barrier.
    ///
    /// `places` has room for three values, and is in use until the block's next barrier.
    #[inline(always)]
    pub(crate) unsafe fn look_back<R: Combine<T, S>, T: Copy, S>(
        self,
        reducer: R,
        tile: u32,
        [start, own]: [T; 2],
        places: *mut T,
    ) -> [T; 2] {
        // SAFETY: the first warp and the last poll at the same time and write different places, which are read after
        // the barrier.
        unsafe {
            if !warp::has_lanes() {
                return self.walk_back(reducer, tile, [start, own], places);
            }
            if warp_number() == 0 {
                let totals = self.within_group(reducer, tile, own);
                if lane() == 0 {
                    places.cast::<[T; 2]>().write(totals);
                }
            }
            if simt::thread_index() >= simt::block_size().wrapping_sub(simt::warp_size()) {
                let total = self.before_group(reducer, tile, start);
                if lane() == 0 {
                    places.add(2).write(total);
                }
            }
            BLOCK.barrier();
            let [before, through, earlier] = places.cast::<[T; 3]>().read();
            let ((group, number), through) = (locate(tile), reducer.combine(earlier, through));
            if simt::thread_index() == 0 && number == simt::warp_size().wrapping_sub(1) {
                publish::<R, T, S>(self.word(self.groups), group, THROUGH, through);
            }
            [reducer.combine(earlier, before), through]
        }
    }

    /// Like [`look_back`](Self::look_back), where a warp has one lane. It waits for nothing but the tiles' own totals.
    #[inline(always)]
    unsafe fn walk_back<R: Combine<T, S>, T: Copy, S>(
        self,
        reducer: R,
        tile: u32,
        [start, own]: [T; 2],
        places: *mut T,
    ) -> [T; 2] {
        let (group, mut value, mut rounds) = (tile.wrapping_shr(BLOCK.bits()), MaybeUninit::new(start), 0);
        // SAFETY: the whole block is here. Each earlier tile and group has a record, and a value is used only if it has a tag. Each
        // place has one writer, and a barrier before its readers.
        unsafe {
            let mut known = group;
            if simt::thread_index() == 0 {
                self.publish_own::<R, T, S>(tile, own);
                while known > 0
                    && poll::<R, T, S>(self.word(self.groups), known.wrapping_sub(1), &mut value) == 0
                {
                    known = known.wrapping_sub(1);
                }
                places.add(2).write(if known > 0 { value.assume_init() } else { start });
            }
            let (mut next, mut earlier) = (BLOCK.broadcast(MaybeUninit::new(known)), places.add(2).read());
            loop {
                let other = next.wrapping_shl(BLOCK.bits()) | simt::thread_index();
                value.write(if other == tile { own } else { reducer.neutral() });
                while other < tile && poll::<R, T, S>(self.word(LINE_WORDS), other, &mut value) == 0 {
                    spin(&mut rounds);
                }
                let (before, total) = BLOCK.scan(reducer, value.assume_init());
                if other.wrapping_sub(tile) < 2 {
                    places.add(other.wrapping_sub(tile) as usize).write(reducer.combine(earlier, before));
                }
                earlier = reducer.combine(earlier, total);
                if next == group {
                    break;
                }
                next = next.wrapping_add(1);
            }
            if simt::thread_index() == 0 && tile.wrapping_add(1).wrapping_shr(BLOCK.bits()) > group {
                places.add(1).write(earlier);
                publish::<R, T, S>(self.word(self.groups), group, THROUGH, earlier);
            }
            BLOCK.barrier();
            places.cast::<[T; 2]>().read()
        }
    }

    /// Publishes a tile's total. Returns the totals of its group before it, and through it. A whole warp calls this.
    #[inline(always)]
    unsafe fn within_group<R: Combine<T, S>, T: Copy, S>(self, reducer: R, tile: u32, own: T) -> [T; 2] {
        let ((group, number), mut rounds) = (locate(tile), 0);
        // SAFETY: the whole warp is here. Each lane leaves the loop with a valid value, and none has faulted.
        unsafe {
            if lane() == 0 {
                publish::<R, T, S>(self.word(LINE_WORDS), tile, OWN, own);
            }
            linger(tile);
            let mut value = MaybeUninit::new(own);
            loop {
                let other = tile.wrapping_sub(number).wrapping_add(lane());
                let is_known =
                    lane() >= number || poll::<R, T, S>(self.word(LINE_WORDS), other, &mut value) != 0;
                if simt::ballot(warp::everyone(), is_known.into()) == warp::everyone() {
                    break;
                }
                spin(&mut rounds);
            }
            // The later lanes contribute the identity, so that the user's operation sees no value twice.
            let through = Warp::whole()
                .scan(reducer, if lane() > number { reducer.neutral() } else { value.assume_init() });
            if lane() & number == simt::warp_size().wrapping_sub(1) {
                publish::<R, T, S>(self.word(self.groups), group, OWN, through);
            }
            [Warp::whole().previous(reducer, through, number), Warp::whole().pick::<R, T, S>(through, number)]
        }
    }

    /// The total before the group of a tile, from `start`. A whole warp calls this.
    #[inline(always)]
    unsafe fn before_group<R: Combine<T, S>, T: Copy, S>(self, reducer: R, tile: u32, start: T) -> T {
        let ((group, _), mut rounds, mut value) = (locate(tile), 0, MaybeUninit::new(start));
        linger(tile);
        // SAFETY: the whole warp is here. The lanes up to the nearest leave the loop with valid values.
        unsafe {
            let nearest = loop {
                let tag = match group.checked_sub(lane().wrapping_add(1)) {
                    Some(earlier) => poll::<R, T, S>(self.word(self.groups), earlier, &mut value),
                    None => THROUGH,
                };
                let nearest = simt::ballot(warp::everyone(), (tag & THROUGH != 0).into()).trailing_zeros();
                if simt::ballot(warp::everyone(), (tag != 0).into()).trailing_ones() > nearest {
                    break nearest;
                }
                spin(&mut rounds);
            };
            let value = if lane() <= nearest { value.assume_init() } else { start };
            warp::require(warp::everyone());
            let mut total = Warp::whole().pick::<R, T, S>(value, nearest);
            for from in (0..nearest).rev() {
                total = reducer.combine(total, Warp::whole().pick::<R, T, S>(value, from));
            }
            total
        }
    }
}
