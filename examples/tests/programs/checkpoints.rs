//! The files of the mini-apps: restarts, and what h5py and VTK read in them.

use std::fs;
use std::path::Path;
use std::process::Command;

use einkorn_testing::skip;
use tempfile::TempDir;

use crate::amr::{self, amr};
use crate::harness::{assert_close, assert_refused, command, melt, on_each_gpu, rows, value};
use crate::hydro::{self, hydro};

const HYDRO: &str = "kh --cells 6 --time 1";
const MELT: &str = "--cells 3 --thermo 0";
const PIC: &str = "--cells 16 --per-cell 2";

fn pic(args: &str) -> Command {
    let mut pic = command("pic", env!("CARGO_BIN_EXE_pic"));
    pic.env("EINKORN_BACKEND", "serial").args(args.split_whitespace());
    pic
}

/// The command in a folder, with more arguments, and with MPI on some ranks.
#[cfg_attr(not(feature = "mpi"), expect(unused_variables))]
fn within(folder: &Path, ranks: usize, mut command: Command, args: &str) -> Command {
    command.args(args.split_whitespace());
    #[cfg(feature = "mpi")]
    if ranks > 1 {
        command = crate::harness::on_ranks(ranks, &command);
    }
    command.current_dir(folder);
    command
}

#[track_caller]
fn succeed(mut command: Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// `run` with another last step.
fn until(run: &str, steps: usize) -> Command {
    let mut words = Vec::from_iter(run.split(' ').map(str::to_owned));
    let place = words.iter().position(|word| word == "--steps").unwrap();
    words[place + 1] = steps.to_string();
    amr(&words.join(" "))
}

fn restarts_on(backend: &str) {
    let folder = &TempDir::new().unwrap();
    let (folder, there) = (folder.path(), format!("--backend {backend}"));
    for run in amr::RUNS {
        succeed(within(folder, 4, until(run, 6), &format!("--checkpoint a.h5 {there}")));
        assert_eq!(
            amr::state(&mut within(folder, 3, amr(run), "--restart a.h5")),
            amr::state(&mut amr(run)),
            "{run}"
        );
    }
    succeed(within(folder, 2, hydro(HYDRO), "--steps 5 --checkpoint h.h5"));
    assert_eq!(
        hydro::state(within(folder, 3, hydro(HYDRO), &format!("--restart h.h5 {there}"))),
        hydro::state(hydro(HYDRO))
    );

    succeed(within(folder, 1, melt(MELT), &format!("--steps 7 --checkpoint m.h5 {there}")));
    let [restarted, straight] = ["--restart m.h5", ""]
        .map(|more| rows(&within(folder, 1, melt(MELT), &format!("--steps 20 {more}")).output().unwrap()));
    assert_eq!(restarted[0][0], 7.0);
    assert_close(&restarted[1..], &straight[1..], "melt");

    succeed(within(folder, 1, pic(PIC), &format!("--steps 150 --checkpoint p.h5 {there}")));
    let [restarted, straight] = ["--restart p.h5", ""]
        .map(|more| value(&within(folder, 1, pic(PIC), more).output().unwrap(), "Growth rate"));
    assert!((restarted - straight).abs() < 2e-5, "{restarted} and {straight}");
}

#[test]
fn a_restart_goes_on_as_the_run_would_have_on_other_ranks_and_another_back_end() {
    restarts_on("threads:2");
}

on_each_gpu!(a_restart_goes_from_and_to_a_gpu: restarts_on);

#[test]
fn checkpoints_of_the_first_release_restart() {
    let folder = TempDir::new().unwrap();
    let restart = |command, bytes: &[u8], args: &str| {
        fs::write(folder.path().join("old.h5"), bytes).unwrap();
        within(folder.path(), 1, command, &format!("--restart old.h5 {args}"))
    };
    let run = amr::RUNS[0];
    assert_eq!(
        amr::state(&mut restart(amr(run), include_bytes!("../fixtures/amr.h5"), "")),
        amr::state(&mut amr(run))
    );
    let [restarted, straight] =
        [restart(hydro(HYDRO), include_bytes!("../fixtures/hydro.h5"), ""), hydro(HYDRO)]
            .map(|run| hydro::state(run).1);
    assert!(restarted.iter().zip(straight).all(|(a, b)| (a - b).abs() < 1e-12));
    let restarted =
        rows(&restart(melt(MELT), include_bytes!("../fixtures/melt.h5"), "--steps 9").output().unwrap());
    assert_close(&restarted[1..], &rows(&melt(MELT).args(["--steps", "9"]).output().unwrap())[1..], "melt");
    let [restarted, straight] = [restart(pic(PIC), include_bytes!("../fixtures/pic.h5"), ""), pic(PIC)]
        .map(|mut run| value(&run.output().unwrap(), "Growth rate"));
    assert!((restarted - straight).abs() < 2e-5);
}

#[test]
fn a_run_that_is_killed_leaves_its_latest_checkpoint() {
    let folder = TempDir::new().unwrap();
    let mut run =
        within(folder.path(), 1, hydro("kh --cells 6 --time 1e9"), "--checkpoint h.h5 --checkpoint-every 3")
            .spawn()
            .unwrap();
    while !folder.path().join("h.h5").exists() {
        assert!(run.try_wait().unwrap().is_none());
    }
    run.kill().and(run.wait()).unwrap();
    let steps =
        value(&within(folder.path(), 1, hydro(HYDRO), "--restart h.h5 --steps 0").output().unwrap(), "Steps");
    assert!(steps > 0.0 && steps % 3.0 == 0.0, "{steps}");
}

#[test]
fn a_checkpoint_of_another_run_is_refused() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    succeed(within(folder, 1, amr("--levels 1 --steps 0"), "--checkpoint a.h5"));
    succeed(within(folder, 1, hydro(HYDRO), "--steps 0 --checkpoint h.h5"));
    succeed(within(folder, 1, pic(PIC), "--steps 0 --checkpoint p.h5"));
    for (command, message) in [
        (amr("--restart a.h5"), "--block 8 --levels 1 --eos ideal"),
        (amr("--levels 1 --single --restart a.h5"), "float64, and not float32"),
        (amr("--restart h.h5"), "`amr/settings`"),
        (amr("--vtk no/such.vtkhdf"), "cannot write no/such.vtkhdf"),
        (hydro("sod --restart h.h5"), "another problem"),
        (hydro("kh --cells 7 --restart h.h5"), "[6, 6], and not [7, 7]"),
        (pic("--restart p.h5"), "--cells 16 --per-cell 2"),
        (melt("--restart missing.h5"), "cannot read missing.h5"),
    ] {
        assert_refused(&within(folder, 1, command, "").output().unwrap(), message);
    }
}

#[test]
fn h5py_and_vtk_read_the_files_and_find_sedovs_profile() {
    if !Command::new("python3")
        .args(["-c", "import h5py, vtk"])
        .output()
        .is_ok_and(|output| output.status.success())
    {
        skip("Python has no h5py or no vtk");
    }
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    succeed(within(
        folder,
        2,
        amr("--block 4 --levels 4 --time 0.12"),
        "--vtk flat.vtkhdf --checkpoint flat.h5",
    ));
    succeed(within(folder, 2, amr("--dimensions 3 --block 4 --levels 2 --time 0.3"), "--vtk solid.vtkhdf"));
    succeed(within(folder, 2, amr("--levels 0 --steps 0"), "--vtk one.vtkhdf"));
    succeed(within(
        folder,
        2,
        hydro("sod --cells 10 --time 0.1"),
        "--vtk sod.vtkhdf --checkpoint sod.h5 --npy sod.npy",
    ));
    succeed(within(folder, 1, melt(MELT), "--steps 2 --vtk melt.vtkhdf --checkpoint melt.h5"));
    succeed(within(folder, 1, pic(PIC), "--steps 2 --vtk pic.vtkhdf --checkpoint pic.h5"));
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("read_files.py")]).current_dir(folder);
    succeed(python);
}
