//! The one place that chooses between an instruction, a compare-and-swap loop and a lock.
//!
//! Whether an element is a word or has a lock depends on its size, its address and the hardware, and never
//! on the operation. So the two never meet on one element.

mod device;
mod host;
mod locks;

use einkorn_primitives::Mode;
use einkorn_primitives::instruction::Number;

use crate::number::{from_bits, is, number, sign_bit, to_bits};
use crate::op::{Apply, Kind, Swap};
use crate::order::{Failure, Ordering};
use crate::scope::Scope;
use crate::{AtomicRef, Element};
use device::Gpu;
use host::Cpu;

/// How an atomic operation is carried out, from [`AtomicRef::lowering`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, bytemuck::NoUninit)]
#[non_exhaustive]
#[repr(u8)]
pub enum Lowering {
    /// With ordinary loads and stores, since one thread runs the launch.
    Plain,
    /// With the hardware's own atomic instruction.
    Instruction,
    /// With a loop that compares and swaps the four bytes around the element.
    MaskedCas,
    /// With a loop that compares and swaps the element.
    CasLoop,
    /// Under one of a hashed table of locks.
    Lock,
}

/// The atomics of a CPU or of a GPU. Values travel as the low bytes of a `u128`.
///
/// The `unsafe` methods need the target of a live [`AtomicRef`] of this hardware's mode, for which
/// [`is_word`] holds.
trait Hardware {
    /// Whether code that runs under a lock could reach that lock again.
    const CAN_NEST: bool;

    /// Whether it can compare and swap 16 bytes.
    fn has_wide_words() -> bool;

    /// How it applies `kind` to a word. `number` is what an instruction may take that for.
    fn lowering(kind: Kind, number: Option<Number>, bytes: usize) -> Lowering;

    unsafe fn load<T, O: Ordering, S: Scope>(at: *mut T) -> u128;

    unsafe fn store<T, O: Ordering, S: Scope>(at: *mut T, bits: u128);

    unsafe fn compare_swap<T, O: Ordering, S: Scope, const WEAK: bool>(
        at: *mut T,
        current: u128,
        new: u128,
    ) -> Result<u128, u128>;

    /// Replaces the word by `new` of it, and returns what it held.
    #[inline(always)]
    unsafe fn update<T, O: Ordering, S: Scope>(at: *mut T, new: impl Fn(u128) -> u128) -> u128 {
        // SAFETY: the caller's promise.
        unsafe { swap_loop::<Self, T, O, S>(at, new) }
    }

    /// Applies `P`, whose lowering is an instruction, and returns the old value if asked to. None if the
    /// instruction does not suit these values, and nothing has changed. A subtraction's operand is negated.
    unsafe fn instruction<T: Element, O: Ordering, S: Scope, P: Apply<T, K>, K, const RETURNS: bool>(
        at: *mut T,
        number: Option<Number>,
        operand: u128,
    ) -> Option<u128>;

    /// Runs `access` under the lock of `at`.
    fn locked<T, O: Ordering, S: Scope, R>(at: *mut T, access: impl Fn() -> R) -> R;
}

const fn has_word_size<T>() -> bool {
    size_of::<T>().is_power_of_two() && size_of::<T>() <= 16
}

/// Whether an element of a word's size can be treated as one. `[f32; 2]` may lie at offset 4.
#[inline(always)]
fn is_word<H: Hardware, T>(at: *mut T) -> bool {
    (const { align_of::<T>() >= size_of::<T>() } || at.addr() & size_of::<T>().wrapping_sub(1) == 0)
        && if const { size_of::<T>() == 16 } { H::has_wide_words() } else { true }
}

/// What an instruction may take `T` for. Only bitwise ones keep a `bool` valid.
#[inline(always)]
fn number_for<T: 'static>(kind: Kind) -> Option<Number> {
    let is_bitwise = matches!(kind, Kind::And | Kind::Or | Kind::Xor);
    if is_bitwise && is::<T, bool>() { Some(Number::Unsigned) } else { number::<T>() }
}

/// Compares bits, so that it ends on NaN too.
///
/// # Safety
///
/// As for the methods of [`Hardware`].
#[inline(always)]
unsafe fn swap_loop<H: Hardware + ?Sized, T, O: Ordering, S: Scope>(
    at: *mut T,
    new: impl Fn(u128) -> u128,
) -> u128 {
    // SAFETY: the caller's promise.
    unsafe {
        let mut seen = H::load::<T, Failure<O>, S>(at);
        loop {
            let wanted = new(seen);
            // Most minima change nothing.
            if O::MAY_SKIP && wanted == seen {
                return seen;
            }
            match H::compare_swap::<T, O, S, true>(at, seen, wanted) {
                Ok(_) => return seen,
                Err(now) => seen = now,
            }
        }
    }
}

/// Whether two elements have the same bytes, with no call to `memcmp` for a small one.
#[inline(always)]
pub fn same_bits<T: Element>(a: &T, b: &T) -> bool {
    let [(a, a_tail), (b, b_tail)] = [bytemuck::bytes_of(a).as_chunks(), bytemuck::bytes_of(b).as_chunks()];
    let words = a.iter().zip(b).all(|(&a, &b)| u64::from_ne_bytes(a) == u64::from_ne_bytes(b));
    words && a_tail.iter().zip(b_tail).all(|(a, b)| a == b)
}

/// A GPU's code stays out of the loops of a CPU. The host's optimiser, which does not know what a vote among
/// lanes is, then cannot move one either.
#[inline(never)]
fn outlined<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Evaluates `$plain` if one thread has the element. Otherwise it evaluates `$word` or `$locked`, in which
/// `$H` is the hardware.
macro_rules! choose {
    ($element:ident: $T:ty, $at:ident, $H:ident, plain: $plain:expr, word: $word:expr, locked: $locked:expr $(,)?) => {{
        let $at = $element.target;
        match $element.mode {
            Mode::Serial => $plain,
            Mode::Threads => {
                type $H = Cpu;
                if const { has_word_size::<$T>() } && is_word::<$H, $T>($at) { $word } else { $locked }
            }
            Mode::Device => outlined(move || {
                type $H = Gpu;
                if const { has_word_size::<$T>() } && is_word::<$H, $T>($at) { $word } else { $locked }
            }),
        }
    }};
}

#[inline(always)]
pub(crate) fn of<T: Element, O, S>(element: AtomicRef<'_, T, O, S>, kind: Kind) -> Lowering {
    choose!(element: T, at, H,
        plain: Lowering::Plain,
        word: H::lowering(kind, number_for::<T>(kind), size_of::<T>()),
        locked: Lowering::Lock,
    )
}

#[inline(always)]
pub(crate) fn load<T: Element, O: Ordering, S: Scope>(element: AtomicRef<'_, T, O, S>) -> T {
    // SAFETY: an `AtomicRef` is valid, and all accesses to its element make the same choice: none is
    // concurrent, or all are atomic on one word, or all hold one lock. The word only ever holds a `T`.
    unsafe {
        choose!(element: T, at, H,
            plain: at.read(),
            word: from_bits(H::load::<T, O, S>(at)),
            locked: H::locked::<T, O, S, _>(at, || at.read()),
        )
    }
}

#[inline(always)]
pub(crate) fn store<T: Element, O: Ordering, S: Scope>(element: AtomicRef<'_, T, O, S>, value: T) {
    // SAFETY: as in `load`.
    unsafe {
        choose!(element: T, at, H,
            plain: at.write(value),
            word: H::store::<T, O, S>(at, to_bits(value)),
            locked: H::locked::<T, O, S, _>(at, || at.write(value)),
        )
    }
}

/// # Safety
///
/// The caller has the element to itself.
#[inline(always)]
unsafe fn exchange<T: Element>(at: *mut T, current: &T, new: &T) -> Result<T, T> {
    // SAFETY: the caller's promise.
    unsafe { if same_bits(&*at, current) { Ok(at.replace(*new)) } else { Err(at.read()) } }
}

#[inline(always)]
pub(crate) fn compare_exchange<T: Element, O: Ordering, S: Scope, const WEAK: bool>(
    element: AtomicRef<'_, T, O, S>,
    current: T,
    new: T,
) -> Result<T, T> {
    // SAFETY: as in `load`.
    unsafe {
        choose!(element: T, at, H,
            plain: exchange(at, &current, &new),
            word: match H::compare_swap::<T, O, S, WEAK>(at, to_bits(current), to_bits(new)) {
                Ok(_) => Ok(current),
                Err(now) => Err(from_bits(now)),
            },
            locked: H::locked::<T, O, S, _>(at, || exchange(at, &current, &new)),
        )
    }
}

/// Returns the old value if `RETURNS`, and else any.
#[inline(always)]
pub(crate) fn apply<T: Element, O: Ordering, S: Scope, P: Apply<T, K>, K, const RETURNS: bool>(
    element: AtomicRef<'_, T, O, S>,
    operation: P,
    operand: T,
) -> T {
    // SAFETY: as in `load`.
    unsafe {
        choose!(element: T, at, H,
            plain: at.replace(operation.apply(at.read(), operand)),
            word: apply_to_word::<H, T, O, S, P, K, RETURNS>(at, operation, operand),
            locked: apply_locked::<H, T, O, S, P, K>(at, operation, operand),
        )
    }
}

/// # Safety
///
/// As for the methods of [`Hardware`].
#[inline(always)]
unsafe fn apply_to_word<
    H: Hardware,
    T: Element,
    O: Ordering,
    S: Scope,
    P: Apply<T, K>,
    K,
    const RETURNS: bool,
>(
    at: *mut T,
    operation: P,
    operand: T,
) -> T {
    // SAFETY: the caller's promise. The word holds a `T`, and an instruction leaves one.
    unsafe {
        if const { !matches!(P::KIND, Kind::Other) } {
            let (number, bits) = (number_for::<T>(P::KIND), to_bits(operand));
            let bits = match (P::KIND, number) {
                (Kind::Sub, Some(Number::Float | Number::BrainFloat)) => bits ^ sign_bit::<T>(),
                (Kind::Sub, _) => bits.wrapping_neg() & (sign_bit::<T>() << 1).wrapping_sub(1),
                _ => bits,
            };
            if H::lowering(P::KIND, number, size_of::<T>()) == Lowering::Instruction
                && let Some(old) = H::instruction::<T, O, S, P, K, RETURNS>(at, number, bits)
            {
                return if RETURNS { from_bits(old) } else { operand };
            }
        }
        from_bits(H::update::<T, O, S>(at, |old| to_bits(operation.apply(from_bits(old), operand))))
    }
}

/// # Safety
///
/// `at` is the target of a live [`AtomicRef`] of this hardware's mode, and is not a word.
#[inline(always)]
unsafe fn apply_locked<H: Hardware, T: Element, O: Ordering, S: Scope, P: Apply<T, K>, K>(
    at: *mut T,
    operation: P,
    operand: T,
) -> T {
    // SAFETY: the caller's promise, and each access holds the lock.
    unsafe {
        if !H::CAN_NEST || is::<P, Swap>() {
            return H::locked::<T, O, S, _>(at, || at.replace(operation.apply(at.read(), operand)));
        }
        // The operation may be the user's code, so it runs between two turns at the lock.
        let mut seen = H::locked::<T, Failure<O>, S, _>(at, || at.read());
        loop {
            let new = operation.apply(seen, operand);
            match H::locked::<T, O, S, _>(at, || exchange(at, &seen, &new)) {
                Ok(old) => return old,
                Err(now) => seen = now,
            }
        }
    }
}
