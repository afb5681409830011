//! The methods of the integers, at widths that a GPU has, and at those that it has not.

macro_rules! integer_tests {
    ($($module:ident: $int:ident)*) => {$(
        mod $module {
            fn pair(input: crate::input::Input) -> ($int, $int) {
                let (wide, short) = input.wide();
                (wide as $int, short as $int)
            }

            agree!(
                overflow = |input| {
                    let (a, b) = pair(input);
                    let saturated = [a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b)];
                    (a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.checked_neg(), saturated)
                },
                division = |input| {
                    let (a, b) = pair(input);
                    (a.checked_div(b), a.checked_rem(b), a.checked_div_euclid(b), a.checked_rem_euclid(b), a / 7, a % 10)
                },
                bits = |input| {
                    let ((a, b), by) = (pair(input), input.c as u32);
                    let moved = [a.wrapping_shl(by), a.wrapping_shr(by), a.rotate_left(by), a.rotate_right(3)];
                    let counts = [a.count_ones(), b.leading_zeros(), a.trailing_zeros(), a.leading_ones()];
                    (moved, counts, a.swap_bytes(), a.reverse_bits(), a.unbounded_shr(by % 200), a & !b ^ b >> 1)
                },
                order_and_powers = |input| {
                    let (a, b) = pair(input);
                    let logs = (b.checked_ilog2(), b.checked_ilog10(), b.max(1).isqrt());
                    (a.cmp(&b), a.min(b), a.abs_diff(b), a.midpoint(b), a.wrapping_pow(input.c as u32 % 70), logs)
                },
            );
        }
    )*};
}

integer_tests!(of_u8: u8 of_i16: i16 of_i32: i32 of_u64: u64 of_i64: i64 of_u128: u128 of_i128: i128);
