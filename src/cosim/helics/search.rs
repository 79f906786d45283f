//! Finds the HELICS library. Only the environment says where it is, never a scenario.
//!
//! Without `GRIDWITNESS_HELICS`, it looks under `$VIRTUAL_ENV`, `$CONDA_PREFIX`, this program's own
//! prefix and that of the `helics_broker` on `PATH`. Then it asks the system's loader.

use std::env;
use std::path::{Path, PathBuf};

use gridwitness_sim_core::Diagnostic;

use super::api::Api;

const VARIABLE: &str = "GRIDWITNESS_HELICS";

pub(super) fn load() -> Result<&'static Api, Diagnostic> {
    let file = PathBuf::from(libloading::library_filename("helics"));
    let named = env::var_os(VARIABLE).filter(|path| !path.is_empty());
    let places = match &named {
        Some(path) => {
            // Absolute, since the loader would search its own folders for a bare name.
            let path = std::path::absolute(path).unwrap_or(path.into());
            vec![if path.is_dir() { path.join(&file) } else { path }]
        }
        None => folders().iter().map(|folder| folder.join(&file)).collect(),
    };
    let help = format!(
        "`pip install helics` and activate that environment, or set {VARIABLE} to the path of {}",
        file.display()
    );
    if let Some(path) = places.iter().find(|path| path.exists()) {
        return Api::load(path).map_err(|cause| {
            Diagnostic::new(format!("cannot use `{}`: {cause}", path.display())).help(help)
        });
    }
    let mut looked = Vec::from_iter(places.iter().map(|path| path.display().to_string()));
    if named.is_some() {
        looked[0] += &format!(", from {VARIABLE}");
    } else {
        match Api::load(&file) {
            Ok(api) => return Ok(api),
            Err(cause) => looked.push(format!("the same in the system's folders ({cause})")),
        }
    }
    let problem = format!("cannot find the HELICS library; looked for {}", looked.join("; "));
    Err(Diagnostic::new(problem).help(help))
}

/// Where pip or conda would put it: in the active environment, in this program's, or in that of
/// `helics_broker`.
fn folders() -> Vec<PathBuf> {
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    let path = env::var_os("PATH").unwrap_or_default();
    let broker = env::split_paths(&path).map(|bin| bin.join("helics_broker")).find(|p| p.is_file());
    let programs = env::current_exe().into_iter().chain(broker);
    let prefixes = programs.filter_map(|program| Some(program.parent()?.parent()?.to_owned()));
    let mut folders = Vec::new();
    for prefix in active.map(PathBuf::from).chain(prefixes).filter(|path| path.is_absolute()) {
        for root in packages(&prefix).into_iter().chain([prefix]) {
            let new = ["lib64", "lib"].map(|lib| root.join(lib));
            if !folders.contains(&new[0]) {
                folders.extend(new);
            }
        }
    }
    folders
}

/// The pip package's own prefix, under each Python of `prefix`.
fn packages(prefix: &Path) -> Vec<PathBuf> {
    let entries = prefix.join("lib").read_dir().into_iter().flatten().flatten();
    let pythons =
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("python3"));
    let mut packages =
        Vec::from_iter(pythons.map(|python| python.path().join("site-packages/helics/install")));
    packages.sort();
    packages
}
