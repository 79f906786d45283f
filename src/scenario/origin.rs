//! A scenario's text, read once, so that a study can derive many runs from it while the file changes.

use std::path::{Path, PathBuf};

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{Kind, Node, Place};
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};

use super::keys::Keys;
use super::{Builtin, builtin, set};

/// What [`Scenario::parse`](super::Scenario::parse) needs.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The text.
    pub source: Source,
    /// What its paths are relative to.
    pub folder: PathBuf,
}

impl Origin {
    /// Reads the file at `path_or_builtin` or, if there is none, the built-in of that name.
    pub fn read(path_or_builtin: &str, files: &InputFiles) -> Result<Self, Diagnostic> {
        let path = Path::new(path_or_builtin);
        if let Some(builtin) = Self::builtin(path_or_builtin).filter(|_| !files.is_file(path)) {
            return Ok(builtin);
        }
        let not_one = |(kind, help): Other| {
            Diagnostic::new(format!("`{path_or_builtin}` is {kind}, not a scenario")).help(help)
        };
        if !files.exists(path) && matches!(path.try_exists(), Ok(false)) {
            return Err(other_builtin(path_or_builtin).map(not_one).unwrap_or_else(|| {
                let builtins = suggest(path_or_builtin, Builtin::Scenario.names());
                Diagnostic::new(format!("there is no scenario `{path_or_builtin}`"))
                    .help(format!("give the path of a file, or the name of a built-in: {builtins}"))
            }));
        }
        let source = files.read(path)?;
        match other_file(path) {
            Some(other) => Err(not_one(other)),
            None => Ok(Self { source, folder: path.parent().unwrap_or(path).to_owned() }),
        }
    }

    pub(crate) fn builtin(name: &str) -> Option<Self> {
        let source = Source::new(name, Builtin::Scenario.text(name)?);
        Some(Self { source, folder: builtin::FOLDER.into() })
    }

    /// The application that the scenario names after `overrides`, if any. The scenario is the whole
    /// file, or else its `table`.
    pub(crate) fn application(
        &self,
        table: Option<&str>,
        overrides: &[String],
    ) -> Result<Option<ApplicationName>, Diagnostic> {
        const KEY: &str = "application";
        let names_it = |text: &str| text.contains(KEY);
        if !names_it(self.source.text()) && !overrides.iter().any(|it| names_it(it)) {
            return Ok(None);
        }
        let root = Node::document(&self.source)?.with_composed_keys()?;
        let mut root = table.and_then(|name| root.get(name).cloned()).unwrap_or(root);
        for argument in overrides.iter().filter(|it| it.trim_start().starts_with(KEY)) {
            set::apply(argument, &mut root, &Keys::default())?;
        }
        Ok(root.get(KEY).map(|Node { value, place, .. }| {
            let name = if let Kind::Text(name) = value { name.trim() } else { place.text() };
            ApplicationName { name: name.to_owned(), place: place.clone() }
        }))
    }
}

/// The value of a scenario's `application`, and where it was written.
pub(crate) struct ApplicationName {
    pub(crate) name: String,
    place: Place,
}

impl ApplicationName {
    pub(crate) fn error(&self, message: String) -> Diagnostic {
        self.place.error(message)
    }
}

/// Something that may be given in the place of a scenario, and what to do with it.
type Other = (&'static str, &'static str);

const MODEL: Other = ("a model", "search it with `gridwitness model check`");

fn other_builtin(name: &str) -> Option<Other> {
    match Builtin::of(name)? {
        Builtin::Scenario => None,
        Builtin::Sweep => Some(("a sweep", "use `gridwitness sweep`")),
        Builtin::Model => Some(MODEL),
    }
}

fn other_file(path: &Path) -> Option<Other> {
    Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
        "glm" => ("a GridLAB-D model", "make a scenario of it with `gridwitness import`"),
        "dss" => ("a feeder", "solve it with `gridwitness feeder`, or name it in `feeder.file`"),
        "epw" | "tmy3" => ("a weather file", "name it in a scenario's `weather.file`"),
        "csv" | "jsonl" => {
            ("a table or a log", "name a table in a scenario, or give a log to `gridwitness check`")
        }
        "puml" => ("a diagram", "name it in a scenario's `checks.NAME.diagram`"),
        "pnml" | "scxml" => MODEL,
        _ => return None,
    })
}
