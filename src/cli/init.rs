//! `gridwitness init`

use std::fs::{self, File};
use std::io::{self, Write};

use crate::scenario::Builtin;
use crate::{design, sweep};
use clap::Args;
use clap::builder::PossibleValuesParser;
use gridwitness_sim_core::Diagnostic;
use serde_json::json;

use super::DEFAULT_SCENARIO;
use super::report::{Failure, Report, Status};

#[derive(Args)]
pub(super) struct Init {
    /// The built-in scenario, sweep or model to copy
    #[arg(default_value = DEFAULT_SCENARIO, value_parser = builtins())]
    name: String,
}

fn builtins() -> PossibleValuesParser {
    let sweeps = sweep::builtin::names();
    PossibleValuesParser::new(Builtin::names().chain(sweeps).chain(design::Builtin::names()))
}

impl Init {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        let (kind, mut files, shared) = find(&self.name);
        // An unchanged copy of a shared file is in nobody's way.
        let is_new =
            |(name, text): &NamedText| !fs::read_to_string(name).is_ok_and(|old| old == *text);
        files.extend(shared.into_iter().filter(is_new));
        let names: Vec<_> = files.iter().map(|(name, _)| name.as_str()).collect();
        if let Some(name) = names.iter().find(|name| fs::symlink_metadata(name).is_ok()) {
            let error = Diagnostic::new(format!("`{name}` already exists, so nothing was written"));
            return Err(error.help("move it, or run `init` in another folder").into());
        }
        write_all_or_none(&files)?;
        let (command, json) = match kind {
            Kind::Sweep => ("sweep", json!({ "sweep": names[0], "files": names })),
            Kind::Model => ("model check", json!({ "model": names[0], "files": names })),
            Kind::Scenario => (
                "run",
                json!({ "scenario": names[0], "diagram": names[1], "mapping": names[2], "files": names }),
            ),
        };
        let them = if names.len() == 1 { "it" } else { "them" };
        let text = format!(
            "Wrote {}.\nEdit {them}, then: gridwitness {command} {}\n",
            names.join(", "),
            names[0]
        );
        Ok(Report::new(Status::Success, text, json))
    }
}

enum Kind {
    Scenario,
    Sweep,
    Model,
}

type NamedText = (String, String);

/// The built-in's own files, the main one first, and those that others may have too.
fn find(name: &str) -> (Kind, Vec<NamedText>, Vec<NamedText>) {
    if let Some(model) = design::Builtin::find(name) {
        let mut files = model.files.iter().map(|&(name, text)| (name.into(), text.into()));
        (Kind::Model, Vec::from_iter(files.next()), files.collect())
    } else if let Some(text) = sweep::builtin::text(name) {
        (Kind::Sweep, vec![(format!("{name}.sweep.toml"), text.into())], Vec::new())
    } else {
        let [own, shared] = Builtin::find(name).expect("the parser admits only built-ins").files();
        (Kind::Scenario, own, shared)
    }
}

fn write_all_or_none(files: &[NamedText]) -> io::Result<()> {
    let mut created = Vec::new();
    for (name, text) in files {
        let file = File::create_new(name).inspect(|_| created.push(name));
        if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
            // The first error is the one to report.
            created.iter().for_each(|name| _ = fs::remove_file(name));
            return Err(io::Error::new(error.kind(), format!("cannot write `{name}`: {error}")));
        }
    }
    Ok(())
}
