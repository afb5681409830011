//! Lets generic code tell primitive numbers from other elements. Every test here folds to a constant.

use std::any::TypeId;
use std::mem::transmute_copy;

use einkorn_primitives::instruction::Number;

use crate::{Data, Element};

/// Whether `T` and `U` are the same type.
#[inline(always)]
pub(crate) fn is<T: 'static, U: 'static>() -> bool {
    (const { is_like::<T, U>() }) && TypeId::of::<T>() == TypeId::of::<U>()
}

/// Whether `T` and `U` have the same size and alignment. Unlike [`is`], this test is `const`, so code that it rules out
/// is never instantiated.
pub(crate) const fn is_like<T, U>() -> bool {
    size_of::<T>() == size_of::<U>() && align_of::<T>() == align_of::<U>()
}

/// Converts `T` to `U`, which must be the same type.
#[inline(always)]
pub(crate) fn cast<T: Data, U: Data>(value: T) -> U {
    assert!(is::<T, U>());
    // SAFETY: the types are the same.
    unsafe { transmute_copy(&value) }
}

/// Runs `$body` if `$T` is one of the listed types. Within the body, `$Alias` names the matching type.
macro_rules! if_one_of {
    ($T:ty as $Alias:ident in [$($ty:ty),*] $body:block) => {$(
        if const { $crate::number::is_like::<$T, $ty>() } && $crate::number::is::<$T, $ty>() {
            #[allow(dead_code, reason = "a body need not name it")]
            type $Alias = $ty;
            $body
        }
    )*};
}

/// Returns `$a.$method($b)` from the enclosing function if `$T` is a primitive integer. With a plain operator, whether
/// an overflow panics would depend on the build profile, on the order of the updates, and on whether a hardware
/// instruction did them.
macro_rules! return_wrapped {
    ($T:ty, $a:ident.$method:ident($b:ident)) => {
        $crate::number::if_one_of!($T as Int in [u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, u128, i128] {
            return $crate::number::cast($crate::number::cast::<$T, Int>($a).$method($crate::number::cast($b)));
        })
    };
}

pub(crate) use {if_one_of, return_wrapped};

/// Returns the number type as which an instruction treats `T`, if `T` is a primitive number of up to eight bytes.
#[inline(always)]
pub(crate) fn number<T: 'static>() -> Option<Number> {
    if_one_of!(T as Any in [u8, u16, u32, u64, usize] { return Some(Number::Unsigned) });
    if_one_of!(T as Any in [i8, i16, i32, i64, isize] { return Some(Number::Signed) });
    if_one_of!(T as Any in [f32, f64] { return Some(Number::Float) });
    #[cfg(feature = "half")]
    {
        if_one_of!(T as Any in [half::f16] { return Some(Number::Float) });
        if_one_of!(T as Any in [half::bf16] { return Some(Number::BrainFloat) });
    }
    None
}

/// Returns the bits of an element of 1, 2, 4, 8 or 16 bytes. For another size, the result is meaningless.
#[inline(always)]
pub(crate) fn to_bits<T: Element>(value: T) -> u128 {
    // SAFETY: an `Element` has no padding.
    unsafe { read_bits(value) }
}

/// The bits of a primitive number, and zero for any other type.
#[inline(always)]
fn number_bits<T: Data>(value: T) -> u64 {
    // SAFETY: a number has no padding.
    if is_number::<T>() { unsafe { read_bits(value) as u64 } } else { 0 }
}

/// # Safety
///
/// A `T` has no padding.
#[inline(always)]
unsafe fn read_bits<T>(value: T) -> u128 {
    let at = &raw const value;
    // SAFETY: all bytes are initialised, and each read is at most `size_of::<T>()` bytes.
    unsafe {
        match size_of::<T>() {
            0 => 0,
            1 => at.cast::<u8>().read().into(),
            2..4 => at.cast::<u16>().read_unaligned().into(),
            4..8 => at.cast::<u32>().read_unaligned().into(),
            8..16 => at.cast::<u64>().read_unaligned().into(),
            _ => at.cast::<u128>().read_unaligned(),
        }
    }
}

/// # Safety
///
/// `T` has at most 16 bytes, and the low bytes of `bits` are those of a `T`.
#[inline(always)]
pub(crate) unsafe fn from_bits<T: Data>(bits: u128) -> T {
    // SAFETY: the low bytes of `bits` are a valid `T`, and they come first on a little-endian host.
    unsafe { transmute_copy(&bits) }
}

/// Returns a mask of the highest bit of a `T`.
pub(crate) const fn sign_bit<T>() -> u128 {
    1_u128.wrapping_shl((8 * size_of::<T>() as u32).wrapping_sub(1))
}

/// Whether `T` is a primitive number of up to eight bytes.
#[inline(always)]
pub fn is_number<T: 'static>() -> bool {
    number::<T>().is_some()
}

/// Maps a primitive number to an unsigned integer with the same order. Floats are in the order of `total_cmp`.
#[inline(always)]
fn rank<T: Data>(value: T) -> u64 {
    let (bits, sign) = (number_bits(value), sign_bit::<T>() as u64);
    match number::<T>() {
        Some(Number::Unsigned) | None => bits,
        Some(Number::Float | Number::BrainFloat) if bits & sign != 0 => bits ^ (sign | sign.wrapping_sub(1)),
        Some(_) => bits ^ sign,
    }
}

/// Maps a primitive number to an unsigned sort key. Floats are in the order of `total_cmp`, except that −0.0 and 0.0
/// have the same key.
#[inline(always)]
pub fn sort_rank<T: Data>(value: T) -> u64 {
    let (bits, sign) = (number_bits(value), sign_bit::<T>() as u64);
    match number::<T>() {
        Some(Number::Float | Number::BrainFloat) => {
            // This negates the bits of a negative number without a comparison. A comparison would take a predicate
            // register for each of a thread's keys, and NVIDIA's assembler can run out of those.
            let all = ((bits.wrapping_shl(sign.leading_zeros()) as i64) >> 63) as u64;
            (bits ^ (all | sign)).wrapping_sub(all) & (sign | sign.wrapping_sub(1))
        }
        _ => rank(value),
    }
}

/// Returns the value that sorts last, if `T` is a primitive number.
#[inline(always)]
pub fn greatest<T: Data>() -> Option<T> {
    let sign = if number::<T>()? == Number::Unsigned { 0 } else { sign_bit::<T>() };
    // SAFETY: any bits are a primitive number.
    Some(unsafe { from_bits(!sign) })
}
