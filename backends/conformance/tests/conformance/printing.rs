//! `println!` and `eprintln!`. Each test runs again in a child process, whose output it reads.

use einkorn::Result;
use einkorn::prelude::*;
use einkorn_primitives::print;

use einkorn_testing::{in_child, is_child};

/// `println!`, which in the emulator takes the way that the compiler gives it on a GPU.
macro_rules! say {
    ($way:ident, $($message:tt)*) => {
        match $way {
            Way::Macro => println!($($message)*),
            Way::Emulated => print::on_print(format_args!("{}\n", format_args!($($message)*))),
        }
    };
}

#[derive(Clone, Copy)]
enum Way {
    Macro,
    Emulated,
}

impl Way {
    fn of(space: &ExecutionSpace) -> Self {
        if space.name().starts_with("emulator") { Self::Emulated } else { Self::Macro }
    }
}

/// The lines of the child's output that a kernel printed.
fn said(printed: &str) -> Vec<&str> {
    printed.lines().filter_map(|line| Some(line.split_once("> ")?.1)).collect()
}

#[derive(Debug)]
#[expect(dead_code, reason = "printed")]
struct Particle {
    id: usize,
    at: [f32; 2],
    kind: Option<&'static str>,
}

fn particle(id: usize) -> Particle {
    Particle { id, at: [id as f32 / 3.0, -1e-7], kind: id.is_multiple_of(2).then_some("ε ion") }
}

on_every_space!(
    fn whole_messages_arrive_by_the_next_wait(space: &ExecutionSpace) -> Result<()> {
        if is_child() {
            let (way, scale) = (Way::of(space), 0.1);
            space.parallel_for("print", 0..300, (), move |i, ()| {
                say!(
                    way,
                    "> {i:03} {:>9.4} {:?} {:#x}",
                    scale * i as f64,
                    particle(i),
                    u128::MAX >> (i % 128)
                );
            })?;
            space.fence()?;
            println!("> waited");
            return Ok(());
        }
        let printed = in_child(&[]);
        let mut lines = said(&printed);
        assert_eq!(lines.pop(), Some("waited"));
        lines.sort_unstable();
        let line =
            |i| format!("{i:03} {:>9.4} {:?} {:#x}", 0.1 * i as f64, particle(i), u128::MAX >> (i % 128));
        assert_eq!(lines, (0..300).map(line).collect::<Vec<_>>());
        Ok(())
    }

    fn what_precedes_a_panic_is_printed(space: &ExecutionSpace) -> Result<()> {
        if is_child() {
            let outcome = space.parallel_reduce("last words", 0..9, (), Sum, |i, ()| {
                if i == 5 {
                    eprintln!("> iteration {i} gives up");
                    panic!();
                }
                i
            });
            assert!(outcome.is_err());
        } else {
            assert_eq!(said(&in_child(&[])), ["iteration 5 gives up"]);
        }
        Ok(())
    }

    fn a_full_buffer_says_what_it_dropped_and_is_emptied(space: &ExecutionSpace) -> Result<()> {
        let n = print::CHUNKS + 1000;
        if is_child() {
            let way = Way::of(space);
            for range in [0..n, n..n + 1] {
                space.parallel_for("flood", range, (), move |i, ()| say!(way, "> {i}"))?;
                space.fence()?;
            }
            return Ok(());
        }
        let printed = in_child(&[]);
        let (lines, dropped) = (said(&printed), if space.is_gpu() { 1000 } else { 0 });
        assert_eq!((lines.len(), lines.last()), (n + 1 - dropped, Some(&&*n.to_string())));
        assert_eq!(printed.matches("einkorn: 1000 more messages").count(), usize::from(space.is_gpu()));
        let bytes = |lines: &[&str]| lines.iter().map(|line| line.len() + "> \n".len()).sum::<usize>();
        let lost = (0..=n).map(|i| format!("> {i}\n").len()).sum::<usize>() - bytes(&lines);
        assert_eq!(printed.contains(&format!("with {lost} bytes")), space.is_gpu());
        Ok(())
    }
);
