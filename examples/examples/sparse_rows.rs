//! The vectors of a team, with the product y = A·x of a sparse matrix in CSR form.
//!
//! A row has too few entries for a whole team. So each team takes a chunk of rows, and gives each row to a vector: on a
//! GPU, a few neighbouring threads of a warp that sum the row together.

use einkorn::prelude::*;

const ROWS_PER_TEAM: usize = 32;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let n: usize = 100;

    // A band of ones. The entries of row i are those from `starts[i]` up to `starts[i + 1]`.
    let band = |i: usize| i.saturating_sub(3)..n.min(i + 4);
    let (mut starts, mut columns) = (vec![0], Vec::new());
    for i in 0..n {
        columns.extend(band(i));
        starts.push(columns.len());
    }
    let starts = View::from_slice(&space, [n + 1], &starts)?;
    let values = View::from_slice(&space, [columns.len()], &vec![1.0; columns.len()])?;
    let columns = View::from_slice(&space, [columns.len()], &columns)?;
    let x = View::from_slice(&space, [n], &(0..n).map(|j| j as f64).collect::<Vec<_>>())?;
    let mut y = View::<f64, 1>::zeros(&space, [n])?;

    let teams = Teams::new(0..n.div_ceil(ROWS_PER_TEAM)).vector_length(4);
    let args = (&starts, &columns, &values, &x, y.chunks_mut(ROWS_PER_TEAM));
    space.team_for("spmv", teams, args, |team, chunk, (starts, columns, values, x, mut y), ()| {
        // The team's rows are numbered from zero, in `y` and in this window.
        let starts = starts.window(ROWS_PER_TEAM * chunk, y.len() + 1);
        team.vectors().for_each(0..y.len(), &mut y, |vector, i, mut y| {
            let sum = vector.reduce(starts[i]..starts[i + 1], (), Sum, |k, ()| values[k] * x[columns[k]]);
            vector.single(&mut y, |y| *y = sum);
        });
    })?;

    let y = y.to_vec()?;
    assert_eq!(y, (0..n).map(|i| band(i).sum::<usize>() as f64).collect::<Vec<_>>());
    println!("y starts with {:?}, on {space}", &y[..4]);
    Ok(())
}
