//! The loops of a strided copy. A block of a GPU takes one tile, and a thread of a CPU a run of them.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_primitives::kernel::{BLOCK, Descriptor, Kernel};
use einkorn_primitives::{each_axis, lane, memory};
use einkorn_runtime::{Buffers, Host, Queue, Result, share};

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
    /// The plan is valid on this queue's device for elements of the kernels' type, and `buffers` describes it.
    pub(super) unsafe fn launch(
        self,
        queue: &Queue,
        buffers: &dyn Buffers,
        plan: &Plan,
        pattern: Option<Pattern>,
    ) -> Result<()> {
        let (word, kernel) = self.0[usize::from(self.0[0].0 > plan.word())];
        let tiles = plan.tiles(word, tile_bits(word));
        let mut launch = queue.prepare(LABEL, buffers, Some(kernel))?;
        launch.share(if tiles.transposes {
            (((1 << tiles.y_bits) + 1) << tiles.x_bits) * word
        } else {
            0
        })?;
        for first in (0..tiles.count).step_by(1 << 30) {
            let (fills, pattern) = (pattern.is_some(), pattern.unwrap_or(Pattern([0; _])));
            let args = Args { pattern, to: plan.to, from: plan.from.cast_mut(), tiles, first, fills };
            // SAFETY: the caller's promise, and these are the kernel's parameters.
            unsafe {
                launch.enqueue(
                    (tiles.count - first).min(1 << 30) as u32,
                    (&raw const args).cast(),
                    std::ptr::dangling(),
                )
            }?;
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
}

struct CopyTiles<W>(PhantomData<W>);

impl<W: Copy + 'static> Kernel for CopyTiles<W> {
    type Args = Args;
    type Captures = ();
    type Body = Self;

    // As the driver's own fills and copies do.
    const DESPITE_FAULT: bool = true;

    #[inline(always)]
    unsafe fn lane(Args { pattern, to, from, tiles, first, fills }: &Args, (): &()) {
        let tile = tiles.tile(first.wrapping_add(lane::block() as usize));
        let (rows, mut words) =
            (Turns::<W>::new(tiles.x_bits, [tile.width, tile.height]), [MaybeUninit::uninit(); 8]);
        // SAFETY: each word of the tile is one lane's, and source and target share none. The barrier separates the
        // writes of shared memory from its reads, and `launch` sized that.
        unsafe {
            let (source, along) =
                (memory::read_only(*from).wrapping_offset(tile.from), [tiles.x.from, tiles.y.from]);
            if *fills {
                rows.each(pattern.0.as_ptr().cast_mut().wrapping_offset(tile.from), along, |turn, at| {
                    words[turn] = at.read()
                });
            } else if tiles.transposes {
                // The spare word in each row puts a column into all banks.
                let word = size_of::<W>() as isize;
                let row = 1_isize.wrapping_shl(tiles.y_bits).wrapping_add(1).wrapping_mul(word);
                let columns = Turns::<W>::new(tiles.y_bits, [tile.height, tile.width]);
                columns.each(source, [along[1], along[0]], |turn, at| words[turn] = at.read());
                columns.each(lane::shared(), [word, row], |turn, at| at.write(words[turn]));
                lane::barrier();
                Turns::<W>::new(tiles.x_bits, rows.extents)
                    .each(lane::shared(), [row, word], |turn, at| words[turn] = at.read());
            } else {
                rows.each(source, along, |turn, at| words[turn] = at.read());
            }
            let target = memory::global(*to).wrapping_offset(tile.to);
            rows.each(target, [tiles.x.to, tiles.y.to], |turn, at| at.write(words[turn]));
        }
    }
}

/// One lane's words of a tile. Neighbouring lanes differ in the first coordinate, which has `bits`.
struct Turns<W> {
    bits: u32,
    extents: [u32; 2],
    thread: u32,
    word: PhantomData<W>,
}

impl<W> Turns<W> {
    #[inline(always)]
    fn new(bits: u32, extents: [u32; 2]) -> Self {
        Self { bits, extents, thread: lane::thread(), word: PhantomData }
    }

    /// Calls `visit` on the number and the address of each. A word's coordinates are the lane's plus the turn's, so most of
    /// the arithmetic is done once.
    #[inline(always)]
    fn each(&self, start: *mut u8, strides: [isize; 2], mut visit: impl FnMut(usize, *mut MaybeUninit<W>)) {
        let split =
            |number: u32| [number & !u32::MAX.wrapping_shl(self.bits), number.wrapping_shr(self.bits)];
        let offset = |[a, b]: [u32; 2]| {
            (a as isize).wrapping_mul(strides[0]).wrapping_add((b as isize).wrapping_mul(strides[1]))
        };
        let own = split(self.thread);
        let (start, room) =
            (start.wrapping_offset(offset(own)), [0, 1].map(|k| self.extents[k].saturating_sub(own[k])));
        each_axis!(turn < ((1 << tile_bits(size_of::<W>())) / BLOCK as usize), {
            let further = split((turn as u32).wrapping_mul(BLOCK));
            if (further[0] < room[0]) & (further[1] < room[1]) {
                visit(turn, start.wrapping_offset(offset(further)).cast());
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
    let shares = host.copy_shares(bytes).min(tiles.count);
    // SAFETY: the caller's promise, and each tile is one thread's.
    let one = |number| unsafe { copy(shared, &tiles, tiles.tile(number)) };
    let work = |part| share(tiles.count, shares, part).for_each(one);
    host.launch(LABEL, shares, &work, &|| ())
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
