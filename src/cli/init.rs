//! `gridwitness init`

use std::fs::{self, File};
use std::io::{self, Write};

use clap::Args;
use clap::builder::PossibleValuesParser;
use gridwitness::scenario::Builtin;
use gridwitness_sim_core::Diagnostic;
use serde_json::json;

use super::DEFAULT_SCENARIO;
use super::report::{Failure, Report, Status};

#[derive(Args)]
pub(super) struct Init {
    /// The built-in to copy
    #[arg(default_value = DEFAULT_SCENARIO, value_parser = PossibleValuesParser::new(Builtin::names()))]
    name: String,
}

impl Init {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        let files = Builtin::find(&self.name).expect("the parser admits only built-ins").files();
        let names: Vec<_> = files.iter().map(|(name, _)| name.as_str()).collect();
        if let Some(name) = names.iter().find(|name| fs::symlink_metadata(name).is_ok()) {
            let error = Diagnostic::new(format!("`{name}` already exists, so nothing was written"));
            return Err(error.help("move it, or run `init` in another folder").into());
        }
        write_all_or_none(&files)?;
        let text =
            format!("Wrote {}.\nEdit them, then: gridwitness run {}\n", names.join(", "), names[0]);
        let json = json!({ "scenario": names[0], "diagram": names[1], "mapping": names[2], "files": names });
        Ok(Report::new(Status::Success, text, json))
    }
}

fn write_all_or_none(files: &[(String, String)]) -> io::Result<()> {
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
