//! Spaces and views are dropped in any order, and used from any thread.

use std::cell::RefCell;
use std::sync::OnceLock;

use einkorn::Result;
use einkorn::prelude::*;

use crate::support::{in_child, is_child};

/// A view of the numbers from `first`, whose launch may still be queued.
fn counting(space: &ExecutionSpace, first: usize) -> Result<View<usize, 1>> {
    let mut view = View::zeros(space, [300])?;
    space.parallel_for("count", 0..300, &mut view, move |i, element| *element = first + i)?;
    Ok(view)
}

fn total(view: &View<usize, 1>) -> Result<usize> {
    view.space().parallel_reduce("total", 0..view.len(), view, Sum, |i, view| view[i])
}

fn total_from(first: usize) -> usize {
    (first..first + 300).sum()
}

on_every_space!(
    fn a_view_outlives_its_space(space: &ExecutionSpace) -> Result<()> {
        for first in 0..2 {
            let view = counting(&ExecutionSpace::open(space.name())?, first)?;
            assert_eq!(total(&view)?, total_from(first));
        }
        Ok(())
    }

    fn an_input_may_be_dropped_while_its_launch_is_queued(space: &ExecutionSpace) -> Result<()> {
        let mut sums = View::<usize, 1>::zeros(space, [300])?;
        for first in 0..10 {
            let input = counting(space, first)?;
            space.parallel_for("add", 0..300, (&input, &mut sums), |i, (input, sum)| *sum += input[i])?;
        }
        assert_eq!(sums.to_vec()?, (0..300).map(|i| 45 + 10 * i).collect::<Vec<_>>());
        Ok(())
    }

    fn threads_share_a_space_and_its_views(space: &ExecutionSpace) -> Result<()> {
        let shared = counting(space, 1000)?;
        let work = |first: usize| {
            let space = space.clone();
            for _ in 0..5 {
                assert_eq!(total(&counting(&space, first)?)?, total_from(first));
                assert_eq!(total(&shared)?, total_from(1000));
            }
            counting(&space, first)
        };
        let views = std::thread::scope(|scope| {
            [0, 1, 2, 3].map(|first| scope.spawn(move || work(first))).map(|thread| thread.join().unwrap())
        });
        for (first, view) in views.into_iter().enumerate() {
            assert_eq!(total(&view?)?, total_from(first));
        }
        Ok(())
    }

    fn a_process_ends_cleanly_with_views_left_behind(space: &ExecutionSpace) -> Result<()> {
        thread_local!(static KEPT: RefCell<Vec<View<usize, 1>>> = const { RefCell::new(Vec::new()) });
        if is_child() {
            // First, so that this thread-local is destroyed after any that einkorn uses.
            KEPT.set(Vec::new());
            KEPT.set(vec![counting(&ExecutionSpace::open(space.name())?, 0)?]);
            std::mem::forget(counting(&ExecutionSpace::open(space.name())?, 0)?);
        } else {
            let printed = in_child(&[]);
            assert!(!printed.contains("einkorn:"), "{printed}");
        }
        Ok(())
    }
);

#[test]
fn a_kernel_on_the_host_may_wait_for_a_thread_that_launches() -> Result<()> {
    static SPACES: [OnceLock<ExecutionSpace>; 2] = [const { OnceLock::new() }; 2];
    for (name, shared) in ["serial", "threads:3"].into_iter().zip(&SPACES) {
        let space = shared.get_or_init(|| ExecutionSpace::open(name).unwrap());
        let sum = space.parallel_reduce("outer", (0..4).host_only(), (), Sum, move |i, ()| {
            std::thread::spawn(move || total(&counting(space, i)?)).join().unwrap().unwrap()
        })?;
        assert_eq!(sum, (0..4).map(total_from).sum::<usize>());
    }
    Ok(())
}
