//! What a fast body assumes, and how it tests that.
//!
//! Near the edge of a grid, an index wraps around or is clamped, and a test such as `j == 0` differs between lanes. Everywhere
//! else, the index is linear and the test is uniform. A fast body takes that for granted, and hands a pack in which it is not so
//! to the general body.

use std::collections::HashSet;

use super::body::{Body, Call};
use super::hoist::{all_below, is_short};
use super::shapes::{Shapes, UNIFORM};
use super::widen::Widener;
use crate::llvm::{Instruction, Opcode, Operation, Predicate, Value};

/// The shortest constant period of an index that is taken to be linear. With a shorter one, too many packs hold a jump.
const PERIOD: i64 = 127;

/// The conditions of a body's branches and selects, and their parts. Those that end a loop or guard a panic are left out.
pub fn conditions<'m>(body: &Body<'_, 'm>) -> HashSet<Value<'m>> {
    let chooses = |each: &Instruction<'m>| match each.opcode() {
        Opcode::Select => each.logic().is_none(),
        Opcode::Branch => {
            let next = body.successors(each.block());
            next.len() > 1 && next.iter().all(|&next| body.depth(next) >= body.depth(each.block()))
        }
        _ => false,
    };
    let mut pending = Vec::from_iter(body.whole.instructions().filter(chooses).map(|each| each.operand(0)));
    let mut all = HashSet::new();
    while let Some(condition) = pending.pop() {
        if let Some(each) = condition.as_instruction().filter(|_| all.insert(condition))
            && let Some((inputs, _)) = each.logic()
        {
            pending.extend(inputs.map(|input| each.operand(input)));
        }
    }
    all
}

/// The step that an index or a condition has in most packs.
pub fn likely_step<'m>(shapes: &Shapes<'m>, each: Instruction<'m>) -> Option<i64> {
    let step = |value| shapes.step(value);
    let steps = |values: Vec<Value<'m>>| values.into_iter().map(step).collect::<Option<Vec<_>>>();
    let is_long = |least: i64| each.operand(1).as_integer().is_none_or(|number| number >= least);
    let is_wide = |value: Value<'m>| value.ty().integer_bits().is_some_and(|bits| bits >= 32);
    let (mut is_uniform, operands) = (false, each.operands().collect());
    let steps = match (each.operation(), each.opcode(), Call::of(each)) {
        _ if each.is_integer_comparison() && is_wide(each.operand(0)) => {
            is_uniform = true;
            steps(operands).filter(|steps| steps.contains(&0))?
        }
        _ if !is_wide(*each) => return None,
        (Some(Operation::ZExt | Operation::SExt), ..) => steps(operands)?,
        (Some(Operation::URem | Operation::SRem | Operation::And), ..) if is_long(PERIOD) => steps(operands)?,
        (Some(operation @ (Operation::UDiv | Operation::LShr)), ..) if step(each.operand(1)) == Some(0) => {
            is_uniform = true;
            let least = if operation == Operation::UDiv { PERIOD } else { PERIOD.ilog2() as i64 + 1 };
            steps(operands).filter(|_| is_long(least))?
        }
        (_, Opcode::Select, _) => steps(each.operands().skip(1).collect())?,
        (.., Some(Call::Elementwise("umin" | "umax" | "smin" | "smax" | "usub.sat"))) => {
            steps(each.arguments())?
        }
        _ => return None,
    };
    let step = *steps.iter().find(|&&step| step != 0)?;
    let is_even = is_short(step) && steps.iter().all(|&each| each == 0 || each == step);
    is_even.then_some(if is_uniform { 0 } else { step })
}

impl<'m> Widener<'_, 'm> {
    /// Returns the first lane of a guessed value, and leaves the fast body unless the other lanes follow from it.
    pub(super) fn guess(&self, each: Instruction<'m>) -> Value<'m> {
        let (emit, step) = (self.emit, self.shapes.step(*each).expect("a guess is linear"));
        let expect = |holds| emit.expect(holds, self.retry.expect("only a fast body guesses"));
        let operands =
            if each.opcode() == Opcode::Call { each.arguments() } else { each.operands().collect() };
        let has_ends = match each.operation() {
            _ if !operands.iter().all(|&each| self.shapes.step(each).is_some()) => false,
            Some(Operation::URem) => self.shapes.of(operands[1]) == UNIFORM,
            Some(Operation::ZExt | Operation::SExt) => operands[0].ty().integer_bits() >= Some(32),
            Some(Operation::And | Operation::SRem) => false,
            _ => each.opcode() != Opcode::Select || self.shapes.of(operands[0]) == UNIFORM,
        };
        if !has_ends {
            let all = emit.freeze(self.widen(each, None));
            let first = emit.extract(all, self.integer(32).null());
            expect(emit.not(self.any(emit.compare(Predicate::Unequal, all, self.ramp(first, step)))));
            return first;
        }

        // The other operations need only scalars: the operands of the first lane and of the last.
        let span = |value: Value<'m>| {
            let step = self.shapes.step(value).expect("just checked");
            value.ty().wrapped(step.wrapping_mul(i64::from(self.lanes) - 1))
        };
        let moving = Vec::from_iter((0..operands.len()).filter(|&k| self.shapes.of(operands[k]) != UNIFORM));
        let firsts = Vec::from_iter(operands.iter().map(|&each| emit.freeze(self.scalar(each))));
        let mut lasts = firsts.clone();
        moving.iter().for_each(|&k| lasts[k] = emit.binary(Operation::Add, firsts[k], span(operands[k])));
        let result = |operands: &[Value<'m>]| {
            let is_call = each.opcode() == Opcode::Call;
            emit.freeze(if is_call {
                emit.copy(each, operands)
            } else {
                emit.like(each, operands, each.ty())
            })
        };
        let first = result(&firsts);
        if matches!(each.predicate(), Some(Predicate::Equal | Predicate::Unequal)) {
            // The uniform operand must lie outside the lanes' span.
            let distance = emit.binary(Operation::Sub, firsts[1 - moving[0]], firsts[moving[0]]);
            expect(emit.compare(Predicate::Above, distance, span(operands[moving[0]])));
            return first;
        }
        for &k in moving.iter().filter(|_| each.opcode() != Opcode::Select) {
            // With the same top bit at both ends, an operand wraps neither as a signed number nor as an unsigned one.
            let most = firsts[k].ty().wrapped(i64::MAX >> (64 - firsts[k].ty().integer_bits().unwrap_or(64)));
            expect(emit.compare(Predicate::AtMost, emit.binary(Operation::Xor, firsts[k], lasts[k]), most));
        }
        if each.operation() == Some(Operation::URem) {
            expect(all_below(emit, (first, step, firsts[1]), self.last));
        } else {
            // From lane to lane, the result never falls, and rises by no more than its operands. So the ends decide.
            expect(emit.compare(
                Predicate::Equal,
                result(&lasts),
                emit.binary(Operation::Add, first, span(*each)),
            ));
        }
        first
    }
}
