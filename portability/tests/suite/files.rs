//! Checkpoints in HDF5. The tests of the examples read files with h5py and VTK.

#![expect(clippy::single_range_in_vec_init, reason = "a box of one dimension is an array of one range")]

use std::fs;
use std::path::Path;
use std::process::Command;

use einkorn::hdf5::{CellKind, Part, Reader, Writer};
use einkorn::prelude::*;
use einkorn::{Arguments, ErrorKind, Layout, LayoutLeft, LayoutRight, Pack, Result};
use einkorn_testing::{child, is_child, printed};
use num_complex::Complex;

use crate::support::{fails, panic_of, tagged, tags};

#[derive(Clone, Copy, Debug, PartialEq, hdf5_metno::H5Type, bytemuck::AnyBitPattern)]
#[repr(C)]
struct Tracer {
    id: u8,
    x: [f64; 2],
}

#[derive(Arguments)]
struct State<L: Layout> {
    grid: View<u64, 2, L>,
    waves: [View<Complex<f32>, 1>; 2],
    tracers: Option<View<Tracer, 1>>,
    absent: Option<View<u8, 1>>,
    blocks: Pack<[f64; 2], 2>,
    time: f64,
    is_done: bool,
}

const BLOCKS: [[usize; 2]; 3] = [[1, 2], [0, 3], [2, 1]];
const CELLS: [[f64; 2]; 4] = [
    [-0.0, f64::MIN_POSITIVE / 4.0],
    [f64::INFINITY, f64::from_bits(0x7FF8_0000_0000_0123)],
    [1.0, 2.0],
    [0.1, 0.2],
];
const TRACERS: [Tracer; 2] = [Tracer { id: 1, x: [0.5, 1.5] }, Tracer { id: 255, x: [-1.0, 1e300] }];

impl<L: Layout> State<L> {
    fn zeros(space: &ExecutionSpace) -> Result<Self> {
        Ok(Self {
            grid: NewView::zeros(space, [3, 4])?,
            waves: [View::zeros(space, [1])?, View::zeros(space, [0])?],
            tracers: Some(View::zeros(space, [2])?),
            absent: None,
            blocks: Pack::zeros(space, BLOCKS)?,
            time: 0.0,
            is_done: false,
        })
    }

    fn sample(space: &ExecutionSpace) -> Result<Self> {
        let mut state = Self {
            grid: tagged(space, [3, 4], 8)?,
            tracers: Some(View::from_slice(space, [2], &TRACERS)?),
            time: 0.1,
            is_done: true,
            ..Self::zeros(space)?
        };
        state.waves[0].fill(Complex::new(1.0, -2.0))?;
        state.blocks.flat_mut().copy_from_slice(&CELLS).map(|()| state)
    }

    fn assert_is_sample(&self) -> Result<()> {
        assert_eq!(
            (self.grid.to_vec()?, self.waves[0].to_vec()?),
            (tags([3, 4]), vec![Complex::new(1.0, -2.0)])
        );
        assert_eq!(
            (self.tracers.as_ref().unwrap().to_vec()?, self.time, self.is_done),
            (TRACERS.to_vec(), 0.1, true)
        );
        assert_eq!(
            bytemuck::cast_slice::<_, u64>(&self.blocks.flat().to_vec()?),
            bytemuck::cast_slice::<_, u64>(&CELLS)
        );
        Ok(())
    }
}

fn save_sample(space: &ExecutionSpace, path: &Path) -> Result<()> {
    let mut file = Writer::create(path)?;
    file.save("run/state", &State::<LayoutLeft>::sample(space)?)?;
    file.save_value("run/step", 7_u32)?;
    file.finish()
}

fn assert_has_sample(space: &ExecutionSpace, path: &Path) -> Result<()> {
    let (file, mut state) = (Reader::open(path)?, State::<LayoutRight>::zeros(space)?);
    file.load("run/state", &mut state)?;
    assert_eq!((file.value::<u32>("run/step")?, file.has("run/state/absent")), (7, false));
    state.assert_is_sample()
}

fn serial() -> ExecutionSpace {
    ExecutionSpace::open("serial").unwrap()
}

on_every_space!(
    fn a_struct_comes_back_to_the_bit_in_another_space_and_layout(space: &ExecutionSpace) -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a state é.h5");
        for [from, to] in [[space, &serial()], [&serial(), space]] {
            save_sample(from, &path)?;
            assert_has_sample(to, &path)?;
        }
        let (file, mut window) =
            (Reader::open(&path)?, View::<u64, 2>::zeros(space, [4, 2])?.with_origin([-1, 0]));
        file.load_part("run/state/grid", &mut window, &Part::new([3, 4], [1..3, 2..4]).with_ghosts([1, 0]))?;
        assert_eq!(
            window.to_vec()?,
            [None, None, Some(6), Some(7), Some(10), Some(11), None, None]
                .map(|k| k.map_or(0, |k: usize| tags([3, 4])[k]))
        );
        let mut last = Pack::<[f64; 2], 2>::zeros(space, [BLOCKS[2]])?;
        file.load_part("run/state/blocks", &mut last, &Part::share(3, 1, 2))?;
        assert_eq!(
            (last.flat().to_vec()?, file.extents("run/state/blocks/cells")?),
            (CELLS[2..].to_vec(), vec![4, 2])
        );
        assert_eq!(file.view::<[u64; 4], 1>(space, "run/state/grid")?.to_vec()?.as_flattened(), tags([3, 4]));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        Ok(())
    }

    fn a_view_that_a_panic_has_spoilt_does_not_replace_a_checkpoint(space: &ExecutionSpace) -> Result<()> {
        let (folder, mut x) = (tempfile::tempdir().unwrap(), View::<f64, 1>::zeros(space, [2])?);
        let path = folder.path().join("state.h5");
        save_sample(space, &path)?;
        panic_of(space, space.parallel_for("spoil", 0..2, &mut x, |_, _| panic!()));
        let mut file = Writer::create(&path)?;
        fails(file.save("x", &x), ErrorKind::Poisoned, &[]);
        fails(file.finish(), ErrorKind::Poisoned, &[]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        assert_has_sample(space, &path)
    }
);

#[test]
fn a_file_of_the_first_format_opens() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, include_bytes!("../fixtures/format-1.h5")).unwrap();
    assert_has_sample(&serial(), file.path())
}

#[test]
fn a_wrong_shape_type_or_file_is_named_and_nothing_is_loaded() -> Result<()> {
    let (space, folder) = (&serial(), tempfile::tempdir().unwrap());
    let path = folder.path().join("state.h5");
    fails(Reader::open(&path), ErrorKind::File, &["state.h5", "No such file"]);
    save_sample(space, &path)?;
    let (file, mut state) = (Reader::open(&path)?, State::<LayoutRight>::zeros(space)?);
    state.blocks = Pack::zeros(space, [[2, 1], [0, 3], [1, 2]])?;
    fails(
        file.load("run/state", &mut state),
        ErrorKind::ShapeMismatch,
        &["block 0 of `run/state/blocks`", "[1, 2], and not [2, 1]"],
    );
    state.absent = Some(View::zeros(space, [1])?);
    fails(
        file.load("run/state", &mut state),
        ErrorKind::File,
        &["`run/state/absent`", "nothing of that name"],
    );
    assert_eq!(state.grid.to_vec()?, [0; 12]);
    fails(
        file.load("run/state/grid", &mut View::<u64, 2>::zeros(space, [4, 3])?),
        ErrorKind::ShapeMismatch,
        &["state.h5", "[3, 4], and not [4, 3]"],
    );
    fails(
        file.load("run/state/grid", &mut View::<i64, 2>::zeros(space, [3, 4])?),
        ErrorKind::InvalidArgument,
        &["uint64, and not int64"],
    );
    fails(file.value::<f32>("run/state/time"), ErrorKind::InvalidArgument, &["float64, and not float32"]);
    fails(file.view::<u64, 3>(space, "run/state/grid"), ErrorKind::ShapeMismatch, &["rank 3"]);
    fails(file.value::<f64>("run"), ErrorKind::File, &["`run`"]);
    fails(
        file.load_part("run/state/grid", &mut state.grid, &Part::new([3], [1..4])),
        ErrorKind::ShapeMismatch,
        &["not within"],
    );

    let whole = fs::read(&path).unwrap();
    for (len, cause) in [(0, "signature"), (whole.len() / 2, "truncated"), (whole.len() - 1, "truncated")] {
        let short = folder.path().join(format!("{len}.h5"));
        fs::write(&short, &whole[..len]).unwrap();
        fails(Reader::open(&short), ErrorKind::File, &[&format!("{len}.h5"), cause]);
    }

    let later = folder.path().join("later.h5");
    let foreign = hdf5_metno::File::with_options()
        .with_fapl(|access| access.file_locking(false))
        .create(&later)
        .unwrap();
    foreign.new_attr::<u32>().create("einkorn_format").unwrap().write_scalar(&2).unwrap();
    drop(foreign);
    fails(Reader::open(&later), ErrorKind::File, &["format 2"]);
    Ok(())
}

#[test]
fn a_mistake_in_writing_is_named_and_leaves_no_file() -> Result<()> {
    let (space, folder) = (&serial(), tempfile::tempdir().unwrap());
    fails(Writer::create(folder.path().join("no/such.h5")), ErrorKind::File, &["no/such.h5"]);
    fails(Writer::create(folder.path()), ErrorKind::File, &["is a folder"]);
    let (x, points) = (View::<f64, 1>::zeros(space, [4])?, View::<[f64; 3], 1>::zeros(space, [3])?);
    let (corners, tracers) =
        (View::from_slice(space, [1, 3], &[0, 1, 3])?, View::<Tracer, 1>::zeros(space, [3])?);
    type Mistake<'a> = &'a dyn Fn(&mut Writer<'_>) -> Result<()>;
    let mistakes: [(Mistake<'_>, _, _); 7] = [
        (&|file| file.save("x", &x).and(file.save("x", &x)), ErrorKind::File, "`x`"),
        (&|file| file.save_part("x", &x, &Part::new([8], [0..4])), ErrorKind::ShapeMismatch, "4 of its 8"),
        (
            &|file| file.save_part("x", &x, &Part::new([2], [0..2])),
            ErrorKind::ShapeMismatch,
            "its part has [2]",
        ),
        (&|file| file.show_points(&points, &x), ErrorKind::ShapeMismatch, "4 rows"),
        (&|file| file.show_points(&points, &tracers), ErrorKind::InvalidArgument, "only numbers"),
        (
            &|file| file.show_mesh(&points, CellKind::Triangle, &corners, &x),
            ErrorKind::InvalidArgument,
            "the corner 3",
        ),
        (
            &|file| file.show_mesh(&points, CellKind::Line, &corners, &x),
            ErrorKind::ShapeMismatch,
            "2 corners",
        ),
    ];
    for (mistake, kind, words) in mistakes {
        let mut file = Writer::create(folder.path().join("x.h5"))?;
        fails(mistake(&mut file), kind, &[words]);
        fails(file.finish(), kind, &[words]);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    Ok(())
}

/// A limit on the size of files stands for the disk: a write beyond it fails, or by default kills the process.
#[test]
fn a_write_that_is_killed_or_finds_no_room_leaves_the_earlier_file_whole() -> Result<()> {
    if is_child() {
        let mut file = Writer::create(std::env::var("CHECKPOINT").unwrap())?;
        (0..12).try_for_each(|k| {
            file.save(
                &format!("part {k}"),
                &View::<u8, 1>::zeros(&serial(), [if k == 3 { 20_000 } else { 700 }])?,
            )
        })?;
        return file.finish();
    }
    let folder = tempfile::tempdir().unwrap();
    let (path, child) = (folder.path().join("state.h5"), child());
    let run = |blocks: usize, trap: &str| {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("{trap} ulimit -c 0; ulimit -f {blocks}; exec \"$@\""), "sh"])
            .arg(child.get_program())
            .args(child.get_args());
        shell
            .envs(child.get_envs().flat_map(|(name, value)| Some((name, value?))))
            .env("CHECKPOINT", &path)
            .output()
            .unwrap()
    };
    assert!(run(1000, "").status.success());
    let needed = fs::metadata(&path).unwrap().len().div_ceil(512) as usize;
    save_sample(&serial(), &path)?;
    for blocks in (0..needed).rev().step_by(6) {
        let output = run(blocks, "trap '' XFSZ;");
        assert!(
            output.status.code().is_some() && printed(&output).contains("File too large"),
            "{blocks}: {output:?}"
        );
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        assert_has_sample(&serial(), &path)?;
    }
    assert_eq!(run(needed / 2, "").status.code(), None);
    assert_has_sample(&serial(), &path)
}
