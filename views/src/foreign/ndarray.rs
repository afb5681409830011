//! Converts ndarray's views to einkorn's, and einkorn's accessors to ndarray's views.

use einkorn_atomics::Data;
use ndarray::{ArrayView, ArrayViewMut, Axis, Dim, Dimension, ShapeBuilder, StrideShape};

use crate::map::Map;
use crate::span::Parts;
use crate::{Int, LayoutStride, Read, ViewMut, ViewRef, Write};

type Rank<const N: usize> = Dim<[usize; N]>;

/// Returns a map in the form that ndarray takes: a shape whose strides are not negative, and the lowest address. The
/// caller must then reverse the axes that the iterator yields.
fn with_positive_strides<T, const N: usize, X: Int>(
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
    // ndarray offsets the pointer even of an empty array, so that gets default strides and a dangling pointer.
    match map.len() {
        0 => (extents.into(), std::ptr::dangling_mut(), reversed),
        _ => (extents.strides(strides), map.start.wrapping_offset(map.offsets().start), reversed),
    }
}

/// Defines both conversions for one kind of borrow, shared or exclusive.
macro_rules! conversions {
    ($Array:ident, $View:ident, $Accessor:ident) => {
        /// Views an ndarray array, for copies and for the kernels of a CPU space. Loops over the view are faster after
        /// `into_layout`.
        impl<'a, T: Data, const N: usize> From<$Array<'a, T, Rank<N>>> for $View<'a, T, N, LayoutStride>
        where
            Rank<N>: Dimension,
        {
            fn from(array: $Array<'a, T, Rank<N>>) -> Self {
                let extents = std::array::from_fn(|axis| array.shape()[axis]);
                let strides = std::array::from_fn(|axis| array.strides()[axis]);
                // SAFETY: the view takes over the array's borrow. ndarray ensures that no offset overflows, and that
                // the elements of a mutable array are distinct.
                unsafe { Self::new(Parts::new(Map::new(array.as_ptr().cast_mut(), extents, strides), None)) }
            }
        }

        /// Views the elements that `host()`, `host_mut()` or a mirror gives as an ndarray array.
        impl<'k, T: Data, const N: usize, X: Int> From<$Accessor<'k, T, N, X>> for $Array<'k, T, Rank<N>>
        where
            Rank<N>: Dimension,
        {
            fn from(elements: $Accessor<'k, T, N, X>) -> Self {
                let (shape, lowest, reversed) = with_positive_strides(elements.map);
                // SAFETY: the array takes over the accessor's borrow. Whoever has an accessor can address its
                // elements, no offset overflows, and the elements of a `Write` are distinct.
                let mut array = unsafe { Self::from_shape_ptr(shape, lowest) };
                reversed.for_each(|axis| array.invert_axis(axis));
                array
            }
        }
    };
}

conversions!(ArrayView, ViewRef, Read);
conversions!(ArrayViewMut, ViewMut, Write);
