//! The loops of a strided copy. A block of a GPU takes one tile, and a thread of a CPU a run of them.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_primitives::kernel::{BLOCK, Descriptor, Kernel};
use einkorn_primitives::{each_axis, memory, simt};
use einkorn_runtime::{Host, Queue, Result, UseList, partition};

use super::plan::{Plan, Tile, Tiles};

pub(super) const LABEL: &str = "deep_copy";

/// The bytes of an element to fill with, which travel as a parameter.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Pattern(pub [u8; 128]);

/// A lane has eight words of a tile in flight, or four of the largest.
const fn tile_bits(word: usize) -> u32 {
    if word <= 8 { 11 } else { 10 }
}

/// The kernels for an element: with the largest word that it is made of, and with that which its alignment ensures.
#[derive(Clone, Copy)]
pub(super) struct Kernels([(usize, &'static Descriptor); 2]);

impl Kernels {
    /// A program gets the kernels of only those words that it names here.
    #[inline]
    pub(super) fn of<T>() -> Self {
        macro_rules! dividing {
            ($bytes:expr) => { dividing!($bytes, u128 u64 u32 u16) };
            ($bytes:expr, $($W:ty)*) => {
                $(if const { $bytes.is_multiple_of(size_of::<$W>()) } {
                    (size_of::<$W>(), Descriptor::of::<CopyTiles<$W>>())
                } else)* {
                    (1, Descriptor::of::<CopyTiles<u8>>())
                }
            };
        }
        Self([dividing!(size_of::<T>()), dividing!(align_of::<T>())])
    }

    /// With a pattern, the plan's source is an offset into that.
    ///
    /// # Safety
    ///
    /// The plan is valid on this queue's device for elements of the kernels' type, and `uses` describes it.
    pub(super) unsafe fn launch(
        self,
        queue: &Queue,
        uses: &dyn UseList,
        plan: &Plan,
        pattern: Option<Pattern>,
    ) -> Result<()> {
        let (word, kernel) = self.0[usize::from(self.0[0].0 > plan.word())];
        let tiles = plan.tiles(word, tile_bits(word));
        let mut launch = queue.prepare(LABEL, uses, Some(kernel))?;
        launch.as_copy();
        let Tiles { x, y, x_bits, y_bits, transposes, .. } = tiles;
        // The spare word in each row of shared memory puts a column into all banks.
        let (unit, row) = (word as isize, (word as isize) * ((1 << y_bits) + 1));
        launch.reserve_shared(if transposes { (row as usize) << x_bits } else { 0 })?;
        let mut args = Args {
            pattern: pattern.unwrap_or(Pattern([0; _])),
            to: plan.to,
            from: plan.from.cast_mut(),
            tiles,
            first: 0,
            fills: pattern.is_some(),
            load: if transposes {
                Pass::new(y_bits, [y.from, x.from])
            } else {
                Pass::new(x_bits, [x.from, y.from])
            },
            put: Pass::new(y_bits, [unit, row]),
            take: Pass::new(x_bits, [row, unit]),
            store: Pass::new(x_bits, [x.to, y.to]),
        };
        for first in (0..tiles.count).step_by(1 << 30) {
            let blocks = (tiles.count - first).min(1 << 30) as u32;
            args.first = first;
            // SAFETY: the caller's promise, and these are the kernel's parameters.
            unsafe { launch.enqueue(blocks, (&raw const args).cast(), std::ptr::dangling()) }?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Args {
    pattern: Pattern,
    to: *mut u8,
    from: *mut u8,
    tiles: Tiles,
    /// The tile of block zero.
    first: usize,
    fills: bool,
    /// From the source; into shared memory and out again, if the tiles transpose; to the target.
    load: Pass,
    put: Pass,
    take: Pass,
    store: Pass,
}

struct CopyTiles<W>(PhantomData<W>);

impl<W: Copy + 'static> Kernel for CopyTiles<W> {
    type Args = Args;
    type Captures = ();
    type Body = Self;

    // As the driver's own fills and copies do.
    const DESPITE_FAULT: bool = true;

    #[inline(always)]
    unsafe fn run_thread(args: &Args, (): &()) {
        let Args { pattern, to, from, tiles, first, fills, load, put, take, store } = args;
        let (tile, mut words) = (
            tiles.tile(first.wrapping_add(simt::block_index() as usize)),
            [MaybeUninit::<W>::uninit(); TURNS],
        );
        let (rows, columns) = ([tile.width, tile.height], [tile.height, tile.width]);
        // SAFETY: each word of the tile is one lane's, and source and target share none. The barrier separates the
        // writes of shared memory from its reads, and `launch` sized that.
        unsafe {
            if *fills {
                load.each(pattern.0.as_ptr().cast_mut().wrapping_offset(tile.from), rows, |turn, at| {
                    words[turn] = at.read()
                });
            } else {
                let extents = if tiles.transposes { columns } else { rows };
                load.each(memory::global(*from).wrapping_offset(tile.from), extents, |turn, at| {
                    words[turn] = at.read()
                });
            }
            if tiles.transposes {
                put.each(simt::shared_memory(), columns, |turn, at| at.write(words[turn]));
                simt::barrier();
                take.each(simt::shared_memory(), rows, |turn, at| words[turn] = at.read());
            }
            store.each(memory::global(*to).wrapping_offset(tile.to), rows, |turn, at| at.write(words[turn]));
        }
    }
}

/// The most words of a tile that are one lane's.
const TURNS: usize = 8;

/// One sweep of a block over a tile. Neighbouring lanes differ in the first coordinate, which has `bits`.
///
/// A word's coordinates are its lane's plus its turn's. The host works out the latter, which leaves a lane a few
/// instructions for each word.
#[derive(Clone, Copy)]
struct Pass {
    bits: u32,
    strides: [isize; 2],
    turns: [([u32; 2], isize); TURNS],
}

impl Pass {
    fn new(bits: u32, strides: [isize; 2]) -> Self {
        let pass = Self { bits, strides, turns: Default::default() };
        Self { turns: std::array::from_fn(|turn| pass.locate(turn as u32 * BLOCK)), ..pass }
    }

    /// The coordinates and the offset of the word with this number.
    #[inline(always)]
    fn locate(&self, number: u32) -> ([u32; 2], isize) {
        let at @ [a, b] = [number & !u32::MAX.wrapping_shl(self.bits), number.wrapping_shr(self.bits)];
        (
            at,
            (a as isize)
                .wrapping_mul(self.strides[0])
                .wrapping_add((b as isize).wrapping_mul(self.strides[1])),
        )
    }

    /// Calls `visit` on the turn and the address of each word that is this lane's and within `extents`.
    #[inline(always)]
    fn each<W>(&self, start: *mut u8, extents: [u32; 2], mut visit: impl FnMut(usize, *mut MaybeUninit<W>)) {
        let (own, offset) = self.locate(simt::thread_index());
        let (start, room) = (
            start.wrapping_offset(offset),
            [extents[0].saturating_sub(own[0]), extents[1].saturating_sub(own[1])],
        );
        each_axis!(turn < ((1 << tile_bits(size_of::<W>())) / BLOCK as usize), {
            let (further, offset) = self.turns[turn];
            if (further[0] < room[0]) & (further[1] < room[1]) {
                visit(turn, start.wrapping_offset(offset).cast());
            }
        });
    }
}

/// A plan whose threads write words of their own.
struct Shared(Plan);

// SAFETY: it is only numbers until an `unsafe` block says otherwise.
unsafe impl Sync for Shared {}

/// # Safety
///
/// The plan, of `bytes` in all, is valid on the host.
pub(super) unsafe fn on_host(host: &Host, plan: &Plan, bytes: usize) -> Result<()> {
    if let Some(len) = plan.run() {
        // SAFETY: the caller's promise.
        return unsafe { host.copy(plan.to, plan.from, len) };
    }
    let (word, shared) = (plan.word(), &Shared(*plan));
    let tiles = plan.tiles(word, tile_bits(word));
    let copy = [copy_tile::<u8>, copy_tile::<u16>, copy_tile::<u32>, copy_tile::<u64>, copy_tile::<u128>]
        [word.ilog2() as usize];
    let partitions = host.copy_partitions(bytes).min(tiles.count);
    // SAFETY: the caller's promise, and each tile is one thread's.
    let one = |number| unsafe { copy(shared, &tiles, tiles.tile(number)) };
    let work = |part| partition(tiles.count, partitions, part).for_each(one);
    host.launch(LABEL, partitions, &work, &|| ())
}

/// # Safety
///
/// As for [`on_host`], and the tiles are of words of this type.
unsafe fn copy_tile<W>(Shared(plan): &Shared, tiles: &Tiles, tile: Tile) {
    let (target, source) = (plan.to.wrapping_offset(tile.to), plan.from.wrapping_offset(tile.from));
    let is_run = tiles.x.to == size_of::<W>() as isize && tiles.x.from == tiles.x.to && tile.width > 4;
    let copy = |x, y, words| {
        let (to, from) = tiles.within(x, y);
        // SAFETY: the caller's promise.
        unsafe { target.offset(to).cast::<W>().copy_from_nonoverlapping(source.offset(from).cast(), words) }
    };
    for y in 0..tile.height {
        if is_run { copy(0, y, tile.width as usize) } else { (0..tile.width).for_each(|x| copy(x, y, 1)) }
    }
}
