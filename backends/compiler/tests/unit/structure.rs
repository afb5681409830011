//! What the compiler's documentation says of its structure is true.

use std::fs;
use std::path::{Path, PathBuf};

use crate::passes::host;
use crate::{pipeline, targets};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(path.with_extension("rs")).filter(|file| file.exists())),
    }
}

#[test]
fn each_module_imports_only_from_those_below_it() {
    let rows = include_str!("../../src/main.rs").lines().filter_map(|line| line.strip_prefix("//! | [`"));
    let layers: Vec<_> = rows.map(|row| row.split('`').next().unwrap()).collect();
    assert_eq!(
        layers.len() + 1,
        fs::read_dir(format!("{ROOT}/src")).unwrap().count(),
        "main.rs lists every module"
    );
    for (depth, layer) in layers.iter().enumerate() {
        for file in rust_files(&Path::new(ROOT).join("src").join(layer)) {
            let text = fs::read_to_string(&file).unwrap();
            let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            for path in code.split("crate::").skip(1) {
                let roots = path
                    .strip_prefix('{')
                    .map_or(path.split(|c: char| !c.is_alphanumeric()).next(), |all| all.split('}').next());
                let upward =
                    roots.unwrap().split(',').map(str::trim).find(|root| layers[..depth].contains(root));
                assert_eq!(upward, None, "{} imports from above", file.display());
            }
        }
    }
}

#[test]
fn the_manual_shows_the_passes_in_their_order() {
    let manual = fs::read_to_string(format!("{ROOT}/../../docs/internals/architecture.md")).unwrap();
    let section = manual.split("\n## ").find(|section| section.starts_with("The passes")).unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| `")?.split_once('`'));
    let shown: Vec<_> = rows.map(|(name, rest)| (name, rest.contains("| yes |"))).collect();
    let all = Vec::from_iter(targets::all());
    let own = targets::by_vendor(&all).flat_map(|targets| targets[0].passes());
    let passes = pipeline::shared_passes().chain(own);
    let on_host = host::PASSES.iter().map(|pass| (pass.name, pass.is_optional));
    assert_eq!(shown, Vec::from_iter(passes.map(|pass| (pass.name, pass.is_optional)).chain(on_host)));
}
