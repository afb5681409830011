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

/// The least addend for which flushing to zero is harmless: 2^-100.
///
/// NVIDIA's atomic `f32` addition flushes subnormal inputs and results to zero. With an addend of at least this
/// magnitude, the result is the same as without flushing: a subnormal element is below half the addend's last place,
/// and a sum that cancels is zero or normal.
const MIN_FTZ_ADDEND: f32 = f32::MIN_POSITIVE * (1 << 26) as f32;

const fn on<T, O: Ordering, S: Scope>(opcode: Opcode) -> Instruction {
    Instruction::new(opcode, size_of::<T>(), O::ORDER, S::SCOPE)
}

/// The aligned 32-bit word that holds an element of one or two bytes. Even loads and stores access the whole word,
/// since PTX orders only accesses of the same size.
#[derive(Clone, Copy)]
struct EnclosingWord {
    word: *mut u32,
    shift: u32,
    mask: u32,
}

impl EnclosingWord {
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

    /// Returns a word that has `bits` at the element's position, and zeros elsewhere.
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
    /// No `AtomicRef` outlives its iteration, so an operation, which is `'static`, cannot hold one.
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
        // SAFETY: `at` is the aligned target of a live `AtomicRef`, so it and its enclosing word are valid.
        unsafe {
            if const { size_of::<T>() < 4 } {
                let enclosing = EnclosingWord::of(at);
                enclosing.get(Self::load::<u32, O, S>(enclosing.word))
            } else {
                atomic!(on::<T, O, S>(Opcode::Load), at, 0, 0)
            }
        }
    }

    #[inline(always)]
    unsafe fn store<T, O: Ordering, S: Scope>(at: *mut T, bits: u128) {
        // SAFETY: `at` is the aligned target of a live `AtomicRef`, so it and its enclosing word are valid.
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
        if const { size_of::<T>() < 4 } {
            let enclosing = EnclosingWord::of(at);
            // SAFETY: on a GPU, the word that encloses the target of an `AtomicRef` is valid.
            let mut word = unsafe { Self::load::<u32, Failure<O>, S>(enclosing.word) };
            while enclosing.get(word) == current {
                let wanted = enclosing.set(word, new);
                // SAFETY: the word is valid, and its other bytes keep their values.
                match unsafe { Self::compare_swap::<u32, O, S, false>(enclosing.word, word, wanted) } {
                    Ok(_) => return Ok(current),
                    Err(now) => word = now,
                }
            }
            Err(enclosing.get(word))
        } else {
            // SAFETY: `at` is the target of a live `AtomicRef`, and is aligned to its size.
            let found = unsafe { atomic!(on::<T, O, S>(Opcode::CompareSwap), at, current, new) };
            if found == current { Ok(found) } else { Err(found) }
        }
    }

    #[inline(always)]
    unsafe fn update<T, O: Ordering, S: Scope>(at: *mut T, new: impl Fn(u128) -> u128) -> u128 {
        if const { size_of::<T>() < 4 } {
            let enclosing = EnclosingWord::of(at);
            let new_word = |word| enclosing.set(word, new(enclosing.get(word)));
            // SAFETY: the enclosing word of an `AtomicRef` is valid, and its other bytes keep their values.
            enclosing.get(unsafe { swap_loop::<Self, u32, O, S>(enclosing.word, new_word) })
        } else {
            // SAFETY: `at` is the target of a live `AtomicRef`, and is aligned to its size.
            unsafe { swap_loop::<Self, T, O, S>(at, new) }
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
                // SAFETY: `at` is valid and aligned to its size, and `lowering` found that the GPU has the instruction.
                Some(unsafe {
                    atomic!(on::<T, O, S>($opcode).on(Number::$number).returning(RETURNS), at, $operand, 0)
                })
            };
        }
        // The conditions are constants, so only the branch that applies to `P` and `T` is instantiated.
        macro_rules! when {
            ($kinds:pat, $sizes:pat) => {
                const { matches!(P::KIND, $kinds) && matches!(size_of::<T>(), $sizes) }
            };
        }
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
                    if size_of::<T>() == 4 && f32::from_bits(operand as u32).abs() < MIN_FTZ_ADDEND =>
                {
                    None
                }
                Number::Float => issue!(Opcode::Add, Float, operand),
                _ => issue!(Opcode::Add, Unsigned, operand),
            }
        } else if when!(Kind::Min | Kind::Max, 4 | 8) {
            match number? {
                // SAFETY: `at` is valid and aligned to its size, and a float of 4 or 8 bytes is `f32` or `f64`.
                Number::Float => unsafe { float_extremum::<T, O, S, P, K>(at, operand) },
                Number::Signed => issue!(opcode(P::KIND), Signed, operand),
                _ => issue!(opcode(P::KIND), Unsigned, operand),
            }
        } else if when!(Kind::And | Kind::Or | Kind::Xor, 1 | 2) {
            let enclosing = EnclosingWord::of(at);
            let wide = enclosing.set(if P::KIND == Kind::And { u32::MAX.into() } else { 0 }, operand);
            // SAFETY: the enclosing word is valid, and `wide` has the operation's identity in its other bytes.
            let old = unsafe {
                atomic!(on::<u32, O, S>(opcode(P::KIND)).returning(RETURNS), enclosing.word, wide, 0)
            };
            Some(enclosing.get(old))
        } else if when!(Kind::And | Kind::Or | Kind::Xor, 4 | 8) || when!(Kind::IncWrap | Kind::DecWrap, 4) {
            issue!(opcode(P::KIND), Unsigned, operand)
        } else if when!(Kind::LogicalAnd, 4 | 8) {
            issue!(Opcode::Min, Unsigned, (operand != 0).into())
        } else if when!(Kind::LogicalOr, 4 | 8) {
            if operand == 0 { issue!(Opcode::Min, Unsigned, 1) } else { issue!(Opcode::Swap, Unsigned, 1) }
        } else {
            None
        }
    }

    #[inline(always)]
    fn locked<T, O: Ordering, S: Scope, R>(at: *mut T, access: impl Fn() -> R) -> R {
        // The lock itself acquires and releases at device scope. `SeqCst` and system scope need fences as well.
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

/// Whether the launch may use fine-grained memory, on which this GPU's atomic float additions do nothing. A
/// compare-and-swap loop works on such memory.
#[inline(always)]
fn float_additions_are_lost() -> bool {
    // SAFETY: the device's table outlives the launch. The flag is set before the first launch that can use fine-grained
    // memory, and earlier launches may see either value.
    simt::features() & feature::COARSE_FLOAT_ADD != 0
        && unsafe { *memory::read_only((&raw mut (*Links::get().table).has_fine_grained_memory).cast()) != 0 }
}

/// Returns the opcode that has the same name as `kind`, or `Swap` if there is none.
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

/// Takes the atomic minimum or maximum of floats with an integer instruction. Returns the old value, or `None` if the
/// caller must fall back on the compare-and-swap loop.
///
/// Against a positive operand, floats are ordered as signed integers. Against a negative one they are ordered as
/// unsigned integers, in reverse. Either way a NaN compares as beyond the infinity of its sign. An element that is a
/// NaN of the winning sign therefore stays, and the loop must replace it.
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
    // SAFETY: `at` is valid and aligned, and every GPU has an integer minimum and maximum of 4 and of 8 bytes.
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
        let olds = [f32::from_bits(50), f32::MIN_POSITIVE, MIN_FTZ_ADDEND].into_iter().flat_map(around);
        for old in olds.flat_map(|old| [old, -old]) {
            for value in around(MIN_FTZ_ADDEND).filter(|&value| value >= MIN_FTZ_ADDEND) {
                assert_eq!(
                    flush(flush(old) + value).to_bits(),
                    (old + value).to_bits(),
                    "{old:e} + {value:e}"
                );
            }
        }
    }
}
