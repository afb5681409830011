//! The shape of a new view, and its strides.

use std::alloc::Layout;

use einkorn_runtime::Result;

use crate::{Order, failure, invalid};

/// The extents of a new view, and how its elements are spaced. An array `[n, m]` converts to extents without gaps.
///
/// ```
/// # use einkorn::{Extents, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let a = View::<f32, 2>::zeros(&space, Extents::padded([4, 30], 32))?;
/// assert_eq!((a.extents(), a.strides()), ([4, 30], [32, 1]));
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "make a view with it"]
pub struct Extents<const N: usize> {
    pub(crate) extents: [usize; N],
    pub(crate) spacing: Spacing<N>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Spacing<const N: usize> {
    /// The fastest axis is padded to a multiple of this many elements.
    Padded(usize),
    /// No gaps, with the axes in the order of these strides.
    Like([isize; N]),
    Strided([isize; N]),
}

impl<const N: usize> From<[usize; N]> for Extents<N> {
    fn from(extents: [usize; N]) -> Self {
        Self::padded(extents, 1)
    }
}

impl<const N: usize> Extents<N> {
    /// Pads the fastest axis, so that each row (or column) starts at a multiple of `multiple` elements.
    #[doc(alias("cudaMallocPitch", "AllowPadding"))]
    pub fn padded(extents: [usize; N], multiple: usize) -> Self {
        Self { extents, spacing: Spacing::Padded(multiple) }
    }

    /// Uses the given strides, in elements. Making the view fails if a stride is negative, if the strides do not suit
    /// the layout, or if two indices might share an element.
    pub fn strided(extents: [usize; N], strides: [isize; N]) -> Self {
        Self { extents, spacing: Spacing::Strided(strides) }
    }

    /// Returns the strides, and the allocation that they need for elements like `element`. `order` must not be
    /// `Native`.
    pub(crate) fn arrange(&self, order: Order, element: Layout) -> Result<([isize; N], Layout)> {
        let Self { extents, spacing } = self;
        let size = element.size();
        let too_large = || {
            failure!(
                TooLarge,
                "the size of a view with extents {extents:?} and {size}-byte elements overflows"
            )
        };
        let mut axes: [usize; N] =
            std::array::from_fn(|depth| if order == Order::Left { depth } else { N - 1 - depth });
        let strides = match *spacing {
            Spacing::Padded(0) => return Err(invalid!("a view cannot be padded to a multiple of zero")),
            Spacing::Padded(multiple) => packed(extents, &axes, multiple),
            Spacing::Like(strides) => {
                if order == Order::Strides {
                    axes.sort_by_key(|&axis| strides[axis].unsigned_abs());
                }
                packed(extents, &axes, 1)
            }
            Spacing::Strided(strides) => non_negative(strides)?,
        };
        let len = memory_len(extents, &strides).ok_or_else(too_large)?;
        let strides = strides.map(|stride| stride as isize);
        check_distinct(extents, &strides)?;
        check_order(order, extents, &strides)?;
        let bytes = len.checked_mul(size).ok_or_else(too_large)?;
        Ok((strides, Layout::from_size_align(bytes, element.align()).map_err(|_| too_large())?))
    }
}

/// Returns strides that lay out `axes` from fastest to slowest, with the fastest padded to a multiple of `multiple`.
/// Strides that overflow saturate, and [`memory_len`] then rejects them.
pub(crate) fn packed<const N: usize>(
    extents: &[usize; N],
    axes: &[usize; N],
    mut multiple: usize,
) -> [usize; N] {
    let (mut strides, mut stride) = ([0; N], 1_usize);
    for &axis in axes {
        strides[axis] = stride;
        let extent = extents[axis].max(1).checked_next_multiple_of(std::mem::replace(&mut multiple, 1));
        stride = stride.saturating_mul(extent.unwrap_or(usize::MAX));
    }
    strides
}

/// Returns the strides of a row-major or column-major array without gaps.
pub(crate) fn dense<const N: usize>(extents: &[usize; N], row_major: bool) -> [isize; N] {
    let axes = std::array::from_fn(|depth| if row_major { N - 1 - depth } else { depth });
    packed(extents, &axes, 1).map(|stride| stride as isize)
}

/// Returns the strides as unsigned numbers, or an error if one is negative.
pub(crate) fn non_negative<const N: usize>(strides: [isize; N]) -> Result<[usize; N]> {
    if strides.iter().any(|&stride| stride < 0) {
        return Err(invalid!(
            "one of the strides {strides:?} is negative; to reverse an axis, slice it with `rev()`"
        ));
    }
    Ok(strides.map(isize::unsigned_abs))
}

/// Returns the number of elements, unless it overflows an `isize`.
pub(crate) fn count(extents: &[usize]) -> Option<usize> {
    let product = extents.iter().try_fold(1_usize, |n, &extent| n.checked_mul(extent));
    if extents.contains(&0) { Some(0) } else { product.filter(|&n| n <= isize::MAX as usize) }
}

/// Returns the length of memory from the first element to the last, gaps included, in elements. Returns `None` if that
/// length or the number of elements overflows an `isize`.
pub(crate) fn memory_len(extents: &[usize], strides: &[usize]) -> Option<usize> {
    if count(extents)? == 0 {
        return Some(0);
    }
    let add = |sum: usize, (extent, &stride): (&usize, _)| sum.checked_add((extent - 1).checked_mul(stride)?);
    extents.iter().zip(strides).try_fold(1, add).filter(|&len| len <= isize::MAX as usize)
}

/// Checks that no two indices share an element: each stride must exceed the distance that the faster axes cover. The
/// strides must have passed [`memory_len`].
pub(crate) fn check_distinct(extents: &[usize], strides: &[isize]) -> Result<()> {
    let axes =
        || (0..extents.len()).filter(|&axis| extents[axis] > 1).map(|axis| (strides[axis] as usize, axis));
    let covered =
        |own| axes().filter(|&other| other < own).map(|(stride, axis)| stride * (extents[axis] - 1)).sum();
    if extents.contains(&0) || axes().all(|own| own.0 > covered(own)) {
        return Ok(());
    }
    Err(invalid!(
        "the strides {strides:?} may give two indices within {extents:?} one element, so the view cannot be written"
    ))
}

/// Checks that the axis that `order` makes the fastest has stride one. `order` must not be `Native`.
pub(crate) fn check_order(order: Order, extents: &[usize], strides: &[isize]) -> Result<()> {
    let (which, axis) = match order {
        Order::Right => ("last", extents.iter().zip(strides).next_back()),
        Order::Left => ("first", extents.iter().zip(strides).next()),
        _ => return Ok(()),
    };
    if extents.contains(&0) || axis.is_none_or(|(&extent, &stride)| extent == 1 || stride == 1) {
        return Ok(());
    }
    Err(invalid!(
        "this layout needs stride 1 along the {which} axis, but the strides are {strides:?}; use `LayoutStride`"
    ))
}

/// Whether the end of each axis's range of indices fits an `isize`.
pub(crate) fn ends_fit<const N: usize>(origin: [isize; N], extents: [usize; N]) -> bool {
    origin.into_iter().zip(extents).all(|(first, extent)| first.checked_add_unsigned(extent).is_some())
}
