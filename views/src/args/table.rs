//! Lists that never change, such as the extents of a pack's blocks. Repeated launches need not check again what follows from them.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use super::impl_raw;
use crate::LayoutRight;
use crate::map::LayoutMap;

/// The key is secret, so no program can choose two tables that collide.
pub fn hash_of_table(table: &[impl Hash]) -> u64 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEY.hash_one(table)
}

/// A table and its hash. Any memory behind the entries is only reached through them.
pub struct RawTable<T>(pub(crate) LayoutMap<T, 1, LayoutRight>, pub(crate) u64);

impl_raw! {
    [T: 'static] RawTable<T> => (), unchanged;
    // SAFETY: whoever made this value has hashed the table.
    map_views: |self, change| Self(unsafe { change.table(self.0, self.1) }, self.1);
}
