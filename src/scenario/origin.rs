//! A scenario's text, read once, so that a study can derive many runs from it while the file changes.

use std::path::{Path, PathBuf};

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};

use super::{Builtin, builtin};
use crate::{design, sweep};

/// What [`Scenario::parse`](super::Scenario::parse) needs.
#[derive(Clone, Debug)]
#[doc(hidden)]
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
        if let Some(builtin) = Builtin::find(path_or_builtin)
            && !files.is_file(path)
        {
            return Ok(builtin.into());
        }
        let not_one = |(kind, help): Other| {
            Diagnostic::new(format!("`{path_or_builtin}` is {kind}, not a scenario")).help(help)
        };
        if !files.exists(path) && matches!(path.try_exists(), Ok(false)) {
            return Err(other_builtin(path_or_builtin).map(not_one).unwrap_or_else(|| {
                let builtins = suggest(path_or_builtin, Builtin::names());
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
}

/// Something that may be given in the place of a scenario, and what to do with it.
type Other = (&'static str, &'static str);

const MODEL: Other = ("a model", "search it with `gridwitness model check`");

fn other_builtin(name: &str) -> Option<Other> {
    let sweep = sweep::builtin::text(name).map(|_| ("a sweep", "use `gridwitness sweep`"));
    sweep.or(design::Builtin::find(name).map(|_| MODEL))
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

impl From<Builtin> for Origin {
    fn from(Builtin { name, text, .. }: Builtin) -> Self {
        Self { source: Source::new(name, text), folder: builtin::FOLDER.into() }
    }
}
