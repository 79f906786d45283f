//! `gridwitness check`

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::{Diagnostic, Duration, SimTime, Source};
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::logic::Property;
use gridwitness_verifier::specification::Specification;
use gridwitness_verifier::tester::Tester;
use gridwitness_verifier::trace::{Checker, Format, LineCounts, LogMapping, Options};
use gridwitness_verifier::{CheckReport, Verdict};
use serde_json::json;

use super::report::{Failure, Report, describe_checks};

/// The default of `market.period`, so that a run's exported events are judged as in the run.
pub(super) const USUAL_WITHIN: Duration = Duration::from_secs(5 * 60);

/// A name for messages, and the bytes.
type Trace = (String, Box<dyn Read>);

#[derive(Args)]
#[command(group(ArgGroup::new("checks").required(true).multiple(true)))]
pub(super) struct Check {
    /// Logs or ready-made traces, which are merged by time; `-` is standard input
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// A PlantUML sequence diagram; may be repeated
    #[arg(long, value_name = "FILE", group = "checks")]
    diagram: Vec<PathBuf>,
    /// A temporal property; may be repeated
    #[arg(long, value_name = "TEXT", group = "checks")]
    property: Vec<String>,
    /// A model tester: good and bad states, in TOML; may be repeated
    #[arg(long, value_name = "FILE", group = "checks")]
    tester: Vec<PathBuf>,
    /// Which lines are which events; a ready-made trace needs none
    #[arg(long, value_name = "FILE")]
    mapping: Option<PathBuf>,
    /// How long an instance of a diagram has to finish, or `none` [default: 5min]
    #[arg(long, value_name = "DURATION", value_parser = within)]
    within: Option<Duration>,
    /// Hide an event that the trace lacks, as in "AuctionHouse receive Bid"; may be repeated
    #[arg(long, value_name = "EVENT")]
    hide: Vec<String>,
    /// Names for the parts of a ready-made trace's instances, for `for each`
    #[arg(long, value_name = "NAMES", default_value = "home/round", conflicts_with = "mapping")]
    parts: String,
    /// Skip the instances that had begun before the trace did
    #[arg(long)]
    skip_partial: bool,
    /// Let a line be this much earlier than one before it
    #[arg(long, value_name = "DURATION")]
    reorder: Option<Duration>,
    /// jsonl or csv [default: by each file's name, or else its first character]
    #[arg(long)]
    format: Option<Format>,
}

impl Check {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        let checks = specifications(&self.diagram, &self.property, &self.tester)?;
        let options = Options::default()
            .with_within(self.within.unwrap_or(USUAL_WITHIN))
            .with_hide(self.hide.clone())
            .with_skip_partial(self.skip_partial);
        let (mut checker, mut layout) = match &self.mapping {
            Some(path) => {
                let mapping = LogMapping::parse(&Source::read(path)?)?;
                (Checker::new(&mapping, checks, &options)?, mapping.layout().clone())
            }
            None => {
                let parts = Vec::from_iter(self.parts.split('/').map(|p| p.trim().to_owned()));
                (Checker::ready_made(&parts, checks, &options)?, Default::default())
            }
        };
        layout.format = self.format.or(layout.format);
        layout.reorder = self.reorder.unwrap_or(layout.reorder);

        let lines = checker.read(self.open_traces()?, &layout)?;
        let checks = checker.finish(SimTime::ZERO);
        let verdict = Verdict::combine(checks.iter().map(|check| check.verdict));
        let json = json!({ "verdict": verdict, "checks": checks, "lines": lines });
        Ok(Report::new(verdict.into(), self.describe(&checks, verdict, &lines), json))
    }

    fn open_traces(&self) -> Result<Vec<Trace>, Diagnostic> {
        let mut traces = Vec::new();
        for (position, path) in self.traces.iter().enumerate() {
            if self.traces[..position].contains(path) {
                let error = Diagnostic::new(format!("`{}` is given twice", path.display()));
                return Err(error.help("name each trace once"));
            }
            traces.push(open(path)?);
        }
        Ok(traces)
    }

    fn describe(&self, checks: &[CheckReport], verdict: Verdict, lines: &LineCounts) -> String {
        let mut text = describe_checks(checks, verdict);
        text +=
            &format!("read     {}, {} unmatched\n", counted(lines.read, "line"), lines.unmatched);
        if let Some(zero) = &lines.time_zero {
            text += &format!("times    count from {zero}\n");
        }
        if self.within.is_none() && !self.diagram.is_empty() {
            text += &format!("within   {USUAL_WITHIN}, the default; change it with --within\n");
        }
        text
    }
}

/// Diagrams and testers are named after their files, and properties are numbered.
pub(super) fn specifications(
    diagrams: &[PathBuf],
    properties: &[String],
    testers: &[PathBuf],
) -> Result<Vec<(String, Specification)>, Diagnostic> {
    let name = |path: &Path| {
        let namesakes =
            diagrams.iter().chain(testers).filter(|it| it.file_stem() == path.file_stem());
        let stem = path.file_stem().filter(|_| namesakes.count() == 1);
        stem.unwrap_or(path.as_os_str()).display().to_string()
    };
    let mut checks = Vec::new();
    for path in diagrams {
        let automaton = Automaton::compile(&Diagram::parse(&Source::read(path)?)?)?;
        checks.push((name(path), automaton.into()));
    }
    for (number, text) in (1..).zip(properties) {
        let property = Property::parse(&Source::new("--property", text.as_str()))?;
        checks.push((format!("property-{number}"), property.into()));
    }
    for path in testers {
        checks.push((name(path), Tester::parse(&Source::read(path)?)?.into()));
    }
    Ok(checks)
}

fn open(path: &Path) -> Result<Trace, Diagnostic> {
    if path == Path::new("-") {
        return Ok(("stdin".to_owned(), Box::new(io::stdin().lock())));
    }
    let name = path.display().to_string();
    match if path.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { File::open(path) } {
        Ok(file) => Ok((name, Box::new(file))),
        Err(error) => {
            Err(Diagnostic::new(format!("cannot read `{name}`: {error}")).help("check the path"))
        }
    }
}

pub(super) fn within(text: &str) -> Result<Duration, String> {
    match text.parse() {
        _ if text.eq_ignore_ascii_case("none") => Ok(Options::default().within),
        Ok(Duration::ZERO) => Err("it must be above zero; for no deadline, give `none`".to_owned()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}
