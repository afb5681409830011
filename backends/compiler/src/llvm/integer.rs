//! The operations and comparisons of integers.

use super::api::sys::{LLVMIntPredicate, LLVMOpcode};
use super::api::{call, sys};
use super::{Instruction, Opcode, Type, Value};

macro_rules! mirror {
    ($(#[$doc:meta])* $Ours:ident, $method:ident: $Theirs:ident { $($ours:ident = $theirs:ident),* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $Ours { $($ours),* }

        impl $Ours {
            const ALL: &[Self] = &[$(Self::$ours),*];

            pub(super) fn $method(self) -> $Theirs {
                match self { $(Self::$ours => $Theirs::$theirs),* }
            }
        }
    };
}

mirror! {
    /// Those that the compiler tells apart.
    Operation, opcode: LLVMOpcode {
        Add = LLVMAdd, Sub = LLVMSub, Mul = LLVMMul, Shl = LLVMShl, And = LLVMAnd, Or = LLVMOr, Xor = LLVMXor,
        LShr = LLVMLShr,
        UDiv = LLVMUDiv, SDiv = LLVMSDiv, URem = LLVMURem, SRem = LLVMSRem,
        Trunc = LLVMTrunc, ZExt = LLVMZExt, SExt = LLVMSExt, Freeze = LLVMFreeze, FDiv = LLVMFDiv
    }
}

mirror! {
    /// Those of unsigned numbers.
    Predicate, raw: LLVMIntPredicate {
        Equal = LLVMIntEQ, Unequal = LLVMIntNE, Below = LLVMIntULT, AtLeast = LLVMIntUGE, Above = LLVMIntUGT, AtMost = LLVMIntULE
    }
}

impl Predicate {
    /// The predicate that holds where this one does not.
    pub fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

impl<'m> Instruction<'m> {
    /// An `or` of numbers that have no bit in common counts as their sum.
    pub fn operation(self) -> Option<Operation> {
        // SAFETY: the kind is checked.
        if self.is(LLVMOpcode::LLVMOr) && unsafe { call!(LLVMGetIsDisjoint(self.raw)) } != 0 {
            return Some(Operation::Add);
        }
        Operation::ALL.iter().copied().find(|each| self.is(each.opcode()))
    }

    pub fn is_integer_comparison(self) -> bool {
        self.is(LLVMOpcode::LLVMICmp)
    }

    /// The predicate of a comparison of unsigned integers.
    pub fn predicate(self) -> Option<Predicate> {
        // SAFETY: the kind is checked.
        let own = self.is_integer_comparison().then(|| unsafe { call!(LLVMGetICmpPredicate(self.raw)) })?;
        Predicate::ALL.iter().copied().find(|each| each.raw() == own)
    }

    /// Each index of a `getelementptr`, with the bytes of its step. An index into a struct is constant, and has a step of 0.
    pub fn scaled_indices(self) -> Vec<(Value<'m>, u64)> {
        assert_eq!(self.opcode(), Opcode::Offset);
        // SAFETY: just checked.
        let mut raw = unsafe { call!(LLVMGetGEPSourceElementType(self.raw)) };
        let mut all = Vec::from_iter(
            self.operands().skip(1).take(1).map(|index| (index, Type { raw, module: self.module }.size())),
        );
        for index in self.operands().skip(2) {
            let is_struct = Type { raw, module: self.module }.is(sys::LLVMTypeKind::LLVMStructTypeKind);
            // SAFETY: a valid instruction steps only into structs, by a constant, and into arrays and vectors.
            raw = unsafe {
                match index.as_integer().filter(|_| is_struct) {
                    Some(field) => call!(LLVMStructGetTypeAtIndex(raw, field as u32)),
                    None => call!(LLVMGetElementType(raw)),
                }
            };
            all.push((index, if is_struct { 0 } else { Type { raw, module: self.module }.size() }));
        }
        all
    }
}
