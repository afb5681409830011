//! Keeps the running results of a reduction in registers.
//!
//! ```text
//! for k { sums[k % 32] += x[k] }
//!     becomes
//! s = sums; for k step 32 { s += x[k..k + 32] }; sums = s
//! ```
//!
//! The library marks the remainder, and calls it the *way*. Its lanes are consecutive in any pack of up to that many iterations. In a pack
//! of exactly that many, the first lane's way is zero. The results then have the same address in all packs, and LLVM moves their
//! loads and stores out of the loop. Such a pack fills several registers for each value, so only a small body gets one. Ordinary
//! packs take the rest of the row.

use einkorn_primitives::tuning::cpu::{MAX_LANES, SMALL_REDUCTION_INSTRUCTIONS};

use super::body::{Body, Call};
use super::shapes::{Shapes, inputs};
use super::widen::Widener;
use crate::analysis::nest::Loop;
use crate::analysis::provenance::{is_variable, sources};
use crate::llvm::{Instruction, Opcode, Operation, Value};

/// The number of a loop's running results, if it is a reduction.
pub fn ways(whole: &Loop<'_>) -> Option<u64> {
    whole
        .instructions()
        .find_map(|each| if let Call::Way(ways) = Call::of(each)? { Some(ways) } else { None })
}

/// Whether a way is the remainder of the number of its iteration.
pub fn counts_from_zero<'m>(whole: &Loop<'m>, way: Instruction<'m>) -> bool {
    let marker = way.operand(1).as_instruction().filter(|&each| Call::of(each) == Some(Call::Marker));
    whole.header.phis().into_iter().any(|phi| {
        marker.is_some_and(|marker| marker.operand(0) == *phi)
            && whole.step(phi) == Some(1)
            && phi.incoming(whole.preheader).as_integer() == Some(0)
    })
}

/// The lanes of a pack that has all running results, if that pays. Ordinary packs have `ordinary` lanes.
pub fn lanes<'m>(body: &Body<'_, 'm>, fast: &Shapes<'m>, ordinary: u32) -> Option<u32> {
    let is_small = body.inner.is_empty()
        && body.locals.is_empty()
        && fast.guessed.is_empty()
        && body.whole.instructions().count() <= SMALL_REDUCTION_INSTRUCTIONS;
    body.ways.filter(|&ways| is_small && ways > ordinary.into() && ways <= MAX_LANES).map(|ways| ways as u32)
}

/// Whether an address is that of a running result.
pub fn is_result<'m>(body: &Body<'_, 'm>, pointer: Value<'m>) -> bool {
    let mut all = inputs(body, vec![pointer]).into_iter().filter_map(Value::as_instruction);
    matches!(&Vec::from_iter(sources(pointer))[..], [only] if is_variable(only))
        && all.any(|each| matches!(Call::of(each), Some(Call::Way(_))))
}

impl<'m> Widener<'_, 'm> {
    /// Loads or stores some lanes of the running results. Every lane has one, which is the thread's own, so the access needs no mask.
    /// With one, the next row's load would wait until the store has reached the cache.
    pub(super) fn access_results(&self, each: Instruction<'m>, at: Value<'m>, mask: Value<'m>) -> Value<'m> {
        let emit = self.emit;
        let old = emit.aligned(emit.load(each.accessed_type().vector(self.lanes), at), 1);
        if each.opcode() == Opcode::Load {
            return old;
        }
        let store = emit.aligned(emit.store(emit.select(mask, self.vector(each.operand(0)), old), at), 1);
        // LLVM would give it the mask again.
        store.as_instruction().expect("it is a store").make_volatile();
        store
    }

    /// The way of a pack's first lane.
    pub(super) fn first_way(&self, way: Instruction<'m>, ways: u64) -> Value<'m> {
        // A pack starts at a multiple of its lanes.
        let mask = way.ty().constant(ways - u64::from(self.lanes));
        self.emit.binary(Operation::And, self.scalar(way.operand(1)), mask)
    }
}
