//! `view.atomic()`, through instructions, compare-and-swap loops and locks.

use std::fmt::Debug;

use einkorn::prelude::*;
use einkorn::{Element, Result, Shape};
use num_complex::Complex;

use crate::support::{Triple, assert_same, scaled};

/// Contends for three cells. The old values that a cell hands out must be 0, `step`, 2 `step`, ..., each
/// once; `times(k)` is the `k`th of them.
fn tickets<T, S: Shape>(space: &ExecutionSpace, times: fn(u8) -> T) -> Result<()>
where
    T: Element + PartialEq + Debug,
    Sum: Reducer<T, S>,
{
    const EACH: u8 = 90;
    let (n, step) = (3 * usize::from(EACH), times(1));
    let mut cells = View::from_slice(space, [3], &[times(0); 3])?;
    let mut olds = View::from_slice(space, [n], &vec![times(0); n])?;
    space.parallel_for("tickets", 0..n, (cells.atomic(), &mut olds), move |i, (cells, old)| {
        *old = cells.at(i % 3).fetch_add(step);
    })?;
    assert_eq!(cells.to_vec()?, [times(EACH); 3]);
    let olds = olds.to_vec()?;
    for cell in 0..3 {
        for ticket in (0..EACH).map(times) {
            let holders = olds[cell..].iter().step_by(3).filter(|&&old| old == ticket).count();
            assert_eq!(holders, 1, "ticket {ticket:?} of cell {cell} in {cells:?}");
        }
    }
    Ok(())
}

/// Each iteration swaps a value of its own into one cell. None may be lost, doubled or torn.
fn swaps<T: Element + Ord + Debug>(space: &ExecutionSpace, value: fn(u8) -> T) -> Result<()> {
    let mut values: Vec<T> = (0..=200).map(value).collect();
    let mut cell = View::from_slice(space, [], &values[..1])?;
    let mut held = View::from_slice(space, [200], &values[1..])?;
    space.parallel_for("swap", 0..200, (cell.atomic(), &mut held), |_, (cell, held)| {
        *held = cell.at([]).swap(*held);
    })?;
    let mut found = [cell.to_vec()?, held.to_vec()?].concat();
    assert_ne!(found[0], values[0]);
    found.sort();
    values.sort();
    assert_same(&found, &values, cell);
    Ok(())
}

on_every_space!(
    fn words_hand_out_each_ticket_once(space: &ExecutionSpace) -> Result<()> {
        tickets(space, u32::from)?;
        tickets(space, |k| -i32::from(k))?;
        tickets(space, |k| u64::from(k) << 31)?;
        tickets(space, f32::from)?;
        tickets(space, f64::from)
    }

    fn parts_of_a_word_hand_out_each_ticket_once(space: &ExecutionSpace) -> Result<()> {
        tickets(space, |k| k.wrapping_mul(7))?;
        tickets(space, |k| -300 * i16::from(k))
    }

    fn compound_elements_hand_out_each_ticket_once(space: &ExecutionSpace) -> Result<()> {
        tickets(space, |k| u128::from(k) << 63)?;
        tickets(space, |k| [f32::from(k), 2.0 * f32::from(k)])?;
        tickets(space, |k| [k, 2 * k, k])?;
        tickets(space, |k| [1, 2, 3].map(|m| f64::from(k) * f64::from(m)))
    }

    fn swaps_lose_nothing(space: &ExecutionSpace) -> Result<()> {
        swaps(space, |k| k)?;
        swaps(space, |k| u32::from(k) * 0x0101_0101)?;
        swaps(space, |k| -i64::from(k))?;
        swaps(space, |k| [u64::from(k); 3])
    }

    fn a_store_reaches_only_its_element(space: &ExecutionSpace) -> Result<()> {
        let mut bytes = View::from_slice(space, [5], &[1_i8, 2, 3, 4, 5])?;
        let mut matrix = View::<f64, 2>::zeros(space, [2, 3])?;
        let args = (bytes.atomic(), matrix.atomic());
        let loaded = space.parallel_reduce("store", 0..1, args, Sum, |_, (bytes, matrix)| {
            bytes.at(1).store(-1);
            bytes.at(4).fetch_add(127);
            matrix.at([1, 0]).store(2.5);
            [f64::from(bytes.at(1).load()), matrix.at([1, 0]).load(), matrix.extents()[1] as f64]
        })?;
        assert_eq!(loaded, [-1.0, 2.5, 3.0]);
        assert_eq!(bytes.to_vec()?, [1, -1, 3, 4, -124]);
        assert_eq!(matrix.to_vec()?, [0.0, 0.0, 0.0, 2.5, 0.0, 0.0]);
        Ok(())
    }

    fn sixteen_bytes_are_never_torn(space: &ExecutionSpace) -> Result<()> {
        let mut cells = View::<[u64; 2], 1>::zeros(space, [2])?;
        let n = scaled(space, 4000, 30_000, 300);
        let whole = space.parallel_reduce("mix", 0..n, cells.atomic(), Sum, |i, cells| {
            let (cell, pair) = (cells.at(i % 2), [i as u64; 2]);
            let [low, high] = match i % 5 {
                3 => cell.compare_exchange(cell.load(), pair).unwrap_or_else(|now| now),
                4 => (cell.store(pair), pair).1,
                0 => cell.swap(pair),
                1 => cell.fetch_add(pair),
                _ => cell.load(),
            };
            usize::from(low == high)
        })?;
        assert_eq!(whole, n);
        assert!(cells.to_vec()?.iter().all(|[low, high]| low == high));
        Ok(())
    }

    fn a_spaces_first_launch_may_fight_for_one_lock(space: &ExecutionSpace) -> Result<()> {
        let mut cell = View::<Triple, 0>::zeros(space, [])?;
        space.parallel_for("add", 0..64, cell.atomic(), |_, cell| {
            _ = cell.at([]).fetch_add(Triple(1, 2, 3))
        })?;
        assert_eq!(cell.to_vec()?, [Triple(64, 128, 192)]);
        Ok(())
    }

    /// A multiplicative hash gives addresses that are a large Fibonacci number of keys apart one lock, mostly.
    fn cells_of_one_warp_may_share_a_lock(space: &ExecutionSpace) -> Result<()> {
        const FAR: usize = 317_811 * 2 / 3;
        let mut cells = View::<[u8; 3], 1>::zeros(space, [FAR + 8])?;
        space.parallel_for("add", 0..64, cells.atomic(), |i, cells| {
            cells.at(i % 2 * FAR + i / 2 % 8).add([1, 2, 3])
        })?;
        let cells = cells.to_vec()?;
        assert_eq!([&cells[..8], &cells[FAR..]], [[[4, 8, 12]; 8]; 2]);
        Ok(())
    }

    fn lanes_that_diverge_still_get_their_locks(space: &ExecutionSpace) -> Result<()> {
        let mut cells = View::<Triple, 1>::zeros(space, [5])?;
        space.parallel_for("diverge", 0..150, cells.atomic(), |i, cells| {
            for round in 0..i % 4 {
                if (i + round) % 3 == 0 {
                    cells.at(round).fetch_add(Triple(1, 0, i as u64));
                } else {
                    cells.at(i % 5).fetch_add(Triple(0, 1, 0));
                }
            }
        })?;
        let mut expected = [Triple(0, 0, 0); 5];
        for (i, round) in (0..150).flat_map(|i| (0..i % 4).map(move |round| (i, round))) {
            if (i + round) % 3 == 0 {
                expected[round] = expected[round] + Triple(1, 0, i as u64);
            } else {
                expected[i % 5].1 += 1;
            }
        }
        assert_eq!(cells.to_vec()?, expected);
        Ok(())
    }

    fn huge_contention_loses_no_locked_add(space: &ExecutionSpace) -> Result<()> {
        let n = scaled(space, 1 << 20, 1 << 17, 1 << 10);
        let mut cells = View::<Complex<f64>, 1>::zeros(space, [16])?;
        space.parallel_for("add", 0..n, cells.atomic(), |i, cells| {
            cells.at(i % 16).fetch_add(Complex::new(1.0, -1.0));
        })?;
        let each = (n / 16) as f64;
        assert_eq!(cells.to_vec()?, [Complex::new(each, -each); 16]);
        Ok(())
    }
);
