//! A bitset and a hash map, which live in the memory of a space and are passed to kernels as arguments.
//!
//! As with a view, `&container` reads, and `container.atomic()` lets all iterations write at once. An accessor that
//! writes cannot be sent to another thread.

mod bitset;
mod map;

pub use bitset::{AtomicBits, AtomicBitsArg, Bitset, ReadBits};
pub use map::{AtomicMap, AtomicMapArg, Full, HashMap, ReadMap, RemovingMap, RemovingMapArg};

/// Implements `Arg` for `$Arg`, as a bundle of the view arguments `$Views`.
///
/// `$borrow_views` gives those arguments. The kernel gets an `$Item`, whose fields are their accessors in the same
/// order. A team's body gets the `$Item` either `unchanged`, or wrapped in a `joint` if it can write.
macro_rules! argument {
    (
        impl<$a:lifetime $(, $T:ident)*> $Arg:ty as $Views:ty => $Item:ident { $($field:ident),* }, $joint:ident;
        borrow_views: |$this:pat_param| $borrow_views:expr,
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
                fn name<'k>(($($field),*): R::Item<'k>) -> Self::Item<'k> {
                    $Item { $($field),* }
                }
            }

            impl<$a $(, $T: einkorn_atomics::Element + bytemuck::Pod)*> SealedArg for $Arg {}

            #[diagnostic::do_not_recommend]
            impl<$a $(, $T: einkorn_atomics::Element + bytemuck::Pod)*> Arg for $Arg {
                type Raw = Named<<$Views as Arg>::Raw, Accessor<$($T),*>>;

                #[inline]
                fn borrow_views(self) -> einkorn_runtime::Result<impl einkorn_views::Borrowed<Raw = Self::Raw>> {
                    let $this = self;
                    Ok(Named::<_, Accessor<$($T),*>>::new($borrow_views.borrow_views()?))
                }
            }
        };
    };
}

use argument;
