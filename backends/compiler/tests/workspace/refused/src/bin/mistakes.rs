//! What newcomers write, and the type checker rejects.

use einkorn::Result;
use einkorn::prelude::*;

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
    x[0]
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
