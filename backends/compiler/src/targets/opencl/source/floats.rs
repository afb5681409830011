//! Floats. One of 16 bits is kept as its bits, and computed with as an `f32`.

use anyhow::{Result, bail, ensure};

use super::integers::Int;
use super::values::Scalar;
use super::{Writer, emit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Float {
    Half,
    Brain,
    Single,
    Double,
}

impl Float {
    pub fn bits(self) -> Int {
        Int(match self {
            Self::Half | Self::Brain => 16,
            Self::Single => 32,
            Self::Double => 64,
        })
    }

    /// The type that it is computed in.
    pub fn computed(self) -> Self {
        if self == Self::Double { self } else { Self::Single }
    }
}

/// An `fcmp` of two `float`s or `double`s, which gives 0 or 1.
pub fn compare(condition: &str, a: &str, b: &str) -> String {
    let holds = match condition {
        "false" => "0".to_owned(),
        "true" => "1".to_owned(),
        "ord" => format!("({a} == {a}) & ({b} == {b})"),
        "uno" => format!("({a} != {a}) | ({b} != {b})"),
        "oeq" => format!("{a} == {b}"),
        "une" => format!("{a} != {b}"),
        "one" => format!("({a} < {b}) | ({a} > {b})"),
        "ueq" => format!("!(({a} < {b}) | ({a} > {b}))"),
        "olt" => format!("{a} < {b}"),
        "ole" => format!("{a} <= {b}"),
        "ogt" => format!("{a} > {b}"),
        "oge" => format!("{a} >= {b}"),
        "ult" => format!("!({a} >= {b})"),
        "ule" => format!("!({a} > {b})"),
        "ugt" => format!("!({a} <= {b})"),
        _ => format!("!({a} < {b})"),
    };
    format!("(uint)({holds})")
}

impl Writer<'_, '_> {
    /// `x` in the type that it is computed in.
    pub(super) fn widened(&mut self, ty: Float, x: &str) -> String {
        match ty {
            Float::Half => {
                let bits = self.fresh();
                emit!(self, "u16 {bits} = {x};");
                self.bind(
                    Scalar::Float(Float::Single),
                    format!("vload_half(0, (const __private half*)&{bits})"),
                )
            }
            Float::Brain => format!("as_float({x} << 16)"),
            _ => x.to_owned(),
        }
    }

    /// Rounds a `float` or a `double` to this type.
    pub(super) fn rounded(&mut self, ty: Float, x: &str) -> String {
        match ty {
            Float::Half => {
                let bits = self.fresh();
                emit!(self, "u16 {bits}; vstore_half_rte({x}, 0, (__private half*)&{bits});");
                format!("(uint){bits}")
            }
            Float::Brain => {
                let x = self.bind(Scalar::Float(Float::Single), x);
                format!(
                    "({x} != {x} ? as_uint({x}) >> 16 | 64 : (as_uint({x}) + 0x7FFF + (as_uint({x}) >> 16 & 1)) >> 16)"
                )
            }
            _ => format!("(({})({x}))", Scalar::Float(ty).name()),
        }
    }

    /// One of LLVM's instructions or intrinsics whose operands and result are all of this type.
    pub(super) fn arithmetic(&mut self, name: &str, ty: Float, operands: &[String]) -> Result<String> {
        let x = Vec::from_iter(operands.iter().map(|x| self.widened(ty, x)));
        let (is_single, all) = (ty != Float::Double, x.join(", "));
        let result = match name {
            "fneg" => format!("-{all}"),
            "fadd" => x.join(" + "),
            "fsub" => x.join(" - "),
            "fmul" => x.join(" * "),
            "fdiv" if is_single => format!("DIVIDE_EXACTLY({all})"),
            "fdiv" => x.join(" / "),
            "sqrt" if is_single => format!("SQRT_EXACTLY({all})"),
            "sqrt" | "fabs" | "copysign" | "floor" | "ceil" | "trunc" | "round" | "rint" | "fma" => {
                format!("{name}({all})")
            }
            "roundeven" | "nearbyint" => format!("rint({all})"),
            "fmuladd" => format!("fma({all})"),
            "canonicalize" => all,
            "minnum" | "maxnum" | "minimumnum" | "maximumnum" | "minimum" | "maximum" => {
                let ([a, b], is_least) = ([&x[0], &x[1]], name.starts_with("min"));
                let (beyond, sign) = if is_least { ("<", "") } else { (">", "!") };
                let nan = if name.ends_with("num") { b } else { a };
                format!(
                    "({a} {beyond} {b}) | ({nan} != {nan}) | ({a} == {b}) & ({sign}signbit({a}) != 0) ? {a} : {b}"
                )
            }
            _ => bail!("OpenCL C has no form of `{name}` for floats"),
        };
        Ok(self.rounded(ty, &result))
    }

    /// Converts a float to an integer. If that `saturates`, it does as Rust's `as`.
    pub(super) fn truncated(
        &mut self,
        from: Float,
        to: Int,
        x: &str,
        [is_signed, saturates]: [bool; 2],
    ) -> Result<String> {
        ensure!(!to.is_wide(), "OpenCL C cannot convert a float to {} bits", to.0);
        let (x, ty) = (self.widened(from, x), if is_signed { to.name().replace('u', "") } else { to.name() });
        let cast = to.of_words(|_| format!("(ulong)({ty}){x}"));
        if !saturates {
            return Ok(cast);
        }
        let end =
            format!("0x1p{}{}", to.0 - u32::from(is_signed), if from == Float::Double { "" } else { "f" });
        Ok(match is_signed {
            true => format!(
                "({x} >= {end} ? {0} - 1 : {x} >= -{end} ? {cast} : {x} == {x} ? {0} : 0)",
                to.sign_bit()
            ),
            false => format!("({x} >= {end} ? {} : {x} > 0 ? {cast} : 0)", to.number(-1)),
        })
    }

    /// `llvm.is.fpclass`, which gives 0 or 1.
    pub(super) fn has_class(&mut self, ty: Float, bits: &str, classes: i64) -> String {
        let fraction = match ty {
            Float::Half => 10,
            Float::Brain => 7,
            Float::Single => 23,
            Float::Double => 52,
        };
        let (int, least_normal) = (ty.bits(), 1_i64 << fraction);
        let all = i64::MAX >> (64 - int.0);
        let size = self.bind_integer(int, format!("{bits} & {}", int.number(all)));
        let [normal, infinity, quiet] =
            [least_normal, all & -least_normal, all & -(least_normal / 2)].map(|bound| int.number(bound));
        // LLVM's classes are the two kinds of NaN, and then four from negative infinity up to zero, and four on to infinity.
        let rank = self
            .bind_integer(Int(32), format!("({size} > 0) + ({size} >= {normal}) + ({size} == {infinity})"));
        let class = format!(
            "{size} > {infinity} ? {size} >= {quiet} : {} ? 5 - {rank} : 6 + {rank}",
            int.is_negative(bits)
        );
        format!("({classes}U >> ({class}) & 1)")
    }
}
