//! Indirect access: the pressure forces that hexahedra add to their nodes, and the density of smoothed particles from a
//! cell list. Each size is the elements or cells along the edge of a cube.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;
use crate::data::{filled, uniform};

pub const HEXAHEDRA: Case = wide_case!("aside_hexahedra", hexahedra, "meshes.cu", gpu: [128], cpu: [56]);
pub const SPH: Case = wide_case!("aside_sph", sph, "meshes.cu", gpu: [80], cpu: [32]);

const CORNERS: [[usize; 3]; 8] =
    [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]];
const FACES: [[usize; 4]; 6] =
    [[0, 3, 2, 1], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7], [4, 5, 6, 7]];

/// The coordinates of point number `i` in a cube with `n` points along an edge.
fn coordinates(i: usize, n: usize) -> [usize; 3] {
    [i / (n * n), i / n % n, i % n]
}

fn hexahedra(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, m) = (size[0], size[0] + 1);
    let nodes = filled(space, [n * n * n], |e| {
        let [i, j, k] = coordinates(e, n);
        CORNERS.map(|[a, b, c]| (((i + a) * m + j + b) * m + k + c) as u32)
    })?;
    let x = filled(space, [m * m * m], |i| {
        [0, 1, 2].map(|c| coordinates(i, m)[c] as f64 + 0.25 * uniform(0, 3 * i + c))
    })?;
    let pressure = filled(space, [n * n * n], |e| uniform(1, e))?;
    Ok(Workload::new(View::<[f64; 3], 1>::zeros(space, [m * m * m])?, move |space, force| {
        force.fill([0.0; 3])?;
        let args = (force.scatter_add(), &nodes, &x, &pressure);
        space.parallel_for("hexahedra", (0..nodes.len()).fused(), args, |e, (force, nodes, x, pressure)| {
            let corners = nodes[e].map(|node| x[node as usize]);
            let mut normals = [[0.0; 3]; 8];
            for face in FACES {
                let p = [0, 1, 2].map(|c| corners[face[2]][c] - corners[face[0]][c]);
                let q = [0, 1, 2].map(|c| corners[face[3]][c] - corners[face[1]][c]);
                let area = [p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]];
                for corner in face {
                    for c in 0..3 {
                        normals[corner][c] += area[c];
                    }
                }
            }
            for (node, normal) in nodes[e].into_iter().zip(normals) {
                force.add(node as usize, normal.map(|n| 0.125 * pressure[e] * n));
            }
        })
    }))
}

/// A cell is one smoothing length wide, and holds up to 8 particles. A particle is a position and a mass.
fn sph(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    let (mut starts, mut cells) = (vec![0], Vec::new());
    for cell in 0..n * n * n {
        cells.resize(cells.len() + (9.0 * uniform(0, cell)) as usize, cell);
        starts.push(cells.len() as u32);
    }
    let starts = View::from_slice(space, [starts.len()], &starts)?;
    let particles = filled(space, [cells.len()], |p| {
        let [i, j, k] = coordinates(cells[p], n);
        let fraction = |seed| (1024.0 * uniform(seed, p)).floor() as f32 / 1024.0;
        [i as f32 + fraction(1), j as f32 + fraction(2), k as f32 + fraction(3), 1.0 + fraction(4)]
    })?;
    let workload = Workload::new(View::<f32, 1>::zeros(space, [cells.len()])?, move |space, density| {
        let all = (0..particles.len()).fused();
        space.parallel_for(
            "sph",
            all,
            (density, &particles, &starts),
            move |p, (density, particles, starts)| {
                let [x, y, z, _] = particles[p];
                let near = |x: f32| (x as usize).saturating_sub(1)..(x as usize + 2).min(n);
                let mut sum = 0.0;
                for i in near(x) {
                    for j in near(y) {
                        let row = (i * n + j) * n;
                        for q in starts[row + near(z).start]..starts[row + near(z).end] {
                            let [qx, qy, qz, mass] = particles[q as usize];
                            let (dx, dy, dz) = (qx - x, qy - y, qz - z);
                            let w = (1.0 - (dx * dx + dy * dy + dz * dz)).max(0.0);
                            sum += mass * w * w * w;
                        }
                    }
                }
                *density = sum;
            },
        )
    });
    Ok(workload.in_single_precision())
}
