//! The constants for GPUs. They were measured on an H100 and an H200, and AMD's GPUs use the same.

use std::ops::{Range, RangeInclusive};

// ---- The compiler

/// The most instructions that LLVM may unroll a loop to. This is enough for eight rounds of a dot product.
pub const UNROLLED_LOOP_INSTRUCTIONS: usize = 128;
/// The fewest accesses of a stencil that gain from sharing one address.
pub const SHARED_ADDRESS_ACCESSES: usize = 3;
/// The loads of a loop that is bound by its loads. Unrolling gives it the lower number, and the higher fills a thread's registers.
pub const LOAD_BOUND_LOOP_LOADS: RangeInclusive<usize> = 8..=48;
/// The same for straight-line code, such as four iterations of a stencil.
pub const LOAD_BOUND_BLOCK_LOADS: RangeInclusive<usize> = 16..=48;
/// With more instructions for each load, other warps have enough to do while one waits for memory.
pub const LOAD_BOUND_INSTRUCTIONS_PER_LOAD: usize = 8;
/// How many times larger than such straight-line code its kernel may be. In a larger one, the registers would go to the rest.
pub const LOAD_BOUND_KERNEL_RATIO: usize = 4;
/// The size of a kernel that ptxas gives a little more than 128 registers, as it does a finite-volume scheme. A larger kernel
/// would spill too much under that limit.
pub const MANY_REGISTERS_INSTRUCTIONS: Range<usize> = 1000..4000;
/// The fewest loads of such a kernel. With fewer, it has too few values alive to need the registers.
pub const MANY_REGISTERS_LOADS: usize = 24;
/// A kernel whose floats alone fill so many registers would spill in its inner loops under that limit.
pub const FULL_FLOAT_REGISTERS: usize = 120;

// ---- Loops

/// The iterations of a thread in a large launch of a small kernel, at most 4. They share index arithmetic and bounds checks,
/// and their loads are in flight together.
pub const ITEM_ROWS: usize = 4;
/// A block's columns, rows and planes in two dimensions, as powers of two. Its threads find each other's loads in the L1 cache.
pub const FLAT_BLOCK_SHAPE: [u32; 3] = [6, 2, 0];
/// The same in three dimensions and more. With two planes, a stencil loads less from the L2 cache.
pub const DEEP_BLOCK_SHAPE: [u32; 3] = [5, 1, 1];
/// The most instructions of a `parallel_for` kernel whose threads take several iterations, in one dimension and in more. They
/// count its three copies of the body. Rows of a grid share more work than those of a line.
pub const SMALL_LOOP_INSTRUCTIONS: [u32; 2] = [200, 1500];

// ---- Reductions and scans

/// The most instructions of a reduction whose threads load four terms at a time. They count its five copies of the body.
pub const SMALL_REDUCTION_INSTRUCTIONS: u32 = 1200;
/// One block reduces this many cheap terms for each thread in less time than several need to combine their results (*grouping*).
pub const SINGLE_BLOCK_TERMS: usize = 8;
/// The most terms that a thread adds in sequence, which bounds the rounding error (*grouping*).
pub const TERMS_PER_THREAD: usize = 1024;
/// The most shared memory for a scan's tile. Several must fit a multiprocessor, so that some load while others wait (*grouping*).
pub const SCAN_TILE_BYTES: usize = 32 << 10;
/// A block of a scan prefetches the tile that lies one in this many resident blocks ahead, which is about a megabyte. Lines that
/// are fetched much earlier are evicted before their use.
pub const SCAN_PREFETCH_SHARE: u32 = 24;
/// How long a block waits before it first looks back. The tiles just before its own have seldom published sooner, and polling their
/// records delays that.
pub const LOOK_BACK_PAUSE_NANOSECONDS: u32 = 1200;
/// The most private copies of an array reduction: one for about each thread that a large GPU keeps resident (*grouping*).
pub const ARRAY_COPIES: usize = 1 << 17;
/// One thread combines an element of this many copies. With more, a block does (*grouping*).
pub const COPIES_PER_THREAD: usize = 32;
/// The most shared memory for a block's copies of an exact sum's accumulator. It holds 32 of an `f64`'s. An addition there is a
/// compare-and-swap loop, which a whole warp repeats if two of its lanes collide.
pub const EXACT_SUM_BYTES: usize = 18 << 10;

// ---- Atomics and scatters

/// After this many failed attempts, a thread reads a lock before it tries again. More compare-and-swaps would delay the holder.
pub const LOCK_EAGER_ATTEMPTS: u32 = 4;
/// Once in this many attempts, a thread checks whether the lock's holder has faulted. The check costs two more loads.
pub const LOCK_PATIENT_ATTEMPTS: u32 = 256;
/// The most copies of a small view in a block's shared memory. With this many, the threads of a warp do not collide.
pub const SCATTER_COPIES: usize = 32;
/// The most shared memory for more than one copy. More would lower the occupancy.
pub const SCATTER_COPIES_BYTES: usize = 16 << 10;
/// A block's table for a larger view has two to this power of slots. More would take shared memory from the L1 cache.
pub const SCATTER_CACHE_BITS: u32 = 10;

// ---- Algorithms

/// As [`SCAN_PREFETCH_SHARE`], for a selection. It writes less, so its lines stay longer.
pub const SELECT_PREFETCH_SHARE: u32 = 3;
/// The elements that a thread of a merge sort merges, to repay the binary search for its start.
pub const MERGE_PIECE: usize = 8;
/// The keys whose digits a block of a radix sort counts, to repay adding its counts to global memory.
pub const HISTOGRAM_BLOCK_KEYS: usize = 1 << 16;
/// Those of them whose loads a thread has in flight together, at most 8.
pub const HISTOGRAM_THREAD_KEYS: usize = 8;
/// About how many values a team of `reduce_segments` takes, in whole segments, so that short segments fill it.
pub const SEGMENT_TEAM_VALUES: usize = 2048;
/// A segment that would take a vector more rounds would keep the others waiting, so the whole team takes it (*grouping*).
pub const SEGMENT_VECTOR_ROUNDS: usize = 64;

// ---- Fast copies

/// The fewest threads of a launch that may use a fast copy. A smaller launch is bound by its latency, and would not repay
/// the time that the driver takes to compile the copy.
pub const FAST_COPY_THREADS: u64 = 1 << 12;
/// The same for a kernel that loops or is large, whose threads take long enough however few they are.
pub const LONG_FAST_COPY_THREADS: u64 = 1 << 9;
/// The most specialised copies of one kernel, since each takes the driver up to a tenth of a second, and is never unloaded.
pub const SPECIALISED_COPIES: usize = 16;
/// The most shapes of launch that are remembered for one kernel. That is enough for the boxes of an adaptive mesh.
pub const REMEMBERED_SHAPES: usize = 1 << 12;
