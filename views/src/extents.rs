//! The shape of a new view, and its strides.

use std::alloc::Layout;

use einkorn_runtime::{ErrorKind, Result, error};

use crate::{Order, invalid};

/// The extents of a new view, and how its elements are spaced. An array converts to it, with no gaps.
#[derive(Clone, Copy, Debug)]
#[must_use = "make a view with it"]
pub struct Extents<const N: usize> {
    pub(crate) extents: [usize; N],
    pub(crate) spacing: Spacing<N>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Spacing<const N: usize> {
    /// The fastest axis is padded to a multiple of this.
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
    /// Each run along the fastest axis starts at a multiple of this many elements.
    pub fn padded(extents: [usize; N], multiple: usize) -> Self {
        Self { extents, spacing: Spacing::Padded(multiple) }
    }

    /// These strides, in elements. Making the view is an error if one is negative, if they do not suit the layout, or
    /// if they may give two indices one element.
    pub fn strided(extents: [usize; N], strides: [isize; N]) -> Self {
        Self { extents, spacing: Spacing::Strided(strides) }
    }

    /// The strides, and the memory, for elements like `element`. `order` is not native.
    pub(crate) fn arrange(&self, order: Order, element: Layout) -> Result<([isize; N], Layout)> {
        let Self { extents, spacing } = self;
        let too_large = || {
            let size = element.size();
            let message = format_args!(
                "the size of a view with extents {extents:?} and {size}-byte elements overflows"
            );
            error(ErrorKind::TooLarge, message)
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
            Spacing::Strided(strides) => forwards(strides)?,
        };
        let len = reach(extents, &strides).ok_or_else(too_large)?;
        let strides = strides.map(|stride| stride as isize);
        check_distinct(extents, &strides)?;
        check_order(order, extents, &strides)?;
        let size = len.checked_mul(element.size()).ok_or_else(too_large)?;
        Ok((strides, Layout::from_size_align(size, element.align()).map_err(|_| too_large())?))
    }
}

/// The strides that lay `axes` out, fastest first. They saturate, which [`reach`] then refuses.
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

/// The same strides, unless one is negative.
pub(crate) fn forwards<const N: usize>(strides: [isize; N]) -> Result<[usize; N]> {
    if strides.iter().any(|&stride| stride < 0) {
        return Err(invalid!(
            "one of the strides {strides:?} is negative; to reverse an axis, slice it with `rev()`"
        ));
    }
    Ok(strides.map(isize::unsigned_abs))
}

/// The number of elements, unless it overflows an `isize`.
pub(crate) fn count(extents: &[usize]) -> Option<usize> {
    let product = extents.iter().try_fold(1_usize, |n, &extent| n.checked_mul(extent));
    if extents.contains(&0) { Some(0) } else { product.filter(|&n| n <= isize::MAX as usize) }
}

/// The elements from the first to the last, gaps included; none if that or their number overflows an `isize`.
pub(crate) fn reach(extents: &[usize], strides: &[usize]) -> Option<usize> {
    if count(extents)? == 0 {
        return Some(0);
    }
    let add = |sum: usize, (extent, &stride): (&usize, _)| sum.checked_add((extent - 1).checked_mul(stride)?);
    extents.iter().zip(strides).try_fold(1, add).filter(|&len| len <= isize::MAX as usize)
}

/// Checks that each axis steps over all that the faster ones cover. The strides passed [`reach`].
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

/// Checks that the axis that a layout takes for the fastest has stride one. `order` is not native.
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

/// Whether the range of indices along each axis can be written in `isize`.
pub(crate) fn ends_fit<const N: usize>(origin: [isize; N], extents: [usize; N]) -> bool {
    origin.into_iter().zip(extents).all(|(first, extent)| first.checked_add_unsigned(extent).is_some())
}
