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
