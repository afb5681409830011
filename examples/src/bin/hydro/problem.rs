//! The two problems, on a domain of width one, and the exact solution of the first.

use std::f64::consts::TAU;

use clap::ValueEnum;

use crate::scheme::{EOS, Gas};

const LEFT: Gas = Gas { density: 1.0, u: 0.0, v: [0.0], pressure: 1.0 };
const RIGHT: Gas = Gas { density: 0.125, u: 0.0, v: [0.0], pressure: 0.1 };

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Problem {
    /// Sod's shock tube, four cells high, with open ends
    Sod,
    /// The Kelvin-Helmholtz instability of a dense band, in a periodic square
    #[value(alias = "kelvin-helmholtz")]
    Kh,
}

impl Problem {
    /// The cells along y and x.
    pub fn extents(self, cells: usize) -> [usize; 2] {
        [if self == Self::Sod { 4 } else { cells }, cells]
    }

    pub fn is_periodic(self) -> [bool; 2] {
        [true, self == Self::Kh]
    }

    pub fn end(self) -> f64 {
        if self == Self::Sod { 0.2 } else { 2.0 }
    }

    pub fn start(self, x: f64, y: f64) -> Gas {
        match self {
            Self::Sod => {
                if x < 0.5 {
                    LEFT
                } else {
                    RIGHT
                }
            }
            Self::Kh => {
                let band = 0.5 * (((y - 0.25) / 0.01).tanh() - ((y - 0.75) / 0.01).tanh());
                Gas { density: 1.0 + band, u: band - 0.5, v: [0.01 * (2.0 * TAU * x).sin()], pressure: 2.5 }
            }
        }
    }
}

/// The density in Sod's tube, by the speed at which a point moves away from the diaphragm.
pub fn exact_sod() -> impl Fn(f64) -> f64 {
    let (g, sound) = (EOS.0, LEFT.sound_speed(EOS));
    let mu = (g - 1.0) / (g + 1.0);
    // The velocity between the waves, as the rarefaction and the shock each give it for a pressure.
    let behind_fan =
        |p: f64| 2.0 * sound / (g - 1.0) * (1.0 - (p / LEFT.pressure).powf((g - 1.0) / (2.0 * g)));
    let behind_shock =
        |p: f64| (p - RIGHT.pressure) * ((1.0 - mu) / RIGHT.density / (p + mu * RIGHT.pressure)).sqrt();
    let (p, _) = (0..60).fold((RIGHT.pressure, LEFT.pressure), |(low, high), _| {
        let middle = 0.5 * (low + high);
        if behind_shock(middle) < behind_fan(middle) { (middle, high) } else { (low, middle) }
    });
    let (contact, shocked) =
        (behind_fan(p), RIGHT.density * (p + mu * RIGHT.pressure) / (RIGHT.pressure + mu * p));
    let (tail, shock) = (0.5 * (g + 1.0) * contact - sound, contact * shocked / (shocked - RIGHT.density));
    move |speed| match speed {
        _ if speed > shock => RIGHT.density,
        _ if speed > contact => shocked,
        _ => LEFT.density * (1.0 - mu - mu * speed.clamp(-sound, tail) / sound).powf(2.0 / (g - 1.0)),
    }
}
