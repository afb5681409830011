//! Views of the same elements with another shape. Nothing here copies.

use einkorn_atomics::Data;
use einkorn_runtime::Result;

use crate::extents::{check_distinct, check_order, count, dense, ends_fit, memory_len, non_negative};
use crate::map::Map;
use crate::span::Parts;
use crate::{
    Drops, Layout, LayoutLeft, LayoutRight, LayoutStride, ViewMut, ViewRef, WithOrigin, invalid, mismatch,
};

impl<T: Data, const N: usize, L: Layout> Parts<T, N, L> {
    pub(crate) fn with_origin(self, origin: [isize; N]) -> Parts<T, N, WithOrigin<L>> {
        let Map { start, extents, strides, .. } = self.placed.0;
        assert!(
            ends_fit(origin, extents),
            "the indices of a view with extents {extents:?} overflow from the origin {origin:?}"
        );
        self.recast(Map { start, extents, strides, origin })
    }

    fn reshape<const M: usize>(self, extents: [usize; M], row_major: bool) -> Result<Parts<T, M, L>> {
        let old = self.contiguous(row_major)?;
        if count(&extents) != Some(old.len()) {
            return Err(mismatch!("a view with extents {:?} cannot be reshaped to {extents:?}", old.extents));
        }
        Ok(self.recast(Map::new(old.start, extents, dense(&extents, row_major))))
    }

    fn contiguous(self, row_major: bool) -> Result<Map<T, N>> {
        let map @ Map { extents, strides, .. } = self.placed.0;
        map.is_contiguous(row_major).then_some(map).ok_or_else(|| {
            invalid!("a view with extents {extents:?} and strides {strides:?} is not contiguous; `deep_copy` it first")
        })
    }

    fn restride<const M: usize>(self, extents: [usize; M], strides: [isize; M]) -> Result<Map<T, M>> {
        let old = self.contiguous(true)?;
        if memory_len(&extents, &non_negative(strides)?).is_none_or(|needed| needed > old.len()) {
            let len = old.len();
            return Err(mismatch!(
                "extents {extents:?} with strides {strides:?} reach beyond {len} elements"
            ));
        }
        Ok(Map::new(old.start, extents, strides))
    }

    fn permute(self, axes: [usize; N]) -> Result<Parts<T, N, LayoutStride>> {
        if !(0..N).all(|axis| axes.contains(&axis)) {
            return Err(invalid!("{axes:?} does not name each axis of a view of rank {N} once"));
        }
        let Map { start, extents, strides, .. } = self.placed.0;
        Ok(self.recast(Map::new(start, axes.map(|axis| extents[axis]), axes.map(|axis| strides[axis]))))
    }

    fn into_layout<K: Layout>(self) -> Result<Parts<T, N, K>> {
        let is_gpu = self.span().buffer().is_some_and(|buffer| buffer.space().is_gpu());
        check_order(K::ORDER.on(is_gpu), &self.placed.0.extents, &self.placed.0.strides)?;
        Ok(self.recast(self.placed.0))
    }

    /// `M` must be `N - 1`, and the last stride must be one.
    fn into_arrays<const K: usize, const M: usize>(self) -> Result<Parts<[T; K], M, LayoutStride>> {
        const { assert!(K > 0, "an array of no components has no place") };
        let Map { start, extents, strides, .. } = self.placed.0;
        let fits =
            |axis: usize| extents[axis] <= 1 || strides[axis] % K as isize == 0 || self.placed.0.len() == 0;
        if extents[M] != K {
            return Err(mismatch!("a view with extents {extents:?} is not made of arrays of {K}"));
        }
        if !(0..M).all(fits) {
            return Err(invalid!(
                "a view with extents {extents:?} and strides {strides:?} is not made of arrays of {K}"
            ));
        }
        let strides = std::array::from_fn(|axis| strides[axis] / K as isize);
        Ok(self.recast(Map::new(start.cast(), std::array::from_fn(|axis| extents[axis]), strides)))
    }
}

impl<T: Data, const K: usize, const N: usize, L: Layout> Parts<[T; K], N, L> {
    /// `M` must be `N + 1`.
    #[track_caller]
    fn into_components<const M: usize>(self) -> Parts<T, M, LayoutRight> {
        const { assert!(size_of::<T>() > 0, "components of no size cannot be told apart") };
        let Map { start, extents, strides, .. } = self.placed.0;
        let strides =
            std::array::from_fn(|axis| strides.get(axis).map_or(1, |stride| stride.wrapping_mul(K as isize)));
        let extents = std::array::from_fn(|axis| *extents.get(axis).unwrap_or(&K));
        assert!(
            count(&extents).is_some(),
            "the number of elements of a view with extents {extents:?} overflows"
        );
        self.recast(Map::new(start.cast(), extents, strides))
    }
}

macro_rules! reshapes {
    ($($Borrow:ident)*) => {$(
        impl<'a, T: Data, const N: usize, L: Layout> $Borrow<'a, T, N, L> {
            /// Reorders the axes: axis `k` of the result is axis `axes[k]` of this view. For a matrix, `[1, 0]`
            /// transposes. See [`ViewRef`] for an example.
            ///
            /// # Errors
            ///
            /// Unless `axes` names each axis once.
            pub fn permute(self, axes: [usize; N]) -> Result<$Borrow<'a, T, N, LayoutStride>> {
                // SAFETY: the result has the same elements, and takes over the borrow.
                Ok(unsafe { $Borrow::new(self.parts.permute(axes)?) })
            }

            /// Returns the same view with the layout `K` in its type.
            ///
            /// # Errors
            ///
            /// If the strides do not suit `K`.
            pub fn into_layout<K: Layout>(self) -> Result<$Borrow<'a, T, N, K>> {
                // SAFETY: the result has the same elements, and takes over the borrow.
                Ok(unsafe { $Borrow::new(self.parts.into_layout()?) })
            }

            /// Like [`View::with_origin`](crate::View::with_origin).
            #[must_use]
            pub fn with_origin(self, origin: [isize; N]) -> $Borrow<'a, T, N, WithOrigin<L>> {
                // SAFETY: the result has the same elements, and takes over the borrow.
                unsafe { $Borrow::new(self.parts.with_origin(origin)) }
            }
        }

        impl<'a, T: Data, const N: usize> $Borrow<'a, T, N> {
            /// Gives the same elements other extents, in row-major order. See [`ViewRef`] for an example.
            ///
            /// # Errors
            ///
            /// If the number of elements differs, or the view has gaps.
            pub fn reshape<const M: usize>(self, extents: [usize; M]) -> Result<$Borrow<'a, T, M>> {
                // SAFETY: the result has the same elements, and takes over the borrow.
                Ok(unsafe { $Borrow::new(self.parts.reshape(extents, true)?) })
            }

            /// Turns the last axis, of length `K`, into the components of `[T; K]` elements.
            ///
            /// # Errors
            ///
            /// If the last axis has another length, or the arrays would not be adjacent along the axis before it.
            pub fn into_arrays<const K: usize, const M: usize>(self) -> Result<$Borrow<'a, [T; K], M>>
            where
                [T; K]: Data,
                [usize; M]: Drops<N>,
            {
                // SAFETY: the result covers the same bytes, and an array has the alignment of its components.
                Ok(unsafe { $Borrow::new(self.parts.into_arrays()?.into_layout()?) })
            }
        }

        impl<'a, T: Data, const N: usize> $Borrow<'a, T, N, LayoutLeft> {
            /// Gives the same elements other extents, in column-major order.
            ///
            /// # Errors
            ///
            /// If the number of elements differs, or the view has gaps.
            pub fn reshape<const M: usize>(self, extents: [usize; M]) -> Result<$Borrow<'a, T, M, LayoutLeft>> {
                // SAFETY: the result has the same elements, and takes over the borrow.
                Ok(unsafe { $Borrow::new(self.parts.reshape(extents, false)?) })
            }
        }

        impl<'a, T: Data, const K: usize, const N: usize, L: Layout> $Borrow<'a, [T; K], N, L> {
            /// Turns the components of `[T; K]` elements into a new last axis, of length `K`.
            ///
            /// # Panics
            ///
            /// If the number of components overflows, which is possible only in a view that repeats its elements.
            #[must_use]
            #[track_caller]
            pub fn into_components<const M: usize>(self) -> $Borrow<'a, T, M>
            where
                [usize; N]: Drops<M>,
            {
                // SAFETY: the result covers the same bytes, and takes over the borrow.
                unsafe { $Borrow::new(self.parts.into_components()) }
            }
        }
    )*};
}

reshapes!(ViewRef ViewMut);

impl<'a, T: Data, const N: usize> ViewRef<'a, T, N> {
    /// Lays any extents and strides over a view without gaps, starting at its first element. Indices may share
    /// elements: stride zero repeats an element, and strides `[1, 1]` give sliding windows.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let x = View::from_slice(&space, [4], &[1, 2, 3, 4])?;
    /// assert_eq!(x.view().restride([3, 2], [1, 1])?.to_vec()?, [1, 2, 2, 3, 3, 4]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a stride is negative, or the view has gaps or too few elements.
    pub fn restride<const M: usize>(
        self,
        extents: [usize; M],
        strides: [isize; M],
    ) -> Result<ViewRef<'a, T, M, LayoutStride>> {
        let parts = self.parts.recast(self.parts.restride(extents, strides)?);
        // SAFETY: `restride` checked that the new map stays within the elements that `self` borrows.
        Ok(unsafe { ViewRef::new(parts) })
    }
}

impl<'a, T: Data, const N: usize> ViewMut<'a, T, N> {
    /// Like [`ViewRef::restride`], but it is also an error if two indices might share an element.
    pub fn restride<const M: usize>(
        self,
        extents: [usize; M],
        strides: [isize; M],
    ) -> Result<ViewMut<'a, T, M, LayoutStride>> {
        let map = self.parts.restride(extents, strides)?;
        check_distinct(&map.extents, &map.strides)?;
        // SAFETY: the new map stays within the elements that `self` borrowed, and gives each to at most one index.
        Ok(unsafe { ViewMut::new(self.parts.narrow(map)) })
    }
}
