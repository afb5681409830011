//! Names values. A struct, an array or a vector is a list of scalars, its *leaves*, each of which has a variable.

use anyhow::{Context as _, Result, bail, ensure};

use super::floats::Float;
use super::integers::{Int, LONG};
use super::spaces::{self, Space};
use super::{Writer, emit};
use crate::ir::symbols::SHARED;
use crate::llvm::{Function, Opcode, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Int(Int),
    Float(Float),
    Pointer(Space),
}

/// A variable, or an expression that needs no parentheses.
#[derive(Clone)]
pub struct Leaf {
    pub ty: Scalar,
    pub text: String,
}

impl Scalar {
    /// The leaves of a type, each with its offset in memory.
    pub fn all(ty: Type<'_>) -> Result<Vec<(u64, Self)>> {
        if let Some(members) = ty.members() {
            let mut all = Vec::new();
            for (start, member) in members {
                all.extend(Self::all(member)?.into_iter().map(|(offset, leaf)| (start + offset, leaf)));
            }
            return Ok(all);
        }
        let leaf = match (ty.integer_bits(), ty.float_bits()) {
            (Some(bits), _) => Self::Int(Int(bits)),
            (_, Some(bits)) => Self::Float(if bits == 32 { Float::Single } else { Float::Double }),
            _ if ty.is_pointer() => Self::Pointer(Space::Any),
            _ => match &*ty.to_string() {
                "void" => return Ok(Vec::new()),
                "half" => Self::Float(Float::Half),
                "bfloat" => Self::Float(Float::Brain),
                name => bail!("OpenCL C has no type like `{name}`"),
            },
        };
        Ok(vec![(0, leaf)])
    }

    pub fn name(self) -> String {
        match self {
            Self::Float(Float::Single) => "float".to_owned(),
            Self::Float(Float::Double) => "double".to_owned(),
            Self::Pointer(space) if space != Space::Any => {
                format!("{} uchar*", space.qualifier().unwrap_or_default())
            }
            _ => self.bits().name(),
        }
    }

    /// The integer of the same size.
    pub fn bits(self) -> Int {
        match self {
            Self::Int(int) => int,
            Self::Float(float) => float.bits(),
            Self::Pointer(_) => LONG,
        }
    }

    pub fn with_bits(self, bits: &str) -> Leaf {
        let text = match self {
            Self::Float(Float::Single | Float::Double) => format!("as_{}({bits})", self.name()),
            Self::Pointer(space) => space.cast(Space::Any, bits),
            _ => bits.to_owned(),
        };
        Leaf { ty: self, text }
    }
}

impl Leaf {
    pub fn bits(&self) -> String {
        match self.ty {
            Scalar::Float(Float::Single | Float::Double) => {
                format!("as_{}({})", self.ty.bits().name(), self.text)
            }
            Scalar::Pointer(space) => Space::Any.cast(space, &self.text),
            _ => self.text.clone(),
        }
    }

    /// The same bits in a type of the same size.
    pub fn cast(&self, ty: Scalar) -> String {
        if ty == self.ty { self.text.clone() } else { ty.with_bits(&self.bits()).text }
    }

    /// This pointer, moved by some bytes.
    pub fn offset(&self, bytes: impl std::fmt::Display) -> Self {
        Self { ty: self.ty, text: format!("({} + {bytes})", self.text) }
    }
}

impl<'m> Writer<'_, 'm> {
    /// The types of the leaves of a value.
    pub(super) fn types(&self, value: Value<'m>) -> Result<Vec<Scalar>> {
        Ok(match self.program.spaces.get(&value) {
            Some(&space) => vec![Scalar::Pointer(space)],
            None if value.ty().is_pointer() && value.is_constant() => {
                vec![Scalar::Pointer(spaces::of_constant(value))]
            }
            None => Scalar::all(value.ty())?.into_iter().map(|leaf| leaf.1).collect(),
        })
    }

    /// The variables of an instruction or a parameter, or the expressions of a constant.
    pub(super) fn leaves(&mut self, value: Value<'m>) -> Result<Vec<Leaf>> {
        let types = self.types(value)?;
        if !value.is_constant() {
            let number = self.program.numbers[&value];
            let name = |k| if k == 0 { format!("v{number}") } else { format!("v{number}_{k}") };
            return Ok(types.into_iter().enumerate().map(|(k, ty)| Leaf { ty, text: name(k) }).collect());
        } else if value.mnemonic().is_some() {
            let leaves = self.compute(value)?;
            return Ok(leaves.iter().zip(types).map(|(leaf, ty)| Leaf { ty, text: leaf.cast(ty) }).collect());
        } else if let Some(members) = value.ty().members() {
            let mut all = Vec::new();
            for index in 0..members.len() {
                all.extend(self.leaves(value.member(index).context("a constant lacks a member")?)?);
            }
            return Ok(all);
        }
        let ty = types[0];
        Ok(vec![match value.as_global() {
            Some(global) if global.name() == SHARED => Leaf { ty, text: "shared".to_owned() },
            Some(global) if global.as_function().is_some() => {
                ty.with_bits(&self.program.constants.address(global)?.to_string())
            }
            Some(global) => ty.with_bits(&format!("constants + {}", self.program.constants.address(global)?)),
            // What is not a number is null or undefined.
            None => {
                let words = value.words().unwrap_or_default();
                ty.with_bits(&ty.bits().constant(|k| words.get(k).copied().unwrap_or(0)))
            }
        }])
    }

    pub(super) fn leaf(&mut self, value: Value<'m>) -> Result<Leaf> {
        let mut leaves = self.leaves(value)?;
        ensure!(leaves.len() == 1, "`{}` is not a scalar", value.text());
        Ok(leaves.remove(0))
    }

    /// Sets the variables of a value.
    pub(super) fn assign(&mut self, value: Value<'m>, leaves: &[Leaf], suffix: &str) -> Result<()> {
        for (variable, leaf) in self.leaves(value)?.into_iter().zip(leaves) {
            emit!(self, "{}{suffix} = {};", variable.text, leaf.cast(variable.ty));
        }
        Ok(())
    }

    /// Declares the variables of a function. A phi has a second set, which the edges to its block assign.
    pub(super) fn declare(&mut self, function: Function<'m>) -> Result<()> {
        for value in
            function.parameters().into_iter().chain(function.instructions().into_iter().map(|each| *each))
        {
            let is_phi = value.as_instruction().is_some_and(|each| each.opcode() == Opcode::Phi);
            for Leaf { ty, text } in self.leaves(value)? {
                let ty = ty.name();
                emit!(
                    self,
                    "{ty} {text};{}",
                    if is_phi { format!(" {ty} {text}_next;") } else { String::new() }
                );
            }
        }
        for local in function.instructions().into_iter().filter(|_| self.cycle.is_none()).collect::<Vec<_>>()
        {
            if let Some(bytes) = local.allocated_bytes() {
                let (name, align) = (self.leaf(*local)?.text, local.alignment());
                emit!(
                    self,
                    "uchar {name}_bytes[{}] __attribute__((aligned({align}))); {name} = {name}_bytes;",
                    bytes.max(1)
                );
            }
        }
        Ok(())
    }
}
