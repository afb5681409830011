//! Finite volumes for the Euler equations in two dimensions: limited linear slopes, HLLC fluxes, and Heun's two stages.

use std::ops::Range;

use einkorn::prelude::*;
use einkorn::{Item, Result, WithOrigin};

pub const GAMMA: f64 = 1.4;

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

/// The gas in a cell or on one side of a face. The velocity `u` crosses that face, and `v` runs along it.
#[derive(Clone, Copy)]
pub struct Gas {
    pub density: f64,
    pub u: f64,
    pub v: f64,
    pub pressure: f64,
}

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

impl Gas {
    #[inline(always)]
    fn of(state: Item<'_, &State>, at: [isize; 2]) -> Self {
        let (density, mx, my) = (state.density[at], state.momentum_x[at], state.momentum_y[at]);
        let (u, v) = (mx * density.recip(), my * density.recip());
        Self { density, u, v, pressure: (GAMMA - 1.0) * (state.energy[at] - 0.5 * (mx * u + my * v)) }
    }

    /// In the order of a state's fields.
    #[inline(always)]
    pub fn conserved(self) -> [f64; 4] {
        let Self { density, u, v, pressure } = self;
        [
            density,
            density * u,
            density * v,
            pressure * (GAMMA - 1.0).recip() + 0.5 * density * (u * u + v * v),
        ]
    }

    #[inline(always)]
    pub fn sound_speed(self) -> f64 {
        (GAMMA * self.pressure / self.density).sqrt()
    }

    #[inline(always)]
    fn turned(self) -> Self {
        Self { u: self.v, v: self.u, ..self }
    }

    /// The gas at the face towards `ahead`, with the monotonised central slope.
    #[inline(always)]
    fn at_face(self, behind: Self, ahead: Self) -> Self {
        let extend = |behind: f64, own: f64, ahead: f64| {
            let (a, b) = (own - behind, ahead - own);
            if a * b > 0.0 { own + a.abs().min(b.abs()).min(0.25 * (a + b).abs()).copysign(a) } else { own }
        };
        Self {
            density: extend(behind.density, self.density, ahead.density),
            u: extend(behind.u, self.u, ahead.u),
            v: extend(behind.v, self.v, ahead.v),
            pressure: extend(behind.pressure, self.pressure, ahead.pressure),
        }
    }
}

/// The flux through the face between the middle two of four cells in a row.
#[inline(always)]
fn flux(a: Gas, b: Gas, c: Gas, d: Gas) -> [f64; 4] {
    let (left, right) = (b.at_face(a, c), c.at_face(d, b));
    let (left_sound, right_sound) = (left.sound_speed(), right.sound_speed());
    let slowest = (left.u - left_sound).min(right.u - right_sound);
    let fastest = (left.u + left_sound).max(right.u + right_sound);
    let (left_mass, right_mass) = (left.density * (slowest - left.u), right.density * (fastest - right.u));
    let contact = (right.pressure - left.pressure + left_mass * left.u - right_mass * right.u)
        / (left_mass - right_mass);

    // The face sees the wave on the contact's upwind side, unless that has passed too.
    let (gas, wave, mass) = if contact >= 0.0 {
        (left, slowest.min(0.0), left_mass)
    } else {
        (right, fastest.max(0.0), right_mass)
    };
    let [_, mx, my, energy] = gas.conserved();
    let own = [mx, mx * gas.u + gas.pressure, my * gas.u, (energy + gas.pressure) * gas.u];
    if wave == 0.0 {
        return own;
    }
    let (star, scale) = (gas.pressure + mass * (contact - gas.u), (wave - contact).recip());
    let carried = |held: f64, flux: f64| contact * (wave * held - flux);
    [
        scale * carried(gas.density, own[0]),
        scale * (carried(mx, own[1]) + wave * star),
        scale * carried(my, own[2]),
        scale * (carried(energy, own[3]) + wave * star * contact),
    ]
}

/// The net flux into the middle one of five cells in a row. Times the time step over the cell width, it is the change
/// of the cell.
#[inline(always)]
fn gain([a, b, c, d, e]: [Gas; 5]) -> [f64; 4] {
    let (enters, leaves) = (flux(a, b, c, d), flux(b, c, d, e));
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
        let (gas, own) = (|dy, dx| Gas::of(old, [y + dy, x + dx]), [y, x]);
        let along_x = gain([gas(0, -2), gas(0, -1), gas(0, 0), gas(0, 1), gas(0, 2)]);
        let along_y = gain([gas(-2, 0), gas(-1, 0), gas(0, 0), gas(1, 0), gas(2, 0)].map(Gas::turned));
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
        let gas = Gas::of(state, at);
        let is_sound = gas.density > 0.0 && gas.pressure > 0.0;
        if is_sound { gas.u.abs() + gas.v.abs() + 2.0 * gas.sound_speed() } else { f64::INFINITY }
    })?;
    Ok(COURANT / speed)
}
