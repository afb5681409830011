//! Groups the accesses to the fields of adjacent elements, as in a view of structs or of small arrays.
//!
//! A pack accesses such elements as the consecutive bytes that they are, and transposes them in registers. That is several times
//! faster than a gather or a scatter for each field.

use einkorn_primitives::tuning::cpu::{ELEMENT_FIELDS, FIELD_STRIDE};

use super::body::Body;
use super::cost::Isa;
use super::shapes::Shapes;
use crate::llvm::{Block, Instruction, Opcode, Value};

/// Loads or stores of one block and of one size, which lie within one element.
pub struct Fields<'m> {
    /// In the order of the block, each with its bytes from `base`. The stores are all made in the place of the last.
    members: Vec<(Instruction<'m>, i64)>,
    base: Value<'m>,
    /// The bytes from lane to lane.
    pub step: u32,
}

/// The groups of a block in which all lanes run.
pub fn find<'m>(body: &Body<'_, 'm>, shapes: &Shapes<'m>, block: Block<'m>) -> Vec<Fields<'m>> {
    let (mut all, mut open) = (Vec::new(), Vec::<Fields<'m>>::new());
    for each in block.body().into_iter().filter(|&each| each.is_plain_access() && body.local(each).is_none())
    {
        let (base, offset) = split(each.pointer().expect("it is an access"));
        let own = open.iter().position(|group| group.takes(each, base, offset));
        let own = own
            .map(|position| open.remove(position))
            .or_else(|| Some(Fields { members: Vec::new(), base, step: field_step(body, shapes, each)? }));
        all.extend(open.extract_if(.., |group| group.must_precede(each, base, offset)));
        open.extend(own.map(|mut group| {
            group.members.push((each, offset));
            group
        }));
    }
    all.extend(open);
    // Whenever a guess failed, the general body would scatter.
    all.retain(|group| group.pays() && (!group.stores() || shapes.guessed.is_empty()));
    all
}

/// A pointer without its constant offsets, and their sum.
fn split<'m>(pointer: Value<'m>) -> (Value<'m>, i64) {
    let step = |each: Instruction<'m>| Some((i32::try_from(each.constant_offset()?).ok()?, each.operand(0)));
    pointer.as_instruction().and_then(step).map_or((pointer, 0), |(bytes, earlier)| {
        let (base, before) = split(earlier);
        (base, before + i64::from(bytes))
    })
}

/// The bytes from lane to lane, if an access is to a number in each of several adjacent elements.
fn field_step<'m>(body: &Body<'_, 'm>, shapes: &Shapes<'m>, access: Instruction<'m>) -> Option<u32> {
    let (ty, step) = (access.accessed_type(), u64::try_from(shapes.step(access.pointer()?)?).ok()?);
    let is_padded = ty.stored_bytes() < ty.size();
    let has_positions =
        if is_padded { access.opcode() == Opcode::Load } else { step.is_multiple_of(ty.size()) };
    let is_near = (ty.stored_bytes()..=ELEMENT_FIELDS * ty.size()).contains(&step);
    (!ty.is_pointer() && has_positions && is_near && !shapes.is_contiguous(body, access))
        .then_some(step as u32)
}

impl<'m> Fields<'m> {
    /// Each member, with its bytes from the lowest.
    pub fn members(&self) -> impl Iterator<Item = (Instruction<'m>, u32)> {
        let lowest = self.members.iter().map(|&(_, offset)| offset).min().expect("a group has a member");
        self.members.iter().map(move |&(each, offset)| (each, (offset - lowest) as u32))
    }

    /// The bytes from the lowest member to this access, if it is one too.
    pub fn offset(&self, access: Instruction<'m>) -> Option<u32> {
        self.members().find_map(|(each, offset)| (each == access).then_some(offset))
    }

    /// The store whose value the field at `offset` has in the end.
    pub fn last_at(&self, offset: u32) -> Option<Instruction<'m>> {
        self.members().filter_map(|(each, own)| (own == offset).then_some(each)).last()
    }

    /// The offsets of the fields that an element has room for.
    pub fn places(&self) -> impl Iterator<Item = u32> + Clone + use<> {
        (0..self.step).step_by(self.bytes() as usize)
    }

    /// The number of different fields among the members.
    pub fn count(&self) -> u64 {
        self.places().filter_map(|offset| self.last_at(offset)).count() as u64
    }

    /// Whether the members cover the element.
    pub fn is_whole(&self) -> bool {
        self.count() * self.bytes() == u64::from(self.step)
    }

    /// The bytes between the fields may belong to another thread, so a store needs a mask to skip them. Those of AVX2 are slow.
    pub fn suits(&self, isa: Isa) -> bool {
        !self.stores() || self.is_whole() || isa == Isa::Avx512
    }

    fn stores(&self) -> bool {
        self.members[0].0.opcode() == Opcode::Store
    }

    fn bytes(&self) -> u64 {
        self.members[0].0.accessed_type().stored_bytes()
    }

    /// A lone store may be one of several that take turns with loads of the same elements, and each would stall the next.
    fn pays(&self) -> bool {
        let fields = self.count();
        u64::from(self.step) <= FIELD_STRIDE * fields * self.members[0].0.accessed_type().size()
            && (fields > 1 || !self.stores())
    }

    fn takes(&self, access: Instruction<'m>, base: Value<'m>, offset: i64) -> bool {
        let (first, ty) = (self.members[0].0, access.accessed_type());
        let is_beside = |&(_, other): &(_, i64)| {
            let distance = offset.abs_diff(other);
            distance.is_multiple_of(self.bytes()) && distance < self.step.into()
        };
        (base, access.opcode(), ty.stored_bytes()) == (self.base, first.opcode(), self.bytes())
            && !ty.is_pointer()
            && self.members.iter().all(is_beside)
    }

    /// Whether these are stores that cannot wait until after another access of their iteration.
    fn must_precede(&self, access: Instruction<'m>, base: Value<'m>, offset: i64) -> bool {
        let end = offset + access.accessed_type().stored_bytes() as i64;
        let overlaps = |&(_, own): &(_, i64)| own < end && offset < own + self.bytes() as i64;
        let is_input = access.opcode() == Opcode::Load && access.is_invariant();
        self.stores() && !is_input && (base != self.base || self.members.iter().any(overlaps))
    }
}
