//! Letting float arithmetic round differently.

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

    /// Whether `operand` is this instruction's own result from a loop's last round.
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

    /// Fuses this now, if it adds or subtracts a product of `f32` or `f64` that has no other use. A loop's running sum
    /// stays, since the next round would wait longer for it, unless its terms are gathered: such a loop is scalar, and
    /// bound by its count of instructions. A sum that may be regrouped is left to the code generator.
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `fuse` replaces the sum of `x[index] * x[index]` over `k`. `%column` is `columns[k]`.
    fn is_replaced(index: &str, flags: &str) -> bool {
        let context = crate::tests::context();
        let text = format!(
            "define double @f(ptr %columns, ptr %x, i1 %again) {{
            start:
                br label %loop
            loop:
                %k = phi i64 [0, %start], [%next, %loop]
                %old = phi double [0.0, %start], [%sum, %loop]
                %entry = getelementptr i64, ptr %columns, i64 %k
                %column = load i64, ptr %entry
                %element = getelementptr double, ptr %x, i64 {index}
                %factor = load double, ptr %element
                %term = fmul double %factor, %factor
                %sum = fadd {flags} double %old, %term
                %next = add i64 %k, 1
                br i1 %again, label %loop, label %end
            end:
                ret double %sum
            }}"
        );
        let module = context.parse(&text).unwrap();
        let all = module.function("f").unwrap().instructions();
        all.into_iter().filter(|each| each.opcode() == Opcode::Fusable).for_each(Instruction::fuse);
        module.function("llvm.fma.f64").is_some()
    }

    #[test]
    fn a_running_sum_is_replaced_only_if_gathered_and_in_order() {
        assert!(is_replaced("%column", ""));
        assert!(!is_replaced("%column", "reassoc"));
        assert!(!is_replaced("%k", ""));
    }
}
