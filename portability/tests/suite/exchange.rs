//! Compare-and-exchange, and the updates that are built on it.

use std::fmt::Debug;

use einkorn::order::{AcqRel, Acquire, Relaxed, Release};
use einkorn::prelude::*;
use einkorn::{AtomicSlice, Element, ErrorKind, Lowering, Result, op};

use crate::support::{Triple, fails, scaled};

/// Each iteration moves one of three cells from `value(k)` to `value(k + 1)`, with one of the four methods.
fn advance<T: Element + PartialEq + Debug>(space: &ExecutionSpace, value: fn(u8) -> T) -> Result<()> {
    let ladder = View::from_slice(space, [61], &(0..=60).map(value).collect::<Vec<_>>())?;
    let mut cells = View::from_slice(space, [3], &[value(0); 3])?;
    let steps =
        space.parallel_reduce("advance", 0..180, (&ladder, cells.atomic()), Sum, |i, (ladder, cells)| {
            let (cell, mut step) = (cells.at(i % 3), 0);
            loop {
                let (current, new) = (ladder[step], ladder[step + 1]);
                let outcome = match i % 4 {
                    0 => cell.compare_exchange(current, new),
                    1 => cell.ordered(AcqRel).compare_exchange_weak(current, new),
                    2 => cell.compare_exchange_explicit(current, new, Release, Acquire),
                    _ => cell.compare_exchange_weak_explicit(current, new, Acquire, Relaxed),
                };
                match outcome {
                    Ok(old) => break if old == current { step } else { 1 << 20 },
                    Err(now) => step = ladder.iter().position(|&rung| rung == now).expect("a torn value"),
                }
            }
        })?;
    assert_eq!((cells.to_vec()?, steps), (vec![value(60); 3], 3 * (0..60).sum::<usize>()));
    Ok(())
}

on_every_space!(
    fn each_step_is_won_once_at_every_size(space: &ExecutionSpace) -> Result<()> {
        advance(space, |k| !k)?;
        advance(space, |k| -500 * i16::from(k))?;
        advance(space, |k| [k; 3])?;
        advance(space, f32::from)?;
        advance(space, |k| u64::from(k) << 40)?;
        advance(space, |k| [u64::from(k); 2])?;
        advance(space, |k| Triple(1, 2, k.into()))
    }

    fn the_result_is_what_the_element_held(space: &ExecutionSpace) -> Result<()> {
        let mut words = View::from_slice(space, [2], &[0_u32, 7])?;
        let mut bytes = View::from_slice(space, [4], &[1_i8, 2, 3, 4])?;
        let mut floats = View::from_slice(space, [2], &[-0.0, f64::NAN])?;
        let args = (words.atomic(), bytes.atomic(), floats.atomic());
        space.parallel_for("results", 0..2, args, |i, (words, bytes, floats)| {
            assert!(words.at(i).compare_exchange(0, 1) == [Ok(0), Err(7)][i]);
            assert!(bytes.at(i).compare_exchange(2, -1) == [Err(1), Ok(2)][i]);
            assert!(floats.at(i).compare_exchange([0.0, f64::NAN][i], 1.0).is_ok() == [false, true][i]);
            assert!(words.at(i).volatile_load() == [1, 7][i]);
        })?;
        assert_eq!((words.to_vec()?, bytes.to_vec()?), (vec![1, 7], vec![1, -1, 3, 4]));
        assert_eq!(floats.to_vec()?, [-0.0, 1.0]);
        Ok(())
    }

    fn a_conditional_update_tests_the_new_value(space: &ExecutionSpace) -> Result<()> {
        let mut stock = View::from_slice(space, [], &[100_i32])?;
        let mut load = View::<[f64; 3], 0>::zeros(space, [])?;
        let args = (stock.atomic(), load.atomic());
        let stored = space.parallel_reduce("take", 0..90, args, Sum, |_, (stock, load)| {
            let taken = stock.at([]).apply_if(op::Sub, 3, |new| new >= 0);
            [taken, load.at([]).apply_if(Sum, [1.0; 3], |new| new[2] <= 10.0)].map(u32::from)
        })?;
        assert_eq!((stored, stock.to_vec()?, load.to_vec()?), ([33, 10], vec![1], vec![[10.0; 3]]));
        Ok(())
    }

    /// On a CPU, the two cells are in one cache line, and so have one lock.
    fn an_update_may_use_the_atomics_that_share_its_lock(space: &ExecutionSpace) -> Result<()> {
        let mut cells = View::<[u32; 3], 1>::zeros(space, [2])?;
        let runs = space.parallel_reduce("nest", 0..40, cells.atomic(), Sum, |_, cells| {
            let mut runs = 0_u32;
            let outcome = cells.at(0).fetch_update(|[count, ..]| {
                runs += 1;
                cells.at(1).add([1; 3]);
                assert!(cells.at(0).load()[0] >= count);
                (count < 25).then_some([count + 1; 3])
            });
            assert!(outcome.map_or_else(|last| last == [25; 3], |old| old[0] < 25));
            runs
        })?;
        assert_eq!(cells.to_vec()?, [[25; 3], [runs; 3]]);
        Ok(())
    }

    fn a_panic_in_an_update_strands_no_lock(space: &ExecutionSpace) -> Result<()> {
        let (mut cell, n) = (View::<[u64; 3], 0>::zeros(space, [])?, scaled(space, 500, 500, 70));
        for (in_closure, words) in [(true, "in the closure"), (false, "zero")] {
            let launch =
                space.parallel_for("spoil", 0..n, cell.atomic(), move |i, cell| match (i, in_closure) {
                    (5, true) => _ = cell.at([]).fetch_update(|_| panic!("in the closure")),
                    (5, false) => cell.at([]).div([1, 0, 1]),
                    _ => cell.at([]).add([1; 3]),
                });
            fails(launch.and_then(|()| space.fence()), ErrorKind::Panic, &[words]);
            cell.fill([0; 3])?;
            space.parallel_for("add", 0..n, cell.atomic(), |_, cell| cell.at([]).add([1; 3]))?;
            assert_eq!(cell.to_vec()?, [[n as u64; 3]]);
        }
        Ok(())
    }
);

#[test]
fn a_slice_works_at_any_offset_on_plain_threads() {
    let mut floats = [0.0_f32; 6];
    let aligned = floats.as_ptr().align_offset(8);
    for (offset, lowering) in [(aligned, Lowering::CasLoop), (1 - aligned, Lowering::Lock)] {
        floats.fill(0.0);
        let pairs = AtomicSlice::new(floats[offset..][..4].as_chunks_mut::<2>().0);
        assert_eq!((pairs.len(), pairs.at(1).lowering(Sum)), (2, lowering));
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..10_000).for_each(|i| pairs.at(i % 2).add([1.0, -2.0])));
            }
        });
        assert_eq!(floats[offset..][..4], [2e4, -4e4, 2e4, -4e4]);
        assert_eq!(floats.iter().filter(|&&x| x == 0.0).count(), 2);
    }
}
