//! Scratch: temporary memory that belongs to one team.

use std::marker::PhantomData;

use bytemuck::Zeroable;
use einkorn_atomics::Data;
use einkorn_primitives::simt::SHARED_ALIGN;
use einkorn_primitives::{each_axis, memory};

use crate::map::Map;
use crate::sealed::Sealed;
use crate::{Joint, Part, Write};

/// Every scratch array starts at a multiple of this many bytes, so that all can be zeroed with wide stores.
pub const SCRATCH_GRAIN: usize = 16;

/// Declares a row-major array that each team gets as a [`Part`], zeroed.
///
/// On a GPU the array is in shared memory, which is fast but small, unless it is [`large`](Self::large).
///
/// ```
/// # use einkorn::{Scratch, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let mut rows = View::from_slice(&space, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// let teams = Teams::new(0..2).scratch(Scratch::<i32, 1>::new([3]));
/// space.team_for("reverse", teams, rows.lanes_mut(1), |team, _, mut row, mut copy| {
///     team.for_each(0..3, &mut copy, |j, copy| *copy = row[j]);
///     team.for_each(0..3, &mut row, |j, x| *x = copy[2 - j]);
/// })?;
/// assert_eq!(rows.to_vec()?, [3, 2, 1, 6, 5, 4]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("__shared__", "set_scratch_size", "team_scratch"))]
#[derive(Clone, Copy, Debug)]
#[must_use = "pass it to `Teams::scratch`"]
pub struct Scratch<T, const N: usize, const IS_LARGE: bool = false> {
    extents: [usize; N],
    /// In bytes, from the start of the team's memory at this array's level: small or large.
    offset: usize,
    elements: PhantomData<T>,
}

impl<T: Data + Zeroable, const N: usize> Scratch<T, N> {
    /// Declares an array with these extents.
    pub fn new(extents: [usize; N]) -> Self {
        const { assert!(align_of::<T>() <= SHARED_ALIGN, "scratch is aligned to at most 128 bytes") };
        Self { extents, offset: 0, elements: PhantomData }
    }

    /// Moves the array to the device's global memory, whose capacity is then the only limit on its size. Kokkos calls
    /// this level 1.
    pub fn large(self) -> Scratch<T, N, true> {
        Scratch { extents: self.extents, offset: 0, elements: PhantomData }
    }
}

/// A [`Scratch`], or a tuple of up to twelve. See [`Scratch`] for an example.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a `Scratch` nor a tuple of them")]
pub trait Scratches: Sealed + Copy + Send + Sync + 'static {
    /// What a team gets: a [`Part`] for each array.
    type Parts<'k>;

    /// Whether there is an array at the small level, and whether there is one at the large level.
    #[doc(hidden)]
    const HAS: [bool; 2];

    /// Assigns each array its offset, after the bytes that are already `used` at its level, and adds its size to
    /// `used`. A sum that overflows saturates.
    #[doc(hidden)]
    fn place(&mut self, used: &mut [usize; 2]);

    /// # Safety
    ///
    /// Each of `levels` is aligned to [`SHARED_ALIGN`], has the bytes that `place` counted, is zeroed, and belongs to
    /// the team for `'k`.
    #[doc(hidden)]
    unsafe fn bind<'k>(&self, levels: [*mut u8; 2]) -> Self::Parts<'k>;
}

impl<T, const N: usize, const IS_LARGE: bool> Sealed for Scratch<T, N, IS_LARGE> {}

impl<T: Data, const N: usize, const IS_LARGE: bool> Scratches for Scratch<T, N, IS_LARGE> {
    type Parts<'k> = Part<'k, T, N>;

    const HAS: [bool; 2] = [!IS_LARGE, IS_LARGE];

    fn place(&mut self, used: &mut [usize; 2]) {
        let used = &mut used[usize::from(IS_LARGE)];
        let len = self.extents.iter().fold(1, |len: usize, &extent| len.saturating_mul(extent));
        self.offset = used.checked_next_multiple_of(align_of::<T>().max(SCRATCH_GRAIN)).unwrap_or(usize::MAX);
        // Even for elements of no size, an index must fit an `isize`.
        let bytes = if len > isize::MAX as usize { usize::MAX } else { len.saturating_mul(size_of::<T>()) };
        *used = self.offset.saturating_add(bytes);
    }

    #[inline(always)]
    unsafe fn bind<'k>(&self, levels: [*mut u8; 2]) -> Part<'k, T, N> {
        let mut strides = [1_isize; N];
        each_axis!(depth < N, {
            if depth > 0 {
                strides[N - 1 - depth] = strides[N - depth].wrapping_mul(self.extents[N - depth] as isize);
            }
        });
        // With this alignment, a GPU loads an element such as `[f32; 4]` at once.
        let align = align_of::<T>().max(1 << (size_of::<T>() | SCRATCH_GRAIN).trailing_zeros());
        // SAFETY: `place` counted this array within its level, which is zeroed and belongs to the team. `new` requires
        // that zeros are a valid `T`.
        unsafe {
            let start =
                memory::exclusive(levels[usize::from(IS_LARGE)].add(self.offset), self.offset, align).cast();
            Joint::new(Write::new(Map::new(start, self.extents, strides)))
        }
    }
}

macro_rules! tuples {
    () => { tuples!(@); };
    ($S:ident $s:ident $($rest:ident)*) => { tuples!(@ $S $s $($rest)*); tuples!($($rest)*); };
    (@ $($S:ident $s:ident)*) => {
        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<$($S: Scratches),*> Scratches for ($($S,)*) {
            type Parts<'k> = ($($S::Parts<'k>,)*);

            const HAS: [bool; 2] = [false $(|| $S::HAS[0])*, false $(|| $S::HAS[1])*];

            fn place(&mut self, _used: &mut [usize; 2]) {
                let ($($s,)*) = self;
                $($s.place(_used);)*
            }

            #[inline(always)]
            unsafe fn bind<'k>(&self, _levels: [*mut u8; 2]) -> Self::Parts<'k> {
                let ($($s,)*) = self;
                // SAFETY: the levels are zeroed and the team's, and `place` gave each member bytes of its own.
                ($(unsafe { $s.bind(_levels) },)*)
            }
        }
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
