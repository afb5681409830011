//! A step of the example `hydro`: its time step and both stages, always from the same noise. The size is the cells
//! along a side.

#[path = "../../../examples/src/gas.rs"]
mod gas;
#[path = "../../../examples/src/bin/hydro/scheme.rs"]
mod scheme;

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::{Digest, Output, uniform};
use scheme::{GHOSTS, State, stable_ratio, stage};

pub const CASE: Case = Case {
    name: "hydro_step",
    prepare,
    bytes: None,
    baselines: &[Baseline::cuda(include_str!("hydro.cu"), &[&[4096]])],
};

impl Output for State {
    /// The energy depends on every field.
    fn digest(&self) -> Result<Digest> {
        View::<f64, 2>::uninit(self.energy.space(), self.energy.extents())?.copy_from(&self.energy)?.digest()
    }
}

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let side = size[0] + 2 * GHOSTS;
    let noise = || -> Result<State> {
        let mut state = State::new(space, [size[0]; 2])?;
        for (k, (field, least)) in state.fields().into_iter().zip([1.0, -0.25, -0.25, 2.0]).enumerate() {
            let field = field.slice_mut((.., ..))?;
            space.parallel_for("noise", [0..side, 0..side], field, move |[y, x], cell| {
                *cell = least + 0.5 * uniform(k, y * side + x)
            })?;
        }
        Ok(state)
    };
    let (old, mut halfway) = (noise()?, noise()?);
    Ok(Workload::new(noise()?, move |space, new| {
        let ratio = stable_ratio(space, &old)?;
        stage(space, old.cells(), &old, &mut halfway, 0.0, ratio)?;
        stage(space, old.cells(), &halfway, new, 0.5, ratio)
    }))
}
