//! How `model check` and `model simulate` show and store their runs.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use gridwitness_model_check::{Counterexample, Ending, Model};

use crate::cli::report::Report;
use crate::output::{Folder, Kind};
use crate::report;

/// The most transitions that are named in the text.
const LISTED: usize = 20;

/// The folder of `--out`, held from before the work begins.
pub(super) struct EvidenceFolder {
    folder: Folder,
    path: PathBuf,
}

impl EvidenceFolder {
    pub(super) fn open(path: Option<&Path>) -> io::Result<Option<Self>> {
        let open = |path: &Path| {
            let folder = Folder::create_for(Kind::Findings, path)?;
            folder.check_free(Folder::FINDINGS)?;
            Ok(Self { folder, path: path.to_owned() })
        };
        path.map(open).transpose()
    }

    /// The line of the text that says where it is.
    pub(super) fn describe(&self) -> String {
        format!("results  {}\n", self.path.display())
    }

    /// Stores the `report`, and each run with its verdict as JSON, as PlantUML and as a page.
    pub(super) fn store<'a>(
        mut self,
        report: &Report,
        runs: impl IntoIterator<Item = (&'a Counterexample, String)>,
    ) -> io::Result<()> {
        let command = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        let command = report::command_line(["gridwitness".to_owned()].into_iter().chain(command));
        let mut taken = HashSet::from(Kind::ALL.map(|kind| kind.mark().to_owned()));
        for (run, verdict) in runs {
            let stem = file_stem(&run.property, &mut taken);
            let json = serde_json::to_string_pretty(run)? + "\n";
            self.folder.write(&format!("{stem}.json"), &json)?;
            self.folder.write(&format!("{stem}.puml"), &run.plantuml())?;
            self.folder
                .write(&format!("{stem}.html"), &report::run_page(run, &verdict, &command))?;
        }
        self.folder.write(Folder::FINDINGS, &report.json())?;
        self.folder.commit()
    }
}

/// A name that any file system takes, and whose JSON file is not yet `taken` in any letter case.
fn file_stem(property: &str, taken: &mut HashSet<String>) -> String {
    let plain = |c: char| if c.is_alphanumeric() || "-_.".contains(c) { c } else { '_' };
    let stem = String::from_iter(property.trim_start_matches('.').chars().take(60).map(plain));
    let stem = if stem.is_empty() { "property".to_owned() } else { stem };
    let mut candidates = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}-{n}")));
    candidates.find(|stem| taken.insert(stem.to_lowercase() + ".json")).expect("numbers never end")
}

/// A `heading`, and the run below it.
pub(super) fn paragraph(heading: &str, run: Option<&Counterexample>) -> String {
    format!("{heading}\n{}\n", run.map(ToString::to_string).unwrap_or_default())
}

/// What kind of deadlock `run` ends in, as a clause, if its model knows who waits for whom.
pub(super) fn nature(run: Option<&Counterexample>) -> String {
    let summary = run.and_then(|it| Some(it.knot.as_ref()?.summary(it.ending == Ending::Deadlock)));
    summary.map(|summary| format!("; the soonest is {summary}")).unwrap_or_default()
}

/// What the model's reader had to say.
pub(super) fn notices(model: &Model) -> String {
    String::from_iter(model.notices.iter().map(|notice| format!("note     {}\n", notice.message())))
}

/// A line that names the `unfired` transitions, if there are any, and what is known of them.
pub(super) fn unfired(unfired: &[String], caveat: &str) -> String {
    let names = unfired[..unfired.len().min(LISTED)].join(", ");
    match unfired.len().checked_sub(LISTED) {
        _ if unfired.is_empty() => String::new(),
        Some(more @ 1..) => format!("unfired  {names} and {more} more{caveat}\n"),
        _ => format!("unfired  {names}{caveat}\n"),
    }
}
