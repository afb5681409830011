//! Reading instructions, and putting new ones beside them.

use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::null_mut;

use super::api::{call, sys};
use super::global::{handle, kind};
use super::value::is;
use super::{Function, Global, Module, Type, Value};

handle!(Instruction: Value);

macro_rules! opcodes {
    ($($ours:ident = $($theirs:ident)|+,)*) => {
        /// The kinds of instruction that the compiler tells apart.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { $($ours,)* Other }

        impl Opcode {
            fn of(number: u32) -> Self {
                $(if $(number == sys::LLVMOpcode::$theirs as u32)||+ { return Self::$ours; })*
                Self::Other
            }
        }
    };
}

opcodes! {
    Load = LLVMLoad,
    Store = LLVMStore,
    Call = LLVMCall | LLVMInvoke | LLVMCallBr,
    Offset = LLVMGetElementPtr,
    Alloca = LLVMAlloca,
    Return = LLVMRet,
    Branch = LLVMBr | LLVMUnreachable,
    Phi = LLVMPHI,
    Select = LLVMSelect,
    SameBits = LLVMIntToPtr | LLVMPtrToInt | LLVMBitCast | LLVMAddrSpaceCast | LLVMFreeze,
    Member = LLVMExtractValue | LLVMInsertValue | LLVMExtractElement | LLVMInsertElement,
    Fusable = LLVMFAdd | LLVMFSub | LLVMFMul,
    Arithmetic = LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMLShr | LLVMAShr | LLVMAnd | LLVMOr | LLVMXor
        | LLVMTrunc | LLVMZExt | LLVMSExt | LLVMFPTrunc | LLVMFPExt | LLVMFNeg | LLVMFDiv | LLVMICmp | LLVMFCmp,
    FloatRemainder = LLVMFRem,
    SignedToFloat = LLVMSIToFP,
    UnsignedToFloat = LLVMUIToFP,
    FloatToSigned = LLVMFPToSI,
    FloatToUnsigned = LLVMFPToUI,
    Update = LLVMAtomicRMW,
    Exchange = LLVMAtomicCmpXchg,
    Fence = LLVMFence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Ordering {
    fn of(ordering: sys::LLVMAtomicOrdering) -> Self {
        use sys::LLVMAtomicOrdering::*;
        match ordering {
            LLVMAtomicOrderingAcquire => Self::Acquire,
            LLVMAtomicOrderingRelease => Self::Release,
            LLVMAtomicOrderingAcquireRelease => Self::AcqRel,
            LLVMAtomicOrderingSequentiallyConsistent => Self::SeqCst,
            _ => Self::Relaxed,
        }
    }

    /// The weakest ordering that is at least both.
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::SeqCst, _) | (_, Self::SeqCst) => Self::SeqCst,
            (one, Self::Relaxed) | (Self::Relaxed, one) => one,
            (one, other) if one == other => one,
            _ => Self::AcqRel,
        }
    }
}

/// An atomic instruction in one of the two scopes that rustc uses.
#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    pub ordering: Ordering,
    /// Whether it only orders against the same thread, as `compiler_fence` does.
    pub is_single_thread: bool,
    /// What an `atomicrmw` on integers does, as in textual IR.
    pub operation: Option<&'static str>,
}

impl<'m> Instruction<'m> {
    pub fn opcode(self) -> Opcode {
        Opcode::of(self.opcode_number())
    }

    pub(super) fn is(self, opcode: sys::LLVMOpcode) -> bool {
        self.opcode_number() == opcode as u32
    }

    fn opcode_number(self) -> u32 {
        // SAFETY: a query on an instruction, and a C enum is returned as a number.
        unsafe { call!(LLVMGetInstructionOpcode(self.raw) -> u32) }
    }

    pub fn function(self) -> Function<'m> {
        // SAFETY: an instruction stays in its block until it is deleted.
        let raw = unsafe { call!(LLVMGetBasicBlockParent(call!(LLVMGetInstructionParent(self.raw)))) };
        Function(Global(self.beside(raw)))
    }

    /// What this calls: a function, a pointer or inline assembly.
    pub fn callee(self) -> Option<Value<'m>> {
        // SAFETY: the kind is checked.
        (self.opcode() == Opcode::Call).then(|| self.beside(unsafe { call!(LLVMGetCalledValue(self.raw)) }))
    }

    pub fn called_function(self) -> Option<Function<'m>> {
        self.callee()?.as_function()
    }

    /// Whether it is a direct call of the function with this name.
    pub fn calls(self, name: &str) -> bool {
        self.called_function().is_some_and(|callee| callee.name() == name)
    }

    /// The type of the callee, if this calls through a pointer.
    pub fn indirect_type(self) -> Option<Type<'m>> {
        let callee = self.callee()?;
        let is_indirect = callee.as_function().is_none() && !is!(callee, LLVMIsAInlineAsm);
        // SAFETY: this is a call.
        let raw = unsafe { call!(LLVMGetCalledFunctionType(self.raw)) };
        is_indirect.then_some(Type { raw, module: self.module })
    }

    /// Empty unless this is a call.
    pub fn arguments(self) -> Vec<Value<'m>> {
        // SAFETY: only a call is asked.
        let count = self.callee().map_or(0, |_| unsafe { call!(LLVMGetNumArgOperands(self.raw)) });
        self.operands().take(count as usize).collect()
    }

    /// Whether this is an ordinary call, with no successors of its own.
    pub fn is_plain_call(self) -> bool {
        is!(self, LLVMIsACallInst)
    }

    /// Whether this is a landing pad that stops a panic, and does not merely clean up.
    pub fn catches(self) -> bool {
        is!(self, LLVMIsALandingPadInst) && self.operands().any(|clause| clause.ty().is_pointer())
    }

    /// The first instruction that is not a phi where an invoke goes on a panic.
    pub fn landing_pad(self) -> Option<Self> {
        // SAFETY: the kind is checked, and such a block has a landing pad behind its phis.
        is!(self, LLVMIsAInvokeInst).then(|| unsafe {
            let mut raw = call!(LLVMGetFirstInstruction(call!(LLVMGetUnwindDest(self.raw))));
            while !call!(LLVMIsAPHINode(raw)).is_null() {
                raw = call!(LLVMGetNextInstruction(raw));
            }
            Self(self.beside(raw))
        })
    }

    /// The bytes of an `alloca`, if their number is constant.
    pub fn allocated_bytes(self) -> Option<u64> {
        let count = (self.opcode() == Opcode::Alloca).then(|| self.operand(0))?.as_integer()?;
        // SAFETY: the kind is checked.
        let raw = unsafe { call!(LLVMGetAllocatedType(self.raw)) };
        Some(Type { raw, module: self.module }.size() * count as u64)
    }

    /// Whether this is a load or a store that is neither atomic nor volatile.
    pub fn is_plain_access(self) -> bool {
        // SAFETY: the kind is checked.
        matches!(self.opcode(), Opcode::Load | Opcode::Store)
            && unsafe { call!(LLVMIsAtomic(self.raw)) == 0 && call!(LLVMGetVolatile(self.raw)) == 0 }
    }

    pub fn atomic(self) -> Option<Atomic> {
        const OPERATIONS: [&str; 11] =
            ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin"];
        let (raw, opcode) = (self.raw, self.opcode());
        // SAFETY: each query follows a test of the kind. The scopes "single thread" and "system" are always
        // numbers 0 and 1.
        unsafe {
            if call!(LLVMIsAtomic(raw)) == 0 || call!(LLVMGetAtomicSyncScopeID(raw)) > 1 {
                return None;
            }
            let ordering = match opcode {
                Opcode::Exchange => Ordering::of(call!(LLVMGetCmpXchgSuccessOrdering(raw)))
                    .join(Ordering::of(call!(LLVMGetCmpXchgFailureOrdering(raw)))),
                _ => Ordering::of(call!(LLVMGetOrdering(raw))),
            };
            let operation = (opcode == Opcode::Update).then(|| call!(LLVMGetAtomicRMWBinOp(raw) -> u32));
            Some(Atomic {
                ordering,
                is_single_thread: call!(LLVMIsAtomicSingleThread(raw)) != 0,
                operation: operation.and_then(|number| OPERATIONS.get(number as usize).copied()),
            })
        }
    }

    /// Gives a call C's calling convention, and removes the attributes `names` from it.
    pub fn reset_call(self, names: &[&str]) {
        assert_eq!(self.opcode(), Opcode::Call);
        // SAFETY: just checked.
        unsafe {
            call!(LLVMSetInstructionCallConv(self.raw, sys::LLVMCallConv::LLVMCCallConv as u32));
            for name in names {
                call!(LLVMRemoveCallSiteEnumAttribute(self.raw, sys::LLVMAttributeFunctionIndex, kind(name)));
            }
        }
    }

    /// Has the pass `always-inline` inline this call, whatever its callee asks for.
    pub fn force_inlining(self) {
        self.exchange_attribute("noinline", "alwaysinline");
    }

    /// Keeps this call a call.
    pub fn forbid_inlining(self) {
        self.exchange_attribute("alwaysinline", "noinline");
    }

    fn exchange_attribute(self, old: &str, new: &str) {
        assert_eq!(self.opcode(), Opcode::Call);
        let place = sys::LLVMAttributeFunctionIndex;
        // SAFETY: just checked, and the kinds exist.
        unsafe {
            call!(LLVMRemoveCallSiteEnumAttribute(self.raw, place, kind(old)));
            let attribute = call!(LLVMCreateEnumAttribute(self.module.context.raw, kind(new), 0));
            call!(LLVMAddCallSiteAttribute(self.raw, place, attribute));
        }
    }

    /// Promises that this call returns a multiple of `bytes`, which is a power of two.
    pub fn assume_aligned(self, bytes: u64) {
        assert!(self.opcode() == Opcode::Call && self.ty().is_pointer() && bytes.is_power_of_two());
        // SAFETY: just checked, and the kind exists.
        unsafe {
            let align = call!(LLVMCreateEnumAttribute(self.module.context.raw, kind("align"), bytes));
            call!(LLVMAddCallSiteAttribute(self.raw, sys::LLVMAttributeReturnIndex, align));
        }
    }

    /// Promises that this call returns an integer from zero up to `end`, which is not zero.
    pub fn assume_below(self, end: u64) {
        let bits =
            self.ty().integer_bits().filter(|&bits| bits <= 64 && end > 0 && self.opcode() == Opcode::Call);
        let (context, bits) = (self.module.context.raw, bits.expect("the call returns an integer"));
        // SAFETY: just checked, the kind exists, and each bound has one word.
        unsafe {
            let range = call!(LLVMCreateConstantRangeAttribute(context, kind("range"), bits, &0, &end));
            call!(LLVMAddCallSiteAttribute(self.raw, sys::LLVMAttributeReturnIndex, range));
        }
    }

    /// The alignment that a load or a store claims, or that a variable has.
    pub fn alignment(self) -> u64 {
        assert!(matches!(self.opcode(), Opcode::Load | Opcode::Store | Opcode::Alloca));
        // SAFETY: just checked.
        unsafe { call!(LLVMGetAlignment(self.raw)) }.into()
    }

    /// The alignment that a call promises of one of its pointer arguments.
    pub fn argument_alignment(self, position: usize) -> u64 {
        assert!(self.opcode() == Opcode::Call && position < self.arguments().len());
        // SAFETY: just checked. The attributes of arguments are counted from one.
        let align =
            unsafe { call!(LLVMGetCallSiteEnumAttribute(self.raw, position as u32 + 1, kind("align"))) };
        // SAFETY: the attribute exists, and has a number.
        if align.is_null() { 1 } else { unsafe { call!(LLVMGetEnumAttributeValue(align)) } }
    }

    /// Raises the [alignment](Self::alignment) of a load, a store or a variable.
    pub fn set_alignment(self, bytes: u64) {
        assert!(bytes.is_power_of_two() && bytes >= self.alignment());
        // SAFETY: `alignment` has checked the kind.
        unsafe { call!(LLVMSetAlignment(self.raw, bytes as u32)) }
    }

    /// Promises that this load or store shares no memory with an access of another class, unless both only read.
    /// A class is named by its path in a tree, and overlaps those above and below it.
    pub fn set_alias_class(self, path: &[&str]) {
        let context = self.module.context.raw;
        // SAFETY: each length is that of its string or list, and any instruction takes metadata.
        unsafe {
            let text = |text: &str| call!(LLVMMDStringInContext2(context, text.as_ptr().cast(), text.len()));
            let node = |all: &mut [_]| call!(LLVMMDNodeInContext2(context, all.as_mut_ptr(), all.len()));
            let zero = call!(LLVMValueAsMetadata(Type::integer(self.module, 64).constant(0).raw));
            let class = path
                .iter()
                .fold(node(&mut [text("einkorn")]), |parent, name| node(&mut [text(name), parent, zero]));
            let tag = call!(LLVMMetadataAsValue(context, node(&mut [class, class, zero])));
            call!(LLVMSetMetadata(self.raw, self.metadata_kind("tbaa"), tag));
        }
    }

    /// Replaces one operand by a value of the same type.
    pub fn set_operand(self, position: usize, value: Value<'m>) {
        assert!(self.operand(position).ty() == value.ty());
        // SAFETY: the position and the type are checked.
        unsafe { call!(LLVMSetOperand(self.raw, position as u32, value.raw)) }
    }

    /// If this is a logical `and` or `or`, returns the positions of its two inputs, and whether it is an `and`.
    pub fn logic(self) -> Option<([usize; 2], bool)> {
        use sys::LLVMOpcode::{LLVMAnd, LLVMOr};
        match self.opcode() {
            _ if self.ty().integer_bits() != Some(1) => None,
            Opcode::Select if self.operand(2).as_integer() == Some(0) => Some(([0, 1], true)),
            Opcode::Select if self.operand(1).as_integer() == Some(-1) => Some(([0, 2], false)),
            _ => (self.is(LLVMAnd) || self.is(LLVMOr)).then(|| ([0, 1], self.is(LLVMAnd))),
        }
    }

    pub(super) fn metadata_kind(self, name: &str) -> u32 {
        // SAFETY: the length is the string's.
        unsafe {
            call!(LLVMGetMDKindIDInContext(self.module.context.raw, name.as_ptr().cast(), name.len() as u32))
        }
    }

    /// Promises that what this load reads never changes.
    pub fn mark_invariant(self) {
        self.mark("invariant.load");
    }

    /// Gives it empty metadata of this name.
    pub fn mark(self, name: &str) {
        let context = self.module.context.raw;
        // SAFETY: any instruction takes metadata.
        unsafe {
            let empty =
                call!(LLVMMetadataAsValue(context, call!(LLVMMDNodeInContext2(context, null_mut(), 0))));
            call!(LLVMSetMetadata(self.raw, self.metadata_kind(name), empty));
        }
    }

    /// Makes a load of an aligned scalar of four or eight bytes a relaxed atomic one, in the scope of this name. Any
    /// other stays as it is.
    pub fn make_relaxed(self, scope: &str) {
        assert_eq!(self.opcode(), Opcode::Load);
        let (ty, context) = (self.ty(), self.module.context.raw);
        // SAFETY: the kind is checked, and the length is the string's.
        unsafe {
            let is_scalar = ty.integer_bits().or(ty.float_bits()).is_some();
            if is_scalar
                && matches!(ty.size(), 4 | 8)
                && u64::from(call!(LLVMGetAlignment(self.raw))) >= ty.size()
            {
                call!(LLVMSetMetadata(self.raw, self.metadata_kind("invariant.load"), null_mut()));
                call!(LLVMSetOrdering(self.raw, sys::LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic));
                let scope = call!(LLVMGetSyncScopeID(context, scope.as_ptr().cast(), scope.len()));
                call!(LLVMSetAtomicSyncScopeID(self.raw, scope));
            }
        }
    }

    pub fn is_invariant(self) -> bool {
        self.has_metadata("invariant.load")
    }

    pub fn has_metadata(self, name: &str) -> bool {
        // SAFETY: a query on an instruction.
        !unsafe { call!(LLVMGetMetadata(self.raw, self.metadata_kind(name))) }.is_null()
    }

    /// Takes over the metadata of this kind that `model` has.
    pub fn copy_metadata(self, model: Self, name: &str) {
        let kind = self.metadata_kind(name);
        // SAFETY: any instruction takes metadata, and null stands for none.
        unsafe { call!(LLVMSetMetadata(self.raw, kind, call!(LLVMGetMetadata(model.raw, kind)))) }
    }

    /// Keeps LLVM from merging this store with anything.
    pub fn make_volatile(self) {
        assert_eq!(self.opcode(), Opcode::Store);
        // SAFETY: just checked.
        unsafe { call!(LLVMSetVolatile(self.raw, 1)) }
    }

    pub(super) fn builder(self) -> Builder<'m> {
        let builder = Builder::new(self.module);
        // SAFETY: the instruction is in a block. What is built takes its source location.
        unsafe { call!(LLVMPositionBuilderBefore(builder.raw, self.raw)) };
        builder
    }

    /// Calls the function `name` just before this instruction, and declares it if need be.
    pub fn call_before(self, name: &str, result: Type<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let ty = result.function(arguments.iter().map(|argument| argument.ty()));
        self.builder().call(ty, *self.module.declare(name, ty), arguments)
    }

    /// Puts assembly without instructions before this one. The optimiser must assume that it reads and
    /// writes all memory that is shared or that `arguments` address.
    pub fn opaque_before(self, constraints: &str, arguments: &[Value<'m>]) {
        self.assembly_before(["", constraints], Type::void(self.module), arguments);
    }

    /// Puts assembly with side effects before this instruction.
    pub fn assembly_before(
        self,
        [template, constraints]: [&str; 2],
        result: Type<'m>,
        arguments: &[Value<'m>],
    ) -> Value<'m> {
        let ty = result.function(arguments.iter().map(|argument| argument.ty()));
        let [(code, code_len), (rules, rules_len)] =
            [template, constraints].map(|text| (text.as_ptr().cast(), text.len()));
        let dialect = sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
        // SAFETY: the type is a function's, and the lengths are the strings'.
        let assembly =
            unsafe { call!(LLVMGetInlineAsm(ty.raw, code, code_len, rules, rules_len, 1, 0, dialect, 0)) };
        self.builder().call(ty, self.beside(assembly), arguments)
    }

    /// Chooses the first of two values if `flag` is set, just before this instruction.
    pub fn select_before(self, flag: Value<'m>, [set, clear]: [Value<'m>; 2]) -> Value<'m> {
        assert!(flag.ty().integer_bits() == Some(1) && set.ty() == clear.ty());
        // SAFETY: the types are checked.
        self.beside(unsafe {
            call!(LLVMBuildSelect(self.builder().raw, flag.raw, set.raw, clear.raw, c"".as_ptr()))
        })
    }

    /// Casts `pointer` to an address space, just before this instruction.
    pub fn cast_before(self, pointer: Value<'m>, address_space: u32) -> Value<'m> {
        assert!(pointer.ty().is_pointer());
        // SAFETY: the cast is between pointers.
        self.beside(unsafe {
            let ty = call!(LLVMPointerTypeInContext(self.module.context.raw, address_space));
            call!(LLVMBuildAddrSpaceCast(self.builder().raw, pointer.raw, ty, c"".as_ptr()))
        })
    }

    /// Gives this instruction's users `new`. The instruction goes at the module's next sweep.
    pub fn replace(self, new: Value<'m>) {
        self.replace_uses(new);
        self.remove();
    }

    /// Replaces this instruction by a call of the function `name`.
    pub fn replace_by_call(self, name: &str, arguments: &[Value<'m>]) {
        self.replace(self.call_before(name, self.ty(), arguments));
    }

    /// Has the module's next sweep delete this instruction, whose result is not used.
    pub fn remove(self) {
        let mut retired = self.module.retired.borrow_mut();
        assert!(self.users().is_empty() && !is!(self, LLVMIsATerminatorInst) && !retired.contains(&self.raw));
        retired.push(self.raw);
    }

    /// Makes this call go to a declared function `name` of the same type.
    pub fn redirect(self, name: &str) {
        assert_eq!(self.opcode(), Opcode::Call);
        // SAFETY: the callee is the last operand of a call, and the new one has the type of the call.
        unsafe {
            let ty = Type { raw: call!(LLVMGetCalledFunctionType(self.raw)), module: self.module };
            call!(LLVMSetOperand(
                self.raw,
                self.operands().count() as u32 - 1,
                self.module.declare(name, ty).raw
            ));
        }
    }
}

pub(super) struct Builder<'m> {
    pub raw: sys::LLVMBuilderRef,
    module: PhantomData<&'m Module<'m>>,
}

impl<'m> Builder<'m> {
    pub(super) fn new(module: &'m Module<'m>) -> Self {
        // SAFETY: the context is live.
        Self { raw: unsafe { call!(LLVMCreateBuilderInContext(module.context.raw)) }, module: PhantomData }
    }

    /// The builder has been given a position, and `ty` is a function type.
    pub(super) fn call(&self, ty: Type<'m>, callee: Value<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let mut raw: Vec<_> = arguments.iter().map(|argument| argument.raw).collect();
        let (start, count) = (raw.as_mut_ptr(), raw.len() as u32);
        // SAFETY: the count is the array's. A mismatch of types is left to the verifier.
        callee.beside(unsafe {
            call!(LLVMBuildCall2(self.raw, ty.raw, callee.raw, start, count, c"".as_ptr()))
        })
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the owner.
        unsafe { call!(LLVMDisposeBuilder(self.raw)) }
    }
}
