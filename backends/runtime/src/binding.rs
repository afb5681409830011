//! Matches the views that are passed to a replay with the views of the recording. Each recorded view is a *role*, and
//! one of the passed views takes it.
//!
//! If a replay's list of views has the same types, shapes and mutability as that of the previous replay, the views keep
//! their roles by position. So swapping two views swaps their roles.
//!
//! Any other replay assigns the roles anew. It first looks for the `View` variables that were recorded, at their old
//! addresses or where they have been moved to, and then for the recorded allocations. Views that the recording does not
//! know take the remaining roles, in the order in which the recording first used those roles.

use std::any::TypeId;
use std::ops::Range;

use einkorn_primitives::MAX_RANK;

use crate::{Access, Buffer, BufferUse, Result, UseList};

/// What two buffers must have in common for one to replace the other in a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    /// The type of the elements, and the rank.
    pub element: TypeId,
    /// The extents of the view that owns the buffer, padded with zeros.
    pub extents: [usize; MAX_RANK],
    /// The view's strides, padded with zeros.
    pub strides: [isize; MAX_RANK],
    /// The bits of the view's first index on each axis, padded with zeros.
    pub origin: [usize; MAX_RANK],
    /// If the buffer is part of a container with invariants on its contents: the container's type, and the numbers on
    /// which the invariants depend.
    pub role: Option<(TypeId, [usize; 2])>,
}

/// Maps addresses in the recorded buffers to addresses in the buffers that replace them.
#[derive(Default, PartialEq, Eq)]
pub struct Relocation(Vec<(Range<usize>, *mut u8)>);

impl Relocation {
    /// The address that replaces `pointer`.
    pub fn apply<T>(&self, pointer: *mut T) -> *mut T {
        let moved = self.0.iter().find(|(old, _)| old.contains(&pointer.addr()));
        moved.map_or(pointer, |(old, new)| new.wrapping_add(pointer.addr() - old.start).cast())
    }
}

/// A description of a buffer, which does not borrow it.
#[derive(Clone)]
struct Identity {
    id: u64,
    form: Option<Form>,
    /// The addresses that enclose the buffer's elements.
    bytes: Range<usize>,
    /// The address of the owning `View` at its last use, or zero.
    variable: usize,
    /// The first other address at which the owning `View` was used after the recording, or zero.
    moved_to: usize,
    is_recast: bool,
    /// Whether the recording writes the buffer, or the replay may write it.
    is_written: bool,
}

impl Identity {
    fn of(buffer: &Buffer, &BufferUse { access, is_recast, .. }: &BufferUse<'_>) -> Self {
        let (form, bytes, [variable, moved_to]) = (buffer.form, buffer.bytes.clone(), buffer.variables());
        Self { id: buffer.id, form, bytes, variable, moved_to, is_recast, is_written: access != Access::Read }
    }

    /// Whether this buffer may take the role of `recorded`.
    fn stands_for(&self, recorded: &Self) -> bool {
        (self.id == recorded.id || !self.is_recast && self.form.is_some() && self.form == recorded.form)
            && (self.is_written || !recorded.is_written)
    }
}

/// One buffer of the recording.
struct Role {
    recorded: Identity,
    name: String,
    first_kernel: String,
}

/// The buffers of a recording in the order of their first use, and the views that took their roles in the last replay.
#[derive(Default)]
pub(crate) struct Binding {
    roles: Vec<Role>,
    /// For each role, the position of its view among those passed to the last replay.
    places: Vec<usize>,
    last_lent: Vec<Identity>,
}

/// The passed views that a replay uses, each with the access that the recording makes.
pub(crate) struct Needed<'a> {
    lent: &'a dyn UseList,
    /// For each whole view in `lent`: the recording's access, or `None` if the view has no role.
    accesses: Vec<Option<Access>>,
}

fn each_whole_view(uses: &dyn UseList, mut visit: impl FnMut(&Buffer, &BufferUse<'_>)) {
    uses.each(&mut |usage| {
        usage.buffer.filter(|_| usage.is_whole).into_iter().for_each(|all| visit(all, usage))
    });
}

impl UseList for Needed<'_> {
    fn each(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        let mut accesses = self.accesses.iter();
        each_whole_view(self.lent, |buffer, usage| {
            if let Some(&Some(access)) = accesses.next() {
                visit(&BufferUse { access, bytes: buffer.bytes.clone(), ..usage.clone() });
            }
        });
    }
}

impl Binding {
    /// Notes a view of a launch that is being recorded.
    pub(crate) fn note(&mut self, label: &str, usage: &BufferUse<'_>) {
        let Some(buffer) = usage.buffer.filter(|buffer| !buffer.is_recorded()) else { return };
        buffer.forget_moves();
        let mut recorded = Identity::of(buffer, usage);
        if let Some(role) = self.roles.iter_mut().find(|role| role.recorded.id == buffer.id) {
            return role.recorded.is_written |= recorded.is_written;
        }
        // Foreign arrays may overlap. An address would then not identify its array, so neither may be replaced.
        for Role { recorded: other, .. } in &mut self.roles {
            if other.bytes.start < recorded.bytes.end && recorded.bytes.start < other.bytes.end {
                (other.form, recorded.form) = (None, None);
            }
        }
        self.roles.push(Role { recorded, name: buffer.to_string(), first_kernel: label.to_owned() });
    }

    /// Gives each role one of the views in `uses`.
    pub(crate) fn bind<'a>(&mut self, uses: &'a dyn UseList) -> Result<(Relocation, Needed<'a>)> {
        let (mut lent, mut starts) = (Vec::new(), Vec::new());
        each_whole_view(uses, |buffer, usage| {
            lent.push(Identity::of(buffer, usage));
            starts.push(buffer.start().with_addr(buffer.bytes.start));
        });
        let is_alike = |(a, b): (&Identity, &Identity)| (a.form, a.is_written) == (b.form, b.is_written);
        if self.places.len() != self.roles.len()
            || lent.len() != self.last_lent.len()
            || !lent.iter().zip(&self.last_lent).all(is_alike)
        {
            let moved_to = |recorded: &Identity| {
                lent.iter().find(|view| view.id == recorded.id).map_or(0, |view| view.moved_to)
            };
            let places = self
                .by_variable(&lent, |recorded| recorded.variable)
                .or_else(|| self.by_variable(&lent, moved_to));
            self.places = places.map_or_else(|| self.by_allocation(&lent), Ok)?;
            self.last_lent = lent.clone();
        }

        let (mut moves, mut accesses) = (Vec::new(), vec![None; lent.len()]);
        for (role, &place) in self.roles.iter().zip(&self.places) {
            if !lent[place].stands_for(&role.recorded) {
                return Err(role.missing_error());
            }
            if self
                .last_lent
                .iter()
                .zip(&lent)
                .any(|(old, new)| old.id == self.last_lent[place].id && new.id != lent[place].id)
            {
                return Err(role.split_error());
            }
            if lent[place].bytes != role.recorded.bytes {
                moves.push((role.recorded.bytes.clone(), starts[place]));
            }
            accesses[place] = Some(if role.recorded.is_written { Access::Write } else { Access::Read });
        }
        Ok((Relocation(moves), Needed { lent: uses, accesses }))
    }

    /// The positions in `lent` of the variables that were recorded, if all are there. They may have swapped their
    /// buffers.
    fn by_variable(&self, lent: &[Identity], address: impl Fn(&Identity) -> usize) -> Option<Vec<usize>> {
        let mut places = Vec::new();
        for Role { recorded, .. } in &self.roles {
            let is_same = |view: &Identity| match address(recorded) {
                0 => view.id == recorded.id,
                variable => view.variable == variable,
            };
            let place = lent.iter().position(|view| is_same(view) && view.stands_for(recorded));
            places.push(place.filter(|place| !places.contains(place))?);
        }
        Some(places)
    }

    /// The positions in `lent` of the allocations that were recorded. For one that is missing, that of a suitable new
    /// view.
    fn by_allocation(&self, lent: &[Identity]) -> Result<Vec<usize>> {
        let is_new = |view: &Identity| self.roles.iter().all(|role| role.recorded.id != view.id);
        let mut places = Vec::new();
        for role in &self.roles {
            let suits = |place: &usize| lent[*place].stands_for(&role.recorded) && !places.contains(place);
            let is_lent = lent.iter().any(|view| view.id == role.recorded.id);
            let is_meant = |view: &Identity| if is_lent { view.id == role.recorded.id } else { is_new(view) };
            let place = (0..lent.len()).find(|place| is_meant(&lent[*place]) && suits(place));
            places.push(place.ok_or_else(|| role.missing_error())?);
        }
        Ok(places)
    }
}

impl Role {
    fn split_error(&self) -> crate::Error {
        let Self { name, first_kernel, .. } = self;
        err!(
            Recording,
            "the replay has two views in place of {name}, which kernel {first_kernel:?} uses as one; record with two"
        )
    }

    fn missing_error(&self) -> crate::Error {
        let Self { name, first_kernel, recorded } = self;
        let how = if recorded.is_written { "`&mut view`, since the recording writes it" } else { "`&view`" };
        err!(
            Recording,
            "the replay lacks {name} that kernel {first_kernel:?} uses: pass the whole view, or another \
             `View` of the same type and shape, as {how}. If it was resized, record again"
        )
    }
}
