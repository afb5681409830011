//! `translate-host-intrinsics` replaces the host's SIMD intrinsics that have a portable meaning by plain IR.
//!
//! Most of `std::arch` reaches the compiler as plain IR already. These are the rest of what vector maths crates use.
//! The approximate ones, such as `rsqrtps`, differ between CPUs, so they stay and are refused.
//!
//! Requires: nothing.

use anyhow::Result;

use crate::interface::PassContext;
use crate::llvm::{Function, Module};

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let mut definitions = String::new();
    for function in module.functions() {
        let symbol = function.name();
        let Some(body) = symbol.strip_prefix("llvm.").and_then(|name| body(name, function)) else { continue };
        let name = format!("einkorn.host.{symbol}");
        let parameters = ["%a", "%b", "%c"].iter().zip(function.parameters());
        let parameters: Vec<_> = parameters.map(|(name, value)| format!("{} {name}", value.ty())).collect();
        let result = function.return_type();
        definitions += &format!(
            "define {result} @{name}({}) alwaysinline nounwind {{\n{body}\n}}\n",
            parameters.join(", ")
        );
        function.replace_uses(*module.declare(&name, function.value_type()));
    }
    module.link_needed(module.context().parse(&definitions)?)
}

/// The type of an intrinsic's first operand.
struct Vector {
    lanes: usize,
    /// As in IR: `float` or `double`.
    element: String,
}

impl Vector {
    fn of(function: Function<'_>) -> Option<Self> {
        let ty = function.parameters().first()?.ty().to_string();
        let (lanes, element) = ty.strip_prefix('<')?.strip_suffix('>')?.split_once(" x ")?;
        Some(Self { lanes: lanes.parse().ok()?, element: element.to_owned() })
    }

    fn with(&self, element: &str) -> String {
        format!("<{} x {element}>", self.lanes)
    }

    fn bits(&self) -> u32 {
        if self.element == "double" { 64 } else { 32 }
    }

    /// Calls the generic intrinsic `name` on `%a`.
    fn unary(&self, name: &str) -> String {
        let ty = self.with(&self.element);
        format!("call {ty} @llvm.{name}.v{}f{}({ty} %a)", self.lanes, self.bits())
    }

    /// Returns `%r`, or for the scalar forms only its first lane, with the others from `%a`.
    fn give(&self, is_scalar: bool) -> String {
        let (ty, element) = (self.with(&self.element), &self.element);
        match is_scalar {
            true => format!(
                "%low = extractelement {ty} %r, i32 0\n%all = insertelement {ty} %a, {element} %low, i32 0\nret {ty} %all"
            ),
            false => format!("ret {ty} %r"),
        }
    }

    /// Rounds `%a` into `%r` in the mode that the low bits of `%b` name. Bit 2 asks for the CPU's current
    /// mode, which in Rust is always to nearest.
    fn round(&self) -> String {
        let ty = self.with(&self.element);
        let mut text = format!("%mode = and i32 %b, 7\n%r0 = {}\n", self.unary("roundeven"));
        for (mode, name) in [(1, "floor"), (2, "ceil"), (3, "trunc")] {
            let (before, result) = (mode - 1, if mode == 3 { "%r".to_owned() } else { format!("%r{mode}") });
            text += &format!(
                "%is{mode} = icmp eq i32 %mode, {mode}\n%{name} = {}\n\
                 {result} = select i1 %is{mode}, {ty} %{name}, {ty} %r{before}\n",
                self.unary(name)
            );
        }
        text
    }

    /// Compares into `%r`. Each of the 16 predicates is true for some of the four ways in which two floats
    /// relate; `predicates` has a bit for each predicate that is.
    fn compare(&self) -> String {
        let (ty, flags) = (self.with(&self.element), self.with("i1"));
        let mut text = format!(
            "%wide = zext i8 %c to i32\n%which = and i32 %wide, 15\n%any0 = and {flags} zeroinitializer, zeroinitializer\n"
        );
        for (k, (relation, predicates)) in
            [("olt", 0x9696), ("oeq", 0xA5A5), ("ogt", 0xF0F0), ("uno", 0x8778)].into_iter().enumerate()
        {
            text += &format!(
                "%bits{k} = lshr i32 {predicates}, %which\n%wanted{k} = trunc i32 %bits{k} to i1\n\
                 %holds{k} = fcmp {relation} {ty} %a, %b\n\
                 %part{k} = select i1 %wanted{k}, {flags} %holds{k}, {flags} zeroinitializer\n\
                 %any{} = or {flags} %any{k}, %part{k}\n",
                k + 1
            );
        }
        let integers = self.with(&format!("i{}", self.bits()));
        text + &format!("%mask = sext {flags} %any4 to {integers}\n%r = bitcast {integers} %mask to {ty}\n")
    }
}

fn body(name: &str, function: Function<'_>) -> Option<String> {
    let words: Vec<_> = name.split('.').collect();
    if let ["x86", "sse2", "pause"] | ["aarch64", "isb"] = words[..] {
        return Some("ret void".to_owned());
    }
    let (["x86", ..], vector) = (&words[..], Vector::of(function)?) else { return None };
    let (ty, flags) = (vector.with(&vector.element), vector.with("i1"));
    let is_scalar = matches!(words.last(), Some(&("ss" | "sd")));
    Some(match words[1..] {
        // The second operand wins a tie and a NaN.
        ["sse" | "sse2" | "avx", extreme @ ("min" | "max"), ..] => {
            let relation = if extreme == "min" { "olt" } else { "ogt" };
            format!("%first = fcmp {relation} {ty} %a, %b\n%r = select {flags} %first, {ty} %a, {ty} %b\n")
                + &vector.give(is_scalar)
        }
        ["sse" | "sse2" | "avx", "cmp", ..] => vector.compare() + &vector.give(is_scalar),
        ["sse41" | "avx", "round", "ps" | "pd", ..] => vector.round() + &vector.give(false),
        // A value that is out of range becomes `i32::MIN`.
        ["sse2", "cvtps2dq" | "cvttps2dq"] | ["avx", "cvt" | "cvtt", "ps2dq", "256"] => {
            let integers = vector.with("i32");
            let whole = vector.unary(if name.contains("cvtt") { "trunc" } else { "roundeven" });
            format!(
                "%whole = {whole}\n%size = {}\n%fits = fcmp olt {ty} %size, splat (float 0x41E0000000000000)\n\
                 %cast = fptosi {ty} %whole to {integers}\n\
                 %r = select {flags} %fits, {integers} %cast, {integers} splat (i32 -2147483648)\nret {integers} %r",
                vector.unary("fabs")
            )
        }
        ["vcvtps2ph", _]
            if function
                .calls()
                .iter()
                .all(|call| call.operand(1).as_integer().is_some_and(|mode| mode & 3 == 0)) =>
        {
            let (halves, words) = (vector.with("half"), vector.with("i16"));
            format!(
                "%narrow = fptrunc {ty} %a to {halves}\n%bits = bitcast {halves} %narrow to {words}\n\
                 %r = shufflevector {words} %bits, {words} zeroinitializer, \
                 <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>\nret <8 x i16> %r"
            )
        }
        _ => return None,
    })
}
