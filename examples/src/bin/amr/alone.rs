//! One process, for a build without MPI. It has the functions of `ranks.rs`.

use std::marker::PhantomData;
use std::ops::Range;

use anyhow::Result;
use einkorn::prelude::*;
use einkorn::{Element, Shape};

#[derive(Clone, Copy)]
pub struct World<'a>(PhantomData<&'a ()>);

pub fn run(main: impl FnOnce(World<'_>) -> Result<()>) -> Result<()> {
    einkorn_examples::refuse_ranks()?;
    main(World(PhantomData))
}

impl World<'_> {
    pub fn rank(self) -> usize {
        0
    }

    pub fn size(self) -> usize {
        1
    }

    pub fn reduce<T: Element, S: Shape>(self, _: &mut [T], _: impl Reducer<T, S>) -> Result<()> {
        Ok(())
    }

    pub fn exchange<T: Element>(
        self,
        [_, _]: [&[Range<usize>]; 2],
        from: &Span<T, 1>,
        to: &mut Span<T, 1>,
    ) -> Result<()> {
        Ok(deep_copy(to, from)?)
    }

    #[cfg(feature = "hdf5")]
    pub fn create(self, path: &std::path::Path) -> einkorn::Result<einkorn::hdf5::Writer<'static>> {
        einkorn::hdf5::Writer::create(path)
    }
}
