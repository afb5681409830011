//! The last steps on the text of the PTX. [`complete`] also runs on code that comes from the cache.

use std::fmt::Write;

use anyhow::{Result, bail};

use crate::interface::{Code, PanicLocation};
use crate::ir::source_map::{Author, File, Frame, Sources};
use crate::ir::symbols::{KERNEL, LOCATION};

/// Fails if the code generator has called a library, since the driver has none to link.
pub fn check_linked(assembly: &str) -> Result<()> {
    match assembly.lines().find(|line| line.starts_with(".extern .func")) {
        Some(line) => bail!("LLVM's code for it needs a library: {line}"),
        None => Ok(()),
    }
}

/// Names the kernel, defines its panic locations, and points its line directives at the source.
pub fn complete(code: &Code, symbol: &str, locations: &[PanicLocation], sources: &Sources<'_>) -> String {
    let (mut text, mut names, mut files) = (String::new(), Vec::new(), Vec::<&File>::new());
    let mut last_line = None;
    for line in String::from_utf8_lossy(&code.bytes).replace(KERNEL, symbol).lines() {
        let mut words = line.split_whitespace();
        match words.next() {
            Some(".extern") if let Some(number) = location_number(line) => {
                let PanicLocation { file, rest } = &locations[number];
                let name = position(&mut names, file, |name| {
                    let bytes: Vec<_> = file.iter().map(u8::to_string).collect();
                    _ = writeln!(
                        text,
                        ".global .b8 einkorn_file_{name}[{}] = {{{}}};",
                        file.len(),
                        bytes.join(",")
                    );
                });
                let [len, at] =
                    [0, 8].map(|k| u64::from_le_bytes(*rest[k..].first_chunk().expect("16 bytes")));
                _ = writeln!(
                    text,
                    ".global .align 8 .u64 {LOCATION}{number}[3] = {{generic(einkorn_file_{name}), {len}, {at}}};"
                );
            }
            Some(".loc") => {
                let chain =
                    words.nth(1).and_then(|line| code.lines.get(line.parse::<usize>().ok()?.checked_sub(1)?));
                if let Some(frame) = chain.and_then(|chain| most_telling(&sources.frames(chain))) {
                    let now = (1 + position(&mut files, &frame.file, |_| ()), frame.line, frame.column);
                    if last_line.replace(now) != Some(now) {
                        _ = writeln!(text, "\t.loc {} {} {}", now.0, now.1, now.2);
                    }
                }
            }
            Some(".file") => {}
            _ => {
                last_line = last_line.filter(|_| line != "{");
                _ = writeln!(text, "{line}");
            }
        }
    }
    for (number, file) in (1..).zip(files) {
        // PTX is ASCII, and its strings have no escapes.
        let plain = |c: char| if c == ' ' || c.is_ascii_graphic() && !"\"\\".contains(c) { c } else { '?' };
        _ = writeln!(
            text,
            ".file {number} \"{}\"",
            file.path.to_string_lossy().chars().map(plain).collect::<String>()
        );
    }
    text
}

fn location_number(declaration: &str) -> Option<usize> {
    declaration.split_once(LOCATION)?.1.split('[').next()?.parse().ok()
}

/// The index of `item` in `list`. If it is new, it is added and `on_new` is called.
fn position<'a, T: PartialEq>(list: &mut Vec<&'a T>, item: &'a T, on_new: impl FnOnce(usize)) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        on_new(list.len());
        list.push(item);
        list.len() - 1
    })
}

/// The innermost of the user's frames, or else of einkorn's: a profile should blame `u[[i, j]]`, not the
/// pointer arithmetic in std.
fn most_telling<'s>(frames: &[&'s Frame]) -> Option<&'s Frame> {
    let innermost =
        |author| frames.iter().rev().find(|frame| frame.line > 0 && frame.routine.author() == author);
    [Author::User, Author::Einkorn, Author::Std].into_iter().find_map(innermost).copied()
}
