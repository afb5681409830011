//! Structs of views, and what `#[derive(Arguments)]` needs of their fields.

use einkorn_atomics::Data;
use einkorn_runtime::Result;

use super::derived::{Access, Forms, Later, Member, Reading};
use super::{Arg, Borrowed, RawOwn, RawRead, SealedArg};
use crate::{Mapping, View};

/// A struct of views that is one kernel argument. Derive it:
///
/// ```
/// # use einkorn::{Arguments, Real, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// #[derive(Arguments)]
/// #[arguments(item = Cells, item_mut = Cell)]
/// struct Gas<T: Real> {
///     density: View<T, 1>,
///     energy: View<T, 1>,
///     pressure: View<T, 1>,
///     gamma: T,
/// }
///
/// impl<T: Real> Cells<'_, T> {
///     fn sound_speed(&self, i: usize) -> T {
///         (self.gamma * self.pressure[i] / self.density[i]).sqrt()
///     }
/// }
///
/// let zeros = || View::<f64, 1>::zeros(&space, [4]);
/// let mut gas = Gas { density: zeros()?, energy: zeros()?, pressure: zeros()?, gamma: 2.0 };
/// space.parallel_for("start", 0..4, &mut gas, |_, Cell { density, energy, .. }| (*density, *energy) = (1.0, 8.0))?;
/// space.parallel_for("pressure", 0..4, gas.split_pressure(), |i, (gas, p)| *p = (gas.gamma - 1.0) * gas.energy[i])?;
/// assert_eq!(space.parallel_reduce("fastest", 0..4, &gas, Max, |i, gas| gas.sound_speed(i))?, 4.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// The kernel gets a struct with the same field names. With `&gas` it reads every view, and with `&mut gas` each iteration gets
/// its own element of each. For each field `f`, the method `split_f` returns an argument that reads the other fields, and
/// `&mut self.f`, which may be passed in any way.
///
/// | A field that is | Gives the kernel |
/// |---|---|
/// | A [`View`] or a [`Pack`](crate::Pack) | Its accessor |
/// | An array or an `Option` of views, or a struct that derives `Arguments` | The same of accessors |
/// | A primitive, a parameter that is [`Data`], `Element` or `Real`, or an array of those | A copy |
/// | Any other [`Data`], marked `#[arguments(value)]` | A copy |
///
/// A graph cannot record a struct with a copied field, since a replay would not see it change.
///
/// | `#[arguments(..)]` on the struct | Effect |
/// |---|---|
/// | `item = Name` | Names the kernel's struct for `&self`, which is also [`Item`](crate::Item)`<'_, &Self>`. Its parameters are a lifetime, if it has a view, and the struct's own. It can have methods, implement traits and be destructured. A function that mixes two of them gives both one lifetime |
/// | `item_mut = Name` | The same for `&mut self` |
/// | `crate = path` | Where einkorn is, if your manifest has renamed it |
///
/// A struct with a lifetime holds arguments instead, such as `&'a mut View<..>` and [`AtomicArg`](crate::AtomicArg), and is
/// passed by value.
///
/// Arrays and options of views implement the trait too. As a bound, it makes `&E` an argument for any range, so code can be generic
/// over a physics that has views of its own.
#[diagnostic::on_unimplemented(note = "give the struct `#[derive(Arguments)]`")]
pub trait Arguments: Member {}

impl<S: Arguments> SealedArg for &S {}
impl<S: Arguments> SealedArg for &mut S {}

#[diagnostic::do_not_recommend]
impl<S: Arguments> Arg for &S {
    type Raw = <Reading as Access>::Raw<S>;

    #[inline(always)]
    fn borrow_views(self) -> Result<impl Borrowed<Raw = Self::Raw>> {
        Reading::borrow(self)
    }
}

#[diagnostic::do_not_recommend]
impl<S: Arguments> Arg for &mut S {
    type Raw = S::Own;

    #[inline(always)]
    fn borrow_views(self) -> Result<impl Borrowed<Raw = S::Own>> {
        self.borrow_own()
    }
}

/// Implements [`Member`] for a type whose references turn into the arguments `$shared` and `$own`.
macro_rules! members {
    ($([$($generics:tt)*] $Member:ty => $Shared:ty, $Own:ty, |$self:ident| $shared:expr, $own:expr;)*) => {$(
        impl<$($generics)*> Forms for $Member {
            type Shared = $Shared;
            type Own = $Own;
        }

        // SAFETY: `Shared` is made of views that are borrowed for reading.
        unsafe impl<$($generics)*> Member for $Member {
            #[inline(always)]
            fn borrow_shared(&$self) -> Result<impl Borrowed<Raw = Self::Shared>> {
                $shared.borrow_views()
            }

            #[inline(always)]
            fn borrow_own(&mut $self) -> Result<impl Borrowed<Raw = Self::Own>> {
                $own.borrow_views()
            }
        }
    )*};
}

members! {
    [T: Data, const N: usize, L: Mapping] View<T, N, L> => RawRead<T, N, L>, RawOwn<T, N, L>, |self| self, self;
    [M: Member, const K: usize] [M; K] => [M::Shared; K], [M::Own; K],
        |self| self.each_ref().map(|each| Later::new(move || each.borrow_shared())), self.each_mut().map(|each| Later::new(move || each.borrow_own()));
    [M: Member] Option<M> => Option<M::Shared>, Option<M::Own>,
        |self| self.as_ref().map(|each| Later::new(move || each.borrow_shared())), self.as_mut().map(|each| Later::new(move || each.borrow_own()));
}

impl<M: Member, const K: usize> Arguments for [M; K] {}
impl<M: Member> Arguments for Option<M> {}
