//! A kernel's panic is an error that says where it happened, hangs nothing and leaves the space working.

use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};

use crate::support::{Below, Triple, bounds_of, fails, panic_of, scaled};

/// Uses the reduction's ticket and a lock, which a fault may have left taken.
fn works_on(space: &ExecutionSpace, cell: &mut View<Triple, 0>) -> Result<()> {
    cell.fill(Triple(0, 0, 0))?;
    let count = space.parallel_reduce("again", 0..600, cell.atomic(), Sum, |i, cell| {
        if i % 100 == 0 {
            cell.at([]).fetch_add(Triple(1, 2, 3));
        }
        1
    })?;
    assert_eq!((count, cell.to_vec()?), (600, vec![Triple(6, 12, 18)]));
    Ok(())
}

/// Writes ones, but panics at index `bad`.
fn write_ones(space: &ExecutionSpace, label: &str, view: &mut View<u32, 1>, bad: usize) -> Result<()> {
    space.parallel_for(label, 0..view.len(), view, move |i, element| {
        assert!(i != bad, "a bad index");
        *element = 1;
    })
}

const NOWHERE: usize = usize::MAX;

on_every_space!(
    fn a_panic_names_its_kernel_file_and_line(space: &ExecutionSpace) -> Result<()> {
        let line = line!() + 1;
        let launch = space.parallel_for("grumpy", 0..700, (), |i, ()| assert!(i != 613, "not this one"));
        let panic = panic_of(space, launch);
        assert_eq!((panic.label(), panic.file(), panic.line()), ("grumpy", file!(), line));
        assert_eq!((panic.message(), panic.bounds()), ("not this one", None));
        assert_eq!(
            panic.to_string(),
            format!("kernel \"grumpy\" panicked at {}:{line}: not this one", file!())
        );
        space.fence()
    }

    fn a_bounds_check_names_the_index_and_the_extent(space: &ExecutionSpace) -> Result<()> {
        let matrix = View::<u32, 2>::zeros(space, [5, 3])?;
        // The first lies within the allocation, and the last wraps around to it.
        for (index, bounds) in [([0_usize, 3], (3, 3)), ([5, 0], (5, 5)), ([1 << 62, 0], (1 << 62, 5))] {
            let line = line!() + 1;
            let launch = space.parallel_reduce("read", 0..1, &matrix, Sum, move |_, matrix| matrix[index]);
            let panic = panic_of(space, launch);
            assert_eq!((panic.file(), panic.line(), bounds_of(&panic)), (file!(), line, Some(bounds)));
            assert_eq!(
                panic.message(),
                format!("index {} is out of bounds for extent {}", bounds.0, bounds.1)
            );
        }
        Ok(())
    }

    /// The check of `x[j]` proves that `x[0]` exists, and a GPU delays that check.
    fn a_loaded_index_is_checked_before_what_it_proves(space: &ExecutionSpace) -> Result<()> {
        let at = View::from_slice(space, [3], &[1_u32, 0, 2])?;
        let gather = |x: &View<u32, 1>, first: usize| {
            space.parallel_reduce("gather", first..first + 1, (&at, x), Sum, |i, (at, x)| {
                x[at[i] as usize] + x[0] + x[at[i + 1] as usize]
            })
        };
        let pair = View::from_slice(space, [2], &[10, 200])?;
        assert_eq!(gather(&pair, 0)?, 220);
        assert_eq!(bounds_of(&panic_of(space, gather(&pair, 1))), Some((2, 2)));
        assert_eq!(bounds_of(&panic_of(space, gather(&View::zeros(space, [0])?, 0))), Some((1, 0)));
        Ok(())
    }

    fn a_bounds_check_counts_from_the_origin(space: &ExecutionSpace) -> Result<()> {
        let line = View::<u32, 1>::zeros(space, [4])?.with_origin([-2]);
        for (index, position) in [(3_isize, 5), (-3, -1)] {
            let launch = space.parallel_reduce("read", 0..1, &line, Sum, move |_, line| line[index]);
            let panic = panic_of(space, launch);
            let bounds = panic.bounds().unwrap();
            assert_eq!((bounds.position as isize, bounds.extent, bounds.origin), (position, 4, -2));
            assert_eq!(panic.message(), format!("index {index} is out of bounds for the indices -2..2"));
        }
        Ok(())
    }

    fn every_accessor_checks_its_bounds(space: &ExecutionSpace) -> Result<()> {
        let expected = [(9, 2), (9, 3), (9, 4), (9, 4), (9, 5), (9, 6), (9, 2)];
        for (case, bounds) in expected.into_iter().enumerate() {
            let (read, mut rows) = (View::<u32, 2>::zeros(space, [2, 3])?, View::zeros(space, [1, 4])?);
            let (mut atomic, mut sums) = (View::<u32, 1>::zeros(space, [5])?, View::zeros(space, [6])?);
            let args = (&read, rows.lanes_mut(1), atomic.atomic(), sums.scatter_add());
            let first_line = line!() + 3;
            let launch = space.parallel_for("check", 0..1, args, move |_, (read, mut row, atomic, sums)| {
                row[0] = match case {
                    0 => read.lane(1, 9).len() as u32,
                    1 => read.lane(1, 0)[9],
                    2 => row[9],
                    3 => std::mem::replace(&mut row[9], 1),
                    4 => atomic.at(9).load(),
                    5 => (sums.add(9, 1_u32), 0).1,
                    _ => read.lane(9, 0).len() as u32,
                };
            });
            let panic = panic_of(space, launch);
            let place = (file!(), first_line + case as u32);
            assert_eq!(((panic.file(), panic.line()), bounds_of(&panic)), (place, Some(bounds)));
        }
        Ok(())
    }

    fn the_languages_own_panics_keep_their_words(space: &ExecutionSpace) -> Result<()> {
        let zero = View::<usize, 0>::zeros(space, [])?;
        let messages = [
            "attempt to divide by zero",
            "index out of bounds: the len is 2 but the index is 7",
            "called `Option::unwrap()` on a `None` value",
        ];
        for (case, message) in messages.into_iter().enumerate() {
            let first_line = line!() + 2;
            let launch = space.parallel_reduce("language", 0..1, &zero, Sum, move |_, zero| match case {
                0 => 1 / zero[[]],
                1 => [1, 2][zero[[]] + 7],
                _ => zero[[]].checked_ilog2().unwrap() as usize,
            });
            let panic = panic_of(space, launch);
            assert_eq!((panic.message(), panic.line()), (message, first_line + case as u32));
            assert_eq!(panic.bounds(), None);
        }
        Ok(())
    }

    fn one_report_is_whole_when_every_iteration_panics(space: &ExecutionSpace) -> Result<()> {
        let (even, odd) = (View::<u8, 1>::zeros(space, [2])?, View::<u8, 1>::zeros(space, [3])?);
        let n = scaled(space, 100_000, 1000, 300);
        let launch =
            space.parallel_reduce(
                "all",
                4..n,
                (&even, &odd),
                Sum,
                |i, (even, odd)| {
                    if i % 2 == 0 { even[i] } else { odd[i] }
                },
            );
        let (index, extent) = bounds_of(&panic_of(space, launch)).unwrap();
        assert!((4..n).contains(&index) && extent == 2 + index % 2, "{index} of {extent}");
        Ok(())
    }

    fn written_views_are_poisoned_until_they_are_overwritten(space: &ExecutionSpace) -> Result<()> {
        let input = View::from_slice(space, [2], &[4_u32, 5])?;
        let (mut own, mut rows) = (View::<u32, 1>::zeros(space, [3])?, View::<u32, 2>::zeros(space, [3, 1])?);
        let (mut atomic, mut sums) = (View::<u32, 0>::zeros(space, [])?, View::<u32, 0>::zeros(space, [])?);
        let args = (&input, &mut own, rows.lanes_mut(1), atomic.atomic(), sums.scatter_add());
        panic_of(space, space.parallel_for("spoil", 0..3, args, |i, (input, own, ..)| *own = input[i]));

        for copy in [own.to_vec(), own.to_vec(), rows.to_vec(), atomic.to_vec(), sums.to_vec()] {
            let error = fails(copy, ErrorKind::Poisoned, &["\"spoil\"", "`fill`"]);
            assert_eq!(bounds_of(error.kernel_panic().unwrap()), Some((2, 2)));
        }
        assert_eq!(input.to_vec()?, [4, 5]);
        fails(write_ones(space, "write", &mut own, NOWHERE), ErrorKind::Poisoned, &["\"spoil\""]);
        fails(space.parallel_reduce("read", 0..3, &own, Sum, |i, own| own[i]), ErrorKind::Poisoned, &[]);
        fails(own.copy_from_slice(&[1]), ErrorKind::ShapeMismatch, &[]);
        fails(own.to_vec(), ErrorKind::Poisoned, &[]);

        own.fill(7)?;
        rows.copy_from_slice(&[1, 2, 3])?;
        assert_eq!((own.to_vec()?, rows.to_vec()?), (vec![7; 3], vec![1, 2, 3]));
        Ok(())
    }

    /// A CPU reports the panic at once, so nothing is ever queued behind it.
    fn launches_queued_behind_a_panic_are_skipped(space: &ExecutionSpace) -> Result<()> {
        let [mut before, mut during, mut behind] = [(); 3].map(|()| View::zeros(space, [300]).unwrap());
        write_ones(space, "before", &mut before, NOWHERE)?;
        let first = write_ones(space, "first", &mut during, 299);
        write_ones(space, "behind", &mut behind, NOWHERE)?;
        if space.is_gpu() {
            first?;
            space.parallel_for("second", 0..1, (), |_, ()| panic!("it ran"))?;
            fails(before.to_vec(), ErrorKind::Panic, &["\"first\"", "a bad index"]);
            fails(behind.to_vec(), ErrorKind::Poisoned, &["\"first\""]);
        } else {
            fails(first, ErrorKind::Panic, &["\"first\"", "a bad index"]);
            assert_eq!(behind.to_vec()?, [1; 300]);
        }
        fails(during.to_vec(), ErrorKind::Poisoned, &["\"first\""]);
        assert_eq!(before.to_vec()?, [1; 300]);
        Ok(())
    }

    /// The links start as a cycle, which the first kernel fails to break. The second would follow them for ever.
    fn a_kernel_behind_a_panic_does_not_follow_incomplete_data(space: &ExecutionSpace) -> Result<()> {
        let (mut links, mut steps) =
            (View::from_slice(space, [2], &[1_usize, 0])?, View::<u64, 0>::zeros(space, [])?);
        let cut = space
            .parallel_for("cut", 0..2, &mut links, |_, link| *link = link.checked_sub(2).expect("no end"));
        let launches = cut.and_then(|()| {
            space.parallel_for("follow", [], (&links, &mut steps), |_, (links, steps)| {
                *steps =
                    std::iter::successors(Some(0), |&k| (k < links.len()).then(|| links[k])).count() as u64;
            })
        });
        assert_eq!(panic_of(space, launches).label(), "cut");
        Ok(())
    }

    fn a_view_is_poisoned_by_its_last_launch(space: &ExecutionSpace) -> Result<()> {
        for count in [2, 20] {
            let mut views: Vec<_> = (0..count).map(|_| View::zeros(space, [3]).unwrap()).collect();
            for _ in 0..2 {
                views.iter_mut().try_for_each(|view| write_ones(space, "before", view, NOWHERE))?;
            }
            let launch = write_ones(space, "again", &mut views[0], 1);
            assert_eq!(panic_of(space, launch).label(), "again");
            fails(views[0].to_vec(), ErrorKind::Poisoned, &["\"again\""]);
            views[1..].iter().for_each(|view| assert_eq!(view.to_vec().unwrap(), [1; 3]));
        }
        Ok(())
    }

    fn a_reduction_reports_the_panic_before_it(space: &ExecutionSpace) -> Result<()> {
        let mut view = View::zeros(space, [3])?;
        for n in [0, 1000] {
            let sum = write_ones(space, "early", &mut view, 1)
                .and_then(|()| space.parallel_reduce("late", 0..n, (), Sum, |i, ()| i));
            fails(sum, ErrorKind::Panic, &["\"early\""]);
            view.fill(0)?;
        }
        Ok(())
    }

    fn a_view_overwritten_before_the_panic_is_seen_stays_sound(space: &ExecutionSpace) -> Result<()> {
        let mut view = View::zeros(space, [3])?;
        let launch = write_ones(space, "spoil", &mut view, 1);
        view.fill(9)?;
        assert_eq!(panic_of(space, launch).label(), "spoil");
        assert_eq!(view.to_vec()?, [9; 3]);
        Ok(())
    }

    fn a_panic_in_a_reductions_body_hangs_nothing(space: &ExecutionSpace) -> Result<()> {
        let mut cell = View::zeros(space, [])?;
        // One lane at either end of a block, a whole warp, and a whole block.
        for (low, high) in [(0, 1), (255, 256), (1499, 1500), (64, 128), (256, 512)] {
            let launch = space.parallel_reduce("body", 0..1500, (), Sum, move |i, ()| {
                assert!(i < low || i >= high, "a bad index");
                i
            });
            assert_eq!(panic_of(space, launch).message(), "a bad index");
            works_on(space, &mut cell)?;
        }
        Ok(())
    }

    fn a_panic_in_a_reducer_hangs_nothing(space: &ExecutionSpace) -> Result<()> {
        let mut cell = View::zeros(space, [])?;
        // Early in a block's tree, at its root, among the blocks, and in the very last join.
        for limit in [4, 256, 600, 1024] {
            let launch = space.parallel_reduce("join", 0..1024, (), Below(limit), |_, ()| 1);
            assert_eq!(panic_of(space, launch).message(), "over the limit");
            works_on(space, &mut cell)?;
        }
        Ok(())
    }

    fn a_panic_beside_or_under_a_lock_hangs_nothing(space: &ExecutionSpace) -> Result<()> {
        let mut cell = View::zeros(space, [])?;
        for (under, message) in [(false, "beside the lock"), (true, "a forbidden triple")] {
            let launch = space.parallel_for(
                "lock",
                0..scaled(space, 2000, 2000, 70),
                cell.atomic(),
                move |i, cell| {
                    assert!(under || i != 5, "beside the lock");
                    cell.at([]).fetch_add(if i == 5 { Triple::FORBIDDEN } else { Triple(1, 1, 1) });
                },
            );
            assert_eq!(panic_of(space, launch).message(), message);
            works_on(space, &mut cell)?;
        }
        Ok(())
    }

    fn a_panic_stays_in_its_space(space: &ExecutionSpace) -> Result<()> {
        let other = ExecutionSpace::open(space.name())?;
        let (mut spoiled, mut sound) = (View::zeros(space, [3])?, View::zeros(&other, [3])?);
        let launch = write_ones(space, "spoil", &mut spoiled, 1);
        write_ones(&other, "sound", &mut sound, NOWHERE)?;
        assert_eq!(sound.to_vec()?, [1; 3]);
        assert_eq!(panic_of(space, launch).label(), "spoil");
        Ok(())
    }

    /// A queue logs 16,384 launches before it waits of its own accord.
    fn huge_queues_still_name_the_right_launch(space: &ExecutionSpace) -> Result<()> {
        let launches = scaled(space, 20_000, 2000, 20);
        let mut view = View::zeros(space, [1])?;
        let all = (0..2 * launches).try_for_each(|k| {
            write_ones(space, &format!("step {k}"), &mut view, if k == launches { 0 } else { NOWHERE })
        });
        assert_eq!(panic_of(space, all).label(), format!("step {launches}"));
        fails(view.to_vec(), ErrorKind::Poisoned, &[]);
        Ok(())
    }
);

/// A thread that unwound out of a launch would leave the others running on its freed stack.
#[test]
fn a_payload_that_panics_when_dropped_is_still_an_error() -> Result<()> {
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new(Self));
        }
    }

    for name in ["serial", "threads:3"] {
        let space = ExecutionSpace::open(name)?;
        let mut view = View::<u32, 1>::zeros(&space, [3])?;
        let launch =
            space.parallel_for("bomb", (0..3).host_only(), &mut view, |_, _| std::panic::panic_any(Bomb));
        assert_eq!(panic_of(&space, launch).label(), "bomb");
        fails(view.to_vec(), ErrorKind::Poisoned, &[]);
        works_on(&space, &mut View::zeros(&space, [])?)?;
    }
    Ok(())
}
