//! EP: turns uniform pairs into Gaussian ones by Marsaglia's polar method, and counts them by square annulus.

use std::time::Instant;

use einkorn::Result;
use einkorn::prelude::*;

use crate::Class;
use crate::generator::Generator;
use crate::report::{Report, Value};

const SEED: u64 = 271_828_183;
const ANNULI: usize = 10;

/// The pairs that one iteration draws: enough to amortise its jump ahead in the generator.
const BATCH: usize = 256;

/// The counts of one batch, as the digits of a number. An array that is indexed by the annulus could not stay in
/// a GPU's registers.
#[derive(Default)]
struct Tally(u128);

impl Tally {
    const DIGIT_BITS: usize = BATCH.ilog2() as usize + 1;

    fn count(&mut self, annulus: u32) {
        self.0 += 1 << (annulus * Self::DIGIT_BITS as u32);
    }

    fn counts(&self) -> [u64; ANNULI] {
        std::array::from_fn(|annulus| {
            (self.0 >> (annulus * Self::DIGIT_BITS)) as u64 % (1 << Self::DIGIT_BITS)
        })
    }
}

/// Σx, Σy and the count of each annulus, over the Gaussian pairs that come of the first `pairs` uniform ones.
fn gaussians(space: &ExecutionSpace, pairs: usize) -> Result<(f64, f64, [u64; ANNULI])> {
    space.parallel_reduce("gaussians", 0..pairs / BATCH, (), (Sum, Sum, Sum), |batch, ()| {
        let mut random = Generator::after(SEED, 2 * BATCH * batch);
        let (mut sum_x, mut sum_y, mut tally) = (0.0, 0.0, Tally::default());
        for _ in 0..BATCH {
            let (a, b) = (2.0 * random.draw() - 1.0, 2.0 * random.draw() - 1.0);
            let t = a * a + b * b;
            if t <= 1.0 {
                let scale = (-2.0 * t.ln() / t).sqrt();
                let (x, y) = (a * scale, b * scale);
                (sum_x, sum_y) = (sum_x + x, sum_y + y);
                tally.count(x.abs().max(y.abs()) as u32);
            }
        }
        (sum_x, sum_y, tally.counts())
    })
}

/// Runs and times one class.
pub fn run(space: &ExecutionSpace, class: Class) -> Result<Report> {
    let (pairs, published_x, published_y, accepted) = match class {
        Class::S => (1 << 24, -3.247_834_652_034_74e3, -6.958_407_078_382_297e3, 13_176_389),
        Class::A => (1 << 28, -4.295_875_165_629_892e3, -1.580_732_573_678_431e4, 210_832_767),
        Class::C => (1 << 32, 4.764_367_927_995_374e4, -8.084_072_988_043_731e4, 3_373_275_903),
    };
    // A GPU loads a kernel at its first launch.
    gaussians(space, BATCH)?;
    let start = Instant::now();
    let (sum_x, sum_y, counts) = gaussians(space, pairs)?;
    let time = start.elapsed();

    let mut values = vec![
        ("Sum of x".into(), Value::Real { found: sum_x, published: published_x }),
        ("Sum of y".into(), Value::Real { found: sum_y, published: published_y }),
        ("Gaussian pairs".into(), Value::Count { found: counts.iter().sum(), published: Some(accepted) }),
    ];
    for (annulus, found) in counts.into_iter().enumerate() {
        values.push((format!("Annulus {annulus}"), Value::Count { found, published: None }));
    }
    Ok(Report { values, time, operations: 2.0 * pairs as f64 })
}
