//! The visitors that make a new view for each view of a struct, and then put them all in place.

use std::any::Any;
use std::collections::VecDeque;
use std::ops::Range;

use bytemuck::Zeroable;
use einkorn_atomics::Data;
use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error};
use einkorn_views::derived::{Fields, FieldsMut, Visits, VisitsMut};
use einkorn_views::{
    Layout, LayoutStride, Span, View, ViewMut, ViewRef, deep_copy, positions, positions_mut, uninit_like,
};

use crate::Patterns;

/// Lets visitors pass over plain values.
macro_rules! skip_values {
    ($([$($generics:tt)*] $Visitor:ty),*) => {$(
        impl<T, $($generics)*> Visits<[T]> for $Visitor {
            fn visit(&mut self, _: &str, _: &[T]) -> Result<()> {
                Ok(())
            }
        }
    )*};
}

skip_values!([] Count, [M] Rebuild<M>, [] Tail);

/// The path of the first view, and its number of particles.
pub struct Count(Option<(String, usize)>);

impl Count {
    pub(crate) fn of(particles: &impl Fields<Self>) -> Result<usize> {
        let mut count = Self(None);
        particles.walk("", &mut count).map(|()| count.0.map_or(0, |first| first.1))
    }
}

impl<T: Data, const N: usize, L: Layout> Visits<View<T, N, L>> for Count {
    fn visit(&mut self, path: &str, view: &View<T, N, L>) -> Result<()> {
        let Some(&len) = view.extents().first() else { return Ok(()) };
        let (first, expected) = self.0.get_or_insert_with(|| (name(path).to_owned(), len));
        if len == *expected {
            return Ok(());
        }
        Err(error(
            ErrorKind::ShapeMismatch,
            format_args!("`{first}` has {expected} particles, but `{}` has {len}", name(path)),
        ))
    }
}

fn name(path: &str) -> &str {
    path.trim_start_matches('/')
}

/// A way to make the view that replaces `old`, whose rank is not 0.
pub trait Makes<T: Data> {
    fn make<const N: usize, L: Layout>(&mut self, old: &View<T, N, L>) -> Result<View<T, N, L>>;
}

/// The extents of `old`, with another number of particles.
pub(crate) fn with_len<T: Data, const N: usize, L: Layout>(old: &Span<T, N, L>, len: usize) -> [usize; N] {
    std::array::from_fn(|axis| if axis == 0 { len } else { old.extents()[axis] })
}

fn box_of<const N: usize>(extents: [usize; N], particles: Range<usize>) -> [Range<usize>; N] {
    std::array::from_fn(|axis| if axis == 0 { particles.clone() } else { 0..extents[axis] })
}

/// Some particles of a view.
pub(crate) fn rows<T: Data, const N: usize, L: Layout>(
    view: &Span<T, N, L>,
    range: Range<usize>,
) -> ViewRef<'_, T, N, LayoutStride> {
    positions(view, box_of(view.extents(), range))
}

pub(crate) fn rows_mut<T: Data, const N: usize, L: Layout>(
    view: &mut Span<T, N, L>,
    range: Range<usize>,
) -> ViewMut<'_, T, N, LayoutStride> {
    positions_mut(view, box_of(view.extents(), range))
}

/// Takes the particles at some indices.
pub struct Gather<'a>(pub(crate) &'a ExecutionSpace, pub(crate) &'a Span<usize, 1>);

impl<T: Data> Makes<T> for Gather<'_> {
    fn make<const N: usize, L: Layout>(&mut self, old: &View<T, N, L>) -> Result<View<T, N, L>> {
        let (Self(space, indices), extents) = (&*self, with_len(old, self.1.len()));
        space.parallel_init(
            "gather",
            extents.map(|n| 0..n),
            uninit_like(old, extents)?,
            (old, *indices),
            |mut at, (old, indices)| {
                if let Some(particle) = at.first_mut() {
                    *particle = indices[*particle];
                }
                old[at]
            },
        )
    }
}

/// Makes a view with this many particles, of which those that are new are zeros.
pub struct Padded(pub(crate) usize);

impl<T: Data + Zeroable> Makes<T> for Padded {
    fn make<const N: usize, L: Layout>(&mut self, old: &View<T, N, L>) -> Result<View<T, N, L>> {
        let (mut new, kept) =
            (uninit_like(old, with_len(old, self.0))?.fill(T::zeroed())?, self.0.min(old.extents()[0]));
        deep_copy(&mut *rows_mut(&mut new, 0..kept), &rows(old, 0..kept)).map(|()| new)
    }
}

/// Makes a longer view, whose new particles [`Tail`] initialises.
pub struct Head(pub(crate) usize);

impl<T: Data> Makes<T> for Head {
    fn make<const N: usize, L: Layout>(&mut self, old: &View<T, N, L>) -> Result<View<T, N, L>> {
        // SAFETY: the view leaves this module only after `Tail` has written the rest.
        let mut new = unsafe { uninit_like(old, with_len(old, self.0))?.assume_init() };
        deep_copy(&mut *rows_mut(&mut new, 0..old.extents()[0]), old).map(|()| new)
    }
}

/// A new view, the path of the one that it replaces, and its space.
struct New(Box<dyn Any>, String, ExecutionSpace);

/// Makes the new views with `M`.
pub struct Rebuild<M>(M, Replace);

impl<M> Rebuild<M> {
    pub(crate) fn all(particles: &impl Fields<Self>, maker: M) -> Result<Replace> {
        let mut visitor = Self(maker, Replace(VecDeque::new()));
        particles.walk("", &mut visitor).map(|()| visitor.1)
    }
}

impl<T: Data, const N: usize, L: Layout, M: Makes<T>> Visits<View<T, N, L>> for Rebuild<M> {
    fn visit(&mut self, path: &str, old: &View<T, N, L>) -> Result<()> {
        if N > 0 {
            self.1.0.push_back(New(Box::new(self.0.make(old)?), path.to_owned(), old.space().clone()));
        }
        Ok(())
    }
}

/// Copies other particles to the end of each new view, and counts those views.
pub struct Tail(Replace, usize);

impl Tail {
    pub(crate) fn fill(new: Replace, others: &impl Fields<Self>) -> Result<Replace> {
        let mut tail = Self(new, 0);
        others.walk("", &mut tail)?;
        tail.0.0.get(tail.1).map(|New(_, path, _)| lacks(path)).unwrap_or(Ok(())).map(|()| tail.0)
    }
}

fn lacks(path: &str) -> Result<()> {
    Err(error(
        ErrorKind::ShapeMismatch,
        format_args!("only one of the two structs of particles has `{}`", name(path)),
    ))
}

impl<T: Data, const N: usize, L: Layout> Visits<View<T, N, L>> for Tail {
    fn visit(&mut self, path: &str, others: &View<T, N, L>) -> Result<()> {
        let Some(&added) = others.extents().first() else { return Ok(()) };
        let Some(place) = self.0.0.iter().position(|new| new.1 == path) else { return lacks(path) };
        if place != self.1 {
            return lacks(&self.0.0[self.1].1);
        }
        let new: &mut View<T, N, L> = self.0.0[place].0.downcast_mut().expect("both structs have one type");
        let len = new.extents()[0];
        self.1 += 1;
        deep_copy(&mut *rows_mut(new, len - added..len), others)
    }
}

/// The new views, in the order of the fields.
pub struct Replace(VecDeque<New>);

impl Replace {
    /// Waits for the new views, and puts them in place of the old ones.
    pub(crate) fn replace(mut self, particles: &mut impl FieldsMut<Self>) -> Result<()> {
        self.0.iter().try_for_each(|new| einkorn_runtime::wait(&new.2))?;
        particles.walk_mut("", &mut self)
    }
}

impl<T: Data, const N: usize, L: Layout> VisitsMut<View<T, N, L>> for Replace {
    fn visit_mut(&mut self, _: &str, view: &mut View<T, N, L>) -> Result<()> {
        if N > 0 {
            *view =
                *self.0.pop_front().and_then(|new| new.0.downcast().ok()).expect("each view has a new one");
        }
        Ok(())
    }
}

impl<T> VisitsMut<[T]> for Replace {
    fn visit_mut(&mut self, _: &str, _: &mut [T]) -> Result<()> {
        Ok(())
    }
}
