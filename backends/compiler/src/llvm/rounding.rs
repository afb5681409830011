//! Fused multiply-adds and reassociation of float sums.

use super::api::sys::LLVMOpcode::{LLVMFAdd, LLVMFMul, LLVMFSub};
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
    /// A loop's running sum is not fused, since that would lengthen the chain of dependent instructions. The exception
    /// is a sum of gathered terms, whose loop is scalar and bound by its instruction count. A sum that may be regrouped
    /// is left to the code generator.
    pub fn fuse(self) {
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
            // SAFETY: float arithmetic has these flags.
            if unsafe { call!(LLVMGetFastMathFlags(self.raw)) } & sys::LLVMFastMathAllowReassoc != 0 {
                [self, product].into_iter().for_each(Self::allow_fusion);
                return;
            }
            if !product.operands().any(Value::is_gathered) {
                return;
            }
        }
        let negated = |value: Value<'m>, is_negated: bool| match is_negated {
            // SAFETY: the value is a float.
            true => self.beside(unsafe { call!(LLVMBuildFNeg(self.builder().raw, value.raw, c"".as_ptr())) }),
            false => value,
        };
        let arguments = [
            negated(product.operand(0), subtracts && side == 1),
            product.operand(1),
            negated(addend, subtracts && side == 0),
        ];
        self.replace_by_call(&format!("llvm.fma.f{bits}"), &arguments);
    }
}
