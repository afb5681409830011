//! The grid, divided among the ranks of an MPI job.

use std::ops::Range;

use anyhow::Result;
use einkorn::Min;
use einkorn::mpi::{Communicator, Grid, Halo};

use crate::scheme::{Field, State};

pub struct Domain<'a> {
    world: &'a Communicator,
    grid: Grid<'a, 2>,
}

/// Calls `main` on every rank. An error on one ends them all.
pub fn run(
    extents: [usize; 2],
    is_periodic: [bool; 2],
    main: impl FnOnce(&Domain<'_>) -> Result<()>,
) -> Result<()> {
    einkorn::mpi::run(|world| main(&Domain { world, grid: Grid::new(world, extents, is_periodic)? }));
    Ok(())
}

impl Domain<'_> {
    pub fn is_first(&self) -> bool {
        self.world.rank() == 0
    }

    pub fn own(&self) -> [Range<usize>; 2] {
        self.grid.own()
    }

    pub fn least(&self, value: f64) -> Result<f64> {
        Ok(self.world.all_reduce_value(value, Min)?)
    }

    /// Fills the ghost cells that have a neighbour. Meanwhile, `inner` launches the work that needs no ghost cells.
    pub fn exchange(
        &self,
        state: &mut State,
        inner: impl FnOnce(&State) -> einkorn::Result<()>,
    ) -> Result<()> {
        let under_way = state.fields().map(|field| self.grid.start_exchange(field, Halo::Faces));
        inner(state)?;
        Ok(under_way
            .into_iter()
            .zip(state.fields())
            .try_for_each(|(exchange, field)| exchange?.finish(field))?)
    }

    #[cfg(feature = "hdf5")]
    pub fn create(&self, path: &std::path::Path) -> einkorn::Result<einkorn::hdf5::Writer<'_>> {
        einkorn::hdf5::Writer::create_together(self.world, path)
    }

    /// All cells, on the first rank.
    pub fn gather(&self, field: &Field) -> Result<Option<Vec<f64>>> {
        Ok(self.grid.gather(field)?)
    }
}
