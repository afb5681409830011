//! Integer arithmetic: a 5 × 5 Gaussian blur of an 8-bit image, and the lengths of Collatz sequences. The size is the
//! image's extents, or the number of sequences.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;
use crate::data::{filled, hash};

pub const BLUR: Case = wide_case!("wide_blur_u8", blur, "integers.cu", gpu: [4096, 8192], cpu: [4000, 4000]);
pub const COLLATZ: Case = wide_case!("wide_collatz", collatz, "integers.cu", gpu: [1 << 21], cpu: [1 << 17]);

const GAUSSIAN: [[u32; 5]; 5] =
    [[1, 4, 7, 4, 1], [4, 16, 26, 16, 4], [7, 26, 41, 26, 7], [4, 16, 26, 16, 4], [1, 4, 7, 4, 1]];
/// The sum of the weights.
const TOTAL: u32 = 273;

fn blur(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [n, m] = [size[0], size[1]];
    let image = filled(space, extents, |at| hash(at) as u8)?;
    Ok(Workload::new(View::<u8, 2>::zeros(space, extents)?, move |space, blurred| {
        space.parallel_for(
            "blur",
            [2..n - 2, 2..m - 2].fused(),
            (blurred, &image),
            |[i, j], (blurred, image)| {
                let mut sum = TOTAL / 2;
                for a in 0..5 {
                    for b in 0..5 {
                        sum += GAUSSIAN[a][b] * u32::from(image[[i + a - 2, j + b - 2]]);
                    }
                }
                *blurred = (sum / TOTAL) as u8;
            },
        )
    }))
}

fn collatz(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    Ok(Workload::new(View::<u32, 1>::zeros(space, [n])?, move |space, lengths| {
        space.parallel_for("collatz", (0..n).fused(), lengths, |i, length| {
            let (mut x, mut steps) = (i as u64 + 1, 0);
            while x != 1 {
                x = if x % 2 == 0 { x / 2 } else { 3 * x + 1 };
                steps += 1;
            }
            *length = steps;
        })
    }))
}
