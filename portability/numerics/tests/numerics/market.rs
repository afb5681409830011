//! Matrix Market files. The tests of the program `cg` have more of them, as people save them.

use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};
use einkorn_numerics::sparse::Csr;
use einkorn_numerics::{Complex, Number};

use crate::sparse::{Entries, entries_of, matrix};
use crate::support::*;

fn parse<T: Number>(text: &str) -> Result<Entries> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    entries_of(&Csr::<T>::read_market(&ExecutionSpace::open("serial")?, &file)?)
}

#[test]
fn a_hermitian_file_of_scipy_is_read() -> Result<()> {
    let a = waves(25, 0);
    let entry = |i: usize, j: usize| {
        if i < j {
            a[5 * i + j]
        } else if i > j {
            a[5 * j + i].conj()
        } else {
            C::ONE
        }
    };
    let found = parse::<Complex<f32>>(include_str!("../hermitian.mtx"))?;
    assert_close(
        &Vec::from_iter(found.iter().map(|each| each.2)),
        &Vec::from_iter((0..9).map(|at| entry(at / 3, at % 3))),
        1e-7,
        (),
    );
    fails(parse::<f64>(include_str!("../hermitian.mtx")), ErrorKind::File, &["is complex"]);
    Ok(())
}

#[test]
fn what_is_written_has_all_digits_and_stays_readable() -> Result<()> {
    let (space, folder) = (ExecutionSpace::open("serial")?, tempfile::tempdir().unwrap());
    let (path, entries) =
        (folder.path().join("a.mtx"), vec![(0, 2, C::from(0.1 + 0.2)), (2, 0, C::from(-1.5e-9))]);
    matrix::<f64>(&space, [4, 3], &entries)?.write_market(&path)?;
    assert_eq!(parse::<f64>(&std::fs::read_to_string(&path).unwrap())?, entries);
    assert_eq!(parse::<f64>(include_str!("../written.mtx"))?, entries);

    let entries = vec![(1, 1, wide(Complex::new(0.1_f32, -3.0)))];
    matrix::<Complex<f32>>(&space, [2, 2], &entries)?.write_market(&path)?;
    assert_eq!(parse::<Complex<f32>>(&std::fs::read_to_string(&path).unwrap())?, entries);
    fails(
        matrix::<f64>(&space, [1, 1], &[])?.write_market(path.join("b.mtx")),
        ErrorKind::File,
        &["cannot write", "b.mtx"],
    );
    Ok(())
}

#[test]
fn each_format_is_read_or_refused_with_its_cause() -> Result<()> {
    let file = |kind: &str, rest: &str| format!("%%MatrixMarket matrix {kind}\r\n% a comment\r\n{rest}");
    let real = |all: &[(usize, usize, f64)]| Vec::from_iter(all.iter().map(|&(i, j, x)| (i, j, C::from(x))));
    assert_eq!(
        parse::<f64>(&file("ARRAY integer general", "2 1\n3\n\n4"))?,
        real(&[(0, 0, 3.0), (1, 0, 4.0)])
    );
    assert_eq!(
        parse::<f64>(&file("coordinate real skew-symmetric", "2 2 1\n2\t1 5E-1"))?,
        real(&[(0, 1, -0.5), (1, 0, 0.5)])
    );
    assert_eq!(parse::<C>(&file("array complex general", "1 1\n1 2.5"))?, [(0, 0, C::new(1.0, 2.5))]);
    for (rest, cause) in [
        ("", "no size"),
        ("2 two 1", "`2 two 1` is not the size"),
        ("2 2 99999999999999999999999", "is not the size"),
        ("2 5000000000 1\n1 1 1", "2^32"),
        ("2 2 1\n99999999999999999999999 1 1", "a row and a column"),
        ("2 2 1\n0 1 1", "cannot read"),
        ("2 2 1\n1 2 1e300", "(1, 2) is inf"),
    ] {
        fails(parse::<Complex<f32>>(&file("coordinate real general", rest)), ErrorKind::File, &[cause]);
    }
    Ok(())
}
