//! Finite volumes for the Euler equations in two dimensions, with Heun's two stages.

use std::ops::Range;

use einkorn::prelude::*;
use einkorn::{Item, Result, WithOrigin};

use super::gas::{Conserved, Ideal, flux};

pub const EOS: Ideal<f64> = Ideal(1.4);

/// The ghost cells on each side.
pub const GHOSTS: usize = 2;

/// The fraction of a cell that waves may cross in a step, in both directions together.
const COURANT: f64 = 0.8;

/// One quantity on the grid. It is indexed `[y, x]`, with `[0, 0]` at the first cell that is not a ghost.
pub type Field = View<f64, 2, WithOrigin>;

/// The conserved quantities of each cell, per unit volume.
#[derive(einkorn::Arguments)]
pub struct State {
    pub density: Field,
    pub momentum_x: Field,
    pub momentum_y: Field,
    pub energy: Field,
}

/// `u` is the velocity along x, unless the gas is [`turned`].
pub type Gas = super::gas::Gas<f64, 1>;

impl State {
    /// Zeros, for this many cells without the ghosts.
    pub fn new(space: &ExecutionSpace, cells: [usize; 2]) -> Result<Self> {
        let field = |label| -> Result<Field> {
            let view = View::zeros(space, cells.map(|n| n + 2 * GHOSTS))?;
            Ok(view.labelled(label).with_origin([-(GHOSTS as isize); 2]))
        };
        Ok(Self {
            density: field("density")?,
            momentum_x: field("momentum x")?,
            momentum_y: field("momentum y")?,
            energy: field("energy")?,
        })
    }

    pub fn fields(&mut self) -> [&mut Field; 4] {
        [&mut self.density, &mut self.momentum_x, &mut self.momentum_y, &mut self.energy]
    }

    /// The cells without the ghosts.
    pub fn cells(&self) -> [Range<isize>; 2] {
        self.density.extents().map(|n| 0..(n - 2 * GHOSTS) as isize)
    }
}

#[inline(always)]
fn gas_at(state: Item<'_, &State>, at: [isize; 2]) -> Gas {
    let (across, along) = (state.momentum_x[at], [state.momentum_y[at]]);
    Conserved { mass: state.density[at], across, along, energy: state.energy[at] }.gas(EOS)
}

/// In the order of a state's fields.
#[inline(always)]
pub fn components(Conserved { mass, across, along: [along], energy }: Conserved<f64, 1>) -> [f64; 4] {
    [mass, across, along, energy]
}

#[inline(always)]
fn turned(gas: Gas) -> Gas {
    Gas { u: gas.v[0], v: [gas.u], ..gas }
}

/// The net flux into the middle one of five cells in a row. Times the time step over the cell width, it is the change
/// of the cell.
#[inline(always)]
fn gain([a, b, c, d, e]: [Gas; 5]) -> [f64; 4] {
    let (enters, leaves) = (components(flux(EOS, [a, b, c, d])), components(flux(EOS, [b, c, d, e])));
    [0, 1, 2, 3].map(|k| enters[k] - leaves[k])
}

/// In `cells`, sets `new` to `keep * new + (1 - keep) * stepped`, where `stepped` is `old` after one Euler step.
/// `ratio` is the time step over the width of a cell.
pub fn stage(
    space: &ExecutionSpace,
    cells: [Range<isize>; 2],
    old: &State,
    new: &mut State,
    keep: f64,
    ratio: f64,
) -> Result<()> {
    space.parallel_for("stage", Signed(cells), (old, new), move |[y, x], (old, new)| {
        let (gas, own) = (|dy, dx| gas_at(old, [y + dy, x + dx]), [y, x]);
        let along_x = gain([gas(0, -2), gas(0, -1), gas(0, 0), gas(0, 1), gas(0, 2)]);
        let along_y = gain([gas(-2, 0), gas(-1, 0), gas(0, 0), gas(1, 0), gas(2, 0)].map(turned));
        let mix =
            |new: &mut f64, old: f64, gain: f64| *new = keep * *new + (1.0 - keep) * (old + ratio * gain);
        mix(new.density, old.density[own], along_x[0] + along_y[0]);
        mix(new.momentum_x, old.momentum_x[own], along_x[1] + along_y[2]);
        mix(new.momentum_y, old.momentum_y[own], along_x[2] + along_y[1]);
        mix(new.energy, old.energy[own], along_x[3] + along_y[3]);
    })
}

/// The longest stable step over the width of a cell; zero if a density or a pressure is not positive.
pub fn stable_ratio(space: &ExecutionSpace, state: &State) -> Result<f64> {
    let speed = space.parallel_reduce("time step", Signed(state.cells()), state, Max, |at, state| {
        let gas = gas_at(state, at);
        if gas.is_physical(EOS) {
            gas.u.abs() + gas.v[0].abs() + 2.0 * gas.sound_speed(EOS)
        } else {
            f64::INFINITY
        }
    })?;
    Ok(COURANT / speed)
}
