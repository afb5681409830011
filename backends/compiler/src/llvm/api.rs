//! Calls into the toolchain's libLLVM, which is opened at run time. llvm-sys supplies the signatures.

use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context as _, Result};
use libloading::Library;

pub(super) mod sys {
    pub use llvm_sys::analysis::*;
    pub use llvm_sys::bit_reader::*;
    pub use llvm_sys::bit_writer::*;
    pub use llvm_sys::comdat::*;
    pub use llvm_sys::core::*;
    pub use llvm_sys::debuginfo::*;
    pub use llvm_sys::error::*;
    pub use llvm_sys::error_handling::*;
    pub use llvm_sys::ir_reader::*;
    pub use llvm_sys::linker::*;
    pub use llvm_sys::prelude::*;
    pub use llvm_sys::support::*;
    pub use llvm_sys::target::*;
    pub use llvm_sys::target_machine::*;
    pub use llvm_sys::transforms::pass_builder::*;
    pub use llvm_sys::*;
}

static LIBRARY: OnceLock<Library> = OnceLock::new();

/// Opens libLLVM. The first library that is opened serves the whole process.
pub(super) fn open(path: &Path) -> Result<&'static Library> {
    // SAFETY: this is the library that rustc itself loads; its initialisers only register options.
    let library = unsafe { Library::new(path) }.with_context(|| format!("cannot load {}", path.display()))?;
    Ok(LIBRARY.get_or_init(|| library))
}

/// A function of libLLVM, looked up on first use.
pub(super) struct Symbol {
    name: &'static str,
    address: OnceLock<unsafe extern "C" fn()>,
}

impl Symbol {
    pub(super) const fn new(name: &'static str) -> Self {
        Self { name, address: OnceLock::new() }
    }

    /// `signature` is never called, so nothing links against the function that it names.
    ///
    /// # Safety
    ///
    /// `F` is a pointer to a function with this symbol's ABI.
    pub(super) unsafe fn typed<F>(&self, _signature: impl FnOnce() -> F) -> F {
        let address = self.address.get_or_init(|| {
            let library = LIBRARY.get().expect("LLVM is loaded before it is used");
            // SAFETY: the address is only stored.
            *unsafe { library.get(self.name.as_bytes()) }.unwrap_or_else(|cause| panic!("{cause}"))
        });
        // SAFETY: `F` is a function pointer with the ABI of the symbol at this address.
        unsafe { std::mem::transmute_copy(address) }
    }
}

/// Calls a function of libLLVM. With `-> TYPE`, the caller gives the return type, since a newer LLVM may return values
/// that llvm-sys's enums lack.
macro_rules! call {
    (@hole $arg:expr) => { _ };
    ($name:ident($($arg:expr),* $(,)?)) => {{
        static SYMBOL: $crate::llvm::api::Symbol = $crate::llvm::api::Symbol::new(stringify!($name));
        SYMBOL.typed(|| {
            let typed: unsafe extern "C" fn($(call!(@hole $arg)),*) -> _ = $crate::llvm::api::sys::$name;
            typed
        })($($arg),*)
    }};
    ($name:ident($($arg:expr),* $(,)?) -> $result:ty) => {{
        static SYMBOL: $crate::llvm::api::Symbol = $crate::llvm::api::Symbol::new(stringify!($name));
        SYMBOL.typed::<unsafe extern "C" fn($(call!(@hole $arg)),*) -> $result>(|| unreachable!())($($arg),*)
    }};
}

pub(super) use call;

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text).expect("names and pipelines hold no NUL")
}

/// Copies a string that LLVM keeps.
///
/// # Safety
///
/// `start` is null or addresses `len` bytes.
pub(super) unsafe fn copy_bytes(start: *const c_char, len: usize) -> Vec<u8> {
    if start.is_null() {
        return Vec::new();
    }
    // SAFETY: `start` is not null here, so it addresses `len` bytes.
    unsafe { std::slice::from_raw_parts(start.cast(), len) }.to_vec()
}

/// # Safety
///
/// As for [`copy_bytes`].
pub(super) unsafe fn copy_text(start: *const c_char, len: usize) -> String {
    // SAFETY: `start` is null or addresses `len` bytes.
    String::from_utf8_lossy(&unsafe { copy_bytes(start, len) }).into_owned()
}

/// Copies and frees a message.
///
/// # Safety
///
/// `message` is null, or LLVM handed it over to be disposed of.
pub(super) unsafe fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: `message` is a C string that LLVM has handed over, and it is freed once, after the copy.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        call!(LLVMDisposeMessage(message));
        text
    }
}

/// Copies and frees a buffer.
///
/// # Safety
///
/// The caller owns `buffer`.
pub(super) unsafe fn take_buffer(buffer: sys::LLVMMemoryBufferRef) -> Vec<u8> {
    // SAFETY: this function owns `buffer`, and frees it once, after the copy.
    unsafe {
        let bytes = copy_bytes(call!(LLVMGetBufferStart(buffer)), call!(LLVMGetBufferSize(buffer)));
        call!(LLVMDisposeMemoryBuffer(buffer));
        bytes
    }
}

/// Follows one of LLVM's linked lists to its null end.
pub(super) fn list<T>(first: *mut T, next: impl Fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let some = |item: *mut T| (!item.is_null()).then_some(item);
    std::iter::successors(some(first), move |&item| some(next(item)))
}
