//! Values of any kind, and types.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::api::{call, copy_bytes, copy_text, list, sys, take_message};
use super::{Function, Global, Instruction, Module, Variable};

#[derive(Clone, Copy)]
pub struct Value<'m> {
    pub(super) raw: sys::LLVMValueRef,
    pub(super) module: &'m Module<'m>,
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for Value<'_> {}

/// The order of the addresses, which is good only for sets and maps.
impl Ord for Value<'_> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.raw.cmp(&other.raw)
    }
}

impl PartialOrd for Value<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw.hash(state);
    }
}

/// Whether a value is of the kind that `$cast` tests.
macro_rules! is {
    ($value:expr, $cast:ident) => {{
        let raw = $value.raw;
        // SAFETY: LLVM's casts take any value.
        !unsafe { call!($cast(raw)) }.is_null()
    }};
}

pub(super) use is;

/// Part of a constant, as it lies in memory.
pub enum Piece<'m> {
    Bytes(Vec<u8>),
    Address(Global<'m>),
}

impl<'m> Value<'m> {
    pub fn module(self) -> &'m Module<'m> {
        self.module
    }

    pub(super) fn beside(self, raw: sys::LLVMValueRef) -> Self {
        assert!(!raw.is_null());
        Self { raw, module: self.module }
    }

    pub fn as_global(self) -> Option<Global<'m>> {
        is!(self, LLVMIsAGlobalValue).then_some(Global(self))
    }

    pub fn as_function(self) -> Option<Function<'m>> {
        is!(self, LLVMIsAFunction).then_some(Function(Global(self)))
    }

    pub fn as_variable(self) -> Option<Variable<'m>> {
        is!(self, LLVMIsAGlobalVariable).then_some(Variable(Global(self)))
    }

    pub fn as_instruction(self) -> Option<Instruction<'m>> {
        is!(self, LLVMIsAInstruction).then_some(Instruction(self))
    }

    pub fn is_constant(self) -> bool {
        is!(self, LLVMIsAConstant)
    }

    pub fn as_integer(self) -> Option<i64> {
        let fits = is!(self, LLVMIsAConstantInt) && self.ty().integer_bits().is_some_and(|bits| bits <= 64);
        // SAFETY: just checked.
        fits.then(|| unsafe { call!(LLVMConstIntGetSExtValue(self.raw)) })
    }

    /// The template of inline assembly.
    pub fn as_assembly(self) -> Option<String> {
        let mut len = 0;
        // SAFETY: the kind is checked, and LLVM gives the length of its string.
        is!(self, LLVMIsAInlineAsm)
            .then(|| unsafe { copy_text(call!(LLVMGetInlineAsmAsmString(self.raw, &mut len)), len) })
    }

    pub fn name(self) -> String {
        let mut len = 0;
        // SAFETY: LLVM gives the length of its string.
        unsafe { copy_text(call!(LLVMGetValueName2(self.raw, &mut len)), len) }
    }

    /// LLVM adds a number if the name is taken.
    pub fn set_name(self, name: &str) {
        // SAFETY: LLVM copies the name.
        unsafe { call!(LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len())) }
    }

    pub fn ty(self) -> Type<'m> {
        // SAFETY: every value has a type.
        Type { raw: unsafe { call!(LLVMTypeOf(self.raw)) }, module: self.module }
    }

    pub fn operands(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: users have operands, and each index is below their number.
        let count = if is!(self, LLVMIsAUser) { unsafe { call!(LLVMGetNumOperands(self.raw)) } } else { 0 };
        // SAFETY: as above.
        (0..count as u32).map(move |index| self.beside(unsafe { call!(LLVMGetOperand(self.raw, index)) }))
    }

    pub fn operand(self, index: usize) -> Value<'m> {
        self.operands().nth(index).expect("the operand exists")
    }

    /// The instructions and constants that have this value as an operand.
    pub fn users(self) -> Vec<Value<'m>> {
        // SAFETY: the list does not change while it is read.
        unsafe {
            let uses = list(call!(LLVMGetFirstUse(self.raw)), |each| call!(LLVMGetNextUse(each)));
            uses.map(|each| self.beside(call!(LLVMGetUser(each)))).collect()
        }
    }

    /// Adds the globals that this value is, or that it names if it is a constant.
    pub fn collect_globals(self, found: &mut Vec<Global<'m>>) {
        if is!(self, LLVMIsAConstant) {
            match self.as_global() {
                Some(global) => found.push(global),
                None => self.operands().for_each(|operand| operand.collect_globals(found)),
            }
        }
    }

    /// Constants that use this value are rebuilt, so handles to them must not be kept across the call.
    pub fn replace_uses(self, new: Value<'m>) {
        assert!(self.ty() == new.ty() && self != new);
        // SAFETY: the types agree.
        unsafe { call!(LLVMReplaceAllUsesWith(self.raw, new.raw)) }
    }

    /// The contents of a constant as rustc writes them: a packed struct of byte strings and pointers.
    pub fn pieces(self) -> Option<Vec<Piece<'m>>> {
        let size = || self.ty().size() as usize;
        let piece = if let Some(global) = self.as_global() {
            Piece::Address(global)
        } else if let Some(number) = self.as_integer() {
            Piece::Bytes(number.to_le_bytes()[..size()].to_vec())
        } else if is!(self, LLVMIsAConstantStruct) {
            let members: Option<Vec<_>> = self.operands().map(Self::pieces).collect();
            return Some(members?.into_iter().flatten().collect());
        } else if is!(self, LLVMIsAConstantAggregateZero) || is!(self, LLVMIsAConstantPointerNull) {
            Piece::Bytes(vec![0; size()])
        } else if is!(self, LLVMIsAConstantDataArray) {
            let mut len = 0_usize;
            // SAFETY: the kind is checked, and LLVM gives the length of its data. The signature is that of
            // the C header, which llvm-sys gets wrong.
            let start =
                unsafe { call!(LLVMGetRawDataValues(self.raw, &raw mut len) -> *const std::ffi::c_char) };
            // SAFETY: as above.
            Piece::Bytes(unsafe { copy_bytes(start, len) })
        } else if is!(self, LLVMIsAConstantExpr) && self.operands().count() == 1 {
            // A number cast to a pointer.
            return self.operand(0).pieces();
        } else {
            return None;
        };
        Some(vec![piece])
    }
}

#[derive(Clone, Copy)]
pub struct Type<'m> {
    pub(super) raw: sys::LLVMTypeRef,
    pub(super) module: &'m Module<'m>,
}

impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl<'m> Type<'m> {
    pub fn void(module: &'m Module<'m>) -> Self {
        // SAFETY: the context is live.
        Self { raw: unsafe { call!(LLVMVoidTypeInContext(module.context.raw)) }, module }
    }

    /// An integer of 32 bits.
    pub fn word(module: &'m Module<'m>) -> Self {
        Self::integer(module, 32)
    }

    pub fn integer(module: &'m Module<'m>, bits: u32) -> Self {
        // SAFETY: the context is live.
        Self { raw: unsafe { call!(LLVMIntTypeInContext(module.context.raw, bits)) }, module }
    }

    /// The zero of this type, which has values.
    pub fn null(self) -> Value<'m> {
        // SAFETY: the type is live.
        Value { raw: unsafe { call!(LLVMConstNull(self.raw)) }, module: self.module }
    }

    /// A value of this type that nothing may depend on.
    pub fn poison(self) -> Value<'m> {
        // SAFETY: the type is live.
        Value { raw: unsafe { call!(LLVMGetPoison(self.raw)) }, module: self.module }
    }

    /// The type of a function that returns this type.
    pub fn function(self, parameters: impl IntoIterator<Item = Self>) -> Self {
        let mut raw: Vec<_> = parameters.into_iter().map(|ty| ty.raw).collect();
        // SAFETY: the count is the array's.
        let raw = unsafe { call!(LLVMFunctionType(self.raw, raw.as_mut_ptr(), raw.len() as u32, 0)) };
        Self { raw, ..self }
    }

    pub(super) fn is(self, kind: sys::LLVMTypeKind) -> bool {
        // SAFETY: every type has a kind, and a C enum is returned as a number.
        unsafe { call!(LLVMGetTypeKind(self.raw) -> u32) == kind as u32 }
    }

    pub fn is_function(self) -> bool {
        self.is(sys::LLVMTypeKind::LLVMFunctionTypeKind)
    }

    pub fn is_pointer(self) -> bool {
        self.is(sys::LLVMTypeKind::LLVMPointerTypeKind)
    }

    /// The bits of an `f32` or an `f64`.
    pub fn float_bits(self) -> Option<u32> {
        let kinds = [(sys::LLVMTypeKind::LLVMFloatTypeKind, 32), (sys::LLVMTypeKind::LLVMDoubleTypeKind, 64)];
        kinds.into_iter().find_map(|(kind, bits)| self.is(kind).then_some(bits))
    }

    pub fn is_vector(self) -> bool {
        self.is(sys::LLVMTypeKind::LLVMVectorTypeKind)
    }

    /// Whether this is a float with more bits than `f64`.
    pub fn is_wide_float(self) -> bool {
        self.is(sys::LLVMTypeKind::LLVMFP128TypeKind) || self.is(sys::LLVMTypeKind::LLVMX86_FP80TypeKind)
    }

    pub fn integer_bits(self) -> Option<u32> {
        // SAFETY: the kind is checked.
        self.is(sys::LLVMTypeKind::LLVMIntegerTypeKind)
            .then(|| unsafe { call!(LLVMGetIntTypeWidth(self.raw)) })
    }

    /// The bytes that a value takes in memory; zero if it cannot be stored.
    pub fn size(self) -> u64 {
        // SAFETY: only a sized type is measured.
        unsafe {
            match call!(LLVMTypeIsSized(self.raw)) {
                0 => 0,
                _ => call!(LLVMABISizeOfType(call!(LLVMGetModuleDataLayout(self.module.raw)), self.raw)),
            }
        }
    }

    /// The bytes that a store writes. Unlike [`size`](Self::size), it does not count padding.
    pub fn stored_bytes(self) -> u64 {
        self.integer_bits().map_or(self.size(), |bits| bits.div_ceil(8).into())
    }

    /// A constant of this float type.
    pub fn float(self, number: f64) -> Value<'m> {
        assert!(["half", "bfloat", "float", "double"].contains(&self.to_string().as_str()));
        // SAFETY: just checked.
        Value { raw: unsafe { call!(LLVMConstReal(self.raw, number)) }, module: self.module }
    }

    /// A constant of this integer type.
    pub fn constant(self, number: u64) -> Value<'m> {
        assert!(self.integer_bits().is_some());
        // SAFETY: just checked.
        Value { raw: unsafe { call!(LLVMConstInt(self.raw, number, 0)) }, module: self.module }
    }
}

/// As in textual IR.
impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the call hands over the message.
        f.write_str(&unsafe { take_message(call!(LLVMPrintTypeToString(self.raw))) })
    }
}
