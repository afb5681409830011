//! The finished code of a program: for the runtime, and for people to read.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};
use einkorn_primitives::bundle;
use einkorn_primitives::kernel::KernelId;
use serde::{Deserialize, Serialize};

use super::{Architecture, amdgcn};
use crate::settings::Settings;

/// One kernel, compiled for one architecture.
#[derive(Serialize, Deserialize)]
pub struct Image {
    pub kernel: KernelId,
    pub architecture: Architecture,
    pub symbol: String,
    /// PTX, or an object for AMD's GPUs.
    pub code: Vec<u8>,
    pub stack_bytes: u64,
    pub is_long: bool,
    pub is_uniform: bool,
}

#[derive(Default)]
pub struct Images {
    images: Vec<Image>,
    /// For each of AMD's architectures, the code object of all kernels.
    linked: BTreeMap<Architecture, Vec<u8>>,
}

impl Images {
    pub(super) fn link(images: Vec<Image>, settings: &Settings) -> Result<Self> {
        let mut linked = BTreeMap::new();
        for &architecture in settings.architectures.iter().filter(|each| each.is_amd() && !images.is_empty())
        {
            let objects = images.iter().filter(|image| image.architecture == architecture);
            linked.insert(architecture, amdgcn::link(objects.map(|image| &image.code[..]), settings)?);
        }
        Ok(Self { images, linked })
    }

    /// The bytes that the runtime reads.
    pub fn bundle(&self) -> Vec<u8> {
        let targets: Vec<_> = self.images.iter().map(|image| image.architecture.to_string()).collect();
        let borrowed = self.images.iter().zip(&targets).map(|(image, target)| bundle::Image {
            kernel: image.kernel,
            target,
            symbol: &image.symbol,
            code: self.linked.get(&image.architecture).unwrap_or(&image.code),
            stack_bytes: image.stack_bytes,
            is_long: image.is_long,
            is_uniform: image.is_uniform,
        });
        bundle::write(&borrowed.collect::<Vec<_>>())
    }

    /// Writes each code object to a file in `directory`, and the PTX of each kernel to one that is named after it.
    pub fn emit(&self, directory: &Path) -> Result<()> {
        let write = |name: String, code: &[u8]| {
            let path = directory.join(name);
            let written = fs::create_dir_all(directory).and_then(|()| fs::write(&path, code));
            written.with_context(|| format!("cannot write {}", path.display()))
        };
        let mut uses = HashMap::new();
        for Image { architecture, symbol, code, .. } in
            self.images.iter().filter(|each| !each.architecture.is_amd())
        {
            let instance = *uses.entry((symbol, architecture)).and_modify(|count| *count += 1).or_insert(1);
            let suffix = if instance > 1 { format!("-{instance}") } else { String::new() };
            write(format!("{symbol}{suffix}.{architecture}.ptx"), code)?;
        }
        self.linked.iter().try_for_each(|(architecture, code)| write(format!("{architecture}.hsaco"), code))
    }
}
