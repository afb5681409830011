//! Mistakes that are errors before anything runs.

use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};

use crate::support::{fails, is_hardware, skip};

on_every_space!(
    fn running_out_of_memory_is_an_error(space: &ExecutionSpace) -> Result<()> {
        let words = [space.name(), "out of memory", "1152921504606846976 bytes"];
        fails(View::<u8, 1>::zeros(space, [1 << 60]), ErrorKind::OutOfMemory, &words);
        fails(View::<u8, 1>::zeros(space, [isize::MAX as usize]), ErrorKind::OutOfMemory, &[]);
        assert_eq!(View::<u8, 1>::zeros(space, [2])?.to_vec()?, [0, 0]);
        Ok(())
    }

    /// Other tests may need the memory meanwhile, so this one asks to be run alone.
    fn huge_views_exhaust_a_gpu_and_give_it_back(space: &ExecutionSpace) -> Result<()> {
        if !is_hardware(space) || std::env::var("RUST_TEST_THREADS").as_deref() != Ok("1") {
            skip("it fills a real GPU, and needs RUST_TEST_THREADS=1");
        }
        let mut views = Vec::new();
        let refusal: Result<()> = (|| {
            loop {
                views.push(View::<u8, 1>::zeros(space, [1 << 31])?);
            }
        })();
        fails(refusal, ErrorKind::OutOfMemory, &[space.name()]);
        let half = views.len() << 30;
        drop(views);
        assert_eq!(View::<u8, 1>::zeros(space, [half])?.len(), half);
        Ok(())
    }

    fn sizes_that_overflow_are_errors(space: &ExecutionSpace) -> Result<()> {
        fails(View::<u8, 2>::zeros(space, [1 << 32, 1 << 32]), ErrorKind::TooLarge, &["4294967296"]);
        fails(View::<f64, 1>::zeros(space, [1 << 61]), ErrorKind::TooLarge, &["8-byte"]);
        fails(View::<u8, 1>::zeros(space, [1 << 63]), ErrorKind::TooLarge, &[]);
        fails(View::<(), 2>::zeros(space, [1 << 32, 1 << 32]), ErrorKind::TooLarge, &[]);
        fails(View::<u8, 2>::from_slice(space, [1 << 32, 1 << 32], &[]), ErrorKind::TooLarge, &[]);
        let launch = space.parallel_for("endless", [0..1 << 32, 0..1 << 32], (), |_, ()| panic!("it ran"));
        fails(launch, ErrorKind::TooLarge, &["\"endless\""]);
        Ok(())
    }

    fn a_slice_of_another_length_changes_nothing(space: &ExecutionSpace) -> Result<()> {
        fails(View::from_slice(space, [2, 3], &[0; 5]), ErrorKind::ShapeMismatch, &["[2, 3]", "has 5"]);
        let mut view = View::from_slice(space, [3], &[1, 2, 3])?;
        fails(view.copy_from_slice(&[9; 4]), ErrorKind::ShapeMismatch, &["has 3", "has 4"]);
        fails(view.copy_from_slice(&[9; 2]), ErrorKind::ShapeMismatch, &["has 3", "has 2"]);
        assert_eq!(view.to_vec()?, [1, 2, 3]);
        Ok(())
    }

    fn a_range_beyond_a_written_view_runs_nothing(space: &ExecutionSpace) -> Result<()> {
        let (mut large, mut small) =
            (View::<u8, 2>::zeros(space, [9, 9])?, View::<u8, 2>::zeros(space, [3, 4])?);
        for range in [[0..4, 0..3], [0..1, 4..5], [2..3, 0..usize::MAX]] {
            let launch =
                space.parallel_for("wide", range, (&mut large, &mut small), |_, (a, b)| (*a, *b) = (1, 1));
            fails(launch, ErrorKind::ShapeMismatch, &["\"wide\"", "extents"]);
        }
        for (axis, lanes, words) in [(0, 5, "extents [4]"), (1, 4, "extents [3]"), (2, 1, "lanes_mut(2)")] {
            let launch =
                space.parallel_reduce("lanes", 0..lanes, small.lanes_mut(axis), Sum, |_, mut lane| {
                    lane[0] = 1;
                    1
                });
            fails(launch, ErrorKind::ShapeMismatch, &[words]);
        }
        assert_eq!((large.to_vec()?, small.to_vec()?), (vec![0; 81], vec![0; 12]));
        Ok(())
    }

    /// The CPU spaces share one memory. Each other space has its own.
    fn a_view_from_another_device_runs_nothing(space: &ExecutionSpace) -> Result<()> {
        for name in ["serial", "threads:2", "emulator", space.name()] {
            let other = ExecutionSpace::open(name)?;
            let (foreign, mut own) =
                (View::from_slice(&other, [1], &[7])?, View::from_slice(space, [1], &[0])?);
            let launch =
                space.parallel_for("copy", 0..1, (&mut own, &foreign), |i, (to, from)| *to = from[i]);
            if space.is_gpu() || other.is_gpu() {
                fails(launch, ErrorKind::WrongSpace, &["\"copy\"", "view 2", space.name(), other.name()]);
                assert_eq!(own.to_vec()?, [0]);
            } else {
                launch?;
                assert_eq!(own.to_vec()?, [7]);
            }
        }
        Ok(())
    }
);
