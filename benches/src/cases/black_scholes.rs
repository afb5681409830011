//! Prices of European call options: `exp`, `ln`, `sqrt` and division. The size is their number.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::noise;

pub const CASE: Case = Case {
    name: "black_scholes",
    prepare,
    bytes: Some(|size| 24 * size[0]),
    baselines: &[Baseline::cuda(include_str!("black_scholes.cu"), &[&[1 << 27]])],
};

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    let (x, y) = (noise(space, n, 0)?, noise(space, n, 1)?);
    Ok(Workload::new(View::<f64, 1>::zeros(space, [n])?, move |space, price| {
        space.parallel_for("black_scholes", (0..n).fused(), (price, &x, &y), |i, (price, x, y)| {
            *price = call_price(5.0 + 25.0 * x[i], 0.25 + 9.75 * y[i]);
        })
    }))
}

const STRIKE: f64 = 20.0;
const RATE: f64 = 0.02;
const VOLATILITY: f64 = 0.3;

fn call_price(spot: f64, years: f64) -> f64 {
    let spread = VOLATILITY * years.sqrt();
    let d = ((spot / STRIKE).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread;
    spot * normal_cdf(d) - STRIKE * (-RATE * years).exp() * normal_cdf(d - spread)
}

/// The usual approximation, by a quintic times the density.
fn normal_cdf(x: f64) -> f64 {
    let t = 1.0 / (1.0 + 0.2316419 * x.abs());
    let quintic =
        t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
    let beyond = 0.3989422804014327 * (-0.5 * x * x).exp() * quintic;
    if x > 0.0 { 1.0 - beyond } else { beyond }
}
