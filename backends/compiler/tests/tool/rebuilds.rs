//! The caches of kernels never hand out code that an edit has outdated.

use std::fs;

use crate::build::{succeed, tool_in, workspace};

#[test]
fn an_edit_to_anything_that_a_kernel_reaches_changes_its_code() {
    let (source, folder) = (workspace().join("edited/src"), tempfile::tempdir().unwrap());
    for (factor, offset) in [(1001, 7001), (1003, 7001), (1003, 7003), (1001, 7001)] {
        let function = format!("pub fn scale(i: usize) -> usize {{ i.wrapping_mul({factor}) }}");
        fs::write(source.join("function.rs"), function).unwrap();
        fs::write(source.join("table.rs"), format!("pub static OFFSET: usize = {offset};")).unwrap();
        succeed(tool_in("default", "build -p edited --emit-device").arg(folder.path()));

        let code = fs::read_to_string(folder.path().join("edited/edited_main_L10.sm_70.ptx")).unwrap();
        let has =
            |number: &usize| code.contains(&format!(" {number};")) || code.contains(&format!(" {number},"));
        assert_eq!([1001, 1003, 7001, 7003].into_iter().filter(has).collect::<Vec<_>>(), [factor, offset]);
    }
}
