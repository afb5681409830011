//! What newcomers write, and the type checker rejects.

use einkorn::prelude::*;
use einkorn::{Boxes, Pack, Plain, Result};

fn captured_view(space: &ExecutionSpace, x: View<f64, 1>) -> Result<usize> {
    space.parallel_reduce("peek", 0..8, (), Sum, move |_, ()| x.len())
}

fn wrong_rank(space: &ExecutionSpace, u: &View<f64, 2>, v: &mut View<f64, 2>) -> Result<()> {
    space.parallel_for("range", 0..8, &mut *v, |_, _| ())?;
    space.parallel_for("index", 0..8, u, |i, u| _ = u[i])?;
    u.slice(0..8).map(drop)
}

fn not_an_argument(space: &ExecutionSpace, dt: f64) -> Result<()> {
    space.parallel_for("scalar", 0..8, dt, |_, _| ())
}

fn indexed_capture(space: &ExecutionSpace, outer: &View<f64, 1>, y: &mut View<f64, 1>) -> Result<()> {
    space.parallel_for("smooth", 1..7, y, |i, y| {
        let middle = outer[i];
        *y = outer[i - 1] + middle + outer[i + 1];
    })
}

fn indexed_output(space: &ExecutionSpace, x: &View<f64, 1>, y: &mut View<f64, 1>) -> Result<()> {
    space.parallel_for("copy", 0..8, (x, y), |i, (x, y)| y[i] = x[i])
}

fn indexed_on_host(x: &View<f64, 1>) -> f64 {
    x[0] + x[1] + x[2]
}

fn captured_pack(space: &ExecutionSpace, boxes: &Boxes<1>, old: &Pack<f64, 1>, new: &mut Pack<f64, 1>) -> Result<()> {
    space.pack_for("blocks", boxes, new, |[b, i], new| *new = old[b][i] + old[b][i + 1])
}

fn par_for<F>(space: &ExecutionSpace, n: usize, z: &mut View<f64, 1>, body: F) -> Result<()>
where
    F: Fn(usize, &mut f64) + Plain + 'static,
{
    space.parallel_for("wrapped", 0..n, z, move |i, z| body(i, z))
}

fn through_a_wrapper(space: &ExecutionSpace, seen: &View<f64, 1>, z: &mut View<f64, 1>) -> Result<()> {
    par_for(space, 8, z, |i, z| *z = seen[i] + seen[i + 1])?;
    par_for(space, 8, z, |i, z| z[i] = 1.0)
}

fn moved_by_a_tuple(space: &ExecutionSpace, x: &View<f64, 1>, y: &mut View<f64, 1>) -> Result<()> {
    space.parallel_for("first", 0..8, (x, y), |i, (x, y)| *y = x[i])?;
    space.parallel_for("again", 0..8, (x, y), |i, (x, y)| *y += x[i])
}

#[derive(einkorn::Arguments)]
struct Mesh {
    x: View<f64, 1>,
    names: Vec<String>,
}

struct Solver {
    x: View<f64, 1>,
    dt: f64,
}

impl Solver {
    fn captured_field(&self, space: &ExecutionSpace) -> Result<f64> {
        space.parallel_reduce("step", 0..8, &self.x, Sum, move |i, x| self.dt * x[i])
    }

    fn borrowed_local(&mut self, space: &ExecutionSpace) -> Result<()> {
        let dt = self.dt;
        space.parallel_for("step", 0..8, &mut self.x, |_, x| *x += dt)
    }

    fn written_twice(&mut self, space: &ExecutionSpace) -> Result<()> {
        space.parallel_for("swap", 0..8, (&mut self.x, &mut self.x), |_, _| ())
    }
}

fn main() {}
