//! Tuples, arrays and options of arguments.

use std::mem::MaybeUninit;

use einkorn_primitives::Mode;
use einkorn_runtime::{BufferUse, Result};

use super::{Arg, Bind, Borrowed, Raw, SealedArg, Store};
use crate::sealed::Sealed;
use crate::{Order, Point, Visit};

/// Returns the first order that is `Some`.
const fn first(orders: &[Option<Order>]) -> Option<Order> {
    match orders {
        [] => None,
        [None, rest @ ..] => first(rest),
        [order, ..] => *order,
    }
}

macro_rules! tuple {
    ($($A:ident $a:ident)*) => {
        impl<$($A),*> Sealed for ($($A,)*) {}
        impl<$($A),*> SealedArg for ($($A,)*) {}

        impl<$($A: Arg),*> Arg for ($($A,)*) {
            type Raw = ($($A::Raw,)*);

            #[inline(always)]
            fn borrow_views(self) -> Result<impl Borrowed<Raw = Self::Raw>> {
                let ($($a,)*) = self;
                Ok(($($a.borrow_views()?,)*))
            }
        }

        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<$($A: Borrowed),*> Borrowed for ($($A,)*) {
            type Raw = ($($A::Raw,)*);

            #[inline(always)]
            fn raw(&self) -> Self::Raw {
                let ($($a,)*) = self;
                ($($a.raw(),)*)
            }

            #[inline(always)]
            fn each_use(&self, _visit: &mut dyn FnMut(&BufferUse<'_>)) {
                let ($($a,)*) = self;
                $($a.each_use(_visit);)*
            }

            #[inline(always)]
            fn verify(&mut self, _label: &str) -> Result<()> {
                let ($($a,)*) = self;
                $($a.verify(_label)?;)*
                Ok(())
            }

            #[inline(always)]
            fn commit(&mut self) {
                let ($($a,)*) = self;
                $($a.commit();)*
            }
        }

        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<$($A: Raw),*> Raw for ($($A,)*) {
            type Item<'k> = ($($A::Item<'k>,)*);
            type Joint<'k> = ($($A::Joint<'k>,)*);

            const SCATTERS: bool = false $(|| $A::SCATTERS)*;
            const IS_DISJOINT: bool = true $(&& $A::IS_DISJOINT)*;
            const ORDER: Option<Order> = first(&[$($A::ORDER),*]);

            #[inline(always)]
            fn joint<'k>(($($a,)*): Self::Item<'k>) -> Self::Joint<'k> {
                ($($A::joint($a),)*)
            }

            #[inline]
            fn stride(&self, _axis: usize) -> Option<isize> {
                let ($($a,)*) = self;
                None$(.or($a.stride(_axis)))*
            }

            #[inline(always)]
            unsafe fn each_scatter(&mut self, _step: &mut impl Visit) {
                let ($($a,)*) = self;
                // SAFETY: `step` was made for the launch of the whole tuple, and so of each member.
                ($(unsafe { $a.each_scatter(_step) },)*);
            }

            #[inline(always)]
            fn map_views(self, _change: &impl crate::MapView) -> Self {
                let ($($a,)*) = self;
                ($($a.map_views(_change),)*)
            }
        }

        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<Index: Point, $($A: Bind<Index>),*> Bind<Index> for ($($A,)*) {
            #[inline(always)]
            fn check(&self, _label: &str, _first: Index, _last: Index) -> Result<()> {
                let ($($a,)*) = self;
                $($a.check(_label, _first, _last)?;)*
                Ok(())
            }

            #[inline(always)]
            unsafe fn bind<'k>(self, _mode: Mode, _index: Index) -> Self::Item<'k> {
                let ($($a,)*) = self;
                // SAFETY: `check` of the tuple checked each member, and each is bound once for this index.
                ($(unsafe { $a.bind(_mode, _index) },)*)
            }
        }
    };
}

macro_rules! stores {
    ($($A:ident $a:ident $T:ident $t:ident)*) => {
        impl<$($T, $A: Store<$T>),*> Store<($($T,)*)> for ($($A,)*) {
            #[inline(always)]
            unsafe fn store(self, ($($t,)*): ($($T,)*)) {
                let ($($a,)*) = self;
                // SAFETY: the only thread that stores the tuple is also the only one that stores each member.
                ($(unsafe { $a.store($t) },)*);
            }
        }
    };
}

macro_rules! tuples {
    () => { tuple!(); };
    ($A:ident $a:ident $T:ident $t:ident $($B:ident $b:ident $U:ident $u:ident)*) => {
        tuple!($A $a $($B $b)*);
        stores!($A $a $T $t $($B $b $U $u)*);
        tuples!($($B $b $U $u)*);
    };
}

tuples!(
    A a TA ta B b TB tb C c TC tc D d TD td E e TE te F f TF tf G g TG tg H h TH th
    I i TI ti J j TJ tj K k TK tk L l TL tl M m TM tm N n TN tn O o TO to P p TP tp
);

/// Like `array::from_fn`, and always inlined.
#[inline(always)]
fn array_of<T, const K: usize>(member: impl Fn(usize) -> T) -> [T; K] {
    let mut array = MaybeUninit::<[T; K]>::uninit();
    for k in 0..K {
        // SAFETY: `k` is within the array.
        unsafe { array.as_mut_ptr().cast::<T>().add(k).write(member(k)) };
    }
    // SAFETY: the loop has written every member.
    unsafe { array.assume_init() }
}

impl<A, const K: usize> SealedArg for [A; K] {}

impl<A: Arg, const K: usize> Arg for [A; K] {
    type Raw = [A::Raw; K];

    fn borrow_views(self) -> Result<impl Borrowed<Raw = Self::Raw>> {
        let borrowed = self.map(A::borrow_views);
        borrowed.iter().try_for_each(|member| member.as_ref().map(|_| ()).map_err(Clone::clone))?;
        Ok(borrowed.map(|member| member.expect("none has failed")))
    }
}

impl<A> Sealed for Option<A> {}
impl<A> SealedArg for Option<A> {}

impl<A: Arg> Arg for Option<A> {
    type Raw = Option<A::Raw>;

    fn borrow_views(self) -> Result<impl Borrowed<Raw = Self::Raw>> {
        self.map(A::borrow_views).transpose()
    }
}

/// Implements [`Borrowed`], [`Raw`] and [`Bind`] for a container that has `iter`. `$mapped` must apply the function
/// `$each` to every member of `$all`, and collect the results in the same kind of container.
macro_rules! containers {
    ($([$($K:tt)*] $Of:ty, $Raw:ty, $Item:ty, $Joint:ty, |$all:ident, $member:ident, $each:ident| $mapped:expr;)*) => {$(
        impl<A: Borrowed, $($K)*> Borrowed for $Of {
            type Raw = $Raw;

            fn raw(&self) -> Self::Raw {
                let ($all, $each) = (self, |$member: &A| $member.raw());
                $mapped
            }

            fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
                self.iter().for_each(|member| member.each_use(visit));
            }

            fn verify(&mut self, label: &str) -> Result<()> {
                self.iter_mut().try_for_each(|member| member.verify(label))
            }

            fn commit(&mut self) {
                self.iter_mut().for_each(Borrowed::commit);
            }
        }

        impl<A: Raw, $($K)*> Raw for $Of {
            type Item<'k> = $Item;
            type Joint<'k> = $Joint;

            const SCATTERS: bool = A::SCATTERS;
            const IS_DISJOINT: bool = A::IS_DISJOINT;
            const ORDER: Option<Order> = A::ORDER;

            #[inline(always)]
            fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k> {
                item.map(A::joint)
            }

            fn stride(&self, axis: usize) -> Option<isize> {
                self.iter().find_map(|member| member.stride(axis))
            }

            #[inline(always)]
            unsafe fn each_scatter(&mut self, step: &mut impl Visit) {
                for member in self.iter_mut() {
                    // SAFETY: `step` was made for the launch of the whole container, and so of each member.
                    unsafe { member.each_scatter(step) }
                }
            }

            #[inline(always)]
            fn map_views(self, change: &impl crate::MapView) -> Self {
                let ($all, $each) = (&self, |$member: &A| $member.map_views(change));
                $mapped
            }
        }

        impl<I: Point, A: Bind<I>, $($K)*> Bind<I> for $Of {
            fn check(&self, label: &str, first: I, last: I) -> Result<()> {
                self.iter().try_for_each(|member| member.check(label, first, last))
            }

            #[inline(always)]
            unsafe fn bind<'k>(self, mode: Mode, index: I) -> Self::Item<'k> {
                // SAFETY: `check` of the container checked each member, and each is bound once for this index.
                let ($all, $each) = (&self, |$member: &A| unsafe { $member.bind(mode, index) });
                $mapped
            }
        }
    )*};
}

containers! {
    [const K: usize] [A; K], [A::Raw; K], [A::Item<'k>; K], [A::Joint<'k>; K], |all, member, each| array_of(|k| each(&all[k]));
    [] Option<A>, Option<A::Raw>, Option<A::Item<'k>>, Option<A::Joint<'k>>, |all, member, each| all.as_ref().map(each);
}
