//! The atomic instructions of a GPU, as one number that the compiler and the emulator both decode.

use bytemuck::{CheckedBitPattern, NoUninit};

macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident { $($(#[$each:meta])* $variant:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
        #[repr(u8)]
        pub enum $name { $($(#[$each])* $variant,)* }
    )*};
}

fields! {
    /// What an instruction does with the memory, and with its operands `a` and `b`.
    Opcode {
        /// Reads 4 to 16 bytes.
        Load,
        /// Writes `a`, of 4 to 16 bytes.
        Store,
        /// Writes `a`, of 4 to 16 bytes.
        Swap,
        /// Writes `b` over `a`, of 4 to 16 bytes.
        CompareSwap,
        /// Adds integers of 4 or 8 bytes, or floats. `f32` takes subnormal inputs and results for zero.
        Add,
        /// Keeps the lesser integer, of 4 or 8 bytes.
        Min,
        /// Keeps the greater.
        Max,
        /// Combines the bits of 4 or 8 bytes.
        And,
        /// Likewise.
        Or,
        /// Likewise.
        Xor,
        /// Counts a `u32` up, and from `a` or above to zero.
        IncWrap,
        /// Counts a `u32` down, and from zero or above `a` to `a`.
        DecWrap,
        /// Only orders. It has no address.
        Fence,
    }

    /// What the bytes mean.
    Number {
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
    Order {
        /// Orders nothing else.
        Relaxed,
        /// Later accesses stay behind it.
        Acquire,
        /// Earlier accesses stay before it.
        Release,
        /// Both.
        AcqRel,
        /// Both, in one total order.
        SeqCst,
    }

    /// The lanes for which an instruction is atomic and ordered.
    Scope {
        /// Those of a warp.
        Subgroup,
        /// Those of a block.
        Team,
        /// Those of the GPU.
        Device,
        /// Those of all GPUs, and the host.
        System,
    }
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
    /// What it does.
    pub opcode: Opcode,
    /// What the bytes mean.
    pub number: Number,
    /// How many there are. The address is a multiple of this.
    pub bytes: u8,
    /// How it orders other accesses.
    pub order: Order,
    /// For whom.
    pub scope: Scope,
    /// Whether it returns what the memory held. Otherwise the result means nothing.
    pub returns: bool,
    _unused: [u8; 2],
}

impl Instruction {
    /// An instruction on an unsigned number, which returns the old one.
    pub const fn new(opcode: Opcode, bytes: usize, order: Order, scope: Scope) -> Self {
        let (number, bytes) = (Number::Unsigned, bytes as u8);
        Self { opcode, number, bytes, order, scope, returns: true, _unused: [0; 2] }
    }

    /// The same, on another kind of number.
    pub const fn on(self, number: Number) -> Self {
        Self { number, ..self }
    }

    /// The same, with or without a result.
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

/// Gives each instruction a function of its own. In one function, the host's optimiser would merge two
/// instructions into a call whose code is no constant.
#[inline(never)]
pub fn apart(issue: impl FnOnce(*mut u8, u128, u128) -> u128, at: *mut u8, a: u128, b: u128) -> u128 {
    issue(at, a, b)
}

/// A relaxed instruction on a `W`, among the lanes of the device.
pub const fn relaxed<W>(opcode: Opcode) -> Instruction {
    Instruction::new(opcode, size_of::<W>(), Order::Relaxed, Scope::Device)
}
