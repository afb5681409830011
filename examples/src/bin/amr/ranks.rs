//! The ranks of an MPI job.

use std::ops::Range;

use anyhow::Result;
use bytemuck::Pod;
use einkorn::mpi::Communicator;
use einkorn::prelude::*;
use einkorn::{Element, Shape, ViewMut};

#[derive(Clone, Copy)]
pub struct World<'a>(&'a Communicator);

/// Calls `main` on every rank. An error on one ends them all.
pub fn run(main: impl FnOnce(World<'_>) -> Result<()>) -> Result<()> {
    einkorn::mpi::run(|world| main(World(world)));
    Ok(())
}

impl<'a> World<'a> {
    pub fn rank(self) -> usize {
        self.0.rank()
    }

    pub fn size(self) -> usize {
        self.0.size()
    }

    /// Combines each number with those of the other ranks.
    pub fn reduce<T: Pod + Element, S: Shape>(
        self,
        numbers: &mut [T],
        reducer: impl Reducer<T, S>,
    ) -> Result<()> {
        Ok(self.0.all_reduce(&mut ViewMut::from(numbers), reducer)?)
    }

    /// Sends each rank its range of `from`, and receives each rank's range of `to`.
    pub fn exchange<T: Pod + Element>(
        self,
        [sent, received]: [&[Range<usize>]; 2],
        from: &Span<T, 1>,
        to: &mut Span<T, 1>,
    ) -> Result<()> {
        let others = |ranges: &[Range<usize>]| {
            Vec::from_iter(
                ranges
                    .iter()
                    .cloned()
                    .enumerate()
                    .filter(|(rank, range)| *rank != self.rank() && !range.is_empty()),
            )
        };
        let parts = others(sent)
            .into_iter()
            .map(|(rank, range)| Ok((rank, from.slice(range)?)))
            .collect::<Result<Vec<_>>>()?;
        let sends = parts
            .iter()
            .map(|(rank, part)| self.0.start_send(part, *rank, 0))
            .collect::<einkorn::Result<Vec<_>>>()?;
        deep_copy(
            &mut *to.slice_mut(received[self.rank()].clone())?,
            &*from.slice(sent[self.rank()].clone())?,
        )?;
        for (rank, range) in others(received) {
            self.0.receive(&mut *to.slice_mut(range)?, rank, 0)?;
        }
        Ok(sends.into_iter().try_for_each(|send| send.wait())?)
    }

    #[cfg(feature = "hdf5")]
    pub fn create(self, path: &std::path::Path) -> einkorn::Result<einkorn::hdf5::Writer<'a>> {
        einkorn::hdf5::Writer::create_together(self.0, path)
    }
}
