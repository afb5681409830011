//! Reading and copying a branch on `index < extent`.

use std::collections::HashMap;

use super::api::{call, sys};
use super::instruction::Builder;
use super::value::is;
use super::{Block, Instruction, Opcode, Value};

/// The end of a block that goes to `failing` unless one unsigned number is below another.
#[derive(Clone, Copy)]
pub struct Check<'m> {
    block: Block<'m>,
    failing: Block<'m>,
    pub condition: Instruction<'m>,
    pub index: Value<'m>,
    pub extent: Value<'m>,
}

impl<'m> Check<'m> {
    /// `block` ends in a conditional branch, of which `passing` is one side.
    pub fn of(block: Block<'m>, passing: Block<'m>) -> Option<Self> {
        use sys::LLVMIntPredicate::*;
        let condition =
            block.terminator().operand(0).as_instruction().filter(|each| is!(each, LLVMIsAICmpInst))?;
        // SAFETY: the kind is checked.
        let predicate = unsafe { call!(LLVMGetICmpPredicate(condition.raw)) };
        let side = match (predicate, block.successors()[0] == passing) {
            (LLVMIntULT, true) | (LLVMIntUGE, false) => 0,
            (LLVMIntUGT, true) | (LLVMIntULE, false) => 1,
            _ => return None,
        };
        let (index, extent) = (condition.operand(side), condition.operand(1 - side));
        let failing = block.successors().into_iter().find(|&each| each != passing)?;
        index.ty().integer_bits().map(|_| Self { block, failing, condition, index, extent })
    }

    /// Inserts a test of the extent against zero before `next`, which has no phis. If the extent is zero, the thread
    /// repeats the `earlier` checks, and then fails this one.
    pub fn require_extent(self, next: Block<'m>, earlier: &[Self]) {
        let detour = Self::repeat_all(earlier, self.repeat(None));
        let (front, builder) = (next.split_before(next.instructions()[0]), Builder::new(next.module));
        let old = front.terminator();
        // SAFETY: the block has one terminator at the end, and no handle to the old one was given out.
        unsafe {
            call!(LLVMPositionBuilderAtEnd(builder.raw, front.raw));
            call!(LLVMInstructionEraseFromParent(old.raw));
            let is_empty = call!(LLVMBuildIsNull(builder.raw, self.extent.raw, c"".as_ptr()));
            call!(LLVMBuildCondBr(builder.raw, is_empty, detour.raw, next.raw));
        }
    }

    /// `block` ends in a branch to `passing`, which has no phis, or else to a fault. Puts `checks` before that fault.
    pub fn repeat_before_failing(checks: &[Self], block: Block<'m>, passing: Block<'m>) {
        let failing = block.successors().into_iter().find(|&each| each != passing).expect("it is a check");
        // `block` keeps its edge to the fault, so the phis there stay right.
        let (front, branch) = (block.split_off_body(), block.terminator());
        let (jump, builder) = (front.terminator(), Builder::new(block.module));
        // SAFETY: each block has one terminator at the end, and no handle to the old ones was given out.
        unsafe {
            call!(LLVMInstructionEraseFromParent(jump.raw));
            call!(LLVMInstructionRemoveFromParent(branch.raw));
            call!(LLVMPositionBuilderAtEnd(builder.raw, front.raw));
            call!(LLVMInsertIntoBuilder(builder.raw, branch.raw));
            call!(LLVMPositionBuilderAtEnd(builder.raw, block.raw));
            call!(LLVMBuildBr(builder.raw, failing.raw));
        }
        front.redirect(failing, Self::repeat_all(checks, block));
    }

    /// The first of a chain of blocks that repeat `checks`, and then go to `last`.
    fn repeat_all(checks: &[Self], last: Block<'m>) -> Block<'m> {
        checks.iter().rev().fold(last, |next, check| check.repeat(Some(next)))
    }

    /// A new block that repeats the check of a loaded index, and goes to `passing` if it holds. Without one, it always
    /// fails.
    ///
    /// The block loads the index again. With the original value, ptxas would have every thread wait for that load
    /// before it may branch here.
    fn repeat(self, passing: Option<Block<'m>>) -> Block<'m> {
        let (failing, builder, mut copies) = (self.failing, Builder::new(self.block.module), HashMap::new());
        // SAFETY: the new block gets one terminator, at its end. Each index is below its count. A use before its
        // definition is left to the verifier.
        unsafe {
            let context = failing.module.context.raw;
            let detour = call!(LLVMInsertBasicBlockInContext(context, failing.raw, c"".as_ptr()));
            call!(LLVMPositionBuilderAtEnd(builder.raw, detour));
            for original in self.index.casts() {
                let copy = call!(LLVMInstructionClone(original.raw));
                call!(LLVMInsertIntoBuilder(builder.raw, copy));
                if let Some(&operand) = copies.get(&original.operand(0).raw) {
                    call!(LLVMSetOperand(copy, 0, operand));
                } else {
                    call!(LLVMSetVolatile(copy, 1));
                }
                copies.insert(original.raw, copy);
            }
            if let Some(passing) = passing {
                let (below, index) = (sys::LLVMIntPredicate::LLVMIntULT, copies[&self.index.raw]);
                let holds = call!(LLVMBuildICmp(builder.raw, below, index, self.extent.raw, c"".as_ptr()));
                call!(LLVMBuildCondBr(builder.raw, holds, passing.raw, failing.raw));
            } else {
                call!(LLVMBuildBr(builder.raw, failing.raw));
            }
            for phi in failing.instructions().into_iter().filter(|each| each.opcode() == Opcode::Phi) {
                let mut entries = 0..call!(LLVMCountIncoming(phi.raw));
                let own = entries.find(|&k| call!(LLVMGetIncomingBlock(phi.raw, k)) == self.block.raw);
                let value = call!(LLVMGetIncomingValue(phi.raw, own.expect("a phi has each edge")));
                let mut value = *copies.get(&value).unwrap_or(&value);
                call!(LLVMAddIncoming(phi.raw, &raw mut value, [detour].as_mut_ptr(), 1));
            }
            Block { raw: detour, ..failing }
        }
    }
}
