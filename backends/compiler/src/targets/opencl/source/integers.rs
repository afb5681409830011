//! Integers of any width. Each is kept in the next larger unsigned type, with zeros above its bits.

use super::Writer;
use super::values::Scalar;

/// An integer type of so many bits. The methods return expressions, and may repeat their operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Int(pub u32);

pub const FLAG: Int = Int(1);
pub const WORD: Int = Int(32);
pub const LONG: Int = Int(64);

/// The most words of an integer. The widest come from casts of vectors.
const MAX_WORDS: u32 = 32;

/// Defines the wide types that some code names.
pub fn definitions(code: &str) -> String {
    let used = (2..=MAX_WORDS).filter(|words| code.contains(&format!("wide{words}")));
    let all: String = used.map(|words| format!("WIDE({words})\n{}", constructor(words))).collect();
    if all.is_empty() { all } else { [include_str!("wide.cl"), &all].concat() }
}

/// Defines the function that makes a wide integer of its words. NVIDIA's compiler reads a long literal that is constant from address zero.
fn constructor(words: u32) -> String {
    let parameters = Vec::from_iter((0..words).map(|k| format!("ulong w{k}"))).join(", ");
    let body: String = (0..words).map(|k| format!("x.w[{k}] = w{k}; ")).collect();
    format!("static inline wide{words} wide{words}_of({parameters}) {{ wide{words} x; {body}return x; }}\n")
}

impl Int {
    pub fn words(self) -> usize {
        self.0.div_ceil(64) as usize
    }

    pub fn is_wide(self) -> bool {
        self.0 > 64
    }

    /// The bits of the type that holds it.
    pub fn room(self) -> u32 {
        if self.0 <= 32 { 32 } else { self.0.next_multiple_of(64) }
    }

    pub fn name(self) -> String {
        match self.room() {
            32 => "uint".to_owned(),
            64 => "ulong".to_owned(),
            _ => format!("wide{}", self.words()),
        }
    }

    /// One of its words, as a `ulong`.
    pub fn word(self, x: &str, number: usize) -> String {
        if self.is_wide() { format!("{x}.w[{number}]") } else { format!("(ulong){x}") }
    }

    /// The integer that has these words, less the bits above its own.
    pub fn of_words(self, word: impl Fn(usize) -> String) -> String {
        let (last, top) = (self.words() - 1, u64::MAX >> (self.0.next_multiple_of(64) - self.0));
        let masked = |k| {
            if k == last && self.0 != self.room() { format!("({} & {top:#x}UL)", word(k)) } else { word(k) }
        };
        let (name, words) = (self.name(), Vec::from_iter((0..=last).map(masked)).join(", "));
        if self.is_wide() { format!("{name}_of({words})") } else { format!("(({name}){words})") }
    }

    /// A constant, from the words of its bits.
    pub fn constant(self, word: impl Fn(usize) -> u64) -> String {
        match self.room() {
            32 => format!("{}U", word(0) & u64::MAX >> (64 - self.0)),
            64 => format!("{}UL", word(0) & u64::MAX >> (64 - self.0)),
            _ => self.of_words(|k| format!("{:#x}UL", word(k))),
        }
    }

    pub fn number(self, number: i64) -> String {
        self.constant(|k| if k == 0 { number } else { number >> 63 } as u64)
    }

    /// The least signed number.
    pub fn sign_bit(self) -> String {
        self.constant(|k| u64::from(k == self.words() - 1) << ((self.0 - 1) % 64))
    }

    /// `x`, which is not wide, as the signed type of its room.
    pub fn signed(self, x: &str) -> String {
        let ty = if self.room() == 32 { "int" } else { "long" };
        match self.room() - self.0 {
            0 => format!("(({ty}){x})"),
            spare => format!("(({ty})({x} << {spare}) >> {spare})"),
        }
    }

    /// Cuts or extends `x`, which has the type `from`.
    pub fn resized(self, from: Self, x: &str, is_signed: bool) -> String {
        let (last, spare) = (from.words() - 1, from.0.next_multiple_of(64) - from.0);
        let top = match from.is_wide() {
            true => format!("((long)({} << {spare}) >> {spare})", from.word(x, last)),
            false => format!("(long){}", from.signed(x)),
        };
        self.of_words(|k| match k.cmp(&last) {
            std::cmp::Ordering::Equal if is_signed => format!("(ulong){top}"),
            std::cmp::Ordering::Greater if is_signed => format!("(ulong)({top} >> 63)"),
            std::cmp::Ordering::Greater => "0UL".to_owned(),
            _ => from.word(x, k),
        })
    }

    /// An `icmp`, which gives 0 or 1.
    pub fn compare(self, condition: &str, a: &str, b: &str) -> String {
        let (is_signed, relation) = (condition.starts_with('s'), &condition[condition.len() - 2..]);
        if !self.is_wide() {
            let [a, b] = [a, b].map(|x| if is_signed { self.signed(x) } else { x.to_owned() });
            let signs = [("eq", "=="), ("ne", "!="), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")];
            let sign = signs.iter().find(|sign| sign.0 == relation).expect("it is a condition").1;
            return format!("(uint)({a} {sign} {b})");
        }
        let ty = self.name();
        let [a, b] = [a, b]
            .map(|x| if is_signed { format!("{ty}_xor({x}, {})", self.sign_bit()) } else { x.to_owned() });
        match relation {
            "eq" => format!("{ty}_eq({a}, {b})"),
            "ne" => format!("({ty}_eq({a}, {b}) ^ 1)"),
            "lt" => format!("{ty}_ult({a}, {b})"),
            "gt" => format!("{ty}_ult({b}, {a})"),
            "le" => format!("({ty}_ult({b}, {a}) ^ 1)"),
            _ => format!("({ty}_ult({a}, {b}) ^ 1)"),
        }
    }

    pub fn is_negative(self, x: &str) -> String {
        self.compare("slt", x, &self.number(0))
    }
}

impl Writer<'_, '_> {
    pub(super) fn bind_integer(&mut self, ty: Int, expression: impl AsRef<str>) -> String {
        self.bind(Scalar::Int(ty), expression)
    }

    /// Computes one of LLVM's binary operations, and returns the name of the result.
    pub(super) fn binary(&mut self, operation: &str, ty: Int, a: &str, b: &str) -> String {
        let (name, zero) = (ty.name(), ty.number(0));
        let whole = match operation {
            "ashr" | "sdiv" | "srem" if !ty.is_wide() => match operation {
                "ashr" => format!("{} >> {b}", ty.signed(a)),
                _ => format!(
                    "{} {} {}",
                    ty.signed(a),
                    if operation == "sdiv" { "/" } else { "%" },
                    ty.signed(b)
                ),
            },
            "ashr" => {
                let fill =
                    self.bind_integer(ty, format!("{} ? {} : {zero}", ty.is_negative(a), ty.number(-1)));
                format!("{name}_xor({name}_lshr({name}_xor({a}, {fill}), {b}), {fill})")
            }
            "sdiv" | "srem" => {
                let [size_a, size_b] = [a, b].map(|x| self.negated_if(ty, x, &ty.is_negative(x)));
                let size = self.binary(&operation.replacen('s', "u", 1), ty, &size_a, &size_b);
                let other = if operation == "sdiv" { ty.is_negative(b) } else { "0".to_owned() };
                return self.negated_if(ty, &size, &format!("({} ^ {other})", ty.is_negative(a)));
            }
            "udiv" | "urem" if ty.is_wide() => format!("{name}_divide({a}, {b}, {})", operation == "urem"),
            _ if ty.is_wide() => format!("{name}_{operation}({a}, {b})"),
            _ => {
                let signs = [
                    ("add", "+"),
                    ("sub", "-"),
                    ("mul", "*"),
                    ("udiv", "/"),
                    ("urem", "%"),
                    ("and", "&"),
                    ("or", "|"),
                    ("xor", "^"),
                    ("shl", "<<"),
                    ("lshr", ">>"),
                ];
                format!(
                    "{a} {} {b}",
                    signs.iter().find(|sign| sign.0 == operation).expect("it is an operation").1
                )
            }
        };
        let whole = self.bind_integer(ty, whole);
        let may_spill =
            ty.0 != ty.room() && !["udiv", "urem", "and", "or", "xor", "lshr"].contains(&operation);
        if may_spill { self.bind_integer(ty, ty.of_words(|k| ty.word(&whole, k))) } else { whole }
    }

    pub(super) fn negated_if(&mut self, ty: Int, x: &str, condition: &str) -> String {
        let negated = self.binary("sub", ty, &ty.number(0), x);
        self.bind_integer(ty, format!("{condition} ? {negated} : {x}"))
    }
}
