//! The one place that chooses between an instruction, a compare-and-swap loop and a lock.
//!
//! The choice between a word and a lock depends only on the type and the mode, never on the operation
//! or the address, so the two never meet on one element.

use std::any::TypeId;
use std::mem::transmute_copy;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use einkorn_primitives::{Mode, memory};

use crate::{AtomicRef, Element, locks};

/// Whether `T` and `U` are one type. It folds to a constant.
#[inline(always)]
pub(crate) fn is<T: 'static, U: 'static>() -> bool {
    TypeId::of::<T>() == TypeId::of::<U>()
}

/// Renames a type, where [`is`] holds.
#[inline(always)]
pub(crate) fn cast<T: Element, U: Element>(value: T) -> U {
    assert!(is::<T, U>());
    // SAFETY: the types are the same.
    unsafe { transmute_copy(&value) }
}

/// Whether every `T` is an aligned `W` in memory. `[f32; 2]` has the size of a `u64`, but may lie at
/// offset 4.
const fn fits<T, W>() -> bool {
    size_of::<T>() == size_of::<W>() && align_of::<T>() >= size_of::<W>()
}

/// Runs a compare-and-swap loop on the bits of a `T`. Comparing bits lets it end on NaN too.
///
/// # Safety
///
/// `T` and `W` have one size, and `seen` and every result of `exchange` are the bits of a `T`.
#[inline(always)]
unsafe fn swap_loop<T: Element, W: Element + Eq>(
    mut seen: W,
    exchange: impl Fn(W, W) -> W,
    new: impl Fn(T) -> T,
) -> T {
    loop {
        // SAFETY: the caller's promise.
        let old: T = unsafe { transmute_copy(&seen) };
        // SAFETY: an element has no padding, and any bits are a word.
        let wanted: W = unsafe { transmute_copy(&new(old)) };
        // An update that changes nothing, such as most minima, took effect when it read.
        let found = if wanted == seen { seen } else { exchange(seen, wanted) };
        if found == seen {
            return old;
        }
        seen = found;
    }
}

/// Evaluates `$on_word` if the mode has a word for `$T`, with closures that load and exchange it, and
/// else `$otherwise` under the element's lock.
macro_rules! word_or_lock {
    ($T:ty, $element:ident, |$load:ident, $exchange:ident| $on_word:expr, $otherwise:expr) => {{
        macro_rules! host {
            ($Atomic:ty) => {
                if const { fits::<$T, $Atomic>() } {
                    let word = <$Atomic>::from_ptr($element.target.cast());
                    let $load = || word.load(Relaxed);
                    let $exchange = |old, new| {
                        word.compare_exchange(old, new, Relaxed, Relaxed).unwrap_or_else(|now| now)
                    };
                    return $on_word;
                }
            };
        }
        macro_rules! device {
            ($Word:ty, $load_word:path, $exchange_word:path) => {
                if const { fits::<$T, $Word>() } {
                    let $load = || $load_word($element.target.cast());
                    let $exchange = |old, new| $exchange_word($element.target.cast(), old, new);
                    return $on_word;
                }
            };
        }
        match $element.mode {
            Mode::Serial => $otherwise,
            Mode::Threads => {
                host!(AtomicU8);
                host!(AtomicU16);
                host!(AtomicU32);
                host!(AtomicU64);
                locks::on_host($element.target.addr(), || $otherwise)
            }
            Mode::Device => {
                device!(u32, memory::load_u32, memory::compare_exchange_u32);
                device!(u64, memory::load_u64, memory::compare_exchange_u64);
                locks::on_device($element.target.addr(), || $otherwise)
            }
        }
    }};
}

#[inline(always)]
pub(crate) fn load<T: Element>(element: AtomicRef<'_, T>) -> T {
    // SAFETY: an `AtomicRef` is valid, and all accesses to its element make the same choice here:
    // none is concurrent, or all are atomic on one word, or all hold one lock.
    unsafe { word_or_lock!(T, element, |load, _exchange| transmute_copy(&load()), element.target.read()) }
}

#[inline(always)]
pub(crate) fn update<T: Element>(element: AtomicRef<'_, T>, new: impl Fn(T) -> T) -> T {
    let target = element.target;
    // SAFETY: as in `load`; and the word only ever holds the bits of a `T`.
    unsafe {
        word_or_lock!(
            T,
            element,
            |load, exchange| swap_loop(load(), exchange, new),
            target.replace(new(target.read()))
        )
    }
}

/// 2^-100. NVIDIA's atomic `f32` addition takes subnormal inputs and results for zero. From this
/// magnitude of the addend on, that changes nothing: a subnormal element is below half its last place,
/// and a sum that cancels is zero or normal.
const LEAST_FLUSH_PROOF: f32 = f32::MIN_POSITIVE * (1 << 26) as f32;

/// Adds with one instruction and returns the old value, if the mode has one that is exact for `value`.
#[inline(always)]
pub(crate) fn hardware_add<T: Element>(element: AtomicRef<'_, T>, value: T) -> Option<T> {
    macro_rules! try_add {
        ($($ty:ty)|+ as $Word:ty, |$target:ident, $value:ident| $add:expr) => {
            if const { fits::<T, $Word>() } && ($(is::<T, $ty>())||+) {
                let ($target, $value) = (element.target.cast::<$Word>(), transmute_copy::<T, $Word>(&value));
                return Some(transmute_copy::<$Word, T>(&$add));
            }
        };
    }
    // SAFETY: an `AtomicRef` is valid, and `update` treats each of these types as the same word.
    // Signed and unsigned addition have the same bits.
    unsafe {
        match element.mode {
            Mode::Serial => {}
            Mode::Threads => {
                try_add!(u8 | i8 as u8, |at, v| AtomicU8::from_ptr(at).fetch_add(v, Relaxed));
                try_add!(u16 | i16 as u16, |at, v| AtomicU16::from_ptr(at).fetch_add(v, Relaxed));
                try_add!(u32 | i32 as u32, |at, v| AtomicU32::from_ptr(at).fetch_add(v, Relaxed));
                try_add!(u64 | i64 | usize | isize as u64, |at, v| AtomicU64::from_ptr(at)
                    .fetch_add(v, Relaxed));
            }
            Mode::Device if is::<T, f32>() && cast::<T, f32>(value).abs() < LEAST_FLUSH_PROOF => {}
            Mode::Device => {
                try_add!(u32 | i32 as u32, |at, v| memory::add_u32(at, v));
                try_add!(u64 | i64 | usize | isize as u64, |at, v| memory::add_u64(at, v));
                try_add!(f32 as f32, |at, v| memory::add_f32(at, v));
                try_add!(f64 as f64, |at, v| memory::add_f64(at, v));
            }
        }
    }
    None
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
