//! The local arrays of an iteration. Each lane needs a copy, and the copies are interleaved: element `k` of all lanes is one
//! vector. An index on which the lanes agree then costs no more than in the scalar loop.

use std::collections::{HashMap, HashSet};

use super::body::Call;
use super::remarks::{Obstacle, call_of, require};
use crate::analysis::nest::Loop;
use crate::analysis::provenance::{derived_from, is_variable, sources, users};
use crate::llvm::{Block, Instruction, Opcode, Value};

#[derive(Clone, Copy)]
pub struct Local<'m> {
    pub array: Instruction<'m>,
    /// The size of the array, and of each access to it.
    pub bytes: u64,
    pub element_bytes: u64,
}

/// Returns the array of each pointer into one. Fails if the loop writes a variable that cannot be interleaved.
///
/// The blocks that are `failing` report a panic, and see only the variables of the scalar loop.
pub fn find<'m>(
    whole: &Loop<'m>,
    failing: &HashSet<Block<'m>>,
) -> Result<HashMap<Value<'m>, Local<'m>>, Obstacle> {
    let written =
        whole.instructions().filter(|each| each.opcode() == Opcode::Store).map(|each| each.operand(1));
    let variables: HashSet<_> =
        written.flat_map(sources).filter(|each| is_variable(each) && !outlives(whole, *each)).collect();
    let mut all = HashMap::new();
    for variable in variables {
        let pointers = derived_from(vec![variable]);
        let local =
            interleaved(whole, failing, variable.as_instruction().expect("it is a variable"), &pointers)?;
        all.extend(pointers.into_iter().map(|pointer| (pointer, local)));
    }
    Ok(all)
}

/// Whether a variable lives longer than an iteration, and so is the same for all lanes.
fn outlives<'m>(whole: &Loop<'m>, variable: Value<'m>) -> bool {
    let lifetimes = Vec::from_iter(users(variable).filter(|&user| Call::of(user) == Some(Call::Lifetime)));
    !lifetimes.is_empty() && lifetimes.iter().all(|each| !whole.defines(**each))
}

/// An array qualifies if only the loop accesses what it holds, and only as whole elements of one size.
fn interleaved<'m>(
    whole: &Loop<'m>,
    failing: &HashSet<Block<'m>>,
    array: Instruction<'m>,
    pointers: &HashSet<Value<'m>>,
) -> Result<Local<'m>, Obstacle> {
    const ESCAPES: &str = "it needs the address of a local variable";
    let mut all = Vec::from_iter(pointers.iter().flat_map(|&pointer| users(pointer)));
    all.retain(|&user| {
        !pointers.contains(&*user) && Call::of(user) != Some(Call::Lifetime) && !user.is_integer_comparison()
    });
    // Another copy of the loop may use it too, for a life of its own.
    let is_renewed = users(*array).any(|user| Call::of(user) == Some(Call::Lifetime));
    all.retain(|&user| {
        let is_access = user.opcode() == Opcode::Load
            || user.opcode() == Opcode::Store && !pointers.contains(&user.operand(0));
        whole.defines(*user) || failing.contains(&user.block()) || !is_renewed || !is_access
    });
    let first = all.iter().find(|each| each.is_plain_access()).ok_or(ESCAPES)?;
    let (element_bytes, bytes) = (first.accessed_type().size(), array.allocated_bytes().ok_or(ESCAPES)?);
    for user in all {
        match user.opcode() {
            _ if !whole.defines(*user) => return Err("the message of a panic reads a local array".into()),
            Opcode::Store if pointers.contains(&user.operand(0)) => return Err(ESCAPES.into()),
            Opcode::Load | Opcode::Store => {
                let is_aligned = user.alignment().min(array.alignment()) >= element_bytes;
                let is_whole = user.accessed_type().size() == element_bytes && element_bytes > 0;
                require(is_whole && is_aligned, "it accesses a local array in pieces of different sizes")?;
            }
            Opcode::Phi | Opcode::Select => return Err("it chooses between local arrays".into()),
            _ => return Err(call_of(user).unwrap_or(ESCAPES.into())),
        }
    }
    Ok(Local { array, bytes, element_bytes })
}
