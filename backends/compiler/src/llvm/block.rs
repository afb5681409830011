//! Basic blocks.

use std::hash::{Hash, Hasher};

use super::api::{call, list, sys};
use super::instruction::Builder;
use super::{Function, Instruction, Module, Opcode, Value};

#[derive(Clone, Copy)]
pub struct Block<'m> {
    raw: sys::LLVMBasicBlockRef,
    module: &'m Module<'m>,
}

impl PartialEq for Block<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for Block<'_> {}

impl Hash for Block<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw.hash(state);
    }
}

impl<'m> Function<'m> {
    pub fn blocks(self) -> Vec<Block<'m>> {
        // SAFETY: the list does not change while it is read.
        unsafe {
            list(call!(LLVMGetFirstBasicBlock(self.raw)), |block| call!(LLVMGetNextBasicBlock(block)))
                .map(|raw| Block { raw, module: self.module })
                .collect()
        }
    }

    pub fn instructions(self) -> Vec<Instruction<'m>> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }
}

impl<'m> Block<'m> {
    fn value(self, raw: sys::LLVMValueRef) -> Value<'m> {
        self.module.value(raw).expect("a block is complete")
    }

    pub fn instructions(self) -> Vec<Instruction<'m>> {
        // SAFETY: the list does not change while it is read.
        unsafe {
            list(call!(LLVMGetFirstInstruction(self.raw)), |at| call!(LLVMGetNextInstruction(at)))
                .map(|raw| Instruction(self.value(raw)))
                .collect()
        }
    }

    pub fn terminator(self) -> Instruction<'m> {
        // SAFETY: a query on a block.
        Instruction(self.value(unsafe { call!(LLVMGetBasicBlockTerminator(self.raw)) }))
    }

    pub fn successors(self) -> Vec<Self> {
        let end = self.terminator().raw;
        // SAFETY: each index is below the terminator's count.
        unsafe {
            (0..call!(LLVMGetNumSuccessors(end)))
                .map(|k| Self { raw: call!(LLVMGetSuccessor(end, k)), ..self })
                .collect()
        }
    }

    /// Whether exactly one edge leads here.
    pub fn has_one_predecessor(self) -> bool {
        // SAFETY: a block is a value, whose users are the terminators that name it.
        self.value(unsafe { call!(LLVMBasicBlockAsValue(self.raw)) }).users().len() == 1
    }
}

impl<'m> Instruction<'m> {
    pub fn block(self) -> Block<'m> {
        // SAFETY: an instruction stays in its block until it is deleted.
        Block { raw: unsafe { call!(LLVMGetInstructionParent(self.raw)) }, module: self.module }
    }

    /// Moves this instruction behind the phis of `block`. It keeps its source location.
    pub fn move_to_start(self, block: Block<'m>) {
        let first = block.instructions().into_iter().find(|each| each.opcode() != Opcode::Phi);
        let first = first.expect("a block has a terminator");
        assert!(first != self);
        let builder = Builder::new(self.module);
        // SAFETY: the instruction is in a block again at once. A use before it is left to the verifier.
        unsafe {
            call!(LLVMPositionBuilderBefore(builder.raw, first.raw));
            call!(LLVMSetCurrentDebugLocation2(builder.raw, call!(LLVMInstructionGetDebugLoc(self.raw))));
            call!(LLVMInstructionRemoveFromParent(self.raw));
            call!(LLVMInsertIntoBuilder(builder.raw, self.raw));
        }
    }
}
