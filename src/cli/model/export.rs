//! `gridwitness model export`

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use gridwitness_model_check::{Bom, Format, maude};
use gridwitness_sim_core::Diagnostic;
use serde_json::json;

use super::{ModelFile, Questions};
use crate::cli::report::{Failure, Report, Status};
use crate::cli::terminal::tell_notices;
use crate::output::naming;
use crate::studies::models;

#[derive(Args)]
pub(in crate::cli) struct Export {
    #[command(flatten)]
    model: ModelFile,
    #[command(flatten)]
    questions: Questions,
    /// Write to this file instead of standard output; for a BOM, to this folder
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Export {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        // Only a file can be looked at first and read again.
        if Path::new(&self.model.file).is_file() {
            let source = models::open(&self.model.file)?;
            if Format::of(&source) == Some(Format::Bom) {
                return self.charts(&Bom::read(&source)?);
            }
        }
        let design = self.model.load(&self.questions)?;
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

    /// A chart for each entity of `bom`, and the file that composes them.
    fn charts(self, bom: &Bom) -> Result<Report, Failure> {
        if !self.model.set.is_empty() || !self.questions.is_empty() {
            let error = Diagnostic::new("a BOM is exported without constants or properties");
            return Err(error.help("add them to the composition that is written").into());
        }
        let files = bom.export();
        let Some(folder) = self.out else {
            let text = files.iter().map(|(name, text)| format!("==> {name} <==\n{text}"));
            let text = Vec::from_iter(text).join("\n");
            let json = json!({ "model": bom.name, "texts": serde_json::Value::from_iter(files) });
            return Ok(Report::new(Status::Success, text, json));
        };
        let files = Vec::from_iter(files.into_iter().map(|(name, text)| (folder.join(name), text)));
        files.iter().try_for_each(|(path, text)| check_free(path, text))?;
        fs::create_dir_all(&folder).map_err(naming(&folder))?;
        files.iter().try_for_each(|(path, text)| write(path, text))?;
        let paths = Vec::from_iter(files.iter().map(|(path, _)| path.to_string_lossy()));
        let (all, last) = (paths.join(", "), &paths[paths.len() - 1]);
        let text = format!("Wrote {all}.\nCheck them with: gridwitness model check {last}\n");
        Ok(Report::new(Status::Success, text, json!({ "model": bom.name, "files": paths })))
    }
}

fn write(path: &Path, text: &str) -> Result<(), Failure> {
    check_free(path, text)?;
    Ok(fs::write(path, text).map_err(naming(path))?)
}

/// Nothing is replaced but an earlier export, which is known by its first line.
fn check_free(path: &Path, text: &str) -> Result<(), Failure> {
    let is_export = |old: String| old.lines().next() == text.lines().next();
    if path.is_file() && !fs::read_to_string(path).is_ok_and(is_export) {
        let problem = format!("`{}` exists, and is not an exported model", path.display());
        return Err(Diagnostic::new(problem).help("choose another file with --out").into());
    }
    Ok(())
}
