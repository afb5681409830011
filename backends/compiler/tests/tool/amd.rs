//! What the code for AMD's GPUs must and must not hold.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use crate::build::{attempt, tool_in};
use crate::emitted::{TEAM_BARRIERS, code_for, instructions, profiles};
use crate::objects::{self, Kernel};

pub const PROCESSORS: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];

/// Every probe for every processor, with whether it is of the release build.
fn all() -> &'static [(&'static str, bool, Kernel)] {
    static ALL: OnceLock<Vec<(&str, bool, Kernel)>> = OnceLock::new();
    ALL.get_or_init(|| {
        let mut all = Vec::new();
        for (files, is_release) in profiles().iter().zip([false, true]) {
            for processor in PROCESSORS {
                let kernels = objects::read(&files[&format!("{processor}.hsaco")], processor);
                let checked = files.keys().filter(|name| name.split_once('.').unwrap().1 == "sm_70.ptx");
                assert_eq!(kernels.len(), checked.count());
                let probes = kernels.into_iter().filter(|kernel| kernel.name.starts_with("probes_"));
                all.extend(probes.map(|kernel| (processor, is_release, kernel)));
            }
        }
        all
    })
}

fn probe_of(kernel: &Kernel) -> &str {
    kernel.name.strip_prefix("probes_").unwrap().rsplit_once("_L").unwrap().0
}

/// One probe, for each processor and profile.
fn each(probe: &str) -> Vec<(&'static str, &'static Kernel)> {
    let found = all().iter().filter(|(.., kernel)| probe_of(kernel) == probe);
    let found: Vec<_> = found.map(|(processor, _, kernel)| (*processor, kernel)).collect();
    assert_eq!(found.len(), 2 * PROCESSORS.len(), "{probe}");
    found
}

fn explicit(kernel: &Kernel) -> Vec<[usize; 2]> {
    let explicit = kernel.arguments.iter().filter(|argument| !argument.kind.starts_with("hidden"));
    explicit.map(|argument| [argument.offset, argument.size]).collect()
}

#[test]
fn arguments_have_the_size_and_alignment_of_the_host() {
    for (processor, is_release, kernel) in all() {
        assert_eq!(kernel.wave, if *processor == "gfx1100" { 32 } else { 64 });
        // NVIDIA's driver is handed the same bytes, and the tests run there.
        let mut expected = vec![[0, 8], [8, 4]];
        let ptx = code_for(probe_of(kernel), "sm_70")[usize::from(*is_release)];
        for line in ptx.split_once("\n)").unwrap().0.lines().filter(|line| line.contains(".b8")) {
            let alignment: usize = line.split_whitespace().nth(2).unwrap().parse().unwrap();
            let size = line.split(['[', ']']).nth(1).unwrap().parse().unwrap();
            let end: usize = expected.last().unwrap().iter().sum();
            assert!(kernel.alignment >= alignment, "{kernel:?}");
            expected.push([end.next_multiple_of(alignment), size]);
        }
        assert_eq!(explicit(kernel), expected, "{}", kernel.name);
    }
    #[repr(align(64))]
    struct Wide(#[expect(dead_code, reason = "it is the probe's capture")] [u32; 17]);
    for (_, kernel) in each("aligned") {
        let [offset, size] = explicit(kernel)[3];
        assert_eq!((offset % 64, kernel.alignment, size), (0, align_of::<Wide>(), size_of::<Wide>()));
    }
}

#[test]
fn each_hidden_argument_that_is_read_is_declared_and_none_asks_for_a_service() {
    let mut read = BTreeSet::new();
    for (.., kernel) in all() {
        let end: usize = explicit(kernel).last().unwrap().iter().sum();
        let base = format!("s[{}:{}]", kernel.arguments_register, kernel.arguments_register + 1);
        let first = format!("s{}", kernel.arguments_register);
        for line in kernel.code.lines() {
            let words: Vec<_> = line.split([' ', ',']).filter(|word| !word.is_empty()).collect();
            let offset = words.iter().rev().find_map(|word| word.split_once("0x"));
            if let Some((_, offset)) =
                offset.filter(|_| line.contains("_load_") && words[2..].contains(&&*base))
            {
                let offset = usize::from_str_radix(offset, 16).unwrap();
                if offset >= end {
                    let holds =
                        |each: &&objects::Argument| (each.offset..each.offset + each.size).contains(&offset);
                    read.insert(&*kernel.arguments.iter().find(holds).expect(line).kind);
                }
            }
            // From here on, the registers may hold something else.
            let own = &base[..base.find(':').unwrap() + 1];
            if words.get(1).is_some_and(|target| *target == first || target.starts_with(own)) {
                break;
            }
        }
        let is_plain = |kind: &str| {
            ["block_count", "group_size", "remainder", "global_offset", "grid_dims", "dynamic_lds"]
                .iter()
                .any(|plain| kind.contains(plain))
        };
        let mut hidden = kernel.arguments.iter().filter(|argument| argument.kind.starts_with("hidden"));
        assert!(hidden.all(|argument| is_plain(&argument.kind)), "{:?}", kernel.arguments);
    }
    assert!(read.contains("hidden_block_count_x"), "{read:?}");
}

#[test]
fn views_are_global_memory_and_simple_kernels_need_no_scratch() {
    for probe in ["triad", "stencil", "views_seven", "views_fields"] {
        for (processor, kernel) in each(probe) {
            let accesses =
                instructions(&kernel.code, &["global_", "flat_", "scratch_", "buffer_load", "buffer_store"]);
            let is_global = accesses.iter().all(|access| access.starts_with("global_"));
            assert!(is_global && accesses.len() > 1, "{probe} on {processor}: {accesses:?}");
            assert_eq!(
                (kernel.scratch_bytes, kernel.has_dynamic_stack),
                (0, false),
                "{probe} on {processor}"
            );
        }
    }
}

/// The atomic instructions on global memory, in the spelling of the eleventh generation.
fn atomics(processor: &str, kernel: &Kernel) -> Vec<String> {
    let respell = |name: &str| {
        let name = name.strip_prefix("global_atomic_").expect(name);
        if processor == "gfx1100" || name.starts_with("add_f") {
            return name.to_owned();
        }
        match name.strip_suffix("_x2").map_or((name, 32), |name| (name, 64)) {
            (name @ ("add" | "inc" | "dec"), bits) => format!("{name}_u{bits}"),
            (name @ ("umin" | "umax"), bits) => format!("{}_u{bits}", &name[1..]),
            (name @ ("smin" | "smax"), bits) => format!("{}_i{bits}", &name[1..]),
            (name, bits) => format!("{name}_b{bits}"),
        }
    };
    instructions(&kernel.code, &["global_atomic", "flat_atomic"]).into_iter().map(respell).collect()
}

#[test]
fn an_integer_operation_is_one_instruction() {
    for (t, n) in [("u32", 32), ("i32", 32), ("u64", 64), ("i64", 64)] {
        let seven = format!("add_u{n} add_u{n} min_{t} max_{t} and_b{n} or_b{n} xor_b{n}");
        for (processor, kernel) in each(&format!("atomics_of_{t}")) {
            let expected = format!("{seven} min_u{n} {seven} swap_b{n} cmpswap_b{n}");
            assert_eq!(atomics(processor, kernel).join(" "), expected, "{processor}");
        }
    }
}

#[test]
fn each_other_operation_has_its_instruction_or_loop_or_lock() {
    // The probe, its instructions on the ninth generation, and on the eleventh if they differ.
    let rows = [
        ("counting", "inc_u32 dec_u32", None),
        ("byte_bits", "and_b32 xor_b32", None),
        // The loop is for fine-grained memory.
        ("of_f32", "add_f32 cmpswap_b32", None),
        ("of_f64", "add_f64 cmpswap_b64", Some("cmpswap_b64")),
        ("scatter", "add_f64 cmpswap_b64", Some("cmpswap_b64")),
        ("float_minimum", "min_i64 max_u64 cmpswap_b64", None),
        ("product", "cmpswap_b64", None),
        ("byte_sum", "cmpswap_b32", None),
        ("of_f16", "cmpswap_b32", None),
        ("of_bf16", "cmpswap_b32", None),
        ("wide", "cmpswap_b32", None),
        ("locked", "cmpswap_b32", None),
    ];
    for (probe, ninth, eleventh) in rows {
        for (processor, kernel) in each(&format!("atomics_{probe}")) {
            let expected = eleventh.filter(|_| processor == "gfx1100").unwrap_or(ninth);
            let found: BTreeSet<_> = atomics(processor, kernel).into_iter().collect();
            assert_eq!(found, expected.split(' ').map(String::from).collect(), "{probe} on {processor}");
        }
    }
}

#[test]
fn an_ordering_writes_back_before_and_invalidates_behind() {
    let release =
        |probe| all().iter().find(|each| (each.0, each.1, probe_of(&each.2)) == ("gfx942", true, probe));
    for (probe, is_release, is_acquire) in [
        ("relaxed", false, false),
        ("acquire", false, true),
        ("release", true, false),
        ("sequential", true, true),
    ] {
        let (before, behind) = release(probe).unwrap().2.code.split_once("global_atomic_add").unwrap();
        assert_eq!((before.contains("buffer_wbl2"), behind.contains("buffer_inv")), (is_release, is_acquire));
    }
}

#[test]
fn no_barrier_is_duplicated() {
    for (probe, barriers) in TEAM_BARRIERS {
        for (processor, kernel) in each(probe) {
            assert_eq!(instructions(&kernel.code, &["s_barrier"]).len(), barriers, "{probe} on {processor}");
        }
    }
    for (_, kernel) in each("sum") {
        assert!((2..=9).contains(&instructions(&kernel.code, &["s_barrier"]).len()), "{}", kernel.code);
    }
}

#[test]
fn an_unknown_processor_is_named_beside_the_known_ones() {
    let (printed, success) = attempt(&mut tool_in("default", "build --gpu gfx803"));
    assert!(!success && printed.contains("`gfx803` is not a GPU") && printed.contains("gfx942"), "{printed}");
}
