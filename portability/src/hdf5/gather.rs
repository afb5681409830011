//! Brings the arrays of all ranks to the first, which alone has the file. It holds one other rank's array at a time.

use std::marker::PhantomData;

use einkorn_runtime::Result;

use super::array::Array;
#[cfg(feature = "mpi")]
use crate::mpi::Communicator;

/// The ranks that write a file together, or one process.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ranks<'a> {
    #[cfg(feature = "mpi")]
    pub world: Option<&'a Communicator>,
    pub lifetime: PhantomData<&'a ()>,
}

/// Where an array starts, and its shape.
pub(super) type Piece = (Vec<usize>, Vec<usize>);

impl Ranks<'_> {
    pub(super) fn rank(self) -> usize {
        #[cfg(feature = "mpi")]
        if let Some(world) = self.world {
            return world.rank();
        }
        0
    }

    /// Returns `outcome`, unless another rank has an error.
    pub(super) fn agree<T>(self, outcome: Result<T>) -> Result<T> {
        #[cfg(feature = "mpi")]
        if let Some(world) = self.world {
            return world.agree(outcome);
        }
        outcome
    }

    /// Fails unless all ranks are about to do the same.
    #[cfg_attr(not(feature = "mpi"), expect(unused_variables))]
    pub(super) fn check_same(self, action: &str) -> Result<()> {
        #[cfg(feature = "mpi")]
        if let Some(world) = self.world {
            let hash =
                action.bytes().fold(0_u64, |hash, byte| hash.wrapping_mul(1_000_003) ^ u64::from(byte));
            if let [least, most] = world.all_reduce_value([hash; 2], crate::MinMax)?
                && least != most
            {
                return Err(super::mismatch(format_args!(
                    "rank {} is to {action}, but another rank is not",
                    world.rank()
                )));
            }
        }
        Ok(())
    }

    /// The piece of each rank. All have as many numbers.
    pub(super) fn pieces(self, (corner, shape): Piece) -> Result<Vec<Piece>> {
        #[cfg(feature = "mpi")]
        if let Some(world) = self.world {
            let own = [&corner[..], &shape, &[0]].concat();
            let mut all = vec![0; own.len() * world.size()];
            all[own.len() * world.rank()..][..own.len()].copy_from_slice(&own);
            world.all_reduce(&mut crate::ViewMut::from(&mut all[..]), crate::Sum)?;
            let piece =
                |row: &[usize]| (row[..corner.len()].to_vec(), row[corner.len()..][..shape.len()].to_vec());
            return Ok(all.chunks(own.len()).map(piece).collect());
        }
        Ok(vec![(corner, shape)])
    }

    /// On the first rank, calls `write` with each rank's number and array, until it fails.
    #[cfg_attr(not(feature = "mpi"), expect(unused_variables))]
    pub(super) fn each(
        self,
        own: &Array,
        pieces: &[Piece],
        write: impl Fn(usize, &Array) -> Result<()>,
    ) -> Result<()> {
        let outcome = if self.rank() == 0 { write(0, own) } else { Ok(()) };
        #[cfg(feature = "mpi")]
        if let Some(world) = self.world {
            let largest = pieces
                .iter()
                .skip(1)
                .map(|piece| &piece.1)
                .max_by_key(|shape| shape.iter().product::<usize>());
            let room = Array::zeros(
                own.scalar.clone(),
                largest.filter(|_| world.rank() == 0).cloned().unwrap_or(vec![0]),
            );
            let (mut room, mut outcome) = (world.agree(outcome.and(room))?, Ok(()));
            if world.rank() != 0 {
                world.send_bytes(&own.bytes, 0)?;
            }
            // After an error the messages are still received, or the other ranks would wait for ever.
            for (rank, (_, shape)) in pieces.iter().enumerate().skip(1).filter(|_| world.rank() == 0) {
                room.shape.clone_from(shape);
                room.bytes.resize(own.scalar.size() * shape.iter().product::<usize>(), 0);
                world.receive_bytes(&mut room.bytes, rank)?;
                outcome = outcome.and_then(|()| write(rank, &room));
            }
            return world.agree(outcome);
        }
        outcome
    }
}
