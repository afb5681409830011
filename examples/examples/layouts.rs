//! Layouts, with the row sums of a matrix.
//!
//! A layout decides where the elements lie in memory. It changes neither a kernel's text nor its result, only its
//! speed. When each iteration walks along one row, a CPU is fastest on a row-major matrix, and a GPU on a column-major
//! one, where the loads of a warp coalesce. `Native` picks the right one for the space.

use einkorn::prelude::*;
use einkorn::{Layout, LayoutLeft, Native, Result};

fn row_sums<L: Layout>(space: &ExecutionSpace, a: &View<f64, 2, L>) -> Result<Vec<f64>> {
    let [rows, _] = a.extents();
    let mut sums = View::<f64, 1>::zeros(space, [rows])?;
    // `a.lane(1, i)` is the elements along axis 1 where the other index is `i`: row `i`.
    space
        .parallel_for("row sums", 0..rows, (a, &mut sums), |i, (a, sum)| *sum = a.lane(1, i).iter().sum())?;
    sums.to_vec()
}

fn main() -> Result<()> {
    let space = ExecutionSpace::from_env()?;
    // `from_slice` takes the elements row by row, whatever the layout.
    let elements = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let right = View::<f64, 2>::from_slice(&space, [2, 3], &elements)?;
    let left = View::<f64, 2, LayoutLeft>::from_slice(&space, [2, 3], &elements)?;
    let native = View::<f64, 2, Native>::from_slice(&space, [2, 3], &elements)?;

    assert_eq!(right.strides(), [3, 1]);
    assert_eq!(left.strides(), [1, 2]);
    assert_eq!(row_sums(&space, &right)?, [6.0, 15.0]);
    assert_eq!(row_sums(&space, &left)?, [6.0, 15.0]);
    assert_eq!(row_sums(&space, &native)?, [6.0, 15.0]);

    println!("the native strides are {:?} on {space}", native.strides());
    Ok(())
}
