//! Errors in rustc's format, and how they get from the linker to the user.
//!
//! rustc would bury what a linker prints under its command line. So the linker leaves its errors in a file,
//! and the wrapper around rustc puts them in place of rustc's own.

use std::path::{Path, PathBuf};
use std::{env, fs};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The variable that holds the path of that file, if a wrapper is waiting for errors.
pub const VARIABLE: &str = "EINKORN_BUILD_REPORT";

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub message: String,
    pub span: Option<Span>,
    pub notes: Vec<String>,
    pub helps: Vec<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// The file as it is shown, and where it is.
    pub name: String,
    pub path: PathBuf,
    pub line: u32,
    /// Counted from one. Zero means the whole line.
    pub column: u32,
}

impl Span {
    /// The source line, and the bytes of it to underline: the name at the column, or all of it.
    fn excerpt(&self) -> Option<(String, std::ops::Range<usize>)> {
        let source = fs::read_to_string(&self.path).ok()?;
        let line = source.lines().nth((self.line as usize).checked_sub(1)?)?;
        let range =
            match (self.column as usize).checked_sub(1).and_then(|column| line.char_indices().nth(column)) {
                Some((start, first)) => {
                    let word = line[start..].find(|c: char| !c.is_alphanumeric() && !"_!:".contains(c));
                    start..start + word.unwrap_or(line.len() - start).max(first.len_utf8())
                }
                None => line.len() - line.trim_start().len()..line.len(),
            };
        Some((line.to_owned(), range))
    }
}

impl Diagnostic {
    pub fn plain(message: String) -> Self {
        Self { message, span: None, notes: Vec::new(), helps: Vec::new() }
    }

    pub fn render(&self, renderer: &Renderer) -> String {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message));
        if let Some(span) = &self.span {
            group = match span.excerpt() {
                Some((line, range)) => group.element(
                    Snippet::source(line)
                        .path(&span.name)
                        .line_start(span.line as usize)
                        .annotation(AnnotationKind::Primary.span(range)),
                ),
                None => group.element(Origin::path(&span.name).line(span.line as usize)),
            };
        }
        group = group.elements(self.notes.iter().map(|note| Level::NOTE.message(note)));
        group = group.elements(self.helps.iter().map(|help| Level::HELP.message(help)));
        renderer.render(&[group]) + "\n"
    }

    /// The line that `rustc --error-format=json` would print, which cargo shows and editors read.
    pub fn json(&self, renderer: &Renderer) -> String {
        let spans = self.span.iter().map(|span| {
            let column = span.column.max(1);
            json!({
                "file_name": span.name, "byte_start": 0, "byte_end": 0, "line_start": span.line, "line_end": span.line,
                "column_start": column, "column_end": column + 1, "is_primary": true, "text": [], "label": null,
                "suggested_replacement": null, "suggestion_applicability": null, "expansion": null,
            })
        });
        let child = |level, message| json!({ "message": message, "code": null, "level": level, "spans": [], "children": [], "rendered": null });
        let children = self
            .notes
            .iter()
            .map(|note| child("note", note))
            .chain(self.helps.iter().map(|help| child("help", help)));
        json!({
            "$message_type": "diagnostic", "message": self.message, "code": null, "level": "error",
            "spans": spans.collect::<Vec<_>>(), "children": children.collect::<Vec<_>>(),
            "rendered": self.render(renderer) + "\n",
        })
        .to_string()
    }
}

/// Delivers errors: to the wrapper if one waits, else to standard error.
pub fn fail(diagnostics: &[Diagnostic]) {
    let deliver = |path| fs::write(path, serde_json::to_vec(diagnostics).ok()?).ok();
    if env::var_os(VARIABLE).and_then(deliver).is_none() {
        diagnostics.iter().for_each(|diagnostic| eprintln!("{}", diagnostic.render(&Renderer::plain())));
    }
}

/// What [`fail`] left in the file.
pub fn collect(path: &Path) -> Vec<Diagnostic> {
    fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}
