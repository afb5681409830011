//! Basic blocks.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use super::api::{call, list, sys};
use super::instruction::Builder;
use super::{Function, Instruction, Module, Opcode, Value};

#[derive(Clone, Copy)]
pub struct Block<'m> {
    pub(super) raw: sys::LLVMBasicBlockRef,
    pub(super) module: &'m Module<'m>,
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

    /// The blocks that are reachable from this one, itself included, through blocks for which `is_open` holds.
    pub fn reach(self, is_open: impl Fn(Self) -> bool) -> HashSet<Self> {
        let (mut pending, mut seen) = (vec![self], HashSet::new());
        while let Some(block) = pending.pop() {
            if is_open(block) && seen.insert(block) {
                pending.extend(block.successors());
            }
        }
        seen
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

    /// The terminator of each edge that leads here.
    fn entries(self) -> Vec<Instruction<'m>> {
        // SAFETY: a block is a value, whose users are the terminators that name it.
        let users = self.value(unsafe { call!(LLVMBasicBlockAsValue(self.raw)) }).users();
        users.into_iter().filter_map(Value::as_instruction).collect()
    }

    /// Whether exactly one edge leads here.
    pub fn has_one_predecessor(self) -> bool {
        self.entries().len() == 1
    }

    /// Makes the edges from here to `old` lead to `new`. Phis are left as they are.
    pub fn redirect(self, old: Self, new: Self) {
        for (k, _) in self.successors().into_iter().enumerate().filter(|&(_, next)| next == old) {
            // SAFETY: the index is below the terminator's count.
            unsafe { call!(LLVMSetSuccessor(self.terminator().raw, k as u32, new.raw)) };
        }
    }

    /// Moves all but the terminator into a new block in front, which takes over the edges that lead here.
    pub fn split_off_body(self) -> Self {
        self.split_before(self.terminator())
    }

    /// Moves what precedes `first`, which is no phi, into a new block in front, which takes over the edges that lead
    /// here.
    pub fn split_before(self, first: Instruction<'m>) -> Self {
        let (entries, builder) = (self.entries(), Builder::new(self.module));
        // SAFETY: the new block is complete at once.
        let front = unsafe {
            let raw = call!(LLVMInsertBasicBlockInContext(self.module.context.raw, self.raw, c"".as_ptr()));
            call!(LLVMPositionBuilderAtEnd(builder.raw, raw));
            call!(LLVMBuildBr(builder.raw, self.raw));
            Self { raw, ..self }
        };
        entries.into_iter().for_each(|entry| entry.block().redirect(self, front));
        let before = self.instructions().into_iter().take_while(|&each| each != first);
        before.for_each(|instruction| instruction.move_before(front.terminator()));
        front
    }

    /// Makes a block without successors return `value`. Its old terminator goes at the module's next sweep.
    pub fn return_instead(self, value: Value<'m>) {
        assert!(self.successors().is_empty());
        let old = self.terminator();
        // SAFETY: the block has two terminators until the sweep. A mismatch of types is left to the verifier.
        unsafe { call!(LLVMBuildRet(old.builder().raw, value.raw)) };
        self.module.retired.borrow_mut().push(old.raw);
    }

    /// The instructions before the terminator.
    pub fn body(self) -> Vec<Instruction<'m>> {
        let mut all = self.instructions();
        all.pop();
        all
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
        self.move_before(first.expect("a block has a terminator"));
    }

    /// Moves this instruction in front of another. It keeps its name and its source location.
    pub fn move_before(self, next: Self) {
        assert!(next != self);
        let (builder, name) = (Builder::new(self.module), self.name());
        // SAFETY: the instruction is in a block again at once. A use before it is left to the verifier.
        unsafe {
            call!(LLVMPositionBuilderBefore(builder.raw, next.raw));
            call!(LLVMSetCurrentDebugLocation2(builder.raw, call!(LLVMInstructionGetDebugLoc(self.raw))));
            call!(LLVMInstructionRemoveFromParent(self.raw));
            call!(LLVMInsertIntoBuilder(builder.raw, self.raw));
        }
        self.set_name(&name);
    }
}
