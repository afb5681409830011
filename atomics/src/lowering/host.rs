//! The atomics of a CPU: those of `std`, and portable-atomic's for 16 bytes.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, fence};

use einkorn_primitives::instruction::{Number, Order};
use einkorn_primitives::simt;
use portable_atomic::AtomicU128;

use super::{Hardware, Lowering, locks};
use crate::Element;
use crate::op::{Apply, Kind};
use crate::order::{Failure, Ordering, on_host};
use crate::scope::Scope;

pub(super) struct Cpu;

/// Evaluates `$body` with `$word` bound to the atomic integer at `$at` that has the size of `$T`.
macro_rules! on_word {
    ($T:ty, $at:ident, |$word:ident| $body:expr) => {
        on_word!($T, $at, |$word| $body, AtomicU8 AtomicU16 AtomicU32 AtomicU64)
    };
    ($T:ty, $at:ident, |$word:ident| $body:expr, $($Atomic:ident)*) => {
        $(if const { size_of::<$T>() == size_of::<$Atomic>() } {
            let $word = $Atomic::from_ptr($at.cast());
            $body
        } else)* {
            let $word = AtomicU128::from_ptr($at.cast());
            simt::on_host(move || $body)
        }
    };
}

#[allow(clippy::unnecessary_cast, reason = "it is necessary for the other sizes")]
impl Hardware for Cpu {
    /// An element type's own `Add` can reach a leaked `AtomicSlice`.
    const CAN_NEST: bool = true;

    #[inline(always)]
    fn has_wide_words() -> bool {
        simt::on_host(AtomicU128::is_lock_free)
    }

    #[inline(always)]
    fn lowering(kind: Kind, number: Option<Number>, bytes: usize) -> Lowering {
        match (kind, number) {
            (Kind::Swap, _) if bytes <= 8 => Lowering::Instruction,
            (
                Kind::Add | Kind::Sub | Kind::And | Kind::Or | Kind::Xor,
                Some(Number::Unsigned | Number::Signed),
            ) => Lowering::Instruction,
            _ => Lowering::CasLoop,
        }
    }

    #[inline(always)]
    unsafe fn load<T, O: Ordering, S: Scope>(at: *mut T) -> u128 {
        // SAFETY: `at` is valid and aligned to its size, and every concurrent access is an atomic of that size.
        unsafe { on_word!(T, at, |word| word.load(on_host::<O>()) as u128) }
    }

    #[inline(always)]
    unsafe fn store<T, O: Ordering, S: Scope>(at: *mut T, bits: u128) {
        // SAFETY: `at` is valid and aligned to its size, and every concurrent access is an atomic of that size.
        unsafe { on_word!(T, at, |word| word.store(bits as _, on_host::<O>())) }
    }

    #[inline(always)]
    unsafe fn compare_swap<T, O: Ordering, S: Scope, const WEAK: bool>(
        at: *mut T,
        current: u128,
        new: u128,
    ) -> Result<u128, u128> {
        let (success, failure) = (on_host::<O>(), on_host::<Failure<O>>());
        // SAFETY: `at` is valid and aligned to its size, and every concurrent access is an atomic of that size.
        unsafe {
            on_word!(T, at, |word| {
                let outcome = match WEAK {
                    true => word.compare_exchange_weak(current as _, new as _, success, failure),
                    false => word.compare_exchange(current as _, new as _, success, failure),
                };
                match outcome {
                    Ok(_) => Ok(current),
                    Err(now) => Err(now as u128),
                }
            })
        }
    }

    #[inline(always)]
    unsafe fn instruction<T: Element, O: Ordering, S: Scope, P: Apply<T, K>, K, const RETURNS: bool>(
        at: *mut T,
        _: Option<Number>,
        operand: u128,
    ) -> Option<u128> {
        let order = on_host::<O>();
        // SAFETY: `at` is valid and aligned to its size, and every concurrent access is an atomic of that size.
        unsafe {
            on_word!(T, at, |word| Some(match const { P::KIND } {
                Kind::Swap => word.swap(operand as _, order),
                Kind::Add | Kind::Sub => word.fetch_add(operand as _, order),
                Kind::And => word.fetch_and(operand as _, order),
                Kind::Or => word.fetch_or(operand as _, order),
                Kind::Xor => word.fetch_xor(operand as _, order),
                _ => return None,
            } as u128))
        }
    }

    #[inline(always)]
    fn locked<T, O: Ordering, S: Scope, R>(at: *mut T, access: impl Fn() -> R) -> R {
        // The lock itself acquires and releases. Only `SeqCst` needs fences as well.
        let join_total_order = || {
            if const { matches!(O::ORDER, Order::SeqCst) } {
                fence(on_host::<O>());
            }
        };
        join_total_order();
        let result = locks::on_host(at.addr(), access);
        join_total_order();
        result
    }
}
