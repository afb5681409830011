//! Primitives on device memory. Atomic operations have device scope, and are relaxed unless they
//! say otherwise.
//!
//! The emulator runs one lane at a time, so its bodies are plain accesses that first let other
//! lanes run.

use std::hint::black_box;

use crate::emulator::{Request, suspend};

/// Returns `pointer`, and tells the compiler that it addresses global memory.
///
/// # Safety
///
/// It does, or it is never accessed.
#[inline(never)]
pub unsafe extern "C" fn global(pointer: *mut u8) -> *mut u8 {
    // The strings keep the two markers from being merged into one function.
    black_box((pointer, "global")).0
}

/// Like [`global`], and also tells the compiler that no lane writes there.
///
/// # Safety
///
/// Nothing that is read through the result changes during the launch.
#[inline(never)]
pub unsafe extern "C" fn read_only(pointer: *mut u8) -> *mut u8 {
    black_box((pointer, "read_only")).0
}

/// Lets other lanes run, then replaces `*target` and returns what it held.
unsafe fn update<T: Copy>(target: *mut T, new: impl FnOnce(T) -> T) -> T {
    suspend(Request::Step);
    // SAFETY: the primitives' callers pass a valid address, and no other lane runs meanwhile.
    unsafe { target.replace(new(*target)) }
}

macro_rules! atomics {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident),*) -> $ty:ty = $new:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        ///
        /// `target` is valid and aligned, and concurrent accesses to it are atomic and of this size.
        #[inline(never)]
        pub unsafe extern "C-unwind" fn $name(target: *mut $ty, $($arg: $ty),*) -> $ty {
            // SAFETY: the caller's promise.
            unsafe { update(target, $new) }
        }
    )*};
}

atomics! {
    /// Reads.
    fn load_u32() -> u32 = |old| old;
    /// Reads.
    fn load_u64() -> u64 = |old| old;
    /// Adds, wrapping, and returns the old value.
    fn add_u32(value) -> u32 = |old| old.wrapping_add(value);
    /// Adds, wrapping, and returns the old value.
    fn add_u64(value) -> u64 = |old| old.wrapping_add(value);
    /// Adds, and returns the old value.
    fn add_f32(value) -> f32 = |old| old + value;
    /// Adds, and returns the old value.
    fn add_f64(value) -> f64 = |old| old + value;
    /// Stores `new` over `expected`, and returns the old value.
    fn compare_exchange_u32(expected, new) -> u32 = |old| if old == expected { new } else { old };
    /// Stores `new` over `expected`, and returns the old value.
    fn compare_exchange_u64(expected, new) -> u64 = |old| if old == expected { new } else { old };
    /// Stores one, with acquire ordering. The lock is the caller's if this returns zero.
    fn try_lock() -> u32 = |_| 1;
}

/// Stores zero, with release ordering.
///
/// # Safety
///
/// The caller took `lock` with [`try_lock`].
#[inline(never)]
pub unsafe extern "C-unwind" fn unlock(lock: *mut u32) {
    // SAFETY: `try_lock` needed the same address to be valid.
    unsafe { update(lock, |_| 0) };
}

/// An acquire and release fence among all lanes of the device.
#[inline(never)]
pub extern "C-unwind" fn fence() {
    suspend(Request::Step);
}
