//! Builds the instructions of a body. A linear value is kept as the scalar of the first lane, and any other as a vector.

use std::collections::{HashMap, HashSet};

use super::body::{Body, Call};
use super::cost::Isa;
use super::shapes::{Shapes, UNIFORM};
use crate::analysis::provenance::users;
use crate::llvm::{Block, Emitter, Instruction, Opcode, Operation, Predicate, Type, Value};

pub struct Widener<'a, 'm> {
    pub emit: &'a Emitter<'m>,
    pub body: &'a Body<'a, 'm>,
    pub shapes: &'a Shapes<'m>,
    pub lanes: u32,
    pub isa: Isa,
    /// The number of the last lane that has an iteration.
    pub last: Value<'m>,
    /// The outcomes of the conditions that have been [tested for the whole row](super::hoist).
    pub known: &'a HashSet<(Value<'m>, bool)>,
    /// Where a fast body goes to have its pack run again in another way.
    pub retry: Option<Block<'m>>,
    /// The interleaved copies of each local array.
    pub arrays: HashMap<Instruction<'m>, Value<'m>>,
    /// What the values of the present block have become.
    local: HashMap<Value<'m>, Value<'m>>,
    /// The variables that carry values to other blocks. A phi has one for its incoming value, and one for its result.
    variables: HashMap<(Value<'m>, bool), Value<'m>>,
}

impl<'a, 'm> Widener<'a, 'm> {
    pub fn new(
        emit: &'a Emitter<'m>,
        body: &'a Body<'a, 'm>,
        shapes: &'a Shapes<'m>,
        known: &'a HashSet<(Value<'m>, bool)>,
        (lanes, isa): (u32, Isa),
        retry: Option<Block<'m>>,
    ) -> Self {
        let mut arrays = HashMap::new();
        for local in body.blocks.iter().flat_map(|block| block.body()).filter_map(|each| body.local(each)) {
            let element = Type::integer(local.array.module(), 8 * local.element_bytes as u32).vector(lanes);
            arrays
                .entry(local.array)
                .or_insert_with(|| emit.variable(element.array(local.bytes / local.element_bytes)));
        }
        let last = body.end.ty().constant(u64::from(lanes) - 1);
        Self {
            emit,
            body,
            shapes,
            lanes,
            isa,
            last,
            known,
            retry,
            arrays,
            local: HashMap::new(),
            variables: HashMap::new(),
        }
    }

    pub fn integer(&self, bits: u32) -> Type<'m> {
        Type::integer(self.body.end.module(), bits)
    }

    pub fn no_lanes(&self) -> Value<'m> {
        self.integer(1).vector(self.lanes).null()
    }

    pub fn any(&self, mask: Value<'m>) -> Value<'m> {
        let bits = self.integer(self.lanes);
        self.emit.compare(Predicate::Unequal, self.emit.same_bits(mask, bits), bits.null())
    }

    /// The lanes of `mask` in which `condition` is `outcome`. The condition may be poison in the others.
    pub fn lanes_where(&self, condition: Value<'m>, outcome: bool, mask: Option<Value<'m>>) -> Value<'m> {
        let lanes = if outcome { self.vector(condition) } else { self.emit.not(self.vector(condition)) };
        mask.map_or(lanes, |mask| self.emit.select(mask, lanes, self.no_lanes()))
    }

    fn kept_type(&self, value: Value<'m>) -> Type<'m> {
        if self.shapes.step(value).is_some() { value.ty() } else { value.ty().vector(self.lanes) }
    }

    /// The variable for the incoming value of a phi.
    pub fn variable(&mut self, phi: Value<'m>) -> Value<'m> {
        self.carrier(phi, true)
    }

    fn carrier(&mut self, value: Value<'m>, is_incoming: bool) -> Value<'m> {
        let ty = self.kept_type(value);
        *self.variables.entry((value, is_incoming)).or_insert_with(|| self.emit.variable(ty))
    }

    /// A value in the form in which it is kept. For a linear one, that is its first lane.
    pub fn scalar(&self, value: Value<'m>) -> Value<'m> {
        let carried = || {
            self.variables
                .get(&(value, false))
                .map(|&variable| self.emit.load(self.kept_type(value), variable))
        };
        self.local.get(&value).copied().or_else(carried).unwrap_or_else(|| {
            assert!(!self.body.whole.defines(value), "a value is built before its use");
            value
        })
    }

    pub fn vector(&self, value: Value<'m>) -> Value<'m> {
        self.shapes.step(value).map_or_else(|| self.scalar(value), |step| self.ramp(self.scalar(value), step))
    }

    pub fn ramp(&self, first: Value<'m>, step: i64) -> Value<'m> {
        let all = self.emit.splat(first, self.lanes);
        match step {
            0 => all,
            _ if first.ty().is_pointer() => self.emit.offset(all, self.integer(64).ramp(step, self.lanes)),
            _ => self.emit.binary(Operation::Add, all, first.ty().ramp(step, self.lanes)),
        }
    }

    /// Builds all but the terminator of a block.
    pub fn block(&mut self, block: Block<'m>, mask: Option<Value<'m>>) {
        self.local.clear();
        for each in block.body() {
            self.emit.locate(each);
            let new = match each.opcode() {
                Opcode::Phi => self.emit.load(self.kept_type(*each), self.variable(*each)),
                _ if Call::of(each) == Some(Call::Hint) => continue,
                _ if Call::of(each) == Some(Call::Marker) => self.scalar(each.operand(0)),
                _ if let Some(Call::Way(ways)) = Call::of(each) => self.first_way(each, ways),
                _ if self.shapes.guessed.contains(&*each) => self.guess(each),
                _ if self.shapes.of(*each) == UNIFORM => self.emit.copy(each, &self.scalars(each)),
                _ if self.shapes.step(*each).is_some() => self.first_lane(each),
                _ => self.widen(each, mask),
            };
            self.local.insert(*each, new);
            // A phi reads its value on an edge, and a check in a later block may look into its condition.
            let is_later =
                |user: Instruction<'m>| user.opcode() == Opcode::Phi || user.ty().integer_bits() == Some(1);
            if users(*each).any(|user| user.block() != block || is_later(user)) {
                self.emit.store(new, self.carrier(*each, false));
            }
        }
        self.emit.locate(block.terminator());
    }

    pub fn scalars(&self, each: Instruction<'m>) -> Vec<Value<'m>> {
        each.operands().map(|operand| self.scalar(operand)).collect()
    }

    /// The first lane may be masked off, so nothing that holds only for the others may be assumed of it.
    fn first_lane(&self, each: Instruction<'m>) -> Value<'m> {
        let operands = self.scalars(each);
        match each.operation() {
            Some(Operation::Add) => self.emit.binary(Operation::Add, operands[0], operands[1]),
            Some(Operation::Mul) => match self
                .shapes
                .unit_strides
                .iter()
                .find_map(|stride| operands.iter().position(|each| each == stride))
            {
                Some(side) if self.shapes.of(each.operand(side)) == UNIFORM => operands[1 - side],
                _ => self.emit.like(each, &operands, each.ty()),
            },
            _ => self.emit.like(each, &operands, each.ty()),
        }
    }

    pub fn widen(&self, each: Instruction<'m>, mask: Option<Value<'m>>) -> Value<'m> {
        let (emit, wide) = (self.emit, |ty: Type<'m>| ty.vector(self.lanes));
        if each.is_plain_access() {
            return self.access(each, mask);
        }
        if let Some(Call::Conversion(is_signed)) = Call::of(each) {
            return self.convert(each, is_signed);
        }
        if Call::of(each) == Some(Call::Library) {
            return self.lane_by_lane(each, mask);
        }
        if let Some(call @ (Call::Elementwise(name) | Call::Mixed(name))) = Call::of(each) {
            let mut arguments = Vec::from_iter(each.arguments().into_iter().map(|each| self.vector(each)));
            if matches!(name, "abs" | "ctlz" | "cttz" | "powi") {
                // A flag or an exponent stays a constant.
                arguments[1] = each.operand(1);
            }
            let types = [wide(each.ty()), arguments[arguments.len() - 1].ty()];
            return emit.intrinsic(
                &format!("llvm.{name}"),
                &types[..1 + usize::from(matches!(call, Call::Mixed(_)))],
                &arguments,
            );
        }
        let stays = |position, operand| {
            self.shapes.of(operand) == UNIFORM
                && (each.opcode() == Opcode::Offset || each.opcode() == Opcode::Select && position == 0)
        };
        let operands = each
            .operands()
            .enumerate()
            .map(|(k, each)| if stays(k, each) { self.scalar(each) } else { self.vector(each) });
        let mut operands = Vec::from_iter(operands);
        if let Some(mask) = mask.filter(|_| {
            each.opcode() == Opcode::Other && each.operand(1).as_integer().is_none_or(|by| by <= 0)
        }) {
            // A division must not trap in a lane that is masked off.
            operands[1] = emit.select(mask, operands[1], emit.splat(each.ty().constant(1), self.lanes));
        }
        // An `or` that counts as a sum is one in the lanes that run it.
        emit.like(each, &operands, wide(each.ty()))
    }

    /// Makes a call for each lane of `mask`, which is not empty.
    fn lane_by_lane(&self, call: Instruction<'m>, mask: Option<Value<'m>>) -> Value<'m> {
        let (emit, bits, long) = (self.emit, self.integer(self.lanes), self.integer(64));
        let in_memory = |argument: Value<'m>| {
            let variable = emit.variable(argument.ty().vector(self.lanes));
            emit.store(self.vector(argument), variable);
            variable
        };
        let arguments = call.arguments().into_iter();
        let arguments = Vec::from_iter(
            arguments.map(|each| (each, (self.shapes.of(each) != UNIFORM).then(|| in_memory(each)))),
        );
        let (results, waiting) = (emit.variable(call.ty().vector(self.lanes)), emit.variable(bits));
        emit.store(call.ty().vector(self.lanes).null(), results);
        emit.store(mask.map_or(bits.wrapped(-1), |mask| emit.same_bits(mask, bits)), waiting);
        let [round, done] = [(); 2].map(|()| emit.block());
        emit.jump(round);

        emit.enter(round);
        let left = emit.load(bits, waiting);
        let lane = emit.resize(emit.intrinsic("llvm.cttz", &[bits], &[left, self.integer(1).null()]), long);
        let place =
            |all, ty: Type<'m>| emit.offset(all, emit.binary(Operation::Mul, lane, long.constant(ty.size())));
        let own = arguments.into_iter().map(|(each, all)| match all {
            Some(all) => emit.load(each.ty(), place(all, each.ty())),
            None => self.scalar(each),
        });
        emit.store(emit.copy(call, &Vec::from_iter(own)), place(results, call.ty()));
        let left = emit.binary(Operation::And, left, emit.binary(Operation::Sub, left, bits.constant(1)));
        emit.store(left, waiting);
        emit.branch(emit.compare(Predicate::Equal, left, bits.null()), done, round);
        emit.enter(done);
        emit.load(call.ty().vector(self.lanes), results)
    }

    /// Converts floats to integers as `as` does. LLVM's own form for vectors converts one lane after another.
    fn convert(&self, each: Instruction<'m>, is_signed: bool) -> Value<'m> {
        let (emit, ty, x) = (self.emit, each.ty(), self.vector(each.operand(0)));
        if self.isa == Isa::Avx2 && ty.size() == 8 {
            // `convert-quickly` takes care of it.
            let name = if is_signed { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" };
            return emit.intrinsic(name, &[ty.vector(self.lanes), x.ty()], &[x]);
        }
        let bits = ty.integer_bits().expect("the result is an integer") - u32::from(is_signed);
        let (end, most) =
            (2_f64.powi(bits as i32), u64::MAX >> 1 >> (63 - bits.min(63)) | u64::from(bits == 64) << 63);
        let from = |least: f64| emit.at_least(x, emit.splat(each.operand(0).ty().float(least), self.lanes));
        let number = |number: u64| emit.splat(ty.wrapped(number as i64), self.lanes);
        let below = if is_signed {
            emit.select(from(f64::NEG_INFINITY), number(!most), number(0))
        } else {
            number(0)
        };
        let within = emit.select(
            from(if is_signed { -end } else { 0.0 }),
            emit.truncate(x, ty.vector(self.lanes), is_signed),
            below,
        );
        emit.select(from(end), number(most), within)
    }
}
