//! Adds advice to the borrow checker's errors in a launch. The library itself can customise only errors about traits.

use serde_json::{Value, json};

const REMEDIES: [(&str, &str); 3] = [
    (
        "E0521",
        "a kernel may run after the call returns, so it cannot capture a reference such as `self`; copy a field \
         first, as in `let dt = self.dt;`, and pass a view as an argument",
    ),
    (
        "E0499",
        "a launch takes each view that it writes once; use `split_at_mut` for separate parts of it, or `relaxed()` \
         or `atomic()` to reach any element",
    ),
    (
        "E0502",
        "a launch cannot read and write one view through two arguments; write a second view, or use `split_at_mut` \
         for separate parts of it, or `relaxed()` to update it in place",
    ),
];

/// A line of rustc's JSON with a remedy added, if it is one of those errors.
pub fn add_remedy(line: &[u8]) -> Option<String> {
    let mut error: Value = serde_json::from_slice(line).ok()?;
    let (_, remedy) = REMEDIES.iter().find(|(code, _)| error["code"]["code"] == *code)?;
    error["spans"]
        .as_array()?
        .iter()
        .all(|span| span["is_primary"] != true || is_in_launch(span) == Some(true))
        .then_some(())?;
    error["rendered"] = format!("{}\n   = help: {remedy}\n\n", error["rendered"].as_str()?.trim_end()).into();
    let help = json!({ "message": remedy, "code": null, "level": "help", "spans": [], "children": [], "rendered": null });
    error["children"].as_array_mut()?.push(help);
    Some(error.to_string())
}

/// Whether the statement of a span calls a pattern, before the span ends.
fn is_in_launch(span: &Value) -> Option<bool> {
    let source = std::fs::read_to_string(span["file_name"].as_str()?).ok()?;
    let [start, end] =
        ["byte_start", "byte_end"].map(|field| span[field].as_u64().map(|offset| offset as usize));
    let statement = source.get(..start?)?.rfind([';', '{', '}']).unwrap_or(0);
    let statement = source.get(statement..end?)?;
    Some(statement.contains(".parallel_") || statement.contains(".team_"))
}
