//! Builds the tests that leave a body: those of the kernel's checks, and those of the guessed indices.

use super::shapes::UNIFORM;
use super::widen::Widener;
use crate::llvm::{Block, Instruction, Operation, Predicate, Value};

impl<'m> Widener<'_, 'm> {
    /// Returns the first lane of an index, and leaves the fast body unless the other lanes follow from it.
    pub(super) fn guess(&self, each: Instruction<'m>) -> Value<'m> {
        let (emit, step) = (self.emit, self.shapes.step(*each).expect("a guess is linear"));
        let retry = self.retry.expect("only a fast body guesses");
        if each.operation() == Some(Operation::URem)
            && is_short(step)
            && self.shapes.of(each.operand(1)) == UNIFORM
        {
            // One division is enough, if neither the dividend nor the remainder wraps.
            let (first, top) = (emit.like(each, &self.scalars(each), each.ty()), each.ty().wrapped(-1));
            emit.expect(self.all_below(self.scalar(each.operand(0)), step, top), retry);
            emit.expect(self.all_below(first, step, self.scalar(each.operand(1))), retry);
            return first;
        }
        let all = self.widen(each, None);
        let all = emit.freeze(all);
        let first = emit.extract(all, self.integer(32).null());
        emit.expect(emit.not(self.any(emit.compare(Predicate::Unequal, all, self.ramp(first, step)))), retry);
        first
    }

    /// Whether all lanes of a linear value with a [short](is_short) step are below `end`, without wrapping.
    fn all_below(&self, first: Value<'m>, step: i64, end: Value<'m>) -> Value<'m> {
        let (emit, long) = (self.emit, self.last.ty());
        let most = long.constant(u64::MAX >> (64 - first.ty().integer_bits().expect("it is an integer")));
        let reach = emit.binary(Operation::Mul, self.last, long.constant(step as u64));
        let reach = emit.resize(emit.intrinsic("llvm.umin", &[long], &[reach, most]), first.ty());
        self.emit.compare(
            Predicate::Below,
            first,
            self.emit.intrinsic("llvm.usub.sat", &[first.ty()], &[end, reach]),
        )
    }

    /// If a block ends in a check, makes the pack panic as the first lane that fails it would.
    pub fn check(&self, block: Block<'m>, mask: Option<Value<'m>>) {
        let (emit, successors) = (self.emit, block.successors());
        let Some(side) = successors.iter().position(|next| !self.body.whole.blocks.contains(next)) else {
            return;
        };
        let (condition, failing) = (block.terminator().operand(0), emit.block());
        let passes = match self.shapes.masked.contains_key(&block) {
            true => emit.not(self.any(self.lanes_where(condition, side == 0, mask))),
            false => self.all_are(condition, side == 1, mask),
        };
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
        if self.shapes.of(condition) == UNIFORM {
            return if outcome { self.scalar(condition) } else { emit.not(self.scalar(condition)) };
        }
        let computed = condition.as_instruction().expect("it differs between lanes");
        if let Some((inputs, _)) = computed.logic().filter(|&(_, is_and)| is_and == outcome) {
            let [first, second] = inputs.map(|input| self.all_are(computed.operand(input), outcome, present));
            return emit.select(first, second, first.ty().null());
        }
        let bound = computed.predicate().and_then(|predicate| {
            let predicate = if outcome { predicate } else { predicate.negated() };
            let side = [(Predicate::Below, 0), (Predicate::Above, 1)]
                .into_iter()
                .find(|each| each.0 == predicate)?
                .1;
            let (index, end) = (computed.operand(side), computed.operand(1 - side));
            let step =
                self.shapes.step(index).filter(|&step| is_short(step) && self.shapes.of(end) == UNIFORM)?;
            (!index.ty().is_pointer()).then(|| self.all_below(self.scalar(index), step, self.scalar(end)))
        });
        bound.unwrap_or_else(|| emit.not(self.any(self.lanes_where(condition, !outcome, present))))
    }
}

/// Whether a step is positive, and its product with the number of a lane cannot overflow.
fn is_short(step: i64) -> bool {
    (1..1 << 32).contains(&step)
}
