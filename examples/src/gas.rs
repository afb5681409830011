//! The fluxes of the Euler equations, for `hydro` and `amr`: limited linear slopes and the HLLC solver, in any precision, for any equation
//! of state and any number of dimensions.

use einkorn::{Plain, Real};

/// An equation of state. Energies are internal ones, per unit volume.
pub trait Eos<T>: Plain + 'static {
    /// The pressure at this energy.
    fn pressure(self, density: T, energy: T) -> T;

    /// The energy at this pressure.
    fn energy(self, density: T, pressure: T) -> T;

    /// The density times the square of the speed of sound.
    fn stiffness(self, density: T, pressure: T) -> T;
}

/// An ideal gas, with this ratio of its specific heats.
#[derive(Clone, Copy)]
pub struct Ideal<T>(pub T);

impl<T: Real> Eos<T> for Ideal<T> {
    #[inline(always)]
    fn pressure(self, _: T, energy: T) -> T {
        (self.0 - T::one()) * energy
    }

    #[inline(always)]
    fn energy(self, _: T, pressure: T) -> T {
        pressure * (self.0 - T::one()).recip()
    }

    #[inline(always)]
    fn stiffness(self, _: T, pressure: T) -> T {
        self.0 * pressure
    }
}

/// The gas in a cell or on one side of a face.
#[derive(Clone, Copy)]
pub struct Gas<T, const V: usize> {
    /// The mass per unit volume.
    pub density: T,
    /// The velocity across the face.
    pub u: T,
    /// The velocities along the face.
    pub v: [T; V],
    /// The pressure.
    pub pressure: T,
}

/// The conserved quantities per unit volume, or their fluxes.
#[derive(Clone, Copy)]
pub struct Conserved<T, const V: usize> {
    /// The mass.
    pub mass: T,
    /// The momentum across the face.
    pub across: T,
    /// The momenta along the face.
    pub along: [T; V],
    /// The total energy.
    pub energy: T,
}

impl<T: Real, const V: usize> Conserved<T, V> {
    /// The gas that has them.
    #[inline(always)]
    pub fn gas(self, eos: impl Eos<T>) -> Gas<T, V> {
        let Self { mass: density, across, along, energy } = self;
        let (u, v) = (across * density.recip(), each(|k| along[k] * density.recip()));
        let twice_kinetic = (0..V).fold(across * u, |sum, k| sum + along[k] * v[k]);
        Gas { density, u, v, pressure: eos.pressure(density, energy - T::of(0.5) * twice_kinetic) }
    }
}

/// Like `array::from_fn`, and always inlined.
#[inline(always)]
pub fn each<T: Real, const N: usize>(component: impl Fn(usize) -> T) -> [T; N] {
    let mut all = [T::zero(); N];
    (0..N).for_each(|k| all[k] = component(k));
    all
}

/// The value of a cell at its face towards `ahead`, with the monotonised central slope.
#[inline(always)]
pub fn extend<T: Real>(behind: T, own: T, ahead: T) -> T {
    let (a, b) = (own - behind, ahead - own);
    if a * b > T::zero() {
        own + a.abs().min(b.abs()).min(T::of(0.25) * (a + b).abs()).copysign(a)
    } else {
        own
    }
}

impl<T: Real, const V: usize> Gas<T, V> {
    /// Its conserved quantities.
    #[inline(always)]
    pub fn conserved(self, eos: impl Eos<T>) -> Conserved<T, V> {
        let Self { density, u, v, pressure } = self;
        let squares = (0..V).fold(u * u, |sum, k| sum + v[k] * v[k]);
        let energy = eos.energy(density, pressure) + T::of(0.5) * density * squares;
        Conserved { mass: density, across: density * u, along: each(|k| density * v[k]), energy }
    }

    /// The speed of sound.
    #[inline(always)]
    pub fn sound_speed(self, eos: impl Eos<T>) -> T {
        (eos.stiffness(self.density, self.pressure) / self.density).sqrt()
    }

    /// Whether it has a positive density, and carries sound.
    #[inline(always)]
    pub fn is_physical(self, eos: impl Eos<T>) -> bool {
        self.density > T::zero() && eos.stiffness(self.density, self.pressure) > T::zero()
    }

    /// The gas at the face towards `ahead`.
    #[inline(always)]
    fn at_face(self, behind: Self, ahead: Self) -> Self {
        Self {
            density: extend(behind.density, self.density, ahead.density),
            u: extend(behind.u, self.u, ahead.u),
            v: each(|k| extend(behind.v[k], self.v[k], ahead.v[k])),
            pressure: extend(behind.pressure, self.pressure, ahead.pressure),
        }
    }
}

/// The flux through the face between the middle two of four cells in a row.
#[inline(always)]
pub fn flux<T: Real, const V: usize>(eos: impl Eos<T>, [a, b, c, d]: [Gas<T, V>; 4]) -> Conserved<T, V> {
    let (left, right) = (b.at_face(a, c), c.at_face(d, b));
    let (left_sound, right_sound) = (left.sound_speed(eos), right.sound_speed(eos));
    let slowest = (left.u - left_sound).min(right.u - right_sound);
    let fastest = (left.u + left_sound).max(right.u + right_sound);
    let (left_mass, right_mass) = (left.density * (slowest - left.u), right.density * (fastest - right.u));
    let contact = (right.pressure - left.pressure + left_mass * left.u - right_mass * right.u)
        / (left_mass - right_mass);

    // The face sees the wave on the contact's upwind side, unless that has passed too.
    let (gas, wave, mass) = if contact >= T::zero() {
        (left, slowest.min(T::zero()), left_mass)
    } else {
        (right, fastest.max(T::zero()), right_mass)
    };
    let held = gas.conserved(eos);
    let own = Conserved {
        mass: held.across,
        across: held.across * gas.u + gas.pressure,
        along: each(|k| held.along[k] * gas.u),
        energy: (held.energy + gas.pressure) * gas.u,
    };
    if wave == T::zero() {
        return own;
    }
    let (star, scale) = (gas.pressure + mass * (contact - gas.u), (wave - contact).recip());
    let carried = |held: T, flux: T| contact * (wave * held - flux);
    Conserved {
        mass: scale * carried(held.mass, own.mass),
        across: scale * (carried(held.across, own.across) + wave * star),
        along: each(|k| scale * carried(held.along[k], own.along[k])),
        energy: scale * (carried(held.energy, own.energy) + wave * star * contact),
    }
}
