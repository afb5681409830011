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

/// The columns that a kernel on a grid reads. `j` is its own, and there are `n`.
const COLUMNS: &[&str] = &[
    "j",
    "j",
    "j",
    "j + 1",
    "(j + 1) % n",
    "(j + n - 1) % n",
    "j.saturating_sub(2)",
    "(j + 3).min(n)",
    "if j == 0 { n - 1 } else { j - 1 }",
    "(j as i32 - 1).max(0) as usize",
    "n - j",
    "j / 2",
    "(2 * j).min(n)",
    "i",
    "(i * n + j) / n",
    "(i * n + j + 5) % n",
    "(j + i) / (n / 3 + 2)",
    "j >> (n % 7)",
    "if j + 1 < n { j + 1 } else { 0 }",
    "(j as isize - 20).clamp(0, n as isize) as usize",
];

/// Conditions on which the neighbouring iterations of a grid agree, except at one place.
const EDGES: &[&str] = &[
    "j == 0",
    "j != n - 1",
    "j + 1 < n",
    "j > 9 * i",
    "2 * j == n + i",
    "j.wrapping_sub(11) < n / 2",
    "j as i32 - 13 >= i as i32",
    "(j as i32).wrapping_add(i32::MAX - 40) > n as i32",
    "(3 * j as u32).wrapping_sub(n as u32) <= 70",
];

/// What a kernel can name: its variables, and an array called `list`. On a grid, that is its own lane of the
/// output, and it also has arrays called `local` and `other`.
pub struct Scope {
    pub random: fastrand::Rng,
    /// The first six may be assigned to.
    pub variables: Vec<(String, Type)>,
    pub element: Type,
    pub len: usize,
    /// How many loops are open.
    pub loops: usize,
    /// Whether the kernel is one on a grid. It then keeps to what a CPU's vectors can do.
    pub is_grid: bool,
}

impl Scope {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn ty(&mut self) -> Type {
        std::iter::repeat_with(|| TYPES[self.random.usize(..TYPES.len())])
            .find(|ty| !self.is_grid || !ty.ends_with("128"))
            .expect("it never ends")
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

    /// An element of the grid's input, whose first axis has three indices.
    pub fn neighbour(&mut self, ty: Type) -> String {
        let (row, column) =
            (self.place(), if self.random.u8(..12) == 0 { self.below(2) } else { self.pick(COLUMNS).into() });
        format!("(a({row}, {column}) as {ty})")
    }

    /// An index into the list. On a grid it is the same in all iterations.
    pub fn place(&mut self) -> String {
        if self.is_grid { self.pick(&["0", "1", "2", "i % 3"]).into() } else { self.below(self.len) }
    }

    /// A `usize` below `limit`.
    pub fn below(&mut self, limit: usize) -> String {
        let (name, _) = self.pick(&self.variables.clone());
        format!("({name} as usize % {limit})")
    }

    pub fn condition(&mut self, depth: u32) -> String {
        if self.is_grid && self.random.u8(..3) == 0 {
            let [first, second] = [(); 2].map(|()| self.pick(EDGES));
            return format!("(({first}) {} ({second}))", self.pick(&["&&", "||", "|| false &&"]));
        }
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
                let other = self.ty();
                format!("({} as {ty})", self.expression(other, depth - 1))
            }
            2 => {
                let [yes, no] = [(); 2].map(|()| self.expression(ty, depth - 1));
                format!("(if {} {{ {yes} }} else {{ {no} }})", self.condition(0))
            }
            3 => format!("({} as u8 as {ty})", self.condition(depth - 1)),
            _ => {
                let mut patterns = if is_float(ty) { FLOAT } else { INTEGER }.to_vec();
                let scalar_only = ["checked_add", "checked_mul", "saturating_mul", "midpoint"];
                patterns.retain(|each| !self.is_grid || !scalar_only.iter().any(|name| each.contains(name)));
                let pattern = self.pick(&patterns);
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
            1 => format!("(list[{}] as {ty})", self.place()),
            2 | 3 if self.is_grid => self.neighbour(ty),
            4 if self.is_grid => format!("(local[{}] as {ty})", self.below(5)),
            5 if self.is_grid && self.random.u8(..3) == 0 => {
                let (flag, any) = (self.below(2), self.below(5));
                let index = self.pick(&["0", "3", "i", &any]);
                format!("((if {flag} == 0 {{ &local }} else {{ &other }})[{index}] as {ty})")
            }
            _ => format!("({} as {ty})", self.pick(&self.variables.clone()).0),
        }
    }
}
