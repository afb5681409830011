//! `share-addresses` computes the accesses of a stencil from one address.
//!
//! `u[[i + 1, j]]` is at `(i + 1) * stride + j`, and a GPU takes several instructions for each such product in 64 bits:
//!
//! ```text
//! u + ((i + 1) * stride + j) * 8      becomes      centre + stride * 8,  where centre = u + (i * stride + j) * 8
//! ```
//!
//! The distance from the centre is the same for all threads. The change is legal because all the arithmetic wraps, so
//! each address keeps its value. LLVM's `slsr` pass would do the same, but miscompiles other code.
//!
//! Requires: `sink-past-checks` has gathered the accesses in one block.

use anyhow::Result;
use einkorn_primitives::tuning::gpu::SHARED_ADDRESS_ACCESSES;

use crate::interface::PassContext;
use crate::llvm::{Instruction, Module, Value};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let mut has_changed = false;
    for block in module.definitions().into_iter().flat_map(|function| function.blocks()) {
        let mut groups: Vec<Vec<(Instruction<'_>, Address<'_>)>> = Vec::new();
        for access in block.instructions() {
            let Some(address) = access.pointer().map(Address::of) else { continue };
            if address.terms.iter().any(|term| term.stride.is_some()) {
                match groups.iter_mut().find(|group| group[0].1.shares_device(&address)) {
                    Some(group) => group.push((access, address)),
                    None => groups.push(vec![(access, address)]),
                }
            }
        }
        let crosses_rows =
            |address: &Address<'_>| address.terms.iter().any(|term| term.stride.is_some() && term.shift != 0);
        for group in groups {
            if group.len() >= SHARED_ADDRESS_ACCESSES
                && group.iter().any(|(_, address)| crosses_rows(address))
            {
                has_changed = true;
                let centre = group[0].1.centre(group[0].0);
                group.iter().for_each(|(access, address)| access.point_at(address.beside(centre, *access)));
            }
        }
    }
    if has_changed { module.run_passes("function(early-cse,dce)", &context.machine) } else { Ok(()) }
}

/// `(index + shift) * stride * bytes`, with a stride of one if there is none.
#[derive(Clone, Copy)]
struct Term<'m> {
    index: Value<'m>,
    shift: i64,
    stride: Option<Value<'m>>,
    bytes: u64,
}

/// `root + terms + constant`.
struct Address<'m> {
    root: Value<'m>,
    terms: Vec<Term<'m>>,
    constant: u64,
}

/// Splits `x + constant` into its two parts. Any other value has a constant of zero.
fn shifted(value: Value<'_>) -> (Value<'_>, i64) {
    let addends = value.as_instruction().and_then(Instruction::addends);
    addends.and_then(|[index, shift]| Some((index, shift.as_integer()?))).unwrap_or((value, 0))
}

impl<'m> Term<'m> {
    fn of(value: Value<'m>, bytes: u64) -> Self {
        let factors = value.as_instruction().and_then(Instruction::factors);
        let (factor, stride) = match factors {
            Some([a, b]) if shifted(a).1 == 0 => (b, Some(a)),
            Some([a, b]) => (a, Some(b)),
            None => (value, None),
        };
        let (index, shift) = shifted(factor);
        Self { index, shift, stride, bytes }
    }

    /// Whether two terms are equal apart from their shifts.
    fn is_like(&self, other: &Self) -> bool {
        let factors = (Some(self.index), self.stride);
        self.bytes == other.bytes
            && (factors == (Some(other.index), other.stride) || factors == (other.stride, Some(other.index)))
    }
}

impl<'m> Address<'m> {
    fn of(pointer: Value<'m>) -> Self {
        let mut address = Self { root: pointer, terms: Vec::new(), constant: 0 };
        while let Some(step) = address.root.as_instruction()
            && let Some((index, bytes)) =
                step.scaled_index().filter(|(index, _)| index.ty().integer_bits() == Some(64))
        {
            match index.as_integer() {
                Some(count) => {
                    address.constant = address.constant.wrapping_add((count as u64).wrapping_mul(bytes))
                }
                None => address.terms.push(Term::of(index, bytes)),
            }
            address.root = step.operand(0);
        }
        address
    }

    fn shares_device(&self, other: &Self) -> bool {
        self.root == other.root
            && self.terms.len() == other.terms.len()
            && self.terms.iter().zip(&other.terms).all(|(own, other)| own.is_like(other))
    }

    /// Builds the address without its shifts and its constant, before `at`. There must be at least one term.
    fn centre(&self, at: Instruction<'m>) -> Value<'m> {
        self.terms.chunk_by(|a, b| a.bytes == b.bytes).rev().fold(self.root, |pointer, terms| {
            let counts = terms
                .iter()
                .map(|term| term.stride.map_or(term.index, |stride| at.product_before(term.index, stride)));
            let count = counts.rev().reduce(|a, b| at.sum_before(a, b)).expect("a chunk is not empty");
            at.offset_before(pointer, at.product_before(count, count.ty().constant(terms[0].bytes)))
        })
    }

    /// Builds the address as an offset from `centre`, before `at`. There must be at least one term.
    fn beside(&self, centre: Value<'m>, at: Instruction<'m>) -> Value<'m> {
        let (integer, mut constant, mut distance) = (self.terms[0].index.ty(), self.constant, None);
        for term in self.terms.iter().filter(|term| term.shift != 0) {
            let bytes = (term.shift as u64).wrapping_mul(term.bytes);
            match term.stride.map(|stride| at.product_before(stride, integer.constant(bytes))) {
                Some(more) => distance = Some(distance.map_or(more, |so_far| at.sum_before(so_far, more))),
                None => constant = constant.wrapping_add(bytes),
            }
        }
        at.offset_before(
            distance.map_or(centre, |bytes| at.offset_before(centre, bytes)),
            integer.constant(constant),
        )
    }
}
