//! Each race within a team that the types prevent.

#![allow(unused)]

use einkorn::Scratch;
use einkorn::prelude::*;

/// A team's body, which every thread of a block runs, cannot write.
fn writing_in_the_body(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    space.team_for("all", Teams::new(0..8), &mut v, |_, _, mut own, ()| *own += 1.0)
}

/// A team's body cannot use an atomic, which would count each thread.
fn atomics_in_the_body(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    space.team_for("all", Teams::new(0..8), v.atomic(), |_, _, v, ()| v.at(0).add(1.0))
}

/// A nested call cannot read scratch that it writes.
fn reading_written_scratch(space: &ExecutionSpace) -> einkorn::Result<()> {
    let teams = Teams::new(0..8).scratch(Scratch::<f64, 1>::new([8]));
    space.team_for("shift", teams, (), |team, _, (), mut row| {
        team.for_each(1..8, &mut row, |i, x| *x = row[i - 1]);
    })
}

/// A nested closure cannot assign to a variable of the body.
fn writing_a_variable_of_the_body(space: &ExecutionSpace) -> einkorn::Result<()> {
    space.team_for("count", Teams::new(0..8), (), |team, _, (), ()| {
        let mut sum = 0;
        team.for_each(0..8, (), |i, ()| sum += i);
    })
}

/// A nested closure, which only some threads run, cannot make a call of the team's.
fn nesting_a_team_call(space: &ExecutionSpace) -> einkorn::Result<()> {
    space.team_for("split", Teams::new(0..8), (), |team, _, (), ()| {
        team.vectors().for_each(0..8, (), |_, _, ()| team.single((), |()| ()));
    })
}

fn main() {}
