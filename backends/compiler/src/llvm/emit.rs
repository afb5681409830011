//! Building new blocks of instructions, on scalars or on vectors.

use std::ptr::null_mut;

use super::api::sys::{LLVMIntPredicate, LLVMOpcode};
use super::api::{call, copy_text, sys};
use super::instruction::Builder;
use super::integer::{Operation, Predicate};
use super::{Block, Function, Instruction, Opcode, Type, Value};

const UNNAMED: *const std::ffi::c_char = c"".as_ptr();

/// Appends instructions to a block. A mismatch of types is left to the verifier.
pub struct Emitter<'m> {
    builder: Builder<'m>,
    function: Function<'m>,
}

/// Defines methods that call one function of LLVM's builder each.
macro_rules! builds {
    ($($(#[$doc:meta])* $name:ident($($parameter:ident: $ty:ty),*) = $build:ident($($argument:expr),*);)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, $($parameter: $ty),*) -> Value<'m> {
            // SAFETY: the builder has a position, and each handle is live.
            self.function.beside(unsafe { call!($build(self.builder.raw, $($argument),*)) })
        }
    )*};
}

impl<'m> Emitter<'m> {
    /// Starts in a new block of `function`.
    pub fn new(function: Function<'m>) -> (Self, Block<'m>) {
        let emitter = Self { builder: Builder::new(function.module), function };
        let first = emitter.block();
        emitter.enter(first);
        (emitter, first)
    }

    /// Inserts in front of an instruction.
    pub fn before(next: Instruction<'m>) -> Self {
        Self { builder: next.builder(), function: next.function() }
    }

    /// Inserts as soon as possible behind an instruction, which is no terminator.
    pub fn after(previous: Instruction<'m>) -> Self {
        let mut rest =
            previous.block().instructions().into_iter().skip_while(|&each| each != previous).skip(1);
        let next = rest.find(|each| each.opcode() != Opcode::Phi && !each.is(LLVMOpcode::LLVMLandingPad));
        Self::before(next.expect("a block has a terminator"))
    }

    /// A phi with the edges of `model`, and with these values on them.
    pub fn phi_like(&self, model: Instruction<'m>, values: &[Value<'m>]) -> Value<'m> {
        assert!(model.opcode() == Opcode::Phi && values.len() == model.operands().count());
        // SAFETY: the builder has a position.
        let phi = unsafe { call!(LLVMBuildPhi(self.builder.raw, values[0].ty().raw, UNNAMED)) };
        for (value, k) in values.iter().zip(0..) {
            // SAFETY: both are phis, and the model has this edge.
            unsafe {
                call!(LLVMAddIncoming(
                    phi,
                    &mut { value.raw },
                    &mut call!(LLVMGetIncomingBlock(model.raw, k)),
                    1
                ))
            };
        }
        model.beside(phi)
    }

    /// A new, empty block. It must get a terminator before anything inspects the function.
    pub fn block(&self) -> Block<'m> {
        let module = self.function.module;
        // SAFETY: the function is live.
        let raw =
            unsafe { call!(LLVMAppendBasicBlockInContext(module.context.raw, self.function.raw, UNNAMED)) };
        Block { raw, module }
    }

    pub fn enter(&self, block: Block<'m>) {
        // SAFETY: the block is live.
        unsafe { call!(LLVMPositionBuilderAtEnd(self.builder.raw, block.raw)) }
    }

    /// Gives what follows the source location of `model`.
    pub fn locate(&self, model: Instruction<'m>) {
        // SAFETY: a null location is allowed.
        unsafe {
            call!(LLVMSetCurrentDebugLocation2(
                self.builder.raw,
                call!(LLVMInstructionGetDebugLoc(model.raw))
            ))
        }
    }

    /// A local variable, for `mem2reg` to promote.
    pub fn variable(&self, ty: Type<'m>) -> Value<'m> {
        // SAFETY: a function's first block has an instruction.
        self.function.beside(unsafe {
            let first = call!(LLVMGetFirstInstruction(call!(LLVMGetEntryBasicBlock(self.function.raw))));
            call!(LLVMBuildAlloca(Instruction(self.function.beside(first)).builder().raw, ty.raw, UNNAMED))
        })
    }

    builds! {
        load(ty: Type<'m>, pointer: Value<'m>) = LLVMBuildLoad2(ty.raw, pointer.raw, UNNAMED);
        store(value: Value<'m>, pointer: Value<'m>) = LLVMBuildStore(value.raw, pointer.raw);
        select(flag: Value<'m>, set: Value<'m>, clear: Value<'m>) = LLVMBuildSelect(flag.raw, set.raw, clear.raw, UNNAMED);
        not(value: Value<'m>) = LLVMBuildNot(value.raw, UNNAMED);
        freeze(value: Value<'m>) = LLVMBuildFreeze(value.raw, UNNAMED);
        /// Wraps on overflow.
        binary(operation: Operation, a: Value<'m>, b: Value<'m>) = LLVMBuildBinOp(operation.opcode(), a.raw, b.raw, UNNAMED);
        compare(predicate: Predicate, a: Value<'m>, b: Value<'m>) = LLVMBuildICmp(predicate.raw(), a.raw, b.raw, UNNAMED);
        extract(vector: Value<'m>, lane: Value<'m>) = LLVMBuildExtractElement(vector.raw, lane.raw, UNNAMED);
        same_bits(value: Value<'m>, ty: Type<'m>) = LLVMBuildBitCast(value.raw, ty.raw, UNNAMED);
        /// Truncates an integer, or extends it with zeros.
        resize(value: Value<'m>, ty: Type<'m>) = LLVMBuildIntCast2(value.raw, ty.raw, 0, UNNAMED);
        /// Extends an integer with its sign.
        extend(value: Value<'m>, ty: Type<'m>) = LLVMBuildSExt(value.raw, ty.raw, UNNAMED);
        /// Converts a signed integer.
        to_float(value: Value<'m>, ty: Type<'m>) = LLVMBuildSIToFP(value.raw, ty.raw, UNNAMED);
        address(pointer: Value<'m>, ty: Type<'m>) = LLVMBuildPtrToInt(pointer.raw, ty.raw, UNNAMED);
        /// Is false for a NaN.
        at_least(a: Value<'m>, b: Value<'m>) = LLVMBuildFCmp(sys::LLVMRealPredicate::LLVMRealOGE, a.raw, b.raw, UNNAMED);
        /// Is poison if the float does not fit.
        truncate(float: Value<'m>, ty: Type<'m>, is_signed: bool) =
            LLVMBuildCast(if is_signed { LLVMOpcode::LLVMFPToSI } else { LLVMOpcode::LLVMFPToUI }, float.raw, ty.raw, UNNAMED);
        jump(target: Block<'m>) = LLVMBuildBr(target.raw);
        branch(flag: Value<'m>, set: Block<'m>, clear: Block<'m>) = LLVMBuildCondBr(flag.raw, set.raw, clear.raw);
    }

    /// Goes on in a new block if `flag` is set, as it nearly always is, and otherwise to `other`. Returns the new block.
    pub fn expect(&self, flag: Value<'m>, other: Block<'m>) -> Block<'m> {
        let (next, ty) = (self.block(), flag.ty());
        self.branch(self.intrinsic("llvm.expect", &[ty], &[flag, ty.constant(1)]), next, other);
        self.enter(next);
        next
    }

    /// A pointer or a vector of pointers, moved by `bytes`. That may take it out of its allocation.
    pub fn offset(&self, pointer: Value<'m>, bytes: Value<'m>) -> Value<'m> {
        let (byte, mut index) = (Type::integer(pointer.module, 8), bytes.raw);
        // SAFETY: there is one index.
        pointer.beside(unsafe {
            call!(LLVMBuildGEP2(self.builder.raw, byte.raw, pointer.raw, &mut index, 1, UNNAMED))
        })
    }

    /// A vector with `value` in each lane.
    pub fn splat(&self, value: Value<'m>, lanes: u32) -> Value<'m> {
        let (builder, word) = (self.builder.raw, Type::word(value.module));
        // SAFETY: the builder has a position.
        value.beside(unsafe {
            let empty = value.ty().vector(lanes).poison().raw;
            let first = call!(LLVMBuildInsertElement(builder, empty, value.raw, word.null().raw, UNNAMED));
            call!(LLVMBuildShuffleVector(builder, first, empty, word.vector(lanes).null().raw, UNNAMED))
        })
    }

    /// Calls one of LLVM's intrinsics. `overloads` are the types that complete its name.
    pub fn intrinsic(&self, name: &str, overloads: &[Type<'m>], arguments: &[Value<'m>]) -> Value<'m> {
        let mut types = Vec::from_iter(overloads.iter().map(|ty| ty.raw));
        // SAFETY: each length is that of its string or list, and the intrinsic exists.
        let callee = unsafe {
            let number = call!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
            assert_ne!(number, 0, "{name}");
            call!(LLVMGetIntrinsicDeclaration(
                self.function.module.raw,
                number,
                types.as_mut_ptr(),
                types.len()
            ))
        };
        let callee = self.function.beside(callee).as_global().expect("an intrinsic is a function");
        self.builder.call(callee.value_type(), *callee, arguments)
    }

    /// A copy of `model` with all its flags, and with these operands of the same types.
    pub fn copy(&self, model: Instruction<'m>, operands: &[Value<'m>]) -> Value<'m> {
        // SAFETY: the copy is put into a block at once.
        let copy = Instruction(model.beside(unsafe {
            let copy = call!(LLVMInstructionClone(model.raw));
            call!(LLVMInsertIntoBuilder(self.builder.raw, copy));
            copy
        }));
        operands.iter().enumerate().for_each(|(position, &operand)| copy.set_operand(position, operand));
        *copy
    }

    /// The operation of `model`, which [is elementwise](Instruction::is_elementwise), without its flags. The operands may
    /// be vectors, and `ty` is the type of the result.
    pub fn like(&self, model: Instruction<'m>, operands: &[Value<'m>], ty: Type<'m>) -> Value<'m> {
        assert!(model.is_elementwise() && operands.len() == model.operands().count());
        let (builder, mut raw) = (self.builder.raw, Vec::from_iter(operands.iter().map(|each| each.raw)));
        // SAFETY: the opcode is one of those that were just checked, which fixes the number of operands.
        model.beside(unsafe {
            match (call!(LLVMGetInstructionOpcode(model.raw)), &mut raw[..]) {
                (LLVMOpcode::LLVMGetElementPtr, [pointer, indices @ ..]) => {
                    let (element, count) =
                        (call!(LLVMGetGEPSourceElementType(model.raw)), indices.len() as u32);
                    call!(LLVMBuildGEP2(builder, element, *pointer, indices.as_mut_ptr(), count, UNNAMED))
                }
                (LLVMOpcode::LLVMICmp, &mut [a, b]) => {
                    let predicate: LLVMIntPredicate = call!(LLVMGetICmpPredicate(model.raw));
                    call!(LLVMBuildICmp(builder, predicate, a, b, UNNAMED))
                }
                (LLVMOpcode::LLVMFCmp, &mut [a, b]) => {
                    call!(LLVMBuildFCmp(builder, call!(LLVMGetFCmpPredicate(model.raw)), a, b, UNNAMED))
                }
                (LLVMOpcode::LLVMFNeg, &mut [a]) => call!(LLVMBuildFNeg(builder, a, UNNAMED)),
                (LLVMOpcode::LLVMFreeze, &mut [a]) => call!(LLVMBuildFreeze(builder, a, UNNAMED)),
                (opcode, &mut [a]) => call!(LLVMBuildCast(builder, opcode, a, ty.raw, UNNAMED)),
                (opcode, &mut [a, b]) => call!(LLVMBuildBinOp(builder, opcode, a, b, UNNAMED)),
                (_, all) => call!(LLVMBuildSelect(builder, all[0], all[1], all[2], UNNAMED)),
            }
        })
    }

    /// The elements at these positions of a vector, and of a second one that follows it. Without that, its elements are poison.
    pub fn shuffle(&self, vector: Value<'m>, second: Option<Value<'m>>, positions: &[u32]) -> Value<'m> {
        let mut all =
            Vec::from_iter(positions.iter().map(|&each| Type::word(vector.module).constant(each.into()).raw));
        let second = second.unwrap_or_else(|| vector.ty().poison());
        // SAFETY: the count is the list's.
        vector.beside(unsafe {
            let mask = call!(LLVMConstVector(all.as_mut_ptr(), all.len() as u32));
            call!(LLVMBuildShuffleVector(self.builder.raw, vector.raw, second.raw, mask, UNNAMED))
        })
    }

    /// Makes a store non-temporal.
    pub fn bypass_caches(&self, store: Value<'m>) {
        let (store, context) = (store.as_instruction().expect("it is a store"), store.module.context.raw);
        // SAFETY: the node has one operand, and any instruction takes metadata.
        unsafe {
            let node = call!(LLVMMDNodeInContext2(
                context,
                &mut call!(LLVMValueAsMetadata(Type::word(store.module).constant(1).raw)),
                1
            ));
            call!(LLVMSetMetadata(
                store.raw,
                store.metadata_kind("nontemporal"),
                call!(LLVMMetadataAsValue(context, node))
            ));
        }
    }

    /// Sets the alignment of a load or a store that has just been built.
    pub fn aligned(&self, access: Value<'m>, bytes: u64) -> Value<'m> {
        assert!(access.as_instruction().is_some_and(Instruction::is_plain_access));
        // SAFETY: just checked.
        unsafe { call!(LLVMSetAlignment(access.raw, bytes as u32)) };
        access
    }

    /// Jumps to `target`, whose phis get the values that `value_of` gives for them.
    pub fn jump_with(&self, target: Block<'m>, value_of: impl Fn(Instruction<'m>) -> Value<'m>) {
        for phi in target.phis() {
            let mut value = value_of(phi).raw;
            // SAFETY: it is a phi, and gets one entry.
            unsafe {
                call!(LLVMAddIncoming(
                    phi.raw,
                    &mut value,
                    &mut call!(LLVMGetInsertBlock(self.builder.raw)),
                    1
                ))
            };
        }
        self.jump(target);
    }
}

impl<'m> Type<'m> {
    pub fn vector(self, lanes: u32) -> Self {
        assert!(self.is_pointer() || self.integer_bits().or(self.float_bits()).is_some());
        // SAFETY: just checked.
        Self { raw: unsafe { call!(LLVMVectorType(self.raw, lanes)) }, ..self }
    }

    /// The type of a vector's elements and their number, or else this type.
    pub fn element(self) -> (Self, Option<u32>) {
        if !self.is_vector() {
            return (self, None);
        }
        // SAFETY: just checked.
        let (raw, lanes) =
            unsafe { (call!(LLVMGetElementType(self.raw)), call!(LLVMGetVectorSize(self.raw))) };
        (Self { raw, ..self }, Some(lanes))
    }

    pub fn array(self, len: u64) -> Self {
        // SAFETY: the type is live.
        Self { raw: unsafe { call!(LLVMArrayType2(self.raw, len)) }, ..self }
    }

    /// The vector of this integer type that counts from zero in steps of `step`.
    pub fn ramp(self, step: i64, lanes: u32) -> Value<'m> {
        let number = |lane: u32| self.wrapped(step.wrapping_mul(lane.into())).raw;
        let mut all = Vec::from_iter((0..lanes).map(number));
        // SAFETY: the count is the list's.
        Value { raw: unsafe { call!(LLVMConstVector(all.as_mut_ptr(), lanes)) }, module: self.module }
    }

    /// The low bits of a number, as a constant of this integer type.
    pub fn wrapped(self, number: i64) -> Value<'m> {
        self.constant(number as u64 & u64::MAX >> 64_u32.saturating_sub(self.integer_bits().unwrap_or(64)))
    }
}

impl<'m> Block<'m> {
    pub fn phis(self) -> Vec<Instruction<'m>> {
        self.instructions().into_iter().take_while(|each| each.opcode() == Opcode::Phi).collect()
    }
}

impl<'m> Instruction<'m> {
    /// Whether this is arithmetic, a comparison, a cast, a select or a `getelementptr`.
    pub fn is_elementwise(self) -> bool {
        use Opcode::*;
        matches!(self.opcode(), Offset | Select | SameBits | Fusable | Arithmetic | FloatRemainder)
            || matches!(self.opcode(), SignedToFloat | UnsignedToFloat | FloatToSigned | FloatToUnsigned)
            || self.operation().is_some()
    }

    /// The value of this phi on the edge from `block`.
    pub fn incoming(self, block: Block<'m>) -> Value<'m> {
        self.operand(self.edge(block))
    }

    pub fn set_incoming(self, block: Block<'m>, value: Value<'m>) {
        self.set_operand(self.edge(block), value);
    }

    fn edge(self, block: Block<'m>) -> usize {
        assert_eq!(self.opcode(), Opcode::Phi);
        // SAFETY: just checked, and each index is below the count.
        let is_own = |&k: &usize| unsafe { call!(LLVMGetIncomingBlock(self.raw, k as u32)) } == block.raw;
        (0..self.operands().count()).find(is_own).expect("a phi has each edge")
    }

    /// Whether the loop whose latch ends in this branch has a property.
    pub fn has_loop_mark(self, property: &str) -> bool {
        // SAFETY: only nodes are asked for their operands, and LLVM gives the length of a string, or null for any other value.
        unsafe {
            let operands = |node: sys::LLVMValueRef| {
                let is_node = !node.is_null() && !call!(LLVMIsAMDNode(node)).is_null();
                let mut all = vec![
                    null_mut();
                    if is_node { call!(LLVMGetMDNodeNumOperands(node)) as usize } else { 0 }
                ];
                is_node.then(|| call!(LLVMGetMDNodeOperands(node, all.as_mut_ptr())));
                all
            };
            let properties = operands(call!(LLVMGetMetadata(self.raw, self.metadata_kind("llvm.loop"))));
            properties.into_iter().flat_map(operands).filter(|each| !each.is_null()).any(|each| {
                let mut len = 0;
                copy_text(call!(LLVMGetMDString(each, &mut len)), len as usize) == property
            })
        }
    }

    /// Gives the loop whose latch ends in this branch one property, such as `llvm.loop.unroll.full`.
    pub fn mark_loop(self, property: &str) {
        self.mark_loop_with(property, None);
    }

    /// Keeps LLVM from vectorising that loop.
    pub fn forbid_vectorising(self) {
        self.mark_loop_with("llvm.loop.vectorize.enable", Some(Type::integer(self.module, 1).null()));
    }

    fn mark_loop_with(self, property: &str, value: Option<Value<'m>>) {
        let context = self.module.context.raw;
        // SAFETY: each length is that of its string or list. A loop's node starts with itself, in place of a temporary.
        unsafe {
            let node = |all: &mut [sys::LLVMMetadataRef]| {
                call!(LLVMMDNodeInContext2(context, all.as_mut_ptr(), all.len()))
            };
            let text = call!(LLVMMDStringInContext2(context, property.as_ptr().cast(), property.len()));
            let temporary = call!(LLVMTemporaryMDNode(context, null_mut(), 0));
            let value = value.map(|value| call!(LLVMValueAsMetadata(value.raw)));
            let own = node(&mut [temporary, node(&mut Vec::from_iter([text].into_iter().chain(value)))]);
            call!(LLVMMetadataReplaceAllUsesWith(temporary, own));
            call!(LLVMSetMetadata(
                self.raw,
                self.metadata_kind("llvm.loop"),
                call!(LLVMMetadataAsValue(context, own))
            ));
        }
    }
}
