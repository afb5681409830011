//! The source location of each extracted instruction.
//!
//! The map is kept outside the IR, so that a kernel's bitcode, and with it its cache key, stays the same when an edit
//! only moves its lines. Compiled code refers to an instruction by its *instruction id*: its position in the kernel's
//! module before optimisation, counted from one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::symbols::path_of;
use crate::llvm::{Function, Location, Scope};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct File {
    /// The path to show: relative to the workspace's root, or else starting with its package's folder.
    pub name: String,
    pub path: PathBuf,
    pub is_in_workspace: bool,
}

impl File {
    /// rustc ran in `directory`, which for the workspace's own crates is also where the linker runs.
    fn new(directory: PathBuf, name: String) -> Self {
        let is_in_workspace = std::env::current_dir().is_ok_and(|root| root == directory);
        let package = directory.file_name().filter(|_| !is_in_workspace).unwrap_or_default();
        Self {
            name: Path::new(package).join(&name).display().to_string(),
            path: directory.join(name),
            is_in_workspace,
        }
    }
}

/// Whose code a function is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Std,
    Einkorn,
    /// The user, or a crate that they chose.
    User,
}

impl Author {
    pub fn of(crate_name: &str) -> Self {
        match crate_name {
            "core" | "alloc" | "std" | "std_detect" => Self::Std,
            "einkorn" | "einkorn_views" | "einkorn_atomics" | "einkorn_primitives" | "typeid" => {
                Self::Einkorn
            }
            _ => Self::User,
        }
    }
}

/// A function of the source.
#[derive(Debug)]
pub struct Routine {
    symbol: String,
    pub crate_name: Arc<str>,
    pub file: Arc<File>,
    pub line: u32,
}

impl Routine {
    pub fn path(&self) -> String {
        path_of(&self.symbol)
    }

    pub fn author(&self) -> Author {
        Author::of(&self.crate_name)
    }
}

/// A source location in a routine.
#[derive(Debug)]
pub struct Frame {
    pub routine: Arc<Routine>,
    pub file: Arc<File>,
    pub line: u32,
    pub column: u32,
    /// Where rustc inlined the routine.
    caller: Option<Arc<Frame>>,
}

#[derive(Default)]
struct Body {
    routine: Option<Arc<Routine>>,
    /// One for each instruction.
    frames: Vec<Option<Arc<Frame>>>,
}

/// The bodies of the gathered functions, by their numbers.
pub struct SourceMap(HashMap<usize, Body>);

impl SourceMap {
    /// The map of a module that defines the functions `bodies`, in this order.
    pub fn of_kernel(&self, bodies: &[usize]) -> Sources<'_> {
        Sources(bodies.iter().map(|number| &self.0[number]).collect())
    }
}

pub struct Sources<'s>(Vec<&'s Body>);

impl<'s> Sources<'s> {
    /// The frames of a chain of calls, given as instruction ids. Both start with the outermost.
    pub fn frames(&self, ids: &[u32]) -> Vec<&'s Frame> {
        let innermost_first = ids
            .iter()
            .rev()
            .flat_map(|&id| std::iter::successors(self.frame(id), |frame| frame.caller.as_deref()));
        let mut frames: Vec<_> = innermost_first.collect();
        frames.reverse();
        frames
    }

    fn frame(&self, id: u32) -> Option<&'s Frame> {
        let mut index = (id as usize).checked_sub(1)?;
        for body in &self.0 {
            match body.frames.get(index) {
                Some(frame) => return frame.as_deref(),
                None => index -= body.frames.len(),
            }
        }
        None
    }

    /// The user's closure, whose type is called `name`. A reducer's closures may come before it.
    pub fn closure(&self, name: &str) -> Option<&'s Routine> {
        let inlined = |body: &&'s Body| {
            let chains = body
                .frames
                .iter()
                .flat_map(|frame| std::iter::successors(frame.as_deref(), |frame| frame.caller.as_deref()));
            body.routine.as_deref().into_iter().chain(chains.map(|frame| &*frame.routine))
        };
        let mut candidates =
            self.0.iter().flat_map(inlined).filter(|routine| routine.author() == Author::User);
        let first = candidates.clone().next();
        candidates.find(|routine| outline(&routine.path()) == outline(name)).or(first)
    }
}

/// The part of a closure's path that both mangling schemes share: the enclosing function's name, and the nesting depth.
pub fn outline(path: &str) -> (String, usize) {
    let (mut plain, mut depth) = (String::new(), 0_usize);
    for c in path.replace("->", "").chars() {
        match c {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if depth == 0 => plain.push(c),
            _ => {}
        }
    }
    let segments = plain.rsplit("::").filter(|segment| !segment.is_empty());
    let nesting = segments.clone().take_while(|segment| segment.starts_with('{')).count();
    (segments.clone().nth(nesting).unwrap_or_default().to_owned(), nesting)
}

/// Builds a [`SourceMap`]. Its tables are keyed by metadata, which lives as long as the context.
#[derive(Default)]
pub struct Recorder {
    bodies: HashMap<usize, Body>,
    frames: HashMap<usize, Option<Arc<Frame>>>,
    routines: HashMap<usize, Option<Arc<Routine>>>,
    crates: HashMap<usize, Arc<str>>,
    files: HashMap<usize, Option<Arc<File>>>,
}

/// Looks `$key` up in a table of the recorder, which `$make` may use too.
macro_rules! remember {
    ($table:expr, $key:expr, $make:expr) => {
        match $table.get(&$key) {
            Some(known) => known.clone(),
            None => {
                let made = $make;
                $table.insert($key, made.clone());
                made
            }
        }
    };
}

impl Recorder {
    pub fn record(&mut self, number: usize, function: Function<'_>) {
        let routine = function.scope().and_then(|scope| self.routine(scope));
        let frames = function.instructions().iter().map(|each| self.frame(each.location()?)).collect();
        self.bodies.insert(number, Body { routine, frames });
    }

    pub fn finish(self) -> SourceMap {
        SourceMap(self.bodies)
    }

    /// The frame of one location.
    pub fn frame(&mut self, at: Location<'_>) -> Option<Arc<Frame>> {
        remember!(self.frames, at.key(), {
            let caller = at.inlined_at().and_then(|caller| self.frame(caller));
            let (line, column) = (at.line(), at.column());
            let known = self.routine(at.scope()).zip(self.file(at.scope()));
            known.map(|(routine, file)| Arc::new(Frame { routine, file, line, column, caller }))
        })
    }

    fn routine(&mut self, scope: Scope<'_>) -> Option<Arc<Routine>> {
        remember!(
            self.routines,
            scope.key(),
            match scope.as_function() {
                Some((symbol, line)) => {
                    let symbol = if symbol.is_empty() { scope.name() } else { symbol };
                    let crate_name = self.crate_name(scope);
                    self.file(scope).map(|file| Arc::new(Routine { symbol, crate_name, file, line }))
                }
                None => scope.parent().and_then(|parent| self.routine(parent)),
            }
        )
    }

    fn crate_name(&mut self, scope: Scope<'_>) -> Arc<str> {
        remember!(
            self.crates,
            scope.key(),
            match scope.parent() {
                Some(parent) => self.crate_name(parent),
                None => Arc::<str>::from(scope.name()),
            }
        )
    }

    fn file(&mut self, scope: Scope<'_>) -> Option<Arc<File>> {
        remember!(self.files, scope.key(), {
            scope.file().map(|(directory, name)| Arc::new(File::new(directory.into(), name)))
        })
    }
}
