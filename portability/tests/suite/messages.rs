//! A kernel's panic has the message that the same code gives on the host.

use std::fmt;

use einkorn::Result;
use einkorn::prelude::*;

use crate::support::{bounds_of, panic_of};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Cell {
    at: [u16; 2],
    density: f32,
    phase: Option<Phase>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Gas,
    Solid(i8),
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cell {}/{}", self.at[0], self.at[1])
    }
}

const CASES: usize = 12;

/// Panics in one of several ways, with values that are made from `i`.
fn fail(case: usize, i: usize) -> usize {
    let (x, phase) = (i as f64 / 3.0, Some(if i == 0 { Phase::Gas } else { Phase::Solid(-(i as i8)) }));
    let cell = Cell { at: [i as u16, 9], density: 0.1 * i as f32, phase };
    match case {
        0 => panic!("index {i} and {x}"),
        1 => panic!("{i:>6} {i:#06x} {x:+.3e} {x:8.2}|{:?} {}", -(i as i128), u128::MAX >> i),
        2 => assert_eq!(i, 3),
        3 => assert_ne!([x; 2], [x, x.abs()], "at {i}"),
        4 => panic!("{cell:?}"),
        5 => panic!("{cell} is {}, {}", i > 3, char::from(b'a' + i as u8)),
        6 => return u8::try_from(100 * i).unwrap().into(),
        7 => return i.checked_sub(9).ok_or(phase).expect("no phase"),
        8 => return x.clamp(x, 1.0) as usize,
        9 => return [1, 2, 3][i..].len(),
        10 => unreachable!("{}", if i > 3 { "large" } else { "small" }),
        _ => panic!("{x:.i$} {{}}"),
    }
    0
}

on_every_space!(
    fn arguments_are_formatted_as_on_the_host(space: &ExecutionSpace) -> Result<()> {
        let (host, seven) = (ExecutionSpace::open("serial")?, View::from_slice(space, [], &[7])?);
        for case in 0..CASES {
            let expected = panic_of(
                &host,
                host.parallel_for("fail", (0..1).host_only(), (), move |_, ()| _ = fail(case, 7)),
            );
            let launch = space.parallel_reduce("fail", 0..1, &seven, Sum, move |_, seven| fail(case, *seven));
            assert_eq!(panic_of(space, launch).to_string(), expected.to_string());
        }
        let launch = space.parallel_for("format", 4..5, (), |i, ()| panic!("index {i:02}"));
        assert_eq!(panic_of(space, launch).message(), "index 04");
        Ok(())
    }

    fn a_message_shows_the_value_that_was_just_stored(space: &ExecutionSpace) -> Result<()> {
        let (x, mut y) = (View::from_slice(space, [1], &[-2])?, View::from_slice(space, [1], &[5])?);
        let launch = space.parallel_for("store", 0..1, (&x, &mut y), |i, (x, y)| {
            *y = x[i];
            assert!(*y > 0, "{y}");
            *y += x[i + 1];
        });
        assert_eq!(panic_of(space, launch).message(), "-2");
        Ok(())
    }

    /// A GPU starts the loads of several checks at once, and must still blame the first.
    fn the_first_check_that_fails_is_reported(space: &ExecutionSpace) -> Result<()> {
        let (x, y) = (View::<u32, 1>::zeros(space, [10])?, View::<u32, 1>::zeros(space, [20])?);
        for (indices, first) in [([11, 0, 30], (11, 10)), ([0, 21, 30], (21, 20)), ([12, 22, 0], (12, 10))] {
            let at = View::from_slice(space, [3], &indices)?;
            let launch = space.parallel_reduce("gather", 0..1, (&at, &x, &y), Sum, |i, (at, x, y)| {
                x[at[i]] + y[at[i + 1]] + x[at[i + 2]]
            });
            assert_eq!(bounds_of(&panic_of(space, launch)), Some(first));
        }
        // The second index is out of bounds, and so is the place of the third.
        let at = View::from_slice(space, [2], &[0, 25])?;
        let launch = space.parallel_reduce("gather", 0..1, (&at, &x, &y), Sum, |i, (at, x, y)| {
            x[at[i]] + y[at[i + 1]] + x[at[i + 2]]
        });
        assert_eq!(bounds_of(&panic_of(space, launch)), Some((25, 20)));
        Ok(())
    }

    fn a_long_message_is_whole_or_says_that_it_is_not(space: &ExecutionSpace) -> Result<()> {
        let launch = space.parallel_for("long", 7..8, (), |i, ()| panic!("{:?}", [i as u8; 2000]));
        let (panic, whole) = (panic_of(space, launch), format!("{:?}", [7; 2000]));
        let is_cut = space.is_gpu()
            && panic.message().starts_with(&whole[..500])
            && panic.message().contains("did not fit");
        assert!(panic.message() == whole || is_cut, "{panic}");
        Ok(())
    }
);
