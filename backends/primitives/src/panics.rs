//! A panic on the host, caught with its place in the source.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// A failed bounds check on one axis of a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Bounds {
    /// The index that was asked for.
    pub index: usize,
    /// The extent of the axis.
    pub extent: usize,
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "index {} is out of bounds for extent {}", self.index, self.extent)
    }
}

/// A kernel's panic, in the same form from every back end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Panic {
    /// The source file; empty if unknown.
    pub file: String,
    /// The line in it.
    pub line: u32,
    /// The panic's message.
    pub message: String,
    /// Set if a view was indexed out of bounds.
    pub bounds: Option<Bounds>,
}

thread_local! {
    /// How many calls of `catch` are open on this thread.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// Where the latest panic inside `catch` began. Only a hook gets to see this.
    static PLACE: Cell<Option<(String, u32)>> = const { Cell::new(None) };
    static BOUNDS: Cell<Option<Bounds>> = const { Cell::new(None) };
}

/// Fails a view's bounds check. It takes scalars, so that the caller's indices stay in registers.
#[cold]
#[inline(never)]
#[track_caller]
pub fn out_of_bounds(index: usize, extent: usize) -> ! {
    let bounds = Bounds { index, extent };
    BOUNDS.set(Some(bounds));
    panic!("{bounds}")
}

/// Puts a hook in front of the process's panic hook, once. It notes the place of a panic inside
/// [`catch`] and prints nothing for it; every other panic goes to the earlier hook.
pub fn install_hook() {
    static INSTALLED: Once = Once::new();
    // When a panic aborts, the earlier hook's message is all that the user will get.
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        INSTALLED.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if in_kernel() {
                    let place = info.location().map(|at| (at.file().to_owned(), at.line()));
                    _ = PLACE.try_with(|slot| slot.set(place));
                } else {
                    earlier(info);
                }
            }));
        });
    }
}

/// Whether this thread is inside [`catch`].
pub fn in_kernel() -> bool {
    DEPTH.get() > 0
}

/// Runs kernel code, and turns its panic into a value. It never unwinds.
pub fn catch(kernel: impl FnOnce()) -> Result<(), Box<Panic>> {
    DEPTH.set(DEPTH.get() + 1);
    // What a kernel leaves half written is marked as such by the caller.
    let outcome = panic::catch_unwind(AssertUnwindSafe(kernel));
    DEPTH.set(DEPTH.get() - 1);
    outcome.map_err(describe)
}

#[cold]
fn describe(payload: Box<dyn Any + Send>) -> Box<Panic> {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    let message = text.unwrap_or("(the payload of the panic is not text)").to_owned();
    let (file, line) = PLACE.try_with(Cell::take).ok().flatten().unwrap_or_default();
    // A kernel may have caught an earlier bounds failure itself.
    let bounds = BOUNDS.take().filter(|bounds| bounds.to_string() == message);
    // Dropping the payload is the user's code too, and so would be dropping that of its panic.
    _ = panic::catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(std::mem::forget);
    Box::new(Panic { file, line, message, bounds })
}
