//! The scenarios, sweeps and models that are embedded in the program.

use std::path::Path;

use gridwitness_sim_core::Source;
use include_dir::{Dir, include_dir};

/// The folder in which a built-in finds the files that it names.
pub(super) const FOLDER: &str = "builtin:";

static SCENARIOS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static MODELS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/models");

/// A kind of file that can be given by its name alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// `scenarios/NAME.toml`
    Scenario,
    /// `scenarios/NAME.sweep.toml`
    Sweep,
    /// `models/NAME.toml`
    Model,
}

impl Builtin {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Scenario, Self::Sweep, Self::Model];

    /// The kind of the built-in called `name`, if there is one.
    pub fn of(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.text(name).is_some())
    }

    /// The names of all of this kind, in alphabetical order.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let names = self.files().filter_map(move |(file, _)| file.strip_suffix(self.ending()));
        names.filter(|name| !name.contains('.'))
    }

    /// The text of the one called `name`.
    pub fn text(self, name: &str) -> Option<&'static str> {
        let file = format!("{name}{}", self.ending());
        self.files().find(|(own, _)| *own == file && !name.contains('.')).map(|(_, text)| text)
    }

    /// The name and text of the file of `name`, and then of each that it names or that is named
    /// after it.
    pub fn files_of(self, name: &str) -> Vec<(&'static str, &'static str)> {
        let (main, text) =
            (format!("{name}{}", self.ending()), self.text(name).unwrap_or_default());
        let belongs = |file: &str| {
            file.starts_with(&format!("{name}.")) || text.contains(&format!("\"{file}\""))
        };
        let mut files = Vec::from_iter(self.files().filter(|(file, _)| belongs(file)));
        files.sort_by_key(|(file, _)| *file != main);
        files
    }

    /// The embedded file called `name`, among those that go with this kind.
    pub(crate) fn file(self, name: &str) -> Option<Source> {
        self.files().find(|(own, _)| *own == name).map(|(name, text)| Source::new(name, text))
    }

    /// The embedded file at `path`, if that is in [`FOLDER`]. A resolved scenario on disk puts its
    /// own folder in front.
    pub(super) fn at(path: &Path) -> Option<Source> {
        let is_embedded = path.parent().is_some_and(|folder| folder.ends_with(FOLDER));
        Self::Scenario.file(path.file_name().filter(|_| is_embedded)?.to_str()?)
    }

    fn ending(self) -> &'static str {
        if self == Self::Sweep { ".sweep.toml" } else { ".toml" }
    }

    fn files(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let folder = if self == Self::Model { &MODELS } else { &SCENARIOS };
        folder.files().filter_map(|file| Some((file.path().to_str()?, file.contents_utf8()?)))
    }
}
