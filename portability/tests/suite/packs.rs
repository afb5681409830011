//! Packs of views, and launches over lists of boxes.

#![expect(clippy::single_range_in_vec_init, reason = "a box of one dimension is an array of one range")]

use std::array::from_fn;
use std::ops::Range;

use einkorn::prelude::*;
use einkorn::{Arguments, Boxes, ErrorKind, LayoutLeft, Pack, PackRange, Read, Result};

use crate::support::{assert_same, bounds_of, fails, indices, panic_of, scaled, tag, tagged};

/// Each iteration adds the tag of its index to its cell, in blocks of random extents and boxes within them.
fn random_boxes<const N: usize, const M: usize>(
    space: &ExecutionSpace,
    blocks: usize,
    longest: usize,
) -> Result<()>
where
    for<'a> &'a Boxes<N>: PackRange<N, Index = [usize; M]>,
{
    let mut random = fastrand::Rng::with_seed((blocks * longest) as u64);
    let extents = Vec::from_iter(
        (0..blocks).map(|b| from_fn(|_| if b % 5 == 0 { longest } else { random.usize(..=longest) })),
    );
    let mut within = |len: usize| random.usize(..=len / 4)..len - random.usize(..=len / 4);
    let ranges: Vec<[Range<usize>; N]> =
        extents.iter().map(|extents: &[usize; N]| extents.map(&mut within)).collect();
    let (mut pack, boxes) =
        (Pack::<u64, N>::zeros(space, extents.clone())?, Boxes::new(space, ranges.clone())?);
    // The later launches of a GPU run its fast copy.
    for _ in 0..3 {
        space.pack_for("tag", &boxes, &mut pack, |at, cell| *cell = cell.wrapping_add(tag(at)))?;
    }
    let cell = |b: usize, at: [usize; N]| match (0..N).all(|axis| ranges[b][axis].contains(&at[axis])) {
        true => tag::<M>(from_fn(|axis| if axis == 0 { b } else { at[axis - 1] })).wrapping_mul(3),
        false => 0,
    };
    let expected = Vec::from_iter(
        (0..blocks)
            .flat_map(|b| indices(extents[b]).into_iter().map(move |at| (b, at)))
            .map(|(b, at)| cell(b, at)),
    );
    assert_same(&pack.flat().to_vec()?, &expected, (N, blocks, longest));
    let found = space.pack_reduce("sum", &boxes, &pack, (Sum, Sum), |at, pack| {
        (pack[at[0]][from_fn::<_, N, _>(|axis| at[axis + 1])], 1)
    })?;
    let count = ranges.iter().map(|ranges| ranges.iter().map(Range::len).product::<usize>()).sum::<usize>();
    assert_eq!(found, (expected.into_iter().fold(0, u64::wrapping_add), count));
    Ok(())
}

fn corner(block: Read<'_, u64, 2>) -> u64 {
    block[block.extents().map(|len| len - 1)]
}

#[derive(Arguments)]
struct Level {
    density: Pack<f64, 1>,
    widths: View<f64, 1>,
}

on_every_space!(
    fn each_index_of_each_box_runs_once(space: &ExecutionSpace) -> Result<()> {
        for (blocks, longest) in [(0, 3), (1, 1), (9, 2500), (40, 7)] {
            random_boxes::<1, 2>(space, blocks, longest)?;
        }
        for (blocks, longest) in [(7, 5), (6, 70), (scaled(space, 3000, 30, 3), 40)] {
            random_boxes::<2, 3>(space, blocks, longest)?;
        }
        for (blocks, longest) in [(11, 6), (scaled(space, 900, 10, 2), 18)] {
            random_boxes::<3, 4>(space, blocks, longest)?;
        }
        Ok(())
    }

    fn views_of_any_sizes_become_one_argument(space: &ExecutionSpace) -> Result<()> {
        let extents = [[2, 3], [1, 1], [5, 2]];
        let views = extents
            .map(|extents| tagged::<2, LayoutLeft>(space, extents, 4))
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        let (mut pack, mut found) =
            (Pack::from_views(space, &views)?.labelled("blocks"), View::<[u64; 2], 1>::zeros(space, [3])?);
        space.parallel_for("corners", 0..pack.len(), (&pack, &mut found), |b, (pack, found)| {
            *found = [pack[b][[0, 0]], corner(pack.block(b))]
        })?;
        assert_eq!(
            found.to_vec()?,
            extents.map(|[rows, columns]| [tag([0, 0]), tag([rows - 1, columns - 1])])
        );
        pack.block_mut(1)?.fill(9)?;
        assert_eq!(
            (pack.block(2)?.to_vec()?, &pack.flat().to_vec()?[5..8]),
            (views[2].to_vec()?, &[tag([1, 2]), 9, tag([0, 0])][..])
        );
        fails(pack.block(3), ErrorKind::ShapeMismatch, &["\"blocks\"", "no block 3"]);
        fails(Pack::<u8, 2>::zeros(space, [[1, 1], [1 << 32, 0]]), ErrorKind::TooLarge, &["block 1"]);
        fails(Boxes::new(space, [[0..1 << 32]]), ErrorKind::TooLarge, &["box 0"]);
        Ok(())
    }

    fn lanes_blocks_atomics_and_scatters_go_with_boxes(space: &ExecutionSpace) -> Result<()> {
        let (mut u, mut counts) = (
            Pack::<usize, 3>::zeros(space, [[2, 1, 3], [2, 2, 1]])?,
            Pack::<u32, 1>::zeros(space, [[1], [2]])?,
        );
        let (cells, mut cells_of, mut owned) = (
            Boxes::new(space, [[0..1, 0..3], [0..2, 0..1]])?,
            View::<u32, 1>::zeros(space, [2])?,
            View::<u8, 3, LayoutLeft>::zeros(space, [2, 2, 3])?,
        );
        space.pack_for(
            "all",
            cells.fused(),
            (u.lanes_mut(0), counts.atomic(), cells_of.scatter_add(), &mut owned),
            |[b, j, i], (mut u, counts, cells_of, owned)| {
                (u[0], u[1], *owned) = (j, i, 1);
                counts.block(b).at(j).inc();
                cells_of.add(b, 1);
            },
        )?;
        assert_eq!(u.flat().to_vec()?, [0, 0, 0, 0, 1, 2, 0, 1, 0, 0]);
        assert_eq!((counts.flat().to_vec()?, cells_of.to_vec()?), (vec![3, 1, 1], vec![3, 2]));
        assert_eq!(owned.to_vec()?, [1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0]);

        space.parallel_for("swap", 0..2, counts.relaxed(), |b, counts| {
            counts.block(b).set(b, 10 + b as u32)
        })?;
        space.team_for(
            "teams",
            Teams::new(0..2),
            (counts.blocks_mut(), &u),
            |team, b, (mut counts, u), ()| {
                team.for_each(0..counts.len(), &mut counts, |_, count| *count += u[b].extents()[2] as u32);
            },
        )?;
        assert_eq!(counts.flat().to_vec()?, [13, 2, 12]);
        Ok(())
    }

    fn an_index_outside_its_block_is_an_error_and_a_fill_mends_the_pack(
        space: &ExecutionSpace,
    ) -> Result<()> {
        let (mut u, mut short) =
            (Pack::<u32, 1>::zeros(space, [[4], [2]])?, View::<u32, 2>::zeros(space, [2, 3])?);
        let wide = Boxes::new(space, [[0..4], [2..3]])?;
        assert_eq!(
            bounds_of(&panic_of(space, space.pack_reduce("read", &wide, &u, Sum, |[b, i], u| u[b][i])))
                .map(|bounds| bounds.1),
            Some(2)
        );
        assert_eq!(
            bounds_of(&panic_of(space, space.parallel_reduce("block", 2..3, &u, Sum, |b, u| u[b][0])))
                .map(|bounds| bounds.0),
            Some(2)
        );
        fails(
            space.pack_for("view", &wide, &mut short, |_, u| *u = 1),
            ErrorKind::ShapeMismatch,
            &["\"view\"", "[2, 4]"],
        );
        fails(
            space.parallel_for("blocks", [0..3, 0..1], &mut u, |_, u| *u = 1),
            ErrorKind::ShapeMismatch,
            &["block 2"],
        );
        assert_eq!(
            bounds_of(&panic_of(space, space.pack_for("write", &wide, &mut u, |_, u| *u = 1)))
                .map(|bounds| bounds.0),
            Some(2)
        );
        fails(u.block(0)?.to_vec(), ErrorKind::Poisoned, &[]);
        u.flat_mut().fill(2)?;
        assert_eq!(space.pack_reduce("sum", &Boxes::of(&u)?, &u, Sum, |[b, i], u| u[b][i])?, 12);
        Ok(())
    }

    fn a_pack_is_a_field_and_swaps_in_a_graph(space: &ExecutionSpace) -> Result<()> {
        let zeros = |extents: [[usize; 1]; 2]| Pack::zeros(space, extents);
        let mut old =
            Level { density: zeros([[2], [3]])?, widths: View::from_slice(space, [2], &[1.0, 0.5])? };
        let (cells, mut new, mut total) =
            (Boxes::of(&old.density)?, zeros([[2], [3]])?, View::zeros(space, [])?);
        let mut step = space.record(|| {
            space.pack_for("add", &cells, (&old, &mut new), |[b, i], (old, new)| {
                *new = old.density[b][i] + old.widths[b]
            })?;
            space.pack_reduce_into("sum", &cells, &new, Sum, &mut total, |[b, i], new| new[b][i])
        })?;
        for _ in 0..3 {
            step.replay((&cells, &old, &mut new, &mut total))?;
            std::mem::swap(&mut old.density, &mut new);
        }
        assert_eq!((old.density.flat().to_vec()?, total.value()?), (vec![3.0, 3.0, 1.5, 1.5, 1.5], 10.5));
        fails(
            step.replay((&cells, &old, &mut zeros([[3], [2]])?, &mut total)),
            ErrorKind::Recording,
            &["the replay lacks"],
        );
        fails(
            step.replay((&Boxes::new(space, [[0..3], [0..2]])?, &old, &mut new, &mut total)),
            ErrorKind::Recording,
            &["\"boxes\""],
        );
        Ok(())
    }

    /// The launches are large enough for a copy of the kernel without the checks that the first has passed.
    fn other_extents_are_checked_after_repeated_launches(space: &ExecutionSpace) -> Result<()> {
        let (wide, tall) = ([[40, 64]; 8], [[64, 40]; 8]);
        let (fitting, other) = (
            Boxes::new(space, wide.map(|each| each.map(|n| 0..n)))?,
            Boxes::new(space, vec![[0..40, 1..65]; 8])?,
        );
        for (boxes, extents, position) in [(&fitting, tall, 40..64), (&other, wide, 64..65)] {
            let mut target = Pack::<u8, 2>::zeros(space, [[64, 65]; 8])?;
            let mut copy = |boxes: &Boxes<2>, extents| {
                let source = Pack::<u8, 2>::zeros(space, extents)?;
                space.pack_for("copy", boxes, (&source, &mut target), |[b, at @ ..], (source, to)| {
                    *to = source[b][at]
                })
            };
            (0..3).try_for_each(|_| copy(&fitting, wide))?;
            assert!(position.contains(&bounds_of(&panic_of(space, copy(boxes, extents))).unwrap().0));
        }
        Ok(())
    }
);
