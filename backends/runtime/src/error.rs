//! The one error type.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use einkorn_primitives::panics::{Bounds, Panic};

/// Makes an [`Error`] of the named [`ErrorKind`], with a message as for `format!`.
macro_rules! err {
    ($kind:ident, $($message:tt)+) => { $crate::error($crate::ErrorKind::$kind, format_args!($($message)+)) };
}

/// The result of an einkorn call.
///
/// ```
/// # use einkorn::prelude::*;
/// fn total(space: &ExecutionSpace) -> einkorn::Result<f64> {
///     let x = View::from_slice(space, [2], &[1.0, 2.0])?;
///     space.parallel_reduce("total", 0..2, &x, Sum, |i, x| x[i])
/// }
/// assert_eq!(total(&ExecutionSpace::open("serial")?)?, 3.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
pub type Result<T> = std::result::Result<T, Error>;

/// The class of an [`Error`], for programs that react to one.
///
/// ```
/// use einkorn::{ErrorKind, ExecutionSpace};
///
/// let error = ExecutionSpace::open("abacus").unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::InvalidName);
/// ```
#[doc(alias("cudaError_t"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A back end's name, or an environment variable, is not understood.
    InvalidName,
    /// The program was built without code for this GPU.
    NoDeviceCode,
    /// The GPU's driver is missing or too old.
    NoDriver,
    /// The driver has no such GPU.
    NoDevice,
    /// The device lacks something that the kernel needs, such as `f64`.
    Unsupported,
    /// An allocation failed.
    OutOfMemory,
    /// A size exceeds what an address, or a kernel's parameters, can hold.
    TooLarge,
    /// Extents or ranks differ, or a range, a slice or an axis does not fit its view.
    ShapeMismatch,
    /// An argument is invalid in a way that no other kind names: unsuitable strides, a null pointer, a read-only array,
    /// the wrong element type, or a number that the call never accepts.
    InvalidArgument,
    /// A view or a kernel was given to a space that cannot use it.
    WrongSpace,
    /// A kernel panicked; see [`Error::kernel_panic`].
    Panic,
    /// A view's contents are incomplete, because a launch that writes it panicked or was skipped.
    Poisoned,
    /// Offsets or indices break the invariant of their type.
    InvalidIndices,
    /// A kernel appended more than its view holds; see [`Error::needed_capacity`].
    Overflow,
    /// Something cannot be recorded, or a replay lacks one of its views.
    Recording,
    /// MPI is not running, or reported a failure, or a rank or a tag is out of range.
    Mpi,
    /// A kernel wrote a NaN or an infinity while `EINKORN_CHECK_FINITE` was set, or a solver met one.
    NotFinite,
    /// A file cannot be read or written, is damaged, or lacks what is asked of it.
    File,
    /// The driver or the operating system reported a failure.
    System,
    /// A matrix has no inverse.
    Singular,
    /// A method needs a positive definite matrix, and this one is not.
    Indefinite,
    /// An iteration did not reach its tolerance.
    NoConvergence,
}

/// Why an einkorn call failed.
///
/// `Debug` prints the message too, so returning the error from `main` shows it.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::open("serial")?;
/// let x = View::<f64, 1>::zeros(&space, [3])?;
/// let mut y = View::<f64, 1>::zeros(&space, [4])?;
/// let error: einkorn::Error = deep_copy(&mut y, &x).unwrap_err();
/// assert_eq!(error.kind(), einkorn::ErrorKind::ShapeMismatch);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("cudaGetLastError", "cudaGetErrorString"))]
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    panic: Option<KernelPanic>,
    capacity: Option<usize>,
    /// For a GPU's error: whether a call has returned it, or has named it as the cause of a poisoned view. An error
    /// that was never returned fails the process at exit.
    was_returned: AtomicBool,
}

impl Details {
    fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            panic: None,
            capacity: None,
            was_returned: AtomicBool::new(false),
        }
    }
}

/// Makes an error.
#[cold]
pub fn error(kind: ErrorKind, message: impl fmt::Display) -> Error {
    Error(Arc::new(Details::new(kind, message)))
}

/// Makes an error of kind [`Overflow`](ErrorKind::Overflow).
#[cold]
pub fn overflow(capacity: usize, message: impl fmt::Display) -> Error {
    Error(Arc::new(Details { capacity: Some(capacity), ..Details::new(ErrorKind::Overflow, message) }))
}

impl Error {
    /// Makes an error, for a library that is built on einkorn.
    ///
    /// ```
    /// # use einkorn::{Error, ErrorKind};
    /// let error = Error::new(ErrorKind::InvalidArgument, "the time step is negative");
    /// assert_eq!(error.to_string(), "the time step is negative");
    /// ```
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        error(kind, message)
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The panic behind an error of kind [`Panic`](ErrorKind::Panic) or
    /// [`Poisoned`](ErrorKind::Poisoned).
    pub fn kernel_panic(&self) -> Option<&KernelPanic> {
        self.0.panic.as_ref()
    }

    /// The length that the view would have needed, for an error of kind [`Overflow`](ErrorKind::Overflow).
    pub fn needed_capacity(&self) -> Option<usize> {
        self.0.capacity
    }

    #[cold]
    pub(crate) fn panicked(label: &str, panic: Panic) -> Self {
        let panic = KernelPanic { label: label.to_owned(), panic };
        let details = Details::new(ErrorKind::Panic, &panic);
        Self(Arc::new(Details { panic: Some(panic), ..details }))
    }

    /// An error of the same kind, whose message starts with `prefix` and a colon.
    #[cold]
    pub(crate) fn context(self, prefix: impl fmt::Display) -> Self {
        error(self.kind(), format_args!("{prefix}: {self}"))
    }

    /// Marks the error as returned to the user.
    pub(crate) fn returned(self) -> Self {
        self.0.was_returned.store(true, Relaxed);
        self
    }

    pub(crate) fn was_returned(&self) -> bool {
        self.0.was_returned.load(Relaxed)
    }

    /// Whether one is a clone of the other.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The error for a use of `view`, after this error kept a launch from writing the view.
    #[cold]
    pub(crate) fn poison(&self, view: impl fmt::Display) -> Self {
        let message = format!(
            "{view} is incomplete because {self}; overwrite all of it with `fill`, `copy_from_slice` or \
             `deep_copy` to use it again"
        );
        self.0.was_returned.store(true, Relaxed);
        Self(Arc::new(Details { panic: self.0.panic.clone(), ..Details::new(ErrorKind::Poisoned, message) }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

/// Which kernel panicked, where and why.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::open("serial")?;
/// let launch = space.parallel_for("check", 0..8, (), |i, ()| assert!(i != 5, "bad cell"));
/// // On a GPU, the error comes from the next call that waits.
/// let error = launch.and_then(|()| space.fence()).unwrap_err();
/// let panic: &einkorn::KernelPanic = error.kernel_panic().unwrap();
/// assert_eq!((panic.label(), panic.message()), ("check", "bad cell"));
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("abort", "cudaErrorAssert"))]
#[derive(Clone, Debug)]
pub struct KernelPanic {
    label: String,
    panic: Panic,
}

impl KernelPanic {
    /// The label of the launch.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The source file of the panic. It is empty if einkorn's panic hook did not see the panic. That happens after
    /// `resume_unwind`, and for the first panic after the program installs a hook that keeps einkorn's hook but does
    /// not call it.
    pub fn file(&self) -> &str {
        &self.panic.file
    }

    /// The line in [`file`](Self::file).
    pub fn line(&self) -> u32 {
        self.panic.line
    }

    /// The panic's message.
    pub fn message(&self) -> &str {
        &self.panic.message
    }

    /// What was out of bounds, if a view's bounds check failed.
    pub fn bounds(&self) -> Option<OutOfBounds> {
        let Bounds { position, extent, origin } = self.panic.bounds?;
        Some(OutOfBounds { position, extent, origin: origin.unwrap_or(0) })
    }
}

/// A bounds check that failed on one axis of a view, from [`KernelPanic::bounds`].
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::open("serial")?;
/// let x = View::<f64, 1>::zeros(&space, [4])?;
/// let error = space.parallel_reduce("shift", 0..4, &x, Sum, |i, x| x[i + 1]).unwrap_err();
/// let bounds: einkorn::OutOfBounds = error.kernel_panic().unwrap().bounds().unwrap();
/// assert_eq!((bounds.position, bounds.extent), (4, 4));
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("cudaErrorIllegalAddress"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct OutOfBounds {
    /// The index minus the origin of the axis. For a view without an origin, this is the index itself.
    ///
    /// For an index below the origin the subtraction wraps, and `position as isize` is negative.
    pub position: usize,
    /// The length of the axis.
    pub extent: usize,
    /// The first index of the axis.
    pub origin: isize,
}

impl fmt::Display for KernelPanic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel {:?} panicked", self.label)?;
        if !self.file().is_empty() {
            write!(f, " at {}:{}", self.file(), self.line())?;
        }
        write!(f, ": {}", self.message())
    }
}
