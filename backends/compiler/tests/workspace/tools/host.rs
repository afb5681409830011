//! Has both plug-ins in one process.

#[link(name = "left")]
#[link(name = "right")]
unsafe extern "C" {
    safe fn left() -> f64;
    safe fn right() -> f64;
}

unsafe extern "Rust" {
    // Only its address is taken.
    safe fn count();
    safe fn count_beside(other: fn()) -> [u64; 3];
}

fn main() {
    println!("{} {} {:?}", left(), right(), count_beside(count));
}
