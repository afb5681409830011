//! Each race on a view that the types prevent.

#![allow(unused)]

use einkorn::prelude::*;

/// One view cannot be both written and read.
fn written_and_read(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    space.parallel_for("shift", 1..8, (&mut v, &v), |i, (to, from)| *to = from[i - 1])
}

/// One view cannot be written in two ways.
fn written_twice(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    space.parallel_for("mix", 0..8, (v.atomic(), &mut v), |_, (all, own)| *own = all.at(0).load())
}

/// A view that is shared cannot be written.
fn writing_what_is_shared(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    space.parallel_for("first", 0..8, &v, |_, mut v| v[0] = 1.0)
}

/// The target of a scatter cannot be read.
fn reading_a_scatter(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    space.parallel_for("double", 0..8, v.scatter_add(), |i, v| v.add(i, v[0]))
}

/// An accessor cannot outlive its iteration.
fn keeping_an_accessor(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    thread_local!(static KEPT: std::cell::Cell<Option<&'static mut f64>> = None.into());
    space.parallel_for("keep", 0..8, &mut v, |_, v| KEPT.set(Some(v)))
}

/// An atomic accessor cannot reach another thread, because on `serial` its operations are plain ones.
fn sending_an_atomic(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    space.parallel_for("spawn", (0..8).host_only(), v.atomic(), |_, v| {
        std::thread::scope(|scope| _ = scope.spawn(move || v.at(0).store(1.0)));
    })
}

/// A kernel cannot borrow a local, since it may run after the call returns.
fn borrowing_a_local(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    let a = 2.0;
    space.parallel_for("scale", 0..8, &mut v, |_, v| *v *= a)
}

/// An element cannot hide a shared cell.
fn hiding_a_cell(space: &ExecutionSpace, v: View<std::sync::atomic::AtomicU32, 1>) -> einkorn::Result<()> {
    space.parallel_for("hide", 0..8, &v, |_, _| ())
}

/// Iterations cannot share a variable.
fn sharing_a_variable(space: &ExecutionSpace) -> einkorn::Result<()> {
    let mut total = 0;
    space.parallel_for("count", 0..8, (), move |i, ()| total += i)
}

/// A view cannot be captured, since the launch would not know of it.
fn capturing_a_view(space: &ExecutionSpace, v: View<f64, 1>) -> einkorn::Result<usize> {
    space.parallel_reduce("peek", 0..8, (), Sum, move |_, ()| v.len())
}

/// An iteration owns a lane only if the range has one axis less than the view.
fn lane_of_the_wrong_rank(space: &ExecutionSpace, mut v: View<f64, 2>) -> einkorn::Result<()> {
    space.parallel_for("clash", [0..8, 0..8], v.lanes_mut(1), |_, mut row| row[0] += 1.0)
}

/// An iteration owns an element only if the range has the view's rank.
fn element_of_the_wrong_rank(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    space.parallel_for("clash", [0..8, 0..8], &mut v, |_, v| *v += 1.0)
}

/// Two slices of one view cannot be written and read, except by a split.
fn overlapping_slices(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    space.parallel_for("shift", 0..4, (v.slice_mut(0..4)?, v.slice(1..5)?), |i, (to, from)| *to = from[i])
}

/// Strides that overlap cannot be written.
fn overlapping_strides(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    let mut same = v.view().restride([8], [0])?;
    same.fill(1.0)
}

/// A slice cannot outlive its view, or its size.
fn resizing_under_a_slice(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    let head = v.slice(0..4)?;
    v.resize([2])?;
    head.to_vec().map(drop)
}

/// Two views cannot swap their elements behind their owners.
fn swapping_spans(space: &ExecutionSpace, mut v: View<f64, 1>, mut w: View<f64, 1>) -> einkorn::Result<()> {
    std::mem::swap::<Span<f64, 1>>(&mut v, &mut w);
    Ok(())
}

/// A copy cannot have one view on both sides.
fn copying_onto_itself(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    deep_copy(&mut v, &v)
}

/// A kernel cannot write a view that the host is reading.
fn writing_under_a_mirror(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    let mut mirror = einkorn::Mirror::new();
    let seen = mirror.read(&v)?;
    space.parallel_for("clear", 0..8, &mut v, |_, v| *v = 0.0)?;
    Ok(println!("{}", seen[0]))
}

/// A replay cannot write a view that the host is reading.
fn replaying_under_a_reader(space: &ExecutionSpace, mut v: View<f64, 1>, mut graph: einkorn::Graph) -> einkorn::Result<()> {
    let seen = v.host()?;
    graph.replay(&mut v)?;
    Ok(println!("{}", seen[0]))
}

/// The two sides of a dual view cannot be held at once.
fn both_sides_of_a_dual_view(space: &ExecutionSpace, mut v: einkorn::DualView<f64, 1>) -> einkorn::Result<()> {
    let mut host = v.host_mut()?;
    v.device_mut()?.fill(1.0)?;
    Ok(host[0] = 2.0)
}

/// A list that is not checked selects nothing.
fn selecting_by_an_unchecked_list(space: &ExecutionSpace, mut v: View<f64, 1>, list: View<usize, 1>) -> einkorn::Result<()> {
    space.parallel_for("twice", 0..8, v.select_mut(&list), |_, v| *v += 1.0)
}

/// A checked list cannot be changed.
fn changing_a_checked_list(space: &ExecutionSpace, mut list: einkorn::UniqueIndices) -> einkorn::Result<()> {
    list.fill(0)
}

/// Offsets do not stand in for distinct indices.
fn selecting_by_offsets(space: &ExecutionSpace, mut v: View<f64, 1>, list: einkorn::Offsets) -> einkorn::Result<()> {
    space.parallel_for("twice", 0..8, v.select_mut(&list), |_, v| *v += 1.0)
}

/// A view that is appended to cannot be read.
fn reading_while_appending(space: &ExecutionSpace, mut v: View<f64, 1>, mut len: usize) -> einkorn::Result<()> {
    space.parallel_for("grow", 0..8, (v.append(&mut len), &v), |i, (new, old)| new.push(old[i]))
}

/// A number that can tear cannot be relaxed.
fn relaxing_what_tears(space: &ExecutionSpace, mut v: View<u128, 1>) -> einkorn::Result<()> {
    space.parallel_for("tear", 0..8, v.relaxed(), |_, _| ())
}

/// Unchecked sharing needs `unsafe`.
fn sharing_without_unsafe(space: &ExecutionSpace, mut v: View<f64, 1>) -> einkorn::Result<()> {
    space.parallel_for("race", 0..8, v.shared_mut(), |_, mut v| v[0] += 1.0)
}

/// Memory that is not initialised is no argument.
fn passing_uninitialised_memory(space: &ExecutionSpace, v: einkorn::Uninit<f64, 1>) -> einkorn::Result<()> {
    space.parallel_for("peek", 0..8, &v, |_, _| ())
}

/// A reduction cannot read its own result.
fn reading_the_result(space: &ExecutionSpace, mut v: View<f64, 0>) -> einkorn::Result<()> {
    space.parallel_reduce_into("loop", 0..8, &v, Sum, &mut v, |_, v| *v)
}

/// A lane cannot reach another thread.
fn sending_a_lane(space: &ExecutionSpace, mut v: View<f64, 2>) -> einkorn::Result<()> {
    space.parallel_for("spawn", (0..8).host_only(), v.lanes_mut(1), |_, mut row| {
        std::thread::scope(|scope| _ = scope.spawn(move || row[0] = 1.0));
    })
}

/// What writes a container stays on its iteration's thread.
fn sharing_a_map(map: &einkorn::containers::AtomicMap<'_, u32>) {
    std::thread::scope(|scope| drop(scope.spawn(|| map.insert(1, ()))));
}

fn main() {}

#[derive(einkorn::Arguments)]
struct Fields {
    old: View<f64, 1>,
    new: View<f64, 1>,
}

/// A field that is split off to be written cannot be read with the rest.
fn reading_the_field_that_was_split_off(space: &ExecutionSpace, fields: &mut Fields) -> einkorn::Result<()> {
    space.parallel_for("race", 1..8, fields.split_new(), |i, (rest, new)| *new = rest.new[i - 1])
}

/// All threads of a team have the same elements of a struct.
fn writing_a_struct_outside_a_nested_call(space: &ExecutionSpace, fields: &mut Fields) -> einkorn::Result<()> {
    space.team_for("race", Teams::new(0..8), fields, |_, _, own, ()| *own.new = 1.0)
}
