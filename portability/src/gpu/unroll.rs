//! Straight-line code for the elements of a lane.

/// The most of them.
pub(crate) const MAX_UNROLLED: usize = 24;

/// A kernel whose lanes have several elements each.
pub(crate) trait Unrolled {
    /// Their number.
    const ITEMS_PER_THREAD: usize;

    /// Calls `each` with the number of each. Without a loop, an array that they index stays in registers.
    #[inline(always)]
    fn each(mut each: impl FnMut(usize)) {
        macro_rules! calls {
            ($($k:literal)*) => {$(if const { $k < Self::ITEMS_PER_THREAD } { each($k) })*};
        }
        calls!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
    }
}
