//! The grid in one process, for a build without MPI. It has the functions of `ranks.rs`.

use std::ops::Range;

use anyhow::Result;

use crate::scheme::{Field, GHOSTS, State};

pub struct Domain {
    extents: [usize; 2],
    is_periodic: [bool; 2],
}

pub fn run(
    extents: [usize; 2],
    is_periodic: [bool; 2],
    main: impl FnOnce(&Domain) -> Result<()>,
) -> Result<()> {
    einkorn_examples::refuse_ranks()?;
    main(&Domain { extents, is_periodic })
}

impl Domain {
    pub fn is_first(&self) -> bool {
        true
    }

    pub fn own(&self) -> [Range<usize>; 2] {
        self.extents.map(|n| 0..n)
    }

    pub fn least(&self, value: f64) -> Result<f64> {
        Ok(value)
    }

    pub fn exchange(
        &self,
        state: &mut State,
        inner: impl FnOnce(&State) -> einkorn::Result<()>,
    ) -> Result<()> {
        let (cells, width) = (state.cells(), GHOSTS as isize);
        for axis in (0..2).filter(|&axis| self.is_periodic[axis]) {
            let band = |first| {
                std::array::from_fn::<_, 2, _>(|each| {
                    if each == axis { first..first + width } else { cells[each].clone() }
                })
            };
            let end = cells[axis].end;
            for field in state.fields() {
                field.copy_within(band(0), band(end))?;
                field.copy_within(band(end - width), band(-width))?;
            }
        }
        Ok(inner(state)?)
    }

    #[cfg(feature = "hdf5")]
    pub fn create(&self, path: &std::path::Path) -> einkorn::Result<einkorn::hdf5::Writer<'_>> {
        einkorn::hdf5::Writer::create(path)
    }

    pub fn gather(&self, field: &Field) -> Result<Option<Vec<f64>>> {
        Ok(Some(field.slice(self.extents.map(|n| 0..n as isize))?.to_vec()?))
    }
}
