//! Faults of LLVM and of NVIDIA's assembler that the compiler works around.

use std::hint::black_box;

use einkorn::Result;
use einkorn::prelude::*;
use half::f16;

use crate::input::Input;

/// The calls for the remainders make ptxas convert `limit` anew, instead of keeping it in a register.
fn compare_in_a_loop(input: Input, limit: u16) -> (u8, u16) {
    let mut n = input.a as u8;
    for _ in 0..7 {
        if limit > u16::from(n) {
            break;
        }
        n = n.wrapping_mul(5).checked_rem(input.b as u8).unwrap_or(2);
    }
    (n, u16::from(n).wrapping_sub(limit) % 10)
}

agree!(
    negating_the_least_short = |input| {
        let n = input.a as i16;
        (
            n.wrapping_neg(),
            n < n.wrapping_neg(),
            n.wrapping_abs(),
            f32::from(n.wrapping_abs()),
            (input.b as i16).wrapping_sub(n),
        )
    },
    a_counter_that_passes_the_sign_bit = |input| {
        let (list, mut sum) = ([input.c, input.c, input.a, input.b, input.a, input.c], input.b);
        for value in list.into_iter().skip(input.b as usize % 6) {
            sum = sum.wrapping_mul(5).wrapping_add(list[sum as usize % 6]) ^ value;
        }
        sum
    },
    comparing_a_narrowed_float = |input| compare_in_a_loop(input, input.z as f32 as u16),
    comparing_the_bits_of_a_half =
        |input| compare_in_a_loop(input, f16::from_f32(input.p.max(0.5)).to_bits()),
    flags_as_floats = |input| {
        let flags = [input.a < input.b, (input.c as i8 > 0) & (input.q as usize == input.a as i8 as usize)];
        (flags.map(f32::from), flags.map(|flag| f64::from(-i8::from(flag))))
    },
);

on_every_space!(
    fn storing_the_low_bits_of_a_float(space: &ExecutionSpace) -> Result<()> {
        fn low_bits(i: usize) -> (u8, u16, u32, u8, u16) {
            let (double, single) = ((i as f64 * 1.37).to_bits(), (i as f32 * 1.37).to_bits());
            (double as u8, double as u16, double as u32, single as u8, single as u16)
        }
        let mut found = View::<_, 1>::uninit(space, [100])?.fill(low_bits(0))?;
        space.parallel_for("low bits", 0..100, &mut found, |i, found| *found = low_bits(i))?;
        assert_eq!(found.to_vec()?, Vec::from_iter((0..100).map(low_bits)));
        Ok(())
    }

    fn reversing_part_of_a_list_in_a_loop(space: &ExecutionSpace) -> Result<()> {
        #[inline(never)]
        fn reversed(mut list: [u16; 4], start: usize, times: usize) -> [u16; 4] {
            (0..times).for_each(|_| list[start % 4..].reverse());
            list
        }
        let (list, times) = black_box(([1, 2, 3, 4], 3));
        let mut found = View::<[u16; 4], 1>::zeros(space, [4])?;
        space.parallel_for("reverse", 0..4, &mut found, move |i, found| *found = reversed(list, i, times))?;
        assert_eq!(found.to_vec()?, [[4, 3, 2, 1], [1, 4, 3, 2], [1, 2, 4, 3], [1, 2, 3, 4]]);
        Ok(())
    }
);
