//! How the values and the branches of a body differ between the lanes of a pack.

use std::collections::{HashMap, HashSet};

use petgraph::algo::dominators;
use petgraph::graphmap::DiGraphMap;

use super::body::{Body, Call};
use super::cost::{Isa, constant_count};
use super::fields::{self, Fields};
use super::guesses::{conditions, likely_step};
use super::remarks::{Obstacle, require};
use crate::llvm::{Block, Instruction, Opcode, Operation, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Each lane has this much more than the one before it, and wraps on overflow. A pointer's step is in bytes.
    Linear(i64),
    /// It is computed from linear values, and from nothing that differs between lanes in memory.
    Computed,
    Varying,
}

pub const UNIFORM: Shape = Shape::Linear(0);

pub struct Shapes<'m> {
    values: HashMap<Value<'m>, Shape>,
    /// The blocks that only some lanes may run, each with the first block behind it that all run again.
    pub masked: HashMap<Block<'m>, Block<'m>>,
    /// The strides of views that are taken to be 1. If one is not, the scalar loop runs.
    pub unit_strides: Vec<Value<'m>>,
    /// The values whose shapes are only [guessed](super::guesses), such as `min(i + 1, n)`.
    pub guessed: HashSet<Value<'m>>,
    fields: Vec<Fields<'m>>,
}

impl<'m> Shapes<'m> {
    /// Fails if the lanes cannot be kept together, or if they might store to the same place.
    pub fn new(body: &Body<'_, 'm>, is_fast: bool) -> Result<Self, Obstacle> {
        let all = Vec::from_iter(body.blocks.iter().flat_map(|block| block.instructions()));
        let accesses = || all.iter().filter(|each| each.is_plain_access());
        let stores = || accesses().filter(|&&each| body.is_shared_store(each));
        let stored_at = inputs(body, stores().map(|each| each.operand(1)).collect());
        let mut guessable = inputs(body, accesses().filter_map(|each| each.pointer()).collect());
        // In a row of a constant length, which is short, every pack is at an edge.
        if constant_count(body).is_none() {
            guessable.extend(conditions(body));
        }
        let joins = joins(body);

        let mut shapes = Self {
            values: HashMap::new(),
            masked: HashMap::new(),
            unit_strides: Vec::new(),
            guessed: HashSet::new(),
            fields: Vec::new(),
        };
        let (mut forks, mut merges, mut changed) = (HashSet::new(), HashSet::new(), true);
        while std::mem::take(&mut changed) {
            for &each in &all {
                let (block, old) = (each.block(), shapes.values.get(&*each).copied());
                let mut new = match each.opcode() {
                    Opcode::Phi if block == body.whole.header => {
                        Shape::Linear(body.whole.step(each).expect("each phi is a counter"))
                    }
                    Opcode::Phi if merges.contains(&block) => Shape::Varying,
                    _ if body.local(each).is_some() => Shape::Varying,
                    _ if let Some(Call::Way(_)) = Call::of(each) => Shape::Linear(1),
                    Opcode::Phi => shapes.merged(body, each.operands()),
                    _ => shapes.of_result(each, stored_at.contains(&*each).then_some(body)),
                };
                shapes.guessed.remove(&*each);
                if let Some(step) = (is_fast && new == Shape::Computed && guessable.contains(&*each))
                    .then(|| likely_step(&shapes, each))
                    .flatten()
                    && !shapes.masked.contains_key(&block)
                    && body.can_restart(each)
                    && old.is_none_or(|old| old == Shape::Linear(step))
                {
                    shapes.guessed.insert(*each);
                    new = Shape::Linear(step);
                }
                if old.is_some_and(|old| old != new) {
                    new = Shape::Varying;
                }
                changed |= shapes.values.insert(*each, new) != Some(new);

                if each == block.terminator()
                    && new != UNIFORM
                    && body.successors(block).len() > 1
                    && forks.insert(block)
                {
                    let is_open = |next| body.whole.blocks.contains(&next) && next != joins[&block];
                    let region = HashSet::<_>::from_iter(
                        block.successors().into_iter().flat_map(|next| next.reach(is_open)),
                    );
                    // Lanes that are in a loop together enter its header together.
                    let is_header = |block: &Block<'m>| body.inner.iter().any(|each| each.header == *block);
                    merges.extend(
                        region.iter().copied().filter(|block| !is_header(block)).chain([joins[&block]]),
                    );
                    shapes.masked.extend(region.into_iter().map(|block| (block, block)));
                    changed = true;
                }
            }
        }

        let join = |block| {
            std::iter::successors(Some(block), |block| joins.get(block).copied())
                .find(|each| !shapes.masked.contains_key(each))
        };
        const TANGLED: &str = "its branches do not meet again";
        let masked = shapes.masked.keys().map(|&block| Some((block, join(block)?)));
        shapes.masked = masked.collect::<Option<_>>().ok_or(TANGLED)?;
        let stays_together =
            shapes.masked.iter().all(|(&block, &join)| {
                body.successors(block).iter().all(|next| *shapes.masked.get(next).unwrap_or(next) == join)
            }) && body.inner.iter().all(|each| match shapes.masked.contains_key(&each.header) {
                true => each.blocks.iter().all(|block| shapes.masked.contains_key(block)),
                false => !merges.contains(&each.header),
            });
        let has_lanes =
            all.iter().filter(|&&each| shapes.of(*each) != UNIFORM).all(|each| match each.opcode() {
                Opcode::Branch => true,
                Opcode::Store => is_element(each.operand(0).ty()),
                Opcode::Call => {
                    matches!(Call::of(*each), Some(Call::Hint))
                        || each.arguments().iter().chain([&**each]).all(|each| is_element(each.ty()))
                }
                _ => each.operands().chain([**each]).all(|each| is_element(each.ty())),
            });
        // The general body has the same stores, and runs only if the fast one has been accepted.
        let stores_apart = !is_fast
            || stores().all(|each| matches!(shapes.of(each.operand(1)), Shape::Linear(step) if step != 0));
        require(stays_together, TANGLED)?;
        require(has_lanes, "it computes with a type that has no vectors")?;
        require(stores_apart, "its stores do not advance with its index")?;
        let unmasked = body.blocks.iter().filter(|block| !shapes.masked.contains_key(block));
        shapes.fields = unmasked.flat_map(|&block| fields::find(body, &shapes, block)).collect();
        Ok(shapes)
    }

    pub fn of(&self, value: Value<'m>) -> Shape {
        self.values.get(&value).copied().unwrap_or(UNIFORM)
    }

    pub fn step(&self, value: Value<'m>) -> Option<i64> {
        if let Shape::Linear(step) = self.of(value) { Some(step) } else { None }
    }

    /// Whether the lanes of a load or a store access adjacent elements.
    pub fn is_contiguous(&self, body: &Body<'_, 'm>, access: Instruction<'m>) -> bool {
        let step = if body.local(access).is_some() { 0 } else { access.accessed_type().size() as i64 };
        let is_dense = access.accessed_type().stored_bytes() == access.accessed_type().size();
        is_dense && access.pointer().and_then(|pointer| self.step(pointer)) == Some(step)
    }

    /// The group of an access, if a pack that is full makes it together with others.
    pub fn fields(&self, access: Instruction<'m>, isa: Isa) -> Option<&Fields<'m>> {
        self.fields.iter().find(|group| group.offset(access).is_some() && group.suits(isa))
    }

    /// Whether that is a store.
    pub fn stores_fields(&self, access: Instruction<'m>, isa: Isa) -> bool {
        access.opcode() == Opcode::Store && self.fields(access, isa).is_some()
    }

    /// Whether a pack can run with fewer iterations than lanes. That needs masks for all accesses. Fields would be scattered under one,
    /// which is slower than the scalar loop.
    pub fn allows_partial_packs(&self, body: &Body<'_, 'm>, isa: Isa) -> bool {
        let has_mask =
            |each: Instruction<'m>| !each.is_plain_access() || isa.masks(each.accessed_type().size());
        body.whole.instructions().all(|each| has_mask(each) && !self.stores_fields(each, isa))
    }

    /// The shape of a choice among values that all lanes make alike. One that has no shape yet comes from a later block.
    fn merged(&self, body: &Body<'_, 'm>, values: impl Iterator<Item = Value<'m>>) -> Shape {
        let known = values.filter(|&each| !body.whole.defines(each) || self.values.contains_key(&each));
        known
            .map(|each| self.of(each))
            .reduce(|a, b| if a == b { a } else { Shape::Varying })
            .unwrap_or(UNIFORM)
    }

    /// With a `body`, the instruction leads to the address of a store, and a factor from outside may be a view's stride.
    fn of_result(&mut self, each: Instruction<'m>, body: Option<&Body<'_, 'm>>) -> Shape {
        let shapes = Vec::from_iter(each.operands().map(|operand| self.of(operand)));
        if shapes.iter().all(|&shape| shape == UNIFORM) {
            return UNIFORM;
        }
        if each.opcode() == Opcode::Load || shapes.contains(&Shape::Varying) {
            return Shape::Varying;
        }
        self.linear_step(each, body).map_or(Shape::Computed, |step| {
            // Only an instruction with uniform operands counts as uniform, since it is copied with its flags.
            let unused = 64 - each.ty().integer_bits().unwrap_or(64).min(64);
            Some(step << unused >> unused).filter(|&step| step != 0).map_or(Shape::Computed, Shape::Linear)
        })
    }

    fn linear_step(&mut self, each: Instruction<'m>, body: Option<&Body<'_, 'm>>) -> Option<i64> {
        let steps: Vec<_> = each.operands().map(|operand| self.step(operand)).collect::<Option<_>>()?;
        let constant = || each.operand(1).as_integer();
        match (each.operation(), each.opcode(), &steps[..]) {
            (Some(Operation::Add), _, &[a, b]) => Some(a.wrapping_add(b)),
            (Some(Operation::Sub), _, &[a, b]) => Some(a.wrapping_sub(b)),
            (Some(Operation::Shl), _, &[a, 0]) => a.checked_shl(constant()?.try_into().ok()?),
            (Some(Operation::Mul), _, &[a, 0]) if constant().is_some() => Some(a.wrapping_mul(constant()?)),
            (Some(Operation::Mul), _, &([step, 0] | [0, step])) => {
                let factor = each.operand(usize::from(steps[1] == 0));
                (!body?.whole.defines(factor) && !factor.is_constant()).then_some(())?;
                self.unit_strides.extend((!self.unit_strides.contains(&factor)).then_some(factor));
                Some(step)
            }
            (Some(Operation::Trunc | Operation::Freeze), _, &[a]) => Some(a),
            (_, Opcode::Select, &[0, a, b]) if a == b => Some(a),
            (_, Opcode::Call, &[a, _]) if Call::of(each) == Some(Call::Marker) => Some(a),
            (_, Opcode::Offset, &[start, ..]) => {
                each.scaled_indices().into_iter().try_fold(start, |sum, (index, bytes)| {
                    let step = self
                        .step(index)
                        .filter(|&step| step == 0 || index.ty().integer_bits() == Some(64))?;
                    Some(sum.wrapping_add(step.wrapping_mul(bytes as i64)))
                })
            }
            _ => None,
        }
    }
}

/// Whether the code generator has vectors of this type.
fn is_element(ty: Type<'_>) -> bool {
    ty.is_pointer() || matches!(ty.integer_bits().or(ty.float_bits()), Some(1 | 8 | 16 | 24 | 32 | 48 | 64))
}

/// The values, and all that a body computes them from, up to its loads.
pub fn inputs<'m>(body: &Body<'_, 'm>, mut pending: Vec<Value<'m>>) -> HashSet<Value<'m>> {
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        if let Some(each) = value.as_instruction().filter(|each| each.opcode() != Opcode::Load)
            && body.whole.defines(value)
            && seen.insert(value)
        {
            pending.extend(each.operands().skip(usize::from(each.opcode() == Opcode::Select)));
        }
    }
    seen
}

/// For each block but the latch, the first one that all its paths reach.
fn joins<'m>(body: &Body<'_, 'm>) -> HashMap<Block<'m>, Block<'m>> {
    let numbers: HashMap<_, _> = body.blocks.iter().copied().zip(0_usize..).collect();
    let edges =
        body.blocks.iter().flat_map(|&from| body.successors(from).into_iter().map(move |to| (to, from)));
    let mut backwards =
        DiGraphMap::<usize, ()>::from_edges(edges.map(|(to, from)| (numbers[&to], numbers[&from])));
    let last = backwards.add_node(numbers[&body.whole.latch]);
    let tree = dominators::simple_fast(&backwards, last);
    numbers
        .iter()
        .filter_map(|(&block, &number)| Some((block, body.blocks[tree.immediate_dominator(number)?])))
        .collect()
}
