//! Keeps einkorn's panic hook in front of the program's. Only a hook learns the file and the line of a panic.
//!
//! The hook notes the place of a kernel's panic and prints nothing for it. Every other panic goes to the hook behind it. A
//! program may replace the hook at any time, so a launch puts it back if any of these holds:
//!
//! - it has been dropped, which is what `set_hook` does;
//! - it has missed a panic;
//! - the launch is among the first of the process, and finds another hook. That covers a program that starts by taking the
//!   hook and keeping it. Looking removes the hook for a moment, so it is done only while no other launch runs.

use std::panic::{self, PanicHookInfo};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, PoisonError, RwLock};

use crate::panics::{in_kernel, note_place};

type Hook = dyn Fn(&PanicHookInfo<'_>) + Send + Sync;

/// Whether the hook may be missing.
static IS_SUSPECT: AtomicBool = AtomicBool::new(true);
/// The launches that are still to look at the hook.
static LOOKS_LEFT: AtomicU32 = AtomicU32::new(64);
/// Each of those launches holds it for reading.
static RUNNING: RwLock<()> = RwLock::new(());

/// Has the next launch put the hook back.
pub(crate) fn suspect() {
    IS_SUSPECT.store(true, Release);
}

/// Calls `launch`, which runs kernels, with the hook in place.
#[inline]
pub fn guarded<R>(launch: impl FnOnce() -> R) -> R {
    let _running = (IS_SUSPECT.load(Acquire) || LOOKS_LEFT.load(Acquire) > 0).then(look);
    launch()
}

#[cold]
fn look() -> impl Sized {
    // When a panic aborts, the other hook's message is all that the user will get.
    if cfg!(panic = "abort") {
        IS_SUSPECT.store(false, Release);
        LOOKS_LEFT.store(0, Release);
    } else if !std::thread::panicking() {
        let alone = RUNNING.try_write();
        install(alone.is_ok() && LOOKS_LEFT.load(Acquire) > 0);
        if alone.is_ok() {
            LOOKS_LEFT.store(LOOKS_LEFT.load(Acquire).saturating_sub(1), Release);
        }
    }
    RUNNING.read()
}

/// Installs the hook if it is suspect, or if `looks` and it is not there.
fn install(looks: bool) {
    /// The vtable of einkorn's hooks, on a pointer to nothing.
    struct Kind(Option<*const Hook>);
    // SAFETY: the pointer is only compared.
    unsafe impl Send for Kind {}
    static KIND: Mutex<Kind> = Mutex::new(Kind(None));

    struct Alarm;
    impl Drop for Alarm {
        fn drop(&mut self) {
            suspect();
        }
    }

    let mut ours = KIND.lock().unwrap_or_else(PoisonError::into_inner);
    if !looks && !IS_SUSPECT.load(Acquire) {
        return;
    }
    let kind_of = |hook: &Hook| std::ptr::from_ref(hook).with_addr(0);
    let mut hook = panic::take_hook();
    if !ours.0.is_some_and(|ours| std::ptr::eq(ours, kind_of(&*hook))) {
        let (behind, alarm) = (hook, Alarm);
        hook = Box::new(move |info| {
            let _owned = &alarm;
            if in_kernel() { note_place(info.location()) } else { behind(info) }
        });
        ours.0 = Some(kind_of(&*hook));
    }
    panic::set_hook(hook);
    IS_SUSPECT.store(false, Release);
}
