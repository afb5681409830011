//! Fused multiply-adds and reassociation of float sums.

use std::collections::HashSet;

use super::api::sys::LLVMOpcode::{LLVMFAdd, LLVMFDiv, LLVMFMul, LLVMFSub};
use super::api::{call, sys};
use super::{Instruction, Opcode, Value};

impl<'m> Instruction<'m> {
    /// Lets the code generator fuse this operation with a neighbour.
    pub fn allow_fusion(self) {
        self.allow(sys::LLVMFastMathAllowContract);
    }

    /// Lets the vectoriser split this into several sums, if it is a running sum that nothing else in its loop reads.
    pub fn allow_regrouping(self) {
        let is_kept = |side| self.is_running(self.operand(side)) && self.operand(side).users().len() == 1;
        if self.is(LLVMFSub) && is_kept(0) || self.is(LLVMFAdd) && (is_kept(0) || is_kept(1)) {
            self.allow(sys::LLVMFastMathAllowReassoc);
        }
    }

    /// Whether `operand` is this instruction's own result from the previous iteration of a loop.
    fn is_running(self, operand: Value<'m>) -> bool {
        operand.as_instruction().is_some_and(|phi| phi.opcode() == Opcode::Phi && self.users().contains(&phi))
    }

    /// Whether this is computed from a float that the loop of the phi `running` carries from one iteration to the next.
    fn is_carried_like(self, running: Value<'m>) -> bool {
        let header = running.as_instruction().map(Self::block);
        let (mut pending, mut seen) = (vec![self], HashSet::new());
        while let Some(each) = pending.pop() {
            match each.opcode() {
                Opcode::Phi if Some(each.block()) == header => return true,
                Opcode::Phi | Opcode::Load => {}
                _ => pending.extend(
                    each.operands()
                        .filter(|&input| input.ty().float_bits().is_some() && seen.insert(input))
                        .filter_map(Value::as_instruction),
                ),
            }
        }
        false
    }

    fn allow(self, flag: sys::LLVMFastMathFlags) {
        assert_eq!(self.opcode(), Opcode::Fusable);
        // SAFETY: float arithmetic has these flags.
        unsafe {
            let flags = call!(LLVMGetFastMathFlags(self.raw)) | flag;
            call!(LLVMSetFastMathFlags(self.raw, flags));
        }
    }

    /// Replaces this addition or subtraction by `llvm.fma`, if one operand is a product of `f32` or `f64` with no other
    /// use.
    ///
    /// A loop's running sum is not fused, since that would lengthen the chain of dependent instructions. The exceptions are
    /// a loop that `is_short`, whose chain overlaps the next one; a product that is itself part of such a chain, as in a time
    /// step; and a sum of gathered terms, whose loop is scalar and bound by its instruction count. A sum that may be regrouped
    /// is left to the code generator.
    pub fn fuse(self, is_short: bool) {
        let subtracts = self.is(LLVMFSub);
        let Some(bits) = self.ty().float_bits().filter(|_| subtracts || self.is(LLVMFAdd)) else {
            return;
        };
        let product = |side| {
            let product = self.operand(side).as_instruction()?;
            (product.is(LLVMFMul) && product.users().len() == 1).then_some((side, product))
        };
        let Some((side, product)) = product(0).or_else(|| product(1)) else { return };
        let addend = self.operand(1 - side);
        if self.is_running(addend) {
            if self.may_regroup() {
                [self, product].into_iter().for_each(Self::allow_fusion);
                return;
            }
            if !is_short && !product.operands().any(Value::is_gathered) && !product.is_carried_like(addend) {
                return;
            }
        }
        self.replace_by_fma(side, product, bits);
    }

    /// Whether this is float arithmetic that [may be fused](Self::allow_fusion). Rust's algebraic operations may be too.
    pub fn may_fuse(self) -> bool {
        self.allows(sys::LLVMFastMathAllowContract)
    }

    /// Whether this is float arithmetic that [may be regrouped](Self::allow_regrouping).
    pub fn may_regroup(self) -> bool {
        self.allows(sys::LLVMFastMathAllowReassoc)
    }

    fn allows(self, flag: sys::LLVMFastMathFlags) -> bool {
        // SAFETY: float arithmetic has these flags.
        (self.opcode() == Opcode::Fusable || self.is(LLVMFDiv))
            && unsafe { call!(LLVMGetFastMathFlags(self.raw)) } & flag != 0
    }

    /// Replaces this operation by one that no later step may fuse or regroup. `LLVMSetFastMathFlags` cannot clear a flag.
    pub fn forbid_fusion(self) {
        let opcode = [LLVMFAdd, LLVMFSub, LLVMFMul, LLVMFDiv].into_iter().find(|&each| self.is(each));
        let (opcode, [a, b]) = (opcode.expect("it may be fused"), [0, 1].map(|side| self.operand(side).raw));
        // SAFETY: the opcode and the operands are those of this instruction.
        self.replace(
            self.beside(unsafe { call!(LLVMBuildBinOp(self.builder().raw, opcode, a, b, c"".as_ptr())) }),
        );
    }

    /// Replaces this addition or subtraction by `llvm.fma`, if it and a product among its operands may be fused. Of two
    /// products it takes the one with fewer users, which is the likelier to become dead.
    pub fn contract(self) {
        let is_sum = self.may_fuse() && (self.is(LLVMFAdd) || self.is(LLVMFSub));
        let Some(bits) = self.ty().float_bits().filter(|_| is_sum) else { return };
        let products = [0, 1].into_iter().filter_map(|side| {
            Some((
                side,
                self.operand(side).as_instruction().filter(|each| each.is(LLVMFMul) && each.may_fuse())?,
            ))
        });
        if let Some((side, product)) = products.min_by_key(|(_, product)| product.users().len()) {
            self.replace_by_fma(side, product, bits);
        }
    }

    /// `product` is the operand `side` of this addition or subtraction.
    fn replace_by_fma(self, side: usize, product: Self, bits: u32) {
        let negated = |value: Value<'m>, is_negated: bool| match is_negated && self.is(LLVMFSub) {
            // SAFETY: the value is a float.
            true => self.beside(unsafe { call!(LLVMBuildFNeg(self.builder().raw, value.raw, c"".as_ptr())) }),
            false => value,
        };
        let arguments = [
            negated(product.operand(0), side == 1),
            product.operand(1),
            negated(self.operand(1 - side), side == 0),
        ];
        self.replace_by_call(&format!("llvm.fma.f{bits}"), &arguments);
    }
}
