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

    /// Has every lane on its way to `next`, which has no phis, fail as at this check if the extent is zero.
    ///
    /// `late` are the load of the index and then its casts. A failing lane repeats them, since the assembler would otherwise
    /// have every lane wait here for that load, in case it must be reported.
    pub fn require_extent(self, next: Block<'m>, late: &[Instruction<'m>]) {
        let failing = self.failing;
        let (front, builder) = (next.split_before(next.instructions()[0]), Builder::new(next.module));
        let old = front.terminator();
        let mut copies = HashMap::new();
        // SAFETY: each block has one terminator at the end, and no handle to the old one was given out. Each index is below
        // its count. A use before its definition is left to the verifier.
        unsafe {
            let detour =
                call!(LLVMInsertBasicBlockInContext(next.module.context.raw, failing.raw, c"".as_ptr()));
            call!(LLVMPositionBuilderAtEnd(builder.raw, front.raw));
            call!(LLVMInstructionEraseFromParent(old.raw));
            let is_empty = call!(LLVMBuildIsNull(builder.raw, self.extent.raw, c"".as_ptr()));
            call!(LLVMBuildCondBr(builder.raw, is_empty, detour, next.raw));

            call!(LLVMPositionBuilderAtEnd(builder.raw, detour));
            for original in late {
                let copy = call!(LLVMInstructionClone(original.raw));
                call!(LLVMInsertIntoBuilder(builder.raw, copy));
                if let Some(&operand) = copies.get(&original.operand(0).raw) {
                    call!(LLVMSetOperand(copy, 0, operand));
                } else {
                    call!(LLVMSetVolatile(copy, 1));
                }
                copies.insert(original.raw, copy);
            }
            call!(LLVMBuildBr(builder.raw, failing.raw));
            for phi in failing.instructions().into_iter().filter(|each| each.opcode() == Opcode::Phi) {
                let mut entries = 0..call!(LLVMCountIncoming(phi.raw));
                let own = entries.find(|&k| call!(LLVMGetIncomingBlock(phi.raw, k)) == self.block.raw);
                let value = call!(LLVMGetIncomingValue(phi.raw, own.expect("a phi has each edge")));
                let mut value = *copies.get(&value).unwrap_or(&value);
                call!(LLVMAddIncoming(phi.raw, &raw mut value, [detour].as_mut_ptr(), 1));
            }
        }
    }
}
