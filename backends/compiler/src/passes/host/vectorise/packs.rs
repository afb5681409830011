//! Builds the loop over packs, and the control flow of its bodies.
//!
//! A branch on which the lanes agree stays a branch. Behind any other, the [masked](Shapes::masked) blocks run one after
//! another, each for the lanes of its mask, and a loop among them runs until no lane is left in it. Masks and phis are local
//! variables, which `mem2reg` promotes afterwards.

use std::collections::HashMap;

use super::body::{Body, Call};
use super::cost::{Isa, constant_count};
use super::shapes::{Shapes, UNIFORM};
use super::widen::Widener;
use super::{hoist, reductions};
use crate::analysis::nest::Loop;
use crate::analysis::provenance::{is_variable, sources};
use crate::llvm::{Block, Emitter, Instruction, Opcode, Operation, Predicate, Type, Value};

/// Puts a loop over packs in front of the scalar loop, which stays for what the packs cannot do.
pub fn build<'m>(body: &Body<'_, 'm>, [fast, general]: &[Shapes<'m>; 2], lanes: u32, isa: Isa) {
    align_variables(body, fast, isa);
    let (whole, long) = (body.whole, body.end.ty());
    let (emit, entry) = Emitter::new(whole.latch.terminator().function());
    let [head, full, partial, next, done, scalar] = [(); 6].map(|()| emit.block());
    emit.locate(whole.latch.terminator());
    let (first, count) = (emit.variable(long), emit.binary(Operation::Sub, body.end, body.start));
    emit.store(long.constant(0), first);
    let last = emit.binary(Operation::Sub, count, long.constant(1));
    emit.expect(emit.compare(Predicate::Below, body.start, body.end), scalar);
    emit.expect(emit.compare(Predicate::Below, last, long.constant(hoist::MAX_ITERATIONS)), scalar);
    for &stride in &fast.unit_strides {
        emit.expect(emit.compare(Predicate::Equal, stride, stride.ty().constant(1)), scalar);
    }
    let known = &hoist::checks(&emit, body, fast, last, scalar);

    // The value of a counter of the loop in the first iteration of a pack.
    let counter = |phi: Instruction<'m>| {
        let (start, is_pointer) = (phi.incoming(whole.preheader), phi.ty().is_pointer());
        let step = long.wrapped(whole.step(phi).expect("each phi is a counter"));
        let moved = emit.binary(Operation::Mul, emit.load(long, first), step);
        if is_pointer {
            emit.offset(start, moved)
        } else {
            emit.binary(Operation::Add, start, emit.resize(moved, phi.ty()))
        }
    };
    let mut latches = Vec::new();
    if let Some(lanes) = reductions::lanes(body, fast, lanes) {
        let [pack, next, rest] = [(); 3].map(|()| emit.block());
        let width = long.constant(lanes.into());
        emit.branch(emit.compare(Predicate::AtLeast, count, width), pack, head);
        emit.enter(pack);
        Flow::new(Widener::new(&emit, body, fast, known, (lanes, isa), Some(head)), None)
            .build(&counter, next);
        emit.enter(next);
        let offset = emit.binary(Operation::Add, emit.load(long, first), width);
        let left = emit.binary(Operation::Sub, count, offset);
        emit.store(offset, first);
        latches.push(emit.branch(emit.compare(Predicate::AtLeast, left, width), pack, rest));
        emit.enter(rest);
        emit.branch(emit.compare(Predicate::Equal, left, long.null()), done, head);
    } else {
        emit.jump(head);
    }

    emit.enter(head);
    let (offset, width) = (emit.load(long, first), long.constant(lanes.into()));
    let left = emit.binary(Operation::Sub, count, offset);
    let is_always_full = constant_count(body).is_some_and(|count| count % u64::from(lanes) == 0);
    let has_general = !(is_always_full && fast.guessed.is_empty())
        && general.unit_strides.iter().all(|stride| fast.unit_strides.contains(stride));
    let has_tail = has_general && fast.allows_partial_packs(body, isa);
    let is_full = emit.compare(Predicate::AtLeast, left, width);
    emit.expect(is_full, if has_tail { partial } else { scalar });
    emit.jump(full);

    let retry = if has_general && (has_tail || !fast.guessed.is_empty()) { partial } else { scalar };
    emit.enter(full);
    Flow::new(Widener::new(&emit, body, fast, known, (lanes, isa), Some(retry)), None).build(&counter, next);
    emit.enter(partial);
    if retry == partial {
        let word = Type::word(body.end.module());
        let mut values = Widener::new(&emit, body, general, known, (lanes, isa), None);
        values.last = emit.binary(
            Operation::Sub,
            emit.intrinsic("llvm.umin", &[long], &[left, width]),
            long.constant(1),
        );
        let last = emit.splat(emit.resize(values.last, word), lanes);
        Flow::new(values, has_tail.then(|| emit.compare(Predicate::AtMost, word.ramp(1, lanes), last)))
            .build(&counter, next);
    } else {
        emit.jump(scalar);
    }

    emit.enter(next);
    emit.store(emit.binary(Operation::Add, offset, width), first);
    latches.push(emit.branch(emit.compare(Predicate::Above, left, width), head, done));
    emit.enter(done);
    let exit = whole.latch.successors().into_iter().find(|&each| each != whole.header);
    emit.jump_with(exit.expect("the latch ends the loop"), |phi| phi.incoming(whole.latch));

    // The preheader moves behind the packs, so that the header's phis keep their edge from it.
    emit.enter(scalar);
    let resumed = Vec::from_iter(whole.header.phis().into_iter().map(|phi| (phi, counter(phi))));
    resumed.into_iter().for_each(|(phi, value)| phi.set_incoming(whole.preheader, value));
    whole.preheader.split_off_body().redirect(whole.preheader, entry);
    emit.jump(whole.preheader);
    for latch in latches {
        latch.as_instruction().expect("it is a branch").mark_loop("llvm.loop.unroll.runtime.disable");
    }
    whole.latch.terminator().mark_loop("llvm.loop.disable_nonforced");
}

/// Aligns the variables that the packs access as vectors, such as a reduction's running sums. Their vectors would otherwise straddle
/// cache lines, or not, depending on where the stack happens to start.
fn align_variables<'m>(body: &Body<'_, 'm>, shapes: &Shapes<'m>, isa: Isa) {
    let is_vector = |&each: &Instruction<'m>| {
        each.is_plain_access() && body.local(each).is_none() && shapes.is_contiguous(body, each)
    };
    let pointers = body.whole.instructions().filter(is_vector).filter_map(Instruction::pointer);
    for variable in pointers.flat_map(sources).filter(is_variable).filter_map(Value::as_instruction) {
        variable.set_alignment(variable.alignment().max(isa.bytes()));
    }
}

/// The blocks of one body.
struct Flow<'a, 'm> {
    values: Widener<'a, 'm>,
    /// The lanes that have an iteration, unless all have.
    present: Option<Value<'m>>,
    /// Where the code for each block starts.
    starts: HashMap<Block<'m>, Block<'m>>,
    /// For each masked block, a variable with the lanes that wait to run it.
    waiting: HashMap<Block<'m>, Value<'m>>,
}

impl<'a, 'm> Flow<'a, 'm> {
    fn new(values: Widener<'a, 'm>, present: Option<Value<'m>>) -> Self {
        let Widener { emit, body, shapes, .. } = values;
        let masked = body.blocks.iter().filter(|block| shapes.masked.contains_key(block));
        let waiting = masked.map(|&block| (block, emit.variable(values.no_lanes().ty())));
        let waiting = waiting.inspect(|&(_, variable)| _ = emit.store(values.no_lanes(), variable)).collect();
        Self {
            present,
            starts: body.blocks.iter().map(|&block| (block, emit.block())).collect(),
            waiting,
            values,
        }
    }

    fn build(mut self, counter: &dyn Fn(Instruction<'m>) -> Value<'m>, next_pack: Block<'m>) {
        let Widener { emit, body, shapes, .. } = self.values;
        for phi in body.whole.header.phis() {
            emit.store(counter(phi), self.values.variable(*phi));
        }
        emit.jump(self.starts[&body.whole.header]);
        for (position, &block) in body.blocks.iter().enumerate() {
            emit.enter(self.starts[&block]);
            let (mut mask, mut end) = (self.present, None);
            if let Some(&waiting) = self.waiting.get(&block) {
                let (own, after) = (emit.load(self.values.no_lanes().ty(), waiting), emit.block());
                emit.store(self.values.no_lanes(), waiting);
                if !self.is_harmless(block) {
                    let run = emit.block();
                    emit.branch(self.values.any(own), run, after);
                    emit.enter(run);
                }
                (mask, end) = (Some(own), Some(after));
            }
            self.values.block(block, mask);
            if block == body.whole.latch {
                emit.jump(next_pack);
                continue;
            }
            self.values.check(block, mask);
            self.leave(block, mask, end);
            if let Some(after) = end {
                emit.enter(after);
                let ending = |each: &&&Loop<'m>| {
                    each.blocks.contains(&block) && !each.blocks.contains(&body.blocks[position + 1])
                };
                for each in body
                    .inner
                    .iter()
                    .rev()
                    .filter(ending)
                    .filter(|each| self.waiting.contains_key(&each.header))
                {
                    let (lanes, on) =
                        (emit.load(self.values.no_lanes().ty(), self.waiting[&each.header]), emit.block());
                    emit.branch(self.values.any(lanes), self.starts[&each.header], on);
                    emit.enter(on);
                }
                emit.jump(self.first_of(shapes.masked[&block], position + 1));
            }
        }
    }

    /// Whether a block is so short and plain that it may as well run for no lane.
    fn is_harmless(&self, block: Block<'m>) -> bool {
        let is_plain = |each: &Instruction<'m>| match each.opcode() {
            Opcode::Phi => true,
            Opcode::Load | Opcode::Store | Opcode::Other | Opcode::FloatRemainder => false,
            Opcode::Call => matches!(Call::of(*each), Some(Call::Elementwise(name)) if name != "sqrt"),
            _ => each.operation() != Some(Operation::FDiv),
        };
        block.body().len() <= 16 && block.body().iter().all(is_plain)
    }

    /// The start of the first masked block from `position` on that leads to `join`, or else that of `join`.
    fn first_of(&self, join: Block<'m>, position: usize) -> Block<'m> {
        let Widener { body, shapes, .. } = self.values;
        self.starts[body.blocks[position..]
            .iter()
            .find(|block| shapes.masked.get(block) == Some(&join))
            .unwrap_or(&join)]
    }

    /// Passes the lanes of a block on. A masked block then goes to its `end`.
    fn leave(&mut self, block: Block<'m>, mask: Option<Value<'m>>, end: Option<Block<'m>>) {
        let Widener { emit, body, shapes, .. } = self.values;
        let (successors, condition) = (body.successors(block), block.terminator().operand(0));
        if end.is_none() && (successors.len() == 1 || shapes.of(condition) == UNIFORM) {
            let edges = Vec::from_iter(successors.iter().map(|_| emit.block()));
            match edges[..] {
                [set, clear] => emit.branch(self.values.scalar(condition), set, clear),
                _ => emit.jump(edges[0]),
            };
            for (edge, next) in edges.into_iter().zip(successors) {
                emit.enter(edge);
                self.enter(block, next, mask, false);
                emit.jump(self.starts[&next]);
            }
            return;
        }
        for (side, &next) in successors.iter().enumerate() {
            let lanes = if successors.len() == 1 {
                mask
            } else {
                Some(self.values.lanes_where(condition, side == 0, mask))
            };
            self.enter(block, next, lanes, true);
        }
        let join = successors.iter().find_map(|next| shapes.masked.get(next)).unwrap_or(&successors[0]);
        let later = body.blocks.iter().position(|&each| each == block).expect("it is in the body") + 1;
        emit.jump(end.unwrap_or_else(|| self.first_of(*join, later)));
    }

    /// Sends `lanes` along an edge. With `merges`, other lanes may have taken another edge to the same block.
    fn enter(&mut self, from: Block<'m>, to: Block<'m>, lanes: Option<Value<'m>>, merges: bool) {
        let Widener { emit, shapes, .. } = self.values;
        for phi in to.phis() {
            let (variable, value) = (self.values.variable(*phi), phi.incoming(from));
            assert!(
                shapes.step(*phi).is_none_or(|step| shapes.step(value) == Some(step)),
                "a phi has the shape of its values"
            );
            let mut new = if shapes.step(*phi).is_some() {
                self.values.scalar(value)
            } else {
                self.values.vector(value)
            };
            if let Some(lanes) = lanes.filter(|_| merges && shapes.step(*phi).is_none()) {
                new = emit.select(lanes, new, emit.load(new.ty(), variable));
            }
            emit.store(new, variable);
        }
        if let Some(&waiting) = self.waiting.get(&to) {
            let lanes = lanes.unwrap_or_else(|| emit.not(self.values.no_lanes()));
            emit.store(emit.binary(Operation::Or, emit.load(lanes.ty(), waiting), lanes), waiting);
        }
    }
}
