//! A scenario's text, read once, so that a study can derive many runs from it while the file changes.

use std::path::{Path, PathBuf};

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source};

use super::{Builtin, builtin};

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
    pub fn read(path_or_builtin: &str) -> Result<Self, Diagnostic> {
        let path = Path::new(path_or_builtin);
        if let Some(builtin) = Builtin::find(path_or_builtin)
            && !path.is_file()
        {
            return Ok(builtin.into());
        }
        if matches!(path.try_exists(), Ok(false)) {
            let builtins = suggest(path_or_builtin, Builtin::names());
            return Err(Diagnostic::new(format!("there is no scenario `{path_or_builtin}`"))
                .help(format!("give the path of a file, or the name of a built-in: {builtins}")));
        }
        Ok(Self { source: Source::read(path)?, folder: path.parent().unwrap_or(path).to_owned() })
    }
}

impl From<Builtin> for Origin {
    fn from(Builtin { name, text, .. }: Builtin) -> Self {
        Self { source: Source::new(name, text), folder: builtin::FOLDER.into() }
    }
}
