//! The instructions that each atomic operation becomes, by type, ordering and scope.

use std::collections::BTreeSet;

use crate::emitted::{code_for, instructions};

const ATOMIC: [&str; 8] =
    ["atom", "red", "ld.relaxed", "ld.acq", "st.relaxed", "st.rel", "fence", "prefetch"];

/// The atomic instructions of a probe in each profile, without the default `.relaxed.gpu.global`.
fn emitted(probe: &str, architecture: &str) -> [Vec<String>; 2] {
    let short = |name: &str| name.replace(".relaxed.gpu.global", "");
    code_for(&format!("atomics_{probe}"), architecture)
        .map(|code| instructions(code, &ATOMIC).into_iter().map(short).collect())
}

#[track_caller]
fn is_exactly(probe: &str, architecture: &str, expected: &str) {
    for found in emitted(probe, architecture) {
        assert_eq!(found, expected.split_whitespace().collect::<Vec<_>>(), "{probe}");
    }
}

/// For code with loops, whose instructions the optimiser may copy and reorder.
#[track_caller]
fn consists_of(probe: &str, architecture: &str, expected: &str) {
    for found in emitted(probe, architecture) {
        let found: BTreeSet<_> = found.iter().map(String::as_str).collect();
        assert_eq!(found, expected.split_whitespace().collect(), "{probe}");
    }
}

#[test]
fn an_integer_operation_is_one_instruction_and_a_reduction_if_it_returns_nothing() {
    for (probe, t, n) in
        [("of_u32", "u32", 32), ("of_i32", "s32", 32), ("of_u64", "u64", 64), ("of_i64", "s64", 64)]
    {
        let each = |form| {
            format!(
                "{form}.add.u{n} {form}.add.u{n} {form}.min.{t} {form}.max.{t} {form}.and.b{n} {form}.or.b{n} {form}.xor.b{n}"
            )
        };
        let rest = format!("atom.exch.b{n} atom.cas.b{n} st.b{n} ld.b{n}");
        is_exactly(probe, "sm_70", &format!("{} red.min.u{n} {} {rest}", each("red"), each("atom")));
    }
    is_exactly("counting", "sm_70", "red.inc.u32 red.dec.u32 atom.inc.u32 atom.dec.u32");
    is_exactly("byte_bits", "sm_70", "red.and.b32 ld.b32 atom.xor.b32");
}

#[test]
fn floats_add_in_hardware() {
    is_exactly("of_f16", "sm_70", "red.add.noftz.f16 atom.add.noftz.f16");
    is_exactly("of_bf16", "sm_90", "red.add.noftz.bf16 atom.add.noftz.bf16");
    is_exactly("of_f32", "sm_70", "red.add.f32 atom.add.f32");
    is_exactly("of_f64", "sm_70", "red.add.f64 atom.add.f64");
    consists_of("float_minimum", "sm_70", "atom.min.s64 atom.max.u64 ld.b64 atom.cas.b64");
}

#[test]
fn the_rest_takes_a_loop_or_a_lock() {
    consists_of("product", "sm_70", "ld.b64 atom.cas.b64");
    consists_of("byte_sum", "sm_70", "ld.b32 atom.cas.b32");
    consists_of("of_bf16", "sm_70", "ld.b32 atom.cas.b32");
    is_exactly("wide", "sm_90", "atom.exch.b128 st.b128 ld.b128 atom.cas.b128");
    for probe in ["wide", "locked"] {
        let lock = "atom.acquire.gpu.global.cas.b32 atom.release.gpu.global.cas.b32";
        consists_of(probe, "sm_70", &format!("{lock} ld.b32 atom.cas.b32"));
    }
}

#[test]
fn each_ordering_and_scope_reaches_the_instruction() {
    let rows = [
        ("fetch", "atom.relaxed atom.acquire atom.release atom.acq_rel sc+atom.acquire", "add.u32"),
        ("add", "red.relaxed atom.acquire red.release atom.acq_rel sc+atom.acquire", "add.u32"),
        ("swap", "atom.relaxed atom.acquire atom.release atom.acq_rel sc+atom.acquire", "exch.b32"),
        ("load", "ld.relaxed ld.acquire sc+ld.acquire", "b32"),
        ("store", "st.relaxed st.release sc+st.relaxed", "b32"),
    ];
    for (probe, forms, end) in rows {
        let mut expected = String::new();
        for form in forms.split(' ') {
            for scope in ["cta", "cta", "gpu", "sys"] {
                expected +=
                    &format!("{}.{scope}.global.{end} ", form.replace("sc+", &format!("fence.sc.{scope} ")));
            }
        }
        is_exactly(&format!("ordered_{probe}"), "sm_70", &expected.replace(".relaxed.gpu.global", ""));
    }
    is_exactly("two_orders", "sm_70", "atom.release.gpu.global.cas.b32 atom.acq_rel.gpu.global.cas.b32");
    let fences = "fence.acq_rel.cta fence.acq_rel.gpu fence.sc.sys";
    is_exactly("hints", "sm_70", &format!("{fences} prefetch.L2 prefetch.L2 ld.relaxed.sys.global.b32"));
}

#[test]
fn a_scatter_adds_an_array_by_component_in_either_memory() {
    consists_of("scatter", "sm_70", "red.add.f64 red.relaxed.cta.shared.add.f64");
}
