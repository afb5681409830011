//! A team's scratch, at both levels, and the limits of teams.

use bytemuck::{Pod, Zeroable};
use einkorn::ErrorKind::{InvalidArgument, TooLarge};
use einkorn::prelude::*;
use einkorn::{Result, Scratch};

use crate::support::{Triple, assert_same, fails, is_opencl, scaled};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(128))]
struct Line([u8; 128]);

/// Each team fills `len` bytes, and counts those that it finds wrong, before or after, into `wrong`.
fn fill_and_check(space: &ExecutionSpace, len: usize, salt: usize, wrong: &mut View<usize, 0>) -> Result<()> {
    let league = 0..scaled(space, 700, if len > 1 << 16 { 1 } else { 7 }, 2);
    let teams = Teams::new(league).scratch((Scratch::<u8, 1>::new([len]), Scratch::new([3, 1000]).large()));
    space.team_reduce_into("fill", teams, (), Sum, wrong, move |team, number, (), (mut near, mut far)| {
        let byte = move |i: usize| (i / 3 + number + salt) as u8;
        let mut wrong =
            team.reduce(0..len, &mut near, Sum, |i, x| usize::from(std::mem::replace(x, byte(i)) != 0));
        wrong += team.reduce([0..3, 0..1000], &mut far, Sum, |[i, j], x: &mut u8| {
            usize::from(std::mem::replace(x, byte(i * j)) != 0)
        });
        wrong += team.reduce(0..len, (), Sum, |i, ()| usize::from(near[len - 1 - i] != byte(len - 1 - i)));
        wrong + team.reduce([0..1000, 0..3], (), Sum, |[j, i], ()| usize::from(far[[i, j]] != byte(i * j)))
    })
}

on_every_space!(
    fn arrays_of_scratch_are_aligned_and_disjoint(space: &ExecutionSpace) -> Result<()> {
        let teams = Teams::new(0..3).scratch(Scratch::<i32, 1>::new([1]));
        let sum = space.team_reduce("one", teams, (), Sum, |team, number, (), mut one| {
            team.single(&mut one, |mut one| one[0] -= number as i32);
            one[0]
        })?;
        assert_eq!(sum, -3);

        let parts = (Scratch::<u8, 1>::new([3]), Scratch::<f64, 1>::new([1]), Scratch::<Line, 1>::new([1]));
        let teams = Teams::new(0..3).scratch(parts);
        let found =
            space.team_reduce("mixed", teams, (), (Sum, Sum), |team, _, (), (mut a, mut b, mut c)| {
                team.single((&mut b, &mut c), |(mut b, mut c)| (b[0], c[0]) = (0.5, Line([1; 128])));
                team.for_each(0..3, &mut a, |_, a| *a = 255);
                let misplaced = (&raw const b[0]).addr() % 8 + (&raw const c[0]).addr() % 128;
                (f64::from(a[0] & a[1] & a[2]) + b[0] + f64::from(c[0].0[0]), misplaced)
            })?;
        assert_eq!(found, (3.0 * 256.5, 0));
        Ok(())
    }

    fn scratch_is_zeroed_and_private_up_to_the_limit_on_two_streams(space: &ExecutionSpace) -> Result<()> {
        let (other, most) = (space.instance()?, space.team_limits().scratch_bytes);
        assert!(most >= if is_opencl(space) { 12 << 10 } else { 60 << 10 }, "{most}");
        let mut wrong = [View::from_slice(space, [], &[1])?, View::from_slice(&other, [], &[1])?];
        for len in [0, 4097, most] {
            fill_and_check(space, len, 1, &mut wrong[0])?;
            fill_and_check(&other, len, 2, &mut wrong[1])?;
            assert_eq!([wrong[0].value()?, wrong[1].value()?], [0, 0], "{len} bytes");
        }
        Ok(())
    }

    fn a_replay_gets_fresh_scratch(space: &ExecutionSpace) -> Result<()> {
        let mut wrong = View::from_slice(space, [], &[1])?;
        let len = space.team_limits().scratch_bytes.min(50_000);
        let mut graph = space.record(|| fill_and_check(space, len, 3, &mut wrong))?;
        for _ in 0..2 {
            wrong.fill(1)?;
            graph.replay(&mut wrong)?;
            assert_eq!(wrong.value()?, 0);
        }
        Ok(())
    }

    fn atomics_on_scratch_take_any_element(space: &ExecutionSpace) -> Result<()> {
        let mut out = View::<[u64; 5], 2>::zeros(space, [3, 7])?;
        let parts = (
            Scratch::<u8, 1>::new([7]),
            Scratch::<f32, 1>::new([7]),
            Scratch::<i64, 1>::new([7]),
            Scratch::<Triple, 1>::new([7]),
            Scratch::<f64, 1>::new([7]).large(),
        );
        let teams = Teams::new(0..3).scratch(parts);
        space.team_for(
            "bins",
            teams,
            out.lanes_mut(1),
            |team, _, mut out, (mut a, mut b, mut c, mut d, mut e)| {
                let bins = (a.atomic(), b.atomic(), c.atomic(), d.atomic(), e.atomic());
                team.for_each(0..700, bins, |i, (a, b, c, d, e)| {
                    a.at(i % 7).add(3);
                    b.at(i % 7).add(0.5);
                    c.at(i % 7).fetch_min(-(i as i64));
                    d.at(i % 7).add(Triple(1, 2, 3));
                    e.at(i % 7).add(2.0);
                });
                team.for_each(0..7, &mut out, |k, out| {
                    *out = [a[k].into(), b[k] as u64, -c[k] as u64, d[k].0 + d[k].2, e[k] as u64];
                });
            },
        )?;
        let expected: Vec<_> = (0..21).map(|k| [300 % 256, 50, 693 + k % 7, 400, 200]).collect();
        assert_same(&out.to_vec()?, &expected, ());
        Ok(())
    }

    fn a_request_past_a_limit_states_the_limit(space: &ExecutionSpace) -> Result<()> {
        let limits = space.team_limits();
        let run = |lanes, extents| {
            let teams = Teams::new(0..1).vector_length(lanes).scratch(Scratch::<u8, 2>::new(extents));
            space.team_for("greedy", teams, (), |_, _, (), _| ())
        };
        let [lanes, bytes] = [limits.vector_length, limits.scratch_bytes];
        fails(run(1, [1, bytes + 1]), TooLarge, &["greedy", &format!("allows {bytes}"), "Scratch::large"]);
        fails(run(1, [1 << 40, 1 << 40]), TooLarge, &["greedy", "can address"]);
        fails(run(2 * lanes, [1, 1]), TooLarge, &["greedy", &format!("allows {lanes}")]);
        fails(run(3, [1, 1]), InvalidArgument, &["power of two"]);
        fails(run(0, [1, 1]), InvalidArgument, &["power of two"]);
        run(lanes, [1, bytes])
    }
);
