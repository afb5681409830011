use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use einkorn::prelude::*;

static mut SCALE: u64 = 1;
static COUNT: AtomicU64 = AtomicU64::new(0);
static SETTING: OnceLock<u64> = OnceLock::new();
thread_local!(static SEED: Cell<u64> = const { Cell::new(0) });

struct Node(u64, &'static Node);
static EVEN: Node = Node(0, &ODD);
static ODD: Node = Node(1, &EVEN);

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let mut x = View::<u64, 1>::zeros(&space, [8])?;
    unsafe { SCALE = std::env::args().len() as u64 };
    SETTING.get_or_init(|| COUNT.fetch_add(std::env::args().len() as u64, Ordering::Relaxed));
    SEED.set(std::env::args().len() as u64);
    space.parallel_for("mutable", 0..8, &mut x, |_, x| *x *= unsafe { SCALE })?;
    space.parallel_for("atomic", 0..8, &mut x, |_, x| *x = COUNT.load(Ordering::Relaxed))?;
    space.parallel_for("once", 0..8, &mut x, |_, x| *x = SETTING.get().copied().unwrap_or(0))?;
    space.parallel_for("local", 0..8, &mut x, |_, x| *x = SEED.get())?;
    space.parallel_for("cycle", 0..8, &mut x, |i, x| *x = (0..i).fold(&EVEN, |node, _| node.1).0)
}
