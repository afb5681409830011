//! ndarray's views as einkorn's, and einkorn's accessors as ndarray's views.

use einkorn_atomics::Element;
use ndarray::{ArrayView, ArrayViewMut, Axis, Dim, Dimension, ShapeBuilder, StrideShape};

use crate::map::{Map, Placed};
use crate::span::Parts;
use crate::{Int, LayoutStride, Read, ViewMut, ViewRef, Write};

type Rank<const N: usize> = Dim<[usize; N]>;

fn parts<T, const N: usize>(
    start: *mut T,
    extents: &[usize],
    strides: &[isize],
) -> Parts<T, N, LayoutStride> {
    let map =
        Map::new(start, std::array::from_fn(|axis| extents[axis]), std::array::from_fn(|axis| strides[axis]));
    Parts { placed: Placed(map), buffer: None, is_whole: false, is_recast: false }
}

/// An array of ndarray, for the kernels of a CPU space and for copies. `into_layout` makes loops over it faster.
impl<'a, T: Element, const N: usize> From<ArrayView<'a, T, Rank<N>>> for ViewRef<'a, T, N, LayoutStride>
where
    Rank<N>: Dimension,
{
    fn from(array: ArrayView<'a, T, Rank<N>>) -> Self {
        // SAFETY: it has the array's borrow, and no offset of an array overflows.
        unsafe { Self::new(parts(array.as_ptr().cast_mut(), array.shape(), array.strides())) }
    }
}

/// An array of ndarray, for the kernels of a CPU space and for copies. `into_layout` makes loops over it faster.
impl<'a, T: Element, const N: usize> From<ArrayViewMut<'a, T, Rank<N>>> for ViewMut<'a, T, N, LayoutStride>
where
    Rank<N>: Dimension,
{
    fn from(mut array: ArrayViewMut<'a, T, Rank<N>>) -> Self {
        // SAFETY: as above, and the elements of a mutable array are distinct.
        unsafe { Self::new(parts(array.as_mut_ptr(), array.shape(), array.strides())) }
    }
}

/// A map as ndarray takes it: with strides that are not negative, from the lowest address. The axes are then to be reversed.
fn upright<T, const N: usize, X: Int>(
    map: Map<T, N, X>,
) -> (StrideShape<Rank<N>>, *mut T, impl Iterator<Item = Axis>)
where
    Rank<N>: Dimension,
{
    let (mut extents, mut strides) = (Rank::<N>::zeros(N), Rank::<N>::zeros(N));
    (0..N).for_each(|axis| {
        (extents[axis], strides[axis]) = (map.extents[axis], map.strides[axis].unsigned_abs())
    });
    let signs = map.strides;
    let reversed = (0..N).filter(move |&axis| signs[axis] < 0).map(Axis);
    // ndarray offsets even the address of an empty array.
    match map.len() {
        0 => (extents.into(), std::ptr::dangling_mut(), reversed),
        _ => (extents.strides(strides), map.start.wrapping_offset(map.hull().start), reversed),
    }
}

/// The elements that `host()` or a mirror gives, as an array of ndarray.
impl<'k, T: Element, const N: usize, X: Int> From<Read<'k, T, N, X>> for ArrayView<'k, T, Rank<N>>
where
    Rank<N>: Dimension,
{
    fn from(elements: Read<'k, T, N, X>) -> Self {
        let (shape, lowest, reversed) = upright(elements.map);
        // SAFETY: whoever has an accessor can address its elements, no offset overflows, and the array has its borrow.
        let mut array = unsafe { Self::from_shape_ptr(shape, lowest) };
        reversed.for_each(|axis| array.invert_axis(axis));
        array
    }
}

/// The elements that `host_mut()` or a mirror gives, as an array of ndarray.
impl<'k, T: Element, const N: usize, X: Int> From<Write<'k, T, N, X>> for ArrayViewMut<'k, T, Rank<N>>
where
    Rank<N>: Dimension,
{
    fn from(elements: Write<'k, T, N, X>) -> Self {
        let (shape, lowest, reversed) = upright(elements.map);
        // SAFETY: as above, and the elements are distinct.
        let mut array = unsafe { Self::from_shape_ptr(shape, lowest) };
        reversed.for_each(|axis| array.invert_axis(axis));
        array
    }
}
