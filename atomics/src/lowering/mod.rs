//! Chooses how to implement an atomic operation: with an instruction, a compare-and-swap loop or a lock.
//!
//! Whether an element is accessed as a machine word or under a lock depends on its size, its address and the hardware,
//! and never on the operation. So lock-free and locked accesses never mix on one element.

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

/// How an atomic operation is implemented, from [`AtomicRef::lowering`].
///
/// ```
/// # use einkorn::{AtomicSlice, Lowering, Sum};
/// assert_eq!(AtomicSlice::new(&mut [0_u32]).at(0).lowering(Sum), Lowering::Instruction);
/// assert_eq!(AtomicSlice::new(&mut [[0.0_f64; 3]]).at(0).lowering(Sum), Lowering::Lock);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, bytemuck::NoUninit)]
#[non_exhaustive]
#[repr(u8)]
pub enum Lowering {
    /// With ordinary loads and stores, since one thread runs the launch.
    Plain,
    /// With the hardware's own atomic instruction.
    Instruction,
    /// With a compare-and-swap loop on the aligned four bytes that enclose the element.
    MaskedCas,
    /// With a compare-and-swap loop on the element.
    CasLoop,
    /// Under a lock, from a table that is indexed by a hash of the element's address.
    Lock,
}

/// The atomics of a CPU or of a GPU. Values are passed in the low bytes of a `u128`.
///
/// The `unsafe` methods require that `at` is the target of a live [`AtomicRef`] whose mode is this hardware's, and that
/// [`is_word`] holds for `at`.
trait Hardware {
    /// Whether an operation that runs under a lock could try to take the same lock again.
    const CAN_NEST: bool;

    /// Whether the hardware can compare and swap 16 bytes.
    fn has_wide_words() -> bool;

    /// Returns how the hardware applies `kind` to a word of `bytes`. `number` is the word's type, if it is a primitive
    /// number.
    fn lowering(kind: Kind, number: Option<Number>, bytes: usize) -> Lowering;

    unsafe fn load<T, O: Ordering, S: Scope>(at: *mut T) -> u128;

    unsafe fn store<T, O: Ordering, S: Scope>(at: *mut T, bits: u128);

    unsafe fn compare_swap<T, O: Ordering, S: Scope, const WEAK: bool>(
        at: *mut T,
        current: u128,
        new: u128,
    ) -> Result<u128, u128>;

    /// Replaces the word by `new(old)`, and returns `old`.
    #[inline(always)]
    unsafe fn update<T, O: Ordering, S: Scope>(at: *mut T, new: impl Fn(u128) -> u128) -> u128 {
        // SAFETY: `swap_loop` has the same requirements on `at` as this method.
        unsafe { swap_loop::<Self, T, O, S>(at, new) }
    }

    /// Applies `P`, whose lowering is an instruction. The result is the old value if `RETURNS`. It is `None`, and the
    /// element is unchanged, if the instruction does not suit these values. For a subtraction, the caller has already
    /// negated `operand`.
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

/// Whether an element that has the size of a machine word can be accessed as one. It may be misaligned, like a
/// `[f32; 2]` at offset 4, and not all hardware has atomics of 16 bytes.
#[inline(always)]
fn is_word<H: Hardware, T>(at: *mut T) -> bool {
    (const { align_of::<T>() >= size_of::<T>() } || at.addr() & size_of::<T>().wrapping_sub(1) == 0)
        && if const { size_of::<T>() == 16 } { H::has_wide_words() } else { true }
}

/// Returns the number type as which an instruction of this kind may treat `T`. A `bool` counts as unsigned only for
/// bitwise operations, since others could leave it invalid.
#[inline(always)]
fn number_for<T: 'static>(kind: Kind) -> Option<Number> {
    let is_bitwise = matches!(kind, Kind::And | Kind::Or | Kind::Xor);
    if is_bitwise && is::<T, bool>() { Some(Number::Unsigned) } else { number::<T>() }
}

/// Replaces the word by `new(old)` in a compare-and-swap loop, and returns `old`. The loop compares bits, so it ends
/// even if the element is a NaN.
///
/// # Safety
///
/// As for the methods of [`Hardware`].
#[inline(always)]
unsafe fn swap_loop<H: Hardware + ?Sized, T, O: Ordering, S: Scope>(
    at: *mut T,
    new: impl Fn(u128) -> u128,
) -> u128 {
    // SAFETY: `at` is the target of a live `AtomicRef` of `H`'s mode, and is a word.
    let mut seen = unsafe { H::load::<T, Failure<O>, S>(at) };
    loop {
        let wanted = new(seen);
        // Most updates of a minimum or a maximum change nothing.
        if O::MAY_SKIP && wanted == seen {
            return seen;
        }
        // SAFETY: as for the load above.
        match unsafe { H::compare_swap::<T, O, S, true>(at, seen, wanted) } {
            Ok(_) => return seen,
            Err(now) => seen = now,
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

/// Calls `work` out of line, which keeps GPU code out of the CPU's loops. It also keeps the host's optimiser, which
/// does not know that a warp vote is convergent, from moving one.
#[inline(never)]
fn outlined<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Evaluates `$plain` in serial mode, `$word` if the element is a machine word, and `$locked` otherwise. In these,
/// `$at` is the element's address, and `$H` is its [`Hardware`].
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
    // SAFETY: the target of an `AtomicRef` is valid, and `choose!` picks the same branch for every access to it. So no
    // access is concurrent, or all are atomic on one word, or all hold one lock. The word only ever holds a `T`.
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
    // SAFETY: the target is valid, and every access to it takes the same branch of `choose!`, as in `load`.
    unsafe {
        choose!(element: T, at, H,
            plain: at.write(value),
            word: H::store::<T, O, S>(at, to_bits(value)),
            locked: H::locked::<T, O, S, _>(at, || at.write(value)),
        )
    }
}

/// Compares and exchanges with plain loads and stores.
///
/// # Safety
///
/// `at` is valid, and no other thread accesses it during the call.
#[inline(always)]
unsafe fn exchange<T: Element>(at: *mut T, current: &T, new: &T) -> Result<T, T> {
    // SAFETY: `at` is valid, and this thread has exclusive access.
    unsafe { if same_bits(&*at, current) { Ok(at.replace(*new)) } else { Err(at.read()) } }
}

#[inline(always)]
pub(crate) fn compare_exchange<T: Element, O: Ordering, S: Scope, const WEAK: bool>(
    element: AtomicRef<'_, T, O, S>,
    current: T,
    new: T,
) -> Result<T, T> {
    // SAFETY: the target is valid, and every access to it takes the same branch of `choose!`, as in `load`.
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

/// Applies `operation`. The result is the old value if `RETURNS`, and an arbitrary value otherwise.
#[inline(always)]
pub(crate) fn apply<T: Element, O: Ordering, S: Scope, P: Apply<T, K>, K, const RETURNS: bool>(
    element: AtomicRef<'_, T, O, S>,
    operation: P,
    operand: T,
) -> T {
    // SAFETY: the target is valid, and every access to it takes the same branch of `choose!`, as in `load`.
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
    if const { !matches!(P::KIND, Kind::Other) } {
        let (number, bits) = (number_for::<T>(P::KIND), to_bits(operand));
        let bits = match (P::KIND, number) {
            (Kind::Sub, Some(Number::Float | Number::BrainFloat)) => bits ^ sign_bit::<T>(),
            (Kind::Sub, _) => bits.wrapping_neg() & (sign_bit::<T>() << 1).wrapping_sub(1),
            _ => bits,
        };
        if H::lowering(P::KIND, number, size_of::<T>()) == Lowering::Instruction
            // SAFETY: `at` is a word of a live `AtomicRef`, and the lowering of `P` is an instruction.
            && let Some(old) = unsafe { H::instruction::<T, O, S, P, K, RETURNS>(at, number, bits) }
        {
            // SAFETY: the word held a `T`, since every instruction leaves one.
            return if RETURNS { unsafe { from_bits(old) } } else { operand };
        }
    }
    // SAFETY: `at` is a word of a live `AtomicRef`, and only ever holds a `T`.
    unsafe { from_bits(H::update::<T, O, S>(at, |old| to_bits(operation.apply(from_bits(old), operand)))) }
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
    if !H::CAN_NEST || is::<P, Swap>() {
        // SAFETY: `at` is valid, and every access to it holds its lock.
        return H::locked::<T, O, S, _>(at, || unsafe { at.replace(operation.apply(at.read(), operand)) });
    }
    // The operation may be the user's code, so it runs outside the lock, between a read and a compare-and-swap.
    // SAFETY: `at` is valid, and every access to it holds its lock.
    let mut seen = H::locked::<T, Failure<O>, S, _>(at, || unsafe { at.read() });
    loop {
        let new = operation.apply(seen, operand);
        // SAFETY: the lock gives this thread exclusive access.
        match H::locked::<T, O, S, _>(at, || unsafe { exchange(at, &seen, &new) }) {
            Ok(old) => return old,
            Err(now) => seen = now,
        }
    }
}
