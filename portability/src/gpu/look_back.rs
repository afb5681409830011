//! How a tile of a scan learns the total of those before it, in one pass, with the same grouping on every run.
//!
//! Tiles form groups of a warp's size. A tile publishes its own total, and scans those of the earlier tiles of its
//! group. The last tile of a group publishes the group's total, and later the total through the group. To learn what lies
//! before its group, a tile takes the nearest of the latter, and adds the groups behind that one by one. Whichever it
//! finds, that is the same sum from left to right.
//!
//! A tile waits only for earlier ones. Those have been taken by blocks that are running, since tiles are handed out by a
//! counter, and each publishes its own total before it waits. A whole warp polls in one loop, which it leaves together,
//! and no lane waits for one of its own warp. So lanes in lockstep cannot hang here.

use std::alloc::Layout;
use std::mem::MaybeUninit;

use einkorn_primitives::fault::spin;
use einkorn_primitives::instruction::{Opcode, relaxed};
use einkorn_primitives::{atomic, memory, simt, warp};
use einkorn_runtime::{ErrorKind, Launch, Result, error};

use super::group::{BLOCK, Warp, place, warp_number};
use crate::reduction::Combine;

/// Each four bytes of a value share an atomic word with a tag that says what it is, so publishing needs no fence.
const OWN: u64 = 1 << 32;
const THROUGH: u64 = 2 << 32;

/// The count of the tiles that have been taken, and the groups, have cache lines of their own.
const LINE_WORDS: usize = 16;

/// The tiles of a launch, and what they have published.
///
/// # Safety
///
/// Its unsafe methods are for the lanes of a block that has the reserved memory, and need a tile that it has taken.
#[derive(Clone, Copy)]
pub(crate) struct LookBack {
    /// The count of those that have been taken, the record of each, and that of each group.
    words: *mut u64,
    /// Where the last of these start.
    groups: usize,
    pub tiles: u32,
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

/// The group of a tile, and its place there.
#[inline(always)]
fn locate(tile: u32) -> (u32, u32) {
    (tile.wrapping_shr(simt::warp_size().trailing_zeros()), tile & simt::warp_size().wrapping_sub(1))
}

impl LookBack {
    /// Takes the launch's workspace and queues its clearing, for values of `words` words. Also returns memory for the
    /// caller's `own` use.
    ///
    /// # Safety
    ///
    /// The launch may queue kernels.
    #[inline]
    pub(crate) unsafe fn new(
        launch: &mut Launch<'_>,
        label: &str,
        [tiles, words]: [usize; 2],
        own: Layout,
    ) -> Result<(Self, *mut u8)> {
        let too_large = || {
            error(ErrorKind::TooLarge, format_args!("the scan of kernel {label:?} is too large for a GPU"))
        };
        let count = i32::try_from(tiles).map_err(|_| too_large())? as u32;
        let groups = LINE_WORDS + (tiles * words).next_multiple_of(LINE_WORDS);
        let len = groups + tiles.div_ceil(32) * words;
        let (all, offset) =
            Layout::array::<u64>(len).and_then(|board| board.extend(own)).map_err(|_| too_large())?;
        let start = launch.workspace(all)?;
        // SAFETY: the words are in the workspace.
        unsafe { launch.clear(start.cast(), len) }?;
        Ok((Self { words: start.cast(), groups, tiles: count }, start.wrapping_add(offset)))
    }

    #[inline(always)]
    unsafe fn word(self, number: usize) -> *mut u64 {
        // SAFETY: the caller is a lane, and asks for a word of the workspace.
        unsafe { memory::global(self.words.cast()).cast::<u64>().add(number) }
    }

    /// Has lane 0 take a tile for the block, which it must then [`announce`](Self::announce).
    ///
    /// A block takes the next only when it has looked back, or the successors of that would wait while it waits.
    #[inline(always)]
    pub(crate) unsafe fn take(self) -> u32 {
        if simt::thread_index() == 0 {
            // SAFETY: the caller's promise, and all accesses to the count are atomic.
            unsafe { atomic!(relaxed::<u32>(Opcode::Add), self.word(0), 1, 0) as u32 }
        } else {
            0
        }
    }

    /// Waits for all lanes, and tells them what lane 0 has taken, if that is a tile. A wait lies between two calls.
    #[inline(always)]
    pub(crate) unsafe fn announce(self, taken: u32) -> Option<u32> {
        let flag = simt::shared_memory().cast::<u32>();
        // SAFETY: the caller's promise.
        unsafe {
            if simt::thread_index() == 0 {
                flag.write(taken);
            }
            BLOCK.wait();
            Some(flag.read()).filter(|&tile| tile < self.tiles)
        }
    }

    /// Publishes a tile's total, waits for all lanes, and returns the totals from `start` before the tile and through it.
    /// The second has the bits that the next tile gets as its first.
    ///
    /// `places` is for three values, and is the block's until its next wait.
    #[inline(always)]
    pub(crate) unsafe fn look_back<R: Combine<T, S>, T: Copy, S>(
        self,
        reducer: R,
        tile: u32,
        [start, own]: [T; 2],
        places: *mut T,
    ) -> [T; 2] {
        // SAFETY: the caller's promise. The first warp and the last poll at the same time.
        unsafe {
            if warp_number() == 0 {
                let totals = self.within_group(reducer, tile, own);
                if place() == 0 {
                    places.cast::<[T; 2]>().write(totals);
                }
            }
            if simt::thread_index() >= simt::block_size().wrapping_sub(simt::warp_size()) {
                let total = self.before_group(reducer, tile, start);
                if place() == 0 {
                    places.add(2).write(total);
                }
            }
            BLOCK.wait();
            let [before, through, earlier] = places.cast::<[T; 3]>().read();
            let ((group, number), through) = (locate(tile), reducer.combine(earlier, through));
            if simt::thread_index() == 0 && number == simt::warp_size().wrapping_sub(1) {
                publish::<R, T, S>(self.word(self.groups), group, THROUGH, through);
            }
            [reducer.combine(earlier, before), through]
        }
    }

    /// Publishes a tile's total. Returns the totals of its group before it, and through it. A whole warp calls this.
    #[inline(always)]
    unsafe fn within_group<R: Combine<T, S>, T: Copy, S>(self, reducer: R, tile: u32, own: T) -> [T; 2] {
        let ((group, number), mut rounds) = (locate(tile), 0);
        // SAFETY: the caller's promise. Each lane leaves the loop with a valid value, and none has faulted.
        unsafe {
            if place() == 0 {
                publish::<R, T, S>(self.word(LINE_WORDS), tile, OWN, own);
            }
            let mut value = MaybeUninit::new(own);
            loop {
                let other = tile.wrapping_sub(number).wrapping_add(place());
                let is_known =
                    place() >= number || poll::<R, T, S>(self.word(LINE_WORDS), other, &mut value) != 0;
                if simt::ballot(warp::everyone(), is_known.into()) == warp::everyone() {
                    break;
                }
                spin(&mut rounds);
            }
            // The user's operation sees no value twice.
            let through = Warp::warp()
                .scan(reducer, if place() > number { reducer.neutral() } else { value.assume_init() });
            if place() & number == simt::warp_size().wrapping_sub(1) {
                publish::<R, T, S>(self.word(self.groups), group, OWN, through);
            }
            [Warp::warp().previous(reducer, through, number), Warp::warp().pick::<R, T, S>(through, number)]
        }
    }

    /// The total before the group of a tile, from `start`. A whole warp calls this.
    #[inline(always)]
    unsafe fn before_group<R: Combine<T, S>, T: Copy, S>(self, reducer: R, tile: u32, start: T) -> T {
        let ((group, _), mut rounds, mut value) = (locate(tile), 0, MaybeUninit::new(start));
        // SAFETY: the caller's promise. The lanes up to the nearest leave the loop with valid values.
        unsafe {
            let nearest = loop {
                let tag = match group.checked_sub(place().wrapping_add(1)) {
                    Some(earlier) => poll::<R, T, S>(self.word(self.groups), earlier, &mut value),
                    None => THROUGH,
                };
                let nearest = simt::ballot(warp::everyone(), (tag & THROUGH != 0).into()).trailing_zeros();
                if simt::ballot(warp::everyone(), (tag != 0).into()).trailing_ones() > nearest {
                    break nearest;
                }
                spin(&mut rounds);
            };
            let value = if place() <= nearest { value.assume_init() } else { start };
            warp::require(warp::everyone());
            let mut total = Warp::warp().pick::<R, T, S>(value, nearest);
            for from in (0..nearest).rev() {
                total = reducer.combine(total, Warp::warp().pick::<R, T, S>(value, from));
            }
            total
        }
    }
}
