//! Builds the tests of the kernel's checks.

use super::hoist::{all_below, bound};
use super::shapes::UNIFORM;
use super::widen::Widener;
use crate::llvm::{Block, Value};

impl<'m> Widener<'_, 'm> {
    /// If a block ends in a check, makes the pack panic as the first lane that fails it would.
    pub fn check(&self, block: Block<'m>, mask: Option<Value<'m>>) {
        let (emit, successors) = (self.emit, block.successors());
        let Some(side) = successors.iter().position(|next| !self.body.whole.blocks.contains(next)) else {
            return;
        };
        let condition = block.terminator().operand(0);
        let passes = match self.shapes.masked.contains_key(&block) {
            true => emit.not(self.any(self.lanes_where(condition, side == 0, mask))),
            false => self.all_are(condition, side == 1, mask),
        };
        if passes.as_integer().is_some_and(|flag| flag != 0) {
            return;
        }
        let failing = emit.block();
        let passing = emit.expect(passes, failing);
        emit.enter(failing);
        if let Some(retry) = self.retry.filter(|_| self.body.can_restart(block.terminator())) {
            emit.jump(retry);
        } else {
            let failed =
                emit.same_bits(self.lanes_where(condition, side == 0, mask), self.integer(self.lanes));
            let lane = emit.intrinsic("llvm.cttz", &[failed.ty()], &[failed, self.integer(1).null()]);
            emit.jump_with(successors[side], |phi| match phi.incoming(block) {
                value if self.shapes.of(value) == UNIFORM => self.scalar(value),
                value => emit.extract(self.vector(value), lane),
            });
        }
        emit.enter(passing);
    }

    /// Whether `condition` is `outcome` in every lane that is `present`. For a bounds check of a linear index, that takes no
    /// vector.
    fn all_are(&self, condition: Value<'m>, outcome: bool, present: Option<Value<'m>>) -> Value<'m> {
        let emit = self.emit;
        if self.known.contains(&(condition, outcome)) {
            return condition.ty().constant(1);
        }
        if self.shapes.of(condition) == UNIFORM {
            return if outcome { self.scalar(condition) } else { emit.not(self.scalar(condition)) };
        }
        let computed = condition.as_instruction().expect("it differs between lanes");
        if let Some((inputs, _)) = computed.logic().filter(|&(_, is_and)| is_and == outcome) {
            let [first, second] = inputs.map(|input| self.all_are(computed.operand(input), outcome, present));
            return emit.select(first, second, first.ty().null());
        }
        let bound = bound(self.shapes, computed, outcome);
        let bound = bound.map(|(index, step, end)| {
            all_below(emit, (self.scalar(index), step, self.scalar(end)), self.last)
        });
        bound.unwrap_or_else(|| emit.not(self.any(self.lanes_where(condition, !outcome, present))))
    }
}
