//! Keeps compiled kernels on disk, for a driver that does not.
//!
//! A kernel's hash picks one of a fixed number of files, so the folder stays bounded. A file ends with a hash of the source and the binary
//! together. So one that another kernel has taken, or that was cut short, is simply a miss.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;

use etcetera::BaseStrategy;

const FILES: u64 = 1 << 14;

pub(super) struct Binaries {
    folder: PathBuf,
    /// Whatever a binary depends on besides its source: the device, the driver and its options.
    compiler: String,
}

impl Binaries {
    /// Returns `None` for a user who has no folder for caches.
    pub(super) fn new(compiler: String) -> Option<Self> {
        Some(Self {
            folder: etcetera::choose_base_strategy().ok()?.cache_dir().join("einkorn/opencl"),
            compiler,
        })
    }

    fn hash(&self, source: &str, binary: &[u8]) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.compiler, source, binary).hash(&mut hasher);
        hasher.finish()
    }

    fn file(&self, source: &str) -> PathBuf {
        self.folder.join(format!("{:04x}", self.hash(source, &[]) % FILES))
    }

    pub(super) fn get(&self, source: &str) -> Option<Vec<u8>> {
        let mut binary = std::fs::read(self.file(source)).ok()?;
        let hash = u64::from_le_bytes(*binary.last_chunk()?);
        binary.truncate(binary.len() - size_of_val(&hash));
        (hash == self.hash(source, &binary)).then_some(binary)
    }

    /// A failure only means that the next run compiles the kernel again.
    pub(super) fn put(&self, source: &str, binary: &[u8]) {
        _ = std::fs::create_dir_all(&self.folder).and_then(|()| {
            let mut file = File::create(self.file(source))?;
            file.write_all(binary).and_then(|()| file.write_all(&self.hash(source, binary).to_le_bytes()))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_binary_of_the_same_source_and_compiler_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new] = ["1.0", "1.1"]
            .map(|version| Binaries { folder: folder.path().join("new"), compiler: version.to_owned() });
        assert_eq!(old.get("a"), None);
        old.put("a", b"code");
        assert_eq!([old.get("a"), old.get("b"), new.get("a")], [Some(b"code".to_vec()), None, None]);

        let whole = std::fs::read(old.file("a")).unwrap();
        std::fs::write(old.file("b"), &whole).unwrap();
        assert_eq!(old.get("b"), None);
        for len in 0..whole.len() {
            std::fs::write(old.file("a"), &whole[..len]).unwrap();
            assert_eq!(old.get("a"), None);
        }
    }
}
