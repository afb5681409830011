//! `EINKORN_TRACE`: a timeline in the JSON format of Chrome's traces, which Perfetto opens. Events are written as they
//! happen, and the format allows for a file that is cut short.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use json_escape::escape_str;

use super::{Change, Listener, Task};
use crate::launcher::{self, variable};
use crate::{Buffer, Place, Result, locked};

struct Trace {
    path: PathBuf,
    process: usize,
    epoch: Instant,
    output: Mutex<Output>,
}

struct Output {
    /// The file, until it is complete or a write has failed.
    file: io::Result<Option<BufWriter<File>>>,
    /// The number of each track, by name.
    tracks: HashMap<String, usize>,
    /// The bytes in use on the host and on each device.
    live: HashMap<String, usize>,
}

pub(super) fn start() -> Result<Option<Box<dyn Listener>>> {
    let Some(mut path) = variable("EINKORN_TRACE").map(PathBuf::from) else { return Ok(None) };
    let rank = launcher::rank();
    if let Some(rank) = rank {
        let ending = path.extension().unwrap_or("json".as_ref()).display().to_string();
        path.set_extension(format!("{rank}.{ending}"));
    }
    let process = rank.unwrap_or(0);
    let name = format!(r#"{{"ph":"M","name":"process_name","pid":{process},"args":{{"name":"einkorn"}}}}"#);
    let file =
        File::create(&path).map(BufWriter::new).and_then(|mut file| write!(file, "[{name}").map(|()| file));
    let file =
        file.map_err(|cause| err!(System, "EINKORN_TRACE: cannot write {}: {cause}", path.display()))?;
    let output = Mutex::new(Output { file: Ok(Some(file)), tracks: HashMap::new(), live: HashMap::new() });
    Ok(Some(Box::new(Trace { path, process, epoch: Instant::now(), output })))
}

impl Output {
    /// Adds an event with these fields.
    fn write(&mut self, fields: fmt::Arguments<'_>) {
        if let Ok(Some(file)) = &mut self.file
            && let Err(cause) = write!(file, ",\n{{{fields}}}")
        {
            self.file = Err(cause);
        }
    }
}

impl Trace {
    fn microseconds(&self, moment: Instant) -> f64 {
        1e6 * (moment - self.epoch).as_secs_f64()
    }
}

impl Listener for Trace {
    fn takes_device_times(&self) -> bool {
        true
    }

    fn time(&self, task: &Task, is_device: bool, start: Instant, time: Duration) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));
        let name = match task.instance.filter(|_| is_device) {
            Some(instance) => format!("{}, instance {instance}", task.space),
            None => format!("host thread {}", THREAD.with(|number| *number)),
        };
        let (mut output, pid) = (locked(&self.output), self.process);
        let next = output.tracks.len() + 1;
        let tid = *output.tracks.entry(name.clone()).or_insert(next);
        let track = format_args!(r#""pid":{pid},"tid":{tid}"#);
        if tid == next {
            output.write(format_args!(r#""ph":"M","name":"thread_name",{track},"args":{{"name":"{name}"}}"#));
        }
        let (label, kind) = (escape_str(&task.label), format!("{:?}", task.kind).to_lowercase());
        let when =
            format_args!(r#""ts":{:.3},"dur":{:.3}"#, self.microseconds(start), 1e6 * time.as_secs_f64());
        let more = format_args!(r#""args":{{"space":"{}","bytes":{}}}"#, task.space, task.bytes);
        output.write(format_args!(r#""ph":"X","name":"{label}","cat":"{kind}",{track},{when},{more}"#));
    }

    fn memory(&self, buffer: &Buffer, change: Change) {
        let place = if buffer.place() == Place::Device { buffer.space().name() } else { "host" };
        let (mut output, now) = (locked(&self.output), self.microseconds(Instant::now()));
        let live = output.live.entry(place.to_owned()).or_default();
        *live = if change == Change::Allocated { *live + buffer.size() } else { *live - buffer.size() };
        let (live, pid) = (*live, self.process);
        if change != Change::Unlabelled {
            output.write(format_args!(
                r#""ph":"C","name":"{place}","pid":{pid},"ts":{now:.3},"args":{{"bytes":{live}}}"#
            ));
        }
    }

    fn finish(&self) {
        let close = |mut file: BufWriter<File>| writeln!(file, "]").and_then(|()| file.flush());
        if let Err(cause) = std::mem::replace(&mut locked(&self.output).file, Ok(None))
            .and_then(|file| file.map_or(Ok(()), close))
        {
            _ = writeln!(io::stderr(), "einkorn: the trace {} is incomplete: {cause}", self.path.display());
        }
    }
}
