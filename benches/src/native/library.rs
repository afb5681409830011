//! Calls into a compiled library, through the C functions at the end of `bench.h`.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use anyhow::{Context, Result, bail};

use super::Built;
use crate::data::Digest;
use crate::threads::Affinity;

/// Null, or a message that lasts until the next call.
type Status = *const c_char;
/// A C++ `Case`.
type Handle = *mut c_void;

type Start = unsafe extern "C" fn(threads: usize) -> Status;
type Prepare = unsafe extern "C" fn(size: *const usize, len: usize, out: *mut Handle) -> Status;
type Run = unsafe extern "C" fn(Handle, calls: usize) -> Status;
type TakeDigest = unsafe extern "C" fn(Handle, out: *mut Digest) -> Status;
type Destroy = unsafe extern "C" fn(Handle);

/// The native cases of one group.
pub struct Library {
    /// Never unloaded: OpenMP's threads and CUDA's exit handlers outlive any owner.
    symbols: &'static libloading::Library,
    run: Run,
    digest: TakeDigest,
    destroy: Destroy,
    /// Where the native runtime put the calling thread.
    affinity: Affinity,
}

impl Library {
    /// OpenMP pins the thread that loads it. That is undone here, or einkorn's launches, and any thread
    /// started later, would be confined to the one core.
    pub fn load(built: &Built, threads: usize) -> Result<Self> {
        let ours = Affinity::current()?;
        let library = Self::start(built, threads);
        ours.apply()?;
        library
    }

    fn start(built: &Built, threads: usize) -> Result<Self> {
        // SAFETY: the library was just built from this crate's sources. Its initialisers only start its
        // runtime, and `bench.h` declares these functions with these types.
        unsafe {
            let symbols = libloading::Library::new(built.path()).context("cannot load the native code")?;
            let symbols = &*Box::leak(Box::new(symbols));
            check(symbols.get::<Start>("bench_start")?(threads))?;
            Ok(Self {
                symbols,
                run: *symbols.get("bench_run")?,
                digest: *symbols.get("bench_digest")?,
                destroy: *symbols.get("bench_destroy")?,
                affinity: Affinity::current()?,
            })
        }
    }

    /// Runs `work` on the cores that the native runtime chose for this thread.
    pub fn pinned<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let ours = Affinity::current()?;
        self.affinity.apply()?;
        let result = work();
        ours.apply()?;
        result
    }

    /// Allocates and initialises the data of a case.
    pub fn prepare(&self, name: &str, size: &[usize]) -> Result<Instance<'_>> {
        let mut handle = null_mut();
        // SAFETY: only `BENCH_CASE` defines symbols with this prefix, and gives them this type. The
        // function reads `size.len()` numbers, and writes one handle.
        unsafe {
            let prepare = self.symbols.get::<Prepare>(format!("bench_case_{name}").as_str());
            let prepare = prepare.with_context(|| format!("the source lacks BENCH_CASE({name}, ...)"))?;
            check(prepare(size.as_ptr(), size.len(), &raw mut handle))?;
        }
        Ok(Instance { library: self, handle })
    }
}

/// The native side of a trial.
pub struct Instance<'a> {
    library: &'a Library,
    handle: Handle,
}

impl<'a> Instance<'a> {
    pub fn library(&self) -> &'a Library {
        self.library
    }

    /// Makes `calls` calls, and then waits once.
    pub fn run(&mut self, calls: usize) -> Result<()> {
        // SAFETY: the handle is a live case of this library, and the status is fresh.
        unsafe { check((self.library.run)(self.handle, calls)) }
    }

    pub fn digest(&mut self) -> Result<Digest> {
        let mut digest = Digest::default();
        // SAFETY: the handle is a live case, the status is fresh, and `Digest` has the layout of its C++ namesake.
        unsafe { check((self.library.digest)(self.handle, &raw mut digest)) }?;
        Ok(digest)
    }
}

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is a live case of this library, and is not used again.
        unsafe { (self.library.destroy)(self.handle) }
    }
}

/// # Safety
///
/// `status` is what this thread's latest call of the library returned.
unsafe fn check(status: Status) -> Result<()> {
    if !status.is_null() {
        // SAFETY: the library's latest status is a C string, which lives until its next call.
        bail!("native code: {}", unsafe { CStr::from_ptr(status) }.to_string_lossy());
    }
    Ok(())
}
