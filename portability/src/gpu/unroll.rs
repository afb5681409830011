//! Straight-line code for the items of a thread.

/// The most items that [`unrolled!`] takes.
pub(crate) const MAX_UNROLLED: usize = 24;

/// Evaluates `$body` for each `$k` below a constant. Without a loop, an array that `$k` indexes stays in registers.
macro_rules! unrolled {
    ($k:ident < $len:expr, $body:expr) => {
        unrolled!(@ $k, $len, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23)
    };
    (@ $k:ident, $len:expr, $body:expr, $($number:literal)*) => {{
        let mut each = $crate::gpu::unroll::closure(#[inline(always)] |$k| $body);
        $(if const { $number < $len } { each($number) })*
    }};
}
pub(crate) use unrolled;

/// Stable Rust allows an attribute on a closure only where that is an argument.
#[inline(always)]
pub(crate) fn closure<F: FnMut(usize)>(each: F) -> F {
    each
}
