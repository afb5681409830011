//! What each profiler hears of one small program. Each test runs again in a process that has the profiler's variable.

use einkorn::interop::Foreign;
use einkorn::prelude::*;
use einkorn::{ErrorKind, Result, profile};
use serde_json::Value;

use crate::support::{fails, profiler};
use einkorn_testing::{in_child, is_child};

const AWKWARD: &str = "a \"quote\", a \\ and a\nline";

const N: usize = 1 << 12;

fn program(space: &ExecutionSpace) -> Result<()> {
    let _region = profile::region("all");
    let mut x = View::<[u64; 32], 1>::zeros(space, [N])?.labelled("x");
    for label in ["add", "add", "add", AWKWARD, ""] {
        space.parallel_for(label, 0..N, &mut x, |_, x| x[0] += 1)?;
    }
    assert_eq!(space.parallel_reduce("sum", 0..N, &x, Sum, |i, x| x[i][0])?, 5 * N as u64);
    space.parallel_scan("scan", (0..1).host_only(), (), Sum, 0, |_, ()| 1, |_, _, ()| ()).ok();
    assert_eq!(x.to_vec()?[0][0], 5);
    Ok(())
}

/// What the tool of `fixtures/tool.c` prints, if this variable names it.
fn heard(variable: &str, others: &[(&str, &str)]) -> Vec<String> {
    let (_folder, library) = profiler();
    let printed = in_child(&[&[(variable, &*library)], others].concat());
    printed.lines().filter_map(|line| Some(line.split_once("tool: ")?.1.to_owned())).collect()
}

on_every_space!(
    fn the_table_has_time_launches_and_memory_by_label(space: &ExecutionSpace) -> Result<()> {
        if is_child() {
            return program(space);
        }
        let printed = in_child(&[("EINKORN_PROFILE", "1")]);
        let row = |label: &str| -> Vec<_> {
            let line = printed.lines().find(|line| line.ends_with(&format!(" {label:?}"))).expect(&printed);
            line.split_whitespace().collect()
        };
        for (label, calls, kind) in
            [("add", "3", "for"), (AWKWARD, "1", "for"), ("sum", "1", "reduce"), ("deep_copy", "1", "copy")]
        {
            let row = row(label);
            assert_eq!([row[1], row[3], row[4], row[5]], [calls, "1.00", kind, space.name()], "{printed}");
            assert!(row[2].parse::<f64>().unwrap() > 0.0, "{printed}");
        }
        let resources = printed
            .split_once("occupancy")
            .map(|(_, rest)| rest.lines().find(|line| line.ends_with(" \"sum\"")));
        assert_eq!(resources.is_some(), space.name().starts_with("cuda"), "{printed}");
        if let Some(row) = resources {
            let row = Vec::from_iter(row.expect(&printed).split_whitespace());
            let number = |column: usize| row[column].trim_end_matches('%').parse::<u32>().expect(&printed);
            assert!(
                (8..=255).contains(&number(0)) && (1..=100).contains(&number(2)) && row[4] == "all",
                "{printed}"
            );
        }
        assert_eq!(row("all")[4], "region");
        assert_eq!(row("x")[..3], ["1.00", "1", if space.is_gpu() { space.name() } else { "host" }]);
        assert!(!printed.contains("nothing waited"), "{printed}");
        Ok(())
    }

    fn a_replay_counts_the_bytes_of_foreign_and_empty_views(space: &ExecutionSpace) -> Result<()> {
        if is_child() {
            let (mut owner, empty) =
                (View::<u64, 1>::zeros(space, [1 << 17])?, View::<u64, 1>::zeros(space, [0])?);
            // SAFETY: these are the elements of `owner`, which nothing else uses, and which is dropped last.
            let mut x =
                unsafe { Foreign::<u64, 1>::from_raw_parts(space, owner.as_mut_ptr(), [1 << 17], [1], ()) }?;
            let mut x = x.view_mut()?;
            let mut graph =
                space.record(|| space.parallel_for("add", 0..1, (&mut *x, &empty), |_, (x, _)| *x += 1))?;
            return graph.replay((&mut *x, &empty)).and_then(|()| space.fence());
        }
        let printed = in_child(&[("EINKORN_PROFILE", "1")]);
        let row = printed.lines().find(|line| line.ends_with(" \"replay\"")).expect(&printed);
        assert_eq!(row.split_whitespace().nth(3), Some("1.00"), "{printed}");
        Ok(())
    }

    fn the_trace_is_json_with_a_track_for_the_device(space: &ExecutionSpace) -> Result<()> {
        if is_child() {
            return program(space);
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a trace.json");
        in_child(&[("EINKORN_TRACE", path.to_str().unwrap()), ("PMI_RANK", "3")]);
        let events: Vec<Value> =
            serde_json::from_slice(&std::fs::read(path.with_extension("3.json")).unwrap()).unwrap();
        let name = if space.is_gpu() { space.name() } else { "host thread" };
        let is_track = |event: &&Value| {
            event["name"] == "thread_name" && event["args"]["name"].as_str().unwrap().starts_with(name)
        };
        let track = &events.iter().find(is_track).unwrap()["tid"];
        let is_kernel =
            |event: &&Value| event["tid"] == *track && (event["cat"] == "for" || event["cat"] == "reduce");
        let kernels: Vec<_> = events.iter().filter(is_kernel).collect();
        assert_eq!(
            kernels.iter().map(|each| &each["name"]).collect::<Vec<_>>(),
            ["add", "add", "add", AWKWARD, "", "sum"]
        );
        assert!(kernels.iter().map(|each| each["ts"].as_f64().unwrap()).is_sorted());
        assert!(events.iter().any(|event| event["ph"] == "C" && event["args"]["bytes"] == 1 << 20));
        Ok(())
    }

    fn a_tool_of_kokkos_hears_everything(space: &ExecutionSpace) -> Result<()> {
        if is_child() {
            return program(space);
        }
        let (memory, kind) = match space.name().split(':').next().unwrap() {
            "serial" => ("Host", 0),
            "threads" => ("Host", 6),
            "hip" => ("HIP", 3),
            _ => ("Cuda", 2),
        };
        let expected = [
            "init 20240906".to_owned(),
            "actions 1".to_owned(),
            "push all".to_owned(),
            format!("allocate {memory} x 1048576"),
            format!("parallel_for add, type {kind}, handle 101"),
            "end parallel_for 101".to_owned(),
            format!("parallel_for (unlabelled), type {kind}, handle 105"),
            format!("parallel_reduce sum, type {kind}, handle 106"),
            "end parallel_reduce 106".to_owned(),
            format!("parallel_scan scan, type {kind}, handle 107"),
            format!("copy Host (unlabelled) from {memory} x 1048576"),
            "end copy".to_owned(),
            format!("free {memory} x 1048576"),
            "pop".to_owned(),
            "end fence 108".to_owned(),
            "finalize".to_owned(),
        ];
        for others in [&[][..], &[("TOOL_WANTS_NO_FENCES", "1")]] {
            let heard = heard("KOKKOS_TOOLS_LIBS", others);
            let mut rest = heard.iter();
            assert_eq!(expected.iter().find(|line| !rest.any(|each| each == *line)), None, "{heard:#?}");
        }
        Ok(())
    }
);

#[cfg(feature = "nvtx")]
#[test]
fn labels_and_regions_reach_nvtx() -> Result<()> {
    if is_child() {
        return program(&ExecutionSpace::open("serial")?);
    }
    let heard = heard("NVTX_INJECTION64_PATH", &[]);
    assert_eq!(heard[..5], ["push all", "push zeros", "pop", "push add", "pop"]);
    assert_eq!(2 * heard.iter().filter(|line| *line == "pop").count(), heard.len());
    Ok(())
}

#[test]
fn a_profiler_that_cannot_start_is_an_error() {
    if let Ok(variable) = std::env::var("FAULTY") {
        let kind = if variable == "EINKORN_PROFILE" { ErrorKind::InvalidName } else { ErrorKind::System };
        fails(ExecutionSpace::open("serial"), kind, &[&variable, "no/such/file"]);
        return;
    }
    for variable in ["EINKORN_PROFILE", "EINKORN_TRACE", "KOKKOS_TOOLS_LIBS"] {
        in_child(&[("FAULTY", variable), (variable, "no/such/file")]);
    }
}
