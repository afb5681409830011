//! Makes native objects of what rustc left as bitcode, and of the device code.
//!
//! The toolchain's lld does the first, as a partial link. The user's own linker, whichever it is, then
//! needs no plug-in and no matching LLVM.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Context as _, Result, ensure};
use einkorn_primitives::bundle::SECTION;
use object::{BinaryFormat, Object, SectionFlags, SectionKind, elf, write};

use crate::inputs::Unit;
use crate::llvm::NO_ALIAS_SCOPES;
use crate::settings::Settings;

/// Takes the options for link-time optimisation out of a linker's arguments. Returns them, and the rest.
pub fn take_options(arguments: Vec<String>) -> (Vec<String>, Vec<String>) {
    let (ours, rest): (Vec<_>, _) =
        arguments.into_iter().partition(|each| each.trim_start_matches("-Wl,").starts_with("-plugin-opt="));
    let options = ours.iter().flat_map(|each| each.trim_start_matches("-Wl,").split(','));
    (options.map(str::to_owned).collect(), rest)
}

/// A running partial link. It is stopped if this is dropped.
pub struct Compilation {
    lld: Child,
    scratch: PathBuf,
}

impl Compilation {
    /// None if every unit is native already.
    pub fn start(
        settings: &Settings,
        units: &[Unit<'_>],
        options: &[String],
        scratch: &Path,
    ) -> Result<Option<Self>> {
        let mut list = String::new();
        for (number, unit) in units.iter().filter(|unit| unit.native.is_none()).enumerate() {
            // Relative names keep the keys of lld's cache the same from one link to the next.
            let name = format!("{number}.bc");
            fs::write(scratch.join(&name), unit.bitcode)?;
            list += &(name + "\n");
        }
        if list.is_empty() {
            return Ok(None);
        }
        fs::write(scratch.join("units"), list)?;
        let mut cache = std::ffi::OsString::from("--thinlto-cache-dir=");
        cache.push(settings.cache.join("host"));
        // lld's code generator would optimise whatever the profile says.
        let unoptimised = options.iter().any(|option| option == "-plugin-opt=O0").then_some("--lto-CGO0");
        let lld = Command::new(&settings.toolchain.lld)
            .current_dir(scratch)
            .args([
                "-flavor",
                "gnu",
                "--relocatable",
                "-o",
                "host.o",
                "@units",
                "--thinlto-cache-policy=cache_size_bytes=2g",
            ])
            .arg(cache)
            .args(["-mllvm", NO_ALIAS_SCOPES])
            .args(options)
            .args(unoptimised)
            .spawn();
        Ok(Some(Self { lld: lld.context("cannot run rust-lld")?, scratch: scratch.to_owned() }))
    }

    /// Waits, and returns the host's object and one that holds `bundle`.
    pub fn finish(mut self, bundle: &[u8]) -> Result<[PathBuf; 2]> {
        let status = self.lld.wait()?;
        ensure!(status.success(), "rust-lld could not compile the host's code ({status})");
        let [host, device] = ["host.o", "device.o"].map(|name| self.scratch.join(name));
        let bytes = fs::read(&host)?;
        let model = object::File::parse(&*bytes)?;

        let mut object = write::Object::new(BinaryFormat::Elf, model.architecture(), model.endianness());
        object.flags = model.flags();
        let section = object.add_section(Vec::new(), SECTION.into(), SectionKind::ReadOnlyData);
        object.append_section_data(section, bundle, 8);
        // No symbol refers to the section, so the linker must be told to keep it.
        object.section_mut(section).flags =
            SectionFlags::Elf { sh_flags: (elf::SHF_ALLOC | elf::SHF_GNU_RETAIN).into() };
        // Without this note, linkers make the stack executable.
        object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
        fs::write(&device, object.write()?)?;
        Ok([host, device])
    }
}

impl Drop for Compilation {
    fn drop(&mut self) {
        // Either fails only if it has ended.
        _ = self.lld.kill();
        _ = self.lld.wait();
    }
}
