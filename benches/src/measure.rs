//! Times the two sides of a trial in turns.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use einkorn::ExecutionSpace;

use crate::case::{Source, Trial, Workload, size_label};
use crate::data::Digest;
use crate::native::{Instance, Library};
use crate::threads::wait_for_quiet;

/// How long the slower side's batch should take: much longer than the one wait that ends it, and much shorter than
/// changes of clock speed and of load.
const BATCH: Duration = Duration::from_millis(15);

/// Seconds per call, from one batch on each side.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    pub native: f64,
    pub einkorn: f64,
}

/// Measures a trial, and checks its outputs before and after. There is at least one round.
///
/// One iteration of criterion is one round, and criterion is given einkorn's time per call. Two separate criterion
/// benchmarks would run one after the other, and any drift between them would end up in the ratio.
pub fn compare(
    criterion: &mut Criterion,
    trial: &Trial,
    space: &ExecutionSpace,
    library: &Library,
) -> Result<Vec<Round>> {
    let mut pair = Pair::new(trial, space, library)?;
    pair.check("the first call")?;
    pair.calibrate()?;

    let mut group = criterion.benchmark_group(trial.group.name());
    group.sampling_mode(SamplingMode::Flat);
    if let Some(bytes) = trial.case.bytes {
        group.throughput(Throughput::BytesDecimal(bytes(trial.size) as u64));
    }
    let (mut rounds, mut failure) = (Vec::new(), None);
    let mut iteration = || {
        if failure.is_none() {
            match pair.round() {
                Ok(round) => {
                    rounds.push(round);
                    return Duration::from_secs_f64(round.einkorn);
                }
                Err(cause) => failure = Some(cause),
            }
        }
        // Criterion cannot be stopped. It plans by the clock, and discards a run with a time of zero.
        thread::sleep(BATCH);
        Duration::ZERO
    };
    group.bench_function(BenchmarkId::new(trial.case.name, size_label(trial.size)), |bencher| {
        bencher.iter_custom(|count| (0..count).map(|_| iteration()).sum());
    });
    group.finish();

    failure.map_or(Ok(()), Err)?;
    pair.check("the timed calls")?;
    Ok(rounds)
}

/// The side that is not einkorn's.
enum Rival<'a> {
    Native(Instance<'a>),
    Rust(Workload, &'a ExecutionSpace),
}

impl Rival<'_> {
    /// Calls `work` with a function that runs this side a given number of times.
    fn with<T>(&mut self, work: impl FnOnce(&mut dyn FnMut(usize) -> Result<()>) -> Result<T>) -> Result<T> {
        match self {
            Self::Native(native) => native.library().pinned(|| work(&mut |calls| native.run(calls))),
            Self::Rust(workload, space) => work(&mut |calls| Ok(workload.run(space, calls)?)),
        }
    }

    fn digest(&mut self) -> Result<Digest> {
        match self {
            Self::Native(native) => native.digest(),
            Self::Rust(workload, _) => Ok(workload.digest()?),
        }
    }
}

/// Both sides of a trial. They always make the same number of calls, so outputs that accumulate agree.
struct Pair<'a> {
    space: &'a ExecutionSpace,
    einkorn: Workload,
    native: Rival<'a>,
    calls: usize,
    native_first: bool,
}

impl<'a> Pair<'a> {
    /// Sets up each side and calls it once.
    fn new(trial: &Trial, space: &'a ExecutionSpace, library: &'a Library) -> Result<Self> {
        // The first touch decides a page's NUMA node, so the other side's threads must be idle during set-up too.
        wait_for_quiet()?;
        let mut einkorn = (trial.case.prepare)(space, trial.size)?;
        einkorn.run(space, 1)?;
        wait_for_quiet()?;
        let mut native = match trial.source {
            Source::Native(_) => {
                Rival::Native(library.pinned(|| library.prepare(trial.case.name, trial.size))?)
            }
            Source::Rust(prepare) => Rival::Rust(prepare(space, trial.size)?, space),
        };
        native.with(|run| run(1))?;
        Ok(Self { space, einkorn, native, calls: 1, native_first: true })
    }

    fn check(&mut self, after: &str) -> Result<()> {
        let (einkorn, native) = (self.einkorn.digest()?, self.native.digest()?);
        ensure!(
            einkorn.agrees_with(native, self.einkorn.tolerance),
            "outputs differ after {after}: einkorn {einkorn:?}, native {native:?}"
        );
        Ok(())
    }

    /// Runs rounds until the batch stops growing.
    fn calibrate(&mut self) -> Result<()> {
        loop {
            let before = self.calls;
            self.round()?;
            if self.calls <= 2 * before {
                return Ok(());
            }
        }
    }

    /// Each round sizes the next, so one slow call during calibration does not spoil the whole trial.
    fn round(&mut self) -> Result<Round> {
        let mut round = Round { native: 0.0, einkorn: 0.0 };
        for is_native in [self.native_first, !self.native_first] {
            if !self.space.is_gpu() {
                wait_for_quiet()?;
            }
            if is_native {
                round.native = self.native.with(|run| time(self.calls, run))?;
            } else {
                round.einkorn = time(self.calls, |calls| Ok(self.einkorn.run(self.space, calls)?))?;
            }
        }
        self.native_first = !self.native_first;
        let fitting = (BATCH.as_secs_f64() / round.native.max(round.einkorn)).ceil() as usize;
        self.calls = fitting.clamp(self.calls.div_ceil(2), self.calls * 32);
        Ok(round)
    }
}

/// Seconds per call. Untimed calls first wake the side's threads and bring its data back into the cache.
fn time(calls: usize, mut run: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    run(calls.div_ceil(2))?;
    let start = Instant::now();
    run(calls)?;
    Ok(start.elapsed().as_secs_f64() / calls as f64)
}
