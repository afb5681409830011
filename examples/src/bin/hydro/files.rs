//! Checkpoints, and the grid for ParaView.

use std::path::Path;

use anyhow::{Result, ensure};
use einkorn::hdf5::{Part, Reader};

use crate::domain::Domain;
use crate::scheme::{GHOSTS, State};
use crate::{Options, Progress};

fn part(options: &Options, domain: &Domain) -> Part<2> {
    Part::new(options.problem.extents(options.cells.into()), domain.own()).with_ghosts([GHOSTS; 2])
}

/// Checks that the outputs can be written, and with `--restart` loads the state.
pub fn restore(options: &Options, domain: &Domain, state: &mut State, progress: &mut Progress) -> Result<()> {
    options.files.outputs().try_for_each(|path| domain.create(path).map(drop))?;
    let Some(path) = &options.files.restart else { return Ok(()) };
    let file = Reader::open(path)?;
    ensure!(
        file.value::<u8>("hydro/problem")? == options.problem as u8,
        "{} is from a run of another problem",
        path.display()
    );
    file.load_part("hydro/state", state, &part(options, domain))?;
    *progress = Progress { time: file.value("hydro/time")?, steps: file.value("hydro/steps")? };
    ensure!(progress.time.is_finite(), "the time in {} is not finite", path.display());
    Ok(())
}

pub fn save(
    path: &Path,
    options: &Options,
    domain: &Domain,
    state: &State,
    progress: Progress,
) -> Result<()> {
    let mut file = domain.create(path)?;
    file.save_value("hydro/problem", options.problem as u8)?;
    file.save_value("hydro/time", progress.time)?;
    file.save_value("hydro/steps", progress.steps)?;
    file.save_part("hydro/state", state, &part(options, domain))?;
    Ok(file.finish()?)
}

/// Writes the files that are due at the end.
pub fn finish(options: &Options, domain: &Domain, state: &State, progress: Progress) -> Result<()> {
    options.files.checkpoint.iter().try_for_each(|path| save(path, options, domain, state, progress))?;
    let Some(path) = &options.files.vtk else { return Ok(()) };
    let mut file = domain.create(path)?;
    file.show_grid([0.0; 2], [1.0 / f64::from(options.cells); 2], state, &part(options, domain))?;
    Ok(file.finish()?)
}
