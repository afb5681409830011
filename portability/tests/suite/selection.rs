//! Opening a space: by name, from the environment, and when CUDA cannot be had.

use std::path::Path;
use std::process::Command;

use einkorn::{ErrorKind, ExecutionSpace, Result};

use crate::support::{fails, in_child, is_child, skip};

/// HIP takes an empty list for all GPUs.
const NO_AMD_GPU: (&str, &str) = ("HIP_VISIBLE_DEVICES", "-1");

#[test]
fn names_open_their_back_ends() -> Result<()> {
    let all_threads = format!("threads:{}", std::thread::available_parallelism().unwrap());
    let names = [
        ("serial", "serial", false),
        ("threads", all_threads.as_str(), false),
        ("threads:1", "threads:1", false),
        ("emulator", "emulator:32", true),
        ("emulator:1", "emulator:1", true),
        ("emulator:64", "emulator:64", true),
    ];
    for (asked, name, is_gpu) in names {
        let space = ExecutionSpace::open(asked)?;
        assert_eq!((space.name(), space.to_string().as_str(), space.is_gpu()), (name, name, is_gpu));
    }
    Ok(())
}

#[test]
fn a_bad_name_says_what_was_expected() {
    let names = [
        (
            "`serial`, `threads[:N]`, `cuda[:ID]`, `hip[:ID]`",
            &["", "gpu", "Serial", "serial:1", " serial"][..],
        ),
        ("from 1 to 4096", &["threads:", "threads:0", "threads:-1", "threads:4097", "threads:2:2"]),
        ("`cuda:ID`", &["cuda:", "cuda:first", "cuda:-1"]),
        ("`hip:ID`", &["hip:", "hip:first", "hip:-1"]),
        ("`emulator:64`", &["emulator:", "emulator:16"]),
    ];
    for (expected, names) in names {
        for name in names {
            fails(ExecutionSpace::open(name), ErrorKind::InvalidName, &[&format!("{name:?}"), expected]);
        }
    }
}

#[test]
fn a_missing_gpu_is_an_error_with_a_remedy() {
    let error = ExecutionSpace::open("cuda:4000").unwrap_err();
    let remedies: &[&str] = match error.kind() {
        _ if einkorn_primitives::bundle::linked().is_none() => {
            assert_eq!(error.kind(), ErrorKind::NoDeviceCode);
            &["cargo einkorn build"]
        }
        ErrorKind::NoDriver => &["install NVIDIA's driver"],
        ErrorKind::NoDevice => &["nvidia-smi", "sees cuda:0"],
        _ => &[],
    };
    assert!(remedies.iter().any(|remedy| error.to_string().contains(remedy)), "{error:?}");
}

#[test]
fn the_environment_chooses_and_a_name_never_falls_back() {
    if is_child() {
        return println!("opened {:?}", ExecutionSpace::from_env());
    }
    let cases = [
        ("emulator:64", "1", "Ok(ExecutionSpace(\"emulator:64\"))"),
        (" threads:2 ", "", "Ok(ExecutionSpace(\"threads:2\"))"),
        ("", "", "Ok(ExecutionSpace(\"threads:"),
        ("cuda", "", "Err(No"),
        ("hip", "", "Err(No"),
        ("opencl:99", "", "Err(No"),
        ("quantum", "", "Err(InvalidName: EINKORN_BACKEND: \"quantum\""),
        ("emulator", "lucky", "EINKORN_EMULATOR_SEED: \"lucky\""),
    ];
    for (backend, seed, expected) in cases {
        let printed = in_child(&[
            ("EINKORN_BACKEND", backend),
            ("EINKORN_EMULATOR_SEED", seed),
            ("CUDA_VISIBLE_DEVICES", ""),
            NO_AMD_GPU,
        ]);
        assert!(printed.contains(expected), "{backend:?} gave {printed}");
    }
}

#[test]
fn the_automatic_choice_says_why_it_passes_over_a_gpu() -> Result<()> {
    if is_child() {
        assert!(!ExecutionSpace::from_env()?.is_gpu());
        println!("{:?}", ExecutionSpace::open("cuda"));
        return Ok(());
    }
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("cuda.rs");
    std::fs::write(&source, include_str!("../fixtures/unusable_driver.rs")).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "--out-dir"]).arg(folder.path()).arg(source);
    match rustc.status() {
        Ok(status) => assert!(status.success()),
        Err(cause) => skip(format_args!("it needs rustc: {cause}")),
    }
    // The toolkit's stub has the name that the linker takes, and must not be mistaken for the driver.
    let [stub, driver] = ["libcuda.so", "libcuda.so.1"].map(|name| folder.path().join(name));
    let libraries =
        format!("{}:{}", folder.path().display(), std::env::var("LD_LIBRARY_PATH").unwrap_or_default());

    let run = |status| {
        in_child(&[
            ("LD_LIBRARY_PATH", &libraries),
            ("INIT_STATUS", status),
            ("EINKORN_BACKEND", ""),
            NO_AMD_GPU,
            ("CUDA_VISIBLE_DEVICES", ""),
        ])
    };
    assert!(!run("803").contains("803"));
    std::fs::rename(stub, driver).unwrap();

    // What `cuInit` returns, whether that means a GPU, and the error of a program with GPU code.
    let cases = [
        ("0", true, "NoDriver: the NVIDIA driver is too old (CUDA 10.2)"),
        ("803", true, "NoDriver: the NVIDIA driver does not start (CUDA error 803"),
        ("77777", true, "NoDriver: the NVIDIA driver does not start (CUDA error 77777"),
        (
            "34",
            Path::new("/dev/nvidiactl").exists(),
            "NoDriver: the NVIDIA driver is hidden by the toolkit's stub",
        ),
        ("100", false, "NoDevice: the NVIDIA driver sees no GPU"),
    ];
    for (status, has_gpu, error) in cases {
        let printed = run(status);
        assert_eq!(printed.contains("although there is a GPU"), has_gpu, "{status} gave {printed}");
        let error = if einkorn_primitives::bundle::linked().is_some() { error } else { "NoDeviceCode" };
        assert!(printed.contains(error), "{status} gave {printed}");
    }
    Ok(())
}
