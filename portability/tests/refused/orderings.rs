//! Orderings that an atomic operation cannot have.

#![allow(unused)]

use einkorn::order::{AcqRel, Relaxed, Release};
use einkorn::{AtomicRef, fence, scope};

fn each(cell: AtomicRef<'_, u32>) {
    cell.ordered(Release).load();
    cell.ordered(AcqRel).store(1);
    cell.compare_exchange_explicit(0, 1, Release, Release);
    fence(Relaxed, scope::Device);
}

fn main() {}
