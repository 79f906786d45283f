//! Comparisons with other tools' answers, which are kept outside this repository.
//!
//! Run them with `GRIDWITNESS_REFERENCE=<folder> cargo test --test reference -- --ignored`.

mod auction;
mod devices;
mod feeders;
mod houses;
mod import;
mod inverters;
mod market;
mod mtl;
mod network;
mod plantuml;
mod pnml;
mod scxml;
mod substation;

use std::path::PathBuf;

/// The folder `relative` of the reference data.
fn folder(relative: &str) -> PathBuf {
    let root = std::env::var_os("GRIDWITNESS_REFERENCE");
    PathBuf::from(root.expect("set GRIDWITNESS_REFERENCE to the folder of reference data"))
        .join(relative)
}

/// The files of one kind in that folder, sorted. Finding none fails the test.
fn files(relative: &str, extension: &str) -> Vec<PathBuf> {
    let folder = folder(relative);
    let entries =
        std::fs::read_dir(&folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.sort();
    assert!(!files.is_empty(), "no .{extension} cases in {}", folder.display());
    files
}
