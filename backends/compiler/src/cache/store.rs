//! A folder with one file for each entry, named after its key.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// An entry that no build has used for this long is deleted.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub struct Store(PathBuf);

impl Store {
    pub fn open(directory: &Path) -> Result<Self> {
        let entries = fs::create_dir_all(directory).and_then(|()| fs::read_dir(directory));
        for entry in entries.with_context(|| format!("cannot use {}", directory.display()))?.flatten() {
            let age =
                entry.metadata().and_then(|data| data.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > LIFETIME) {
                // Another link may be deleting it too.
                _ = fs::remove_file(entry.path());
            }
        }
        Ok(Self(directory.to_owned()))
    }

    fn path(&self, key: u128) -> PathBuf {
        self.0.join(format!("{key:032x}"))
    }

    /// None if the entry is missing or damaged.
    pub fn get<T: DeserializeOwned>(&self, key: u128) -> Option<T> {
        let entry = postcard::from_bytes(&fs::read(self.path(key)).ok()?).ok()?;
        _ = File::open(self.path(key)).and_then(|file| file.set_modified(SystemTime::now()));
        Some(entry)
    }

    pub fn put(&self, key: u128, entry: &impl Serialize) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        file.write_all(&postcard::to_stdvec(entry)?)?;
        file.persist(self.path(key)).context("cannot write to the cache of kernels")?;
        Ok(())
    }
}
