//! Layouts: what a view's type says about the order of its elements in memory.

use std::fmt::Debug;

use crate::Int;
use crate::sealed::Sealed;

/// Row-major, as in C: neighbours along the last axis are neighbours in memory. Rows may have gaps between them.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// assert_eq!(View::<f64, 2>::zeros(&space, [2, 3])?.strides(), [3, 1]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct LayoutRight;

/// Column-major, as in Fortran: neighbours along the first axis are neighbours in memory.
///
/// ```
/// # use einkorn::{LayoutLeft, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// assert_eq!(View::<f64, 2, LayoutLeft>::zeros(&space, [2, 3])?.strides(), [1, 2]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct LayoutLeft;

/// Any strides. A new view of this layout is row-major, unless its [`Extents`](crate::Extents) give strides.
///
/// ```
/// # use einkorn::{Extents, LayoutStride, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let a = View::<f64, 2, LayoutStride>::zeros(&space, Extents::strided([2, 3], [2, 8]))?;
/// assert_eq!(a.strides(), [2, 8]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct LayoutStride;

/// [`LayoutRight`] on a CPU and [`LayoutLeft`] on a GPU, like the default layout of Kokkos. It suits a kernel whose
/// iteration `i` loops over `v[[i, k]]`: a CPU thread walks through its cache lines, and a warp's accesses coalesce.
///
/// ```
/// # use einkorn::{Native, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let v = View::<f64, 2, Native>::zeros(&space, [100, 3])?;
/// assert_eq!(v.strides(), if space.is_gpu() { [1, 100] } else { [3, 1] });
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Native;

/// The layout `L` with `isize` indices that start anywhere, from [`View::with_origin`](crate::View::with_origin).
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// // Three cells, with a ghost cell at each end.
/// let u = View::from_slice(&space, [5], &[0.0, 1.0, 4.0, 9.0, 16.0])?.with_origin([-1]);
/// let rise = space.parallel_reduce("rise", Signed(0..3), &u, Max, |i, u| u[i + 1] - u[i - 1])?;
/// assert_eq!(rise, 12.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "OffsetView")]
#[derive(Clone, Copy, Debug, Default)]
pub struct WithOrigin<L = LayoutRight>(L);

/// Which axis is the fastest, that is, has neighbours that are adjacent in memory.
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
    /// Resolves `Native` for a GPU or for a CPU.
    #[inline(always)]
    pub const fn on(self, is_gpu: bool) -> Self {
        match self {
            Self::Native if is_gpu => Self::Left,
            Self::Native => Self::Right,
            fixed => fixed,
        }
    }
}

/// A [`Layout`], or a layout with an [origin](WithOrigin). As a bound, it accepts every view.
///
/// ```
/// # use einkorn::{Mapping, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// fn bytes<L: Mapping>(u: &Span<f64, 1, L>) -> usize {
///     u.len() * size_of::<f64>()
/// }
///
/// assert_eq!(bytes(&View::zeros(&space, [5])?.with_origin([-1])), 40);
/// # Ok::<(), einkorn::Error>(())
/// ```
pub trait Mapping: Sealed + Copy + Debug + Default + Send + Sync + 'static {
    /// The type of an index along one axis.
    type Int: Int;

    /// The layout of a slice, given whether its first and its last axis keep their strides.
    #[doc(hidden)]
    type Sliced<First: Keeps, Last: Keeps>: Layout;

    #[doc(hidden)]
    const ORDER: Order;
}

/// [`LayoutRight`], [`LayoutLeft`], [`LayoutStride`] or [`Native`]. The layout affects speed, and never results. See
/// [`Span`] for an example that takes any layout.
///
/// [`Span`]: crate::Span
pub trait Layout: Mapping<Int = usize> {}

impl<L: Mapping<Int = usize>> Layout for L {}

/// Says, as a type, whether slicing keeps the stride of an axis.
pub trait Keeps {
    /// The layout of the slice, if the view's layout `L` needs this axis to have stride one.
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
