//! Emulates atomic instructions. Only one thread runs at a time, so plain accesses suffice.

use std::sync::atomic::{Ordering, fence};

use super::{Request, in_kernel, suspend};
use crate::instruction::{Instruction, Number, Opcode, Order};

const _: () = assert!(cfg!(target_endian = "little"), "einkorn needs a little-endian host, as GPUs are");

/// Lets other threads run, and then does the work of [`memory::atomic`](crate::memory::atomic).
///
/// # Safety
///
/// As for [`memory::atomic`](crate::memory::atomic).
pub(crate) unsafe fn execute(instruction: Instruction, at: *mut u8, a: u128, b: u128) -> u128 {
    let Instruction { opcode, number, bytes, order, returns, .. } = instruction;
    if opcode == Opcode::Fence && !in_kernel() {
        fence(if order == Order::SeqCst { Ordering::SeqCst } else { Ordering::AcqRel });
        return 0;
    }
    suspend(Request::Step);
    if opcode == Opcode::Fence {
        return 0;
    }
    let (bytes, mut old) = (usize::from(bytes), 0_u128);
    assert!(bytes <= size_of::<u128>() && at.addr().is_multiple_of(bytes), "a misaligned atomic instruction");
    // SAFETY: `at` is valid for `bytes` bytes, no other thread is running, and `old` is at least as large.
    unsafe { at.copy_to((&raw mut old).cast(), bytes) };

    // Shifts the sign bit to the top, so that narrow integers compare correctly as `i128`.
    let signed = |bits: u128| (bits << (128 - 8 * bytes)).cast_signed();
    let is_less = if number == Number::Signed { signed(a) < signed(old) } else { a < old };
    let new = match opcode {
        Opcode::Load | Opcode::Fence => return old,
        Opcode::CompareSwap if old != a => return old,
        Opcode::CompareSwap => b,
        Opcode::Store | Opcode::Swap => a,
        Opcode::Add => add(number, bytes, old, a),
        Opcode::Min | Opcode::Max if is_less == (opcode == Opcode::Min) => a,
        Opcode::Min | Opcode::Max => old,
        Opcode::And => old & a,
        Opcode::Or => old | a,
        Opcode::Xor => old ^ a,
        Opcode::IncWrap if old >= a => 0,
        Opcode::IncWrap => old + 1,
        Opcode::DecWrap if old == 0 || old > a => a,
        Opcode::DecWrap => old - 1,
    };
    // SAFETY: `at` is valid for `bytes` bytes, no other thread is running, and `new` is at least as large.
    unsafe { at.copy_from((&raw const new).cast(), bytes) };
    if returns { old } else { !old }
}

fn add(number: Number, bytes: usize, a: u128, b: u128) -> u128 {
    macro_rules! sum {
        ($float:ty, $flush:expr) => {{
            let [a, b] = [a, b].map(|bits| $flush(<$float>::from_bits(bits as _)));
            $flush(a + b).to_bits().into()
        }};
    }
    match (number, bytes) {
        (Number::Unsigned | Number::Signed, _) => a.wrapping_add(b),
        (Number::Float, 8) => sum!(f64, std::convert::identity),
        (Number::Float, 4) => sum!(f32, |x: f32| if x.is_subnormal() { 0_f32.copysign(x) } else { x }),
        #[cfg(feature = "half")]
        (Number::Float, 2) => sum!(half::f16, std::convert::identity),
        #[cfg(feature = "half")]
        (Number::BrainFloat, 2) => sum!(half::bf16, std::convert::identity),
        _ => unreachable!("no instruction adds a {number:?} of {bytes} bytes"),
    }
}
