//! A user's struct as an argument: a nested pair of its fields, and the means to give those their names back.

use std::marker::PhantomData;

use einkorn_primitives::Mode;
use einkorn_runtime::{BufferUse, Result};

use super::{Arg, Bind, Borrowed, Raw};
use crate::sealed::Sealed;
use crate::{Order, Point, Visit};

/// Defines a struct that is one kernel argument. The kernel gets a struct with the same field names, each field as
/// it would get that on its own. A helper function names it as [`Item`](crate::Item)`<'_, &State>`.
///
/// A struct without a lifetime holds views, or other such structs. `&state` reads them all, and `&mut state` gives
/// each iteration its own element of each. A struct with one lifetime holds arguments, and is passed by value.
///
/// The struct cannot have type parameters.
#[macro_export]
macro_rules! arguments {
    ($(
        $(#[$attribute:meta])*
        $vis:vis struct $Name:ident $(<$a:lifetime>)? {
            $($(#[$field_attribute:meta])* $field_vis:vis $field:ident: $Type:ty),+ $(,)?
        }
    )+) => {$(
        $(#[$attribute])*
        $vis struct $Name $(<$a>)? {
            $($(#[$field_attribute])* $field_vis $field: $Type,)+
        }

        #[allow(non_camel_case_types, dead_code, missing_docs, clippy::type_complexity)]
        const _: () = {
            #[derive(Clone, Copy, Debug)]
            pub struct KernelFields<$($field),+> {
                $($field_vis $field: $field,)+
            }

            pub struct KernelFieldNames;

            // SAFETY: each field becomes its own joint form.
            unsafe impl<$($field: $crate::Raw),+> $crate::Names<$crate::nested!($([$field])+)> for KernelFieldNames {
                type Item<'k> = KernelFields<$($field::Item<'k>),+>;
                type Joint<'k> = KernelFields<$($field::Joint<'k>),+>;

                #[inline(always)]
                fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k> {
                    KernelFields { $($field: <$field as $crate::Raw>::joint(item.$field)),+ }
                }

                #[inline(always)]
                fn name<'k>(
                    $crate::nested!($([$field])+): <$crate::nested!($([$field])+) as $crate::Raw>::Item<'k>,
                ) -> Self::Item<'k> {
                    KernelFields { $($field),+ }
                }
            }

            $crate::passed_as!($Name $(<$a>)? { $($field: $Type),+ });
        };
    )+};
}

/// `(a, (b, ()))`, as a type, a pattern or an expression.
#[doc(hidden)]
#[macro_export]
macro_rules! nested {
    () => { () };
    ([$($first:tt)*] $($rest:tt)*) => { ($($first)*, $crate::nested!($($rest)*)) };
}

/// Implements [`Arg`] for a struct from [`arguments!`].
#[doc(hidden)]
#[macro_export]
macro_rules! passed_as {
    ($Name:ident<$a:lifetime> { $($field:ident: $Type:ty),+ }) => {
        $crate::passed_as!(@ $a, $Name<$a>, $Name, $($field: $Type),+);
    };
    ($Name:ident { $($field:ident: $Type:ty),+ }) => {
        $crate::passed_as!(@ 'a, &'a $Name, $Name, $($field: &'a $Type),+);
        $crate::passed_as!(@ 'a, &'a mut $Name, $Name, $($field: &'a mut $Type),+);
    };
    (@ $a:lifetime, $Arg:ty, $Name:ident, $($field:ident: $Type:ty),+) => {
        impl<$a> $crate::SealedArg for $Arg {}

        impl<$a> $crate::Arg for $Arg {
            type Raw = $crate::Named<<$crate::nested!($([$Type])+) as $crate::Arg>::Raw, KernelFieldNames>;
            type Borrowed = $crate::Named<<$crate::nested!($([$Type])+) as $crate::Arg>::Borrowed, KernelFieldNames>;

            #[inline(always)]
            fn borrow_views(self) -> $crate::Result<Self::Borrowed> {
                let $Name { $($field),+ } = self;
                $crate::Named::borrow_views($crate::nested!($([$field])+))
            }
        }
    };
}

/// Makes a struct of the items of `R`.
///
/// # Safety
///
/// Every lane of a team gets the result of [`joint`](Self::joint), so that can write only what [`Raw::joint`] of the
/// items could.
pub unsafe trait Names<R: Raw>: 'static {
    /// The struct.
    type Item<'k>;

    /// The same, for a team.
    type Joint<'k>;

    /// As [`Raw::joint`].
    fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k>;

    /// Makes the struct.
    fn name<'k>(items: R::Item<'k>) -> Self::Item<'k>;
}

/// The held or the raw form `F` of a struct's fields, whose names `S` has.
pub struct Named<F, S>(F, PhantomData<S>);

impl<F, S> Named<F, S> {
    /// Holds the fields.
    #[inline(always)]
    pub fn borrow_views(fields: impl Arg<Borrowed = F>) -> Result<Self> {
        Ok(Self(fields.borrow_views()?, PhantomData))
    }
}

impl<F: Copy, S> Clone for Named<F, S> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<F: Copy, S> Copy for Named<F, S> {}
impl<F, S> Sealed for Named<F, S> {}

impl<H: Borrowed, S: Names<H::Raw>> Borrowed for Named<H, S> {
    type Raw = Named<H::Raw, S>;

    #[inline(always)]
    fn raw(&self) -> Self::Raw {
        Named(self.0.raw(), PhantomData)
    }

    #[inline(always)]
    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        self.0.each_use(visit);
    }

    #[inline(always)]
    fn verify(&mut self, label: &str) -> Result<()> {
        self.0.verify(label)
    }

    #[inline(always)]
    fn commit(&mut self) {
        self.0.commit();
    }
}

impl<R: Raw, S: Names<R>> Raw for Named<R, S> {
    type Item<'k> = S::Item<'k>;
    type Joint<'k> = S::Joint<'k>;

    const SCATTERS: bool = R::SCATTERS;
    const ORDER: Option<Order> = R::ORDER;

    #[inline(always)]
    fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k> {
        S::joint(item)
    }

    #[inline]
    fn stride(&self, axis: usize) -> Option<isize> {
        self.0.stride(axis)
    }

    #[inline(always)]
    fn map_views(self, change: &impl crate::MapView) -> Self {
        Self(self.0.map_views(change), PhantomData)
    }

    #[inline(always)]
    unsafe fn each_scatter(&mut self, step: &mut impl Visit) {
        // SAFETY: the caller's promise.
        unsafe { self.0.each_scatter(step) }
    }
}

impl<I: Point, R: Bind<I>, S: Names<R>> Bind<I> for Named<R, S> {
    #[inline(always)]
    fn check(&self, label: &str, first: I, last: I) -> Result<()> {
        self.0.check(label, first, last)
    }

    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, index: I) -> Self::Item<'k> {
        // SAFETY: the caller's promise. `name` is generic over the lifetime, so it cannot keep an item.
        S::name(unsafe { self.0.bind(mode, index) })
    }
}
