//! Memory and calls of other libraries.

use std::sync::Arc;

use einkorn::interop::{self, Foreign};
use einkorn::prelude::*;
use einkorn::{ErrorKind, LayoutStride, Result};

use crate::support::fails;
use einkorn_testing::is_hardware;

fn add(space: &ExecutionSpace, x: &mut Span<u64, 2, LayoutStride>, term: u64) -> Result<()> {
    space.parallel_for("add", x.indices(), x, move |_, x| *x = x.checked_add(term).expect("too much"))
}

/// Memory of the space that einkorn is not told about: `0..6`, and what keeps it.
fn memory(space: &ExecutionSpace) -> Result<(*mut u64, Arc<View<u64, 1>>)> {
    let mut view = View::from_slice(space, [6], &[0, 1, 2, 3, 4, 5])?;
    Ok((view.as_mut_ptr(), Arc::new(view)))
}

on_every_space!(
    fn foreign_memory_is_used_in_place_and_kept_until_the_work_ends(space: &ExecutionSpace) -> Result<()> {
        let (start, owner) = memory(space)?;
        // SAFETY: the strides reach elements 5, 3, 2 and 0, which nothing else uses meanwhile.
        let mut array = unsafe {
            Foreign::from_raw_parts(space, start.wrapping_add(5), [2, 2], [-3, -2], owner.clone())
        }?;
        add(&space.instance()?, &mut array.view_mut()?, 10)?;
        assert_eq!((array.view().to_vec()?, Arc::strong_count(&owner)), (vec![15, 13, 12, 10], 2));
        let other = space.instance()?;
        add(&other, &mut array.view_mut()?, 10)?;
        array.release()?;
        assert_eq!((owner.to_vec()?, Arc::strong_count(&owner)), (vec![20, 1, 22, 23, 4, 25], 1));
        Ok(())
    }

    fn unfit_foreign_memory_is_refused_and_a_panic_is_reported(space: &ExecutionSpace) -> Result<()> {
        let (start, _owner) = memory(space)?;
        // SAFETY: what is not refused lies within the six elements.
        let wrap = |start, strides| unsafe {
            Foreign::<u64, 2, LayoutStride>::from_raw_parts(space, start, [2, 2], strides, ())
        };
        fails(wrap(std::ptr::null_mut(), [2, 1]), ErrorKind::InvalidArgument, &["null"]);
        fails(wrap(start.wrapping_byte_add(1), [2, 1]), ErrorKind::InvalidArgument, &["aligned"]);
        fails(wrap(start, [isize::MIN, 1]), ErrorKind::TooLarge, &["overflows"]);
        fails(wrap(start, [1, 1])?.view_mut(), ErrorKind::InvalidArgument, &["one element"]);
        if space.name().starts_with("cuda") {
            fails(wrap([0; 4].as_mut_ptr(), [2, 1]), ErrorKind::WrongSpace, &["not in the memory"]);
        }
        // SAFETY: as above.
        let row_major = unsafe { Foreign::<u64, 2>::from_raw_parts(space, start, [2, 2], [1, 2], ()) };
        fails(row_major, ErrorKind::InvalidArgument, &["LayoutStride"]);

        let mut array = wrap(start, [2, 1])?;
        let launched = add(space, &mut array.view_mut()?, u64::MAX);
        fails(array.release(), ErrorKind::Poisoned, &["too much"]);
        fails(launched.and(space.fence()), ErrorKind::Panic, &["too much"]);
        Ok(())
    }

    fn a_call_is_ordered_like_a_launch_and_spoilt_by_a_panic(space: &ExecutionSpace) -> Result<()> {
        let (mut x, other) = (View::<u64, 2, LayoutStride>::zeros(space, [1, 2])?, space.instance()?);
        add(&other, &mut x, 3)?;
        let start = x.as_mut_ptr();
        let stream = interop::call(space, "double", &mut x, |stream| {
            // SAFETY: without a stream, the host has the view.
            stream.or_else(|| unsafe { (*start *= 2, None).1 })
        })?;
        add(&other, &mut x, 1)?;
        assert_eq!(x.to_vec()?, [if is_hardware(space) { 4 } else { 7 }, 4]);
        assert_eq!((stream, stream.is_some()), (interop::stream(space), is_hardware(space)));
        match stream {
            // SAFETY: it is the stream of `space`.
            Some(stream) => unsafe { interop::follow(&other, stream).and(interop::precede(&other, stream)) }?,
            None => assert!(interop::stream(&other).is_none()),
        }

        let mut y = View::<u64, 1>::zeros(space, [1])?;
        let outcome =
            add(space, &mut x, u64::MAX).and_then(|()| interop::call(space, "use", (&x, &mut y), |_| ()));
        fails(outcome.and(space.fence()), ErrorKind::Panic, &["too much"]);
        assert_eq!(y.to_vec().is_err(), space.is_gpu());
        Ok(())
    }
);

#[cfg(feature = "ndarray")]
#[test]
fn arrays_of_ndarray_convert_both_ways_with_any_strides() -> Result<()> {
    use einkorn::{ViewMut, ViewRef};
    use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};

    let space = ExecutionSpace::open("threads:3")?;
    let mut a = Array2::from_shape_fn((5, 7), |(i, j)| (10 * i + j) as u64);
    let mut expected = a.clone();
    expected.slice_mut(s![1..;2, ..;-3]).map_inplace(|x| *x += 100);
    add(&space, &mut ViewMut::from(a.slice_mut(s![1..;2, ..;-3])), 100)?;
    assert_eq!(a, expected);
    assert_eq!(ViewRef::from(a.t()).to_vec()?, a.t().iter().copied().collect::<Vec<_>>());

    let mut x = View::from_slice(&space, [5, 7], a.as_slice().unwrap())?;
    assert_eq!(
        ArrayView2::from(x.slice(((0..5).rev(), (1..7).step_by(2)))?.host()?),
        a.slice(s![..;-1, 1..;2])
    );
    assert_eq!(ArrayView2::from(x.slice((2..2, ..))?.host()?).dim(), (0, 7));
    assert_eq!(ArrayViewMut2::from(x.slice_mut((.., 2..2))?.host_mut()?).dim(), (5, 0));
    assert_eq!(ArrayView2::from(ViewRef::from(&[7][..]).restride([2, 3], [0, 0])?.host()?).sum(), 42);
    ArrayViewMut2::from(x.host_mut()?).column_mut(1).fill(0);
    assert_eq!(x.slice((.., 1))?.to_vec()?, [0; 5]);
    Ok(())
}

#[cfg(feature = "dlpack")]
on_every_space!(
    fn a_tensor_of_dlpack_goes_out_and_comes_back(space: &ExecutionSpace) -> Result<()> {
        use einkorn::LayoutLeft;
        use einkorn::interop::dlpack::Tensor;

        let new = || View::<u64, 2, LayoutLeft>::from_slice(space, [2, 3], &[1, 2, 3, 4, 5, 6]);
        if space.is_gpu() && !is_hardware(space) {
            fails(new()?.into_dlpack(), ErrorKind::WrongSpace, &["no device"]);
            return Ok(());
        }
        let view = new()?;
        let (start, raw) = (view.as_ptr(), view.into_dlpack()?.into_raw());
        // SAFETY: these are the places of the major version, the address, and the rank and type in dlpack.h.
        let tensor = unsafe {
            let field = |offset| raw.byte_add(offset).cast::<[u8; 8]>().read();
            assert_eq!(
                (field(0)[0], field(32), field(48)),
                (1, start.addr().to_le_bytes(), [2, 0, 0, 0, 1, 64, 1, 0])
            );
            Tensor::from_raw(raw)
        }?;
        let mut array = Foreign::from_dlpack(space, tensor)?;
        add(space, &mut array.view_mut()?, 10)?;
        assert_eq!((array.view().as_ptr(), array.view().to_vec()?), (start, vec![11, 12, 13, 14, 15, 16]));

        let tensor = || new()?.into_dlpack();
        let raw = tensor()?.into_unversioned()?;
        // SAFETY: this is the place of the rank and type in a `DLManagedTensor`.
        let old = unsafe {
            assert_eq!(raw.byte_add(16).cast::<[u8; 8]>().read(), [2, 0, 0, 0, 1, 64, 1, 0]);
            Tensor::from_unversioned(raw)
        };
        let mut array = Foreign::<u64, 2, LayoutStride>::from_dlpack(space, old)?;
        assert_eq!(array.view().to_vec()?, [1, 2, 3, 4, 5, 6]);
        fails(array.view_mut(), ErrorKind::InvalidArgument, &["read-only"]);

        fails(
            Foreign::<f64, 2>::from_dlpack(space, tensor()?),
            ErrorKind::InvalidArgument,
            &["uint64", "float64"],
        );
        fails(Foreign::<u64, 1>::from_dlpack(space, tensor()?), ErrorKind::ShapeMismatch, &["rank 2"]);
        let raw = tensor()?.into_raw();
        // SAFETY: the tensor is valid, and starts with its major version.
        let later = unsafe {
            raw.cast::<u32>().write(2);
            Tensor::from_raw(raw)
        };
        fails(later, ErrorKind::InvalidArgument, &["DLPack 2.0"]);
        let elsewhere = Foreign::<u64, 2>::from_dlpack(&ExecutionSpace::open("emulator")?, tensor()?);
        fails(elsewhere, ErrorKind::WrongSpace, &["emulator"]);
        Ok(())
    }
);

#[test]
fn the_ranks_of_a_node_share_its_threads() -> Result<()> {
    if einkorn_testing::is_child() {
        assert_eq!(ExecutionSpace::open("threads")?.name(), "threads:1");
    } else {
        einkorn_testing::in_child(&[("OMPI_COMM_WORLD_LOCAL_SIZE", "4096")]);
    }
    Ok(())
}

#[test]
fn a_borrowed_closure_runs_once_on_each_thread_of_a_cpu() -> Result<()> {
    for (name, most, threads) in
        [("serial", 5, 1), ("threads:3", 5, 3), ("threads:3", 2, 2), ("threads:3", 0, 0)]
    {
        let (space, calls) = (ExecutionSpace::open(name)?, std::sync::Mutex::new(Vec::new()));
        interop::on_threads(&space, "count", most, |thread, threads| {
            calls.lock().unwrap().push((thread, threads))
        })?;
        let mut calls = calls.into_inner().unwrap();
        calls.sort();
        assert_eq!(calls, Vec::from_iter((0..threads).map(|thread| (thread, threads))));
        fails(
            interop::on_threads(&space, "bad", 3, |_, _| panic!("no luck")),
            ErrorKind::Panic,
            &["no luck"],
        );
    }
    fails(
        interop::on_threads(&ExecutionSpace::open("emulator")?, "count", 1, |_, _| ()),
        ErrorKind::WrongSpace,
        &["CPU"],
    );
    Ok(())
}
