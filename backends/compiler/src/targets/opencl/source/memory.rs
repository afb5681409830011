//! Loads, stores, copies and fills.

use anyhow::{Result, ensure};

use super::floats::Float;
use super::integers::{Int, LONG};
use super::spaces::Space;
use super::values::{Leaf, Scalar};
use super::{Writer, emit};
use crate::llvm::{Instruction, Opcode};

/// A place in memory.
#[derive(Clone)]
pub struct Place {
    pub pointer: Leaf,
    pub align: u64,
    pub is_volatile: bool,
}

impl Place {
    /// A place among a thread's variables, at a multiple of eight bytes.
    pub fn private(pointer: &str) -> Self {
        Self {
            pointer: Leaf { ty: Scalar::Pointer(Space::Private), text: pointer.to_owned() },
            align: 8,
            is_volatile: false,
        }
    }

    pub fn offset(&self, bytes: u64) -> Self {
        match bytes {
            0 => self.clone(),
            _ => Self {
                pointer: self.pointer.offset(bytes),
                align: self.align.min(1 << bytes.trailing_zeros()),
                ..*self
            },
        }
    }

    /// The prelude's name for a type of these bytes here, where `kind` is `u` or `f`.
    fn type_name(&self, kind: char, bytes: u64) -> String {
        format!("{kind}{}{}", 8 * bytes, if self.align < bytes { "_u" } else { "" })
    }

    /// The place as an lvalue, if its space is known.
    fn lvalue(&self, kind: char, bytes: u64) -> Option<String> {
        let Scalar::Pointer(space) = self.pointer.ty else { return None };
        let volatile = if self.is_volatile { "volatile " } else { "" };
        Some(format!(
            "(*({volatile}{} {}*){})",
            space.qualifier()?,
            self.type_name(kind, bytes),
            self.pointer.text
        ))
    }

    /// The same for a scalar that OpenCL C has as a float.
    fn float(&self, ty: Scalar) -> Option<String> {
        matches!(ty, Scalar::Float(Float::Single | Float::Double))
            .then(|| self.lvalue('f', u64::from(ty.bits().0 / 8)))?
    }

    fn read(&self, bytes: u64) -> String {
        self.lvalue('u', bytes)
            .unwrap_or_else(|| format!("load_{}({})", self.type_name('u', bytes), self.pointer.text))
    }

    fn write(&self, bytes: u64, value: &str) -> String {
        match self.lvalue('u', bytes) {
            Some(lvalue) => format!("{lvalue} = {value};"),
            None => format!("store_{}({}, {value});", self.type_name('u', bytes), self.pointer.text),
        }
    }

    pub fn load(&self, ty: Scalar) -> Leaf {
        self.float(ty).map(|text| Leaf { ty, text }).unwrap_or_else(|| {
            let word = |number| {
                let shifted = |(offset, bytes)| {
                    format!("(ulong){} << {}", self.offset(offset).read(bytes), offset % 8 * 8)
                };
                format!("({})", Vec::from_iter(pieces(ty.bits(), number).map(shifted)).join(" | "))
            };
            ty.with_bits(&ty.bits().of_words(word))
        })
    }
}

/// The offsets and the sizes of the accesses to one word of an integer.
fn pieces(ty: Int, word: usize) -> impl Iterator<Item = (u64, u64)> {
    let start = 8 * word as u64;
    let len = (u64::from(ty.0.div_ceil(8)) - start).min(8);
    [8, 4, 2, 1]
        .into_iter()
        .filter(move |bytes| len & bytes != 0)
        .map(move |bytes| (start + (len & !(2 * bytes - 1)), bytes))
}

/// The offset of each of some scalars if each starts at a multiple of eight bytes, and their end.
pub fn slots(types: impl IntoIterator<Item = Scalar>) -> (Vec<(u64, Scalar)>, u64) {
    let mut end = 0;
    let all = types.into_iter().map(|ty| {
        end += 8 * ty.bits().words() as u64;
        (end - 8 * ty.bits().words() as u64, ty)
    });
    (all.collect(), end)
}

impl<'m> Writer<'_, 'm> {
    pub(super) fn store(&mut self, place: &Place, leaf: &Leaf) {
        if let Some(lvalue) = place.float(leaf.ty) {
            return emit!(self, "{lvalue} = {};", leaf.text);
        }
        let int = leaf.ty.bits();
        for word in 0..int.words() {
            for (offset, bytes) in pieces(int, word) {
                let piece = format!("{} >> {}", int.word(&leaf.bits(), word), offset % 8 * 8);
                emit!(self, "{}", place.offset(offset).write(bytes, &piece));
            }
        }
    }

    /// Stores leaves in the [`slots`] of these types.
    pub(super) fn save(&mut self, place: &Place, leaves: &[Leaf]) {
        for ((offset, _), leaf) in slots(leaves.iter().map(|leaf| leaf.ty)).0.into_iter().zip(leaves) {
            self.store(&place.offset(offset), leaf);
        }
    }

    /// Loads what [`save`](Self::save) has stored.
    pub(super) fn restore(&self, place: &Place, types: Vec<Scalar>) -> Vec<Leaf> {
        slots(types).0.into_iter().map(|(offset, ty)| place.offset(offset).load(ty)).collect()
    }

    /// A load or a store that is not atomic. Returns the leaves that it loads.
    pub(super) fn access(&mut self, access: Instruction<'m>) -> Result<Vec<Leaf>> {
        let (ty, pointer) = (access.accessed_type(), self.leaf(access.pointer().expect("it is an access"))?);
        let (place, leaves) = (
            Place { pointer, align: access.alignment(), is_volatile: !access.is_plain_access() },
            Scalar::all(ty)?,
        );
        ensure!(!ty.is_vector() || leaves[0].1.bits().0 % 8 == 0, "OpenCL C has no vectors of bits");
        if access.opcode() == Opcode::Load {
            return Ok(leaves.into_iter().map(|(offset, ty)| place.offset(offset).load(ty)).collect());
        }
        for ((offset, _), leaf) in leaves.into_iter().zip(self.leaves(access.operand(0))?) {
            self.store(&place.offset(offset), &leaf);
        }
        Ok(Vec::new())
    }

    /// A `memcpy`, `memmove` or `memset`, as a loop over the largest words that its operands allow.
    pub(super) fn transfer(&mut self, call: Instruction<'m>, name: &str, x: &[Leaf]) {
        let pointers = if name == "memset" { 1 } else { 2 };
        let len = call.operand(2).as_integer().map_or(1, |len| len as u64);
        let bytes =
            1 << (0..pointers).fold(len | 8, |all, k| all | call.argument_alignment(k)).trailing_zeros();
        let (len, done) =
            (self.bind_integer(LONG, LONG.resized(x[2].ty.bits(), &x[2].text, false)), self.fresh());
        let offset = match name {
            "memmove" => format!("({} > {} ? {len} - {bytes} - {done} : {done})", x[0].bits(), x[1].bits()),
            _ => done.clone(),
        };
        let place = |k: usize| Place { pointer: x[k].offset(&offset), align: bytes, is_volatile: false };
        let value = if name == "memset" {
            format!("{} * 0x0101010101010101UL", x[1].text)
        } else {
            place(1).read(bytes)
        };
        emit!(
            self,
            "for (ulong {done} = 0; {done} < {len}; {done} += {bytes}) {}",
            place(0).write(bytes, &value)
        );
    }
}
