//! Recognises an iteration that is a vector already: it computes each component of a wide element in the same way.
//!
//! LLVM gives such components the lanes of a vector as they lie in memory. Lanes across iterations would have to transpose them twice.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::body::Body;
use super::shapes::Shapes;
use crate::llvm::{Opcode, Value};

/// The bytes of the narrowest vector of a wide copy.
const VECTOR_BYTES: u64 = 32;

/// Whether the iteration's only stores fill one such element.
pub fn are_alike<'m>(body: &Body<'_, 'm>, shapes: &Shapes<'m>) -> bool {
    let stores = Vec::from_iter(body.whole.instructions().filter(|each| each.opcode() == Opcode::Store));
    let (bytes, mut known) =
        (stores.iter().map(|each| each.accessed_type().size()).sum::<u64>(), HashMap::new());
    let mut recipes = stores.iter().map(|each| {
        let is_component =
            shapes.step(each.operand(1)) == Some(bytes as i64) && each.block() == stores[0].block();
        is_component.then(|| recipe(body, each.operand(0), &mut known))
    });
    bytes >= VECTOR_BYTES
        && body.inner.is_empty()
        && recipes.next().is_some_and(|first| first.is_some() && recipes.all(|each| each == first))
}

/// A hash of how a value is computed, whatever the addresses of its loads. A phi is like no other value, since LLVM needs straight code.
fn recipe<'m>(body: &Body<'_, 'm>, value: Value<'m>, known: &mut HashMap<Value<'m>, u64>) -> u64 {
    if let Some(&found) = known.get(&value) {
        return found;
    }
    let mut hasher = DefaultHasher::new();
    match value.as_instruction().filter(|each| body.whole.defines(value) && each.opcode() != Opcode::Phi) {
        None => value.hash(&mut hasher),
        Some(each) if each.opcode() == Opcode::Load => each.ty().size().hash(&mut hasher),
        Some(each) => {
            each.mnemonic().hash(&mut hasher);
            each.operands().for_each(|operand| recipe(body, operand, known).hash(&mut hasher));
        }
    }
    *known.entry(value).or_insert(hasher.finish())
}
