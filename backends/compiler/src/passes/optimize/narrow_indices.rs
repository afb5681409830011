//! `narrow-indices` has a fast copy check and use an index in 32 bits, if it comes from a float or from a 32-bit number.
//!
//! ```text
//! k = x as u64; check k < len; table[k]      becomes      k = x as u32; check k < len as u32; table[k]
//! ```
//!
//! A GPU needs two or three instructions for each operation on 64 bits. The pass lists the extent, and the runtime uses the fast
//! copy only if that is at most [`NARROW_EXTENT`]. A number that does not fit 32 bits then fails the check in either width, even
//! with a small constant added. The report of the failure still has the wide number.
//!
//! Requires: `sink-past-checks` has moved the uses of an index behind its check.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use einkorn_primitives::bundle::{Field, NARROW_EXTENT};

use crate::analysis::failing::failing_blocks;
use crate::analysis::parameters;
use crate::analysis::provenance::users;
use crate::interface::PassContext;
use crate::ir::symbols;
use crate::llvm::{Block, Check, Emitter, Instruction, Module, Opcode, Operation, Predicate, Type, Value};

/// A constant that is added to an index is nearer to zero than this.
const REACH: u64 = (1 << 31) - NARROW_EXTENT;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    if !context.facts.is_fast_copy {
        return Ok(());
    }
    let kernel = symbols::kernel(module);
    let (failing, mut narrower, mut has_changed) = (failing_blocks(kernel), Narrower::default(), false);
    for block in kernel.blocks() {
        if let (Opcode::Branch, &[if_true, if_false]) = (block.terminator().opcode(), &block.successors()[..])
            && failing.contains(&if_true) != failing.contains(&if_false)
        {
            let outcome = failing.contains(&if_false);
            let (passing, fault) = if outcome { (if_true, if_false) } else { (if_false, if_true) };
            if narrower.condition(block.terminator().operand(0), outcome, passing) {
                has_changed = true;
                widen_on_failure(block, passing, fault);
            }
        }
    }
    context.facts.fields.extend(narrower.extents);
    if !has_changed {
        return Ok(());
    }
    // The code generator would otherwise find the old wide index, and use it in place of its copy.
    module.sweep();
    module.run_passes_on(symbols::KERNEL, "dce")
}

/// The intrinsic, if this converts a float as `as` does.
fn conversion(call: Instruction<'_>) -> Option<&'static str> {
    let callee = call.called_function()?.name();
    ["llvm.fptoui.sat", "llvm.fptosi.sat"].into_iter().find(|name| callee.starts_with(name))
}

/// Computes the wide indices that a check passes to a shared `fault` block only once the check has failed.
fn widen_on_failure<'m>(block: Block<'m>, passing: Block<'m>, fault: Block<'m>) {
    fn again<'m>(emit: &Emitter<'m>, value: Value<'m>) -> Value<'m> {
        let Some(each) = value.as_instruction().filter(|_| value.ty().integer_bits() == Some(64)) else {
            return value;
        };
        match each.operation() {
            Some(Operation::Add) if each.operand(1).is_constant() => {
                emit.copy(each, &[again(emit, each.operand(0))])
            }
            Some(Operation::ZExt | Operation::SExt) => emit.copy(each, &[]),
            _ if conversion(each).is_some() => emit.copy(each, &[]),
            _ => value,
        }
    }
    if !fault.phis().is_empty() && passing.phis().is_empty() {
        // This leaves `block` on the edge to the fault.
        Check::repeat_before_failing(&[], block, passing);
        let emit = Emitter::before(block.terminator());
        fault.phis().into_iter().for_each(|phi| phi.set_incoming(block, again(&emit, phi.incoming(block))));
    }
}

#[derive(Default)]
struct Narrower<'m> {
    extents: BTreeSet<Field>,
    /// The wide values that this pass has made, each with the signed 32-bit number that it equals.
    widened: HashMap<Value<'m>, Value<'m>>,
}

impl<'m> Narrower<'m> {
    /// A thread gets to `passing` only if `condition` is `outcome`. That may be several checks that LLVM has merged. Returns
    /// whether one of them has become narrow.
    fn condition(&mut self, condition: Value<'m>, outcome: bool, passing: Block<'m>) -> bool {
        let Some(each) = condition.as_instruction() else { return false };
        match each.logic() {
            Some((inputs, is_and)) if is_and == outcome => {
                inputs.map(|input| self.condition(each.operand(input), outcome, passing)).contains(&true)
            }
            _ => self.comparison(each, outcome, passing).is_some(),
        }
    }

    fn comparison(&mut self, test: Instruction<'m>, outcome: bool, passing: Block<'m>) -> Option<()> {
        let predicate = test.predicate().filter(|_| test.operand(0).ty().integer_bits() == Some(64))?;
        let side = match if outcome { predicate } else { predicate.negated() } {
            Predicate::Below => 0,
            Predicate::AtMost if test.operand(1).is_constant() => 0,
            Predicate::Above => 1,
            _ => return None,
        };
        let (index, extent) = (test.operand(side).as_instruction()?, test.operand(1 - side));
        let field = extent.as_instruction().and_then(|load| parameters::field(load, Field::NARROW));
        // A capture may be any number, such as a seed.
        let field = field.filter(|field| field.parameter == 0);
        (field.is_some() || extent.as_integer().is_some_and(|len| (len as u64) < NARROW_EXTENT))
            .then_some(())?;
        let (root, offset) = match (index.operation(), index.operands().nth(1).and_then(Value::as_integer)) {
            (Some(Operation::Add), Some(offset)) if offset.unsigned_abs() < REACH => {
                (index.operand(0).as_instruction()?, offset)
            }
            _ => (index, 0),
        };

        let word = Type::word(test.module());
        let conversion = conversion(root);
        let is_unsigned = conversion == Some("llvm.fptoui.sat") || root.operation() == Some(Operation::ZExt);
        let narrow = match (self.widened.get(&*root), conversion) {
            (Some(&narrow), _) => narrow,
            // The greatest unsigned numbers would wrap around to small ones.
            _ if is_unsigned && offset > 0 => return None,
            (_, Some(name)) => {
                Emitter::before(root).intrinsic(name, &[word, root.operand(0).ty()], &[root.operand(0)])
            }
            _ if matches!(root.operation(), Some(Operation::ZExt | Operation::SExt)) => {
                Some(root.operand(0)).filter(|narrow| narrow.ty() == word)?
            }
            _ => return None,
        };
        let emit = Emitter::before(test);
        let operands = [emit.binary(Operation::Add, narrow, word.wrapped(offset)), emit.resize(extent, word)];
        test.replace(emit.compare(predicate, operands[side], operands[1 - side]));
        self.extents.extend(field);
        if !self.widened.contains_key(&*root) && passing.has_one_predecessor() {
            self.use_behind(root, narrow, is_unsigned || offset <= 0, passing);
        }
        Some(())
    }

    /// Behind a check, `root` fits 32 bits with a sign. Has the instructions there start from that number.
    fn use_behind(&mut self, root: Instruction<'m>, narrow: Value<'m>, is_natural: bool, passing: Block<'m>) {
        let emit = Emitter::before(root);
        let wide = if is_natural { emit.resize(narrow, root.ty()) } else { emit.extend(narrow, root.ty()) };
        self.widened.insert(wide, narrow);
        let unchecked = root.function().blocks()[0].reach(|block| block != passing);
        for user in users(*root).filter(|user| !unchecked.contains(&user.block())) {
            match user.opcode() {
                Opcode::SignedToFloat => user.replace_uses(Emitter::before(user).to_float(narrow, user.ty())),
                Opcode::UnsignedToFloat if is_natural => {
                    user.replace_uses(Emitter::before(user).to_float(narrow, user.ty()))
                }
                _ => {
                    let positions = user.operands().enumerate().filter(|&(_, operand)| operand == *root);
                    Vec::from_iter(positions)
                        .into_iter()
                        .for_each(|(position, _)| user.set_operand(position, wide));
                }
            }
        }
    }
}
