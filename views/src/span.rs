//! What owned and borrowed views have in common.

use std::fmt;
use std::ptr::NonNull;

use einkorn_atomics::Element;
use einkorn_runtime::{
    Access, Buffer, BufferUse, ErrorKind, ExecutionSpace, Host, Place, Result, error, refuse_while_recording,
};

use crate::map::{Map, Placed};
use crate::{Int, LayoutRight, Mapping, Read, Write};

/// The elements of a view, and the allocation that they lie in.
pub(crate) struct Parts<T, const N: usize, L: Mapping> {
    pub placed: Placed<T, N, L>,
    /// None for host memory that einkorn did not allocate.
    pub buffer: Option<NonNull<Buffer>>,
    /// Whether all elements of the buffer are borrowed.
    pub is_whole: bool,
    /// Whether they have other indices than in the view that owns it.
    pub is_recast: bool,
}

impl<T, const N: usize, L: Mapping> Clone for Parts<T, N, L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize, L: Mapping> Copy for Parts<T, N, L> {}

// SAFETY: the type that holds the parts owns or borrows the elements, as a `Vec<T>` or a slice does.
unsafe impl<T: Element, const N: usize, L: Mapping> Send for Parts<T, N, L> {}
// SAFETY: a shared view can only be read.
unsafe impl<T: Element, const N: usize, L: Mapping> Sync for Parts<T, N, L> {}

impl<T, const N: usize, L: Mapping> Parts<T, N, L> {
    /// All of the same memory, seen through `map`.
    pub(crate) fn recast<U, const M: usize, K: Mapping>(self, map: Map<U, M, K::Int>) -> Parts<U, M, K> {
        let old = &self.placed.0;
        let is_same = old.start.addr() == map.start.addr()
            && (&old.extents[..], &old.strides[..]) == (&map.extents[..], &map.strides[..])
            && old.origin.map(L::Int::first)[..] == map.origin.map(K::Int::first)[..];
        Parts {
            placed: Placed(map),
            buffer: self.buffer,
            is_whole: self.is_whole,
            is_recast: self.is_recast || !is_same,
        }
    }

    /// Some of the same elements, each at most once.
    pub(crate) fn narrow<const M: usize, K: Mapping>(self, map: Map<T, M, K::Int>) -> Parts<T, M, K> {
        Parts { is_whole: self.is_whole && map.len() == self.placed.0.len(), ..self.recast(map) }
    }

    #[inline(always)]
    pub(crate) fn span(&self) -> &Span<T, N, L> {
        // SAFETY: a span starts with its parts, and its tail is empty.
        unsafe { &*(std::ptr::slice_from_raw_parts(self, 0) as *const Span<T, N, L>) }
    }

    /// # Safety
    ///
    /// The holder of the parts may write the elements, which are distinct.
    #[inline(always)]
    pub(crate) unsafe fn span_mut(&mut self) -> &mut Span<T, N, L> {
        // SAFETY: as in `span`.
        unsafe { &mut *(std::ptr::slice_from_raw_parts_mut(self, 0) as *mut Span<T, N, L>) }
    }

    /// # Safety
    ///
    /// The buffer lives for `'a`.
    #[inline]
    pub(crate) unsafe fn usage<'a>(&self, access: Access) -> BufferUse<'a> {
        // SAFETY: the caller's promise.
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

/// The elements of a [`View`](crate::View), a [`ViewRef`](crate::ViewRef) or a [`ViewMut`](crate::ViewMut), which
/// all dereference to it as a `Vec` does to a slice.
///
/// A function that takes `&Span<f64, 2>` or `&mut Span<f64, 2>` accepts all three. With a parameter
/// `L: Layout`, it accepts every layout.
#[repr(C)]
pub struct Span<T, const N: usize, L: Mapping = LayoutRight> {
    pub(crate) parts: Parts<T, N, L>,
    /// Being unsized, two spans cannot be swapped, which would swap what their holders own.
    _unsized: [()],
}

impl<T: Element, const N: usize, L: Mapping> Span<T, N, L> {
    #[inline(always)]
    pub(crate) fn map(&self) -> &Map<T, N, L::Int> {
        &self.parts.placed.0
    }

    pub(crate) fn buffer(&self) -> Option<&Buffer> {
        // SAFETY: the holder of the span keeps its buffer alive.
        self.parts.buffer.map(|buffer| unsafe { buffer.as_ref() })
    }

    #[inline]
    pub(crate) fn usage(&self, access: Access) -> BufferUse<'_> {
        // SAFETY: as in `buffer`.
        unsafe { self.parts.usage(access) }
    }

    /// The space of the device that holds the elements; none if the host does.
    pub(crate) fn device(&self) -> Option<&ExecutionSpace> {
        self.buffer().filter(|buffer| buffer.place() == Place::Device).map(Buffer::space)
    }

    /// The length of each axis.
    pub fn extents(&self) -> [usize; N] {
        self.map().extents
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> [isize; N] {
        self.map().strides
    }

    /// The first index of each axis.
    pub fn origin(&self) -> [L::Int; N] {
        self.map().first()
    }

    /// All indices, as the range of a launch.
    pub fn indices(&self) -> [std::ops::Range<L::Int>; N] {
        let (first, extents) = (self.map().origin.map(L::Int::first), self.extents());
        std::array::from_fn(|axis| {
            Int::from_bits(first[axis])..Int::from_bits(first[axis].wrapping_add(extents[axis]))
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.map().len()
    }

    /// Whether an extent is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What [`View::labelled`](crate::View::labelled) gave the allocation; empty if nothing.
    pub fn label(&self) -> &str {
        self.buffer().map_or("", Buffer::label)
    }

    /// The address of the first element, in the view's own memory, for another library. Use it within
    /// `interop::call`, which orders that library's work with einkorn's.
    pub fn as_ptr(&self) -> *const T {
        self.map().start
    }

    /// Like [`as_ptr`](Self::as_ptr), to write.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.map().start
    }

    /// The elements of a view in host memory, once the copies that write them have ended. A
    /// [`Mirror`](crate::Mirror) does this for any view.
    ///
    /// # Errors
    ///
    /// If the view is on a GPU, or a panic left it incomplete.
    pub fn host(&self) -> Result<Read<'_, T, N, L::Int>> {
        self.await_host(Access::Read)?;
        // SAFETY: the host has the elements, and the borrow keeps them from writers.
        Ok(unsafe { Read::new(self.parts.placed.known()) })
    }

    /// Like [`host`](Self::host), to write. It also waits for the copies that read the elements.
    pub fn host_mut(&mut self) -> Result<Write<'_, T, N, L::Int>> {
        self.await_host(Access::Write)?;
        // SAFETY: the host has the elements, and the borrow keeps them from all others.
        Ok(unsafe { Write::new(self.parts.placed.known()) })
    }

    fn await_host(&self, access: Access) -> Result<()> {
        refuse_while_recording("the host's access to a view")?;
        if self.device().is_some() {
            let message = format_args!("the host cannot access {self:?}; use a `Mirror`, or `to_vec`");
            return Err(error(ErrorKind::WrongSpace, message));
        }
        Host::serial().guard("host", &[self.usage(access)], &mut || Ok(()))
    }
}

/// The type, the label, the extents and the space; not the elements, which may be far away.
impl<T: Element, const N: usize, L: Mapping> fmt::Debug for Span<T, N, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View<{}> ", std::any::type_name::<T>())?;
        if !self.label().is_empty() {
            write!(f, "{:?} ", self.label())?;
        }
        let buffer = self.buffer().filter(|buffer| buffer.place() != Place::Pinned);
        write!(f, "{:?} on {}", self.extents(), buffer.map_or("the host", |buffer| buffer.space().name()))
    }
}

/// Makes a holder of `parts` dereference to its span. `$note` names a method to call first.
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

        impl<T: Element, const N: usize, L: Mapping> std::fmt::Debug for $Holder {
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
                // SAFETY: this holder has its elements to itself, and they are distinct.
                unsafe { self.parts.span_mut() }
            }
        }
    };
}

pub(crate) use holds_span;

/// The allocation that the elements lie in; none for a Rust slice.
pub fn buffer_of<T: Element, const N: usize, L: Mapping>(view: &Span<T, N, L>) -> Option<&Buffer> {
    view.buffer()
}
