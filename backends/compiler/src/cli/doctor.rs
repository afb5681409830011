//! `cargo einkorn doctor` reports what this machine has for building and running GPU code, and how to add what is
//! missing.

use std::fmt::Display;
use std::process::ExitCode;

use anyhow::Result;
use cargo_config2::Config;

use crate::interface::toolchain::Toolchain;
use crate::llvm;
use crate::targets::{self, OLDEST_CAPABILITY, maths};

/// Fails if GPU code cannot be built here. A machine that only builds needs no driver.
pub fn run() -> ExitCode {
    let outcomes = [("toolchain", toolchain()), ("maths", maths())];
    let can_build = outcomes.iter().all(|(_, outcome)| outcome.is_ok());
    for (topic, outcome) in outcomes {
        match outcome {
            Ok(lines) => lines.into_iter().for_each(|(topic, text)| line("ok", topic, text)),
            Err(cause) => line("problem", topic, format_args!("{cause:#}")),
        }
    }
    devices();
    opencl();
    if can_build { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

type Findings = Vec<(&'static str, String)>;

fn line(verdict: &str, topic: &str, text: impl Display) {
    println!("{verdict:<8}{topic:<11}{text}");
}

fn toolchain() -> Result<Findings> {
    let toolchain = Toolchain::find(&Config::load()?)?;
    let [major, minor, patch] = llvm::load(&toolchain.llvm)?;
    Ok(vec![
        ("toolchain", format!("{} on {}", toolchain.version, toolchain.host)),
        ("LLVM", format!("{major}.{minor}.{patch} ({})", toolchain.llvm.display())),
    ])
}

/// Names the maths library of the default GPUs, and those of other vendors if they are installed.
fn maths() -> Result<Findings> {
    let (all, mut findings) = (Vec::from_iter(targets::all()), Vec::new());
    for target in targets::by_vendor(&all).map(|targets| targets[0]) {
        let files = target.find_maths()?;
        let text = maths::describe(target, &files);
        if !files.is_empty() {
            findings.push(("maths", text));
        } else if targets::DEFAULTS.contains(&&*target.name()) {
            let remedy = "NVIDIA's is faster: install the CUDA toolkit, or name its libdevice.10.bc in EINKORN_LIBDEVICE";
            findings.push(("maths", format!("{text}; {remedy}")));
        }
    }
    Ok(findings)
}

fn devices() {
    let survey = match einkorn_runtime::survey() {
        Ok(survey) => survey,
        Err(cause) => return line("missing", "driver", cause),
    };
    line("ok", "driver", format_args!("NVIDIA, for CUDA {}.{}", survey.version[0], survey.version[1]));
    if survey.devices.is_empty() {
        line("missing", "GPU", "the driver sees none; check `nvidia-smi` and CUDA_VISIBLE_DEVICES");
    }
    for (id, (model, capability, bytes)) in survey.devices.into_iter().enumerate() {
        let topic = format!("cuda:{id}");
        let text = format!("{model}, sm_{capability}, {} GiB", bytes >> 30);
        match capability >= OLDEST_CAPABILITY {
            true => line("ok", &topic, text),
            false => {
                line("problem", &topic, format_args!("{text}; einkorn needs sm_{OLDEST_CAPABILITY} or later"))
            }
        }
    }
}

/// A machine need not have OpenCL, so only its devices are listed.
fn opencl() {
    for (id, device) in einkorn_runtime::opencl_devices().unwrap_or_default().iter().enumerate() {
        let (topic, lacking) = (format!("opencl:{id}"), device.lacking(u32::MAX));
        let mut text = format!("{}, {} GiB", device.model, device.memory_bytes >> 30);
        let notes = [
            (device.is_cpu, "a CPU, which only `EINKORN_BACKEND` chooses".to_owned()),
            (!lacking.is_empty(), format!("it cannot run kernels that need {}", lacking.join(", or "))),
            (!device.has_progress, "it promises no forward progress, so scans take two launches, and kernels with locks run one block at a time".to_owned()),
        ];
        text.extend(notes.iter().filter(|note| note.0).map(|note| format!("; {}", note.1)));
        match device.obstacle() {
            None => line("ok", &topic, text),
            Some(obstacle) => line("problem", &topic, format_args!("{}; it lacks {obstacle}", device.model)),
        }
    }
}
