//! The calls of functions that the module only declares: intrinsics, markers and atomic instructions.

use anyhow::{Result, bail};

use super::instructions::lane;
use super::integers::{FLAG, Int, WORD};
use super::spaces::Space;
use super::values::{Leaf, Scalar};
use super::{EXIT, Writer, emit};
use crate::ir::symbols::{ATOMIC, marker};
use crate::llvm::Instruction;
use crate::targets::nvptx::INTRINSICS;

/// The families that only inform an optimiser, and whose results nothing else uses.
const HINTS: [&str; 7] =
    ["assume", "donothing", "experimental", "invariant", "lifetime", "prefetch", "sideeffect"];

impl<'m> Writer<'_, 'm> {
    /// Returns the leaves of the result.
    pub(super) fn intrinsic(&mut self, call: Instruction<'m>, name: &str) -> Result<Vec<Leaf>> {
        let words = Vec::from_iter(name.split('.').skip(1));
        // A barrier is written with the edge that follows it.
        if name == INTRINSICS.barrier || name.starts_with("llvm.") && HINTS.contains(&words[0]) {
            return Ok(Vec::new());
        } else if name == EXIT {
            emit!(self, "{}", self.exit);
            return Ok(Vec::new());
        }
        let operands =
            call.arguments().into_iter().map(|each| self.leaves(each)).collect::<Result<Vec<_>>>()?;
        let (types, x) = (self.types(*call)?, lane(&operands, 0));
        let word = |text: &str| vec![Leaf { ty: Scalar::Int(WORD), text: format!("(uint){text}") }];
        Ok(match words[..] {
            _ if name.starts_with(ATOMIC) => self.atomic_instruction(name, &x)?,
            _ if name == marker::GLOBAL || name == marker::READ_ONLY => x,
            _ if name == marker::STATUS => vec![Scalar::Pointer(Space::Any).with_bits("status")],
            _ if name == marker::SEQUENCE => word("sequence"),
            ["nvvm", .., "tid", "x"] => word("get_local_id(0)"),
            ["nvvm", .., "ntid", "x"] => word("get_local_size(0)"),
            // See `Header::takes_locks`.
            ["nvvm", .., "ctaid", "x"] if self.program.takes_locks => {
                word("(get_group_id(0) + get_global_offset(1))")
            }
            ["nvvm", .., "nctaid", "x"] if self.program.takes_locks => {
                word("(get_num_groups(0) + get_global_offset(2))")
            }
            ["nvvm", .., "ctaid", "x"] => word("get_group_id(0)"),
            ["nvvm", .., "nctaid", "x"] => word("get_num_groups(0)"),
            ["nvvm", "isspacep", "local"] => vec![types[0].with_bits(&match x[0].ty {
                Scalar::Pointer(Space::Any) => format!("IS(TAG_PRIVATE, {})", x[0].text),
                space => FLAG.number((space == Scalar::Pointer(Space::Private)).into()),
            })],
            ["expect", ..] => x,
            ["memcpy" | "memmove" | "memset", ..] => {
                self.transfer(call, words[0], &x);
                Vec::new()
            }
            ["vector", "reduce", operation, ..] => {
                let (ty, mut lanes) = (types[0], operands.concat().into_iter());
                let first = lanes.next().expect("a vector has a lane");
                vec![lanes.try_fold(first, |all, next| {
                    let text = match operation {
                        "add" | "mul" | "and" | "or" | "xor" => {
                            self.binary(operation, ty.bits(), &all.text, &next.text)
                        }
                        "fmin" | "fmax" => {
                            self.elementwise(call, &[&format!("{}num", &operation[1..])], ty, &[all, next])?
                        }
                        "fminimum" | "fmaximum" => {
                            self.elementwise(call, &[&operation[1..]], ty, &[all, next])?
                        }
                        _ => self.elementwise(call, &[operation], ty, &[all, next])?,
                    };
                    anyhow::Ok(Leaf { ty, text: self.bind(ty, text) })
                })?]
            }
            [operation, "with", "overflow", ..] => {
                let lanes = types.len() / 2;
                let pairs =
                    Vec::from_iter((0..lanes).map(|k| self.overflowing(operation, &lane(&operands, k))));
                types.iter().enumerate().map(|(k, ty)| ty.with_bits(&pairs[k % lanes][k / lanes])).collect()
            }
            _ => {
                let each =
                    |(k, ty)| Ok(Leaf { ty, text: self.elementwise(call, &words, ty, &lane(&operands, k))? });
                types.into_iter().enumerate().map(each).collect::<Result<_>>()?
            }
        })
    }

    /// One lane of an intrinsic whose name has these words behind `llvm`.
    fn elementwise(
        &mut self,
        call: Instruction<'m>,
        words: &[&str],
        ty: Scalar,
        x: &[Leaf],
    ) -> Result<String> {
        let Some(first) = x.first() else { bail!("OpenCL C has no such function") };
        let (int, a, b) = (first.ty.bits(), &first.bits(), &x.get(1).map(Leaf::bits).unwrap_or_default());
        let (name, sign) = (words[0], &words[0][..1]);
        let count = |text: String| int.resized(WORD, &format!("(uint)({text})"), false);
        let ones = |x: &str| {
            if int.is_wide() { format!("{}_ones({x})", int.name()) } else { format!("popcount({x})") }
        };
        Ok(match (words, first.ty) {
            (["is", "fpclass", ..], Scalar::Float(float)) => {
                self.has_class(float, a, call.operand(1).as_integer().unwrap_or(0))
            }
            (["fptosi" | "fptoui", "sat", ..], Scalar::Float(float)) => {
                self.truncated(float, ty.bits(), &first.text, [name == "fptosi", true])?
            }
            (_, Scalar::Float(float)) => {
                self.arithmetic(name, float, &Vec::from_iter(x.iter().map(|x| x.text.clone())))?
            }
            (["ptrmask", ..], _) => ty.with_bits(&format!("({a} & {b})")).text,
            (["abs", ..], _) => self.negated_if(int, a, &int.is_negative(a)),
            (["smin" | "umin", ..], _) => {
                format!("({} ? {a} : {b})", int.compare(&format!("{sign}lt"), a, b))
            }
            (["smax" | "umax", ..], _) => {
                format!("({} ? {a} : {b})", int.compare(&format!("{sign}gt"), a, b))
            }
            (["scmp" | "ucmp", ..], _) => {
                let [above, below] =
                    ["gt", "lt"].map(|relation| int.compare(&format!("{sign}{relation}"), a, b));
                ty.bits().resized(WORD, &format!("({above} - {below})"), true)
            }
            (["ctpop", ..], _) => count(ones(a)),
            (["ctlz", ..], _) if int.is_wide() => {
                count(format!("{}_zeros({a}) - {}", int.name(), int.room() - int.0))
            }
            (["ctlz", ..], _) => count(format!("clz({a}) - {}", int.room() - int.0)),
            (["cttz", ..], _) => {
                let [less, inverse] =
                    ["add", "xor"].map(|operation| self.binary(operation, int, a, &int.number(-1)));
                count(ones(&self.binary("and", int, &less, &inverse)))
            }
            (["bswap" | "bitreverse", ..], _) => {
                let piece = Scalar::Int(Int(if name == "bswap" { 8 } else { 1 }));
                let mut pieces = self.regroup(&x[..1], &vec![piece; (int.0 / piece.bits().0) as usize]);
                pieces.reverse();
                self.regroup(&pieces, &[ty]).remove(0).text
            }
            (["fshl" | "fshr", ..], _) => {
                let width = int.number(int.0.into());
                let by = self.binary("urem", int, &x[2].text, &width);
                let rest = self.binary("sub", int, &width, &by);
                let ([up, down], whole) = if name == "fshl" { ([&by, &rest], a) } else { ([&rest, &by], b) };
                let (high, low) = (self.binary("shl", int, a, up), self.binary("lshr", int, b, down));
                format!(
                    "({} ? {whole} : {})",
                    int.compare("eq", &by, &int.number(0)),
                    self.binary("or", int, &high, &low)
                )
            }
            ([_, "sat", ..], _) => {
                let [result, overflows] = self.overflowing(name, x);
                let bound = match sign {
                    "u" => int.number(if name == "usub" { 0 } else { -1 }),
                    _ => {
                        let most = self.binary("sub", int, &int.sign_bit(), &int.number(1));
                        format!("({} ? {} : {most})", int.is_negative(a), int.sign_bit())
                    }
                };
                format!("({overflows} ? {bound} : {result})")
            }
            _ => bail!("OpenCL C has no such function"),
        })
    }

    /// The wrapped result of an operation such as `uadd` or `smul`, and whether it has overflowed.
    fn overflowing(&mut self, name: &str, x: &[Leaf]) -> [String; 2] {
        let (int, a, b, is_signed) = (x[0].ty.bits(), &x[0].text, &x[1].text, name.starts_with('s'));
        let result = self.binary(&name[1..], int, a, b);
        let overflows = match name {
            "uadd" => int.compare("ult", &result, a),
            "usub" => int.compare("ult", a, b),
            "sadd" => format!("({} ^ {})", int.compare("slt", &result, a), int.is_negative(b)),
            "ssub" => format!("({} ^ {})", int.compare("sgt", &result, a), int.is_negative(b)),
            "ushl" | "sshl" => {
                int.compare("ne", &self.binary(if is_signed { "ashr" } else { "lshr" }, int, &result, b), a)
            }
            _ => {
                let long = Int(2 * int.0);
                let [a, b, wrapped] = [a, b, &result].map(|x| long.resized(int, x, is_signed));
                long.compare("ne", &self.binary("mul", long, &a, &b), &wrapped)
            }
        };
        [result, overflows]
    }
}
