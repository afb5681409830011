//! The atomics of einkorn and of `std`, in terms of the prelude's macros.

use anyhow::{Context as _, Result, ensure};
use einkorn_primitives::instruction::{self, Number, Order, Scope};

use super::floats::Float;
use super::integers::{FLAG, Int, WORD};
use super::spaces::Space;
use super::values::{Leaf, Scalar};
use super::{Writer, emit};
use crate::ir::symbols::ATOMIC;
use crate::llvm::{Atomic, Instruction, Opcode, Ordering};

/// A relaxed atomic operation.
#[derive(Clone, Copy)]
struct Operation<'a> {
    /// `load`, `store`, `cmpxchg`, or a name that an `atomicrmw` has.
    name: &'a str,
    ty: Scalar,
    scope: &'static str,
    operands: [&'a str; 2],
}

impl<'m> Writer<'_, 'm> {
    /// One of einkorn's instructions, given the name of its declaration.
    pub(super) fn atomic_instruction(&mut self, name: &str, x: &[Leaf]) -> Result<Vec<Leaf>> {
        use instruction::Opcode::*;
        let code = name[ATOMIC.len()..].parse().ok().and_then(instruction::Instruction::decode);
        let instruction::Instruction { opcode, number, bytes, order, scope, .. } =
            code.context("it is no instruction")?;
        // A warp is one thread, and the host does not share memory with a kernel that is running.
        let scope = if matches!(scope, Scope::Subgroup | Scope::Team) { "work_group" } else { "device" };
        let ty = match (opcode, number, bytes) {
            (Add, Number::BrainFloat, _) => Scalar::Float(Float::Brain),
            (Add, Number::Float, 2) => Scalar::Float(Float::Half),
            (Add, Number::Float, _) => Scalar::Float(if bytes == 4 { Float::Single } else { Float::Double }),
            _ => x[1].ty,
        };
        let name = match opcode {
            Fence => {
                emit!(
                    self,
                    "FENCE({}, {scope});",
                    if order == Order::SeqCst { "seq_cst" } else { "acq_rel" }
                );
                return Ok(vec![x[1].clone()]);
            }
            Load => "load",
            Store => "store",
            Swap => "xchg",
            CompareSwap => "cmpxchg",
            Add if ty != x[1].ty => "fadd",
            Add => "add",
            Min => ["umin", "min"][usize::from(number == Number::Signed)],
            Max => ["umax", "max"][usize::from(number == Number::Signed)],
            And => "and",
            Or => "or",
            Xor => "xor",
            IncWrap => "uinc_wrap",
            DecWrap => "udec_wrap",
        };
        match order {
            Order::SeqCst => emit!(self, "FENCE(seq_cst, {scope});"),
            Order::Release | Order::AcqRel => emit!(self, "FENCE(release, {scope});"),
            _ => {}
        }
        let old = self.relaxed(Operation { name, ty, scope, operands: [&x[1].text, &x[2].text] }, &x[0])?;
        if !matches!(order, Order::Relaxed | Order::Release) && opcode != Store {
            emit!(self, "FENCE(acquire, {scope});");
        }
        Ok(vec![x[1].ty.with_bits(&old)])
    }

    /// An instruction of `std`, which `lower-std-atomics` has made relaxed unless it is a fence.
    pub(super) fn std_atomic(&mut self, instruction: Instruction<'m>, atomic: Atomic) -> Result<Vec<Leaf>> {
        let x = instruction.operands().map(|operand| self.leaf(operand)).collect::<Result<Vec<_>>>()?;
        let (name, pointer, values) = match instruction.opcode() {
            Opcode::Fence => {
                emit!(
                    self,
                    "FENCE({}, device);",
                    if atomic.ordering == Ordering::SeqCst { "seq_cst" } else { "acq_rel" }
                );
                return Ok(Vec::new());
            }
            Opcode::Load => ("load", &x[0], &x[1..]),
            Opcode::Store => ("store", &x[1], &x[..1]),
            Opcode::Exchange => ("cmpxchg", &x[0], &x[1..]),
            _ => (atomic.operation.context("OpenCL C has no such atomic")?, &x[0], &x[1..]),
        };
        ensure!(atomic.ordering == Ordering::Relaxed, "the atomic has not been lowered");
        let int = if values.is_empty() { self.types(*instruction)?[0] } else { values[0].ty }.bits();
        let [a, b] = [0, 1].map(|k| values.get(k).map(Leaf::bits).unwrap_or_default());
        let old = self.relaxed(
            Operation { name, ty: Scalar::Int(int), scope: "device", operands: [&a, &b] },
            pointer,
        )?;
        Ok(vec![Scalar::Int(int).with_bits(&old), Scalar::Int(FLAG).with_bits(&int.compare("eq", &old, &a))])
    }

    /// Returns the name of the old bits.
    fn relaxed(&mut self, operation: Operation<'_>, pointer: &Leaf) -> Result<String> {
        let int = operation.ty.bits();
        ensure!(!int.is_wide(), "OpenCL C has no atomics of {} bits", int.0);
        let old = self.bind_integer(int, "0");
        let in_space = |writer: &mut Self, space| {
            writer.in_space(operation, space, &pointer.cast(Scalar::Pointer(space)), &old)
        };
        match pointer.ty {
            Scalar::Pointer(Space::Any) => {
                emit!(self, "if (IS(TAG_LOCAL, {})) {{", pointer.text);
                in_space(self, Space::Local)?;
                emit!(self, "}} else {{");
                in_space(self, Space::Global)?;
                emit!(self, "}}");
            }
            // `lower-std-atomics` has put a plain path beside this one.
            Scalar::Pointer(Space::Private) => {}
            Scalar::Pointer(space) => in_space(self, space)?,
            _ => unreachable!("an atomic has an address"),
        }
        Ok(old)
    }

    fn in_space(&mut self, operation: Operation<'_>, space: Space, pointer: &str, old: &str) -> Result<()> {
        let Operation { name, ty, operands: [a, b], .. } = operation;
        let (int, qualifier) = (ty.bits(), space.qualifier().unwrap_or_default());
        let scope = if space == Space::Local { "work_group" } else { operation.scope };
        let (unsigned, target) = (int.name(), |ty: &str| format!("{ty}, {qualifier}, {pointer}, {scope}"));
        let (own, signed) = (target(&unsigned), &unsigned[1..]);
        match name {
            _ if int.0 < 32 => self.swap_loop(operation, [qualifier, pointer, scope], old)?,
            "load" => emit!(self, "{old} = LOAD({own});"),
            "store" => emit!(self, "STORE({own}, {a});"),
            "cmpxchg" => emit!(self, "{old} = {a}; COMPARE_SWAP({own}, {old}, {b});"),
            "xchg" | "add" | "sub" | "and" | "or" | "xor" => {
                emit!(self, "{old} = UPDATE({own}, {name}, {a});")
            }
            "umin" | "umax" => emit!(self, "{old} = UPDATE({own}, {}, {a});", &name[1..]),
            "min" | "max" => emit!(self, "{old} = UPDATE({}, {name}, ({signed}){a});", target(signed)),
            "fadd" => {
                let (memory, term) = (&qualifier[2..], ty.with_bits(a).text);
                emit!(
                    self,
                    "#if defined(HAS_C11_ATOMICS) && defined(__opencl_c_ext_fp{}_{memory}_atomic_add)",
                    int.0
                );
                emit!(self, "{old} = as_{unsigned}(UPDATE({}, add, {term}));\n#else", target(&ty.name()));
                self.swap_loop(operation, [qualifier, pointer, scope], old)?;
                emit!(self, "#endif");
            }
            _ => self.swap_loop(operation, [qualifier, pointer, scope], old)?,
        }
        Ok(())
    }

    /// Any operation, as a compare-and-swap loop on the aligned word that encloses the operand.
    fn swap_loop(
        &mut self,
        operation: Operation<'_>,
        [qualifier, pointer, scope]: [&str; 3],
        old: &str,
    ) -> Result<()> {
        let Operation { name, ty, operands: [a, b], .. } = operation;
        let (int, word) = (ty.bits(), Int(ty.bits().room()));
        let offset = self.bind_integer(
            WORD,
            if int == word { "0".to_owned() } else { format!("(uint)(ulong){pointer} & 3") },
        );
        let (target, ones) =
            (format!("{}, {qualifier}, {pointer} - {offset}, {scope}", word.name()), int.number(-1));
        let found = self.bind_integer(word, format!("LOAD({target})"));
        emit!(self, "for (;;) {{\n{old} = {found} >> 8 * {offset} & {ones};");
        let new = match name {
            "load" => {
                emit!(self, "break; }}");
                return Ok(());
            }
            "store" | "xchg" => a.to_owned(),
            "cmpxchg" => {
                emit!(self, "if ({old} != {a}) break;");
                b.to_owned()
            }
            "fadd" => {
                let Scalar::Float(float) = ty else { unreachable!("it adds floats") };
                Leaf { ty, text: self.arithmetic(name, float, &[old, a].map(|x| ty.with_bits(x).text))? }
                    .bits()
            }
            "nand" => format!("({old} & {a}) ^ {ones}"),
            "uinc_wrap" => format!("{old} >= {a} ? 0 : {old} + 1"),
            "udec_wrap" => format!("{old} - 1 >= {a} ? {a} : {old} - 1"),
            "min" | "max" | "umin" | "umax" => {
                let condition = [
                    if name.len() == 3 { "s" } else { "u" },
                    if name.ends_with("min") { "lt" } else { "gt" },
                ]
                .concat();
                format!("{} ? {old} : {a}", int.compare(&condition, old, a))
            }
            _ => self.binary(name, int, old, a),
        };
        let expected = self.bind_integer(word, &found);
        emit!(self, "COMPARE_SWAP({target}, {found}, {expected} ^ ({old} ^ ({new})) << 8 * {offset});");
        emit!(self, "if ({found} == {expected}) break;\n}}");
        Ok(())
    }
}
