//! `EINKORN_CHECK_FINITE`. Each test runs in a child that has the variable.

use einkorn::prelude::*;
use einkorn::{Boxes, ErrorKind, Extents, LayoutLeft, Pack, Result};
use num_complex::Complex;

use crate::support::{fails, in_child, is_child, panic_of};

fn is_checked() -> bool {
    if !is_child() {
        in_child(&[("EINKORN_CHECK_FINITE", "1")]);
    }
    is_child()
}

#[track_caller]
fn reports(outcome: Result<()>, message: &str) {
    fails(outcome, ErrorKind::NotFinite, &[message]);
}

on_every_space!(
    fn the_kernel_the_view_and_the_index_are_named(space: &ExecutionSpace) -> Result<()> {
        if !is_checked() {
            return Ok(());
        }
        let mut u = View::<f64, 2, LayoutLeft>::zeros(space, Extents::padded([3, 4], 8))?
            .labelled("u")
            .with_origin([-1, 5]);
        let divide = space
            .parallel_for("divide", Signed([-1..2, 5..9]), &mut u, |[i, j], u| *u = 1.0 / (i + j - 9) as f64);
        reports(divide, "kernel \"divide\" wrote inf to view \"u\", at index [1, 8]");

        let mut v = View::<[Complex<f32>; 2], 1>::zeros(space, [6])?;
        let root = space.parallel_for("root", 0..3, v.slice_mut((1..6).step_by(2))?, |i, v| {
            v[1].im = (1.0 - i as f32).sqrt()
        });
        reports(root, "kernel \"root\" wrote NaN to a view, at index [5]");

        let mut pack = Pack::<f32, 2>::zeros(space, [[2, 2], [0, 1], [1, 3]])?.labelled("pack");
        let logarithm = space
            .pack_for("log", &Boxes::of(&pack)?, &mut pack, |[b, _, i], u| *u = ((4 - b - i) as f32).ln());
        reports(logarithm, "wrote -inf to view \"pack\", at index [0, 2] of block 2");

        let (mut sums, mut total) = (View::<f64, 1>::zeros(space, [4])?, View::<f64, 0>::zeros(space, [])?);
        reports(
            space.parallel_for("scatter", 0..2, sums.scatter_add(), |_, sums| sums.add(3, f64::MAX)),
            "at index [3]",
        );
        reports(
            space.parallel_reduce_into("total", 0..2, (), Sum, &mut total, |_, ()| f64::MAX),
            "\"total\" wrote inf",
        );
        for _ in 0..2 {
            let new = space.parallel_init("new", 0..4, View::uninit(space, [4])?, (), |_, ()| f64::NAN);
            reports(new.map(drop), "at index [0]");
        }
        Ok(())
    }

    fn only_what_a_kernel_has_changed_is_reported_also_in_a_graph(space: &ExecutionSpace) -> Result<()> {
        if !is_checked() {
            return Ok(());
        }
        let (mut nearest, mut x) = (
            View::<f64, 1>::uninit(space, [4])?.fill(f64::INFINITY)?,
            View::from_slice(space, [1], &[2.0_f64])?,
        );
        space.parallel_for("nearest", 0..2, nearest.scatter(Min), |i, nearest| nearest.add(i, 1.0))?;
        let mut graph = space.record(|| {
            nearest.fill(f64::INFINITY)?;
            space.parallel_for("lower", 0..1, &mut x, |_, x| *x -= 1.0)?;
            space.parallel_for("invert", 0..1, &mut x, |_, x| *x = 1.0 / *x)
        })?;
        graph.replay((&mut nearest, &mut x))?;
        reports(graph.replay((&mut nearest, &mut x)), "kernel \"invert\" wrote inf");
        assert_eq!(
            panic_of(space, space.parallel_for("panic", 0..1, &mut x, |_, _| panic!("no"))).message(),
            "no"
        );
        Ok(())
    }
);

#[test]
fn another_value_of_the_variable_is_refused() {
    if !is_child() {
        return drop(in_child(&[("EINKORN_CHECK_FINITE", "yes")]));
    }
    let launch = ExecutionSpace::open("serial")
        .and_then(|space| space.parallel_for("any", (0..1).host_only(), (), |_, ()| ()));
    fails(launch, ErrorKind::InvalidName, &["EINKORN_CHECK_FINITE"]);
}
