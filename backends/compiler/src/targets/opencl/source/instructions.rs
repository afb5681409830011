//! The instructions that only compute a value. Constant expressions are among them.

use anyhow::{Context as _, Result, bail, ensure};

use super::floats;
use super::integers::{Int, LONG};
use super::spaces::Space;
use super::values::{Leaf, Scalar};
use super::{Writer, emit};
use crate::llvm::{Instruction, Type, Value};

/// The operands of one lane. A scalar serves all lanes.
pub fn lane(operands: &[Vec<Leaf>], number: usize) -> Vec<Leaf> {
    operands.iter().map(|leaves| leaves[number % leaves.len()].clone()).collect()
}

/// The number of leaves before the member of a type that has these indices.
fn leaves_before(ty: Type<'_>, indices: &[u32]) -> Result<usize> {
    let Some((&index, rest)) = indices.split_first() else { return Ok(0) };
    let members = ty.members().context("a scalar has no members")?;
    let earlier = members[..index as usize].iter().map(|member| Ok(Scalar::all(member.1)?.len()));
    Ok(earlier.sum::<Result<usize>>()? + leaves_before(members[index as usize].1, rest)?)
}

impl<'m> Writer<'_, 'm> {
    /// Returns the expressions of the result's leaves.
    pub(super) fn compute(&mut self, value: Value<'m>) -> Result<Vec<Leaf>> {
        let name = value.mnemonic().context("OpenCL C has no such instruction")?;
        let mut operands =
            value.operands().map(|operand| self.leaves(operand)).collect::<Result<Vec<_>>>()?;
        let (types, instruction) =
            (self.types(value)?, || value.as_instruction().context("it is a constant"));
        // The lane with a number that may not be constant.
        let choice = |index: &Leaf, number: usize, [then, otherwise]: [&Leaf; 2]| {
            let (ty, is_it) = (
                otherwise.ty,
                index.ty.bits().compare("eq", &index.text, &index.ty.bits().number(number as i64)),
            );
            Leaf { ty, text: format!("({is_it} ? {} : {})", then.cast(ty), otherwise.text) }
        };
        match name {
            "extractvalue" => {
                let first = leaves_before(value.operand(0).ty(), &instruction()?.indices())?;
                Ok(operands[0][first..][..types.len()].to_vec())
            }
            "insertvalue" => {
                let (first, member) =
                    (leaves_before(value.ty(), &instruction()?.indices())?, operands.remove(1));
                operands[0][first..][..member.len()].clone_from_slice(&member);
                Ok(operands.remove(0))
            }
            "shufflevector" => {
                let both = operands.concat();
                Ok(instruction()?.mask().into_iter().map(|number| both[number].clone()).collect())
            }
            "extractelement" => Ok(vec![match value.operand(1).as_integer() {
                Some(number) => operands[0][number as usize % operands[0].len()].clone(),
                None => (operands[0].iter().enumerate()).fold(operands[0][0].clone(), |others, (k, own)| {
                    choice(&operands[1][0], k, [own, &others])
                }),
            }]),
            "insertelement" => {
                let new = |(k, old): (usize, &Leaf)| match value.operand(2).as_integer() {
                    Some(number) => if number as usize == k { &operands[1][0] } else { old }.clone(),
                    None => choice(&operands[2][0], k, [&operands[1][0], old]),
                };
                Ok(operands[0].iter().enumerate().map(new).collect())
            }
            "bitcast" if operands[0].len() != types.len() => Ok(self.regroup(&operands[0], &types)),
            "freeze" | "bitcast" | "addrspacecast" => Ok(operands.remove(0)),
            "getelementptr" => (0..types.len()).map(|number| self.address(value, number)).collect(),
            _ => {
                let condition = value
                    .as_instruction()
                    .filter(|_| name.ends_with("cmp"))
                    .map_or("", Instruction::condition);
                let each = |(number, ty)| {
                    Ok(Leaf { ty, text: self.scalar(name, condition, ty, &lane(&operands, number))? })
                };
                types.into_iter().enumerate().map(each).collect()
            }
        }
    }

    /// One lane of an instruction that works lane by lane.
    fn scalar(&mut self, name: &str, condition: &str, ty: Scalar, x: &[Leaf]) -> Result<String> {
        Ok(match (name, x[0].ty, ty) {
            ("select", ..) => format!("({} ? {} : {})", x[0].text, x[1].cast(ty), x[2].cast(ty)),
            ("icmp", Scalar::Pointer(space), _)
                if x[1].ty == x[0].ty && space != Space::Any && condition.len() == 2 =>
            {
                LONG.compare(condition, &x[0].text, &x[1].text)
            }
            ("icmp", from, _) => from.bits().compare(condition, &x[0].bits(), &x[1].bits()),
            ("fcmp", Scalar::Float(from), _) => {
                floats::compare(condition, &self.widened(from, &x[0].text), &self.widened(from, &x[1].text))
            }
            ("sext", Scalar::Int(from), Scalar::Int(to)) if from.0 == 1 && !to.is_wide() => {
                let (mask, flag) = (self.fresh(), to.resized(from, &x[0].text, true));
                emit!(self, "MASK {} {mask} = {flag};", to.name());
                mask
            }
            ("trunc" | "zext" | "sext" | "ptrtoint" | "inttoptr", from, _) => {
                ty.with_bits(&ty.bits().resized(from.bits(), &x[0].bits(), name == "sext")).text
            }
            ("fptrunc" | "fpext", Scalar::Float(from), Scalar::Float(to)) => {
                let wide = self.widened(from, &x[0].text);
                self.rounded(to, &wide)
            }
            ("fptosi" | "fptoui", Scalar::Float(from), Scalar::Int(to)) => {
                self.truncated(from, to, &x[0].text, [name == "fptosi", false])?
            }
            ("sitofp" | "uitofp", Scalar::Int(from), Scalar::Float(to)) => {
                ensure!(!from.is_wide(), "OpenCL C cannot convert {} bits to a float", from.0);
                let (number, ty) = (&x[0].text, Scalar::Float(to.computed()).name());
                let converted = match (from.0, name == "sitofp") {
                    // ptxas can drop the conversion of a flag.
                    (1, is_signed) => {
                        format!("({number} ? ({ty}){} : ({ty})0)", if is_signed { -1 } else { 1 })
                    }
                    (_, true) => format!("({ty}){}", from.signed(number)),
                    (_, false) => format!("({ty}){number}"),
                };
                self.rounded(to, &converted)
            }
            (_, _, Scalar::Int(int)) => self.binary(name, int, &x[0].text, &x[1].text),
            (_, _, Scalar::Float(float)) => {
                self.arithmetic(name, float, &Vec::from_iter(x.iter().map(|x| x.text.clone())))?
            }
            _ => bail!("OpenCL C has no such instruction"),
        })
    }

    /// One lane of a `getelementptr`.
    fn address(&mut self, value: Value<'m>, number: usize) -> Result<Leaf> {
        let (bytes, terms) = value.offsets()?;
        let mut pointer = lane(&[self.leaves(value.operand(0))?], number).remove(0);
        for (index, step) in terms {
            let Leaf { ty, text } = lane(&[self.leaves(index)?], number).remove(0);
            let count = LONG.resized(ty.bits(), &text, true);
            pointer = match (pointer.ty, step) {
                (Scalar::Pointer(Space::Global), 1) => {
                    Leaf { text: format!("ADD_BYTES({}, {count})", pointer.text), ..pointer }
                }
                _ => pointer.offset(format!("(long)({count} * {step}UL)")),
            };
        }
        Ok(if bytes == 0 { pointer } else { pointer.offset(format!("(long){}", LONG.number(bytes))) })
    }

    /// The same bits, cut into lanes of another size.
    pub(super) fn regroup(&mut self, lanes: &[Leaf], types: &[Scalar]) -> Vec<Leaf> {
        let (from, to) = (lanes[0].ty.bits(), types[0].bits());
        let both = Int(from.0.max(to.0));
        let each = |(number, ty): (usize, &Scalar)| {
            let (start, mut all) = (number as i64 * i64::from(to.0), to.number(0));
            for (lane, first) in lanes.iter().zip((0..).step_by(from.0 as usize)) {
                // How far the lane lies above the start of the result.
                let distance: i64 = first - start;
                if -i64::from(from.0) < distance && distance < to.0.into() {
                    let (shift, bits) =
                        (if distance < 0 { "lshr" } else { "shl" }, both.resized(from, &lane.bits(), false));
                    let moved = self.binary(shift, both, &bits, &both.number(distance.abs()));
                    all = self.binary("or", to, &all, &to.resized(both, &moved, false));
                }
            }
            ty.with_bits(&all)
        };
        types.iter().enumerate().map(each).collect()
    }
}
