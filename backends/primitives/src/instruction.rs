//! Describes an atomic instruction of a GPU, and encodes it as one number for the device compiler and the emulator.

use bytemuck::{CheckedBitPattern, NoUninit};

/// What an instruction does with the memory, and with its operands `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Opcode {
    /// Reads 4 to 16 bytes.
    Load,
    /// Writes `a`, of 4 to 16 bytes.
    Store,
    /// Writes `a`, of 4 to 16 bytes.
    Swap,
    /// Writes `b` if the memory holds `a`, of 4 to 16 bytes.
    CompareSwap,
    /// Adds integers of 4 or 8 bytes, or floats. With `f32`, subnormal inputs and results are flushed to zero.
    Add,
    /// Keeps the lesser integer, of 4 or 8 bytes.
    Min,
    /// Keeps the greater integer, of 4 or 8 bytes.
    Max,
    /// Bitwise and, of 4 or 8 bytes.
    And,
    /// Bitwise or, of 4 or 8 bytes.
    Or,
    /// Bitwise exclusive or, of 4 or 8 bytes.
    Xor,
    /// Increments a `u32`, or wraps to zero from `a` or above, as `atomicInc` does.
    IncWrap,
    /// Decrements a `u32`, or wraps to `a` from zero or from above `a`, as `atomicDec` does.
    DecWrap,
    /// A memory fence. It has no address.
    Fence,
}

/// The type of an instruction's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Number {
    /// An unsigned integer, or mere bits.
    Unsigned,
    /// A signed integer.
    Signed,
    /// An IEEE float.
    Float,
    /// A `bf16`.
    BrainFloat,
}

/// The orderings of C++ and Rust.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Order {
    /// Orders nothing else.
    Relaxed,
    /// Later accesses cannot move before the instruction.
    Acquire,
    /// Earlier accesses cannot move after the instruction.
    Release,
    /// Both `Acquire` and `Release`.
    AcqRel,
    /// Like `AcqRel`, and all `SeqCst` instructions have one total order.
    SeqCst,
}

/// The threads among which an instruction is atomic and ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Scope {
    /// The threads of a warp.
    Subgroup,
    /// The threads of a block.
    Team,
    /// The threads of the GPU.
    Device,
    /// The threads of all GPUs and of the host.
    System,
}

/// Bits of [`simt::features`](crate::simt::features).
pub mod feature {
    /// Instructions on 16 bytes.
    pub const WIDE: u32 = 1;
    /// The addition of a `bf16`.
    pub const BRAIN_FLOAT: u32 = 2;
    /// The addition of floats may work on coarse-grained memory only, as on AMD's GPUs before the MI300.
    pub const COARSE_FLOAT_ADD: u32 = 4;
}

/// One atomic instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Instruction {
    /// The operation.
    pub opcode: Opcode,
    /// The type of the operands.
    pub number: Number,
    /// The size of an operand. The address is a multiple of the size.
    pub bytes: u8,
    /// The memory ordering.
    pub order: Order,
    /// The threads among which the instruction is atomic.
    pub scope: Scope,
    /// Whether the instruction returns the old value. Otherwise its result means nothing.
    pub returns: bool,
    _unused: [u8; 2],
}

impl Instruction {
    /// An instruction on an unsigned integer, which returns the old value.
    pub const fn new(opcode: Opcode, bytes: usize, order: Order, scope: Scope) -> Self {
        let (number, bytes) = (Number::Unsigned, bytes as u8);
        Self { opcode, number, bytes, order, scope, returns: true, _unused: [0; 2] }
    }

    /// This instruction, on another type of operand.
    pub const fn on(self, number: Number) -> Self {
        Self { number, ..self }
    }

    /// This instruction, with or without a result.
    pub const fn returning(self, returns: bool) -> Self {
        Self { returns, ..self }
    }

    /// The first parameter of [`memory::atomic`](crate::memory::atomic).
    pub const fn code(self) -> u64 {
        // SAFETY: the struct has eight bytes and no padding.
        unsafe { std::mem::transmute(self) }
    }

    /// The inverse of [`code`](Self::code).
    pub fn decode(code: u64) -> Option<Self> {
        bytemuck::checked::try_cast(code).ok()
    }
}

/// Issues a constant [`Instruction`] on an address and two operands, which are `u128`s. It is as unsafe as
/// [`memory::atomic`](crate::memory::atomic).
#[macro_export]
macro_rules! atomic {
    ($instruction:expr, $at:expr, $a:expr, $b:expr) => {
        $crate::instruction::apart(
            |at, a, b| $crate::memory::atomic(const { $instruction.code() }, at, a, b),
            $at.cast(),
            $a,
            $b,
        )
    };
}

/// Calls `issue`, so that each instruction has a function of its own. Within one function, the host's optimiser could
/// merge two instructions into one call whose code is not a constant.
#[inline(never)]
pub fn apart(issue: impl FnOnce(*mut u8, u128, u128) -> u128, at: *mut u8, a: u128, b: u128) -> u128 {
    issue(at, a, b)
}

/// A relaxed instruction of device scope, on a `W`.
pub const fn relaxed<W>(opcode: Opcode) -> Instruction {
    Instruction::new(opcode, size_of::<W>(), Order::Relaxed, Scope::Device)
}
