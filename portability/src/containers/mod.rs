//! A set of bits and a hash map, which live in the memory of a space and are arguments of kernels.
//!
//! As with a view, `&container` reads, and `container.atomic()` lets all iterations write at once. What writes
//! stays on its iteration's thread.

mod bitset;
mod map;

pub use bitset::{AtomicBits, AtomicBitsArg, Bitset, ReadBits};
pub use map::{AtomicMap, AtomicMapArg, Full, HashMap, ReadMap, RemovingMap, RemovingMapArg};

/// Makes an argument of `$Arg`. `$borrow_views` turns it into the view arguments `$Views`, and `$name` turns what an
/// iteration gets for those into an `$Item`. A team gets that `unchanged`, or as a `joint`.
macro_rules! argument {
    (
        impl<$a:lifetime $(, $T:ident)*> $Arg:ty as $Views:ty => $Item:ident, $joint:ident;
        borrow_views: |$this:pat_param| $borrow_views:expr,
        name: |$items:pat_param| $name:expr $(,)?
    ) => {
        const _: () = {
            use einkorn_views::{Arg, Item, Named, Names, SealedArg};

            type Views<$a $(, $T)*> = $Views;

            pub struct Accessor<$($T),*>(std::marker::PhantomData<($($T,)*)>);

            // SAFETY: an accessor that writes is a `joint`, and only one that reads is `unchanged`.
            unsafe impl<R, $($T: einkorn_atomics::Element + bytemuck::Pod),*> Names<R> for Accessor<$($T),*>
            where
                R: for<'k> einkorn_views::Raw<Item<'k> = Item<'k, Views<'static $(, $T)*>>>,
            {
                type Item<'k> = $Item<'k $(, $T)*>;

                einkorn_views::in_teams!($joint);

                #[inline(always)]
                fn name<'k>($items: R::Item<'k>) -> Self::Item<'k> {
                    $name
                }
            }

            impl<$a $(, $T: einkorn_atomics::Element + bytemuck::Pod)*> SealedArg for $Arg {}

            #[diagnostic::do_not_recommend]
            impl<$a $(, $T: einkorn_atomics::Element + bytemuck::Pod)*> Arg for $Arg {
                type Raw = Named<<$Views as Arg>::Raw, Accessor<$($T),*>>;
                type Borrowed = Named<<$Views as Arg>::Borrowed, Accessor<$($T),*>>;

                #[inline]
                fn borrow_views(self) -> einkorn_runtime::Result<Self::Borrowed> {
                    let $this = self;
                    Named::borrow_views($borrow_views)
                }
            }
        };
    };
}

use argument;
