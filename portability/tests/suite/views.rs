//! Views: copies, reading, own elements and tuples of arguments.

use bytemuck::{Pod, Zeroable};
use einkorn::prelude::*;
use einkorn::{Element, Read, Result};

use crate::support::{assert_same, indices, needs_a_gpu, tag, whole};

/// Each iteration adds its own tag to the element at the opposite corner of another view.
fn mirror<const N: usize>(space: &ExecutionSpace, extents: [usize; N]) -> Result<()> {
    let tags: Vec<u64> = indices(extents).into_iter().map(tag).collect();
    let from = View::from_slice(space, extents, &tags)?;
    let mut to = View::<[u64; 2], N>::zeros(space, extents)?;
    assert_eq!((to.extents(), to.len(), to.is_empty()), (extents, tags.len(), tags.is_empty()));

    space.parallel_for("mirror", whole(extents), (&from, &mut to), |index, (from, to)| {
        let opposite: [usize; N] = std::array::from_fn(|axis| from.extents()[axis] - 1 - index[axis]);
        *to = [tag(index), from[opposite]];
    })?;
    let expected: Vec<_> = tags.iter().zip(tags.iter().rev()).map(|(&own, &far)| [own, far]).collect();
    assert_same(&to.to_vec()?, &expected, extents);
    Ok(())
}

fn fill_and_copy<T>(space: &ExecutionSpace, len: usize, element: impl Fn(usize) -> T) -> Result<()>
where
    T: Element + Zeroable + PartialEq + std::fmt::Debug,
{
    let mut view = View::<T, 1>::zeros(space, [len])?;
    assert_same(&view.to_vec()?, &vec![T::zeroed(); len], len);
    view.fill(element(1))?;
    assert_same(&view.to_vec()?, &vec![element(1); len], len);
    let elements: Vec<T> = (0..len).map(element).collect();
    view.copy_from_slice(&elements)?;
    assert_same(&view.to_vec()?, &elements, len);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(128))]
struct Line([u32; 32]);

on_every_space!(
    fn ranks_0_to_8_are_read_and_written_in_row_major_order(space: &ExecutionSpace) -> Result<()> {
        mirror(space, [])?;
        mirror(space, [259])?;
        mirror(space, [7, 37])?;
        mirror(space, [3, 5, 19])?;
        mirror(space, [2, 7, 3, 5])?;
        mirror(space, [3, 2, 5, 1, 7])?;
        mirror(space, [2, 3, 1, 4, 5, 3])?;
        mirror(space, [3, 2, 2, 3, 1, 5, 2])?;
        mirror(space, [2, 3, 2, 1, 3, 2, 2, 3])
    }

    fn an_empty_view_goes_wherever_a_view_goes(space: &ExecutionSpace) -> Result<()> {
        mirror(space, [0])?;
        mirror(space, [0, 3])?;
        mirror(space, [4, 0, 3])?;

        let mut empty = View::<f64, 3>::zeros(space, [usize::MAX, usize::MAX, 0])?;
        empty.fill(1.5)?;
        empty.copy_from_slice(&[])?;
        assert_eq!(empty.to_vec()?, [0.0; 0]);
        let seen = space.parallel_reduce("peek", 0..3, &empty, Sum, |_, empty| {
            [empty.len(), empty.as_slice().unwrap().len(), usize::from(empty.is_empty())]
        })?;
        assert_eq!(seen, [0, 0, 3]);
        Ok(())
    }

    fn fills_and_copies_keep_every_byte(space: &ExecutionSpace) -> Result<()> {
        // The longer ones pass 64 KiB, where a copy is shared out and a fill starts to double.
        for len in [0, 1, 3, 1000, 30_001] {
            fill_and_copy(space, len, |k| k as u8)?;
            fill_and_copy(space, len, |k| k as f64 + 0.1)?;
            fill_and_copy(space, len, |k| [k as u8, (k >> 8) as u8, 3, 4, 5, 6, 7])?;
            fill_and_copy(space, len, |_| ())?;
        }
        fill_and_copy(space, 3, |k| std::array::from_fn::<u32, 17_000, _>(|j| (j + k) as u32))
    }

    fn zeros_are_zero_in_reused_memory(space: &ExecutionSpace) -> Result<()> {
        for _ in 0..4 {
            let mut view = View::<u32, 1>::zeros(space, [5000])?;
            assert_same(&view.to_vec()?, &[0; 5000], ());
            view.fill(0xDEAD_BEEF)?;
        }
        Ok(())
    }

    fn elements_keep_their_alignment(space: &ExecutionSpace) -> Result<()> {
        let _odd = View::<u8, 1>::zeros(space, [3])?;
        let mut lines = View::<Line, 1>::zeros(space, [5])?;
        space.parallel_for("place", 0..5, &mut lines, |i, line| {
            let address = std::ptr::from_mut(line).addr();
            *line = Line([i as u32; 32]);
            line.0[0] = (address % 256) as u32;
        })?;
        for (i, line) in lines.to_vec()?.into_iter().enumerate() {
            assert_eq!((line.0[0] % 128, &line.0[1..]), (0, &[i as u32; 31][..]));
        }
        Ok(())
    }

    fn elements_need_not_be_numbers(space: &ExecutionSpace) -> Result<()> {
        let letters = View::from_slice(space, [4], &['a', 'Z', 'q', '7'])?;
        let mut lower = View::<bool, 1>::zeros(space, [4])?;
        space.parallel_for("case", 0..4, (&letters, &mut lower), |i, (letters, lower)| {
            *lower = letters[i].is_ascii_lowercase();
        })?;
        assert_eq!(lower.to_vec()?, [true, false, true, false]);
        Ok(())
    }

    fn a_stencil_reads_its_neighbours_and_leaves_the_border(space: &ExecutionSpace) -> Result<()> {
        fn around(u: Read<'_, i64, 2>, [i, j]: [usize; 2]) -> i64 {
            u[[i - 1, j]] + 2 * u[[i + 1, j]] + 3 * u[[i, j - 1]] + 4 * u[[i, j + 1]]
        }
        let (rows, columns) = (9, 301);
        let mut random = fastrand::Rng::with_seed(1);
        let host: Vec<i64> = (0..rows * columns).map(|_| random.i64(-1000..1000)).collect();
        let u = View::from_slice(space, [rows, columns], &host)?;
        let mut v = View::zeros(space, [rows, columns])?;
        space.parallel_for("stencil", [1..rows - 1, 1..columns - 1], (&u, &mut v), |index, (u, v)| {
            *v = around(u, index);
        })?;

        let mut expected = vec![0; host.len()];
        for i in 1..rows - 1 {
            for k in i * columns + 1..(i + 1) * columns - 1 {
                expected[k] = host[k - columns] + 2 * host[k + columns] + 3 * host[k - 1] + 4 * host[k + 1];
            }
        }
        assert_same(&v.to_vec()?, &expected, ());
        Ok(())
    }

    fn a_read_view_is_also_a_slice(space: &ExecutionSpace) -> Result<()> {
        let table = View::from_slice(space, [2, 3], &[1_u32, 2, 3, 4, 5, 6])?;
        let mut sums = View::<u32, 1>::zeros(space, [7])?;
        space.parallel_for("prefix", 0..7, (&table, &mut sums), |i, (table, sum)| {
            *sum = table.as_slice().unwrap().iter().take(i).sum();
        })?;
        assert_eq!(sums.to_vec()?, [0, 1, 3, 6, 10, 15, 21]);
        Ok(())
    }

    fn nested_tuples_mix_every_kind_of_argument(space: &ExecutionSpace) -> Result<()> {
        let n = 70;
        let x = View::from_slice(space, [n], &(0..n as u32).collect::<Vec<_>>())?;
        let mut own = View::<u8, 1>::zeros(space, [n])?;
        let mut rows = View::<u32, 2>::zeros(space, [n, 2])?;
        let mut count = View::<u32, 0>::zeros(space, [])?;
        let mut halves = View::<f64, 1>::zeros(space, [2])?;
        let args = ((&x, &x), (), (&mut own, (rows.lanes_mut(1),)), count.atomic(), halves.scatter_add());
        space.parallel_for("all", 0..n, args, |i, ((x, again), (), (own, (mut row,)), count, halves)| {
            *own = x[i] as u8 + 1;
            row[1] = again[i];
            count.at([]).fetch_add(1);
            halves.add(i % 2, 0.5);
        })?;
        assert_eq!(own.to_vec()?, (1..=70).collect::<Vec<_>>());
        assert_eq!(rows.to_vec()?, (0..70).flat_map(|i| [0, i]).collect::<Vec<_>>());
        assert_eq!((count.to_vec()?, halves.to_vec()?), (vec![70], vec![17.5; 2]));
        Ok(())
    }

    fn sixteen_arguments_arrive_in_order(space: &ExecutionSpace) -> Result<()> {
        let views = (1..16_u64).map(|k| View::from_slice(space, [], &[k])).collect::<Result<Vec<_>>>()?;
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o] = &views[..] else { unreachable!() };
        let mut out = View::<u64, 0>::zeros(space, [])?;
        let args = (a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, &mut out);
        space.parallel_for(
            "digits",
            [],
            args,
            |[], (a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, out)| {
                *out =
                    [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o].iter().fold(0, |all, v| all << 4 | v[[]]);
            },
        )?;
        assert_eq!(out.to_vec()?, [0x123_4567_89AB_CDEF]);
        Ok(())
    }

    fn launches_and_copies_happen_in_program_order(space: &ExecutionSpace) -> Result<()> {
        let n = 300;
        let mut random = fastrand::Rng::with_seed(2);
        let (mut x, mut y) = (View::<u32, 1>::zeros(space, [n])?, View::<u32, 1>::zeros(space, [n])?);
        let (mut host_x, mut host_y) = (vec![0_u32; n], vec![0_u32; n]);
        for _ in 0..40 {
            let k = random.u32(..);
            match random.u8(..6) {
                0 => {
                    y.fill(k)?;
                    host_y.fill(k);
                }
                1 => {
                    host_y.fill_with(|| random.u32(..));
                    y.copy_from_slice(&host_y)?;
                }
                _ => {}
            }
            space.parallel_for("step", 0..n, (&x, &mut y), move |i, (x, y)| {
                *y = y.rotate_left(3) ^ x[(i + 7) % n].wrapping_add(k);
            })?;
            for (i, y) in host_y.iter_mut().enumerate() {
                *y = y.rotate_left(3) ^ host_x[(i + 7) % n].wrapping_add(k);
            }
            (x, y, host_x, host_y) = (y, x, host_y, host_x);
        }
        assert_eq!((x.to_vec()?, y.to_vec()?), (host_x, host_y));
        Ok(())
    }

    fn huge_offsets_pass_32_bits(space: &ExecutionSpace) -> Result<()> {
        needs_a_gpu(space, "it takes 4 GiB");
        let mut bytes = View::<u8, 3>::zeros(space, [32768, 33, 4096])?;
        space.parallel_for("mark", [32767..32768, 32..33, 0..1], &mut bytes, |_, byte| *byte = 99)?;
        let all = 0..bytes.len();
        let found = space.parallel_reduce("find", all, &bytes, Sum, |k, bytes| {
            let byte = usize::from(bytes.as_slice().unwrap()[k]);
            [byte, if byte == 0 { 0 } else { k }]
        })?;
        assert_eq!(found, [99, (32767 * 33 + 32) * 4096]);
        Ok(())
    }
);
