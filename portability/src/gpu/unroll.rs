//! Straight-line code for the items of a thread.

/// The most items that a thread can have.
pub(crate) const MAX_UNROLLED: usize = 24;

/// A kernel whose threads have several items each.
pub(crate) trait Unrolled {
    const ITEMS_PER_THREAD: usize;

    /// Calls `each` with the number of each item. Without a loop, an array that the number indexes stays in registers.
    #[inline(always)]
    fn each(mut each: impl FnMut(usize)) {
        macro_rules! calls {
            ($($k:literal)*) => {$(if const { $k < Self::ITEMS_PER_THREAD } { each($k) })*};
        }
        calls!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
    }
}

/// [`Unrolled::each`] of `Self`, with a closure that is always inlined.
macro_rules! unrolled {
    ($k:ident => $body:expr) => {
        Self::each(
            #[inline(always)]
            |$k| $body,
        )
    };
}
pub(crate) use unrolled;
