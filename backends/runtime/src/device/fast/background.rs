//! The thread that compiles specialised copies. It exists only while it has work.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::thread::{self, JoinHandle};

use crate::locked;

type Work = Box<dyn FnOnce() + Send>;

struct Compiler {
    waiting: VecDeque<Work>,
    is_running: bool,
    /// The latest thread, and the process that started it. A child of `fork` does not have the thread.
    thread: Option<(JoinHandle<()>, u32)>,
}

static COMPILER: Mutex<Compiler> =
    Mutex::new(Compiler { waiting: VecDeque::new(), is_running: false, thread: None });

/// Has `work` done in the background. It may be dropped instead, which only costs speed.
pub(super) fn compile(work: impl FnOnce() + Send + 'static) {
    let mut compiler = locked(&COMPILER);
    compiler.waiting.push_back(Box::new(work));
    if !compiler.is_running {
        let thread = thread::Builder::new().name("einkorn-compile".to_owned()).spawn(|| {
            std::iter::from_fn(next).for_each(|work| work());
        });
        compiler.is_running = thread.is_ok();
        compiler.thread = thread.ok().map(|thread| (thread, std::process::id()));
    }
}

fn next() -> Option<Work> {
    let mut compiler = locked(&COMPILER);
    compiler.is_running = !compiler.waiting.is_empty();
    compiler.waiting.pop_front()
}

/// Drops the work that has not begun, and waits for the rest. The driver must not be shut down while it compiles.
pub(in crate::device) fn finish_compiling() {
    let (waiting, thread) = {
        let mut compiler = locked(&COMPILER);
        (std::mem::take(&mut compiler.waiting), compiler.thread.take())
    };
    match thread {
        // Neither the thread nor the driver works in a child of `fork`.
        Some((thread, process)) if process != std::process::id() => std::mem::forget((thread, waiting)),
        Some((thread, _)) => _ = thread.join(),
        None => {}
    }
}
