//! The command line of rustc or rustdoc.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::process::Command;

use anyhow::{Context as _, Result, anyhow};
use tempfile::NamedTempFile;

pub struct Flags {
    /// With each `-C` option as one word.
    words: Vec<String>,
    /// Whether some came from a file, as they do when there are too many for the system.
    from_file: bool,
}

impl Flags {
    pub fn new(arguments: impl IntoIterator<Item = OsString>) -> Result<Self> {
        let mut flags = Self { words: Vec::new(), from_file: false };
        for argument in arguments {
            let argument =
                argument.into_string().map_err(|raw| anyhow!("rustc takes only UTF-8, not {raw:?}"))?;
            match argument.strip_prefix('@') {
                Some(path) => {
                    let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
                    text.lines().for_each(|line| flags.add(line));
                    flags.from_file = true;
                }
                None => flags.add(&argument),
            }
        }
        Ok(flags)
    }

    pub fn add(&mut self, word: &str) {
        match self.words.last_mut() {
            Some(last) if last == "-C" || last == "--codegen" => *last = format!("-C{word}"),
            _ => self.words.push(
                word.strip_prefix("--codegen=").map_or_else(|| word.to_owned(), |rest| format!("-C{rest}")),
            ),
        }
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|each| each == word)
    }

    /// The values of a long option, in either spelling.
    pub fn values<'f>(&'f self, option: &'f str) -> impl Iterator<Item = &'f str> {
        self.words.iter().enumerate().filter_map(move |(at, word)| match word.strip_prefix(option)? {
            "" => self.words.get(at + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
    }

    /// The last value of a `-C` option; empty if it has none.
    pub fn codegen(&self, name: &str) -> Option<&str> {
        self.words.iter().rev().find_map(|word| codegen_value(word, name))
    }

    pub fn remove_codegen(&mut self, name: &str) {
        self.words.retain(|word| codegen_value(word, name).is_none());
    }

    /// Passes the flags to a command. The result must live until that ends.
    pub fn pass(&self, command: &mut Command) -> Result<Option<NamedTempFile>> {
        if !self.from_file {
            command.args(&self.words);
            return Ok(None);
        }
        let mut file = NamedTempFile::new()?;
        file.write_all(self.words.join("\n").as_bytes())?;
        command.arg(format!("@{}", file.path().display()));
        Ok(Some(file))
    }
}

fn codegen_value<'w>(word: &'w str, name: &str) -> Option<&'w str> {
    let option = word.strip_prefix("-C")?;
    let (key, value) = option.split_once('=').unwrap_or((option, ""));
    (key.replace('_', "-") == name).then_some(value)
}
