//! Builds the loads and the stores of a body.

use einkorn_primitives::cpu_marker;
use einkorn_primitives::tuning::cpu::{PREFETCH_BYTES, STREAMED_BYTES};

use super::cost::Isa;
use super::fields::Fields;
use super::locals::Local;
use super::reductions;
use super::widen::Widener;
use crate::analysis::provenance::sources;
use crate::ir::symbols::is_marker;
use crate::llvm::{Instruction, Opcode, Operation, Predicate, Value};

impl<'m> Widener<'_, 'm> {
    pub(super) fn access(&self, each: Instruction<'m>, mask: Option<Value<'m>>) -> Value<'m> {
        let (emit, pointer) = (self.emit, each.pointer().expect("it is an access"));
        if let Some(fields) = self.shapes.fields(each, self.isa).filter(|_| mask.is_none()) {
            let offset = fields.offset(each).expect("it is a member");
            let start = emit.offset(self.scalar(pointer), self.integer(64).wrapped(-i64::from(offset)));
            return match each.opcode() {
                Opcode::Load => self.load_field(each, fields, start, offset),
                _ if fields.members().last() == Some((each, offset)) => self.store_fields(fields, start),
                // Nothing uses the result of a store.
                _ => start,
            };
        }
        let is_contiguous = self.shapes.is_contiguous(self.body, each);
        let mut at = if is_contiguous { self.scalar(pointer) } else { self.vector(pointer) };
        if let Some(local) = self.body.local(each) {
            at = self.interleaved(local, at);
            if !is_contiguous {
                at = emit.offset(at, self.integer(64).ramp(local.element_bytes as i64, self.lanes));
            }
        }
        let (ty, lanes) =
            (each.accessed_type().vector(self.lanes), || mask.unwrap_or_else(|| emit.not(self.no_lanes())));
        if let Some(mask) = mask.filter(|_| is_contiguous && reductions::is_result(self.body, pointer)) {
            return self.access_results(each, at, mask);
        }
        let masked = |name, arguments: &[Value<'m>]| emit.intrinsic(name, &[ty, at.ty()], arguments);
        match (each.opcode() == Opcode::Store, is_contiguous, mask) {
            (true, true, None) => self.store(each, at),
            (true, true, _) => masked("llvm.masked.store", &[self.vector(each.operand(0)), at, lanes()]),
            (true, ..) => masked("llvm.masked.scatter", &[self.vector(each.operand(0)), at, lanes()]),
            (_, true, None) => self.as_known(each, emit.aligned(emit.load(ty, at), 1)),
            (_, true, _) => {
                let loaded = masked("llvm.masked.load", &[at, lanes(), ty.null()]);
                // LLVM 22 would move it past stores, to a choice by the same mask. It does not look through a `freeze`.
                if each.is_invariant() { loaded } else { emit.freeze(loaded) }
            }
            _ => masked("llvm.masked.gather", &[at, lanes(), ty.null()]),
        }
    }

    /// Gives a new access what is known of the memory of its `model`.
    fn as_known(&self, model: Instruction<'m>, new: Value<'m>) -> Value<'m> {
        let access = new.as_instruction().expect("it is an access");
        ["invariant.load", "tbaa"].into_iter().for_each(|kind| access.copy_metadata(model, kind));
        new
    }

    /// Loads all bytes from the first lane's lowest field to the last lane's highest, and picks one field. LLVM then merges the
    /// loads of a group, which are the same.
    fn load_field(
        &self,
        load: Instruction<'m>,
        fields: &Fields<'m>,
        start: Value<'m>,
        offset: u32,
    ) -> Value<'m> {
        let (emit, ty, step) = (self.emit, load.ty(), fields.step);
        let (bytes, padded) = (ty.stored_bytes() as u32, ty.size() as u32);
        // An `i24`, as which rustc loads three bytes, is picked byte by byte.
        let unit = if bytes == padded { bytes } else { 1 };
        if fields.members().next() == Some((load, offset)) && self.body.depth(load.block()) == 0 {
            self.prefetch(start, self.lanes * step);
        }
        let highest = fields.members().map(|(_, offset)| offset).fold(0, u32::max);
        let len = ((self.lanes - 1) * step + highest + bytes) / unit;
        let all = emit.aligned(emit.load(self.integer(8 * unit).vector(len), start), 1);
        let units = |lane: u32| {
            (0..padded)
                .step_by(unit as usize)
                .map(move |byte| (lane * step + offset + byte.min(bytes - unit)) / unit)
        };
        let picked = emit.shuffle(all, None, &Vec::from_iter((0..self.lanes).flat_map(units)));
        let whole = if bytes == padded { ty } else { self.integer(8 * padded) };
        let whole = emit.same_bits(picked, whole.vector(self.lanes));
        if bytes == padded { whole } else { emit.resize(whole, ty.vector(self.lanes)) }
    }

    /// Fetches the elements of a later pack, if they take several cache lines. The code generator loads those in any order, which
    /// misleads the core's own prefetcher, and the shuffles keep the core from reaching the next loads early.
    fn prefetch(&self, start: Value<'m>, bytes: u32) {
        const LINE: u32 = 64;
        // For reading, into all levels, as data.
        let [read, levels, data] = [0, 3, 1].map(|flag| self.integer(32).constant(flag));
        for line in (0..bytes / LINE).filter(|_| bytes > 2 * LINE) {
            let at =
                self.emit.offset(start, self.integer(64).constant(PREFETCH_BYTES + u64::from(line * LINE)));
            self.emit.intrinsic("llvm.prefetch", &[at.ty()], &[at, read, levels, data]);
        }
    }

    /// Interleaves the values of a group's stores, and stores them as consecutive bytes.
    fn store_fields(&self, fields: &Fields<'m>, start: Value<'m>) -> Value<'m> {
        let (emit, stores) =
            (self.emit, Vec::from_iter(fields.places().map(|offset| fields.last_at(offset))));
        let count = stores.len() as u32;
        let ty = self.integer(8 * fields.step / count).vector(self.lanes);
        let bits = |store: Instruction<'m>| emit.same_bits(self.vector(store.operand(0)), ty);
        let mut parts = Vec::from_iter(stores.iter().map(|store| store.map_or(ty.poison(), bits)));
        let mut len = self.lanes;
        while parts.len() > 1 {
            len *= 2;
            let join =
                |pair: &[Value<'m>]| emit.shuffle(pair[0], pair.get(1).copied(), &Vec::from_iter(0..len));
            parts = parts.chunks(2).map(join).collect();
        }
        let places = 0..count * self.lanes;
        let positions =
            Vec::from_iter(places.clone().map(|place| place % count * self.lanes + place / count));
        let all = emit.shuffle(parts[0], None, &positions);
        if fields.is_whole() {
            return emit.aligned(emit.store(all, start), 1);
        }
        let is_stored =
            Vec::from_iter(places.map(|place| u32::from(stores[(place % count) as usize].is_some())));
        let mask = emit.shuffle(self.integer(1).ramp(1, 2), None, &is_stored);
        emit.intrinsic("llvm.masked.store", &[all.ty(), start.ty()], &[all, start, mask])
    }

    /// Stores a whole vector. An output that is too large for the caches goes past them, which saves reading it first.
    fn store(&self, each: Instruction<'m>, at: Value<'m>) -> Value<'m> {
        let (emit, value, long) = (self.emit, self.vector(each.operand(0)), self.integer(64));
        let bytes = value.ty().size();
        let Some(iterations) = self.launch_size(each).filter(|_| bytes >= 32) else {
            let store = self.as_known(each, emit.aligned(emit.store(value, at), 1));
            if self.isa == Isa::Avx2 && may_keep_old(each) {
                // LLVM would make it a masked store, which takes an AMD core 40 cycles.
                store.as_instruction().expect("it is a store").make_volatile();
            }
            return store;
        };
        // In a smaller launch, no address passes the test of its alignment.
        let is_large = emit.compare(
            Predicate::AtLeast,
            iterations,
            long.constant(STREAMED_BYTES / each.accessed_type().size()),
        );
        let zeros = emit.select(is_large, long.constant(bytes - 1), long.constant(u64::MAX));
        let is_streamed = emit.compare(
            Predicate::Equal,
            emit.binary(Operation::And, emit.address(at, long), zeros),
            long.null(),
        );
        let [streamed, cached, next] = [(); 3].map(|()| emit.block());
        emit.branch(is_streamed, streamed, cached);
        emit.enter(streamed);
        emit.bypass_caches(emit.aligned(emit.store(value, at), bytes));
        emit.jump(next);
        emit.enter(cached);
        let store = emit.aligned(emit.store(value, at), 1);
        emit.jump(next);
        emit.enter(next);
        store
    }

    /// The iterations of the launch, if a store is to a view that the loop writes once and does not read.
    fn launch_size(&self, store: Instruction<'m>) -> Option<Value<'m>> {
        let (body, views) = (self.body, sources(store.operand(1)));
        let is_only = |other: Instruction<'m>| {
            other == store
                || other.pointer().is_none_or(|at| sources(at).iter().all(|each| !views.contains(each)))
        };
        let marker = store.function().blocks()[0].body().into_iter().find(|&each| {
            is_marker(each, cpu_marker!(iterations)) && each.operand(0).as_integer() != Some(0)
        })?;
        (body.inner.is_empty() && body.is_shared_store(store) && body.whole.instructions().all(is_only))
            .then(|| marker.operand(0))
    }

    /// Where the copies of an element of a local array start, if `pointer` is its address in the scalar loop.
    fn interleaved(&self, local: Local<'m>, pointer: Value<'m>) -> Value<'m> {
        let (emit, long) = (self.emit, self.integer(64));
        let like = |value| if pointer.ty().is_vector() { emit.splat(value, self.lanes) } else { value };
        let start = like(emit.address(*local.array, long));
        let offset = emit.binary(Operation::Sub, emit.address(pointer, start.ty()), start);
        emit.offset(
            self.arrays[&local.array],
            emit.binary(Operation::Mul, offset, like(long.constant(self.lanes.into()))),
        )
    }
}

/// Whether a store chooses between a new value and the one that it overwrites.
fn may_keep_old(store: Instruction<'_>) -> bool {
    let choice = store.operand(0).as_instruction().filter(|each| each.opcode() == Opcode::Select);
    let mut choices = choice.into_iter().flat_map(|each| each.operands()).filter_map(Value::as_instruction);
    choices.any(|each| each.opcode() == Opcode::Load && each.pointer() == store.pointer())
}
