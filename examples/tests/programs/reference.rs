//! Lennard-Jones dynamics over all pairs and images, with no lists, bins or einkorn.

use std::array::from_fn;
use std::fmt::Write;

use crate::harness::Row;

type Vector = [f64; 3];

pub struct Atoms {
    pub lo: Vector,
    pub sides: Vector,
    pub mass: f64,
    pub x: Vec<Vector>,
    pub v: Vec<Vector>,
}

impl Atoms {
    /// A jittered simple cubic block of `counts` atoms that fills its box, with random velocities.
    pub fn block(lo: Vector, counts: [usize; 3], spacing: f64, mass: f64) -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        let mut noise = |width: f64| width * (random.f64() - 0.5);
        let [nx, ny, nz] = counts;
        let sites = (0..nx * ny * nz).map(|n| [n % nx, n / nx % ny, n / nx / ny]);
        let x: Vec<Vector> =
            sites.map(|site| from_fn(|k| lo[k] + spacing * site[k] as f64 + noise(0.1))).collect();
        let v = x.iter().map(|_| from_fn(|_| noise(6.0 / mass.sqrt()))).collect();
        Self { lo, sides: counts.map(|count| count as f64 * spacing), mass, x, v }
    }

    pub fn data_file(&self) -> String {
        let mut text = format!("title\n\n{} atoms\n1 atom types\n", self.x.len());
        for (k, axis) in ["x", "y", "z"].into_iter().enumerate() {
            writeln!(text, "{} {} {axis}lo {axis}hi", self.lo[k], self.lo[k] + self.sides[k]).unwrap();
        }
        writeln!(text, "\nMasses\n\n1 {}", self.mass).unwrap();
        for (heading, atom_type, vectors) in [("Atoms", "1 ", &self.x), ("Velocities", "", &self.v)] {
            writeln!(text, "\n{heading}\n").unwrap();
            for ([x, y, z], id) in vectors.iter().zip(1..) {
                writeln!(text, "{id} {atom_type}{x} {y} {z}").unwrap();
            }
        }
        text
    }

    /// The rows of step 0 and of step `steps`.
    pub fn run(mut self, steps: usize) -> [Row; 2] {
        let dt = 0.005;
        let (mut f, mut sums) = self.forces();
        let first = self.row(0, sums);
        for _ in 0..steps {
            add_scaled(&mut self.v, 0.5 * dt / self.mass, &f);
            add_scaled(&mut self.x, dt, &self.v);
            (f, sums) = self.forces();
            add_scaled(&mut self.v, 0.5 * dt / self.mass, &f);
        }
        [first, self.row(steps, sums)]
    }

    /// The forces, and the potential energy and the virial.
    fn forces(&self) -> (Vec<Vector>, [f64; 2]) {
        let (mut f, mut energy, mut virial) = (vec![[0.0; 3]; self.x.len()], 0.0, 0.0);
        for i in 0..self.x.len() {
            for j in 0..i {
                // A side exceeds the cut-off, so only the image on either hand can be in range.
                let images = |k: usize| {
                    let d = self.x[i][k] - self.x[j][k];
                    let nearest = d - self.sides[k] * (d / self.sides[k]).round();
                    [nearest, nearest - self.sides[k].copysign(nearest)].into_iter().filter(|d| d.abs() < 2.5)
                };
                for dx in images(0) {
                    for dy in images(1) {
                        for dz in images(2) {
                            let r = (dx * dx + dy * dy + dz * dz).sqrt();
                            if r < 2.5 {
                                let repulsion = 48.0 * r.powi(-13) - 24.0 * r.powi(-7);
                                energy += 4.0 * (r.powi(-12) - r.powi(-6));
                                virial += repulsion * r;
                                add_scaled(&mut f[i..=i], repulsion / r, &[[dx, dy, dz]]);
                                add_scaled(&mut f[j..=j], -repulsion / r, &[[dx, dy, dz]]);
                            }
                        }
                    }
                }
            }
        }
        (f, [energy, virial])
    }

    fn row(&self, step: usize, [energy, virial]: [f64; 2]) -> Row {
        let (n, volume) = (self.x.len() as f64, self.sides.iter().product::<f64>());
        let mv2 = self.mass * self.v.as_flattened().iter().map(|v| v * v).sum::<f64>();
        [
            step as f64,
            mv2 / (3.0 * n - 3.0),
            energy / n,
            (energy + mv2 / 2.0) / n,
            (mv2 + virial) / volume / 3.0,
        ]
    }
}

fn add_scaled(to: &mut [Vector], scale: f64, from: &[Vector]) {
    to.as_flattened_mut().iter_mut().zip(from.as_flattened()).for_each(|(to, from)| *to += scale * from);
}
