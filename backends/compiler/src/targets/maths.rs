//! How targets look for their vendor's maths library on this machine.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::interface::Target;

/// Where a vendor's toolkit may have a file of bitcode.
pub(super) struct Search {
    /// The variable in which the user may name the file, or `none`.
    pub variable: &'static str,
    /// The variables that name the toolkit's folder.
    pub toolkit_variables: &'static [&'static str],
    /// A program in the toolkit's `bin`.
    pub compiler: &'static str,
    pub usual_folders: &'static [&'static str],
    /// The file's path in the toolkit.
    pub file: &'static str,
}

impl Search {
    /// The file that the user names, or else that of the first toolkit that has it.
    pub(super) fn find(&self) -> Result<Option<PathBuf>> {
        let Some(named) = env::var_os(self.variable).filter(|named| !named.is_empty()) else {
            return Ok(self.in_toolkit());
        };
        if named == "none" {
            return Ok(None);
        }
        let path = std::path::absolute(named)?;
        ensure!(
            std::fs::read(&path).is_ok_and(|bytes| bytes.starts_with(crate::ir::inputs::BITCODE)),
            "{} is {}, which is not a file of LLVM bitcode; name {}, or `none`",
            self.variable,
            path.display(),
            self.file.rsplit('/').next().unwrap_or_default()
        );
        Ok(Some(path))
    }

    fn in_toolkit(&self) -> Option<PathBuf> {
        let named = self.toolkit_variables.iter().filter_map(env::var_os).map(PathBuf::from);
        let search_path = env::var_os("PATH").unwrap_or_default();
        let on_path = env::split_paths(&search_path).filter(|bin| bin.join(self.compiler).exists());
        let usual = self.usual_folders.iter().map(|folder| Path::new(folder).to_owned());
        let mut toolkits = named.chain(on_path.map(|bin| bin.join(".."))).chain(usual);
        toolkits.find_map(|toolkit| toolkit.join(self.file).canonicalize().ok())
    }
}

/// Says which library a target gets, given the files that it has [found](Target::find_maths).
pub fn describe(target: &dyn Target, files: &[PathBuf]) -> String {
    match files.first() {
        Some(file) => format!("{}'s maths library ({})", target.vendor(), file.display()),
        None => "the portable maths library".to_owned(),
    }
}
