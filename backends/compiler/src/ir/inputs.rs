//! The objects and libraries on a linker's command line, and the bitcode in them.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use memmap2::Mmap;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol};

/// How a file of bitcode starts.
pub const BITCODE: &[u8] = b"BC\xC0\xDE";

pub struct Input {
    pub path: PathBuf,
    bytes: Mmap,
}

/// One of rustc's code generation units.
#[derive(Clone, Copy)]
pub struct CodegenUnit<'i> {
    /// The input that holds it.
    pub path: &'i Path,
    pub bitcode: &'i [u8],
    /// The object file in which the bitcode is embedded. `None` if the unit has not been compiled for the host yet.
    pub native: Option<&'i [u8]>,
}

impl Input {
    /// None if the argument does not name one of rustc's objects or libraries.
    pub fn open(argument: &Path) -> Result<Option<Self>> {
        if !argument.extension().is_some_and(|extension| extension == "o" || extension == "rlib")
            || !argument.is_file()
        {
            return Ok(None);
        }
        Self::open_any(argument).map(Some)
    }

    pub fn open_any(path: &Path) -> Result<Self> {
        // SAFETY: cargo does not change a link's inputs while it runs.
        let bytes = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
        Ok(Self {
            bytes: bytes.with_context(|| format!("cannot read {}", path.display()))?,
            path: path.to_owned(),
        })
    }

    /// The names and the bytes of the objects in an archive, without rustc's metadata; or else the file itself.
    pub fn members(&self) -> Vec<(&[u8], &[u8])> {
        match ArchiveFile::parse(&*self.bytes) {
            Ok(archive) => (archive.members().flatten())
                .filter(|member| !member.name().starts_with(b"lib.rmeta"))
                .filter_map(|member| Some((member.name(), member.data(&*self.bytes).ok()?)))
                .collect(),
            Err(_) => vec![(&[], &self.bytes)],
        }
    }

    pub fn units(&self) -> impl Iterator<Item = CodegenUnit<'_>> {
        self.members().into_iter().filter_map(|(_, bytes)| match bytes.starts_with(BITCODE) {
            true => Some(CodegenUnit { path: &self.path, bitcode: bytes, native: None }),
            false => {
                let bitcode = object::File::parse(bytes).ok()?.section_by_name(".llvmbc")?.data().ok()?;
                bitcode.starts_with(BITCODE).then_some(CodegenUnit {
                    path: &self.path,
                    bitcode,
                    native: Some(bytes),
                })
            }
        })
    }

    /// Whether the file has object files, and all of them have bitcode.
    pub fn is_all_units(&self) -> bool {
        let members = self.members().len();
        members > 0 && self.units().count() == members
    }
}

impl<'i> CodegenUnit<'i> {
    /// The symbols that its native code exports.
    pub fn native_exports(&self) -> Option<Vec<&'i str>> {
        let file = object::File::parse(self.native?).ok()?;
        let exports = file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
        Some(exports.filter_map(|symbol| symbol.name().ok()).collect())
    }
}
