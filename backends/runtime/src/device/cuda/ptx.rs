//! Edits the PTX of a fast copy before the driver compiles it.

use std::fmt::Write;

use einkorn_primitives::abi;
use einkorn_primitives::bundle::{CONSTANT_COMMENT, OVERLAP_COMMENT};

use crate::Result;
use crate::device::driver::Variant;

/// The first compute capability with programmatic dependent launch.
pub(super) const OVERLAPS_FROM: u32 = 90;

/// Whether the edited kernel waits for the one before it by itself.
pub(super) fn overlaps(ptx: &str, capability: u32) -> bool {
    capability >= OVERLAPS_FROM && ptx.lines().any(|line| line.trim() == OVERLAP_COMMENT)
}

/// Whether a kernel has the function through which a thread reports a panic.
pub(super) fn can_fault(ptx: &[u8]) -> bool {
    String::from_utf8_lossy(ptx).contains(&abi::fault::RAISE.replace("::", "_"))
}

/// Returns the text of a variant, with a NUL at its end.
///
/// A specialised variant gets its constants in place of the marked loads of parameters and of the block size. A kernel that
/// [`overlaps`] waits for the one before it.
pub(super) fn edit(ptx: &str, Variant { threads, constants }: &Variant, capability: u32) -> Result<String> {
    let constant = |line: &'_ str| {
        let (_, number) = line.split_once(CONSTANT_COMMENT)?;
        *constants.as_ref()?.get(number.parse::<usize>().ok()?)?
    };
    let is_too_old = |line: &str| {
        line.strip_prefix(".target sm_")
            .and_then(|number| number.parse().ok())
            .is_some_and(|number: u32| number < OVERLAPS_FROM)
    };
    let (mut text, overlaps) = (String::new(), overlaps(ptx, capability));
    // Only the line that waits gets longer.
    text.try_reserve_exact(ptx.len() + 128)
        .map_err(|_| err!(OutOfMemory, "the host is out of memory for a kernel's PTX"))?;
    for line in ptx.lines() {
        _ = if let Some(value) = constant(line)
            && let Some((type_and_register, _)) =
                line.trim().strip_prefix("ld.param.").and_then(|rest| rest.split_once(','))
        {
            writeln!(text, "\tmov.{type_and_register}, {value:#x};")
        } else if let Some(instruction) = line.strip_suffix(", %ntid.x;").filter(|_| constants.is_some()) {
            writeln!(text, "{instruction}, {threads};")
        } else if overlaps && line.trim() == OVERLAP_COMMENT {
            writeln!(text, "\tgriddepcontrol.wait;")
        } else if overlaps && is_too_old(line) {
            writeln!(text, ".target sm_{OVERLAPS_FROM}")
        } else {
            writeln!(text, "{line}")
        };
    }
    Ok(text + "\0")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_constants_that_are_given_replace_their_loads() {
        let kept = "\tld.param.b32 %r1, [k_param_2+4]; // constant 0\n";
        let ptx =
            format!("{kept}\tld.param.b64 %rd1, [k_param_3+0]; // constant 1\n\tmov.u32 %r2, %ntid.x;\n");
        let found = |constants| edit(&ptx, &Variant { threads: 128, constants }, 90).unwrap();
        let expected = format!("{kept}\tmov.b64 %rd1, 0xffffffffffffffff;\n\tmov.u32 %r2, 128;\n\0");
        assert_eq!(found(Some(vec![None, Some(u64::MAX)])), expected);
        assert_eq!(found(None), format!("{ptx}\0"));
    }

    #[test]
    fn a_kernel_overlaps_only_if_it_is_prepared_and_the_gpu_can() {
        let ptx = |target: u32, line: &str| format!(".version 7.8\n.target sm_{target}\n\t{line}\n");
        let waits = "griddepcontrol.wait;";
        for (before, capability, after) in [
            (ptx(70, OVERLAP_COMMENT), 90, ptx(90, waits)),
            (ptx(100, OVERLAP_COMMENT), 120, ptx(100, waits)),
            (ptx(70, OVERLAP_COMMENT), 89, ptx(70, OVERLAP_COMMENT)),
            (ptx(70, "ret;"), 90, ptx(70, "ret;")),
        ] {
            assert_eq!(overlaps(&before, capability), before != after);
            assert_eq!(
                edit(&before, &Variant { threads: 256, constants: None }, capability).unwrap(),
                after + "\0"
            );
        }
    }
}
