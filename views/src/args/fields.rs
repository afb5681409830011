//! Walks over the views of a struct, for the algorithms that treat all its fields alike.
//!
//! A *visitor* implements [`Visits`] for the leaves that it can take, so a struct with another kind of leaf does not compile. A leaf
//! is a view, a pack, or for a plain value a slice of one. Its *path* is the names that lead to it, each behind a slash.

use einkorn_runtime::Result;

use crate::{Mapping, Pack, Span, View, ViewMut, ViewRef};

/// A visitor that reads leaves of the type `Leaf`.
pub trait Visits<Leaf: ?Sized> {
    /// Takes one leaf.
    fn visit(&mut self, path: &str, leaf: &Leaf) -> Result<()>;
}

/// A visitor that changes them.
pub trait VisitsMut<Leaf: ?Sized> {
    /// Takes one leaf.
    fn visit_mut(&mut self, path: &str, leaf: &mut Leaf) -> Result<()>;
}

/// A leaf, or a struct, an array or an `Option` of such, whose leaves all suit the visitor `V`.
pub trait Fields<V> {
    /// Shows each leaf to `visitor`, in order, until it fails.
    fn walk(&self, path: &str, visitor: &mut V) -> Result<()>;
}

/// The same for a visitor that changes the leaves.
pub trait FieldsMut<V> {
    /// Like [`Fields::walk`].
    fn walk_mut(&mut self, path: &str, visitor: &mut V) -> Result<()>;
}

macro_rules! walks {
    ($Fields:ident $walk:ident $Visits:ident $visit:ident $iter:ident [$($mut:tt)?]: $([$($generics:tt)*] $Holder:ty => $Leaf:ty;)*) => {
        $(impl<$($generics)*, V: $Visits<$Leaf>> $Fields<V> for $Holder {
            walks!(@leaf $walk $visit);
        })*

        impl<M: $Fields<V>, const K: usize, V> $Fields<V> for [M; K] {
            fn $walk(&$($mut)? self, path: &str, visitor: &mut V) -> Result<()> {
                self.$iter().enumerate().try_for_each(|(k, member)| member.$walk(&format!("{path}/{k}"), visitor))
            }
        }

        impl<M: $Fields<V>, V> $Fields<V> for Option<M> {
            fn $walk(&$($mut)? self, path: &str, visitor: &mut V) -> Result<()> {
                self.$iter().try_for_each(|member| member.$walk(path, visitor))
            }
        }
    };
    (@leaf walk $visit:ident) => {
        fn walk(&self, path: &str, visitor: &mut V) -> Result<()> {
            visitor.visit(path, self)
        }
    };
    (@leaf walk_mut $visit:ident) => {
        fn walk_mut(&mut self, path: &str, visitor: &mut V) -> Result<()> {
            visitor.visit_mut(path, self)
        }
    };
}

walks! { Fields walk Visits visit iter []:
    [T, const N: usize, L: Mapping] View<T, N, L> => Self;
    [T, const N: usize] Pack<T, N> => Self;
    [T, const N: usize, L: Mapping] Span<T, N, L> => Self;
    [T, const N: usize, L: Mapping] ViewRef<'_, T, N, L> => Span<T, N, L>;
    [T, const N: usize, L: Mapping] ViewMut<'_, T, N, L> => Span<T, N, L>;
}

walks! { FieldsMut walk_mut VisitsMut visit_mut iter_mut [mut]:
    [T, const N: usize, L: Mapping] View<T, N, L> => Self;
    [T, const N: usize] Pack<T, N> => Self;
    [T, const N: usize, L: Mapping] Span<T, N, L> => Self;
    [T, const N: usize, L: Mapping] ViewMut<'_, T, N, L> => Span<T, N, L>;
}
