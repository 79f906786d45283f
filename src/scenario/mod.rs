//! Scenario files: read once with the place of every value, changed by `--set`, and shared between
//! the framework and the application.
//!
//! Loading refuses unknown keys and values of the wrong kind. Whether a value makes sense is for its
//! user to say, as an [`Invalid`] that [`Scenario::locate`] traces back to its line.

mod builtin;
mod common;
mod helics;
mod hunt;
mod keys;
mod origin;
mod participants;
mod read;
mod schema;
mod set;
#[cfg(test)]
mod tests;
mod write;

use std::path::{Path, PathBuf};

use gridwitness_sim_core::document::Node;
use gridwitness_sim_core::{Diagnostic, InputFiles, Inputs, Invalid, Source};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use keys::Keys;

pub use builtin::Builtin;
pub use common::{CheckSetting, CheckTable, Common, Expect, Record};
pub(crate) use helics::{CoreType, HelicsSettings, Publications};
pub use hunt::HuntSettings;
pub(crate) use origin::ApplicationName;
pub use origin::Origin;
pub use participants::{ParticipantSettings, Role, Scope};
pub(crate) use schema::{schema, schema_of_all};
pub(crate) use set::{key_parts, rebase_override, split_override};
pub(crate) use write::toml_text;

/// Everything that decides a run. `S` is the application's own settings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scenario<S> {
    /// What the framework reads. Its paths are ready to open.
    pub common: Common,
    /// What the application reads, from the same tables.
    pub application: S,
    written: Node,
    name: String,
    /// What the runs of a study share. Without it, each run reads the disk.
    files: Option<InputFiles>,
}

impl<S: DeserializeOwned + JsonSchema> Scenario<S> {
    /// Loads the file at `path_or_builtin` or, if there is none, the built-in of that name.
    /// Each of `overrides` is a `KEY=VALUE`, and later ones win.
    pub fn load(path_or_builtin: &str, overrides: &[String]) -> Result<Self, Diagnostic> {
        let Origin { source, folder } = Origin::read(path_or_builtin, &input_files())?;
        Self::parse(source, folder, overrides)
    }

    /// Reads a scenario whose paths are relative to `folder`. Those in `overrides` are relative to
    /// the working directory.
    pub fn parse(
        source: Source,
        folder: impl AsRef<Path>,
        overrides: &[String],
    ) -> Result<Self, Diagnostic> {
        Self::from_tree(Node::document(&source)?.with_composed_keys()?, folder.as_ref(), overrides)
    }

    /// Reads a scenario that is the table `name` of another kind of file.
    pub(crate) fn parse_table(
        Origin { source, folder }: &Origin,
        name: &str,
        overrides: &[String],
    ) -> Result<Self, Diagnostic> {
        let missing = || Diagnostic::new(format!("`{}` has no table `{name}`", source.name()));
        Self::from_tree(
            Node::document(source)?.with_composed_keys()?.get(name).ok_or_else(missing)?.clone(),
            folder,
            overrides,
        )
    }

    fn from_tree(
        mut written: Node,
        folder: &Path,
        overrides: &[String],
    ) -> Result<Self, Diagnostic> {
        let keys = Keys::of::<S>();
        for argument in overrides {
            set::apply(argument, &mut written, keys)?;
        }
        keys.check(&written)?;
        set::check_new_groups(&written)?;
        keys.paths(&mut written, &mut |path, place| {
            if !set::gave(place) {
                *path = folder.join(&path).to_string_lossy().into_owned();
            }
        });
        let located = |invalid| locate(&written, invalid);
        let common = read::settings(&written).map_err(located)?;
        let application = read::settings(&written).map_err(located)?;
        let name = name_of(written.place.source.name());
        Ok(Self { common, application, written, name, files: None })
    }
}

impl<S> Scenario<S> {
    /// The built-in's name, or the file's without its folder and ending. A `scenario.toml` goes by
    /// the name of its folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the file or a `--set` gives the top-level `key`, or anything under it.
    pub(crate) fn gives(&self, key: &str) -> bool {
        self.written.get(key).is_some()
    }

    /// Points at the line or the `--set` that gave a setting or, if it was left to its default, at
    /// the nearest table above it that was given.
    pub fn locate(&self, invalid: Invalid) -> Diagnostic {
        locate(&self.written, invalid)
    }

    /// Reads the free-form table at `key` as a `T`, which must know all of its keys.
    pub(crate) fn table<T: DeserializeOwned + JsonSchema>(
        &self,
        key: &[&str],
    ) -> Result<T, Invalid> {
        let empty = Node::document(&Source::new("", ""))?;
        let table =
            key.iter().try_fold(&self.written, |node, name| node.get(name)).unwrap_or(&empty);
        Keys::default().with::<T>().check(table)?;
        read::settings(table)
            .map_err(|invalid| key.iter().rfold(invalid, |it, name| it.under(name)))
    }

    /// Has all runs of it, and of its clones, read through `files`.
    pub(crate) fn with_files(self, files: &InputFiles) -> Self {
        Self { files: Some(files.clone()), ..self }
    }

    /// The record of files that it was [given](Self::with_files), or else a new one.
    pub(crate) fn files(&self) -> InputFiles {
        self.files.clone().unwrap_or_else(input_files)
    }

    /// A copy whose runs read each file once between them.
    pub(crate) fn reading_once(&self) -> Self
    where
        S: Clone,
    {
        self.clone().with_files(&self.files())
    }

    /// What its settings are read against.
    pub(crate) fn inputs(&self) -> Inputs {
        Inputs::new(self.common.start, self.common.duration).with_files(self.files())
    }

    /// Reads the file at `path`, which the setting `key` names.
    pub(crate) fn read(&self, key: &[&str], path: &Path) -> Result<Source, Diagnostic> {
        let read = self.inputs().read("", path);
        read.map_err(|invalid| {
            self.locate(key.iter().rfold(invalid, |invalid, table| invalid.under(table)))
        })
    }
}

impl<S: Serialize + JsonSchema> Scenario<S> {
    /// The scenario as TOML, with every default written out and every path made absolute, so that
    /// it gives the same run from any folder.
    pub fn resolved(&self) -> String {
        write::document(&self.common, &self.application, Keys::of::<S>(), &self.files())
    }

    /// The paths that its settings give.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        Keys::of::<S>()
            .paths(&mut self.written.clone(), &mut |path, _| paths.push(path.as_str().into()));
        paths
    }
}

/// An empty record of files on disk, and of those that built-in scenarios name.
pub(crate) fn input_files() -> InputFiles {
    InputFiles::new(|path| Builtin::at(path).map_or_else(|| Source::read(path), Ok))
}

fn name_of(source: &str) -> String {
    let path = Path::new(source);
    let folder = path.ends_with("scenario.toml").then(|| Path::new(".").join(path));
    let folder = folder.and_then(|file| file.parent()?.canonicalize().ok());
    let name = folder.as_deref().and_then(Path::file_name).or(path.file_stem());
    name.and_then(|name| name.to_str()).unwrap_or(source).to_owned()
}

fn locate(written: &Node, invalid: Invalid) -> Diagnostic {
    if let Some(error) = invalid.in_file {
        return error;
    }
    match written.nearest(&invalid.key) {
        Some(node) => node.place.error(invalid.to_string()),
        None => Diagnostic::new(format!("in `{}`, {invalid}", written.place.source.name())),
    }
    .help(invalid.help)
    .with_key(invalid.key)
}
