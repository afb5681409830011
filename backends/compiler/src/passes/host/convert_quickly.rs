//! `convert-quickly` gives a conversion from a float to a 64-bit integer a short path for small numbers.
//!
//! ```text
//! cell = x as usize; weight = x - cell as f64
//!     becomes, if x is from 0 to 2³⁰,
//! small = x as i32; cell = small as usize; weight = x - small as f64
//! ```
//!
//! This is how a kernel finds a particle's cell or a table's row. Without AVX-512, the whole range of a `u64` takes a dozen
//! instructions in each direction, and a vector is converted lane by lane.
//!
//! Requires: `vectorise` has run, for which the branch would be in the way.

use anyhow::Result;
use einkorn_primitives::cpu_marker;

use super::multiversion::{has_marker, wide_copies};
use crate::analysis::provenance::users;
use crate::llvm::{Emitter, Instruction, Module, Opcode, Predicate, Type};

pub fn run(module: &mut Module<'_>) -> Result<()> {
    let narrow = wide_copies(module).filter(|&function| has_marker(function, cpu_marker!(avx2)));
    let changed =
        narrow.filter(|function| function.instructions().into_iter().filter_map(shorten).count() > 0);
    let names = Vec::from_iter(changed.map(|function| function.name()));
    module.sweep();
    names.iter().try_for_each(|name| module.run_passes_on(name, "mem2reg,lower-expect"))
}

fn shorten(call: Instruction<'_>) -> Option<()> {
    let name = call.called_function()?.name();
    let is_signed = name.starts_with("llvm.fptosi.sat.");
    (is_signed || name.starts_with("llvm.fptoui.sat.")).then_some(())?;
    let (float, lanes) = call.operand(0).ty().element();
    // A scalar conversion to a signed number is short already.
    (call.ty().element().0.integer_bits() == Some(64)
        && float.float_bits().is_some()
        && (lanes.is_some() || !is_signed))
        .then_some(())?;
    let returns = if is_signed { Opcode::SignedToFloat } else { Opcode::UnsignedToFloat };
    let floats = Vec::from_iter(users(*call).filter(|user| user.opcode() == returns));

    let after = call.block();
    let before = after.split_before(call);
    let (emit, start) = Emitter::new(call.function());
    let (long, word) = (emit.block(), Type::word(call.module()));
    let variables = Vec::from_iter([call].iter().chain(&floats).map(|each| emit.variable(each.ty())));
    emit.locate(call);
    // A lane that is masked off may hold poison.
    let x = emit.freeze(call.operand(0));
    let limit =
        |number: f64| lanes.map_or(float.float(number), |lanes| emit.splat(float.float(number), lanes));
    let most = 2_f64.powi(30);
    let from_least = emit.at_least(x, limit(if is_signed { -most } else { 0.0 }));
    let fits = emit.select(from_least, emit.at_least(limit(most), x), from_least);
    let bits = Type::integer(call.module(), lanes.unwrap_or(1));
    emit.expect(emit.compare(Predicate::Equal, emit.same_bits(fits, bits), bits.wrapped(-1)), long);
    let small = emit.truncate(x, lanes.map_or(word, |lanes| word.vector(lanes)), true);
    emit.store(emit.extend(small, call.ty()), variables[0]);
    floats
        .iter()
        .zip(&variables[1..])
        .for_each(|(each, &to)| _ = emit.store(emit.to_float(small, each.ty()), to));
    emit.jump(after);

    emit.enter(long);
    let whole = emit.copy(call, &[x]);
    emit.store(whole, variables[0]);
    floats.iter().zip(&variables[1..]).for_each(|(&each, &to)| _ = emit.store(emit.copy(each, &[whole]), to));
    emit.jump(after);
    before.redirect(after, start);
    let emit = Emitter::before(call);
    let results = Vec::from_iter(
        [call].iter().chain(&floats).zip(variables).map(|(&each, from)| (each, emit.load(each.ty(), from))),
    );
    results.into_iter().for_each(|(each, result)| each.replace(result));
    Some(())
}
