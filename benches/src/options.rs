//! The command line.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use criterion::Criterion;

/// Times einkorn beside native CUDA and OpenMP.
#[derive(Debug, Parser)]
pub struct Options {
    /// Run only the cases whose name contains one of these, such as `cuda/` or `triad`
    filters: Vec<String>,

    /// Print the names of the cases, and measure nothing
    #[arg(long)]
    pub(crate) list: bool,

    /// Also write the report to this file
    #[arg(long, value_name = "FILE")]
    pub(crate) json: Option<PathBuf>,

    /// CPU threads on each side [default: all]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,

    /// Seconds to spend on each case
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = seconds)]
    measurement_time: Duration,

    /// Have criterion keep einkorn's times under this name
    #[arg(long, value_name = "NAME", conflicts_with = "baseline")]
    save_baseline: Option<String>,

    /// Have criterion compare einkorn's times with those kept under this name
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,

    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    pub(crate) fn selects(&self, id: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| id.contains(filter))
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads.map_or_else(crate::threads::cores, NonZero::get)
    }

    /// Few samples, since each is already a mean over several batches of calls.
    pub(crate) fn criterion(&self) -> Criterion {
        let criterion = Criterion::default()
            .without_plots()
            .sample_size(10)
            .nresamples(10_000)
            .warm_up_time(Duration::from_millis(100))
            .measurement_time(self.measurement_time);
        match (&self.save_baseline, &self.baseline) {
            (Some(name), _) => criterion.save_baseline(name.clone()),
            (_, Some(name)) => criterion.retain_baseline(name.clone(), false),
            _ => criterion,
        }
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}
