//! Has both plug-ins in one process.

#[link(name = "left")]
#[link(name = "right")]
unsafe extern "C" {
    safe fn left() -> f64;
    safe fn right() -> f64;
}

fn main() {
    println!("{} {}", left(), right());
}
