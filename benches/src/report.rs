//! The results, as a table and as JSON.

use std::path::{self, Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Error, Result, ensure};
use serde::Serialize;

use crate::case::{Size, Trial, size_label};
use crate::group::{Group, Machine};
use crate::measure::Round;

#[derive(Default, Serialize)]
pub struct Report {
    groups: Vec<Setting>,
    results: Vec<Row>,
    skipped: Vec<Problem>,
    failed: Vec<Problem>,
}

/// What a group was measured on.
#[derive(Serialize)]
struct Setting {
    group: &'static str,
    space: String,
    host: String,
    native: String,
}

#[derive(Serialize)]
struct Row {
    group: &'static str,
    case: &'static str,
    size: Size,
    bytes: Option<usize>,
    rounds: usize,
    native_seconds: f64,
    einkorn_seconds: f64,
    /// The median, over the rounds, of the native time divided by einkorn's.
    speed: f64,
    speed_quartiles: [f64; 2],
}

#[derive(Serialize)]
struct Problem {
    name: String,
    reason: String,
}

impl Report {
    pub fn describe(&mut self, machine: &Machine) {
        self.groups.push(Setting {
            group: machine.group.name(),
            space: machine.space.to_string(),
            host: processor().unwrap_or_else(|| std::env::consts::ARCH.to_owned()),
            native: machine.compiler.to_string(),
        });
    }

    /// `rounds` is not empty.
    pub fn record(&mut self, trial: &Trial, rounds: &[Round]) {
        let [low, speed, high] = quartiles(rounds.iter().map(|round| round.native / round.einkorn));
        self.results.push(Row {
            group: trial.group.name(),
            case: trial.case.name,
            size: trial.size,
            bytes: trial.case.bytes.map(|bytes| bytes(trial.size)),
            rounds: rounds.len(),
            native_seconds: quartiles(rounds.iter().map(|round| round.native))[1],
            einkorn_seconds: quartiles(rounds.iter().map(|round| round.einkorn))[1],
            speed,
            speed_quartiles: [low, high],
        });
    }

    pub fn skip(&mut self, group: Group, cause: &Error) {
        self.skipped.push(Problem { name: group.name().to_owned(), reason: format!("{cause:#}") });
    }

    pub fn fail(&mut self, name: &str, cause: &Error) {
        self.failed.push(Problem { name: name.to_owned(), reason: format!("{cause:#}") });
    }

    /// Returns the absolute path.
    pub fn write_json(&self, path: &Path) -> Result<PathBuf> {
        let path = path::absolute(path)?;
        fs::write(&path, serde_json::to_string_pretty(self)? + "\n")
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    pub fn verdict(&self) -> Result<()> {
        let names: Vec<&str> = self.failed.iter().map(|problem| problem.name.as_str()).collect();
        ensure!(names.is_empty(), "failed: {}", names.join(", "));
        Ok(())
    }
}

const HEADINGS: [&str; 8] =
    ["case", "size", "native us", "einkorn us", "native GB/s", "einkorn GB/s", "speed", "quartiles"];

impl Row {
    fn cells(&self) -> [String; 8] {
        let rate = |seconds: f64| {
            self.bytes.map_or_else(String::new, |bytes| format!("{:.1}", bytes as f64 / seconds / 1e9))
        };
        let [low, high] = self.speed_quartiles;
        [
            self.case.to_owned(),
            size_label(self.size),
            format!("{:.2}", self.native_seconds * 1e6),
            format!("{:.2}", self.einkorn_seconds * 1e6),
            rate(self.native_seconds),
            rate(self.einkorn_seconds),
            format!("{:.3}", self.speed),
            format!("{low:.3}-{high:.3}"),
        ]
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Results (speed = native time / einkorn time, so above 1 einkorn is faster)\n")?;
        for Setting { group, space, host, native } in &self.groups {
            writeln!(f, "{group}: {space} on {host}\nagainst {native}\n")?;
            let rows = self.results.iter().filter(|row| row.group == *group);
            table(f, rows.clone())?;
            for (name, prefixes) in [("wide suite", &["wide_", "aside_"][..]), ("set aside", &["aside_"])] {
                let rows =
                    rows.clone().filter(|row| prefixes.iter().any(|prefix| row.case.starts_with(prefix)));
                if let Some(slowest) = rows.clone().min_by(|a, b| a.speed.total_cmp(&b.speed)) {
                    let count = rows.clone().count();
                    let mean = (rows.map(|row| row.speed.ln()).sum::<f64>() / count as f64).exp();
                    let Row { case, speed, .. } = slowest;
                    writeln!(
                        f,
                        "{name}: geometric mean {mean:.3} over {count} kernels; slowest {speed:.3}, {case}\n"
                    )?;
                }
            }
        }
        for (state, problems) in [("skipped", &self.skipped), ("FAILED", &self.failed)] {
            for Problem { name, reason } in problems {
                writeln!(f, "{name} {state}: {reason}")?;
            }
        }
        Ok(())
    }
}

/// Markdown, with the columns aligned.
fn table<'a>(f: &mut fmt::Formatter<'_>, rows: impl Iterator<Item = &'a Row>) -> fmt::Result {
    let mut lines = vec![HEADINGS.map(String::from)];
    lines.extend(rows.map(Row::cells));
    let widths: [usize; 8] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].len()).max().unwrap_or(0));
    lines.insert(1, widths.map(|width| "-".repeat(width)));
    for [name, numbers @ ..] in &lines {
        write!(f, "| {name:<0$} |", widths[0])?;
        for (cell, width) in numbers.iter().zip(&widths[1..]) {
            write!(f, " {cell:>width$} |")?;
        }
        writeln!(f)?;
    }
    writeln!(f)
}

fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let last = values.len() - 1;
    [1, 2, 3].map(|quarter| values[last * quarter / 4].midpoint(values[(last * quarter).div_ceil(4)]))
}

fn processor() -> Option<String> {
    let info = fs::read_to_string("/proc/cpuinfo").ok()?;
    let (_, model) = info.lines().find(|line| line.starts_with("model name"))?.split_once(':')?;
    Some(model.trim().to_owned())
}
