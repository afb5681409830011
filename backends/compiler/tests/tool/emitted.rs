//! What `--emit-device` writes, and what the code in it must and must not hold.

use std::collections::BTreeMap;
use std::fs;
use std::sync::OnceLock;

use crate::build::{succeed, tool_in};

type Files = BTreeMap<String, Vec<u8>>;

/// The files for `probes`, in a debug build and in a release build.
pub fn profiles() -> &'static [Files; 2] {
    static BOTH: OnceLock<[Files; 2]> = OnceLock::new();
    BOTH.get_or_init(|| {
        ["dev", "release"].map(|profile| {
            let (folder, gpus) = (tempfile::tempdir().unwrap(), crate::amd::PROCESSORS.join(","));
            let build = format!("build -p probes --profile {profile} --gpu sm_70,sm_90,{gpus} --emit-device");
            succeed(tool_in("default", &build).arg(folder.path()));
            let entries = fs::read_dir(folder.path().join("probes")).unwrap().map(Result::unwrap);
            entries
                .map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap()))
                .collect()
        })
    })
}

pub fn text(file: &[u8]) -> &str {
    str::from_utf8(file).unwrap()
}

/// The kernel's own function for the oldest architecture, in each profile.
fn code(kernel: &str) -> [&'static str; 2] {
    code_for(kernel, "sm_70")
}

pub fn code_for(kernel: &str, architecture: &str) -> [&'static str; 2] {
    profiles().each_ref().map(|files| function(files, kernel, architecture).expect(kernel))
}

/// The kernel's own function in the file `probes_KERNEL_LINE.ENDING.ptx`.
fn function<'f>(files: &'f Files, kernel: &str, ending: &str) -> Option<&'f str> {
    let (start, end) = (format!("probes_{kernel}_L"), format!("{ending}.ptx"));
    let is_it = |name: &str| name.starts_with(&start) && name.split_once('.').unwrap().1 == end;
    let file = text(files.iter().find(|(name, _)| is_it(name))?.1);
    Some(file.split_once(".entry ").unwrap().1.split_once("\n}\n").unwrap().0)
}

/// The kernel's fast copy for the oldest architecture, in the release build.
fn fast_copy(kernel: &str) -> &'static str {
    function(&profiles()[1], kernel, "fast.sm_70").expect(kernel)
}

/// The instructions that start with one of `prefixes`, in order and without their operands.
pub fn instructions<'c>(code: &'c str, prefixes: &[&str]) -> Vec<&'c str> {
    let words =
        code.lines().filter_map(|line| line.split_whitespace().next()).map(|word| word.trim_end_matches(';'));
    words.filter(|word| prefixes.iter().any(|prefix| word.starts_with(prefix))).collect()
}

#[test]
fn each_kernel_has_a_file_named_after_it_and_a_host_kernel_has_none() {
    for files in profiles() {
        assert!(files.contains_key("probes_stencil_L10.sm_70.ptx"), "{:?}", files.keys());
        assert!(!files.keys().any(|name| name.contains("on_the_cpu")));
    }
}

#[test]
fn no_function_is_said_not_to_return() {
    let ptx = profiles().iter().flatten().filter(|(name, _)| name.ends_with(".ptx"));
    let reporting =
        Vec::from_iter(ptx.map(|(_, file)| text(file)).filter(|code| code.contains("fault_raise")));
    assert!(!reporting.is_empty() && reporting.iter().all(|code| !code.contains(".noreturn")));
}

#[test]
fn line_tables_follow_the_profile() {
    let source = include_str!("../workspace/probes/src/main.rs");
    let line = 1 + source.lines().position(|line| line.ends_with("the stencil's line")).unwrap();
    let [debug, release] = profiles().each_ref().map(|files| text(&files["probes_stencil_L10.sm_70.ptx"]));
    let file = debug
        .lines()
        .find(|line| line.starts_with(".file") && line.ends_with("probes/src/main.rs\""))
        .unwrap();
    assert!(debug.contains(&format!(".loc {} {line} ", file.split(' ').nth(1).unwrap())));
    assert!(!debug.contains(", debug") && !release.contains(".loc "));
}

#[test]
fn a_stencil_and_a_struct_read_through_the_read_only_path_and_need_no_memory_of_their_own() {
    for code in [code("stencil"), code("views_fields")].concat() {
        let accesses = instructions(code, &["ld.", "st."]);
        assert!(accesses.contains(&"ld.global.nc.b64"));
        assert!(
            accesses.iter().all(|access| access.contains(".global") || access.contains(".param")),
            "{accesses:?}"
        );
    }
}

#[test]
fn only_a_kernel_that_data_could_mislead_loads_the_fault_flag() {
    for (blind, gather) in code("views_indexed").into_iter().zip(code("views_gather")) {
        assert_eq!([blind, gather].map(|code| instructions(code, &["ld.global.nc.b32"]).len()), [0, 1]);
    }
}

#[test]
fn only_a_build_without_debug_assertions_has_fast_copies() {
    let has_one = |files| function(files, "stencil", "fast.sm_70").is_some();
    assert_eq!(profiles().each_ref().map(has_one), [false, true]);
}

#[test]
fn a_fast_copy_keeps_only_the_checks_of_loaded_indices() {
    let can_panic = |code: &str| code.contains("fault_raise");
    let kernels = ["views_indexed", "teams_gather"];
    assert_eq!(kernels.map(|kernel| can_panic(code(kernel)[1])), [true, true]);
    assert_eq!(kernels.map(|kernel| can_panic(fast_copy(kernel))), [false, true]);
}

#[test]
fn a_stencil_may_take_the_registers_for_all_its_loads() {
    assert!(
        code("views_seven")[1].contains(".minnctapersm 1") && !code("plain")[1].contains(".minnctapersm")
    );
}

#[test]
fn a_lane_of_a_long_line_has_the_loads_of_four_iterations_in_flight() {
    let steps = instructions(code("triad")[1], &["ld.global.nc.b64", "$L__", "bra", "@"]);
    assert!(steps.split(|step| !step.starts_with("ld")).any(|run| run.len() == 8), "{steps:?}");
}

#[test]
fn launch_bounds_reach_the_code() {
    for code in code("views_bounded") {
        assert!(code.contains(".maxntid 128") && code.contains(".minnctapersm 3"), "{code}");
    }
}

#[test]
fn relaxed_access_is_one_load_and_one_store() {
    for code in code("views_relaxed") {
        let accesses = instructions(code, &["ld.relaxed", "st.relaxed", "atom", "fence"]);
        assert_eq!(accesses, ["ld.relaxed.cta.global.b64", "st.relaxed.gpu.global.b64"]);
    }
}

#[test]
fn a_window_of_five_is_checked_once() {
    // A debug build has Rust's own checks of each pointer too.
    let ([_, one], [_, five]) = (code("views_indexed"), code("views_window"));
    assert_eq!(instructions(five, &["ld.global.nc.b64"]).len(), 5);
    assert_eq!(instructions(five, &["call"]).len(), instructions(one, &["call"]).len(), "{five}");
}

#[test]
fn a_kernel_that_does_not_print_has_no_code_for_it() {
    for code in code("plain") {
        assert_eq!(instructions(code, &["atom", "bar", "st.g", "st.l", "st.s"]), ["st.global.b64"]);
        assert!(!code.contains("fmt"), "{code}");
    }
}

#[test]
fn no_barrier_of_a_reduction_is_duplicated() {
    // One for each level of a block's tree, and one for the ticket. The tree's loop may stay rolled.
    for code in code("sum") {
        assert!((2..=9).contains(&instructions(code, &["bar"]).len()), "{code}");
    }
}

/// Each probe, and the meetings of its whole team: two for each nested call, and one for zeroing scratch.
pub const TEAM_BARRIERS: [(&str, usize); 4] =
    [("teams_singles", 9), ("teams_reduce", 4), ("teams_scan", 4), ("teams_vectors", 2)];

#[test]
fn no_barrier_or_shuffle_of_a_team_is_duplicated() {
    for (probe, barriers) in TEAM_BARRIERS {
        for code in code(probe) {
            assert_eq!(instructions(code, &["bar.sync", "bar.red"]).len(), barriers, "{probe}");
            assert!(instructions(code, &["barrier"]).is_empty(), "an unaligned barrier in {probe}");
        }
    }
    // Five steps join a warp and two its team's four warps. A scan also shifts both, and shares the total.
    // A vector's broadcast has a form for a whole warp, and one for part of it.
    for (probe, most) in [("teams_reduce", 7), ("teams_scan", 10), ("teams_vectors", 2)] {
        for code in code(probe) {
            assert!((1..=most).contains(&instructions(code, &["shfl"]).len()), "{code}");
        }
    }
}

#[test]
fn the_second_index_is_loaded_before_the_first_is_checked() {
    let [_, code] = code("teams_gather");
    assert_eq!(instructions(code, &["ld.relaxed.cta"]).len(), 1, "{code}");
}

#[test]
fn only_a_fused_range_contracts() {
    for (plain, fused) in code("plain").into_iter().zip(code("fused")) {
        let arithmetic = |code| instructions(code, &["mul.rn.f", "add.rn.f", "mul.f", "add.f", "fma"]);
        assert_eq!(
            (arithmetic(plain), arithmetic(fused)),
            (vec!["mul.rn.f64", "add.rn.f64"], vec!["fma.rn.f64"])
        );
    }
}

#[test]
fn a_remainder_does_not_round_a_quotient() {
    for code in code("remainder") {
        assert!(instructions(code, &["cvt.rzi.f64"]).is_empty(), "{code}");
    }
}

#[test]
fn opposite_steps_do_not_become_a_constant_offset() {
    // The checked code first loads the fault flag.
    let [debug, release] = code("opposite_steps");
    for (code, others) in [(debug, 1), (release, 1), (fast_copy("opposite_steps"), 0)] {
        let loads: Vec<_> = code.lines().filter(|line| line.contains("ld.global.nc")).skip(others).collect();
        assert!(loads.len() == 2 && loads.iter().all(|load| !load.contains('+')), "{code}");
    }
}

#[test]
fn the_atomics_of_std_keep_their_orderings() {
    let (add, fence) = ("atom.global.add.u32", "fence.acq_rel.sys");
    let cases = [
        ("relaxed", vec![add]),
        ("acquire", vec![add, fence]),
        ("release", vec![fence, add]),
        ("sequential", vec!["fence.sc.sys", add, fence]),
    ];
    for (kernel, expected) in cases {
        for code in code(kernel) {
            assert_eq!(instructions(code, &["atom", "fence", "membar"]), expected, "{kernel}");
        }
    }
}

#[test]
fn what_the_assembler_gets_wrong_is_not_emitted() {
    for code in code("errata") {
        assert_eq!(
            instructions(code, &["neg.s16", "abs.s16", "sub.s16", "cvt.rn.f32", "cvt.rzi.u16"]),
            [""; 0]
        );
        assert!(code.contains("cvt.rzi.u16.f32 h, "));
    }
    let mut all = profiles().iter().flatten().filter(|(name, _)| name.ends_with(".ptx"));
    assert!(all.all(|(_, file)| text(file).contains("\n.pragma \"nounroll\";\n")));
}

#[test]
fn an_optimised_build_says_which_kernels_are_vectorised_and_why_not() {
    let [debug, release] = profiles().each_ref().map(|files| files.get("cpu.txt"));
    assert!(debug.is_none());
    if cfg!(target_arch = "x86_64") {
        let remarks = text(release.unwrap());
        let has = |ending| {
            remarks.lines().any(|line| line.starts_with("probes/src/main.rs:") && line.ends_with(ending))
        };
        assert!(
            has(" lanes") && has(": AVX2: not vectorised, because it calls `probes::calls::apart`"),
            "{remarks}"
        );
    }
}
