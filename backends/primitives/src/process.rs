//! State that all copies of einkorn in one process share.
//!
//! Each shared library has statics of its own and exports none of them. So every copy puts a pointer-sized slot into
//! its library, and an ELF note that says where the slot is. The first copy that needs the state allocates it, and
//! writes its address into every slot. A library that is loaded later finds the address in the slots of the others.

use std::alloc::{GlobalAlloc, Layout, System, handle_alloc_error};
use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use crate::status::LOCK_OWNERS;

/// The base-2 logarithm of the number of the CPU's locks.
pub const HOST_LOCK_BITS: u32 = 10;

/// A lock with a pair of cache lines to itself.
#[repr(C, align(128))]
pub struct HostLock(pub AtomicBool);

/// The shared state, which starts as zeros and is never freed. Other versions of einkorn use it too, so a change of its
/// layout or meaning needs a new type of note.
#[repr(C)]
pub struct Process {
    /// The locks of elements that no instruction of the CPU can update.
    pub host_locks: [HostLock; 1 << HOST_LOCK_BITS],
    is_taken: AtomicBool,
    gpus: UnsafeCell<Gpus>,
}

// SAFETY: `is_taken` gives `gpus` to one thread at a time.
unsafe impl Sync for Process {}

/// The process's record of the GPUs' lock tables, and of the tags in use.
#[repr(C)]
pub struct Gpus {
    /// One for each GPU that is open.
    pub tables: [OpenTable; 256],
    /// For each owner number of a [lock tag](crate::status::Links::tag): twice the number of tags that the owner has
    /// had, plus one while a tag is in use.
    pub owners: [u32; LOCK_OWNERS],
}

/// The lock table of one GPU.
#[repr(C)]
pub struct OpenTable {
    /// The name of the GPU's back end, such as `cuda:0`, followed by zeros.
    pub gpu: [u8; 16],
    /// The device address of the table.
    pub address: usize,
    /// The number of spaces that use the table. Zero marks a free entry.
    pub users: usize,
}

impl Process {
    /// The one state of this process.
    #[inline]
    pub fn get() -> &'static Self {
        static KNOWN: AtomicPtr<Process> = AtomicPtr::new(std::ptr::null_mut());
        let mut known = KNOWN.load(Acquire);
        if known.is_null() {
            known = join(&KNOWN);
        }
        // SAFETY: `join` returns a state that is never freed.
        unsafe { &*known }
    }

    /// Calls `work` on the [`Gpus`], under a lock that all copies of einkorn share.
    pub fn with_gpus<R>(&self, work: impl FnOnce(&mut Gpus) -> R) -> R {
        struct Unlock<'a>(&'a AtomicBool);
        impl Drop for Unlock<'_> {
            fn drop(&mut self) {
                self.0.store(false, Release);
            }
        }

        while self.is_taken.swap(true, Acquire) {
            std::thread::yield_now();
        }
        let _unlock = Unlock(&self.is_taken);
        // SAFETY: this thread has set `is_taken`.
        work(unsafe { &mut *self.gpus.get() })
    }
}

/// Finds or allocates the state, and leaves its address in `own` and in the slot of every library.
#[cold]
fn join(own: &AtomicPtr<Process>) -> *mut Process {
    let mut chosen = std::ptr::null_mut::<Process>();
    each_slot(&mut |slot| chosen = chosen.max(slot.load(Acquire)));
    if chosen.is_null() {
        // The system's allocator outlasts this library. If another thread wins the race below, this allocation is
        // leaked, but its pages are never touched.
        let layout = Layout::new::<Process>();
        // SAFETY: the layout is not empty.
        chosen = unsafe { System.alloc_zeroed(layout) }.cast();
        if chosen.is_null() {
            handle_alloc_error(layout);
        }
    }
    // All threads visit the slots in one order, so the first slot decides between those that race.
    let mut offer = |slot: &AtomicPtr<Process>| {
        chosen =
            slot.compare_exchange(std::ptr::null_mut(), chosen, Release, Acquire).err().unwrap_or(chosen);
    };
    each_slot(&mut offer);
    offer(own);
    chosen
}

type Visit<'a> = &'a mut dyn FnMut(&AtomicPtr<Process>);

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
fn each_slot(_: Visit<'_>) {}

/// Calls `visit` on the slot of each loaded library that has one, in the order of loading.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[inline(never)]
fn each_slot(mut visit: Visit<'_>) {
    /// The lengths of the note's name and contents, its type, and its name. The distance to the slot follows.
    const HEADER: [u32; 5] = [8, 4, 1, u32::from_ne_bytes(*b"eink"), u32::from_ne_bytes(*b"orn\0")];

    unsafe extern "C" fn in_library(
        info: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut libc::c_void,
    ) -> i32 {
        // SAFETY: the loader describes a library that stays loaded during this call, and `each_slot` passed its
        // closure.
        let (info, visit) = unsafe { (&*info, &mut *visit.cast::<Visit<'_>>()) };
        // SAFETY: the library has this many segments.
        let segments = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        for segment in segments.iter().filter(|each| each.p_type == libc::PT_NOTE && each.p_align == 4) {
            let start = std::ptr::with_exposed_provenance((info.dlpi_addr + segment.p_vaddr) as usize);
            // SAFETY: the notes are mapped, aligned and never written.
            let words: &[u32] = unsafe { std::slice::from_raw_parts(start, segment.p_memsz as usize / 4) };
            for [.., distance] in words.array_windows::<6>().filter(|note| note[..5] == HEADER) {
                let slot = std::ptr::from_ref(distance).addr().wrapping_add_signed(*distance as i32 as isize);
                // SAFETY: the assembly below wrote the note and its slot, which is only accessed atomically.
                visit(unsafe { &*std::ptr::with_exposed_provenance(slot) });
            }
        }
        0
    }

    // SAFETY: the assembly has no instructions. Being in this function, it is linked into every library that calls it.
    unsafe {
        std::arch::asm!(
            ".pushsection .bss.einkorn_process,\"aw\",%nobits",
            ".balign 8",
            "2: .zero 8",
            ".popsection",
            ".pushsection .note.einkorn,\"a\",%note",
            ".balign 4",
            ".long 8, 4, 1",
            ".asciz \"einkorn\"",
            ".long 2b - .",
            ".popsection",
            options(nomem, nostack, preserves_flags)
        );
    }
    // SAFETY: the callback gets the closure that it expects.
    unsafe { libc::dl_iterate_phdr(Some(in_library), (&raw mut visit).cast()) };
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_copy_that_comes_later_finds_the_same_state() {
        let first = std::ptr::from_ref(Process::get());
        assert_eq!(join(&AtomicPtr::default()).cast_const(), first);
    }
}
