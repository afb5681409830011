//! Random expressions.

/// The name of a primitive number type.
pub type Type = &'static str;

pub const TYPES: [Type; 14] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "usize", "u128", "i128", "f32", "f64", "f64"];

pub fn is_float(ty: Type) -> bool {
    ty.starts_with('f')
}

/// In these patterns `#` is an operand, `~` a small `u32`, and `T` the type.
const INTEGER: &[&str] = &[
    "#.wrapping_add(#)",
    "#.wrapping_sub(#)",
    "#.wrapping_mul(#)",
    "#.wrapping_neg()",
    "(# ^ #)",
    "(# & #)",
    "(# | #)",
    "(!#)",
    "#.checked_div(#).unwrap_or(1)",
    "#.checked_rem(#).unwrap_or(2)",
    "(# / 7)",
    "(# % 10)",
    "#.checked_add(#).unwrap_or(#)",
    "#.checked_mul(#).unwrap_or(#)",
    "#.saturating_add(#)",
    "#.saturating_sub(#)",
    "#.saturating_mul(#)",
    "#.wrapping_shl(~)",
    "#.wrapping_shr(~)",
    "#.rotate_left(~)",
    "#.min(#)",
    "#.max(#)",
    "#.midpoint(#)",
    "#.swap_bytes()",
    "#.reverse_bits()",
    "(#.abs_diff(#) as T)",
    "(#.count_ones() as T)",
    "(#.leading_zeros() as T)",
    "(#.trailing_zeros() as T)",
    "(#.cmp(&#) as T)",
];

/// Adding zero hides which of two zeros is the least, which is not specified.
const FLOAT: &[&str] = &[
    "(# + #)",
    "(# - #)",
    "(# * #)",
    "(# / #)",
    "(# * # + #)",
    "(# % #)",
    "(-#)",
    "#.abs()",
    "#.abs().sqrt()",
    "#.floor()",
    "#.ceil()",
    "#.round()",
    "#.round_ties_even()",
    "#.trunc()",
    "#.mul_add(#, #)",
    "(#.min(#) + 0.0)",
    "(#.max(#) + 0.0)",
    "#.clamp(-2.0, 300.0)",
];

/// What a kernel can name: its variables, and an array called `list`.
pub struct Scope {
    pub random: fastrand::Rng,
    /// The first six may be assigned to.
    pub variables: Vec<(String, Type)>,
    pub element: Type,
    pub len: usize,
    /// How many loops are open.
    pub loops: usize,
}

impl Scope {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// A part of the kernel's input.
    pub fn input(&mut self, ty: Type) -> String {
        let part = match ty {
            _ if is_float(ty) => self.pick(&["y", "z", "p", "q", "c as i8"]),
            "u128" | "i128" => self.pick(&["wide().0", "wide().1", "a as i64"]),
            _ => self.pick(&["a", "b", "c"]),
        };
        format!("input.{part} as {ty}")
    }

    /// A `usize` below `limit`.
    pub fn below(&mut self, limit: usize) -> String {
        let (name, _) = self.pick(&self.variables.clone());
        format!("({name} as usize % {limit})")
    }

    pub fn condition(&mut self, depth: u32) -> String {
        let (_, ty) = self.pick(&self.variables.clone());
        let relation = self.pick(&["<", "<=", ">", ">=", "==", "!=", "<", ">"]);
        let test = format!("({} {relation} {})", self.expression(ty, depth), self.expression(ty, 0));
        match self.random.u8(..8) {
            0 => format!("({test} {} {})", self.pick(&["&&", "||", "^", "&"]), self.condition(0)),
            1 => format!("(!{test})"),
            _ => test,
        }
    }

    pub fn expression(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        match self.random.u8(..12) {
            0 | 1 => {
                let other = self.pick(&TYPES);
                format!("({} as {ty})", self.expression(other, depth - 1))
            }
            2 => {
                let [yes, no] = [(); 2].map(|()| self.expression(ty, depth - 1));
                format!("(if {} {{ {yes} }} else {{ {no} }})", self.condition(0))
            }
            3 => format!("({} as u8 as {ty})", self.condition(depth - 1)),
            _ => {
                let pattern = self.pick(if is_float(ty) { FLOAT } else { INTEGER });
                let fill = |symbol| match symbol {
                    '#' => self.expression(ty, depth - 1),
                    '~' => format!("{} as u32", self.below(140)),
                    'T' => ty.to_owned(),
                    _ => symbol.to_string(),
                };
                pattern.chars().map(fill).collect()
            }
        }
    }

    fn leaf(&mut self, ty: Type) -> String {
        match self.random.u8(..8) {
            0 if is_float(ty) => {
                format!("({}_{ty})", self.pick(&["0.0", "1.0", "-1.0", "0.5", "2.0", "0.1", "1e10"]))
            }
            0 => format!(
                "({}_i64 as {ty})",
                self.pick(&[0, 1, -1, 2, 3, 8, 127, 255, 65_535, i64::from(i32::MIN)])
            ),
            1 => format!("(list[{}] as {ty})", self.below(self.len)),
            _ => format!("({} as {ty})", self.pick(&self.variables.clone()).0),
        }
    }
}
