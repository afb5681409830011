//! The data files that `melt` accepts, and what it says of the others.

use crate::harness::*;

const HEADER: &str = "three atoms

3 atoms
1 atom types
-1 5 xlo xhi
0 6 ylo yhi
0 7 zlo zhi
";
/// On lines 9 to 11.
const MASSES: &str = "\nMasses\n\n1 2.5\n";
/// On lines 13 to 15.
const PAIR: &str = "\nPair Coeffs # lj/cut\n\n1 1 1\n";
/// On lines 17 to 21.
const ATOMS: &str = "\nAtoms # atomic\n\n1 1 0.5 0.5 0.5\n2 1 1.5 1.0 0.5\n3 1 0.5 5.25 0.75\n";
/// On lines 23 to 27.
const VELOCITIES: &str = "\nVelocities\n\n1 0.1 0.2 0.3\n2 -1.0 0.0 0.5\n3 0.0 2.0 0.0\n";

fn plain() -> String {
    [HEADER, MASSES, PAIR, ATOMS, VELOCITIES].concat()
}

#[track_caller]
fn edited(from: &str, to: &str) -> String {
    assert!(plain().contains(from), "{from:?}");
    plain().replace(from, to)
}

fn run(data: impl AsRef<[u8]>) -> Vec<Row> {
    rows(&melt_file(data, "--steps 5"))
}

#[test]
fn other_spellings_give_the_same_run() {
    let expected = run(plain());
    let shuffled = "\nAtoms\n\n70 1 0.5 5.25 0.75 0 1 0\n5000000000 1 0.5 0.5 0.5 0 0 0\n9 1 1.5 1.0 0.5 -2 0 3\n\
                    \nVelocities\n\n9 -1.0 0.0 0.5\n70 0.0 2.0 0.0\n5000000000 0.1 0.2 0.3\n";
    let labelled = [HEADER, "\nAtom Type Labels\n\n1 Ar\n\nMasses\n\nAr 2.5\n", ATOMS, VELOCITIES].concat();
    for data in [
        edited("\n", "\r\n"),
        edited(" ", " \t"),
        edited("\n", " # a remark\n\n  "),
        edited("three atoms", ""),
        edited(
            "three atoms",
            "LAMMPS data file via write_data, version 2 Aug 2023, timestep = 0, units = lj",
        ),
        edited("# atomic", "# id type x y z"),
        edited("# lj/cut", "# lj/cut/kk"),
        edited("1 2.5", "1 +25E-1"),
        edited("zhi\n", "zhi\n0.0 -0 0e0 xy xz yz\n0 bonds\n0 angle types\n2 extra bond per atom\n"),
        edited("Pair Coeffs # lj/cut\n\n1 1 1", "PairIJ Coeffs\n\n1 1 1.0 1.0 2.5"),
        edited("0.5 5.25 0.75", "-5.5 -0.75 70.75"),
        format!("\u{feff}{}", plain().trim_end()),
        [HEADER, ATOMS, PAIR, VELOCITIES, MASSES].concat(),
        [HEADER, MASSES, shuffled].concat(),
        labelled.replace("2 1 1.5", "2 Ar 1.5"),
    ] {
        assert_close(&run(&data), &expected, &data);
    }

    let utf16: Vec<u8> = format!("\u{feff}{}", plain()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_close(&run(utf16), &expected, "UTF-16");
    assert_close(&run([b"\xc5ngstr\xf6m ", plain().as_bytes()].concat()), &expected, "a Latin-1 title");
}

#[test]
fn atoms_without_velocities_start_at_rest() {
    let rows = run(edited(VELOCITIES, ""));
    assert!(rows[0][1] == 0.0 && rows[1][1] > 0.0, "{rows:?}");
}

#[test]
fn a_missing_mass_is_one_and_is_mentioned() {
    let output = melt_file(edited(MASSES, ""), "--steps 5");
    assert_eq!(rows(&output), run(edited("1 2.5", "1 1")));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no Masses section"));
}

#[test]
fn errors_name_the_file_the_line_and_the_cause() {
    for (from, to, message) in [
        (plain().as_str(), "", "1: the file is empty"),
        (
            "three atoms",
            "LAMMPS data file via write_data, units = metal",
            "1: the file is in \"metal\" units",
        ),
        ("\n", "\r", "1: lines end with a lone CR"),
        ("three atoms\n\n", "", "7: the header ends at \"Masses\" with no `atoms` line"),
        ("3 atoms", "3.5 atoms", "3: \"3.5\" is not a whole number"),
        ("3 atoms", "0 atoms", "3: there must be 2 to"),
        ("3 atoms", "99999999999 atoms", "3: there must be 2 to"),
        (
            "3 atoms",
            "100000000 atoms",
            "21: the Atoms section has 3 rows, but the header calls for 100000000",
        ),
        ("3 atoms", "2 atoms", "21: the Atoms section has 3 rows, but the header calls for 2"),
        ("3 atoms", "3 atoms\n3 atoms", "4: `atoms` was already given on line 3"),
        ("3 atoms", "3 atoms\n2 bonds", "4: bonds are not supported"),
        ("3 atoms", "3 apples", "3: \"3 apples\" is not a header line"),
        ("1 atom types", "2 atom types", "4: there are 2 atom types"),
        ("-1 5 xlo", "5 -1 xlo", "5: the lower bound"),
        ("-1 5 xlo", "-1 1 xlo", "5: the box is 2.000 wide, but must be at least 2.8"),
        ("-1 5 xlo", "-1 1e300 xlo", "5: the box must lie within"),
        ("-1 5 xlo", "-1 inf xlo", "5: \"inf\" is not a finite number"),
        ("0 6 ylo yhi", "", "9: the header ends at \"Masses\" with no `ylo yhi` line"),
        ("zhi\n", "zhi\n0 0.5 0 xy xz yz\n", "8: a triclinic box"),
        ("1 2.5", "1 0", "11: the mass must be positive"),
        ("1 2.5", "1 2,5", "11: \"2,5\" is not a finite number"),
        ("Pair Coeffs # lj/cut", "Masses", "13: a second Masses section"),
        ("lj/cut", "morse", "13: the pair style is \"morse\""),
        ("1 1 1", "1 0.238 3.4", "15: only epsilon = 1, sigma = 1"),
        ("1 1 1", "1 1 1 3.0", "15: only epsilon = 1, sigma = 1 and a cut-off of 2.5"),
        ("# atomic", "# charge", "17: the atom style is charge"),
        ("1 1 0.5 0.5 0.5", "1 1 -0.8 0.5 0.5 0.5", "19: expected the atomic style's"),
        ("1 1 0.5 0.5 0.5", "1 1 0.5 0.5 0.5 0 0.5 0", "19: \"0.5\" is not a whole number"),
        ("1 1 0.5 0.5 0.5", "1 1 0.5 0.5 0.5 0 0 0", "20: this row has 5 values, but the first has 8"),
        ("2 1 1.5", "1 1 1.5", "20: atom 1 was already given on line 19"),
        ("2 1 1.5", "0 1 1.5", "20: the atom id 0 is not positive"),
        ("2 1 1.5", "2 2 1.5", "20: the atom type is \"2\""),
        ("2 1 1.5", "2 1 nan", "20: \"nan\" is not a finite number"),
        ("2 1 1.5", "2 1 1e30", "20: atom 2 is too far outside the box"),
        (ATOMS, "", "21: the file ends without an Atoms section"),
        ("Velocities", "Bonds", "23: \"Bonds\" is not a supported section"),
        ("3 0.0 2.0 0.0\n", "", "26: the Velocities section has 2 rows"),
        ("3 0.0 2.0 0.0\n", "3 0.0 2.", "27: expected `id vx vy vz`"),
        ("3 0.0 2.0", "4 0.0 2.0", "27: atom 4 is not in the Atoms section"),
        ("3 0.0 2.0", "2 0.0 2.0", "27: atom 2 has a second velocity"),
    ] {
        assert_refused(&melt_file(edited(from, to), ""), &format!("in.data:{message}"));
    }
}
