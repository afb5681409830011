//! What owned and borrowed views have in common.

use std::fmt;
use std::ptr::NonNull;
use std::sync::LazyLock;

use einkorn_atomics::Data;
use einkorn_runtime::{
    Access, Buffer, BufferUse, ExecutionSpace, Host, Place, Result, refuse_while_recording,
};

use crate::access::{extents_method, len_methods};
use crate::map::{LayoutMap, Map};
use crate::{Int, LayoutRight, Mapping, Read, Write, always_copy, failure};

/// The fields of every kind of view: the map of its elements, and the allocation that holds them.
pub(crate) struct Parts<T, const N: usize, L: Mapping> {
    pub placed: LayoutMap<T, N, L>,
    /// `None` for host memory that einkorn did not allocate.
    pub buffer: Option<NonNull<Buffer>>,
    /// Whether the view covers all elements of the buffer.
    pub is_whole: bool,
    /// Whether the elements have other indices than in the view that owns the buffer.
    pub is_recast: bool,
}

always_copy!([T, const N: usize, L: Mapping] Parts<T, N, L>);

// SAFETY: the view that holds these fields owns or borrows the elements, as a `Vec<T>` or a slice does.
unsafe impl<T: Data, const N: usize, L: Mapping> Send for Parts<T, N, L> {}
// SAFETY: a shared view can only be read.
unsafe impl<T: Data, const N: usize, L: Mapping> Sync for Parts<T, N, L> {}

impl<T, const N: usize, L: Mapping> Parts<T, N, L> {
    /// Describes all elements of `buffer`, or without a buffer, host memory that einkorn did not allocate.
    pub(crate) fn new(map: Map<T, N, L::Int>, buffer: Option<NonNull<Buffer>>) -> Self {
        Self { placed: LayoutMap(map), buffer, is_whole: buffer.is_some(), is_recast: false }
    }

    /// Describes the same memory through another map, which must cover all of it.
    pub(crate) fn recast<U, const M: usize, K: Mapping>(self, map: Map<U, M, K::Int>) -> Parts<U, M, K> {
        let old = &self.placed.0;
        let is_same = old.start.addr() == map.start.addr()
            && (&old.extents[..], &old.strides[..]) == (&map.extents[..], &map.strides[..])
            && old.origin.map(L::Int::first)[..] == map.origin.map(K::Int::first)[..];
        Parts {
            placed: LayoutMap(map),
            buffer: self.buffer,
            is_whole: self.is_whole,
            is_recast: self.is_recast || !is_same,
        }
    }

    /// Describes some of the same elements through `map`, which must give each to at most one index.
    pub(crate) fn narrow<const M: usize, K: Mapping>(self, map: Map<T, M, K::Int>) -> Parts<T, M, K> {
        Parts { is_whole: self.is_whole && map.len() == self.placed.0.len(), ..self.recast(map) }
    }

    #[inline(always)]
    pub(crate) fn span(&self) -> &Span<T, N, L> {
        // SAFETY: `Span` is `repr(C)`, starts with a `Self`, and has an empty tail.
        unsafe { &*(std::ptr::slice_from_raw_parts(self, 0) as *const Span<T, N, L>) }
    }

    /// # Safety
    ///
    /// The view that holds `self` may write the elements, and no two indices share one.
    #[inline(always)]
    pub(crate) unsafe fn span_mut(&mut self) -> &mut Span<T, N, L> {
        // SAFETY: `Span` is `repr(C)`, starts with a `Self`, and has an empty tail.
        unsafe { &mut *(std::ptr::slice_from_raw_parts_mut(self, 0) as *mut Span<T, N, L>) }
    }

    /// Describes an access to these elements, for the runtime's dependency tracking.
    ///
    /// # Safety
    ///
    /// The buffer lives for `'a`.
    #[inline]
    pub(crate) unsafe fn usage<'a>(&self, access: Access) -> BufferUse<'a> {
        // SAFETY: the caller ensures that the buffer lives for `'a`.
        let buffer = self.buffer.map(|buffer| unsafe { buffer.as_ref() });
        BufferUse {
            buffer,
            bytes: self.placed.0.bytes(),
            access,
            is_whole: self.is_whole,
            is_recast: self.is_recast,
        }
    }
}

/// The elements of a [`View`](crate::View), a [`ViewRef`](crate::ViewRef) or a [`ViewMut`](crate::ViewMut). All three
/// dereference to a span, as a `Vec` does to a slice.
///
/// A function that takes `&Span<f64, 2>` or `&mut Span<f64, 2>` accepts all three. With a parameter
/// `L: Layout`, it accepts every layout.
///
/// ```
/// # use einkorn::{Layout, Result, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// fn norm<L: Layout>(space: &ExecutionSpace, x: &Span<f64, 1, L>) -> Result<f64> {
///     Ok(space.parallel_reduce("norm", x.indices(), x, Sum, |i, x| x[i] * x[i])?.sqrt())
/// }
///
/// let a = View::from_slice(&space, [2, 2], &[3.0, 0.0, 4.0, 0.0])?;
/// assert_eq!(norm(&space, &a.slice((0, ..))?)?, 3.0);
/// assert_eq!(norm(&space, &a.slice((.., 0))?)?, 5.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[repr(C)]
pub struct Span<T, const N: usize, L: Mapping = LayoutRight> {
    pub(crate) parts: Parts<T, N, L>,
    /// Makes the type unsized, so that `mem::swap` cannot swap two spans, and with them what their views own.
    _unsized: [()],
}

impl<T: Data, const N: usize, L: Mapping> Span<T, N, L> {
    #[inline(always)]
    pub(crate) fn map(&self) -> &Map<T, N, L::Int> {
        &self.parts.placed.0
    }

    pub(crate) fn buffer(&self) -> Option<&Buffer> {
        // SAFETY: the view that holds the span keeps its buffer alive.
        self.parts.buffer.map(|buffer| unsafe { buffer.as_ref() })
    }

    #[inline]
    pub(crate) fn usage(&self, access: Access) -> BufferUse<'_> {
        // SAFETY: the view that holds the span keeps its buffer alive while `self` is borrowed.
        unsafe { self.parts.usage(access) }
    }

    /// Returns the space of the GPU that holds the elements, or `None` if they are in host memory.
    pub(crate) fn device(&self) -> Option<&ExecutionSpace> {
        self.buffer().filter(|buffer| buffer.place() == Place::Device).map(Buffer::space)
    }

    /// The space that the view was made on. For a Rust slice, it is `serial`.
    pub fn space(&self) -> &ExecutionSpace {
        static SERIAL: LazyLock<ExecutionSpace> =
            LazyLock::new(|| ExecutionSpace::open("serial").expect("every machine has it"));
        self.buffer().map_or_else(|| &*SERIAL, Buffer::space)
    }

    extents_method!(map());

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> [isize; N] {
        self.map().strides
    }

    /// The first index of each axis.
    pub fn origin(&self) -> [L::Int; N] {
        self.map().first()
    }

    /// All indices of the view, in the form of a range for a pattern. See [`Span`] for an example.
    pub fn indices(&self) -> [std::ops::Range<L::Int>; N] {
        let (first, extents) = (self.map().origin.map(L::Int::first), self.extents());
        std::array::from_fn(|axis| {
            Int::from_bits(first[axis])..Int::from_bits(first[axis].wrapping_add(extents[axis]))
        })
    }

    len_methods!(map());

    /// The name that [`View::labelled`](crate::View::labelled) gave the allocation, or an empty string.
    pub fn label(&self) -> &str {
        self.buffer().map_or("", Buffer::label)
    }

    /// The address of the first element, for another library. For a view on a GPU, it is a device pointer. Use it
    /// within `interop::call`, which orders the library's work with einkorn's.
    #[doc(alias = "data")]
    pub fn as_ptr(&self) -> *const T {
        self.map().start
    }

    /// Like [`as_ptr`](Self::as_ptr), for writing.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.map().start
    }

    /// Waits for the copies that write a view in host memory, and returns its elements for the host to read. A
    /// [`Mirror`](crate::Mirror) does the same for a view anywhere. See [`View::pinned`](crate::View::pinned) for an
    /// example.
    ///
    /// # Errors
    ///
    /// If the view is on a GPU, or a panic left it incomplete.
    pub fn host(&self) -> Result<Read<'_, T, N, L::Int>> {
        self.await_host(Access::Read)?;
        // SAFETY: the elements are in host memory, queued writes have ended, and the shared borrow excludes new ones.
        Ok(unsafe { Read::new(self.parts.placed.with_unit_stride()) })
    }

    /// Like [`host`](Self::host), for writing. It also waits for the copies that read the elements.
    pub fn host_mut(&mut self) -> Result<Write<'_, T, N, L::Int>> {
        self.await_host(Access::Write)?;
        // SAFETY: the elements are in host memory, queued work on them has ended, and the borrow is exclusive.
        Ok(unsafe { Write::new(self.parts.placed.with_unit_stride()) })
    }

    fn await_host(&self, access: Access) -> Result<()> {
        refuse_while_recording("the host's access to a view")?;
        if self.device().is_some() {
            return Err(failure!(WrongSpace, "the host cannot access {self:?}; use a `Mirror`, or `to_vec`"));
        }
        Host::serial().guard("host", &[self.usage(access)], &mut || Ok(()))
    }
}

/// Shows the type, the label, the extents and the space. It does not show the elements, which may be on a GPU.
impl<T: Data, const N: usize, L: Mapping> fmt::Debug for Span<T, N, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View<{}> ", std::any::type_name::<T>())?;
        if !self.label().is_empty() {
            write!(f, "{:?} ", self.label())?;
        }
        let buffer = self.buffer().filter(|buffer| buffer.place() != Place::Pinned);
        write!(f, "{:?} on {}", self.extents(), buffer.map_or("the host", |buffer| buffer.space().name()))
    }
}

/// Makes a view type with a field `parts` dereference to its [`Span`], and with `mutable`, mutably too. `$note` names a
/// method that each dereference calls first.
macro_rules! holds_span {
    ($Holder:ty $(, $is_mutable:ident $(, $note:ident)?)?) => {
        impl<T, const N: usize, L: Mapping> std::ops::Deref for $Holder {
            type Target = $crate::Span<T, N, L>;

            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                $($(self.$note();)?)?
                self.parts.span()
            }
        }

        impl<T: Data, const N: usize, L: Mapping> std::fmt::Debug for $Holder {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.parts.span().fmt(f)
            }
        }

        $($crate::span::holds_span!(@$is_mutable $Holder $(, $note)?);)?
    };
    (@mutable $Holder:ty $(, $note:ident)?) => {
        impl<T, const N: usize, L: Mapping> std::ops::DerefMut for $Holder {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut Self::Target {
                $(self.$note();)?
                // SAFETY: a `mutable` view has exclusive access to its elements, and no two indices share one.
                unsafe { self.parts.span_mut() }
            }
        }
    };
}

pub(crate) use holds_span;

/// Returns the allocation that holds the elements, or `None` for a Rust slice.
pub fn buffer_of<T: Data, const N: usize, L: Mapping>(view: &Span<T, N, L>) -> Option<&Buffer> {
    view.buffer()
}
