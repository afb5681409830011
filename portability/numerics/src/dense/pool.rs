//! Lends a space's threads to rayon, for a library that has no other way to run in parallel.

use std::sync::{Mutex, mpsc};

use einkorn::{ExecutionSpace, Result, interop};

/// Runs `work` in a rayon pool whose workers are so many of the space's threads, and waits for it. The calling thread is in no pool.
pub(super) fn in_pool(
    space: &ExecutionSpace,
    label: &str,
    threads: usize,
    work: impl FnOnce() + Send + 'static,
) -> Result<()> {
    let (mut workers, (sender, panics)) = (Vec::new(), mpsc::channel());
    let builder = rayon_core::ThreadPoolBuilder::new().num_threads(threads);
    let builder = builder.panic_handler(move |panic| _ = sender.send(panic)).spawn_handler(|worker| {
        workers.push(worker);
        Ok(())
    });
    // The pool is dropped at once, so its workers return when `work` has ended.
    builder.build().expect("it starts no thread").spawn(work);
    let shared = Mutex::new((workers, panics));
    let lock = || shared.lock().expect("no thread panics with the lock");
    interop::on_threads(space, label, threads, |_, _| {
        let worker = lock().0.pop();
        worker.expect("each thread has one").run();
        let panic = lock().1.try_recv();
        if let Ok(panic) = panic {
            std::panic::resume_unwind(panic);
        }
    })
}
