//! The readers of feeder files. Each makes a [`Model`], and the solver knows none of them.

pub mod gridlabd;
mod includes;
pub(crate) mod opendss;
mod toml;

use std::path::Path;

use gridwitness_sim_core::{Diagnostic, InputFiles, Source};

use crate::feeder::Model;

type Read<T = ()> = Result<T, Diagnostic>;

impl Model {
    /// Reads a feeder in the format that its extension names. `open` fetches the file and any that
    /// it includes: usually [`Source::read`].
    pub fn read(
        path: &Path,
        open: fn(&Path) -> Result<Source, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        Self::read_allowing(path, open, &[])
    }

    /// As [`Self::read`], but leaves out the `allowed` classes and properties of a `.glm` file,
    /// such as `house` or `capacitor.control`, even though they change results.
    pub fn read_allowing(
        path: &Path,
        open: fn(&Path) -> Result<Source, Diagnostic>,
        allowed: &[String],
    ) -> Result<Self, Diagnostic> {
        Self::read_from(path, &InputFiles::new(open), allowed)
    }

    /// As [`Self::read_allowing`], with some macros defined beforehand. Only a `.glm` file has any.
    pub fn read_defining(
        path: &Path,
        open: fn(&Path) -> Result<Source, Diagnostic>,
        allowed: &[String],
        definitions: &[gridlabd::Definition],
    ) -> Result<Self, Diagnostic> {
        if definitions.is_empty() {
            return Self::read_allowing(path, open, allowed);
        }
        if !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("glm")) {
            return Err(Diagnostic::new("only a `.glm` file has macros").help("leave out `-D`"));
        }
        gridlabd::read_feeder(path, &InputFiles::new(open), allowed, definitions)
    }

    pub(crate) fn read_from(
        path: &Path,
        files: &InputFiles,
        allowed: &[String],
    ) -> Result<Self, Diagnostic> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            "dss" => opendss::read(path, files),
            "glm" => gridlabd::read_feeder(path, files, allowed, &[]),
            "toml" => toml::read(&files.read(path)?),
            _ => {
                let name = files.read(path)?.name().to_owned();
                let error = Diagnostic::new(format!("`{name}` is not a known kind of feeder file"));
                Err(error.help(
                    "give an OpenDSS `.dss` file, a GridLAB-D `.glm` file or a `.toml` feeder",
                ))
            }
        }
    }
}
