//! Estimates the time of a loop with and without vectors, in units of about one simple instruction.

use std::collections::HashMap;

use einkorn_primitives::tuning::cpu::{INNER_LOOP_ROUNDS, LOCAL_ARRAY_BYTES, MAX_LANES, VECTOR_GAIN};

use super::body::{Body, Call};
use super::components;
use super::remarks::{Obstacle, require};
use super::shapes::{Shape, Shapes};
use crate::analysis::nest::Loop;
use crate::llvm::{Instruction, Opcode, Operation, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Isa {
    Avx2,
    Avx512,
}

impl Isa {
    pub fn bytes(self) -> u64 {
        if self == Self::Avx2 { 32 } else { 64 }
    }

    /// Whether it has masked loads and stores of this many bytes.
    pub fn masks(self, bytes: u64) -> bool {
        self == Self::Avx512 || bytes >= 4
    }
}

/// The number of iterations of a loop, if that is constant.
pub fn constant_count(body: &Body<'_, '_>) -> Option<u64> {
    Some(body.end.as_integer()?.abs_diff(body.start.as_integer()?))
}

/// The lanes of a pack. Fails if vectors would not pay.
pub fn lanes<'m>(
    body: &Body<'_, 'm>,
    shapes: &Shapes<'m>,
    isa: Isa,
    is_forced: bool,
) -> Result<u32, Obstacle> {
    let contiguous = body.whole.instructions().filter(|&each| {
        each.is_plain_access() && shapes.is_contiguous(body, each) || shapes.stores_fields(each, isa)
    });
    let carried =
        body.inner.iter().flat_map(|each| each.header.phis()).filter(|&phi| shapes.step(*phi).is_none());
    let sizes =
        contiguous.map(Instruction::accessed_type).chain(carried.map(|phi| phi.ty())).map(|ty| ty.size());
    let mut lanes = isa.bytes() / sizes.max().unwrap_or(8);
    // AVX2 has no registers for the masks of a loop that the lanes leave one by one.
    let is_slow = |each: &&Loop<'m>| isa == Isa::Avx2 && shapes.masked.contains_key(&each.header);
    // Any other inner loop is usually a chain of dependent instructions, whose latency a second register hides.
    lanes = (lanes << usize::from(!body.inner.is_empty() && !body.inner.iter().any(is_slow))).min(MAX_LANES);
    if let Some(count) = constant_count(body).filter(|&count| count <= MAX_LANES.min(2 * lanes)) {
        lanes = if shapes.allows_partial_packs(body, isa) {
            count.next_power_of_two()
        } else {
            1 << count.max(1).ilog2()
        };
    }
    require(body.ways != Some(1), "the result of its reduction is too large")?;
    lanes = lanes.min(body.ways.unwrap_or(lanes));
    let (mut scalar, mut vector) = (0.0, 0.0);
    for &block in &body.blocks {
        let (runs, is_masked) =
            (INNER_LOOP_ROUNDS.powi(body.depth(block) as i32), shapes.masked.contains_key(&block));
        let slowdown = if body.inner.iter().any(|each| is_slow(each) && each.blocks.contains(&block)) {
            2.5
        } else {
            1.0
        };
        for each in block.instructions() {
            // A pack runs both sides of a branch, and a loop until its last lane has finished.
            scalar += runs * if is_masked { 0.6 } else { 1.0 } * scalar_cost(body, shapes, each);
            vector += runs * slowdown * vector_cost(body, shapes, each, lanes, isa);
        }
    }
    let arrays: HashMap<_, _> = body.locals.values().map(|local| (local.array, local.bytes)).collect();
    let fits = arrays.values().sum::<u64>().saturating_mul(lanes) <= LOCAL_ARRAY_BYTES;
    let gain = scalar * lanes as f64 / vector;
    require(lanes > 1, "it has one iteration")?;
    require(fits, "its local arrays are too large")?;
    require(
        is_forced || !components::are_alike(body, shapes),
        "the components of its element fill a vector",
    )?;
    require(
        is_forced || gain > VECTOR_GAIN,
        &format!("{lanes} lanes would have about {gain:.1} times the speed"),
    )?;
    Ok(lanes as u32)
}

fn is_division(each: Instruction<'_>) -> bool {
    matches!(each.operation(), Some(Operation::UDiv | Operation::SDiv | Operation::URem | Operation::SRem))
}

fn is_converted(integer: Value<'_>) -> bool {
    matches!(integer.as_instruction().and_then(Call::of), Some(Call::Conversion(_)))
}

fn is_float_division(each: Instruction<'_>) -> bool {
    each.operation() == Some(Operation::FDiv) || Call::of(each) == Some(Call::Elementwise("sqrt"))
}

fn scalar_cost<'m>(body: &Body<'_, 'm>, shapes: &Shapes<'m>, each: Instruction<'m>) -> f64 {
    let is_unpredictable = || shapes.of(each.operand(0)) == Shape::Varying;
    match (each.opcode(), Call::of(each)) {
        (Opcode::Phi | Opcode::Offset, _)
        | (_, Some(Call::Marker | Call::Way(_) | Call::Hint | Call::Lifetime)) => 0.0,
        (Opcode::Branch, _) if body.successors(each.block()).len() > 1 && is_unpredictable() => 6.0,
        (Opcode::Branch, _) => 0.0,
        (Opcode::Select, _) if is_unpredictable() => 3.0,
        (Opcode::FloatRemainder, _) | (_, Some(Call::Library)) => 60.0,
        (_, Some(Call::Conversion(_) | Call::Mixed(_))) => 5.0,
        _ if is_division(each) => {
            if each.operand(1).is_constant() {
                4.0
            } else {
                20.0
            }
        }
        _ if is_float_division(each) => 10.0,
        _ => 1.0,
    }
}

fn vector_cost<'m>(
    body: &Body<'_, 'm>,
    shapes: &Shapes<'m>,
    each: Instruction<'m>,
    lanes: u64,
    isa: Isa,
) -> f64 {
    let (scalar, is_masked) = (scalar_cost(body, shapes, each), shapes.masked.contains_key(&each.block()));
    let bytes = each
        .operands()
        .chain([*each])
        .filter(|each| !each.ty().is_pointer())
        .map(|each| each.ty().size())
        .max();
    let (bytes, one_by_one) = (bytes.unwrap_or(8), lanes as f64 * (scalar + 2.0));
    let (registers, is_narrow) = ((lanes * bytes).div_ceil(isa.bytes()) as f64, isa == Isa::Avx2);
    let is_linear = |each: Instruction<'m>| each.operands().all(|operand| shapes.step(operand).is_some());
    match (each.opcode(), Call::of(each)) {
        _ if shapes.guessed.contains(&*each) => 2.0 * scalar + 3.0,
        _ if shapes.step(*each).is_some() => scalar,
        _ if each.is_integer_comparison() && is_linear(each) && !is_masked => 1.0,
        (Opcode::Load | Opcode::Store, _) if shapes.is_contiguous(body, each) => {
            if is_masked && !isa.masks(bytes) { 2.0 * one_by_one } else { registers }
        }
        (Opcode::Load | Opcode::Store, _) if let Some(fields) = shapes.fields(each, isa) => {
            // The fields share the accesses, and each needs a shuffle for every register that holds one of its lanes.
            let spanned = (lanes * u64::from(fields.step)).div_ceil(isa.bytes());
            spanned as f64 / fields.count() as f64 + 2.0 * spanned.min(lanes) as f64
        }
        (Opcode::Load | Opcode::Store, _) => {
            // An inner loop that walks along a row of each lane is one for LLVM to vectorise.
            let walks = body.depth(each.block()) > 0
                && each.pointer().is_some_and(|at| shapes.of(at) != Shape::Varying);
            let is_native = !is_narrow && bytes >= 4 && each.opcode() == Opcode::Load;
            lanes as f64
                * if walks {
                    8.0
                } else if is_native {
                    2.5
                } else if is_masked {
                    6.0
                } else if each.opcode() == Opcode::Store {
                    // The scalar loop can often store an element's fields together.
                    4.5
                } else {
                    3.5
                }
        }
        (Opcode::Branch, _) => 2.0,
        (Opcode::Phi | Opcode::Offset | Opcode::Select, _) => registers,
        (_, Some(Call::Library)) if is_masked => 0.7 * one_by_one,
        (Opcode::FloatRemainder, _) | (_, Some(Call::Library)) => 1.1 * one_by_one,
        _ if is_division(each) => {
            if bytes < 8 && each.operand(1).is_constant() {
                8.0 * registers
            } else {
                one_by_one
            }
        }
        _ if is_float_division(each) => registers * scalar * isa.bytes() as f64 / 16.0,
        (Opcode::SignedToFloat | Opcode::UnsignedToFloat, _)
            if is_narrow && each.operand(0).ty().size() == 8 && !is_converted(each.operand(0)) =>
        {
            one_by_one
        }
        _ if each.operation() == Some(Operation::Mul) && bytes == 8 => {
            registers * if is_narrow { 7.0 } else { 3.0 }
        }
        // A core has fewer ports for vectors than for scalars.
        _ => 1.5 * registers * scalar,
    }
}
