//! Arithmetic at each point: HLLC fluxes along the rows of a grid (its extents), Runge–Kutta steps of a Lorenz 96
//! ensemble (members and steps), and the moments of an angular flux (zones, groups, directions and moments).

use std::array::from_fn;

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;
use crate::data::{filled, uniform};

pub const HLLC: Case = wide_case!("aside_hllc", hllc, "physics.cu", gpu: [2048, 4000], cpu: [1000, 1500]);
pub const LORENZ: Case =
    wide_case!("aside_lorenz", lorenz, "physics.cu", gpu: [1 << 21, 16], cpu: [1 << 16, 16]);
pub const LTIMES: Case =
    wide_case!("aside_ltimes", ltimes, "physics.cu", gpu: [8192, 32, 64, 25], cpu: [1024, 32, 64, 25]);

const GAMMA: f64 = 1.4;

/// The flux between two states of density, two velocities and pressure.
fn riemann(left: [f64; 4], right: [f64; 4]) -> [f64; 4] {
    let ([rho_l, u_l, _, p_l], [rho_r, u_r, _, p_r]) = (left, right);
    let (c_l, c_r) = ((GAMMA * p_l / rho_l).sqrt(), (GAMMA * p_r / rho_r).sqrt());
    let (s_l, s_r) = ((u_l - c_l).min(u_r - c_r), (u_l + c_l).max(u_r + c_r));
    let (m_l, m_r) = (rho_l * (s_l - u_l), rho_r * (s_r - u_r));
    let contact = (p_r - p_l + m_l * u_l - m_r * u_r) / (m_l - m_r);
    let ([rho, u, v, p], s, m) = if contact >= 0.0 { (left, s_l, m_l) } else { (right, s_r, m_r) };
    let energy = p * (1.0 / (GAMMA - 1.0)) + 0.5 * rho * (u * u + v * v);
    let flux = [rho * u, rho * u * u + p, rho * u * v, u * (energy + p)];
    if s_l >= 0.0 || s_r <= 0.0 {
        return flux;
    }
    let star = m / (s - contact);
    let star_energy = star * (energy / rho + (contact - u) * (contact + p / m));
    let jump = [star - rho, star * contact - rho * u, (star - rho) * v, star_energy - energy];
    [0, 1, 2, 3].map(|c| flux[c] + s * jump[c])
}

fn hllc(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [_, ny, nx] = [4, size[0], size[1]];
    let w = filled(space, extents, |i| match i / (ny * nx) {
        1 | 2 => 4.0 * uniform(0, i) - 2.0,
        _ => 1.0 + uniform(0, i),
    })?;
    Ok(Workload::new(View::<f64, 3>::zeros(space, extents)?, move |space, flux| {
        space.parallel_for(
            "hllc",
            [0..ny, 1..nx].fused(),
            (flux.lanes_mut(0), &w),
            |[j, i], (mut flux, w)| {
                let state = |i: usize| [0, 1, 2, 3].map(|c| w[[c, j, i]]);
                for (c, value) in riemann(state(i - 1), state(i)).into_iter().enumerate() {
                    flux[c] = value;
                }
            },
        )
    }))
}

const SITES: usize = 8;
type State = [f64; SITES];

fn tendency(x: State) -> State {
    const FORCING: f64 = 8.0;
    from_fn(|i| {
        (x[(i + 1) % SITES] - x[(i + SITES - 2) % SITES]) * x[(i + SITES - 1) % SITES] - x[i] + FORCING
    })
}

fn lorenz(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    const DT: f64 = 0.01;
    let (members, steps) = (size[0], size[1]);
    let start = filled(space, [SITES, members], |i| 4.0 * uniform(0, i))?;
    Ok(Workload::new(View::<f64, 2>::zeros(space, [SITES, members])?, move |space, end| {
        space.parallel_for(
            "lorenz",
            (0..members).fused(),
            (end.lanes_mut(0), &start),
            move |m, (mut end, start)| {
                let mut x: State = from_fn(|i| start[[i, m]]);
                for _ in 0..steps {
                    let k1 = tendency(x);
                    let k2 = tendency(from_fn(|i| x[i] + 0.5 * DT * k1[i]));
                    let k3 = tendency(from_fn(|i| x[i] + 0.5 * DT * k2[i]));
                    let k4 = tendency(from_fn(|i| x[i] + DT * k3[i]));
                    x = from_fn(|i| x[i] + DT / 6.0 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]));
                }
                for (i, x) in x.into_iter().enumerate() {
                    end[i] = x;
                }
            },
        )
    }))
}

fn ltimes(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let [zones, groups, directions, moments] = [size[0], size[1], size[2], size[3]];
    let psi = filled(space, [zones, groups, directions], |i| uniform(0, i))?;
    let ell = filled(space, [directions, moments], |i| uniform(1, i))?;
    Ok(Workload::new(View::<f64, 3>::zeros(space, [zones, groups, moments])?, move |space, phi| {
        let all = [0..zones, 0..groups, 0..moments].fused();
        space.parallel_for("ltimes", all, (phi, &ell, &psi), move |[z, g, m], (phi, ell, psi)| {
            *phi = (0..directions).map(|d| ell[[d, m]] * psi[[z, g, d]]).sum();
        })
    }))
}
