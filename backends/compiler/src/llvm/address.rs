//! Reading and building the arithmetic of addresses.

use super::api::{call, sys};
use super::{Instruction, Opcode, Type, Value};

impl<'m> Value<'m> {
    /// The instruction whose result this index is cast from, and then those casts.
    pub fn casts(self) -> Vec<Instruction<'m>> {
        let is_cast =
            |each: &Instruction<'_>| each.opcode() == Opcode::Arithmetic && each.operands().count() == 1;
        let mut chain: Vec<_> = std::iter::successors(self.as_instruction(), |each| {
            is_cast(each).then(|| each.operand(0).as_instruction())?
        })
        .collect();
        chain.reverse();
        chain
    }

    /// Whether this is an element at an index that is itself an element, such as `x[column[k]]`.
    pub fn is_gathered(self) -> bool {
        self.element_index().and_then(Self::element_index).is_some()
    }

    /// If this is loaded from an array, where its variable index comes from. Casts are skipped on both sides.
    fn element_index(self) -> Option<Self> {
        let load = *self.casts().first().filter(|each| each.opcode() == Opcode::Load)?;
        let (index, _) = load.operand(0).as_instruction()?.scaled_index()?;
        index.as_instruction().map(|_| index)
    }
}

impl<'m> Instruction<'m> {
    /// The index of a `getelementptr` that has only one, and the bytes of a step.
    pub fn scaled_index(self) -> Option<(Value<'m>, u64)> {
        let index =
            (self.opcode() == Opcode::Offset && self.operands().count() == 2).then(|| self.operand(1))?;
        // SAFETY: the kind is checked.
        let step = Type { raw: unsafe { call!(LLVMGetGEPSourceElementType(self.raw)) }, module: self.module };
        Some((index, step.size()))
    }

    /// The bytes that a `getelementptr` adds, if it has one index and that is constant.
    pub fn constant_offset(self) -> Option<i64> {
        let (index, step) = self.scaled_index()?;
        index.as_integer()?.checked_mul(step as i64)
    }

    /// The operands of a sum of integers.
    pub fn addends(self) -> Option<[Value<'m>; 2]> {
        self.operands_of(sys::LLVMOpcode::LLVMAdd)
    }

    /// The operands of a product of integers.
    pub fn factors(self) -> Option<[Value<'m>; 2]> {
        self.operands_of(sys::LLVMOpcode::LLVMMul)
    }

    fn operands_of(self, opcode: sys::LLVMOpcode) -> Option<[Value<'m>; 2]> {
        self.is(opcode).then(|| [self.operand(0), self.operand(1)])
    }

    /// The pointer of a load, a store or an atomic update.
    pub fn pointer(self) -> Option<Value<'m>> {
        self.pointer_position().map(|position| self.operand(position))
    }

    /// The type that a load reads or a store writes.
    pub fn accessed_type(self) -> Type<'m> {
        if self.opcode() == Opcode::Store { self.operand(0).ty() } else { self.ty() }
    }

    /// Makes a load, a store or an atomic update access `pointer`.
    pub fn point_at(self, pointer: Value<'m>) {
        let position =
            self.pointer_position().filter(|&position| self.operand(position).ty() == pointer.ty());
        // SAFETY: the kind and the type are checked.
        unsafe {
            call!(LLVMSetOperand(self.raw, position.expect("it has such a pointer") as u32, pointer.raw))
        }
    }

    fn pointer_position(self) -> Option<usize> {
        match self.opcode() {
            Opcode::Load | Opcode::Update => Some(0),
            Opcode::Store => Some(1),
            _ => None,
        }
    }

    /// The wrapping sum of two integers, just before this instruction.
    pub fn sum_before(self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        assert!(a.ty() == b.ty() && a.ty().integer_bits().is_some());
        // SAFETY: the types are checked.
        self.beside(unsafe { call!(LLVMBuildAdd(self.builder().raw, a.raw, b.raw, c"".as_ptr())) })
    }

    /// Their wrapping product.
    pub fn product_before(self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        assert!(a.ty() == b.ty() && a.ty().integer_bits().is_some());
        // SAFETY: the types are checked.
        self.beside(unsafe { call!(LLVMBuildMul(self.builder().raw, a.raw, b.raw, c"".as_ptr())) })
    }

    /// `pointer` moved by `bytes`, which may take it out of its allocation.
    pub fn offset_before(self, pointer: Value<'m>, bytes: Value<'m>) -> Value<'m> {
        assert!(pointer.ty().is_pointer() && bytes.ty().integer_bits().is_some());
        let (builder, mut index) = (self.builder(), bytes.raw);
        // SAFETY: the types are checked.
        self.beside(unsafe {
            let byte = call!(LLVMInt8TypeInContext(self.module.context.raw));
            call!(LLVMBuildGEP2(builder.raw, byte, pointer.raw, &mut index, 1, c"".as_ptr()))
        })
    }
}
