//! Checkpoints, and the solution for ParaView.

use std::path::PathBuf;

use einkorn::Result;
use einkorn::hdf5::{Part, Reader, Writer};
use einkorn::prelude::*;

#[derive(clap::Args)]
pub struct Files {
    /// Saves x at the end, in an HDF5 file, even if the iterations have run out
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,

    /// Starts from the x of a checkpoint
    #[arg(long, value_name = "FILE")]
    restart: Option<PathBuf>,

    /// Writes x for ParaView, which expects the extension .vtkhdf
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    vtk: Option<PathBuf>,
}

impl Files {
    /// Checks that the outputs can be written, and with `--restart` loads `x`.
    pub fn restore(&self, x: &mut View<f64, 1>) -> Result<()> {
        self.checkpoint.iter().chain(&self.vtk).try_for_each(|path| Writer::create(path).map(drop))?;
        self.restart.iter().try_for_each(|path| Reader::open(path)?.load("cg/x", x))
    }

    /// `side` is that of the cube, if the matrix is a Laplacian.
    pub fn save(&self, x: &View<f64, 1>, side: Option<u16>) -> Result<()> {
        if let Some(path) = &self.checkpoint {
            let mut file = Writer::create(path)?;
            file.save("cg/x", x)?;
            file.finish()?;
        }
        let Some((path, side)) = self.vtk.as_ref().zip(side) else { return Ok(()) };
        let (cube, mut file) = (x.view().reshape([side.into(); 3])?, Writer::create(path)?);
        file.show_grid([0.0; 3], [1.0; 3], &*cube, &Part::new(cube.extents(), cube.indices()))?;
        file.finish()
    }
}
