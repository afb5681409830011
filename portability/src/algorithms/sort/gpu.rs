//! One pass of a radix sort, which reads and writes each pair once.
//!
//! A block takes a tile of keys, counts their digits, and publishes the counts. It orders the tile by digit in shared
//! memory, adds up the counts of the tiles before it, and writes each digit's keys as one run.
//!
//! A lane waits only for an earlier tile, as in [`look_back`](super::look_back), and never for a lane of its own block.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_atomics::internal::{greatest, sort_rank};
use einkorn_atomics::{Element, Sum};
use einkorn_primitives::fault::spin;
use einkorn_primitives::instruction::{Instruction, Opcode, Order, Scope, relaxed};
use einkorn_primitives::kernel::{Descriptor, Kernel, Tuning};
use einkorn_primitives::{atomic, memory, simt, warp};
use einkorn_runtime::{Queue, Result, UseList};

use crate::gpu::{BLOCK, MAX_UNROLLED, RESERVED_BYTES, Unrolled, place, warp_number};

/// The values of a byte. A block has a lane for each.
pub(crate) const DIGITS: usize = 256;

/// A published count shares its word with a tag: that of the tile alone, or of all through it.
const OWN: u32 = 1 << 30;
const THROUGH: u32 = 2 << 30;

/// In shared memory: for each digit, how far its keys move from their place in the tile; each warp's count of each
/// digit; and the tile.
const MOVES_OFFSET: usize = RESERVED_BYTES;
const COUNTS_OFFSET: usize = MOVES_OFFSET + DIGITS * size_of::<usize>();
const TILE_OFFSET: usize = COUNTS_OFFSET + DIGITS / 32 * DIGITS * size_of::<u32>();

/// One byte of the rank of a key.
#[inline(always)]
pub(crate) fn digit<T: Element>(key: T, byte: usize) -> usize {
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

/// One launch: so few keys that a count fits beside its tag.
#[derive(Clone, Copy)]
struct Portion<T, V> {
    /// Its first pair, and the first place of all.
    from: Pairs<T, V>,
    to: Pairs<T, V>,
    len: u32,
    byte: u32,
    /// Where its keys of each digit start. Those of the next portion follow, and are written by this one.
    starts: *mut usize,
    /// The tiles that have been taken, in a row of its own, and then each tile's counts.
    board: *mut u32,
}

struct Pass<T, V>(PhantomData<(T, V)>);

impl<T, V> Unrolled for Pass<T, V> {
    const ITEMS_PER_THREAD: usize = match Self::BYTES {
        ..=4 => MAX_UNROLLED,
        5..=8 => 20,
        _ => 10,
    };
}

impl<T, V> Pass<T, V> {
    /// Of a key or a value, which go through the tile in turn.
    const BYTES: usize = if size_of::<T>() > size_of::<V>() { size_of::<T>() } else { size_of::<V>() };
    const LEN: usize = Self::ITEMS_PER_THREAD * DIGITS;
    const PORTION: usize = (OWN as usize - 1) / Self::LEN * Self::LEN;

    /// Calls `each` for the elements whose place in the tile, `first + k * step`, is below `len`.
    #[inline(always)]
    fn each_within(len: u32, [first, step]: [u32; 2], mut each: impl FnMut(usize)) {
        if len == Self::LEN as u32 {
            return Self::each(each);
        }
        Self::each(
            #[inline(always)]
            |k| {
                if first.wrapping_add(k as u32 * step) < len {
                    each(k);
                }
            },
        );
    }
}

/// The launches of a pass.
pub(crate) fn portions<T, V>(len: usize) -> usize {
    len.div_ceil(Pass::<T, V>::PORTION)
}

impl<T: Element, V: Element> Kernel for Pass<T, V> {
    type Args = Portion<T, V>;
    type Captures = ();
    type Body = Self;

    const TUNING: Tuning = Tuning {
        block: DIGITS as u32,
        min_blocks: if size_of::<(T, V)>() <= 4 { 4 } else { 3 },
        ..Tuning::DEFAULT
    };

    #[inline(always)]
    unsafe fn run_thread(portion: &Portion<T, V>, (): &()) {
        const COUNT: Instruction =
            Instruction::new(Opcode::Add, 4, Order::Relaxed, Scope::Team).returning(false);
        let Some(padding) = greatest::<T>() else { return };
        let (byte, shared) = (portion.byte as usize, simt::shared_memory());
        // SAFETY: `pass` sized the memory. The counts make the places within the tile, and within the target, a
        // permutation. The padding of the last tile has the highest digit and comes last, so it stays behind `len`.
        unsafe {
            let board = memory::global(portion.board.cast()).cast::<u32>();
            let (moves, counts) =
                (shared.add(MOVES_OFFSET).cast::<usize>(), shared.add(COUNTS_OFFSET).cast::<u32>());
            if simt::thread_index() == 0 {
                shared.cast::<u32>().write(atomic!(relaxed::<u32>(Opcode::Add), board, 1, 0) as u32);
                shared.cast::<u32>().add(1).write(portion.byte);
            }
            (0..warps()).for_each(|warp| counts.add(warp * DIGITS + simt::thread_index() as usize).write(0));
            simt::barrier();
            let tile = shared.cast::<u32>().read();
            let done = tile as usize * Self::LEN;
            let len = portion.len.wrapping_sub(done as u32).min(Self::LEN as u32);
            let own_counts = counts.add(warp_number() as usize * DIGITS);

            // Each warp has consecutive keys, so the order of warps, rounds and lanes is theirs.
            let first = warp_number()
                .wrapping_mul(simt::warp_size() * Self::ITEMS_PER_THREAD as u32)
                .wrapping_add(place());
            let (loads, load) = ([first, simt::warp_size()], |k: usize| k * simt::warp_size() as usize);
            let from =
                memory::read_only(portion.from.keys.cast()).cast::<T>().wrapping_add(done + first as usize);
            let mut keys = [padding; MAX_UNROLLED];
            Self::each_within(
                len,
                loads,
                #[inline(always)]
                |k| keys[k] = from.add(load(k)).read(),
            );
            Self::each(
                #[inline(always)]
                |k| _ = atomic!(COUNT, own_counts.add(digit(keys[k], byte)), 1, 0),
            );
            simt::barrier();

            let own = board.add((1 + tile as usize) * DIGITS + simt::thread_index() as usize);
            let [count, start] = place_digit(counts.add(simt::thread_index() as usize), own);
            simt::barrier();

            // Read anew, or the optimiser would keep every digit in a register from here to there.
            let (byte, mut places) = (shared.cast::<u32>().add(1).read() as usize, [0; MAX_UNROLLED]);
            let ordered = shared.add(TILE_OFFSET).cast::<T>();
            Self::each(
                #[inline(always)]
                |k| {
                    places[k] = next_place(own_counts, digit(keys[k], byte) as u32);
                    ordered.add(places[k] as usize).write(keys[k]);
                },
            );

            let starts =
                memory::global(portion.starts.cast()).cast::<usize>().add(simt::thread_index() as usize);
            let target = starts.read().wrapping_add(look_back(own, tile, count) as usize);
            moves.add(simt::thread_index() as usize).write(target.wrapping_sub(start as usize));
            if tile.wrapping_add(1) == simt::block_count() {
                starts.add(DIGITS).write(target.wrapping_add(count as usize));
            }
            simt::barrier();

            let (thread, stores) = (simt::thread_index() as usize, [simt::thread_index(), DIGITS as u32]);
            let (to, mut digits) =
                (memory::global(portion.to.keys.cast()).cast::<T>().wrapping_add(thread), [0; MAX_UNROLLED]);
            Self::each_within(
                len,
                stores,
                #[inline(always)]
                |k| {
                    let key = ordered.add(thread).add(k * DIGITS).read();
                    digits[k] = digit(key, byte) as u32;
                    to.wrapping_add(moves.add(digits[k] as usize).read()).wrapping_add(k * DIGITS).write(key);
                },
            );
            if const { size_of::<V>() > 0 } {
                let from = memory::read_only(portion.from.values.cast())
                    .cast::<V>()
                    .wrapping_add(done + first as usize);
                let (ordered, mut values) =
                    (ordered.cast::<MaybeUninit<V>>(), [MaybeUninit::uninit(); MAX_UNROLLED]);
                Self::each_within(
                    len,
                    loads,
                    #[inline(always)]
                    |k| _ = values[k].write(from.add(load(k)).read()),
                );
                simt::barrier();
                Self::each(
                    #[inline(always)]
                    |k| ordered.add(places[k] as usize).write(values[k]),
                );
                simt::barrier();
                let to =
                    memory::global(portion.to.values.cast()).cast::<MaybeUninit<V>>().wrapping_add(thread);
                Self::each_within(
                    len,
                    stores,
                    #[inline(always)]
                    |k| {
                        let value = ordered.add(thread).add(k * DIGITS).read();
                        to.wrapping_add(moves.add(digits[k] as usize).read())
                            .wrapping_add(k * DIGITS)
                            .write(value);
                    },
                );
            }
        }
    }
}

#[inline(always)]
fn warps() -> usize {
    DIGITS.wrapping_shr(simt::warp_size().trailing_zeros())
}

/// Publishes the count of this lane's digit, and turns each warp's count of it into the place of its first such key in the
/// tile. Returns the count, and the first place.
///
/// # Safety
///
/// Every lane calls it between two barriers, with its digit's count in the first warp, and its word on the board.
#[inline(always)]
unsafe fn place_digit(counts: *mut u32, own: *mut u32) -> [u32; 2] {
    // SAFETY: the caller's promise.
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
    // SAFETY: the caller's promise. The meetings separate the reads of a place from its write.
    unsafe {
        let peers = simt::match_any_byte(digit);
        let (next, before) =
            (next.add(digit as usize), (peers & !u64::MAX.wrapping_shl(place())).count_ones());
        let first = next.read();
        simt::sync_warp(all);
        if before == 0 {
            next.write(first.wrapping_add(peers.count_ones()));
        }
        simt::sync_warp(all);
        first.wrapping_add(before)
    }
}

/// Returns the keys of this lane's digit in the tiles before, and publishes those through its own.
///
/// # Safety
///
/// `own` is the lane's word on the board.
#[inline(always)]
unsafe fn look_back(own: *mut u32, tile: u32, count: u32) -> u32 {
    let (mut before, mut left, mut other, mut rounds) = (0_u32, tile, own, 0);
    // SAFETY: the caller's promise, and all accesses to the board are atomic.
    unsafe {
        while left > 0 {
            match atomic!(relaxed::<u32>(Opcode::Load), other.sub(DIGITS), 0, 0) as u32 {
                0 => spin(&mut rounds),
                word => {
                    before = before.wrapping_add(word & (OWN - 1));
                    (left, other) =
                        (if word & THROUGH == 0 { left.wrapping_sub(1) } else { 0 }, other.sub(DIGITS));
                }
            }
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
pub(crate) unsafe fn pass<T: Element, V: Element>(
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
        // SAFETY: the caller's promise, and this is the kernel's parameter.
        unsafe {
            launch.clear(board.cast(), words(len))?;
            launch.enqueue(len.div_ceil(tile) as u32, (&raw const portion).cast(), std::ptr::dangling())?;
        }
    }
    Ok(())
}
