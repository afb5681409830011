//! From the embedded sources to a shared library.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fmt, fs, thread};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::case::{Source, Trial};
use crate::threads::cores;

const HEADERS: [(&str, &str); 8] = [
    ("bench_portable.h", include_str!("bench_portable.h")),
    ("bench_stream.h", include_str!("bench_stream.h")),
    ("bench.h", include_str!("bench.h")),
    ("bench_cuda.h", include_str!("bench_cuda.h")),
    ("bench_libraries.h", include_str!("bench_libraries.h")),
    ("bench_opencl.h", include_str!("bench_opencl.h")),
    ("bench_openmp.h", include_str!("bench_openmp.h")),
    ("bench_wide.h", include_str!("bench_wide.h")),
];

/// nvcc or a C++ compiler, known to start.
pub struct Compiler {
    program: PathBuf,
    version: String,
    flags: Vec<String>,
    language: &'static Language,
}

struct Language {
    extension: &'static str,
    /// The flags that decide the speed, which the report shows.
    flags: &'static [&'static str],
    position_independent: &'static str,
    /// The source of the functions that all cases share.
    support: &'static str,
}

const CUDA: Language = Language {
    extension: "cu",
    flags: &["-O3", "-arch=native"],
    position_independent: "-Xcompiler=-fPIC",
    support: include_str!("cuda.cu"),
};

const OPENMP: Language = Language {
    extension: "cpp",
    // A square root that may set `errno` is never vectorised.
    flags: &["-O3", "-fopenmp", "-march=native", "-fno-math-errno"],
    position_independent: "-fPIC",
    support: include_str!("openmp.cpp"),
};

const OPENCL: Language = Language {
    extension: "cpp",
    flags: &["-O2"],
    position_independent: "-fPIC",
    support: include_str!("opencl.cpp"),
};

/// A shared library, which is deleted with this value.
pub struct Built(TempDir);

impl Built {
    pub fn path(&self) -> PathBuf {
        self.0.path().join("native.so")
    }
}

impl Compiler {
    pub fn cuda() -> Result<Self> {
        Self::find(&CUDA, "NVCC", &["nvcc", "/usr/local/cuda/bin/nvcc"], "NVCCFLAGS")
    }

    pub fn openmp() -> Result<Self> {
        Self::find(&OPENMP, "CXX", &["g++"], "CXXFLAGS")
    }

    pub fn opencl() -> Result<Self> {
        Self::find(&OPENCL, "CXX", &["g++"], "CXXFLAGS")
    }

    /// The program that `variable` names, or else the first of the usual ones that starts.
    fn find(
        language: &'static Language,
        variable: &str,
        usual: &[&str],
        flags_variable: &str,
    ) -> Result<Self> {
        let candidates = match env::var_os(variable).filter(|name| !name.is_empty()) {
            Some(name) => vec![PathBuf::from(name)],
            None => usual.iter().map(PathBuf::from).collect(),
        };
        let (program, banner) = candidates
            .iter()
            .find_map(|program| Some((program.clone(), output(Command::new(program).arg("--version")).ok()?)))
            .with_context(|| {
                format!("cannot run {}; set {variable} to the compiler", candidates[0].display())
            })?;
        // nvcc's first line has no number.
        let version = banner.lines().find(|line| line.contains("release")).or(banner.lines().next());
        let extra = env::var(flags_variable).unwrap_or_default();
        let flags =
            language.flags.iter().copied().chain(extra.split_whitespace()).map(String::from).collect();
        Ok(Self { program, version: version.unwrap_or_default().to_owned(), flags, language })
    }

    /// Compiles the sources that `trials` need, one on each core, and links them. A first line `// link: -lNAME` adds
    /// a library.
    pub fn build(&self, trials: &[Trial]) -> Result<Built> {
        let built = Built(TempDir::with_prefix("einkorn-bench-").context("cannot make a temporary folder")?);
        let folder = built.0.path();
        for (name, text) in HEADERS {
            fs::write(folder.join(name), text)?;
        }
        let mut units = vec![("bench_support", self.language.support)];
        for trial in trials {
            if let Source::Native(source) = trial.source
                && units.iter().all(|unit| unit.1 != source)
            {
                units.push((trial.case.name, source));
            }
        }
        eprintln!("compiling {} files with {}", units.len(), self.program.display());

        let queue = Mutex::new(units.iter());
        let next = || queue.lock().expect("taking a unit does not panic").next();
        let work = || -> Result<Vec<PathBuf>> {
            std::iter::from_fn(next).map(|(name, source)| self.compile(&folder.join(name), source)).collect()
        };
        let objects = thread::scope(|scope| {
            let workers: Vec<_> = (0..cores().min(units.len())).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .map(|worker| worker.join().expect("it returns its errors"))
                .collect::<Result<Vec<_>>>()
        })?;
        let libraries =
            units.iter().filter_map(|(_, source)| source.lines().next()?.strip_prefix("// link:"));
        let libraries = libraries.flat_map(str::split_whitespace);
        output(
            self.command().arg("-shared").args(objects.concat()).args(libraries).arg("-o").arg(built.path()),
        )?;
        Ok(built)
    }

    /// Returns the object file.
    fn compile(&self, stem: &Path, source: &str) -> Result<PathBuf> {
        let (file, object) = (stem.with_extension(self.language.extension), stem.with_extension("o"));
        fs::write(&file, source)?;
        output(self.command().arg("-c").arg(file).arg("-o").arg(&object))?;
        Ok(object)
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["-std=c++17", self.language.position_independent]).args(&self.flags);
        command
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} [{}]", self.program.display(), self.flags.join(" "), self.version)
    }
}

/// What a successful command printed.
fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
