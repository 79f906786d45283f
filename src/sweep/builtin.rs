//! The sweep files that are embedded in the program.

use std::path::Path;

use gridwitness_sim_core::{InputFiles, Source};

/// The name and the text of each.
const ALL: &[(&str, &str)] =
    &[("delay-vs-timeout", include_str!("../../scenarios/delay-vs-timeout.sweep.toml"))];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|&(name, _)| name)
}

/// The text of the one called `name`.
pub(crate) fn text(name: &str) -> Option<&'static str> {
    ALL.iter().find(|(known, _)| *known == name).map(|&(_, text)| text)
}

/// The one called `name`, unless a file has that name.
pub(crate) fn open(name: &str, files: &InputFiles) -> Option<Source> {
    text(name).filter(|_| !files.is_file(Path::new(name))).map(|text| Source::new(name, text))
}
