//! Catches a kernel's panic on the host, together with its source location.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe, Location};

use crate::hook;

/// A failed bounds check on one axis of a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The requested index minus the origin, with wrapping.
    pub position: usize,
    /// The extent of the axis.
    pub extent: usize,
    /// The first index of the axis, if the view has an origin.
    pub origin: Option<isize>,
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { position, extent, origin } = *self;
        let Some(origin) = origin else {
            return write!(f, "index {position} is out of bounds for extent {extent}");
        };
        let (index, end) = (origin.wrapping_add_unsigned(position), origin as i128 + extent as i128);
        write!(f, "index {index} is out of bounds for the indices {origin}..{end}")
    }
}

/// A kernel's panic, in the same form from every back end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Panic {
    /// The source file; empty if unknown.
    pub file: String,
    /// The line in the file.
    pub line: u32,
    /// The panic's message.
    pub message: String,
    /// Set if a view was indexed out of bounds.
    pub bounds: Option<Bounds>,
}

thread_local! {
    /// How many calls of `catch` are open on this thread.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// The location of the latest panic inside `catch`. It has no destructor, so it works while the process exits.
    static LOCATION: Cell<ManuallyDrop<Option<(String, u32)>>> = const { Cell::new(ManuallyDrop::new(None)) };
    static BOUNDS: Cell<Option<Bounds>> = const { Cell::new(None) };
}

/// Stores the location of a kernel's panic, and returns the previous one.
pub(crate) fn replace_location(at: Option<&Location<'_>>) -> Option<(String, u32)> {
    let location = at.map(|at| (at.file().to_owned(), at.line()));
    ManuallyDrop::into_inner(LOCATION.replace(ManuallyDrop::new(location)))
}

/// Fails a view's bounds check. It takes scalars, so that the caller's indices stay in registers.
#[cold]
#[inline(never)]
#[track_caller]
pub fn out_of_bounds(index: usize, extent: usize) -> ! {
    fail(Bounds { position: index, extent, origin: None })
}

/// Like [`out_of_bounds`], for an axis whose indices start at `origin`.
#[cold]
#[inline(never)]
#[track_caller]
pub fn out_of_range(position: usize, extent: usize, origin: isize) -> ! {
    fail(Bounds { position, extent, origin: Some(origin) })
}

#[track_caller]
fn fail(bounds: Bounds) -> ! {
    BOUNDS.set(Some(bounds));
    if in_kernel() {
        replace_location(Some(Location::caller()));
    }
    panic!("{bounds}")
}

/// Whether this thread is inside [`catch`].
pub fn in_kernel() -> bool {
    DEPTH.get() > 0
}

/// Runs kernel code, and turns its panic into a value. It never unwinds.
pub fn catch(kernel: impl FnOnce()) -> Result<(), Box<Panic>> {
    DEPTH.set(DEPTH.get() + 1);
    // The caller poisons the views that a kernel leaves half written, so unwinding exposes no broken state.
    let outcome = panic::catch_unwind(AssertUnwindSafe(kernel));
    DEPTH.set(DEPTH.get() - 1);
    outcome.map_err(describe)
}

#[cold]
fn describe(payload: Box<dyn Any + Send>) -> Box<Panic> {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    let message = text.unwrap_or("(the payload of the panic is not text)").to_owned();
    let (file, line) = replace_location(None).unwrap_or_else(|| {
        hook::suspect();
        Default::default()
    });
    // A kernel may have caught an earlier bounds failure itself.
    let bounds = BOUNDS.take().filter(|bounds| bounds.to_string() == message);
    // Dropping the payload runs the user's code, which may panic. That panic's payload is leaked for the same reason.
    _ = panic::catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(std::mem::forget);
    Box::new(Panic { file, line, message, bounds })
}
