//! The third of the wide suite that is set aside. Their names start with `aside_`.
//!
//! They show whether an optimisation is general. So do not read them, their code or their profiles while you tune einkorn.

mod global;
mod grids;
mod images;
mod meshes;
mod physics;
mod teams;

use crate::case::Case;

pub const CASES: &[Case] = &[
    grids::ELASTIC,
    grids::VLASOV,
    grids::DIFFUSION,
    meshes::HEXAHEDRA,
    meshes::SPH,
    physics::HLLC,
    physics::LORENZ,
    physics::LTIMES,
    images::MEDIAN,
    images::BACKPROJECT,
    teams::FFT,
    teams::ATTENUATION,
    global::INERTIA,
    global::PATHFINDER,
];
