//! Memory that each team has for itself.

use std::marker::PhantomData;

use bytemuck::Zeroable;
use einkorn_atomics::Element;
use einkorn_primitives::each_axis;
use einkorn_primitives::simt::SHARED_ALIGN;

use crate::map::Map;
use crate::sealed::Sealed;
use crate::{Joint, Part, Write};

/// Every array of scratch starts at a multiple of this, so all can be zeroed in wide stores.
pub const SCRATCH_GRAIN: usize = 16;

/// Declares a row-major array that each team gets as a [`Part`], zeroed.
///
/// On a GPU it lies in shared memory, which is fast and limited, unless it is [`large`](Self::large).
#[derive(Clone, Copy, Debug)]
#[must_use = "pass it to `Teams::scratch`"]
pub struct Scratch<T, const N: usize, const IS_LARGE: bool = false> {
    extents: [usize; N],
    /// In the memory of its level.
    offset: usize,
    elements: PhantomData<T>,
}

impl<T: Element + Zeroable, const N: usize> Scratch<T, N> {
    /// An array with these extents.
    pub fn new(extents: [usize; N]) -> Self {
        const { assert!(align_of::<T>() <= SHARED_ALIGN, "scratch is aligned to at most 128 bytes") };
        Self { extents, offset: 0, elements: PhantomData }
    }

    /// The same, in the device's global memory, which alone limits its size.
    pub fn large(self) -> Scratch<T, N, true> {
        Scratch { extents: self.extents, offset: 0, elements: PhantomData }
    }
}

/// A [`Scratch`], or a tuple of up to twelve.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a `Scratch` nor a tuple of them")]
pub trait Scratches: Sealed + Copy + Send + Sync + 'static {
    /// What a team gets: a [`Part`] for each.
    type Parts<'k>;

    /// Whether it has any of the small level, and of the large.
    #[doc(hidden)]
    const HAS: [bool; 2];

    /// Takes its bytes from each level, behind those that are `used`. A sum that overflows stays at the greatest value.
    #[doc(hidden)]
    fn place(&mut self, used: &mut [usize; 2]);

    /// # Safety
    ///
    /// Each level is aligned to [`SHARED_ALIGN`], has the bytes that `place` counted, is zeroed, and is the team's for `'k`.
    #[doc(hidden)]
    unsafe fn bind<'k>(&self, levels: [*mut u8; 2]) -> Self::Parts<'k>;
}

impl<T, const N: usize, const IS_LARGE: bool> Sealed for Scratch<T, N, IS_LARGE> {}

impl<T: Element, const N: usize, const IS_LARGE: bool> Scratches for Scratch<T, N, IS_LARGE> {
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
        // SAFETY: the caller's promise, and `new` demands that zeros are a `T`.
        unsafe {
            let start = levels[usize::from(IS_LARGE)].add(self.offset).cast();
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
                // SAFETY: the caller's promise covers each member.
                ($(unsafe { $s.bind(_levels) },)*)
            }
        }
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
