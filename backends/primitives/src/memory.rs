//! Primitives on device memory.

use std::hint::black_box;

use crate::emulator;
use crate::instruction::Instruction;

/// Returns `pointer`, and tells the compiler that it addresses global memory.
///
/// # Safety
///
/// `pointer` addresses global memory, or the result is never accessed.
#[inline(never)]
pub unsafe extern "C" fn global(pointer: *mut u8) -> *mut u8 {
    // The strings keep the two markers from being merged into one function.
    black_box((pointer, "global")).0
}

/// Like [`global`], and also tells the compiler that no thread writes the memory.
///
/// # Safety
///
/// Nothing that is read through the result changes during the launch.
#[inline(never)]
pub unsafe extern "C" fn read_only(pointer: *mut u8) -> *mut u8 {
    black_box((pointer, "read_only")).0
}

/// Returns `pointer`, and tells the compiler that it addresses a table whose contents follow from `hash`. A check of those contents can
/// then be proven by an earlier launch. The result is only passed to [`read_only`].
///
/// # Safety
///
/// Tables with the same hash have the same contents. If an access through the result lies outside the table, its address is computed
/// from an entry.
#[inline(never)]
pub unsafe extern "C" fn table(pointer: *mut u8, hash: u64) -> *mut u8 {
    black_box((pointer, hash, "table")).0
}

/// Returns `pointer`, and tells the compiler that only the result leads to its memory. `key` is a field of the kernel's
/// parameters, which names that memory. A CPU may call it too.
///
/// # Safety
///
/// Within a launch, no byte is accessed through the results for two different fields, unless it is only read. `pointer` is a
/// multiple of `align`, which is a power of two.
#[inline(never)]
pub unsafe extern "C" fn exclusive(pointer: *mut u8, key: usize, align: usize) -> *mut u8 {
    black_box((pointer, key, align, "exclusive")).0
}

/// Starts to load the line at `at` into the L2 cache, if the GPU can. It accesses no memory, so any address is safe.
#[inline(never)]
pub extern "C" fn prefetch(at: *const u8) {
    black_box((at, "prefetch"));
}

/// Executes the [`Instruction`] with this code, which must be a constant: use [`atomic!`](crate::atomic).
/// The operands and the result lie in the low bytes, and the others are zero.
///
/// # Safety
///
/// Unless the instruction is a fence: the caller is a GPU thread, the GPU has the instruction, and `at` is valid and
/// aligned, in global or shared memory. All concurrent accesses to `at` are atomic, with scopes that include each
/// other's threads.
#[inline(never)]
pub unsafe extern "C-unwind" fn atomic(code: u64, at: *mut u8, a: u128, b: u128) -> u128 {
    let instruction = Instruction::decode(code).expect("the code is an instruction's");
    // SAFETY: unless the instruction is a fence, `at` is valid and aligned, and the caller is an emulated thread.
    unsafe { emulator::atomic::execute(instruction, at, a, b) }
}

/// The bytes of a value on the host, with some value for its padding.
#[inline]
pub fn freeze_bytes<T>(value: &mut std::mem::MaybeUninit<T>) -> &[u8] {
    // SAFETY: the assembly is only a comment, but counts as having written every byte.
    unsafe {
        std::arch::asm!("/* {} */", in(reg) value.as_mut_ptr(), options(nostack, preserves_flags));
        std::slice::from_raw_parts(value.as_ptr().cast(), size_of::<T>())
    }
}
