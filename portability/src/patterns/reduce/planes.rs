//! The running results of a reduction on a CPU.

use std::mem::MaybeUninit;

/// An array of tuples or small structs, stored as one array for each of their words. A vector can then load a field of
/// several values at once. Other values are stored as they are.
pub(super) struct Planes<T> {
    start: *mut T,
    len: usize,
}

impl<T> Clone for Planes<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Planes<T> {}

impl<T> Planes<T> {
    const WORDS: usize = size_of::<T>() / align_of::<T>();
    const IS_SPLIT: bool = matches!((align_of::<T>(), Self::WORDS), (4 | 8, 2..=8));

    #[inline(always)]
    pub(super) fn new<const N: usize>(memory: &mut [MaybeUninit<T>; N]) -> Self {
        Self { start: memory.as_mut_ptr().cast(), len: N }
    }

    /// Copies a value between `position` and `value`, as words of the type `W`.
    #[inline(always)]
    unsafe fn copy<W, const STORES: bool>(self, position: usize, value: *mut T) {
        for word in 0..Self::WORDS {
            // SAFETY: the value has that many words, and each plane has one at `position`. A word may be padding.
            unsafe {
                let stored =
                    self.start.cast::<MaybeUninit<W>>().add(word.wrapping_mul(self.len)).add(position);
                let own = value.cast::<MaybeUninit<W>>().add(word);
                if STORES { stored.write(own.read()) } else { own.write(stored.read()) }
            }
        }
    }

    /// # Safety
    ///
    /// A value has been [put](Self::put) at `position`.
    #[inline(always)]
    pub(super) unsafe fn get(self, position: usize) -> T {
        let mut value = MaybeUninit::uninit();
        // SAFETY: these are the words that `put` has stored.
        unsafe {
            match const { (Self::IS_SPLIT, align_of::<T>()) } {
                (false, _) => return self.start.add(position).read(),
                (_, 4) => self.copy::<u32, false>(position, value.as_mut_ptr()),
                _ => self.copy::<u64, false>(position, value.as_mut_ptr()),
            }
            value.assume_init()
        }
    }

    /// # Safety
    ///
    /// `position` is below the length.
    #[inline(always)]
    pub(super) unsafe fn put(self, position: usize, value: T) {
        let mut value = MaybeUninit::new(value);
        // SAFETY: `position` is below the length, and each word has the alignment of a `T`.
        unsafe {
            match const { (Self::IS_SPLIT, align_of::<T>()) } {
                (false, _) => self.start.add(position).write(value.assume_init()),
                (_, 4) => self.copy::<u32, true>(position, value.as_mut_ptr()),
                _ => self.copy::<u64, true>(position, value.as_mut_ptr()),
            }
        }
    }
}
