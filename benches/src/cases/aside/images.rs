//! Images: the 3 × 3 median of 8-bit pixels (rows and columns), and the back-projection of a sinogram (the pixels along
//! an edge, and the angles).

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;
use crate::data::{filled, uniform};

pub const MEDIAN: Case =
    wide_case!("aside_median", median, "images.cu", gpu: [4096, 8192], cpu: [4096, 4096]);
pub const BACKPROJECT: Case =
    wide_case!("aside_backproject", backproject, "images.cu", gpu: [1024, 360], cpu: [320, 180]);

/// The exchanges that bring the median of nine values to the middle.
#[rustfmt::skip]
const NETWORK: [(usize, usize); 19] = [
    (1, 2), (4, 5), (7, 8), (0, 1), (3, 4), (6, 7), (1, 2), (4, 5), (7, 8), (0, 3),
    (5, 8), (4, 7), (3, 6), (1, 4), (2, 5), (4, 7), (4, 2), (6, 4), (4, 2),
];

fn median(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [ny, nx] = [size[0], size[1]];
    let image = filled(space, extents, |i| (256.0 * uniform(0, i)) as u8)?;
    Ok(Workload::new(View::<u8, 2>::zeros(space, extents)?, move |space, out| {
        space.parallel_for("median", [1..ny - 1, 1..nx - 1].fused(), (out, &image), |[y, x], (out, image)| {
            let mut p: [u8; 9] = std::array::from_fn(|k| image[[y + k / 3 - 1, x + k % 3 - 1]]);
            for (a, b) in NETWORK {
                (p[a], p[b]) = (p[a].min(p[b]), p[a].max(p[b]));
            }
            *out = p[4];
        })
    }))
}

/// The detector is twice as wide as the image, so every ray meets it.
fn backproject(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, angles) = (size[0], size[1]);
    let sinogram = filled(space, [angles, 2 * n], |i| (1.0 + 0.125 * uniform(0, i)) as f32)?;
    let directions = filled(space, [angles], |a| {
        let angle = std::f64::consts::PI * a as f64 / angles as f64;
        [angle.cos() as f32, angle.sin() as f32]
    })?;
    let workload = Workload::new(View::<f32, 2>::zeros(space, [n, n])?, move |space, image| {
        let args = (image, &sinogram, &directions);
        space.parallel_for(
            "backproject",
            [0..n, 0..n].fused(),
            args,
            move |[i, j], (pixel, sinogram, directions)| {
                let (x, y) = (j as f32 - 0.5 * n as f32, i as f32 - 0.5 * n as f32);
                let mut sum = 0.0;
                for a in 0..angles {
                    let [cos, sin] = directions[a];
                    let t = x * cos + (y * sin + n as f32);
                    let bin = t as usize;
                    let (below, above) = (sinogram[[a, bin]], sinogram[[a, bin + 1]]);
                    sum += below + (t - bin as f32) * (above - below);
                }
                *pixel = sum;
            },
        )
    });
    Ok(workload.in_single_precision())
}
