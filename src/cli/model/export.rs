//! `gridwitness model export`

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::Args;
use gridwitness_model_check::maude;
use gridwitness_sim_core::Diagnostic;
use serde_json::json;

use super::{Design, Questions};
use crate::cli::feeder::tell_notices;
use crate::cli::report::{Failure, Report, Status};

#[derive(Args)]
pub(in crate::cli) struct Export {
    #[command(flatten)]
    design: Design,
    #[command(flatten)]
    questions: Questions,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Export {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        let design = self.design.load(&self.questions)?;
        let maude::Export { text, checked, left_out } = maude::export(&design)?;
        tell_notices(&Vec::from_iter(left_out.iter().map(|(name, reason)| {
            Diagnostic::new(format!(
                "`{name}` is left out: it {reason}, and Maude's logic does not"
            ))
        })));
        let left_out = Vec::from_iter(left_out.into_iter().map(|(name, _)| name));
        let mut json = json!({ "model": design.name, "checked": checked, "left_out": left_out });
        let Some(path) = self.out else {
            json["maude"] = json!(text);
            return Ok(Report::new(Status::Success, text, json));
        };
        write(&path, &text)?;
        json["file"] = json!(path.to_string_lossy());
        let text = format!("Wrote {0}.\nRun it with: maude {0} < /dev/null\n", path.display());
        Ok(Report::new(Status::Success, text, json))
    }
}

/// Replaces nothing but an earlier export, which is known by its first line.
fn write(path: &Path, text: &str) -> Result<(), Failure> {
    let is_export = |old: String| old.lines().next() == text.lines().next();
    if path.is_file() && !fs::read_to_string(path).is_ok_and(is_export) {
        let problem = format!("`{}` exists, and is not an exported model", path.display());
        return Err(Diagnostic::new(problem).help("choose another file with --out").into());
    }
    fs::write(path, text).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot write `{}`: {error}", path.display())).into()
    })
}
