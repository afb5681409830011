//! The three steps from a borrow on the host to the accessor of one iteration.

use einkorn_primitives::Mode;
use einkorn_runtime::{Access, Buffer, Buffers, Result};

use crate::sealed::Sealed;
use crate::{Point, Visit};

/// What a pattern can pass to its kernel: a view, in one of the ways below, or a tuple of up to 16
/// arguments.
///
/// | Passed as | The kernel gets |
/// |---|---|
/// | `&view` | [`Read`](crate::Read): every element |
/// | `&mut view` | `&mut T`: the element at this iteration's index |
/// | [`view.lanes_mut(axis)`](crate::View::lanes_mut) | [`LaneMut`](crate::LaneMut): the lane at this iteration's index |
/// | [`view.atomic()`](crate::View::atomic) | [`Atomic`](crate::Atomic): every element, atomically |
/// | [`view.scatter_add()`](crate::View::scatter_add), [`view.scatter(op)`](crate::View::scatter) | [`Scatter`](crate::Scatter): contributions to every element |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel argument",
    note = "pass `&view`, `&mut view`, `view.lanes_mut(axis)`, `view.atomic()`, `view.scatter_add()`, \
            or a tuple of these; plain values are captured by a `move` closure instead"
)]
pub trait Arg: Sealed {
    /// The bytes that travel to the device.
    #[doc(hidden)]
    type Raw: Raw;

    /// Those bytes, valid while `self` is borrowed and until the launches queued meanwhile end.
    #[doc(hidden)]
    fn raw(&self) -> Result<Self::Raw>;

    /// Names each buffer that the raw form addresses.
    #[doc(hidden)]
    fn buffers(&self, visit: &mut dyn FnMut(&Buffer, Access));
}

/// An argument as plain bytes.
pub trait Raw: Sealed + Copy + 'static {
    /// What one iteration gets.
    type Item<'k>;

    /// Whether it has a scatter, which a pattern must route before it binds an iteration.
    const SCATTERS: bool = false;

    /// The same argument, with what the device compiler may assume of its pointers.
    ///
    /// # Safety
    ///
    /// The caller is a lane of a launch of this argument.
    unsafe fn on_device(self) -> Self;

    /// Shows each scatter to `step`.
    ///
    /// # Safety
    ///
    /// As for [`Visit::visit`].
    #[inline(always)]
    unsafe fn each_scatter(&mut self, _step: &mut impl Visit) {}
}

/// An argument that suits a range whose indices are `I`.
pub trait Bind<I: Point>: Raw {
    /// Checks that a range that stops at `end` may be bound.
    #[inline(always)]
    fn check(&self, _label: &str, _end: I) -> Result<()> {
        Ok(())
    }

    /// The accessor of iteration `index`.
    ///
    /// # Safety
    ///
    /// `index` is in a range that passed [`check`](Self::check), and is bound once in the launch. `'k`
    /// ends with the iteration, and `mode` is that of the launch.
    unsafe fn bind<'k>(self, mode: Mode, index: I) -> Self::Item<'k>;
}

/// What a kernel gets for the argument `A`. `'k` ends with the iteration.
pub type Item<'k, A> = <<A as Arg>::Raw as Raw>::Item<'k>;

/// Shows an argument to the runtime.
pub struct Uses<'a, A>(pub &'a A);

impl<A: Arg> Buffers for Uses<'_, A> {
    #[inline]
    fn each(&self, visit: &mut dyn FnMut(&Buffer, Access)) {
        self.0.buffers(visit);
    }
}

macro_rules! tuple {
    ($($A:ident $a:ident)*) => {
        impl<$($A),*> Sealed for ($($A,)*) {}

        impl<$($A: Arg),*> Arg for ($($A,)*) {
            type Raw = ($($A::Raw,)*);

            #[inline(always)]
            fn raw(&self) -> Result<Self::Raw> {
                let ($($a,)*) = self;
                Ok(($($a.raw()?,)*))
            }

            #[inline(always)]
            fn buffers(&self, _visit: &mut dyn FnMut(&Buffer, Access)) {
                let ($($a,)*) = self;
                $($a.buffers(_visit);)*
            }
        }

        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<$($A: Raw),*> Raw for ($($A,)*) {
            type Item<'k> = ($($A::Item<'k>,)*);

            const SCATTERS: bool = false $(|| $A::SCATTERS)*;

            #[inline(always)]
            unsafe fn each_scatter(&mut self, _step: &mut impl Visit) {
                let ($($a,)*) = self;
                // SAFETY: the caller's promise covers each member.
                ($(unsafe { $a.each_scatter(_step) },)*);
            }

            #[inline(always)]
            unsafe fn on_device(self) -> Self {
                let ($($a,)*) = self;
                // SAFETY: the caller's promise covers each member.
                ($(unsafe { $a.on_device() },)*)
            }
        }

        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<Index: Point, $($A: Bind<Index>),*> Bind<Index> for ($($A,)*) {
            #[inline(always)]
            fn check(&self, _label: &str, _end: Index) -> Result<()> {
                let ($($a,)*) = self;
                $($a.check(_label, _end)?;)*
                Ok(())
            }

            #[inline(always)]
            unsafe fn bind<'k>(self, _mode: Mode, _index: Index) -> Self::Item<'k> {
                let ($($a,)*) = self;
                // SAFETY: the caller's promise covers each member.
                ($(unsafe { $a.bind(_mode, _index) },)*)
            }
        }
    };
}

macro_rules! tuples {
    () => { tuple!(); };
    ($A:ident $a:ident $($rest:ident)*) => { tuple!($A $a $($rest)*); tuples!($($rest)*); };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l M m N n O o P p);
