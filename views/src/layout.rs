//! What a view's type says of where its elements lie.

use std::fmt::Debug;

use crate::Int;
use crate::sealed::Sealed;

/// Row-major, as in C: neighbours along the last axis are neighbours in memory. Rows may have gaps between them.
#[derive(Clone, Copy, Debug, Default)]
pub struct LayoutRight;

/// Column-major, as in Fortran: neighbours along the first axis are neighbours in memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct LayoutLeft;

/// Any strides. A view is made row-major, unless its [`Extents`](crate::Extents) give strides.
#[derive(Clone, Copy, Debug, Default)]
pub struct LayoutStride;

/// [`LayoutRight`] on a CPU and [`LayoutLeft`] on a GPU, which suits a kernel whose iteration `i` loops over
/// `v[[i, k]]`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Native;

/// The layout `L` with `isize` indices that start anywhere, from [`View::with_origin`](crate::View::with_origin).
#[derive(Clone, Copy, Debug, Default)]
pub struct WithOrigin<L = LayoutRight>(L);

/// Which axis is the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last.
    Right,
    /// The first.
    Left,
    /// The last on a CPU, and the first on a GPU.
    Native,
    /// Only the strides tell.
    Strides,
}

impl Order {
    /// What it is on a GPU, or on a CPU.
    #[inline(always)]
    pub const fn on(self, is_gpu: bool) -> Self {
        match self {
            Self::Native if is_gpu => Self::Left,
            Self::Native => Self::Right,
            fixed => fixed,
        }
    }
}

/// A [`Layout`], or one with an [origin](WithOrigin).
pub trait Mapping: Sealed + Copy + Debug + Default + Send + Sync + 'static {
    /// The type of an index along one axis.
    type Int: Int;

    /// The layout of a slice, given whether its first and its last axis keep their strides.
    #[doc(hidden)]
    type Sliced<First: Keeps, Last: Keeps>: Layout;

    #[doc(hidden)]
    const ORDER: Order;
}

/// [`LayoutRight`], [`LayoutLeft`], [`LayoutStride`] or [`Native`]. Results never depend on it; speed does.
pub trait Layout: Mapping<Int = usize> {}

impl<L: Mapping<Int = usize>> Layout for L {}

/// Whether an axis of a slice has the stride that it had.
pub trait Keeps {
    /// What becomes of a layout that counts on that.
    type Layout<L: Layout>: Layout;
}

pub struct Kept;
pub struct Changed;

impl Keeps for Kept {
    type Layout<L: Layout> = L;
}

impl Keeps for Changed {
    type Layout<L: Layout> = LayoutStride;
}

macro_rules! layouts {
    ($($L:ident, $order:ident, $Sliced:ty;)*) => {$(
        impl Sealed for $L {}

        impl Mapping for $L {
            type Int = usize;
            type Sliced<First: Keeps, Last: Keeps> = $Sliced;

            const ORDER: Order = Order::$order;
        }
    )*};
}

layouts! {
    LayoutRight, Right, Last::Layout<Self>;
    LayoutLeft, Left, First::Layout<Self>;
    LayoutStride, Strides, Self;
    Native, Native, First::Layout<Last::Layout<Self>>;
}

impl<L> Sealed for WithOrigin<L> {}

impl<L: Layout> Mapping for WithOrigin<L> {
    type Int = isize;
    type Sliced<First: Keeps, Last: Keeps> = L::Sliced<First, Last>;

    const ORDER: Order = L::ORDER;
}
