//! `vectorise` runs consecutive iterations of a kernel in the lanes of a CPU's vectors, as a GPU runs them in a warp.
//!
//! ```text
//! for j { s = 0; for k { s += x[k] * a[[k, j]] }; y[j] = s }
//!     becomes
//! for j step 8 { s = [0; 8]; for k { s += x[k] * a[[k, j..j + 8]] }; y[j..j + 8] = s }
//! ```
//!
//! LLVM's own vectoriser takes only innermost loops, must prove that their iterations are independent, and gives up at most
//! bounds checks. Here the library vouches for the independence, with a marker on the loop's index. So an iteration may have
//! loops, branches and checks of its own. Each lane does the arithmetic of its iteration in order, and gets the same bits.
//!
//! A *pack* is the iterations that run together. The pass makes two bodies for a pack. The *fast* one is for a full pack
//! whose indices are consecutive, as they are away from the edges of a periodic grid. The *general* one is for any other.
//!
//! | File | Job |
//! |---|---|
//! | [`body`] | Finds the marked loops, and refuses those with calls or atomics |
//! | [`locals`] | Finds the arrays of which each lane needs a copy |
//! | [`shapes`] | Finds the values and branches that differ between lanes |
//! | [`fields`] | Groups the accesses to the fields of adjacent elements |
//! | [`guesses`] | Says what the fast body assumes, and builds the tests of that |
//! | [`components`] | Recognises an iteration that is a vector already |
//! | [`cost`] | Chooses the number of lanes, or leaves the loop to LLVM |
//! | [`hoist`] | Checks the linear indices of a whole row at once |
//! | [`packs`] | Builds the loop over packs, and the control flow of a body |
//! | [`reductions`] | Keeps the running results of a small reduction in registers |
//! | [`remarks`] | Words the outcome for the user |
//! | [`widen`], [`memory`], [`checks`] | Build the instructions of a body |
//!
//! Requires: the function's loops are in LLVM's canonical form. Until now the marker has hidden the index, so that no check
//! has been dropped because an earlier iteration implies it.

mod body;
mod checks;
mod components;
mod cost;
mod fields;
mod guesses;
mod hoist;
mod locals;
mod memory;
mod packs;
mod reductions;
mod remarks;
mod shapes;
mod widen;

use anyhow::Result;
use einkorn_primitives::cpu_marker;

use super::HostContext;
use super::multiversion::{has_marker, with_independent_loops};
use crate::analysis::nest::Nest;
use crate::llvm::{Function, Module};
use body::Body;
use cost::Isa;
use shapes::Shapes;

pub fn run(module: &mut Module<'_>, context: &HostContext<'_>) -> Result<()> {
    for name in with_independent_loops(module) {
        if module.function(&name).and_then(|function| vectorise(function, context)).is_some() {
            module.verify_function(&name)?;
            module.run_passes_on(&name, "mem2reg,lower-expect,simplifycfg")?;
        }
    }
    Ok(())
}

fn vectorise(function: Function<'_>, context: &HostContext<'_>) -> Option<()> {
    let isa = if has_marker(function, cpu_marker!(avx512)) { Isa::Avx512 } else { Isa::Avx2 };
    let nest = Nest::new(function)?;
    let plan = |each| {
        let body = Body::new(&nest, each)?;
        let [fast, general] = [true, false].map(|is_fast| Shapes::new(&body, is_fast));
        let (fast, general) = (fast?, general?);
        let lanes = cost::lanes(&body, &fast, isa, context.always_vectorises)
            .inspect_err(|_| keep_from_scattering(&body, &fast, isa))?;
        Ok((body, [fast, general], lanes))
    };
    let mut plans = Vec::new();
    for each in nest.loops.iter().filter(|each| each.is_independent()) {
        let outcome = plan(each);
        if let Some(all) = context.remarks {
            all.borrow_mut().extend(remarks::remark(each, isa, outcome.as_ref().map(|plan| plan.2)));
        }
        plans.extend(outcome);
    }
    plans.iter().for_each(|(body, shapes, lanes)| packs::build(body, shapes, *lanes, isa));
    // Without a frame pointer, LLVM does not align the stack, and spilled vectors straddle cache lines.
    plans.first().map(|_| function.set_attribute("frame-pointer", "all"))
}

/// LLVM takes the scatters of AVX-512 to be cheap, and would vectorise a loop with them to a fraction of its speed.
fn keep_from_scattering<'m>(body: &Body<'_, 'm>, shapes: &Shapes<'m>, isa: Isa) {
    let scatters = |each| body.is_shared_store(each) && !shapes.is_contiguous(body, each);
    if isa == Isa::Avx512 && body.whole.instructions().any(scatters) {
        body.whole.latch.terminator().forbid_vectorising();
    }
}
