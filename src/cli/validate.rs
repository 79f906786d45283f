//! `gridwitness validate`

use std::path::Path;

use clap::Args;
use gridwitness::{MarketBid, RunOptions, Simulation};
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::Mapping;
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;
use serde_json::json;

use super::report::{Failure, Report, Status, counted};
use super::{MarketScenario, Overrides};

/// The endings that PlantUML files go by.
const DIAGRAM_ENDINGS: [&str; 5] = ["puml", "plantuml", "pu", "iuml", "wsd"];

#[derive(Args)]
pub(super) struct Validate {
    /// A scenario file, the name of a built-in, a PlantUML diagram or a mapping
    file: String,
    /// Print a diagram's automaton for Graphviz, as in `validate a.puml --dot | dot -Tsvg`
    #[arg(long)]
    dot: bool,
    #[command(flatten)]
    overrides: Overrides,
}

impl Validate {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        let path = Path::new(&self.file);
        let is_diagram = is_diagram(path);
        if self.dot && !is_diagram {
            let problem = format!("--dot draws a diagram, but `{}` is not one", self.file);
            return Err(Diagnostic::new(problem).help("name a PlantUML file").into());
        }
        if !is_diagram && !is_mapping(path) {
            return scenario(&self.file, &self.overrides.set);
        }
        if !self.overrides.set.is_empty() {
            let kind = if is_diagram { "diagram" } else { "mapping" };
            let problem = format!("--set changes a scenario, but `{}` is a {kind}", self.file);
            return Err(Diagnostic::new(problem).help("leave out --set").into());
        }
        let source = Source::read(path)?;
        if is_diagram { diagram(&source, self.dot) } else { mapping(&source) }
    }
}

/// Whether the file has a key that only a mapping has.
fn is_mapping(path: &Path) -> bool {
    let has_key = |source: Source| {
        let table = source.text().parse::<toml::Table>().unwrap_or_default();
        ["instance", "event", "sample"].into_iter().any(|key| table.contains_key(key))
    };
    path.is_file() && Source::read(path).is_ok_and(has_key)
}

fn is_diagram(path: &Path) -> bool {
    let ends_in = |ending| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending));
    let opens_one =
        |source: Source| source.text().lines().any(|l| l.trim().starts_with("@startuml"));
    DIAGRAM_ENDINGS.into_iter().any(ends_in)
        || (path.is_file() && Source::read(path).is_ok_and(opens_one))
}

/// Does all that a run does before time zero.
fn scenario(name: &str, overrides: &[String]) -> Result<Report, Failure> {
    let scenario = MarketScenario::load(name, overrides)?;
    let options = RunOptions { verify: true, threads: 1 };
    let simulation = Simulation::<MarketBid>::new(&scenario, &options)?;
    let (homes, rounds) = (simulation.homes(), simulation.rounds());
    let size = format!("{}, {}", counted(homes, "home"), counted(rounds, "round"));
    let json = json!({ "scenario": scenario.name(), "homes": homes, "rounds": rounds });
    Ok(Report::new(Status::Success, format!("{name} is a valid scenario: {size}\n"), json))
}

fn mapping(source: &Source) -> Result<Report, Failure> {
    Mapping::parse(source)?;
    let text = format!(
        "{} is a mapping, and its syntax is valid; what it matches shows in `sites` or `check`\n",
        source.name()
    );
    Ok(Report::new(Status::Success, text, json!({ "mapping": source.name() })))
}

fn diagram(source: &Source, wants_dot: bool) -> Result<Report, Failure> {
    let diagram = Diagram::parse(source)?;
    let (name, mut json) = (source.name(), json!(diagram));
    let participants = counted(diagram.participants().len(), "participant");
    let size = format!("{participants}, {}", counted(diagram.messages().len(), "message"));
    let automaton = match Automaton::compile(&diagram) {
        Ok(automaton) => automaton,
        Err(error) => {
            let text = format!("{name} has {size}, but cannot be used as a check\n");
            let text = if wants_dot { String::new() } else { text };
            return Ok(Report::new(Status::BadInput, text, json).failing(error.into()));
        }
    };
    let (states, transitions) = (automaton.state_count(), automaton.transitions().len());
    json["automaton"] = json!({
        "states": states, "transitions": transitions, "values": automaton.values(),
        "in_flight": automaton.in_flight(), "notes": automaton.notes(),
    });
    if wants_dot {
        let dot = automaton.dot().to_string();
        json["dot"] = json!(dot);
        return Ok(Report::new(Status::Success, dot, json));
    }
    let (states, transitions) = (counted(states, "state"), counted(transitions, "transition"));
    let mut text = format!("{name} is a valid diagram: {size}; {states}, {transitions}\n");
    if !automaton.values().is_empty() {
        text += &format!("  guards read: {}\n", automaton.values().join(", "));
    }
    if let Some(bound) = automaton.in_flight() {
        text += &format!("  unfinished passes of loops: at most {bound} (`!pragma in_flight`)\n");
    }
    text.extend(automaton.notes().iter().map(|note| format!("  note: {note}\n")));
    Ok(Report::new(Status::Success, text, json))
}
