//! Makes the checks of a whole row once, before its first pack.
//!
//! That is possible for a check that every iteration makes, if it compares a linear index with an extent. Should one fail, the
//! scalar loop runs, and panics in the right iteration.

use std::collections::HashSet;

use super::body::{Body, Call};
use super::shapes::Shapes;
use crate::llvm::{Block, Emitter, Instruction, Operation, Predicate, Value};

/// If `condition` is `outcome` where an index with a short, positive step is below a uniform end, returns those three.
pub fn bound<'m>(
    shapes: &Shapes<'m>,
    condition: Instruction<'m>,
    outcome: bool,
) -> Option<(Value<'m>, i64, Value<'m>)> {
    let predicate = condition.predicate().map(|each| if outcome { each } else { each.negated() })?;
    let side = [Predicate::Below, Predicate::Above].into_iter().position(|each| each == predicate)?;
    let (index, end) = (condition.operand(side), condition.operand(1 - side));
    let step = shapes.step(index).filter(|&step| is_short(step) && shapes.step(end) == Some(0))?;
    (!index.ty().is_pointer()).then_some((index, step, end))
}

/// The most iterations of a row. Their product with a short step cannot overflow.
pub const MAX_ITERATIONS: u64 = 1 << 40;

pub fn is_short(step: i64) -> bool {
    (1..1 << 24).contains(&step)
}

/// Whether `first + k * step` is below `end` for all `k` up to `last`, without wrapping. The step is [short](is_short).
pub fn all_below<'m>(
    emit: &Emitter<'m>,
    (first, step, end): (Value<'m>, i64, Value<'m>),
    last: Value<'m>,
) -> Value<'m> {
    let (long, ty) = (last.ty(), first.ty());
    let most = long.constant(u64::MAX >> (64 - ty.integer_bits().expect("it is an integer")));
    let reach = emit.binary(Operation::Mul, last, long.constant(step as u64));
    let reach = emit.resize(emit.intrinsic("llvm.umin", &[long], &[reach, most]), ty);
    emit.compare(Predicate::Below, first, emit.intrinsic("llvm.usub.sat", &[ty], &[end, reach]))
}

/// Goes to `scalar` unless such checks pass in the iterations up to number `last`. Returns each condition with the outcome that
/// it then has.
pub fn checks<'m>(
    emit: &Emitter<'m>,
    body: &Body<'_, 'm>,
    shapes: &Shapes<'m>,
    last: Value<'m>,
    scalar: Block<'m>,
) -> HashSet<(Value<'m>, bool)> {
    let (whole, mut pending, mut known) = (body.whole, Vec::new(), HashSet::new());
    for &block in body.blocks.iter().rev().filter(|&&block| block != whole.latch) {
        if let Some(side) = block.successors().iter().position(|next| !whole.blocks.contains(next))
            && !whole
                .header
                .reach(|each| each != block && whole.blocks.contains(&each))
                .contains(&whole.latch)
        {
            pending.push((block.terminator().operand(0), side == 1));
        }
    }
    while let Some((condition, outcome)) = pending.pop() {
        let holds = match condition.as_instruction().filter(|_| whole.defines(condition)) {
            _ if known.contains(&(condition, outcome)) => continue,
            None => Some(if outcome { condition } else { emit.not(condition) }),
            Some(each) if let Some((inputs, _)) = each.logic().filter(|&(_, is_and)| is_and == outcome) => {
                pending.extend(inputs.map(|input| (each.operand(input), outcome)));
                None
            }
            Some(each) => bound(shapes, each, outcome).filter(|(.., end)| !whole.defines(*end)).and_then(
                |(index, step, end)| {
                    Some(all_below(emit, (at_start(emit, body, shapes, index)?, step, end), last))
                },
            ),
        };
        if let Some(holds) = holds {
            // It may be poison if an earlier check fails.
            emit.expect(emit.freeze(holds), scalar);
            known.insert((condition, outcome));
        }
    }
    known
}

/// The value of a linear index in the first iteration, if that depends on nothing that the loop loads or guesses.
fn at_start<'m>(
    emit: &Emitter<'m>,
    body: &Body<'_, 'm>,
    shapes: &Shapes<'m>,
    value: Value<'m>,
) -> Option<Value<'m>> {
    let Some(each) = value.as_instruction().filter(|_| body.whole.defines(value)) else { return Some(value) };
    if body.whole.header.phis().contains(&each) {
        return Some(each.incoming(body.whole.preheader));
    }
    if Call::of(each) == Some(Call::Marker) {
        return at_start(emit, body, shapes, each.operand(0));
    }
    let operation = each
        .operation()
        .filter(|_| shapes.step(value).is_some_and(|step| step != 0) && !shapes.guessed.contains(&value))?;
    let operands: Vec<_> =
        each.operands().map(|operand| at_start(emit, body, shapes, operand)).collect::<Option<_>>()?;
    Some(match operation {
        Operation::Add => emit.binary(operation, operands[0], operands[1]),
        _ => emit.like(each, &operands, each.ty()),
    })
}
