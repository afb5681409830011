//! When the host is short of memory, a call returns an error and the data stay.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use einkorn::algorithms::{partition, sort, sort_by, sort_by_key};
use einkorn::containers::HashMap;
use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};

use crate::support::{assert_same, in_child, is_child};

/// Smaller blocks are never refused.
const LARGE: usize = 64 << 10;

/// How many more large blocks there are.
static SPARE: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Rationed;

fn is_granted(size: usize) -> bool {
    size < LARGE || SPARE.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(1)).is_ok()
}

// SAFETY: every block is the system's.
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        if is_granted(layout.size()) { unsafe { System.alloc(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        if is_granted(layout.size()) { unsafe { System.alloc_zeroed(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

/// Refuses each of the large blocks that `work` asks for in turn, until it succeeds. After a failure `x` must be as it was.
fn short_of_memory<T>(
    x: &mut View<u64, 1>,
    mut work: impl FnMut(&mut View<u64, 1>) -> Result<T>,
) -> Result<T> {
    let before = x.to_vec()?;
    for spare in 0.. {
        SPARE.store(spare, Relaxed);
        let outcome = work(x);
        SPARE.store(usize::MAX, Relaxed);
        match outcome {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => assert_same(&x.to_vec()?, &before, spare),
            other => return other,
        }
    }
    unreachable!()
}

on_every_space!(
    fn scratch_that_cannot_be_had_is_an_error(space: &ExecutionSpace) -> Result<()> {
        if !is_child() {
            in_child(&[]);
            return Ok(());
        }
        let n = 1 << 14;
        let mut x = space
            .parallel_init("x", 0..n, View::uninit(space, [n])?, (), move |i, ()| (i * 7919 % n) as u64)?;
        let (rising, falling) = (Vec::from_iter(0..n as u64), Vec::from_iter((0..n as u64).rev()));
        short_of_memory(&mut x, |x| sort_by(space, x, |a, b| b.cmp(a)))?;
        assert_same(&short_of_memory(&mut x, |x| x.to_vec())?, &falling, "sort_by");
        let mut values = View::from_slice(space, [n], &rising)?;
        short_of_memory(&mut x, |x| sort_by_key(space, x, &mut values))?;
        assert_same(&values.to_vec()?, &falling, "sort_by_key");
        assert_eq!(short_of_memory(&mut x, |x| partition(space, x, |x| x % 2 == 1))?, n / 2);
        short_of_memory(&mut x, |x| sort(space, x))?;
        assert_same(&x.to_vec()?, &rising, "sort");

        short_of_memory(&mut x, |x| {
            space
                .parallel_reduce_array("array", (0..4).block_size::<64>(), (), Sum, x, |i, (), x| x.add(i, 1))
        })?;
        assert_eq!(x.slice(..5)?.to_vec()?, [1, 1, 1, 1, 0]);
        short_of_memory(&mut x, |x| {
            space.parallel_for("scatter", 0..n, x.scatter_add(), |i, x| x.add(i % 5, 1))
        })?;
        assert_eq!(x.to_vec()?.iter().sum::<u64>(), 4 + n as u64);
        let mut map = HashMap::<u32, u32>::with_capacity(space, n)?;
        space.parallel_for("insert", 0..n, map.atomic(), |i, map| _ = map.combine(i as u32, Sum, 1))?;
        assert_eq!(short_of_memory(&mut x, |_| map.to_vec())?.len(), n);
        Ok(())
    }
);
