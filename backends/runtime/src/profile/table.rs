//! `EINKORN_PROFILE`: totals by label, printed when the process ends.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::task::UNREAD;
use super::{Change, Kind, Listener, Task};
use crate::device::driver::Resources;
use crate::{Buffer, Place, Result, launcher, locked, switch};

const MIB: f64 = (1 << 20) as f64;

#[derive(Default)]
struct Calls {
    count: u64,
    time: Duration,
    bytes: f64,
    /// The checks and the resources of the latest kernel.
    kernel: Option<(&'static str, Resources)>,
}

#[derive(Default)]
struct Memory {
    count: u64,
    live: usize,
    /// The peak of `live`. It is updated only before memory is freed, so a view that is labelled right after its
    /// allocation counts only under its label.
    peak: usize,
}

#[derive(Default)]
struct Totals {
    /// By space, kind and label.
    calls: BTreeMap<(String, Kind, String), Calls>,
    /// By kind of memory and label. The label `None` holds the sum.
    memory: BTreeMap<(String, Option<String>), Memory>,
}

struct Table(Mutex<Totals>);

pub(super) fn start() -> Result<Option<Box<dyn Listener>>> {
    let is_asked = switch("EINKORN_PROFILE")?.unwrap_or(false);
    Ok(is_asked.then(|| Box::new(Table(Mutex::default())) as _))
}

impl Listener for Table {
    fn takes_device_times(&self) -> bool {
        true
    }

    fn time(&self, task: &Task, is_device: bool, _: Instant, time: Duration) {
        if task.kind == Kind::Fence {
            return;
        }
        let mut totals = locked(&self.0);
        let calls = totals.calls.entry((task.space.clone(), task.kind, task.label.clone())).or_default();
        if !is_device {
            calls.count += 1;
            calls.bytes += task.bytes as f64;
        }
        if is_device == task.instance.is_some() {
            calls.time += time;
        }
    }

    fn kernel(&self, task: &Task, checks: &'static str, resources: &dyn Fn() -> Option<Resources>) {
        let kernel = resources().map(|resources| (checks, resources));
        locked(&self.0)
            .calls
            .entry((task.space.clone(), task.kind, task.label.clone()))
            .or_default()
            .kernel = kernel;
    }

    fn memory(&self, buffer: &Buffer, change: Change) {
        let place = match buffer.place() {
            Place::Host => "host",
            Place::Pinned => "pinned",
            Place::Device => buffer.space().name(),
        };
        let mut totals = locked(&self.0);
        for label in [None, Some(buffer.label().to_owned())] {
            let memory = totals.memory.entry((place.to_owned(), label)).or_default();
            match change {
                Change::Allocated => {
                    (memory.count, memory.live) = (memory.count + 1, memory.live + buffer.size())
                }
                Change::Unlabelled => {
                    (memory.count, memory.live) = (memory.count - 1, memory.live - buffer.size())
                }
                Change::Freed => {
                    (memory.peak, memory.live) = (memory.peak.max(memory.live), memory.live - buffer.size())
                }
            }
        }
    }

    fn finish(&self) {
        // One write, so that the tables of several ranks do not mingle.
        _ = std::io::stderr().write_all(locked(&self.0).text().as_bytes());
    }
}

impl Totals {
    fn text(&self) -> String {
        let rank = launcher::rank().map(|rank| format!(" of rank {rank}")).unwrap_or_default();
        let mut text = format!("\neinkorn profile{rank}\n");
        let mut calls: Vec<_> = self.calls.iter().collect();
        calls.sort_by_key(|((_, kind, _), calls)| (*kind == Kind::Region, std::cmp::Reverse(calls.time)));
        text += "    total ms     calls      mean us   MiB a call  kind    space        label\n";
        for ((space, kind, label), Calls { count, time, bytes, .. }) in &calls {
            let (ms, each, kind) =
                (1e3 * time.as_secs_f64(), (*count).max(1) as f64, format!("{kind:?}").to_lowercase());
            let (mean, mib, space) =
                (1e3 * ms / each, bytes / each / MIB, if space.is_empty() { "-" } else { space });
            _ = writeln!(text, "{ms:12.3} {count:9} {mean:12.1} {mib:12.2}  {kind:7} {space:12} {label:?}");
        }
        let mut heading = "\n   registers   local B    occupancy    bandwidth  checks  space        label\n";
        for ((space, _, label), calls) in calls {
            if let Some((checks, Resources { registers, local_bytes, occupancy, peak_bandwidth })) =
                calls.kernel
            {
                let (occupancy, share) =
                    (100.0 * occupancy, 100.0 * calls.bytes / calls.time.as_secs_f64() / peak_bandwidth);
                text += std::mem::take(&mut heading);
                _ = writeln!(
                    text,
                    "{registers:12} {local_bytes:9} {occupancy:11.0}% {share:11.0}%  {checks:7} {space:12} {label:?}"
                );
            }
        }
        if let unread @ 1.. = UNREAD.load(Relaxed) {
            _ = writeln!(text, "The times lack {unread} launches that nothing waited for.");
        }
        let peak = |memory: &Memory| memory.peak.max(memory.live);
        let mut memory: Vec<_> = self.memory.iter().filter(|(_, memory)| memory.count > 0).collect();
        memory.sort_by_key(|((place, _), memory)| (place, std::cmp::Reverse(peak(memory))));
        text += "\n    peak MiB     views  memory       label\n";
        for ((place, label), memory) in memory {
            let label = label.as_ref().map_or("all".to_owned(), |label| format!("{label:?}"));
            _ = writeln!(text, "{:12.2} {:9}  {place:12} {label}", peak(memory) as f64 / MIB, memory.count);
        }
        text
    }
}
