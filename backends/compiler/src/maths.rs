//! Which maths library the kernels call.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

const VARIABLE: &str = "EINKORN_LIBDEVICE";

/// NVIDIA's libdevice, if the user names it or a CUDA toolkit has it.
pub fn libdevice() -> Result<Option<PathBuf>> {
    if let Some(named) = env::var_os(VARIABLE).filter(|named| !named.is_empty()) {
        if named == "none" {
            return Ok(None);
        }
        let path = std::path::absolute(named)?;
        let is_bitcode = std::fs::read(&path).is_ok_and(|bytes| bytes.starts_with(crate::inputs::BITCODE));
        ensure!(
            is_bitcode,
            "{VARIABLE} is {}, which is not a file of LLVM bitcode; name libdevice.10.bc, or `none`",
            path.display()
        );
        return Ok(Some(path));
    }
    let named =
        ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let search_path = env::var_os("PATH").unwrap_or_default();
    let beside_nvcc =
        env::split_paths(&search_path).filter(|bin| bin.join("nvcc").exists()).map(|bin| bin.join(".."));
    let usual = ["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"].map(PathBuf::from);
    let mut toolkits = named.chain(beside_nvcc).chain(usual);
    Ok(toolkits.find_map(|toolkit| toolkit.join("nvvm/libdevice/libdevice.10.bc").canonicalize().ok()))
}

pub fn describe(libdevice: Option<&Path>) -> String {
    match libdevice {
        Some(path) => format!("NVIDIA's maths library ({})", path.display()),
        None => "the portable maths library".to_owned(),
    }
}
