//! Tells the user what has become of each loop, as `nvcc --resource-usage` does for a kernel.

use std::iter::successors;

use super::cost::Isa;
use crate::analysis::nest::Loop;
use crate::ir::source_map::{Author, Recorder};
use crate::ir::symbols::path_of;
use crate::llvm::Instruction;

/// Why a loop stays scalar. It completes the sentence "not vectorised, because …".
pub type Obstacle = String;

/// Returns `reason` as an obstacle unless a condition holds.
pub fn require(holds: bool, reason: &str) -> Result<(), Obstacle> {
    if holds { Ok(()) } else { Err(reason.to_owned()) }
}

/// The obstacle that an instruction is, if it calls a known function.
pub fn call_of(call: Instruction<'_>) -> Option<Obstacle> {
    Some(format!("it calls `{}`", path_of(&call.called_function()?.name())))
}

/// A line such as `src/main.rs:12: AVX2: 8 lanes`. Returns `None` if the loop has none of the user's code.
pub fn remark(whole: &Loop<'_>, isa: Isa, outcome: Result<u32, &Obstacle>) -> Option<String> {
    let mut recorder = Recorder::default();
    let outermost = whole.instructions().filter_map(|each| {
        let frames = successors(each.location(), |at| at.inlined_at()).filter_map(|at| recorder.frame(at));
        let frame = frames.filter(|frame| frame.routine.author() == Author::User).last()?;
        (frame.line > 0).then(|| (frame.file.name.clone(), frame.line))
    });
    let ((file, line), isa) = (outermost.min()?, if isa == Isa::Avx2 { "AVX2" } else { "AVX-512" });
    Some(match outcome {
        Ok(lanes) => format!("{file}:{line}: {isa}: {lanes} lanes"),
        Err(obstacle) => format!("{file}:{line}: {isa}: not vectorised, because {obstacle}"),
    })
}
