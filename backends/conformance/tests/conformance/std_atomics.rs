//! `std::sync::atomic`, on a lane's own variables and on a view's elements.

use std::hint::black_box;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{
    AtomicBool, AtomicI16, AtomicI32, AtomicPtr, AtomicU8, AtomicU64, compiler_fence, fence,
};

use einkorn::Result;
use einkorn::prelude::*;

const ORDERINGS: [Ordering; 5] = [Relaxed, Acquire, Release, AcqRel, SeqCst];

/// Applies each operation in turn, and gives what they return.
macro_rules! every_operation {
    ($cell:expr, $value:expr, $order:expr) => {{
        let (cell, value, order) = (&$cell, $value, $order);
        let cell = black_box(cell);
        [
            cell.fetch_add(value, order),
            cell.fetch_nand(value, order),
            cell.fetch_max(value, order),
            cell.fetch_xor(5, order),
            cell.fetch_min(value, order),
            cell.fetch_or(3, order),
            cell.fetch_sub(value, order),
            cell.fetch_and(!8, order),
            cell.compare_exchange(3, 9, order, Acquire).unwrap_or_else(|found| found),
            cell.fetch_update(order, SeqCst, |old| old.checked_mul(3)).unwrap_or(1),
            cell.swap(value, order),
            cell.load(Acquire),
        ]
    }};
}

agree!(
    local_bytes = |input| every_operation!(AtomicU8::new(input.a as u8), input.b as u8, AcqRel),
    local_words =
        |input| { every_operation!(AtomicU64::new(input.a), input.b, ORDERINGS[input.c as usize % 5]) },
    local_flags_and_pointers = |input| {
        let (flag, mut numbers) = (AtomicBool::new(input.a & 1 == 0), [input.b, input.c]);
        let pointer = AtomicPtr::new(numbers.as_mut_ptr());
        if !black_box(&flag).fetch_not(SeqCst) {
            black_box(&pointer).fetch_ptr_add(1, Release);
        }
        fence(SeqCst);
        compiler_fence(Acquire);
        // SAFETY: it points at one of the two numbers.
        (flag.into_inner(), unsafe { *pointer.load(Acquire) })
    },
);

on_every_space!(
    fn neighbouring_elements_of_a_view_do_not_disturb_each_other(space: &ExecutionSpace) -> Result<()> {
        fn kernel(i: usize, short: &mut i16, word: &mut i32) -> [i32; 24] {
            // SAFETY: each is aligned, and borrowed exclusively.
            let (short, word) = unsafe { (AtomicI16::from_ptr(short), AtomicI32::from_ptr(word)) };
            let shorts = every_operation!(short, 300 - i as i16, ORDERINGS[i % 5]).map(i32::from);
            bytemuck::cast([shorts, every_operation!(word, 300 - i as i32, SeqCst)])
        }
        let n = 600;
        let (mut shorts, mut words) =
            (View::<i16, 1>::zeros(space, [n])?, View::<i32, 1>::zeros(space, [n])?);
        let mut seen = View::zeros(space, [n])?;
        space.parallel_for("std", 0..n, (&mut shorts, &mut words, &mut seen), |i, (short, word, seen)| {
            *seen = kernel(i, short, word);
        })?;
        assert_eq!(seen.to_vec()?, (0..n).map(|i| kernel(i, &mut 0, &mut 0)).collect::<Vec<_>>());
        assert_eq!(shorts.to_vec()?, (0..n).map(|i| 300 - i as i16).collect::<Vec<_>>());
        Ok(())
    }
);
