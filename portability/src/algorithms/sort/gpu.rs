//! One pass of a radix sort on a GPU, as in CUB's Onesweep. It reads and writes each pair once.
//!
//! A block takes a tile of keys, counts their digits, and publishes the counts. It orders the tile by digit in shared
//! memory, adds up the counts of the tiles before it, and writes each digit's keys as one run.
//!
//! A thread waits only for an earlier tile, as in [`look_back`](crate::gpu::look_back), and never for its own block.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_atomics::internal::{greatest, sort_rank};
use einkorn_atomics::{Data, Sum};
use einkorn_primitives::fault::spin;
use einkorn_primitives::instruction::{Instruction, Opcode, Order, Scope, relaxed};
use einkorn_primitives::kernel::{Descriptor, Kernel, Tuning};
use einkorn_primitives::{atomic, memory, simt, warp};
use einkorn_runtime::{Queue, Result, UseList};

use crate::gpu::{BLOCK, MAX_UNROLLED, RESERVED_BYTES, Unrolled, enqueue, lane, unrolled, warp_number};

/// The values of a byte. A block has a thread for each.
pub(crate) const DIGITS: usize = 256;

/// A published count shares its word with a tag, which says whether it counts the tile alone or all tiles through it.
const OWN: u32 = 1 << 30;
const THROUGH: u32 = 2 << 30;

/// In shared memory: for each digit, how far its keys move from their place in the tile; each warp's count of each
/// digit; and the tile.
const MOVES_OFFSET: usize = RESERVED_BYTES;
const COUNTS_OFFSET: usize = MOVES_OFFSET + DIGITS * size_of::<usize>();
const TILE_OFFSET: usize = COUNTS_OFFSET + DIGITS / 32 * DIGITS * size_of::<u32>();

/// One byte of the rank of a key.
#[inline(always)]
pub(crate) fn digit<T: Data>(key: T, byte: usize) -> usize {
    let shift = (byte as u32).wrapping_mul(8);
    if const { size_of::<T>() <= 4 } {
        (sort_rank(key) as u32).wrapping_shr(shift) as u8 as usize
    } else {
        sort_rank(key).wrapping_shr(shift) as u8 as usize
    }
}

/// Keys, and as many values.
#[derive(Clone, Copy)]
pub(crate) struct Pairs<T, V> {
    pub keys: *mut T,
    pub values: *mut V,
}

/// The keys of one launch. They are so few that their count fits beside a tag.
#[derive(Clone, Copy)]
struct Portion<T, V> {
    /// The portion's first pair, and the start of the whole target.
    from: Pairs<T, V>,
    to: Pairs<T, V>,
    len: u32,
    byte: u32,
    /// Where its keys of each digit start. Those of the next portion follow, and are written by this one.
    starts: *mut usize,
    /// A row with the tile counter, and then a row of published counts for each tile.
    board: *mut u32,
}

struct Pass<T, V>(PhantomData<(T, V)>);

impl<T, V> Pass<T, V> {
    /// The size of a key or of a value, whichever is larger. They go through shared memory one after the other.
    const BYTES: usize = if size_of::<T>() > size_of::<V>() { size_of::<T>() } else { size_of::<V>() };
    const ITEMS_PER_THREAD: usize = match Self::BYTES {
        ..=4 => MAX_UNROLLED,
        5..=8 => 20,
        _ => 10,
    };
    const LEN: usize = Self::ITEMS_PER_THREAD * DIGITS;
    const PORTION: usize = (OWN as usize - 1) / Self::LEN * Self::LEN;
}

/// The launches of a pass.
pub(crate) fn portions<T, V>(len: usize) -> usize {
    len.div_ceil(Pass::<T, V>::PORTION)
}

impl<T: Data, V: Data> Kernel for Pass<T, V> {
    type Args = Portion<T, V>;
    type Captures = ();
    type Body = Self;

    const TUNING: Tuning = Tuning {
        block: DIGITS as u32,
        min_blocks: if size_of::<(T, V)>() <= 4 { 4 } else { 3 },
        ..Tuning::for_build(cfg!(debug_assertions))
    };

    #[inline(always)]
    unsafe fn run_thread(portion: &Portion<T, V>, (): &()) {
        let Some(padding) = greatest::<T>().filter(|_| warp::has_lanes()) else { return };
        // SAFETY: every thread goes through these phases in order, and `pass` sized the memory.
        unsafe {
            let tile = Tile::take(portion);
            let keys = tile.load_keys(padding);
            let own = tile.board.add((1 + tile.number as usize) * DIGITS + simt::thread_index() as usize);
            let [count, start] = place_digit(tile.counts.add(simt::thread_index() as usize), own);
            simt::barrier();
            let (byte, places) = tile.order_keys(&keys);
            tile.find_targets(own, count, start);
            let digits = tile.store_keys(byte);
            if const { size_of::<V>() > 0 } {
                tile.move_values(&places, &digits);
            }
        }
    }
}

/// A block's tile, as one of its threads sees it.
///
/// # Safety
///
/// The unsafe methods are the phases of the kernel. Every thread of the block calls each, in their order. The counts make the
/// places in the tile, and in the target, a permutation. The padding of the last tile has the highest digit and comes last,
/// so it stays behind `len`.
struct Tile<'a, T, V> {
    portion: &'a Portion<T, V>,
    shared: *mut u8,
    board: *mut u32,
    moves: *mut usize,
    counts: *mut u32,
    warp_counts: *mut u32,
    byte: usize,
    number: u32,
    /// The pairs of the earlier tiles, and of this one.
    done: usize,
    len: u32,
    /// The place in the tile of this thread's first pair. A warp has consecutive pairs, which keeps the sort stable.
    first: u32,
}

/// Like [`unrolled!`], for those of a thread's pairs whose place, `$first + $k * $step`, is in the tile.
macro_rules! within {
    ($tile:ident, $k:ident, $first:expr, $step:expr, $body:expr) => {{
        let [first, step]: [u32; 2] = [$first, $step];
        if $tile.len == Pass::<T, V>::LEN as u32 {
            unrolled!($k => $body)
        } else {
            unrolled!(
                $k => if first.wrapping_add($k as u32 * step) < $tile.len {
                    $body
                }
            )
        }
    }};
}

impl<T, V> Unrolled for Tile<'_, T, V> {
    const ITEMS_PER_THREAD: usize = Pass::<T, V>::ITEMS_PER_THREAD;
}

impl<'a, T: Data, V: Data> Tile<'a, T, V> {
    /// Takes the next tile, and clears the counts.
    #[inline(always)]
    unsafe fn take(portion: &'a Portion<T, V>) -> Self {
        let (byte, shared) = (portion.byte as usize, simt::shared_memory());
        // SAFETY: the offsets are within the shared memory, and the barrier separates its writes from its reads.
        unsafe {
            let board = memory::global(portion.board.cast()).cast::<u32>();
            let (moves, counts) = (shared.add(MOVES_OFFSET).cast(), shared.add(COUNTS_OFFSET).cast::<u32>());
            if simt::thread_index() == 0 {
                shared.cast::<u32>().write(atomic!(relaxed::<u32>(Opcode::Add), board, 1, 0) as u32);
                shared.cast::<u32>().add(1).write(portion.byte);
            }
            (0..warps()).for_each(|warp| counts.add(warp * DIGITS + simt::thread_index() as usize).write(0));
            simt::barrier();
            let (number, most) = (shared.cast::<u32>().read(), Pass::<T, V>::LEN);
            let done = number as usize * most;
            let len = portion.len.wrapping_sub(done as u32).min(most as u32);
            let warp_counts = counts.add(warp_number() as usize * DIGITS);
            let first = warp_number()
                .wrapping_mul(simt::warp_size() * Self::ITEMS_PER_THREAD as u32)
                .wrapping_add(lane());
            Self { portion, shared, board, moves, counts, warp_counts, byte, number, done, len, first }
        }
    }

    /// The address of this thread's first key or value, in the source that starts at `start`.
    #[inline(always)]
    unsafe fn source<X>(&self, start: *mut X) -> *const X {
        // SAFETY: no thread of a pass writes its source.
        let start = unsafe { memory::read_only(start.cast()) }.cast::<X>();
        start.wrapping_add(self.done + self.first as usize)
    }

    /// Loads this thread's keys, and counts their digits for its warp.
    #[inline(always)]
    unsafe fn load_keys(&self, padding: T) -> [T; MAX_UNROLLED] {
        const COUNT: Instruction =
            Instruction::new(Opcode::Add, 4, Order::Relaxed, Scope::Team).returning(false);
        let (mut keys, byte) = ([padding; MAX_UNROLLED], self.byte);
        // SAFETY: only keys within the tile are read, and the counts are only updated atomically before the barrier.
        unsafe {
            let from = self.source(self.portion.from.keys);
            within!(
                self,
                k,
                self.first,
                simt::warp_size(),
                keys[k] = from.add(k * simt::warp_size() as usize).read()
            );
            unrolled!(k => _ = atomic!(COUNT, self.warp_counts.add(digit(keys[k], byte)), 1, 0));
        }
        simt::barrier();
        keys
    }

    /// Writes the keys to shared memory in the order of their digits. Returns the digit's byte, and their places.
    #[inline(always)]
    unsafe fn order_keys(&self, keys: &[T; MAX_UNROLLED]) -> (usize, [u32; MAX_UNROLLED]) {
        let mut places = [0; MAX_UNROLLED];
        // SAFETY: `place_digit` has turned the warp's counts into places, of which each key takes its own.
        unsafe {
            // The byte is read anew, or the optimiser would keep every digit in a register since they were counted.
            let (byte, ordered) =
                (self.shared.cast::<u32>().add(1).read() as usize, self.shared.add(TILE_OFFSET).cast::<T>());
            unrolled!(k => {
                places[k] = next_place(self.warp_counts, digit(keys[k], byte) as u32);
                ordered.add(places[k] as usize).write(keys[k]);
            });
            (byte, places)
        }
    }

    /// Finds how far the `count` keys of this thread's digit move, from `start` in the tile to the target.
    #[inline(always)]
    unsafe fn find_targets(&self, own: *mut u32, count: u32, start: u32) {
        // SAFETY: each thread has the entries of one digit, and only the last tile writes the starts of the next portion.
        unsafe {
            let starts =
                memory::global(self.portion.starts.cast()).cast::<usize>().add(simt::thread_index() as usize);
            let target = starts.read().wrapping_add(look_back(own, self.number, count) as usize);
            self.moves.add(simt::thread_index() as usize).write(target.wrapping_sub(start as usize));
            if self.number.wrapping_add(1) == simt::block_count() {
                starts.add(DIGITS).write(target.wrapping_add(count as usize));
            }
        }
        simt::barrier();
    }

    /// Copies the ordered tile to `target`, with coalesced stores. `digit_of` gets the number of each item, and the item.
    #[inline(always)]
    unsafe fn store<X>(&self, target: *mut X, mut digit_of: impl FnMut(usize, &X) -> u32) {
        let thread = simt::thread_index();
        // SAFETY: a barrier has followed the writes of the tile and of the moves, which lead to places of the target.
        unsafe {
            let to = memory::global(target.cast()).cast::<X>().wrapping_add(thread as usize);
            within!(self, k, thread, DIGITS as u32, {
                let item =
                    self.shared.add(TILE_OFFSET).cast::<X>().add(thread as usize).add(k * DIGITS).read();
                let moved = self.moves.add(digit_of(k, &item) as usize).read();
                to.wrapping_add(moved).wrapping_add(k * DIGITS).write(item);
            });
        }
    }

    /// Writes the keys to the target. Returns the digits of those that this thread has written.
    #[inline(always)]
    unsafe fn store_keys(&self, byte: usize) -> [u32; MAX_UNROLLED] {
        let mut digits = [0; MAX_UNROLLED];
        // SAFETY: the tile has the ordered keys.
        unsafe {
            self.store(
                self.portion.to.keys,
                #[inline(always)]
                |k, &key| {
                    digits[k] = digit(key, byte) as u32;
                    digits[k]
                },
            )
        };
        digits
    }

    /// Moves the values as the keys have moved.
    #[inline(always)]
    unsafe fn move_values(&self, places: &[u32; MAX_UNROLLED], digits: &[u32; MAX_UNROLLED]) {
        let mut values = [MaybeUninit::uninit(); MAX_UNROLLED];
        // SAFETY: the first barrier ends the reads of the keys, and the second the writes of the values that replace them.
        unsafe {
            let (from, ordered) = (
                self.source(self.portion.from.values),
                self.shared.add(TILE_OFFSET).cast::<MaybeUninit<V>>(),
            );
            within!(
                self,
                k,
                self.first,
                simt::warp_size(),
                _ = values[k].write(from.add(k * simt::warp_size() as usize).read())
            );
            simt::barrier();
            unrolled!(k => ordered.add(places[k] as usize).write(values[k]));
            simt::barrier();
            self.store(
                self.portion.to.values.cast::<MaybeUninit<V>>(),
                #[inline(always)]
                |k, _| digits[k],
            );
        }
    }
}

#[inline(always)]
fn warps() -> usize {
    DIGITS.wrapping_shr(simt::warp_size().trailing_zeros())
}

/// Publishes the count of this thread's digit, and turns each warp's count of it into the place in the tile of the
/// warp's first such key. Returns the count, and the first of those places.
///
/// # Safety
///
/// Every thread calls it between two barriers, with the first warp's count of its digit, and its word on the board.
#[inline(always)]
unsafe fn place_digit(counts: *mut u32, own: *mut u32) -> [u32; 2] {
    // SAFETY: the whole block is here, and each thread has the counts of one digit.
    unsafe {
        let count =
            (0..warps()).fold(0, |count: u32, warp| count.wrapping_add(counts.add(warp * DIGITS).read()));
        atomic!(relaxed::<u32>(Opcode::Store), own, (OWN | count).into(), 0);
        let (start, _) = BLOCK.scan(Sum, count);
        (0..warps()).fold(start, |next, warp| next.wrapping_add(counts.add(warp * DIGITS).replace(next)));
        [count, start]
    }
}

/// Takes the next place of a digit. Lanes with the same digit get theirs in order.
///
/// # Safety
///
/// A whole warp calls it, with its own next places.
#[inline(never)]
unsafe fn next_place(next: *mut u32, digit: u32) -> u32 {
    let all = warp::everyone();
    // SAFETY: the whole warp is here, and its barriers separate the reads of a place from the write.
    unsafe {
        let peers = simt::match_any_byte(digit);
        let (next, before) =
            (next.add(digit as usize), (peers & !u64::MAX.wrapping_shl(lane())).count_ones());
        let first = next.read();
        simt::sync_warp(all);
        if before == 0 {
            next.write(first.wrapping_add(peers.count_ones()));
        }
        simt::sync_warp(all);
        first.wrapping_add(before)
    }
}

/// Returns how many keys of the earlier tiles have this thread's digit, and publishes the count through its own tile.
///
/// # Safety
///
/// `own` is this thread's word on the board.
#[inline(always)]
unsafe fn look_back(own: *mut u32, tile: u32, count: u32) -> u32 {
    let (mut before, mut left, mut other, mut rounds) = (0_u32, tile, own, 0);
    // SAFETY: the earlier tiles' words precede `own`, and all accesses to the board are atomic.
    unsafe {
        while left > 0 {
            let word = atomic!(relaxed::<u32>(Opcode::Load), other.sub(DIGITS), 0, 0) as u32;
            if word == 0 {
                spin(&mut rounds);
                continue;
            }
            before = before.wrapping_add(word & (OWN - 1));
            (left, other) = (if word & THROUGH == 0 { left.wrapping_sub(1) } else { 0 }, other.sub(DIGITS));
        }
        atomic!(relaxed::<u32>(Opcode::Store), own, (THROUGH | before.wrapping_add(count)).into(), 0);
    }
    before
}

/// Queues the moves of `len` pairs from the first side to the second, in the order of one byte of their keys.
///
/// # Safety
///
/// `uses` describes the sides and `starts`, which are valid for launches that are queued now. `starts` has where the keys
/// of each digit start, and room for the same behind each of the [`portions`]. `T` is a primitive number, and `V` has at
/// most 16 bytes.
pub(crate) unsafe fn pass<T: Data, V: Data>(
    queue: &Queue,
    uses: &dyn UseList,
    [from, to]: [Pairs<T, V>; 2],
    len: usize,
    byte: usize,
    starts: *mut usize,
) -> Result<()> {
    let mut launch = queue.prepare("sort", uses, Some(Descriptor::of::<Pass<T, V>>()))?;
    if len == 0 {
        return launch.skip();
    }
    let (most, tile) = (Pass::<T, V>::PORTION, Pass::<T, V>::LEN);
    launch.reserve_shared(TILE_OFFSET + tile * Pass::<T, V>::BYTES)?;
    let words = |len: usize| (1 + len.div_ceil(tile)) * DIGITS / 2;
    let board = launch.workspace(Layout::array::<u64>(words(len.min(most))).expect("a portion is small"))?;
    for (number, first) in (0..len).step_by(most).enumerate() {
        let (len, starts) = (most.min(len - first), starts.wrapping_add(number * DIGITS));
        let from = Pairs { keys: from.keys.wrapping_add(first), values: from.values.wrapping_add(first) };
        let portion = Portion { from, to, len: len as u32, byte: byte as u32, starts, board: board.cast() };
        // SAFETY: the board is in the workspace, and the launch was prepared with the memory that the portion points to.
        unsafe {
            launch.clear(board.cast(), words(len))?;
            enqueue::<Pass<T, V>>(&mut launch, len.div_ceil(tile) as u32, &portion, &())?;
        }
    }
    Ok(())
}
