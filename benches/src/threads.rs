//! Keeps the thread pools of einkorn and OpenMP out of each other's way.

use std::num::NonZero;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};

pub use affinity::Affinity;

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Waits until the other threads of the process sleep. Both pools spin for milliseconds after a loop.
pub fn wait_for_quiet() -> Result<()> {
    let start = Instant::now();
    while let Some(running) = running_threads() {
        if running <= 1 {
            return Ok(());
        }
        ensure!(
            start.elapsed() < Duration::from_secs(5),
            "idle threads keep spinning; unset OMP_WAIT_POLICY and GOMP_SPINCOUNT"
        );
        thread::sleep(Duration::from_millis(1));
    }
    // The system does not tell, so outlast the usual spin.
    thread::sleep(Duration::from_millis(50));
    Ok(())
}

/// The number of this process's threads that are running, including the caller.
fn running_threads() -> Option<usize> {
    let tasks = fs::read_dir("/proc/self/task").ok()?;
    let stats = tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("stat")).ok());
    // The state follows the thread's name, which is in parentheses and may contain some.
    Some(stats.filter(|stat| stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('R'))).count())
}

#[cfg(target_os = "linux")]
mod affinity {
    use std::io::Result;

    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    /// The cores that the calling thread may run on.
    pub struct Affinity(CpuSet);

    impl Affinity {
        pub fn current() -> Result<Self> {
            Ok(Self(sched_getaffinity(None)?))
        }

        pub fn apply(&self) -> Result<()> {
            Ok(sched_setaffinity(None, &self.0)?)
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod affinity {
    use std::io::Result;

    /// Does nothing: GCC's OpenMP pins threads on Linux only.
    pub struct Affinity;

    impl Affinity {
        pub fn current() -> Result<Self> {
            Ok(Self)
        }

        pub fn apply(&self) -> Result<()> {
            Ok(())
        }
    }
}
