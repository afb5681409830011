//! The loops of a strided copy. A block of a GPU takes one tile, and a thread of a CPU a run of them.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_primitives::kernel::{BLOCK, Descriptor, Kernel};
use einkorn_primitives::{lane, memory};
use einkorn_runtime::{Buffers, Host, Queue, Result, share};

use super::plan::{Plan, Tile, Tiles};

pub(super) const LABEL: &str = "deep_copy";

/// The bytes of an element to fill with, which travel as a parameter.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Pattern(pub [u8; 128]);

/// A tile has 16 KiB, or less of the smallest words.
const fn tile_bits(word: usize) -> u32 {
    if word <= 4 { 12 } else { 14 - word.ilog2() }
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
        // SAFETY: each word of the tile is one lane's, and source and target share none. The barrier separates the
        // writes of shared memory from its reads, and `launch` sized that.
        unsafe {
            let target = memory::global(*to).wrapping_offset(tile.to);
            let store = |x, y, word: MaybeUninit<W>| {
                target.wrapping_offset(tiles.within(x, y).0).cast::<MaybeUninit<W>>().write(word)
            };
            let load = |source: *const u8, x, y| {
                source
                    .wrapping_offset(tile.from.wrapping_add(tiles.within(x, y).1))
                    .cast::<MaybeUninit<W>>()
                    .read()
            };
            if *fills {
                return each_word::<W>(tiles.x_bits, [tile.width, tile.height], |x, y| {
                    store(x, y, load(pattern.0.as_ptr(), x, y))
                });
            }
            let source = memory::read_only(*from);
            if !tiles.transposes {
                return each_word::<W>(tiles.x_bits, [tile.width, tile.height], |x, y| {
                    store(x, y, load(source, x, y))
                });
            }
            // The spare word in each row puts a column into all banks.
            let row = 1_u32.wrapping_shl(tiles.y_bits).wrapping_add(1);
            let place = |x: u32, y: u32| {
                lane::shared().cast::<MaybeUninit<W>>().add(x.wrapping_mul(row).wrapping_add(y) as usize)
            };
            each_word::<W>(tiles.y_bits, [tile.height, tile.width], |y, x| {
                place(x, y).write(load(source, x, y))
            });
            lane::barrier();
            each_word::<W>(tiles.x_bits, [tile.width, tile.height], |x, y| store(x, y, place(x, y).read()));
        }
    }
}

/// Calls `visit` on this lane's words of a tile. Neighbouring lanes differ in the first coordinate, which has `bits`.
#[inline(always)]
fn each_word<W>(bits: u32, extents: [u32; 2], visit: impl Fn(u32, u32)) {
    for turn in 0..const { (1 << tile_bits(size_of::<W>())) / BLOCK } {
        let number = turn.wrapping_mul(BLOCK).wrapping_add(lane::thread());
        let (fast, slow) = (number & !u32::MAX.wrapping_shl(bits), number.wrapping_shr(bits));
        if fast < extents[0] && slow < extents[1] {
            visit(fast, slow);
        }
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
