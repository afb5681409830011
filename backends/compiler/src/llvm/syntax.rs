//! Reading every detail of types, constants and instructions, as a translation into another language must.

use anyhow::{Context as _, Result};

use super::api::{call, sys, take_message};
use super::value::is;
use super::{Global, Instruction, Type, Value};

macro_rules! mnemonics {
    ($($name:literal $opcode:ident)*) => { [$(($name, sys::LLVMOpcode::$opcode as u32)),*] };
}

const MNEMONICS: [(&str, u32); 50] = mnemonics! {
    "ret" LLVMRet "br" LLVMBr "unreachable" LLVMUnreachable "call" LLVMCall "phi" LLVMPHI "select" LLVMSelect "freeze" LLVMFreeze
    "add" LLVMAdd "sub" LLVMSub "mul" LLVMMul "udiv" LLVMUDiv "sdiv" LLVMSDiv "urem" LLVMURem "srem" LLVMSRem
    "shl" LLVMShl "lshr" LLVMLShr "ashr" LLVMAShr "and" LLVMAnd "or" LLVMOr "xor" LLVMXor "icmp" LLVMICmp
    "fneg" LLVMFNeg "fadd" LLVMFAdd "fsub" LLVMFSub "fmul" LLVMFMul "fdiv" LLVMFDiv "fcmp" LLVMFCmp
    "trunc" LLVMTrunc "zext" LLVMZExt "sext" LLVMSExt "fptrunc" LLVMFPTrunc "fpext" LLVMFPExt
    "fptoui" LLVMFPToUI "fptosi" LLVMFPToSI "uitofp" LLVMUIToFP "sitofp" LLVMSIToFP
    "ptrtoint" LLVMPtrToInt "inttoptr" LLVMIntToPtr "bitcast" LLVMBitCast "addrspacecast" LLVMAddrSpaceCast
    "alloca" LLVMAlloca "load" LLVMLoad "store" LLVMStore "getelementptr" LLVMGetElementPtr
    "extractvalue" LLVMExtractValue "insertvalue" LLVMInsertValue
    "extractelement" LLVMExtractElement "insertelement" LLVMInsertElement "shufflevector" LLVMShuffleVector
    "ptrtoint" LLVMPtrToAddr
};

impl<'m> Type<'m> {
    /// The offset and the type of each member of a struct, an array or a vector. `None` for any other type.
    pub fn members(self) -> Option<Vec<(u64, Self)>> {
        use sys::LLVMTypeKind::{LLVMArrayTypeKind, LLVMStructTypeKind};
        // SAFETY: each query follows a test of the kind, and each index is below the count.
        unsafe {
            if self.is(LLVMStructTypeKind) {
                let layout = call!(LLVMGetModuleDataLayout(self.module.raw));
                let field = |k| {
                    let raw = call!(LLVMStructGetTypeAtIndex(self.raw, k));
                    (call!(LLVMOffsetOfElement(layout, self.raw, k)), Self { raw, ..self })
                };
                return Some((0..call!(LLVMCountStructElementTypes(self.raw))).map(field).collect());
            }
            let len = match self.is_vector() {
                true => call!(LLVMGetVectorSize(self.raw)).into(),
                false => self.is(LLVMArrayTypeKind).then(|| call!(LLVMGetArrayLength2(self.raw)))?,
            };
            let element = Self { raw: call!(LLVMGetElementType(self.raw)), ..self };
            let step = if self.is_vector() { element.stored_bytes() } else { element.size() };
            Some((0..len).map(|k| (k * step, element)).collect())
        }
    }
}

impl Global<'_> {
    pub fn alignment(self) -> u64 {
        assert!(self.as_variable().is_some());
        // SAFETY: just checked.
        u64::from(unsafe { call!(LLVMGetAlignment(self.raw)) }).max(1)
    }
}

impl<'m> Value<'m> {
    /// The name of an instruction or a constant expression in textual IR. `None` for atomic updates and for rare kinds.
    pub fn mnemonic(self) -> Option<&'static str> {
        let is_expression = is!(self, LLVMIsAConstantExpr);
        // SAFETY: each query follows a test of the kind, and a C enum is returned as a number.
        let number = unsafe {
            match self.as_instruction() {
                Some(_) => call!(LLVMGetInstructionOpcode(self.raw) -> u32),
                None => is_expression.then(|| call!(LLVMGetConstOpcode(self.raw) -> u32))?,
            }
        };
        MNEMONICS.iter().find(|each| each.1 == number).map(|each| each.0)
    }

    /// As in textual IR.
    pub fn text(self) -> String {
        // SAFETY: the call hands over the message.
        unsafe { take_message(call!(LLVMPrintValueToString(self.raw))) }
    }

    /// Whether this is `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        is!(self, LLVMIsAUndefValue)
    }

    /// A member of a constant struct, array or vector.
    pub fn member(self, index: usize) -> Option<Self> {
        // SAFETY: any constant may be asked.
        self.module.value(
            self.is_constant().then(|| unsafe { call!(LLVMGetAggregateElement(self.raw, index as u32)) })?,
        )
    }

    /// The bits of a constant integer or float, in words from the lowest. Those above its size are arbitrary.
    pub fn words(self) -> Option<Vec<u64>> {
        if is!(self, LLVMIsAConstantFP) {
            let bits = Type::integer(self.module, 8 * self.ty().size() as u32);
            // SAFETY: the types have the same size.
            return self.beside(unsafe { call!(LLVMConstBitCast(self.raw, bits.raw)) }).words();
        }
        let bits = self.ty().integer_bits().filter(|_| is!(self, LLVMIsAConstantInt))?;
        if let Some(number) = self.as_integer() {
            return Some(vec![number as u64]);
        }
        // The C interface shows a wider number only in decimal.
        let (text, mut words) = (self.text(), vec![0_u64; bits.div_ceil(64) as usize]);
        let digits = text.rsplit(' ').next()?;
        let mut scale = |factor: u128, carry: u128, flip: u64| {
            words.iter_mut().fold(carry, |carry, word| {
                let sum = u128::from(*word ^ flip) * factor + carry;
                *word = sum as u64;
                sum >> 64
            })
        };
        digits
            .chars()
            .filter_map(|digit| digit.to_digit(10))
            .for_each(|digit| _ = scale(10, digit.into(), 0));
        digits.starts_with('-').then(|| scale(1, 1, u64::MAX));
        Some(words)
    }

    /// What a `getelementptr` adds to its first operand: a number of bytes, and each other index times its step.
    pub fn offsets(self) -> Result<(i64, Vec<(Self, u64)>)> {
        assert_eq!(self.mnemonic(), Some("getelementptr"));
        // SAFETY: just checked.
        let raw = unsafe { call!(LLVMGetGEPSourceElementType(self.raw)) };
        let mut ty = Type { raw, module: self.module };
        let (mut bytes, mut terms) = (0_i64, Vec::new());
        for (position, index) in self.operands().enumerate().skip(1) {
            if position > 1 && ty.is(sys::LLVMTypeKind::LLVMStructTypeKind) {
                let field = index.as_integer().and_then(|field| ty.members()?.get(field as usize).copied());
                let (offset, inner) = field.context("the index of a field is not a number")?;
                (bytes, ty) = (bytes.wrapping_add(offset as i64), inner);
                continue;
            } else if position > 1 {
                // SAFETY: a valid instruction steps only into structs, arrays and vectors.
                ty.raw = unsafe { call!(LLVMGetElementType(ty.raw)) };
            }
            match index.as_integer() {
                Some(number) => bytes = bytes.wrapping_add(number.wrapping_mul(ty.size() as i64)),
                None => terms.push((index, ty.size())),
            }
        }
        Ok((bytes, terms))
    }
}

impl Instruction<'_> {
    /// The condition of an `icmp` or an `fcmp`, as in textual IR.
    pub fn condition(self) -> &'static str {
        const OF_FLOATS: [&str; 16] = [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
            "ule", "une", "true",
        ];
        const OF_INTEGERS: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
        assert!(matches!(self.mnemonic(), Some("icmp" | "fcmp")));
        // SAFETY: just checked.
        unsafe {
            match self.is_integer_comparison() {
                true => {
                    OF_INTEGERS[call!(LLVMGetICmpPredicate(self.raw)) as usize
                        - sys::LLVMIntPredicate::LLVMIntEQ as usize]
                }
                false => OF_FLOATS[call!(LLVMGetFCmpPredicate(self.raw)) as usize],
            }
        }
    }

    /// The indices of an `extractvalue` or an `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        assert!(matches!(self.mnemonic(), Some("extractvalue" | "insertvalue")));
        // SAFETY: just checked, and LLVM gives the length of its list.
        unsafe {
            std::slice::from_raw_parts(
                call!(LLVMGetIndices(self.raw)),
                call!(LLVMGetNumIndices(self.raw)) as usize,
            )
            .to_vec()
        }
    }

    /// The lanes that a `shufflevector` takes. An undefined one is the first.
    pub fn mask(self) -> Vec<usize> {
        assert_eq!(self.mnemonic(), Some("shufflevector"));
        // SAFETY: just checked, and each index is below the count.
        unsafe {
            (0..call!(LLVMGetNumMaskElements(self.raw)))
                .map(|k| call!(LLVMGetMaskValue(self.raw, k)).max(0) as usize)
                .collect()
        }
    }
}
