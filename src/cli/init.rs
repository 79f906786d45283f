//! `gridwitness init`

use std::fs::{self, File};
use std::io::{self, Write};

use crate::scenario::{ApplicationName, Builtin, Expect, Origin, Scenario};
use crate::simulation::Application;
use clap::Args;
use clap::builder::PossibleValuesParser;
use gridwitness_sim_core::{Diagnostic, Source};
use serde_json::json;

use super::DEFAULT_SCENARIO;
use super::report::{Failure, Report, Status};

#[derive(Args)]
pub(super) struct Init {
    /// The built-in scenario, sweep or model to copy
    ///
    /// A scenario is written to the working directory as `NAME.toml`, with its diagram `NAME.puml`,
    /// its mapping `NAME.map.toml` and any other file that it names. One with no protocol has no
    /// diagram or mapping. If one of the files exists, nothing is written, unless it is an
    /// unchanged copy of a file that built-ins share.
    #[arg(default_value = DEFAULT_SCENARIO, value_parser = builtins())]
    name: String,
}

fn builtins() -> PossibleValuesParser {
    PossibleValuesParser::new(Builtin::ALL.into_iter().flat_map(Builtin::names))
}

impl Init {
    pub(super) fn application(&self) -> Result<Option<ApplicationName>, Diagnostic> {
        Origin::builtin(&self.name).map_or(Ok(None), |scenario| scenario.application(None, &[]))
    }

    pub(super) fn execute<A: Application>(self) -> Result<Report, Failure> {
        let kind = Builtin::of(&self.name).expect("the parser admits only built-ins");
        let all =
            kind.files_of(&self.name).into_iter().map(|(name, text)| (name.into(), text.into()));
        let mut files = Vec::from_iter(all);
        let mut shared = files.split_off(1);
        if kind == Builtin::Scenario && has_own_check::<A>(&files[0])? {
            add_check::<A>(&self.name, &mut files, &mut shared);
        }
        let is_checked = files.len() > 1;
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
            Builtin::Sweep => ("sweep", json!({ "sweep": names[0], "files": names })),
            Builtin::Model => ("model check", json!({ "model": names[0], "files": names })),
            Builtin::Scenario => {
                let [diagram, mapping] = [1, 2].map(|nth| names.get(nth).filter(|_| is_checked));
                let json = json!({ "scenario": names[0], "diagram": diagram, "mapping": mapping, "files": names });
                ("run", json)
            }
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

type NamedText = (String, String);

fn has_own_check<A: Application>((name, text): &NamedText) -> Result<bool, Diagnostic> {
    let scenario = Scenario::<A::Settings>::parse(Source::new(&**name, &**text), "", &[])?;
    Ok(A::CHECK.named().is_some() && A::has_protocol(&scenario.application))
}

/// Gives the scenario in `files` a diagram and a mapping of its own, so that changes to them take
/// effect. They are those among the `others` that have its `name`, or else the application's.
fn add_check<A: Application>(name: &str, files: &mut Vec<NamedText>, others: &mut Vec<NamedText>) {
    let (check, heading) = (A::CHECK, format!("[checks.{}]", A::CHECK.name));
    for (ending, (_, text)) in [("puml", check.diagram), ("map.toml", check.mapping)] {
        let file = format!("{name}.{ending}");
        let own = others.iter().position(|it| it.0 == file).map(|at| others.remove(at));
        files.push(own.unwrap_or((file, text.to_owned())));
    }
    let text = files[0].1.replace("\r\n", "\n");
    let paragraphs = text.trim_end().split("\n\n").filter(|part| !part.contains(&heading));
    let expect = match check.expect {
        Expect::Nothing => String::new(),
        expect => format!("expect = {}\n", json!(expect)),
    };
    files[0].1 = format!(
        "{}\n\n# The run is checked against these two files.\n\
         {heading}\ndiagram = \"{}\"\nmapping = \"{}\"\n{expect}",
        Vec::from_iter(paragraphs).join("\n\n"),
        files[1].0,
        files[2].0,
    );
}

pub(super) fn write_all_or_none(files: &[NamedText]) -> io::Result<()> {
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
