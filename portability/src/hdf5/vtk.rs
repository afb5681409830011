//! Grids, particles and meshes in VTKHDF 1.0, which is the group `VTKHDF` of an HDF5 file.

use einkorn_runtime::Result;
use einkorn_views::{Mapping, Span};
use hdf5_metno::types::{FixedAscii, TypeDescriptor};
use hdf5_metno::{Group, H5Type};

use super::array::Array;
use super::part::Region;
use super::write::{Place, Saving, invalid};
use super::{Part, Save, Stored, Writer, mismatch};
use crate::Real;

/// The kind of a mesh's cells. Their corners are in VTK's order. [`Writer::show_mesh`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CellKind {
    /// One point.
    Vertex = 1,
    /// Two points.
    Line = 3,
    /// Three points.
    Triangle = 5,
    /// Four points, around the edge.
    Quadrilateral = 9,
    /// Four points, of which the first three turn anticlockwise as seen from the last.
    Tetrahedron = 10,
    /// Eight points: the bottom face, anticlockwise as seen from the top, and then the top face in the same order.
    Hexahedron = 12,
}

impl CellKind {
    fn corners(self) -> usize {
        match self {
            Self::Vertex => 1,
            Self::Line => 2,
            Self::Triangle => 3,
            Self::Quadrilateral | Self::Tetrahedron => 4,
            Self::Hexahedron => 8,
        }
    }
}

/// These add one grid, cloud of particles or mesh that ParaView shows, if the file's name ends in `.vtkhdf`. Each view of `fields` becomes
/// an array with the name of its field. Any further axes are its components, and plain values are left out.
///
/// Each also fails if a field has another number of cells or points, is a pack, or has elements that are not numbers.
impl Writer<'_> {
    /// Adds a uniform grid of one to three dimensions, with `fields` in its cells. The last axis is x, in `origin` and `spacing` too.
    ///
    /// ```
    /// # use einkorn::hdf5::{Part, Writer};
    /// # use einkorn::prelude::*;
    /// # let (space, folder) = (ExecutionSpace::from_env()?, tempfile::tempdir().unwrap());
    /// let density = View::<f64, 2>::zeros(&space, [48, 64])?;
    /// let mut file = Writer::create(folder.path().join("gas.vtkhdf"))?;
    /// file.show_grid([0.0; 2], [1.0 / 64.0; 2], &density, &Part::new([48, 64], density.indices()))?;
    /// file.finish()?;
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn show_grid<const N: usize>(
        &mut self,
        origin: [f64; N],
        spacing: [f64; N],
        fields: &(impl Save + ?Sized),
        part: &Part<N>,
    ) -> Result<()> {
        const { assert!(1 <= N && N <= 3, "a grid has one to three dimensions") };
        let region = self.checked(part.erase())?;
        let along = |values: &[f64], lacking| {
            [1, 2, 3].map(|back| N.checked_sub(back).map_or(lacking, |axis| values[axis]))
        };
        let ends = along(&Vec::from_iter(region.total.iter().map(|&len| len as f64)), 1.0)
            .map(|len| [0, len as i64]);
        self.begin(*b"ImageData", |group| {
            attribute(group, "WholeExtent", ends.as_flattened())?;
            attribute(group, "Origin", &along(&origin, 0.0))?;
            attribute(group, "Spacing", &along(&spacing, spacing[0]))?;
            attribute(group, "Direction", &[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0])
        })?;
        self.show_fields("CellData", fields, Some(region), |name, mut array, place| {
            let Place::Within { mut shape, mut corner } = place else {
                return Err(mismatch(format_args!("`{name}` is not on the grid")));
            };
            // A grid of fewer dimensions is one cell thick.
            for (numbers, lacking) in [(&mut array.shape, 1), (&mut shape, 1), (&mut corner, 0)] {
                *numbers = with_components([&[lacking; 3][N..], numbers].concat(), 3);
            }
            Ok((array, Place::Within { shape, corner }))
        })
    }

    /// Adds particles at `positions`, which are x, y and z, with `fields` at each. Under MPI, each rank passes its own.
    ///
    /// ```
    /// # use einkorn::hdf5::Writer;
    /// # use einkorn::prelude::*;
    /// # let (space, folder) = (ExecutionSpace::from_env()?, tempfile::tempdir().unwrap());
    /// let (x, v) = (View::<[f64; 3], 1>::zeros(&space, [100])?, View::<[f32; 3], 1>::zeros(&space, [100])?);
    /// let mut file = Writer::create(folder.path().join("atoms.vtkhdf"))?;
    /// file.show_points(&x, &v)?;
    /// file.finish()?;
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn show_points<T: Real + Stored, L: Mapping>(
        &mut self,
        positions: &Span<[T; 3], 1, L>,
        fields: &(impl Save + ?Sized),
    ) -> Result<()>
    where
        [T; 3]: Stored,
    {
        self.show_cells(positions, CellKind::Vertex, Ok(Vec::from_iter(0..positions.len())))?;
        self.show_rows("PointData", fields, positions.len())
    }

    /// Adds a mesh, with `fields` in its cells. Each row of `corners` has the numbers of one cell's points. Under MPI, each rank passes
    /// its own points and cells, and numbers its points from zero.
    ///
    /// ```
    /// # use einkorn::hdf5::{CellKind, Writer};
    /// # use einkorn::prelude::*;
    /// # let (space, folder) = (ExecutionSpace::from_env()?, tempfile::tempdir().unwrap());
    /// let points = View::from_slice(&space, [4], &[[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]])?;
    /// let corners = View::from_slice(&space, [2, 3], &[0, 1, 2, 1, 3, 2])?;
    /// let mut file = Writer::create(folder.path().join("plate.vtkhdf"))?;
    /// file.show_mesh(&points, CellKind::Triangle, &corners, &View::from_slice(&space, [2], &[0.5, 0.7])?)?;
    /// file.finish()?;
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Also if the rows do not suit the kind of cell, or a number is not that of a point.
    pub fn show_mesh<T: Real + Stored, L: Mapping, K: Mapping>(
        &mut self,
        points: &Span<[T; 3], 1, L>,
        cell: CellKind,
        corners: &Span<usize, 2, K>,
        fields: &(impl Save + ?Sized),
    ) -> Result<()>
    where
        [T; 3]: Stored,
    {
        let [cells, each] = corners.extents();
        let numbers = corners.to_vec().and_then(|numbers| {
            match numbers.iter().find(|&&number| number >= points.len()) {
                _ if each != cell.corners() => {
                    Err(mismatch(format_args!("a {cell:?} has {} corners, and not {each}", cell.corners())))
                }
                Some(number) => Err(invalid(format_args!(
                    "a cell has the corner {number}, but there are {} points",
                    points.len()
                ))),
                None => Ok(numbers),
            }
        });
        self.show_cells(points, cell, numbers)?;
        self.show_rows("CellData", fields, cells)
    }

    fn begin<const LEN: usize>(
        &mut self,
        kind: [u8; LEN],
        describe: impl FnOnce(&Group) -> hdf5_metno::Result<()>,
    ) -> Result<()> {
        self.edit(|file| {
            let (group, kind) =
                (file.create_group("VTKHDF")?, FixedAscii::<LEN>::from_ascii(&kind).expect("it is ASCII"));
            attribute(&group, "Version", &[1_i64, 0])?;
            group.new_attr::<FixedAscii<LEN>>().create("Type")?.write_scalar(&kind)?;
            describe(&group)
        })
    }

    /// Each rank's points and cells are one of VTK's partitions.
    fn show_cells<P: Stored, L: Mapping>(
        &mut self,
        points: &Span<P, 1, L>,
        cell: CellKind,
        corners: Result<Vec<usize>>,
    ) -> Result<()> {
        let corners = self.checked(corners)?;
        self.begin(*b"UnstructuredGrid", |_| Ok(()))?;
        let (cells, mut stack) = (corners.len() / cell.corners(), |name: &str, array: Result<Array>| {
            self.put(&format!("VTKHDF/{name}"), array.map(|array| (array, Place::Stacked(0))))
        });
        let numbers = |all: &mut dyn Iterator<Item = usize>| {
            let all = Vec::from_iter(all.map(|number| number as i64));
            Array::of(&all, &[all.len()])
        };
        for (name, count) in [
            ("NumberOfPoints", points.len()),
            ("NumberOfCells", cells),
            ("NumberOfConnectivityIds", corners.len()),
        ] {
            stack(name, numbers(&mut [count].into_iter()))?;
        }
        stack("Points", points.to_vec().and_then(|all| Array::of(&all, &[all.len()])))?;
        stack("Types", Array::of(&vec![cell as u8; cells], &[cells]))?;
        stack("Offsets", numbers(&mut (0..=corners.len()).step_by(cell.corners())))?;
        stack("Connectivity", numbers(&mut corners.into_iter()))
    }

    fn show_rows(&mut self, group: &str, fields: &(impl Save + ?Sized), rows: usize) -> Result<()> {
        self.show_fields(group, fields, None, |name, array, place| match array.shape[0] {
            own if own == rows => Ok((Array { shape: with_components(array.shape, 1), ..array }, place)),
            own => Err(mismatch(format_args!(
                "`{name}` has {own} rows, and not one for each of {rows} cells or points"
            ))),
        })
    }

    fn show_fields(
        &mut self,
        group: &str,
        fields: &(impl Save + ?Sized),
        region: Option<Region>,
        reshape: impl Fn(&str, Array, Place) -> Result<(Array, Place)>,
    ) -> Result<()> {
        let put = &mut |path: &str, rank: Option<usize>, array: Result<(Array, Place)>| {
            let name = path.strip_prefix("values/").unwrap_or(path).replace('/', "_");
            let array = array.and_then(|(array, place)| match (rank, &array.scalar) {
                (Some(0), _) => Ok((array, place)),
                (None, _) => Err(invalid(format_args!(
                    "`{name}` is part of a pack, which cannot be shown; copy its cells to a view"
                ))),
                (_, TypeDescriptor::Integer(_) | TypeDescriptor::Unsigned(_) | TypeDescriptor::Float(_)) => {
                    reshape(&name, array, place)
                }
                (_, other) => {
                    Err(invalid(format_args!("`{name}` has the type {other}, and only numbers can be shown")))
                }
            });
            if rank == Some(0) { Ok(()) } else { self.put(&format!("VTKHDF/{group}/{name}"), array) }
        };
        fields.walk("values", &mut Saving { region, is_stacked: true, put })
    }
}

/// Merges the axes behind the first `rank` into one.
fn with_components(mut shape: Vec<usize>, rank: usize) -> Vec<usize> {
    if shape.len() > rank {
        let components = shape.drain(rank..).product();
        shape.push(components);
    }
    shape
}

fn attribute<T: H5Type>(group: &Group, name: &str, values: &[T]) -> hdf5_metno::Result<()> {
    group.new_attr::<T>().shape(values.len()).create(name)?.write_raw(values)
}
