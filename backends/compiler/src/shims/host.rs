//! Makes native objects of what rustc left as bitcode, and of the device code.
//!
//! The toolchain's lld does the first, as a partial link. The user's own linker, whichever it is, then
//! needs no plug-in and no matching LLVM.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Context as _, Result, ensure};
use einkorn_primitives::bundle::SECTION;
use object::{BinaryFormat, Object, SectionFlags, SectionKind, elf, write};
use rayon::prelude::*;

use crate::interface::settings::Settings;
use crate::ir::inputs::{CodegenUnit, Input};
use crate::llvm::{Context, NO_ALIAS_SCOPES, NO_MASKED_TAILS};
use crate::passes::host::{self, HostContext, multiversion};

/// Lets LLVM vectorise a loop that sums floats. The terms are still added in order, so the result stays the same.
const ORDERED_SUMS: &str = "-force-ordered-reductions";

/// Takes the options for link-time optimisation out of a linker's arguments. Returns them, and the rest.
pub fn take_options(arguments: Vec<String>) -> (Vec<String>, Vec<String>) {
    let (ours, rest): (Vec<_>, _) =
        arguments.into_iter().partition(|each| each.trim_start_matches("-Wl,").starts_with("-plugin-opt="));
    let options = ours.iter().flat_map(|each| each.trim_start_matches("-Wl,").split(','));
    (options.map(str::to_owned).collect(), rest)
}

/// The inputs of the partial link.
pub struct PartialLink<'i> {
    /// Each unit, and whether it is [widened](multiversion).
    units: Vec<(CodegenUnit<'i>, bool)>,
    /// The inputs that the partial link replaces completely.
    replaced: Vec<&'i Path>,
    options: Vec<String>,
}

impl<'i> PartialLink<'i> {
    /// Selects the units that have no native code yet. In an optimised program it also selects the libraries that
    /// launch kernels, so that `multiversion` sees their loops.
    pub fn new(inputs: &'i [Input], options: Vec<String>, has_kernels: bool) -> Self {
        let mut plan = Self { units: Vec::new(), replaced: Vec::new(), options };
        let widens = has_kernels && plan.is_optimised();
        for input in inputs {
            let mut units: Vec<_> =
                input.units().map(|unit| (unit, widens && multiversion::applies_to(&unit))).collect();
            let is_wanted =
                units.iter().any(|unit| unit.1) || units.iter().all(|unit| unit.0.native.is_none());
            if is_wanted && input.is_all_units() {
                plan.replaced.push(&input.path);
            } else {
                units.retain(|unit| unit.0.native.is_none());
            }
            plan.units.extend(units);
        }
        plan
    }

    /// The same for the members of a `staticlib`, each of which is replaced or kept on its own.
    pub fn of_archive(archive: &'i Input, options: Vec<String>) -> Self {
        let mut plan = Self { units: Vec::new(), replaced: Vec::new(), options };
        let units =
            archive.units().map(|unit| (unit, plan.is_optimised() && multiversion::applies_to(&unit)));
        plan.units = units.filter(|(unit, is_widened)| *is_widened || unit.native.is_none()).collect();
        plan
    }

    /// Whether it compiles the unit in this member of an archive.
    pub fn has(&self, member: &[u8]) -> bool {
        self.units.iter().any(|(unit, _)| std::ptr::eq(unit.native.unwrap_or(unit.bitcode), member))
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    fn is_optimised(&self) -> bool {
        !self.options.iter().any(|option| option == "-plugin-opt=O0")
    }

    pub fn replaces(&self, input: &Path) -> bool {
        self.replaced.contains(&input)
    }

    /// With `raises_isa`, every unit may have AVX, and so needs the pass `avoid-masked-loads`.
    pub fn start(&self, settings: &Settings, raises_isa: bool, scratch: &Path) -> Result<Compilation> {
        let all = &Vec::from_iter(self.units.iter().map(|unit| unit.0));
        let write = |(number, (unit, is_widened)): (usize, &(CodegenUnit<'_>, bool))| {
            // Relative names keep the keys of lld's cache the same from one link to the next.
            let name = format!("{number}.bc");
            let remarks = RefCell::default();
            let is_widened = *is_widened || raises_isa && self.is_optimised();
            let widened = is_widened.then(|| widen(unit, all, settings, &remarks)).transpose()?;
            fs::write(scratch.join(&name), widened.as_deref().unwrap_or(unit.bitcode))?;
            Ok((name + "\n", remarks.into_inner()))
        };
        let (list, remarks): (String, Vec<_>) =
            self.units.par_iter().enumerate().map(write).collect::<Result<_>>()?;
        fs::write(scratch.join("units"), list)?;
        let mut cache = std::ffi::OsString::from("--thinlto-cache-dir=");
        cache.push(settings.cache.join("host"));
        // lld's code generator would optimise whatever the profile says.
        let unoptimised = (!self.is_optimised()).then_some("--lto-CGO0");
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
            .args(["-mllvm", NO_ALIAS_SCOPES, "-mllvm", NO_MASKED_TAILS, "-mllvm", ORDERED_SUMS])
            .args(&self.options)
            .args(unoptimised)
            .spawn();
        Ok(Compilation {
            lld: lld.context("cannot run rust-lld")?,
            scratch: scratch.to_owned(),
            remarks: remarks.into_iter().flatten().collect(),
        })
    }
}

/// Runs the host's passes on a unit, and returns the new bitcode.
fn widen(
    unit: &CodegenUnit<'_>,
    all: &[CodegenUnit<'_>],
    settings: &Settings,
    remarks: &RefCell<Vec<String>>,
) -> Result<Vec<u8>> {
    let context = Context::new();
    let mut module = context.read(unit.bitcode)?;
    host::run(
        &mut module,
        &HostContext {
            units: all,
            always_vectorises: settings.always_vectorises,
            remarks: settings.emit_device.as_ref().map(|_| remarks),
        },
        &settings.disabled_passes,
    )?;
    module.thin_bitcode()
}

/// A running partial link. It is stopped if this is dropped.
pub struct Compilation {
    lld: Child,
    scratch: PathBuf,
    remarks: BTreeSet<String>,
}

impl Compilation {
    /// Writes what the vectoriser has made of each kernel to `cpu.txt` in `directory`, unless it has seen none.
    pub fn emit(&self, directory: &Path) -> Result<()> {
        if self.remarks.is_empty() {
            return Ok(());
        }
        let (path, text) = (
            directory.join("cpu.txt"),
            String::from_iter(self.remarks.iter().map(|line| format!("{line}\n"))),
        );
        let written = fs::create_dir_all(directory).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))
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
        // These fail only if lld has already exited.
        _ = self.lld.kill();
        _ = self.lld.wait();
    }
}
