//! The host's access to views: mirrors, pinned views and dual views.

use einkorn::ErrorKind::{Panic, Poisoned, WrongSpace};
use einkorn::prelude::*;
use einkorn::{DualView, LayoutLeft, Mirror, Result};

use crate::support::{fails, indices, tag, tagged};

fn double(space: &ExecutionSpace, line: &mut Span<u32, 1>) -> Result<()> {
    space.parallel_for("double", 0..line.len(), line, |_, x| *x = x.checked_mul(2).unwrap())
}

on_every_space!(
    fn a_mirror_shows_and_changes_any_view(space: &ExecutionSpace) -> Result<()> {
        let (mut view, mut mirror) = (tagged::<2, LayoutLeft>(space, [3, 4], 8)?, Mirror::new());
        let seen = mirror.read(&view)?;
        assert!(indices([3, 4]).into_iter().all(|at| seen[at] == tag(at)));
        let old = mirror.modify(&mut view.slice_mut((1.., (0..4).step_by(2)))?, |mut part| {
            std::mem::replace(&mut part[[1, 1]], 7)
        })?;
        assert_eq!((old, view.slice((2, 2))?.value()?), (tag([2, 2]), 7));
        assert_eq!(mirror.read(&view.with_origin([-1, -1]))?[[1, 1]], 7);
        Ok(())
    }

    fn a_mirror_is_reused_and_on_a_cpu_is_the_view(space: &ExecutionSpace) -> Result<()> {
        let (mut line, mut mirror) = (View::from_slice(space, [2], &[1, 2])?, Mirror::new());
        let first = mirror.read(&line)?.as_slice().unwrap().as_ptr();
        for _ in 0..3 {
            // The copy back is only queued, and must have read the mirror before the next change.
            mirror.modify(&mut line, |mut line| line[0] += 10)?;
            double(space, &mut line)?;
        }
        let seen = mirror.read(&line)?.as_slice().unwrap();
        assert_eq!((seen, seen.as_ptr()), (&[148, 16][..], first));
        match space.is_gpu() {
            true => _ = fails(line.host(), WrongSpace, &["Mirror"]),
            false => assert_eq!(line.host()?.as_slice().unwrap().as_ptr(), first),
        }
        Ok(())
    }

    fn the_host_waits_for_the_copies_of_a_pinned_view(space: &ExecutionSpace) -> Result<()> {
        let (mut pinned, mut line) =
            (View::<u32, 1>::pinned(space, [3])?, View::<u32, 1>::zeros(space, [3])?);
        pinned.fill(5)?;
        deep_copy(&mut line, &pinned)?;
        pinned.host_mut()?[1] = 1000;
        double(space, &mut line)?;
        deep_copy(&mut pinned, &line)?;
        double(&ExecutionSpace::open("serial")?, &mut pinned)?;
        assert_eq!(pinned.host()?.as_slice().unwrap(), [20; 3]);
        deep_copy(&mut line, &pinned)?;
        drop(pinned);
        assert_eq!(line.to_vec()?, [20; 3]);
        Ok(())
    }

    fn the_host_never_sees_what_a_panic_left(space: &ExecutionSpace) -> Result<()> {
        let (mut pinned, mut line) =
            (View::<u32, 1>::pinned(space, [2])?, View::from_slice(space, [2], &[1, u32::MAX])?);
        let launched = double(space, &mut line).and_then(|()| deep_copy(&mut pinned, &line));
        if space.is_gpu() {
            fails(pinned.host(), Poisoned, &["double"]);
        }
        fails(launched.and(space.fence()), Panic, &["double"]);
        fails(Mirror::new().read(&line), Poisoned, &["double"]);
        Ok(())
    }

    fn a_dual_view_follows_whichever_side_changed(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(4);
        let (mut dual, mut expected) = (DualView::new(View::from_slice(space, [2], &[1, 2])?), vec![1, 2]);
        for _ in 0..60 {
            match random.u8(..5) {
                0 => assert_eq!(dual.host()?.as_slice().unwrap(), expected),
                1 => assert_eq!(dual.device()?.to_vec()?, expected),
                2 => {
                    dual.host_mut()?[0] += 3;
                    expected[0] += 3;
                }
                3 => {
                    double(space, dual.device_mut()?)?;
                    expected.iter_mut().for_each(|x| *x *= 2);
                }
                _ => {
                    expected.resize(random.usize(1..5), 0);
                    dual.device_mut()?.resize([expected.len()])?;
                }
            }
        }
        Ok(())
    }
);
