//! The finished code of a program: for the runtime, and for people to read.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result};
use einkorn_primitives::bundle;
use einkorn_primitives::kernel::KernelId;
use serde::{Deserialize, Serialize};

use super::kernel::FAST_SUFFIXES;
use crate::interface::Code;
use crate::interface::settings::Settings;
use crate::targets;

/// One kernel, compiled and finalised for one architecture.
#[derive(Serialize, Deserialize)]
pub struct Image {
    pub kernel: KernelId,
    pub symbol: String,
    pub code: Code,
}

#[derive(Default)]
pub struct Images {
    images: Vec<Image>,
    /// The one file of all kernels, for each architecture whose target links them.
    linked: BTreeMap<String, Vec<u8>>,
}

impl Images {
    pub(super) fn link(images: Vec<Image>, settings: &Settings) -> Result<Self> {
        let mut linked = BTreeMap::new();
        for name in settings.architectures.iter().filter(|_| !images.is_empty()) {
            let own = images.iter().filter(|image| image.code.architecture == *name);
            let kernels: Vec<_> = own.map(|image| &image.code.bytes[..]).collect();
            linked.extend(targets::find(name)?.link(&kernels, settings)?.map(|file| (name.clone(), file)));
        }
        Ok(Self { images, linked })
    }

    /// The bytes that the runtime reads.
    pub fn bundle(&self) -> Vec<u8> {
        let borrowed = self.images.iter().map(|Image { kernel, symbol, code }| bundle::Image {
            kernel: *kernel,
            target: &code.architecture,
            symbol,
            code: self.linked.get(&code.architecture).unwrap_or(&code.bytes),
            stack_bytes: code.stack_bytes,
            is_long: code.is_long,
            busy_threads: code.busy_threads,
            is_uniform: code.is_uniform,
            fast: [0, 1].map(|k| {
                code.fast.get(k).map(|copy| bundle::FastCopy {
                    code: &copy.bytes,
                    fields: bytemuck::cast_slice(&copy.fields),
                })
            }),
        });
        bundle::write(&borrowed.collect::<Vec<_>>())
    }

    /// Writes each linked file into `directory`, and the code of each other kernel to a file that is named after it.
    pub fn emit(&self, directory: &Path) -> Result<()> {
        let write = |prefix: String, architecture: &str, code: &[u8]| {
            let path = directory
                .join(format!("{prefix}{architecture}.{}", targets::find(architecture)?.extension()));
            let written = fs::create_dir_all(directory).and_then(|()| fs::write(&path, code));
            written.with_context(|| format!("cannot write {}", path.display()))
        };
        let mut uses = HashMap::new();
        for Image { symbol, code, .. } in &self.images {
            if !self.linked.contains_key(&code.architecture) {
                let instance =
                    *uses.entry((symbol, &code.architecture)).and_modify(|count| *count += 1).or_insert(1);
                let prefix =
                    if instance > 1 { format!("{symbol}-{instance}.") } else { format!("{symbol}.") };
                for (copy, suffix) in code.fast.iter().zip(FAST_SUFFIXES) {
                    write(format!("{prefix}{suffix}."), &code.architecture, &copy.bytes)?;
                }
                write(prefix, &code.architecture, &code.bytes)?;
            }
        }
        self.linked.iter().try_for_each(|(architecture, code)| write(String::new(), architecture, code))
    }
}
