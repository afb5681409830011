//! The constants for CPUs. They were measured on x86-64 servers, with up to 16 threads.

use std::time::Duration;

// ---- Threads and scheduling

/// How long a waiting thread spins before it yields its core. Most launches end sooner, and a yield is a system call.
pub const SPIN_TIME: Duration = Duration::from_micros(200);
/// How long an idle worker polls for the next launch before it sleeps. Waking it costs tens of microseconds.
pub const LISTEN_TIME: Duration = Duration::from_millis(3);
/// The fewest bytes of a copy that are worth another thread.
pub const COPY_BYTES_PER_THREAD: usize = 64 << 10;
/// The scratch of each thread starts at a multiple of this. A core prefetches within such a page, and would take a neighbour's
/// lines away.
pub const PAGE_BYTES: usize = 4096;
/// Under dynamic scheduling, more chunks balance the load better, but each costs an atomic operation.
pub const CHUNKS_PER_THREAD: usize = 32;
/// A scatter of this many iterations is scheduled dynamically, since contention slows some threads more than others.
pub const DYNAMIC_SCATTER_ITERATIONS: usize = 1 << 20;

// ---- The compiler

/// The largest function that is inlined into a kernel's loop. A call of a larger one costs little beside its work.
pub const HELPER_INSTRUCTIONS: usize = 2000;
/// The size up to which a kernel's loop grows by that, which bounds the time to compile it.
pub const INLINED_INSTRUCTIONS: usize = 10_000;
/// The most iterations in a vector. With more, a kernel that loads bytes would spill its wider values.
pub const MAX_LANES: u64 = 32;
/// If an iteration uses one in this many fields of an element, transposing whole elements is faster than a gather or a scatter.
pub const FIELD_STRIDE: u64 = 4;
/// The most fields of such an element. The transposition needs a register for each.
pub const ELEMENT_FIELDS: u64 = 16;
/// How far ahead such elements are fetched. A core receives about this much within the latency of the memory.
pub const PREFETCH_BYTES: u64 = 2048;
/// An output of this size is stored past the caches. That is about a third faster, but far slower if it would have fitted the
/// last level, which has up to 300 MB.
pub const STREAMED_BYTES: u64 = 256 << 20;
/// The most stack for the local arrays of all iterations in a vector.
pub const LOCAL_ARRAY_BYTES: u64 = 64 << 10;
/// The rounds that an inner loop is assumed to have, when the cost of an iteration is estimated.
pub const INNER_LOOP_ROUNDS: f64 = 8.0;
/// The most instructions of a reduction's iteration whose running results stay in registers. Beside more, their loads and stores
/// cost little, and the vectors would spill.
pub const SMALL_REDUCTION_INSTRUCTIONS: usize = 64;
/// The estimated gain from which a loop is vectorised. The estimate is rough, and a loop that is left may still suit LLVM.
pub const VECTOR_GAIN: f64 = 1.3;

// ---- Reductions and scans

/// The most memory for the partial results at the leaves of a reduction's tree (*grouping*).
pub const PARTIAL_RESULTS_BYTES: usize = 16 << 20;
/// The most terms that one accumulator adds in sequence, which bounds the rounding error (*grouping*).
pub const ACCUMULATOR_TERMS: usize = 1024;
/// The most floats that a team's nested sum adds one after another. For more, several running sums are faster (*grouping*).
pub const CHAINED_TERMS: u32 = 48;
/// The terms that a thread scans at a time. They stay in its core's cache between the two passes (*grouping*).
pub const SCAN_PIECE_BYTES: usize = 64 << 10;
/// The most private copies of an array reduction. A machine with more threads leaves some idle (*grouping*).
pub const ARRAY_COPIES: usize = 256;

// ---- Scatters

/// The most memory for one thread's private copies and caches.
pub const SCATTER_BYTES_PER_THREAD: usize = 128 << 20;
/// A private copy with more bytes for each atomic word of its element misses the core's cache so often that atomics are as fast.
pub const PRIVATE_COPY_BYTES: usize = 4 << 20;
/// A few threads have the shared cache and the memory's bandwidth to themselves, so their copies may have this much together.
pub const ALL_COPIES_BYTES: usize = 64 << 20;
/// With fewer iterations for each thread, clearing and flushing a table of recent updates costs more than it saves.
pub const SCATTER_CACHE_ITERATIONS: usize = 2048;
/// Clearing and merging this many bytes of a private copy costs about one atomic update.
pub const MERGE_BYTES_PER_ATOMIC: usize = 256;
/// One thread merges fewer bytes of copies in less time than a launch takes.
pub const PARALLEL_MERGE_BYTES: usize = 32 << 10;
/// The part of the view into which a thread merges all copies before it moves on. It stays in the L1 cache.
pub const MERGE_CHUNK_BYTES: usize = 8 << 10;
/// A thread's table of recent updates has two to this power of entries, so that it stays in the core's cache.
pub const SCATTER_CACHE_BITS: u32 = 12;
/// The most misses that an entry of that table survives. With none, rare elements would keep evicting hot ones.
pub const SCATTER_CACHE_CREDIT: u32 = 15;
/// The atomic updates that wait for their prefetch. A core can have about as many cache misses in flight.
pub const PREFETCHED_UPDATES: usize = 16;

// ---- Sorting

/// The fewest keys that are worth another thread.
pub const SORT_KEYS_PER_THREAD: usize = 2048;
/// Up to this many keys, an insertion sort is faster than another radix pass.
pub const INSERTION_SORT_KEYS: usize = 24;
/// The most keys that a radix pass can move within a core's cache.
pub const CACHED_KEYS: usize = 1 << 16;
/// The bits of a radix pass through main memory. Each bucket takes an entry of the TLB.
pub const MEMORY_RADIX_BITS: u32 = 8;
/// The most bits of a radix pass within the cache, where the counters must fit beside the keys.
pub const CACHE_RADIX_BITS: u32 = 12;
/// The fewest elements that an iteration of a merge sort merges, to repay the binary search for its start.
pub const MIN_MERGE_PIECE: usize = 1024;
