//! The kernels of a strided copy. A GPU block copies one tile, and a CPU thread a consecutive range of tiles.
//!
//! Elements are copied as *words*: unsigned integers of up to 16 bytes, the largest that sizes and alignment allow.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_primitives::kernel::{BLOCK, Descriptor, Kernel};
use einkorn_primitives::{each_axis, memory, simt};
use einkorn_runtime::{Host, Queue, Result, UseList, partition};

use super::plan::{Plan, Tile, Tiles};

pub(super) const LABEL: &str = "deep_copy";

/// The bytes of the element with which to fill a view. They are passed as a kernel parameter.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct FillValue(pub [u8; 128]);

/// The base-2 logarithm of the words in a tile. A GPU thread has eight words in flight, or four of 16 bytes.
const fn tile_bits(word: usize) -> u32 {
    if word <= 8 { 11 } else { 10 }
}

/// The two copy kernels for an element type, each with its word size. The first has the largest word that divides the
/// element's size, and the second the largest that its alignment guarantees.
#[derive(Clone, Copy)]
pub(super) struct Kernels([(usize, &'static Descriptor); 2]);

impl Kernels {
    /// Selects the kernels at compile time, so that a program contains only those for the word sizes that it needs.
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

    /// Queues the copy. With a `value`, it is a fill, and the plan's source offsets are relative to the value.
    ///
    /// # Safety
    ///
    /// The plan's addresses are valid on this queue's device for elements of the kernels' type, and `uses` describes
    /// them.
    pub(super) unsafe fn launch(
        self,
        queue: &Queue,
        uses: &dyn UseList,
        plan: &Plan,
        value: Option<FillValue>,
    ) -> Result<()> {
        let (word, kernel) = self.0[usize::from(self.0[0].0 > plan.word())];
        let tiles = plan.tiles(word, tile_bits(word));
        let mut launch = queue.prepare(LABEL, uses, Some(kernel))?;
        launch.as_copy();
        // SAFETY: a copy runs despite faults, so none of its threads exits early.
        unsafe { launch.may_overlap() };
        let Tiles { x, y, x_bits, y_bits, transposes, .. } = tiles;
        // One word of padding in each row of shared memory spreads a column over all banks.
        let (unit, row) = (word as isize, (word as isize) * ((1 << y_bits) + 1));
        launch.reserve_shared(if transposes { (row as usize) << x_bits } else { 0 })?;
        let mut args = Args {
            value: value.unwrap_or(FillValue([0; _])),
            to: plan.to,
            from: plan.from.cast_mut(),
            tiles,
            first: 0,
            fills: value.is_some(),
            load: if transposes {
                Phase::new(y_bits, [y.from, x.from])
            } else {
                Phase::new(x_bits, [x.from, y.from])
            },
            put: Phase::new(y_bits, [unit, row]),
            take: Phase::new(x_bits, [row, unit]),
            store: Phase::new(x_bits, [x.to, y.to]),
        };
        for first in (0..tiles.count).step_by(1 << 30) {
            let blocks = (tiles.count - first).min(1 << 30) as u32;
            args.first = first;
            // SAFETY: the plan's addresses are valid on this device, and `args` has the type of the kernel's parameter.
            unsafe { launch.enqueue(blocks, (&raw const args).cast(), std::ptr::dangling()) }?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Args {
    value: FillValue,
    to: *mut u8,
    from: *mut u8,
    tiles: Tiles,
    /// The number of the tile that block zero copies.
    first: usize,
    fills: bool,
    /// The four phases: load from the source; if the tiles transpose, put into shared memory and take out again; store
    /// to the target.
    load: Phase,
    put: Phase,
    take: Phase,
    store: Phase,
}

struct CopyTiles<W>(PhantomData<W>);

impl<W: Copy + 'static> Kernel for CopyTiles<W> {
    type Args = Args;
    type Captures = ();
    type Body = Self;

    // The copy runs even after a kernel has panicked, as the driver's own fills and copies do.
    const DESPITE_FAULT: bool = true;

    #[inline(always)]
    unsafe fn run_thread(args: &Args, (): &()) {
        let Args { value, to, from, tiles, first, fills, load, put, take, store } = args;
        let (tile, mut words) = (
            tiles.tile(first.wrapping_add(simt::block_index() as usize)),
            [MaybeUninit::<W>::uninit(); ITEMS_PER_THREAD],
        );
        let (rows, columns) = ([tile.width, tile.height], [tile.height, tile.width]);
        if *fills {
            let source = value.0.as_ptr().cast_mut().wrapping_offset(tile.from);
            // SAFETY: a fill's source offsets stay within its value.
            load.each(source, rows, |item, at| words[item] = unsafe { at.read() });
        } else {
            let extents = if tiles.transposes { columns } else { rows };
            // SAFETY: the plan's source is in device memory.
            let source = unsafe { memory::global(*from) }.wrapping_offset(tile.from);
            // SAFETY: `each` visits only words of the source, which shares none with the target.
            load.each(source, extents, |item, at| words[item] = unsafe { at.read() });
        }
        if tiles.transposes {
            // SAFETY: `launch` reserved shared memory for a tile, and each word has one thread that writes it.
            put.each(simt::shared_memory(), columns, |item, at| unsafe { at.write(words[item]) });
            simt::barrier();
            // SAFETY: the barrier separates these reads from the writes above.
            take.each(simt::shared_memory(), rows, |item, at| words[item] = unsafe { at.read() });
        }
        // SAFETY: the plan's target is in device memory.
        let target = unsafe { memory::global(*to) }.wrapping_offset(tile.to);
        // SAFETY: `each` visits only words of the target, and each word has one thread that writes it.
        store.each(target, rows, |item, at| unsafe { at.write(words[item]) });
    }
}

/// The most words of a tile that one thread copies.
const ITEMS_PER_THREAD: usize = 8;

/// How a block's threads cover a tile in one phase. Adjacent threads differ in the first coordinate, which has `bits`
/// bits.
///
/// Thread `t` accesses the words `t + item * BLOCK`, so a word's coordinates are its thread's plus its item's. The host
/// computes those of the items, which leaves a thread only a few instructions for each word.
#[derive(Clone, Copy)]
struct Phase {
    bits: u32,
    strides: [isize; 2],
    items: [([u32; 2], isize); ITEMS_PER_THREAD],
}

impl Phase {
    fn new(bits: u32, strides: [isize; 2]) -> Self {
        let pass = Self { bits, strides, items: Default::default() };
        Self { items: std::array::from_fn(|item| pass.locate(item as u32 * BLOCK)), ..pass }
    }

    /// Returns the coordinates and the byte offset of the word with this number.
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

    /// Calls `visit` with the item number and the address of each of this thread's words that lies within `extents`.
    #[inline(always)]
    fn each<W>(&self, start: *mut u8, extents: [u32; 2], mut visit: impl FnMut(usize, *mut MaybeUninit<W>)) {
        let (own, offset) = self.locate(simt::thread_index());
        let (start, room) = (
            start.wrapping_offset(offset),
            [extents[0].saturating_sub(own[0]), extents[1].saturating_sub(own[1])],
        );
        // Without the tests, a whole tile takes half the instructions.
        if extents[0].wrapping_mul(extents[1]) == const { 1 << tile_bits(size_of::<W>()) } {
            each_axis!(item < ((1 << tile_bits(size_of::<W>())) / BLOCK as usize), {
                visit(item, start.wrapping_offset(self.items[item].1).cast())
            });
            return;
        }
        each_axis!(item < ((1 << tile_bits(size_of::<W>())) / BLOCK as usize), {
            let (further, offset) = self.items[item];
            if (further[0] < room[0]) & (further[1] < room[1]) {
                visit(item, start.wrapping_offset(offset).cast());
            }
        });
    }
}

/// A plan that the CPU threads of a copy share.
struct Shared(Plan);

// SAFETY: the plan's pointers are only dereferenced in `copy_tile`, where each thread writes tiles of its own.
unsafe impl Sync for Shared {}

/// Runs a copy of `bytes` bytes on the CPU.
///
/// # Safety
///
/// The plan's addresses are valid on the host, and its source and target share no byte.
pub(super) unsafe fn on_host(host: &Host, plan: &Plan, bytes: usize) -> Result<()> {
    if let Some(len) = plan.run() {
        // SAFETY: the plan is one run of `len` bytes, valid on the host, and source and target do not overlap.
        return unsafe { host.copy(plan.to, plan.from, len) };
    }
    let (word, shared) = (plan.word(), &Shared(*plan));
    let tiles = plan.tiles(word, tile_bits(word));
    let copy = [copy_tile::<u8>, copy_tile::<u16>, copy_tile::<u32>, copy_tile::<u64>, copy_tile::<u128>]
        [word.ilog2() as usize];
    let partitions = host.copy_partitions(bytes).min(tiles.count);
    // SAFETY: the plan is valid on the host, `copy` has the tiles' word size, and one thread gets each tile.
    let one = |number| unsafe { copy(shared, &tiles, tiles.tile(number)) };
    let work = |part| partition(tiles.count, partitions, part).for_each(one);
    host.launch(LABEL, partitions, &work, &|| ())
}

/// # Safety
///
/// As for [`on_host`], the tiles consist of words of type `W`, and no other thread copies this tile.
unsafe fn copy_tile<W>(Shared(plan): &Shared, tiles: &Tiles, tile: Tile) {
    let (target, source) = (plan.to.wrapping_offset(tile.to), plan.from.wrapping_offset(tile.from));
    let is_run = tiles.x.to == size_of::<W>() as isize && tiles.x.from == tiles.x.to && tile.width > 4;
    let copy = |x, y, words| {
        let (to, from) = tiles.within(x, y);
        // SAFETY: the words lie within the tile, and so within the source and the target, which do not overlap.
        unsafe { target.offset(to).cast::<W>().copy_from_nonoverlapping(source.offset(from).cast(), words) }
    };
    for y in 0..tile.height {
        if is_run { copy(0, y, tile.width as usize) } else { (0..tile.width).for_each(|x| copy(x, y, 1)) }
    }
}
