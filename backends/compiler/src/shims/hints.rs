//! Adds advice to rustc's errors in a launch, and drops their repetitions. The library itself can customise only errors about
//! traits.

use std::collections::HashSet;

use serde_json::{Value, json};

const ESCAPES: &str = "a kernel may run after the call returns, so it cannot capture a reference such as `self`; copy a field \
    first, as in `let dt = self.dt;`, and pass a view as an argument";
const WRITTEN_TWICE: &str = "a launch takes each view that it writes once; use `split_at_mut` for separate parts of it, or \
    `relaxed()` or `atomic()` to reach any element";
const READ_AND_WRITTEN: &str = "a launch cannot read and write one view through two arguments; write a second view, or use \
    `split_at_mut` for separate parts of it, or `relaxed()` to update it in place; of a struct, `split_FIELD()` writes one field";
const CAPTURED: &str = "a kernel gets its views as arguments, not as captures: `parallel_for(label, range, (&x, &mut y), \
    |i, (x, y)| *y = x[i])`";
const ON_HOST: &str = "a view may be on a GPU, so the host cannot index it; use `x.to_vec()?[i]`, or a `Mirror`, or \
    `x.host()?[i]` if it is in host memory";
const OWN_ELEMENT: &str = "for `&mut y`, an iteration gets only its own element, so write `*y = …`; to write others, pass \
    `y.lanes_mut(axis)`, `y.scatter_add()` or `y.relaxed()`";
const MOVED: &str = "a tuple moves a `&mut` that is put into it; write `(x, &mut *y)` to use `y` again";

/// Reads the diagnostics of one run of rustc.
#[derive(Default)]
pub struct Hints {
    /// The errors that have been shown, each with its file and the offset of its launch, or else of its function.
    shown: HashSet<(String, String, Option<usize>)>,
}

impl Hints {
    /// Returns the line of rustc's JSON with a remedy added if there is one, or `None` if the user has seen its error already.
    pub fn rewrite(&mut self, line: Vec<u8>) -> Option<Vec<u8>> {
        let Some((mut error, place)) = read(&line) else { return Some(line) };
        let (code, message) =
            (error["code"]["code"].as_str().unwrap_or(""), error["message"].as_str().unwrap_or(""));
        let shows_view = |text: &str| {
            ["View<", "ViewRef<", "ViewMut<", "Span<", "Pack<"].iter().any(|name| text.contains(name))
        };
        let spans = || error["spans"].as_array().into_iter().flatten();
        let is_bad_field = code == "E0277" && message.contains("cannot be a field of a struct of arguments");
        let remedy = match (code, place.launch) {
            ("E0608", Some(_)) if shows_view(message) => Some(CAPTURED),
            ("E0608", None) if shows_view(message) && place.source.contains("einkorn") => Some(ON_HOST),
            ("E0608", Some(_)) if message.contains("`&mut ") => Some(OWN_ELEMENT),
            ("E0521", Some(_)) => Some(ESCAPES),
            ("E0499", Some(_)) if !place.is_in_body => Some(WRITTEN_TWICE),
            ("E0502", Some(_)) if !place.is_in_body => Some(READ_AND_WRITTEN),
            ("E0382", _)
                if spans().any(|span| {
                    span["label"].as_str().is_some_and(|label| label.contains("`&mut ") && shows_view(label))
                }) && spans().any(|span| Place::of(span).is_some_and(|place| place.launch.is_some())) =>
            {
                Some(MOVED)
            }
            _ => None,
        };
        let repeats = is_bad_field || code == "E0608" && remedy.is_some();
        let scope = place.launch.or(place.function.filter(|_| !is_bad_field));
        if repeats && !self.shown.insert((message.to_owned(), place.file, scope)) {
            return None;
        }
        let Some(remedy) = remedy else { return Some(line) };
        let rendered = error["rendered"].as_str().unwrap_or_default().trim_end();
        error["rendered"] = format!("{rendered}\n   = help: {remedy}\n\n").into();
        let help = json!({ "message": remedy, "code": null, "level": "help", "spans": [], "children": [], "rendered": null });
        error["children"].as_array_mut().into_iter().for_each(|children| children.push(help.clone()));
        Some(error.to_string().into_bytes())
    }
}

/// An error, and the place that it points at.
fn read(line: &[u8]) -> Option<(Value, Place)> {
    let error: Value = serde_json::from_slice(line).ok().filter(|each: &Value| each["level"] == "error")?;
    let place = Place::of(error["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?)?;
    Some((error, place))
}

struct Place {
    file: String,
    source: String,
    /// Where the last function before the place starts.
    function: Option<usize>,
    /// Where the arguments start of the launch that the place is in, or that it is.
    launch: Option<usize>,
    /// Whether it is in a block within that call.
    is_in_body: bool,
}

impl Place {
    fn of(span: &Value) -> Option<Self> {
        let file = span["file_name"].as_str()?.to_owned();
        let source = std::fs::read_to_string(&file).ok()?;
        let [start, end] =
            ["byte_start", "byte_end"].map(|field| span[field].as_u64().map(|offset| offset as usize));
        let uses_einkorn = source.contains("einkorn");
        let is_launch = |open: usize| {
            let method = source[..open].rsplit_once('.').map_or("", |(_, method)| method);
            let is_pattern = ["parallel_", "team_", "pack_"].iter().any(|start| method.starts_with(start));
            is_pattern && !method.contains(['(', ' ', '\n'])
                || uses_einkorn && has_kernel(&source[open + 1..])
        };
        let (mut depth, mut is_in_body) = (0, false);
        let around = source.get(..start?)?.rmatch_indices(['(', ')', '{', '}']).find(|&(at, bracket)| {
            depth += if matches!(bracket, ")" | "}") { 1 } else { -1 };
            let is_open = depth < 0;
            depth = depth.max(0);
            is_in_body |= is_open && bracket == "{";
            is_open && bracket == "(" && is_launch(at)
        });
        let within = source
            .get(start?..end?)?
            .match_indices('(')
            .map(|(at, _)| start.unwrap_or(0) + at)
            .find(|&at| is_launch(at));
        let (launch, is_in_body) = (around.map(|(at, _)| at).or(within), is_in_body && around.is_some());
        let function = source[..start?].rfind("fn ");
        Some(Self { file, source, function, launch, is_in_body })
    }
}

/// Whether a call's `arguments` look like those of a user's own `par_for`: at least a range and the views, and then a closure of
/// several parameters.
fn has_kernel(arguments: &str) -> bool {
    let (mut depth, mut commas) = (0, 0);
    for (at, mark) in arguments.match_indices(['(', '[', '{', ')', ']', '}', ',', '|']) {
        match (mark, depth) {
            (")" | "]" | "}", 0) => break,
            (")" | "]" | "}", _) => depth -= 1,
            ("(" | "[" | "{", _) => depth += 1,
            (",", 0) => commas += 1,
            ("|", 0) => {
                let parameters = arguments[at + 1..].split('|').next().unwrap_or_default();
                return commas >= 2 && parameters.contains(',');
            }
            _ => {}
        }
    }
    false
}
