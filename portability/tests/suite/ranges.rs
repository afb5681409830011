//! Policies: each index of a range is visited exactly once, and no other.

use std::ops::Range;
use std::sync::Mutex;

use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};

use crate::support::{assert_same, fails, indices, needs_a_gpu, scaled, tag};

/// Counts the visits of both patterns to each element of a view that is larger than the range.
fn visit<const N: usize>(space: &ExecutionSpace, ranges: [Range<usize>; N]) -> Result<()> {
    let extents = ranges.clone().map(|range| range.start.max(range.end) + 1);
    let mut visits = View::<u32, N>::zeros(space, extents)?;
    space.parallel_for("visit", ranges.clone(), visits.atomic(), |index, visits| {
        visits.at(index).fetch_add(1);
    })?;
    let tags = space.parallel_reduce("revisit", ranges.clone(), &mut visits, Sum, |index, visits| {
        *visits += 100;
        tag(index)
    })?;

    let (mut expected, mut expected_tags) = (Vec::new(), 0_u64);
    for index in indices(extents) {
        let inside = (0..N).all(|axis| ranges[axis].contains(&index[axis]));
        expected.push(if inside { 101 } else { 0 });
        expected_tags = expected_tags.wrapping_add(if inside { tag(index) } else { 0 });
    }
    assert_same(&visits.to_vec()?, &expected, &ranges);
    assert_eq!(tags, expected_tags, "{ranges:?}");
    Ok(())
}

/// Like [`visit`] for `parallel_for` alone, with a reference that is quick on millions of elements.
fn visit_matrix(space: &ExecutionSpace, rows: Range<usize>, columns: Range<usize>) -> Result<()> {
    let width = columns.end + 1;
    let mut visits = View::<u8, 2>::zeros(space, [rows.end + 1, width])?;
    space.parallel_for("visit", [rows.clone(), columns.clone()], &mut visits, |_, visits| *visits += 1)?;
    let mut expected = vec![0; visits.len()];
    for row in rows.clone() {
        expected[row * width..][columns.clone()].fill(1);
    }
    assert!(visits.to_vec()? == expected, "{rows:?} by {columns:?}");
    Ok(())
}

fn random_ranges<const N: usize>(random: &mut fastrand::Rng, longest: usize) -> [Range<usize>; N] {
    std::array::from_fn(|_| {
        let start = random.usize(..=longest / 2);
        start..start + random.usize(1..=longest)
    })
}

fn backwards(start: usize, end: usize) -> Range<usize> {
    assert!(start > end);
    start..end
}

on_every_space!(
    fn lengths_around_a_warp_and_a_block(space: &ExecutionSpace) -> Result<()> {
        for len in [1, 2, 3, 4, 31, 32, 33, 63, 64, 65, 255, 256, 257, 1279, 1280, 1281] {
            let mut visits = View::<usize, 1>::zeros(space, [len + 9])?;
            space.parallel_for("visit", 7..7 + len, &mut visits, |i, visits| *visits += i)?;
            let expected: Vec<_> =
                (0..len + 9).map(|i| if (7..7 + len).contains(&i) { i } else { 0 }).collect();
            assert_same(&visits.to_vec()?, &expected, len);
            let sum = space.parallel_reduce("sum", 7..7 + len, (), Sum, |i, ()| i)?;
            assert_eq!(sum, (7..7 + len).sum::<usize>());
        }
        Ok(())
    }

    fn random_offset_ranges(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(4);
        visit(space, [])?;
        for _ in 0..4 {
            visit(space, random_ranges::<1>(&mut random, 2000))?;
            visit(space, random_ranges::<2>(&mut random, 50))?;
            visit(space, random_ranges::<3>(&mut random, 14))?;
            visit(space, random_ranges::<8>(&mut random, 2))?;
        }
        Ok(())
    }

    /// A GPU pads rows of 256 or more, so that warps start at a multiple of 32.
    fn long_rows_at_odd_offsets(space: &ExecutionSpace) -> Result<()> {
        for columns in [0..255, 0..256, 1..257, 31..288, 32..321, 45..600] {
            visit(space, [1..4, columns])?;
        }
        visit(space, [1..3, 2..4, 5..270])
    }

    fn empty_and_reversed_ranges_visit_nothing(space: &ExecutionSpace) -> Result<()> {
        visit(space, [backwards(5, 2)])?;
        visit(space, [3..3, 0..4])?;
        visit(space, [0..4, 0..0])?;
        visit(space, [backwards(100, 95), 100..105])?;
        visit(space, [backwards(9, 5), 0..2, backwards(9, 5)])?;

        let mut small = View::<u8, 3>::zeros(space, [1, 1, 1])?;
        space.parallel_for("beyond", [0..usize::MAX, 0..usize::MAX, 7..7], &mut small, |_, v| *v = 1)?;
        assert_eq!(small.to_vec()?, [0]);
        Ok(())
    }

    fn a_range_may_end_at_the_largest_index(space: &ExecutionSpace) -> Result<()> {
        const TOP: usize = usize::MAX;
        let mut visits = View::<u32, 1>::zeros(space, [11])?;
        space.parallel_for("top", TOP - 10..TOP, visits.scatter_add(), |i, visits| visits.add(TOP - i, 1))?;
        assert_eq!(visits.to_vec()?, [0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]);

        let corner = [TOP - 3..TOP, TOP - 300..TOP];
        let found = space.parallel_reduce("corner", corner, (), Sum, |[i, j], ()| [1, TOP - i, TOP - j])?;
        assert_eq!(found, [900, 300 * (1 + 2 + 3), 3 * (300 * 301 / 2)]);
        Ok(())
    }

    /// CUDA's second and third grid axes stop at 65,535.
    fn thin_matrices_and_their_transposes(space: &ExecutionSpace) -> Result<()> {
        let long = scaled(space, 131_072, 131_072, 8192);
        visit_matrix(space, 0..2, 0..long)?;
        visit_matrix(space, 0..long, 0..2)
    }

    /// On a range that fills the device many times, a lane runs several rows. Their number is a prime
    /// here, so the last lanes get fewer.
    fn huge_matrices_give_a_lane_several_rows(space: &ExecutionSpace) -> Result<()> {
        let [rows, columns] = scaled(space, [4099, 5000], [307, 290], [307, 290]);
        visit_matrix(space, 3..3 + rows, 5..columns)?;
        visit_matrix(space, 0..rows, 0..columns / 3)?;
        visit(space, scaled(space, [1..21, 2..1011, 3..303], [1..8, 2..49, 3..103], [1..8, 2..49, 3..103]))
    }

    fn huge_ranges_take_several_launches(space: &ExecutionSpace) -> Result<()> {
        needs_a_gpu(space, "it has 2^39 iterations");
        let count = (1 << 39) - 255;
        assert_eq!(space.parallel_reduce("count", 0..count, (), Sum, |_, ()| 1_usize)?, count);

        let mut marks = View::<u32, 1>::zeros(space, [1025])?;
        space.parallel_for("mark", 0..(1 << 33) + 1, marks.scatter_add(), |i, marks| {
            if i % (1 << 23) == 0 {
                marks.add(i >> 23, 1);
            }
        })?;
        assert_same(&marks.to_vec()?, &[1; 1025], ());
        Ok(())
    }

    fn captures_of_mixed_alignment_arrive(space: &ExecutionSpace) -> Result<()> {
        let (byte, wide, half) = (3_u8, 5_u128 << 70, 7_u16);
        let table: [u32; 300] = std::array::from_fn(|k| (k * k) as u32);
        let value = move |i: usize| wide + u128::from(byte) * u128::from(table[i]) + u128::from(half);
        let mut out = View::<u128, 1>::zeros(space, [300])?;
        space.parallel_for("captures", 0..300, &mut out, move |i, out| *out = value(i))?;
        assert_same(&out.to_vec()?, &(0..300).map(value).collect::<Vec<_>>(), ());
        Ok(())
    }

    fn host_only_kernels_run_on_the_cpu_and_nowhere_else(space: &ExecutionSpace) -> Result<()> {
        let log: &'static Mutex<Vec<String>> = Box::leak(Box::default());
        let logged = space.parallel_for("log", (8..12).host_only(), (), move |i, ()| {
            log.lock().unwrap().push(i.to_string());
        });
        let digits = space
            .parallel_reduce("digits", (8..12).host_only().fused(), (), Sum, |i, ()| i.to_string().len());
        let mut log = log.lock().unwrap();
        if space.is_gpu() {
            fails(logged, ErrorKind::WrongSpace, &["\"log\"", "host_only"]);
            fails(digits, ErrorKind::WrongSpace, &["\"digits\"", "host_only"]);
            assert!(log.is_empty());
        } else {
            logged?;
            log.sort();
            assert_eq!((log.join(" "), digits?), ("10 11 8 9".to_owned(), 6));
        }
        Ok(())
    }
);

#[test]
fn a_host_kernel_may_launch_on_its_own_space() -> Result<()> {
    let space: &'static ExecutionSpace = Box::leak(Box::new(ExecutionSpace::open("threads:3")?));
    let total = space.parallel_reduce("outer", (0..40).host_only(), (), Sum, move |i, ()| {
        space.parallel_reduce("inner", (0..i).host_only(), (), Sum, |j, ()| j).unwrap()
    })?;
    assert_eq!(total, (0..40).flat_map(|i| 0..i).sum::<usize>());
    Ok(())
}
