//! einkorn beside native CUDA, OpenMP and OpenCL: the same work on both sides, timed in turns and checked
//! against each other.
//!
//! `docs/how-to/benchmarks.md` gives the method, and says how to add a case.

mod case;
mod cases;
mod data;
mod group;
mod measure;
mod native;
mod options;
mod report;
mod threads;

use std::thread;

use anyhow::{Result, ensure};

use case::Trial;
use group::{Group, Machine};
use native::{Built, Library};
pub use options::Options;
use report::Report;

/// Measures the selected cases, prints the table and writes the JSON.
///
/// # Errors
///
/// If no case is selected, or a required group cannot run, or a case fails or its two sides disagree.
/// The other cases are measured and reported first.
pub fn run(options: &Options) -> Result<()> {
    let mut trials = cases::trials();
    trials.retain(|trial| options.selects(&trial.id()));
    ensure!(!trials.is_empty(), "no case matches the filter; --list shows their names");
    if options.list {
        trials.iter().for_each(|trial| println!("{}", trial.id()));
        return Ok(());
    }

    rayon::ThreadPoolBuilder::new().num_threads(options.threads()).build_global()?;
    let mut report = Report::default();
    let mut ready = Vec::new();
    for group in Group::ALL {
        let trials: Vec<Trial> = trials.iter().filter(|trial| trial.group == group).copied().collect();
        if !trials.is_empty() {
            match Machine::find(group, options.threads()) {
                Ok(machine) => ready.push((machine, trials)),
                Err(cause) if group.is_required() => report.fail(group.name(), &cause),
                Err(cause) => report.skip(group, &cause),
            }
        }
    }

    // No compiler may still be running when the first measurement starts.
    let builds: Vec<Result<Built>> = thread::scope(|scope| {
        let jobs: Vec<_> =
            ready.iter().map(|(machine, trials)| scope.spawn(|| machine.compiler.build(trials))).collect();
        jobs.into_iter().map(|job| job.join().expect("a build returns its errors")).collect()
    });

    let mut criterion = options.criterion();
    for ((machine, trials), built) in ready.iter().zip(builds) {
        match built.and_then(|built| Library::load(&built, options.threads())) {
            Ok(library) => {
                report.describe(machine);
                for trial in trials {
                    match measure::compare(&mut criterion, trial, &machine.space, &library) {
                        Ok(rounds) => report.record(trial, &rounds),
                        Err(cause) => report.fail(&trial.id(), &cause),
                    }
                    // A run that is cut short keeps what it has measured. The last write reports any failure.
                    _ = options.json.as_ref().map(|path| report.write_json(path));
                }
            }
            Err(cause) => report.fail(machine.group.name(), &cause),
        }
    }

    print!("{report}");
    if let Some(path) = &options.json {
        // Cargo starts a benchmark in its package's folder, so say where a relative path led.
        eprintln!("wrote {}", report.write_json(path)?.display());
    }
    report.verdict()
}
