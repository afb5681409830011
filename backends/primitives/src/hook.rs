//! Keeps einkorn's panic hook in front of the program's. A hook is the only way to learn the file and the line of a
//! panic.
//!
//! For a kernel's panic, einkorn's hook stores the location and prints nothing. It forwards every other panic to the
//! previous hook. A program may replace the hook at any time, so a launch reinstalls it in each of these cases:
//!
//! - The hook has been dropped, which is what `set_hook` does.
//! - The hook has missed a kernel's panic.
//! - The launch is among the first of the process, and finds another hook in place. This covers a program that starts
//!   by taking the hook and keeping it. Inspecting the hook removes it for a moment, so no other launch may be running.

use std::panic::{self, PanicHookInfo};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, PoisonError, RwLock};

use crate::panics::{in_kernel, replace_location};

type Hook = dyn Fn(&PanicHookInfo<'_>) + Send + Sync;

/// Whether einkorn's hook may be missing.
static IS_SUSPECT: AtomicBool = AtomicBool::new(true);
/// The number of launches that are still to inspect the hook.
static INSPECTIONS_LEFT: AtomicU32 = AtomicU32::new(64);
/// Held for reading by each running launch that began with [`check_hook`], and for writing during an inspection.
static RUNNING: RwLock<()> = RwLock::new(());

/// Makes the next launch reinstall the hook.
pub(crate) fn suspect() {
    IS_SUSPECT.store(true, Release);
}

/// Calls `launch`, which runs kernels, with the hook in place.
#[inline]
pub fn guarded<R>(launch: impl FnOnce() -> R) -> R {
    let _running = (IS_SUSPECT.load(Acquire) || INSPECTIONS_LEFT.load(Acquire) > 0).then(check_hook);
    launch()
}

/// Reinstalls the hook if needed, and returns a guard that prevents inspections during the launch.
#[cold]
fn check_hook() -> impl Sized {
    // When panics abort, the program's hook must run: its message is all that the user will get.
    if cfg!(panic = "abort") {
        IS_SUSPECT.store(false, Release);
        INSPECTIONS_LEFT.store(0, Release);
    } else if !std::thread::panicking() {
        let alone = RUNNING.try_write();
        install(alone.is_ok() && INSPECTIONS_LEFT.load(Acquire) > 0);
        if alone.is_ok() {
            INSPECTIONS_LEFT.store(INSPECTIONS_LEFT.load(Acquire).saturating_sub(1), Release);
        }
    }
    RUNNING.read()
}

/// Puts einkorn's hook in front unless it is there. Does nothing unless the hook is suspect, or `inspects` is set.
fn install(inspects: bool) {
    /// Identifies einkorn's hook by its vtable. The address of the pointer is zero.
    struct Vtable(Option<*const Hook>);
    // SAFETY: the pointer is only compared.
    unsafe impl Send for Vtable {}
    static VTABLE: Mutex<Vtable> = Mutex::new(Vtable(None));

    /// Owned by the hook, to notice when the hook is dropped.
    struct DropGuard;
    impl Drop for DropGuard {
        fn drop(&mut self) {
            suspect();
        }
    }

    let mut ours = VTABLE.lock().unwrap_or_else(PoisonError::into_inner);
    if !inspects && !IS_SUSPECT.load(Acquire) {
        return;
    }
    let vtable_of = |hook: &Hook| std::ptr::from_ref(hook).with_addr(0);
    let mut hook = panic::take_hook();
    if !ours.0.is_some_and(|ours| std::ptr::eq(ours, vtable_of(&*hook))) {
        let (previous, guard) = (hook, DropGuard);
        hook = Box::new(move |info| {
            let _owned = &guard;
            if in_kernel() { _ = replace_location(info.location()) } else { previous(info) }
        });
        ours.0 = Some(vtable_of(&*hook));
    }
    panic::set_hook(hook);
    IS_SUSPECT.store(false, Release);
}
