//! `gridwitness import`

use std::path::{Path, PathBuf};

use gridwitness_power_sim::glm::{Definition, Document, Effect, Omission};
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::{Diagnostic, InputFiles};
use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::report::{Failure, Report, Status};
use crate::import::{Import, Outcome};
use clap::Args;

/// How many places of one kind of omission are printed.
const PLACES_SHOWN: usize = 3;

const DETAILS: &str = "\
The folder gets those of these files that the model needs:
  scenario.toml                          The clock, the market, and what all homes share
  houses.csv                             A row for each home, under its house's name
  profiles.csv, profile-terms.csv        The houses' schedules and players, and who follows them
  weather.tmy3, .tmy2 or .csv            The weather
  wholesale_price.csv, other_load.csv    The market's series, which end where the run does
  feeder.glm, places.csv, load-NAME.csv  The feeder, each home's meter, and loads that change
  passed-over.csv, import.json           All that was left out

The exit status is 2, and nothing is written, if the model has an error or if something that
changes results is not allowed. One import lists up to 50 houses that have errors.

--json gives `homes`, `market`, `feeder` and `passed_over`, each item of which has `file`, `line`,
`effect`, `subject`, `name` and `why`. Then come `scenario` and `files`, or `unallowed` if the
import stopped.

Example: gridwitness import town.glm --out town";

#[derive(Args)]
#[command(after_long_help = DETAILS)]
pub(super) struct ImportCommand {
    /// A GridLAB-D model
    #[arg(value_name = "MODEL.glm")]
    model: PathBuf,
    /// The folder for the scenario and its tables
    ///
    /// It needs nothing outside it. A second import replaces only files that the first wrote and
    /// nobody has changed.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Go on without these, though results change: classes, `class.property` names, or `all`
    ///
    /// A class allows its properties too, as in `--allow dryer,house.fan_type`.
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',')]
    allow: Vec<String>,
    /// Define a macro before the model is read, as GridLAB-D's -D does; may be repeated
    ///
    /// The value is optional. A macro also stands in for a variable of the environment, as in `-D
    /// TESPDIR=../tesp`. `-D climate::tmyfile=FILE` gives the climate a weather file in place of
    /// its own. A name that the model never uses is listed as harmless.
    #[arg(short = 'D', long, value_name = "NAME=VALUE")]
    define: Vec<Definition>,
    /// Print every place of everything that is passed over, not just the first few
    #[arg(long)]
    list: bool,
}

impl ImportCommand {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        let document = Document::read_defining(&self.model, &InputFiles::default(), &self.define)?;
        let import = Import::of(&document)?;
        let shown = if self.list { usize::MAX } else { PLACES_SHOWN };
        let (text, mut json) = (omissions(&import.passed_over, shown), json!(import));

        let unallowed = import.unallowed(&self.allow).map(|omission| omission.subject.as_str());
        let unallowed = Vec::from_iter(IndexSet::<_>::from_iter(unallowed));
        if !unallowed.is_empty() {
            json["unallowed"] = json!(unallowed);
            let error = Diagnostic::new("results would change, so nothing was written")
                .help(format!("to go on all the same, add --allow '{}'", unallowed.join(",")));
            return Ok(Report::new(Status::BadInput, text, json).failing(error.into()));
        }
        import.write(&self.out)?;
        json["scenario"] = json!(self.out.join(Import::SCENARIO).to_string_lossy());
        json["files"] = json!(Vec::from_iter(import.files()));
        Ok(Report::new(Status::Success, text + &outcome(&import, &self.out), json))
    }
}

/// A line for each kind of omission, and under it up to `shown` of its places.
fn omissions(all: &[Omission], shown: usize) -> String {
    let mut text = String::new();
    for (effect, heading) in
        [(Effect::Harmless, "harmless"), (Effect::ChangesResults, "changes results")]
    {
        let mut kinds = IndexMap::<_, Vec<_>>::new();
        for omission in all.iter().filter(|omission| omission.effect == effect) {
            kinds.entry((&omission.subject, &omission.why)).or_default().push(omission);
        }
        if kinds.is_empty() {
            continue;
        }
        text += &format!("passed over, {heading}\n");
        for ((subject, why), omissions) in kinds {
            text += &format!("  {subject}: {why}\n");
            for Omission { file, line, name, .. } in omissions.iter().take(shown) {
                let name = name.as_ref().map(|name| format!("  {name}")).unwrap_or_default();
                text += &format!("    {file}:{line}{name}\n");
            }
            if omissions.len() > shown {
                text += &format!("    and {} more, which --list shows\n", omissions.len() - shown);
            }
        }
        text.push('\n');
    }
    text
}

fn outcome(import: &Import, folder: &Path) -> String {
    let Outcome { phrase, caveats, .. } = import.application;
    let feeder = if import.feeder { "a feeder" } else { "no feeder" };
    format!(
        "Wrote {} with {phrase} and {feeder} to {}.\n{caveats}Next: gridwitness run {}\n",
        counted(import.homes, "home"),
        folder.display(),
        folder.join(Import::SCENARIO).display(),
    )
}
