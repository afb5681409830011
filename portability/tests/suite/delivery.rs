//! A kernel's panic reaches the thread that launched it, spoils only what depends on it, and is never lost.

use std::sync::OnceLock;
use std::thread::scope;

use einkorn::ErrorKind::{Panic, Poisoned};
use einkorn::prelude::*;
use einkorn::{DualView, Result};
use einkorn_testing::{child, printed};

use crate::support::{Triple, fails, in_child, is_child, panic_of, scaled};

/// Launches a kernel that touches no view, and panics.
fn fail(space: &ExecutionSpace) -> Result<()> {
    space.parallel_for("check", 0..4, (), |i, ()| assert!(i != 2, "the check fails"))
}

fn increment(space: &ExecutionSpace, view: &mut View<u32, 1>) -> Result<()> {
    space.parallel_for("increment", 0..view.len(), view, |_, x| *x += 1)
}

/// Ends the way that `ENDING` says, after a panic that a GPU has not reported yet.
fn end_badly(name: &str) -> Result<()> {
    static KEPT: OnceLock<ExecutionSpace> = OnceLock::new();
    let (space, ending) = (ExecutionSpace::open(name)?, std::env::var("ENDING").unwrap());
    let launched = fail(&space);
    assert_eq!(launched.is_ok(), space.is_gpu());
    match &*ending {
        "drop" => {}
        "exit" => std::process::exit(0),
        "static" => _ = KEPT.set(space),
        "forget" => std::mem::forget(space),
        "instance" => _ = space.fence().and(fail(&space.instance()?)),
        "thread" => _ = space.fence().and(scope(|scope| scope.spawn(|| fail(&space)).join().unwrap())),
        "own status" => std::process::exit(3),
        _ => _ = space.fence(),
    }
    Ok(())
}

on_every_space!(
    fn a_panic_that_no_call_returns_fails_the_process(space: &ExecutionSpace) -> Result<()> {
        if is_child() {
            return end_badly(space.name());
        }
        let run = |ending| child().env("ENDING", ending).output().unwrap();
        for ending in ["drop", "exit", "static", "forget", "instance", "thread"] {
            // A CPU has returned the error from the launch.
            let (output, is_lost) = (run(ending), space.is_gpu());
            let told = printed(&output).matches("kernel \"check\" panicked").count();
            assert_eq!(
                (output.status.code(), told),
                (Some(101 * i32::from(is_lost)), is_lost.into()),
                "{ending}: {}",
                printed(&output)
            );
        }
        assert_eq!([run("own status").status.code(), run("fence").status.code()], [Some(3), Some(0)]);
        Ok(())
    }

    fn each_thread_gets_the_panic_of_its_own_kernel(space: &ExecutionSpace) -> Result<()> {
        let mut theirs = View::from_slice(space, [2], &[1, 2])?;
        let launched = fail(space);
        scope(|scope| {
            let sound = || increment(space, &mut theirs).and_then(|()| space.fence());
            scope.spawn(sound).join().unwrap()?;
            let failing = || panic_of(space, space.parallel_for("other", 0..1, (), |_, ()| panic!()));
            assert_eq!(scope.spawn(failing).join().unwrap().label(), "other");
            Ok::<_, einkorn::Error>(())
        })?;
        assert_eq!(panic_of(space, launched).label(), "check");
        assert_eq!(theirs.to_vec()?, [2, 3]);
        Ok(())
    }

    fn a_fence_returns_the_panic_of_a_thread_that_has_ended(space: &ExecutionSpace) -> Result<()> {
        let launched = scope(|scope| scope.spawn(|| fail(space)).join().unwrap());
        assert_eq!(panic_of(space, launched).label(), "check");
        Ok(())
    }

    fn a_panic_spares_what_another_instance_made_of_finished_work(space: &ExecutionSpace) -> Result<()> {
        let (other, mut x, mut y) =
            (space.instance()?, View::zeros(space, [2])?, View::from_slice(space, [2], &[10, 20])?);
        increment(space, &mut x)?;
        other.parallel_for("consume", 0..2, (&x, &mut y), |i, (x, y)| *y += x[i])?;
        space.fence()?;
        panic_of(space, fail(space));
        other.fence()?;
        assert_eq!(y.to_vec()?, [11, 21]);
        Ok(())
    }

    fn a_copy_behind_a_panic_is_spoilt_only_by_its_source(space: &ExecutionSpace) -> Result<()> {
        let [mut spoilt, mut of_spoilt, mut of_sound] =
            [(); 3].map(|()| View::<u32, 1>::zeros(space, [2]).unwrap());
        // It is still being written, on another instance.
        let (other, mut sound) = (space.instance()?, View::from_slice(space, [2], &[6, 7])?);
        increment(&other, &mut sound)?;
        let launched = space.parallel_for("spoil", 0..2, &mut spoilt, |_, _| panic!());
        deep_copy(&mut of_sound, &sound)?;
        let copied = deep_copy(&mut of_spoilt, &spoilt);
        assert_eq!(panic_of(space, launched).label(), "spoil");
        assert_eq!(of_sound.to_vec()?, [7, 8]);
        fails(copied.and_then(|()| of_spoilt.to_vec()), Poisoned, &["\"spoil\""]);
        Ok(())
    }

    fn a_dual_view_keeps_what_the_host_wrote(space: &ExecutionSpace) -> Result<()> {
        let mut dual = DualView::new(View::<u32, 1>::zeros(space, [2])?);
        dual.host_mut()?.as_mut_slice().unwrap().copy_from_slice(&[7, 8]);
        let launched = fail(space);
        dual.device()?;
        panic_of(space, launched);
        assert_eq!(dual.device_mut()?.to_vec()?, [7, 8]);
        assert_eq!(dual.host()?.as_slice().unwrap(), [7, 8]);
        Ok(())
    }

    /// The reduction leaves a 1 where a scan counts its tiles.
    fn recovering_from_panics_does_not_disturb_a_scan(space: &ExecutionSpace) -> Result<()> {
        let scans = || {
            for _ in 0..scaled(space, 300, 5, 25) {
                space.parallel_reduce("prime", 0..1, (), Sum, |_, ()| {
                    std::array::from_fn::<u64, 32, _>(|k| (k == 0).into())
                })?;
                let scan = || space.parallel_scan("scan", 0..4000, (), Sum, 0_u64, |_, ()| 1, |_, _, ()| ());
                fails(fail(space).and_then(|()| scan()), Panic, &["the check fails"]);
                assert_eq!(scan()?, 4000);
            }
            Ok(())
        };
        scope(|scope| {
            let (scanner, other) = (scope.spawn(scans), space.instance()?);
            while !scanner.is_finished() {
                panic_of(&other, fail(&other));
            }
            scanner.join().unwrap()
        })
    }

    fn a_panic_under_a_lock_does_not_stop_another_instance(space: &ExecutionSpace) -> Result<()> {
        let add = |space: &ExecutionSpace, cells: &mut View<Triple, 1>, term: Triple| {
            space.parallel_for("add", 0..cells.len(), cells.atomic(), move |i, cells| cells.at(i).add(term))
        };
        // So many cells that some share a lock.
        let (other, n) = (space.instance()?, scaled(space, 1 << 18, 1 << 12, 1 << 10));
        let (mut spoilt, mut sound) = (View::zeros(space, [n])?, View::zeros(&other, [n])?);
        let launched = add(space, &mut spoilt, Triple::FORBIDDEN);
        add(&other, &mut sound, Triple(1, 2, 3))?;
        assert!(sound.to_vec()?.iter().all(|&cell| cell == Triple(1, 2, 3)));
        assert_eq!(panic_of(space, launched).message(), "a forbidden triple");
        Ok(())
    }

    fn an_error_keeps_its_place_under_a_later_panic_hook(space: &ExecutionSpace) -> Result<()> {
        if !is_child() {
            let printed = in_child(&[]);
            assert_eq!(printed.matches("the hook ran").count(), 3, "{printed}");
            return Ok(());
        }
        for _ in 0..3 {
            std::panic::set_hook(Box::new(|_| println!("the hook ran")));
            assert_eq!(panic_of(space, fail(space)).file(), file!());
            assert!(std::panic::catch_unwind(|| panic!()).is_err());
            (0..100).try_for_each(|_| space.parallel_for("idle", 0..1, (), |_, ()| ()))?;
        }
        Ok(())
    }
);
