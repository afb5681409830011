//! Views between ranks. Each test starts a job of itself.

use std::array::from_fn;

use einkorn::mpi::{Communicator, Grid, Halo};
use einkorn::prelude::*;
use einkorn::{ErrorKind, LayoutLeft, Result};
use mpi::topology::SimpleCommunicator;

use crate::mpirun::mpirun;
use crate::particles::Ions;
use crate::support::{assert_same, fails, indices, tag};
use einkorn_testing::{is_child, is_hardware, test_name};

/// Whether the job succeeded, and what it printed.
fn job(ranks: usize, variables: &[(&str, &str)]) -> (bool, String) {
    let mut job = mpirun(ranks);
    job.arg(std::env::current_exe().unwrap()).args([&test_name(), "--exact", "--nocapture"]);
    let output = job.env("EINKORN_SUITE_CHILD", "1").envs(variables.iter().copied()).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn numbers(rank: usize, len: usize) -> Vec<u64> {
    (0..len).map(|k| tag([rank, k])).collect()
}

fn messages(world: &Communicator, space: &ExecutionSpace) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    for n in [0, 1, 3, 200] {
        let own = View::from_slice(space, [n, n], &numbers(rank, n * n))?;
        let mut theirs = View::<u64, 2, LayoutLeft>::zeros(space, [n, 2 * n])?;
        let mut odd = theirs.slice_mut((.., (1..2 * n).step_by(2)))?;
        let (receiving, sending) =
            (world.start_receive(&mut odd, previous, 7)?, world.start_send(&own, next, 7)?);
        receiving.wait().and(sending.wait())?;
        let spread: Vec<_> = numbers(previous, n * n).into_iter().flat_map(|number| [0, number]).collect();
        assert_same(&theirs.to_vec()?, &spread, n);

        let mut plain = View::<u64, 1>::zeros(space, [n * n])?;
        if rank == 0 {
            world.send(&own, next, 1)?;
        } else if rank == 1 {
            let mut longer = View::<u64, 1>::zeros(space, [n * n + 1])?;
            fails(world.receive(&mut longer, 0, 1), ErrorKind::ShapeMismatch, &["rank 0 sent"]);
            world.receive(&mut plain, 0, 1)?;
            assert_same(&plain.to_vec()?, &numbers(0, n * n), n);
        }

        // Neither guard is waited for.
        drop((world.start_receive(&mut plain, previous, 8)?, world.start_send(&own, next, 9)?));
        world.receive(&mut plain, previous, 9)?;
        assert_same(&plain.to_vec()?, &numbers(previous, n * n), n);
    }
    let x = View::<u8, 1>::zeros(space, [1])?;
    fails(world.send(&x, size, 0), ErrorKind::Mpi, &["no rank"]);
    fails(world.send(&x, next, 1 << 15), ErrorKind::Mpi, &["tag"]);
    fails(world.send(&x.view().restride([1 << 31], [0])?, next, 0), ErrorKind::TooLarge, &["2 GiB"]);
    world.barrier()
}

fn reductions(world: &Communicator, space: &ExecutionSpace) -> Result<()> {
    let mut x = View::from_slice(space, [4, 3], &numbers(world.rank(), 12))?;
    world.all_reduce(&mut *x.slice_mut((.., 1))?, Sum)?;
    let total = |k| (0..world.size()).map(|rank| tag([rank, k])).sum();
    let expected: Vec<_> =
        (0..12).map(|k| if k % 3 == 1 { total(k) } else { tag([world.rank(), k]) }).collect();
    assert_eq!(x.to_vec()?, expected);
    let mut uneven = View::<u64, 1>::zeros(space, [world.rank()])?;
    fails(world.all_reduce(&mut uneven, Sum), ErrorKind::ShapeMismatch, &["different sizes"]);
    let own = [if world.rank() == 1 { f64::NAN } else { world.rank() as f64 }, -(world.rank() as f64)];
    assert_eq!(world.all_reduce_value(own, Min)?, [0.0, 1.0 - world.size() as f64]);
    Ok(())
}

/// Two exchanges at once, against the value that each cell's place in the whole grid gives it.
fn halo<const N: usize>(
    world: &Communicator,
    space: &ExecutionSpace,
    extents: [usize; N],
    is_periodic: [bool; N],
    widths: [usize; N],
) -> Result<()> {
    let grid = Grid::new(world, extents, is_periodic)?;
    let own = grid.own();
    let local = from_fn(|axis| own[axis].len() + 2 * widths[axis]);
    // The values where up to this many axes may be outside the rank's cells.
    let values = |most: usize| -> Vec<u64> {
        let value = |at: [usize; N]| {
            let global: [_; N] = from_fn(|axis| (own[axis].start + at[axis]).wrapping_sub(widths[axis]));
            let outside = (0..N).filter(|&axis| !own[axis].contains(&global[axis])).count();
            let exists = (0..N).all(|axis| is_periodic[axis] || global[axis] < extents[axis]);
            let wrapped: [_; N] = from_fn(|axis| {
                global[axis].wrapping_add(widths[axis].max(1) * extents[axis]) % extents[axis]
            });
            if outside <= most && exists { tag(wrapped) } else { 0 }
        };
        indices(local).into_iter().map(value).collect()
    };
    let mut star = View::from_slice(space, local, &values(0))?.with_origin(widths.map(|n| -(n as isize)));
    let mut full = View::<_, N, LayoutLeft>::from_slice(space, local, &values(0))?;
    let (first, second) = (grid.start_exchange(&star, Halo::Faces)?, grid.start_exchange(&full, Halo::Full)?);
    if world.rank().is_multiple_of(2) {
        second.finish(&mut full).and(first.finish(&mut star))?;
    } else {
        first.finish(&mut star).and(second.finish(&mut full))?;
    }
    assert_same(&star.to_vec()?, &values(1), extents);
    assert_same(&full.to_vec()?, &values(N), extents);
    let all = (world.rank() == 0).then(|| indices(extents).into_iter().map(tag).collect());
    assert_eq!(grid.gather(&star)?, all);
    Ok(())
}

fn grids(world: &Communicator, space: &ExecutionSpace) -> Result<()> {
    halo(world, space, [9, 11], [true, false], [2, 1])?;
    halo(world, space, [2, 40], [true, true], [2, 3])?;
    halo(world, space, [8, 8], [false, true], [0, 2])?;
    halo(world, space, [5, 6, 7], [true, true, false], [1, 1, 1])?;
    halo(world, space, [1, 24], [true, true], [3, 2])?;
    halo(world, space, [2, 24, 3], [true, false, true], [5, 1, 4])?;
    fails(Grid::new(world, [1, 1], [true; 2]), ErrorKind::ShapeMismatch, &["cannot be divided"]);
    let grid = Grid::new(world, [world.size()], [true])?;
    let start = |len| grid.start_exchange(&*View::<u64, 1>::zeros(space, [len])?, Halo::Faces);
    fails(start(2), ErrorKind::ShapeMismatch, &["on both sides"]);
    fails(start(5), ErrorKind::ShapeMismatch, &["cannot fill 2"]);

    // The tags come round to those of an exchange that was dropped.
    drop(start(3)?);
    for round in 1..if space.name() == "serial" { 410 } else { 2 } {
        let mut u = View::from_slice(space, [3], &[0, round, 0_u64])?;
        grid.start_exchange(&u, Halo::Faces)?.finish(&mut u)?;
        assert_eq!(u.to_vec()?, [round; 3]);
    }
    // Some that are under way at once have the same tags.
    let begin = |round| {
        let u = View::from_slice(space, [3], &[0, round, 0_u64])?;
        Ok((round, grid.start_exchange(&u, Halo::Faces)?, u))
    };
    let all = (0..if space.name() == "serial" { 410 } else { 2 }).map(begin).collect::<Result<Vec<_>>>()?;
    for (round, exchange, mut u) in all.into_iter().rev() {
        exchange.finish(&mut u)?;
        assert_eq!(u.to_vec()?, [round; 3]);
    }

    // Rank 0 waits in another communicator for neighbours that are waiting for its cells.
    let (other, mut u) =
        (Communicator::new(&SimpleCommunicator::world())?, View::<u64, 1>::zeros(space, [3])?);
    let exchange = grid.start_exchange(&u, Halo::Faces)?;
    match world.rank() {
        0 => other.barrier().and(exchange.finish(&mut u))?,
        _ => exchange.finish(&mut u).and(other.barrier())?,
    }
    Ok(())
}

fn migrations(world: &Communicator, space: &ExecutionSpace) -> Result<()> {
    let (rank, size) = (world.rank(), world.size() as u32);
    // Rank 0 starts with none.
    let ids = |rank: usize| Vec::from_iter((0..rank * 150).map(|k| (k * k + 7 * rank) as u32 % 1000));
    let mut ions = Ions::new(space, &ids(rank))?;
    let own = Vec::from_iter((0..world.size()).flat_map(ids).filter(|id| id % size == rank as u32));
    world.migrate(space, &mut ions, move |i, ions| (ions.id[i] % size) as usize)?;
    ions.assert_are(&own)?;

    let (is_odd, kind) = (rank == 1, if rank == 1 { ErrorKind::Panic } else { ErrorKind::Mpi });
    fails(
        world.migrate(space, &mut ions, move |_, _| if is_odd { size as usize } else { 0 }),
        kind,
        &["out of bounds"],
    );
    let spin = ions.spin.take_if(|_| is_odd);
    fails(
        world.migrate(space, &mut ions, |_, _| 0),
        ErrorKind::ShapeMismatch,
        &["but rank 1 has particles of"],
    );
    ions.spin = ions.spin.or(spin);
    ions.assert_are(&own)?;
    world.migrate(space, &mut ions, |_, _| 1)?;
    assert_eq!(ions.id.len(), if is_odd { (0..world.size()).flat_map(ids).count() } else { 0 });
    Ok(())
}

#[cfg(feature = "hdf5")]
fn files(world: &Communicator, space: &ExecutionSpace) -> Result<()> {
    use einkorn::hdf5::{Part, Reader, Writer};

    let (rank, size) = (world.rank(), world.size());
    let path =
        std::env::temp_dir().join(format!("einkorn-{}.h5", world.all_reduce_value(std::process::id(), Min)?));
    let own = Grid::new(world, [5, 7], [false; 2])?.own();
    let all = View::<_, 2, LayoutLeft>::from_slice(
        space,
        [5, 7],
        &Vec::from_iter(indices([5, 7]).into_iter().map(tag)),
    )?;
    let ids = |rank: usize| Vec::from_iter((0..3 * rank as u32).map(|k| 100 * rank as u32 + k));
    let mut file = Writer::create_together(world, &path)?;
    file.save_part("grid", &all.slice(own.clone())?, &Part::new([5, 7], own))?;
    file.save_stacked("ions", &Ions::new(space, &ids(rank))?)?;
    file.save_value("rank", rank)?;
    file.finish()?;

    let file = Reader::open(&path)?;
    assert_eq!(
        (file.view::<u64, 2>(space, "grid")?.to_vec()?, file.value::<usize>("rank")?),
        (all.to_vec()?, 0)
    );
    let (part, mut ions) = (Part::share(file.extents("ions/id")?[0], rank, size), Ions::new(space, &[])?);
    let [own] = part.own();
    einkorn::particles::resize(&mut ions, own.len())?;
    file.load_part("ions", &mut ions, &part)?;
    ions.assert_are(&Vec::from_iter((0..size).flat_map(ids))[own])?;

    let mut file = Writer::create_together(world, &path)?;
    fails(
        file.save_part("same", &all, &Part::new([5, 7], all.indices())),
        ErrorKind::ShapeMismatch,
        &["ranks 0 and 1 overlap"],
    );
    fails(
        file.save(if rank == 1 { "odd" } else { "even" }, &all),
        ErrorKind::ShapeMismatch,
        &["another rank is not"],
    );
    fails(file.finish(), ErrorKind::ShapeMismatch, &["overlap"]);
    let kind = if rank == 0 { ErrorKind::File } else { ErrorKind::Mpi };
    fails(Writer::create_together(world, "no/such/folder.h5"), kind, &["no/such/folder.h5"]);
    assert!(Reader::open(&path)?.has("ions"));
    world.barrier()?;
    _ = std::fs::remove_file(&path);
    Ok(())
}

/// Rank 1 differs from the others, who are all its neighbours.
fn disagreements(world: &Communicator, space: &ExecutionSpace) -> Result<()> {
    let is_odd = world.rank() == 1;
    let words = ["rank 0 has a grid of [12, 12]", "rank 1 has a grid of [12, 13]"];
    fails(Grid::new(world, [12, 12 + usize::from(is_odd)], [true; 2]), ErrorKind::ShapeMismatch, &words);

    let grid = Grid::new(world, [12, 12], [true; 2])?;
    let exchange = |halo, width: usize, surplus: usize| {
        let extents = grid.own().map(|cells| cells.len() + 2 * width + surplus);
        let mut u = View::<u64, 2>::uninit(space, extents)?.fill(1 + world.rank() as u64)?;
        let outcome = grid.start_exchange(&u, halo).and_then(|exchange| exchange.finish(&mut u));
        assert!(outcome.is_ok() || u.to_vec()?.iter().all(|&cell| cell == 1 + world.rank() as u64));
        outcome
    };
    let cases = [
        ((Halo::Full, 1, 0), ["`Halo::Faces` of [1, 1]", "`Halo::Full` of [1, 1]"]),
        ((Halo::Faces, 2, 0), ["of [1, 1]", "of [2, 2]"]),
        ((Halo::Faces, 0, 0), ["of [1, 1]", "of [0, 0]"]),
        ((Halo::Faces, 1, 1), if is_odd { ["on both sides"; 2] } else { ["neighbour 1", "does not suit"] }),
    ];
    for (odd, words) in cases {
        let (halo, width, surplus) = if is_odd { odd } else { (Halo::Faces, 1, 0) };
        fails(exchange(halo, width, surplus), ErrorKind::ShapeMismatch, &words);
    }
    halo(world, space, [12, 12], [true; 2], [1, 1])
}

on_every_space!(
    fn messages_reductions_and_halos_arrive(space: &ExecutionSpace) -> Result<()> {
        if is_child() {
            einkorn::mpi::run(|world| {
                [
                    messages,
                    reductions,
                    grids,
                    disagreements,
                    migrations,
                    #[cfg(feature = "hdf5")]
                    files,
                ]
                .iter()
                .try_for_each(|test| test(world, space))
            });
            return Ok(());
        }
        // MPI can read the emulator's memory, as a library that is aware of GPUs reads theirs.
        let is_direct = space.name() == "emulator:64";
        let ranks = if is_hardware(space) { 2 } else { 3 + usize::from(space.is_gpu()) };
        let (success, printed) = job(ranks, &[("EINKORN_MPI_GPU_AWARE", if is_direct { "1" } else { "" })]);
        assert!(success && printed.matches("1 passed").count() == ranks, "{printed}");
        Ok(())
    }
);

#[test]
fn an_error_or_a_panic_on_one_rank_ends_the_job() {
    if is_child() {
        return einkorn::mpi::run(|world| match (world.rank(), &*std::env::var("ENDING").unwrap()) {
            (1, "panic") => panic!("rank one gives up"),
            (1, _) => Err("rank one gives up".to_owned()),
            _ => world.barrier().map_err(|cause| cause.to_string()),
        });
    }
    for ending in ["error", "panic"] {
        let (success, printed) = job(2, &[("ENDING", ending)]);
        assert!(
            !success && printed.contains("rank one gives up") && printed.contains("rank 1: "),
            "{printed}"
        );
    }
}

#[cfg(feature = "profile")]
#[test]
fn a_tool_of_kokkos_is_finalised_while_mpi_still_runs() {
    if is_child() {
        return einkorn::mpi::run(|_| ExecutionSpace::open("serial").map(drop));
    }
    let (_folder, library) = crate::support::profiler();
    let (success, printed) = job(2, &[("KOKKOS_TOOLS_LIBS", &library)]);
    assert!(success && printed.matches("tool: finalize\n").count() == 2, "{printed}");
}

#[test]
fn two_threads_reduce_at_once_in_any_order() {
    #[derive(Clone, Copy)]
    struct SumModulo(u64);

    impl Reducer<u64> for SumModulo {
        fn identity(&self) -> u64 {
            0
        }

        fn join(&self, a: u64, b: u64) -> u64 {
            (a + b) % self.0
        }
    }

    if !is_child() {
        let (success, printed) = job(2, &[]);
        return assert!(success && printed.matches("1 passed").count() == 2, "{printed}");
    }
    let (_universe, level) = mpi::initialize_with_threading(mpi::Threading::Multiple).unwrap();
    if level != mpi::Threading::Multiple {
        einkorn_testing::skip("this MPI serves one thread only");
    }
    let both_exist = std::sync::Barrier::new(2);
    let new = || Communicator::new(&SimpleCommunicator::world()).unwrap();
    let reduce = |world: Communicator, thread: usize, modulus| {
        both_exist.wait();
        // The ranks start with different threads.
        if world.rank() == thread {
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        assert_eq!(world.all_reduce_value(6, SumModulo(modulus)).unwrap(), 12 % modulus);
    };
    let first = new();
    std::thread::scope(|scope| {
        scope.spawn(|| reduce(new(), 1, 7));
        reduce(first, 0, 11);
    });
}
