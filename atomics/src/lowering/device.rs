//! The atomics of a GPU, or of the emulator.

use einkorn_primitives::instruction::{self, Instruction, Number, Opcode, Order, feature};
use einkorn_primitives::status::Links;
use einkorn_primitives::{atomic, memory, simt};

use super::{Hardware, Lowering, locks, swap_loop};
use crate::Element;
use crate::hints::any_fence;
use crate::number::sign_bit;
use crate::op::{Apply, Kind};
use crate::order::{Failure, Ordering};
use crate::scope::Scope;

pub(super) struct Gpu;

/// 2^-100. NVIDIA's atomic `f32` addition takes subnormal inputs and results for zero. From this
/// magnitude of the addend on, that changes nothing: a subnormal element is below half its last place,
/// and a sum that cancels is zero or normal.
const LEAST_FLUSH_PROOF: f32 = f32::MIN_POSITIVE * (1 << 26) as f32;

const fn on<T, O: Ordering, S: Scope>(opcode: Opcode) -> Instruction {
    Instruction::new(opcode, size_of::<T>(), O::ORDER, S::SCOPE)
}

/// The four aligned bytes that hold an element of one or two. Even loads and stores take all four, since
/// PTX orders only accesses of one size.
#[derive(Clone, Copy)]
struct Around {
    word: *mut u32,
    shift: u32,
    mask: u32,
}

impl Around {
    #[inline(always)]
    fn of<T>(at: *mut T) -> Self {
        let offset = at.addr() & 3;
        let mask = if size_of::<T>() == 1 { 0xFF } else { 0xFFFF };
        Self { word: at.wrapping_byte_sub(offset).cast(), shift: (offset as u32) << 3, mask }
    }

    #[inline(always)]
    fn get(self, word: u128) -> u128 {
        ((word as u32).wrapping_shr(self.shift) & self.mask).into()
    }

    /// The element's bits in their place, among zeros.
    #[inline(always)]
    fn place(self, bits: u128) -> u128 {
        (bits as u32 & self.mask).wrapping_shl(self.shift).into()
    }

    #[inline(always)]
    fn set(self, word: u128, bits: u128) -> u128 {
        word & !self.place(!0) | self.place(bits)
    }
}

impl Hardware for Gpu {
    /// No atomic lasts beyond its iteration, so an operation, which is `'static`, can hold none.
    const CAN_NEST: bool = false;

    #[inline(always)]
    fn has_wide_words() -> bool {
        simt::features() & feature::WIDE != 0
    }

    #[inline(always)]
    fn lowering(kind: Kind, number: Option<Number>, bytes: usize) -> Lowering {
        let is_integer = matches!(number, Some(Number::Unsigned | Number::Signed));
        let has_instruction = match kind {
            Kind::Other => false,
            Kind::Swap => bytes >= 4,
            Kind::Add | Kind::Sub => match number {
                #[cfg(feature = "half")]
                Some(Number::BrainFloat) => simt::features() & feature::BRAIN_FLOAT != 0,
                _ => number == Some(Number::Float) || is_integer && bytes >= 4,
            },
            Kind::Min | Kind::Max => number.is_some() && bytes >= 4,
            Kind::And | Kind::Or | Kind::Xor => is_integer,
            Kind::LogicalAnd | Kind::LogicalOr => is_integer && bytes >= 4,
            Kind::IncWrap | Kind::DecWrap => is_integer && bytes == 4,
        };
        match (has_instruction, bytes) {
            (true, _) => Lowering::Instruction,
            (false, ..4) => Lowering::MaskedCas,
            (false, _) => Lowering::CasLoop,
        }
    }

    #[inline(always)]
    unsafe fn load<T, O: Ordering, S: Scope>(at: *mut T) -> u128 {
        // SAFETY: as in `compare_swap`.
        unsafe {
            if const { size_of::<T>() < 4 } {
                let around = Around::of(at);
                around.get(Self::load::<u32, O, S>(around.word))
            } else {
                atomic!(on::<T, O, S>(Opcode::Load), at, 0, 0)
            }
        }
    }

    #[inline(always)]
    unsafe fn store<T, O: Ordering, S: Scope>(at: *mut T, bits: u128) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { size_of::<T>() < 4 } {
                Self::update::<T, O, S>(at, |_| bits);
            } else {
                atomic!(on::<T, O, S>(Opcode::Store), at, bits, 0);
            }
        }
    }

    #[inline(always)]
    unsafe fn compare_swap<T, O: Ordering, S: Scope, const WEAK: bool>(
        at: *mut T,
        current: u128,
        new: u128,
    ) -> Result<u128, u128> {
        // SAFETY: the caller's promise, which covers the bytes around the element. Those keep their values.
        unsafe {
            if const { size_of::<T>() < 4 } {
                let around = Around::of(at);
                let mut word = Self::load::<u32, Failure<O>, S>(around.word);
                while around.get(word) == current {
                    match Self::compare_swap::<u32, O, S, false>(around.word, word, around.set(word, new)) {
                        Ok(_) => return Ok(current),
                        Err(now) => word = now,
                    }
                }
                Err(around.get(word))
            } else {
                let found = atomic!(on::<T, O, S>(Opcode::CompareSwap), at, current, new);
                if found == current { Ok(found) } else { Err(found) }
            }
        }
    }

    #[inline(always)]
    unsafe fn update<T, O: Ordering, S: Scope>(at: *mut T, new: impl Fn(u128) -> u128) -> u128 {
        // SAFETY: as in `compare_swap`.
        unsafe {
            if const { size_of::<T>() < 4 } {
                let around = Around::of(at);
                around.get(swap_loop::<Self, u32, O, S>(around.word, |word| {
                    around.set(word, new(around.get(word)))
                }))
            } else {
                swap_loop::<Self, T, O, S>(at, new)
            }
        }
    }

    #[inline(always)]
    unsafe fn instruction<T: Element, O: Ordering, S: Scope, P: Apply<T, K>, K, const RETURNS: bool>(
        at: *mut T,
        number: Option<Number>,
        operand: u128,
    ) -> Option<u128> {
        macro_rules! issue {
            ($opcode:expr, $number:ident, $operand:expr) => {
                Some(atomic!(on::<T, O, S>($opcode).on(Number::$number).returning(RETURNS), at, $operand, 0))
            };
        }
        // Only what is behind a constant that holds is instantiated.
        macro_rules! when {
            ($kinds:pat, $sizes:pat) => {
                const { matches!(P::KIND, $kinds) && matches!(size_of::<T>(), $sizes) }
            };
        }
        // SAFETY: the caller's promise, and `lowering` found that the GPU has the instruction.
        unsafe {
            if when!(Kind::Swap, 4..) {
                issue!(Opcode::Swap, Unsigned, operand)
            } else if when!(Kind::Add | Kind::Sub, 2) {
                match number? {
                    _ if float_additions_are_lost() => None,
                    Number::BrainFloat => issue!(Opcode::Add, BrainFloat, operand),
                    _ => issue!(Opcode::Add, Float, operand),
                }
            } else if when!(Kind::Add | Kind::Sub, 4 | 8) {
                match number? {
                    Number::Float if float_additions_are_lost() => None,
                    Number::Float
                        if size_of::<T>() == 4
                            && f32::from_bits(operand as u32).abs() < LEAST_FLUSH_PROOF =>
                    {
                        None
                    }
                    Number::Float => issue!(Opcode::Add, Float, operand),
                    _ => issue!(Opcode::Add, Unsigned, operand),
                }
            } else if when!(Kind::Min | Kind::Max, 4 | 8) {
                match number? {
                    Number::Float => float_extremum::<T, O, S, P, K>(at, operand),
                    Number::Signed => issue!(opcode(P::KIND), Signed, operand),
                    _ => issue!(opcode(P::KIND), Unsigned, operand),
                }
            } else if when!(Kind::And | Kind::Or | Kind::Xor, 1 | 2) {
                let around = Around::of(at);
                let wide = around.set(if P::KIND == Kind::And { u32::MAX.into() } else { 0 }, operand);
                let old = atomic!(on::<u32, O, S>(opcode(P::KIND)).returning(RETURNS), around.word, wide, 0);
                Some(around.get(old))
            } else if when!(Kind::And | Kind::Or | Kind::Xor, 4 | 8)
                || when!(Kind::IncWrap | Kind::DecWrap, 4)
            {
                issue!(opcode(P::KIND), Unsigned, operand)
            } else if when!(Kind::LogicalAnd, 4 | 8) {
                issue!(Opcode::Min, Unsigned, (operand != 0).into())
            } else if when!(Kind::LogicalOr, 4 | 8) {
                if operand == 0 {
                    issue!(Opcode::Min, Unsigned, 1)
                } else {
                    issue!(Opcode::Swap, Unsigned, 1)
                }
            } else {
                None
            }
        }
    }

    #[inline(always)]
    fn locked<T, O: Ordering, S: Scope, R>(at: *mut T, access: impl Fn() -> R) -> R {
        // The lock acquires and releases by itself, within the device.
        let order_further = || {
            if const {
                matches!(
                    (O::ORDER, S::SCOPE),
                    (Order::SeqCst, _)
                        | (Order::Acquire | Order::Release | Order::AcqRel, instruction::Scope::System)
                )
            } {
                any_fence::<O, S>();
            }
        };
        order_further();
        let result = locks::on_device(at, access);
        order_further();
        result
    }
}

/// Whether the launch may have memory on which this GPU's float additions do nothing. A loop works there.
#[inline(always)]
fn float_additions_are_lost() -> bool {
    // SAFETY: the table outlives the launch. The flag is set before the first launch that can have such memory, and earlier
    // launches may see either value.
    simt::features() & feature::COARSE_FLOAT_ADD != 0
        && unsafe { *memory::read_only((&raw mut (*Links::get().table).has_fine_grained_memory).cast()) != 0 }
}

/// The instruction of the same name, for the kinds that have one.
const fn opcode(kind: Kind) -> Opcode {
    match kind {
        Kind::Min => Opcode::Min,
        Kind::Max => Opcode::Max,
        Kind::And => Opcode::And,
        Kind::Or => Opcode::Or,
        Kind::Xor => Opcode::Xor,
        Kind::IncWrap => Opcode::IncWrap,
        Kind::DecWrap => Opcode::DecWrap,
        _ => Opcode::Swap,
    }
}

/// Takes the minimum or maximum of floats with an instruction for integers.
///
/// Against a positive operand, floats are ordered as signed integers. Against a negative one they are
/// ordered as unsigned integers, in reverse. Either way a NaN counts as beyond the infinity of its sign, so
/// an element that is a NaN on the winning side stays, and is left to the loop.
///
/// # Safety
///
/// As for the methods of [`Hardware`], and `T` is `f32` or `f64`.
#[inline(always)]
unsafe fn float_extremum<T, O: Ordering, S: Scope, P: Apply<T, K>, K>(
    at: *mut T,
    operand: u128,
) -> Option<u128> {
    let is_negative = |bits| bits & sign_bit::<T>() != 0;
    let is_nan = |bits| match size_of::<T>() {
        4 => f32::from_bits(bits as u32).is_nan(),
        _ => f64::from_bits(bits as u64).is_nan(),
    };
    if is_nan(operand) {
        return None;
    }
    // SAFETY: the caller's promise.
    let old = unsafe {
        match is_negative(operand) {
            false => atomic!(on::<T, O, S>(opcode(P::KIND)).on(Number::Signed), at, operand, 0),
            true => atomic!(
                on::<T, O, S>(if matches!(P::KIND, Kind::Min) { Opcode::Max } else { Opcode::Min }),
                at,
                operand,
                0
            ),
        }
    };
    if is_nan(old) && is_negative(old) == (P::KIND == Kind::Min) { None } else { Some(old) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flushing_subnormals_cannot_change_a_sum_that_the_hardware_is_given() {
        let flush = |x: f32| if x.is_subnormal() { 0_f32.copysign(x) } else { x };
        let around = |x: f32| (x.to_bits() - 50..x.to_bits() + 50).map(f32::from_bits);
        let olds = [f32::from_bits(50), f32::MIN_POSITIVE, LEAST_FLUSH_PROOF].into_iter().flat_map(around);
        for old in olds.flat_map(|old| [old, -old]) {
            for value in around(LEAST_FLUSH_PROOF).filter(|&value| value >= LEAST_FLUSH_PROOF) {
                assert_eq!(
                    flush(flush(old) + value).to_bits(),
                    (old + value).to_bits(),
                    "{old:e} + {value:e}"
                );
            }
        }
    }
}
