//! Saves views and structs of views to HDF5 files, for checkpoints and for ParaView.
//!
//! ```
//! # use einkorn::hdf5::{Reader, Writer};
//! # use einkorn::{Arguments, prelude::*};
//! # let (space, folder) = (ExecutionSpace::from_env()?, tempfile::tempdir().unwrap());
//! # let path = folder.path().join("checkpoint.h5");
//! #[derive(Arguments)]
//! struct State { rho: View<f64, 2>, time: f64 }
//!
//! let state = State { rho: View::from_slice(&space, [1, 2], &[1.0, 0.125])?, time: 0.2 };
//! let mut file = Writer::create(&path)?;
//! file.save("state", &state)?;
//! file.finish()?;
//!
//! let mut restored = State { rho: View::zeros(&space, [1, 2])?, time: 0.0 };
//! Reader::open(&path)?.load("state", &mut restored)?;
//! assert_eq!((restored.rho.to_vec()?, restored.time), (vec![1.0, 0.125], 0.2));
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! A file does not depend on the back end, the layout or the number of ranks that wrote it:
//!
//! | Saved as `name` | In the file |
//! |---|---|
//! | A view | The dataset `name`, in row-major order. An array as the element adds its axes at the end |
//! | A plain value | The same, as for a view of rank 0 |
//! | A struct, or an array of views | The group `name`, with a member for each field or position |
//! | `None` | Nothing |
//! | A [`Pack`](crate::Pack) | `name/extents`, with a row for each block, and `name/cells`, with the elements of one block after the other |
//!
//! The root has the attribute `einkorn_format`, which is 1. A file from another program need not have it.

mod array;
mod gather;
mod part;
mod read;
mod vtk;
mod write;

use std::fmt::Display;
use std::path::Path;

use bytemuck::CheckedBitPattern;
use einkorn_atomics::Data;
use einkorn_runtime::{Error, ErrorKind, error};
use hdf5_metno::H5Type;

pub use part::Part;
pub use read::{Load, Reader};
pub use vtk::CellKind;
pub use write::{Save, Writer};

/// An element that a file can hold: a `bool`, a number, a `Complex`, or an array of such numbers. Your own struct or enum derives
/// `hdf5_metno::H5Type`, and `Pod`, `AnyBitPattern` or `CheckedBitPattern` of bytemuck.
///
/// ```
/// # use einkorn::prelude::*;
/// #[derive(Clone, Copy, hdf5_metno::H5Type, bytemuck::AnyBitPattern)]
/// #[repr(C)]
/// struct Tracer { x: [f64; 3], id: u32 }
///
/// fn is_stored<T: einkorn::hdf5::Stored>() {}
/// is_stored::<Tracer>();
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in a file",
    note = "derive `hdf5_metno::H5Type` and `bytemuck::AnyBitPattern` for it"
)]
pub trait Stored: Data + H5Type + CheckedBitPattern {}

impl<T: Data + H5Type + CheckedBitPattern> Stored for T {}

const FORMAT_ATTRIBUTE: &str = "einkorn_format";
const FORMAT: u32 = 1;

/// An error of the library or the system while it does something to a file.
fn failed(verb: &str, path: &Path, cause: impl Display) -> Error {
    error(ErrorKind::File, format_args!("cannot {verb} {}: {cause}", path.display()))
}

fn mismatch(message: std::fmt::Arguments<'_>) -> Error {
    error(ErrorKind::ShapeMismatch, message)
}
