//! The files of the kernel cache.

use std::fs;

use anyhow::Result;

use crate::cache::store::Store;

#[test]
fn an_entry_comes_back_as_it_went_in_or_not_at_all() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let store = Store::open(folder.path())?;
    for entry in [vec![], vec![0_u32], vec![0, 70], vec![1, 2, 3]] {
        store.put(1, &entry)?;
        assert_eq!(store.get(1), Some(entry));
    }
    fs::write(fs::read_dir(folder.path())?.next().unwrap()?.path(), [9, 1])?;
    assert_eq!([1, 2].map(|key| store.get::<Vec<u32>>(key)), [None, None]);
    Ok(())
}
